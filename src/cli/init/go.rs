//! The glue for a Go module: what its `main` does for schemes and reconcilers, and nothing else.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

use super::{Error, Glue};
use crate::explore::relative;

const TEMPLATE: &str = include_str!("main.go.in");
/// `go vet ./...` and `go mod tidy` pass over a folder with `_`, so go.mod needs no change.
const PACKAGE: &str = "cmd/_sim";
/// Where kubebuilder has put `main`, now and formerly.
const MAINS: [&str; 2] = ["cmd/main.go", "main.go"];
/// It does not compile, so that no verdict is about a manager without controllers.
const PLACEHOLDER: &str = "addYourControllersTo(mgr)";

pub fn glue(scenarios: &Path) -> Result<Glue, Error> {
    let module = std::fs::read_to_string("go.mod").map_err(|_| "there is no go.mod here")?;
    let name = captures(r"(?m)^module\s+\S*?([\w.-]+?)(?:/v\d+)?\s*$", &module);
    let name = name.first().ok_or("go.mod names no module")?.to_string();
    let main = MAINS.iter().find_map(|path| std::fs::read_to_string(path).ok());
    let package = relative(PACKAGE.as_ref(), scenarios);
    Ok(Glue {
        controller: format!("Controller(name: {name:?}, run: Go({package:?}))"),
        name,
        files: vec![(Path::new(PACKAGE).join("main.go"), code(&main.unwrap_or_default()))],
        depend: Box::new(|| Ok(())),
    })
}

fn code(main: &str) -> String {
    let main = &main.replace('\r', "");
    let mut schemes = captures(r"(?m)^[^/\n]*?(\w+\.(?:AddToScheme|Install))\(", main);
    schemes.retain(|scheme| !scheme.starts_with("clientgoscheme."));
    let set_up = r"if err :?= (\(&\w+\.\w+\{[^{}]*\}\)\.SetupWithManager\([^\n]*\)); err != nil";
    let mut controllers = captures(set_up, main);
    if controllers.is_empty() {
        controllers.push(PLACEHOLDER);
    }
    let used = [&schemes[..], &controllers].concat().join(" ");
    let used: BTreeSet<&str> = captures(r"(?:^|[^\w.])(\w+)\.", &used).into_iter().collect();
    let mut imports = captures(r#"(?m)^\t((?:\w+ )?"[\w./-]+")$"#, main);
    imports.retain(|import| used.contains(name_of(import)) && !TEMPLATE.contains(import));
    imports.sort_by_key(|import| import.split('"').nth(1));
    let each = |items: &[&str], line: fn(&str) -> String| {
        String::from_iter(items.iter().map(|it| line(it)))
    };
    let check = |call: &str| {
        let call = call.replace('\n', "\n\t");
        format!("\t\tif err := {call}; err != nil {{\n\t\t\treturn err\n\t\t}}\n")
    };
    TEMPLATE
        .replace("$imports", &each(&imports, |import| format!("\t{import}\n")))
        .replace("$schemes", &each(&schemes, |add| format!("\t{add}(scheme.Scheme)\n")))
        .replace("$controllers", &each(&controllers, check))
}

/// What an import is called in the file.
fn name_of(import: &str) -> &str {
    let last = || import.trim_matches('"').rsplit('/').next().unwrap_or(import);
    import.split_once(' ').map_or_else(last, |(alias, _)| alias)
}

/// The first group of each match.
fn captures<'t>(pattern: &str, text: &'t str) -> Vec<&'t str> {
    let pattern = Regex::new(pattern).expect("the pattern is valid");
    pattern.captures_iter(text).map(|found| found.extract::<1>().1[0]).collect()
}
