//! Judging runs in real time, where no run repeats exactly and none can wait for long.

use super::job::{Broken, Job, Outcome, Plan};
use super::lane::Lane;
use super::tally::{Stop, accept};
use super::trace::Role;
use crate::engine::verdicts;

/// How many runs get the chance to show a failure again.
pub const REPEATS: u32 = 3;
/// How many of a program's last lines go with a run that ran out of time.
const LAST_LINES: usize = 4;

/// The first of `attempts` runs of `job` in which `wanted` holds, or else the last.
pub fn first_such(
    lane: &mut Lane<'_>,
    job: &Job,
    attempts: u32,
    wanted: impl Fn(&Outcome) -> bool,
) -> Result<Outcome, Stop> {
    let outcome = accept(lane.run(job))?;
    if attempts > 1 && !wanted(&outcome) {
        return first_such(lane, job, attempts - 1, wanted);
    }
    Ok(outcome)
}

/// Leaves `outcome` the failures that a repeat shows too. It is in doubt if there is none, or if
/// it ran out of time.
pub fn confirm(lane: &mut Lane<'_>, plan: &Plan, outcome: &mut Outcome) -> Result<(), Stop> {
    if let Some(doubt) = ran_out(outcome, plan) {
        return Err(Stop::Doubt(doubt));
    }
    let Some(first) = outcome.broken.first().cloned() else { return Ok(()) };
    let plan = plan.exactly(outcome.departures.clone());
    let agrees = |again: &Outcome| outcome.broken.iter().any(|broken| again.fails(&broken.check));
    let job = Job { expects_loop: outcome.fails(verdicts::QUIET), ..lane.traced(&plan) };
    let again = first_such(lane, &job, REPEATS, agrees)?;
    outcome.broken.retain(|broken| again.fails(&broken.check));
    if outcome.broken.is_empty() { Err(Stop::Doubt(unconfirmed(&first, &plan))) } else { Ok(()) }
}

pub fn unconfirmed(broken: &Broken, plan: &Plan) -> String {
    let account = account(broken, plan);
    format!("\"{}\" failed once, but not in {REPEATS} repeats\n{account}", broken.check)
}

/// What the run was still waiting for, if nothing else went wrong in it.
pub fn ran_out(outcome: &Outcome, plan: &Plan) -> Option<String> {
    let broken = outcome.overdue.first().filter(|_| outcome.broken.is_empty())?;
    let account = account(broken, &plan.exactly(outcome.departures.clone()));
    let lines = outcome.trace.iter().flat_map(|trace| &trace.lines);
    let logs: Vec<_> = lines.filter(|line| line.role == Role::Log).collect();
    let last = logs[logs.len().saturating_sub(LAST_LINES)..].iter();
    let printed: String = last.map(|line| format!("  | {}\n", line.text)).collect();
    Some(format!(
        "\"{}\" ran out of real time\n{account}{printed}\
         A timer of the program may yet put that right. To wait longer, raise `horizon` in `settling`.",
        broken.check
    ))
}

fn account(broken: &Broken, plan: &Plan) -> String {
    let values = broken.values.iter().map(|(name, value)| format!("it saw: {name} = {value}"));
    let circumstances = plan.probe.iter().map(ToString::to_string);
    let circumstances = circumstances.chain(plan.departures.iter().map(ToString::to_string));
    let lines = [broken.message.clone()].into_iter().chain(values);
    lines
        .chain(circumstances.map(|it| format!("when: {it}")))
        .map(|it| format!("  {it}\n"))
        .collect()
}
