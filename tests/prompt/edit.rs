//! Edit and continue. Each story is played with the optimiser, which inlines, and without.

use crate::steady;
use crate::support::dialogue::Dialogue;
use crate::support::{Project, command};
use insta::assert_snapshot;

const LOOP: &str = r#"use console.println

trait Shape { fn area(self) -> Int }
struct Square { side: Int }
impl Shape for Square {
  fn area(self) -> Int {
    let side = self.side
    side * side
  }
}

fn scale(n: Int) -> Int {
  let scaled = n * 2
  scaled
}

fn main() -> Result<Unit, Error> {
  let held = scale
  let shape: dyn Shape = Square(3)
  var total = 0
  for turn in 1..4 {
    total += scale(turn)
    println("total {total}, held {held(1)}, area {shape.area()}")?
  }
  Ok(())
}
"#;

struct Story {
    project: Project,
    text: String,
    session: Dialogue,
}

impl Story {
    fn say(&mut self, commands: &[&str]) {
        self.session.say(commands);
    }

    fn edit(&mut self, old: &str, new: &str) {
        assert!(self.text.contains(old));
        self.text = self.text.replace(old, new);
        self.project.write("main.cove", &self.text);
    }
}

fn play(story: impl Fn(&mut Story)) -> String {
    let [optimised, plain] = [&[][..], &["--no-optimise"]].map(|flags| {
        let project = Project::file(LOOP);
        let root = project.root().canonicalize().unwrap();
        let session = Dialogue::start(command(&root, &["debug", "main.cove"]).args(flags));
        let mut state = Story { project, text: LOOP.into(), session };
        story(&mut state);
        steady(state.session.finish().replace(&*root.to_string_lossy(), "ROOT"))
    });
    assert_eq!(optimised, plain);
    optimised
}

#[test]
fn a_loop_takes_up_an_edit_on_its_next_turn() {
    assert_snapshot!(play(|it| {
        it.say(&["break 22", "continue", "continue"]);
        it.edit("n * 2", "n * 100");
        it.edit("side * side", "side + 1000");
        it.edit("use console", "// Two lines\n// more.\nuse console");
        it.say(&["reload", "continue", "step", "backtrace", "delete", "continue"]);
    }));
}

#[test]
fn a_call_in_progress_keeps_its_text_until_it_is_restarted() {
    assert_snapshot!(play(|it| {
        it.say(&["break 14", "continue"]);
        it.edit("fn scale", "\n\nfn scale");
        it.edit("n * 2", "n * 100");
        it.say(&["reload", "backtrace", "list 1", "restart-frame", "next", "locals", "finish"]);
    }));
}

#[test]
fn a_restarted_call_takes_up_a_later_edit() {
    assert_snapshot!(play(|it| {
        it.say(&["break 14", "continue", "restart-frame"]);
        it.edit("n * 2", "n * 100");
        it.say(&["reload", "next", "locals"]);
    }));
}

#[test]
fn a_method_behind_dyn_is_restarted_in_either_order() {
    assert_snapshot!(play(|it| {
        it.say(&["tbreak area", "continue"]);
        it.edit("side * side", "side + 1000");
        it.say(&["reload", "next"]);
        it.edit("side + 1000", "side + 2000");
        it.say(&["reload", "backtrace", "restart-frame", "backtrace", "finish"]);
    }));
}

#[test]
fn a_new_breakpoint_also_stops_a_call_that_runs_the_old_text() {
    assert_snapshot!(play(|it| {
        it.say(&["until 22"]);
        it.edit("  var total = 0", "  // The sum.\n  var total = 500");
        it.say(&["reload", "break 24", "continue", "delete", "restart-frame", "continue"]);
    }));
}

#[test]
fn the_past_is_replayed_in_the_code_that_it_ran() {
    assert_snapshot!(play(|it| {
        it.say(&["break 14", "continue", "continue", "continue"]);
        it.edit("n * 2", "n * 100");
        it.say(&["reload", "continue", "print scaled", "rc", "print scaled", "list 1"]);
        it.say(&["goto start", "delete", "goto end", "print scaled", "continue"]);
    }));
}

#[test]
fn an_edit_that_is_refused_changes_nothing() {
    assert_snapshot!(play(|it| {
        it.say(&["until 22"]);
        it.edit("n * 2", "n * 100");
        it.edit("side * side", "true");
        it.say(&["reload"]);
        it.edit("true", "0");
        it.edit("side: Int", "side: Int, depth: Int");
        it.edit("Square(3)", "Square(3, 1)");
        it.say(&["reload"]);
        std::fs::remove_file(it.project.root().join("main.cove")).unwrap();
        it.say(&["reload", "list scale", "continue"]);
    }));
}

#[test]
fn a_function_is_redefined_at_the_debuggers_prompt() {
    assert_snapshot!(play(|it| {
        it.say(&["break scale", "continue", "fn scale(n: Int) -> Int {\n  n * 7\n}", "", "delete"]);
        it.say(&["let last = 3", "break main.cove:22 if turn == last", "continue"]);
        it.say(&["reload", "continue"]);
    }));
}

#[test]
fn until_also_stops_a_call_that_runs_the_old_text() {
    let transcript = play(|story| {
        story.say(&["until 21"]);
        story.edit("  var total = 0\n", "  var total = 0\n  total += 1\n");
        story.say(&["reload", "until 24", "print turn"]);
    });
    assert!(transcript.contains("main.main at main.cove:23:5"), "{transcript}");
    assert!(transcript.contains("turn = 1"), "{transcript}");
}
