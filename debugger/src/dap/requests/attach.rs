//! `attach`. The adapter that can answer is in the program's process, so this one only passes messages on.

use std::net::Shutdown;
use std::thread;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::attach::socket::{Connection, Visitor};
use crate::dap::adapter::{Adapter, Phase};
use crate::dap::wire::{Call, Failure, event_message, write_message};
use crate::framing::read_message;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    /// VS Code's prompts give text.
    #[serde(default)]
    process_id: Json,
}

pub fn attach(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    if adapter.phase != Phase::Idle {
        return Err("a program is being debugged already".into());
    }
    let pid = match call.read::<Arguments>()?.process_id {
        Json::Null => None,
        Json::String(text) => Some(text),
        other => Some(other.to_string()),
    };
    let pid =
        pid.map(|it| it.parse().map_err(|_| format!("`{it}` is not a process id"))).transpose()?;
    let visitor =
        Visitor::Editor { directory: adapter.home.clone(), client: adapter.client_traits.clone() };
    let (_, Connection { mut input, mut output }) = Connection::open(pid, &visitor)?;

    let editor = adapter.client.borrow().output.clone();
    let relay = thread::Builder::new().spawn(move || {
        let mut has_ended = false;
        while let Ok(Some(body)) = read_message(&mut input) {
            let Ok(message @ Json::Object(_)) = serde_json::from_slice::<Json>(&body) else {
                break;
            };
            has_ended |= message["event"] == "terminated" || message["command"] == "disconnect";
            _ = editor.write(message);
        }
        _ = (!has_ended).then(|| editor.write(event_message("terminated", Json::Null)));
    });
    let relay = relay.map_err(|error| format!("cannot start a thread: {error}"))?;

    let mut next = Some(call.clone());
    while let Some(call) = next {
        adapter.inbox.finish(&call);
        let Call { seq, command, arguments, .. } = &call;
        let message =
            json!({ "type": "request", "seq": seq, "command": command, "arguments": arguments });
        if relay.is_finished() || write_message(&mut output, &message).is_err() {
            if command == "attach" {
                return Err("the program has ended".into());
            }
            super::serve(adapter, &call);
            return Ok(());
        }
        next = adapter.inbox.wait();
    }
    _ = output.shutdown(Shutdown::Write);
    _ = relay.join();
    Ok(())
}
