use kube_settle::api::{Key, KindId};
use kube_settle::scenario::{Condition, RequestView, Scope, Truth};

use crate::{Bench, NIGHTLY, pod};

fn bench() -> Bench {
    let mut bench = Bench::new();
    bench.apply(&[NIGHTLY, &pod("a", "app: web"), &pod("b", "")].join("\n---\n"));
    bench
}

fn explanation(bench: &Bench, condition: &Condition) -> String {
    let values = condition.explain(bench.scope()).values;
    values.iter().map(|(part, value)| format!("    {part} is {value}\n")).collect()
}

#[test]
fn what_go_leaves_out_is_zero_and_what_is_absent_is_missing() {
    let mut bench = bench();
    let done = bench.condition("get('bk/nightly').status.done == 0");
    assert_eq!(done.truth(bench.scope()), Ok(Truth::Missing));
    bench.run(r#"Set("bk/nightly", "status.observedGeneration", 1)"#);
    for (source, truth) in [
        (done.source(), Truth::Holds),
        ("has(get('bk/nightly').status.done)", Truth::Broken),
        ("has(get('bk/other').status.done)", Truth::Broken),
        (
            "size(get('pod/a').metadata.finalizers) == 0 && !('app' in get('pod/b').metadata.labels)",
            Truth::Holds,
        ),
        ("get('bk/nightly').status.phase != 'Failed'", Truth::Missing),
        ("get('bk/nightly').status.?phase.orValue('') != 'Failed'", Truth::Holds),
        ("get('bk/nightly').spec.extra.anything == 1", Truth::Missing),
        ("get('bk/other').spec.copies == 1 && false", Truth::Broken),
        ("list('pods')[2].metadata.name == 'c'", Truth::Missing),
        ("size(list('pods').filter(p, p.metadata.labels.app == 'web')) == 1", Truth::Holds),
        ("list('pods').exists(p, p.metadata.labels.app == 'db')", Truth::Broken),
        ("list('pods').exists(p, p.metadata.name == get('bk/other').status.phase)", Truth::Missing),
        ("list('pods').all(p, p.metadata.labels.app == 'web')", Truth::Missing),
        ("list('pods').all(p, p.metadata.labels.app == 'db')", Truth::Broken),
        ("get('pod/a').status.containerStatuses.all(c, c.ready)", Truth::Missing),
        ("list('pods').all(p, exists('pod/' + p.metadata.name))", Truth::Holds),
        ("timestamp(get('pod/a').metadata.creationTimestamp) == now()", Truth::Holds),
    ] {
        assert_eq!(bench.condition(source).truth(bench.scope()), Ok(truth), "{source}");
    }
}

#[test]
fn a_status_condition_counts_only_for_the_current_generation() {
    let mut bench = bench();
    bench.run(r#"Patch("bk/nightly", "status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}")"#);
    bench.assert("condition('bk/nightly', 'Ready') && !condition(get('bk/nightly'), 'Other')");
    bench.run(r#"Set("bk/nightly", "spec.copies", 2)"#);
    bench.assert("!condition('bk/nightly', 'Ready')");
    bench.run(r#"Set("bk/nightly", "status.conditions[type=Ready].observedGeneration", 2)"#);
    bench.assert("condition('bk/nightly', 'Ready')");
}

#[test]
fn a_remembered_value_outlives_its_object() {
    let mut bench = bench();
    let always = r#"always: {"a": "before.map(p, p.metadata.name) == ['a', 'b'] && !before[0].spec.hostNetwork"}"#;
    let scenario =
        bench.run_with(r#"Remember("before", "list('pods')"), Delete("pods")"#, always).unwrap();
    assert_eq!(scenario.always[0].condition.truth(bench.scope()), Ok(Truth::Holds));
}

#[test]
fn a_request_is_seen_with_its_answer_and_objects() {
    let mut bench = bench();
    let requests = r#"requests: {"r": "!(request.writer == 'c' && request.verb == 'delete' && request.kind == 'Pod'
        && request.code == 200 && request.new == null && request.old.metadata.labels.app == 'web')"}"#;
    let condition = bench.run_with("", requests).unwrap().requests.remove(0).condition;
    for (name, writer, truth) in
        [("a", "c", Truth::Broken), ("a", "d", Truth::Holds), ("b", "c", Truth::Missing)]
    {
        let key = &Key::new(KindId::POD, "default", name);
        let old = bench.server.get(key);
        let request = RequestView {
            writer,
            verb: "delete",
            key,
            subresource: "",
            code: 200,
            message: "",
            old,
            new: None,
            reconcile: 1,
        };
        assert_eq!(condition.truth(Scope { request: Some(&request), ..bench.scope() }), Ok(truth));
    }
}

const CHANGES: [&str; 8] = [
    r#"Set("pod/a", "metadata.annotations.note", "x")"#,
    r#"Set("pod/a", "status.phase", "Running")"#,
    r#"Set("pod/b", "metadata.labels.app", "web")"#,
    r#"Set("pod/b", "spec.containers[0].image", "web:2")"#,
    r#"Patch("bk/nightly", "status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}")"#,
    r#"Set("bk/nightly", "spec.copies", 2)"#,
    r#"Delete("pod/a")"#,
    r#"Cordon("node-1")"#,
];

#[test]
fn a_condition_is_affected_only_by_the_fields_that_it_reads() {
    // One sign for each of the changes: whether it affects the condition.
    for (source, expected) in [
        ("size(list('pods'))", "......x."),
        ("size(list('pods -l app=web'))", "..x...x."),
        ("list('pods').filter(p, p.status.phase == 'Running').size()", ".x....x."),
        ("list('pods').map(p, p.spec.containers[0].image)", "...x..x."),
        ("get('pod/b')", "..xx...."),
        ("exists('bk/nightly')", "........"),
        ("get('bk/nightly').status.done", "....x..."),
        ("condition('bk/nightly', 'Ready')", "....xx.."),
        ("cel.bind(n, 'node-1', get('node/' + n).spec.unschedulable)", ".......x"),
    ] {
        let mut bench = bench();
        let condition = bench.condition(source);
        let seen = CHANGES.map(|step| {
            let before = bench.value(source);
            bench.run(step);
            let change = bench.server.change(bench.server.revision()).unwrap();
            let affected = condition.affected_by(&bench.server, change);
            assert!(affected || bench.value(source) == before, "{source} misses {step}");
            if affected { "x" } else { "." }
        });
        assert_eq!(seen.concat(), expected, "{source}");
    }
}

#[test]
fn an_explanation_gives_the_values_and_items_to_blame() {
    let mut bench = bench();
    bench.run(r#"Patch("bk/nightly", "status: {conditions: [{type: Ready, status: 'False', reason: NoSpace}]}")"#);
    (0..6).for_each(|index| bench.apply(&pod(&format!("c{index}"), "")));
    let explained = [
        "get('bk/nightly').spec.copies == 1 && get('bk/nightly').status.done == get('bk/nightly').spec.copies + 1",
        "get('bk/other').status.done == 1 || get('bk/nightly').status.phase == 'Done'",
        "condition('bk/nightly', 'Ready')",
        "size(list('pods')) <= 2",
        "size(list('pods').filter(p, p.metadata.labels.app == 'web')) == 2",
        "list('pods').all(p, p.status.phase == 'Running')",
        "!list('pods -l app').exists(p, p.spec.containers.exists(c, c.image.startsWith('log')))",
        "list('secrets').exists(s, true)",
    ]
    .map(|source| format!("{source}\n{}", explanation(&bench, &bench.condition(source))));
    insta::assert_snapshot!(explained.concat());
    let objects = bench
        .condition("list('pods').all(p, p.metadata.name != 'b')")
        .explain(bench.scope())
        .objects;
    assert_eq!(objects, [Key::new(KindId::POD, "default", "b")]);
}

#[test]
fn nothing_that_is_said_of_a_condition_holds_a_secret() {
    let mut bench = bench();
    bench.apply("{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {a: hunter2}}, stringData: {key: hunter2}}");
    for source in [
        "get('secret/s').data.key == ''",
        "get('secret/s').data == {}",
        "get('secret/s').metadata == {}",
        "get('sec' + 'ret/s').data.key == ''",
        "string(base64.decode(get('secret/s').data.key)).substring(1) == ''",
        "list('secrets').map(s, s.data.key).all(k, k == '')",
        "int(get('secret/s').data.key) == 1",
        "{'a': 1}[kept] == 1",
        "[1].all(n, {'a': n}[kept] == 1)",
        "size([1].map(n, {'a': n}[kept])) == 1",
        "kept == ''",
    ] {
        let always = format!("always: {{\"a\": \"{source}\"}}");
        let scenario = bench
            .run_with(r#"Remember("kept", "get('secret/s').data.key + ''")"#, &always)
            .unwrap();
        let condition = &scenario.always[0].condition;
        let said =
            format!("{:?} {}", condition.truth(bench.scope()), explanation(&bench, condition));
        assert!(
            said.contains(" is ") && !said.contains("unter") && !said.contains("aHVudGVy"),
            "{source}: {said}"
        );
    }
    let harmless = bench.condition("get('secret/s').type == 'other'");
    assert!(explanation(&bench, &harmless).contains("'Opaque'"));
}
