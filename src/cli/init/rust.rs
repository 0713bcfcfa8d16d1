//! The glue for a Cargo package.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::{Error, Glue, is_url};
use crate::cli::package::{GLUE, cargo};
use crate::json::Json;

const TEMPLATE: &str = include_str!("settle.rs.in");
const TARGET: &str = "\n[[test]]\nname = \"settle\"\nharness = false\n";

pub fn glue(source: String, scenarios: &Path) -> Result<Glue, Error> {
    let manifest =
        Path::new("Cargo.toml").canonicalize().map_err(|_| "there is no Cargo.toml here")?;
    let metadata = cargo(".".as_ref(), ["metadata", "--no-deps", "--format-version", "1"])?;
    let metadata = Json::parse(metadata.as_bytes())?;
    let package = metadata["packages"].find("manifest_path", &manifest.to_string_lossy());
    let name = package["name"].as_str().ok_or("run this in the operator's own package")?;
    let is_library = |target: &&Json| matches!(target["kind"][0].str(), "lib" | "rlib");
    let library = package["targets"].items().iter().find(is_library).ok_or(
        "a test can call only a library: move the function that runs the controller to \
         src/lib.rs, or run the binary as it is with Process([...]) in a scenario",
    )?;
    let code = TEMPLATE
        .replace("$name", name)
        .replace("$library", library["name"].str())
        .replace("$scenarios", &format!("{scenarios:?}"));
    Ok(Glue {
        webhooks: None,
        name: name.into(),
        controller: format!("Rust({name:?})"),
        files: vec![(GLUE.into(), code)],
        depend: Box::new(move || {
            let kind = if is_url(&source) { "--git" } else { "--path" };
            let add = "add --quiet --dev kube-settle --no-default-features --features cli";
            cargo(".".as_ref(), add.split(' ').chain([kind, &source]))?;
            Ok(File::options().append(true).open(manifest)?.write_all(TARGET.as_bytes())?)
        }),
    })
}
