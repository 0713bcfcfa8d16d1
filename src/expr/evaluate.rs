//! The walk that gives a tree its value.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{
    Access, Call, Environment, Error, Function, Loop, Macro, Node, Operator, Outcome, Value,
    functions, library, operators,
};

/// Ends macros that nest too deeply over long lists to finish.
const ITERATIONS_MAX: u32 = 20_000_000;

type Entry<'a> = (Value<'a>, Value<'a>);

pub(super) struct Evaluator<'e, 'a> {
    environment: &'e dyn Environment<'a>,
    /// The values of the macro variables in scope, by slot.
    pub locals: Vec<Value<'a>>,
    iterations: u32,
}

impl<'e, 'a> Evaluator<'e, 'a> {
    pub fn new(environment: &'e dyn Environment<'a>) -> Self {
        Evaluator { environment, locals: Vec::new(), iterations: 0 }
    }

    pub fn value(&mut self, node: &Node) -> Outcome<'a> {
        match node {
            Node::Literal(json) => Ok(Value::scalar(json)),
            Node::Foreign(value) => Ok(Value::Foreign(value.clone())),
            Node::Type(name) => Ok(Value::Type(name)),
            Node::Variable(name) => self.environment.variable(name),
            Node::Local { slot, .. } => Ok(self.locals[*slot].clone()),
            Node::Field { of, name, access } => self.select(of, &Value::Str(name.clone()), *access),
            Node::Index { of, key, access } => {
                self.value(key).and_then(|key| self.select(of, &key, *access))
            }
            Node::List(items) => items
                .iter()
                .filter_map(|(item, maybe)| self.element(item, *maybe).transpose())
                .collect(),
            Node::Map(entries) => self.map(entries),
            Node::Not(of) => self.truth(of).map(|truth| Value::Bool(!truth)),
            Node::Negate(of) => operators::negate(&self.value(of)?),
            Node::Binary(operator, sides) => self.binary(*operator, sides),
            Node::If(parts) => {
                self.truth(&parts[0]).and_then(|test| self.value(&parts[if test { 1 } else { 2 }]))
            }
            Node::Loop(each) => self.each(each),
            Node::Call(call) => self.call(call),
        }
    }

    pub fn truth(&mut self, node: &Node) -> Result<bool, Error> {
        self.value(node)?.truth()
    }

    fn select(&mut self, of: &Node, key: &Value<'a>, mut access: Access) -> Outcome<'a> {
        let collection = match self.value(of) {
            // What is not there has no fields, so `has(a.b.c)` needs no `has(a.b)` before it.
            Err(Error::Missing { .. })
                if access != Access::Plain && self.environment.is_forgiving() =>
            {
                Value::Omitted
            }
            Ok(Value::Optional(inner)) => {
                access = if access == Access::Test { access } else { Access::Optional };
                inner.map_or(Value::Omitted, Rc::unwrap_or_clone)
            }
            other => other?,
        };
        let fits = collection.is_map() || (collection.is_list() && key.as_str().is_none());
        if !fits && !matches!(collection, Value::Null) {
            return Err(Error::Failed(format!("a {} has no key {key}", collection.type_name())));
        }
        let found = operators::look_up(&collection, key);
        match access {
            Access::Test => {
                Ok(Value::Bool(found.is_some_and(|found| !matches!(found, Value::Null))))
            }
            Access::Optional => Ok(Value::optional(found)),
            Access::Plain => found.or_else(|| collection.zero_of(key.as_str()?)).ok_or_else(|| {
                let what = key.as_str().map_or_else(|| key.to_string().into(), Into::into);
                Error::Missing { what, owner: of.owner() }
            }),
        }
    }

    /// An item of a literal. One marked with `?` is an optional, and left out if empty.
    fn element(&mut self, node: &Node, maybe: bool) -> Result<Option<Value<'a>>, Error> {
        match self.value(node)? {
            Value::Optional(inner) if maybe => Ok(inner.map(Rc::unwrap_or_clone)),
            value => Ok(Some(value)),
        }
    }

    fn map(&mut self, entries: &[(Node, Node, bool)]) -> Outcome<'a> {
        let mut map = Vec::new();
        for (key, value, maybe) in entries {
            let key = self.value(key)?;
            map.extend(self.element(value, *maybe)?.map(|value| (key, value)));
        }
        Ok(Value::Map(map.into()))
    }

    fn binary(&mut self, operator: Operator, sides: &[Node; 2]) -> Outcome<'a> {
        match operator {
            Operator::Or | Operator::And => {
                decide(operator == Operator::Or, sides.iter().map(|side| self.truth(side)))
            }
            _ => operators::apply(operator, &self.value(&sides[0])?, &self.value(&sides[1])?),
        }
    }

    fn call(&mut self, call: &Call) -> Outcome<'a> {
        let environment = self.environment;
        let apply = |arguments: &[Value<'a>]| match &call.function {
            Function::Provided => environment.call(&call.name, arguments),
            Function::Search(pattern) => functions::search(&call.name, pattern.as_ref(), arguments),
            Function::Standard(tree) => functions::call(&call.name, arguments)
                .unwrap_or_else(|| library::call(tree, arguments)),
        };
        match &call.arguments[..] {
            [only] => apply(&[self.value(only)?]),
            [first, second] => match self.value(first)? {
                Value::Optional(Some(value)) if call.name == "orValue" => {
                    Ok(Rc::unwrap_or_clone(value))
                }
                present @ Value::Optional(Some(_)) if call.name == "or" => Ok(present),
                first => apply(&[first, self.value(second)?]),
            },
            all => apply(&all.iter().map(|node| self.value(node)).collect::<Result<Vec<_>, _>>()?),
        }
    }

    fn each(&mut self, each: &Loop) -> Outcome<'a> {
        let range = self.value(&each.range)?;
        match (each.kind, &range) {
            (Macro::Bind, _) => self.result(each, &[range]),
            (Macro::OptMap | Macro::OptFlatMap, Value::Optional(None)) => Ok(range),
            (Macro::OptMap, Value::Optional(Some(inner))) => {
                self.result(each, &[(**inner).clone()]).map(|value| Value::optional(Some(value)))
            }
            (Macro::OptFlatMap, Value::Optional(Some(inner))) => {
                self.result(each, &[(**inner).clone()])
            }
            // "All containers are ready" must not hold of a pod that reports none yet.
            (Macro::All, Value::Omitted) => Err(Error::Missing {
                what: each.range.to_string().into(),
                owner: each.range.owner(),
            }),
            _ if range.is_list() || range.is_map() => self.iterate(each, &range),
            _ => Err(Error::no_overload(each.name, [&range])),
        }
    }

    fn iterate(&mut self, each: &Loop, range: &Value<'a>) -> Outcome<'a> {
        self.iterations = self.iterations.saturating_add(range.count() as u32);
        if self.iterations > ITERATIONS_MAX {
            return Err(Error::Failed(format!(
                "the expression visits more than {ITERATIONS_MAX} items"
            )));
        }
        if matches!(each.kind, Macro::All | Macro::Exists) {
            let tests = range.entries().map(|entry| self.test(each, &bindings(each, range, entry)));
            return decide(each.kind == Macro::Exists, tests);
        }
        // Each item that passes the test, with what it becomes.
        let mut kept: Vec<Entry<'a>> = Vec::new();
        for entry in range.entries() {
            let bound = bindings(each, range, entry);
            if self.test(each, &bound)? {
                kept.push((bound[0].clone(), self.result(each, &bound)?));
            }
        }
        gather(each, kept)
    }

    pub fn test(&mut self, each: &Loop, bound: &[Value<'a>]) -> Result<bool, Error> {
        let Some(test) = &each.test else { return Ok(true) };
        let slot = self.locals.len();
        match self.with(each, bound, |inner| inner.truth(test)) {
            Err(Error::Missing { owner: Some(owner), .. })
                if owner >= slot && each.kind != Macro::All && self.environment.is_forgiving() =>
            {
                Ok(false)
            }
            outcome => outcome,
        }
    }

    fn result(&mut self, each: &Loop, bound: &[Value<'a>]) -> Outcome<'a> {
        each.result
            .as_ref()
            .map_or(Ok(Value::Null), |result| self.with(each, bound, |inner| inner.value(result)))
    }

    fn with<T>(
        &mut self,
        each: &Loop,
        bound: &[Value<'a>],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.locals.len();
        self.locals.extend_from_slice(&bound[..each.variables.len()]);
        let outcome = work(self);
        self.locals.truncate(outer);
        outcome
    }
}

/// The values of a macro's variables for one entry. A macro with one variable takes the first.
pub(super) fn bindings<'a>(
    each: &Loop,
    range: &Value<'a>,
    (key, item): Entry<'a>,
) -> [Value<'a>; 2] {
    if each.variables.len() == 1 && range.is_list() { [item, key] } else { [key, item] }
}

/// `||` if `decisive` is true, and `&&` if it is false. A decisive term outweighs any error.
fn decide<'a>(decisive: bool, terms: impl Iterator<Item = Result<bool, Error>>) -> Outcome<'a> {
    let mut outcome = Ok(Value::Bool(!decisive));
    for term in terms {
        match term {
            Ok(truth) if truth == decisive => return Ok(Value::Bool(decisive)),
            Err(error) if !matches!(outcome, Err(Error::Failed(_))) => outcome = Err(error),
            _ => {}
        }
    }
    outcome
}

fn gather<'a>(each: &Loop, mut kept: Vec<Entry<'a>>) -> Outcome<'a> {
    if each.kind == Macro::SortBy {
        if let Some((_, key)) =
            kept.iter().find(|(_, key)| operators::compare(key, &kept[0].1).is_none())
        {
            return Err(Error::no_overload(each.name, [key, &kept[0].1]));
        }
        kept.sort_by(|a, b| operators::compare(&a.1, &b.1).unwrap_or(Ordering::Equal));
    }
    Ok(match each.kind {
        Macro::ExistsOne => Value::Bool(kept.len() == 1),
        Macro::Filter | Macro::SortBy => kept.into_iter().map(|(item, _)| item).collect(),
        Macro::TransformMap => Value::Map(kept.into()),
        Macro::TransformMapEntry => {
            Value::Map(Rc::new(kept.iter().flat_map(|(_, map)| map.entries()).collect()))
        }
        _ => kept.into_iter().map(|(_, result)| result).collect(),
    })
}
