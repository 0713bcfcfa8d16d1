//! Request bodies: JSON, YAML and protobuf.

use bytes::Bytes;

use super::route::{PATCH_TYPES, media_type, patch_type};
use crate::api::limits::{BODY_BYTES_MAX, DEPTH_MAX, REAL_DEPTH_MAX, depth};
use crate::api::resource::Resource;
use crate::api::schema::Schema;
use crate::api::{Error, PatchType};
use crate::json::Json;

const JSON: &str = "application/json";
const YAML: &str = "application/yaml";
pub const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

pub fn object(request: &http::Request<Bytes>, resource: &Resource) -> Result<Json, Error> {
    let accepted: &[&str] =
        if resource.kind.is_custom() { &[JSON, YAML] } else { &[JSON, YAML, PROTOBUF] };
    read(request, accepted, &resource.version.schema)
}

pub fn delete_options(request: &http::Request<Bytes>) -> Result<Json, Error> {
    let schema = Schema::built_in("v1", "DeleteOptions").expect("DeleteOptions is built in");
    // The real server passes on what is wrong with these as a plain error.
    let as_plain = |it: Error| if it.code == 400 { Error::plain(it.message) } else { it };
    let mut options = read(request, &[JSON, YAML, PROTOBUF], &schema).map_err(as_plain)?;
    if !matches!(options["kind"].str(), "" | "DeleteOptions") {
        return Err(Error::plain("decoded object cannot be converted to DeleteOptions"));
    }
    schema.decode(&mut options, &Json::Null).map_err(Error::plain)?;
    Ok(options)
}

pub fn patch(request: &http::Request<Bytes>, resource: &Resource) -> Result<Json, Error> {
    let is_accepted = |it: &PatchType| *it != PatchType::Strategic || !resource.kind.is_custom();
    let Some(patch_type) = patch_type(request).filter(is_accepted) else {
        let accepted = PATCH_TYPES.iter().filter(|(_, it)| is_accepted(it)).map(|(name, _)| *name);
        return Err(unknown_format(&Vec::from_iter(accepted)));
    };
    let text = within_limit(request)?;
    match json(text) {
        Err(refusal) if patch_type == PatchType::Apply && !refusal.is_unsupported() => yaml(text),
        read => read,
    }
}

fn read(request: &http::Request<Bytes>, accepted: &[&str], schema: &Schema) -> Result<Json, Error> {
    match media_type(request) {
        "" | JSON => json(within_limit(request)?),
        YAML => yaml(within_limit(request)?),
        other if accepted.contains(&other) => {
            schema.read_protobuf(within_limit(request)?).map_err(Error::bad_request)
        }
        _ => Err(unknown_format(accepted)),
    }
}

fn within_limit(request: &http::Request<Bytes>) -> Result<&[u8], Error> {
    match request.body() {
        body if body.len() > BODY_BYTES_MAX => {
            Err(Error::too_large(format_args!("limit is {BODY_BYTES_MAX}")))
        }
        body => Ok(body),
    }
}

fn json(text: &[u8]) -> Result<Json, Error> {
    Json::parse(text).map_err(|fault| match nesting(text) {
        depth if depth > REAL_DEPTH_MAX => {
            Error::bad_request("json parse error: exceeded max depth")
        }
        depth if depth >= DEPTH_MAX => too_deep(),
        _ => Error::bad_request(format!("couldn't get version/kind; json parse error: {fault}")),
    })
}

/// How deep the brackets of JSON text go.
fn nesting(text: &[u8]) -> usize {
    let (mut depth, mut deepest, mut quoted) = (0_usize, 0, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => quoted = !quoted,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

fn yaml(text: &[u8]) -> Result<Json, Error> {
    // The parser makes std maps, which must not disturb the controller on this thread.
    let value =
        crate::aside::aside(|| serde_saphyr::from_slice::<Json>(text).map_err(|it| it.to_string()));
    match value {
        Ok(value) if depth(&value) >= DEPTH_MAX => Err(too_deep()),
        Ok(value) => Ok(value),
        Err(fault) => Err(Error::bad_request(format!("error decoding YAML: {fault}"))),
    }
}

fn too_deep() -> Error {
    Error::unsupported(format_args!("bodies nested {DEPTH_MAX} deep"))
}

fn unknown_format(accepted: &[&str]) -> Error {
    let message = format!(
        "the body of the request was in an unknown format - accepted media types include: {}",
        accepted.join(", ")
    );
    Error::new(415, "UnsupportedMediaType", message)
}
