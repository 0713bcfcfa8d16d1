//! The part of CEL's type check that catches slips in a rule: unknown names, and a result or a
//! comparison of the wrong type. Whatever it cannot tell passes.

use super::constraints::is_embedded;
use crate::expr::{Access, Expression, Node, Operator};
use crate::json::Json;

/// `result` is the OpenAPI type that the expression must have.
pub fn check(
    expression: &Expression,
    schema: &Json,
    is_root: bool,
    result: &str,
) -> Result<(), String> {
    let mut own = schema.clone();
    own.set("x-kubernetes-embedded-resource", is_root || is_embedded(schema));
    match infer(expression.root(), &own)?["type"].as_str() {
        Some(found) if found != result => Err(format!("must evaluate to a {result}")),
        _ => Ok(()),
    }
}

/// The schema of the node's value, or `Null` if it is not known. `own` is that of `self`.
fn infer(node: &Node, own: &Json) -> Result<Json, String> {
    let parts = node.children().into_iter().map(|child| infer(child, own));
    let parts = parts.collect::<Result<Vec<Json>, String>>()?;
    let of_type = |name: &str| map! {"type" => name};
    Ok(match node {
        Node::Variable(name) if name == "self" => own.clone(),
        // Under `optionalOldSelf` it is an optional.
        Node::Variable(name) if name == "oldSelf" => Json::Null,
        Node::Variable(name) => return Err(format!("undeclared reference to '{name}'")),
        Node::Literal(Json::Str(_)) => of_type("string"),
        Node::Literal(Json::Int(_)) => of_type("integer"),
        Node::Field { name, access, .. } => match (field(&parts[0], name)?, access) {
            (field, Access::Plain) => field,
            (_, Access::Test) => of_type("boolean"),
            (_, Access::Optional) => Json::Null,
        },
        Node::Index { access: Access::Plain, .. } => parts[0]["items"].clone(),
        Node::Binary(Operator::Equal | Operator::NotEqual, _) => {
            match (scalar_type(&parts[0]), scalar_type(&parts[1])) {
                (Some(left), Some(right)) if left != right => {
                    return Err(format!(
                        "found no matching overload for '_==_' applied to '({left}, {right})'"
                    ));
                }
                _ => of_type("boolean"),
            }
        }
        _ => Json::Null,
    })
}

fn field(schema: &Json, name: &str) -> Result<Json, String> {
    let is_standard = is_embedded(schema) && ["apiVersion", "kind", "metadata"].contains(&name);
    if schema["type"] != "object" || is_standard {
        return Ok(Json::Null);
    }
    let found = schema["properties"].get(name).or(schema.get("additionalProperties"));
    found.cloned().ok_or_else(|| format!("undefined field '{name}'"))
}

/// A format can make a string into something else.
fn scalar_type(schema: &Json) -> Option<&str> {
    let is_scalar = |name: &&str| ["boolean", "integer", "number", "string"].contains(name);
    schema["type"]
        .as_str()
        .filter(is_scalar)
        .filter(|name| *name != "string" || schema["format"].is_null())
}
