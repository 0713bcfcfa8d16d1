//! Controllers' log lines, made short.

use crate::json::Json;

/// What structured loggers and controller-runtime put on every line.
const BOILERPLATE: &[&str] = &[
    "ts",
    "time",
    "timestamp",
    "logger",
    "caller",
    "stacktrace",
    "controller",
    "controllerGroup",
    "controllerKind",
    "reconcileID",
];

/// A line of JSON as `LEVEL message key=value`. Any other line stays as it is.
pub fn readable(line: &str) -> String {
    let mut json = Json::parse(line.as_bytes()).unwrap_or_default();
    let Some(message) = json.remove("msg").or_else(|| json.remove("message")) else {
        return line.into();
    };
    let level = json.remove("level").unwrap_or_default().str().to_uppercase();
    let mut fields = Vec::from_iter(json.entries());
    fields.retain(|(key, _)| !BOILERPLATE.contains(&key.as_str()));
    fields.sort_by_key(|(key, _)| key != "error");
    let fields: String = fields.iter().map(|(key, value)| format!(" {key}={value}")).collect();
    format!("{level} {}{fields}", message.str()).trim_start().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_reads_as_a_sentence_with_its_error_first() {
        let line = r#"{"level":"error","ts":1,"msg":"No luck","Web":"a","error":"gone"}"#;
        assert_eq!(readable(line), r#"ERROR No luck error="gone" Web="a""#);
        for other in ["plain", r#"{"a": 1}"#, "[1]"] {
            assert_eq!(readable(other), other);
        }
    }
}
