//! Where judgements go: the terminal, JSON lines, a JUnit file and a timeline.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::Error;
use crate::explore::worker::Relaunch;
use crate::explore::{Isolation, Keep, Subject};
use crate::report::{Detail, Judgement, Junit, Timeline};
use crate::sim::Session;

#[derive(clap::Args)]
pub struct Output {
    /// Give each run a new process. That happens by itself when runs are seen to diverge
    #[arg(long)]
    isolate: bool,
    /// `json` prints one line for each scenario and variant
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    format: Format,
    /// Tell declared failures in full too, as is done for a single file
    #[arg(long, short, help_heading = "Output")]
    verbose: bool,
    /// Write a timeline of the runs, as one self-contained page
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    /// Write the outcomes as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    junit: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

impl Output {
    pub fn session(&self) -> Session {
        let isolation = if self.isolate { Isolation::Process } else { Isolation::Worker };
        let keep = if self.html.is_some() { Keep::History } else { Keep::Failures };
        Session { keep, ..Session::new(Relaunch::default(), isolation) }
    }

    /// Creates the files now, so that a bad path does not cost a whole campaign.
    pub fn printer(&self, subjects: &[Subject]) -> Result<Printer, Error> {
        let one_file = subjects
            .windows(2)
            .all(|pair| pair[0].setup.scenario.path == pair[1].setup.scenario.path);
        Ok(Printer {
            format: self.format,
            detail: if self.verbose || one_file { Detail::All } else { Detail::Unexpected },
            statuses: Vec::new(),
            timeline: self.html.as_deref().map(Draft::create).transpose()?,
            junit: self.junit.as_deref().map(Draft::create).transpose()?,
        })
    }
}

pub struct Printer {
    format: Format,
    detail: Detail,
    statuses: Vec<u8>,
    timeline: Option<Draft<Timeline>>,
    junit: Option<Draft<Junit>>,
}

impl Printer {
    // A closed pipe loses the text, but the exit status must still be right.
    pub fn print(&mut self, judgement: &Judgement) {
        self.statuses.push(judgement.status());
        self.timeline.iter_mut().for_each(|draft| draft.content.add(judgement));
        self.junit.iter_mut().for_each(|draft| draft.content.add(judgement));
        let _ = match self.format {
            Format::Text => write!(anstream::stdout(), "{}", judgement.to_terminal(self.detail)),
            Format::Json => writeln!(io::stdout(), "{}", judgement.to_json()),
        };
    }

    /// Writes the files, and gives the exit status.
    pub fn finish(self) -> Result<ExitCode, Error> {
        let count = |status| self.statuses.iter().filter(|other| **other == status).count();
        if self.format == Format::Text && self.statuses.len() != 1 {
            let unsure = if count(3) > 0 {
                format!(", {} could not be judged", count(3))
            } else {
                String::new()
            };
            let _ = writeln!(io::stdout(), "{} as declared, {} not{unsure}", count(0), count(1));
        }
        if let Some(draft) = self.junit {
            draft.finish(|junit, file| junit.write(file))?;
        }
        if let Some(draft) = self.timeline {
            let path = draft.finish(|timeline, file| timeline.write(file))?;
            let _ = writeln!(io::stderr(), "The timeline is in {}", path.display());
        }
        // A wrong outcome counts for more than one that could not be judged.
        let worst = self.statuses.iter().copied().filter(|status| *status != 0).min();
        Ok(ExitCode::from(worst.unwrap_or_default()))
    }

    pub fn has_failed(&self) -> bool {
        self.statuses.contains(&1)
    }
}

/// A file, and what will go in it.
struct Draft<T> {
    path: PathBuf,
    file: BufWriter<File>,
    content: T,
}

impl<T: Default> Draft<T> {
    fn create(path: &Path) -> Result<Draft<T>, Error> {
        // As in `--html scenarios/*.ron`, where the option's value was forgotten.
        if path
            .extension()
            .is_some_and(|end| ["ron", "yaml", "yml", "json"].iter().any(|it| end == *it))
        {
            return Err(
                format!("{} is named like an input; choose another name", path.display()).into()
            );
        }
        let folder = path.parent().unwrap_or(path);
        let file = std::fs::create_dir_all(folder).and_then(|()| File::create(path));
        let file = BufWriter::new(file.map_err(|error| unwritable(path, error))?);
        Ok(Draft { path: path.into(), file, content: T::default() })
    }

    fn finish(
        mut self,
        write: impl FnOnce(&T, &mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<PathBuf, Error> {
        let written = write(&self.content, &mut self.file).and_then(|()| self.file.flush());
        written.map_err(|error| unwritable(&self.path, error))?;
        Ok(self.path)
    }
}

pub fn unwritable(path: &Path, error: io::Error) -> Error {
    format!("cannot write {}: {error}", path.display()).into()
}
