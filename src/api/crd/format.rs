//! The string formats that the real server checks. It lets any other format pass.

use std::net::{IpAddr, Ipv6Addr};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::compiled;

pub fn allows(format: &str, text: &str) -> bool {
    let matches =
        |source: &str| compiled::pattern(source).is_ok_and(|pattern| pattern.is_match(text));
    let uuid = |version: &str, variant: &str| {
        matches(&format!(
            "(?i)^[0-9a-f]{{8}}-?[0-9a-f]{{4}}-?{version}[0-9a-f]{{3}}-?{variant}[0-9a-f]{{3}}-?[0-9a-f]{{12}}$"
        ))
    };
    match format {
        "" => true,
        "byte" => !text.is_empty() && BASE64_STANDARD.decode(text).is_ok(),
        "date" => is_date(text),
        "date-time" | "datetime" => is_date_time(text),
        "duration" => {
            text == "0"
                || matches(
                    r"(?i)\d\s*(ns|us|µs|ms|s|m|h|d|w|nano|micro|milli|sec|min|hr|hour|day|wk|week)",
                )
        }
        "ipv4" => text.contains('.') && text.parse::<IpAddr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "cidr" => is_cidr(text),
        "mac" => {
            matches("(?i)^[0-9a-f]{2}([:-][0-9a-f]{2}){5,}$|^[0-9a-f]{4}([.][0-9a-f]{4}){2,}$")
        }
        "uri" => matches(r"^([A-Za-z][A-Za-z0-9+.-]*:|/)[^\x00-\x1f]*$"),
        "email" => matches(r"^([^<>@]*<)?[^\s@<>]+@[^\s@<>]+>?$"),
        "hostname" => is_host_name(text),
        "uuid" => uuid("[0-9a-f]", "[0-9a-f]"),
        "uuid3" => uuid("3", "[0-9a-f]"),
        "uuid4" => uuid("4", "[89ab]"),
        "uuid5" => uuid("5", "[89ab]"),
        "bsonobjectid" => matches("(?i)^[0-9a-f]{24}$"),
        "hexcolor" => matches("(?i)^#?([0-9a-f]{3}){1,2}$"),
        "ssn" => matches(r"^\d{3}[- ]\d{2}[- ]\d{4}$"),
        _ => true,
    }
}

fn is_date(text: &str) -> bool {
    text.len() == "2006-01-02".len() && jiff::civil::Date::strptime("%Y-%m-%d", text).is_ok()
}

fn is_date_time(text: &str) -> bool {
    let Some((date, time)) = text.split_once(['T', 't']) else { return false };
    // Every status write of most operators comes through here, so no pattern is looked up.
    let has_zone = time.ends_with(['Z', 'z']) || time.as_bytes().iter().rev().nth(2) == Some(&b':');
    is_date(date)
        && time.as_bytes().get(5) == Some(&b':')
        && has_zone
        && text.parse::<jiff::Timestamp>().is_ok()
}

fn is_cidr(text: &str) -> bool {
    let Some((address, length)) = text.split_once('/') else { return false };
    match (address.parse::<IpAddr>(), length.parse::<u8>()) {
        (Ok(address), Ok(length)) => length <= if address.is_ipv4() { 32 } else { 128 },
        _ => false,
    }
}

fn is_host_name(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.chars().all(|it| it.is_alphanumeric() || it == '-')
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    text.len() <= 255 && text.split('.').all(is_label)
}
