//! How soon the search finds the bugs of `tests/patterns`.

#[path = "../tests/patterns/measure.rs"]
mod measure;
#[path = "../tests/patterns/subjects/mod.rs"]
mod subjects;

fn main() {
    measure::findings();
    measure::against_uniform();
    measure::opt_in_faults();
}
