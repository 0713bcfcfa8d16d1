//! After a restart, a lagging server shows the size from before a resize. The StatefulSet is deleted
//! so that the claims can shrink, which they cannot.
//! <https://github.com/rabbitmq/cluster-operator/issues/653>

use kube::api::DeleteParams;

use super::interrupted_resize::{STEPS, grow_claims};
use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "stale_resize", check: "no extra harm", sim };

fn sim() -> Sim {
    scenario(STEPS).controller("operator", |context| {
        Operator::of(APP, context, stale_lists()).owns(STATEFUL_SET).run(reconcile)
    })
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let wanted = &app["spec"]["storage"];
    let Some(set) = cx.get(STATEFUL_SET, name(&app)).await? else {
        cx.create(STATEFUL_SET, &STATEFUL_SET.of(&app, "", workload_with_volumes(&app))).await?;
        return after(5);
    };
    let size = &set["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"];
    if size == wanted {
        grow_claims(&cx, &app).await?;
        cx.report(&app, json!({"storage": size})).await?;
        return done();
    }
    if !is_terminating(&set) && (!cx.fixed || wanted.as_str() > size.as_str()) {
        cx.delete_with(STATEFUL_SET, &set, &DeleteParams::orphan()).await?;
        grow_claims(&cx, &app).await?;
    }
    after(5)
}
