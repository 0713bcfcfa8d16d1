//! From text, through the `cel` crate's tree, to ours.

use kube_cel::cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue,
    operators as cel_operators,
};
use kube_cel::cel::{self, parser::Parser};

use super::syntax::OPERATORS;
use super::{Access, Call, Function, Loop, Macro, Node, Pattern, functions, library, suggest};
use crate::json::{Json, Text};

const SOURCE_BYTES_MAX: usize = 32 << 10;
const BRACKETS_MAX: u16 = 64;
const DEPTH_MAX: usize = 250;
/// The parser recurses once for each term of a sum, in large frames. Untouched pages cost nothing.
const PARSER_STACK_BYTES: usize = 256 << 20;

pub(super) const PARSER_PANICKED: &str = "Syntax error: the parser cannot read this";

const TYPES: [&str; 11] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
];

const RESERVED: &str = "true false null in as break const continue else for function if import \
                        let loop package namespace return var void while";

/// The macros that the parser leaves as calls, and how many variables each binds.
const MACROS: [(&str, Macro, usize); 10] = [
    ("all", Macro::All, 2),
    ("exists", Macro::Exists, 2),
    ("existsOne", Macro::ExistsOne, 2),
    ("exists_one", Macro::ExistsOne, 2),
    ("transformList", Macro::Map, 2),
    ("transformMap", Macro::TransformMap, 2),
    ("transformMapEntry", Macro::TransformMapEntry, 2),
    ("sortBy", Macro::SortBy, 1),
    ("optMap", Macro::OptMap, 1),
    ("optFlatMap", Macro::OptFlatMap, 1),
];

/// Parses on a thread of its own, for the reason that `aside` gives and to contain a panic.
pub(super) fn parse(source: &str, provided: &[&str]) -> Result<Node, String> {
    if source.len() > SOURCE_BYTES_MAX {
        return Err(format!("the expression is longer than {SOURCE_BYTES_MAX} bytes"));
    }
    let work = || {
        let parser = Parser::new().enable_optional_syntax(true).max_recursion_depth(BRACKETS_MAX);
        let tree = parser.parse(source).map_err(|errors| describe(&errors.errors[0]))?;
        Lowering { provided, locals: Vec::new(), depth: 0 }.node(&tree)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
        let thread = thread.spawn_scoped(scope, work).map_err(|error| error.to_string())?;
        thread.join().unwrap_or_else(|_| Err(PARSER_PANICKED.into()))
    })
}

/// Whether `name` is neither a keyword nor a type, and so can be a variable.
pub fn is_free_name(name: &str) -> bool {
    RESERVED.split(' ').chain(TYPES).all(|taken| taken != name)
}

fn describe(error: &cel::ParseError) -> String {
    let message = error.source.as_ref().map_or(error.msg.clone(), ToString::to_string);
    if message.contains("Recursion limit") {
        return format!("the expression nests more than {BRACKETS_MAX} brackets");
    }
    // The list of every token that could have come next helps nobody.
    let message = error.msg.split(" expecting {").next().unwrap_or_default();
    match error.pos {
        (1, column) => format!("{message} (at character {column})"),
        (line, column) => format!("{message} (at character {column} of its line {line})"),
    }
}

struct Lowering<'p> {
    provided: &'p [&'p str],
    locals: Vec<Text>,
    depth: usize,
}

impl Lowering<'_> {
    fn node(&mut self, tree: &IdedExpr) -> Result<Node, String> {
        self.depth += 1;
        if self.depth > DEPTH_MAX {
            return Err(format!("the expression is more than {DEPTH_MAX} levels deep"));
        }
        let node = match &tree.expr {
            Expr::Literal(value) => literal(value),
            Expr::Ident(name) => self.name(name),
            Expr::Select(select) => {
                let access = if select.test { Access::Test } else { Access::Plain };
                self.field(&select.operand, &select.field, access)?
            }
            Expr::List(list) => {
                let items = list.elements.iter().enumerate();
                let items = items
                    .map(|(at, item)| Ok((self.node(item)?, list.optional_indices.contains(&at))));
                Node::List(items.collect::<Result<_, String>>()?)
            }
            Expr::Map(map) => {
                let entries = map.entries.iter().map(|entry| self.entry(&entry.expr));
                Node::Map(entries.collect::<Result<_, _>>()?)
            }
            Expr::Call(call) => self.call(call)?,
            Expr::Comprehension(expanded) => self.comprehension(expanded)?,
            Expr::Struct(_) | Expr::Unspecified => return Err(NO_MESSAGES.into()),
        };
        self.depth -= 1;
        Ok(node)
    }

    fn boxed(&mut self, tree: &IdedExpr) -> Result<Box<Node>, String> {
        self.node(tree).map(Box::new)
    }

    fn name(&self, name: &str) -> Node {
        match self.locals.iter().rposition(|local| local == name) {
            Some(slot) => Node::Local { name: name.into(), slot },
            None => match TYPES.iter().find(|known| **known == name) {
                Some(name) => Node::Type(name),
                None => Node::Variable(name.into()),
            },
        }
    }

    fn field(&mut self, of: &IdedExpr, name: &str, access: Access) -> Result<Node, String> {
        Ok(Node::Field { of: self.boxed(of)?, name: unescape(name), access })
    }

    fn entry(&mut self, entry: &EntryExpr) -> Result<(Node, Node, bool), String> {
        let EntryExpr::MapEntry(entry) = entry else { return Err(NO_MESSAGES.into()) };
        Ok((self.node(&entry.key)?, self.node(&entry.value)?, entry.optional))
    }

    fn call(&mut self, call: &CallExpr) -> Result<Node, String> {
        let name = call.func_name.as_str();
        let sign = name.trim_matches(['_', '@']);
        let binary = OPERATORS.iter().find(|known| known.1 == sign);
        Ok(match (name, &call.args[..], binary) {
            (_, [left, right], Some((operator, ..))) => {
                Node::Binary(*operator, Box::new([self.node(left)?, self.node(right)?]))
            }
            (cel_operators::LOGICAL_NOT, [of], _) => Node::Not(self.boxed(of)?),
            (cel_operators::NEGATE, [of], _) => Node::Negate(self.boxed(of)?),
            (cel_operators::CONDITIONAL, [test, then, otherwise], _) => {
                Node::If(Box::new([self.node(test)?, self.node(then)?, self.node(otherwise)?]))
            }
            (cel_operators::OPT_SELECT, [of, field], _) => {
                let field = self.node(field)?;
                self.field(of, field.as_str().unwrap_or_default(), Access::Optional)?
            }
            (cel_operators::INDEX | cel_operators::OPT_INDEX, [of, key], _) => {
                let access =
                    if name == cel_operators::INDEX { Access::Plain } else { Access::Optional };
                Node::Index { of: self.boxed(of)?, key: self.boxed(key)?, access }
            }
            _ => self.named_call(name, call.target.as_deref(), &call.args)?,
        })
    }

    fn named_call(
        &mut self,
        name: &str,
        target: Option<&IdedExpr>,
        arguments: &[IdedExpr],
    ) -> Result<Node, String> {
        let Some(target) = target else { return self.function(name, None, arguments) };
        if let Some(prefix) = identifier(target) {
            let qualified = format!("{prefix}.{name}");
            if let ("cel.bind", [variable, value, result]) = (qualified.as_str(), arguments) {
                let variables = vec![variable_name(variable)?];
                return self.each(("bind", Macro::Bind), value, variables, None, Some(result));
            }
            if library::has(&qualified) {
                return self.function(&qualified, None, arguments);
            }
        }
        let Some(&(name, kind, bound)) = MACROS.iter().find(|known| known.0 == name) else {
            return self.function(name, Some(target), arguments);
        };
        let tests = matches!(kind, Macro::All | Macro::Exists | Macro::ExistsOne);
        let (test, result) = match arguments.get(bound..) {
            Some([test]) if tests => (Some(test), None),
            Some([result]) => (None, Some(result)),
            Some([test, result]) if !tests && bound == 2 => (Some(test), Some(result)),
            _ => return Err(format!("`{name}` takes a variable and an expression")),
        };
        let variables = arguments[..bound].iter().map(variable_name).collect::<Result<_, _>>()?;
        self.each((name, kind), target, variables, test, result)
    }

    fn function(
        &mut self,
        name: &str,
        target: Option<&IdedExpr>,
        arguments: &[IdedExpr],
    ) -> Result<Node, String> {
        let method = target.is_some();
        let arguments: Vec<Node> = target
            .into_iter()
            .chain(arguments)
            .map(|tree| self.node(tree))
            .collect::<Result<_, _>>()?;
        let function = if self.provided.contains(&name) {
            Function::Provided
        } else if matches!(name, "matches" | "find" | "findAll") {
            Function::Search(arguments.get(1).and_then(Node::as_str).map(Pattern::new).transpose()?)
        } else if functions::NAMES.contains(&name) || library::has(name) {
            Function::Standard(library::call_on_variables(name, method, arguments.len()))
        } else {
            let macros =
                MACROS.iter().map(|known| known.0).chain(["filter", "map", "has", "matches"]);
            let known = macros.chain(functions::NAMES).chain(self.provided.iter().copied());
            return Err(format!("undeclared reference to '{name}'{}", suggest(name, known)));
        };
        Ok(Node::Call(Box::new(Call { name: name.into(), method, arguments, function })))
    }

    /// Recovers the macro from the fold that the parser expanded it to.
    fn comprehension(&mut self, fold: &ComprehensionExpr) -> Result<Node, String> {
        let variable = fold.iter_var.as_str();
        let (kind, test, result) = match operands(&fold.loop_step) {
            (cel_operators::LOGICAL_AND, [_, test]) => (("all", Macro::All), Some(test), None),
            (cel_operators::LOGICAL_OR, [_, test]) => (("exists", Macro::Exists), Some(test), None),
            (cel_operators::CONDITIONAL, [test, step, _]) => match appended(step) {
                None => (("exists_one", Macro::ExistsOne), Some(test), None),
                Some(item) if identifier(item) == Some(variable) => {
                    (("filter", Macro::Filter), Some(test), None)
                }
                Some(item) => (("map", Macro::Map), Some(test), Some(item)),
            },
            _ => (("map", Macro::Map), None, appended(&fold.loop_step)),
        };
        self.each(kind, &fold.iter_range, vec![variable.into()], test, result)
    }

    fn each(
        &mut self,
        (name, kind): (&'static str, Macro),
        range: &IdedExpr,
        variables: Vec<Text>,
        test: Option<&IdedExpr>,
        result: Option<&IdedExpr>,
    ) -> Result<Node, String> {
        let range = self.node(range)?;
        let outer = self.locals.len();
        self.locals.extend_from_slice(&variables);
        let test = test.map(|tree| self.node(tree)).transpose()?;
        let result = result.map(|tree| self.node(tree)).transpose()?;
        self.locals.truncate(outer);
        Ok(Node::Loop(Box::new(Loop { kind, name, range, variables, test, result })))
    }
}

const NO_MESSAGES: &str = "messages cannot be built here; write a map, as in {'name': 'web'}";

fn literal(value: &LiteralValue) -> Node {
    match value {
        LiteralValue::Null => Node::Literal(Json::Null),
        LiteralValue::Boolean(value) => Node::Literal((*value.inner()).into()),
        LiteralValue::Int(value) => Node::Literal((*value.inner()).into()),
        LiteralValue::Double(value) => Node::Literal((*value.inner()).into()),
        LiteralValue::String(value) => Node::Literal(value.inner().into()),
        LiteralValue::UInt(value) => Node::Foreign(cel::Value::UInt(*value.inner())),
        LiteralValue::Bytes(value) => Node::Foreign(value.inner().to_vec().into()),
    }
}

fn identifier(tree: &IdedExpr) -> Option<&str> {
    match &tree.expr {
        Expr::Ident(name) => Some(name),
        _ => None,
    }
}

fn variable_name(tree: &IdedExpr) -> Result<Text, String> {
    identifier(tree).map(Text::from).ok_or_else(|| "argument must be a simple name".into())
}

fn operands(tree: &IdedExpr) -> (&str, &[IdedExpr]) {
    match &tree.expr {
        Expr::Call(call) => (&call.func_name, &call.args),
        _ => ("", &[]),
    }
}

/// The `item` of the step `result + [item]`.
fn appended(step: &IdedExpr) -> Option<&IdedExpr> {
    match &operands(step).1.get(1)?.expr {
        Expr::List(list) => list.elements.first(),
        _ => None,
    }
}

/// Undoes the escapes by which Kubernetes makes an identifier of any property's name.
fn unescape(name: &str) -> Text {
    let keyword = name.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
    match keyword.filter(|keyword| RESERVED.split(' ').any(|word| word == *keyword)) {
        Some(keyword) => keyword.into(),
        None => {
            [("__dot__", "."), ("__dash__", "-"), ("__slash__", "/"), ("__underscores__", "__")]
                .iter()
                .fold(name.trim_matches('`').to_owned(), |name, (escape, sign)| {
                    name.replace(escape, sign)
                })
                .into()
        }
    }
}
