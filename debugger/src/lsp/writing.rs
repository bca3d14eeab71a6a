//! The requests that help with writing code: completion, signatures, fixes and renaming.

use std::collections::BTreeMap;

use cove_lang::analysis::{Completion, Completions, Kind, Renaming};
use cove_lang::diagnostic::{Diagnostic, Fix};
use cove_lang::source::Span;
use lsp_types::*;

use super::project::Project;
use super::reading::{kinds, markdown};
use super::workspace::Workspace;
use super::{Answer, problems};

pub fn complete(workspace: &mut Workspace, params: CompletionParams) -> Option<CompletionResponse> {
    let (project, file, offset) = workspace.at(&params.text_document_position)?;
    let is_triggered = params.context.is_some_and(|it| it.trigger_character.is_some());
    if is_triggered && project.analysis.source(file).text[..offset as usize].ends_with("..") {
        return None;
    }
    let Completions { span, items, is_partial } = project.analysis.complete(file, offset);
    let range = project.text(file).range(span);
    let item = |(rank, Completion { text, kind, description })| {
        let (detail, doc) = description.map(|it| (it.declaration, it.doc)).unzip();
        let new_text = if kind == Kind::Label { format!("{text} ") } else { text.to_string() };
        CompletionItem {
            label: text.to_string(),
            kind: Some(kinds(kind).1),
            detail,
            documentation: doc.flatten().map(documentation),
            sort_text: Some(format!("{rank:04}")),
            text_edit: Some(TextEdit { range, new_text }.into()),
            ..CompletionItem::default()
        }
    };
    let items = items.into_iter().enumerate().map(item).collect();
    Some(CompletionList { is_incomplete: is_partial, items }.into())
}

fn documentation(doc: String) -> Documentation {
    Documentation::MarkupContent(markdown(doc))
}

pub fn signature(workspace: &mut Workspace, params: SignatureHelpParams) -> Option<SignatureHelp> {
    let (project, file, offset) = workspace.at(&params.text_document_position_params)?;
    let call = project.analysis.call_at(file, offset)?;
    let label = call.description.declaration;
    let units = |byte: usize| label[..byte].encode_utf16().count() as u32;
    let parameters = call.parameters.iter().map(|range| ParameterInformation {
        label: ParameterLabel::LabelOffsets([range.start, range.end].map(units)),
        documentation: None,
    });
    let parameters = Some(parameters.collect());
    // Without one, an editor would take the first.
    let active_parameter = Some(call.active.unwrap_or(call.parameters.len()) as u32);
    let documentation = call.description.doc.map(documentation);
    let signatures =
        vec![SignatureInformation { label, documentation, parameters, active_parameter }];
    Some(SignatureHelp { signatures, active_signature: Some(0), active_parameter })
}

pub fn fixes(workspace: &mut Workspace, params: CodeActionParams) -> Option<CodeActionResponse> {
    let (project, file) = workspace.file(&params.text_document.uri)?;
    while project.analysis.check_more(file) {}
    let text = project.text(file);
    // Not every editor can put the cursor on a diagnostic, so anywhere on its line will do.
    let start = text.offset(Position { character: 0, ..params.range.start });
    let end = text.offset(Position { character: u32::MAX, ..params.range.end });
    let action = |diagnostic: &Diagnostic| {
        let (title, span, new_text) = fix(project, diagnostic, text.line_break())?;
        let edits =
            [(params.text_document.uri.clone(), vec![TextEdit::new(text.range(span), new_text)])];
        Some(CodeActionOrCommand::CodeAction(CodeAction {
            title,
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![problems::convert(project, &text, diagnostic)]),
            edit: Some(WorkspaceEdit::new(edits.into())),
            is_preferred: Some(true),
            ..CodeAction::default()
        }))
    };
    let all = project.analysis.diagnostics(file);
    Some(
        all.iter()
            .filter(|it| it.span.start <= end && start <= it.span.end)
            .filter_map(action)
            .collect(),
    )
}

/// The title of a diagnostic's fix, what that replaces, and with what.
fn fix(
    project: &Project,
    diagnostic: &Diagnostic,
    line_break: &str,
) -> Option<(String, Span, String)> {
    let (span, text) = (diagnostic.span, &project.analysis.source(diagnostic.span.source).text);
    let span_at = |start: usize, length: usize| Span {
        start: start as u32,
        end: (start + length) as u32,
        ..span
    };
    Some(match diagnostic.fix.as_deref()? {
        Fix::Replace { wrong, right } => {
            // The same letters may be part of a longer name in the path.
            let (written, is_in_name) =
                (&text[span.range()], |it: char| it.is_alphanumeric() || it == '_');
            let (at, _) = written.rmatch_indices(wrong).find(|&(at, _)| {
                !written[..at].ends_with(is_in_name)
                    && !written[at + wrong.len()..].starts_with(is_in_name)
            })?;
            (
                format!("Write `{right}`"),
                span_at(span.start as usize + at, wrong.len()),
                right.clone(),
            )
        }
        Fix::Import(path) => {
            let (at, is_first) = project.analysis.place_for_use(span.source, path);
            let line = format!("use {path}{}", line_break.repeat(1 + usize::from(is_first)));
            (format!("Add `use {path}`"), span_at(at as usize, 0), line)
        }
    })
}

pub fn prepare_rename(
    workspace: &mut Workspace,
    params: TextDocumentPositionParams,
) -> Option<Answer<PrepareRenameResponse>> {
    let (project, file, offset) = workspace.at(&params)?;
    let span = project.analysis.renamable(file, offset);
    Some(span.map(|span| PrepareRenameResponse::Range(project.text(file).range(span))))
}

pub fn rename(workspace: &mut Workspace, params: RenameParams) -> Option<Answer<WorkspaceEdit>> {
    // An edit from an old reading of a file would damage it.
    workspace.files_changed();
    let (project, file, offset) = workspace.at(&params.text_document_position)?;
    let renaming = project.analysis.rename(file, offset, &params.new_name);
    Some(renaming.and_then(|renaming| edits(project, renaming, &params.new_name)))
}

#[expect(clippy::mutable_key_type, reason = "a URI only caches how it is split")]
fn edits(
    project: &Project,
    Renaming { spans, entry }: Renaming,
    name: &str,
) -> Answer<WorkspaceEdit> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for &span in &spans {
        let Location { uri, range } = project.location(span)?;
        all.entry(uri).or_default().push(TextEdit::new(range, name.into()));
    }
    let manifest = project.package.root.join("cove.toml");
    for run in project.package.manifest.runs.iter().filter(|run| Some(run.entry()) == entry) {
        let text = project.text_at(&manifest);
        let [start, end] =
            [run.entry_bytes.start, run.entry_bytes.end].map(|it| text.position(it as u32));
        let edit = TextEdit::new(Range { start, end }, format!("\"{}.{name}\"", run.module));
        all.entry(project.uri(&manifest)?).or_default().push(edit);
    }
    Ok(WorkspaceEdit::new(all.into_iter().collect()))
}
