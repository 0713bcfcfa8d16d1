//! The moves of the cluster's own parts.

use super::agenda::Item;
use super::choices::Choices;
use super::{Cause, Halt, Run, What};
use crate::choice::{Departure, Site, Stage, Twist};
use crate::cluster::Move;
use crate::json::Text;

/// What a scripted fault calls a move.
const MOVE: &str = "move";

impl Run<'_> {
    pub(super) fn offer_move(&mut self, next: Move, asked: Option<Site>) -> Result<(), Halt> {
        if let Some(site) = asked {
            return self.make_move(&next, site);
        }
        let mover = Text::new_static(self.cluster.mover(&next));
        let site = self.choices.site(&mover, "handles", self.names.of(&self.server, &next.key));
        match self.ask_or_inject(&site, Stage::Move, (MOVE, Some(&next.key)), |_| true)? {
            Some(Twist::Delay(delay)) => self.postpone(delay, Item::Move(next), site),
            _ => self.make_move(&next, site)?,
        }
        Ok(())
    }

    fn make_move(&mut self, next: &Move, site: Site) -> Result<(), Halt> {
        let (open, mover, mut picks) = (self.is_open(), site.actor.clone(), Vec::new());
        let mut scripted = self
            .injection_for(&site, (MOVE, Some(&next.key)), |twist| matches!(twist, Twist::Pick(_)));
        let mut point = (site, Stage::Move);
        let mut pick = |choices: &mut Choices<'_>, count| {
            if count < 2 {
                return 0;
            }
            point = (
                choices.site(&mover, "chooses for", point.0.object.clone()),
                Stage::Pick(count as u32),
            );
            let (twist, cause) = match scripted.take() {
                Some(index) => (Some(choices.injections.remove(index).0.twist), Cause::Scenario),
                None => (
                    open.then(|| choices.ask(&point.0, point.1, |_| true)).flatten(),
                    Cause::Search,
                ),
            };
            let Some(twist @ Twist::Pick(index)) = twist else { return 0 };
            picks.push((Departure { at: point.0.clone(), twist }, cause));
            (index as usize).min(count - 1)
        };
        if self.server.has_webhooks() {
            self.move_past_webhooks(next, &mut pick)?;
        } else {
            self.cluster.make(next, &mut self.server, &mut |count| pick(&mut self.choices, count));
        }
        picks
            .into_iter()
            .try_for_each(|(departure, cause)| self.note_departure(departure, cause))?;
        // A look that changed nothing is no step.
        if self.server.revision() > self.seen {
            self.record(mover, What::Write, open.then_some(point))?;
        }
        Ok(())
    }
}
