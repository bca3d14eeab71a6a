//! Finding, in edited text, what became of a function, a closure or a statement.

use crate::Program;
use crate::defs::{FunctionId, Version};
use crate::hir::{Body, Lambda, LambdaId, LocalId, LocalKind};
use crate::source::Span;
use similar::{Algorithm, DiffOp, TextDiff, capture_diff_slices};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Two texts that share less than this are not taken for an edit of one another.
const LEAST_SIMILARITY: f32 = 0.5;

/// How a statement of the new text was chosen to stand for one of the old.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// It starts with the same line of text, and so did no other that could be mistaken for it.
    Same,
    /// It is the most like it.
    Similar,
    /// Nothing is like it, and this comes next.
    Next,
}

/// What became of a statement.
pub struct Successor {
    pub function: FunctionId,
    pub span: Span,
    pub likeness: Likeness,
}

impl Program {
    /// What became of a statement of `function` in the latest text. A span that is no statement stands
    /// for the whole function.
    pub fn successor(&mut self, function: FunctionId, span: Span) -> Option<Successor> {
        let (heir, span) = (self.heir(function)?, self.current_span(span));
        let versions: Vec<_> =
            self.bodies.get(&function).into_iter().flatten().map(|it| it.0).collect();
        let new = self.statement_spans(heir, self.version);
        let mut editions = versions.into_iter().rev().map(|it| self.statement_spans(function, it));
        let (span, likeness) = match editions.find(|spans| spans.contains(&span)) {
            Some(old) => self.counterpart(span, &old, &new)?,
            None => (self.defs.functions[heir].span, Likeness::Same),
        };
        Some(Successor { function: heir, span, likeness })
    }

    /// The statements in earlier text that have become this one of `function`.
    pub fn predecessors(&mut self, function: FunctionId, span: Span) -> BTreeSet<Span> {
        let retired =
            self.edits.retired.keys().copied().filter(|&it| self.heir(it) == Some(function));
        let editions = retired.chain([function]).flat_map(|id| {
            self.bodies.get(&id).into_iter().flatten().map(move |&(version, _)| (id, version))
        });
        let (editions, new) =
            (Vec::from_iter(editions), self.statement_spans(function, self.version));
        let find = |(id, version)| {
            let old = self.statement_spans(id, version);
            self.counterpart(span, &new, &old).filter(|it| it.1 != Likeness::Next).map(|it| it.0)
        };
        editions.into_iter().filter_map(find).filter(|&it| it != span).collect()
    }

    fn statement_spans(&mut self, function: FunctionId, version: Version) -> Vec<Span> {
        self.statements_at(function, version).iter().map(|it| it.span).collect()
    }

    /// Which of `others` stands for a statement among `own`.
    fn counterpart(&self, span: Span, own: &[Span], others: &[Span]) -> Option<(Span, Likeness)> {
        let opening =
            |&span: &Span| self.sources.text(span).lines().next().unwrap_or_default().trim();
        let texts = [own, others].map(|spans| Vec::from_iter(spans.iter().map(opening)));
        let (index, likeness) =
            follow(&texts[0], &texts[1], own.iter().position(|&it| it == span)?);
        Some((*others.get(index).or(others.last())?, likeness))
    }

    /// The function that has taken this one's place: itself, its namesake, or else the likeliest of those
    /// that came in when it went.
    fn heir(&self, function: FunctionId) -> Option<FunctionId> {
        let Some(retirement) = self.edits.retired.get(&function) else { return Some(function) };
        let (name, text) =
            (self.function_name(function), |id| self.sources.text(self.defs.functions[id].span));
        let now = self.functions(self.defs.functions[function].module).into_iter();
        let namesake = now
            .filter(|it| !self.edits.retired.contains_key(it))
            .find(|&it| self.function_name(it) == name);
        let likeliest = || {
            let texts = Vec::from_iter(retirement.newcomers.iter().map(|&id| text(id)));
            self.heir(retirement.newcomers[most_similar(text(function), &texts, 0..texts.len())?])
        };
        namesake.or_else(likeliest)
    }

    /// For each closure of a body, the one that it has become in a later body, if there is no doubt of that.
    /// A closure is known first by what leads up to it on its line, such as `let total = `.
    pub(crate) fn match_closures(&self, old: &Body, new: &Body) -> BTreeMap<LambdaId, LambdaId> {
        let mut groups = BTreeMap::<_, [Vec<(LambdaId, &str)>; 2]>::new();
        for (side, body) in [old, new].into_iter().enumerate() {
            let mut lambdas: Vec<_> = body.lambdas.iter().collect();
            lambdas.sort_by_key(|(_, lambda)| lambda.span);
            for (id, lambda) in lambdas {
                let before = &self.sources[lambda.span.source].text[..lambda.span.start as usize];
                let lead = before.rsplit('\n').next().unwrap_or_default().trim();
                groups.entry((lead, &lambda.name)).or_default()[side]
                    .push((id, self.sources.text(lambda.span)));
            }
        }
        // What leads up to a closure may have been edited too. That can only be told if it is the one such.
        let is_lone = |[old, new]: &[Vec<_>; 2]| old.is_empty() || new.is_empty();
        let (lone, mut groups): (Vec<_>, Vec<_>) = groups.into_values().partition(is_lone);
        let lone =
            [0, 1].map(|side| Vec::from_iter(lone.iter().flat_map(|it| it[side].iter().copied())));
        groups.extend(lone.iter().all(|it| it.len() == 1).then_some(lone));

        let mut matches = BTreeMap::new();
        for sides in &groups {
            let [before, after] =
                [0, 1].map(|side| Vec::from_iter(sides[side].iter().map(|it| it.1)));
            for (old_run, new_run, _) in
                runs(&before, &after).into_iter().filter(|it| it.0.len() == it.1.len())
            {
                matches.extend(old_run.zip(new_run).map(|(a, b)| (sides[0][a].0, sides[1][b].0)));
            }
        }
        matches.retain(|&a, &mut b| {
            signature(old, &old.lambdas[a]) == signature(new, &new.lambdas[b])
        });
        matches
    }

    /// The text that a closure runs at `now`: the latest that can do with what it has captured.
    pub(crate) fn closure_at(
        &self,
        function: FunctionId,
        made: (Version, LambdaId),
        now: Version,
    ) -> (Version, LambdaId) {
        let (bodies, first) = (&self.bodies[&function], self.edition(function, made.0));
        let captures = |body: &Body, id: LambdaId| {
            let describe =
                |&local: &LocalId| (body.locals[local].name.clone(), body.locals[local].ty);
            Vec::from_iter(body.lambdas[id].captures.iter().map(describe))
        };
        let (held, mut id, mut best) = (captures(&bodies[first].1, made.1), made.1, made);
        for (version, body) in bodies[first + 1..].iter().take_while(|(since, _)| *since <= now) {
            let Some(&next) =
                self.edits.closures.get(&(function, *version)).and_then(|it| it.get(&id))
            else {
                break;
            };
            id = next;
            if captures(body, id).iter().all(|it| held.contains(it)) {
                best = (*version, id);
            }
        }
        best
    }
}

/// All that a caller knows of a closure.
fn signature(body: &Body, lambda: &Lambda) -> impl PartialEq + use<> {
    let params = lambda.params.iter().map(|&id| &body.locals[id]);
    let params: Vec<_> = params.map(|it| (it.ty, it.kind == LocalKind::VarParam)).collect();
    (params, lambda.result, lambda.is_async)
}

/// The two lists, cut into runs that correspond. Each says whether its items are equal.
pub fn runs(old: &[&str], new: &[&str]) -> Vec<(Range<usize>, Range<usize>, bool)> {
    let run = |op: DiffOp| (op.old_range(), op.new_range(), matches!(op, DiffOp::Equal { .. }));
    capture_diff_slices(Algorithm::Patience, old, new).into_iter().map(run).collect()
}

/// Where the item at `index` of one list is in the other.
pub fn follow(old: &[&str], new: &[&str], index: usize) -> (usize, Likeness) {
    let (text, runs) = (old[index], runs(old, new));
    let count = |list: &[&str]| list.iter().filter(|&&it| it == text).count();
    let Some(at) = runs.iter().position(|(run, ..)| run.contains(&index)) else {
        return (0, Likeness::Next);
    };
    let (old_run, new_run, is_equal) = runs[at].clone();
    let in_step = new_run.start + index - old_run.start;
    let start = runs[..at].iter().rfind(|it| it.2).map_or(0, |it| it.1.end);
    let end = runs[at..].iter().find(|it| it.2).map_or(new.len(), |it| it.1.start);
    if is_equal {
        (in_step, if count(old) == count(new) { Likeness::Same } else { Likeness::Similar })
    } else if let (1, 1, Some(moved)) =
        (count(old), count(new), new.iter().position(|&it| it == text))
    {
        (moved, Likeness::Same)
    } else if let Some(edited) = most_similar(text, new, start..end) {
        (edited, Likeness::Similar)
    } else if old_run.len() == new_run.len() {
        (in_step, Likeness::Similar)
    } else {
        (start, Likeness::Next)
    }
}

/// Of equally good ones, the first.
fn most_similar(text: &str, candidates: &[&str], among: Range<usize>) -> Option<usize> {
    let scores = among.rev().map(|index| {
        (TextDiff::from_slices(&tokens(text), &tokens(candidates[index])).ratio(), index)
    });
    scores
        .filter(|&(score, _)| score >= LEAST_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, index)| index)
}

/// Each word, with the mark that follows it.
fn tokens(text: &str) -> Vec<&str> {
    let pieces = text.split_inclusive(|it: char| !it.is_alphanumeric() && it != '_');
    pieces.map(str::trim).filter(|it| !it.is_empty()).collect()
}
