//! What each host operation is to a trial: something that it must find in the record, or can do without.

use cove_vm::host::{Data, Reply};

use crate::recording::replayer::is_console;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Only the record has its answer, and only for the same arguments.
    Question,
    /// It waits, and the record says until when, whatever it asks for.
    Pause,
    /// It writes to the console, where it can be seen.
    Print,
    /// It writes or sends elsewhere, so a difference is reported.
    Output,
    /// It neither learns nor changes anything.
    Formality,
}

impl Role {
    pub fn of(operation: &str) -> Role {
        match operation {
            _ if is_console(operation) => Role::Print,
            "clock.sleep" | "clock.rest" => Role::Pause,
            "files.write"
            | "files.delete"
            | "files.Writer.write"
            | "files.Writer.writeLine"
            | "http.Server.reply"
            | "process.exit" => Role::Output,
            "clock.startAlarm"
            | "clock.sleptPast"
            | "http.respondWith"
            | "http.Server.close"
            | "files.Reader.close"
            | "files.Writer.close"
            | "database.Connection.close" => Role::Formality,
            _ => Role::Question,
        }
    }
}

/// Whether the recorded answer might have been another, had files been written differently.
pub(super) fn depends_on_files(operation: &str) -> bool {
    matches!(operation, "files.read" | "files.open" | "files.exists" | "files.list" | "process.run")
}

/// The reply to a call that is neither a question nor a pause, if it goes well.
pub(super) fn usual_reply(operation: &str, arguments: &[Data]) -> Reply {
    Reply::Now(match (operation, arguments) {
        ("process.exit", [Data::Int(status)]) => {
            return Reply::Exit((*status).try_into().unwrap_or(1));
        }
        ("http.respondWith", _) => Data::List(arguments.into()),
        ("clock.sleptPast", _) => Data::Bool(false),
        ("clock.startAlarm" | "http.Server.reply", _) => Data::Unit,
        _ => Data::result(Ok(Data::Unit)),
    })
}
