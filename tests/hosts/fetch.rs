//! `http.fetch`, against servers that answer badly.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use crate::{assert_prints, package, printing};

#[test]
fn fetch_takes_any_status_and_explains_bad_answers() {
    let ok = |length| format!("HTTP/1.1 200 OK\r\n\r\n{}", "b".repeat(length));
    let after_status = |rest: &str| format!("HTTP/1.1 200 OK\r\n{rest}");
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
        ("HTTP/1.1 OK\r\n\r\n".into(), "http: PEER sent no status line"),
        (String::new(), "http: PEER sent no complete response"),
        (after_status("Content-Length: 9\r\n\r\nshort"), "http: PEER sent no complete response"),
        (
            after_status("no colon\r\n\r\n"),
            "http: PEER sent a malformed response: http parse fail: invalid header name",
        ),
        (
            after_status("Content-Length: many\r\n\r\n"),
            "http: PEER sent a malformed response: content-length header not a number",
        ),
        (
            after_status("Transfer-Encoding: chunked\r\n\r\nzz\r\n"),
            "http: PEER sent a malformed response: chunk length cannot be read as a number",
        ),
        (
            after_status(&format!("a: {}\r\n\r\n", "v".repeat(70_000))),
            "http: PEER sent more than the 65536 bytes of headers this host reads",
        ),
        (format!("HTTP/1.1 103 Early Hints\r\n\r\n{}", ok(3)), "200 3"),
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
    let urls = format!("HTTP://{peer}/path ").repeat(expected.len());
    let project = package(&["console", "http"], body);
    assert_prints(&project, &urls, &expected.each_ref().map(String::as_str));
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
