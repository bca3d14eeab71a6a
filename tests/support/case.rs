//! Holds a Cove program to what its comments say must happen.
//!
//! | Marker | Meaning |
//! |---|---|
//! | `// expect: TEXT` | The next line of standard output. |
//! | `// fault: TEXT` | The run faults on this line, with TEXT in the message. |
//! | `// stderr: TEXT` | Standard error contains TEXT. |
//! | `// status: N` | The exit status. It defaults to 0, or to 1 after a fault or an error. |
//! | `// error: CODE` | `cove check` reports this, starting on this line. Also `warning`, `note`. |
//! | `// flags: WORDS` | More words for `cove run`. |
//! | `// heavy` | Too slow to run with a collection at every allocation. |
//!
//! A program that runs must behave the same under collector stress, and without the optimiser.

use std::path::{Path, PathBuf};

use libtest_mimic::Failed;

use super::{Output, cove, sources};

const SEVERITIES: [&str; 3] = ["error", "warning", "note"];

/// One program, and what its markers say. A place is `file:line`.
#[derive(Default)]
pub struct Case {
    directory: PathBuf,
    /// What `cove check` is given, and what `cove run` is.
    path: String,
    target: String,
    stdout: String,
    stderr: Vec<String>,
    status: Option<i32>,
    /// A place and a part of the message.
    fault: Option<(String, String)>,
    /// Each is `severity[code] at place`.
    diagnostics: Vec<String>,
    flags: Vec<String>,
    heavy: bool,
}

impl Case {
    pub fn read(program: &Path) -> Case {
        let name = program.file_name().unwrap().to_str().unwrap();
        let (directory, path, target) = match program.is_dir() {
            true => (program, ".", "main"),
            false => (program.parent().unwrap(), name, name),
        };
        let (directory, path, target) = (directory.into(), path.into(), target.into());
        let mut case = Case { directory, path, target, ..Case::default() };
        for file in sources(program) {
            let name = file.strip_prefix(&case.directory).unwrap().display().to_string();
            for (line, number) in std::fs::read_to_string(&file).unwrap().lines().zip(1..) {
                case.read_markers(line, &format!("{name}:{number}"));
            }
        }
        case.diagnostics.sort();
        case
    }

    fn read_markers(&mut self, line: &str, place: &str) {
        for (start, _) in line.match_indices("// ") {
            let comment = &line[start + "// ".len()..];
            let (marker, text) = comment.split_once(':').unwrap_or((comment, ""));
            let text = text.strip_prefix(' ').unwrap_or(text);
            match marker {
                // The expected text may itself look like a marker.
                "expect" => return self.stdout += &format!("{text}\n"),
                "fault" => self.fault = Some((place.into(), text.into())),
                "stderr" => self.stderr.push(text.into()),
                "status" => self.status = Some(text.parse().unwrap()),
                "flags" => self.flags.extend(text.split_whitespace().map(String::from)),
                "heavy" => self.heavy = true,
                _ if SEVERITIES.contains(&marker) => {
                    let code = text.split_whitespace().next().unwrap_or_default();
                    self.diagnostics.push(format!("{marker}[{code}] at {place}"));
                }
                _ => {}
            }
        }
    }

    /// Checks the program and runs it.
    pub fn check(&self) -> Result<(), Failed> {
        self.check_diagnostics()?;
        self.check_runs()
    }

    pub fn check_diagnostics(&self) -> Result<(), Failed> {
        let checked = cove(&self.directory, &["check", &self.path]);
        let mut found: Vec<_> = reports(&checked.stderr)
            .iter()
            .map(|(kind, _, place)| format!("{kind} at {place}"))
            .collect();
        found.sort();
        if found != self.diagnostics {
            let wanted = &self.diagnostics;
            return Err(format!("expected {wanted:#?}\nfound {found:#?}\n{checked}").into());
        }
        Ok(())
    }

    fn check_runs(&self) -> Result<(), Failed> {
        let modes: &[&[&str]] = match self.has_errors() {
            true => &[&[]],
            false if self.heavy => &[&[], &["--no-optimise"]],
            false => &[&[], &["--no-optimise"], &["--stress-gc"]],
        };
        for mode in modes {
            let mut args = [&["run", &self.target], *mode].concat();
            args.extend(self.flags.iter().map(String::as_str));
            let output = cove(&self.directory, &args);
            self.judge(&output).map_err(|why| format!("cove {}: {why}", args.join(" ")))?;
        }
        Ok(())
    }

    /// Where to run it, and the words after `cove run`; unless it is heavy or does not compile.
    pub fn light_run(&self) -> Option<(&Path, Vec<&str>)> {
        let words = std::iter::once(&self.target).chain(&self.flags).map(String::as_str);
        (!self.heavy && !self.has_errors()).then(|| (&*self.directory, words.collect()))
    }

    fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.starts_with("error"))
    }

    fn judge(&self, output: &Output) -> Result<(), String> {
        let status = self.status.unwrap_or((self.has_errors() || self.fault.is_some()).into());
        if output.status != status {
            return Err(format!("expected status {status}\n{output}"));
        }
        if output.stdout != self.stdout {
            let lines = output.stdout.lines().zip(self.stdout.lines());
            let same = lines.take_while(|(found, wanted)| found == wanted).count();
            let [found, wanted] = [&output.stdout, &self.stdout].map(|text| text.lines().nth(same));
            return Err(format!("line {} is {found:?}, expected {wanted:?}", same + 1));
        }
        if let Some(text) = self.stderr.iter().find(|text| !output.stderr.contains(*text)) {
            return Err(format!("expected {text:?} on standard error\n{output}"));
        }
        if let Some((place, text)) = &self.fault {
            let is_it = |(kind, message, at): &Report| {
                *kind == "error[cove::runtime]" && message.contains(text) && at == place
            };
            if !reports(&output.stderr).iter().any(is_it) {
                return Err(format!("expected a fault at {place} with {text:?}\n{output}"));
            }
        }
        Ok(())
    }
}

/// `severity[code]`, the message, and the first place shown.
type Report<'a> = (&'a str, &'a str, &'a str);

fn reports(stderr: &str) -> Vec<Report<'_>> {
    let mut found: Vec<Report> = Vec::new();
    for line in stderr.lines() {
        if line.split_once("[cove::").is_some_and(|(word, _)| SEVERITIES.contains(&word)) {
            let (kind, message) = line.split_once(": ").unwrap();
            found.push((kind, message, ""));
        } else if let (Some(last), Some(rest)) =
            (found.last_mut(), line.trim().strip_prefix("╭─[ "))
        {
            last.2 = rest.rsplit_once(':').unwrap().0;
        }
    }
    found
}
