//! Finds the peers, and times commands.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// A command line, and the file that it reads as standard input.
#[derive(Clone, Debug)]
pub struct Job {
    words: Vec<OsString>,
    input: Option<PathBuf>,
}

/// The best time of a job, and what it printed.
#[derive(Clone)]
pub struct Timing {
    pub time: Duration,
    pub output: String,
}

pub struct Bench {
    /// The rows to measure. None means all.
    pub names: Vec<String>,
    pub cove: Job,
    pub lua: Option<Job>,
    pub luajit: Option<Job>,
    pub python: Option<Job>,
    pub runs: u32,
    scratch: TempDir,
}

impl Job {
    fn new(program: impl AsRef<OsStr>) -> Job {
        Job { words: vec![program.as_ref().into()], input: None }
    }

    /// This job with one more argument.
    pub fn arg(&self, word: impl AsRef<OsStr>) -> Job {
        let mut job = self.clone();
        job.words.push(word.as_ref().into());
        job
    }

    pub fn reading(self, input: &Path) -> Job {
        Job { input: Some(input.into()), ..self }
    }

    /// Runs a program that measures itself, and prints so many numbers.
    pub fn figures<const N: usize>(&self) -> Outcome<[f64; N]> {
        let output = self.run()?.output;
        let figures: Vec<_> =
            output.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        Ok(figures.try_into().map_err(|_| format!("expected {N} numbers in {output:?}"))?)
    }

    pub fn run(&self) -> Outcome<Timing> {
        let input =
            self.input.as_ref().map(File::open).transpose()?.map_or(Stdio::null(), Stdio::from);
        let start = Instant::now();
        let finished = Command::new(&self.words[0]).args(&self.words[1..]).stdin(input).output()?;
        let time = start.elapsed();
        if !finished.status.success() {
            let said = String::from_utf8_lossy(&finished.stderr);
            return Err(format!("{:?} ended with {}\n{said}", self.words, finished.status).into());
        }
        Ok(Timing { time, output: String::from_utf8(finished.stdout)? })
    }
}

impl Bench {
    pub fn new(runs: u32) -> Outcome<Bench> {
        let peer = |name: &str, probe: [&str; 2]| {
            let answer = Job::new(name).arg(probe[0]).arg(probe[1]).run();
            answer.inspect_err(|_| println!("`{name}` is missing, and is skipped.\n")).ok()
        };
        let lua = |name| peer(name, ["-e", "return"]).map(|_| Job::new(name));
        // The interpreter itself, so that no wrapper script counts towards its start-up.
        let python = peer("python3", ["-c", "import sys; print(sys.executable)"]);
        Ok(Bench {
            names: Vec::new(),
            cove: Job::new(env!("CARGO_BIN_EXE_cove")),
            lua: lua("lua5.4"),
            luajit: lua("luajit"),
            python: python.map(|found| Job::new(found.output.trim())),
            runs,
            scratch: TempDir::new()?,
        })
    }

    pub fn wants(&self, row: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|name| row.contains(name))
    }

    /// A file of the benchmark, by its path from this directory.
    pub fn file(&self, path: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bench").join(path)
    }

    /// Writes a file that lasts until the benchmark ends.
    pub fn write(&self, name: &str, text: &str) -> Outcome<PathBuf> {
        let path = self.scratch.path().join(name);
        std::fs::write(&path, text)?;
        Ok(path)
    }

    /// The best of `runs` runs of each job. They take turns, so a busy spell costs them all alike.
    pub fn race<const N: usize>(
        &self,
        runs: u32,
        jobs: [Option<Job>; N],
    ) -> Outcome<[Option<Timing>; N]> {
        let mut best = [const { None::<Timing> }; N];
        for _ in 0..runs {
            for (job, best) in jobs.iter().zip(&mut best) {
                let Some(timing) = job.as_ref().map(Job::run).transpose()? else { continue };
                if best.as_ref().is_none_or(|best| timing.time < best.time) {
                    *best = Some(timing);
                }
            }
        }
        Ok(best)
    }
}
