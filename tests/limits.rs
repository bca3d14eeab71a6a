//! Each limit of `docs/limits.md` from both sides, with a cap on the time and memory that it may take.

mod support;

use std::process::Command;

use serde_json::json;
use support::editor::{Editor, frame};
use support::{BINARY, Output, Project, finish};

const CPU_SECONDS: u32 = 60;
/// Of address space, in MiB. Under so little the heap settles for about a third of its size.
const MODEST: Option<u32> = Some(3 << 10);
/// Enough for the whole heap, or for all the stacks.
const AMPLE: Option<u32> = Some(7 << 10);

fn capped(project: &Project, memory: Option<u32>, line: &str, input: &str) -> Output {
    let memory = memory.map(|size| format!("ulimit -v {};", size << 10)).unwrap_or_default();
    let script = format!("ulimit -t {CPU_SECONDS}; {memory} exec \"$0\" {line}");
    let mut shell = Command::new("sh");
    finish(shell.args(["-c", &script, BINARY]).current_dir(project.root()), input)
}

/// A program whose `main` prints what `body` gives.
fn program(declarations: &str, body: &str) -> Project {
    Project::file(&format!(
        "use console\n{declarations}\nfn main() {{\nlet result = {{\n{body}\n}}\nconsole.print(\"{{result}}\")\n()\n}}"
    ))
}

fn run(memory: Option<u32>, declarations: &str, body: &str) -> Output {
    capped(&program(declarations, body), memory, "run main.cove", "")
}

#[track_caller]
fn assert_gives(output: Output, result: &str) {
    assert!(output.status == 0 && output.stdout == result, "{output}");
}

/// The error or the fault must say where it is.
#[track_caller]
fn assert_refused(output: Output, why: &str) {
    let is_explained = output.stderr.contains(why) && output.stderr.contains("main.cove:");
    assert!(output.status == 1 && is_explained, "{output}");
}

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|this| line(this, this - 1) + "\n").collect()
}

#[test]
fn source_size() {
    let project = Project::file("// A comment that goes on with zeros");
    let file = std::fs::File::options().write(true).open(project.root().join("main.cove")).unwrap();
    file.set_len(64 << 20).unwrap();
    assert_eq!(capped(&project, MODEST, "check main.cove", "").status, 0);
    file.set_len((64 << 20) + 1).unwrap();
    assert!(capped(&project, MODEST, "check main.cove", "").stderr.contains("larger than 64 MiB"));
}

#[test]
fn links() {
    let project = Project::new(&[("cove.toml", ""), (".empty/.keep", "")]);
    let link = |n| std::os::unix::fs::symlink(".empty", project.root().join(format!("d{n}")));
    (0..10_000).try_for_each(link).unwrap();
    assert_gives(capped(&project, MODEST, "check", ""), "checked 0 module(s), 0 file(s)\n");
    link(10_000).unwrap();
    assert!(capped(&project, MODEST, "check", "").stderr.contains("is one too many"));
}

#[test]
fn nesting() {
    // The program around the body takes two levels.
    let nested =
        |n: usize| format!("{}1{}", "if true { ".repeat(n - 2), " } else { 0 }".repeat(n - 2));
    assert_gives(run(MODEST, "", &nested(256)), "1");
    for levels in [257, 100_000] {
        assert_refused(run(MODEST, "", &nested(levels)), "nesting_too_deep");
    }
}

#[test]
fn chains() {
    for (start, link, result) in
        [("0", " + 1", "2000"), ("(-1)", ".abs()", "1"), ("if false {}", " else if false {}", "()")]
    {
        let chain = |links| run(MODEST, "", &format!("{start}{}", link.repeat(links)));
        assert_gives(chain(2_000), result);
        assert_refused(chain(2_001), "nesting_too_deep");
    }
}

#[test]
fn errors() {
    let report = |count| {
        let functions = lines(count, |this, _| format!("fn f{this}() -> Int {{ true }}"));
        run(MODEST, &functions, "0").stderr.matches("error[").count()
    };
    assert_eq!([report(199), report(200), report(5_000)], [199, 200, 200]);
}

#[test]
fn length_is_free() {
    let (literal, line) = ("7, ".repeat(100_000), "x".repeat(1 << 20));
    assert_gives(run(MODEST, "", &format!("[{literal}].length()")), "100000");
    assert_gives(run(MODEST, "", &format!("\"{line}\".length()")), "1048576");
}

#[test]
fn twenty_thousand_statements_can_be_debugged() {
    let project = program("", &format!("var n = 0\n{}n", "n += 1\n".repeat(20_000)));
    assert_gives(capped(&project, MODEST, "run main.cove", ""), "20000");
    let commands = "break 20000\ncontinue\nnext 3\nprint n\nreverse-step\nprint n\ncontinue\n";
    let output = capped(&project, MODEST, "debug main.cove", commands);
    let answers: Vec<_> = output.stdout.lines().filter(|line| line.starts_with("n = ")).collect();
    assert_eq!(answers, ["n = 19997", "n = 19996"], "{output}");
}

#[test]
fn size_of_a_type() {
    let arrays = |names: usize| {
        let steps = lines(names - 1, |this, last| format!("let v{this} = [v{last}]"));
        run(MODEST, "", &format!("let v0 = 0\n{steps}v{}.length()", names - 1))
    };
    assert_gives(arrays(1_000), "1");
    assert_refused(arrays(1_001), "cove::type::too_large");
}

#[test]
fn structs_in_structs() {
    let nested = |depth: usize| {
        let structs = lines(depth, |this, last| format!("struct S{this} {{ a: S{last} }}"));
        let body = format!("let none: Vector<S{depth}> = Vector.of()\nnone.get(0).isSome()");
        run(MODEST, &format!("type S0 = Int\n{structs}"), &body)
    };
    assert_gives(nested(250), "false");
    assert_refused(nested(260), "is too large");
}

#[test]
fn polymorphic_recursion() {
    let deepening = "fn f<T>(x: T, n: Int) -> Int { if n == 0 { 0 } else { 1 + f([x], n - 1) } }";
    assert_gives(run(MODEST, deepening, "f(0, 990)"), "990");
    assert_refused(run(MODEST, deepening, "f(0, -1)"), "at ever larger types");
}

#[test]
fn instances_of_a_function() {
    let forking = "fn f<T>(x: T, n: Int) -> Int { if n == 0 { 1 } else { f([x], n - 1) + f(Some(x), n - 1) } }";
    // An inlined call is no instance, so this count is exact only without the optimiser.
    let fork = |body| capped(&program(forking, body), MODEST, "run --no-optimise main.cove", "");
    assert_gives(fork("f(0, 9)"), "512");
    assert_refused(fork("f(0, 10)"), "at over 2000 types");
}

#[test]
fn size_of_a_value_and_a_frame() {
    let doubling = |this, last| {
        format!(
            "struct S{this} {{ a: S{last}, b: S{last} }}
            fn s{this}() -> S{this} {{\nlet half = s{last}()\nS{this}(half, half)\n}}"
        )
    };
    let structs = format!("type S0 = Int\nfn s0() -> Int {{ 1 }}\n{}", lines(40, doubling));
    let fitting = "let fits = s13()\nlet none: Array<S40> = []\n\"{fits == s13()} {none}\"";
    assert_gives(run(MODEST, &structs, fitting), "true []");
    assert_refused(run(MODEST, &structs, "let big = s40()"), "`S40` is too large");
    let copies = "let a = s14()\nlet b = a\nlet c = a\nlet d = a";
    assert_refused(run(MODEST, &structs, copies), "more than 65,535 words");
}

#[test]
fn var_arguments_of_a_function_value() {
    let call = |before: usize, mark: &str| {
        let parameters = lines(before, |this, _| format!("p{this}: Int,"));
        let arguments = "0, ".repeat(before);
        let body = format!("var n = 1\nvar f = bump\nf({arguments}{mark} n)\nn");
        run(MODEST, &format!("fn bump({parameters} var n: Int) {{ n += 1 }}"), &body)
    };
    assert_gives(call(30, "var"), "2");
    assert_refused(call(31, "var"), "only the first 31");
    assert_refused(call(40, ""), "`var` must mark an argument");
}

const DOWN: &str = "use clock
fn down(n: Int, pause: Duration) -> Int {
  if n != 0 { return down(n - 1, pause) + 1 }
  clock.sleep(pause)
  0
}";

#[test]
fn stack() {
    assert_gives(run(MODEST, DOWN, "down(1_000_000, 0s)"), "1000000");
    assert_refused(run(MODEST, DOWN, "down(-1, 0s)"), "the call stack is exhausted");
}

#[test]
fn all_stacks() {
    let few = "scope s { [1, 2, 3, 4].map(fn(n) { s.spawn { down(1_000_000, 1ms) } }).map(fn(it) { it.await() }) }";
    assert_gives(run(AMPLE, DOWN, few), "[1000000, 1000000, 1000000, 1000000]");
    let many = "scope s { for n in 0..<10_000 { s.spawn { down(100_000, 1h) } } }";
    assert_refused(run(AMPLE, DOWN, many), "tasks have no memory left");
}

#[test]
#[cfg(target_os = "linux")]
fn heap() {
    let filled = |words| run(AMPLE, "", &format!("Vector.filled({words}, 0).length()"));
    assert_gives(filled(134_000_000), "134000000");
    assert_refused(filled(135_000_000), "no memory left");
    let within = |mebibytes, words| {
        let project = program("", &format!("Vector.filled({words}, 0).length()"));
        capped(&project, None, &format!("run --max-heap {mebibytes} main.cove"), "")
    };
    assert_gives(within(3000, 390_000_000), "390000000");
    assert_refused(within(1, 140_000), "no memory left");
}

#[test]
#[cfg(target_os = "linux")]
fn more_memory_never_makes_a_run_fail() {
    let project = program("", "Vector.filled(500_000, 0).length()");
    let commands = [("run", 448), ("debug", 704), ("monitor coverage", 704)];
    for (limit, (command, least)) in
        ["-v", "-d"].into_iter().flat_map(|it| commands.map(|c| (it, c)))
    {
        for size in (least..2048).step_by(200).chain((2048..9_000).step_by(1000)) {
            let script = format!("ulimit {limit} {}; exec \"$0\" {command} main.cove", size << 10);
            let mut shell = Command::new("sh");
            shell.args(["-c", &script, BINARY]).current_dir(project.root());
            let output = finish(&mut shell, "continue\n");
            assert!(output.status == 0 && output.stdout.contains("500000"), "{script}\n{output}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn changes_to_a_large_heap_are_kept_where_memory_is_scarce() {
    let body = "var big = Vector.filled(25_000_000, 0)\nvar n = 0\nfor at in 0..<50_000 { big.set(at * 500, 1) }\nn + big.length()";
    let input = "until 7\nset n = 5\nuntil 8\nreverse-continue\ncontinue\n";
    let output = capped(&program("", body), Some(2 << 10), "debug main.cove", input);
    assert!(output.stdout.contains("25000005") && !output.stdout.contains("dropped"), "{output}");
}

#[test]
fn endless_allocation() {
    for body in [
        "var all = Vector.of<Array<Int>>()\nwhile true { all.push(Vector.filled(1000, 0).freeze()) }",
        "var text = \"ab\"\nwhile true { text = \"{text}{text}\" }",
        "var map = Map.of()\nwhile true { map = map.inserted(map.length(), Vector.filled(1000, 0)) }",
    ] {
        assert_refused(run(MODEST, "", body), "no memory left");
    }
}

#[test]
fn tasks() {
    let spawning = |count| format!("scope s {{ for n in 0..<{count} {{ s.spawn {{ n }} }} }}");
    assert_gives(run(MODEST, "", &spawning(1_000_000)), "()");
    assert_refused(run(MODEST, "", &spawning(1_000_001)), "concurrency limit of 1000000");
    let nested = "fn down() { scope s { s.spawn { down() }.await() } }";
    assert_refused(run(AMPLE, nested, "down()"), "concurrency limit of 1000000");
}

#[test]
fn a_file_that_is_read_whole() {
    let body = "files.read(\"zeros\").mapError(fn(error) { console.eprint(error.message) }).unwrapOr(\"\").byteLength()";
    let project = program("use files", body);
    project.write("files/zeros", "");
    let read = |bytes| {
        let file = std::fs::File::create(project.root().join("files/zeros")).unwrap();
        file.set_len(bytes).unwrap();
        capped(&project, Some(10 << 10), "run --allow files main.cove", "")
    };
    assert_gives(read(1_000_000_000), "1000000000");
    assert!(read((1 << 30) + 1).stderr.contains("more than 1073741824 bytes"));
}

#[test]
fn evaluation() {
    let project = program("fn spin(n: Int) -> Int {\nfor turn in 0..<n {}\nn\n}", "0\n1\n2");
    let commands = "break 9 if spin(40_000_000) > 0\nbreak 10 if spin(60_000_000) > 0\ncontinue\n";
    let gives_up = |commands: &str| {
        let output = capped(&project, MODEST, "debug main.cove", commands).to_string();
        assert!(output.contains("breakpoint 1, "), "{output}");
        output.contains("takes too long")
    };
    assert!(!gives_up(commands));
    assert!(gives_up(&format!("{commands}continue\n")));
}

#[test]
fn history() {
    let body = "for n in 0..<50_000 { clock.now() }\n0";
    let project = program("use clock", body);
    let has_forgotten = |line| {
        let output = capped(&project, MODEST, line, "continue\nreverse-continue\n");
        assert_eq!(output.status, 0, "{output}");
        output.stdout.contains("dropped")
    };
    assert!(!has_forgotten("debug --history 1 main.cove"));
    assert!(has_forgotten("debug --history 0 main.cove"));
}

#[test]
fn dap_message() {
    let project = Project::new(&[]);
    let request = json!({ "seq": 9, "type": "request", "command": "cancel" }).to_string();
    let padded =
        |size: usize| frame((request.clone() + &" ".repeat(size - request.len())).as_bytes());
    let mut editor = Editor::start(project.root());
    editor.write(&padded(16 << 20));
    editor.outcome(9).unwrap();
    let too_long = String::from_utf8(padded((16 << 20) + 1)).unwrap();
    let output = capped(&project, MODEST, "dap", &too_long);
    assert!(output.status == 1 && output.stderr.contains("up to 16777216"), "{output}");
}

/// Counting characters from the start each time would take many minutes.
#[test]
fn a_loop_over_a_long_string_is_linear() {
    let body = "let text = \"\".join(Vector.filled(70_000, \"é😀a\").toArray())
    var count = 0
    var rest = text
    while count < text.length() && text.slice(count, count + 1) == rest.slice(0, 1) {
      rest = rest.slice(1, rest.length())
      count += 1
    }
    count";
    assert_gives(run(MODEST, "", body), "210000");
}
