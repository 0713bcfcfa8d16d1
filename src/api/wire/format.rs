//! The form of an answer, as the `Accept` header asks for it.

use bytes::Bytes;

use super::body::PROTOBUF;
use crate::api::kinds::TEMPLATE_GENERATION;
use crate::api::resource::Resource;
use crate::api::table::table;
use crate::api::{Error, KindId, Object, Rest, Revision, Server, Verb};
use crate::json::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Whole,
    /// `PartialObjectMetadata`.
    Metadata,
    Table(Include),
}

/// How much of its object goes with a row of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Include {
    None,
    Metadata,
    Object,
}

impl Include {
    fn parse(text: &str) -> Result<Include, Error> {
        match text {
            "None" => Ok(Include::None),
            "" | "Metadata" => Ok(Include::Metadata),
            "Object" => Ok(Include::Object),
            _ => Err(Error::bad_request(format!(
                "includeObject: Invalid value: {text:?}: must be 'Metadata', 'Object', 'None', or empty"
            ))),
        }
    }

    fn table(
        self,
        server: &Server,
        resource: &Resource,
        items: &[Object],
        metadata: Json,
    ) -> Bytes {
        let attach = |object: &Object| match self {
            Include::None => Json::Null,
            Include::Metadata => partial(object),
            Include::Object => object.json().clone(),
        };
        table(resource, items, metadata, server.now(), attach).to_vec().into()
    }
}

impl Format {
    /// The first of the accepted types that this server can give. It answers in JSON alone, which
    /// clients that prefer protobuf accept too.
    pub fn negotiate(accept: &str, verb: Verb, include: &str) -> Result<Format, Error> {
        if accept.is_empty() {
            return Ok(Format::Whole);
        }
        let is_list = matches!(verb, Verb::List | Verb::DeleteCollection);
        for choice in accept.split(',') {
            let mut parts = choice.split(';').map(str::trim);
            if !matches!(parts.next(), Some("application/json" | "application/*" | "*/*")) {
                continue;
            }
            match parts.find_map(|part| part.strip_prefix("as=")) {
                None => return Ok(Format::Whole),
                Some("PartialObjectMetadata") if !is_list => return Ok(Format::Metadata),
                Some("PartialObjectMetadataList") if is_list => return Ok(Format::Metadata),
                Some("Table") => return Include::parse(include).map(Format::Table),
                Some(_) => {}
            }
        }
        if let Some(lacking) =
            [PROTOBUF, "application/yaml"].iter().find(|it| accept.contains(**it))
        {
            return Err(Error::unsupported(format_args!("answers in {lacking}; accept JSON too")));
        }
        let message = "only the following media types are accepted: application/json";
        Err(Error::new(406, "NotAcceptable", message))
    }

    pub fn object(self, server: &Server, resource: &Resource, object: &Object) -> Bytes {
        match self {
            Format::Whole => object.encoded().clone(),
            Format::Metadata => partial(object).to_vec().into(),
            Format::Table(include) => {
                let metadata = map! {"resourceVersion" => &object["metadata"]["resourceVersion"]};
                include.table(server, resource, std::slice::from_ref(object), metadata)
            }
        }
    }

    pub fn list(
        self,
        server: &Server,
        resource: &Resource,
        items: &[Object],
        revision: Revision,
        rest: Option<&Rest>,
    ) -> Bytes {
        let mut metadata = map! {
            "resourceVersion" => revision.to_string(),
            "continue" => rest.map(|rest| rest.continue_token.as_str()),
            "remainingItemCount" => rest.and_then(|rest| rest.count),
        };
        match self {
            Format::Whole => {
                if resource.kind.is_custom() && rest.is_none() {
                    metadata.set("continue", "");
                }
                whole_list(resource, items, metadata)
            }
            Format::Table(include) => include.table(server, resource, items, metadata),
            Format::Metadata => {
                let mut list = map! {
                    "apiVersion" => "meta.k8s.io/v1",
                    "kind" => "PartialObjectMetadataList",
                    "metadata" => metadata,
                };
                let items = (!items.is_empty()).then(|| Json::from_iter(items.iter().map(partial)));
                list["items"] = items.into();
                list.to_vec().into()
            }
        }
    }
}

fn partial(object: &Object) -> Json {
    let mut metadata = object["metadata"].clone();
    // In the real server's own type, from which it takes the metadata, this is a field of the spec.
    if object.key().kind == KindId::DAEMON_SET {
        let mut annotations = metadata.remove("annotations").unwrap_or_default();
        annotations.remove(TEMPLATE_GENERATION);
        metadata.set("annotations", (!annotations.entries().is_empty()).then_some(annotations));
    }
    map! {"apiVersion" => "meta.k8s.io/v1", "kind" => "PartialObjectMetadata", "metadata" => metadata}
}

/// Puts a list together from the texts that its items already have.
fn whole_list(resource: &Resource, items: &[Object], metadata: Json) -> Bytes {
    let Resource { kind, version } = resource;
    let head = map! {"apiVersion" => &version.api_version, "kind" => &kind.list_name, "metadata" => metadata};
    let mut text = head.to_vec();
    text.pop();
    text.reserve(items.iter().map(|item| item.encoded().len() + 1).sum::<usize>() + 16);
    text.extend(b",\"items\":[");
    for (index, item) in items.iter().enumerate() {
        text.extend(if index == 0 { "{" } else { ",{" }.bytes());
        text.extend(if kind.is_custom() { &item.encoded()[1..] } else { item.encoded_untyped() });
    }
    text.extend(b"]}");
    text.into()
}
