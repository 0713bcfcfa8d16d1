//! The deletion mark is ignored, so each child that the garbage collector removes is made again.
//! <https://github.com/ClickHouse/clickhouse-operator/pull/309>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "rebuilt_children", check: "deletion ends", sim };

fn sim() -> Sim {
    scenario(r#"steps: [Apply("{APP, spec: {image: db}}")]"#).controller("operator", |context| {
        Operator::new(context).owns(STATEFUL_SET).owns(SERVICE).sees_deletion().run(reconcile)
    })
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    if cx.fixed && is_terminating(&app) {
        return done();
    }
    cx.apply(SERVICE, &app, "", service(&app)).await?;
    cx.apply(STATEFUL_SET, &app, "", workload(&app)).await?;
    done()
}
