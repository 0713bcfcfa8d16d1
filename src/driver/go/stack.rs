//! Reading what Go prints about its goroutines.

use crate::driver::Output;

/// How many frames of a stack are shown.
const DEPTH: usize = 12;

/// The message and stack of the panic or fatal error in `printed`, if there is one.
pub fn panic(printed: &str) -> Option<String> {
    let (cause, start) = printed.lines().find_map(|line| {
        let cause = line.strip_prefix("panic: ").or(line.strip_prefix("fatal error: "))?;
        Some((cause, printed.find(line)?))
    })?;
    let frames = running(&printed[start..]).map(|(_, frames)| frames).unwrap_or_default();
    Some(frames.iter().fold(cause.into(), |text, frame| format!("{text}\n  in {frame}")))
}

/// From what a process printed when it was made to quit.
pub fn hang(printed: &str) -> Output {
    let (goroutine, stack) = running(printed).unwrap_or(("a goroutine".into(), Vec::new()));
    Output::Hung { culprit: goroutine, stack }
}

/// The first goroutine that is not the scheduler's own, and its frames outside the runtime.
fn running(printed: &str) -> Option<(String, Vec<String>)> {
    let mut lines = printed.lines();
    let number = lines.find_map(|line| {
        let number = line.strip_prefix("goroutine ")?.split(' ').next()?;
        (number != "0").then_some(number)
    })?;
    let mut frames = Vec::new();
    let mut function = "";
    for line in lines.take_while(|line| !line.is_empty()) {
        let Some(place) = line.strip_prefix('\t') else {
            function = line.rsplit_once('(').map_or(line, |(name, _)| name);
            function = if line.starts_with("created by ") { "" } else { function };
            continue;
        };
        let place = place.split(" +0x").next()?.split(" fp=").next()?;
        if !is_plumbing(function) {
            frames.push(format!("{function} ({})", place.rsplit('/').next()?));
        }
    }
    frames.truncate(DEPTH);
    Some((format!("goroutine {number}"), frames))
}

fn is_plumbing(function: &str) -> bool {
    let packages = ["runtime.", "runtime/", "internal/", super::module::PATH];
    matches!(function, "" | "panic") || packages.iter().any(|name| function.starts_with(name))
}
