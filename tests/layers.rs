//! The folders of `src/` keep to the order that docs/architecture.md gives.

use std::path::{Path, PathBuf};

/// The folders in the page's table, top to bottom.
fn layers() -> Vec<String> {
    let page = std::fs::read_to_string("docs/architecture.md").unwrap();
    let cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("/` |"));
    cells.map(|(folder, _)| folder.to_owned()).collect()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

#[test]
fn every_folder_is_on_the_page() {
    for entry in
        std::fs::read_dir("src").unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir())
    {
        assert!(layers().contains(&entry.file_name().into_string().unwrap()), "{entry:?}");
    }
}

#[test]
fn a_folder_uses_only_those_above_it_and_the_operators_use_none() {
    let layers = layers();
    for (index, layer) in layers.iter().enumerate() {
        for file in sources(&Path::new("src").join(layer)) {
            let text = std::fs::read_to_string(&file).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            for used in code.flat_map(|line| line.split("crate::").skip(1)) {
                let used = used.split(|letter: char| !letter.is_alphanumeric()).next().unwrap();
                let above = used == "aside" || layers[..index].iter().any(|other| other == used);
                assert!(
                    used == layer || (above && layer != "operators"),
                    "{} uses crate::{used}",
                    file.display()
                );
            }
        }
    }
}
