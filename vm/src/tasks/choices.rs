//! Which task runs next, where the language leaves that open.
//!
//! Left alone, a task runs until it waits or its slice ends, and then the one that has been ready for
//! longest does. A seed departs from that at random, and a script only where it says.
//!
//! A script names a place by a task's own count of *points*: the primitives after which it may be
//! switched from, and the other ends of its turns. So most of a script keeps its meaning when a part of
//! it is left out, which lets a failing schedule be made simpler.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

/// A run that departs more often than this is not noted.
const MAX_NOTED: usize = 10_000;

/// One departure from the usual order: at its `point`, `task` gives way to the task `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    pub task: u64,
    pub point: u64,
    pub to: u64,
}

/// What the order of a run has been.
#[derive(Clone, Default)]
pub struct Order {
    /// Its departures from the usual order.
    pub switches: Vec<Switch>,
    /// How often the turn has gone to another task, for whatever reason.
    pub handovers: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Choices {
    /// Under a seed, the state of the random numbers.
    random: Option<u64>,
    /// By task and point.
    script: Option<Rc<BTreeMap<(u64, u64), u64>>>,
    /// The order so far, if it is wanted.
    pub noted: Option<Order>,
    /// How many points each task has passed, if there is a use for that.
    points: BTreeMap<u64, u64>,
    /// The turn is ending at a point that has been counted.
    is_forced: bool,
}

impl Choices {
    pub fn seeded(seed: Option<u64>) -> Choices {
        Choices { random: seed, ..Choices::default() }
    }

    pub fn follow(&mut self, script: &[Switch]) {
        let script = script.iter().map(|it| ((it.task, it.point), it.to)).collect();
        (self.random, self.script) = (None, Some(Rc::new(script)));
    }

    /// Whether the turn of `task` ends after the primitive that it is in.
    #[inline]
    pub fn ends_turn(&mut self, task: u64) -> bool {
        if self.random.is_none() && self.script.is_none() {
            return false;
        }
        let point = self.pass_point(task);
        let ends =
            self.draw().is_some_and(|number| number & 1 == 0) || self.cue(task, point).is_some();
        self.is_forced |= ends;
        ends
    }

    /// The index among `ready`, which is not empty, of the task whose turn follows that of `task`.
    #[inline]
    pub fn next(&mut self, task: u64, ready: &VecDeque<u64>) -> usize {
        if self.random.is_none() && self.script.is_none() {
            return 0;
        }
        let (point, is_forced) = (self.pass_point(task), std::mem::take(&mut self.is_forced));
        let drawn = self.draw().map(|number| (number % ready.len() as u64) as usize);
        let cued = || self.cue(task, point).and_then(|to| ready.iter().position(|&it| it == to));
        let index = drawn.or_else(cued).unwrap_or(0);
        if let Some(Order { switches, handovers }) = &mut self.noted {
            let to = ready[index];
            *handovers += u64::from(to != task);
            switches.extend((is_forced || index > 0).then_some(Switch { task, point, to }));
            self.noted.take_if(|noted| noted.switches.len() > MAX_NOTED);
        }
        index
    }

    fn pass_point(&mut self, task: u64) -> u64 {
        if self.script.is_none() && self.noted.is_none() {
            return 0;
        }
        let count = self.points.entry(task).or_default();
        *count += u64::from(!self.is_forced);
        *count
    }

    fn cue(&self, task: u64, point: u64) -> Option<u64> {
        self.script.as_ref()?.get(&(task, point)).copied()
    }

    fn draw(&mut self) -> Option<u64> {
        self.random.as_mut().map(crate::random::split_mix)
    }
}
