//! Amounts of resources, such as `500m` and `2Gi`.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::str::FromStr;

use smol_str::ToSmolStr;

use crate::json::{Json, Text};

const NANOS_PER_UNIT: i128 = 1_000_000_000;
const NANOS_PER_MILLI: i128 = 1_000_000;
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// An amount, exact to a billionth, which remembers the notation that it was written in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Notation {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

/// Why a text is no quantity, in the real server's words.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum QuantityError {
    #[error(
        "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
    )]
    Form,
    #[error("unable to parse numeric part of quantity")]
    Number,
    #[error("unable to parse quantity's suffix")]
    Suffix,
}

/// A quantity as written, split up.
struct Literal<'a> {
    negative: bool,
    /// Without leading zeroes.
    whole: &'a str,
    fraction: &'a str,
    notation: Notation,
    /// Of two for the binary notation, and otherwise of ten.
    power: i32,
}

impl<'a> Literal<'a> {
    fn parse(text: &'a str) -> Result<Literal<'a>, QuantityError> {
        let digits =
            |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let unsigned = |text: &'a str| text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = digits(unsigned(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), digits);
        let after_letters = suffix.trim_start_matches(|letter| "eEinumkKMGTP".contains(letter));
        if text.is_empty() || !digits(unsigned(after_letters)).1.is_empty() {
            return Err(QuantityError::Form);
        }
        let among = |suffixes: &[&str]| {
            (0..).zip(suffixes).find(|(_, known)| **known == suffix).map(|(at, _)| at)
        };
        let (notation, power) = if let Some(at) = among(&DECIMAL_SUFFIXES) {
            (Notation::Decimal, at * 3 - 9)
        } else if let Some(at) = among(&BINARY_SUFFIXES) {
            (Notation::Binary, at * 10)
        } else {
            let power = suffix.strip_prefix(['e', 'E']).and_then(|power| power.parse().ok());
            (Notation::Exponent, power.ok_or(QuantityError::Suffix)?)
        };
        let whole = whole.trim_start_matches('0');
        Ok(Literal { negative: text.starts_with('-'), whole, fraction, notation, power })
    }

    fn mantissa(&self) -> Option<i128> {
        let mut digits = self.whole.bytes().chain(self.fraction.bytes());
        digits
            .try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))
    }

    /// The value, rounded away from zero, unless it is too large.
    fn quantity(&self) -> Option<Quantity> {
        let (mut nanos, mut scale) = (self.mantissa()?, 9 - self.fraction.len() as i64);
        match self.notation {
            Notation::Binary => nanos = nanos.checked_mul(1 << self.power)?,
            _ => scale += i64::from(self.power),
        }
        let factor = u32::try_from(scale.abs()).ok().and_then(|scale| 10_i128.checked_pow(scale));
        nanos = match factor {
            _ if nanos == 0 => 0,
            _ if scale >= 0 => nanos.checked_mul(factor?)?,
            Some(factor) => divide_up(nanos, factor),
            None => 1,
        };
        if self.notation == Notation::Binary {
            nanos = nanos.min(i128::from(i64::MAX) * NANOS_PER_UNIT);
        }
        Some(Quantity {
            nanos: if self.negative { -nanos } else { nanos },
            notation: self.notation,
        })
    }

    /// The real parser keeps a text that looks canonical at a glance, even one such as `+1.500`.
    fn is_kept(&self, mantissa: i128) -> bool {
        let (whole, fraction) = (self.whole.len().max(1) as i64, self.fraction.len() as i64);
        let power = i64::from(self.power);
        if self.notation == Notation::Binary {
            return fraction == 0 && whole + power * 3 / 10 <= 14 && mantissa % 8 != 0;
        }
        let scale = power - fraction;
        whole + fraction <= 18
            && scale >= -9
            && scale % 3 == 0
            && mantissa % 1000 != 0
            && !self.whole.is_empty()
    }
}

/// Rounds away from zero.
fn divide_up(amount: i128, divisor: i128) -> i128 {
    amount / divisor + (amount % divisor).signum()
}

impl Quantity {
    /// The quantity in a field of a stored object. What is absent, or no quantity, is zero.
    pub fn of(field: &Json) -> Quantity {
        match field {
            Json::Int(units) => Quantity::from(*units),
            Json::Float(units) => units.to_string().parse().unwrap_or_default(),
            _ => field.str().parse().unwrap_or_default(),
        }
    }

    /// What the real server writes after it has read `text`.
    pub fn canonical(text: &str) -> Result<Text, QuantityError> {
        let literal = Literal::parse(text)?;
        if literal.mantissa().is_some_and(|mantissa| literal.is_kept(mantissa)) {
            return Ok(text.into());
        }
        Ok(literal.quantity().ok_or(QuantityError::Number)?.to_smolstr())
    }

    /// The amount in whole units, rounded away from zero.
    pub fn value(self) -> i64 {
        self.in_units_of(NANOS_PER_UNIT)
    }

    /// The amount in thousandths, rounded away from zero.
    pub fn milli_value(self) -> i64 {
        self.in_units_of(NANOS_PER_MILLI)
    }

    /// The amount, rounded away from zero to a thousandth.
    pub fn rounded_to_millis(self) -> Quantity {
        let nanos = divide_up(self.nanos, NANOS_PER_MILLI).saturating_mul(NANOS_PER_MILLI);
        Quantity { nanos, ..self }
    }

    pub fn is_zero(self) -> bool {
        self.nanos == 0
    }

    pub fn is_negative(self) -> bool {
        self.nanos < 0
    }

    fn in_units_of(self, nanos: i128) -> i64 {
        divide_up(self.nanos, nanos).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Quantity, QuantityError> {
        Literal::parse(text)?.quantity().ok_or(QuantityError::Number)
    }
}

impl From<i64> for Quantity {
    fn from(units: i64) -> Quantity {
        Quantity { nanos: i128::from(units) * NANOS_PER_UNIT, notation: Notation::Decimal }
    }
}

impl From<Quantity> for Json {
    fn from(quantity: Quantity) -> Json {
        Json::Str(quantity.to_smolstr())
    }
}

/// The canonical form: a whole number with the largest suffix that fits.
impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduce = |mut amount: i128, base: i128, steps_max: usize| {
            let mut steps = 0;
            while steps < steps_max && amount % base == 0 {
                (amount, steps) = (amount / base, steps + 1);
            }
            (amount, steps)
        };
        if self.is_zero() {
            return out.write_str("0");
        }
        let units = self.nanos / NANOS_PER_UNIT;
        if self.notation == Notation::Binary
            && self.nanos % NANOS_PER_UNIT == 0
            && units.abs() >= 1024
        {
            let (amount, steps) = reduce(units, 1024, BINARY_SUFFIXES.len() - 1);
            return write!(out, "{amount}{}", BINARY_SUFFIXES[steps]);
        }
        if self.notation != Notation::Exponent {
            let (amount, steps) = reduce(self.nanos, 1000, DECIMAL_SUFFIXES.len() - 1);
            return write!(out, "{amount}{}", DECIMAL_SUFFIXES[steps]);
        }
        match reduce(self.nanos, 1000, usize::MAX) {
            (amount, 3) => write!(out, "{amount}"),
            (amount, steps) => write!(out, "{amount}e{}", steps as i32 * 3 - 9),
        }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Quantity) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Quantity) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Quantity) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

/// A sum has the notation of its first term that is not zero.
impl Add for Quantity {
    type Output = Quantity;

    fn add(self, other: Quantity) -> Quantity {
        let notation = if self.is_zero() { other.notation } else { self.notation };
        Quantity { nanos: self.nanos.saturating_add(other.nanos), notation }
    }
}

impl Sub for Quantity {
    type Output = Quantity;

    fn sub(self, other: Quantity) -> Quantity {
        self.add(Quantity { nanos: other.nanos.saturating_neg(), ..other })
    }
}

impl AddAssign for Quantity {
    fn add_assign(&mut self, other: Quantity) {
        *self = *self + other;
    }
}

impl SubAssign for Quantity {
    fn sub_assign(&mut self, other: Quantity) {
        *self = *self - other;
    }
}

impl std::iter::Sum for Quantity {
    fn sum<I: Iterator<Item = Quantity>>(terms: I) -> Quantity {
        terms.fold(Quantity::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn texts_come_back_as_the_real_server_writes_them() {
        let written = "0.5 1000m 1024Mi 1.5Gi 1000 0.1Ki 12e6 1.5e3 0Gi 1.500 +1 1e-12 9999Ei";
        let read = "500m 1 1Gi 1536Mi 1k 102400m 12e6 1500 0 1.500 +1 1e-9 9223372036854775807";
        for (written, read) in written.split(' ').zip(read.split(' ')) {
            assert_eq!(Quantity::canonical(written).unwrap(), read, "{written}");
        }
    }

    #[test]
    fn a_sum_keeps_the_notation_of_its_terms() {
        let sum: Quantity =
            ["512Mi", "1.5Gi"].iter().map(|text| text.parse::<Quantity>().unwrap()).sum();
        assert_eq!((sum.to_string().as_str(), sum.value()), ("2Gi", 1 << 31));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

        #[test]
        fn any_text_is_refused_or_survives_printing(text in "[-+]?[0-9]{0,25}\\.?[0-9]{0,20}([eEinumkKMGé]{0,2}|e-?[0-9]{1,11})") {
            if let Ok(quantity) = text.parse::<Quantity>() {
                prop_assert_eq!(quantity.to_string().parse(), Ok(quantity));
                prop_assert_eq!(Quantity::canonical(&text).unwrap().parse(), Ok(quantity));
            }
        }
    }
}
