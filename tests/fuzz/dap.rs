//! Conversations with `cove dap` in which requests have odd arguments, and at last the framing breaks.

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::mutate::{reword, scramble};
use crate::support::Project;
use crate::support::editor::{Editor, frame};
use crate::support::seeds::try_seeds;

const REQUESTS_IN_A_SESSION: usize = 60;

/// Each is a command and its arguments.
const REQUESTS: &str = r#"threads {}
stackTrace {"threadId": 1, "startFrame": 0, "levels": 20}
scopes {"frameId": 1}
variables {"variablesReference": 2, "start": 0, "count": 5}
setVariable {"variablesReference": 2, "name": "count", "value": "3"}
setExpression {"frameId": 1, "expression": "point.x", "value": "3"}
evaluate {"frameId": 1, "expression": "shapes", "context": "repl"}
completions {"frameId": 1, "text": "point.é", "column": 7, "line": 1}
setBreakpoints {"source": {"path": "main.cove"}, "breakpoints": [{"line": 22, "column": 5, "hitCondition": "2"}]}
setFunctionBreakpoints {"breakpoints": [{"name": "area", "condition": "count > 0"}]}
setInstructionBreakpoints {"breakpoints": [{"instructionReference": "0x100000002", "offset": 1}]}
setExceptionBreakpoints {"filters": ["err"]}
dataBreakpointInfo {"frameId": 1, "name": "count"}
breakpointLocations {"source": {"path": "main.cove"}, "line": 9, "endLine": 12}
disassemble {"memoryReference": "0x100000002", "instructionOffset": 2, "instructionCount": 4}
source {"sourceReference": 1}
stepInTargets {"frameId": 1}
exceptionInfo {"threadId": 1}
restartFrame {"frameId": 1}
next {"threadId": 1}
stepIn {"threadId": 1, "granularity": "instruction"}
stepBack {"threadId": 1}
continue {"threadId": 1}
reverseContinue {"threadId": 1}"#;

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "0", "-1", "3", "4294967295", "4294967296", "9223372036854775807", "-9223372036854775808", "1e99", "null", "[]",
];

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\r\n", "\n", "\r\n\r\n", ":", " ", "-", "9", "99999999999999999999", "Content-Length: 2\r\n", "{", "\"", "é", "\0",
];

#[test]
fn dap() {
    let project = Project::file(include_str!("debugged.cove"));
    let requests: Vec<_> = REQUESTS.lines().map(|line| line.split_once(' ').unwrap()).collect();
    try_seeds(3, |seed| {
        let random = &mut Rng::with_seed(seed);
        let mut editor = Editor::start(project.root());
        editor.launch(json!({ "program": "main.cove", "stopOnEntry": true }), |_| {});
        for _ in 0..REQUESTS_IN_A_SESSION {
            let &(command, intact) = random.choice(&requests).unwrap();
            let damaged = serde_json::from_str::<Json>(&reword(intact, VALUES, random));
            let arguments = damaged.or(serde_json::from_str(intact)).unwrap();
            // Any answer will do, if it is one that the protocol allows.
            _ = editor.request(command, arguments);
        }
        // An answer to nonsense cannot name its request as the protocol would have it.
        editor.is_strict = false;
        let body = r#"{"seq": 900, "type": "request", "command": "threads"}"#;
        editor.write(&frame(scramble(body, FRAGMENTS, random).as_bytes()));
        let framed = String::from_utf8(frame(body.as_bytes())).unwrap();
        editor.write(scramble(&framed.repeat(2), FRAGMENTS, random).as_bytes());
        assert!(matches!(editor.leave(), 0 | 1));
    });
}
