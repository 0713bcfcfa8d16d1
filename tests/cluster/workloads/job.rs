use std::time::Duration;

use kube_settle::cluster::Behaviour;

use super::{extremes, names};
use crate::world::World;

fn world() -> World {
    let mut world = World::new(1);
    world.behave("endless", Behaviour::Ready);
    world.behave("good", Behaviour::Succeeds(Duration::from_secs(5)));
    world.behave("bad", Behaviour::Fails(Duration::from_secs(5)));
    world
}

fn template(image: &str) -> String {
    format!(
        "template: {{spec: {{restartPolicy: Never, containers: [{{name: main, image: {image}}}]}}}}"
    )
}

fn job(image: &str, spec: &str) -> World {
    let mut world = world();
    world.create(&format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{name: work}}, spec: {{{}, {spec}}}}}",
        template(image)
    ));
    world
}

fn cron_job(image: &str, spec: &str) -> World {
    let mut world = world();
    let spec =
        format!("schedule: '*/5 * * * *', jobTemplate: {{spec: {{{}}}}}, {spec}", template(image));
    world.create(&format!(
        "{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: tick}}, spec: {{{spec}}}}}"
    ));
    world.run_for(26.0 * 60.0);
    world
}

#[test]
fn a_job_runs_each_index_once_and_goes_when_its_time_is_up() {
    let mut world = job(
        "good",
        "completions: 5, parallelism: 2, completionMode: Indexed, ttlSecondsAfterFinished: 600",
    );
    world.run_for(120.0);
    assert_eq!(world.condition("job/work", "Complete")["reason"], "CompletionsReached");
    assert_eq!(world.get("job/work")["status"]["completedIndexes"], "0-4");
    assert_eq!(extremes(&world, 0).1, 5);
    world.settle();
    assert!(world.list("jobs").is_empty() && world.list("pods").is_empty());
}

#[test]
fn failures_back_off_and_then_fail_the_job() {
    let mut world = job("bad", "backoffLimit: 2");
    world.run_for(30.0);
    assert_eq!(world.list("pods").len(), 2);
    world.settle();
    assert_eq!(world.get("job/work")["status"]["failed"], 3);
    assert_eq!(world.condition("job/work", "Failed")["reason"], "BackoffLimitExceeded");
}

#[test]
fn each_limit_fails_a_job_with_its_own_reason() {
    let policy =
        "podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [1]}}]}";
    for (image, spec, reason, failed) in [
        ("endless", "activeDeadlineSeconds: 60", "DeadlineExceeded", 1),
        ("bad", policy, "PodFailurePolicy", 1),
        (
            "bad",
            "completions: 2, completionMode: Indexed, backoffLimitPerIndex: 1",
            "FailedIndexes",
            4,
        ),
    ] {
        let mut world = job(image, spec);
        world.settle();
        assert_eq!(world.condition("job/work", "Failed")["reason"], reason);
        assert_eq!(world.get("job/work")["status"]["failed"], failed, "{reason}");
    }
}

#[test]
fn suspending_or_deleting_a_job_leaves_no_pod_behind() {
    let mut world = job("endless", "");
    for (suspend, pods) in [(false, 1), (true, 0), (false, 1)] {
        world.patch("job/work", &format!("spec: {{suspend: {suspend}}}"));
        world.settle();
        assert_eq!(
            (world.list("pods").len(), world.get("job/work")["status"]["failed"].int()),
            (pods, 0)
        );
    }
    world.delete("job/work");
    world.settle();
    assert!(world.list("pods").is_empty());
}

#[test]
fn a_cron_job_keeps_its_last_three_successes() {
    let world = cron_job("good", "");
    assert_eq!(names(&world, "jobs"), ["tick-31557615", "tick-31557620", "tick-31557625"]);
    assert_eq!(world.get("cj/tick")["status"]["lastScheduleTime"], "2030-01-01T00:25:00Z");
}

#[test]
fn the_concurrency_policy_decides_which_overlapping_jobs_run() {
    assert_eq!(cron_job("endless", "").list("jobs").len(), 5);
    assert_eq!(names(&cron_job("endless", "concurrencyPolicy: Forbid"), "jobs"), ["tick-31557605"]);
    assert_eq!(
        names(&cron_job("endless", "concurrencyPolicy: Replace"), "jobs"),
        ["tick-31557625"]
    );
}
