//! Every operation that `stdlib/hosts/*.cove` declares without a body.

use cove_vm::host::{Data, Effect, Reply};

use super::config::Stream;
use super::data::{FromData, IntoReply};
use super::http::Response;
use super::resources::Handle;
use super::{Hosts, process};

pub(super) struct Declaration {
    pub name: &'static str,
    role: Role,
    pub effect: Effect,
    /// Gives `None` if the arguments do not have the declared shapes.
    pub run: fn(&mut Hosts, Vec<Data>) -> Option<Reply>,
}

/// An operation that takes a closure is Cove code over several steps, of which the first counts.
enum Role {
    Whole,
    Begins(&'static str),
    Continues,
}

impl Declaration {
    pub fn module(&self) -> &'static str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub fn public_name(&self) -> Option<&'static str> {
        match self.role {
            Role::Whole => Some(self.name),
            Role::Begins(name) => Some(name),
            Role::Continues => None,
        }
    }
}

macro_rules! operations {
    ($($name:literal, $role:expr, $effect:ident,
        |$hosts:pat_param $(, $argument:ident: $type:ty)*| $body:expr;)*) => {
        pub(super) const OPERATIONS: &[Declaration] = &[$(Declaration {
            name: $name,
            role: { use Role::*; $role },
            effect: Effect::$effect,
            run: |$hosts, arguments| {
                let [$($argument),*] = arguments.try_into().ok()?;
                $(let $argument = <$type>::from_data($argument)?;)*
                Some(IntoReply::into_reply($body))
            },
        }),*];
    };
}

operations! {
    "console.println", Whole, Harmless,
        |hosts, parts: Vec<String>| hosts.console.print(&mut hosts.waits, Stream::Output, parts, "\n");
    "console.print", Whole, Harmless,
        |hosts, parts: Vec<String>| hosts.console.print(&mut hosts.waits, Stream::Output, parts, "");
    "console.eprintln", Whole, Harmless,
        |hosts, parts: Vec<String>| hosts.console.print(&mut hosts.waits, Stream::Error, parts, "\n");
    "console.eprint", Whole, Harmless,
        |hosts, parts: Vec<String>| hosts.console.print(&mut hosts.waits, Stream::Error, parts, "");

    "env.get", Whole, Harmless, |hosts, name: String| super::variable(&hosts.config, &name);

    "documents.read", Whole, Harmless, |hosts, name: String| super::document(&hosts.config, &name);

    "clock.now", Whole, Harmless, |hosts| hosts.clock.now(&hosts.waits);
    "clock.sleep", Whole, Harmless, |hosts, span: i64| hosts.clock.sleep(&mut hosts.waits, span);
    "clock.setAlarm", Begins("clock.timeout"), Harmless,
        |hosts, limit: i64| hosts.clock.set_alarm(&mut hosts.waits, limit);
    "clock.startAlarm", Continues, Harmless,
        |hosts, ticket: i64, due: i64| hosts.clock.start_alarm(&mut hosts.waits, ticket, due);
    "clock.sleptPast", Continues, Harmless, |hosts, due: i64| hosts.clock.slept_past(due);
    "clock.startTimer", Begins("clock.every"), Harmless,
        |hosts, period: i64| hosts.clock.start_timer(period);
    "clock.rest", Continues, Harmless, |hosts, span: i64| hosts.clock.sleep(&mut hosts.waits, span);

    "files.read", Whole, Harmless,
        |hosts, path: String| hosts.waits.perform(Box::pin(hosts.files.clone().read(path)));
    "files.write", Whole, Lasting, |hosts, path: String, text: String| {
        hosts.waits.perform(Box::pin(hosts.files.clone().write(path, text)))
    };
    "files.exists", Whole, Harmless, |hosts, path: String| hosts.files.exists(&path);
    "files.list", Whole, Harmless, |hosts, path: String| hosts.files.list(&path);
    "files.delete", Whole, Lasting, |hosts, path: String| hosts.files.delete(&path);
    "files.open", Whole, Lasting, |hosts, path: String| hosts.files.open(path);
    "files.create", Whole, Lasting,
        |hosts, path: String| hosts.waits.perform(Box::pin(hosts.files.clone().create(path)));
    "files.Reader.readLine", Whole, Lasting,
        |hosts, reader: Handle| hosts.files.read_line(reader).map(|job| hosts.waits.perform(job));
    "files.Reader.close", Whole, Lasting, |hosts, reader: Handle| hosts.files.close_reader(reader);
    "files.Writer.write", Whole, Lasting, |hosts, writer: Handle, text: String| {
        hosts.files.append(writer, "write", text).map(|job| hosts.waits.perform(job))
    };
    "files.Writer.writeLine", Whole, Lasting, |hosts, writer: Handle, text: String| {
        hosts.files.append(writer, "writeLine", text + "\n").map(|job| hosts.waits.perform(job))
    };
    "files.Writer.close", Whole, Lasting, |hosts, writer: Handle| hosts.files.close_writer(writer);

    "process.args", Whole, Harmless, |hosts| process::arguments(&hosts.config);
    "process.exit", Whole, Harmless, |hosts, status: i64| process::exit(&hosts.config, status);
    "process.run", Whole, Lasting, |hosts, program: String, arguments: Vec<String>| {
        process::run(&hosts.config, &mut hosts.waits, program, arguments)
    };

    "http.fetch", Whole, Lasting, |hosts, url: String| hosts.http.fetch(&mut hosts.waits, url);
    "http.respondWith", Begins("http.json"), Harmless,
        |_, status: i64, body: String| Response { status, body };
    "http.listen", Whole, Lasting, |hosts, port: i64| hosts.http.listen(&mut hosts.waits, port);
    "http.Server.port", Whole, Harmless, |hosts, server: Handle| hosts.http.port(server);
    "http.Server.receive", Begins("http.Server.handle"), Lasting,
        |hosts, server: Handle| hosts.http.receive(&mut hosts.waits, server, hosts.task);
    "http.Server.reply", Continues, Lasting,
        |hosts, server: Handle, response: Response| hosts.http.reply(server, hosts.task, response);
    "http.Server.close", Whole, Lasting, |hosts, server: Handle| hosts.http.close(server);

    "database.query", Whole, Harmless, |hosts, sql: String| hosts.database.query(&sql);
    "database.connect", Whole, Lasting, |hosts, _name: String| hosts.database.connect();
    "database.Connection.query", Whole, Harmless,
        |hosts, connection: Handle, sql: String| hosts.database.query_on(connection, &sql);
    "database.Connection.close", Whole, Lasting,
        |hosts, connection: Handle| hosts.database.close(connection);
}

/// What programs call the operations.
pub(crate) fn operation_names() -> impl Iterator<Item = &'static str> {
    OPERATIONS.iter().filter_map(Declaration::public_name)
}

/// The names of their declarations, by id.
pub(crate) fn declared_operations() -> impl Iterator<Item = &'static str> {
    OPERATIONS.iter().map(|operation| operation.name)
}

pub(crate) fn operation_name(id: u32) -> &'static str {
    OPERATIONS[id as usize].name
}
