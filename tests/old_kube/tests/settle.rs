use kube_settle::Sim;

const SCENARIO: &str = r#"Scenario(
    steps: [
        Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: source}}}"),
        Set("configmap/a", "data.colour", "red"),
        Eventually("copied", "get('configmap/a-copy').data.colour == 'red'"),
    ],
    variants: {"gives-up": FailsUnderSearch("copied"), "retries": Passes},
)"#;

#[test]
fn a_search_tells_the_operator_that_retries_from_the_one_that_gives_up() {
    let report = Sim::from_ron(SCENARIO)
        .controller("copier", |cx| {
            old_kube::run(kube::Client::new(cx.service(), "default"), cx.variant() == "retries")
        })
        .fuzz(60);
    assert_eq!(report.variant("gives-up").failed_checks(), ["copied"]);
    assert!(report.variant("retries").failed_checks().is_empty());
}

#[test]
fn this_crate_depends_on_the_library_as_the_readme_says() {
    let after_the_source = |text: &'static str| {
        let line = text.lines().find(|line| line.starts_with("kube-settle = ")).unwrap();
        line.split_once(',').unwrap().1
    };
    assert_eq!(
        after_the_source(include_str!("../Cargo.toml")),
        after_the_source(include_str!("../../../README.md"))
    );
}
