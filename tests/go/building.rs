//! From a package to a program.

use std::os::unix::fs::PermissionsExt;

use crate::{Project, Says};

/// A module whose one package has this `main.go`.
fn program(main: &str) -> Project {
    let project = Project::new();
    project.write("go.mod", "module example.com/tiny\n\ngo 1.22\n").write("main.go", main);
    project.write("test.ron", r#"Scenario(controllers: [Go(".")], steps: [Settle])"#);
    project
}

#[test]
#[ignore = "needs Go"]
fn a_module_that_lacks_ours_is_built_and_left_as_it_was() {
    let project = Project::example();
    let before = (project.read("go.mod"), project.read("go.sum"));
    project.command("settle run stale-cache.ron").says(0, &["2 as declared"]);
    assert_eq!((project.read("go.mod"), project.read("go.sum")), before);
}

#[test]
#[ignore = "needs Go"]
fn a_compile_error_is_bad_input() {
    let project = program("package main\n\nfunc main() { missing() }\n");
    project
        .command("settle run test.ron")
        .says(2, &["test.ron:1:", "main.go:3:15: undefined: missing"]);
}

#[test]
#[ignore = "needs Go"]
fn a_package_that_is_no_program_is_refused() {
    program("package tiny\n").command("settle run test.ron").says(2, &["cannot build"]);
}

#[test]
#[ignore = "needs Go"]
fn a_toolchain_in_the_module_cache_works() {
    // Its standard library is there when the module cache is said to be the folder around it.
    let project = program(
        "package main\n\nimport \"time\"\n\nfunc main() { println(time.Now().String()) }\n",
    );
    let goroot = project.command("go env GOROOT").says(0, &[]);
    let mut settle = project.command("settle run test.ron");
    settle.env("GOMODCACHE", std::path::Path::new(goroot.trim()).parent().unwrap());
    settle.says(2, &["before it called `settle.Main`", "2025-01-01 00:00:00"]);
}

#[test]
fn a_version_of_go_that_the_edits_do_not_fit_is_refused_by_name() {
    let project = program("package main\n");
    let goroot = project.path("goroot");
    let told =
        serde_json::json!({"GOROOT": goroot, "GOVERSION": "go1.99.0", "GOMODCACHE": "/none"});
    project.write("goroot/src/runtime/proc.go", "package runtime\n");
    project.write("goroot/bin/go", &format!("#!/bin/sh\necho '{told}'\n"));
    std::fs::set_permissions(goroot.join("bin/go"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut settle = std::process::Command::new(crate::SETTLE);
    settle.arg("run").arg(project.path("test.ron")).env("PATH", goroot.join("bin"));
    settle.says(2, &["cannot run go1.99.0 in lockstep", "runtime/proc.go has `"]);
}

#[test]
fn a_missing_package_is_bad_input() {
    let project = Project::new();
    project.write("test.ron", r#"Scenario(controllers: [Go("./cmd/sim")], steps: [Settle])"#);
    project.command("settle run test.ron").says(2, &["there is no Go package at", "cmd/sim"]);
}
