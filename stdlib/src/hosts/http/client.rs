//! `http.fetch`.

use std::io::ErrorKind;
use std::time::Duration;

use cove_vm::host::{Data, Reply};
use ureq::{Agent, Error};

use super::{MAX_BODY, Response};
use crate::hosts::data::{IntoData, Outcome};
use crate::hosts::waits::Waits;
use crate::hosts::worker::Worker;

const PATIENCE: Duration = Duration::from_secs(30);
const BAD_STATUS_LINE: [httparse::Error; 2] = [httparse::Error::Version, httparse::Error::Status];

pub(super) fn fetch(waits: &mut Waits, url: String) -> Outcome<Reply> {
    let (peer, target) = split(&url)?;
    let agent: Agent = Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_connect(Some(PATIENCE))
        .build()
        .into();
    let request = agent.get(format!("http://{target}")).header("Connection", "close");

    // The limit is a timer of the run, so that a server stopped in a debugger cannot exceed it.
    let (ticket, answer) = waits.promise();
    let too_slow = Data::result(Err(incomplete(&peer)));
    let job = move || {
        let response = request.call().and_then(|mut response| {
            let body = response.body_mut().with_config().limit(MAX_BODY).read_to_vec()?;
            let body = String::from_utf8_lossy(&body).into_owned();
            Ok(Response { status: response.status().as_u16().into(), body })
        });
        answer(response.map_err(|error| explain(error, &url, &peer)).into_data());
    };
    let reply =
        waits.entrust(ticket, Worker::spawn_detached(job, move || agent.clone().shutdown()));
    if let Reply::Later(ticket) = reply {
        waits.answer_after(ticket, PATIENCE, too_slow);
    }
    Ok(reply)
}

/// The `host:port` that `url` names, and all of it that follows the scheme.
fn split(url: &str) -> Outcome<(String, String)> {
    let target = match url.split_once("://") {
        Some((scheme, target)) if scheme.eq_ignore_ascii_case("http") => target,
        Some((scheme, _)) if scheme.eq_ignore_ascii_case("https") => {
            return Err(format!("http: `{url}` is https, which this host does not speak"));
        }
        Some((scheme, _)) => {
            return Err(format!("http: `{url}` uses the unknown scheme `{scheme}`"));
        }
        None => return Err(format!("http: `{url}` is not an absolute URL")),
    };
    let authority = target.split(['/', '?', '#']).next().unwrap_or_default();
    let authority = authority.rsplit('@').next().unwrap_or_default();
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, "")) => (host, "80"),
        Some((host, port)) if !port.ends_with(']') => (host, port),
        _ => (authority, "80"),
    };
    if host.is_empty() {
        return Err(format!("http: `{url}` names no host"));
    }
    if port.parse::<u16>().is_err() {
        return Err(format!("http: cannot connect to {host}:{port}: invalid port value"));
    }
    Ok((format!("{host}:{port}"), target.to_owned()))
}

fn explain(error: Error, url: &str, peer: &str) -> String {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    match error {
        Error::Http(reason) => format!("http: `{url}` is not a valid URL: {reason}"),
        Error::BadUri(reason) => format!("http: `{url}` is not a valid URL: {reason}"),
        Error::Protocol(flaw) if BAD_STATUS_LINE.map(Into::into).contains(&flaw) => {
            format!("http: {peer} sent no status line")
        }
        Error::Protocol(flaw) => format!("http: {peer} sent a malformed response: {flaw}"),
        Error::LargeResponseHeader(_, limit) => {
            format!("http: {peer} sent more than the {limit} bytes of headers this host reads")
        }
        Error::BodyExceedsLimit(_) => {
            format!("http: {peer} sent more than the {MAX_BODY} bytes this host reads")
        }
        Error::Io(error) => match error.kind() {
            BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof => incomplete(peer),
            _ => format!("http: cannot connect to {peer}: {error}"),
        },
        Error::HostNotFound | Error::ConnectionFailed | Error::Timeout(_) => {
            format!("http: cannot connect to {peer}: {error}")
        }
        _ => incomplete(peer),
    }
}

fn incomplete(peer: &str) -> String {
    format!("http: {peer} sent no complete response")
}
