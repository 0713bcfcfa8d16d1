//! The form of a CronJob's schedule.

use crate::api::Schedule;

pub fn faults(schedule: &str) -> Vec<String> {
    let zoned = schedule.starts_with("TZ=") || schedule.starts_with("CRON_TZ=");
    let times =
        schedule.split_once(' ').filter(|_| zoned).map_or(schedule, |(_, times)| times.trim());
    let zone_fault = schedule
        .contains("TZ")
        .then(|| "cannot use TZ or CRON_TZ in schedule, use timeZone field instead".to_owned());
    Schedule::parse(times).err().into_iter().chain(zone_fault).collect()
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
