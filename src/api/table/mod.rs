//! Objects as the rows that `kubectl get` prints.

mod cells;
mod columns;
mod json_path;
mod pod;

use jiff::Timestamp;

use super::resource::Resource;
use super::{Object, Version};
use crate::json::{Json, Text};

/// An object, at the time for which its ages are given.
#[derive(Clone, Copy)]
struct Row<'a> {
    object: &'a Json,
    now: Timestamp,
}

struct Column {
    name: Text,
    /// `string`, `integer`, `number`, `boolean` or `date`.
    cell_type: Text,
    format: Text,
    description: Text,
    /// Above zero, only `-o wide` shows it.
    priority: i64,
    cell: Box<dyn Fn(Row<'_>) -> Json>,
}

impl Column {
    fn new<T: Into<Json>>(name: &str, cell: impl Fn(Row<'_>) -> T + 'static) -> Column {
        let (format, description) = Default::default();
        let cell = Box::new(move |row: Row<'_>| cell(row).into());
        Column {
            name: name.into(),
            cell_type: "string".into(),
            format,
            description,
            priority: 0,
            cell,
        }
    }

    fn of_type(self, cell_type: &str) -> Column {
        Column { cell_type: cell_type.into(), ..self }
    }

    fn wide(self) -> Column {
        Column { priority: 1, ..self }
    }
}

/// A `Table` of `objects`. `attach` gives what goes with each row of the object itself.
pub fn table(
    resource: &Resource,
    objects: &[Object],
    metadata: Json,
    now: Timestamp,
    attach: impl Fn(&Object) -> Json,
) -> Json {
    let columns = if resource.kind.is_custom() {
        custom(&resource.version)
    } else {
        columns::built_in(&resource.kind.name)
    };
    let definitions = columns.iter().map(|column| {
        map! {
            "name" => &column.name,
            "type" => &column.cell_type,
            "format" => &column.format,
            "description" => &column.description,
            "priority" => column.priority,
        }
    });
    let rows = objects.iter().map(|object| {
        let mut stored = object.json().clone();
        resource.to_stored(&mut stored);
        let row = Row { object: if resource.kind.is_custom() { object } else { &stored }, now };
        map! {"cells" => Json::from_iter(columns.iter().map(|column| (column.cell)(row))), "object" => attach(object)}
    });
    map! {
        "apiVersion" => "meta.k8s.io/v1",
        "kind" => "Table",
        "metadata" => metadata,
        "columnDefinitions" => Json::from_iter(definitions),
        "rows" => Json::from_iter(rows),
    }
}

/// The name, and then the printer columns of a definition, or else the age.
fn custom(version: &Version) -> Vec<Column> {
    let mut columns = vec![columns::name()];
    columns.extend(version.definition["additionalPrinterColumns"].items().iter().map(|declared| {
        let (path, cell_type) = (declared["jsonPath"].text(), declared["type"].text());
        let cell =
            move |row: Row<'_>| typed_cell(row, &cell_type, json_path::first(row.object, &path));
        Column {
            format: declared["format"].text(),
            description: declared["description"].text(),
            priority: declared["priority"].int(),
            ..Column::new(declared["name"].str(), cell).of_type(declared["type"].str())
        }
    }));
    if columns.len() == 1 {
        columns.push(columns::age().of_type("date"));
    }
    columns
}

/// A value of another type than its column's leaves the cell empty.
fn typed_cell(row: Row<'_>, cell_type: &str, value: Option<&Json>) -> Option<Json> {
    Some(match (cell_type, value?) {
        (_, Json::Null) => return None,
        ("string", text @ Json::Str(_)) => text.clone(),
        ("string", other) => other.to_string().into(),
        ("integer", number) => number.as_i64().or(number.as_f64().map(|it| it as i64))?.into(),
        ("number", number) => number.as_f64().map(|_| number.clone())?,
        ("boolean", truth) => truth.as_bool()?.into(),
        ("date", time @ Json::Str(_)) if time.as_time().is_none() => "<invalid>".into(),
        ("date", time @ Json::Str(_)) => row.since(time).into(),
        _ => return None,
    })
}
