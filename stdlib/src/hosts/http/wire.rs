//! One exchange with a client: reading its request within the limits, and sending the response.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use cove_vm::host::Data;
use ureq::http::StatusCode;

use super::{MAX_BODY, Response};
use crate::hosts::data::IntoData;
use crate::hosts::worker::{StopFlag, Worker};

const MAX_LINE: usize = 8 * 1024;
const MAX_HEADER_BYTES: usize = 32 * 1024;
const MAX_HEADERS: usize = 100;
/// How long a client has to send its whole request.
const READ_PATIENCE: Duration = Duration::from_secs(30);
/// How long a client may stall while it is sent a response.
const WRITE_PATIENCE: Duration = Duration::from_secs(5);
/// How long a refused client has to stop sending.
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Request {
    is_post: bool,
    path: String,
    body: String,
}

impl IntoData for Request {
    fn into_data(self) -> Data {
        let method = Data::Case(self.is_post.into(), Vec::new());
        Data::List(vec![method, Data::Text(self.path), Data::Text(self.body)])
    }
}

/// Reads a request, or tells the client why not.
pub(super) fn receive(mut client: &TcpStream, stop: &StopFlag) -> Option<Request> {
    let source = BufReader::new(stop.reader(client, Some(Instant::now() + READ_PATIENCE)));
    let status = match read_request(source) {
        Ok(request) => return Some(request),
        Err(Refusal(status)) => status,
    };
    stop.check().ok()?;
    let body = format!("\"{}\"", status.canonical_reason().unwrap_or_default());
    client.write_all(&encode(&Response { status: status.as_u16().into(), body })).ok()?;
    // Closing with input unread would reset the connection, and the client could lose the answer.
    client.shutdown(Shutdown::Write).ok()?;
    let _ = io::copy(&mut stop.reader(client, Some(Instant::now() + LINGER)), &mut io::sink());
    None
}

struct Refusal(StatusCode);

const MALFORMED: Refusal = Refusal(StatusCode::BAD_REQUEST);
const HEADERS_TOO_LARGE: Refusal = Refusal(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE);

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Refusal {
        match error.kind() {
            ErrorKind::TimedOut => Refusal(StatusCode::REQUEST_TIMEOUT),
            _ => MALFORMED,
        }
    }
}

fn read_request(mut source: impl BufRead) -> Result<Request, Refusal> {
    let head = read_head(&mut source)?;
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    match request.parse(&head) {
        Ok(httparse::Status::Complete(_)) => {}
        Err(httparse::Error::TooManyHeaders) => return Err(HEADERS_TOO_LARGE),
        _ => return Err(MALFORMED),
    }
    let mut body = vec![0; body_length(request.headers)?];
    source.read_exact(&mut body)?;
    Ok(Request {
        is_post: request.method == Some("POST"),
        path: request.path.and_then(|path| path.split('?').next()).unwrap_or_default().into(),
        body: String::from_utf8_lossy(&body).into_owned(),
    })
}

/// The request line and the headers, up to and with the blank line.
fn read_head(source: &mut impl BufRead) -> Result<Vec<u8>, Refusal> {
    let mut head = Vec::new();
    read_line(&mut *source, &mut head, Refusal(StatusCode::URI_TOO_LONG))?;
    // A client that does not speak HTTP may never send a blank line.
    httparse::Request::new(&mut []).parse(&head).or(Err(MALFORMED))?;
    let headers_start = head.len();
    while read_line(&mut *source, &mut head, HEADERS_TOO_LARGE)? > 0 {
        if head.len() - headers_start > MAX_HEADER_BYTES {
            return Err(HEADERS_TOO_LARGE);
        }
    }
    Ok(head)
}

/// Adds a line to `head`, and gives its length without the line break.
fn read_line(
    source: impl BufRead,
    head: &mut Vec<u8>,
    too_long: Refusal,
) -> Result<usize, Refusal> {
    let start = head.len();
    source.take((MAX_LINE + "\r\n".len()) as u64).read_until(b'\n', head)?;
    let line = &head[start..];
    let text = line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n"));
    if text.unwrap_or(line).len() > MAX_LINE {
        return Err(too_long);
    }
    text.map(<[u8]>::len).ok_or(MALFORMED)
}

fn body_length(headers: &[httparse::Header]) -> Result<usize, Refusal> {
    let named = |name| headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
    if named("transfer-encoding").next().is_some() {
        return Err(Refusal(StatusCode::NOT_IMPLEMENTED));
    }
    let mut lengths = named("content-length").map(|header| header.value);
    let Some(digits) = lengths.next() else { return Ok(0) };
    if digits.is_empty()
        || !digits.iter().all(u8::is_ascii_digit)
        || lengths.any(|other| other != digits)
    {
        return Err(MALFORMED);
    }
    let length = String::from_utf8_lossy(digits).parse().ok();
    length.filter(|length| *length as u64 <= MAX_BODY).ok_or(Refusal(StatusCode::PAYLOAD_TOO_LARGE))
}

/// Sends the response without blocking. What the socket cannot take at once is left to a worker,
/// which finishes even if it is stopped. A client that has gone is its own concern.
pub(super) fn send(mut client: TcpStream, response: &Response) -> Option<Worker> {
    let bytes = encode(response);
    client.set_nonblocking(true).ok()?;
    let sent = client.write(&bytes).unwrap_or(0);
    if sent == bytes.len() {
        return None;
    }
    client.set_nonblocking(false).ok()?;
    client.set_write_timeout(Some(WRITE_PATIENCE)).ok()?;
    Worker::spawn(move |_| drop(client.write_all(&bytes[sent..]))).ok()
}

fn encode(Response { status, body }: &Response) -> Vec<u8> {
    let code = u16::try_from(*status).ok().and_then(|code| StatusCode::from_u16(code).ok());
    let reason = code.and_then(|code| code.canonical_reason()).unwrap_or_default();
    let length = body.len();
    format!(
        "HTTP/1.1 {status} {reason}\r\n\
         Content-Type: application/json\r\n\
         Content-Length: {length}\r\n\
         Connection: close\r\n\r\n{body}"
    )
    .into_bytes()
}
