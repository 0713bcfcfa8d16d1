//! Validation as tables, and the checks that many kinds share.

use std::hash::Hash;
use std::net::IpAddr;

use rustc_hash::FxHashSet;

use self::Check::*;
use super::alike;
use crate::api::names::{self, Rule};
use crate::api::{Field, Quantity};
use crate::json::Json;

/// What must hold of which field. The name `""` stands for the object itself.
pub type Checks = &'static [(&'static str, Check)];

/// An absent field passes, unless the check says otherwise.
pub enum Check {
    /// Neither absent nor empty.
    Required,
    /// As `Required`, with a reason.
    Needed(&'static str),
    Forbidden(&'static str),
    OneOf(&'static [&'static str]),
    /// `Required`, and then `OneOf`.
    Choice(&'static [&'static str]),
    /// As `OneOf`, and an absent field counts as `""`.
    Among(&'static [&'static str]),
    Form(Rule),
    /// `Required`, and then `Form`.
    Name(Rule),
    /// As `Form`, and an absent field counts as `""`.
    Spelled(Rule),
    NonNegative,
    /// Within these bounds, or else this is wrong with it.
    Range(i64, i64, &'static str),
    Labels,
    In(Checks),
    Each(Checks),
    With(fn(Field<'_>)),
    /// As `With`, also for an absent field.
    Always(fn(Field<'_>)),
}

impl Field<'_> {
    pub(super) fn check(&self, checks: Checks) {
        for (name, check) in checks {
            let field = if name.is_empty() { *self } else { self.at(name) };
            match check {
                Required | Choice(_) | Name(_) if field.is_blank() => field.required(""),
                Needed(reason) if field.is_blank() => field.required(reason),
                Among(supported) => field.one_of(supported),
                Spelled(rule) => field.follows(*rule),
                Always(check) => check(field),
                _ if field.is_null() => {}
                Required | Needed(_) => {}
                Forbidden(reason) => field.forbidden(reason),
                OneOf(supported) | Choice(supported) => field.one_of(supported),
                Form(rule) | Name(rule) => field.follows(*rule),
                NonNegative => field.non_negative(),
                Range(low, high, fault) => {
                    field.invalid_if(!(*low..=*high).contains(&field.int()), fault)
                }
                Labels => field.labels(),
                In(checks) => field.check(checks),
                Each(checks) => field.each().for_each(|item| item.check(checks)),
                With(check) => check(field),
            }
        }
    }

    /// Whether this is absent, an empty string or an empty list.
    pub(super) fn is_blank(&self) -> bool {
        self.is_null()
            || self.as_str() == Some("")
            || self.as_list().is_some_and(<[Json]>::is_empty)
    }

    pub(super) fn invalid_if(&self, broken: bool, detail: impl std::fmt::Display) {
        if broken {
            self.invalid(detail);
        }
    }

    pub(super) fn forbidden_if(&self, broken: bool, detail: impl std::fmt::Display) {
        if broken {
            self.forbidden(detail);
        }
    }

    pub(super) fn required_if(&self, broken: bool, detail: impl std::fmt::Display) {
        if broken {
            self.required(detail);
        }
    }

    /// Reports a duplicate if `key` was seen before.
    pub(super) fn unique<T: Eq + Hash>(&self, seen: &mut FxHashSet<T>, key: T) {
        if !seen.insert(key) {
            self.duplicate();
        }
    }

    /// Requires each of these fields to mean what it does in `old`.
    pub(super) fn unchanged(&self, old: &Json, names: &[&str]) {
        for name in names {
            self.at(name).invalid_if(!alike(&self[*name], &old[*name]), "field is immutable");
        }
    }

    /// Checks the first of the `variants` that is set, and refuses the others. `what` they are a type of.
    pub(super) fn one_variant(&self, what: &str, variants: &[(&str, Checks)]) {
        let mut set =
            variants.iter().filter_map(|(name, checks)| Some((self.child(name)?, checks)));
        match set.next() {
            Some((variant, checks)) => variant.check(checks),
            None => self.required(format_args!("must specify a {what} type")),
        }
        set.for_each(|(variant, _)| {
            variant.forbidden(format_args!("may not specify more than 1 {what} type"))
        });
    }
}

pub const POSITIVE: Check = Range(1, i64::MAX, "must be greater than zero");
pub const PORT: Check = Range(1, 65535, "must be between 1 and 65535, inclusive");
pub const PROTOCOL: Check = Choice(&["SCTP", "TCP", "UDP"]);
pub const PORT_OR_NAME: Check = With(|port| match port.as_str() {
    Some(_) => port.follows(names::port_name),
    None => port.check(&[("", PORT)]),
});
pub const NON_NEGATIVE_AMOUNT: Check = With(|amount| {
    amount.invalid_if(Quantity::of(&amount).is_negative(), "must be greater than or equal to 0")
});

pub const SELECTOR: Checks = &[
    ("matchLabels", Labels),
    (
        "matchExpressions",
        Each(&[("", With(operands)), ("key", Spelled(names::qualified_name)), LABEL_VALUES]),
    ),
];
pub const LABEL_VALUES: (&str, Check) = ("values", Each(&[("", Spelled(names::label_value))]));

/// Requires a selector's expression to have as many values as its operator takes.
pub fn operands(expression: Field<'_>) {
    let values = expression.at("values");
    match expression["operator"].str() {
        "In" | "NotIn" => values
            .required_if(values.is_blank(), "must be specified when `operator` is 'In' or 'NotIn'"),
        "Exists" | "DoesNotExist" => {
            values.forbidden_if(
                !values.is_blank(),
                "may not be specified when `operator` is 'Exists' or 'DoesNotExist'",
            );
        }
        _ => expression.at("operator").invalid("not a valid selector operator"),
    }
}

/// The number in `25%`.
fn percent(value: &Json) -> Option<i64> {
    let digits = value.str().strip_suffix('%')?;
    (!digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit()))
        .then(|| digits.parse().unwrap_or(i64::MAX))
}

/// Whether a count or a percentage amounts to nothing. So does any text that is no number.
pub fn is_nothing(value: &Json) -> bool {
    percent(value).or(value.str().parse().ok()).unwrap_or(value.int()) == 0
}

pub const COUNT_OR_PERCENT: Check = With(|value| {
    let fault = "a valid percent string must be a numeric string followed by an ending '%' \
        (e.g. '1%',  or '93%', regex used for validation is '[0-9]+%')";
    value.invalid_if(value.as_str().is_some() && percent(&value).is_none(), fault);
    value.non_negative();
});
pub const AT_MOST_ALL: Check =
    With(|value| value.invalid_if(percent(&value) > Some(100), "must not be greater than 100%"));

/// Reads an address. Old fields still allow leading zeroes.
pub fn address(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let octets =
            text.split('.').map(|octet| octet.parse().ok().filter(|_| !octet.starts_with('+')));
        <[u8; 4]>::try_from(octets.collect::<Option<Vec<u8>>>()?).ok().map(IpAddr::from)
    })
}

/// The address of a block such as `10.0.0.0/8`.
pub fn block_address(text: &str) -> Option<IpAddr> {
    let (start, bits) = text.split_once('/')?;
    let bits: u8 = bits.parse().ok()?;
    address(start).filter(|start| bits <= if start.is_ipv4() { 32 } else { 128 })
}

/// Whether there are at most two addresses, and those of different families.
fn is_one_per_family(addresses: &[Option<IpAddr>]) -> bool {
    match addresses {
        [] | [_] => true,
        [Some(first), Some(second)] => first.is_ipv4() != second.is_ipv4(),
        _ => false,
    }
}

/// Requires a list to have at most one `what` of each family.
pub fn one_per_family(list: Field<'_>, what: &str, addresses: &[Option<IpAddr>]) {
    if addresses.len() > 1 && addresses.contains(&None) {
        list.report("InternalError", "Internal error", "failed to check for dual stack");
    }
    list.invalid_if(
        !is_one_per_family(addresses),
        format_args!("may specify no more than one {what} for each IP family"),
    );
}

pub fn ip(text: &str) -> Vec<String> {
    names::faults([(
        address(text).is_none(),
        "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)",
    )])
}

pub fn cidr(text: &str) -> Vec<String> {
    names::faults([(
        block_address(text).is_none(),
        "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)",
    )])
}

/// An address at which another machine could be reached.
pub fn reachable_ip(text: &str) -> Vec<String> {
    let Some(found) = address(text) else { return ip(text) };
    let link_local = match found {
        IpAddr::V4(found) => found.is_link_local(),
        IpAddr::V6(found) => found.is_unicast_link_local(),
    };
    names::faults([
        (found.is_unspecified(), &format!("may not be unspecified ({text})")),
        (found.is_loopback(), "may not be in the loopback range (127.0.0.0/8, ::1/128)"),
        (link_local, "may not be in the link-local range (169.254.0.0/16, fe80::/10)"),
    ])
}

pub fn no_backsteps(path: &str) -> Vec<String> {
    names::faults([(path.split('/').any(|part| part == ".."), "must not contain '..'")])
}

/// A path that stays below where it starts.
pub fn descending(path: &str) -> Vec<String> {
    [names::faults([(path.starts_with('/'), "must be a relative path")]), no_backsteps(path)]
        .concat()
}

/// The conditions that all kinds of recent design share.
pub fn conditions(list: Field<'_>) {
    let mut seen = FxHashSet::default();
    for condition in list.each() {
        condition.at("type").unique(&mut seen, condition["type"].text());
        condition.check(&[
            ("type", Spelled(names::qualified_name)),
            ("status", Among(&["False", "True", "Unknown"])),
            ("observedGeneration", NonNegative),
            ("lastTransitionTime", Needed("must be set")),
            ("reason", Name(reason)),
        ]);
    }
}

fn reason(text: &str) -> Vec<String> {
    let valid = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !text.ends_with([',', ':'])
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_,:".contains(&byte));
    let fault = "a condition reason must start with alphabetic character, optionally followed by a string of \
        alphanumeric characters or '_,:', and must end with an alphanumeric character or '_'";
    names::faults([(!valid, fault)])
}
