//! The requests that help with running code: what can be run, and which variables to show at a stop.

use std::path::Path;

use cove_lang::source::SourceId;
use lsp_types::*;
use serde::{Deserialize, Serialize};

use super::project::Project;
use super::workspace::Workspace;

/// For `cove/runnables`. Without a document, it is about all of the editor's packages.
#[derive(Deserialize)]
pub struct RunnablesParams {
    uri: Option<Uri>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Runnable {
    /// `module.function`.
    name: String,
    is_test: bool,
    location: Location,
    /// The root of its package.
    cwd: String,
    /// For a test, the path to give `cove test`. Otherwise, the target to give `cove run`.
    program: String,
}

pub fn runnables(workspace: &mut Workspace, params: RunnablesParams) -> Option<Vec<Runnable>> {
    if let Some(uri) = params.uri {
        let (project, file) = workspace.file(&uri)?;
        return Some(in_file(project, file));
    }
    let mut all = Vec::new();
    for home in workspace.homes() {
        let project = workspace.project(&home);
        all.extend(project.files().flat_map(|(_, file)| in_file(project, file)));
    }
    Some(all)
}

fn in_file(project: &Project, file: SourceId) -> Vec<Runnable> {
    let (package, text) = (&project.package, |path: &Path| path.display().to_string());
    let Some(path) = project.analysis.source(file).path.as_ref().filter(|it| it.is_absolute())
    else {
        return Vec::new();
    };
    let runnable = |it: cove_lang::analysis::Runnable| {
        let name = format!("{}.{}", it.module, it.name);
        let program = match package.manifest.runs.iter().find(|run| run.entry() == name) {
            _ if it.is_test => text(package.only_file.as_ref().unwrap_or(&package.root)),
            Some(run) => run.name.clone(),
            // A policy is no program, whatever its functions are called.
            None if it.module.starts_with('.') => return None,
            None => text(path),
        };
        let (location, cwd) = (project.location(it.span).ok()?, text(&package.root));
        Some(Runnable { name, is_test: it.is_test, location, cwd, program })
    };
    project.analysis.runnables(file).into_iter().filter_map(runnable).collect()
}

/// The client carries out the commands, which take a [`Runnable`].
pub fn lenses(workspace: &mut Workspace, params: CodeLensParams) -> Option<Vec<CodeLens>> {
    let (project, file) = workspace.file(&params.text_document.uri)?;
    let both = |runnable: Runnable| {
        [("Run", "cove.run"), ("Debug", "cove.debug")].map(|(title, command)| {
            let (start, arguments) =
                (runnable.location.range.start, vec![serde_json::json!(runnable)]);
            let command = Some(Command::new(title.into(), command.into(), Some(arguments)));
            CodeLens { range: Range::new(start, start), command, data: None }
        })
    };
    Some(in_file(project, file).into_iter().flat_map(both).collect())
}

/// The editor gets the values from the debugger, so they are those of the moment that is shown.
pub fn inline_values(
    workspace: &mut Workspace,
    params: InlineValueParams,
) -> Option<Vec<InlineValue>> {
    let (project, file) = workspace.file(&params.text_document.uri)?;
    let text = project.text(file);
    // VS Code gives a column one past the stop's. The one before a statement is in the same scope.
    let Position { line, character } = params.context.stopped_location.start;
    let stop = text.offset(Position::new(line, character.saturating_sub(1)));
    let mut spans = project.analysis.variables_before(file, stop);
    spans.sort();
    let source = project.analysis.source(file);
    let mut seen = std::collections::HashSet::new();
    spans.retain(|span| seen.insert((source.line(span.start), &source.text[span.range()])));
    let lookup = |span: cove_lang::source::Span| {
        let (range, variable_name) = (text.range(span), Some(source.text[span.range()].into()));
        InlineValueVariableLookup { range, variable_name, case_sensitive_lookup: true }.into()
    };
    Some(spans.into_iter().map(lookup).collect())
}
