//! The tree of an expression, and the text that it is shown as.

use std::fmt;

use kube_cel::cel;

use super::{Pattern, Value};
use crate::json::{Json, Text};

#[derive(Debug)]
pub enum Node {
    Literal(Json),
    /// A literal that JSON lacks: an unsigned number, or bytes.
    Foreign(cel::Value),
    /// The name of a type, such as `string`.
    Type(&'static str),
    Variable(Text),
    /// A macro's variable. Slots count from the outermost.
    Local {
        name: Text,
        slot: usize,
    },
    Field {
        of: Box<Node>,
        name: Text,
        access: Access,
    },
    Index {
        of: Box<Node>,
        key: Box<Node>,
        access: Access,
    },
    /// Items, and whether each is marked with `?`.
    List(Vec<(Node, bool)>),
    /// Keys, values, and whether each is marked with `?`.
    Map(Vec<(Node, Node, bool)>),
    Not(Box<Node>),
    Negate(Box<Node>),
    Binary(Operator, Box<[Node; 2]>),
    /// The test, and the two branches.
    If(Box<[Node; 3]>),
    Loop(Box<Loop>),
    Call(Box<Call>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Plain,
    /// `a.?b` or `a[?b]`.
    Optional,
    /// `has(a.b)`.
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// Each operator with its sign and how tightly it binds.
pub(super) const OPERATORS: [(Operator, &str, u8); 14] = [
    (Operator::Or, "||", 1),
    (Operator::And, "&&", 2),
    (Operator::Equal, "==", 3),
    (Operator::NotEqual, "!=", 3),
    (Operator::Less, "<", 3),
    (Operator::LessOrEqual, "<=", 3),
    (Operator::Greater, ">", 3),
    (Operator::GreaterOrEqual, ">=", 3),
    (Operator::In, "in", 3),
    (Operator::Add, "+", 4),
    (Operator::Subtract, "-", 4),
    (Operator::Multiply, "*", 5),
    (Operator::Divide, "/", 5),
    (Operator::Remainder, "%", 5),
];

impl Operator {
    pub(super) fn sign(self) -> &'static str {
        OPERATORS[self as usize].1
    }
}

/// A macro that binds variables.
#[derive(Debug)]
pub struct Loop {
    pub kind: Macro,
    /// As it was written.
    pub name: &'static str,
    pub range: Node,
    /// The item or key; or the index or key, and then the value.
    pub variables: Vec<Text>,
    /// Which items count.
    pub test: Option<Node>,
    /// What each item becomes.
    pub result: Option<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Macro {
    All,
    Exists,
    ExistsOne,
    Filter,
    Map,
    TransformMap,
    TransformMapEntry,
    SortBy,
    OptMap,
    OptFlatMap,
    /// `cel.bind(name, value, result)`.
    Bind,
}

#[derive(Debug)]
pub struct Call {
    pub name: Text,
    /// Whether the first argument stands before the dot.
    pub method: bool,
    pub arguments: Vec<Node>,
    pub function: Function,
}

#[derive(Debug)]
pub enum Function {
    /// One of the environment's.
    Provided,
    /// `matches`, `find` or `findAll`, with the pattern if it is a literal.
    Search(Option<Pattern>),
    /// Any other. The expression calls the library's function of that name on variables.
    Standard(cel::IdedExpr),
}

impl Node {
    pub fn children(&self) -> Vec<&Node> {
        match self {
            Node::Literal(_) | Node::Foreign(_) | Node::Type(_) => vec![],
            Node::Variable(_) | Node::Local { .. } => vec![],
            Node::Field { of, .. } | Node::Not(of) | Node::Negate(of) => vec![of],
            Node::Index { of, key, .. } => vec![of, key],
            Node::List(items) => items.iter().map(|(item, _)| item).collect(),
            Node::Map(entries) => entries.iter().flat_map(|(key, value, _)| [key, value]).collect(),
            Node::Binary(_, sides) => sides.iter().collect(),
            Node::If(parts) => parts.iter().collect(),
            Node::Loop(each) => {
                [&each.range].into_iter().chain(&each.test).chain(&each.result).collect()
            }
            Node::Call(call) => call.arguments.iter().collect(),
        }
    }

    /// Whether this node, or any below it, passes `test`.
    pub fn any(&self, test: &dyn Fn(&Node) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// The string, if this is a literal one.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Node::Literal(value) => value.as_str(),
            _ => None,
        }
    }

    /// The slot of the macro variable that this is a part of.
    pub(super) fn owner(&self) -> Option<usize> {
        match self {
            Node::Local { slot, .. } => Some(*slot),
            Node::Field { of, .. } | Node::Index { of, .. } => of.owner(),
            Node::Loop(each) => each.range.owner(),
            _ => None,
        }
    }

    fn tightness(&self) -> u8 {
        match self {
            Node::If(_) => 0,
            Node::Binary(operator, _) => OPERATORS[*operator as usize].2,
            Node::Not(_) | Node::Negate(_) => UNARY,
            _ => MEMBER,
        }
    }

    /// The text, in brackets if it binds less tightly than `least`.
    fn within(&self, least: u8) -> String {
        if self.tightness() < least { format!("({self})") } else { self.to_string() }
    }
}

const UNARY: u8 = 6;
const MEMBER: u8 = 7;

pub(super) fn commas<T: ToString>(parts: impl IntoIterator<Item = T>) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(", ")
}

fn mark(optional: bool) -> &'static str {
    if optional { "?" } else { "" }
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Node::Literal(value) => write!(out, "{}", Value::new(value, None)),
            Node::Foreign(value) => write!(out, "{}", Value::Foreign(value.clone())),
            Node::Type(name) => out.write_str(name),
            Node::Variable(name) | Node::Local { name, .. } => out.write_str(name),
            Node::Field { of, name, access: Access::Test } => write!(out, "has({of}.{name})"),
            Node::Field { of, name, access } => {
                write!(out, "{}.{}{name}", of.within(MEMBER), mark(*access == Access::Optional))
            }
            Node::Index { of, key, access } => {
                write!(out, "{}[{}{key}]", of.within(MEMBER), mark(*access == Access::Optional))
            }
            Node::List(items) => {
                let items = items.iter().map(|(item, maybe)| format!("{}{item}", mark(*maybe)));
                write!(out, "[{}]", commas(items))
            }
            Node::Map(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, value, maybe)| format!("{}{key}: {value}", mark(*maybe)));
                write!(out, "{{{}}}", commas(entries))
            }
            Node::Not(of) => write!(out, "!{}", of.within(UNARY)),
            Node::Negate(of) => write!(out, "-{}", of.within(UNARY)),
            Node::Binary(operator, sides) => {
                let (left, right) =
                    (sides[0].within(self.tightness()), sides[1].within(self.tightness() + 1));
                write!(out, "{left} {} {right}", operator.sign())
            }
            Node::If(parts) => {
                write!(out, "{} ? {} : {}", parts[0].within(1), parts[1].within(1), parts[2])
            }
            Node::Loop(each) => {
                let (range, variables) = (each.range.within(MEMBER), commas(&each.variables));
                let body = commas(each.test.iter().chain(&each.result));
                match each.kind {
                    Macro::Bind => write!(out, "cel.bind({variables}, {range}, {body})"),
                    _ => write!(out, "{range}.{}({variables}, {body})", each.name),
                }
            }
            Node::Call(call) => match call.arguments.split_first().filter(|_| call.method) {
                Some((of, rest)) => {
                    write!(out, "{}.{}({})", of.within(MEMBER), call.name, commas(rest))
                }
                None => write!(out, "{}({})", call.name, commas(&call.arguments)),
            },
        }
    }
}
