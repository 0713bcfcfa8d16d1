//! One operator cleans up by label, and another has copied those labels to a Service of its own.
//! <https://github.com/stackabletech/operator-rs/issues/861>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "copied_labels", check: "quiet", sim };

fn sim() -> Sim {
    scenario(
        r#"steps: [
            Apply("{APP}"),
            Apply("{apiVersion: example.com/v1, kind: Listener,
                metadata: {name: web, labels: {app: web}}}"),
        ]"#,
    )
    .controller("apps", |context| Operator::new(context).caches(SERVICE).run(reconcile))
    .controller("listeners", |context| {
        Operator::of(LISTENER, context, Default::default()).owns(SERVICE).run(expose)
    })
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    // This app asks for no Service, so any that it has is left over.
    for service in cx.cached().await {
        let is_labelled = service["metadata"]["labels"]["app"] == name(&app);
        if is_labelled && (!cx.fixed || is_owned_by(&service, &app)) {
            cx.delete(SERVICE, &service).await?;
        }
    }
    done()
}

async fn expose(cx: Cx, listener: Value) -> Outcome {
    let mut external = service(&listener);
    external["metadata"]["labels"] = listener["metadata"]["labels"].clone();
    cx.apply(SERVICE, &listener, "-external", external).await?;
    done()
}
