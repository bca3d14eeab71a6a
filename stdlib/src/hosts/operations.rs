//! Every operation that `stdlib/hosts/*.cove` declares without a body.

use cove_vm::host::{Data, Effect, Reply};

use super::Hosts;
use super::config::Stream;
use super::data::{FromData, IntoReply};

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
        |hosts, parts: Vec<String>| hosts.console.print(Stream::Output, parts, "\n");
    "console.print", Whole, Harmless,
        |hosts, parts: Vec<String>| hosts.console.print(Stream::Output, parts, "");
    "console.eprintln", Whole, Harmless,
        |hosts, parts: Vec<String>| hosts.console.print(Stream::Error, parts, "\n");
    "console.eprint", Whole, Harmless,
        |hosts, parts: Vec<String>| hosts.console.print(Stream::Error, parts, "");

    "env.get", Whole, Harmless, |hosts, name: String| super::variable(&hosts.config, &name);

    "documents.read", Whole, Harmless, |hosts, name: String| super::document(&hosts.config, &name);

    "clock.now", Whole, Harmless, |hosts| hosts.clock.now(&hosts.waits);
    "clock.sleep", Whole, Harmless, |hosts, span: i64| hosts.clock.sleep(&mut hosts.waits, span);
    "clock.setAlarm", Begins("clock.timeout"), Harmless,
        |hosts, limit: i64| hosts.clock.set_alarm(&mut hosts.waits, limit);
    "clock.sleptPast", Continues, Harmless, |hosts, due: i64| hosts.clock.slept_past(due);
    "clock.startTimer", Begins("clock.every"), Harmless,
        |hosts, period: i64| hosts.clock.start_timer(period);
    "clock.rest", Continues, Harmless, |hosts, span: i64| hosts.clock.sleep(&mut hosts.waits, span);
}
