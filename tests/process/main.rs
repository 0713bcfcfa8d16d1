//! Programs as controllers, and what surrounds a controller of either kind.

mod alone;
mod children;
mod kopf;
mod surroundings;
mod verdicts;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// A folder with one scenario, `test.ron`.
struct Folder(tempfile::TempDir);

struct Said {
    status: i32,
    text: String,
}

impl Folder {
    fn with(fields: &str) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        std::fs::write(folder.path().join("test.ron"), format!("Scenario({fields})")).unwrap();
        folder
    }

    /// A scenario of the operator in [`alone`], which behaves as `manner` says.
    fn of_operator(manner: &str, fields: &str) -> Folder {
        let binary = std::env::current_exe().unwrap();
        let run = format!(
            r#"Process([{binary:?}, "alone::operator", "--exact", "--ignored", "--nocapture"])"#
        );
        let controller =
            format!(r#"Controller(name: "operator", run: {run}, env: {{"MANNER": "{manner}"}})"#);
        Folder::with(&format!("controllers: [{controller}], {fields}"))
    }

    fn of_script(script: &str, fields: &str) -> Folder {
        Folder::with(&format!(r#"controllers: [Process(["sh", "-c", {script:?}])], {fields}"#))
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path().join(file)).unwrap_or_default()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_settle"));
        command.current_dir(self.path()).args(arguments.split(' '));
        command
    }

    fn settle(&self, arguments: &str) -> Said {
        Said::by(&mut self.command(arguments))
    }
}

impl Said {
    fn by(command: &mut Command) -> Said {
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Said { status: output.status.code().unwrap(), text }
    }

    #[track_caller]
    fn expect(self, status: i32, phrases: &[&str]) -> Said {
        let says_all = phrases.iter().all(|phrase| self.text.contains(phrase));
        assert!(self.status == status && says_all, "status {}:\n{}", self.status, self.text);
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }
}
