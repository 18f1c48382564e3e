//! The conversation with an editor.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::Scope;

use distinguo_solvers::{Budget, with_deep_stack};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::buffer::{Buffer, Mark, Position, Severity};
use crate::error::{Error, Result};
use crate::query::Options;

/// Serves an editor on standard input and output, until that ends the conversation. Each save gets a
/// [`check`](crate::check) with these options.
pub fn language_server(options: &Options) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::Usage(format!("the editor broke the protocol: {cause}"))
    };
    let (connection, threads) = Connection::stdio();
    let capabilities = json!({
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "completionProvider": {"triggerCharacters": ["."]},
        "definitionProvider": true, "referencesProvider": true, "hoverProvider": true,
        "documentSymbolProvider": true, "renameProvider": true,
    });
    connection.initialize(capabilities).map_err(|it| failed(&it))?;
    let server = || Server { connection: &connection, options, files: FxHashMap::default() };
    with_deep_stack(|| std::thread::scope(|scope| server().serve(scope)))
        .map_err(|it| failed(&it))?;
    drop(connection);
    threads.join().map_err(|it| failed(&it))
}

struct Server<'s> {
    connection: &'s Connection,
    options: &'s Options,
    /// By their addresses.
    files: FxHashMap<String, Open>,
}

struct Open {
    buffer: Arc<Buffer>,
    /// Of its check. The lock keeps marks of an earlier text from coming after those of a later one.
    budget: Arc<Mutex<Budget>>,
}

impl Drop for Open {
    fn drop(&mut self) {
        self.budget.lock().unwrap_or_else(PoisonError::into_inner).cancel();
    }
}

fn publish(connection: &Connection, uri: &str, marks: &[Mark]) {
    let params = json!({"uri": uri, "diagnostics": marks});
    // It fails only once the editor has gone.
    let _ = connection
        .sender
        .send(Notification::new("textDocument/publishDiagnostics".into(), params).into());
}

impl<'s> Server<'s> {
    fn serve<'t>(mut self, scope: &'t Scope<'t, '_>) -> Result<(), lsp_server::ProtocolError>
    where
        's: 't,
    {
        let (connection, mut waiting) = (self.connection, None);
        while let Some(message) = waiting.take().or_else(|| connection.receiver.recv().ok()) {
            match message {
                Message::Request(request) if connection.handle_shutdown(&request)? => break,
                Message::Request(request) => {
                    _ = connection.sender.send(self.answer(request).into())
                }
                Message::Notification(it) => {
                    waiting = connection.receiver.try_recv().ok();
                    // Of quick changes to one file, only the last is looked at.
                    let is_outdated = matches!(&waiting, Some(Message::Notification(next))
                        if it.method == "textDocument/didChange" && next.method == it.method
                            && next.params["textDocument"]["uri"] == it.params["textDocument"]["uri"]);
                    if !is_outdated {
                        self.notice(&it, scope);
                    }
                }
                Message::Response(_) => {}
            }
        }
        Ok(())
    }

    fn notice<'t>(
        &mut self,
        Notification { method, params }: &Notification,
        scope: &'t Scope<'t, '_>,
    ) where
        's: 't,
    {
        let Some(uri) = params["textDocument"]["uri"].as_str().map(String::from) else { return };
        let text = match &**method {
            "textDocument/didOpen" => params["textDocument"]["text"].as_str().map(String::from),
            "textDocument/didChange" => params["contentChanges"]
                .as_array()
                .and_then(|it| it.last()?["text"].as_str())
                .map(String::from),
            "textDocument/didSave" => self.files.get(&uri).map(|it| it.buffer.source.text().into()),
            "textDocument/didClose" => None,
            _ => return,
        };
        self.files.remove(&uri);
        let Some(text) = text else { return publish(self.connection, &uri, &[]) };
        let buffer = Arc::new(Buffer::new(uri.rsplit('/').next().unwrap_or(&uri), &text));
        let mut marks = Vec::from_iter(
            buffer.mistakes().iter().map(|it| buffer.mark(it.span(), Severity::Error, it.words())),
        );
        publish(self.connection, &uri, &marks);
        let options = Options { interrupt: self.options.interrupt.child(), ..self.options.clone() };
        let (budget, connection) =
            (Arc::new(Mutex::new(options.interrupt.clone())), self.connection);
        self.files.insert(uri.clone(), Open { buffer: buffer.clone(), budget: budget.clone() });
        if method == "textDocument/didSave" && marks.is_empty() {
            let show = move |more| {
                marks.extend(more);
                if let Ok(budget) = budget.lock()
                    && !budget.is_cancelled()
                {
                    publish(connection, &uri, &marks);
                }
            };
            scope.spawn(move || with_deep_stack(|| buffer.verify(&options, show)));
        }
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let refuse = |code: ErrorCode, why: String| Response::new_err(id.clone(), code as i32, why);
        let closed = Arc::new(Buffer::new("", ""));
        let buffer = self.files.get(uri).map_or(&closed, |it| &it.buffer);
        let offset = buffer.offset(Position::deserialize(&params["position"]).unwrap_or_default());
        let places = |spans: Vec<_>| {
            Value::from_iter(
                spans.into_iter().map(|it| json!({"uri": uri, "range": buffer.range(it)})),
            )
        };
        let result = match &*method {
            "textDocument/definition" => places(buffer.definitions(offset)),
            "textDocument/references" => places(buffer.references(offset)),
            "textDocument/hover" => buffer.hover(offset).into(),
            "textDocument/completion" => buffer.completions(offset),
            "textDocument/documentSymbol" => buffer.outline(),
            "textDocument/rename" => {
                match buffer.rename(offset, params["newName"].as_str().unwrap_or_default()) {
                    Ok(edits) => json!({"changes": {uri: edits}}),
                    Err(why) => return refuse(ErrorCode::RequestFailed, why),
                }
            }
            _ => return refuse(ErrorCode::MethodNotFound, format!("`{method}` is not served")),
        };
        Response::new_ok(id, result)
    }
}
