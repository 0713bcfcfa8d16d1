//! Numbering, labels and terms, on worked examples.

use serde_json::{Value, json};

use super::labels::key;
use super::normalize::Normalized;
use super::{Fixes, OPERATOR, stateful_set};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// The pod template of each host of one cluster.
fn pods(variant: &str, [shards, replicas]: [usize; 2], mut template: Value) -> Vec<Value> {
    template["name"] = "spread".into();
    let layout = json!({"shardsCount": shards, "replicasCount": replicas});
    let chi = json!({
        "apiVersion": "clickhouse.altinity.com/v1",
        "kind": "ClickHouseInstallation",
        "metadata": {"name": "demo", "namespace": "db"},
        "spec": {
            "configuration": {"clusters": [{"name": "main", "layout": layout}]},
            "defaults": {"templates": {"podTemplate": "spread"}},
            "templates": {"podTemplates": [template]},
        },
    });
    let chi = serde_json::from_value(chi).unwrap();
    let normalized = Normalized::new(&chi, Fixes::of(variant));
    let build = |host| stateful_set::build(&chi, host, normalized.template_of(host), true).unwrap();
    normalized.hosts.iter().map(|host| json!(build(host).spec.template)).collect()
}

fn distributed(entry: Value) -> Value {
    json!({"podDistribution": [entry]})
}

fn circular(variant: &str) -> Vec<Value> {
    pods(variant, [3, 3], distributed(json!({"type": "CircularReplication"})))
}

/// One label of each pod, run together.
fn column(pods: &[Value], label: &str) -> String {
    pods.iter().map(|pod| pod["metadata"]["labels"][key(label)].as_str().unwrap()).collect()
}

/// The pod's required anti-affinity, required affinity and preferred affinity terms.
fn terms(pod: &Value) -> [Vec<&Value>; 3] {
    let lists =
        [("podAntiAffinity", REQUIRED), ("podAffinity", REQUIRED), ("podAffinity", PREFERRED)];
    lists.map(|(side, list)| {
        let terms = pod["spec"]["affinity"][side][list].as_array().into_iter().flatten();
        terms.map(|term| term.get("podAffinityTerm").unwrap_or(term)).collect()
    })
}

#[test]
fn only_the_numbering_fix_cuts_hosts_into_cycles() {
    let entry = distributed(json!({"type": "MaxNumberPerNode", "number": 2}));
    let figures = |variant| {
        let pods = pods(variant, [3, 2], entry.clone());
        ["Size", "Index", "Offset"].map(|name| column(&pods, &format!("clusterScopeCycle{name}")))
    };
    assert_eq!(figures("upstream"), ["000000", "000000", "012345"]);
    assert_eq!(figures("without-numbering"), ["000000", "000000", "012345"]);
    assert_eq!(figures("only-numbering"), ["333333", "000111", "012012"]);
}

#[test]
fn the_cycle_size_rounds_up_and_is_endless_below_two_per_node() {
    for (layout, number, size) in
        [([5, 3], 4, "4"), ([3, 3], 3, "3"), ([3, 2], 1, "0"), ([3, 2], -2, "0")]
    {
        let pods = pods(
            "fixed",
            layout,
            distributed(json!({"type": "MaxNumberPerNode", "number": number})),
        );
        assert_eq!(column(&pods[..1], "clusterScopeCycleSize"), size, "{layout:?}, {number}");
    }
}

#[test]
fn shard_scope_counts_replicas_and_replica_scope_counts_shards() {
    let pods = pods("fixed", [3, 2], json!({}));
    assert_eq!(column(&pods, "shardScopeIndex"), "010101");
    assert_eq!(column(&pods, "replicaScopeIndex"), "001122");
    assert_eq!(column(&pods, "chiScopeCycleOffset"), "012345");
}

#[test]
fn the_head_of_each_later_cycle_joins_the_tail_before_it() {
    let tail = |pod| &terms(pod)[1][0]["labelSelector"]["matchLabels"][key("clusterScopeIndex")];
    let pods = circular("fixed");
    assert_eq!(pods.iter().map(|pod| tail(pod).as_str().unwrap()).collect::<String>(), "012245578");
}

#[test]
fn circular_replication_needs_all_three_fixes() {
    for variant in OPERATOR.variants {
        let pods = circular(variant);
        let has_keys = terms(&pods[0]).concat().iter().all(|term| term["topologyKey"] != "");
        let has_cycles = column(&pods, "clusterScopeCycleIndex") == "000111222";
        assert_eq!(terms(&pods[0]).map(|terms| terms.len()), [3, 1, 4], "{variant}");
        assert_eq!(has_keys && has_cycles, *variant == "fixed", "{variant}");
    }
}

#[test]
fn each_rule_selects_on_its_own_labels() {
    let in_cluster = "chi=demo cluster=main namespace=db";
    let cases = [
        ("ClickHouseAntiAffinity", "", 0, format!("app=chop {in_cluster}")),
        ("ShardAntiAffinity", "Global", 0, "shard=2".into()),
        ("ShardAntiAffinity", "Replica", 0, format!("{in_cluster} replica=1 shard=2")),
        ("ReplicaAntiAffinity", "Namespace", 0, "namespace=db replica=1".into()),
        ("MaxNumberPerNode", "", 0, "clusterScopeCycleIndex=0".into()),
        ("NamespaceAffinity", "", 2, "namespace=db".into()),
        ("ClickHouseInstallationAffinity", "", 2, "chi=demo".into()),
        ("ClusterAffinity", "", 2, "cluster=main".into()),
        ("ShardAffinity", "Cluster", 2, "shard=2".into()),
        ("ReplicaAffinity", "", 2, "replica=1".into()),
    ];
    for (rule, scope, list, labels) in cases {
        let pods = pods("upstream", [3, 2], distributed(json!({"type": rule, "scope": scope})));
        let labels = labels.split(' ').filter_map(|label| label.split_once('='));
        let labels: Value = labels.map(|(name, value)| (key(name), value)).collect();
        let term = json!({"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"});
        assert_eq!(terms(&pods[5])[list], [&term], "{rule}");
    }
}

#[test]
fn terms_are_added_to_the_templates_own_without_duplicates() {
    let own = json!({"topologyKey": "rack"});
    let entry = json!({"type": "AnotherClusterAntiAffinity"});
    let template = json!({
        "spec": {"affinity": {"podAntiAffinity": {REQUIRED: [own]}}},
        "zone": {"values": ["east"]},
        "podDistribution": [entry, entry, {"type": "shardAntiAffinity"}],
    });
    let pod = &pods("upstream", [1, 1], template)[0];
    let another = json!({"key": key("cluster"), "operator": "NotIn", "values": ["main"]});
    let another = json!({"labelSelector": {"matchExpressions": [another]}, "topologyKey": "kubernetes.io/hostname"});
    assert_eq!(terms(pod)[0], [&own, &another]);
    let zone = json!({"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["east"]});
    let nodes = &pod["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"];
    assert_eq!(*nodes, json!([{"matchExpressions": [zone]}]));
}
