use std::path::Path;
use std::process::Command;

use kube_settle::Json;
use kube_settle::scenario::{Action, Scenario};

use crate::{BACKUPS, Bench, NIGHTLY, folder, load, pod};

fn objects(text: &str) -> Vec<Json> {
    let actions = Action::manifests(text, Path::new("test.yaml")).unwrap();
    let object = |(action, _)| match action {
        Action::Apply(object) => object,
        _ => panic!("a manifest is applied"),
    };
    actions.into_iter().map(object).collect()
}

const QUIRKS: &str = r#"
apiVersion: a.io/v1
kind: Quirks
metadata: {name: a}
spec:
  booleans: [yes, Y, on, n, Off, yEs, "yes"]
  nulls: [~, null, nil]
  integers: [0755, 0o755, 089, 0x1F, -0b11, 1_000, _1, +1, -0]
  floats: [1e3, 1.0, .5, 1., 1.10, 1e, 1e400, inf]
  times: [2001-12-14, 2001-12-14T21:59:43.10-05:00, 1:30]
  tagged: [!!str 1, !!int "3", !!binary aGk=, !other 1]
  keys: {yes: a, 0755: b, 1.5: c, twice: 1, twice: 2}
  first: &first {p: 1, q: 1}
  merged: [{<<: *first, q: 5}, {q: 5, <<: [*first, {p: 2, r: 2}]}]
  unended: |
    text"#;

#[test]
fn scalars_and_merge_keys_mean_what_they_mean_to_kubectl() {
    let expected = br#"{
        "booleans": [true, true, true, false, false, "yEs", "yes"],
        "nulls": [null, null, "nil"],
        "integers": [493, 493, 89, 31, -3, 1000, "_1", 1, 0],
        "floats": [1000, 1, 0.5, 1, 1.1, "1e", "1e400", "inf"],
        "times": ["2001-12-14", "2001-12-14T21:59:43.10-05:00", "1:30"],
        "tagged": ["1", 3, "hi", "1"],
        "keys": {"true": "a", "493": "b", "1.5": "c", "twice": 2},
        "first": {"p": 1, "q": 1},
        "merged": [{"p": 1, "q": 5}, {"p": 1, "q": 1, "r": 2}],
        "unended": "text\n"
    }"#;
    assert_eq!(objects(QUIRKS)[0]["spec"], Json::parse(expected).unwrap());
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_reads_the_quirks_as_we_do() {
    let folder = folder(&[("quirks.yaml", QUIRKS)]);
    let arguments = "patch --local --filename=quirks.yaml --type=merge --patch={} --output=json";
    let output =
        Command::new("kubectl").args(arguments.split(' ')).current_dir(&folder).output().unwrap();
    assert_eq!(objects(QUIRKS), [Json::parse(&output.stdout).unwrap()]);
}

#[test]
fn the_same_objects_can_be_written_in_many_ways() {
    let json = |name| {
        format!(r#"{{"apiVersion": "v1", "kind": "Secret", "metadata": {{"name": "{name}"}}}}"#)
    };
    let yaml = |name| format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\n");
    let (a, b) = (json("a"), json("b"));
    let helm = format!(
        "---\n# Source: a.yaml\n{}---\n# Source: empty.yaml\n---\n{}...\n",
        yaml("a"),
        yaml("b")
    );
    for text in [
        format!("\u{feff}{}", helm.replace('\n', "\r\n")),
        helm,
        format!("{a}\n{b}"),
        format!("{a}\n---\n{b}"),
        format!("{{\n\t\"kind\": \"List\",\n\t\"items\": [{a}, {b}]\n}}"),
        format!(
            "apiVersion: v1\nkind: List\nitems:\n- {a}\n- {{kind: List, items: [{b}]}}\n- {{kind: List}}"
        ),
        "{apiVersion: v1, kind: SecretList, items: [{metadata: {name: a}}, {metadata: {name: b}}]}"
            .into(),
    ] {
        assert_eq!(
            objects(&text),
            [&a, &b].map(|text| Json::parse(text.as_bytes()).unwrap()),
            "{text}"
        );
    }
}

#[test]
fn utf_16_is_read() {
    let folder = folder(&[("main.ron", r#"Scenario(steps: [Apply("n.yaml")])"#)]);
    let bytes: Vec<u8> =
        format!("\u{feff}{NIGHTLY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(folder.path().join("n.yaml"), bytes).unwrap();
    assert_eq!(
        Scenario::load(&folder.path().join("main.ron")).unwrap()[0].steps[0].summary,
        "apply backup/nightly"
    );
}

#[test]
fn a_folder_is_applied_by_name_with_definitions_first() {
    let other = |text: &str| text.replace("example.com", "other.io");
    let (object_and_definition, last) = (other(&format!("{NIGHTLY}\n---{BACKUPS}")), pod("z", ""));
    let main = r#"Scenario(steps: [Apply("all"), Until("u", "get('backups.other.io/nightly').spec.copies == 1")])"#;
    let files = [
        ("main.ron", main),
        ("all/a.yml", &object_and_definition),
        ("all/b/c.yaml", &last),
        ("all/README.md", "#"),
    ];
    let steps = load(&files).unwrap().remove(0).steps;
    let expected =
        ["apply customresourcedefinition/backups.other.io", "apply backup/nightly", "apply pod/z"];
    assert!(steps[..3].iter().map(|step| step.summary.as_str()).eq(expected));
}

const DUMP: &str = "
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata:
    name: worker
    namespace: shop
    uid: uid-2
    resourceVersion: '20'
    labels: {owner: uid-1}
    finalizers: [example.com/keep]
    deletionTimestamp: '2026-05-01T00:00:00Z'
    ownerReferences:
    - {apiVersion: example.com/v1, kind: Backup, name: nightly, uid: uid-1, controller: true}
    - {apiVersion: apps/v1, kind: ReplicaSet, name: elsewhere, uid: uid-9}
  spec: {nodeName: ip-10-0-0-1, containers: [{name: a, image: a}]}
  status: {phase: Running}
- apiVersion: example.com/v1
  kind: Backup
  metadata:
    name: nightly
    namespace: shop
    uid: uid-1
    resourceVersion: '10'
    generation: 7
    creationTimestamp: '2026-01-01T00:00:00Z'
    managedFields:
    - {manager: helm, operation: Update, apiVersion: example.com/v1, fieldsType: FieldsV1, fieldsV1: {'f:spec': {'f:copies': {}}}}
  spec: {copies: 2}
  status:
    phase: Stuck
    observedGeneration: 7
    conditions: [{type: Fresh, status: 'True'}, {type: Stale, status: 'True', observedGeneration: 6}]
- apiVersion: v1
  kind: Service
  metadata: {name: web, namespace: shop, uid: uid-3, resourceVersion: '30'}
  spec: {clusterIP: 172.20.0.9, clusterIPs: [172.20.0.9], ports: [{port: 80}]}
";

#[test]
fn an_export_is_applied_without_what_belongs_to_its_cluster() {
    let mut bench = Bench::new();
    bench.apply("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}");
    bench.apply(DUMP);
    bench.assert(
        "cel.bind(b, get('bk/nightly -n shop'), b.metadata.uid != 'uid-1' && !has(b.status))",
    );
    bench.assert("!has(get('pod/worker -n shop').metadata.deletionTimestamp)");
    bench.assert("get('svc/web -n shop').spec.clusterIP != '172.20.0.9'");
}

#[test]
fn a_restored_dump_keeps_its_owners_and_status() {
    let mut bench = Bench::new();
    bench.run(&format!("Restore(\"{DUMP}\")"));
    let uid = bench.value("get('bk/nightly -n shop').metadata.uid");
    let (backup, worker) = ("get('bk/nightly -n shop')", "get('pod/worker -n shop')");
    bench.assert(&format!("{worker}.metadata.ownerReferences.map(o, o.uid) == [{uid}]"));
    bench.assert(&format!(
        "{worker}.metadata.labels.owner == {uid} && {worker}.status.phase == 'Running'"
    ));
    bench
        .assert(&format!("has({worker}.metadata.deletionTimestamp) && exists('node/ip-10-0-0-1')"));
    bench.assert(&format!("{backup}.status.phase == 'Stuck' && condition({backup}, 'Fresh') && !condition({backup}, 'Stale')"));
    bench.assert(&format!("{backup}.metadata.managedFields.exists(m, m.manager == 'helm')"));
}
