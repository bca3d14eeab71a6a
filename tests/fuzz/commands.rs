//! Sessions of the debugger and the REPL, made of commands in any order, some of them damaged.

use fastrand::Rng;

use crate::mutate::{reword, scramble};
use crate::support::Project;
use crate::support::seeds::try_seeds;
use crate::{assert_printable, assert_survived};

const COMMANDS_IN_A_SESSION: usize = 100;

#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "step", "step 5", "next 2", "stepi 7", "finish", "continue", "until 22", "into area", "library true",
    "rs", "rn 2", "rf", "rsi 3", "rc", "origin point.x", "history count", "mark here", "goto here",
    "goto start", "goto end", "restart", "restart-frame", "reload", "break 23 if count > 0",
    "break main.cove:9:3", "tbreak main.area", "log 22 \"at {point} {count}\"", "watch point.x if count == 1",
    "watch shapes[1]", "watch cell", "catch err", "catch host println", "condition 1 point.name != \"\"",
    "ignore 1 2", "enable 1", "disable 1 2", "delete 2", "print shapes.get(0)", "print area(Shape.Dot, var count, 1)",
    "dump point", "display point", "undisplay 1", "set point = Point(5, \"{count}\")", "set count = 7",
    "call shapes.pop()", "locals", "backtrace 3", "frame 1", "up 1", "down 1", "list 2", "list area", "tasks 5",
    "task 2", "info breakpoints", "disassemble 2", "words", "object shapes", "object 0x10", "help break",
    "why point.x", "why shapes[0]", "why cell", "origin", "calls area if true", "hits 22 \"{count}\" if count > 0", "hits 23",
    "output a", "effects console", "when count == 1", "heap", "retainers shapes", "backtrace all",
    "let kept = [point]", "kept", "fn twice(n: Int) -> Int { 2 * n }", "twice(count)", "struct Fresh { a: Int }", "",
];

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    " ", "\t", ":", ".", "\"", "{", "}", "[", "]", "(", "-", "\\", " if ", "=", "é", "😀", "\u{1b}[2J", "\r", "\0",
];

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "0", "-1", "3", "4294967296", "9223372036854775807", "-9223372036854775808", "99999999999999999999", "1.5",
    "point", "shape", "shapes", "cell", "extra", "task", "pool", "map", "main", "area", "self", "if", "\"\"", "()",
];

fn converse(project: &Project, line: &str, input: &str) {
    let output = project.cove_with_input(line, input);
    assert_survived(&output, input);
    let shown = output.stdout + &output.stderr;
    assert_printable(&shown, input);
    let is_own_fault = shown.contains("─[ std/debug/") || shown.contains("─[ std/monitor/");
    assert!(!is_own_fault, "{input}\n{shown}");
}

#[test]
fn commands() {
    let project = Project::file(include_str!("debugged.cove"));
    try_seeds(4, |seed| {
        let random = &mut Rng::with_seed(seed);
        let (line, prefix) = if seed % 4 == 3 { ("repl", ":") } else { ("debug main.cove", "") };
        let mut input = String::new();
        for _ in 0..COMMANDS_IN_A_SESSION {
            let command = *random.choice(COMMANDS).unwrap();
            input += if random.bool() { prefix } else { "" };
            input += &match random.u32(..4) {
                0 => scramble(command, FRAGMENTS, random),
                1 if !command.is_empty() => reword(command, WORDS, random),
                _ => command.into(),
            };
            // A bracket that is left open would make one entry of all that follows.
            input += "\n:\n";
        }
        converse(&project, line, &input);
    });
}

#[test]
fn extreme_numbers() {
    let project = Project::file(include_str!("debugged.cove"));
    let takes_number = |command: &&'static str| {
        command.rsplit_once(' ').filter(|(_, last)| last.parse::<u32>().is_ok()).map(|it| it.0)
    };
    let mut input = String::new();
    for start in COMMANDS.iter().filter_map(takes_number) {
        for number in [i64::MIN, -1, 0, i64::MAX] {
            input += &format!("restart\nstep 7\n{start} {number}\n");
        }
    }
    converse(&project, "debug main.cove", &input);
}
