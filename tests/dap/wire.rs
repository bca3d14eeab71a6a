//! Framing, and requests that make no sense.

use fastrand::Rng;

use crate::support::editor::frame;
use crate::*;

#[test]
fn a_message_may_be_split_anywhere_even_inside_a_character() {
    let mut it = Debugging::entering(COUNTING);
    let (seq, bytes) = it.compose("evaluate", json!({ "expression": "\"é😀\"" }));
    for byte in bytes {
        it.write(&[byte]);
        it.wait_until_read();
    }
    assert_eq!(it.outcome(seq).unwrap()["result"], "\"é😀\"");
}

#[test]
fn several_messages_may_come_at_once_and_headers_may_vary() {
    let mut it = Debugging::entering(COUNTING);
    let [(first, one), (second, two)] =
        ["1", "2"].map(|n| it.compose("evaluate", json!({ "expression": n })));
    let two = String::from_utf8(two)
        .unwrap()
        .replace("Content-Length", "Content-Type: x\r\ncontent-length");
    it.write(&[one, two.into()].concat());
    assert_eq!([first, second].map(|seq| it.outcome(seq).unwrap()["result"].take()), ["1", "2"]);
}

#[test]
fn a_malformed_request_gets_an_error_and_the_session_goes_on() {
    let mut it = Debugging::entering(COUNTING);
    let deep = "[".repeat(100_000);
    for body in [&b"{"[..], b"", b"[]", b"\xff\xfe", b"{\"type\":\"request\"}", deep.as_bytes()] {
        it.write(&frame(body));
        assert!(it.outcome(0).is_err());
    }
    let mut refusal = |command, arguments| it.request(command, arguments).unwrap_err();
    assert!(refusal("goto", json!({})).contains("`goto` is not a request"));
    assert!(refusal("stackTrace", json!({})).contains("missing field `threadId`"));
    assert!(refusal("stackTrace", json!({ "threadId": 9 })).contains("no task 9"));
    assert!(refusal("next", json!({ "threadId": 9 })).contains("no task 9"));
    assert!(refusal("variables", json!({ "variablesReference": "x" })).contains("invalid type"));
    assert!(refusal("source", json!({ "sourceReference": 1 })).contains("no source 1"));
    assert!(refusal("launch", json!({ "program": "main.cove" })).contains("already"));
    assert_eq!(it.go("next")["reason"], "step");
}

#[test]
fn requests_before_a_launch_are_refused() {
    let mut it = Debugging::open(COUNTING);
    for command in ["continue", "pause", "configurationDone", "setFunctionBreakpoints", "policies"]
    {
        assert_eq!(it.request(command, json!({})).unwrap_err(), "no program is being debugged");
    }
    assert_eq!(it.ok("threads", json!(null))["threads"], json!([]));
}

#[test]
fn broken_framing_ends_the_process() {
    let long = "x".repeat(2000);
    for header in
        ["Content-Length: 99999999999\r\n\r\n", "Content-Length: -1\r\n\r\n", "hello\n", &long]
    {
        let mut it = Debugging::entering(COUNTING);
        it.write(header.as_bytes());
        assert_eq!(it.status(), 1);
    }
}

#[test]
fn damaged_bytes_never_crash_or_hang_it() {
    for seed in 0..40 {
        let (mut it, mut random) = (Debugging::open(COUNTING), Rng::with_seed(seed));
        let commands = ["threads", "initialize", "evaluate", "cancel", "scopes"];
        let mut bytes = commands
            .map(|name| it.compose(name, json!({ "frameId": 1, "expression": "é" })).1)
            .concat();
        for _ in 0..=random.usize(..4) {
            let at = random.usize(..bytes.len());
            match random.usize(..4) {
                0 => bytes[at] = random.u8(..),
                1 => bytes.insert(at, *random.choice(b"0123456789\r\n:{}\"").unwrap()),
                2 => drop(bytes.remove(at)),
                _ => bytes.truncate(at + 5),
            }
        }
        // A damaged `seq` or `command` comes back as it is.
        it.is_strict = false;
        it.write(&bytes);
        assert!(matches!(it.leave(), 0 | 1), "seed {seed}");
    }
}

#[test]
fn every_request_gets_a_response_whatever_its_arguments() {
    let commands = "setBreakpoints setFunctionBreakpoints setDataBreakpoints setInstructionBreakpoints \
        setExceptionBreakpoints dataBreakpointInfo breakpointLocations next stepIn stepOut stepBack \
        reverseContinue restartFrame pause threads stackTrace scopes variables setVariable setExpression \
        stepInTargets exceptionInfo disassemble source evaluate completions cancel";
    let numbers = "frameId variablesReference startFrame levels start count line column endLine offset \
        instructionOffset instructionCount sourceReference";
    let texts = "name value expression text dataId condition hitCondition logMessage memoryReference instructionReference";
    let commands: Vec<_> = commands.split_whitespace().collect();
    for seed in 0..4 {
        let (mut it, mut random) = (Debugging::at(3, COUNTING), Rng::with_seed(seed));
        for _ in 0..150 {
            let mut arguments = json!({ "threadId": 1, "source": it.source() });
            let newest = it
                .request("stackTrace", arguments.clone())
                .map(|it| it["stackFrames"][0]["id"].as_i64());
            let newest = newest.ok().flatten().unwrap_or(0);
            for name in numbers.split_whitespace() {
                arguments[name] = random
                    .choice([0, 1, 3, 8, newest, newest, newest + 1, i32::MAX.into()])
                    .unwrap()
                    .into();
            }
            for name in texts.split_whitespace() {
                let choices = [
                    "",
                    "n",
                    "total",
                    "n > 1",
                    "😀",
                    "{",
                    ":",
                    ":up",
                    "% 0",
                    "0x100000000",
                    "n[",
                    "1:n",
                ];
                arguments[name] = random.choice(choices).unwrap().into();
            }
            arguments["breakpoints"] = json!([arguments]);
            let command = random.choice(&commands).unwrap();
            _ = it.request(command, arguments);
        }
        assert!(!it.printed.contains("debugger has failed"), "seed {seed}: {}", it.printed);
        assert_eq!(it.leave(), 0);
    }
}
