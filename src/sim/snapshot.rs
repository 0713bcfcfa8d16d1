//! Snapshots in insta's format, for those who have no cargo, which insta needs.

use std::path::Path;

use libtest_mimic::Failed;

/// What insta writes ahead of the text.
const HEADER: &str = "---\nsource: src/sim/harness.rs\n---\n";

/// Compares `account` with its snapshot. Without a `command` to advise for accepting a change, it
/// makes the snapshot agree instead.
pub fn review(
    folder: &Path,
    name: &str,
    account: &str,
    command: Option<&str>,
) -> Result<(), Failed> {
    let file = folder.join(format!("{}.snap", name.replace(['/', '\\'], "__")));
    let (old, new) = (read(&file)?, format!("{}\n", account.trim_end()));
    if old.as_ref() == Some(&new) {
        return Ok(());
    }
    let Some(command) = command else {
        return std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(&file, format!("{HEADER}{new}")))
            .map_err(|error| format!("cannot write {}: {error}", file.display()).into());
    };
    let state = if old.is_some() { "differs" } else { "is missing" };
    let old = old.unwrap_or_default();
    let changes = similar::TextDiff::from_lines(&old, &new).unified_diff().to_string();
    Err(format!(
        "{} {state}:\n{changes}If this is right, run `{command} --accept`.",
        file.display()
    )
    .into())
}

/// The text of a snapshot, if there is one.
fn read(file: &Path) -> Result<Option<String>, Failed> {
    let text = match std::fs::read_to_string(file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|error| format!("cannot read {}: {error}", file.display()))?,
    };
    let text = text.replace("\r\n", "\n");
    let body = text.split_once("\n---\n").map_or(&*text, |(_, body)| body);
    Ok(Some(format!("{}\n", body.trim_end())))
}
