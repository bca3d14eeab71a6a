//! Finds and publishes diagnostics, in steps so short that no request has to wait for them.
//!
//! Those of a package's open documents are sent first, and the others once all of it is checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cove_lang::diagnostic::{Diagnostic, Severity};
use cove_lang::source::SourceId;
use lsp_types::{
    self as lsp, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString,
    PublishDiagnosticsParams as Report,
};

use super::project::Project;
use super::text::Text;
use super::workspace::Workspace;

const STEP: Duration = Duration::from_millis(2);

/// An editor shows no more than about this many for one file.
const MAX_PER_FILE: usize = 1000;

/// What the editor was last told, by home and then by path.
#[derive(Default)]
pub struct Problems(BTreeMap<PathBuf, BTreeMap<PathBuf, Report>>);

impl Problems {
    /// Works a little on one package, and gives what is to be sent.
    pub fn step(&mut self, workspace: &mut Workspace) -> Vec<Report> {
        // An editor may forget a document's diagnostics when it closes it, so they count as out of date.
        let reports_told = self.0.values_mut().flat_map(BTreeMap::values_mut);
        reports_told
            .filter(|it| workspace.opened.contains(&it.uri))
            .for_each(|it| it.version = None);
        workspace.opened.clear();
        // What is withdrawn goes first, since another package may have gained the same files.
        let hidden = workspace.unpublished.iter().find(|home| !workspace.is_shown(home)).cloned();
        if let Some(home) = hidden {
            workspace.unpublished.remove(&home);
            workspace.forget(&home);
            return self
                .0
                .remove(&home)
                .into_iter()
                .flatten()
                .map(|(_, it)| withdrawn(it))
                .collect();
        }
        let Some(home) = workspace.unpublished.first().cloned() else { return Vec::new() };
        let project = workspace.project(&home);
        let files: Vec<_> = project.files().map(|(path, id)| (path.to_owned(), id)).collect();
        let (open, closed): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(path, _)| project.documents.contains_key(path));
        let (deadline, told) = (Instant::now() + STEP, self.0.entry(home.clone()).or_default());
        if !check(project, &open, deadline) {
            return Vec::new();
        }
        if !check(project, &closed, deadline) {
            let version = |path| project.documents.get(path).map(|it| it.version);
            let is_behind = |path| told.get(path).is_none_or(|it| it.version != version(path));
            let behind = open.iter().filter(|(path, _)| is_behind(path));
            let early = reports(project, behind);
            told.extend(early.clone());
            return early.into_values().collect();
        }
        let mut all = reports(project, open.iter().chain(&closed));
        for (path, problem) in &project.problems {
            let Some(blank) = blank_report(project, path) else { continue };
            let problem = convert(project, &project.text_at(path), problem);
            all.entry(path.clone()).or_insert(blank).diagnostics.push(problem);
        }
        all.retain(|_, report| report.version.is_some() || !report.diagnostics.is_empty());
        workspace.unpublished.remove(&home);
        let mut before = std::mem::replace(told, all.clone());
        all.retain(|path, report| before.remove(path).as_ref() != Some(report));
        before.into_values().map(withdrawn).chain(all.into_values()).collect()
    }
}

/// Whether the files were all checked in time.
fn check(project: &mut Project, files: &[(PathBuf, SourceId)], deadline: Instant) -> bool {
    for (_, id) in files {
        while project.analysis.check_more(*id) {
            if Instant::now() > deadline {
                return false;
            }
        }
    }
    true
}

fn reports<'a>(
    project: &Project,
    files: impl Iterator<Item = &'a (PathBuf, SourceId)>,
) -> BTreeMap<PathBuf, Report> {
    let report = |(path, id): &(PathBuf, SourceId)| {
        let (text, mut found) = (project.text(*id), project.analysis.diagnostics(*id));
        if found.len() > MAX_PER_FILE {
            found.sort_by_key(|it| !it.is_error());
        }
        let diagnostics = found.iter().take(MAX_PER_FILE).map(|it| convert(project, &text, it));
        Some((
            path.clone(),
            Report { diagnostics: diagnostics.collect(), ..blank_report(project, path)? },
        ))
    };
    files.filter_map(report).collect()
}

fn blank_report(project: &Project, path: &Path) -> Option<Report> {
    let version = project.documents.get(path).map(|it| it.version);
    Some(Report::new(project.uri(path).ok()?, Vec::new(), version))
}

fn withdrawn(report: Report) -> Report {
    Report::new(report.uri, Vec::new(), None)
}

/// `text` is that of the file that the diagnostic is about.
pub fn convert(project: &Project, text: &Text, diagnostic: &Diagnostic) -> lsp::Diagnostic {
    let Diagnostic { severity, code, message, span, label, secondary, help, .. } = diagnostic;
    let related = secondary.iter().filter_map(|(span, message)| {
        Some(DiagnosticRelatedInformation {
            location: project.location(*span).ok()?,
            message: message.clone(),
        })
    });
    let related: Vec<_> = related.collect();
    let lines = [Some(message), label.as_ref(), help.as_ref()].into_iter().flatten();
    lsp::Diagnostic {
        range: text.range(*span),
        severity: Some(match severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Note => DiagnosticSeverity::INFORMATION,
        }),
        code: Some(NumberOrString::String(code.to_string())),
        source: Some("cove".into()),
        message: lines.cloned().collect::<Vec<_>>().join("\n"),
        related_information: (!related.is_empty()).then_some(related),
        ..lsp::Diagnostic::default()
    }
}
