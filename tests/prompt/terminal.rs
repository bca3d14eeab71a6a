//! Sessions on a real pseudo-terminal.

use crate::support::{Project, command};
use rexpect::process::{Signal, WaitStatus};
use rexpect::session::{PtySession, spawn_command};
use std::time::Duration;

/// It only turns a hang into a failure.
const TIMEOUT_MILLISECONDS: u64 = 60_000;

const PROMPT: &str = "(cove) ";

struct Terminal {
    pty: PtySession,
    project: Project,
}

impl Terminal {
    /// Without colour.
    fn open(project: Project, line: &str) -> Terminal {
        let mut terminal = Terminal::open_with(project, line, "1");
        terminal.expect(PROMPT);
        terminal
    }

    fn open_with(project: Project, line: &str, no_colour: &str) -> Terminal {
        let mut command = command(project.root(), &shlex::split(line).unwrap());
        command.env("TERM", "xterm").env("XDG_STATE_HOME", project.root());
        command.env("NO_COLOR", no_colour).env_remove("CLICOLOR");
        Terminal { pty: spawn_command(command, Some(TIMEOUT_MILLISECONDS)).unwrap(), project }
    }

    /// Gives what came before it.
    #[track_caller]
    fn expect(&mut self, text: &str) -> String {
        self.pty.exp_string(text).unwrap()
    }

    fn press(&mut self, keys: &str) {
        self.pty.send(keys).unwrap();
        self.pty.flush().unwrap();
    }

    /// Types a line, and waits for an answer and the prompt after it.
    #[track_caller]
    fn ask(&mut self, line: &str, answer: &str) {
        self.press(&format!("{line}\r"));
        self.expect(answer);
        self.expect(PROMPT);
    }

    /// Starts something that prints `42`, and then never ends unless it is interrupted.
    #[track_caller]
    fn interrupt(&mut self, line: &str, answer: &str) {
        self.press(&format!("{line}\r"));
        self.expect("42\r\n");
        self.press("\x03");
        self.expect(answer);
        self.expect(PROMPT);
    }

    fn leave(mut self, status: i32) -> Project {
        self.press("\x04");
        self.pty.exp_eof().unwrap();
        let ended = self.pty.process_mut().wait().unwrap();
        assert!(matches!(ended, WaitStatus::Exited(_, code) if code == status), "{ended:?}");
        self.project
    }
}

fn debug(body: &str) -> Terminal {
    let imports = "use clock\nuse console\nuse console.println";
    let text = format!("{imports}\nfn main() -> Result<Unit, Error> {{\n{body}\nOk(())\n}}");
    Terminal::open(Project::file(&text), "debug main.cove")
}

fn repl() -> Terminal {
    Terminal::open(Project::new(&[]), "repl")
}

#[test]
fn a_bug_is_found_and_fixed_without_restarting() {
    let mut repl = repl();
    repl.ask("let kept = 6 * 7", "kept: Int = 42");
    repl.ask("fn share(n: Int) -> Int {\rlet parts = n - 3\r60 / parts\r}", "defined share");
    repl.press("share(3)\r");
    repl.expect("fault in share at <entry 2>:3:1");
    repl.expect("[stopped] (cove) ");
    repl.ask("parts", "0: Int");
    let policy = "fn deep(var session: Session) { session.say(\"at {session.stop().depth()}\") }";
    repl.ask(policy, "is now a command");
    repl.ask(":deep", "at 2");
    repl.ask("fn share(n: Int) -> Int { 60 / n }", "redefined share");
    repl.ask(":abort", "abandoned");
    repl.ask("share(3) + kept", "62: Int");
    repl.leave(0);
}

#[test]
fn ctrl_c_stops_an_empty_loop_again_and_again() {
    let mut session =
        debug("while true {\nprintln(\"{6 * 7}\")?\nvar spins = true\nwhile spins {}\n}");
    for _ in 0..2 {
        session.interrupt("continue", "interrupted in main.main at main.cove:8:");
        session.ask("set spins = false", "spins = false");
    }
    session.leave(0);
}

#[test]
fn ctrl_c_stops_when_every_task_waits() {
    let mut session = debug(
        "scope all {\nlet task = all.spawn(fn() {\nprintln(\"{6 * 7}\")\nclock.sleep(1h)\n})\ntask.await()\n}",
    );
    session.interrupt("continue", "interrupted in main.main");
    session.ask("tasks", "waits for `clock.sleep`");
    session.leave(0);
}

#[test]
fn ctrl_c_ends_an_evaluation_or_a_policy_and_no_more() {
    let mut session = debug("let n = 40\nprintln(\"{n + 3}\")?");
    session.ask("next", "main.cove:6:1");
    session.ask("fn spin() {\rprintln(\"{6 * 7}\")\rwhile true {}\r}", "defined main.spin");
    session.interrupt("call spin()", "interrupted");
    session.ask("use std.debug.Session\rfn hang(var session: Session) { spin() }", "now a command");
    session.interrupt("hang", "interrupted");
    session.ask("continue", "43\r\n");
    session.leave(0);
}

#[test]
fn ctrl_c_stops_an_entry_and_at_the_prompt_clears_the_line() {
    let mut repl = repl();
    repl.ask("var turns = 0", "turns: Int = 0");
    repl.interrupt(
        "while true { if turns == 1 { println(\"{6 * 7}\")? }\rturns += 1 }",
        "interrupted in",
    );
    repl.ask(":abort", "abandoned");
    repl.press("fn unfinished(\r");
    repl.expect("unfinished(\r\n");
    repl.press("\x03");
    repl.expect(PROMPT);
    repl.ask("turns > 0", "true: Bool");
    repl.leave(0);
}

#[test]
fn ctrl_c_spares_a_child_process() {
    let text = r#"use console.println
use process
fn main() -> Result<Unit, Error> {
  println(process.run("/bin/sh", ["-c", "touch began; until [ -e go ]; do sleep 0.01; done; echo alive"])?)
}"#;
    let line = "debug --allow process --allow-exec /bin/sh main.cove";
    let mut session = Terminal::open(Project::file(text), line);
    session.press("continue\r");
    let began = session.project.root().join("began");
    assert!((0..TIMEOUT_MILLISECONDS).any(|_| {
        std::thread::sleep(Duration::from_millis(1));
        began.exists()
    }));
    session.press("\x03");
    session.expect("interrupted in");
    session.expect(PROMPT);
    session.project.write("go", "");
    session.ask("continue", "alive\r\n");
    session.leave(0);
}

#[test]
fn tab_completes_commands_locations_variables_and_fields() {
    let text = "struct Order { quantity: Int }\nfn inspect(order: Order) -> Int {\n  order.quantity\n}\nfn main() { let _n = inspect(Order(12)) }";
    let mut session = Terminal::open(Project::file(text), "debug main.cove");
    session.ask("tbr\t insp\t", "breakpoint 1: main.inspect");
    session.ask("cont\t", "breakpoint 1, main.inspect");
    session.ask("print ord\t.qua\t", "order.quantity = 12");
    session.leave(0);

    let mut repl = repl();
    repl.ask("let greeting = \"héllo\"", "greeting: String");
    repl.ask("\"HÉLLO\" == gree\t.toUp\t()", "true: Bool");
    repl.ask(":loca\t", "greeting = ");
    repl.leave(0);
}

#[test]
fn tab_completes_files_of_policies_and_hosts() {
    let policy = "use std.debug.Session\nexport fn hello(var session: Session) { session.quit() }";
    let files = [("main.cove", "fn main() {}"), ("tools/greet.cove", policy), ("tools/gr.txt", "")];
    let mut session = Terminal::open(Project::new(&files), "debug main.cove");
    session.ask("load to\tgr\t", "loaded hello");
    session.ask("catch ho\t files.dele\t", "before a call of files.delete");
    session.ask("catch host eprintl\t", "before a call of eprintln");
    session.leave(0);
}

#[test]
fn pasted_lines_are_several_commands() {
    let paste = |text: &str| format!("\x1b[200~{text}\x1b[201~");
    let mut session = debug("let a = 6\nlet b = a * 7\nlet _c = b");
    session.press(&paste("next\r\rnext\rfn inc(n: Int) -> Int {\rn + 1\r}\rprint inc(b)\r"));
    session.ask("", "inc(b) = 43");
    session.ask("where", "main.cove:7:1");
    session.leave(0);

    let mut repl = repl();
    let declarations = "fn first() -> Int { second() }\nfn second() -> Int { 40 }";
    repl.press(&paste(&format!("{declarations}\nfirst() + 1\n:type first\n[1]\n.length() + 41")));
    repl.press("\r");
    for answer in ["41: Int", "first: fn() -> Int"] {
        repl.expect(answer);
    }
    assert!(!repl.expect("42: Int").contains("Array<Int>"));
    repl.expect(PROMPT);
    repl.leave(0);
}

#[test]
fn one_ctrl_c_ends_a_looping_printer_and_the_listing_shows_what_it_has() {
    let mut session = debug("let all = [1, 2, 3, 4, 5]\nlet _n = all.length()");
    session.ask("next", "main.cove:6:1");
    let printer =
        "fn(it) {\rif it.asInt() != Some(1) { println(\"{6 * 7}\")\rwhile true {} }\r\"one\" }";
    let policy = format!("fn slow(var session: Session) {{ session.printer(\"Int\", {printer}) }}");
    session.ask(&format!("use std.debug.Session\r{policy}"), "now a command");
    session.ask("slow\rprint 1", "1 = one");
    session.interrupt("print all", "[one, <the printer for Int failed: interrupted>, 3, 4, 5]");
    session.interrupt("print all[0..<5]", "interrupted after 2 of 5\r\nall[0] = one");
    session.leave(0);
}

#[test]
fn history_outlasts_a_session() {
    let mut first = repl();
    first.ask("6 * 7", "42: Int");
    let mut second = Terminal::open(first.leave(0), "repl");
    second.ask("\x1b[A", "42: Int");
    second.leave(0);
}

#[test]
fn a_stop_is_in_colour_among_its_neighbours_unless_that_is_refused() {
    let first_stop = |no_colour| {
        let project = Project::file("// above\nfn main() {\n  let _n = 1\n}");
        let mut session = Terminal::open_with(project, "debug main.cove", no_colour);
        let shown = session.expect(PROMPT);
        session.leave(0);
        shown
    };
    let (coloured, plain) = (first_stop(""), first_stop("1"));
    assert!(coloured.contains("\x1b[35mlet\x1b[0m _n") && coloured.contains("// above"));
    assert!(plain.contains(">    3 |   let _n = 1\r\n     4 | }"), "{plain:?}");
}

#[test]
fn the_debugger_starts_a_fresh_line_after_unfinished_output() {
    let mut session = debug("console.print(\"half {6 * 7}\")?\nlet _n = 1");
    session.ask("next", "half 42\r\nmain.main at");
    session.ask("call console.print(\"more {6 * 7}\")?", "more 42\r\n");
    session.leave(0);
}

#[test]
fn a_signal_at_the_prompt_gives_the_terminal_back() {
    let mut repl = Terminal::open(Project::new(&[]), "repl");
    repl.pty.process_mut().signal(Signal::SIGTERM).unwrap();
    // This turns off bracketed paste, once the modes have been put back.
    repl.expect("\x1b[?2004l");
    let status = repl.pty.process().wait().unwrap();
    assert!(matches!(status, WaitStatus::Signaled(_, Signal::SIGTERM, _)), "{status:?}");
}

#[test]
fn breakpoints_are_taken_while_the_program_runs() {
    let mut terminal = debug("var n = 0\nprintln(\"{6 * 7}\")?\nwhile true {\nn += 1\n}");
    terminal.press("continue\r");
    terminal.expect("42\r\n");
    terminal.press("break nowhere\r");
    terminal.expect("error");
    terminal.press("break 8 if n < 0\r");
    terminal.expect("breakpoint 1: ");
    terminal.press("condition 1 n > 0\rprint 6 * 9\r");
    terminal.expect("breakpoint 1, main.main");
    terminal.expect("= 54");
    terminal.expect(PROMPT);
    terminal.leave(0);
}
