//! The life of a server, and messages that are wrong.

use serde_json::{Value as Json, json};
use wait_timeout::ChildExt;

use crate::MAIN;
use crate::client::Client;
use crate::support::editor::frame;
use crate::support::{Project, TIMEOUT};

fn status(client: &mut Client) -> Option<i32> {
    client.child.wait_timeout(TIMEOUT).unwrap().unwrap().code()
}

#[test]
fn the_status_says_whether_the_server_was_shut_down() {
    let mut client = Client::spawn(Project::new(&[]));
    assert_eq!(client.try_ask("shutdown", Json::Null).unwrap_err(), "send `initialize` first");
    client.ask("initialize", json!({ "capabilities": {} }));
    client.ask("shutdown", Json::Null);
    assert!(client.try_ask("workspace/symbol", json!({ "query": "" })).is_err());
    client.tell("exit", Json::Null);
    assert_eq!(status(&mut client), Some(0));

    let mut client = Client::with_files(&[]);
    drop(client.child.stdin.take());
    assert_eq!(status(&mut client), Some(1));
}

#[test]
fn a_wrong_message_costs_only_itself() {
    let mut client = Client::with_files(&[]);
    let mut place = client.set(MAIN, "fn f(‸n: Int) {}");
    client.write(&frame(b"{ not json"));
    client.tell("textDocument/didChange", json!({ "textDocument": 1 }));
    assert!(client.try_ask("textDocument/hover", json!([])).is_err());
    assert_eq!(client.try_ask("dance", Json::Null).unwrap_err(), "there is no request `dance`");
    assert_eq!(client.hover(place.clone()), "n: Int");
    assert_eq!(client.log.len(), 2);
    place["position"] = json!({ "line": u32::MAX, "character": u32::MAX });
    assert_eq!(client.hover(place.clone()), "");
    place["textDocument"]["uri"] = client.uri("absent.cove").into();
    assert_eq!(client.hover(place), "");
}

#[test]
fn broken_framing_ends_the_server_with_the_reason() {
    let mut client = Client::with_files(&[]);
    client.write(b"Content-Length: 99999999999999\r\n\r\n");
    assert_eq!(status(&mut client), Some(1));
    assert!(client.errors().contains("`Content-Length` must be a number up to"));
}
