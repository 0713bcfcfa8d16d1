//! The refusal of an apply that would change what others own.

use super::entries::{Entries, Operation, Owner};
use super::{parts, set};
use crate::api::Error;
use crate::json::Json;

/// Refuses to write any of `fields` that has an owner among `others`.
pub fn refuse_conflicts(others: &Entries, fields: &Json) -> Result<(), Error> {
    let mut conflicts: Vec<(&Owner, Vec<String>)> = Vec::new();
    for entry in &others.0 {
        let mut paths = Vec::new();
        list_paths(&set::intersection(&entry.fields, fields), "", &mut paths);
        if !paths.is_empty() {
            conflicts.push((&entry.owner, paths));
        }
    }
    if conflicts.is_empty() {
        return Ok(());
    }
    conflicts.sort_by_key(|&(Owner { name, operation, api_version, subresource }, _)| {
        let version = (*operation == Operation::Update).then_some(api_version);
        (name, operation, version, subresource.is_empty(), subresource)
    });
    let causes = conflicts.iter().flat_map(|(owner, paths)| {
        paths.iter().map(|path| {
            map! {
                "reason" => "FieldManagerConflict",
                "message" => format!("conflict with {}", shown(owner)),
                "field" => path.as_str(),
            }
        })
    });
    let causes: Vec<Json> = causes.collect();
    let message = if let [cause] = &causes[..] {
        format!(
            "Apply failed with 1 conflict: {}: {}",
            cause["message"].str(),
            cause["field"].str()
        )
    } else {
        let block = |(owner, paths): &(&Owner, Vec<String>)| {
            format!("conflicts with {}:\n- {}", shown(owner), paths.join("\n- "))
        };
        let blocks: Vec<String> = conflicts.iter().map(block).collect();
        format!("Apply failed with {} conflicts: {}", causes.len(), blocks.join("\n"))
    };
    Err(Error { details: map! {"causes" => causes}, ..Error::new(409, "Conflict", message) })
}

/// The members at each level come before those further down.
fn list_paths(fields: &Json, prefix: &str, paths: &mut Vec<String>) {
    let path = |step: &str| format!("{prefix}{}", parts::shown(step));
    let members = set::children(fields).iter().filter(|(_, child)| set::is_member(child));
    paths.extend(members.map(|(step, _)| path(step)));
    for (step, child) in set::children(fields) {
        list_paths(child, &path(step), paths);
    }
}

fn shown(owner: &Owner) -> String {
    let mut shown = format!("{:?}", owner.name);
    if !owner.subresource.is_empty() {
        shown += &format!(" with subresource {:?}", owner.subresource);
    }
    if owner.operation == Operation::Update {
        shown += &format!(" using {}", owner.api_version);
    }
    shown
}
