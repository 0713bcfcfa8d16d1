//! Go controllers, through the command line.

#![cfg(unix)]

mod building;
mod example;
mod subjects;

use std::path::{Path, PathBuf};
use std::process::Command;

const SETTLE: &str = env!("CARGO_BIN_EXE_settle");

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A temporary folder, in which commands run.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Project {
        Project(tempfile::tempdir().unwrap())
    }

    /// The example, as a user would have it who has not added settle's module to theirs.
    fn example() -> Project {
        let project = Project::new();
        project.command("cp -R").arg(in_repository("examples/go/.")).arg(".").says(0, &[]);
        project
            .command("go mod edit -droprequire=kube-settle/settle -dropreplace=kube-settle/settle")
            .says(0, &[]);
        project
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }

    fn write(&self, file: &str, text: &str) -> &Project {
        std::fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        std::fs::write(self.path(file), text).unwrap();
        self
    }

    /// The settle under test is first on its PATH.
    fn command(&self, line: &str) -> Command {
        let path = std::env::var_os("PATH").unwrap();
        let folders = [Path::new(SETTLE).parent().unwrap().to_owned()];
        let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&path)));
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.0).env("PATH", path.unwrap());
        command
    }
}

trait Says {
    /// Runs it, and returns all that it printed.
    fn says(&mut self, status: i32, phrases: &[&str]) -> String;
}

impl Says for Command {
    #[track_caller]
    fn says(&mut self, status: i32, phrases: &[&str]) -> String {
        let output = self.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let says_all = phrases.iter().all(|phrase| text.contains(phrase));
        assert!(output.status.code() == Some(status) && says_all, "{}:\n{text}", output.status);
        text
    }
}
