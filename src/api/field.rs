//! Walks an object and collects what is wrong with it. A path is spelled out only for a fault.

use std::cell::RefCell;
use std::fmt::{self, Display};

use smol_str::ToSmolStr;

use super::{Cause, Error, names};
use crate::json::Json;

/// The faults found in one object.
#[derive(Debug, Default)]
pub struct Causes(RefCell<Vec<Cause>>);

impl Causes {
    /// The place to start from: the whole object, whose path is empty.
    pub fn root<'a>(&'a self, object: &'a Json) -> Field<'a> {
        Field { value: object, parent: None, step: Step::Name(""), causes: self }
    }

    pub fn push(&self, cause: Cause) {
        self.0.borrow_mut().push(cause);
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn any(&self, test: impl Fn(&Cause) -> bool) -> bool {
        self.0.borrow().iter().any(test)
    }

    pub fn into_vec(self) -> Vec<Cause> {
        self.0.into_inner()
    }

    /// The 422 refusal of the object `name` of a kind such as `Pod`, if there is any fault.
    pub fn into_result(self, group: &str, kind: &str, name: &str) -> Result<(), Error> {
        let causes = self.into_vec();
        if causes.is_empty() {
            return Ok(());
        }
        let lines: indexmap::IndexSet<_, rustc_hash::FxBuildHasher> =
            causes.iter().map(|cause| format!("{}: {}", cause.field, cause.message)).collect();
        let mut all = Vec::from_iter(lines.iter().map(String::as_str)).join(", ");
        if lines.len() > 1 {
            all = format!("[{all}]");
        }
        let dot = if group.is_empty() { "" } else { "." };
        let filled = |text: &str| (!text.is_empty()).then(|| Json::from(text));
        let causes = causes.into_iter().map(|cause| {
            map! {"reason" => cause.reason, "message" => cause.message, "field" => filled(&cause.field)}
        });
        Err(Error {
            details: map! {"name" => filled(name), "group" => filled(group), "kind" => kind, "causes" => Json::from_iter(causes)},
            ..Error::new(422, "Invalid", format!("{kind}{dot}{group} {name:?} is invalid: {all}"))
        })
    }
}

/// A value, and the way that led to it. It reads as its value and prints as its path.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    value: &'a Json,
    parent: Option<&'a Field<'a>>,
    step: Step<'a>,
    causes: &'a Causes,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Name(&'a str),
    Index(usize),
    Key(&'a str),
}

impl<'a> Field<'a> {
    fn step<'b>(&'b self, step: Step<'b>, value: &'b Json) -> Field<'b> {
        Field { value, parent: Some(self), step, causes: self.causes }
    }

    /// The value, for longer than this field is borrowed.
    pub fn json(&self) -> &'a Json {
        self.value
    }

    /// The field `name` below this one. It may go several levels down, as `spec.selector` does.
    pub fn at<'b>(&'b self, name: &'b str) -> Field<'b> {
        let value = match self.value.get(name) {
            None if name.as_bytes().contains(&b'.') => {
                name.split('.').fold(self.value, |value, part| &value[part])
            }
            Some(value) => value,
            None => &Json::Null,
        };
        self.step(Step::Name(name), value)
    }

    /// The field `name`, if it is there.
    pub fn child<'b>(&'b self, name: &'b str) -> Option<Field<'b>> {
        self.value
            .get(name)
            .filter(|value| !value.is_null())
            .map(|value| self.step(Step::Name(name), value))
    }

    /// `value` as if it lay at `name`, for faults that the real server reports under another path.
    pub fn named<'b>(&'b self, name: &'b str, value: &'b Json) -> Field<'b> {
        self.step(Step::Name(name), value)
    }

    /// The same path with another value.
    pub fn with(&self, value: &'a Json) -> Field<'a> {
        Field { value, ..*self }
    }

    /// The same place, with its faults going elsewhere.
    pub fn reporting_to(&self, causes: &'a Causes) -> Field<'a> {
        Field { causes, ..*self }
    }

    /// Where its faults go.
    pub fn causes(&self) -> &'a Causes {
        self.causes
    }

    /// A path that starts afresh at `name`, with the same value.
    pub fn rooted(&self, name: &'a str) -> Field<'a> {
        Field { parent: None, step: Step::Name(name), ..*self }
    }

    /// An item of a list, as in `ports[0]`.
    pub fn item(&self, index: usize) -> Field<'_> {
        self.step(Step::Index(index), &self.value[index])
    }

    /// Each item of a list.
    pub fn each(&self) -> impl Iterator<Item = Field<'_>> {
        (0..self.value.items().len()).map(|index| self.item(index))
    }

    /// An entry of a map, as in `data[key]`.
    pub fn key<'b>(&'b self, key: &'b str) -> Field<'b> {
        self.step(Step::Key(key), &self.value[key])
    }

    /// Each entry of a map, with its key.
    pub fn each_key(&self) -> impl Iterator<Item = (&str, Field<'_>)> {
        self.value
            .entries()
            .iter()
            .map(|(key, value)| (key.as_str(), self.step(Step::Key(key), value)))
    }

    /// How many faults the whole object has so far.
    pub fn fault_count(&self) -> usize {
        self.causes.0.borrow().len()
    }

    /// Records a fault of any type. `detail` may be empty.
    #[cold]
    pub fn report(&self, reason: &'static str, summary: impl Display, detail: impl Display) {
        let detail = detail.to_string();
        let colon = if detail.is_empty() { "" } else { ": " };
        let message = format!("{summary}{colon}{detail}");
        self.causes.push(Cause { reason, field: self.to_smolstr(), message });
    }

    pub fn required(&self, detail: impl Display) {
        self.report("FieldValueRequired", "Required value", detail);
    }

    pub fn forbidden(&self, detail: impl Display) {
        self.report("FieldValueForbidden", "Forbidden", detail);
    }

    /// Refuses the value.
    pub fn invalid(&self, detail: impl Display) {
        self.invalid_value(self.value, detail);
    }

    /// Refuses the field, and shows `value` in the message.
    pub fn invalid_value(&self, value: impl Into<Json>, detail: impl Display) {
        self.report("FieldValueInvalid", format_args!("Invalid value: {}", value.into()), detail);
    }

    pub fn not_supported(&self, supported: &[&str]) {
        let value = if self.is_null() { Json::from("") } else { self.value.clone() };
        let supported =
            Vec::from_iter(supported.iter().map(|value| format!("{value:?}"))).join(", ");
        let summary = format_args!("Unsupported value: {value}");
        self.report(
            "FieldValueNotSupported",
            summary,
            format_args!("supported values: {supported}"),
        );
    }

    pub fn duplicate(&self) {
        self.report("FieldValueDuplicate", format_args!("Duplicate value: {}", self.value), "");
    }

    pub fn not_found(&self) {
        self.report("FieldValueNotFound", format_args!("Not found: {}", self.value), "");
    }

    pub fn too_long(&self, bytes_max: usize) {
        self.report(
            "FieldValueTooLong",
            "Too long",
            format_args!("may not be more than {bytes_max} bytes"),
        );
    }

    pub fn too_many(&self, count: usize, count_max: usize) {
        let plural = if count_max == 1 { "" } else { "s" };
        let detail = format_args!("must have at most {count_max} item{plural}");
        self.report("FieldValueTooMany", format_args!("Too many: {count}"), detail);
    }

    /// Requires the value to be what it was.
    pub fn immutable(&self, old: &Json) {
        if self.value != old {
            self.invalid("field is immutable");
        }
    }

    /// Requires a string that is not empty, and says whether there is one.
    pub fn require(&self) -> bool {
        if self.str().is_empty() {
            self.required("");
        }
        !self.str().is_empty()
    }

    /// Requires the string, which is empty if absent, to be one of `supported`.
    pub fn one_of(&self, supported: &[&str]) {
        if !supported.contains(&self.str()) {
            self.not_supported(supported);
        }
    }

    /// Requires the string, which is empty if absent, to follow a rule of [`names`].
    pub fn follows(&self, rule: names::Rule) {
        self.text_follows(self.str(), rule);
    }

    /// Requires `text`, such as a key of this map, to follow a rule of [`names`].
    pub fn text_follows(&self, text: &str, rule: names::Rule) {
        rule(text).iter().for_each(|fault| self.invalid_value(text, fault));
    }

    pub fn non_negative(&self) {
        if self.int() < 0 {
            self.invalid("must be greater than or equal to 0");
        }
    }

    /// Requires a map of labels.
    pub fn labels(&self) {
        for (key, value) in self.entries() {
            self.text_follows(key, names::qualified_name);
            self.text_follows(value.str(), names::label_value);
        }
    }

    /// Requires a map of annotations.
    pub fn annotations(&self) {
        const BYTES_MAX: usize = 256 * 1024;
        let mut bytes = 0;
        for (key, value) in self.entries() {
            bytes += key.len() + value.str().len();
            let lower = smol_str::StrExt::to_lowercase_smolstr(key.as_str());
            names::qualified_name(&lower).iter().for_each(|fault| self.invalid_value(key, fault));
        }
        if bytes > BYTES_MAX {
            self.too_long(BYTES_MAX);
        }
    }
}

impl std::ops::Deref for Field<'_> {
    type Target = Json;

    fn deref(&self) -> &Json {
        self.value
    }
}

impl Display for Field<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let above = self.parent.map(ToString::to_string).unwrap_or_default();
        match self.step {
            Step::Name(name) if above.is_empty() => out.write_str(name),
            Step::Name(name) => write!(out, "{above}.{name}"),
            Step::Index(index) => write!(out, "{above}[{index}]"),
            Step::Key(key) => write!(out, "{above}[{key}]"),
        }
    }
}
