//! `settle init` in a project. `.ci/install` takes a Rust one from there to a verdict.

use std::path::Path;
use std::process::Command;

use crate::cli::settle;
use crate::manual::blocks;

/// The project in `kubebuilder/`, with the dependencies of the example but not settle's module.
fn kubebuilder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut copy = Command::new("cp");
    copy.args(["-R", "tests/sim/kubebuilder/.", "examples/go/go.sum"]).arg(folder.path());
    assert!(copy.status().unwrap().success());
    let module = include_str!("../../examples/go/go.mod").replace("com/workers", "com/web");
    let lines = module.split_inclusive('\n').filter(|line| !line.contains("kube-settle"));
    std::fs::write(folder.path().join("go.mod"), lines.collect::<String>()).unwrap();
    folder
}

fn read(folder: &Path, file: &str) -> String {
    std::fs::read_to_string(folder.join(file)).unwrap()
}

#[test]
fn go_glue_follows_the_projects_main_and_the_scenario_its_manifests() {
    let project = kubebuilder();
    assert_eq!(settle(project.path(), &["init", "--go"]).0, 0);
    let glue = read(project.path(), "cmd/_sim/main.go");
    for line in ["\twebv1.AddToScheme(scheme.Scheme)\n", "\t\t\tClient: mgr.GetClient(),\n"] {
        assert!(glue.contains(line), "{glue}");
    }
    assert!(glue.lines().filter(|line| !line.is_empty()).count() < 30, "{glue}");
    let scenario = read(project.path(), "scenarios/web.ron");
    let steps: Vec<_> =
        scenario.lines().map(str::trim).filter(|it| it.starts_with("Apply")).collect();
    let expected = ["crd/bases/example.com_webs", "samples/web_v1_web"];
    assert_eq!(steps, expected.map(|file| format!(r#"Apply("../config/{file}.yaml"),"#)));
}

#[test]
fn init_changes_nothing_where_a_file_is_in_the_way_or_there_is_no_library() {
    let project = kubebuilder();
    let manifest = "[package]\nname = \"web\"\nedition = \"2024\"\n";
    for (file, text) in
        [("scenarios/web.ron", "mine"), ("src/main.rs", ""), ("Cargo.toml", manifest)]
    {
        let file = project.path().join(file);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    let refusal = |language| {
        let (status, text) = settle(project.path(), &["init", language]);
        assert_eq!(status, 2, "{text}");
        text
    };
    assert!(refusal("--go").contains("exists already"));
    assert!(refusal("--rust").contains("src/lib.rs"));
    std::fs::write(project.path().join("src/lib.rs"), "").unwrap();
    assert!(refusal("--rust").contains("exists already"));
    assert_eq!(read(project.path(), "Cargo.toml"), manifest);
    assert!(!project.path().join("cmd/_sim").exists() && !project.path().join("tests").exists());
}

fn passes_calmly_and_fails_under_search(project: &Path) {
    let (status, text) = settle(project, &["run", "scenarios"]);
    assert_eq!(status, 0, "{text}");
    let (status, text) = settle(project, &["fuzz", "scenarios", "--runs", "200", "--fail-fast"]);
    assert!(status == 1 && text.contains("configmap/web-sample"), "{text}");
}

#[test]
#[ignore = "needs Go"]
fn a_kubebuilder_project_gets_a_verdict_from_init_alone() {
    let project = kubebuilder();
    assert_eq!(settle(project.path(), &["init", "--go"]).0, 0);
    passes_calmly_and_fails_under_search(project.path());
    // The project's own tools must find nothing amiss.
    for tool in [["gofmt", "-l", "."], ["go", "list", "./..."]] {
        let output = Command::new(tool[0]).args(&tool[1..]).current_dir(&project).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(
            output.status.success() && !text.contains("_sim") && !text.contains(".go"),
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs Go"]
fn a_kubebuilder_project_gets_a_verdict_from_the_manual_alone() {
    let project = kubebuilder();
    for example in [&blocks("docs/go.md", "go")[0], &blocks("docs/go.md", "ron")[0]] {
        let file = project.path().join(example.lines().next().unwrap().trim_start_matches("// "));
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, example).unwrap();
    }
    passes_calmly_and_fails_under_search(project.path());
}
