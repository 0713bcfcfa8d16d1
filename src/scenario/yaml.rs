//! YAML and JSON, read as kubectl reads them.
//!
//! kubectl's YAML is version 1.1 with quirks of its own, which no Rust library has all of. So the
//! library gives us events, and the meaning of scalars and merge keys is decided here.

use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::FxHashMap;
use serde_saphyr::granit_parser::{Event, Marker, Options, Parser, ScalarStyle, StrInput, Tag};

use super::{InputError, Place};
use crate::json::{Json, Text};

const DEPTH_MAX: usize = 100;
const VALUES_MAX: usize = 5_000_000;

pub(super) struct Document {
    pub json: Json,
    pub place: Place,
    /// Where each entry of a top-level `items` begins, if that is known.
    pub items: Vec<Place>,
}

/// The documents of `text`, which begins at `start`. Empty ones are left out.
pub(super) fn documents(text: &str, start: &Place) -> Result<Vec<Document>, InputError> {
    if let Some(documents) = json_stream(text, start) {
        return Ok(documents);
    }
    let mut options = Options::default();
    options.set_emit_comments(false);
    let events = Parser::new_from_str_with_options(text, options);
    let mut reader = Reader {
        events,
        start,
        anchors: FxHashMap::default(),
        values: 0,
        deepest: 0,
        items: Vec::new(),
    };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(documents),
            (event, marker) if event.is_node() => {
                let json = reader.value(event, marker, 0, false)?;
                let items = std::mem::take(&mut reader.items);
                documents.extend((!json.is_null()).then(|| Document {
                    json,
                    place: reader.place(marker),
                    items,
                }));
            }
            _ => {}
        }
    }
}

/// The one value that `text` holds.
pub(super) fn value(text: &str, start: &Place) -> Result<Json, InputError> {
    match &documents(text, start)?[..] {
        [] => Ok(Json::Null),
        [only] => Ok(only.json.clone()),
        [_, second, ..] => {
            Err(second.place.error("expected one YAML document, but here is a second"))
        }
    }
}

/// JSON objects one after another, as `jq` writes them. `None` leaves the text to the YAML parser.
fn json_stream(text: &str, start: &Place) -> Option<Vec<Document>> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Json>();
    let (mut documents, mut place, mut placed) = (Vec::new(), start.clone(), 0);
    while let Some(offset) = text[stream.byte_offset()..].find(|sign: char| !sign.is_whitespace()) {
        let begin = stream.byte_offset() + offset;
        (place, placed) = (place.after(&text[placed..begin]), begin);
        let json = stream.next()?.ok().filter(|json| json.as_map().is_some())?;
        documents.push(Document {
            json: with_whole_numbers(&json, 0)?,
            place: place.clone(),
            items: Vec::new(),
        });
    }
    Some(documents)
}

/// `None` if it nests too deeply.
fn with_whole_numbers(json: &Json, depth: usize) -> Option<Json> {
    let inner = |json| with_whole_numbers(json, depth + 1);
    match json {
        _ if depth > DEPTH_MAX => None,
        Json::Float(value) => Some(number(*value)),
        Json::List(items) => items.iter().map(inner).collect(),
        Json::Map(map) => map
            .entries()
            .iter()
            .map(|(key, value)| Some((key.clone(), inner(value)?)))
            .collect::<Option<_>>()
            .map(Json::Map),
        _ => Some(json.clone()),
    }
}

/// What an alias stands for, and how much it adds towards the limits.
struct Anchored {
    json: Json,
    values: usize,
    height: usize,
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    start: &'a Place,
    anchors: FxHashMap<usize, Anchored>,
    values: usize,
    /// The greatest depth within the value that is being read.
    deepest: usize,
    items: Vec<Place>,
}

impl<'a> Reader<'a> {
    fn place(&self, marker: Marker) -> Place {
        self.start.within(marker.line(), marker.col() + 1)
    }

    fn next(&mut self) -> Result<(Event<'a>, Marker), InputError> {
        match self.events.next() {
            Some(Ok((event, span))) => Ok((event, span.start)),
            Some(Err(error)) => {
                Err(self.place(*error.marker()).error(format!("bad YAML: {}", error.info())))
            }
            None => Err(self.start.error("bad YAML: it ends too early")),
        }
    }

    fn count(&mut self, values: usize, depth: usize, marker: Marker) -> Result<(), InputError> {
        self.values += values;
        self.deepest = self.deepest.max(depth);
        let cause = match (self.values > VALUES_MAX, depth > DEPTH_MAX) {
            (true, _) => format!("there are more than {VALUES_MAX} values, with aliases expanded"),
            (_, true) => format!("values nest more than {DEPTH_MAX} levels deep"),
            _ => return Ok(()),
        };
        Err(self.place(marker).error(cause))
    }

    fn value(
        &mut self,
        event: Event<'a>,
        marker: Marker,
        depth: usize,
        is_items: bool,
    ) -> Result<Json, InputError> {
        let (anchor, values_before) = (event.anchor_id(), self.values);
        let deepest_outside = std::mem::take(&mut self.deepest);
        self.count(1, depth, marker)?;
        let json = match event {
            Event::Scalar { value, style, tag, .. } => scalar(&value, style, tag.as_deref())
                .map_err(|cause| self.place(marker).error(cause))?,
            Event::SequenceStart { .. } => self.list(depth, is_items)?,
            Event::MappingStart { .. } => self.map(depth)?,
            alias => {
                let Some(anchored) = alias.alias_id().and_then(|id| self.anchors.get(&id)) else {
                    return Err(self
                        .place(marker)
                        .error("bad YAML: an anchor's value contains itself"));
                };
                let json = anchored.json.clone();
                self.count(anchored.values, depth + anchored.height, marker)?;
                json
            }
        };
        if let Some(id) = anchor {
            let (values, height) = (self.values - values_before, self.deepest - depth);
            self.anchors.insert(id, Anchored { json: json.clone(), values, height });
        }
        self.deepest = self.deepest.max(deepest_outside);
        Ok(json)
    }

    fn list(&mut self, depth: usize, is_items: bool) -> Result<Json, InputError> {
        let mut items = Vec::new();
        loop {
            let (event, marker) = self.next()?;
            if !event.is_node() {
                return Ok(items.into());
            }
            if is_items {
                self.items.push(self.place(marker));
            }
            items.push(self.value(event, marker, depth + 1, false)?);
        }
    }

    /// Of two entries with one key the later wins, whether or not it was merged in.
    fn map(&mut self, depth: usize) -> Result<Json, InputError> {
        let mut entries: Vec<(Text, Json)> = Vec::new();
        loop {
            let (event, marker) = self.next()?;
            if !event.is_node() {
                return Ok(Json::Map(entries.into()));
            }
            let merges = event.scalar().is_some_and(|(key, style)| key == "<<" && style.is_plain());
            let key = match self.value(event, marker, depth + 1, false)? {
                Json::Str(key) => key,
                Json::Map(_) => return Err(self.place(marker).error(TEMPLATE)),
                Json::List(_) | Json::Null => {
                    return Err(self.place(marker).error("bad YAML: a key must be a string"));
                }
                other => other.to_string().into(),
            };
            let (event, marker) = self.next()?;
            let value = self.value(event, marker, depth + 1, depth == 0 && key == "items")?;
            if !merges {
                entries.push((key, value));
                continue;
            }
            for merged in value.as_list().unwrap_or(std::slice::from_ref(&value)).iter().rev() {
                let map = merged
                    .as_map()
                    .ok_or_else(|| self.place(marker).error("bad YAML: `<<` merges only maps"))?;
                entries.extend_from_slice(map.entries());
            }
        }
    }
}

const TEMPLATE: &str = "bad YAML: a key must be a string. If this is a template, render it first";

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Json, String> {
    match tag
        .map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default())
        .as_deref()
    {
        None if style.is_plain() => plain(text),
        Some("int" | "float" | "bool" | "null") => plain(text),
        Some("binary") => {
            let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
            Ok(String::from_utf8_lossy(&bytes.map_err(|_| "bad YAML: `!!binary` needs base64")?)
                .as_ref()
                .into())
        }
        _ => Ok(text.into()),
    }
}

fn plain(text: &str) -> Result<Json, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            false.into()
        }
        _ if matches!(
            text.trim_start_matches(['+', '-']),
            ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN"
        ) =>
        {
            return Err(format!("JSON has no number {text}"));
        }
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            let digits = text.replace('_', "");
            let float = || digits.parse().ok().filter(|value: &f64| value.is_finite()).map(number);
            integer(&digits).map(Json::Int).or_else(float).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    })
}

/// An integer as Go writes one in source code.
fn integer(text: &str) -> Option<i64> {
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let signed_again = digits.starts_with(['+', '-']);
    i64::from_str_radix(&format!("{sign}{digits}"), radix).ok().filter(|_| !signed_again)
}

/// On its way to the server `1.0` becomes `1`.
fn number(value: f64) -> Json {
    let is_whole = value.fract() == 0.0 && value.abs() < i64::MAX as f64;
    if is_whole { Json::Int(value as i64) } else { Json::Float(value) }
}
