//! Plays a dialogue through `cove dap`, with the request that an editor has for each action.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use libtest_mimic::Failed;
use serde_json::{Value as Json, json};

use crate::Driver;
use crate::expect::{Frame, Seen, Stop};
use crate::scenario::{Action, Dialogue, Line, Step};
use crate::support::editor::{Editor, list, text};
use crate::terminal;

pub struct Dap;

impl Driver for Dap {
    fn play(&self, dialogue: &Dialogue) -> Result<Vec<Seen>, Failed> {
        let mut user = User {
            editor: Editor::start(&dialogue.directory),
            directory: dialogue.directory.canonicalize()?,
            thread: 1,
            frame: 0,
            breakpoints: BTreeMap::new(),
        };
        let seen = dialogue.steps.iter().map(|step| user.take(step, dialogue)).collect();
        user.editor.ok("disconnect", json!({}));
        assert_eq!(user.editor.status(), 0);
        Ok(seen)
    }
}

/// An editor, with what its user has selected and set.
struct User {
    editor: Editor,
    directory: PathBuf,
    thread: i64,
    frame: usize,
    /// By file, with their ids. Those of functions are under `None`.
    breakpoints: BTreeMap<Option<String>, Vec<(Json, Json)>>,
}

impl User {
    fn take(&mut self, step: &Step, dialogue: &Dialogue) -> Seen {
        let mut seen = Seen::default();
        seen.refusal = self.act(step, dialogue, &mut seen).err();
        // Whatever the step has led to comes before the answer to another request.
        self.editor.ok("cancel", json!({}));
        let mut printed = std::mem::take(&mut self.editor.printed);
        if self.editor.unread.iter().any(|it| it["event"] == "stopped") {
            self.arrive(&mut seen);
        }
        // A move is answered before it is made, so one that fails says so in the console.
        let said = terminal::read(&printed);
        if step.action == Action::Command {
            seen.values.extend(said.values);
        }
        if !seen.has_ended
            && seen.stop.as_ref().is_none_or(|it| !["fault", "failure"].contains(&it.reason))
        {
            seen.refusal = seen.refusal.or(said.refusal);
        }
        printed.push_str(&seen.text);
        self.follow_breakpoints();
        Seen { text: printed, ..seen }
    }

    fn act(&mut self, step: &Step, dialogue: &Dialogue, seen: &mut Seen) -> Result<(), String> {
        let thread = json!({ "threadId": self.thread });
        match &step.action {
            Action::Launch => {
                let Dialogue { target, load, args, .. } = dialogue;
                let allow: Vec<_> = dialogue.allow.iter().flat_map(|it| it.split(',')).collect();
                let arguments = json!({
                    "program": target, "load": load, "allow": allow, "args": args, "stopOnEntry": true,
                });
                self.editor.launch(arguments, |_| {});
                self.arrive(seen);
            }
            Action::Edit { old, new } => dialogue.edit(old, new),
            Action::Continue => self.go("continue", thread, seen)?,
            Action::ReverseContinue => self.go("reverseContinue", thread, seen)?,
            Action::Step => self.go("stepIn", thread, seen)?,
            Action::Next if self.frame == 0 => self.go("next", thread, seen)?,
            Action::Finish if self.frame == 0 => self.go("stepOut", thread, seen)?,
            Action::ReverseNext if self.frame == 0 => self.go("stepBack", thread, seen)?,
            Action::RestartFrame => {
                let frame = json!({ "frameId": self.selected()["id"] });
                self.go("restartFrame", frame, seen)?
            }
            Action::Break { at, column, condition, message } => {
                let wanted = json!({ "line": at.number, "column": column, "condition": condition, "logMessage": message });
                seen.bound = Some(self.add_breakpoint(Some(at.file.clone()), wanted)?);
            }
            Action::BreakFunction { name, condition } => {
                seen.bound = Some(
                    self.add_breakpoint(None, json!({ "name": name, "condition": condition }))?,
                );
            }
            Action::Print(expression) => {
                let arguments = json!({ "expression": expression, "frameId": self.selected()["id"], "context": "watch" });
                seen.show(expression, &self.editor.request("evaluate", arguments)?["result"]);
            }
            Action::Set { place, value } => {
                let arguments = json!({ "expression": place, "value": value, "frameId": self.selected()["id"] });
                seen.show(place, &self.editor.request("setExpression", arguments)?["value"]);
            }
            Action::Locals => {
                let frame = self.selected();
                let scope = self.editor.scope(&frame);
                for variable in self.editor.children(&scope) {
                    if variable["name"] != "(returned)" {
                        seen.show(text(&variable["name"]), &variable["value"]);
                    }
                }
            }
            Action::Backtrace => {
                for frame in self.editor.frames(self.thread) {
                    seen.text += &format!("{}\n", text(&frame["name"]));
                    seen.frames.extend(
                        self.read_frame(&frame).filter(|it| !terminal::is_library(&it.line.file)),
                    );
                }
            }
            &Action::Frame(index) if index < self.editor.frames(self.thread).len() => {
                self.frame = index
            }
            &Action::Task(task) => {
                self.editor.request("stackTrace", json!({ "threadId": task }))?;
                (self.thread, self.frame) = (task as i64, 0);
            }
            _ => self.enter(&step.command, seen)?,
        }
        Ok(())
    }

    /// In the debug console, where a command prints what it does in a terminal.
    fn enter(&mut self, command: &str, seen: &mut Seen) -> Result<(), String> {
        let arguments = json!({ "expression": format!(":{command}"), "frameId": self.selected()["id"], "context": "repl" });
        *seen = terminal::read(&format!(
            "{}\n",
            text(&self.editor.request("evaluate", arguments)?["result"])
        ));
        self.editor.ok("cancel", json!({}));
        if self.editor.unread.iter().any(|it| it["event"] == "continued") {
            self.editor.event("continued");
            self.arrive(seen);
        }
        Ok(())
    }

    fn go(&mut self, command: &str, arguments: Json, seen: &mut Seen) -> Result<(), String> {
        self.editor.request(command, arguments)?;
        self.arrive(seen);
        Ok(())
    }

    fn arrive(&mut self, seen: &mut Seen) {
        let Some(stopped) = self.editor.arrival() else { return seen.has_ended = true };
        (self.thread, self.frame) = (stopped["threadId"].as_i64().unwrap(), 0);
        let description = text(&stopped["description"]);
        let reason = match text(&stopped["reason"]) {
            "entry" if description.starts_with("start of") => "beginning",
            "entry" => "entry",
            "exception" if description.starts_with("fault") => "fault",
            "exception" if description.starts_with("error") => "failure",
            "exception" => "catch",
            "data breakpoint" => "watchpoint",
            "breakpoint" | "function breakpoint" => "breakpoint",
            _ => "step",
        };
        let top = self.selected();
        let Some(frame) = self.read_frame(&top) else { return };
        let Frame { function, line, column } = &frame;
        seen.text +=
            &format!("{description}, {function} at {}:{}:{column}\n", line.file, line.number);
        seen.stop = Some(Stop { reason, task: self.thread as u64, frame });
    }

    /// Null if the run has ended.
    fn selected(&mut self) -> Json {
        let page = json!({ "threadId": self.thread, "startFrame": self.frame, "levels": 1 });
        self.editor
            .request("stackTrace", page)
            .map(|it| it["stackFrames"][0].clone())
            .unwrap_or_default()
    }

    fn read_frame(&self, frame: &Json) -> Option<Frame> {
        let function = frame["name"].as_str()?.split(' ').next()?.into();
        Some(Frame {
            function,
            line: self.line_of(frame)?,
            column: frame["column"].as_u64()? as u32,
        })
    }

    fn line_of(&self, place: &Json) -> Option<Line> {
        let file =
            Path::new(place["source"]["path"].as_str().or(place["source"]["name"].as_str())?);
        let file = file.strip_prefix(&self.directory).unwrap_or(file).display().to_string();
        Some(Line { file, number: place["line"].as_u64()? as u32 })
    }

    /// Sends the whole set again, as an editor does.
    fn add_breakpoint(&mut self, file: Option<String>, wanted: Json) -> Result<Line, String> {
        let set = self.breakpoints.entry(file.clone()).or_default();
        let all: Vec<_> = set.iter().map(|(_, earlier)| earlier).chain([&wanted]).collect();
        let body = match &file {
            Some(file) => {
                let source = json!({ "path": self.directory.join(file) });
                self.editor
                    .request("setBreakpoints", json!({ "source": source, "breakpoints": all }))
            }
            None => self.editor.request("setFunctionBreakpoints", json!({ "breakpoints": all })),
        };
        let added = list(body?, "breakpoints").pop().unwrap();
        if added["verified"] == false {
            return Err(text(&added["message"]).into());
        }
        set.push((added["id"].clone(), wanted));
        Ok(self.line_of(&added).unwrap())
    }

    fn follow_breakpoints(&mut self) {
        for message in self.editor.unread.drain(..).filter(|it| it["event"] == "breakpoint") {
            let (reason, changed) = (&message["body"]["reason"], &message["body"]["breakpoint"]);
            for set in self.breakpoints.values_mut() {
                set.retain(|(id, _)| *id != changed["id"] || reason != "removed");
                for (_, wanted) in set.iter_mut().filter(|(id, _)| *id == changed["id"]) {
                    wanted["line"] = changed["line"].clone();
                }
            }
        }
    }
}

impl Seen {
    fn show(&mut self, name: &str, value: &Json) {
        self.text += &format!("{name} = {}\n", text(value));
        self.values.push((name.into(), text(value).into()));
    }
}
