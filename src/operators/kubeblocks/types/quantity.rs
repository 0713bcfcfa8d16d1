//! Amounts such as `500m` and `1Gi`.

use std::cmp::Ordering;
use std::fmt;

use k8s_openapi::apimachinery::pkg::api::resource;
use serde::{Deserialize, Serialize};

/// Compares by value, since the server respells what it stores: `1000m` comes back as `1`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Quantity(resource::Quantity);

impl Default for Quantity {
    fn default() -> Quantity {
        Quantity(resource::Quantity("0".to_owned()))
    }
}

impl Quantity {
    /// In thousandths. The schemas admit no malformed amount.
    fn millis(&self) -> i128 {
        const SUFFIXES: [(&str, f64); 15] = [
            ("Ki", (1u64 << 10) as f64),
            ("Mi", (1u64 << 20) as f64),
            ("Gi", (1u64 << 30) as f64),
            ("Ti", (1u64 << 40) as f64),
            ("Pi", (1u64 << 50) as f64),
            ("Ei", (1u64 << 60) as f64),
            ("n", 1e-9),
            ("u", 1e-6),
            ("m", 1e-3),
            ("k", 1e3),
            ("M", 1e6),
            ("G", 1e9),
            ("T", 1e12),
            ("P", 1e15),
            ("E", 1e18),
        ];
        let text = self.0.0.as_str();
        let split =
            SUFFIXES.iter().find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, *unit)));
        let (number, unit) = split.unwrap_or((text, 1.0));
        (number.parse().unwrap_or(0.0) * unit * 1e3).round() as i128
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Quantity) -> bool {
        self.millis() == other.millis()
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Quantity) -> Option<Ordering> {
        self.millis().partial_cmp(&other.millis())
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.0)
    }
}
