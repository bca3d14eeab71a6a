//! `cove run --attachable`, `cove attach`, and SIGQUIT.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::support::dialogue::Dialogue;
use crate::support::editor::Editor;
use crate::support::{Output, Project, TIMEOUT, entries, finish};
use crate::{Running, assert_has, body_of, bookings, isolated, program};

/// A server that Ann has booked with, and cancelled.
fn server(project: &Project) -> Running {
    let server = Running::start(project, "run --attachable bookings");
    assert_eq!([server.ask("/book", "ann"), server.ask("/cancel", "ann")], ["2000", "2000"]);
    server
}

fn attach(project: &Project, words: &str, commands: &str) -> Output {
    finish(&mut isolated(project, &format!("attach {words}")), commands)
}

fn sockets(project: &Project) -> std::path::PathBuf {
    project.root().join(format!("cove-{}", rustix::process::geteuid().as_raw()))
}

#[test]
fn a_session_goes_back_to_before_it_began_and_leaves_no_trace() {
    let project = bookings();
    let mut server = server(&project);
    let commands =
        "backtrace\nbreak Hall.book\nreverse-continue\nprint guest\nsave past.coverec\ndetach\n";
    let session = attach(&project, "", commands);
    for part in [
        "attached to app.main in process",
        "app.main at app/main.cove:21",
        "guest = \"ann\"",
        "detached from",
    ] {
        assert_has(&session, part);
    }
    assert_eq!(server.ask("/book", "bob"), "2000");
    assert_has(project.cove("run --replay past.coverec"), "/cancel ann: Ok(2000)\n");
    assert_has(
        attach(&project, &server.child.id().to_string(), "break Hall.book\nrc\nprint guest\n"),
        "guest = \"bob\"",
    );

    assert_eq!(sockets(&project).metadata().unwrap().permissions().mode() & 0o777, 0o700);
    server.signal(Signal::TERM);
    let printed = "/book ann: Ok(2000)\n/cancel ann: Ok(2000)\n/book bob: Ok(2000)\n";
    assert_eq!(server.finish(), (printed.into(), String::new(), None));
    assert!(entries(&sockets(&project)).is_empty());
}

#[test]
fn a_client_may_die_at_any_point() {
    let project = bookings();
    let server = server(&project);
    let policy = "use std.debug.Session\nuse std.monitor.Mask\n/// Never ends.\nexport fn spin(var session: Session) { while true {} }\n\
        /// Never stops.\nexport fn bolt(var session: Session) { session.target().next(Mask.none())\n() }\n";
    project.write("policy.cove", policy);
    let lasts = [
        "",
        "break Hall.book\ncontinue\n",
        "break Hall.book\nrc\n",
        "spin\n",
        "while true {}\n",
        "bolt\n",
    ];
    for (round, commands) in lasts.into_iter().enumerate() {
        let mut client = isolated(&project, "attach --load policy.cove")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        write!(client.stdin.as_mut().unwrap(), "print 1\n{commands}").unwrap();
        let last = commands.lines().last().unwrap_or("print 1");
        let mut lines = BufReader::new(client.stdout.take().unwrap()).lines();
        assert!(lines.any(|it| it.unwrap().ends_with(last)), "{commands}");
        client.kill().unwrap();
        client.wait().unwrap();
        assert_eq!(
            server.ask("/book", &format!("guest {round}")),
            (2000 + 100 * round).to_string()
        );
        let began = std::time::Instant::now();
        while attach(&project, "", "").status != 0 {
            assert!(began.elapsed() < TIMEOUT, "the session after {commands:?} never ended");
        }
    }
}

#[test]
fn a_fault_ends_the_run_as_usual() {
    let project = bookings();
    let mut server = server(&project);
    let mut session = Dialogue::start(&mut isolated(&project, "attach"));
    assert_has(attach(&project, "", ""), "another debugger is attached to process");
    let response = server.send("/average", "");
    session.say(&["continue", "print self.seatsTaken"]);
    assert_has(session.finish(), "self.seatsTaken = 0\n");
    body_of(response);
    let (_, errors, status) = server.finish();
    assert_has(errors, "division by zero");
    assert_eq!(status, Some(1));
}

#[test]
fn nothing_listens_without_the_flag_or_in_a_folder_that_others_can_enter() {
    let project = bookings();
    let plain = Running::start(&project, "run bookings 0 --attachable");
    assert!(!sockets(&project).exists());
    assert_has(attach(&project, "", ""), "no program is running that this user has started with");
    assert_has(
        attach(&project, &plain.child.id().to_string(), ""),
        "is not one that this user has started with",
    );

    let both = [server(&project), server(&project)];
    let listing = attach(&project, "", "");
    both.iter().for_each(|it| assert_has(&listing, &format!("\n  {}  app.main", it.child.id())));

    std::fs::set_permissions(sockets(&project), PermissionsExt::from_mode(0o755)).unwrap();
    let why = "is not a folder that only this user can enter";
    assert_has(finish(&mut isolated(&project, "run --attachable bookings"), ""), why);
    assert_has(attach(&project, &both[0].child.id().to_string(), ""), why);
}

#[test]
fn an_editor_attaches_stops_at_a_request_and_leaves() {
    let project = bookings();
    let mut server = server(&project);
    for (guest, price, ends) in [("bob", "2000", false), ("cy", "", true)] {
        let mut editor = Editor::spawn(&mut isolated(&project, "dap"));
        editor.ok("initialize", json!({ "adapterID": "cove" }));
        assert_has(
            editor.request("attach", json!({ "processId": "x" })).unwrap_err(),
            "`x` is not a process id",
        );
        let attach = editor.send("attach", json!({ "processId": server.child.id() }));
        editor.event("initialized");
        let source = json!({ "path": project.root().join("hall/hall.cove") });
        editor.ok("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": 17 }] }));
        editor.ok("configurationDone", json!({}));
        editor.outcome(attach).unwrap();
        assert_eq!(editor.event("stopped")["reason"], "pause");
        editor.ok("continue", json!({ "threadId": 1 }));
        let response = server.send("/book", guest);
        assert_eq!(editor.event("stopped")["reason"], "breakpoint");
        assert_eq!(editor.frames(1)[0]["line"], 17);
        editor.ok("disconnect", json!({ "terminateDebuggee": ends }));
        assert_eq!(editor.status(), 0);
        assert!(body_of(response) == price || ends);
    }
    assert_eq!(server.finish().2, None);
}

#[test]
fn sigquit_shows_every_task_and_the_run_goes_on() {
    let body = "let cell = Shared(0)\nscope s {\ns.spawn { cell.lock(fn(it) { clock.sleep(1h) }) }\n\
        s.spawn { cell.lock(fn(it) { it }) }\ns.spawn { println(\"ready\") }\n}";
    let project = Project::file(&program(body));
    for command in ["run", "run --attachable", "monitor coverage"] {
        let mut run = Running::start(&project, &format!("{command} main.cove"));
        run.signal(Signal::QUIT);
        let lines = BufReader::new(run.child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let expected = [
            "task 1 waits for task 2",
            "  in main.main at main.cove:6:1",
            "task 2 waits for `clock.sleep`",
            "  in main.main.<closure> at main.cove:7:30",
            "task 3 waits for a `Shared` that task 2 holds",
        ];
        let shown: Vec<_> = lines
            .filter(|it| {
                !it.contains("spawned") && !it.contains(":7:11") && !it.contains("builtin")
            })
            .take(5)
            .collect();
        assert_eq!(shown, expected);
        assert!(run.child.try_wait().unwrap().is_none());
    }
}
