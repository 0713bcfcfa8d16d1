//! An upgrade changes a field of the StatefulSet that cannot change, and is retried for ever.
//! <https://github.com/dragonflydb/dragonfly-operator/issues/555>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "immutable_field", check: "no stuck error", sim };

fn sim() -> Sim {
    scenario(
        r#"steps: [
            Apply("{APP, spec: {image: v1}}"),
            Settle,
            Set("app/web", "spec.image", "v2"),
        ]"#,
    )
    .controller("operator", |context| Operator::new(context).owns(STATEFUL_SET).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let (mut set, version) = (workload(&app), &app["spec"]["image"]);
    set["spec"]["template"]["metadata"]["labels"]["version"] = version.clone();
    if !cx.fixed {
        set["spec"]["selector"]["matchLabels"]["version"] = version.clone();
    }
    cx.apply(STATEFUL_SET, &app, "", set).await?;
    done()
}
