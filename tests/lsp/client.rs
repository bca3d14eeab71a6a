//! A client of `cove lsp`. It works out positions in its own plain way, as an editor would.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value as Json, json};

use crate::support::editor::{frame, read_message};
use crate::support::{Project, TIMEOUT, command};

/// Marks the cursor in a text.
pub const CURSOR: char = '‸';

pub struct Client {
    pub project: Project,
    pub child: Child,
    errors: File,
    incoming: Receiver<Json>,
    sent: i64,
    /// The text of each open document, by its path in the project.
    pub texts: BTreeMap<String, String>,
    /// The last `publishDiagnostics` for each file.
    published: BTreeMap<String, Json>,
    pub log: Vec<String>,
}

pub fn position(text: &str, byte: usize) -> Json {
    let before = text[..byte].replace("\r\n", "\n").replace('\r', "\n");
    let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
    json!({ "line": before.matches('\n').count(), "character": column })
}

pub fn byte(text: &str, position: &Json) -> usize {
    let wanted = [&position["line"], &position["character"]].map(|it| it.as_u64().unwrap());
    let mut here = [0, 0];
    for (at, character) in text.char_indices() {
        if here == wanted {
            return at;
        }
        let ends_line = character == '\n' || character == '\r' && !text[at..].starts_with("\r\n");
        here = if ends_line {
            [here[0] + 1, 0]
        } else {
            [here[0], here[1] + character.len_utf16() as u64]
        };
    }
    assert_eq!(here, wanted, "this position is not in the text");
    text.len()
}

pub fn bytes(text: &str, range: &Json) -> std::ops::Range<usize> {
    byte(text, &range["start"])..byte(text, &range["end"])
}

pub fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Client {
    /// Starts a server, and says nothing to it.
    pub fn spawn(project: Project) -> Client {
        let errors = tempfile::tempfile().unwrap();
        let mut server = command(project.root(), &["lsp"]);
        server
            .env("XDG_CACHE_HOME", project.root().join(".cache"))
            .stderr(errors.try_clone().unwrap());
        let mut child = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, incoming)) =
            (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it))
        });
        let (texts, published, log) = Default::default();
        Client { project, child, errors, incoming, sent: 0, texts, published, log }
    }

    pub fn start(project: Project) -> Client {
        let mut client = Client::spawn(project);
        client.ask("initialize", json!({ "rootUri": client.uri(""), "capabilities": {} }));
        client.tell("initialized", json!({}));
        client
    }

    pub fn with_files(files: &[(&str, &str)]) -> Client {
        Client::start(Project::new(files))
    }

    pub fn uri(&self, file: &str) -> String {
        let path: PathBuf = self.project.root().join(file).components().collect();
        let escaped = utf8_percent_encode(path.to_str().unwrap(), NON_ALPHANUMERIC).to_string();
        format!("file://{}", escaped.replace("%2F", "/"))
    }

    pub fn file(&self, uri: &str) -> String {
        let path = percent_decode_str(uri.trim_start_matches("file://")).decode_utf8().unwrap();
        let path = Path::new(&*path);
        path.strip_prefix(self.project.root()).unwrap_or(path).display().to_string()
    }

    /// As the editor shows it.
    pub fn text(&self, file: &str) -> String {
        let saved =
            || fs::read_to_string(self.project.root().join(file)).unwrap().replace('\u{feff}', "");
        self.texts.get(file).cloned().unwrap_or_else(saved)
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn tell(&mut self, method: &str, params: Json) {
        let message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        self.write(&frame(message.to_string().as_bytes()));
    }

    pub fn receive(&mut self) -> Json {
        let message = self.incoming.recv_timeout(TIMEOUT);
        let message = message.unwrap_or_else(|_| panic!("no answer came\n{}", self.errors()));
        let params = &message["params"];
        match message["method"].as_str() {
            Some("textDocument/publishDiagnostics") => {
                self.published.insert(self.file(params["uri"].as_str().unwrap()), params.clone());
            }
            Some("window/logMessage") => self.log.push(params["message"].to_string()),
            _ => {}
        }
        message
    }

    pub fn errors(&mut self) -> String {
        let mut text = String::new();
        self.errors.rewind().and_then(|()| self.errors.read_to_string(&mut text)).unwrap();
        text
    }

    /// The result, or the message of the error. The server must not have panicked.
    pub fn try_ask(&mut self, method: &str, params: Json) -> Result<Json, String> {
        self.sent += 1;
        let message =
            json!({ "jsonrpc": "2.0", "id": self.sent, "method": method, "params": params });
        self.write(&frame(message.to_string().as_bytes()));
        let id = self.sent;
        let mut response =
            std::iter::repeat_with(|| self.receive()).find(|it| it["id"] == id).unwrap();
        assert_eq!(self.errors(), "", "{message}");
        match response["error"]["message"].as_str() {
            Some(why) => Err(why.into()),
            None => Ok(response["result"].take()),
        }
    }

    pub fn ask(&mut self, method: &str, params: Json) -> Json {
        self.try_ask(method, params).unwrap_or_else(|why| panic!("{method}: {why}"))
    }

    /// Opens a document, or replaces the part of its text that differs. Gives the cursor's place.
    pub fn set(&mut self, file: &str, marked: &str) -> Json {
        let text = marked.replace(CURSOR, "");
        self.sent += 1;
        let mut document = json!({ "uri": self.uri(file), "version": self.sent });
        if let Some(old) = self.texts.insert(file.into(), text.clone()) {
            let same = old.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
            let same = old[..old.floor_char_boundary(same)].trim_end_matches('\r').len();
            let range = json!({ "start": position(&old, same), "end": position(&old, old.len()) });
            let changes = [json!({ "range": range, "text": text[same..] })];
            self.tell(
                "textDocument/didChange",
                json!({ "textDocument": document, "contentChanges": changes }),
            );
        } else {
            (document["languageId"], document["text"]) = ("cove".into(), text.into());
            self.tell("textDocument/didOpen", json!({ "textDocument": document }));
        }
        self.place(file, marked.find(CURSOR).unwrap_or(0))
    }

    pub fn open(&mut self, file: &str) {
        self.set(file, &self.text(file));
    }

    pub fn close(&mut self, file: &str) {
        self.texts.remove(file);
        self.tell("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(file) } }));
    }

    /// The parameters of a request about a byte of a file.
    pub fn place(&self, file: &str, byte: usize) -> Json {
        let position = position(&self.text(file), byte);
        json!({
            "textDocument": { "uri": self.uri(file) },
            "position": position,
            "range": { "start": position, "end": position },
        })
    }

    /// The place of the cursor in the first `marked` text of a file.
    pub fn find(&self, file: &str, marked: &str) -> Json {
        let start = self.text(file).find(&marked.replace(CURSOR, "")).expect(marked);
        self.place(file, start + marked.find(CURSOR).unwrap_or(0))
    }

    /// Those of an open document, once they are about its present text.
    pub fn diagnostics(&mut self, file: &str) -> Vec<String> {
        self.set(file, &self.text(file));
        while self.published.get(file).is_none_or(|it| it["version"] != self.sent) {
            self.receive();
        }
        self.shown(file)
    }

    /// Waits until the diagnostics of a file are these.
    pub fn await_diagnostics(&mut self, file: &str, expected: &[&str]) {
        while self.shown(file) != expected {
            eprintln!("{file} has {:?}", self.shown(file));
            self.receive();
        }
    }

    /// The last part of each code, and the text that it marks.
    fn shown(&self, file: &str) -> Vec<String> {
        let show = |it: &Json| {
            let (code, text) =
                (it["code"].as_str().unwrap().rsplit(':').next().unwrap(), self.text(file));
            format!("{code} {}", &text[bytes(&text, &it["range"])])
        };
        self.published
            .get(file)
            .map_or(&[][..], |it| list(&it["diagnostics"]))
            .iter()
            .map(show)
            .collect()
    }

    /// The file and the line of a location, with its range in `«»`.
    pub fn show(&self, location: &Json) -> String {
        let file = self.file(location["uri"].as_str().unwrap());
        let text = self.text(&file);
        let range = bytes(&text, &location["range"]);
        let before = text[..range.start].rsplit(['\n', '\r']).next().unwrap().trim_start();
        let after = text[range.end..].lines().next().unwrap_or_default();
        format!("{file}: {before}«{}»{after}", &text[range])
    }

    /// The texts that a workspace edit gives, by file.
    pub fn edited(&self, edit: &Json) -> BTreeMap<String, String> {
        let apply = |(uri, edits): (&String, &Json)| {
            let file = self.file(uri);
            let mut text = self.text(&file);
            let mut edits: Vec<_> =
                list(edits).iter().map(|it| (bytes(&text, &it["range"]), it)).collect();
            edits.sort_by_key(|(range, _)| range.start);
            for (range, edit) in edits.into_iter().rev() {
                text.replace_range(range, edit["newText"].as_str().unwrap());
            }
            (file, text)
        };
        edit["changes"].as_object().unwrap().iter().map(apply).collect()
    }

    /// The declaration, and then any doc comment.
    pub fn hover(&mut self, place: Json) -> String {
        let hover = self.ask("textDocument/hover", place);
        let text = hover["contents"]["value"].as_str().unwrap_or_default();
        text.replace("```cove\n", "").replace("\n```", "")
    }

    pub fn references(&mut self, mut place: Json) -> Json {
        place["context"] = json!({ "includeDeclaration": true });
        self.ask("textDocument/references", place)
    }

    pub fn rename(
        &mut self,
        mut place: Json,
        name: &str,
    ) -> Result<BTreeMap<String, String>, String> {
        place["newName"] = name.into();
        self.try_ask("textDocument/rename", place).map(|edit| self.edited(&edit))
    }

    pub fn fixes(&mut self, mut place: Json) -> Json {
        place["context"] = json!({ "diagnostics": [] });
        self.ask("textDocument/codeAction", place)
    }

    pub fn inline_values(&mut self, mut place: Json) -> Json {
        place["context"] = json!({ "frameId": 1, "stoppedLocation": place["range"] });
        self.ask("textDocument/inlineValue", place)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
