//! Evaluation and the debug console, which takes Cove, or any command after a `:`.

use cove_stdlib::monitor::editor::{Handle, Item, PolicyView, Purpose, Question};
use cove_stdlib::monitor::front_end::Reply;
use cove_vm::Interrupt;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::adapter::{Adapter, PAINTER, Phase};
use super::positions::before_unit;
use super::wire::{Call, Failure};

impl Adapter {
    pub fn evaluate(&mut self, call: &Call) -> Result<(), Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Evaluation {
            expression: String,
            frame_id: Option<i64>,
            context: Option<String>,
        }
        let Evaluation { expression, frame_id, context } = call.read()?;
        let frame = frame_id.map(|id| self.handle(id));
        // Only a client's prompt, such as Helix's, gives no context.
        let purpose = match context.as_deref() {
            None | Some("repl") => Purpose::Entered,
            Some("clipboard") => Purpose::Whole,
            Some(_) => Purpose::Glance,
        };
        self.needs_stop()?;
        let command = expression.trim_start().strip_prefix(':');
        match (purpose, command) {
            (Purpose::Entered, Some(command)) => self.enter_command(call, frame, command),
            (Purpose::Entered, None) => {
                self.relay_change(call, Question::Evaluate(frame, expression, purpose), "result")
            }
            _ => {
                let question = Question::Evaluate(frame, expression, purpose);
                self.relay(call, question, |adapter, item: Item| adapter.value("result", &item))?
            }
        }
        Ok(())
    }

    /// What the command says is the result, unless it moves the program: then it is printed as it comes.
    fn enter_command(&mut self, call: &Call, frame: Option<Handle>, command: &str) {
        self.entry = Some(call.clone());
        // A move begins by polling for this, which is how we come to know of it.
        self.runtime.interrupt.raise(Interrupt::REQUEST);
        self.run_command(frame, command, |adapter, succeeded| {
            let Some(call) = adapter.entry.take() else { return };
            let held = std::mem::take(&mut adapter.client.borrow_mut().held);
            let said = held.trim_end();
            let answer = match succeeded {
                Ok(true) => Ok(json!({ "result": said, "variablesReference": 0 })),
                Ok(false) if said.is_empty() => Err("the command has failed".into()),
                Ok(false) => Err(said.strip_prefix("error: ").unwrap_or(said).into()),
                Err(problem) => Err(problem.into()),
            };
            adapter.respond(&call, answer);
        });
    }

    /// Any command may set variables, and one that reads files may have changed the frames' text.
    pub fn run_command(
        &mut self,
        frame: Option<Handle>,
        command: &str,
        sequel: impl FnOnce(&mut Adapter, Result<bool, String>) + 'static,
    ) {
        let files = |adapter: &Adapter| {
            adapter
                .runtime
                .program
                .borrow()
                .sources
                .iter()
                .filter(|(_, it)| it.path.is_some())
                .count()
        };
        let before = files(self);
        self.ask(Question::Run(frame, command.into()), move |adapter, succeeded| {
            sequel(adapter, succeeded);
            let has_read = files(adapter) > before;
            adapter.invalidate(if has_read { &["stacks", "variables"] } else { &["variables"] });
        });
    }

    pub fn say(&mut self, reply: &Reply) {
        let text = PAINTER.reply(reply);
        if self.entry.is_some() {
            self.client.borrow_mut().held += &text;
        } else if !self.settings.no_debug {
            self.output("console", &text);
        }
    }

    pub fn completions(&mut self, call: &Call) -> Result<(), Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Caret {
            text: String,
            line: Option<u32>,
            column: u32,
            frame_id: Option<i64>,
        }
        let Caret { text, line, column, frame_id } = call.read()?;
        let first_column = self.positions.first_column;
        let index = line.map_or(0, |line| self.positions.line_in(line).saturating_sub(1));
        let line = text.lines().nth(index as usize).unwrap_or_default();
        let typed = before_unit(line, column.saturating_sub(first_column));
        let command =
            typed.trim_start().strip_prefix(':').map_or(format!("print {typed}"), String::from);
        let caret = typed.encode_utf16().count();
        if self.phase == Phase::Running {
            return self.grant(call, json!({ "targets": [] }));
        }
        let question = Question::Complete(frame_id.map(|id| self.handle(id)), command.clone());
        self.relay(call, question, move |_, reply| {
            let Reply::Completions(from, names) = reply else { return json!({ "targets": [] }) };
            let length = command.get(from..).unwrap_or_default().encode_utf16().count().min(caret);
            let start = caret - length + first_column as usize;
            let target = |name| json!({ "label": name, "start": start, "length": length });
            json!({ "targets": names.into_iter().map(target).collect::<Json>() })
        })
    }

    /// A request of our own, for the commands that have been loaded from files.
    pub fn policies(&mut self, call: &Call) -> Result<(), Failure> {
        self.relay(call, Question::Policies, |_, all: Vec<PolicyView>| json!({ "policies": all }))
    }
}
