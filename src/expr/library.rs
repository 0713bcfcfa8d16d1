//! Calls into the functions of the `cel` and `kube_cel` crates.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, Expr, IdedExpr};
use kube_cel::cel::objects::{Key, Map, OptionalValue};
use kube_cel::cel::{self, Context, ExecutionError};

use super::{Error, Outcome, Value};

static FUNCTIONS: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());

fn variable(index: usize) -> String {
    format!("@{index}")
}

/// The call `name(@0, @1)` or `@0.name(@1)`.
pub(super) fn call_on_variables(name: &str, method: bool, arguments: usize) -> IdedExpr {
    let tree = |expr| IdedExpr { id: 0, expr };
    let mut variables = (0..arguments).map(|index| tree(Expr::Ident(variable(index))));
    let target = if method { variables.next().map(Box::new) } else { None };
    tree(Expr::Call(CallExpr { func_name: name.into(), target, args: variables.collect() }))
}

pub(super) fn has(name: &str) -> bool {
    // The table is private, but a call looks its function up before it misses its variable.
    FUNCTIONS.resolve(&call_on_variables(name, true, 1))
        != Err(ExecutionError::undeclared_reference(name))
}

pub(super) fn call<'a>(call: &IdedExpr, arguments: &[Value<'a>]) -> Outcome<'a> {
    let mut scope = FUNCTIONS.new_inner_scope();
    for (index, argument) in arguments.iter().enumerate() {
        scope.add_variable_from_value(variable(index), export(argument)?);
    }
    let result = catch_unwind(AssertUnwindSafe(|| scope.resolve(call)));
    import(
        result
            .map_err(|_| Error::Failed("a library function cannot take these arguments".into()))?,
    )
}

pub(super) fn duration<'a>(text: &str) -> Option<Value<'a>> {
    cel::functions::duration(Arc::new(text.into())).ok().map(Value::Foreign)
}

pub(super) fn timestamp<'a>(text: &str) -> Option<Value<'a>> {
    cel::functions::timestamp(Arc::new(text.into())).ok().map(Value::Foreign)
}

pub(super) fn export(value: &Value<'_>) -> Result<cel::Value, Error> {
    Ok(match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => cel::Value::Bool(*value),
        Value::Int(value) => cel::Value::Int(*value),
        Value::Double(value) => cel::Value::Float(*value),
        Value::Str(text) => text.as_str().into(),
        Value::Type(name) => (*name).into(),
        Value::Foreign(value) => value.clone(),
        Value::Optional(None) => cel::Value::Opaque(Arc::new(OptionalValue::none())),
        Value::Optional(Some(value)) => {
            cel::Value::Opaque(Arc::new(OptionalValue::of(export(value)?)))
        }
        list if list.is_list() => cel::Value::List(Arc::new(
            list.items().map(|item| export(&item)).collect::<Result<_, _>>()?,
        )),
        map => {
            let entries = map.entries().map(|(key, value)| {
                let exported: Result<Key, _> = export(&key)?.try_into();
                Ok((exported.map_err(|_| Error::no_overload("{}", [&key]))?, export(&value)?))
            });
            cel::Value::Map(Map { map: Arc::new(entries.collect::<Result<_, Error>>()?) })
        }
    })
}

pub(super) fn import<'a>(result: cel::ResolveResult) -> Outcome<'a> {
    result.map(|value| imported(&value)).map_err(|error| Error::Failed(error.to_string()))
}

fn imported<'a>(value: &cel::Value) -> Value<'a> {
    match value {
        cel::Value::Null => Value::Null,
        cel::Value::Bool(value) => Value::Bool(*value),
        cel::Value::Int(value) => Value::Int(*value),
        cel::Value::Float(value) => Value::Double(*value),
        cel::Value::String(text) => Value::Str(text.as_str().into()),
        cel::Value::List(items) => items.iter().map(imported).collect(),
        cel::Value::Map(map) => {
            let mut entries: Vec<_> = map.map.iter().collect();
            entries.sort_by_key(|(key, _)| *key);
            let entries =
                entries.into_iter().map(|(key, value)| (imported(&key.into()), imported(value)));
            Value::Map(Rc::new(entries.collect()))
        }
        other => match <&OptionalValue>::try_from(other) {
            Ok(optional) => Value::optional(optional.value().map(imported)),
            Err(_) => Value::Foreign(other.clone()),
        },
    }
}

pub(super) fn render(value: &cel::Value) -> String {
    match value {
        cel::Value::UInt(value) => format!("{value}u"),
        cel::Value::Bytes(bytes) => format!("b'{}'", bytes.escape_ascii()),
        cel::Value::Duration(duration) => format!("duration('{}s')", duration.as_seconds_f64()),
        cel::Value::Timestamp(time) => {
            format!("timestamp('{}')", time.to_rfc3339().replace("+00:00", "Z"))
        }
        cel::Value::Opaque(opaque) => format!("{:?}", opaque.as_debug()),
        other => format!("{other:?}"),
    }
}
