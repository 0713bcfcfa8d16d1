//! CEL, for the rules of CustomResourceDefinitions and the conditions of scenarios.
//!
//! The `cel` crate parses, and `kube_cel` supplies the Kubernetes libraries. The walk over the tree
//! is ours, because theirs copies each object that it looks into: this one borrows stored JSON, so
//! an expression costs as much as the fields that it names.

mod evaluate;
mod explain;
mod functions;
mod library;
mod operators;
mod parse;
mod pattern;
mod syntax;
mod value;

use std::sync::Arc;

use crate::json::Text;
use evaluate::Evaluator;
pub use explain::Narrator;
pub use parse::is_free_name;
pub use pattern::Pattern;
pub use syntax::{Access, Call, Function, Loop, Macro, Node, Operator};
pub use value::{Form, Shape, Value};

/// A compiled expression. Cheap to clone, and safe to share between runs.
#[derive(Clone, Debug)]
pub struct Expression(Arc<Node>);

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// An object, field, key or item is not there.
    #[error("no such key: {what}")]
    Missing {
        what: Text,
        /// The slot of the macro variable that lacks it, if one does.
        owner: Option<usize>,
    },
    #[error("{0}")]
    Failed(String),
}

pub type Outcome<'a> = Result<Value<'a>, Error>;

/// What the names in an expression stand for.
pub trait Environment<'a> {
    fn variable(&self, name: &str) -> Outcome<'a>;

    /// Calls one of the functions that [`Expression::compile_with`] was told of.
    fn call(&self, name: &str, _arguments: &[Value<'a>]) -> Outcome<'a> {
        Err(Error::undeclared(name))
    }

    /// Whether `has` and `.?` accept a missing parent, and `filter` and `exists` pass over an item
    /// that lacks a field which their test reads.
    fn is_forgiving(&self) -> bool {
        false
    }
}

/// Plain variables: `&[("self", new), ("oldSelf", old)]`.
impl<'a, const N: usize> Environment<'a> for [(&str, Value<'a>); N] {
    fn variable(&self, name: &str) -> Outcome<'a> {
        let found = self.iter().find(|(known, _)| *known == name);
        found.map(|(_, value)| value.clone()).ok_or_else(|| Error::undeclared(name))
    }
}

impl Expression {
    /// Refuses bad syntax, unknown functions, bad regular expressions and deep nesting.
    pub fn compile(source: &str) -> Result<Expression, String> {
        Expression::compile_with(source, &[])
    }

    /// As [`Expression::compile`], with `functions` left to the environment.
    pub fn compile_with(source: &str, functions: &[&str]) -> Result<Expression, String> {
        parse::parse(source, functions).map(|root| Expression(Arc::new(root)))
    }

    pub fn root(&self) -> &Node {
        &self.0
    }

    /// Whether it reads the variable, as a transition rule reads `oldSelf`.
    pub fn mentions(&self, variable: &str) -> bool {
        self.0.any(&|node| matches!(node, Node::Variable(name) if name == variable))
    }

    pub fn evaluate<'a>(&self, environment: &dyn Environment<'a>) -> Outcome<'a> {
        Evaluator::new(environment).value(&self.0)
    }

    /// Evaluates an expression that must be true or false.
    pub fn holds(&self, environment: &dyn Environment<'_>) -> Result<bool, Error> {
        self.evaluate(environment)?.truth()
    }

    /// The parts that keep the expression from being true, each with its value.
    pub fn explain<'a>(
        &self,
        environment: &dyn Environment<'a>,
        narrator: &dyn Narrator<'a>,
    ) -> Vec<(String, String)> {
        explain::explain(&self.0, Evaluator::new(environment), narrator)
    }
}

impl Error {
    pub fn missing(what: impl Into<Text>) -> Error {
        Error::Missing { what: what.into(), owner: None }
    }

    fn undeclared(name: &str) -> Error {
        Error::Failed(format!("undeclared reference to '{name}'"))
    }

    fn no_overload<'v, 'a: 'v>(
        name: &str,
        arguments: impl IntoIterator<Item = &'v Value<'a>>,
    ) -> Error {
        let types: Vec<_> = arguments.into_iter().map(Value::type_name).collect();
        Error::Failed(format!("no such overload: '{name}' applied to ({})", types.join(", ")))
    }
}

/// The end of a message about the unknown `name`: the nearest known one, or else the first few.
pub fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    const LISTED_MAX: usize = 12;
    let mut known: Vec<String> = known.into_iter().map(|name| name.as_ref().into()).collect();
    known.sort();
    known.dedup();
    let distance =
        |other: &String| strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    match known.iter().min_by_key(|other| distance(other)) {
        Some(near) if distance(near) <= name.chars().count().div_ceil(3) => {
            format!("; did you mean `{near}`?")
        }
        Some(_) if known.len() <= LISTED_MAX => format!(" (known: {})", known.join(", ")),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests;
