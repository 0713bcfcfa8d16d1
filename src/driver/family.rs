//! A program and all that it starts, which end together and never outlive this process.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use crate::driver::activity;

/// Reads lists of processes until its input ends, as it does even if this process is killed.
/// Then it kills those of the last list and their groups, and removes their home.
const KEEPER: &str = r#"
while read -r list; do members=$list; done
for member in $members; do kill -s KILL -- "-$member" "$member"; done
rm -rf -- "$0"
"#;

pub struct Family {
    program: Child,
    keeper: Keeper,
    /// The living processes that have been seen to descend from the program, and the program.
    members: BTreeSet<u32>,
}

struct Keeper(Child);

impl Family {
    /// `home` goes when the family does.
    pub fn start(command: &mut Command, home: &Path) -> io::Result<Family> {
        // Each has a group of its own, which no signal for ours reaches.
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", KEEPER]).arg(home).process_group(0);
        keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let keeper = Keeper(keeper.spawn()?);
        let program = command.process_group(0).spawn()?;
        let mut family = Family { members: BTreeSet::new(), program, keeper };
        family.enrol([family.program.id()].into());
        Ok(family)
    }

    /// How the program ended, if it has.
    pub fn ended(&mut self) -> Option<ExitStatus> {
        self.program.try_wait().ok().flatten()
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.program.wait()
    }

    /// Whether any thread of any member has work to do. Takes note of new members on the way.
    pub fn is_busy(&mut self) -> bool {
        let (mut busy, mut living) = (false, BTreeSet::from([self.program.id()]));
        let mut unvisited = self.members.clone();
        while let Some(member) = unvisited.pop_first() {
            let threads = std::fs::read_dir(format!("/proc/{member}/task"));
            for thread in threads.into_iter().flatten().flatten().map(|entry| entry.path()) {
                living.insert(member);
                busy |= activity::is_busy(&thread).unwrap_or_default();
                let children = std::fs::read_to_string(thread.join("children")).unwrap_or_default();
                let children = children.split_whitespace().filter_map(|id| id.parse::<u32>().ok());
                unvisited.extend(children.filter(|child| !living.contains(child)));
            }
        }
        self.enrol(living);
        busy
    }

    /// Any member may lead a group of its own, as `timeout` and daemons do.
    fn enrol(&mut self, members: BTreeSet<u32>) {
        if let Some(input) = self.keeper.0.stdin.as_mut().filter(|_| members != self.members) {
            let list: Vec<String> = members.iter().map(u32::to_string).collect();
            let _ = input.write_all((list.join(" ") + "\n").as_bytes());
        }
        self.members = members;
    }
}

impl Keeper {
    /// Ends its input, and waits while it does its work.
    fn dismiss(&mut self) {
        let _ = self.0.wait();
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.dismiss();
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.keeper.dismiss();
        let _ = self.program.kill();
        let _ = self.program.wait();
    }
}
