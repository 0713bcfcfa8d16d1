//! The reference reconcilers, registered as any user's would be.

use crate::Suite;

impl Suite {
    /// A suite of the reference controllers in [`operators`](crate::operators).
    pub fn reference() -> Suite {
        crate::operators::all().into_iter().fold(Suite::new(), |suite, operator| {
            suite
                .controller(operator.name, move |context| {
                    (operator.run)(context.client(), context.variant())
                })
                .variants(operator.variants)
                .crds(operator.crds)
        })
    }
}
