//! A client of the Debug Adapter Protocol. It checks every message of `cove dap` as it reads it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Instant;

use serde_json::{Value as Json, json};
use wait_timeout::ChildExt;

use super::{TIMEOUT, command, protocol};

pub struct Editor {
    child: Child,
    /// The adapter's standard error, which is shown if a test fails.
    errors: File,
    incoming: Receiver<Json>,
    /// What has come, and has not been asked for yet.
    pub unread: VecDeque<Json>,
    /// The text of the `output` events so far.
    pub printed: String,
    /// Whether to check the adapter's messages.
    pub is_strict: bool,
    sent: i64,
    received: i64,
}

pub fn frame(body: &[u8]) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

pub fn read_message(input: &mut impl BufRead) -> Option<Json> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        if input.read_line(&mut header).unwrap() == 0 {
            assert_eq!(header, "", "this is not the protocol");
            return None;
        }
    }
    let length = header.strip_prefix("Content-Length: ").and_then(|it| it.trim().parse().ok());
    let mut body = vec![0; length.unwrap_or_else(|| panic!("this is no header: {header:?}"))];
    input.read_exact(&mut body).unwrap();
    Some(serde_json::from_slice(&body).unwrap())
}

impl Editor {
    /// Starts an adapter, and says nothing to it.
    pub fn spawn(adapter: &mut Command) -> Editor {
        let errors = tempfile::tempfile().unwrap();
        adapter.stderr(errors.try_clone().unwrap());
        let mut child = adapter.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, incoming)) =
            (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it))
        });
        let (unread, printed) = Default::default();
        Editor { child, errors, incoming, unread, printed, is_strict: true, sent: 0, received: 0 }
    }

    /// Starts `cove dap`, and initializes it.
    pub fn start(directory: &Path) -> Editor {
        let mut editor = Editor::spawn(&mut command(directory, &["dap"]));
        editor.ok("initialize", json!({ "adapterID": "cove", "supportsInvalidatedEvent": true }));
        editor
    }

    /// Launches, lets `configure` set breakpoints, and lets the program go.
    pub fn launch(&mut self, arguments: Json, configure: impl FnOnce(&mut Editor)) {
        let launch = self.send("launch", arguments);
        let first = self.wait(|it| it["event"] == "initialized" || it["request_seq"] == launch);
        assert_eq!(first["event"], "initialized", "{first}");
        configure(self);
        self.ok("configurationDone", json!({}));
        self.outcome(launch).unwrap();
    }

    /// Fails silently if the adapter has left.
    pub fn write(&mut self, bytes: &[u8]) {
        _ = self.child.stdin.as_mut().unwrap().write_all(bytes);
    }

    /// Waits until the adapter has taken all that was written out of the pipe.
    pub fn wait_until_read(&self) {
        let (pipe, began) = (self.child.stdin.as_ref().unwrap(), Instant::now());
        while rustix::io::ioctl_fionread(pipe).unwrap() > 0 {
            assert!(began.elapsed() < TIMEOUT, "the adapter has stopped reading");
            std::thread::yield_now();
        }
    }

    /// A request's `seq` and bytes.
    pub fn compose(&mut self, command: &str, arguments: Json) -> (i64, Vec<u8>) {
        self.sent += 1;
        let message = json!({ "seq": self.sent, "type": "request", "command": command, "arguments": arguments });
        (self.sent, frame(message.to_string().as_bytes()))
    }

    pub fn send(&mut self, command: &str, arguments: Json) -> i64 {
        let (seq, bytes) = self.compose(command, arguments);
        self.write(&bytes);
        seq
    }

    /// Reads one more message into `unread`. False once the adapter has closed its output.
    fn read(&mut self) -> bool {
        let message = match self.incoming.recv_timeout(TIMEOUT) {
            Ok(message) => message,
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => {
                panic!("the adapter is silent after {:?}", self.unread)
            }
        };
        self.received += 1;
        if self.is_strict {
            protocol::check(&message, self.received)
                .unwrap_or_else(|why| panic!("{why}: {message}"));
        }
        if message["event"] == "output" {
            self.printed += message["body"]["output"].as_str().unwrap();
        }
        self.unread.push_back(message);
        true
    }

    /// Takes the first message that is `wanted`.
    pub fn wait(&mut self, wanted: impl Fn(&Json) -> bool) -> Json {
        for index in 0.. {
            assert!(
                index < self.unread.len() || self.read(),
                "the adapter left after {:?}",
                self.unread
            );
            if wanted(&self.unread[index]) {
                return self.unread.remove(index).unwrap();
            }
        }
        unreachable!()
    }

    /// The body of a response, or the text of its error.
    pub fn outcome(&mut self, seq: i64) -> Result<Json, String> {
        let mut response = self.wait(|it| it["request_seq"] == seq);
        match response["body"]["error"]["format"].as_str() {
            Some(text) => Err(text.into()),
            None => Ok(response["body"].take()),
        }
    }

    pub fn request(&mut self, command: &str, arguments: Json) -> Result<Json, String> {
        let seq = self.send(command, arguments);
        self.outcome(seq)
    }

    #[track_caller]
    pub fn ok(&mut self, command: &str, arguments: Json) -> Json {
        match self.request(command, arguments) {
            Ok(body) => body,
            Err(why) => panic!("{command}: {why}"),
        }
    }

    /// The body of the next event of this kind.
    pub fn event(&mut self, name: &str) -> Json {
        self.wait(|it| it["event"] == name)["body"].take()
    }

    /// The body of the next `stopped`, or `None` if the run ends first.
    pub fn arrival(&mut self) -> Option<Json> {
        let mut event = self.wait(|it| it["event"] == "stopped" || it["event"] == "terminated");
        (event["event"] == "stopped").then(|| event["body"].take())
    }

    pub fn frames(&mut self, thread: i64) -> Vec<Json> {
        list(self.ok("stackTrace", json!({ "threadId": thread })), "stackFrames")
    }

    /// The reference to a frame's variables.
    pub fn scope(&mut self, frame: &Json) -> Json {
        self.ok("scopes", json!({ "frameId": frame["id"] }))["scopes"][0]["variablesReference"]
            .take()
    }

    pub fn children(&mut self, reference: &Json) -> Vec<Json> {
        list(self.ok("variables", json!({ "variablesReference": reference })), "variables")
    }

    /// Closes the adapter's input, reads all that it still says, and gives its exit status.
    pub fn leave(&mut self) -> i32 {
        self.child.stdin.take();
        self.status()
    }

    /// Waits for the adapter to end.
    pub fn status(&mut self) -> i32 {
        while self.read() {}
        self.child.wait_timeout(TIMEOUT).unwrap().and_then(|it| it.code()).expect("it should exit")
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() && self.errors.rewind().is_ok() {
            eprint!("{}", std::io::read_to_string(&self.errors).unwrap_or_default());
        }
    }
}

/// The elements of a field that is an array.
pub fn list(mut body: Json, field: &str) -> Vec<Json> {
    std::mem::take(body[field].as_array_mut().unwrap())
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_else(|| panic!("{json} is not text"))
}
