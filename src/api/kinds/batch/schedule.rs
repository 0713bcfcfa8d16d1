//! The form of a CronJob's schedule.

const DESCRIPTORS: [&str; 7] =
    ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];

/// The bounds of each of the five fields, and the names of its values from the lowest on.
const FIELDS: [(u64, u64, &str); 5] = [
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, ""),
    (1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    (0, 6, "sun mon tue wed thu fri sat"),
];

pub fn faults(schedule: &str) -> Vec<String> {
    let zoned = schedule.starts_with("TZ=") || schedule.starts_with("CRON_TZ=");
    let times =
        schedule.split_once(' ').filter(|_| zoned).map_or(schedule, |(_, times)| times.trim());
    let zone_fault = schedule
        .contains("TZ")
        .then(|| "cannot use TZ or CRON_TZ in schedule, use timeZone field instead".to_owned());
    parse(times).err().into_iter().chain(zone_fault).collect()
}

fn parse(schedule: &str) -> Result<(), String> {
    if let Some(period) = schedule.strip_prefix("@every ") {
        let sound = !period.contains(' ') && period.parse::<jiff::SignedDuration>().is_ok();
        return if sound { Ok(()) } else { Err(format!("failed to parse duration {schedule}")) };
    }
    if schedule.starts_with('@') {
        return if DESCRIPTORS.contains(&schedule) {
            Ok(())
        } else {
            Err(format!("unrecognized descriptor: {schedule}"))
        };
    }
    let fields = Vec::from_iter(schedule.split_whitespace());
    if fields.len() != FIELDS.len() {
        return Err(format!(
            "expected exactly 5 fields, found {}: [{}]",
            fields.len(),
            fields.join(" ")
        ));
    }
    fields.iter().zip(FIELDS).try_for_each(|(field, bounds)| {
        field
            .split(',')
            .filter(|range| !range.is_empty())
            .try_for_each(|range| parse_range(range, bounds))
    })
}

/// Reads `*`, `5`, `mon-fri`, and any of those with a step such as `/2`.
fn parse_range(text: &str, (low, high, names): (u64, u64, &str)) -> Result<(), String> {
    let number =
        |text: &str| text.parse::<u64>().map_err(|_| format!("failed to parse int from {text}"));
    let value = |text: &str| {
        let named =
            (low..).zip(names.split_whitespace()).find(|(_, name)| name.eq_ignore_ascii_case(text));
        named.map_or_else(|| number(text), |(value, _)| Ok(value))
    };
    let (range, step) = text.split_once('/').unwrap_or((text, "1"));
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let (first, last) =
        if matches!(first, "*" | "?") { (low, high) } else { (value(first)?, value(last)?) };
    match number(step)? {
        _ if first < low => {
            Err(format!("beginning of range ({first}) below minimum ({low}): {text}"))
        }
        _ if last > high => Err(format!("end of range ({last}) above maximum ({high}): {text}")),
        _ if first > last => {
            Err(format!("beginning of range ({first}) beyond end of range ({last}): {text}"))
        }
        0 => Err(format!("step of range should be a positive number: {text}")),
        _ => Ok(()),
    }
}

/// Goes by the form of the name: the answer must not depend on the zones that this machine has.
pub fn time_zone_faults(zone: &str) -> Vec<String> {
    const AREAS: &str = "Africa America Antarctica Arctic Asia Atlantic Australia Brazil Canada Chile Etc Europe Indian Mexico Pacific US";
    let is_part = |part: &str| {
        part.len() <= 14
            && part.starts_with(|first: char| first.is_ascii_uppercase())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-+".contains(&byte))
    };
    let in_area =
        zone.split_once('/').is_none_or(|(area, _)| AREAS.split(' ').any(|known| known == area));
    match zone {
        "" => vec!["timeZone must be nil or non-empty string".to_owned()],
        "Local" => vec![
            "timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones"
                .to_owned(),
        ],
        _ if in_area && zone.split('/').all(is_part) => Vec::new(),
        _ => vec![format!("unknown time zone {zone}")],
    }
}
