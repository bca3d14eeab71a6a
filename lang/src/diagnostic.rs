//! What the compiler has to say about a program, as data.
//!
//! Nothing here knows how a diagnostic is drawn.

use crate::source::Span;

// The codes that other crates act on.
pub const UNCHECKED_HOST: &str = "cove::resolve::unchecked_host";
pub const UNKNOWN_USE: &str = "cove::resolve::unknown_use";
pub const UNSATISFIED_BOUND: &str = "cove::type::unsatisfied_bound";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    /// Never fails a check.
    Note,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    /// In full, such as `cove::type::mismatch`.
    pub code: &'static str,
    pub message: String,
    pub span: Span,
    /// What to write under `span`.
    pub label: Option<String>,
    /// Other places that explain it.
    pub secondary: Vec<(Span, String)>,
    pub help: Option<String>,
    pub fix: Option<Box<Fix>>,
}

/// What the help advises, in a form that an editor can apply.
#[derive(Clone, Debug)]
pub enum Fix {
    /// Write `right` for the last `wrong` in the diagnostic's span.
    Replace { wrong: String, right: String },
    /// Add a `use` of this path.
    Import(String),
}

impl Diagnostic {
    pub fn error(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        let (severity, message) = (Severity::Error, message.into());
        let (label, secondary, help, fix) = Default::default();
        Self { severity, code, message, span, label, secondary, help, fix }
    }

    pub fn warning(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, span, message) }
    }

    pub fn note(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Note, ..Self::error(code, span, message) }
    }

    pub fn label(self, text: impl Into<String>) -> Self {
        Self { label: Some(text.into()), ..self }
    }

    pub fn secondary(mut self, span: Span, text: impl Into<String>) -> Self {
        self.secondary.push((span, text.into()));
        self
    }

    pub fn help(self, text: impl Into<String>) -> Self {
        Self { help: Some(text.into()), ..self }
    }

    /// Advises writing `right` in place of `wrong`.
    pub fn replacing(self, wrong: &str, right: &str) -> Self {
        let fix = Fix::Replace { wrong: wrong.into(), right: right.into() };
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn importing(self, path: &str) -> Self {
        Self {
            fix: Some(Fix::Import(path.into()).into()),
            ..self.help(format!("add `use {path}`"))
        }
    }

    /// Offers the candidate that `name` is a likely misspelling of, if there is one.
    pub fn suggest<S: AsRef<str>>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Self {
        let Some(near) = nearest(name, candidates) else { return self };
        self.help(format!("did you mean `{}`?", near.as_ref())).replacing(name, near.as_ref())
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}

/// The candidate that `name` is most likely a misspelling of. Their order does not matter.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    // Comparing two names takes the product of their lengths.
    const LONGEST: usize = 100;
    if name.len() > LONGEST {
        return None;
    }
    let folded = name.to_lowercase();
    let allowed = (name.len() + 1) / 3;
    let scored = candidates.into_iter().filter_map(|candidate| {
        let text = candidate.as_ref();
        if text == name || text.len().abs_diff(name.len()) > allowed {
            return None;
        }
        let distance = strsim::osa_distance(&folded, &text.to_lowercase());
        (distance <= allowed).then_some((distance, candidate))
    });
    let best = scored.min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())));
    best.map(|(_, candidate)| candidate)
}
