//! Files, as editors and shells save them.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::{InputError, Place};

const FILE_BYTES_MAX: u64 = 64 << 20;

/// The text of the file at `path`, which is named at `place`.
pub(super) fn read(path: &Path, place: &Place) -> Result<String, InputError> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, &error, place))?;
    if bytes.len() as u64 > FILE_BYTES_MAX {
        return Err(Place::file(path)
            .error(format!("the file is larger than {} MiB", FILE_BYTES_MAX >> 20)));
    }
    // PowerShell's `>` writes UTF-16.
    let unit: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => {
            return String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                Place::start(path).after(&String::from_utf8_lossy(valid)).error("this is not UTF-8")
            });
        }
    };
    let units: Vec<u16> = bytes.as_chunks().0.iter().map(|pair| unit(*pair)).collect();
    String::from_utf16(&units).map_err(|error| Place::file(path).error(error))
}

/// Without a byte order mark, and with plain line feeds.
pub(super) fn normalize(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// `path` itself if it is no folder; otherwise the files below it that have one of the
/// `extensions`, sorted. Hidden entries and Cargo's build folders are passed over.
pub(super) fn files(
    path: &Path,
    extensions: &[&str],
    place: &Place,
) -> Result<Vec<PathBuf>, InputError> {
    let failed = |error| unreadable(path, &error, place);
    if !path.metadata().map_err(failed)?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    for entry in path.read_dir().map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let inner = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".")
            || inner.join("CACHEDIR.TAG").exists()
        {
            continue;
        }
        // Links to folders are not followed, so that there are no cycles.
        if entry.file_type().map_err(failed)?.is_dir() {
            found.extend(files(&inner, extensions, place)?);
        } else if inner
            .extension()
            .is_some_and(|end| extensions.iter().any(|known| end.eq_ignore_ascii_case(known)))
        {
            found.push(inner);
        }
    }
    found.sort();
    Ok(found)
}

/// The path `relative`, as the file at `path` means it.
pub(super) fn beside(path: &Path, relative: &str) -> PathBuf {
    path.parent().unwrap_or(path).join(relative)
}

fn unreadable(path: &Path, error: &std::io::Error, place: &Place) -> InputError {
    let folder = path.parent().map(|folder| folder.join("."));
    let neighbours =
        folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let names = neighbours.filter_map(|entry| entry.file_name().into_string().ok());
    let hint = match path.file_name() {
        Some(name) if !path.exists() => crate::expr::suggest(&name.to_string_lossy(), names),
        _ => String::new(),
    };
    let hint = if hint.starts_with(';') { hint.as_str() } else { "" };
    place.error(format!("cannot read {}: {error}{hint}", path.display()))
}
