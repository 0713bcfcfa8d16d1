//! Two controllers each add a finalizer with a merge patch, which replaces the whole list.
//! <https://github.com/tigera/operator/pull/4492>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "finalizer_overwrite", check: "no lost update", sim };

fn sim() -> Sim {
    let main = |context| Operator::new(context).sees_deletion().run(reconcile);
    scenario(r#"steps: [Apply("{APP}")]"#).controller("network", main).controller("storage", main)
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let held = !is_terminating(&app);
    if cx.fixed {
        cx.hold(APP, &app, held).await?;
    } else if let Some(patch) = cx.finalizer_patch(&app, held) {
        cx.merge(APP, name(&app), patch).await?;
    }
    done()
}
