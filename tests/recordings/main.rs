//! Recordings, and attaching to a program that runs.

mod attach;
mod commands;
mod damage;
mod racing;
mod replays;
#[path = "../support/mod.rs"]
mod support;
mod trials;
mod what_if;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};

use support::{Project, command, repository, sources};

/// A one-file program that may use the console and the clock.
fn program(body: &str) -> String {
    format!(
        "use clock\nuse console.println\n/// Runs.\nexport fn main() -> Result<Unit, Error> {{\n{body}\nOk(())\n}}\n"
    )
}

/// A copy of `examples/bookings`.
fn bookings() -> Project {
    let (project, root) = (Project::new(&[]), repository("examples/bookings"));
    for file in
        sources(&root).into_iter().chain(["cove.toml", "crash.coverec"].map(|it| root.join(it)))
    {
        project.write(
            file.strip_prefix(&root).unwrap().to_str().unwrap(),
            std::fs::read(&file).unwrap(),
        );
    }
    project
}

/// `cove`, with a temporary directory of the project's own, so that it meets no other test's programs.
fn isolated(project: &Project, line: &str) -> Command {
    let mut command = command(project.root(), &shlex::split(line).unwrap());
    command.env("TMPDIR", project.root());
    command
}

/// A program that is running, until this is dropped.
struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
    first_line: String,
}

impl Running {
    /// Waits for its first line.
    fn start(project: &Project, line: &str) -> Running {
        let mut child =
            isolated(project, line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut running = Running { child, output, first_line: String::new() };
        running.first_line = running.line();
        running
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        assert!(self.output.read_line(&mut line).unwrap() > 0, "it has ended");
        line.trim_end().into()
    }

    /// Sends a request to the server whose first line ends in its port. Reading the stream gives the response.
    fn send(&self, path: &str, body: &str) -> TcpStream {
        let port: u16 = self.first_line.rsplit(' ').next().unwrap().parse().unwrap();
        let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let (method, length) = (if body.is_empty() { "GET" } else { "POST" }, body.len());
        write!(stream, "{method} {path} HTTP/1.0\r\nContent-Length: {length}\r\n\r\n{body}")
            .unwrap();
        stream
    }

    /// The body of the response.
    fn ask(&self, path: &str, body: &str) -> String {
        body_of(self.send(path, body))
    }

    fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    /// The rest of its standard output, its standard error, and its status unless a signal ended it.
    fn finish(&mut self) -> (String, String, Option<i32>) {
        let (mut output, mut errors) = (String::new(), String::new());
        self.output.read_to_string(&mut output).unwrap();
        self.child.stderr.as_mut().unwrap().read_to_string(&mut errors).unwrap();
        (output, errors, self.child.wait().unwrap().code())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn body_of(mut response: TcpStream) -> String {
    let mut text = String::new();
    _ = response.read_to_string(&mut text);
    text.split_once("\r\n\r\n").map_or("", |it| it.1).into()
}

#[track_caller]
fn assert_has(whole: impl ToString, part: &str) {
    let whole = whole.to_string();
    assert!(whole.contains(part), "expected {part:?} in\n{whole}");
}
