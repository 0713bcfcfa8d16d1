//! Ways to put JSON documents together and to damage them.

use fastrand::Rng;
use kube_settle::{Json, Text};
use serde_json::json;

#[derive(Clone)]
pub enum Step {
    Key(Text),
    Index(usize),
}

/// The way to every value inside a document, each before those inside it.
pub fn places(document: &Json) -> Vec<Vec<Step>> {
    let keys = document.entries().iter().map(|(key, value)| (Step::Key(key.clone()), value));
    let items = document.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item));
    let below = |(step, value): (Step, &Json)| {
        let rests = std::iter::once(Vec::new()).chain(places(value));
        rests.map(move |rest| [vec![step.clone()], rest].concat())
    };
    keys.chain(items).flat_map(below).collect()
}

pub fn pointer(place: &[Step]) -> String {
    let part = |step: &Step| match step {
        Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
        Step::Index(index) => format!("/{index}"),
    };
    place.iter().map(part).collect()
}

pub fn at<'a>(document: &'a mut Json, place: &[Step]) -> Option<&'a mut Json> {
    place.iter().try_fold(document, |value, step| match step {
        Step::Key(key) => value.get_mut(key),
        Step::Index(index) if *index < value.items().len() => value.list_mut().get_mut(*index),
        Step::Index(_) => None,
    })
}

pub fn take(document: &mut Json, place: &[Step]) -> Option<Json> {
    let (last, above) = place.split_last()?;
    match (at(document, above)?, last) {
        (parent, Step::Key(key)) => parent.remove(key),
        (parent, Step::Index(index)) => {
            (*index < parent.items().len()).then(|| parent.list_mut().remove(*index))
        }
    }
}

/// `value` at a path such as `spec.template`, and nothing else.
pub fn nested(path: &str, value: &Json) -> Json {
    path.rsplit('.')
        .filter(|name| !name.is_empty())
        .fold(value.clone(), |value, name| json!({name: value}).into())
}

/// Lays `top` over `document`. Items with a name merge by it, and other lists are replaced.
pub fn overlay(document: &mut Json, top: &Json) {
    if top.as_map().is_some() {
        document.map_mut();
        top.entries().iter().for_each(|(key, value)| overlay(&mut document[key.as_str()], value));
    } else if top[0].get("name").and(document[0].get("name")).is_some() {
        for item in top.items() {
            match document.items().iter().position(|known| known["name"] == item["name"]) {
                Some(index) => overlay(&mut document.list_mut()[index], item),
                None => document.list_mut().push(item.clone()),
            }
        }
    } else {
        *document = top.clone();
    }
}

/// What `whole` has under the keys that `part` names: a merge patch whose lists are complete.
pub fn cut_like(whole: &Json, part: &Json) -> Json {
    match part.entries() {
        [] => whole.clone(),
        entries => Json::Map(
            entries
                .iter()
                .map(|(key, part)| (key.clone(), cut_like(&whole[key.as_str()], part)))
                .collect(),
        ),
    }
}

/// Makes one of the mistakes that people and programs make.
pub fn damage(document: &mut Json, rng: &mut Rng) {
    let Some(place) = rng.choice(places(document)) else { return };
    if rng.u8(..5) == 0 {
        take(document, &place);
        return;
    }
    let value = at(document, &place).unwrap();
    let others = match (&*value, rng.u8(..12)) {
        (_, 0) => json!([null]),
        (_, 1) => json!([7, "seven", true, ["seven"], {"seven": 7}, 1.5]),
        (Json::Str(_), _) => {
            json!(["", "", "Not Valid!", "other", "a.b", "x".repeat(70), "-1", "5%", "../up"])
        }
        (Json::Int(number), _) => json!([0, 0, -1, 1, number + 1, 101, 70000]),
        (Json::Bool(flag), _) => json!([!flag]),
        (Json::List(items), _) => json!([
            [],
            Vec::from_iter(items.iter().chain(items.first())),
            Vec::from_iter(items.iter().rev())
        ]),
        (Json::Map(_), 2..6) => {
            value["unknown"] = "field".into();
            return;
        }
        _ => json!([{}]),
    };
    *value = rng.choice(others.as_array().unwrap()).unwrap().into();
}
