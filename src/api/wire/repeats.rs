//! Finds the fields that JSON text gives twice, of which parsing keeps the last.

use std::fmt;

use rustc_hash::FxHashSet;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::api::limits::WARNINGS_MAX;
use crate::json::Text;

/// Their paths. Text that is not JSON has none.
pub fn repeated_fields(text: &[u8]) -> Vec<String> {
    let mut found = Vec::new();
    let scan = Scan { path: &mut String::new(), found: &mut found };
    match scan.deserialize(&mut serde_json::Deserializer::from_slice(text)) {
        Ok(()) => found,
        Err(_) => Vec::new(),
    }
}

struct Scan<'a> {
    path: &'a mut String,
    found: &'a mut Vec<String>,
}

impl<'de> DeserializeSeed<'de> for Scan<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! pass_over {
    ($($method:ident($($scalar:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $scalar)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Scan<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any JSON value")
    }

    pass_over!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (Scan { path, found }, mut index) = (self, 0);
        let length = path.len();
        loop {
            *path += &format!("[{index}]");
            let item = items.next_element_seed(Scan { path, found })?;
            path.truncate(length);
            if item.is_none() {
                return Ok(());
            }
            index += 1;
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let Scan { path, found } = self;
        let (length, mut seen) = (path.len(), FxHashSet::default());
        while let Some(name) = fields.next_key::<Text>()? {
            path.extend([if length == 0 { "" } else { "." }, &name]);
            if !seen.insert(name) && found.len() < WARNINGS_MAX {
                found.push(path.clone());
            }
            fields.next_value_seed(Scan { path, found })?;
            path.truncate(length);
        }
        Ok(())
    }
}
