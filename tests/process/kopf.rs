//! The example operator, on kopf.

use crate::{Folder, Said};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/kopf/tickets.ron");

#[test]
#[ignore = "needs kopf"]
fn a_crash_makes_the_faulty_kopf_operator_issue_a_second_ticket_and_not_the_fixed_one() {
    let folder = Folder::with("steps: []");
    let mut fuzz = folder.command("fuzz --variant faulty --faults crash --fail-fast --jobs 2");
    Said::by(fuzz.arg(EXAMPLE)).expect(0, &["\"one ticket\"", "crashes", "its output:"]);
    folder.settle("replay findings --variant fixed").expect(0, &["fixed:"]);
}
