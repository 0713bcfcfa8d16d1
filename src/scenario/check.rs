//! Finds the mistakes in a scenario that only a server's kinds and schemas show.

use super::action::kind_of;
use super::{
    Action, Aim, FieldPath, InputError, Place, Scenario, Step, StepKind, Target, export, manifest,
};
use crate::api::{KindId, Server};
use crate::expr::suggest;
use crate::json::{Json, Text};

pub(super) fn install_definitions(
    scenario: &mut Scenario,
    server: &Server,
) -> Result<Server, InputError> {
    let mut checker = Checker::new(scenario, server);
    let has_setup = !scenario.setup.is_empty();
    let steps = if has_setup { &mut scenario.setup } else { &mut scenario.steps };
    let opening = steps.iter().take_while(|step| applies(step, manifest::comes_first)).count();
    let definitions: Vec<Step> =
        steps.extract_if(..opening, |step| applies(step, manifest::is_definition)).collect();
    definitions.iter().try_for_each(|step| checker.learn(step))?;
    // A set-up of nothing else still has the controllers start calmly.
    if let Some(Step { place, .. }) = definitions.last().filter(|_| has_setup && steps.is_empty()) {
        steps.push(Step { kind: StepKind::Settle, summary: "settle".into(), place: place.clone() });
    }
    Ok(checker.server)
}

fn applies(step: &Step, is_meant: fn(&Json) -> bool) -> bool {
    matches!(&step.kind, StepKind::Act(Action::Apply(object)) if is_meant(object))
}

pub(super) fn check(scenario: &Scenario, server: &Server) -> Result<(), InputError> {
    let mut checker = Checker::new(scenario, server);
    let steps = || scenario.setup.iter().chain(&scenario.steps);
    // A condition may wait for a kind that a later step defines, so all definitions come first.
    steps().try_for_each(|step| checker.learn(step))?;
    steps().try_for_each(|step| checker.step(step))?;
    for invariant in scenario.always.iter().chain(&scenario.requests) {
        invariant.condition.check(&checker.server)?;
    }
    let settling = &scenario.settling;
    for ((target, path), place) in settling.ignore.iter().zip(&settling.places.ignore) {
        let path = FieldPath::parse(path).unwrap_or_default();
        checker.fields(target, path, &Json::Null).map_err(|cause| place.error(cause))?;
    }
    for (name, place) in settling.standing.iter().zip(&settling.places.standing) {
        checker.writer(name).map_err(|cause| place.error(cause))?;
    }
    Ok(())
}

struct Checker {
    /// A copy that serves the scenario's own kinds too.
    server: Server,
    controllers: Vec<Text>,
    /// The standing writers that have been started so far.
    writers: Vec<Text>,
    stand_ins: Vec<Text>,
    nodes: Vec<Text>,
}

impl Checker {
    fn new(scenario: &Scenario, server: &Server) -> Checker {
        Checker {
            server: server.clone(),
            controllers: scenario.controllers.iter().map(|it| it.name.clone()).collect(),
            writers: Vec::new(),
            stand_ins: scenario.stand_ins.iter().map(|it| it.name.clone()).collect(),
            nodes: server.list(KindId::NODE, "").map(|node| node.name().clone()).collect(),
        }
    }

    fn learn(&mut self, step: &Step) -> Result<(), InputError> {
        match &step.kind {
            StepKind::Act(Action::Apply(object)) => self.learn_object(object, &step.place),
            StepKind::Act(Action::Restore(dump)) => {
                dump.iter().try_for_each(|(object, place)| self.learn_object(object, place))
            }
            StepKind::Act(action @ (Action::Patch { target, .. } | Action::Set { target, .. }))
                if target
                    .known_kind(&self.server)
                    .is_some_and(|kind| kind.id == KindId::CUSTOM_RESOURCE_DEFINITION) =>
            {
                self.perform(action, &step.place)
            }
            _ => Ok(()),
        }
    }

    fn learn_object(&mut self, object: &Json, place: &Place) -> Result<(), InputError> {
        match object["kind"].str() {
            "Node" => self.nodes.push(object["metadata"]["name"].text()),
            "Pod" => self.nodes.extend(object["spec"]["nodeName"].as_str().map(Text::from)),
            _ if manifest::is_definition(object) => {
                self.perform(&Action::Apply(object.clone()), place)?
            }
            _ => {}
        }
        Ok(())
    }

    fn perform(&mut self, action: &Action, place: &Place) -> Result<(), InputError> {
        self.action(action).map_err(|cause| place.error(cause))?;
        for request in
            action.requests(&self.server, "scenario").map_err(|cause| place.error(cause))?
        {
            self.server.call(&request).map_err(|error| place.error(error))?;
        }
        Ok(())
    }

    fn step(&mut self, step: &Step) -> Result<(), InputError> {
        let outcome = match &step.kind {
            StepKind::Until(named)
            | StepKind::Eventually(named)
            | StepKind::Expect(named)
            | StepKind::Remember(named) => {
                return named.condition.check(&self.server);
            }
            StepKind::Act(Action::Restore(dump)) => {
                let known = |(object, place): &(Json, Place)| {
                    kind_of(&self.server, object).map(drop).map_err(|cause| place.error(cause))
                };
                return dump.iter().try_for_each(known);
            }
            StepKind::Act(action) => self.action(action),
            StepKind::Every { name, .. } if self.controllers.contains(name) => {
                Err(format!("there is a controller called `{name}` already"))
            }
            StepKind::Every { name, actions, .. } => {
                self.writers.push(name.clone());
                actions.iter().try_for_each(|action| self.action(action))
            }
            StepKind::Stop(name) => self.writer(name),
            StepKind::Start(name)
            | StepKind::Restart(name)
            | StepKind::Pause(name)
            | StepKind::Resume(name)
            | StepKind::Upgrade { controller: name, .. } => {
                one_of("controller", name, &self.controllers)
            }
            StepKind::Inject(injection) => {
                let parts = || {
                    crate::cluster::Cluster::new(&self.server)
                        .parts()
                        .map(Text::from)
                        .collect::<Vec<_>>()
                };
                match injection.action.as_str() {
                    "move" => one_of("part of the cluster", &injection.controller, &parts()),
                    _ => one_of("controller", &injection.controller, &self.controllers),
                }
                .and_then(|()| match &injection.aim {
                    Aim::Objects(target) => target.check(&self.server).map(drop),
                    Aim::Calls(pattern) => {
                        let name = pattern.0.split(['/', '*']).next().unwrap_or_default();
                        one_of("stand-in", &name.into(), &self.stand_ins)
                    }
                })
            }
            StepKind::Alter(name, _) => one_of("stand-in", name, &self.stand_ins),
            StepKind::Drain(name) | StepKind::LoseNode(name) | StepKind::RecoverNode(name) => {
                one_of("node", name, &self.nodes)
            }
            // An unknown field may be the very thing that is to be refused.
            StepKind::Refused { .. }
            | StepKind::Wait(_)
            | StepKind::Settle
            | StepKind::Script(_)
            | StepKind::Behave(..) => Ok(()),
        };
        outcome.map_err(|cause| step.place.error(cause))
    }

    fn writer(&self, name: &Text) -> Result<(), String> {
        one_of("controller", name, &[&self.controllers[..], &self.writers[..]].concat())
    }

    fn action(&self, action: &Action) -> Result<(), String> {
        match action {
            Action::Apply(object) => {
                let kind = kind_of(&self.server, object)?;
                let schema =
                    &kind.served(object["apiVersion"].str()).unwrap_or(kind.stored()).schema;
                let outcome = FieldPath::default()
                    .require_known(&export::for_apply(&self.server, object), schema);
                outcome.map_err(|cause| format!("{}: {cause}", manifest::label(object)))
            }
            Action::Patch { target, subresource: "" | "status", patch } => {
                self.fields(target, FieldPath::default(), patch)
            }
            Action::Set { target, path, value } => self.fields(target, path.clone(), value),
            Action::Patch { target, .. } | Action::Delete { target, .. } => {
                target.check(&self.server).map(drop)
            }
            Action::Restore(_) => Ok(()),
        }
    }

    /// Requires the kind of `target` to have `path`, and below it the fields of `value`.
    fn fields(&self, target: &Target, mut path: FieldPath, value: &Json) -> Result<(), String> {
        let kind = target.check(&self.server)?;
        let outcome =
            path.follow(kind.schema()).and_then(|schema| path.require_known(value, schema));
        outcome.map_err(|cause| format!("{}: {cause}", kind.name))
    }
}

fn one_of(what: &str, name: &Text, known: &[Text]) -> Result<(), String> {
    if known.contains(name) {
        Ok(())
    } else {
        Err(format!("unknown {what} `{name}`{}", suggest(name, known)))
    }
}
