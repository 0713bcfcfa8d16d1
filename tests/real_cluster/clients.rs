//! kubectl and helm, waiting on `settle serve` as they would on a real cluster.

use crate::support::Served;

const CHART: &str = "tests/real_cluster/chart";

/// What a command line printed, as `Ok` if it succeeded.
fn run(served: &Served, line: &str) -> Result<String, String> {
    let (program, arguments) = line.split_once(' ').unwrap();
    let output = served.command(program).args(arguments.split(' ')).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(printed) } else { Err(printed) }
}

fn with_web() -> Served {
    let served = Served::start(&["--nodes", "2"]);
    run(&served, "kubectl create deployment web --image web:1 --replicas 4").unwrap();
    run(&served, "kubectl rollout status deployment/web --timeout 60s").unwrap();
    served
}

fn of_pods(served: &Served, field: &str) -> String {
    run(served, &format!("kubectl get pods -o jsonpath={{.items[*].{field}}}")).unwrap()
}

#[test]
#[ignore = "needs kubectl"]
fn rollout_status_follows_a_rollout_to_its_end_or_to_its_deadline() {
    let served = with_web();
    run(&served, "kubectl set image deployment/web web=web:2").unwrap();
    let printed = run(&served, "kubectl rollout status deployment/web --timeout 60s").unwrap();
    assert!(printed.ends_with("deployment \"web\" successfully rolled out\n"), "{printed}");
    assert_eq!(of_pods(&served, "spec.containers[0].image").matches("web:2").count(), 4);

    let nowhere = r#"{"spec":{"progressDeadlineSeconds":2,"template":{"spec":{"nodeSelector":{"no":"where"}}}}}"#;
    run(&served, &format!("kubectl patch deployment web -p {nowhere}")).unwrap();
    let printed = run(&served, "kubectl rollout status deployment/web --timeout 60s").unwrap_err();
    assert!(printed.contains("exceeded its progress deadline"), "{printed}");

    run(&served, "kubectl rollout undo deployment/web").unwrap();
    run(
        &served,
        "kubectl wait deployment/web --for jsonpath={.status.updatedReplicas}=4 --timeout 60s",
    )
    .unwrap();
}

#[test]
#[ignore = "needs kubectl"]
fn drain_moves_pods_as_fast_as_their_budget_allows() {
    let served = with_web();
    run(&served, "kubectl create poddisruptionbudget web --selector app=web --min-available 3")
        .unwrap();
    let printed = run(&served, "kubectl drain node-1 --timeout 60s").unwrap();
    assert!(printed.contains("would violate the pod's disruption budget"), "{printed}");
    assert!(printed.contains("node/node-1 drained"), "{printed}");
    assert_eq!(of_pods(&served, "spec.nodeName"), ["node-2"; 4].join(" "));
}

#[test]
#[ignore = "needs helm and kubectl"]
fn helm_waits_for_a_release_and_gives_up_on_one_that_cannot_run() {
    let served = Served::start(&["--nodes", "2"]);
    run(&served, &format!("helm install shop {CHART} --wait --timeout 60s")).unwrap();
    assert_eq!(of_pods(&served, "status.phase"), "Running Running Succeeded Running Running");

    run(&served, &format!("helm upgrade shop {CHART} --set cpu=1000 --wait --timeout 5s"))
        .unwrap_err();
    assert!(of_pods(&served, "status.phase").contains("Pending"));

    run(&served, "helm uninstall shop --wait --cascade foreground --timeout 60s").unwrap();
    assert_eq!(of_pods(&served, "status.phase"), "Succeeded");
}
