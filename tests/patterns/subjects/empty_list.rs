//! The server stores an empty list as absent, so each apply is a change that wakes the owner.
//! <https://github.com/restatedev/restate-operator/issues/72>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "empty_list", check: "quiet", sim };

fn sim() -> Sim {
    scenario(r#"steps: [Apply("{APP, spec: {peers: []}}")]"#).controller("operator", |context| {
        Operator::new(context).owns(NETWORK_POLICY).run(reconcile)
    })
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let (peers, mut rule) = (&app["spec"]["peers"], json!({"ports": [{"port": 80}]}));
    if !cx.fixed || *peers != json!([]) {
        rule["from"] = peers.clone();
    }
    let spec = json!({"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [rule]});
    cx.apply(NETWORK_POLICY, &app, "", json!({"spec": spec})).await?;
    after(300)
}
