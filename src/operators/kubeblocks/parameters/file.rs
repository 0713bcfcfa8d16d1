//! Configuration files that have one parameter to a line.

use std::collections::BTreeSet;

use crate::operators::kubeblocks::types::FileFormat;

/// The parameter that a line sets.
fn key(line: &str) -> Option<&str> {
    let key = line.trim_start().split(['=', ' ', '\t']).next()?;
    (!key.is_empty() && !key.starts_with(['#', ';', '['])).then_some(key)
}

pub fn mentions(text: &str, parameter: &str) -> bool {
    text.lines().any(|line| key(line) == Some(parameter))
}

/// Replaces the parameter's line, or adds one at the end of the format's section.
pub fn assign(text: &str, format: &FileFormat, parameter: &str, value: &str) -> String {
    let separator = if format.format == "redis" { ' ' } else { '=' };
    let assignment = format!("{parameter}{separator}{value}");
    let header = format!("[{}]", format.ini_config.section_name);
    let mut lines: Vec<&str> = text.lines().collect();
    let mut section = 0..lines.len();
    if !format.ini_config.section_name.is_empty() {
        if !lines.iter().any(|line| line.trim() == header) {
            lines.push(&header);
        }
        let start = 1 + lines.iter().take_while(|line| line.trim() != header).count();
        section =
            start..start + lines[start..].iter().take_while(|line| !line.starts_with('[')).count();
    }
    match section.clone().rfind(|&index| key(lines[index]) == Some(parameter)) {
        Some(index) => lines[index] = &assignment,
        None => lines.insert(section.end, &assignment),
    }
    lines.join("\n") + "\n"
}

/// The parameters whose lines differ.
pub fn changed<'a>(old: &'a str, new: &'a str) -> BTreeSet<&'a str> {
    let (old, new): (BTreeSet<_>, BTreeSet<_>) = (old.lines().collect(), new.lines().collect());
    old.symmetric_difference(&new).filter_map(|line| key(line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operators::kubeblocks::types::IniConfig;

    #[test]
    fn an_assignment_stays_inside_its_section() {
        let ini_config = IniConfig { section_name: "server".to_owned() };
        let format = FileFormat { format: "ini".to_owned(), ini_config };
        let old = "[server]\nport = 1\n[client]\nport = 1\nretries=3\n";
        let new = assign(&assign(old, &format, "port", "2"), &format, "retries", "5");
        assert_eq!(new, "[server]\nport=2\nretries=5\n[client]\nport = 1\nretries=3\n");
        assert_eq!(changed(old, &new), BTreeSet::from(["port", "retries"]));
        assert_eq!(assign("", &format, "port", "2"), "[server]\nport=2\n");
    }
}
