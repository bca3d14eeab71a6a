//! Plays the debugging scenarios in this directory through each front end.
//!
//! A scenario is a program, or a package with a run named `main`, whose comments hold dialogues
//! with the debugger. `scenario.rs` describes them, and `expect.rs` what they can demand.

mod dap;
mod expect;
mod scenario;
#[path = "../support/mod.rs"]
mod support;
mod terminal;

use expect::Seen;
use libtest_mimic::{Arguments, Failed, Trial};
use scenario::{Action, Dialogue};
use support::{Project, programs, repository};
use terminal::Terminal;

/// A way to reach the debugger.
trait Driver: Sync {
    /// Launches the dialogue's program, carries out its actions, and says what came of each.
    fn play(&self, dialogue: &Dialogue) -> Result<Vec<Seen>, Failed>;

    /// Whether it can play a dialogue that is marked `// terminal only` or has `// flags:`.
    fn is_terminal(&self) -> bool {
        false
    }
}

const DRIVERS: &[(&str, &dyn Driver)] = &[
    ("terminal", &Terminal(&[])),
    ("unoptimised", &Terminal(&["--no-optimise"])),
    ("stressed", &Terminal(&["--stress-gc"])),
    ("dap", &dap::Dap),
];

fn main() {
    let root = repository("tests/scenarios");
    let mut trials = Vec::new();
    for path in programs(&root) {
        let name = path.strip_prefix(&root).unwrap().with_extension("");
        for dialogue in scenario::read(&path) {
            for &(kind, driver) in DRIVERS {
                if dialogue.is_terminal_only && !driver.is_terminal()
                    || dialogue.skipped.iter().any(|skipped| skipped == kind)
                {
                    continue;
                }
                let (name, dialogue) =
                    (format!("{kind}/{}: {}", name.display(), dialogue.title), dialogue.clone());
                trials.push(Trial::test(name, move || check(driver, &dialogue)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(driver: &dyn Driver, dialogue: &Dialogue) -> Result<(), Failed> {
    let (copy, mut dialogue) = (Project::new(&[]), dialogue.clone());
    if dialogue.has_edits() {
        copy.write(&dialogue.target, std::fs::read(dialogue.directory.join(&dialogue.target))?);
        dialogue.directory = copy.root().into();
    }
    let seen = driver.play(&dialogue)?;
    let mut story = String::new();
    for (index, step) in dialogue.steps.iter().enumerate() {
        let seen = seen.get(index).ok_or(format!("{story}the debugger has left"))?;
        if step.action != Action::Launch {
            story += &format!("> {}\n", step.command);
        }
        story += &seen.text;
        seen.check(&step.expectations).map_err(|why| format!("{story}\n{}: {why}", step.origin))?;
    }
    Ok(())
}
