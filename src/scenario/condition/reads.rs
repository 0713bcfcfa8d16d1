//! Which fields of which objects a condition reads, as far as its text tells.
//!
//! That is enough to check it against schemas, to pass over changes that cannot matter, and to
//! know whether its values may be shown.

use std::sync::Arc;

use super::Scope;
use crate::api::schema::{Schema, Shape};
use crate::api::{Change, Kind, KindId, Object, Server};
use crate::expr::suggest;
use crate::json::{Json, Text};
use crate::scenario::field::Part;
use crate::scenario::{FieldPath, Target};

/// Where objects come from.
pub(super) enum Origin {
    Target(Text, Target),
    /// A target that is computed, and all objects of its kind if the text gives that away.
    Computed(Option<Target>),
    /// `request.old` or `request.new`.
    Request,
}

/// A field of the objects of one origin.
#[derive(Clone)]
pub(super) struct Read {
    pub origin: Arc<Origin>,
    pub path: FieldPath,
    /// A literal that it is compared with.
    pub compared: Json,
}

/// What an expression's value is known to be: `lists` lists, one in another, of a read.
#[derive(Clone)]
pub(super) struct Traced {
    pub read: Read,
    pub lists: usize,
}

#[derive(Default)]
pub(super) struct Reads {
    /// Each origin, with the fields that are read from it.
    pub origins: Vec<(Arc<Origin>, Vec<FieldPath>)>,
    /// The fields that schemas must have, those of remembered values included.
    pub reads: Vec<Read>,
    /// What remembered values were worked out from.
    pub inherited: Vec<Read>,
    /// The kinds that `request.kind` is compared with.
    pub request_kinds: Vec<Text>,
    pub result: Option<Traced>,
}

impl Reads {
    /// The target with this text, if it is written out in the condition.
    pub fn target(&self, text: &str) -> Option<&Target> {
        self.origins.iter().find_map(|(origin, _)| match &**origin {
            Origin::Target(written, target) if written == text => Some(target),
            _ => None,
        })
    }

    /// Whether the text gives the kind of each target, so that [`Reads::check`] covers them all.
    pub fn knows_every_kind(&self) -> bool {
        !self.origins.iter().any(|(origin, _)| matches!(**origin, Origin::Computed(None)))
    }

    pub fn affected_by(&self, server: &Server, change: &Change) -> bool {
        let key = change.key();
        self.origins.iter().any(|(origin, paths)| match &**origin {
            Origin::Target(_, target) if target.covers(server, key) => {
                let selected = |version: &'_ Option<Object>| {
                    version.as_ref().is_some_and(|object| target.selects(object))
                };
                match (&change.old, &change.new, selected(&change.old), selected(&change.new)) {
                    (Some(old), Some(new), true, true) => {
                        paths.iter().any(|path| differs(&path.0, old, new))
                    }
                    (_, _, was, is) => was || is,
                }
            }
            Origin::Computed(all) => all.as_ref().is_none_or(|all| all.covers(server, key)),
            Origin::Target(..) | Origin::Request => false,
        })
    }

    pub fn check(&self, server: &Server) -> Result<(), String> {
        for target in self.origins.iter().filter_map(|(origin, _)| origin.target()) {
            target.check(server)?;
        }
        let requested = self.request_kinds.iter().map(|name| {
            let hint = || suggest(name, server.kinds().map(|kind| &kind.name));
            server
                .kinds()
                .find(|kind| kind.name == *name)
                .ok_or_else(|| format!("unknown kind `{name}`{}", hint()))
        });
        let requested: Vec<_> = requested.collect::<Result<_, _>>()?;
        self.reads.iter().try_for_each(|read| match read.origin.target() {
            Some(target) => read.check(target.kind(server)?),
            // Some kind must have the field. The first one named is likeliest to be meant.
            None if requested
                .iter()
                .copied()
                .chain(server.kinds())
                .any(|kind| read.check(kind).is_ok()) =>
            {
                Ok(())
            }
            None => requested
                .first()
                .map_or(Err(format!("no kind has a field `{}`", read.path)), |kind| {
                    read.check(kind)
                }),
        })
    }

    /// Whether any value of the condition may stem from what a Secret holds.
    pub fn reach_secrets(&self, scope: Scope<'_>) -> bool {
        self.reads.iter().chain(&self.inherited).any(|read| {
            let kind = match &*read.origin {
                Origin::Request => scope.request.map(|request| request.key.kind),
                origin => origin
                    .target()
                    .and_then(|target| target.known_kind(scope.server))
                    .map(|kind| kind.id),
            };
            kind.is_none_or(|kind| kind == KindId::SECRET) && may_be_confidential(&read.path.0)
        })
    }
}

/// A Secret's annotations count, because `kubectl apply` copies the data there.
pub(super) fn may_be_confidential(path: &[Part]) -> bool {
    match path {
        [Part::Field(top), rest @ ..] if top == "metadata" => {
            !matches!(rest.first(), Some(Part::Field(field)) if field != "annotations")
        }
        [Part::Field(top), ..] => top == "data" || top == "stringData",
        _ => true,
    }
}

fn differs(path: &[Part], old: &Json, new: &Json) -> bool {
    match path {
        _ if old.shares(new) => false,
        [Part::Field(name), rest @ ..] => {
            old.is_null() != new.is_null()
                || differs(rest, &old[name.as_str()], &new[name.as_str()])
        }
        _ => old != new,
    }
}

impl Origin {
    fn target(&self) -> Option<&Target> {
        match self {
            Origin::Target(_, target) | Origin::Computed(Some(target)) => Some(target),
            Origin::Computed(None) | Origin::Request => None,
        }
    }
}

impl Read {
    fn check(&self, kind: &Kind) -> Result<(), String> {
        let schema =
            self.path.follow(kind.schema()).map_err(|cause| format!("{}: {cause}", kind.name))?;
        match mismatch(schema, &self.compared) {
            Some(what) => Err(format!(
                "{}: `{}` is {what}, and so never equals {}",
                kind.name, self.path, self.compared
            )),
            None => Ok(()),
        }
    }
}

/// What the field is, if no such thing can equal `literal`.
fn mismatch(schema: &Schema, literal: &Json) -> Option<&'static str> {
    let (what, fits) = match schema.shape {
        Shape::Any | Shape::IntOrString => return None,
        Shape::Bool => ("a boolean", literal.as_bool().is_some()),
        Shape::Int32 | Shape::Int64 | Shape::Number => ("a number", literal.as_f64().is_some()),
        Shape::List => ("a list", false),
        Shape::Object => ("an object", false),
        _ => ("a string", literal.as_str().is_some()),
    };
    (!fits && !literal.is_null()).then_some(what)
}
