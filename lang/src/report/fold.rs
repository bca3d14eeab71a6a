//! Shortens the trace of a deep recursion.

use super::Step;

/// The most calls in a cycle that is still noticed.
const LONGEST_CYCLE: usize = 16;
/// How many times in a row a cycle must occur to be folded.
const FEWEST_TURNS: usize = 3;
/// How many steps are drawn at each end of a trace that is long even when folded.
const ENDS: usize = 20;

pub struct Shown<'a> {
    pub step: &'a Step,
    /// How many steps after this one are left out.
    hidden: usize,
    /// They are repeats of this many steps, the last of which is this one.
    cycle: Option<usize>,
}

impl Shown<'_> {
    /// Leaves out more steps after this one, whatever they are.
    fn hide(&mut self, steps: usize) {
        self.hidden += steps;
        self.cycle = None;
    }

    pub fn label(&self) -> String {
        let Step { function, note, .. } = self.step;
        let folded = match (self.hidden, self.cycle) {
            (0, _) => String::new(),
            (hidden, None) => format!(" (the next {hidden} calls are not shown)"),
            (hidden, Some(1)) => format!(" (and {hidden} more times)"),
            (hidden, Some(length)) => {
                format!(" (these {length} calls repeat {} more times)", hidden / length)
            }
        };
        let comma = if note.is_empty() { "" } else { ", " };
        format!("{note}{comma}in {function}{folded}")
    }
}

pub fn fold(mut steps: &[Step]) -> Vec<Shown<'_>> {
    let mut shown: Vec<Shown> = Vec::new();
    while let Some(first) = steps.first() {
        if let Some(last) = shown.last_mut().filter(|_| first.omitted > 0) {
            // What follows a gap is most often the same recursion, which was just drawn.
            let same = steps.iter().take_while(|step| step.span == last.step.span).count();
            last.hide(first.omitted + same);
            steps = &steps[same..];
            if same > 0 {
                continue;
            }
        }
        let (length, turns) = leading_cycle(steps).unwrap_or((1, 1));
        let (last, others) = (&steps[length - 1], &steps[..length - 1]);
        shown.extend(others.iter().map(|step| Shown { step, hidden: 0, cycle: None }));
        shown.push(Shown { step: last, hidden: length * (turns - 1), cycle: Some(length) });
        steps = &steps[length * turns..];
    }
    if shown.len() > 3 * ENDS {
        let middle = shown.drain(ENDS..shown.len() - ENDS);
        let hidden: usize = middle.map(|step| 1 + step.hidden).sum();
        shown[ENDS - 1].hide(hidden);
    }
    shown
}

/// The length and the number of turns of the cycle that covers most of the start of `steps`.
fn leading_cycle(steps: &[Step]) -> Option<(usize, usize)> {
    let cycles = (1..=LONGEST_CYCLE.min(steps.len())).map(|length| {
        (length, steps.chunks(length).take_while(|turn| *turn == &steps[..length]).count())
    });
    let foldable = cycles.filter(|&(_, turns)| turns >= FEWEST_TURNS);
    // Of equals this gives the last, which must be the shortest.
    foldable.rev().max_by_key(|&(length, turns)| length * turns)
}
