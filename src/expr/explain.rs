//! Finds the parts of an expression that are to blame for its outcome.

use std::fmt::Display;

use super::evaluate::{Evaluator, bindings};
use super::{Call, Error, Function, Loop, Macro, Node, Operator, Value};

const ITEMS_MAX: usize = 3;
const LINES_MAX: usize = 12;

/// Puts values into words.
pub trait Narrator<'a> {
    fn describe(&self, value: &Value<'a>) -> String;

    /// Just enough to tell an item from the others of its list.
    fn name(&self, item: &Value<'a>) -> String;

    /// What lay behind the answer of one of the environment's functions.
    fn describe_call(&self, name: &str, arguments: &[Value<'a>]) -> Option<String>;
}

pub(super) fn explain<'a>(
    root: &Node,
    evaluator: Evaluator<'_, 'a>,
    narrator: &dyn Narrator<'a>,
) -> Vec<(String, String)> {
    let mut inquiry = Inquiry { evaluator, narrator, items: Vec::new(), lines: Vec::new() };
    inquiry.blame(root, true);
    inquiry.lines.truncate(LINES_MAX);
    inquiry.lines
}

struct Inquiry<'e, 'a> {
    evaluator: Evaluator<'e, 'a>,
    narrator: &'e dyn Narrator<'a>,
    /// What the macro variables in scope stand for, such as `p = pod/web-0`.
    items: Vec<String>,
    lines: Vec<(String, String)>,
}

impl<'a> Inquiry<'_, 'a> {
    /// Notes why `node` is not `wanted`, if it is not.
    fn blame(&mut self, node: &Node, wanted: bool) {
        if self.evaluator.truth(node) == Ok(wanted) {
            return;
        }
        match node {
            Node::Binary(Operator::And | Operator::Or, sides) => {
                sides.iter().for_each(|side| self.blame(side, wanted));
            }
            Node::Binary(_, sides) => sides.iter().for_each(|side| self.show(side)),
            Node::Not(of) => self.blame(of, !wanted),
            Node::If(parts) => match self.evaluator.truth(&parts[0]) {
                Ok(test) => {
                    self.blame(&parts[0], !test);
                    self.blame(&parts[if test { 1 } else { 2 }], wanted);
                }
                Err(_) => self.blame(&parts[0], true),
            },
            Node::Loop(each) => self.blame_items(each, wanted),
            Node::Call(call) if !matches!(call.function, Function::Provided) => {
                call.arguments.iter().for_each(|argument| self.show(argument));
            }
            _ => self.show(node),
        }
    }

    fn blame_items(&mut self, each: &Loop, wanted: bool) {
        let (Ok(range), Some(body)) =
            (self.evaluator.value(&each.range), each.test.as_ref().or(each.result.as_ref()))
        else {
            return self.show(&each.range);
        };
        if each.kind == Macro::Bind {
            return self.blame_item(each, &[range], body, wanted);
        }
        let all: Vec<_> = range.entries().map(|entry| bindings(each, &range, entry)).collect();
        let passing =
            all.iter().filter(|bound| self.evaluator.test(each, *bound) == Ok(true)).count();
        // Where exactly one should pass and several do, those are to blame.
        let wanted = wanted && !(each.kind == Macro::ExistsOne && passing > 1);
        let guilty: Vec<_> =
            all.iter().filter(|bound| self.evaluator.test(each, *bound) != Ok(wanted)).collect();
        if guilty.is_empty() {
            self.show(&each.range);
        }
        for bound in guilty.iter().take(ITEMS_MAX) {
            self.blame_item(each, *bound, body, wanted);
        }
        if guilty.len() > ITEMS_MAX {
            self.note("the number of such items", guilty.len().to_string());
        }
    }

    fn blame_item(&mut self, each: &Loop, bound: &[Value<'a>], body: &Node, wanted: bool) {
        let outer = self.evaluator.locals.len();
        self.evaluator.locals.extend_from_slice(&bound[..each.variables.len()]);
        self.items.push(format!("{} = {}", each.variables[0], self.narrator.name(&bound[0])));
        self.blame(body, wanted);
        self.items.pop();
        self.evaluator.locals.truncate(outer);
    }

    /// Notes the value of `node`, and of the parts that it was worked out from.
    fn show(&mut self, node: &Node) {
        if !node.any(&reads_state) {
            return;
        }
        let value = match self.evaluator.value(node) {
            Ok(value) => value,
            Err(error) => return self.show_failure(node, &error),
        };
        let mut text = self.narrator.describe(&value);
        match node {
            Node::Binary(_, sides) => return sides.iter().for_each(|side| self.show(side)),
            Node::Call(call) => text.extend(self.detail(call).map(|detail| format!(" ({detail})"))),
            _ => {}
        }
        self.note(node, text);
    }

    /// Notes the innermost part of `node` that has no value.
    fn show_failure(&mut self, node: &Node, error: &Error) {
        let mut parts = node.children();
        if matches!(node, Node::Loop(_)) {
            // The rest have variables that are not bound here.
            parts.truncate(1);
        }
        match (parts.into_iter().find(|part| self.evaluator.value(part).is_err()), error) {
            (Some(part), _) => self.show(part),
            (None, Error::Missing { what, .. }) if matches!(node, Node::Loop(_)) => {
                let what = self.narrator.describe(&Value::Str(what.clone()));
                self.note(node, format!("missing, for want of {what}"));
            }
            (None, Error::Missing { .. }) => self.note(node, "missing".into()),
            (None, Error::Failed(_)) => self.note(node, "an error".into()),
        }
    }

    fn detail(&mut self, call: &Call) -> Option<String> {
        let arguments = call.arguments.iter().map(|argument| self.evaluator.value(argument).ok());
        match (&call.function, &arguments.collect::<Option<Vec<_>>>()?[..]) {
            (Function::Provided, arguments) => self.narrator.describe_call(&call.name, arguments),
            (_, [counted]) if call.name == "size" && counted.count() > 0 => {
                Some(self.narrator.describe(counted))
            }
            _ => None,
        }
    }

    fn note(&mut self, part: impl Display, value: String) {
        let part = match &self.items[..] {
            [] => part.to_string(),
            items => format!("for {}: {part}", items.join(", ")),
        };
        if !self.lines.iter().any(|(known, _)| *known == part) {
            self.lines.push((part, value));
        }
    }
}

fn reads_state(node: &Node) -> bool {
    match node {
        Node::Call(call) => matches!(call.function, Function::Provided),
        _ => matches!(node, Node::Variable(_) | Node::Local { .. }),
    }
}
