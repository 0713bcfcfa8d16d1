//! From a file and its includes to one scenario for each row of its table.

use std::path::{Path, PathBuf};

use super::format::{self, Entries, Raw};
use super::source::Source;
use super::steps::Script;
use super::values::{Parameter, Values};
use super::{
    ControllerSpec, Expectation, FieldPath, InputError, Launch, Named, Place, Program, Scenario,
    StepKind, Variant, text,
};
use crate::json::Text;

const NODES_DEFAULT: usize = 3;
const NODES_MAX: usize = 10_000;
const INCLUDES_DEEP_MAX: usize = 64;

type File<'a> = (&'a Source, format::Scenario<'a>);

pub(super) fn read(main: Source) -> Result<Vec<Scenario>, InputError> {
    let mut sources = Vec::new();
    gather(main, &mut Vec::new(), &mut sources)?;
    let files: Vec<File<'_>> =
        sources.iter().map(|source| Ok((source, source.scenario()?))).collect::<Result<_, _>>()?;
    let (main, written) = files.last().expect("the file itself comes last");
    let opening = main.place_of(main.opening().0);
    if main.is_setup() {
        return Err(opening.error("a `Setup` is only there to be included by a `Scenario`"));
    }
    if written.steps.is_none() {
        return Err(opening.error("the scenario has no `steps`"));
    }
    let mut shared = Vec::new();
    for (source, written) in &files {
        shared.extend(Values::without_parameters(source).declarations(&written.parameters)?);
    }
    let plain = Values::without_parameters(main);
    let mut rows = plain.map(&written.cases, |name, raw, _| {
        let case: format::Case<'_> = main.read(raw)?;
        Ok(Row {
            name: Some(name),
            parameters: plain.declarations(&case.with)?,
            variants: case.variants,
        })
    })?;
    if rows.is_empty() {
        rows.push(Row::default());
    }
    let scenarios = rows.iter().map(|row| row.build(&files, &shared)).collect::<Result<_, _>>()?;
    require_used(
        shared.iter().chain(rows.iter().flat_map(|row| &row.parameters)).collect(),
        &opening,
    )?;
    Ok(scenarios)
}

/// Adds the files that `source` includes, each once, and then `source`.
fn gather(
    source: Source,
    trail: &mut Vec<PathBuf>,
    sources: &mut Vec<Source>,
) -> Result<(), InputError> {
    let identity = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    trail.push(source.path.clone());
    for (name, place) in Values::without_parameters(&source).names(&source.scenario()?.include)? {
        let path = text::beside(&source.path, &name);
        if trail.iter().any(|outer| identity(outer) == identity(&path)) {
            let cycle: Vec<_> =
                trail.iter().chain([&path]).map(|path| path.to_string_lossy()).collect();
            return Err(
                place.error(format!("the includes form a cycle: {}", cycle.join(" includes ")))
            );
        }
        if trail.len() > INCLUDES_DEEP_MAX {
            return Err(place.error(format!("includes nest more than {INCLUDES_DEEP_MAX} deep")));
        }
        if sources.iter().all(|known| identity(&known.path) != identity(&path)) {
            gather(Source::new(&text::read(&path, &place)?, &path), trail, sources)?;
        }
    }
    trail.pop();
    sources.push(source);
    Ok(())
}

/// A parameter that nothing uses is misspelt, here or where it should have been used.
fn require_used(parameters: Vec<&Parameter>, main: &Place) -> Result<(), InputError> {
    let is_used =
        |name: &Text| parameters.iter().any(|other| other.name == *name && other.used.get());
    match parameters
        .iter()
        .find(|parameter| parameter.place.file == main.file && !is_used(&parameter.name))
    {
        Some(Parameter { name, place, .. }) => {
            Err(place.error(format!("nothing uses `${{{name}}}`")))
        }
        None => Ok(()),
    }
}

#[derive(Default)]
struct Row<'a> {
    name: Option<Text>,
    parameters: Vec<Parameter>,
    variants: Entries<'a>,
}

impl Row<'_> {
    fn build(&self, files: &[File<'_>], shared: &[Parameter]) -> Result<Scenario, InputError> {
        let mut scenario =
            Scenario { case: self.name.clone(), nodes: NODES_DEFAULT, ..Scenario::default() };
        let parameters: Vec<_> = shared.iter().chain(&self.parameters).collect();
        let values = |source| Values { source, parameters: parameters.clone() };
        let mut script = Script::default();
        for (source, written) in files {
            add_cluster(&mut scenario, &values(source), written)?;
        }
        if scenario.is_real_time() {
            scenario.settling = super::Settling::in_real_time();
        }
        for (index, (source, written)) in files.iter().enumerate() {
            let values = values(source);
            add_judging(&mut scenario, &values, written)?;
            scenario.setup.extend(script.read(&values, &written.setup)?);
            let steps = script.read(&values, written.steps.as_deref().unwrap_or_default())?;
            if index + 1 == files.len() {
                (scenario.path, scenario.steps) = (source.path.clone(), steps);
                add_variants(&mut scenario.variants, &values, &written.variants)?;
                add_variants(&mut scenario.variants, &values, &self.variants)?;
            } else if source.is_setup()
                && !(written.variants.0.is_empty() && written.cases.0.is_empty())
            {
                return Err(source
                    .place_of(source.opening().0)
                    .error("a `Setup` has no `variants` or `cases`"));
            } else {
                scenario.setup.extend(steps);
            }
        }
        if let Some(step) =
            scenario.setup.iter().find(|step| matches!(step.kind, StepKind::Inject(_)))
        {
            return Err(step
                .place
                .error("set-up is free of faults; move `Inject` to the scenario's `steps`"));
        }
        // These come last, because they may use whatever a step remembers.
        for (source, written) in files {
            add_invariants(&mut scenario, &values(source), written, &script)?;
        }
        Ok(scenario)
    }
}

fn add_cluster(
    scenario: &mut Scenario,
    values: &Values<'_>,
    written: &format::Scenario<'_>,
) -> Result<(), InputError> {
    for raw in &written.controllers {
        let controller = controller(values, raw)?;
        if let Some(first) = scenario.controllers.iter().find(|known| known.name == controller.name)
        {
            let advice = "tell them apart with `Controller(name: \"...\", run: ...)`";
            let cause = format!(
                "there is a controller called `{}` at {} already; {advice}",
                first.name, first.place
            );
            return Err(controller.place.error(cause));
        }
        scenario.controllers.push(controller);
    }
    super::outside::add_stand_ins(&mut scenario.stand_ins, values, &written.stand_ins)?;
    if let Some(nodes) = written.nodes {
        scenario.nodes = values.count(nodes, NODES_MAX)?;
    }
    for (image, behaviour) in
        values.map(&written.images, |image, raw, _| Ok((image, values.behaviour(raw)?)))?
    {
        scenario.images.retain(|(known, _)| *known != image);
        scenario.images.push((image, behaviour));
    }
    Ok(())
}

fn add_judging(
    scenario: &mut Scenario,
    values: &Values<'_>,
    written: &format::Scenario<'_>,
) -> Result<(), InputError> {
    let (settling, given) = (&mut scenario.settling, &written.settling);
    settling.quiet = given.quiet.map_or(Ok(settling.quiet), |raw| values.period(raw))?;
    settling.horizon = given.horizon.map_or(Ok(settling.horizon), |raw| values.period(raw))?;
    settling.delay = given.delay.map_or(Ok(settling.delay), |raw| values.duration(raw))?;
    for (name, place) in values.names(&given.standing)? {
        settling.standing.push(name);
        settling.places.standing.push(place);
    }
    for (target, paths) in &given.ignore.0 {
        let paths: Vec<Raw<'_>> = values.source.read(paths)?;
        let paths = paths
            .iter()
            .map(|path| values.parsed(path, FieldPath::parse).map(|path| path.to_string()));
        let paths: Vec<String> = paths.collect::<Result<_, _>>()?;
        for path in if paths.is_empty() { vec![String::new()] } else { paths } {
            settling.ignore.push((values.target(target)?, path));
            settling.places.ignore.push(values.source.place(target));
        }
    }
    if let Some(faults) = &written.faults {
        scenario.faults = Some(values.names(faults)?);
    }
    scenario.checks.extend(values.names(&written.checks)?);
    scenario.waive.extend(values.map(&written.waive, |name, raw, place| {
        match values.string(raw)?.trim() {
            "" => Err(place.error(format!("say why `{name}` is waived"))),
            reason => Ok((name, reason.into(), place)),
        }
    })?);
    Ok(())
}

fn add_invariants(
    scenario: &mut Scenario,
    values: &Values<'_>,
    written: &format::Scenario<'_>,
    script: &Script,
) -> Result<(), InputError> {
    for (entries, sees_request) in [(&written.always, false), (&written.requests, true)] {
        let invariants = values.map(entries, |name, raw, place| {
            if scenario.always.iter().chain(&scenario.requests).any(|known| known.name == name) {
                return Err(place.error(format!("there is an invariant called `{name}` already")));
            }
            Ok(Named { name, condition: script.condition(values, raw, sees_request)? })
        })?;
        if sees_request { &mut scenario.requests } else { &mut scenario.always }.extend(invariants);
    }
    Ok(())
}

fn add_variants(
    variants: &mut Vec<Variant>,
    values: &Values<'_>,
    entries: &Entries<'_>,
) -> Result<(), InputError> {
    let added = values.map(entries, |name, raw, place| {
        let expectation = match values.source.read(raw)? {
            format::Outcome::Passes => Expectation::Passes,
            format::Outcome::Fails(check) => Expectation::Fails(values.name(check)?),
            format::Outcome::FailsUnderSearch(check) => {
                Expectation::FailsUnderSearch(values.name(check)?)
            }
        };
        Ok(Variant { name, expectation, place })
    })?;
    for variant in added {
        match variants.iter_mut().find(|known| known.name == variant.name) {
            Some(known) => *known = variant,
            None => variants.push(variant),
        }
    }
    Ok(())
}

fn controller(values: &Values<'_>, raw: Raw<'_>) -> Result<ControllerSpec, InputError> {
    let place = values.source.place(raw);
    let located = |relative: &str| {
        std::path::absolute(text::beside(&values.source.path, relative))
            .map_err(|error| place.error(error))
    };
    let last_part = |path: &Path| {
        path.file_name().map_or("operator".into(), |name| name.to_string_lossy().into())
    };
    let (name, program) = match values.source.read(raw)? {
        format::Controller::Rust(name) => (values.name(name)?, Program::Rust(values.name(name)?)),
        format::Controller::Go(folder) => {
            let folder = located(&values.string(folder)?)?;
            (last_part(&folder), Program::Go(folder))
        }
        format::Controller::Process(words) => {
            let mut command = scalars(values, &words)?;
            let program =
                command.first_mut().ok_or_else(|| place.error("`Process` needs a program"))?;
            // A bare name is looked up on the PATH.
            if program.contains('/') {
                *program = located(program)?.to_string_lossy().into();
            }
            (last_part(Path::new(program)), Program::Process(command))
        }
        format::Controller::Configured { run, name, args, env, pass_env, variant, variants } => {
            let plain = controller(values, run)?;
            return Ok(ControllerSpec {
                name: name.map_or(Ok(plain.name), |name| values.name(name))?,
                program: plain.program,
                launch: launch(values, format::Launch { args, env, pass_env, variant })?,
                variants: values.map(&variants, |name, raw, _| {
                    Ok((name, launch(values, values.source.read(raw)?)?))
                })?,
                place,
            });
        }
    };
    Ok(ControllerSpec { name, program, launch: Launch::default(), variants: Vec::new(), place })
}

fn launch(values: &Values<'_>, written: format::Launch<'_>) -> Result<Launch, InputError> {
    let passed = values.names(&written.pass_env)?.into_iter();
    let passed =
        passed.filter_map(|(name, _)| Some((name.to_string(), std::env::var(name.as_str()).ok()?)));
    let given = values.map(&written.env, |name, raw, place| {
        let value = values.scalar(raw)?;
        if name.contains(['=', '\0']) || value.contains('\0') {
            return Err(place.error(format!("`{name}` cannot be set as an environment variable")));
        }
        Ok((name.into(), value))
    })?;
    let env = passed.chain(given).collect();
    let variant = written.variant.map(|name| values.name(name)).transpose()?;
    Ok(Launch { args: scalars(values, &written.args)?, env, variant })
}

fn scalars(values: &Values<'_>, list: &[Raw<'_>]) -> Result<Vec<String>, InputError> {
    list.iter().map(|raw| values.scalar(raw)).collect()
}
