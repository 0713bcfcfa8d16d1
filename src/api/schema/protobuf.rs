//! Reads request bodies in protobuf, which Go clients send for built-in kinds.

use base64::Engine;
use jiff::Timestamp;
use prost::encoding::{WireType, decode_key, decode_varint};

use super::decode::{BASE64, written_time};
use super::go::Presence;
use super::{Field, Schema, Shape};
use crate::json::{Json, Text};

const MAGIC: &[u8] = b"k8s\0";

/// Only the schema in a CustomResourceDefinition nests without end. Each level can add two to JSON.
const DEPTH_MAX: usize = crate::api::limits::DEPTH_MAX / 2;

impl Schema {
    /// The JSON that a protobuf body stands for, yet to be decoded. The body's envelope names its
    /// type; if it does not, the type is this one.
    pub fn read_protobuf(&self, body: &[u8]) -> Result<Json, String> {
        let envelope = body.strip_prefix(MAGIC).ok_or(
            "provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]",
        )?;
        let envelope = Value::Bytes(envelope);
        let type_meta = envelope.part(1)?;
        let (api_version, kind) = (type_meta.part(1)?.text()?, type_meta.part(2)?.text()?);
        let schema = match Schema::built_in(&api_version, &kind) {
            Some(schema) => schema,
            None if kind.is_empty() || kind == self.struct_name() => self.clone(),
            None => {
                return Err(format!("no kind {kind:?} is registered for version {api_version:?}"));
            }
        };
        let mut object = read(&schema, envelope.part(2)?, 0)?;
        for (key, value) in [("apiVersion", api_version), ("kind", kind)] {
            object.set(key, (!value.is_empty()).then_some(value));
        }
        Ok(object)
    }
}

/// One value on the wire.
#[derive(Clone, Copy)]
enum Value<'a> {
    /// A field that was left out, which stands for its zero value.
    Absent,
    Varint(u64),
    Fixed(&'a [u8]),
    Bytes(&'a [u8]),
}

const WRONG_TYPE: &str = "proto: wrong wireType";

impl<'a> Value<'a> {
    fn bytes(self) -> Result<&'a [u8], String> {
        match self {
            Value::Absent => Ok(&[]),
            Value::Bytes(bytes) => Ok(bytes),
            _ => Err(WRONG_TYPE.into()),
        }
    }

    fn text(self) -> Result<Text, String> {
        Ok(String::from_utf8_lossy(self.bytes()?).into())
    }

    fn integer(self) -> Result<i64, String> {
        match self {
            Value::Absent => Ok(0),
            Value::Varint(bits) => Ok(bits.cast_signed()),
            _ => Err(WRONG_TYPE.into()),
        }
    }

    fn float(self) -> Result<f64, String> {
        let Value::Fixed(bytes) = self else { return Err(WRONG_TYPE.into()) };
        let number = f64::from_le_bytes(bytes.try_into().map_err(|_| WRONG_TYPE)?);
        if number.is_finite() { Ok(number) } else { Err(format!("unsupported value: {number}")) }
    }

    /// Visits each field of a message.
    fn each_part(
        self,
        mut visit: impl FnMut(u32, Value<'a>) -> Result<(), String>,
    ) -> Result<(), String> {
        let mut rest = self.bytes()?;
        while !rest.is_empty() {
            let (number, wire_type) = decode_key(&mut rest).map_err(|_| "proto: illegal tag")?;
            let value = match wire_type {
                WireType::Varint => Value::Varint(varint(&mut rest)?),
                WireType::SixtyFourBit => Value::Fixed(take(&mut rest, 8)?),
                WireType::ThirtyTwoBit => Value::Fixed(take(&mut rest, 4)?),
                WireType::LengthDelimited => {
                    let length = varint(&mut rest)?;
                    Value::Bytes(take(&mut rest, length)?)
                }
                WireType::StartGroup | WireType::EndGroup => return Err(WRONG_TYPE.into()),
            };
            visit(number, value)?;
        }
        Ok(())
    }

    /// The last field of a message that has this number.
    fn part(self, wanted: u32) -> Result<Value<'a>, String> {
        let mut found = Value::Absent;
        self.each_part(|number, value| {
            if number == wanted {
                found = value;
            }
            Ok(())
        })?;
        Ok(found)
    }
}

const CUT_SHORT: &str = "unexpected EOF";

fn varint(rest: &mut &[u8]) -> Result<u64, &'static str> {
    decode_varint(rest).map_err(|_| CUT_SHORT)
}

fn take<'a>(rest: &mut &'a [u8], length: u64) -> Result<&'a [u8], &'static str> {
    usize::try_from(length).ok().and_then(|length| rest.split_off(..length)).ok_or(CUT_SHORT)
}

/// Reads a scalar or a message.
fn read(schema: &Schema, value: Value<'_>, depth: usize) -> Result<Json, String> {
    if depth > DEPTH_MAX {
        return Err("exceeded max depth".into());
    }
    Ok(match schema.shape {
        Shape::Bool => (value.integer()? != 0).into(),
        Shape::Int32 => (value.integer()? as i32).into(),
        Shape::Int64 => value.integer()?.into(),
        Shape::Number => value.float()?.into(),
        Shape::String => value.text()?.into(),
        Shape::Bytes => BASE64.encode(value.bytes()?).into(),
        Shape::Quantity if value.bytes()?.is_empty() => "0".into(),
        Shape::Quantity => value.part(1)?.text()?.into(),
        Shape::IntOrString if value.part(1)?.integer()? == 1 => value.part(3)?.text()?.into(),
        Shape::IntOrString => (value.part(2)?.integer()? as i32).into(),
        Shape::Time | Shape::MicroTime => time(schema.shape, value)?,
        Shape::Object => {
            let mut object = map! {};
            read_fields(&schema.fields, &[], value, &mut object, depth)?;
            object
        }
        // A list that is a map's value comes wrapped in a message.
        Shape::List => {
            let mut list = list![];
            value.each_part(|_, item| add_items(schema, item, &mut list, depth))?;
            list
        }
        Shape::Any if schema.alternatives.is_empty() => match value.part(1)?.bytes()? {
            [] => Json::Null,
            text => Json::parse(text).map_err(|error| error.to_string())?,
        },
        Shape::Any => {
            let mut given = map! {};
            read_fields(&schema.alternatives, &[], value, &mut given, depth)?;
            let other = given.entries().first().map(|(_, value)| value);
            let allows_none = schema.alternatives[0].schema.zero();
            given.get("Schema").or(other).unwrap_or(allows_none).clone()
        }
    })
}

fn time(shape: Shape, message: Value<'_>) -> Result<Json, String> {
    if message.bytes()?.is_empty() {
        return Ok(Json::Null);
    }
    let nanoseconds = message.part(2)?.integer()?.clamp(0, 999_999_999) as i32;
    let time = Timestamp::new(message.part(1)?.integer()?, nanoseconds);
    Ok(written_time(shape, time.map_err(|error| error.to_string())?))
}

/// `outer` has the numbers of the embedded structs that `message` lies in.
fn read_fields(
    fields: &[Field],
    outer: &[u32],
    message: Value<'_>,
    object: &mut Json,
    depth: usize,
) -> Result<(), String> {
    message.each_part(|number, value| {
        let has_number = |field: &&Field| {
            field.go.numbers.get(outer.len()) == Some(&number)
                && field.go.numbers.starts_with(outer)
        };
        // A newer client may know more fields.
        let Some(field) = fields.iter().find(has_number) else { return Ok(()) };
        let (name, schema, numbers) = (field.name.as_str(), &field.schema, &field.go.numbers);
        match &schema.element {
            _ if numbers.len() > outer.len() + 1 => {
                read_fields(fields, &numbers[..=outer.len()], value, object, depth)?;
            }
            Some(_) if schema.shape == Shape::List => {
                add_items(schema, value, &mut object[name], depth)?
            }
            Some(element) => {
                let key = value.part(1)?.text()?;
                object[name][key.as_str()] = read(element, value.part(2)?, depth + 1)?;
            }
            None => {
                let value = read(schema, value, depth + 1)?;
                let is_unset = field.go.presence == Presence::NonZero && value == *schema.zero();
                object.set(name, (!is_unset).then_some(value));
            }
        }
        Ok(())
    })
}

fn add_items(
    schema: &Schema,
    value: Value<'_>,
    list: &mut Json,
    depth: usize,
) -> Result<(), String> {
    let (item, list) = (schema.item().unwrap_or(Schema::any()), list.list_mut());
    match (item.shape, value) {
        (Shape::Int32 | Shape::Int64, Value::Bytes(mut packed)) => {
            while !packed.is_empty() {
                list.push(read(item, Value::Varint(varint(&mut packed)?), depth)?);
            }
        }
        _ => list.push(read(item, value, depth + 1)?),
    }
    Ok(())
}
