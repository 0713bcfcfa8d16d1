//! A finalizer begins by looking up an object that may have gone first.
//! <https://github.com/stackabletech/zookeeper-operator/pull/384>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "orphaned_finalizer", check: "deletion ends", sim };

fn sim() -> Sim {
    scenario(
        r#"steps: [
            Apply("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"),
            Apply("{apiVersion: example.com/v1, kind: App, metadata: {name: db, namespace: shop}}"),
            Apply("{apiVersion: example.com/v1, kind: Listener,
                metadata: {name: orders, namespace: shop}, spec: {app: db}}"),
        ]"#,
    )
    .controller("operator", |context| {
        Operator::of(LISTENER, context, Default::default()).sees_deletion().run(reconcile)
    })
}

async fn reconcile(cx: Cx, listener: Value) -> Outcome {
    let (app, wanted) = (listener["spec"]["app"].as_str().unwrap(), !is_terminating(&listener));
    if wanted {
        cx.hold(LISTENER, &listener, true).await?;
    }
    if cx.get(APP, app).await?.is_some() {
        let entry = json!({name(&listener): wanted.then_some("registered")});
        cx.merge(APP, app, json!({"metadata": {"annotations": entry}})).await?;
    } else if wanted || !cx.fixed {
        return after(60);
    }
    if !wanted {
        cx.hold(LISTENER, &listener, false).await?;
    }
    done()
}
