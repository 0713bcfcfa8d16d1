//! What reading a request's body makes of an object.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use jiff::Timestamp;
use smol_str::ToSmolStr;

use super::go::Presence;
use super::path::Path;
use super::{Field, Schema, Shape, rewrite_entries, rewrite_items, with_whole_numbers};
use crate::api::Quantity;
use crate::json::Json;

/// What decoding took out of an object.
#[derive(Debug, Default)]
pub struct Decoded {
    /// The paths of the unknown fields.
    pub unknown: Vec<String>,
    /// Where a built-in object had an empty list or map, or a quantity in another spelling than the
    /// stored one. The real server can tell until it has stored the object, and in places it minds.
    /// This is a tree of keys and indexes that ends in `true`, or `Null`.
    pub respelled: Json,
}

impl Schema {
    /// Brings `object` into the form in which it is stored: as Go's types would write a built-in
    /// kind again, or pruned and with defaults for a custom one. Parts that equal those of `old`
    /// (`Null` on create) are taken to be in that form, and come to share them.
    ///
    /// Fails with Go's words for a value of the wrong type.
    pub fn decode(&self, object: &mut Json, old: &Json) -> Result<Decoded, String> {
        self.decode_with(Decoder::default(), object, old)
    }

    /// [`Schema::decode`] for the result of an apply. In a custom object it leaves the nulls for
    /// validation to refuse.
    pub(in crate::api) fn decode_applied(
        &self,
        object: &mut Json,
        old: &Json,
    ) -> Result<Decoded, String> {
        self.decode_with(Decoder { keeps_nulls: true, ..Decoder::default() }, object, old)
    }

    /// [`Schema::decode`] without the defaults of a custom object, for one of another version.
    /// Its metadata is the same in all, and so is all below the top of a built-in one.
    pub(in crate::api) fn prune(&self, object: &mut Json) -> Result<(), String> {
        let mut decoder = Decoder::default();
        *object = if self.is_custom() {
            decoder.prune(self, object, &map! {"metadata" => &object["metadata"]}, &Path::Root)?
        } else {
            decoder.structure(self, object, object, &Path::Root)?
        };
        Ok(())
    }

    fn decode_with(
        &self,
        mut decoder: Decoder,
        object: &mut Json,
        old: &Json,
    ) -> Result<Decoded, String> {
        if self.is_custom() {
            *object = decoder.prune(self, object, old, &Path::Root)?;
            self.fill_defaults(object, old);
            return Ok(Decoded { unknown: decoder.unknown, respelled: Json::Null });
        }
        // An empty list asks to forget the managers. This spelling of that wish is not dropped.
        if object["metadata"]["managedFields"].as_list().is_some_and(<[Json]>::is_empty) {
            object["metadata"]["managedFields"] = list![map! {}];
        }
        *object = decoder.typed(self, object, old, &Path::Root)?;
        Ok(Decoded { unknown: decoder.unknown, respelled: decoder.respelled })
    }
}

#[derive(Default)]
pub(super) struct Decoder {
    pub unknown: Vec<String>,
    pub keeps_nulls: bool,
    respelled: Json,
}

/// Go lets the unused bits of the last character be anything.
pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

impl Decoder {
    /// `value` as the Go type of `schema` would write it again.
    pub(super) fn typed(
        &mut self,
        schema: &Schema,
        value: &Json,
        old: &Json,
        path: &Path<'_>,
    ) -> Result<Json, String> {
        match (schema.shape, value) {
            // Storage does not tell an empty byte string from none.
            (Shape::Bytes, Json::Null) => Ok("".into()),
            (_, Json::Null) => Ok(schema.zero().clone()),
            _ if value == old => Ok(old.clone()),
            (Shape::Object, Json::Map(_)) => match &schema.element {
                Some(element) => rewrite_entries(value, |key, value| {
                    self.typed(element, value, &old[key], &Path::Key(path, key)).map(Some)
                }),
                None => self.structure(schema, value, old, path),
            },
            (Shape::List, Json::List(_)) => {
                let element = schema.item().unwrap_or(Schema::any());
                rewrite_items(value, |index, item| {
                    self.typed(element, item, &old[index], &Path::Index(path, index))
                })
            }
            (Shape::Any, _) => alternative(schema, value, old),
            (Shape::Quantity, _) => {
                let given = match value {
                    Json::Str(text) => text.clone(),
                    _ => with_whole_numbers(value).to_smolstr(),
                };
                let written = Quantity::canonical(given.trim()).map_err(|it| it.to_string())?;
                if written != given {
                    *path.within(&mut self.respelled) = true.into();
                }
                Ok(written.into())
            }
            _ => scalar(schema, value).unwrap_or_else(|| Err(mismatch(schema, value, path))),
        }
    }

    fn structure(
        &mut self,
        owner: &Schema,
        value: &Json,
        old: &Json,
        path: &Path<'_>,
    ) -> Result<Json, String> {
        let mut result = rewrite_entries(value, |key, value| {
            let Some(field) = owner.declared(key) else {
                self.unknown.push(Path::Key(path, key).to_string());
                return Ok(None);
            };
            if value.is_null() {
                return Ok(field.when_absent().cloned());
            }
            let path = Path::Field { parent: path, owner, field };
            let value = self.typed(&field.schema, value, &old[key], &path)?;
            if !is_unset(field, &value) {
                return Ok(Some(value));
            }
            if field.schema.element.is_some() {
                *path.within(&mut self.respelled) = true.into();
            }
            Ok::<_, String>(field.when_absent().cloned())
        })?;
        for (key, zero) in owner.zero().entries() {
            if result.get(key).is_none() {
                result[key.as_str()] = zero.clone();
            }
        }
        Ok(result)
    }
}

/// Whether Go cannot tell `value` from a field that was not given, once it has been stored.
fn is_unset(field: &Field, value: &Json) -> bool {
    match value {
        Json::Null => true,
        _ if field.schema.element.is_some() => {
            value.items().is_empty() && value.entries().is_empty()
        }
        _ if field.go.presence != Presence::NonZero => false,
        _ => value == field.schema.zero() || *value == "",
    }
}

/// Decodes a value of any type. Types that decode themselves report no unknown fields.
fn alternative(schema: &Schema, value: &Json, old: &Json) -> Result<Json, String> {
    let shape = match value {
        Json::Map(_) => Shape::Object,
        Json::List(_) => Shape::List,
        Json::Bool(_) => Shape::Bool,
        _ => Shape::Any,
    };
    match schema.alternatives.iter().find(|field| field.schema.shape == shape) {
        Some(field) => Decoder::default().typed(&field.schema, value, old, &Path::Root),
        None => Ok(with_whole_numbers(value)),
    }
}

/// `None` if the value is of the wrong type.
fn scalar(schema: &Schema, value: &Json) -> Option<Result<Json, String>> {
    Some(match (schema.shape, value) {
        (Shape::Bool, Json::Bool(_))
        | (Shape::Int64, Json::Int(_))
        | (Shape::String | Shape::IntOrString, Json::Str(_)) => Ok(value.clone()),
        (Shape::Int32 | Shape::IntOrString, Json::Int(number)) => {
            Ok(i32::try_from(*number).ok()?.into())
        }
        (Shape::Number, Json::Int(_) | Json::Float(_)) => Ok(with_whole_numbers(value)),
        (Shape::Bytes, Json::Str(text)) => bytes(text),
        (Shape::Time | Shape::MicroTime, Json::Str(text)) => time(schema.shape, text),
        _ => return None,
    })
}

fn bytes(text: &str) -> Result<Json, String> {
    use base64::DecodeError::{InvalidByte, InvalidLastSymbol};

    let text = text.replace(['\r', '\n'], "");
    BASE64.decode(&text).map(|bytes| BASE64.encode(bytes).into()).map_err(|error| {
        let at = match error {
            InvalidByte(at, _) | InvalidLastSymbol { offset: at, .. } => at,
            _ => text.len() / 4 * 4,
        };
        format!("illegal base64 data at input byte {at}")
    })
}

/// What Go takes for no time at all: the first instant of the year 1.
const ZERO_TIME_SECONDS: i64 = -62_135_596_800;

fn time(shape: Shape, text: &str) -> Result<Json, String> {
    let layout = match shape {
        Shape::MicroTime => "2006-01-02T15:04:05.000000Z07:00",
        _ => "2006-01-02T15:04:05Z07:00",
    };
    if let Some((rest, part)) = departure(shape, text) {
        return Err(format!(
            "parsing time {text:?} as {layout:?}: cannot parse {rest:?} as {part:?}"
        ));
    }
    let out_of_range = |_| format!("parsing time {text:?}: value out of range");
    Ok(written_time(shape, text.parse().map_err(out_of_range)?))
}

/// Where `text` first departs from Go's layout, which is stricter than our parser: the rest of the
/// text, and the part of the layout that it should have matched.
fn departure(shape: Shape, text: &str) -> Option<(&str, &'static str)> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let mut rest = text;
    for part in ["2006", "-", "01", "-", "02", "T", "15", ":", "04", ":", "05"] {
        let fits =
            if digits(part) > 0 { digits(rest) >= part.len() } else { rest.starts_with(part) };
        if !fits {
            return Some((rest, part));
        }
        rest = &rest[part.len()..];
    }
    let fraction = rest.strip_prefix('.').map_or(0, digits);
    if shape == Shape::MicroTime && fraction != 6 {
        return Some((rest, ".000000"));
    }
    if fraction > 0 {
        rest = &rest[1 + fraction..];
    }
    let is_zone = matches!(rest.as_bytes(), [b'Z'] | [b'+' | b'-', _, _, b':', _, _]);
    (!is_zone).then_some((rest, "Z07:00"))
}

/// A time as Go writes it: in UTC, to the second or the microsecond.
pub(super) fn written_time(shape: Shape, time: Timestamp) -> Json {
    match shape {
        _ if time.as_second() == ZERO_TIME_SECONDS => Json::Null,
        Shape::MicroTime => format!("{time:.6}").into(),
        _ => time.into(),
    }
}

fn mismatch(schema: &Schema, value: &Json, path: &Path<'_>) -> String {
    let is_integer = matches!(schema.shape, Shape::Int32 | Shape::Int64 | Shape::IntOrString);
    let found = match json_type(value) {
        "number" if is_integer => &format!("number {value}"),
        found => found,
    };
    let own_name = match path {
        Path::Field { field, .. } => field.go.line.value("go"),
        _ => None,
    };
    let wanted = own_name.map_or_else(|| schema.go_type(), str::to_owned);
    let place = path.in_go().map_or("value".into(), |place| format!("struct field {place}"));
    format!("json: cannot unmarshal {found} into Go {place} of type {wanted}")
}

fn json_type(value: &Json) -> &'static str {
    match value {
        Json::Int(_) | Json::Float(_) => "number",
        Json::Bool(_) => "bool",
        Json::Str(_) => "string",
        Json::List(_) => "array",
        Json::Map(_) | Json::Null => "object",
    }
}
