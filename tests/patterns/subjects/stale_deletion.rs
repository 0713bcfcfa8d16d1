//! After a restart, a lagging server shows an earlier object of the same name being deleted, and
//! the claims of the live one are removed.
//! <https://github.com/pravega/zookeeper-operator/issues/312>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "stale_deletion", check: "no extra harm", sim };

fn sim() -> Sim {
    scenario(
        r#"steps: [
            Apply("{APP, spec: {image: db, storage: 1Gi}}"),
            Settle,
            Delete("app/web"),
            Settle,
            Apply("{APP, spec: {image: db, storage: 1Gi}}"),
        ]"#,
    )
    .controller("operator", |context| {
        Operator::of(APP, context, stale_lists()).owns(STATEFUL_SET).sees_deletion().run(reconcile)
    })
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    if !is_terminating(&app) {
        cx.hold(APP, &app, true).await?;
        cx.apply(STATEFUL_SET, &app, "", workload_with_volumes(&app)).await?;
        return done();
    }
    let is_same = |live: Value| live["metadata"]["uid"] == app["metadata"]["uid"];
    if cx.fixed && !cx.get(APP, name(&app)).await?.is_some_and(is_same) {
        return done();
    }
    for claim in cx.list(CLAIM, &app).await? {
        cx.delete(CLAIM, &claim).await?;
    }
    cx.hold(APP, &app, false).await?;
    done()
}
