//! What is particular to `cove dap`. The behaviour that it shares with the terminal is in `scenarios/`.

mod breakpoints;
mod console;
mod data;
mod edits;
mod lifecycle;
mod restart;
mod stops;
#[path = "../support/mod.rs"]
mod support;
mod targets;
mod wire;

use std::ops::{Deref, DerefMut};

use serde_json::{Value as Json, json};
use support::Project;
use support::editor::{Editor, list, text};

/// An editor that has a one-file program open.
struct Debugging {
    editor: Editor,
    project: Project,
}

impl Deref for Debugging {
    type Target = Editor;

    fn deref(&self) -> &Editor {
        &self.editor
    }
}

impl DerefMut for Debugging {
    fn deref_mut(&mut self) -> &mut Editor {
        &mut self.editor
    }
}

const COUNTING: &str = "use console.println
fn square(n: Int) -> Int {
  n * n
}
fn main() {
  var total = 0
  for i in 1..6 {
    total += square(i) + square(10 * i)
  }
  println(\"total {total}\")
  ()
}
";

/// Line 3 runs in a task.
const SPAWNING: &str = "fn work(n: Int) -> Int {
  let half = n / 2
  half + 1
}
fn main() {
  let first = 1
  scope tasks {
    let job = tasks.spawn { work(first) }
    await job
  }
  ()
}
";

const ENDLESS: &str = "use console.println
fn spin() -> Int {
  var turns = 0
  while true {
    turns = 1 - turns
  }
  turns
}
fn main() {
  println(\"started\")
  spin()
  ()
}
";

impl Debugging {
    fn open(source: &str) -> Debugging {
        let project = Project::file(source);
        Debugging { editor: Editor::start(project.root()), project }
    }

    /// Stopped before the first statement.
    fn entering(source: &str) -> Debugging {
        Debugging::open(source).enter(json!({}))
    }

    /// The same, for the editor with this `clientID`.
    fn entering_from(client: &str, source: &str) -> Debugging {
        let mut debugging = Debugging::open(source);
        debugging.ok("initialize", json!({ "clientID": client, "supportsInvalidatedEvent": true }));
        debugging.enter(json!({}))
    }

    /// Launches with these arguments too, and stops before the first statement.
    fn enter(mut self, mut arguments: Json) -> Debugging {
        (arguments["program"], arguments["stopOnEntry"]) = ("main.cove".into(), true.into());
        self.launch(arguments, |_| {});
        assert_eq!(self.event("stopped")["reason"], "entry");
        self
    }

    /// Stopped at a line, with no breakpoint left.
    fn at(line: u32, source: &str) -> Debugging {
        Debugging::entering(source).until(line)
    }

    fn until(mut self, line: u32) -> Debugging {
        self.break_at(json!([{ "line": line }]));
        self.go("continue");
        self.break_at(json!([]));
        self
    }

    fn save(&self, text: impl AsRef<str>) {
        self.project.write("main.cove", text.as_ref());
    }

    fn source(&self) -> Json {
        json!({ "path": self.project.root().join("main.cove") })
    }

    fn break_at(&mut self, breakpoints: Json) -> Vec<Json> {
        let arguments = json!({ "source": self.source(), "breakpoints": breakpoints });
        list(self.ok("setBreakpoints", arguments), "breakpoints")
    }

    /// Moves the main task, and gives the stop, or null if the run ends.
    fn go(&mut self, command: &str) -> Json {
        self.ok(command, json!({ "threadId": 1 }));
        self.arrival().unwrap_or_default()
    }

    fn top(&mut self) -> Json {
        self.frames(1).remove(0)
    }

    fn locals(&mut self) -> Vec<Json> {
        let top = self.top();
        let scope = self.scope(&top);
        self.children(&scope)
    }

    fn evaluate(&mut self, context: &str, expression: &str) -> Result<String, String> {
        let arguments =
            json!({ "expression": expression, "context": context, "frameId": self.top()["id"] });
        self.request("evaluate", arguments).map(|body| text(&body["result"]).into())
    }

    fn value(&mut self, expression: &str) -> String {
        self.evaluate("watch", expression).unwrap()
    }

    /// The events that have come so far and have not been waited for, `output` and `thread` aside.
    fn events(&mut self) -> Vec<String> {
        self.ok("cancel", json!({}));
        let names = self.unread.drain(..).filter_map(|it| it["event"].as_str().map(String::from));
        names.filter(|name| name != "output" && name != "thread").collect()
    }
}

/// One field of each object.
fn each(objects: &[Json], field: &str) -> Json {
    objects.iter().map(|object| object[field].clone()).collect()
}

/// Running, with its first output written.
fn running(source: &str) -> Debugging {
    let mut it = Debugging::open(source);
    it.launch(json!({ "program": "main.cove" }), |_| {});
    it.event("thread");
    it.event("output");
    it
}
