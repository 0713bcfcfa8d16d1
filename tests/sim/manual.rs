//! The examples in the README and under `docs/`. Those in Rust are doctests, and those of the
//! scenario reference are read in `tests/scenario`.

use std::path::{Path, PathBuf};
use std::process::Command;

use kube_settle::Sim;
use regex::Regex;

use crate::cli::{RACE, settle, with_scenario};
use crate::controllers::{mark_then_copy, reconciling, scenario};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|end| end == "md"));
    docs.chain(["README.md".into()]).collect()
}

pub fn blocks(page: impl AsRef<Path>, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let rests = text.split("```").skip(1).step_by(2);
    rests.filter_map(|rest| Some(rest.strip_prefix(language)?.strip_prefix('\n')?.into())).collect()
}

fn all_blocks(language: &str) -> Vec<String> {
    pages().iter().flat_map(|page| blocks(page, language)).collect()
}

/// A folder with `scenarios/web.ron` and one finding. Our scenarios are there too, for those who
/// name them: a search of `scenarios` follows no link.
fn project() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let scenarios = folder.path().join("scenarios");
    std::fs::create_dir(&scenarios).unwrap();
    std::fs::write(scenarios.join("web.ron"), RACE).unwrap();
    for ours in std::fs::read_dir(Path::new(ROOT).join("scenarios")).unwrap().map(Result::unwrap) {
        std::os::unix::fs::symlink(ours.path(), scenarios.join(ours.file_name())).unwrap();
    }
    assert_eq!(settle(folder.path(), &["fuzz", "scenarios", "--runs", "20", "--fail-fast"]).0, 1);
    folder
}

/// Each line of `excerpt` is in `report`, in order. Numbers may differ, and `...` is any text.
fn assert_excerpt(excerpt: &str, report: &str) {
    let plain = |line| Regex::new(r"[\d ]+").unwrap().replace_all(line, "").into_owned();
    let mut lines = report.lines().map(plain);
    for line in excerpt.lines().map(plain).filter(|line| line != "...") {
        assert!(lines.any(|it| it.starts_with(line.trim_end_matches("..."))), "{line}\n{report}");
    }
}

#[test]
fn the_readme_catches_its_bug() {
    let folder = project();
    std::fs::write(folder.path().join("bug.ron"), &blocks("README.md", "ron")[0]).unwrap();
    assert_excerpt(&blocks("README.md", "text")[0], &settle(folder.path(), &["run", "bug.ron"]).1);
}

#[test]
fn the_page_on_reports_shows_what_its_command_prints() {
    let command = &blocks("docs/reports.md", "sh")[0];
    let arguments: Vec<_> = command.split_whitespace().skip(1).collect();
    assert_excerpt(&blocks("docs/reports.md", "text")[0], &settle(project().path(), &arguments).1);
}

#[test]
fn each_command_that_judges_gives_a_verdict() {
    let command = r#"(?m)(?:settle|--release --) ((?:run|fuzz|replay) [^#"\n]*)"#;
    let effort = Regex::new(r"--(time|runs) \w+").unwrap();
    let number = Regex::new(r"\$\{\{.*?\}\}|\$[A-Z_]+").unwrap();
    let (folder, text) = (project(), [all_blocks("sh"), all_blocks("yaml")].concat().concat());
    let command = Regex::new(command).unwrap();
    let commands: Vec<_> = command.captures_iter(&text).collect();
    assert!(commands.len() > 10);
    // The examples have tests of their own, which bring their languages.
    let is_ours = |line: &&str| !["examples/", "--serve"].iter().any(|word| line.contains(word));
    for line in commands.iter().map(|found| &found[1]).filter(is_ours) {
        let line = number.replace_all(line, "1").replace("/out", "out");
        let runs = if line.starts_with("fuzz") { " --runs 1" } else { "" };
        let line = effort.replace(&line, "") + runs;
        let (status, text) = settle(folder.path(), &Vec::from_iter(line.split_whitespace()));
        assert!(status < 2, "{line}\n{text}");
    }
}

#[test]
fn each_manifest_applies() {
    let manifests = all_blocks("yaml").into_iter().filter(|text| text.starts_with("apiVersion"));
    let steps: String = manifests.map(|text| format!("Apply({text:?}),")).collect();
    assert!(steps.contains("kind: Job") && steps.contains("kind: Node"));
    Sim::from_ron(format!("Scenario(steps: [{steps}])")).run();
}

#[test]
fn the_settings_of_checks_are_accepted() {
    let folder = with_scenario(&blocks("docs/checks.md", "ron")[0]);
    let manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}";
    std::fs::write(folder.path().join("web.yaml"), manifest).unwrap();
    assert_eq!(settle(folder.path(), &["fuzz", ".", "--runs", "5"]).0, 0);
}

#[test]
fn the_finding_replays() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &blocks("docs/fuzzing.md", "ron")[0]).unwrap();
    let sim = scenario("", "").controller("copy", reconciling(mark_then_copy));
    assert_eq!(sim.try_replay(&file).unwrap().failed_checks(), ["same end"]);
}

#[test]
fn each_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    for page in pages() {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |anchor: regex::Match<'_>| {
                let text = std::fs::read_to_string(&target).unwrap().to_lowercase();
                let text = text.replace(['`', ',', '\'', ':'], "").replace(' ', "-");
                text.contains(&format!("#-{}\n", anchor.as_str()))
            };
            assert!(
                target.exists() && found.get(2).is_none_or(has_heading),
                "{page:?}: {}",
                &found[0]
            );
        }
    }
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflows_are_valid() {
    let workflows = blocks("docs/ci.md", "yaml");
    assert_eq!(workflows.len(), 2);
    for workflow in workflows {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, workflow).unwrap();
        assert!(Command::new("actionlint").arg(file.path()).status().unwrap().success());
    }
}

#[test]
#[ignore = "needs kubectl"]
fn each_session_with_kubectl_succeeds() {
    let sessions = Vec::from_iter(all_blocks("sh").into_iter().filter(|it| it.contains(" &\n")));
    assert!(sessions.len() >= 2);
    let binaries = Path::new(env!("CARGO_BIN_EXE_settle")).parent().unwrap();
    for session in sessions {
        let (folder, session) = (project(), session.replace("/tmp/", "./"));
        let script = format!("PATH=$0:$PATH; trap 'kill $!' EXIT\n{session}");
        let mut bash = Command::new("bash");
        bash.args(["-ec", &script]).arg(binaries).current_dir(&folder).env("HOME", folder.path());
        let output = bash.env("KUBECONFIG", "/dev/null").output().unwrap();
        assert!(output.status.success(), "{session}{output:?}");
    }
}
