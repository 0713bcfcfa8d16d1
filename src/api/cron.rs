//! The schedules of CronJobs.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

const DESCRIPTORS: [(&str, &str); 7] = [
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * 0"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
];

/// The bounds of each of the five fields, and the names of its values from the lowest on.
const FIELDS: [(u64, u64, &str); 5] = [
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, ""),
    (1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    (0, 6, "sun mon tue wed thu fri sat"),
];

/// Marks a field that was written as `*`.
const STAR: u64 = 1 << 63;
/// A schedule that names no time in five years, such as the 30th of February, names none.
const DAYS_AHEAD_MAX: usize = 5 * 366;

#[derive(Clone, Copy, Debug)]
pub enum Schedule {
    Every(SignedDuration),
    /// The minutes, hours, days, months and weekdays, each as a set of bits.
    Calendar([u64; 5]),
}

impl Schedule {
    pub fn parse(schedule: &str) -> Result<Schedule, String> {
        if let Some(period) = schedule.strip_prefix("@every ") {
            let period = period.parse::<SignedDuration>().ok().filter(|_| !period.contains(' '));
            let period = period.ok_or_else(|| format!("failed to parse duration {schedule}"))?;
            return Ok(Schedule::Every(SignedDuration::from_secs(period.as_secs().max(1))));
        }
        if schedule.starts_with('@') {
            let known = DESCRIPTORS.iter().find(|(name, _)| *name == schedule);
            return Schedule::parse(
                known.ok_or_else(|| format!("unrecognized descriptor: {schedule}"))?.1,
            );
        }
        let fields = Vec::from_iter(schedule.split_whitespace());
        if fields.len() != FIELDS.len() {
            return Err(format!(
                "expected exactly 5 fields, found {}: [{}]",
                fields.len(),
                fields.join(" ")
            ));
        }
        let mut sets = [0; 5];
        for ((set, field), bounds) in sets.iter_mut().zip(fields).zip(FIELDS) {
            for range in field.split(',').filter(|range| !range.is_empty()) {
                *set |= parse_range(range, bounds)?;
            }
        }
        Ok(Schedule::Calendar(sets))
    }

    /// The first time after `start`.
    pub fn next(&self, start: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let [minutes, hours, days, months, weekdays] = match *self {
            Schedule::Every(period) => return start.checked_add(period).ok(),
            Schedule::Calendar(sets) => sets,
        };
        let has = |set: u64, value: i8| set & 1 << value != 0;
        let is_named = |date: &Date| {
            let (day, weekday) =
                (has(days, date.day()), has(weekdays, date.weekday().to_sunday_zero_offset()));
            // When both are restricted, either will do.
            has(months, date.month())
                && if (days | weekdays) & STAR == 0 { day || weekday } else { day && weekday }
        };
        let times = (0..24).filter(|hour| has(hours, *hour)).flat_map(|hour| {
            (0..60)
                .filter(move |minute| has(minutes, *minute))
                .map(move |minute| Time::constant(hour, minute, 0, 0))
        });
        let local = zone.to_datetime(start);
        let dates = std::iter::successors(Some(local.date()), |date| date.tomorrow().ok());
        dates
            .take(DAYS_AHEAD_MAX)
            .filter(is_named)
            .flat_map(|date| times.clone().map(move |time| date.to_datetime(time)))
            .filter(|time| *time > local)
            // A time that the clocks skip does not come.
            .filter_map(|time| {
                zone.to_timestamp(time).ok().filter(|at| zone.to_datetime(*at) == time)
            })
            .find(|at| *at > start)
    }

    /// The last time after `start` that is not after `end`.
    pub fn latest(&self, start: Timestamp, end: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let gap = end.duration_since(start).as_secs();
        let from = match self {
            Schedule::Every(period) => {
                start
                    + SignedDuration::from_secs(
                        (gap / period.as_secs() - 1).max(0) * period.as_secs(),
                    )
            }
            // Looks back no further than it must, however many times were missed.
            Schedule::Calendar(_) => (6..40)
                .map(|power| 1 << power)
                .take_while(|seconds| *seconds < gap)
                .map(|seconds| end - SignedDuration::from_secs(seconds))
                .find(|from| self.next(*from, zone).is_some_and(|at| at <= end))
                .unwrap_or(start),
        };
        std::iter::successors(self.next(from, zone), |at| self.next(*at, zone))
            .take_while(|at| *at <= end)
            .last()
    }
}

/// Reads `*`, `5`, `mon-fri`, and any of those with a step such as `/2`.
fn parse_range(text: &str, (low, high, names): (u64, u64, &str)) -> Result<u64, String> {
    let number =
        |text: &str| text.parse::<u64>().map_err(|_| format!("failed to parse int from {text}"));
    let value = |text: &str| {
        let named =
            (low..).zip(names.split_whitespace()).find(|(_, name)| name.eq_ignore_ascii_case(text));
        named.map_or_else(|| number(text), |(value, _)| Ok(value))
    };
    let (range, step) = text.split_once('/').unwrap_or((text, "1"));
    let (first, last, star) =
        match range.split_once('-').map_or((range, None), |(first, last)| (first, Some(last))) {
            ("*" | "?", _) => (low, high, STAR),
            (first, Some(last)) => (value(first)?, value(last)?, 0),
            (first, None) if text.contains('/') => (value(first)?, high, 0),
            (only, None) => (value(only)?, value(only)?, 0),
        };
    match number(step)? {
        _ if first < low => {
            Err(format!("beginning of range ({first}) below minimum ({low}): {text}"))
        }
        _ if last > high => Err(format!("end of range ({last}) above maximum ({high}): {text}")),
        _ if first > last => {
            Err(format!("beginning of range ({first}) beyond end of range ({last}): {text}"))
        }
        0 => Err(format!("step of range should be a positive number: {text}")),
        step => {
            let values = (first..=last).filter(|value| (value - first).is_multiple_of(step));
            Ok(values.fold(if step == 1 { star } else { 0 }, |set, value| set | 1 << value))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Wednesday.
    const START: &str = "2025-01-01T10:07:30Z";

    #[test]
    fn the_next_time_is_the_one_that_cron_takes() {
        for (schedule, next) in [
            ("*/15 * * * *", Some("2025-01-01T10:15:00Z")),
            ("3/20 * * * *", Some("2025-01-01T10:23:00Z")),
            ("0 9 * * mon-fri", Some("2025-01-02T09:00:00Z")),
            ("0 0 20 * sat", Some("2025-01-04T00:00:00Z")),
            ("0 0 29 feb *", Some("2028-02-29T00:00:00Z")),
            ("0 0 30 2 *", None),
            ("@monthly", Some("2025-02-01T00:00:00Z")),
            ("@every 90s", Some("2025-01-01T10:09:00Z")),
        ] {
            let found =
                Schedule::parse(schedule).unwrap().next(START.parse().unwrap(), &TimeZone::UTC);
            assert_eq!(found.map(|at| at.to_string()).as_deref(), next, "{schedule}");
        }
    }

    #[test]
    fn of_many_missed_times_the_last_is_found() {
        let (start, end) = (START.parse().unwrap(), "2035-03-04T05:06:07Z".parse().unwrap());
        for (schedule, latest) in
            [("* * * * *", "2035-03-04T05:06:00Z"), ("@every 1h", "2035-03-04T04:07:30Z")]
        {
            let found = Schedule::parse(schedule).unwrap().latest(start, end, &TimeZone::UTC);
            assert_eq!(found.unwrap().to_string(), latest);
        }
    }
}
