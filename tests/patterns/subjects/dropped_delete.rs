//! A delete event carries the object unchanged, so a change filter drops it.
//! <https://github.com/kube-rs/kube/issues/1768>

use futures::StreamExt;
use kube::runtime::{WatchStreamExt, predicates};

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "dropped_delete", check: "repair", sim };

fn sim() -> Sim {
    scenario(r#"checks: ["repair"], steps: [Apply("{APP, spec: {image: web}}")]"#).controller(
        "operator",
        |context| {
            let operator = Operator::new(context);
            let touched = operator.watch(DEPLOYMENT).touched_objects();
            let changes = if operator.cx.fixed {
                touched.map(drop).boxed()
            } else {
                touched
                    .predicate_filter(predicates::generation, Default::default())
                    .map(drop)
                    .boxed()
            };
            operator.wakes_on(changes).run(reconcile)
        },
    )
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    cx.apply(DEPLOYMENT, &app, "", workload(&app)).await?;
    after(300)
}
