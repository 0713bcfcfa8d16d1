//! Fields that the server filled in look like drift, so each sync makes the StatefulSet anew.
//! <https://github.com/zalando/postgres-operator/issues/555>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "defaulted_drift", check: "quiet", sim };

fn sim() -> Sim {
    scenario(r#"steps: [Apply("{APP, spec: {image: db, storage: 1Gi}}")]"#)
        .controller("operator", |context| Operator::new(context).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let wanted = STATEFUL_SET.of(&app, "", workload_with_volumes(&app));
    if let Some(stored) = cx.get(STATEFUL_SET, name(&app)).await? {
        let [ours, theirs] =
            [&wanted, &stored].map(|set| &set["spec"]["volumeClaimTemplates"][0]["spec"]);
        let is_current =
            if cx.fixed { ours["resources"] == theirs["resources"] } else { ours == theirs };
        if is_current {
            return after(300);
        }
        cx.delete(STATEFUL_SET, &stored).await?;
    }
    cx.create(STATEFUL_SET, &wanted).await?;
    after(300)
}
