//! Follows objects through an expression, to find its [`Reads`].

use std::sync::Arc;

use super::reads::{Origin, Read, Reads, Traced, may_be_confidential};
use super::world::REQUEST_FIELDS;
use super::{FUNCTIONS, REQUEST, VERBS};
use crate::expr::{Access, Call, Function, Loop, Macro, Node, Operator, suggest};
use crate::json::Json;
use crate::scenario::field::Part;
use crate::scenario::{FieldPath, Named, Target};

/// Refuses unknown variables, bad targets and misused functions on the way.
pub(super) fn reads(
    root: &Node,
    remembered: &[Named],
    sees_request: bool,
) -> Result<Reads, String> {
    let mut tracer =
        Tracer { reads: Reads::default(), remembered, sees_request, locals: Vec::new() };
    tracer.reads.result = tracer.trace(root)?;
    tracer.record(tracer.reads.result.clone());
    Ok(tracer.reads)
}

impl Traced {
    fn then(self, part: Part) -> Traced {
        match self.lists {
            0 => Traced { read: Read { path: self.read.path.then(part), ..self.read }, lists: 0 },
            lists => Traced { lists: lists - 1, ..self },
        }
    }
}

struct Tracer<'a> {
    reads: Reads,
    remembered: &'a [Named],
    sees_request: bool,
    locals: Vec<Option<Traced>>,
}

type Trace = Result<Option<Traced>, String>;

impl Tracer<'_> {
    /// What `node` is, if it is a part of objects. The caller records it, or a part of it.
    fn trace(&mut self, node: &Node) -> Trace {
        match node {
            Node::Variable(name) => self.variable(name),
            Node::Local { slot, .. } => Ok(self.locals[*slot].clone()),
            Node::Field { of, name, .. } => self.field(of, name),
            Node::Index { of, key, .. } => match key.as_str() {
                Some(name) => self.field(of, name),
                None => {
                    self.consume(key)?;
                    Ok(self.trace(of)?.map(|of| of.then(Part::Any)))
                }
            },
            Node::Binary(Operator::Equal | Operator::NotEqual, sides) => {
                self.compare(&sides[0], &sides[1])?;
                self.compare(&sides[1], &sides[0]).map(|()| None)
            }
            Node::Loop(each) => self.each(each),
            Node::Call(call) => self.call(call),
            _ => {
                node.children().into_iter().try_for_each(|child| self.consume(child)).map(|()| None)
            }
        }
    }

    fn consume(&mut self, node: &Node) -> Result<(), String> {
        self.trace(node).map(|traced| self.record(traced))
    }

    fn record(&mut self, traced: Option<Traced>) {
        let Some(Traced { read, .. }) = traced else { return };
        let origin =
            self.reads.origins.iter_mut().find(|(origin, _)| Arc::ptr_eq(origin, &read.origin));
        origin.into_iter().for_each(|(_, paths)| paths.push(read.path.clone()));
        self.reads.reads.push(read);
    }

    /// Records a value of which only the length is used. For whole objects their origin tells that.
    fn record_length(&mut self, traced: Option<Traced>) {
        self.record(traced.filter(|traced| traced.lists == 0 || !traced.read.path.0.is_empty()));
    }

    fn objects(&mut self, origin: Origin, lists: usize) -> Traced {
        let origin = Arc::new(origin);
        self.reads.origins.push((origin.clone(), Vec::new()));
        Traced { read: Read { origin, path: FieldPath::default(), compared: Json::Null }, lists }
    }

    fn variable(&mut self, name: &str) -> Trace {
        if let Some(named) = self.remembered.iter().rfind(|named| named.name == name) {
            let earlier = &named.condition.0.reads;
            for read in earlier
                .reads
                .iter()
                .chain(&earlier.inherited)
                .filter(|read| may_be_confidential(&read.path.0))
            {
                if !self
                    .reads
                    .inherited
                    .iter()
                    .any(|known| Arc::ptr_eq(&known.origin, &read.origin))
                {
                    self.reads.inherited.push(read.clone());
                }
            }
            return Ok(earlier.result.clone());
        }
        match (name == REQUEST, self.sees_request) {
            (true, true) => Ok(Some(self.objects(Origin::Request, 1))),
            (true, false) => Err("only the conditions under `requests` have a `request`".into()),
            (false, _) => {
                let known = self.remembered.iter().map(|named| named.name.as_str());
                Err(format!(
                    "unknown variable `{name}`{}",
                    suggest(name, known.chain(self.sees_request.then_some(REQUEST)))
                ))
            }
        }
    }

    fn is_request(&self, node: &Node) -> bool {
        self.sees_request && matches!(node, Node::Variable(name) if name == REQUEST)
    }

    fn field(&mut self, of: &Node, name: &str) -> Trace {
        if self.is_request(of) {
            return match name {
                "old" | "new" => Ok(Some(self.objects(Origin::Request, 0))),
                _ if REQUEST_FIELDS.contains(&name) => Ok(None),
                _ => Err(format!("a request has no `{name}`{}", suggest(name, REQUEST_FIELDS))),
            };
        }
        match self.trace(of)? {
            Some(traced) if traced.lists > 0 => {
                Err(format!("`{of}` is a list, and has no field `{name}`"))
            }
            traced => Ok(traced.map(|traced| traced.then(Part::Field(name.into())))),
        }
    }

    /// Traces one side of an equation. A literal that it can never equal is a mistake.
    fn compare(&mut self, side: &Node, other: &Node) -> Result<(), String> {
        let mut traced = self.trace(side)?;
        match (side, other.as_str()) {
            (Node::Field { of, name, .. }, Some(kind)) if self.is_request(of) && name == "kind" => {
                self.reads.request_kinds.push(kind.into());
            }
            (Node::Field { of, name, .. }, Some(verb))
                if self.is_request(of) && name == "verb" && !VERBS.contains(&verb) =>
            {
                return Err(format!("unknown verb `{verb}`{}", suggest(verb, VERBS)));
            }
            _ => {}
        }
        let is_field = matches!(side, Node::Field { access: Access::Plain, .. });
        if let (Some(traced), Node::Literal(literal), true) = (&mut traced, other, is_field) {
            traced.read.compared = literal.clone();
        }
        self.record(traced);
        Ok(())
    }

    fn each(&mut self, each: &Loop) -> Trace {
        let range = self.trace(&each.range)?;
        let binds_whole = matches!(each.kind, Macro::Bind | Macro::OptMap | Macro::OptFlatMap);
        let item =
            range.clone().map(|range| if binds_whole { range } else { range.then(Part::Any) });
        // Whole objects come and go with their origin; anything else must be watched.
        self.record(
            range.clone().filter(|range| {
                !range.read.path.0.is_empty() || (range.lists == 0 && !binds_whole)
            }),
        );
        let outer = self.locals.len();
        self.locals.resize(outer + each.variables.len() - 1, None);
        self.locals.push(item);
        each.test.iter().try_for_each(|test| self.consume(test))?;
        let result = each.result.as_ref().map_or(Ok(None), |result| self.trace(result))?;
        self.locals.truncate(outer);
        Ok(match each.kind {
            _ if binds_whole => result,
            Macro::Map => result.map(|result| Traced { lists: result.lists + 1, ..result }),
            kind => {
                self.record(result);
                range.filter(|_| matches!(kind, Macro::Filter | Macro::SortBy))
            }
        })
    }

    fn call(&mut self, call: &Call) -> Trace {
        match (&call.function, call.name.as_str(), &call.arguments[..]) {
            (Function::Provided, ..) => self.provided(call),
            (_, "size", [of]) => {
                self.trace(of).map(|traced| self.record_length(traced)).map(|()| None)
            }
            (_, "value" | "dyn", [of]) => self.trace(of),
            (_, "first" | "last", [of]) => Ok(self.trace(of)?.map(|of| of.then(Part::Any))),
            (.., arguments) => {
                arguments.iter().try_for_each(|argument| self.consume(argument)).map(|()| None)
            }
        }
    }

    fn provided(&mut self, call: &Call) -> Trace {
        let misused = FUNCTIONS
            .iter()
            .find(|(name, arity, _)| call.name == *name && *arity != call.arguments.len());
        if let Some((name, _, example)) = misused {
            return Err(format!("`{name}` is used as in {example}"));
        }
        match (call.name.as_str(), &call.arguments[..]) {
            ("get", [target]) => self.target(target, 0).map(Some),
            ("list", [target]) => self.target(target, 1).map(Some),
            ("exists", [target]) => self.target(target, 0).map(|_| None),
            (_, [subject, name]) => {
                self.consume(name).and_then(|()| self.condition(subject)).map(|()| None)
            }
            _ => Ok(None),
        }
    }

    fn target(&mut self, text: &Node, lists: usize) -> Result<Traced, String> {
        self.consume(text)?;
        let origin = match text.as_str() {
            Some(text) => Origin::Target(text.into(), Target::parse(text)?),
            None => Origin::Computed(leading_kind(text)),
        };
        Ok(self.objects(origin, lists))
    }

    fn condition(&mut self, subject: &Node) -> Result<(), String> {
        let is_text = matches!(subject, Node::Literal(_) | Node::Binary(..));
        let object = match if is_text { None } else { self.trace(subject)? } {
            Some(object) if object.lists > 0 => {
                return Err(format!("`condition` takes one object, but `{subject}` is a list"));
            }
            Some(object) if object.read.path.0.is_empty() => object,
            _ => self.target(subject, 0)?,
        };
        let fields = |names: [&str; 2]| {
            names
                .into_iter()
                .fold(object.clone(), |traced, name| traced.then(Part::Field(name.into())))
        };
        self.record(Some(fields(["status", "conditions"])));
        // These count if they are there, and need not be in the schema.
        let origin = self
            .reads
            .origins
            .iter_mut()
            .find(|(origin, _)| Arc::ptr_eq(origin, &object.read.origin));
        if let Some((_, paths)) = origin {
            paths.extend(
                [["status", "observedGeneration"], ["metadata", "generation"]]
                    .map(|names| fields(names).read.path),
            );
        }
        Ok(())
    }
}

/// All objects of the kind in a target such as `'pod/' + name`.
fn leading_kind(mut text: &Node) -> Option<Target> {
    while let Node::Binary(Operator::Add, sides) = text {
        text = &sides[0];
    }
    let (kind, _) = text.as_str()?.split_once(['/', ' '])?;
    Target::parse(&format!("{kind} -A")).ok()
}
