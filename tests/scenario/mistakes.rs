use crate::{NIGHTLY, load};

/// The error of a scenario whose second line is `line`.
fn error(line: &str, files: &[(&str, &str)]) -> String {
    let main = format!("Scenario(\n{line}\n)");
    let files = [&[("main.ron", main.as_str()), ("nightly.yaml", NIGHTLY)], files].concat();
    load(&files).err().unwrap_or_else(|| "accepted".into())
}

fn errors<const N: usize>(inputs: [&str; N], line: impl Fn(&str) -> String) -> String {
    inputs.map(|input| format!("{input}\n    {}\n", error(&line(input), &[]))).concat()
}

#[test]
fn a_bad_field_is_named_with_its_place() {
    let fields = [
        "controlers: []",
        "nodes: 1, nodes: 2",
        "nodes: -1",
        "nodes: 3 images: {}",
        "version: 2, novelty: 1",
        r#"controllers: [Rusty("c")]"#,
        r#"controllers: [Rust("c"), Rust("c")]"#,
        r#"controllers: [Controller(run: Rust("c"), arg: [])]"#,
        "controllers: [Process([])]",
        r#"images: {"web": NeverRedy}"#,
        r#"variants: {"a": Passes, "a": Passes}"#,
        r#"variants: {"a": Fails}"#,
        r#"always: {"a": "true"}, requests: {"a": "true"}"#,
        r#"requests: {"a": "request.verb != 'DELETE'"}"#,
        r#"requests: {"a": "request.kind != 'pod'"}"#,
        r#"requests: {"a": "request.kind != 'Pod' || request.new.spec.nodName != ''"}"#,
        r#"requests: {"a": "request.status == 200"}"#,
        r#"settling: (quiet: "0s")"#,
        r#"settling: (ignore: {"pods": ["status.phaze"]})"#,
        r#"settling: (standing: ["nobody"])"#,
        r#"waive: {"a": ""}"#,
        r#"parameters: {"replicas": 1}"#,
        r#"include: ["main.ron"]"#,
        r#"include: ["absent.ron"]"#,
        r#"setup: [Inject("c", "get", "pods", Refuse(500))]"#,
    ];
    insta::assert_snapshot!(errors(fields, |field| format!("{field}, steps: []")));
}

#[test]
fn a_bad_step_is_named_with_its_place() {
    let steps = [
        r#"Aply("nightly.yaml")"#,
        r#"Apply("nightly.yml")"#,
        "Apply('nightly.yaml')",
        "Apply(nightly)",
        r#"Apply("nightly.yaml)"#,
        r#"Patch("bk/nightly")"#,
        r#"Patch("bk/nightly", "spec: {copies: 1")"#,
        r#"Patch("bk/nightly", "spec.copies=1")"#,
        r#"Patch("bk/nightly", "spec: {copys: 1}")"#,
        r#"Set("pod/a", "spec.containers.image", "x")"#,
        r#"Set("pod/a", "spec.containers[nam=web].image", "x")"#,
        r#"Set("pod/a", "spec.containers[name=web", "x")"#,
        r#"Delete("bakup/nightly")"#,
        r#"Delete("pod/shop/a")"#,
        r#"Delete("pods -l a=(")"#,
        r#"Delete("pod/a --cascad=orphan")"#,
        r#"Wait("ten seconds")"#,
        "Wait(10)",
        r#"Wait("-1s")"#,
        r#"Restart("backups")"#,
        r#"Inject("backup", "craete", "pods", Refuse(500))"#,
        r#"Drain("node-4")"#,
        r#"Behave(Pods("bk/nightly"), Ready)"#,
        r#"Every("probe", "5s", [Settle])"#,
        "Repeat(1000, [Repeat(1000, [Settle])])",
        r#"Remember("my-uid", "1")"#,
        r#"Expect("e", "uid == ''"), Remember("uid", "''")"#,
        r#"Remember("old", "get('pod/a')"), Expect("e", "old.spec.nodName == ''")"#,
    ];
    let line = |step: &str| format!("{step}], controllers: [Rust(\"backup\")]");
    insta::assert_snapshot!(errors(steps, |step| format!("steps: [{}", line(step))));
}

#[test]
fn a_typo_in_a_condition_cannot_pass_for_a_bug() {
    let conditions = [
        "get('bk/nightly').status.done = 3",
        "get('bk/nightly').status.done ==",
        "gett('bk/nightly')",
        "get('bk', 'nightly')",
        "get('widget/a').spec.size == 1",
        "get('bk/nightly').status.don == 3",
        "get('bk/nightly').status.done == '3'",
        "has(get('bk/nightly').metadata.finalisers)",
        "list('pods').all(p, p.spec.containers.exists(c, c.imag == 'a'))",
        "list('pods').filter(p, true).map(p, p.status)[0].?phaze.hasValue()",
        "list('pods').all(p, get('node/' + p.spec.nodeName).spec.taint == [])",
        "list('pods').status.phase == 'Running'",
        "list('pods').all(p, q.spec.nodeName != '')",
        "condition('configmap/a', 'Ready')",
        "request.code == 200",
        "size(list('pods')) == ${replicas}",
    ];
    insta::assert_snapshot!(errors(conditions, |test| format!(
        "steps: [Until(\"u\", \"{test}\")]"
    )));
}

#[test]
fn a_bad_manifest_is_named_with_its_own_line() {
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
    let aliases: String =
        (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    let deepening: String = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    let manifests = [
        format!("{head}data:\n  a: b\n c: d"),
        format!("{head}data:\n\ta: b"),
        format!("{head}data: *nothing"),
        format!("{head}data: &self {{a: *self}}"),
        format!("{head}data:\n  a: {{{{ .Values.a }}}}"),
        format!("{head}---\n{head}dat: {{}}"),
        format!("{head}  namespace: no"),
        format!("{head}stringData: {{pin: 1234}}").replace("ConfigMap", "Secret"),
        format!("{head}---\nkind: Pod"),
        format!("a0: &a0 x\n{aliases}"),
        format!("a0: &a0 x\n{deepening}"),
        format!("{{\"a\": {}", "[".repeat(100_000)),
        "kind: List\nitems:\n- {apiVersion: v1, kind: Namespace, metadata: {name: a}}\n- {apiVersion: v1, kind: Pod}".into(),
        "{apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: a}}".into(),
        "{apiVersion: a.io/v1, kind: Widget, metadata: {name: a}}".into(),
        "just words".into(),
        "# nothing\n---\n".into(),
    ];
    let errors = manifests.map(|text| error(r#"steps: [Apply("m.yaml")]"#, &[("m.yaml", &text)]));
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn an_error_in_inline_yaml_is_placed_in_the_scenario() {
    let line = "steps: [Apply(r#\"\n    kind: Pod\n    metadata: name: a\n\"#)]";
    assert!(error(line, &[]).starts_with("main.ron:4:"), "{}", error(line, &[]));
}

#[test]
fn a_kustomization_is_not_applied_as_if_it_were_built() {
    let error = error(r#"steps: [Apply("base")]"#, &[("base/kustomization.yaml", "resources: []")]);
    assert!(error.contains("`kustomize build`"), "{error}");
}
