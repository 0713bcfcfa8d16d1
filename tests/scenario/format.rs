use std::path::Path;
use std::time::Duration;

use kube_settle::cluster::Behaviour;
use kube_settle::scenario::{Action, Expectation, Program, Scenario, Step, StepKind};

use crate::{NIGHTLY, folder, load};

fn summaries(steps: &[Step]) -> Vec<&str> {
    steps.iter().map(|step| step.summary.as_str()).collect()
}

fn applied(step: &Step) -> &kube_settle::Json {
    match &step.kind {
        StepKind::Act(Action::Apply(object)) => object,
        _ => panic!("{} applies nothing", step.summary),
    }
}

#[test]
fn only_steps_are_required() {
    let scenario = load(&[("main.ron", "Scenario(steps: [])")]).unwrap().remove(0);
    assert_eq!((scenario.nodes, scenario.variants.len(), scenario.case), (3, 0, None));
}

#[test]
fn each_step_has_a_summary_and_its_own_line() {
    let text = r#"// A comment.
        Scenario(controllers: [Rust("c")], steps: [
            Patch("bk/nightly", "spec: {copies: 2}"),
            /* why */ Set("bk/nightly", "spec.copies", 3),
            Refused("too few", Set("bk/nightly", "spec.copies", -1), "greater than"),
            Delete("bk/nightly --cascade=orphan"),
            Wait("1h30m"), // why
            Until("gone", "!exists('bk/nightly')"),
            Every("probe", "5s", [Delete("pods")]),
            Stop("probe"),
            Upgrade("c", "fixed"),
            Inject("c", "create", "pods", Refuse(500)),
            Behave(Image("web:1"), ReadyAfter("30s")),
            Cordon("node-1"),
            Drain("node-2"),
        ])"#;
    let steps = load(&[("main.ron", text)]).unwrap().remove(0).steps;
    let expected = [
        "patch bk/nightly",
        "set spec.copies of bk/nightly",
        "try to set spec.copies of bk/nightly",
        "delete bk/nightly --cascade=orphan",
        "wait 1h30m",
        "until \"gone\"",
        "start probe, which writes every 5s",
        "stop probe",
        "upgrade c to fixed",
        "inject Refuse(500) into c: create pods",
        "make web:1 ReadyAfter(30s)",
        "cordon node-1",
        "drain node-2",
    ];
    assert_eq!(summaries(&steps), expected);
    assert!(steps.iter().map(|step| step.place.line).eq(3..16));
    assert!(matches!(steps[4].kind, StepKind::Wait(time) if time == Duration::from_secs(5400)));
}

#[test]
fn repeat_unrolls_and_counts_its_rounds() {
    let text = r#"(steps: [Repeat(2, [Delete("pod/p-${round}"), Repeat(2, [Settle])])])"#;
    let steps = load(&[("main.ron", text)]).unwrap().remove(0).steps;
    assert_eq!(
        summaries(&steps),
        ["delete pod/p-1", "settle", "settle", "delete pod/p-2", "settle", "settle"]
    );
}

#[test]
fn an_include_joins_in_once_and_the_scenario_has_the_last_word() {
    let base = r#"Setup(controllers: [Rust("c")], nodes: 5, images: {"a": NeverReady, "b": CrashLoop},
        steps: [Apply("nightly.yaml")], always: {"few": "size(list('pods')) < 9"})"#;
    let main = r#"Scenario(include: ["shared/base.ron", "shared/more.ron"], images: {"a": Ready},
        setup: [Wait("2s")], steps: [Restart("c")])"#;
    let more = r#"Setup(include: ["base.ron"], steps: [Wait("1s")])"#;
    let files = [
        ("main.ron", main),
        ("shared/base.ron", base),
        ("shared/more.ron", more),
        ("shared/nightly.yaml", NIGHTLY),
    ];
    let scenario = load(&files).unwrap().remove(0);
    assert_eq!(summaries(&scenario.setup), ["apply backup/nightly", "wait 1s", "wait 2s"]);
    assert_eq!((scenario.nodes, scenario.controllers.len(), scenario.always.len()), (5, 1, 1));
    assert_eq!(
        scenario.images,
        [("b".into(), Behaviour::CrashLoop), ("a".into(), Behaviour::Ready)]
    );
}

#[test]
fn each_row_of_a_table_has_its_own_values_and_outcomes() {
    let main = r#"Scenario(
        parameters: {"n": 1, "tag": 1.10},
        cases: {"small": (), "large": (with: {"n": 20}, variants: {"old": Passes})},
        nodes: "${n}",
        steps: [Apply("map.yaml")],
        variants: {"old": Fails("x"), "new": Passes},
    )"#;
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {a: '${n} ${tag} ${HOME} $${n}'}}";
    let rows = load(&[("main.ron", main), ("map.yaml", map)]).unwrap();
    let seen = rows.iter().map(|row| {
        let text = applied(&row.steps[0])["data"]["a"].str();
        (
            row.case.as_deref(),
            row.nodes,
            text,
            row.variants[0].expectation.clone(),
            row.variants.len(),
        )
    });
    let expected = [
        (Some("small"), 1, "1 1.10 ${HOME} ${n}", Expectation::Fails("x".into()), 2),
        (Some("large"), 20, "20 1.10 ${HOME} ${n}", Expectation::Passes, 2),
    ];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
}

#[test]
fn controllers_are_named_after_their_programs_unless_told_otherwise() {
    let text = r#"Scenario(steps: [], controllers: [
        Go("./cmd/sim"), Process(["./bin/operator", "-v"]),
        Controller(name: "second", run: Rust("c"), args: ["-a"], variants: {"new": (env: {"N": 1}, variant: "v2")}),
    ])"#;
    let controllers = Scenario::parse(text, Path::new("/ops/s.ron")).unwrap().remove(0).controllers;
    assert!(
        controllers
            .iter()
            .map(|controller| controller.name.as_str())
            .eq(["sim", "operator", "second"])
    );
    assert!(
        matches!(&controllers[0].program, Program::Go(path) if path == Path::new("/ops/cmd/sim"))
    );
    assert!(
        matches!(&controllers[1].program, Program::Process(words) if *words == ["/ops/bin/operator", "-v"])
    );
    let launch = &controllers[2].variants[0].1;
    assert_eq!(controllers[2].launch.args, ["-a"]);
    assert_eq!(
        (&launch.env[..], launch.variant.as_deref()),
        (&[("N".into(), "1".into())][..], Some("v2"))
    );
}

#[test]
fn a_folder_gives_its_scenarios_but_not_set_up_or_findings() {
    let folder = folder(&[
        ("b.ron", "Scenario(steps: [])"),
        ("a/broken.ron", "Scenaro("),
        ("a/common.ron", "// Shared.\nSetup()"),
        ("a/saved.ron", "Finding(version: 1)"),
        (".hidden/c.ron", ""),
        ("web.yaml", ""),
    ]);
    let found = Scenario::find(folder.path()).unwrap();
    assert_eq!(found, ["a/broken.ron", "b.ron"].map(|name| folder.path().join(name)));
}

#[test]
fn every_example_in_the_reference_can_be_read() {
    let common = r#"Setup(parameters: {"replicas": 1})"#;
    let examples: Vec<_> =
        include_str!("../../docs/scenarios.md").split("```ron\n").skip(1).collect();
    assert!(examples.len() > 5);
    for example in examples.iter().map(|rest| rest.split("```").next().unwrap()) {
        let first_word = example.split([':', '(']).next().unwrap();
        let (main, common) = match first_word {
            _ if example.contains("Scenario(") => (example.into(), common),
            _ if example.contains("Setup(") => {
                (r#"Scenario(include: ["common.ron"], steps: [])"#.into(), example)
            }
            field if field == field.to_lowercase() => {
                (format!("Scenario(steps: [], {example})"), common)
            }
            _ => (format!("Scenario(steps: [{example}])"), common),
        };
        let web = format!("{NIGHTLY} # ${{policy}}");
        let folder = folder(&[("main.ron", &main), ("common.ron", common), ("web.yaml", &web)]);
        assert_eq!(Scenario::load(&folder.path().join("main.ron")).err(), None, "{example}");
    }
}
