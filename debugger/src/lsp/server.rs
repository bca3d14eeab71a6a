//! Reads the editor's messages, and hands each to its handler.

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::thread;

use cove_stdlib::package::Error;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::request::{self as asked, Request as _};
use lsp_types::{InitializeParams, LogMessageParams, MessageType};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::problems::Problems;
use super::uris::{mend_uris, path_of};
use super::workspace::Workspace;
use super::{Answer, reading, running, writing};
use crate::framing::read_message;
use crate::terminal::Status;

/// How many messages may wait their turn before the editor has to.
const QUEUE: usize = 256;

type Refusal = (ErrorCode, String);

#[derive(Default)]
struct Server {
    phase: Phase,
    workspace: Workspace,
    problems: Problems,
    can_watch_files: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Waiting,
    Serving,
    ShutDown,
}

pub fn lsp() -> Status {
    match listen().and_then(|inbox| Server::default().serve(&inbox)) {
        Ok(status) => Ok(status),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(1),
        Err(error) => Err(Error::Message(format!("cannot talk to the editor: {error}"))),
    }
}

fn listen() -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let (sender, inbox) = sync_channel(QUEUE);
    thread::Builder::new().spawn(move || {
        let mut input = io::stdin().lock();
        std::iter::from_fn(|| read_message(&mut input).transpose())
            .try_for_each(|it| sender.send(it))
    })?;
    Ok(inbox)
}

fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

fn notify<N: told::Notification>(params: N::Params) -> io::Result<()> {
    send(Notification::new(N::METHOD.into(), params))
}

fn complain(message: String) -> io::Result<()> {
    notify::<told::LogMessage>(LogMessageParams { typ: MessageType::ERROR, message })
}

impl Server {
    /// Gives the exit status, which the protocol wants to be 0 only after a `shutdown`.
    fn serve(&mut self, inbox: &Receiver<io::Result<Vec<u8>>>) -> io::Result<i32> {
        loop {
            let has_work = self.phase == Phase::Serving && !self.workspace.unpublished.is_empty();
            let next = if has_work { inbox.try_recv() } else { inbox.recv().map_err(Into::into) };
            let bytes = match next {
                Ok(bytes) => bytes?,
                Err(TryRecvError::Disconnected) => break,
                Err(TryRecvError::Empty) => {
                    self.publish()?;
                    continue;
                }
            };
            match serde_json::from_slice(&bytes) {
                Ok(Message::Request(Request { id, method, params })) => {
                    send(match self.guarded(|it| it.answer(&method, params)) {
                        Ok(result) => Response { id, response_result: Ok(result) },
                        Err((code, message)) => Response::new_err(id, code as i32, message),
                    })?;
                }
                Ok(Message::Notification(it)) if it.method == told::Exit::METHOD => break,
                Ok(Message::Notification(Notification { method, params })) => {
                    if method == told::Initialized::METHOD && self.can_watch_files {
                        send(watch_files())?;
                    } else if let Err((_, message)) = self.guarded(|it| it.hear(&method, params)) {
                        complain(format!("`{method}` was ignored: {message}"))?;
                    }
                }
                Ok(Message::Response(_)) => {}
                Err(error) => {
                    complain(format!("a message was ignored, for it is not JSON-RPC: {error}"))?
                }
            }
        }
        Ok((self.phase != Phase::ShutDown).into())
    }

    fn publish(&mut self) -> io::Result<()> {
        match self.guarded(|it| Ok(it.problems.step(&mut it.workspace))) {
            Ok(reports) => reports.into_iter().try_for_each(notify::<told::PublishDiagnostics>),
            Err((_, message)) => complain(message),
        }
    }

    /// A fault of ours should cost the user one answer, and not the server.
    fn guarded<T>(
        &mut self,
        act: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        catch_unwind(AssertUnwindSafe(|| act(self))).unwrap_or_else(|_| {
            self.workspace.forget_all();
            Err((ErrorCode::InternalError, "`cove lsp` has a fault: see its standard error".into()))
        })
    }

    fn answer(&mut self, method: &str, params: Json) -> Result<Json, Refusal> {
        let refuse = |code, why: &str| Err((code, why.into()));
        match (self.phase, method) {
            (Phase::Waiting, asked::Initialize::METHOD) => {
                return Ok(self.initialize(read(params)?));
            }
            (Phase::Waiting, _) => {
                return refuse(ErrorCode::ServerNotInitialized, "send `initialize` first");
            }
            (Phase::ShutDown, _) => {
                return refuse(ErrorCode::InvalidRequest, "the server has shut down");
            }
            (Phase::Serving, _) => {}
        }
        let call = Call { workspace: &mut self.workspace, params };
        match method {
            asked::HoverRequest::METHOD => call.with(reading::hover),
            asked::GotoDefinition::METHOD => call.try_with(reading::definition),
            asked::References::METHOD => call.try_with(reading::references),
            asked::DocumentHighlightRequest::METHOD => call.with(reading::highlights),
            asked::DocumentSymbolRequest::METHOD => call.with(reading::outline),
            asked::WorkspaceSymbolRequest::METHOD => call.with(reading::search),
            asked::Completion::METHOD => call.with(writing::complete),
            asked::SignatureHelpRequest::METHOD => call.with(writing::signature),
            asked::CodeActionRequest::METHOD => call.with(writing::fixes),
            asked::PrepareRenameRequest::METHOD => call.try_with(writing::prepare_rename),
            asked::Rename::METHOD => call.try_with(writing::rename),
            asked::CodeLensRequest::METHOD => call.with(running::lenses),
            asked::InlineValueRequest::METHOD => call.with(running::inline_values),
            "cove/runnables" => call.with(running::runnables),
            asked::Initialize::METHOD => {
                refuse(ErrorCode::InvalidRequest, "the server is initialized")
            }
            asked::Shutdown::METHOD => {
                self.phase = Phase::ShutDown;
                Ok(Json::Null)
            }
            _ => refuse(ErrorCode::MethodNotFound, &format!("there is no request `{method}`")),
        }
    }

    fn hear(&mut self, method: &str, params: Json) -> Result<(), Refusal> {
        use lsp_types::*;
        let workspace = &mut self.workspace;
        match method {
            _ if self.phase != Phase::Serving => {}
            told::DidOpenTextDocument::METHOD => {
                workspace.open(read::<DidOpenTextDocumentParams>(params)?.text_document);
            }
            told::DidChangeTextDocument::METHOD => _ = workspace.change(read(params)?),
            told::DidCloseTextDocument::METHOD => {
                workspace.close(&read::<DidCloseTextDocumentParams>(params)?.text_document.uri);
            }
            // For an editor that watches no files, a save is the time to look at them.
            told::DidSaveTextDocument::METHOD | told::DidChangeWatchedFiles::METHOD => {
                workspace.files_changed()
            }
            told::DidChangeWorkspaceFolders::METHOD => {
                let event = read::<DidChangeWorkspaceFoldersParams>(params)?.event;
                workspace
                    .folders
                    .retain(|it| event.removed.iter().all(|gone| path_of(&gone.uri) != *it));
                workspace.folders.extend(event.added.iter().map(|it| path_of(&it.uri)));
                workspace.files_changed();
            }
            _ => {}
        }
        Ok(())
    }

    fn initialize(&mut self, params: InitializeParams) -> Json {
        #[expect(deprecated, reason = "some editors send nothing else")]
        let root = params.root_uri;
        let folders =
            params.workspace_folders.map(|all| all.into_iter().map(|it| it.uri).collect());
        self.workspace.folders =
            folders.unwrap_or(Vec::from_iter(root)).iter().map(path_of).collect();
        self.workspace.files_changed();
        let watching = params.capabilities.workspace.and_then(|it| it.did_change_watched_files);
        self.can_watch_files = watching.and_then(|it| it.dynamic_registration) == Some(true);
        self.phase = Phase::Serving;
        json!({
            "serverInfo": { "name": "cove", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::INCREMENTAL, "save": true },
                "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
                "hoverProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "documentHighlightProvider": true,
                "documentSymbolProvider": true,
                "workspaceSymbolProvider": true,
                "completionProvider": { "triggerCharacters": ["."] },
                "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
                "codeActionProvider": { "codeActionKinds": ["quickfix"] },
                "renameProvider": { "prepareProvider": true },
                "codeLensProvider": {},
                "inlineValueProvider": true,
            },
        })
    }
}

/// A directory that is moved or deleted is one event, so the names of sources are not enough.
fn watch_files() -> Request {
    let made_or_deleted = lsp_types::WatchKind::Create | lsp_types::WatchKind::Delete;
    let watchers = json!([
        { "globPattern": "**/*.cove" },
        { "globPattern": "**/cove.toml" },
        { "globPattern": "**/*", "kind": made_or_deleted },
    ]);
    let method = told::DidChangeWatchedFiles::METHOD;
    let registration =
        json!({ "id": method, "method": method, "registerOptions": { "watchers": watchers } });
    Request::new(
        0.into(),
        asked::RegisterCapability::METHOD.into(),
        json!({ "registrations": [registration] }),
    )
}

fn read<P: DeserializeOwned>(mut params: Json) -> Result<P, Refusal> {
    mend_uris(&mut params);
    let params = if params.is_null() { json!({}) } else { params };
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

/// A request on its way to a handler, which gives nothing if there is nothing to say.
struct Call<'a> {
    workspace: &'a mut Workspace,
    params: Json,
}

impl Call<'_> {
    fn with<P: DeserializeOwned, R: serde::Serialize>(
        self,
        handler: fn(&mut Workspace, P) -> Option<R>,
    ) -> Result<Json, Refusal> {
        self.try_with(|workspace, params| handler(workspace, params).map(Ok))
    }

    fn try_with<P: DeserializeOwned, R: serde::Serialize>(
        self,
        handler: impl FnOnce(&mut Workspace, P) -> Option<Answer<R>>,
    ) -> Result<Json, Refusal> {
        let answer = handler(self.workspace, read(self.params)?).transpose();
        answer.map(|result| json!(result)).map_err(|why| (ErrorCode::RequestFailed, why))
    }
}
