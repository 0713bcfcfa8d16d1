//! Equality, order and arithmetic.

use std::cmp::Ordering;

use kube_cel::cel;

use super::{Error, Operator, Outcome, Value, library};

/// Applies any operator but `&&` and `||`, which choose what to evaluate.
pub(super) fn apply<'a>(operator: Operator, left: &Value<'a>, right: &Value<'a>) -> Outcome<'a> {
    let unsupported = || Error::no_overload(operator.sign(), [left, right]);
    let order = || compare(left, right).ok_or_else(unsupported);
    Ok(Value::Bool(match operator {
        Operator::Equal => equal(left, right),
        Operator::NotEqual => !equal(left, right),
        Operator::Less => order()?.is_lt(),
        Operator::LessOrEqual => order()?.is_le(),
        Operator::Greater => order()?.is_gt(),
        Operator::GreaterOrEqual => order()?.is_ge(),
        Operator::In if right.is_list() => right.items().any(|item| equal(left, &item)),
        Operator::In if right.is_map() => look_up(right, left).is_some(),
        _ => return arithmetic(operator, left, right).unwrap_or_else(|| Err(unsupported())),
    }))
}

/// The item of a list at an index, or the value of a map at a key.
pub(super) fn look_up<'a>(collection: &Value<'a>, key: &Value<'a>) -> Option<Value<'a>> {
    match key {
        Value::Str(name) => collection.field(name),
        Value::Int(index) if collection.is_list() => {
            Some(collection.entry((*index).try_into().ok()?)?.1)
        }
        _ => collection.entries().find(|(known, _)| equal(known, key)).map(|(_, value)| value),
    }
}

pub(super) fn equal<'a>(left: &Value<'a>, right: &Value<'a>) -> bool {
    match (left, right) {
        (Value::Str(a), Value::Str(b)) => a == b,
        (Value::Null, Value::Null) | (Value::Optional(None), Value::Optional(None)) => true,
        (Value::Optional(Some(a)), Value::Optional(Some(b))) => equal(a, b),
        (Value::Type(a), Value::Type(b)) => a == b,
        (Value::Foreign(a), Value::Foreign(b)) => a == b,
        _ if left.as_stored().is_some() && left.as_stored() == right.as_stored() => true,
        _ if left.is_list() && right.is_list() => {
            left.count() == right.count() && same_items(left, right)
        }
        _ if left.is_map() && right.is_map() => {
            let shared = |(key, a): (Value<'a>, Value<'a>)| {
                look_up(right, &key).is_some_and(|b| equal(&a, &b))
            };
            left.count() == right.count() && left.entries().all(shared)
        }
        _ => compare(left, right) == Some(Ordering::Equal),
    }
}

fn same_items<'a>(left: &Value<'a>, right: &Value<'a>) -> bool {
    let within = |a: &Value<'a>, b: &Value<'a>| a.items().all(|a| b.items().any(|b| equal(&a, &b)));
    if left.is_unordered() || right.is_unordered() {
        within(left, right) && within(right, left)
    } else {
        left.items().zip(right.items()).all(|(a, b)| equal(&a, &b))
    }
}

pub(super) fn compare(left: &Value<'_>, right: &Value<'_>) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Str(a), Value::Str(b)) => Some(a.cmp(b)),
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
        (Value::Foreign(cel::Value::Bytes(a)), Value::Foreign(cel::Value::Bytes(b))) => {
            Some(a.cmp(b))
        }
        _ => measure(left)?.partial_cmp(&measure(right)?),
    }
}

/// A number or a time, as the library holds it.
fn measure(value: &Value<'_>) -> Option<cel::Value> {
    let measures = matches!(value, Value::Int(_) | Value::Double(_) | Value::Foreign(_));
    measures.then(|| library::export(value).ok())?
}

/// `None` if the operator does not take such operands.
fn arithmetic<'a>(operator: Operator, left: &Value<'a>, right: &Value<'a>) -> Option<Outcome<'a>> {
    if operator == Operator::Add
        && let Some(joined) = join(left, right)
    {
        return Some(Ok(joined));
    }
    let (a, b) = (measure(left)?, measure(right)?);
    let result = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        Operator::Remainder => a % b,
        _ => return None,
    };
    let unsupported = matches!(result, Err(cel::ExecutionError::UnsupportedBinaryOperator(..)));
    (!unsupported).then(|| library::import(result))
}

fn join<'a>(left: &Value<'a>, right: &Value<'a>) -> Option<Value<'a>> {
    match (left, right) {
        (Value::Str(a), Value::Str(b)) => Some(Value::Str(smol_str::format_smolstr!("{a}{b}"))),
        (Value::Foreign(cel::Value::Bytes(a)), Value::Foreign(cel::Value::Bytes(b))) => {
            Some(Value::Foreign([&a[..], &b[..]].concat().into()))
        }
        _ if left.is_list() && right.is_list() => {
            let is_new =
                |b: &Value<'a>| !left.is_unordered() || !left.items().any(|a| equal(&a, b));
            Some(left.items().chain(right.items().filter(is_new)).collect())
        }
        _ => None,
    }
}

pub(super) fn negate<'a>(value: &Value<'a>) -> Outcome<'a> {
    match value {
        Value::Int(_) => apply(Operator::Subtract, &Value::Int(0), value),
        Value::Double(number) => Ok(Value::Double(-number)),
        Value::Foreign(cel::Value::Duration(duration)) => {
            Ok(Value::Foreign(cel::Value::Duration(-*duration)))
        }
        _ => Err(Error::no_overload("-", [value])),
    }
}
