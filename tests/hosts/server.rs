//! The HTTP server, as a client on a bare socket meets it.

use std::io::{BufRead, BufReader, Read, Write, read_to_string};
use std::net::{Shutdown, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::support::Project;
use crate::{after, assert_prints, package};

/// A POST to `/status` is answered with the status in its body.
const ROUTES: &str = r#"
    let server = http.listen(0)?
    console.println("{server.port()}")
    let routes = [
      http.Route(http.Method.Get, "/", fn(it: http.Request) { http.json(200, it.path) }),
      http.Route(http.Method.Post, "/", fn(it: http.Request) {
        http.json(201, Vector.filled(8, it.body))
      }),
      http.Route(http.Method.Post, "/status", fn(it: http.Request) {
        http.Response(Int.parse(it.body).unwrapOr(0), "body")
      }),
      http.Route(http.Method.Get, "/slow", fn(it: http.Request) {
        clock.sleep(1h)
        http.json(200, it.path)
      }),
    ]"#;

const GET: &str = "GET / HTTP/1.1\r\n\r\n";

struct Server {
    child: Child,
    address: String,
    _project: Project,
}

impl Server {
    /// It ends after so many requests.
    fn serving(count: usize) -> Server {
        Server::start(
            "",
            &format!("for _each in 0..<{count} {{ assert(server.handle(routes)?)? }}"),
        )
    }

    fn start(setup: &str, serve: &str) -> Server {
        let project = package(&["clock", "console", "http"], &format!("{ROUTES}\n{serve}"));
        let mut command = after(setup, &project, "run main --deadline 100s");
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Server { child, address: format!("127.0.0.1:{port}"), _project: project }
    }

    fn send(&self, bytes: &str) -> TcpStream {
        let mut client = TcpStream::connect(&self.address).unwrap();
        // The server drops an idle client later than this, so waiting for that is no way to pass.
        client.set_read_timeout(Some(Duration::from_secs(25))).unwrap();
        client.write_all(bytes.as_bytes()).unwrap();
        client
    }

    /// The head and the body of the response.
    fn ask(&self, request: &str) -> (String, String) {
        let client = self.send(request);
        _ = client.shutdown(Shutdown::Write);
        let response = read_to_string(client).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (format!("{head}\r\n"), body.into())
    }

    #[track_caller]
    fn assert_answers(&self, request: &str, status: u16, body: &str) {
        let (head, found) = self.ask(request);
        assert_eq!((&head[9..12], &*found), (&*status.to_string(), body), "{request}\n{head}");
    }

    #[track_caller]
    fn assert_ends_well(mut self) {
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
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
    let chunked = |coding, body: &str| {
        format!("POST / HTTP/1.1\r\nTransfer-Encoding: {coding}\r\n\r\n{body}")
    };
    let exchanges = [
        (get(8192, headers(1, 8192)), 200),
        (get(8193, String::new()), 414),
        (get(100_000, String::new()), 414),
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
        (chunked("chunked", &format!("100001\r\n{}\r\n0\r\n\r\n", "b".repeat(0x100001))), 413),
        (chunked("chunked", "zz\r\n"), 400),
        (chunked("gzip, chunked", "0\r\n\r\n"), 501),
        ("POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab".into(), 400),
        ("hello\r\n".into(), 400),
    ];
    let server = Server::serving(exchanges.len());
    for (index, (request, status)) in exchanges.iter().enumerate() {
        let (head, body) = server.ask(request);
        assert_eq!(head[9..12], status.to_string(), "request {index}: {head}");
        assert!(head.contains(&format!("Content-Length: {}\r\n", body.len())), "request {index}");
    }
    server.assert_ends_well();
}

#[test]
fn quiet_clients_hold_up_nobody_and_are_no_requests() {
    let beginnings = ["", "GET / HT", "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nabc"];
    // With few descriptors, the quietest clients must make way.
    for setup in ["", "ulimit -n 40"] {
        let server = Server::start(setup, "server.handle(routes)?");
        drop(server.send(""));
        let _quiet: Vec<_> = beginnings.repeat(50).iter().map(|it| server.send(it)).collect();
        server.assert_answers(GET, 200, "\"/\"");
        server.assert_ends_well();
    }
}

#[test]
fn some_responses_have_no_body() {
    let server = Server::serving(4);
    let (head, body) = server.ask("HEAD / HTTP/1.1\r\n\r\n");
    assert!(head.contains("Content-Length: 3\r\n") && body.is_empty(), "{head}{body}");
    for status in [204, 205, 304] {
        let request = format!("POST /status HTTP/1.1\r\nContent-Length: 3\r\n\r\n{status}");
        server.assert_answers(&request, status, "");
    }
    server.assert_ends_well();
}

#[test]
fn a_status_that_cannot_end_an_exchange_becomes_500() {
    let statuses = ["-5", "0", "100", "199", "1000", "65736"];
    let server = Server::serving(statuses.len());
    for status in statuses {
        let request =
            format!("POST /status HTTP/1.1\r\nContent-Length: {}\r\n\r\n{status}", status.len());
        let body = format!("\"the handler gave status {status}, which is not from 200 to 999\"");
        server.assert_answers(&request, 500, &body);
    }
}

#[test]
fn a_request_may_be_chunked_and_its_target_absolute() {
    let server = Server::serving(2);
    let chunks = "Transfer-Encoding: chunked\r\n\r\n1\r\n2\r\n2;x=y\r\n02\r\n0\r\nT: v\r\n\r\n";
    server.assert_answers(&format!("POST /status HTTP/1.1\r\n{chunks}"), 202, "body");
    server.assert_answers(
        &format!("GET http://{}?q HTTP/1.1\r\n\r\n", server.address),
        200,
        "\"/\"",
    );
}

#[test]
fn a_client_that_expects_it_is_told_to_continue() {
    let server = Server::serving(2);
    let head = |length| {
        format!("POST /status HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n")
    };
    server.assert_answers(&head(1 << 21), 413, "\"Payload Too Large\"");
    let (mut client, mut interim) = (server.send(&head(3)), [0; 25]);
    client.read_exact(&mut interim).unwrap();
    assert_eq!(&interim, b"HTTP/1.1 100 Continue\r\n\r\n");
    client.write_all(b"202").unwrap();
    assert!(read_to_string(client).unwrap().starts_with("HTTP/1.1 202 "));
}

#[test]
fn one_connection_carries_many_requests() {
    let server = Server::serving(3);
    let responses = read_to_string(server.send(&GET.repeat(3))).unwrap();
    assert_eq!(responses.matches("HTTP/1.1 200 OK").count(), 3, "{responses}");
    server.assert_ends_well();
}

#[test]
fn a_client_whose_handler_is_cut_short_is_answered() {
    let server = Server::start("", "while true { clock.timeout(200ms) { server.handle(routes) } }");
    server.assert_answers("GET /slow HTTP/1.1\r\n\r\n", 503, "\"Service Unavailable\"");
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
