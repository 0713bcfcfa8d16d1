//! Where a walk has got to. A path lives on the stack, and costs nothing until it is printed.

use std::fmt;

use super::{Field, Schema};
use crate::json::Json;

#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Root,
    /// A field of the Go struct `owner`.
    Field {
        parent: &'a Path<'a>,
        owner: &'a Schema,
        field: &'a Field,
    },
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    /// This place in a tree of maps, which grows to have it.
    pub(super) fn within<'t>(&self, tree: &'t mut Json) -> &'t mut Json {
        match *self {
            Path::Root => tree,
            Path::Field { parent, field, .. } => &mut parent.within(tree)[field.name.as_str()],
            Path::Key(parent, key) => &mut parent.within(tree)[key],
            Path::Index(parent, index) => &mut parent.within(tree)[index.to_string().as_str()],
        }
    }

    /// The place as Go's JSON decoder names it: the innermost struct, then the fields of all the
    /// structs on the way. `None` outside any struct.
    pub(super) fn in_go(&self) -> Option<String> {
        let (mut names, mut innermost, mut at) = (Vec::new(), None, self);
        loop {
            at = match *at {
                Path::Root => break,
                Path::Key(parent, _) | Path::Index(parent, _) => parent,
                Path::Field { parent, owner, field } => {
                    innermost.get_or_insert(owner.struct_name());
                    names.push(field.name.as_str());
                    parent
                }
            };
        }
        names.push(innermost?);
        names.reverse();
        Some(names.join("."))
    }
}

/// Such as `spec.containers[0].name`.
impl fmt::Display for Path<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Path::Root => Ok(()),
            Path::Field { parent, field, .. } => Path::Key(parent, &field.name).fmt(formatter),
            Path::Key(Path::Root, key) => formatter.write_str(key),
            Path::Key(parent, key) => write!(formatter, "{parent}.{key}"),
            Path::Index(parent, index) => write!(formatter, "{parent}[{index}]"),
        }
    }
}
