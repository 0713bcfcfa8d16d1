//! Findings, and the files that keep them.

use std::hash::Hasher;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::job::{Broken, Plan, SubjectId};
use super::trace::{Role, Trace};
use crate::check::Probe;
use crate::choice::Departure;
use crate::json::Text;
use crate::scenario::{InputError, Place};

const VERSION: u32 = 1;

/// What it takes to see a failure again. This is the saved form.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    version: u32,
    /// In a file, relative to that file.
    pub scenario: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<Text>,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub variant: Text,
    pub check: Text,
    pub cause: String,
    /// A link to where the bug is tracked. A known finding does not fail a test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<String>,
    #[serde(default)]
    pub entropy: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe: Option<Probe>,
    pub departures: Vec<Departure>,
    /// Where it was read from or saved to.
    #[serde(skip)]
    pub file: Option<PathBuf>,
}

/// A failure that was seen, with its story.
#[derive(Clone, Serialize, Deserialize)]
pub struct Found {
    pub finding: Finding,
    pub broken: Broken,
    pub trace: Option<Trace>,
    /// The first run of the campaign that showed it, from 1, and how many did.
    pub first_run: u64,
    pub runs: u64,
}

impl Found {
    /// Saves the finding. With `output`, what the controllers printed goes in a file beside it.
    pub fn save(&mut self, folder: &Path, output: bool) -> std::io::Result<()> {
        self.finding.save(folder)?;
        let Some(file) = self.finding.output_file().filter(|_| output) else { return Ok(()) };
        let lines = self.trace.iter().flat_map(|trace| &trace.lines);
        let printed = lines.filter(|line| matches!(line.role, Role::Log | Role::Life));
        let text = printed.map(|line| format!("{:>5}  {}  {}\n", line.step, line.actor, line.text));
        std::fs::write(file, text.collect::<String>())
    }
}

impl Finding {
    /// Where a program's output is kept.
    pub fn output_file(&self) -> Option<PathBuf> {
        self.file.as_ref().map(|file| file.with_extension("log"))
    }

    pub fn new(subject: SubjectId, broken: &Broken, plan: Plan) -> Finding {
        let (SubjectId { scenario, case, variant }, Plan { entropy, departures, probe, .. }) =
            (subject, plan);
        let (check, cause) = (broken.check.clone(), broken.cause.clone());
        Finding {
            version: VERSION,
            scenario,
            case,
            variant,
            check,
            cause,
            known: None,
            entropy,
            probe,
            departures,
            file: None,
        }
    }

    pub fn subject(&self) -> SubjectId {
        SubjectId {
            scenario: self.scenario.clone(),
            case: self.case.clone(),
            variant: self.variant.clone(),
        }
    }

    pub fn is_of(&self, subject: &SubjectId) -> bool {
        (&self.case, &self.variant) == (&subject.case, &subject.variant)
            && absolute(&self.scenario) == absolute(&subject.scenario)
    }

    /// Whether both are taken to have one cause. What fails with no departure at all is not the
    /// bug that needed some, whatever its symptom.
    pub fn is_like(&self, other: &Finding) -> bool {
        self.identity() == other.identity()
    }

    fn identity(&self) -> [&str; 3] {
        [&self.check, &self.cause, if self.departures.is_empty() { "calm" } else { "" }]
    }

    pub fn shares_run(&self, other: &Finding) -> bool {
        (self.entropy, self.probe, &self.departures)
            == (other.entropy, other.probe, &other.departures)
    }

    pub fn is_calm(&self) -> bool {
        self.entropy == 0 && self.probe.is_none() && self.departures.is_empty()
    }

    pub fn plan(&self) -> Plan {
        Plan {
            entropy: self.entropy,
            departures: self.departures.clone(),
            noise: None,
            probe: self.probe,
        }
    }

    /// What sets its run apart from the calm one, in words.
    pub fn circumstances(&self) -> Vec<String> {
        self.probe
            .iter()
            .map(ToString::to_string)
            .chain(self.departures.iter().map(ToString::to_string))
            .collect()
    }

    pub fn load(file: &Path) -> Result<Finding, InputError> {
        #[derive(Deserialize)]
        #[serde(rename = "Finding")]
        struct Header {
            version: u32,
        }

        let place = |line, column| Place { file: file.display().to_string().into(), line, column };
        let text = std::fs::read_to_string(file).map_err(|error| place(0, 0).error(error))?;
        let text = text.trim_start_matches('\u{feff}');
        let refuse = |error: ron::error::SpannedError| {
            place(error.span.start.line as u32, error.span.start.col as u32).error(error.code)
        };
        let Header { version } = options().from_str(text).map_err(refuse)?;
        if version > VERSION {
            return Err(place(0, 0).error(format!(
                "this finding has format version {version}, and needs a newer settle"
            )));
        }
        let finding: Finding = options().from_str(text).map_err(refuse)?;
        // A scenario given as text has no file, so the way up is taken by hand.
        let mut scenario = absolute(file).with_file_name("");
        for part in finding.scenario.components() {
            match part {
                Component::ParentDir => _ = scenario.pop(),
                part => scenario.push(part),
            }
        }
        let scenario = relative(&scenario, Path::new("."));
        Ok(Finding { scenario, file: Some(file.to_owned()), ..finding })
    }

    /// The saved findings in a folder and those in it. None if it does not exist.
    pub fn load_all(folder: &Path) -> Result<Vec<Finding>, InputError> {
        let mut entries: Vec<_> =
            std::fs::read_dir(folder).into_iter().flatten().flatten().collect();
        entries.sort_by_key(std::fs::DirEntry::file_name);
        let mut findings = Vec::new();
        for entry in entries {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                findings.extend(Finding::load_all(&entry.path())?);
            } else if Finding::is_file(&entry.path()) {
                findings.push(Finding::load(&entry.path())?);
            }
        }
        Ok(findings)
    }

    fn is_file(path: &Path) -> bool {
        path.to_string_lossy().ends_with(".finding.ron")
    }

    /// Saves it under a name that follows from its cause, so that the folders of shards merge by copying.
    fn save(&mut self, folder: &Path) -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        let saved = Finding { scenario: relative(&self.scenario, folder), ..self.clone() };
        let file = folder.join(saved.file_name());
        let style = ron::ser::PrettyConfig::new().struct_names(false).depth_limit(2);
        let body = options().to_string_pretty(&saved, style).map_err(std::io::Error::other)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(
            draft,
            "// See it again with `settle replay`. To mark it as known, add `known: \"<link>\",`.\nFinding{body}"
        )?;
        draft.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        draft.persist(&file)?;
        self.file = Some(file);
        Ok(())
    }

    fn file_name(&self) -> String {
        let stem = self.scenario.file_stem().unwrap_or_default().to_string_lossy();
        let parts = [&*stem, self.case.as_deref().unwrap_or_default(), &self.variant, &self.check];
        let words = parts
            .iter()
            .flat_map(|part| part.split(|letter: char| !letter.is_ascii_alphanumeric()));
        let title: String = words
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("-")
            .chars()
            .take(120)
            .collect();
        let folder =
            self.scenario.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let mut hasher = rustc_hash::FxHasher::default();
        parts
            .into_iter()
            .chain([&*folder])
            .chain(self.identity())
            .for_each(|part| hasher.write(part.as_bytes()));
        format!("{title}-{:08x}.finding.ron", hasher.finish() as u32)
    }
}

fn options() -> ron::Options {
    ron::Options::default().with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME)
}

fn absolute(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

/// The way to `path` from `folder`.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    let (path, folder) = (absolute(path), absolute(folder));
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    folder
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(path.components().skip(shared))
        .collect()
}
