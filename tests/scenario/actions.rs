use crate::{Bench, NIGHTLY, pod};

fn with_pods() -> Bench {
    let mut bench = Bench::new();
    bench.apply(&[pod("b", "app: web, tier: front"), pod("c", "app: db")].join("\n---\n"));
    bench.server.set_now("2027-01-01T00:01:00Z".parse().unwrap());
    bench.apply(&pod("a", "app: web"));
    bench.apply("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}");
    bench.apply(&pod("d, namespace: shop", "app: web"));
    bench
}

#[test]
fn targets_name_what_kubectl_would() {
    let bench = with_pods();
    for (target, names) in [
        ("pods", "abc"),
        ("Pod/b", "b"),
        ("po b", "b"),
        ("pod/d", ""),
        ("-n shop pod/d", "d"),
        ("pod/d -A", "d"),
        ("pods --namespace=shop", "d"),
        ("pods -A -l app=web", "abd"),
        ("pods -l app in (web, db),!tier -n default", "ac"),
        ("pods -lapp=web --limit 1", "b"),
        ("pods --field-selector metadata.name!=a,spec.nodeName=", "bc"),
        ("nodes -n shop --limit=1", "node-1"),
    ] {
        assert_eq!(
            bench.value(&format!("list('{target}').map(o, o.metadata.name).join('')")),
            names,
            "{target}"
        );
    }
}

#[test]
fn apply_takes_fields_over_and_drops_those_that_it_no_longer_names() {
    let mut bench = Bench::new();
    bench.apply(&NIGHTLY.replace("copies: 1", "copies: 1, extra: {a: b}"));
    bench.run(r#"Patch("bk/nightly", "spec: {copies: 5}")"#);
    bench.apply(NIGHTLY);
    bench.assert("get('bk/nightly').spec == {'copies': 1}");
    bench.assert("get('bk/nightly').metadata.managedFields.all(m, m.manager == 'kubectl')");
}

#[test]
fn a_generated_name_makes_a_new_object_each_time() {
    let mut bench = Bench::new();
    bench.run(
        r#"Repeat(2, [Apply("{apiVersion: v1, kind: Secret, metadata: {generateName: s-}}")])"#,
    );
    bench.assert("size(list('secrets')) == 2");
}

#[test]
fn a_patch_reaches_both_spec_and_status() {
    let mut bench = Bench::new();
    bench.apply(NIGHTLY);
    bench.run(r#"Patch("backups", "{spec: {copies: null}, status: {phase: 'at ${now}'}}")"#);
    bench.assert("!has(get('bk/nightly').spec.copies) && get('bk/nightly').status.phase == 'at 2027-01-01T00:00:00Z'");
}

#[test]
fn set_changes_one_field_and_keeps_the_rest() {
    let mut bench = Bench::new();
    bench.apply(
        "{apiVersion: v1, kind: PodTemplate, metadata: {name: t, labels: {a: b}},
          template: {spec: {containers: [{name: web, image: 'web:1'}, {name: log, image: 'log:1'}]}}}",
    );
    bench.run(
        r#"Set("podtemplate/t", "template.spec.containers[name=log].image", "log:2"),
           Set("podtemplate/t", "template.spec.containers[0].env[name=N].value", "'7'"),
           Set("podtemplate/t", "template.spec.containers[0].ports[containerPort=80].name", "http"),
           Set("podtemplate/t", "metadata.labels", "{c: d}"),
           Set("podtemplate/t", "metadata.labels['a.io/e']", "")"#,
    );
    let containers = "get('podtemplate/t').template.spec.containers";
    bench.assert(&format!("{containers}.map(c, c.image) == ['web:1', 'log:2']"));
    bench.assert(&format!("{containers}[0].env == [{{'name': 'N', 'value': '7'}}] && {containers}[0].ports[0].containerPort == 80"));
    bench.assert("get('podtemplate/t').metadata.labels == {'c': 'd', 'a.io/e': ''}");
    bench.run(r#"Set("podtemplate/t", "template.spec.containers[name=web]", "null")"#);
    bench.assert(&format!("{containers}.map(c, c.name) == ['log']"));
}

#[test]
fn delete_passes_on_propagation_and_grace() {
    let mut bench = with_pods();
    bench.apply(&pod("bound", "").replace("spec: {", "spec: {nodeName: node-1, "));
    bench.run(r#"Delete("pod/a --cascade=orphan"), Delete("pods -l app=db"), Delete("pod/bound --grace-period 5")"#);
    bench.assert("get('pod/a').metadata.finalizers == ['orphan'] && !exists('pod/c')");
    bench.assert("get('pod/bound').metadata.deletionGracePeriodSeconds == 5");
    bench.run(r#"Delete("pod/bound --now")"#);
    bench.assert("!exists('pod/bound')");
}

#[test]
fn an_absent_name_is_refused_but_an_empty_selection_is_not() {
    let mut bench = Bench::new();
    bench.run(r#"Delete("pods -l app=none")"#);
    assert_eq!(
        bench.run_with(r#"Delete("pod/none")"#, "").err().unwrap(),
        "pods \"none\" not found"
    );
}

#[test]
fn uncordon_undoes_cordon() {
    let mut bench = Bench::new();
    bench.run(r#"Cordon("node-1"), Cordon("node-2"), Uncordon("node-1")"#);
    bench.assert("list('nodes').map(n, n.spec.unschedulable) == [false, true, false]");
}
