//! Any program, as a process that reaches the run over HTTPS. Its time is real.

mod life;
mod output;
mod proxy;

use std::path::{Path, PathBuf};

use super::{Boot, Driver, Launcher};

/// Where a pod finds the credentials of its cluster. Some clients prefer them to a kubeconfig.
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";
const CONSENT_VARIABLE: &str = "SETTLE_ALLOW_SERVICE_ACCOUNT";

pub struct Process {
    program: String,
    args: Vec<String>,
    folder: PathBuf,
    has_stand_ins: bool,
}

impl Process {
    /// `command` runs in the folder of the file `scenario`.
    pub fn new(
        command: &[String],
        scenario: &Path,
        has_stand_ins: bool,
    ) -> Result<Process, String> {
        let (program, args) = command.split_first().ok_or("`Process` needs a program")?;
        if std::env::var_os(CONSENT_VARIABLE).is_none() {
            refuse_beside(Path::new(SERVICE_ACCOUNT))?;
        }
        let folder = Path::new(".").join(scenario).with_file_name("");
        Ok(Process { program: program.clone(), args: args.to_vec(), folder, has_stand_ins })
    }
}

impl Launcher for Process {
    fn launch(&self, boot: &Boot) -> Result<Box<dyn Driver>, String> {
        match life::Life::new(self, boot) {
            Ok(life) => Ok(Box::new(life)),
            Err(cause) => Err(format!("cannot start `{}`: {cause}", self.program)),
        }
    }
}

fn refuse_beside(token: &Path) -> Result<(), String> {
    if !token.exists() {
        return Ok(());
    }
    Err(format!(
        "a program could reach a real cluster through {}; run settle in a pod with \
         `automountServiceAccountToken: false`, or set {CONSENT_VARIABLE}=1 if the program heeds KUBECONFIG",
        token.display()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_program_starts_beside_the_token_of_a_real_cluster() {
        let folder = tempfile::tempdir().unwrap();
        let token = folder.path().join("token");
        assert_eq!(refuse_beside(&token), Ok(()));
        std::fs::write(&token, "").unwrap();
        assert!(refuse_beside(&token).unwrap_err().contains("automountServiceAccountToken"));
    }
}
