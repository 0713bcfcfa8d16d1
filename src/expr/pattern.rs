//! Regular expressions in Go's syntax that runs can share.

use std::sync::Arc;

use regex_automata::meta::Regex;

use crate::aside::aside;

/// A regular expression whose matching makes no `std` hash map, and so leaves a run undisturbed.
#[derive(Clone, Debug)]
pub struct Pattern(Arc<Regex>);

impl Pattern {
    pub fn new(source: &str) -> Result<Pattern, String> {
        // The lazy DFA is the one engine that fills a hash map while it matches.
        let config = Regex::config().hybrid(false);
        let build = || {
            Regex::builder().configure(config).build(&from_go(source)).map_err(|error| {
                let cause = error.syntax_error().map_or(error.to_string(), ToString::to_string);
                let cause = cause.rsplit("error: ").next().unwrap_or_default();
                format!("error parsing regexp: {cause}: `{source}`")
            })
        };
        aside(build).map(|regex| Pattern(Arc::new(regex)))
    }

    /// Whether it matches anywhere in `text`.
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// The matches that do not overlap, from the left.
    pub fn find_all<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        self.0.find_iter(text).map(|found| &text[found.range()])
    }
}

/// Rewrites what Go reads differently: its classes are ASCII, and more of its signs are literal.
fn from_go(source: &str) -> String {
    let mut out = String::new();
    let mut in_class = false;
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        let until = |end: &str| rest.find(end).map(|at| at + end.len());
        let length = match first {
            '\\' if rest.starts_with(r"\Q") => until(r"\E").unwrap_or(rest.len()),
            '\\' if [r"\p{", r"\P{", r"\x{"].iter().any(|open| rest.starts_with(open)) => {
                until("}").unwrap_or(rest.len())
            }
            '\\' => rest.chars().take(2).map(char::len_utf8).sum(),
            '[' if in_class && rest.starts_with("[:") => until(":]").unwrap_or(1),
            '[' if !in_class => ["[^]", "[]"]
                .iter()
                .find(|open| rest.starts_with(**open))
                .map_or(1, |open| open.len()),
            '{' if !in_class => until("}").filter(|end| is_count(&rest[1..end - 1])).unwrap_or(1),
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        match token {
            r"\d" => out.push_str("[[:digit:]]"),
            r"\D" => out.push_str("[[:^digit:]]"),
            r"\w" => out.push_str("[[:word:]]"),
            r"\W" => out.push_str("[[:^word:]]"),
            r"\s" => out.push_str(r"[\t\n\f\r ]"),
            r"\S" => out.push_str(r"[^\t\n\f\r ]"),
            r"\b" | r"\B" => out.extend(["(?-u:", token, ")"]),
            r"\<" | r"\>" => out.push_str(&token[1..]),
            "[" | "&" | "~" if in_class => out.extend(["\\", token]),
            "-" if in_class && (out.ends_with('-') || out.ends_with(']')) => out.push_str(r"\-"),
            "{" => out.push_str(r"\{"),
            _ => match token.strip_prefix(r"\Q") {
                Some(quoted) => out.push_str(&regex::escape(quoted.trim_end_matches(r"\E"))),
                None => out.push_str(token),
            },
        }
        in_class = if in_class { token != "]" } else { first == '[' };
    }
    out
}

/// Whether this is the inside of `{2}`, `{2,}` or `{2,5}`.
fn is_count(text: &str) -> bool {
    let (least, most) = text.split_once(',').unwrap_or((text, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}
