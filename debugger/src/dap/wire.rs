//! Messages as bytes: a `Content-Length` header, an empty line, and that many bytes of JSON.
//!
//! Invariant: standard output carries these and nothing else.

use std::io::{self, BufRead, Write};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::framing::read_message;

/// A longer write of the program's is sent as several events.
const LONGEST_OUTPUT: usize = 64 << 10;

/// A request from the client.
#[derive(Clone, Debug)]
pub struct Call {
    pub seq: i64,
    pub command: String,
    pub arguments: Json,
    /// Set for a message that is framed well, but is no request.
    pub flaw: Option<String>,
}

/// Why a request gets an error response.
pub enum Failure {
    Cancelled,
    NotStopped,
    Because(String),
}

impl<T: Into<String>> From<T> for Failure {
    fn from(text: T) -> Failure {
        Failure::Because(text.into())
    }
}

impl Failure {
    pub fn text(&self) -> &str {
        match self {
            Failure::Cancelled => "the request was cancelled",
            Failure::NotStopped => "the program is not stopped",
            Failure::Because(text) => text,
        }
    }
}

pub type Answer = Result<Json, Failure>;

impl Call {
    /// `None` for a response or an event, of which we expect none.
    fn parse(bytes: &[u8]) -> Option<Call> {
        let (mut message, mut flaw) = match serde_json::from_slice::<Json>(bytes) {
            Ok(message) => (message, None),
            Err(error) => (Json::Null, Some(format!("the message is not JSON: {error}"))),
        };
        let (seq, command) = (message["seq"].as_i64(), message["command"].as_str());
        match message["type"].as_str() {
            Some("response" | "event") => return None,
            Some("request") if seq.is_some() && command.is_some() => {}
            _ => flaw = flaw.or(Some("a request needs a `type`, a `seq` and a `command`".into())),
        }
        let command = command.unwrap_or_default().into();
        let arguments = message.get_mut("arguments").map(Json::take).filter(|it| !it.is_null());
        Some(Call {
            seq: seq.unwrap_or(0),
            command,
            arguments: arguments.unwrap_or(json!({})),
            flaw,
        })
    }

    /// Such a request stops the program, and is served in place of announcing that stop.
    pub fn ends_run(&self) -> bool {
        matches!(&*self.command, "disconnect" | "terminate" | "restart")
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        T::deserialize(&self.arguments).map_err(|error| {
            format!("the arguments of `{}` are wrong: {error}", self.command).into()
        })
    }
}

/// The next request, or `None` at the end of the input.
pub fn read_call(input: &mut impl BufRead) -> io::Result<Option<Call>> {
    while let Some(body) = read_message(input)? {
        if let Some(call) = Call::parse(&body) {
            return Ok(Some(call));
        }
    }
    Ok(None)
}

pub fn write_message(output: &mut impl Write, message: &Json) -> io::Result<()> {
    let body = message.to_string();
    let framed = format!("Content-Length: {}\r\n\r\n{body}", body.len());
    output.write_all(framed.as_bytes()).and_then(|()| output.flush())
}

/// Our side of the conversation.
pub struct Client {
    pub output: Output,
    /// What a command in the console has said so far. It becomes the command's result, unless
    /// something else is printed first.
    pub held: String,
    on_hang_up: Option<Box<dyn FnOnce()>>,
}

impl Client {
    pub fn new(output: impl Write + Send + 'static, on_hang_up: impl FnOnce() + 'static) -> Client {
        let on_hang_up: Option<Box<dyn FnOnce()>> = Some(Box::new(on_hang_up));
        let output = Output(Arc::new(Mutex::new((Box::new(output), 0))));
        Client { output, held: String::new(), on_hang_up }
    }

    pub fn respond(&mut self, call: &Call, answer: Answer) {
        let mut message = json!({
            "type": "response", "request_seq": call.seq, "command": call.command,
            "success": answer.is_ok(),
        });
        match answer {
            Ok(body) => message["body"] = body,
            Err(failure) => {
                // The protocol has names for two. nvim-dap shows nothing else, so the rest are whole.
                message["message"] = match &failure {
                    Failure::Cancelled => "cancelled".into(),
                    Failure::NotStopped => "notStopped".into(),
                    Failure::Because(text) => text.as_str().into(),
                };
                message["body"] = json!({ "error": { "id": 1, "format": failure.text() } });
            }
        }
        self.send(message);
    }

    pub fn event(&mut self, event: &str, body: Json) {
        self.send(event_message(event, body));
    }

    /// Has another thread send an event, unless it is withdrawn in time. `None` if none can be had.
    pub fn event_after(&self, delay: Duration, event: &str, body: Json) -> Option<DelayedEvent> {
        let (output, message) = (self.output.clone(), event_message(event, body));
        let (pending, withdrawal) = channel();
        let wait_and_send = move || {
            withdrawal.recv_timeout(delay) == Err(RecvTimeoutError::Timeout)
                && output.write(message).is_ok()
        };
        Some(DelayedEvent { pending, sender: thread::Builder::new().spawn(wait_and_send).ok()? })
    }

    pub fn output(&mut self, category: &str, mut text: &str) {
        self.release();
        while !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(LONGEST_OUTPUT));
            self.event("output", json!({ "category": category, "output": piece }));
            text = rest;
        }
    }

    /// Prints what has been held.
    pub fn release(&mut self) {
        if !self.held.is_empty() {
            let held = std::mem::take(&mut self.held);
            self.output("console", &held);
        }
    }

    fn send(&mut self, message: Json) {
        if self.output.write(message).is_err()
            && let Some(hang_up) = self.on_hang_up.take()
        {
            hang_up();
        }
    }
}

pub struct DelayedEvent {
    /// Dropping it wakes the sender.
    pending: Sender<()>,
    sender: JoinHandle<bool>,
}

impl DelayedEvent {
    /// Gives whether it has been sent already.
    pub fn withdraw(self) -> bool {
        drop(self.pending);
        self.sender.join().unwrap_or(false)
    }
}

/// The way to the client, with the `seq` of the last message.
#[derive(Clone)]
pub struct Output(Arc<Mutex<(Box<dyn Write + Send>, i64)>>);

impl Output {
    pub fn write(&self, mut message: Json) -> io::Result<()> {
        let (output, seq) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *seq += 1;
        message["seq"] = (*seq).into();
        drop_nulls(&mut message);
        write_message(output, &message)
    }
}

pub fn event_message(event: &str, body: Json) -> Json {
    let mut message = json!({ "type": "event", "event": event });
    message["body"] = body;
    message
}

/// The protocol leaves out what has no value. Only a refused `dataId` is written as null.
fn drop_nulls(json: &mut Json) {
    match json {
        Json::Array(elements) => elements.iter_mut().for_each(drop_nulls),
        Json::Object(fields) => {
            fields.retain(|name, value| !value.is_null() || name == "dataId");
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
