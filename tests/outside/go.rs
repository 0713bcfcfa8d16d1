//! The same from a controller-runtime operator.

use kube_settle::Verdict;

use crate::{assert_says, file, pods};

#[test]
#[ignore = "needs Go"]
fn scaffolded_webhooks_see_every_pod_and_may_read_the_cache() {
    assert!(!file("go-injection").fuzz(100).was_isolated());
}

#[test]
#[ignore = "needs Go"]
fn a_bucket_that_is_made_twice_is_found_and_the_fix_passes_500_runs() {
    let report = file("go-bucket").variant("faulty").faults(&["lost-reply"]).fuzz(100);
    assert_says(&report, Verdict::Fail, "the number of buckets.cloud/*");
    assert!(!file("go-bucket").variant("fixed").fuzz(500).was_isolated());
}

#[test]
#[ignore = "needs Go"]
fn client_go_execs_over_websocket_and_spdy_and_reads_logs() {
    let package = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/go");
    let controllers =
        format!(r#"controllers: [Controller(run: Go({package:?}), args: ["exec"])],"#);
    let answers = ["primary <nil>; ", "syntax error command terminated with exit code 3; "];
    let expected = answers.map(|answer| answer.repeat(2)).concat() + "starting\nready\n";
    pods::database(&controllers, "", &expected).run();
}
