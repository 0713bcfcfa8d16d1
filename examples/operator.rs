//! Runs a reference operator as an ordinary process, against the cluster that a kubeconfig names.
//!
//! ```text
//! cargo run --example operator -- crds kubeblocks | kubectl --kubeconfig FILE apply -f -
//! cargo run --example operator -- run kubeblocks upstream FILE
//! ```
//!
//! These operators have bugs on purpose, so the kubeconfig is never looked for: it has to be given.

use std::error::Error;
use std::process::ExitCode;

use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use kube_settle::operators::{self, Operator};

const USAGE: &str = "usage: operator crds OPERATOR | operator run OPERATOR VARIANT KUBECONFIG";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["crds", name] => find(name).map(|operator| print!("{}", operator.crds)),
        ["run", name, variant, kubeconfig] => run(name, variant, kubeconfig).await,
        _ => Err(USAGE.into()),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}

fn find(name: &str) -> Result<Operator, Box<dyn Error>> {
    let known: Vec<_> = operators::all().iter().map(|operator| operator.name).collect();
    let found = operators::all().into_iter().find(|operator| operator.name == name);
    Ok(found.ok_or_else(|| format!("no operator `{name}` (known: {})", known.join(", ")))?)
}

async fn run(name: &str, variant: &str, kubeconfig: &str) -> Result<(), Box<dyn Error>> {
    let operator = find(name)?;
    if !operator.variants.contains(&variant) {
        let known = operator.variants.join(", ");
        return Err(format!("{name} has no variant `{variant}` (known: {known})").into());
    }
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    (operator.run)(Client::try_from(config)?, variant).await;
    Ok(())
}
