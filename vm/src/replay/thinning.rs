//! Which checkpoints to do without first.
//!
//! They should be close together where the run stands, and evenly spaced further off.

/// Far from where the run stands, checkpoints may be this fraction of it apart.
const WIDEST_GAP: f64 = 1.0 / 24.0;

/// One that has as much garbage as live data is taken to cost this many more that have none.
const COST_OF_GARBAGE: f64 = 8.0;

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub moment: u64,
    /// Whether a replay can do without it. The first is never spare.
    pub is_spare: bool,
    /// Whether it should go only after all the others.
    pub is_favoured: bool,
    /// What its heap has gained since a full collection, as a share of what was alive then. At most 1.
    pub garbage: f64,
}

pub(super) struct Loss {
    pub index: usize,
    /// Whether the others are close enough together without it, once those before it in the list are gone.
    pub is_harmless: bool,
}

/// The spare ones, in the order in which to drop them. The run stands at `focus`, and has reached `end`.
pub(super) fn losses(all: &[Candidate], focus: u64, end: u64) -> Vec<Loss> {
    let widest = WIDEST_GAP * end.saturating_sub(all.first().map_or(0, |it| it.moment)) as f64;
    // Each with the moments of its neighbours.
    let moment = |index: usize| all.get(index).map_or(end, |it| it.moment);
    let spare = (1..all.len()).filter(|&index| all[index].is_spare);
    let mut left: Vec<_> =
        spare.map(|index| (moment(index - 1), index, moment(index + 1))).collect();
    let harm = |&(before, index, after): &(u64, usize, u64)| {
        let Candidate { moment, is_favoured, garbage, .. } = all[index];
        let near = 3.0 * moment.abs_diff(focus) as f64;
        let too_wide = after.saturating_sub(before) as f64 / (widest.min(near) + 1.0);
        let cost = if near < widest { 1.0 } else { 1.0 + COST_OF_GARBAGE * garbage };
        (is_favoured, too_wide > 1.0, too_wide / cost)
    };
    let mut losses = Vec::new();
    while let Some((at, (is_favoured, is_harmful, _))) =
        left.iter().map(harm).enumerate().reduce(|a, b| if b.1 < a.1 { b } else { a })
    {
        let (before, index, after) = left.remove(at);
        for neighbour in &mut left {
            neighbour.0 = if neighbour.0 == moment(index) { before } else { neighbour.0 };
            neighbour.2 = if neighbour.2 == moment(index) { after } else { neighbour.2 };
        }
        losses.push(Loss { index, is_harmless: !is_favoured && !is_harmful });
    }
    losses
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(moment: u64) -> Candidate {
        Candidate { moment, is_spare: moment > 0, is_favoured: false, garbage: 0.0 }
    }

    #[test]
    fn a_long_run_keeps_few_that_are_nowhere_far_apart() {
        let mut all = vec![at(0)];
        for now in (1..3_000).map(|step| step * 1_000) {
            let gone = losses(&all, now, now).into_iter().take_while(|it| it.is_harmless);
            let gone: Vec<_> = gone.map(|it| all[it.index].moment).collect();
            all.retain(|it| !gone.contains(&it.moment));
            all.push(at(now));
        }
        let gaps: Vec<_> = all.windows(2).map(|two| two[1].moment - two[0].moment).collect();
        assert!(gaps.len() < 50 && gaps.iter().all(|&gap| gap <= 3_000_000 / 24), "{gaps:?}");
        assert_eq!(gaps.last(), Some(&1_000));
    }

    #[test]
    fn one_with_garbage_goes_before_its_neighbours() {
        let mut all: Vec<_> = (0..10).map(|step| at(step * 1_000)).collect();
        all[4].garbage = 1.0;
        assert_eq!(losses(&all, 10_000, 10_000)[0].index, 4);
    }
}
