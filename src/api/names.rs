//! The forms that names take. Each rule lists what is wrong with a text, in the real server's words.

/// Lists the faults of a text. It allocates only if there are some.
pub type Rule = fn(&str) -> Vec<String>;

const LABEL: &str = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', \
    and must start and end with an alphanumeric character (e.g. 'my-name',  or '123-abc', \
    regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?')";
const SUBDOMAIN: &str = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, \
    '-' or '.', and must start and end with an alphanumeric character (e.g. 'example.com', \
    regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const LETTER_LABEL: &str = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', \
    start with an alphabetic character, and end with an alphanumeric character (e.g. 'my-name',  or 'abc-123', \
    regex used for validation is '[a-z]([-a-z0-9]*[a-z0-9])?')";
const WORD: &str = "must consist of alphanumeric characters, '-', '_' or '.', \
    and must start and end with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', \
    regex used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";
const LABEL_VALUE: &str = "a valid label must be an empty string or consist of alphanumeric characters, \
    '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  \
    or '12345', regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";
const CONFIG_KEY: &str = "a valid config key must consist of alphanumeric characters, '-', '_' or '.' \
    (e.g. 'key.name',  or 'KEY_NAME',  or 'key-name', regex used for validation is '[-._a-zA-Z0-9]+')";

/// The messages whose conditions hold.
pub fn faults<const N: usize>(checks: [(bool, &str); N]) -> Vec<String> {
    checks
        .into_iter()
        .filter(|(broken, _)| *broken)
        .map(|(_, message)| message.to_owned())
        .collect()
}

const OVER_63: &str = "must be no more than 63 characters";
const OVER_253: &str = "must be no more than 253 characters";

/// Whether the text is made of `ends` bytes, with `inner` ones allowed between them.
fn is_shaped(text: &str, ends: impl Fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(&ends)
        && bytes.last().is_some_and(&ends)
        && bytes.iter().all(|byte| ends(byte) || inner.contains(byte))
}

fn is_label(text: &str) -> bool {
    is_shaped(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

fn is_subdomain(text: &str) -> bool {
    text.split('.').all(is_label)
}

fn is_word(text: &str) -> bool {
    is_shaped(text, u8::is_ascii_alphanumeric, b"-_.")
}

/// An RFC 1123 label, such as a namespace or a container has.
pub fn dns_label(text: &str) -> Vec<String> {
    let message = if is_subdomain(text) { "must not contain dots" } else { LABEL };
    faults([(text.len() > 63, OVER_63), (!is_label(text), message)])
}

/// An RFC 1123 subdomain, which most objects have for a name.
pub fn dns_subdomain(text: &str) -> Vec<String> {
    faults([(text.len() > 253, OVER_253), (!is_subdomain(text), SUBDOMAIN)])
}

/// An RFC 1035 label, which starts with a letter.
pub fn dns_1035_label(text: &str) -> Vec<String> {
    let valid = is_label(text) && text.starts_with(|first: char| first.is_ascii_lowercase());
    faults([(text.len() > 63, OVER_63), (!valid, LETTER_LABEL)])
}

/// The name of a kind, such as `ReplicaSet`.
pub fn kind(text: &str) -> Vec<String> {
    let faults = dns_1035_label(&text.to_lowercase()).join(",");
    let message = format!("may have mixed case, but should otherwise match: {faults}");
    Vec::from_iter((!faults.is_empty()).then_some(message))
}

/// The key of a label or an annotation, or a finalizer: `name` or `example.com/name`.
pub fn qualified_name(text: &str) -> Vec<String> {
    let (mut found, name) = match text.split_once('/') {
        None => (Vec::new(), text),
        Some((_, name)) if name.contains('/') => {
            let prefix =
                "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("a qualified name {WORD} {prefix}")];
        }
        Some(("", name)) => (vec!["prefix part must be non-empty".to_owned()], name),
        Some((prefix, name)) => (
            dns_subdomain(prefix).iter().map(|fault| format!("prefix part {fault}")).collect(),
            name,
        ),
    };
    let checks = [
        (name.is_empty(), "must be non-empty"),
        (name.len() > 63, OVER_63),
        (!is_word(name), WORD),
    ];
    found.extend(faults(checks).iter().map(|fault| format!("name part {fault}")));
    found
}

/// The value of a label.
pub fn label_value(text: &str) -> Vec<String> {
    faults([(text.len() > 63, OVER_63), (!text.is_empty() && !is_word(text), LABEL_VALUE)])
}

/// Anything that can stand in a URL as one part of the path.
pub fn path_segment(text: &str) -> Vec<String> {
    faults([
        (text == ".", "may not be '.'"),
        (text == "..", "may not be '..'"),
        (text.contains('/'), "may not contain '/'"),
        (text.contains('%'), "may not contain '%'"),
    ])
}

/// A key of a ConfigMap or a Secret.
pub fn config_key(text: &str) -> Vec<String> {
    let valid = is_shaped(text, |byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte), b"");
    faults([
        (text.len() > 253, OVER_253),
        (!valid, CONFIG_KEY),
        (text == ".", "must not be '.'"),
        (text == "..", "must not be '..'"),
        (text.len() > 2 && text.starts_with(".."), "must not start with '..'"),
    ])
}

/// The name of an environment variable.
pub fn variable_name(text: &str) -> Vec<String> {
    let printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'=');
    faults([
        (text.is_empty(), "environment variable name must be non-empty"),
        (
            !printable,
            "a valid environment variable name must consist only of printable ASCII characters other than '='",
        ),
    ])
}

/// The name of a container's port.
pub fn port_name(text: &str) -> Vec<String> {
    let plain = is_shaped(text, |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'), b"");
    faults([
        (text.len() > 15, "must be no more than 15 characters"),
        (!plain, "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)"),
        (
            !text.bytes().any(|byte| byte.is_ascii_lowercase()),
            "must contain at least one letter (a-z)",
        ),
        (text.contains("--"), "must not contain consecutive hyphens"),
        (text.starts_with('-') || text.ends_with('-'), "must not begin or end with a hyphen"),
    ])
}

/// Applies `rule` to a `generateName`, which may end in a dash since more will follow.
pub fn prefix(rule: Rule, text: &str) -> Vec<String> {
    match text.strip_suffix('-').filter(|rest| !rest.is_empty()) {
        // The real server overwrites the character before the dash as well.
        Some(rest) => rule(&format!("{}a", &rest[..rest.floor_char_boundary(rest.len() - 1)])),
        None => rule(text),
    }
}

/// A finalizer of a built-in kind, which needs a domain unless Kubernetes itself knows it.
pub fn standard_finalizer(text: &str) -> Vec<String> {
    let known =
        text.contains('/') || matches!(text, "kubernetes" | "orphan" | "foregroundDeletion");
    faults([(!known, "name is neither a standard finalizer name nor is it fully qualified")])
}
