//! Draws diagnostics and run-time traces for a terminal.
//!
//! Invariants:
//! - The first line of a report is `severity[code]: message`, which scripts read.
//! - Nothing from a source or a message reaches the output as a control character.
//! - A report is short, however long the line or deep the recursion that it is about.

mod excerpt;
mod fold;

use crate::Name;
use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{Sources, Span};
use ariadne::{Color, Config, Fmt, Label, Report, ReportKind};
use excerpt::{Excerpt, Mark};
use std::borrow::Cow;

/// The code of a fault.
pub const RUNTIME: &str = "cove::runtime";

const MAX_DIAGNOSTICS: usize = 200;
/// In characters.
const MAX_MESSAGE: usize = 4_000;
const SECONDARY: Color = Color::Blue;

/// What went wrong in a run, and how the run got there.
#[derive(Clone, Debug)]
pub struct Trace {
    pub code: &'static str,
    pub message: String,
    /// Innermost first.
    pub steps: Vec<Step>,
    pub help: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub function: Name,
    pub span: Span,
    /// What happened at `span`, such as "called from here". May be empty.
    pub note: Cow<'static, str>,
    /// How many calls just before this one were not recorded.
    pub omitted: usize,
}

impl Step {
    pub fn new(function: Name, span: Span, note: impl Into<Cow<'static, str>>) -> Step {
        Step { function, span, note: note.into(), omitted: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Renderer<'a> {
    pub sources: &'a Sources,
    pub colour: bool,
    /// Makes each place a link, for an editor that has this folder open.
    pub links_from: Option<&'a std::path::Path>,
}

impl Renderer<'_> {
    /// Draws the first few hundred, errors first, and counts the rest.
    pub fn diagnostics(&self, all: &[Diagnostic]) -> String {
        let (errors, others): (Vec<_>, Vec<_>) = all.iter().partition(|one| one.is_error());
        let shown = errors.into_iter().chain(others).take(MAX_DIAGNOSTICS);
        let mut text: String = shown.map(|one| self.diagnostic(one)).collect();
        if all.len() > MAX_DIAGNOSTICS {
            text += &format!("... and {} more\n", all.len() - MAX_DIAGNOSTICS);
        }
        text
    }

    pub fn diagnostic(&self, diagnostic: &Diagnostic) -> String {
        let Diagnostic { severity, code, message, span, label, secondary, help, .. } = diagnostic;
        let text = label.as_deref().unwrap_or("here").into();
        let mut groups = vec![vec![Mark { span: *span, text, colour: style(*severity).1 }]];
        for (span, text) in secondary {
            let mark = Mark { span: *span, text: text.clone(), colour: SECONDARY };
            match groups.iter_mut().find(|group| group[0].span.source == span.source) {
                Some(group) => group.push(mark),
                None => groups.push(vec![mark]),
            }
        }
        self.heading(*severity, code, message) + &self.draw(groups, help.as_deref())
    }

    pub fn trace(&self, trace: &Trace) -> String {
        let marks = fold::fold(&trace.steps).into_iter().enumerate().map(|(index, shown)| {
            let colour = if index == 0 { style(Severity::Error).1 } else { SECONDARY };
            vec![Mark { span: shown.step.span, text: shown.label(), colour }]
        });
        let heading = self.heading(Severity::Error, trace.code, &trace.message);
        heading + &self.draw(marks.collect(), trace.help.as_deref())
    }

    fn heading(&self, severity: Severity, code: &str, message: &str) -> String {
        let (word, colour) = style(severity);
        let kind = format!("{word}[{code}]").fg(self.colour.then_some(colour));
        format!("{kind}: {}\n", clipped(message))
    }

    /// Draws one excerpt for each group of marks, in order.
    fn draw(&self, groups: Vec<Vec<Mark>>, help: Option<&str>) -> String {
        let excerpts: Vec<_> = groups
            .into_iter()
            .map(|marks| Excerpt::new(self.sources, marks, self.links_from))
            .collect();
        if excerpts.is_empty() {
            return help.map_or(String::new(), |help| format!("help: {}\n", clipped(help)));
        }
        let config = Config::new().with_color(self.colour);
        let mut report = Report::build(ReportKind::Error, (0, 0..0)).with_config(config);
        for (index, excerpt) in excerpts.iter().enumerate() {
            report.add_labels(excerpt.marks.iter().map(|(range, mark)| {
                let text = clipped(&mark.text).replace('\n', " ");
                Label::new((index, range.clone())).with_message(text).with_color(mark.colour)
            }));
        }
        report.with_helps(help.map(clipped));
        let mut bytes = Vec::new();
        report.finish().write(Excerpts(&excerpts), &mut bytes).expect("a vector takes any write");
        // ariadne's own heading has another shape than ours.
        let drawn = String::from_utf8_lossy(&bytes);
        let lines = drawn.lines().skip(1).map(|line| Excerpt::with_place(line, &excerpts));
        lines.map(|line| format!("{}\n", line.trim_end())).collect()
    }
}

struct Excerpts<'a>(&'a [Excerpt]);

impl ariadne::Cache<usize> for Excerpts<'_> {
    type Storage = String;

    fn fetch(&mut self, index: &usize) -> Result<&ariadne::Source, impl std::fmt::Debug> {
        Ok::<_, ()>(&self.0[*index].source)
    }

    fn display<'a>(&self, index: &'a usize) -> Option<impl std::fmt::Display + 'a> {
        Some(Excerpt::placeholder(*index))
    }
}

fn style(severity: Severity) -> (&'static str, Color) {
    match severity {
        Severity::Error => ("error", Color::Red),
        Severity::Warning => ("warning", Color::Yellow),
        Severity::Note => ("note", Color::Cyan),
    }
}

fn clipped(text: &str) -> String {
    match text.char_indices().nth(MAX_MESSAGE) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// `text` with a visible character in place of each that a terminal would obey, but for line
/// feeds and tabs.
pub fn printable(text: &str) -> String {
    text.chars().map(visible).collect()
}

fn visible(character: char) -> char {
    match character {
        '\n' | '\t' => character,
        // The block of Control Pictures is in the same order as the controls.
        '\0'..='\x1f' => char::from_u32('␀' as u32 + character as u32).unwrap_or('␀'),
        // The other controls, the line separators, and the marks that reorder text.
        '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ => character,
    }
}
