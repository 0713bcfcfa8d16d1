//! From the steps as they are written to the steps that the engine takes.

use std::cell::Cell;

use super::condition::{REQUEST, VERBS};
use super::format::{self, Raw};
use super::manifest::{self, Manifest};
use super::values::{Parameter, Values};
use super::{
    Action, Aim, Condition, FieldPath, Injection, InputError, Named, Place, Scripted, Step,
    StepKind, Target, Wildcard, text, yaml,
};
use crate::choice::Twist;
use crate::cluster::PodMatch;
use crate::expr::suggest;
use crate::json::{Json, Text};

const STEPS_MAX: usize = 100_000;
/// The verbs of calls to stand-ins.
const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];

/// Reads steps in their order, and knows what they have remembered so far.
#[derive(Default)]
pub(super) struct Script {
    remembered: Vec<Named>,
}

/// What a step is, and its summary.
type Summarized = (StepKind, String);

impl Script {
    pub fn read(
        &mut self,
        values: &Values<'_>,
        written: &[Raw<'_>],
    ) -> Result<Vec<Step>, InputError> {
        let mut steps = Vec::new();
        for raw in written {
            steps.extend(self.step(values, raw)?);
            within_limit(steps.len(), &values.source.place(raw))?;
        }
        Ok(steps)
    }

    pub fn condition(
        &self,
        values: &Values<'_>,
        raw: Raw<'_>,
        sees_request: bool,
    ) -> Result<Condition, InputError> {
        let (source, place) = (values.string(raw)?, values.source.place(raw));
        // CEL itself has no use for `${`, so outside a string this is a misspelt parameter.
        Condition::compile_among(&source, place, &self.remembered, sees_request).map_err(
            |mut error| {
                if let Some((name, _)) =
                    source.split_once("${").and_then(|(_, rest)| rest.split_once('}'))
                {
                    let known = values.parameters.iter().map(|parameter| &parameter.name);
                    error.cause = format!("unknown parameter `{name}`{}", suggest(name, known));
                }
                error
            },
        )
    }

    fn step(&mut self, values: &Values<'_>, raw: Raw<'_>) -> Result<Vec<Step>, InputError> {
        use format::Step as Written;
        let place = values.source.place(raw);
        let named = |verb: &str, kind: fn(Text) -> StepKind, name| {
            values.name(name).map(|name| (kind(name.clone()), format!("{verb} {name}")))
        };
        let (kind, summary) = match values.source.read(raw)? {
            Written::Apply(what) => {
                return Ok(manifests(values, what)?.into_iter().map(apply).collect());
            }
            Written::Repeat(count, body) => return self.repeat(values, count, &body),
            Written::Refused(name, step, message) => {
                return self.refused(values, name, step, message);
            }
            Written::Restore(what) => restore(values, what)?,
            Written::Patch(target, text) => patch(values, target, text)?,
            Written::Set(target, path, value) => set(values, target, path, value)?,
            Written::Delete(target) => (
                StepKind::Act(values.parsed(target, Action::delete)?),
                format!("delete {}", values.string(target)?),
            ),
            Written::Settle => (StepKind::Settle, "settle".into()),
            Written::Wait(time) => {
                (StepKind::Wait(values.duration(time)?), format!("wait {}", values.scalar(time)?))
            }
            Written::Until(name, test) => {
                self.check(values, ("until", StepKind::Until), name, test)?
            }
            Written::Eventually(name, test) => {
                self.check(values, ("eventually", StepKind::Eventually), name, test)?
            }
            Written::Expect(name, test) => {
                self.check(values, ("expect", StepKind::Expect), name, test)?
            }
            Written::Remember(name, value) => self.remember(values, name, value)?,
            Written::Every(name, period, body) => self.every(values, name, period, &body)?,
            Written::Pause(name) => named("pause", StepKind::Pause, name)?,
            Written::Resume(name) => named("resume", StepKind::Resume, name)?,
            Written::Stop(name) => named("stop", StepKind::Stop, name)?,
            Written::Start(name) => named("start", StepKind::Start, name)?,
            Written::Restart(name) => named("restart", StepKind::Restart, name)?,
            Written::Upgrade(controller, variant) => {
                let (controller, variant) = (values.name(controller)?, values.name(variant)?);
                let summary = format!("upgrade {controller} to {variant}");
                (StepKind::Upgrade { controller, variant }, summary)
            }
            Written::Inject(controller, action, aim, twist) => {
                inject(values, [controller, action, aim], twist, &place)?
            }
            Written::OnExec(pods, command, printed) => (
                StepKind::Script(Scripted::read(values, pods, Some(command), printed)?),
                format!("script `{}` in {}", values.name(command)?, values.name(pods)?),
            ),
            Written::OnLogs(pods, text) => {
                let printed = format::Printed { stdout: Some(text), ..format::Printed::default() };
                let scripted = Scripted::read(values, pods, None, printed)?;
                (StepKind::Script(scripted), format!("script the logs of {}", values.name(pods)?))
            }
            Written::Alter(name, text) => {
                let name = values.name(name)?;
                (StepKind::Alter(name.clone(), merge_patch(values, text)?), format!("alter {name}"))
            }
            Written::Behave(containers, behaviour) => behave(values, containers, behaviour)?,
            Written::Cordon(node) => cordon(values, node, true)?,
            Written::Uncordon(node) => cordon(values, node, false)?,
            Written::Drain(node) => named("drain", StepKind::Drain, node)?,
            Written::LoseNode(node) => named("lose", StepKind::LoseNode, node)?,
            Written::RecoverNode(node) => named("recover", StepKind::RecoverNode, node)?,
        };
        Ok(vec![Step { kind, summary: summary.into(), place }])
    }

    fn check(
        &self,
        values: &Values<'_>,
        (verb, kind): (&str, fn(Named) -> StepKind),
        name: Raw<'_>,
        test: Raw<'_>,
    ) -> Result<Summarized, InputError> {
        let name = values.name(name)?;
        let summary = format!("{verb} \"{name}\"");
        Ok((kind(Named { name, condition: self.condition(values, test, false)? }), summary))
    }

    fn remember(
        &mut self,
        values: &Values<'_>,
        written: Raw<'_>,
        value: Raw<'_>,
    ) -> Result<Summarized, InputError> {
        let name = values.identifier(written)?;
        if name == REQUEST || !crate::expr::is_free_name(&name) {
            return Err(values
                .source
                .place(written)
                .error(format!("`{name}` has a meaning in conditions already")));
        }
        let named = Named { name, condition: self.condition(values, value, false)? };
        self.remembered.push(named.clone());
        let summary = format!("remember {}", named.name);
        Ok((StepKind::Remember(named), summary))
    }

    fn repeat(
        &mut self,
        values: &Values<'_>,
        count: Raw<'_>,
        body: &[Raw<'_>],
    ) -> Result<Vec<Step>, InputError> {
        let (place, rounds) = (values.source.place(count), values.count(count, STEPS_MAX)?);
        let mut steps = Vec::new();
        for round in 1..=rounds {
            let round = Parameter {
                name: "round".into(),
                value: round.to_string(),
                place: place.clone(),
                used: Cell::new(false),
            };
            let mut values = values.clone();
            values.parameters.push(&round);
            let body = self.read(&values, body)?;
            if steps.is_empty() {
                within_limit(body.len() * rounds, &place)?;
            }
            if !round.used.get() {
                return Ok(std::iter::repeat_n(body, rounds).flatten().collect());
            }
            steps.extend(body);
            within_limit(steps.len(), &place)?;
        }
        Ok(steps)
    }

    fn refused(
        &mut self,
        values: &Values<'_>,
        name: Raw<'_>,
        step: Raw<'_>,
        message: Option<Raw<'_>>,
    ) -> Result<Vec<Step>, InputError> {
        let name = values.name(name)?;
        let message = message.map(|raw| values.string(raw)).transpose()?.unwrap_or_default();
        let steps = self.step(values, step)?.into_iter().map(|step| {
            let kind = StepKind::Refused {
                name: name.clone(),
                action: action(&step, "Refused")?,
                message: message.clone(),
            };
            Ok(Step { kind, summary: format!("try to {}", step.summary).into(), ..step })
        });
        steps.collect()
    }

    fn every(
        &mut self,
        values: &Values<'_>,
        name: Raw<'_>,
        period: Raw<'_>,
        body: &[Raw<'_>],
    ) -> Result<Summarized, InputError> {
        let actions = self
            .read(values, body)?
            .iter()
            .map(|step| action(step, "Every"))
            .collect::<Result<_, _>>()?;
        let name = values.name(name)?;
        let summary = format!("start {name}, which writes every {}", values.scalar(period)?);
        Ok((StepKind::Every { name, period: values.period(period)?, actions }, summary))
    }
}

fn within_limit(steps: usize, place: &Place) -> Result<(), InputError> {
    if steps > STEPS_MAX {
        Err(place.error(format!("this makes more than {STEPS_MAX} steps")))
    } else {
        Ok(())
    }
}

fn action(step: &Step, within: &str) -> Result<Action, InputError> {
    match &step.kind {
        StepKind::Act(action) if !matches!(action, Action::Restore(_)) => Ok(action.clone()),
        _ => Err(step
            .place
            .error(format!("`{within}` takes only `Apply`, `Patch`, `Set` and `Delete`"))),
    }
}

fn manifests(values: &Values<'_>, raw: Raw<'_>) -> Result<Vec<Manifest>, InputError> {
    let (place, (text, start)) = (values.source.place(raw), values.yaml(raw)?);
    let mut objects = if text.contains('\n') || text.starts_with('{') {
        manifest::parse(&text, &start)?
    } else {
        manifest::load(&text::beside(&values.source.path, &values.name(raw)?), &place, &|text| {
            values.fill(text)
        })?
    };
    if objects.is_empty() {
        return Err(place.error("this holds no objects"));
    }
    manifest::definitions_first(&mut objects);
    Ok(objects)
}

fn apply((object, place): Manifest) -> Step {
    let summary = format!("apply {}", manifest::label(&object)).into();
    Step { kind: StepKind::Act(Action::Apply(object)), summary, place }
}

fn restore(values: &Values<'_>, raw: Raw<'_>) -> Result<Summarized, InputError> {
    let objects = manifests(values, raw)?;
    let summary = match &objects[..] {
        [(only, _)] => format!("restore {}", manifest::label(only)),
        all => format!("restore {} objects", all.len()),
    };
    Ok((StepKind::Act(Action::Restore(objects.into())), summary))
}

fn yaml_value(values: &Values<'_>, raw: Raw<'_>) -> Result<Json, InputError> {
    let (text, start) = values.yaml(raw)?;
    if text.is_empty() { Ok("".into()) } else { yaml::value(&text, &start) }
}

fn merge_patch(values: &Values<'_>, text: Raw<'_>) -> Result<Json, InputError> {
    let patch = Some(yaml_value(values, text)?).filter(|patch| patch.as_map().is_some());
    patch.ok_or_else(|| {
        values.source.place(text).error("a patch is a YAML map, such as \"spec: {replicas: 3}\"")
    })
}

fn patch(values: &Values<'_>, target: Raw<'_>, text: Raw<'_>) -> Result<Summarized, InputError> {
    let (target, patch) = (values.target(target)?, merge_patch(values, text)?);
    let summary = format!("patch {target}");
    Ok((StepKind::Act(Action::Patch { target, subresource: "", patch }), summary))
}

fn set(
    values: &Values<'_>,
    target: Raw<'_>,
    path: Raw<'_>,
    value: Raw<'_>,
) -> Result<Summarized, InputError> {
    let (target, path) = (values.target(target)?, values.parsed(path, FieldPath::parse)?);
    let summary = format!("set {path} of {target}");
    Ok((StepKind::Act(Action::Set { target, path, value: yaml_value(values, value)? }), summary))
}

fn cordon(values: &Values<'_>, node: Raw<'_>, closed: bool) -> Result<Summarized, InputError> {
    let target = values.parsed(node, |name| Target::parse(&format!("node/{name}")))?;
    let unschedulable =
        Json::Map([("unschedulable", Json::from(closed.then_some(true)))].into_iter().collect());
    let action = Action::Patch { target, subresource: "", patch: map! {"spec" => unschedulable} };
    Ok((
        StepKind::Act(action),
        format!("{} {}", if closed { "cordon" } else { "uncordon" }, values.name(node)?),
    ))
}

fn behave(
    values: &Values<'_>,
    containers: format::Containers<'_>,
    behaviour: Raw<'_>,
) -> Result<Summarized, InputError> {
    let (pods, name) = match containers {
        format::Containers::Image(image) => (PodMatch::Image(values.name(image)?), image),
        format::Containers::Pods(pods) => {
            (values.parsed(pods, |text| Target::parse(text)?.into_pods())?, pods)
        }
    };
    let behaviour = values.behaviour(behaviour)?;
    Ok((StepKind::Behave(pods, behaviour), format!("make {} {behaviour:?}", values.name(name)?)))
}

fn inject(
    values: &Values<'_>,
    [controller, action, aim]: [Raw<'_>; 3],
    twist: Twist,
    place: &Place,
) -> Result<Summarized, InputError> {
    let (controller, action) = (values.name(controller)?, values.parsed(action, injected_action)?);
    if matches!(twist, Twist::Refuse(..400 | 600..)) {
        return Err(place.error("a refusal's code must be from 400 to 599"));
    }
    let summary =
        format!("inject {twist:?} into {controller}: {action} {}", values.string(aim)?.trim());
    let aim = match METHODS.contains(&action.as_str()) {
        true => Aim::Calls(Wildcard(values.name(aim)?)),
        false => Aim::Objects(values.target(aim)?),
    };
    Ok((StepKind::Inject(Injection { controller, action, aim, twist }), summary))
}

fn injected_action(action: &str) -> Result<Text, String> {
    let known = VERBS.into_iter().chain(["event", "move", "exec", "log"]).chain(METHODS);
    let found = known.clone().find(|known| *known == action);
    found
        .map(Text::from)
        .ok_or_else(|| format!("unknown verb `{action}`{}", suggest(action, known)))
}
