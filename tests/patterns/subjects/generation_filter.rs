//! Generations are remembered by name, so an object that is made again under its name is skipped.
//! <https://github.com/kube-rs/kube/issues/1830>

use super::prelude::*;

pub const PATTERN: Pattern =
    Pattern { name: "generation_filter", check: "restart is a no-op", sim };

fn sim() -> Sim {
    scenario(r#"steps: [Apply("{APP}"), Settle, Delete("app/web"), Settle, Apply("{APP}")]"#)
        .controller("operator", |context| Operator::new(context).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let identity = &app["metadata"][if cx.fixed { "uid" } else { "name" }];
    let version = format!("{identity} {}", app["metadata"]["generation"]);
    if !cx.memory.lock().unwrap().contains(&version) {
        cx.apply(SERVICE, &app, "", service(&app)).await?;
        cx.memory.lock().unwrap().insert(version);
    }
    done()
}
