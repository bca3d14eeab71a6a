//! How a client finds a program, and the first words between them.
//!
//! Each attachable program listens at `cove-UID/PID` in the temporary directory. Only its user can enter
//! that folder, and both sides check as much before they trust what is in it.

use std::fs::{self, DirBuilder};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::signals;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// How long either side waits for the other's first words.
const PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_MESSAGE: u64 = 1 << 30;

/// What a program says first, to anybody who connects.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    version: String,
    pub pid: u32,
    /// The function that it was started on.
    pub entry: String,
    is_taken: bool,
}

/// What a client says first, if it wants a session.
#[derive(Serialize, Deserialize)]
pub enum Visitor {
    Terminal {
        directory: PathBuf,
        policies: Vec<String>,
        colour: bool,
    },
    /// With the arguments of its `initialize`.
    Editor {
        directory: PathBuf,
        client: Json,
    },
}

/// Messages are lines of JSON.
pub struct Connection {
    pub input: BufReader<UnixStream>,
    pub output: UnixStream,
}

pub fn send(mut output: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    output.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

pub fn receive<T: DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    input.take(LONGEST_MESSAGE).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

impl Connection {
    fn new(output: UnixStream) -> io::Result<Connection> {
        output.set_read_timeout(Some(PATIENCE))?;
        Ok(Connection { input: BufReader::new(output.try_clone()?), output })
    }

    /// The program's side. A client that only wanted the greeting gives an error.
    pub fn greet(
        stream: UnixStream,
        entry: &str,
        is_taken: bool,
    ) -> io::Result<(Visitor, Connection)> {
        let mut connection = Connection::new(stream)?;
        let (version, pid) = (VERSION.into(), std::process::id());
        send(&connection.output, &Greeting { version, pid, entry: entry.into(), is_taken })?;
        let visitor = receive(&mut connection.input)?;
        connection.output.set_read_timeout(None)?;
        Ok((visitor, connection))
    }

    /// The client's side. With no `pid`, there must be just one attachable program.
    pub fn open(pid: Option<u32>, visitor: &Visitor) -> Result<(Greeting, Connection), String> {
        let pid = pid.map_or_else(only_program, Ok)?;
        let failed = |error: io::Error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => {
                format!(
                    "process {pid} is not one that this user has started with `cove run --attachable`"
                )
            }
            ErrorKind::WouldBlock | ErrorKind::TimedOut => format!("process {pid} does not answer"),
            _ => format!("cannot attach to process {pid}: {error}"),
        };
        let (greeting, connection) = call(pid).map_err(failed)?;
        if greeting.version != VERSION {
            return Err(format!(
                "process {pid} runs cove {}, and this is {VERSION}",
                greeting.version
            ));
        } else if greeting.is_taken {
            return Err(format!("another debugger is attached to process {pid}"));
        }
        send(&connection.output, visitor).map_err(failed)?;
        connection.output.set_read_timeout(None).map_err(failed)?;
        Ok((greeting, connection))
    }
}

/// The socket is deleted when the process ends.
pub fn listen() -> io::Result<UnixListener> {
    // If it is there already, the next line checks it.
    _ = DirBuilder::new().mode(0o700).create(folder());
    let path = private_folder()?.join(std::process::id().to_string());
    _ = fs::remove_file(&path);
    let listener = UnixListener::bind(&path)?;
    signals::delete_at_exit(path);
    Ok(listener)
}

fn call(pid: u32) -> io::Result<(Greeting, Connection)> {
    let mut connection =
        Connection::new(UnixStream::connect(private_folder()?.join(pid.to_string()))?)?;
    Ok((receive(&mut connection.input)?, connection))
}

fn only_program() -> Result<u32, String> {
    let names = private_folder().and_then(fs::read_dir).into_iter().flatten().flatten();
    let pids = names.filter_map(|it| it.file_name().to_str()?.parse().ok());
    let mut found: Vec<Greeting> = pids.filter_map(|pid| Some(call(pid).ok()?.0)).collect();
    found.sort_by_key(|it| it.pid);
    match &found[..] {
        [only] => Ok(only.pid),
        [] => {
            Err("no program is running that this user has started with `cove run --attachable`"
                .into())
        }
        _ => {
            let rows = found.iter().map(|it| format!("\n  {}  {}", it.pid, it.entry));
            Err(format!(
                "several programs are attachable; give one's process id{}",
                String::from_iter(rows)
            ))
        }
    }
}

fn folder() -> PathBuf {
    std::env::temp_dir().join(format!("cove-{}", rustix::process::geteuid().as_raw()))
}

fn private_folder() -> io::Result<PathBuf> {
    let (path, user) = (folder(), rustix::process::geteuid().as_raw());
    let found = fs::symlink_metadata(&path)?;
    if found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0 {
        return Ok(path);
    }
    Err(io::Error::other(format!(
        "`{}` is not a folder that only this user can enter",
        path.display()
    )))
}
