//! The page that `--html` writes, as a browser shows it.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::cli::{RACE, STALL, settle, with_scenario};

const MARKUP: &str = "</script><img src=x onerror=document.title=1><!--";

fn with_markup() -> tempfile::TempDir {
    with_scenario(&format!(
        r#"Scenario(steps: [
            Apply("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{__proto__: '{MARKUP}'}}}}"),
            Expect("{MARKUP}", "get('configmap/a').data == {{}}"),
        ])"#
    ))
}

fn page(folder: &Path, arguments: &[&str]) -> String {
    let (status, text) = settle(folder, &[arguments, &["--html", "page.html"]].concat());
    assert!(status < 2, "{text}");
    std::fs::read_to_string(folder.join("page.html")).unwrap()
}

/// What `script` returns in the page. It can use what `timeline.js` defines.
fn browse(folder: &Path, arguments: &[&str], script: &str) -> Value {
    let tools = include_str!("timeline.js");
    let probe = format!("<script type=module>{tools}\nanswer(() => {{ {script} }})</script>");
    std::fs::write(folder.join("page.html"), page(folder, arguments) + &probe).unwrap();
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --window-size=1440,900 --dump-dom";
    let mut chromium = Command::new("chromium");
    chromium.args(flags.split_whitespace());
    chromium.arg(format!("--user-data-dir={}", folder.join(".profile").display()));
    // Chromium refuses to start its sandbox as root.
    if std::os::unix::fs::MetadataExt::uid(&folder.metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let output = chromium.arg(folder.join("page.html")).output().unwrap();
    let dom = String::from_utf8(output.stdout).unwrap();
    let answer = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>"));
    let answer = answer.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr))).0;
    serde_json::from_str(answer).unwrap()
}

#[test]
fn a_page_needs_no_other_file_and_no_text_can_end_its_data() {
    let page = page(with_markup().path(), &["run", "."]);
    assert!(page.contains("default-src 'none'") && page.contains("onerror"));
    assert!(!["<img", "<link", "<script src", "url("].iter().any(|it| page.contains(it)));
}

#[test]
#[ignore = "needs chromium"]
fn object_text_stays_text() {
    let script = format!(
        "const markup = atob('{}');
         return [all('img').length, ...['#verdict', '#line', '#diff'].map(it => text(it).includes(markup))]",
        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, MARKUP)
    );
    assert_eq!(browse(with_markup().path(), &["run", "."], &script), json!([0, true, true, true]));
}

#[test]
#[ignore = "needs chromium"]
fn it_opens_at_the_failure_with_the_calm_run_beside_and_the_fault_marked() {
    let script = "
        const opened = [text('#steps .current .actor'), text('#steps .current').endsWith('fails'), text('#subject')];
        const faults = [all('#steps .Departure').length, all('#other .Departure').length, isPainted('Departure')];
        set('#mode', 'other');
        return [opened, faults, text('#other h2').startsWith('calm run'), all('#diff .removed').includes('  nodeName: node-1')]";
    let folder = with_scenario(RACE);
    let expected = json!([["scenario", true, "pod/web"], [1, 0, true], true, true]);
    assert_eq!(
        browse(folder.path(), &["fuzz", ".", "--runs", "20", "--fail-fast"], script),
        expected
    );
    assert_eq!(browse(folder.path(), &["replay", "findings"], script), expected);
}

#[test]
#[ignore = "needs chromium"]
fn the_slider_the_filter_and_the_keys_move_through_the_state() {
    let script = "
        const drawn = ['ReconcileBegan', 'Event', 'Write'].map(isPainted);
        set('#owned', false);
        set('#filter', 'cloneset/web');
        const alone = all('#objects .row').length;
        set('#owned', true);
        const owned = all('#objects .row').filter(row => row.startsWith('pod/')).length;
        do press('['); while (!text('#diff div').endsWith('by scenario'));
        const edit = [...all('#diff .removed'), ...all('#diff .added')].filter(row => row.includes('image')).map(row => row.split(' ').at(-1));
        set('#slider', 0);
        return [drawn, alone, owned, edit, all('#objects .row').length]";
    let seen = browse(tempfile::tempdir().unwrap().path(), &["run", STALL], script);
    assert_eq!(seen, json!([[true, true, true], 1, 1, ["web:bad", "web:good"], 0]));
}

#[test]
#[ignore = "needs chromium"]
fn fifty_thousand_steps_make_only_a_screenful_of_elements() {
    let folder = with_scenario(
        r#"Scenario(steps: [
            Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"),
            Repeat(500, [Wait("1s"), Repeat(100, [Patch("configmap/a", "data: {at: '${now} ${round}'}")])]),
            Expect("never", "false"),
        ])"#,
    );
    let script = "
        const step = () => +text('#position').split(' ')[1];
        const last = step();
        set('#slider', 25000);
        return [last, step(), all('#diff .added').length, all('main *').length]";
    let seen = browse(folder.path(), &["run", "."], script);
    let [last, middle, added, elements] = serde_json::from_value::<[u32; 4]>(seen).unwrap();
    assert!(last > 50_000 && (24_000..26_000).contains(&middle) && added > 0 && elements < 500);
}
