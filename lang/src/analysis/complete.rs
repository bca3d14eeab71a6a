//! What can be written at a place, in a file or at a prompt.
//!
//! The name that is being written is replaced by [`CURSOR`], and the text is checked. Whichever
//! lookup meets that name says what it could have found.

use super::Analysis;
use super::describe::{Kind, Viewer};
use crate::defs::{FunctionId, ModuleId};
use crate::index::{CURSOR, Mention, Offer, Symbol};
use crate::source::{Source, SourceId, Span};
use crate::syntax::{Class, classify, open_call, parse_lone_block};
use crate::{Description, Name, Program, Snippet};
use std::rc::Rc;

/// An editor asks again as more is typed, so a longer list would only be slower.
const MAX_COMPLETIONS: usize = 500;

/// How many words at the start of a line at the prompt may be passed over.
const MAX_WORDS: usize = 50;

/// The reserved words that can stand outside a body.
const KEYWORDS: [&str; 15] = [
    "async", "dyn", "enum", "export", "fn", "for", "impl", "opaque", "self", "struct", "test",
    "trait", "type", "use", "var",
];

pub struct Completions {
    /// What each of them replaces: the part of a name that is before the cursor.
    pub span: Span,
    /// The best first.
    pub items: Vec<Completion>,
    /// Whether more would have fitted.
    pub is_partial: bool,
}

pub struct Completion {
    /// A label ends in its colon.
    pub text: Name,
    pub kind: Kind,
    pub description: Option<Description>,
}

/// What checking a text with the cursor in it has found.
struct Probe {
    offers: Vec<Offer>,
    mentions: Vec<Mention>,
}

impl Analysis {
    pub fn complete(&mut self, file: SourceId, offset: u32) -> Completions {
        let text = self.source(file).text.clone();
        let before = without_last_name(&text[..offset as usize]);
        let span = Span { source: file, start: before.len() as u32, end: offset };
        let (typed, mut items) = (&text[span.range()], Vec::new());
        let end = text.len() - text[offset as usize..].trim_start_matches(is_in_name).len();
        let is_number = typed.starts_with(|first: char| first.is_ascii_digit());
        let Some(module) = self.module_of(file).filter(|_| !is_number) else {
            return Completions { span, items, is_partial: false };
        };
        let mut offers = match self.probe(Span { end: end as u32, ..span }, "") {
            Some((function, Probe { offers, mentions })) => {
                let viewer = Viewer::inside(&self.program, function);
                let start = self.body_span(function).map_or(0, |body| body.start as usize);
                items = viewer.labels(&before[start..], &mentions);
                offers
            }
            None if self.is_in_body(span) => Vec::new(),
            None => self.offers_outside_bodies(module, span, before),
        };
        items.retain(|it| fits(typed, &it.text));
        offers.retain(|it| fits(typed, &it.name));
        // Of two with one name, the earlier hides the other.
        offers.sort_by(|a, b| a.name.cmp(&b.name));
        offers.dedup_by(|later, earlier| later.name == earlier.name);
        let kind =
            |offer: &Offer| offer.symbol.map_or(Kind::Keyword, |it| self.program.kind_of(it));
        offers.sort_by_cached_key(|offer| (!offer.name.starts_with(typed), kind(offer)));
        let (viewer, is_partial) = (self.viewer(file, offset), offers.len() > MAX_COMPLETIONS);
        items.extend(offers.into_iter().take(MAX_COMPLETIONS).map(|offer| Completion {
            kind: kind(&offer),
            description: offer.symbol.and_then(|it| viewer.describe(&offer.name, it, offer.ty)),
            text: offer.name,
        }));
        Completions { span, items, is_partial }
    }

    /// The mentions, up to the end of its line, of the variables that are in scope at a statement.
    pub fn variables_before(&mut self, file: SourceId, offset: u32) -> Vec<Span> {
        let cursor = Span { source: file, start: offset, end: offset };
        let Some((_, Probe { offers, mentions })) = self.probe(cursor, "\n") else {
            return Vec::new();
        };
        let start = self.function_before(file, offset).and_then(|id| self.body_span(id));
        let inserted = CURSOR.len() as u32 + 1;
        let place = |span: Span| {
            if span.source != self.scratch {
                return self.present(span);
            }
            let at = start.map_or(0, |body| body.start) + span.start;
            let start = if at > offset { at - inserted } else { at };
            Span { source: file, start, end: start + span.range().len() as u32 }
        };
        let is_visible = |it: &&Mention| {
            matches!(it.symbol, Symbol::Local(_))
                && it.ty.is_some()
                && offers.iter().any(|offer| offer.symbol == Some(it.symbol))
        };
        let source = self.source(file);
        let spans = mentions.iter().filter(is_visible).map(|it| place(it.span));
        spans.filter(|it| source.line(it.start) <= source.line(offset)).collect()
    }

    fn is_in_body(&self, span: Span) -> bool {
        let body = self.function_before(span.source, span.start).and_then(|id| self.body_span(id));
        body.is_some_and(|body| body.start < span.start && span.start < body.end)
    }

    /// Checks the body that `span` is in, with the cursor and then `gap` in place of that. A body
    /// that is not closed ends at its last token, so one that ends earlier is tried too.
    fn probe(&mut self, span: Span, gap: &str) -> Option<(FunctionId, Probe)> {
        self.module_of(span.source)?;
        let function = self.function_before(span.source, span.start)?;
        let body = self.body_span(function).filter(|body| body.start < span.start)?;
        let text = &self.source(span.source).text;
        let before = &text[body.start as usize..span.start as usize];
        let after = &text[span.end as usize..body.end.max(span.end) as usize];
        let source = Source::new(String::new(), None, &[before, CURSOR, gap, after].concat());
        let block = parse_lone_block(self.scratch, &source.text).block;
        self.program.sources[self.scratch] = source;
        let written = self.set_body(function, Rc::new(block))?;
        self.program.index.offers = None;
        let mentions = self.mentions_in(function);
        self.set_body(function, written);
        Some((function, Probe { offers: self.program.index.offers.take()?, mentions }))
    }

    /// The grammar there is simple enough to go by the line.
    fn offers_outside_bodies(&mut self, module: ModuleId, span: Span, before: &str) -> Vec<Offer> {
        let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
        let classes = classify(&[line, CURSOR].concat());
        if classes.last().is_some_and(|(at, class)| *class != Class::Keyword && at.end > line.len())
        {
            return Vec::new();
        }
        if let Some(path) = line.strip_prefix("use ") {
            return self.paths_on_offer(module, path.trim_start());
        }
        let word = |text: &str| text[without_last_name(text).len()..].to_string();
        let last = word(line.trim_end());
        if ["fn", "struct", "enum", "trait", "type"].contains(&&*last) {
            return Vec::new();
        }
        let function = self.function_before(span.source, span.start);
        let function = function
            .filter(|&id| self.present(self.program.defs.functions[id].span).contains(span));
        self.program.index.generics.clear();
        if let Some(id) = function {
            let Program { index, defs, names, .. } = &mut self.program;
            index.enter(defs.functions[id].owner, &names.syntax[&id].generics);
        }
        let qualifier = line.strip_suffix('.').map(word);
        let is_type_due =
            !line.is_empty() && !["export", "test", "async", "opaque"].contains(&&*last);
        let mut offers = Vec::new();
        if is_type_due {
            offers = self.program.types_on_offer(module, qualifier.as_deref());
        }
        offers.extend(KEYWORDS.into_iter().filter(|_| qualifier.is_none()).map(Offer::word));
        offers
    }

    /// What can follow the start of the path of a `use`, which is empty or ends in a dot.
    fn paths_on_offer(&mut self, user: ModuleId, start: &str) -> Vec<Offer> {
        let program = &mut self.program;
        let own = program.names.packages[self.package].iter().filter(|(_, id)| **id != user);
        let names = own.map(|(name, _)| name.to_string()).chain(program.library.modules());
        let mut offers = Vec::new();
        for name in names.filter(|name| !name.starts_with('.')) {
            let next = name.strip_prefix(start).and_then(|rest| rest.split('.').next());
            offers.extend(next.map(|next| Offer::of(next, Symbol::Folder)));
        }
        let parent = start.strip_suffix('.').unwrap_or_default();
        let parent = program.find_module(user, parent).or_else(|| program.library_module(parent));
        offers.extend(parent.into_iter().flat_map(|id| program.exports_on_offer(id)));
        offers
    }
}

impl Viewer<'_> {
    /// The labels that can come next, if `before` ends where an argument starts.
    fn labels(&self, before: &str, mentions: &[Mention]) -> Vec<Completion> {
        let call = open_call(before).filter(|open| open.is_at_argument).and_then(|open| {
            // Those in the checked text come after those of the parameters.
            self.call(*mentions.iter().rfind(|it| it.span.start == open.callee)?, &open)
        });
        let Some(call) = call else { return Vec::new() };
        let label = |(name, range): &(Name, std::ops::Range<usize>)| {
            let declaration = call.description.declaration[range.clone()].into();
            let description = Some(Description { declaration, doc: None });
            Completion { text: format!("{name}:").into(), kind: Kind::Label, description }
        };
        call.labels.iter().map(label).collect()
    }
}

impl Program {
    /// What can stand in place of the name that the text of a snippet ends in, but for keywords and the
    /// snippet's variables. If those can too, it says so. The source is left with another text.
    pub fn complete_snippet(&mut self, snippet: &Snippet) -> (Vec<Name>, bool) {
        let text = self.sources[snippet.source].text.clone();
        let before = without_last_name(&text);
        // The words of a command may come first, and they are not Cove.
        let starts = before.match_indices([' ', '{', '"']).map(|(at, _)| at + 1).take(MAX_WORDS);
        let probe = |start: usize| {
            let before = &before[start..];
            let name = self.sources[snippet.source].name.clone();
            self.sources[snippet.source] = Source::new(name, None, &[before, CURSOR].concat());
            self.index.is_on = true;
            self.index_snippet(snippet);
            let crate::index::Index { mentions, offers, .. } = std::mem::take(&mut self.index);
            let viewer = Viewer { program: self, module: snippet.module, generics: Vec::new() };
            let labels = viewer.labels(before, &mentions).into_iter().map(|it| it.text);
            let offers = offers?.into_iter().filter(|it| it.symbol.is_some());
            Some(offers.map(|it| it.name).chain(labels).collect())
        };
        let mut names: Vec<_> = [0].into_iter().chain(starts).find_map(probe).unwrap_or_default();
        names.sort();
        names.dedup();
        (names, !before.ends_with('.') || before.ends_with(".."))
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn without_last_name(text: &str) -> &str {
    text.trim_end_matches(is_in_name)
}

/// Whether a name has the letters that were typed, in their order and in either case.
pub(super) fn fits(typed: &str, name: &str) -> bool {
    let mut rest = name.chars();
    typed.chars().all(|wanted| rest.any(|it| it.eq_ignore_ascii_case(&wanted)))
}
