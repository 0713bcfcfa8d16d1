//! `--serve`: stops a run at a step, for kubectl to look around.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use super::{Error, serve};
use crate::api::Server;
use crate::driver::timestamp;
use crate::explore::{Keep, Subject};
use crate::report::{Judgement, quoted};
use crate::serve::Live;
use crate::sim::{Session, Task};

const ALIASES_SHOWN: usize = 12;

#[derive(clap::Args)]
#[command(next_help_heading = "Looking around")]
pub struct Look {
    /// Stop where the run fails or ends, and serve that state to kubectl with this new kubeconfig
    #[arg(long, value_name = "KUBECONFIG")]
    serve: Option<PathBuf>,
    /// Stop just after this step instead
    #[arg(long, value_name = "N", requires = "serve", value_parser = clap::value_parser!(u32).range(1..))]
    step: Option<u32>,
}

impl Look {
    /// `choose` says how to get down to one run.
    pub fn check(&self, subjects: &[Subject], choose: &str) -> Result<(), Error> {
        match (&self.serve, subjects.len()) {
            (Some(_), runs @ 2..) => {
                Err(format!("--serve takes one run, and these are {runs}; {choose}").into())
            }
            _ => Ok(()),
        }
    }

    /// If asked to, makes the judged run once more and serves it until Ctrl-C.
    pub fn around(
        &self,
        session: &Session,
        subject: &Subject,
        task: &Task,
        judged: &Judgement,
    ) -> Result<(), Error> {
        let Some(kubeconfig) = &self.serve else { return Ok(()) };
        let last = u32::try_from(judged.results.steps).ok().filter(|steps| *steps > 0);
        let last = last.ok_or("the run left no state to serve")?;
        let failure = judged.results.found.first().map(|found| found.broken.step);
        let step = self.step.or(failure).unwrap_or(last);
        if step > last {
            return Err(format!("there is no step {step}: the run has {last}").into());
        }
        let session = Session { keep: Keep::StateAt(step), ..session.clone() };
        let trace = session.judge(subject, task, &|_| {})?.results.trace.unwrap_or_default();
        let still =
            trace.kept.state.as_ref().ok_or(format!("the run did not reach step {step}"))?;
        let mut greeting = format!(
            "Stopped after step {step} of {last}, {:.1?} in. Nothing moves. Look around:\n  \
             kubectl --kubeconfig {} get all,events -A\n",
            Duration::from_millis(still.at),
            quoted(&kubeconfig.to_string_lossy()),
        );
        for (alias, name) in still.aliases.iter().take(ALIASES_SHOWN) {
            let _ = writeln!(greeting, "The report's {alias} is {name}.");
        }
        let server = Server::from_dump(still.dump.clone(), timestamp(still.at));
        serve::until_signal(Live::new(server, None), kubeconfig, 0, |serving| {
            let _ =
                std::io::Write::write_all(&mut std::io::stderr(), (greeting + serving).as_bytes());
        })
    }
}
