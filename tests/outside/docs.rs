//! The manual's examples are quoted from the files of these tests, and so are run with them.

use std::path::Path;

fn text_below(path: &Path) -> String {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| text_below(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn each_example_is_part_of_a_test() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let tested = squeeze(&text_below(&root.join("tests/outside")));
    for page in ["docs/webhooks.md", "docs/stand-ins.md"].map(|page| text_below(&root.join(page))) {
        for block in page.split("```").skip(1).step_by(2) {
            let (_language, example) = block.split_once('\n').unwrap();
            assert!(tested.contains(&squeeze(example)), "no test has:\n{example}");
        }
    }
}
