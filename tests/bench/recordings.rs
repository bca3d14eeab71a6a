//! What `--record` costs, how large its file is, and how long a replay and an attach take.

use crate::measure::{Bench, Outcome};
use crate::programs::{geometric_mean, names};
use crate::support::dialogue::Dialogue;
use crate::support::{BINARY, repository};
use crate::table::{Table, times};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const LINES: usize = 2_000_000;
const REQUESTS: usize = 20_000;

pub fn rows(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&["Run", "`--record`", "`--replay`", "Figure"]);
    let file = bench.write("run.coverec", "")?;
    let mut costs = [Vec::new(), Vec::new()];
    for folder in ["programs", "maps"] {
        for name in names(bench, folder)? {
            let both = measure(bench, &bench.file(&format!("{folder}/{name}.cove")), &file)?;
            costs.iter_mut().zip(both).for_each(|(column, cost)| column.push(cost));
        }
    }
    if !costs[0].is_empty() {
        let [record, replay] = costs.each_ref().map(|it| times(geometric_mean(it)));
        let worst = times(costs[0].iter().copied().reduce(f64::max));
        table.push([
            "Programs and maps, geometric mean".into(),
            record,
            replay,
            format!("the worst records at {worst}"),
        ]);
    }
    if bench.wants("lines") {
        let line = |n: usize| format!("{n},customer {},{},paid\n", n * 7_919 % 10_007, n % 977);
        bench.write("lines.txt", &(0..LINES).map(line).collect::<String>())?;
        let [record, replay] =
            measure(bench, &bench.file("recording/lines.cove"), &file)?.map(Some).map(times);
        let size = format!("{} bytes a line", file.metadata()?.len() / LINES as u64);
        table.push(["Reading a file by lines".into(), record, replay, size]);
    }
    if bench.wants("server") {
        let record = format!("--record={}", file.display());
        let (mut plain, mut recorded, mut attach) = (Duration::MAX, Duration::MAX, Duration::MAX);
        for _ in 0..bench.runs {
            plain = plain.min(Server::start("--stats")?.load()?);
            recorded = recorded.min(Server::start(&record)?.load()?);
            let mut server = Server::start("--attachable")?;
            server.load()?;
            let began = Instant::now();
            let session = Dialogue::start(
                Command::new(BINARY).args(["attach", &server.child.id().to_string()]),
            );
            attach = attach.min(began.elapsed());
            session.finish();
        }
        let began = Instant::now();
        Command::new(BINARY).arg("run").arg(&file).output()?;
        let [record, replay] =
            [recorded, began.elapsed()].map(|it| times(Some(it.div_duration_f64(plain))));
        let size = format!("{} bytes a request", file.metadata()?.len() / REQUESTS as u64);
        table.push(["A server, with one client".into(), record, replay, size]);
        table.push([
            "`cove attach` to it".into(),
            String::new(),
            String::new(),
            format!("{attach:.0?} to the prompt"),
        ]);
    }
    Ok(table)
}

/// Recording and replaying, in proportion to a plain run.
fn measure(bench: &Bench, program: &Path, file: &Path) -> Outcome<[f64; 2]> {
    let run = bench.cove.arg("run");
    let with_files =
        run.arg("--allow=files").arg("--files-root").arg(file.parent().unwrap_or(file));
    let jobs =
        [with_files.arg(program), with_files.arg("--record").arg(file).arg(program), run.arg(file)];
    let [plain, others @ ..] = bench.race(bench.runs, jobs.map(Some))?.map(Option::unwrap);
    if others.iter().any(|it| it.output != plain.output) {
        return Err(format!("{} prints something else when recorded", program.display()).into());
    }
    Ok(others.map(|it| it.time.div_duration_f64(plain.time)))
}

/// `examples/bookings`, until this is dropped.
struct Server {
    child: Child,
    port: u16,
}

impl Server {
    fn start(option: &str) -> Outcome<Server> {
        let mut command = Command::new(BINARY);
        command.args(["run", option, "bookings"]).current_dir(repository("examples/bookings"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (mut output, mut line) =
            (BufReader::new(child.stdout.take().ok_or("no output")?), String::new());
        output.read_line(&mut line)?;
        std::thread::spawn(move || std::io::copy(&mut output, &mut std::io::sink()));
        Ok(Server { child, port: line.trim().rsplit(' ').next().unwrap_or_default().parse()? })
    }

    /// How long the requests take, one after another on one connection.
    fn load(&mut self) -> Outcome<Duration> {
        let (mut stream, began) = (TcpStream::connect(("127.0.0.1", self.port))?, Instant::now());
        for guest in (0..REQUESTS).map(|n| format!("guest {n}")) {
            let head =
                format!("POST /book HTTP/1.1\r\nHost: here\r\nContent-Length: {}", guest.len());
            stream.write_all(format!("{head}\r\n\r\n{guest}").as_bytes())?;
            _ = stream.read(&mut [0; 1024])?;
        }
        Ok(began.elapsed())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let pid = rustix::process::Pid::from_child(&self.child);
        _ = rustix::process::kill_process(pid, rustix::process::Signal::TERM);
        _ = self.child.wait();
    }
}
