//! One client of a server. hyper speaks the protocol; this keeps requests to the limits, and passes
//! them to the program.

use std::cell::Cell;
use std::convert::Infallible;
use std::pin::pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue, TRANSFER_ENCODING};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, SemaphorePermit, oneshot};
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;

use super::server::{Arrival, Inbox, Request};
use super::{MAX_BODY, Response};

const MAX_LINE: usize = 8 * 1024;
const MAX_HEADER_BYTES: usize = 32 * 1024;
/// How much of a head is read, to find which limit it breaks.
const MAX_BUFFER: usize = 128 * 1024;
/// How long a client has to send the head of a request, and then its body.
const READ_PATIENCE: Duration = Duration::from_secs(30);
/// How long a client may stall while it is sent a response.
const WRITE_PATIENCE: Duration = Duration::from_secs(5);
/// How long a refused client has to stop sending.
const LINGER: Duration = Duration::from_secs(1);

type Message = hyper::Response<Full<Bytes>>;

pub(super) struct Connection {
    inbox: Rc<Inbox>,
    /// A permit for each byte of body that the server may hold.
    memory: Rc<Semaphore>,
    stage: Cell<Stage>,
}

/// How far the latest request has got, and since when.
#[derive(Clone, Copy)]
enum Stage {
    Receiving(Instant),
    WithProgram,
    Answered(Instant),
    Refused,
}

impl Connection {
    pub fn new(inbox: Rc<Inbox>, memory: Rc<Semaphore>) -> Connection {
        Connection { inbox, memory, stage: Stage::Receiving(Instant::now()).into() }
    }

    /// When it began to wait for its client, if it does.
    pub fn quiet_since(&self) -> Option<Instant> {
        match self.stage.get() {
            Stage::Receiving(since) | Stage::Answered(since) => Some(since),
            Stage::WithProgram | Stage::Refused => None,
        }
    }

    pub async fn serve(self: Rc<Self>, mut stream: TcpStream) {
        _ = stream.set_nodelay(true);
        if self.converse(&mut stream).await.is_err_and(|error| error.is_parse()) {
            self.note_refusal().await;
        }
        // Closing with input unread would reset the connection, and the client could lose the answer.
        if matches!(self.stage.get(), Stage::Refused) && stream.shutdown().await.is_ok() {
            _ = timeout(LINGER, copy(&mut stream, &mut sink())).await;
        }
    }

    async fn converse(&self, stream: &mut TcpStream) -> hyper::Result<()> {
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(WRITE_PATIENCE));
        let mut conversation = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(READ_PATIENCE)
                .max_buf_size(MAX_BUFFER)
                .half_close(true)
                .title_case_headers(true)
                .serve_connection(TokioIo::new(Box::pin(stream)), service_fn(|it| self.answer(it)))
        );
        tokio::select! {
            ending = &mut conversation => return ending,
            () = self.inbox.closed() => {}
        }
        if let Stage::Receiving(_) = self.stage.get() {
            return Ok(());
        }
        conversation.as_mut().graceful_shutdown();
        conversation.await
    }

    async fn answer(&self, request: hyper::Request<Incoming>) -> Result<Message, Infallible> {
        self.stage.set(Stage::Receiving(Instant::now()));
        let received = timeout(READ_PATIENCE, self.receive(request)).await;
        let (request, _memory) = match received.unwrap_or(Err(StatusCode::REQUEST_TIMEOUT)) {
            Ok(received) => received,
            Err(status) => {
                self.note_refusal().await;
                return Ok(refusal(status));
            }
        };
        self.stage.set(Stage::WithProgram);
        let (responder, response) = oneshot::channel();
        self.inbox.post(Arrival::Received(request, responder)).await;
        let response = response.await;
        self.stage.set(Stage::Answered(Instant::now()));
        Ok(response.map_or_else(|_| refusal(StatusCode::SERVICE_UNAVAILABLE), encode))
    }

    /// A refusal counts as a request that was served.
    async fn note_refusal(&self) {
        self.stage.set(Stage::Refused);
        self.inbox.post(Arrival::Refused).await;
    }

    /// The request and the memory that it takes, or the status that refuses it.
    async fn receive(
        &self,
        request: hyper::Request<Incoming>,
    ) -> Result<(Request, SemaphorePermit<'_>), StatusCode> {
        let (head, mut incoming) = request.into_parts();
        check(&head)?;
        let reserve = |bytes: usize| {
            self.memory.try_acquire_many(bytes as u32).or(Err(StatusCode::SERVICE_UNAVAILABLE))
        };
        let (mut body, mut memory) = (Vec::new(), reserve(0)?);
        loop {
            // A stated length is refused before a client that awaits `100 Continue` is told to send.
            if incoming.size_hint().lower().saturating_add(body.len() as u64) > MAX_BODY {
                return Err(StatusCode::PAYLOAD_TOO_LARGE);
            }
            let Some(frame) = incoming.frame().await else { break };
            if let Some(bytes) = frame.or(Err(StatusCode::BAD_REQUEST))?.data_ref() {
                memory.merge(reserve(bytes.len())?);
                body.extend_from_slice(bytes);
            }
        }
        let request = Request {
            is_post: head.method == hyper::Method::POST,
            path: head.uri.path().into(),
            body: String::from_utf8_lossy(&body).into_owned(),
        };
        Ok((request, memory))
    }
}

fn check(head: &Parts) -> Result<(), StatusCode> {
    let target = head.uri.path_and_query().map_or("", |target| target.as_str());
    let request_line = head.method.as_str().len() + target.len() + "  HTTP/1.1".len();
    let lines = || head.headers.iter().map(|(name, value)| name.as_str().len() + 2 + value.len());
    let mut codings = head.headers.get_all(TRANSFER_ENCODING).iter();
    if request_line > MAX_LINE {
        Err(StatusCode::URI_TOO_LONG)
    } else if lines().any(|line| line > MAX_LINE)
        || lines().map(|line| line + "\r\n".len()).sum::<usize>() > MAX_HEADER_BYTES
    {
        Err(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE)
    } else if codings.any(|coding| !coding.as_bytes().eq_ignore_ascii_case(b"chunked")) {
        Err(StatusCode::NOT_IMPLEMENTED)
    } else {
        Ok(())
    }
}

/// hyper leaves out the body for HEAD, and for statuses 204 and 304.
fn encode(Response { status, body }: Response) -> Message {
    match u16::try_from(status).map(StatusCode::from_u16) {
        Ok(Ok(StatusCode::RESET_CONTENT)) => message(StatusCode::RESET_CONTENT, String::new()),
        Ok(Ok(status)) if !status.is_informational() => message(status, body),
        _ => message(
            StatusCode::INTERNAL_SERVER_ERROR,
            format!("\"the handler gave status {status}, which is not from 200 to 999\""),
        ),
    }
}

fn refusal(status: StatusCode) -> Message {
    let reason = status.canonical_reason().unwrap_or_default();
    let mut refusal = message(status, format!("\"{reason}\""));
    refusal.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    refusal
}

fn message(status: StatusCode, body: String) -> Message {
    let mut message = Message::new(body.into());
    *message.status_mut() = status;
    message.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    message
}
