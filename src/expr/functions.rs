//! The functions that the library lacks, gets wrong, or would copy its arguments for.

use kube_cel::cel;

use super::operators::equal;
use super::{Error, Outcome, Pattern, Value};

pub(super) const NAMES: [&str; 17] = [
    "bool",
    "contains",
    "distinct",
    "dyn",
    "duration",
    "endsWith",
    "first",
    "hasValue",
    "int",
    "last",
    "orValue",
    "size",
    "startsWith",
    "string",
    "timestamp",
    "type",
    "value",
];

/// `None` leaves the call to the library.
pub(super) fn call<'a>(name: &str, arguments: &[Value<'a>]) -> Option<Outcome<'a>> {
    use Value::{Bool, Foreign, Int, Optional, Str};
    Some(Ok(match (name, arguments) {
        ("size", [Str(text)]) => Int(text.chars().count() as i64),
        ("size", [of]) if of.is_list() || of.is_map() => Int(of.count() as i64),
        ("startsWith", [Str(text), Str(part)]) => Bool(text.starts_with(part.as_str())),
        ("endsWith", [Str(text), Str(part)]) => Bool(text.ends_with(part.as_str())),
        ("contains", [Str(text), Str(part)]) => Bool(text.contains(part.as_str())),
        ("hasValue", [Optional(value)]) => Bool(value.is_some()),
        ("value" | "orValue", [Optional(Some(value)), ..]) => (**value).clone(),
        ("value", [Optional(None)]) => return Some(Err(Error::missing("optional.none()"))),
        ("orValue", [Optional(None), otherwise]) => otherwise.clone(),
        ("first", [of]) if of.is_list() => Value::optional(of.items().next()),
        ("last", [of]) if of.is_list() => Value::optional(of.items().last()),
        ("distinct", [of]) if of.is_list() => distinct(of),
        ("type", [of]) => Value::Type(of.type_name()),
        ("string", [Bool(value)]) => Str(value.to_string().into()),
        ("string", [Int(value)]) => Str(smol_str::format_smolstr!("{value}")),
        ("string", [Foreign(cel::Value::Timestamp(time))]) => {
            Str(time.to_rfc3339().replace("+00:00", "Z").into())
        }
        ("int", [Foreign(cel::Value::Timestamp(time))]) => Int(time.timestamp()),
        ("bool", [Str(text)]) if ["1", "t", "true", "TRUE", "True"].contains(&text.as_str()) => {
            Bool(true)
        }
        ("bool", [Str(text)]) if ["0", "f", "false", "FALSE", "False"].contains(&text.as_str()) => {
            Bool(false)
        }
        ("dyn", [same])
        | ("bool", [same @ Bool(_)])
        | ("duration", [same @ Foreign(cel::Value::Duration(_))])
        | ("timestamp", [same @ Foreign(cel::Value::Timestamp(_))]) => same.clone(),
        ("bool" | "dyn" | "type", _) => return Some(Err(Error::no_overload(name, arguments))),
        _ => return None,
    }))
}

fn distinct<'a>(list: &Value<'a>) -> Value<'a> {
    let mut kept: Vec<Value<'a>> = Vec::new();
    for item in list.items() {
        if !kept.iter().any(|known| equal(known, &item)) {
            kept.push(item);
        }
    }
    Value::List(kept.into())
}

/// `matches`, `find` and `findAll`.
pub(super) fn search<'a>(
    name: &str,
    literal: Option<&Pattern>,
    arguments: &[Value<'a>],
) -> Outcome<'a> {
    let [Value::Str(text), Value::Str(source), rest @ ..] = arguments else {
        return Err(Error::no_overload(name, arguments));
    };
    let pattern = match literal {
        Some(pattern) => pattern,
        None => &Pattern::new(source).map_err(Error::Failed)?,
    };
    let found = || pattern.find_all(text).map(|found| Value::Str(found.into()));
    match (name, rest) {
        ("matches", []) => Ok(Value::Bool(pattern.is_match(text))),
        ("find", []) => Ok(found().next().unwrap_or(Value::Str("".into()))),
        ("findAll", []) => Ok(found().collect()),
        ("findAll", [Value::Int(most)]) => {
            Ok(found().take((*most).try_into().unwrap_or(usize::MAX)).collect())
        }
        _ => Err(Error::no_overload(name, arguments)),
    }
}
