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
const BUILT_IN_SCHEME: &str = "\"k8s.io/client-go/kubernetes/scheme\"";
/// It does not compile, so that no verdict is about a manager without controllers.
const PLACEHOLDER: &str = "addYourControllersTo(mgr)";
const WEBHOOK_IMPORT: &str = r#""sigs.k8s.io/controller-runtime/pkg/webhook""#;
const WEBHOOK_OPTION: &str = "WebhookServer: settle.Webhooks(webhook.NewServer(webhook.Options{}))";
const WEBHOOK_MANIFESTS: &str = "config/webhook/manifests.yaml";

pub fn glue(scenarios: &Path) -> Result<Glue, Error> {
    let module = std::fs::read_to_string("go.mod").map_err(|_| "there is no go.mod here")?;
    let name = captures(r"(?m)^module\s+\S*?([\w.-]+?)(?:/v\d+)?\s*$", &module);
    let name = name.first().ok_or("go.mod names no module")?.to_string();
    let main = MAINS.iter().find_map(|path| std::fs::read_to_string(path).ok());
    let package = relative(PACKAGE.as_ref(), scenarios);
    let code = code(&main.unwrap_or_default());
    let webhooks = Some(Path::new(WEBHOOK_MANIFESTS))
        .filter(|it| it.exists() && code.contains(WEBHOOK_OPTION));
    Ok(Glue {
        webhooks: webhooks.map(Path::to_owned),
        controller: format!("Controller(name: {name:?}, run: Go({package:?}))"),
        name,
        files: vec![(Path::new(PACKAGE).join("main.go"), code)],
        depend: Box::new(|| Ok(())),
    })
}

fn code(main: &str) -> String {
    let main = &main.replace('\r', "");
    let mut imports = captures(r#"(?m)^\t((?:\w+ )?"[\w./-]+")$"#, main);
    let mut schemes = captures(r"(?m)^[^/\n]*?([\w.]+\.(?:AddToScheme|Install))\(", main);
    if let Some(built_in) = imports.iter().find(|import| import.ends_with(BUILT_IN_SCHEME)) {
        schemes.retain(|scheme| scheme.split('.').next() != Some(name_of(built_in)));
    }
    let calls = |ending: &str| -> Vec<String> {
        main.match_indices(ending).filter_map(|(at, _)| call_at(main, at)).collect()
    };
    let (mut controllers, webhooks) = (calls(".SetupWithManager("), calls("WebhookWithManager("));
    controllers.extend_from_slice(&webhooks);
    if controllers.is_empty() {
        controllers.push(PLACEHOLDER.into());
    }
    let used = schemes.join(" ") + " " + &controllers.join(" ");
    let used: BTreeSet<&str> = captures(r"(?:^|[^\w.])(\w+)\.", &used).into_iter().collect();
    imports.retain(|import| used.contains(name_of(import)) && !TEMPLATE.contains(import));
    imports.extend((!webhooks.is_empty()).then_some(WEBHOOK_IMPORT));
    imports.sort_by_key(|import| import.split('"').nth(1));
    let imports = imports.iter().map(|import| format!("\t{import}\n"));
    let schemes = schemes.iter().map(|add| format!("\t{add}(scheme.Scheme)\n"));
    let controllers = controllers
        .iter()
        .map(|call| format!("\t\tif err := {call}; err != nil {{\n\t\t\treturn err\n\t\t}}\n"));
    TEMPLATE
        .replace("$imports", &String::from_iter(imports))
        .replace("$schemes", &String::from_iter(schemes))
        .replace("$options", if webhooks.is_empty() { "" } else { WEBHOOK_OPTION })
        .replace("$controllers", &String::from_iter(controllers))
}

/// The call of the method at `dot`, with its receiver, indented for the glue. None in a comment.
fn call_at(main: &str, dot: usize) -> Option<String> {
    let nesting = |letter| i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
    let mut depth = 0;
    let before = main[..dot].rfind(|letter: char| {
        depth -= nesting(letter);
        depth < 0 || depth == 0 && letter.is_ascii_whitespace()
    })?;
    depth = 0;
    let length = main[dot..].find(|letter: char| {
        depth += nesting(letter);
        depth == 0 && letter == ')'
    })?;
    let line = main[..=before].rsplit('\n').next()?;
    let indent = &line[..line.len() - line.trim_start().len()];
    let call = main[before + 1..=dot + length].replace(&format!("\n{indent}"), "\n\t\t");
    (!line.contains("//")).then_some(call)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_up_is_taken_whole_however_main_checks_its_error() {
        let main =
            "import (\n\tbase \"k8s.io/client-go/kubernetes/scheme\"\n\t\"x.io/jobs\"\n\t\"os\"\n)
\tmust(base.AddToScheme(s))
\tmust(jobs.SchemeBuilder.AddToScheme(s))
\terr = (&jobs.A{\n\t\tAs: []T{{1}},\n\t}).SetupWithManager(mgr)
\t// err = old.SetupWithManager(mgr)
\tmust(jobs.New(ctx, mgr).SetupWithManager(mgr, f(2)), os.Stderr)";
        let code = code(main);
        for part in [
            "\n\t\"x.io/jobs\"\n)\n\nfunc main() {\n\tjobs.SchemeBuilder.AddToScheme(scheme.Scheme)\n",
            "err := (&jobs.A{\n\t\t\tAs: []T{{1}},\n\t\t}).SetupWithManager(mgr); err",
            "err := jobs.New(ctx, mgr).SetupWithManager(mgr, f(2)); err",
        ] {
            assert!(code.contains(part), "{code}");
        }
        assert!(!code.contains("old") && !code.contains("base"), "{code}");
    }

    #[test]
    fn webhooks_of_either_scaffold_are_served() {
        let calls = [
            "webhookv1.SetupWebWebhookWithManager(mgr)",
            "(&webhookv1.Web{}).SetupWebhookWithManager(mgr)",
        ];
        for call in calls {
            let import = "\twebhookv1 \"example.com/web/v1\"\n";
            let glue = code(&format!("{import}\t\tif err = {call}; err != nil {{"));
            for part in [call, import, WEBHOOK_IMPORT, WEBHOOK_OPTION] {
                assert!(glue.contains(part), "{glue}");
            }
        }
        assert!(code("").contains("ctrl.Options{})"));
    }
}
