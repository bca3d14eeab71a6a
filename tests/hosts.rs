//! The real hosts, through the binary: files, child processes, sockets and the standard streams.
//!
//! Every file is in a temporary directory, and every socket is one that the test opened on loopback.

mod support;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::symlink;
use std::process::{Child, Stdio};
use std::thread;

use support::{Project, command, finish};

/// A package whose run `main` is granted `modules`, and has this body and its arguments as `args`.
fn package(modules: &[&str], body: &str) -> Project {
    let uses: String = modules.iter().map(|module| format!("use {module}\n")).collect();
    let manifest = format!("[run.main]\nentry = \"app.main\"\nallow = {modules:?}\n");
    let source = format!(
        "{uses}/// Runs.\nexport fn main(args: Array<String>) -> Result<Unit, Error> {{\n{body}\nOk(())\n}}\n"
    );
    Project::new(&[("cove.toml", &manifest), ("app/main.cove", &source)])
}

/// A package that prints each of these expressions on a line.
fn printing(module: &str, expressions: &[&str]) -> Project {
    let lines = expressions.iter().map(|each| format!("console.println(\"{{{each}}}\")\n"));
    package(&["console", module], &lines.collect::<String>())
}

#[track_caller]
fn assert_prints(project: &Project, flags: &str, expected: &[&str]) {
    let output = project.cove(&format!("run main {flags}"));
    assert_eq!(output.stdout.lines().collect::<Vec<_>>(), expected, "{output}");
    assert_eq!(output.status, 0, "{output}");
}

#[track_caller]
fn assert_faults(project: &Project, flags: &str, message: &str) {
    let output = project.cove(&format!("run main {flags}"));
    assert!(output.status == 1 && output.stderr.contains(message), "{output}");
}

fn start(project: &Project) -> Child {
    let mut command = command(project.root(), &["run", "main", "--deadline", "100s"]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn files_are_created_listed_and_deleted() {
    let project = printing(
        "files",
        &[
            r#"files.list(".")"#,
            r#"files.write("d/é b/c", "text")"#,
            r#"files.write("d/Z", "")"#,
            r#"files.list("d")"#,
            r#"files.read("./d/é b/c")"#,
            r#"files.read("d")"#,
            r#"files.delete("d").isError()"#,
            r#"files.delete("d/Z")"#,
            r#"[files.exists("d"), files.exists("d/Z")]"#,
        ],
    );
    let expected = [
        "Err(files: `.` does not exist)",
        "Ok(())",
        "Ok(())",
        "Ok([Z, é b])",
        "Ok(text)",
        "Err(files: cannot read `d`: Is a directory (os error 21))",
        "true",
        "Ok(())",
        "[true, false]",
    ];
    assert_prints(&project, "", &expected);
    assert_prints(&project, "--files-root elsewhere", &expected);
    assert_eq!(fs::read(project.root().join("elsewhere/d/é b/c")).unwrap(), b"text");
}

#[test]
fn files_must_be_utf8() {
    let project = printing("files", &[r#"files.open("raw")?.readLine()"#, r#"files.read("raw")"#]);
    project.write("files/raw", b"\xff\n");
    let unreadable = "Err(files: cannot read `raw`: stream did not contain valid UTF-8)";
    assert_prints(&project, "", &["Err(files: `raw` is not UTF-8)", unreadable]);
}

#[test]
fn no_link_leads_out_of_the_root() {
    let attempts = [
        ("read", "up/secret", ""),
        ("read", "secret", ""),
        ("list", "up", ""),
        ("open", "secret", ""),
        ("delete", "up/secret", ""),
        ("create", "secret", ""),
        ("write", "up/new/file", r#", """#),
        ("write", "dangling", r#", """#),
    ];
    let calls = attempts.map(|(name, path, more)| format!("files.{name}(\"{path}\"{more})"));
    let project = printing("files", &calls.each_ref().map(String::as_str));
    project.write("outside/secret", "secret");
    let (root, outside) = (project.root().join("files"), project.root().join("outside"));
    fs::create_dir(&root).unwrap();
    symlink("../outside", root.join("up")).unwrap();
    symlink(outside.join("secret"), root.join("secret")).unwrap();
    symlink("../outside/made", root.join("dangling")).unwrap();

    let refusals = attempts.map(|(_, path, _)| {
        format!("Err(files: `{path}` resolves outside the root this host grants)")
    });
    assert_prints(&project, "", &refusals.each_ref().map(String::as_str));
    assert_eq!(support::entries(&outside), [outside.join("secret")]);
    assert_eq!(fs::read(outside.join("secret")).unwrap(), b"secret");
}

#[test]
fn a_link_that_stays_inside_works_and_is_deleted_itself() {
    let project = printing(
        "files",
        &[r#"files.read("link")"#, r#"files.delete("link")"#, r#"files.list(".")"#],
    );
    project.write("files/target", "here");
    symlink(project.root().join("files/target"), project.root().join("files/link")).unwrap();
    assert_prints(&project, "", &["Ok(here)", "Ok(())", "Ok([target])"]);
}

#[test]
fn an_unclosed_writer_is_saved_however_the_run_ends() {
    for ending in ["", "process.exit(0)", "1.shiftLeft(64)"] {
        let body = format!("files.create(\"log\")?.writeLine(\"kept\")?\n{ending}");
        let project = package(&["files", "process"], &body);
        project.cove("run main");
        assert_eq!(fs::read(project.root().join("files/log")).unwrap(), b"kept\n", "{ending}");
    }
}

#[test]
fn a_writer_cannot_be_closed_twice_or_cross_tasks() {
    let using = |rest| package(&["files"], &format!("let log = files.create(\"log\")?\n{rest}"));
    let closed = "`files.Writer#1` is closed, so `close` has nothing to act on";
    assert_faults(&using("log.close()?\nlog.close()?"), "", closed);
    assert_faults(&using("scope s { s.spawn { log.close() } }"), "", "Writer` inside `log` cannot");
}

#[test]
fn documents_come_only_from_their_folder() {
    let project = printing("documents", &[r#"documents.read("a")"#, r#"documents.read("../b")"#]);
    project.write("documents/a.txt", "first");
    project.write("b.txt", "second");
    assert_prints(&project, "", &["Ok(first)", "Err(no document named `../b`)"]);
}

#[test]
fn variables_come_from_the_environment() {
    let project = printing("env", &[r#"[env.get("COLOUR"), env.get(""), env.get("a=\0")]"#]);
    let output = finish(command(project.root(), &["run", "main"]).env("COLOUR", "teal"), "");
    assert_eq!(output.stdout, "[Some(teal), None, None]\n");
}

#[test]
fn only_allowed_executables_run() {
    let project = printing(
        "process",
        &[
            "process.args()",
            r#"process.run("/bin/sh", ["-c", "cat; printf 'a b'; echo noise >&2"])"#,
            r#"process.run("/bin/sh", ["-c", "exit 3"])"#,
            r#"process.run("/bin/sh", ["-c", "kill $$"])"#,
            r#"process.run("sh", [])"#,
            r#"process.run("/bin/echo", [])"#,
        ],
    );
    let output =
        project.cove_with_input("run main --allow-exec /bin/sh one --two", "not for the child");
    let expected = [
        "[one, --two]",
        "Ok(a b)",
        "Err(process: `/bin/sh` exited with status 3)",
        "Err(process: `/bin/sh` was ended by a signal)",
        "Err(process: `sh` is not an executable this host allows)",
        "Err(process: `/bin/echo` is not an executable this host allows)",
    ];
    assert_eq!(output.stdout.lines().collect::<Vec<_>>(), expected);
    assert_eq!(output.stderr, "");
}

#[test]
fn a_child_runs_beside_other_tasks_and_dies_with_its_wait() {
    let body = r#"
        scope both {
          let child = both.spawn { process.run("/bin/sh", ["-c", "echo $$ > files/pid; sleep 600"]) }
          while !files.read("pid").unwrapOr("").endsWith("\n") { clock.sleep(1ms)? }
          child.cancel()
        }
        let alive = ["-c", "kill -0 {files.read("pid")?}"]
        while process.run("/bin/sh", alive).isOk() {}"#;
    let project = package(&["clock", "files", "process"], body);
    project.write("files/pid", "");
    assert_prints(&project, "--allow-exec /bin/sh", &[]);
}

#[test]
fn a_deadline_ends_loops_and_waits() {
    for body in ["while true {}", "clock.sleep(9h)", "clock.every(1ms) { 0 }"] {
        assert_faults(&package(&["clock"], body), "--deadline 50ms", "execution stopped: ");
    }
}

#[test]
fn the_two_streams_stay_in_order_up_to_a_fault() {
    let body = r#"
        console.print("1")
        console.eprint("2")
        console.println("3")
        console.eprintln("4")
        console.print("5")
        1.shiftLeft(64)"#;
    let project = package(&["console"], body);
    let both = fs::File::create(project.root().join("both")).unwrap();
    let mut command = command(project.root(), &["run", "main"]);
    command.stdout(both.try_clone().unwrap()).stderr(both).status().unwrap();
    let text = fs::read_to_string(project.root().join("both")).unwrap();
    assert!(text.starts_with("123\n4\n5") && text.contains("shift count"), "{text}");
}

#[test]
fn a_reader_that_leaves_ends_the_run_quietly() {
    let project = package(&["console"], r#"while true { console.println("more") }"#);
    let mut child = start(&project);
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(141), &b""[..]));
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_is_lost_fails_the_run() {
    for body in [r#"console.println("once")"#, r#"while true { console.println("more") }"#] {
        let project = package(&["console"], body);
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        let output = command(project.root(), &["run", "main"]).stdout(full).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(stderr.matches("cannot write to standard output").count(), 1, "{stderr}");
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn the_server_keeps_to_its_limits() {
    let get = |line: usize, headers: String| {
        format!("GET /?{} HTTP/1.1\r\n{headers}\r\n", "q".repeat(line - "GET /? HTTP/1.1".len()))
    };
    let headers = |count, length: usize| format!("a: {}\r\n", "v".repeat(length - 3)).repeat(count);
    let post = |length| {
        format!("POST / HTTP/1.1\r\ncontent-length: {length}\r\n\r\n{}", "b".repeat(length))
    };
    let exchanges = [
        (get(8192, headers(1, 8192)), 200),
        (get(8193, String::new()), 414),
        (get(20, headers(1, 8193)), 431),
        (get(20, headers(100, 10)), 200),
        (get(20, headers(101, 10)), 431),
        (get(20, headers(4, 8190)), 200),
        (get(20, headers(4, 8191)), 431),
        (post(1 << 20), 201),
        (post((1 << 20) + 1), 413),
        ("DELETE / HTTP/1.0\n\n".into(), 200),
        ("POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nabc".into(), 400),
        ("POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n".into(), 400),
        ("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n".into(), 501),
        ("hello\r\n".into(), 400),
    ];
    let body = r#"
        let server = http.listen(0)?
        console.println("{server.port()}")
        let read = fn(request: http.Request) { http.json(200, request.path) }
        let echo = fn(request: http.Request) { http.json(201, Vector.filled(8, request.body)) }
        let routes = [http.Route(http.Method.Get, "/", read), http.Route(http.Method.Post, "/", echo)]
        for _request in 0..<COUNT { assert(server.handle(routes)?)? }"#;
    let project =
        package(&["console", "http"], &body.replace("COUNT", &exchanges.len().to_string()));
    let mut child = start(&project);
    let port = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    for (index, (request, status)) in exchanges.iter().enumerate() {
        let mut client = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
        client.write_all(request.as_bytes()).unwrap();
        client.shutdown(Shutdown::Write).unwrap();
        let mut response = String::new();
        client.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        assert!(head.starts_with(&format!("HTTP/1.1 {status} ")), "request {index}: {head}");
        assert!(head.contains(&format!("Content-Length: {}\r\n", body.len())), "request {index}");
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn fetch_takes_any_status_and_explains_bad_answers() {
    let ok = |length| format!("HTTP/1.1 200 OK\r\n\r\n{}", "b".repeat(length));
    let exchanges = [
        ("HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 2\r\n\r\nhi".into(), "302 2"),
        (
            "HTTP/1.1 500 Oops\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n".into(),
            "500 1",
        ),
        (ok(1 << 20), "200 1048576"),
        (ok((1 << 20) + 1), "http: PEER sent more than the 1048576 bytes this host reads"),
        ("HTTP/1.1 200 OK\r\n".into(), "http: PEER sent no complete response"),
        ("greetings\r\n\r\n".into(), "http: PEER sent no status line"),
    ];
    let body = r#"
        for url in args {
          match http.fetch(url) {
            Ok(response) => console.println("{response.status} {response.body.length()}")
            Err(error) => console.println(error.message)
          }
        }"#;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let peer = listener.local_addr().unwrap().to_string();
    let expected = exchanges.each_ref().map(|(_, line)| line.replace("PEER", &peer));
    thread::spawn(move || {
        for (response, _) in exchanges {
            let (mut client, _) = listener.accept().unwrap();
            BufReader::new(&client).lines().find(|line| line.as_ref().unwrap().is_empty());
            // The client hangs up on the answer that is too long.
            let _ = client.write_all(response.as_bytes());
        }
    });
    let urls = format!("http://{peer}/path ").repeat(expected.len());
    let project = package(&["console", "http"], body);
    assert_prints(&project, &urls, &expected.each_ref().map(String::as_str));
}

#[test]
fn a_port_is_taken_until_its_server_closes() {
    let body = r#"
        let server = http.listen(0)?
        let port = server.port()
        let hidden = fn(text: String) { console.println(text.replace("{port}", "PORT").slice(0, 44)) }
        hidden("{http.listen(port)}")
        hidden("{clock.timeout(20ms) { http.fetch("http://127.0.0.1:{port}") }}")
        server.close()?
        hidden("{http.listen(port)}")"#;
    let expected = [
        "Err(http: cannot listen on 127.0.0.1:PORT: A",
        "Err(clock: timed out after 20ms)",
        "Ok(<http.Server#2>)",
    ];
    assert_prints(&package(&["clock", "console", "http"], body), "", &expected);
}

#[test]
fn fetch_says_why_it_cannot_connect() {
    // The near end of a connection holds its port, and does not listen on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let peer = holder.local_addr().unwrap();
    let refusal = TcpStream::connect(peer).unwrap_err();
    let project = printing("http", &[&format!("http.fetch(\"http://{peer}\")")]);
    assert_prints(&project, "", &[&format!("Err(http: cannot connect to {peer}: {refusal})")]);
}
