//! Random requests, sent to a real kube-apiserver and to ours. See `docs/api-server.md`.

#[path = "../conformance/case.rs"]
mod case;
mod compare;
mod document;
mod generate;
#[path = "../support/mod.rs"]
mod support;
mod tally;
mod transcript;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use compare::Pair;
use generate::{Catalog, STEPS};
use support::{Client, RealCluster, Result};
use tally::Tally;
use transcript::Archive;

/// The real server spends much of its time waiting for etcd.
const SEQUENCES_AT_ONCE: usize = 6;

fn setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(format!("DIFFERENTIAL_{name}")).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("DIFFERENTIAL_{name} cannot be {text:?}")))
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn random_requests_get_the_answers_of_a_real_server() -> Result<()> {
    let first: u64 = setting("SEED").unwrap_or(0);
    let end = first + setting("REQUESTS").unwrap_or(3000_u64).div_ceil(STEPS as u64);
    let catalog = Catalog::read(&setting::<String>("KINDS").unwrap_or_default())?;
    let mut cluster = None;
    let kubeconfig: PathBuf =
        setting("KUBECONFIG").unwrap_or_else(|| cluster.insert(RealCluster::up()).kubeconfig());
    let ours = compare::install(&catalog, &mut Client::from_kubeconfig(&kubeconfig)?)?;
    let (next, tally) = (AtomicU64::new(first), Tally::default());
    let archive = Archive(setting("ARCHIVE"));
    let work = || -> Result<()> {
        let mut pair = Pair {
            real: Client::from_kubeconfig(&kubeconfig)?,
            ours: ours.clone(),
            catalog: &catalog,
            archive: &archive,
            tally: &tally,
        };
        let mut seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|seed| *seed < end);
        seeds.try_for_each(|seed| pair.judge(seed))
    };
    let finished = std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..SEQUENCES_AT_ONCE).map(|_| scope.spawn(work)));
        workers.into_iter().try_for_each(|worker| worker.join().unwrap())
    });
    println!("seeds {first}..{end}: {tally}");
    finished?;
    assert_eq!(tally.mismatches(), 0, "the servers differ; the cases are printed above");
    Ok(())
}

/// Otherwise the comparison with a real server would find differences that are none.
#[test]
fn a_sequence_gets_the_same_answers_in_any_namespace_and_with_any_uids() -> Result<()> {
    let catalog = Catalog::read("")?;
    let server = compare::install(&catalog, &mut compare::new_server())?;
    for seed in 0..40 {
        let mut other = server.clone();
        other.reseed(seed);
        compare::case(seed, &catalog.sequence(seed))?
            .record(&mut server.clone())?
            .check(&mut other)?;
    }
    Ok(())
}

#[test]
fn random_requests_are_both_accepted_and_refused_without_a_panic() -> Result<()> {
    let catalog = Catalog::read("")?;
    let mut server = compare::new_server();
    let server = compare::install(&catalog, &mut server)?;
    let mut codes = Vec::new();
    for seed in 0..100 {
        let case = compare::case(seed, &catalog.sequence(seed))?;
        case.play(&mut server.clone(), |_, reply, _| {
            codes.push(reply.code);
            Ok(())
        })?;
    }
    for code in [200, 201, 400, 404, 409, 422] {
        assert!(codes.contains(&code), "no request was answered with {code}");
    }
    Ok(())
}
