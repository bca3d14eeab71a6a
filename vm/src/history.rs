//! Going back: a log of what the host said, and checkpoints to replay it from.
//!
//! This is only the mechanism. It offers "restore the checkpoint before this moment", and masks
//! offer "run to this moment"; everything else about time travel is Cove.
//!
//! Invariants:
//! - In the past the host is not called, so nothing happens twice. A call that is not the one in the log
//!   stops the run.
//! - A change made by a debugger pins a checkpoint. A replay that reaches its moment restores it
//!   instead of making the change again.
//! - When checkpoints are taken shows in nothing but how long a rewind takes.

use crate::Machine;
use crate::address_space::share_for_history;
use crate::heap::Image;
use crate::host::{Data, Effect, Host, Operation, Reply, Ticket, WakeUp};
use crate::machine::State;
use crate::probe::Stop;
use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, Hasher};
use std::time::{Duration, Instant};

/// More than this many bring little, as they are spaced more widely the further off they are.
const MOST_CHECKPOINTS: usize = 64;

/// So a short rewind replays for about this long.
const LEAST_INTERVAL: Duration = Duration::from_millis(2);

/// The run gets this many times as long as a checkpoint took before the next, and at least so long
/// for each byte that the next will copy.
const THRIFT: u32 = 30;
const NANOSECONDS_PER_BYTE: u64 = 3;

#[derive(Default)]
pub(crate) struct History {
    /// In bytes. `None` while nothing is recorded.
    budget: Option<usize>,
    log: VecDeque<Logged>,
    hasher: hashbrown::DefaultHashBuilder,
    /// How many entries have been dropped from the front of the log.
    forgotten: usize,
    log_bytes: usize,
    /// The first turn that has not had its wake-ups from the host.
    live_turn: u64,
    /// Wake-ups that the host has given and the run has yet to see, each with the turn it is due.
    owed: VecDeque<(u64, WakeUp)>,
    /// The tickets that the host will never answer, each with the length of the log at the time.
    abandoned: VecDeque<(usize, Ticket)>,
    /// By moment.
    checkpoints: Vec<Checkpoint>,
    /// Copying into pages that have been used is many times faster than into fresh ones.
    spare: Option<Image>,
    last_checkpoint: Option<Instant>,
    last_cost: Duration,
    /// When the run will have paid for the last copy into fresh pages.
    pages_paid_at: Option<Instant>,
    /// The furthest moment that the run had reached when it was last rewound.
    present: u64,
    pub is_resting: bool,
    is_truncated: bool,
    /// Set once a replay has left its record, until the next rewind.
    has_diverged: bool,
}

enum Logged {
    /// With the operation's name, if its effect lasts.
    Reply(Question, Reply, Option<Box<str>>),
    WakeUps(u64, Vec<WakeUp>),
}

/// What a call asked of the host, and when. A replay must ask just the same.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Question {
    operation: u32,
    /// A digest of the arguments.
    arguments: u64,
    clock: u64,
}

/// Why a run cannot be changed where it stands.
pub enum Refusal {
    /// It is in the past, and has since called the operation of this name, whose effect lasts.
    LastingEffect(String),
    /// It is in the past, where it waits for an answer that it has since told the host not to give.
    Abandoned,
    /// It is between a write and the event that reports it.
    MidWrite,
}

struct Checkpoint {
    moment: u64,
    is_pinned: bool,
    bytes: usize,
    image: Image,
    state: State,
    stop: Stop,
}

impl Logged {
    fn bytes(&self) -> usize {
        let answer =
            |wake_up: &WakeUp| if let WakeUp::Answer(_, data) = wake_up { data.bytes() } else { 0 };
        size_of::<Logged>()
            + match self {
                Logged::Reply(_, Reply::Now(data), _) => data.bytes(),
                Logged::Reply(..) => 0,
                Logged::WakeUps(_, wake_ups) => {
                    wake_ups.iter().map(|it| size_of::<WakeUp>() + answer(it)).sum()
                }
            }
    }
}

impl Data {
    fn digest(&self, hasher: &mut impl Hasher) {
        match self {
            Data::Unit => {}
            Data::Bool(value) => value.hash(hasher),
            Data::Int(value) => value.hash(hasher),
            Data::Float(value) => value.to_bits().hash(hasher),
            Data::Text(text) => text.hash(hasher),
            Data::List(parts) | Data::Case(_, parts) => {
                let case = if let Data::Case(case, _) = self { *case } else { 0 };
                (case, parts.len()).hash(hasher);
                parts.iter().for_each(|part| part.digest(hasher));
            }
        }
    }

    /// Besides its own size.
    fn bytes(&self) -> usize {
        match self {
            Data::Text(text) => text.len(),
            Data::List(parts) | Data::Case(_, parts) => {
                parts.iter().map(|it| size_of::<Data>() + it.bytes()).sum()
            }
            _ => 0,
        }
    }
}

impl History {
    pub fn is_recording(&self) -> bool {
        self.budget.is_some()
    }

    fn entry(&self, position: usize) -> Option<&Logged> {
        self.log.get(position.checked_sub(self.forgotten)?)
    }

    fn bytes(&self) -> usize {
        self.log_bytes + self.checkpoints.iter().map(|checkpoint| checkpoint.bytes).sum::<usize>()
    }

    /// Drops the checkpoint whose loss matters least to someone at `now`.
    fn thin(&mut self, now: u64) -> bool {
        let moment = |index: usize| {
            self.checkpoints.get(index).map_or(now.max(self.present), |it| it.moment)
        };
        let loss = |index: usize| {
            let gap = moment(index + 1).saturating_sub(moment(index - 1)) as f64;
            gap / (moment(index).abs_diff(now) as f64 + 1.0)
        };
        let candidates =
            (1..self.checkpoints.len()).filter(|&index| !self.checkpoints[index].is_pinned);
        let Some(index) = candidates.min_by(|&a, &b| loss(a).total_cmp(&loss(b))) else {
            return false;
        };
        self.spare = Some(self.checkpoints.remove(index).image);
        true
    }

    /// Whether a checkpoint at `now` can have pages. While fresh ones are too dear, the newest
    /// checkpoint gives up its own, so that there is always one close behind the present.
    fn find_pages(&mut self, now: u64) -> bool {
        if self.spare.is_some() || self.pages_paid_at.is_none_or(|time| time <= Instant::now()) {
            return true;
        }
        let can_move = now >= self.present && self.checkpoints.len() > 1;
        self.spare = self.checkpoints.pop_if(|it| can_move && !it.is_pinned).map(|it| it.image);
        self.spare.is_some()
    }

    /// Drops the oldest stretch of the run.
    fn forget(&mut self, now: u64) -> bool {
        let Some(position) =
            self.checkpoints.get(1).filter(|it| it.moment <= now).map(|it| it.state.log_position)
        else {
            return false;
        };
        self.checkpoints.remove(0);
        self.log_bytes -=
            self.log.drain(..position - self.forgotten).map(|it| it.bytes()).sum::<usize>();
        self.abandoned.drain(..self.abandoned.partition_point(|&(at, _)| at < position));
        (self.forgotten, self.is_truncated) = (position, true);
        true
    }
}

impl Machine {
    /// Starts to keep history from here, in at most about `budget` bytes, or what there is room for.
    pub fn record(&mut self, budget: usize) {
        if self.history.budget.replace(share_for_history(budget)).is_none() {
            self.restart_history();
        }
    }

    /// Makes this the start of all that can be gone back to.
    pub(crate) fn restart_history(&mut self) {
        let history = &mut self.history;
        history.spare =
            history.checkpoints.pop().map(|checkpoint| checkpoint.image).or(history.spare.take());
        history.checkpoints.clear();
        history.log.clear();
        history.owed.clear();
        history.abandoned.clear();
        (history.forgotten, history.log_bytes, history.present) = (self.state.log_position, 0, 0);
        (history.live_turn, history.is_truncated) = (self.state.turn, false);
        history.has_diverged = false;
        self.expect_change(None);
        self.checkpoint(self.now(), false);
    }

    /// The moment that history starts at, and whether some before it has been dropped.
    pub fn history_start(&self) -> Option<(u64, bool)> {
        let start = self.history.checkpoints.first().map_or(self.now(), |first| first.moment);
        self.history.is_recording().then_some((start, self.history.is_truncated))
    }

    /// The furthest moment that the run has reached.
    pub fn present(&self) -> u64 {
        self.history.present.max(self.now())
    }

    /// Restores the last checkpoint that is earlier than `moment`, and gives its own. The events
    /// after that then happen again. A machine that has targets of its own cannot go back.
    pub fn rewind(&mut self, moment: u64) -> Option<u64> {
        let index =
            self.history.checkpoints.partition_point(|it| it.moment < moment).checked_sub(1)?;
        if self.target_count() > 0 {
            return None;
        }
        self.history.present = self.present();
        self.rest();
        self.restore(index);
        Some(self.history.checkpoints[index].moment)
    }

    /// A replay has reached a moment at which a debugger changed the run.
    #[cold]
    pub(crate) fn replay_change(&mut self) {
        let moment = self.next_change();
        if let Some(index) =
            self.history.checkpoints.iter().position(|it| it.is_pinned && it.moment == moment)
        {
            self.restore(index);
        }
    }

    fn restore(&mut self, index: usize) {
        let (checkpoints, version) = (&self.history.checkpoints, self.state.version);
        self.heap.restore(&checkpoints[index].image);
        self.state = checkpoints[index].state.clone();
        self.probe.set_stop(checkpoints[index].stop.after_edits(&self.runtime.program.borrow()));
        let change = checkpoints[index + 1..].iter().find(|it| it.is_pinned).map(|it| it.moment);
        // Checkpoints soon after this one make the next step back short.
        (self.history.last_checkpoint, self.history.last_cost) =
            (Some(Instant::now()), Duration::ZERO);
        (self.history.pages_paid_at, self.history.has_diverged) = (None, false);
        self.probe.moved();
        if self.state.version != version {
            self.adopt_version();
        }
        self.expect_change(change);
    }

    /// Whether the run could be changed here.
    pub fn check_change(&self) -> Result<(), Refusal> {
        let mut ahead = self.history.log.range(self.state.log_position - self.history.forgotten..);
        let lasting = ahead.find_map(|entry| match entry {
            Logged::Reply(_, _, lasting) => lasting.as_deref(),
            Logged::WakeUps(..) => None,
        });
        let is_awaited = |&(_, ticket): &(usize, Ticket)| self.state.tasks.waits_for(ticket);
        match lasting {
            Some(operation) => Err(Refusal::LastingEffect(operation.into())),
            None if self.history.abandoned.iter().any(is_awaited) => Err(Refusal::Abandoned),
            None if self.is_mid_write() => Err(Refusal::MidWrite),
            None => Ok(()),
        }
    }

    /// Lets `change` alter the stopped run. In the past that starts a new future.
    pub fn change<T>(&mut self, change: impl FnOnce(&mut Machine) -> T) -> Result<T, Refusal> {
        self.check_change()?;
        Ok(self.change_regardless(change))
    }

    /// Makes every task leave what it is doing, releasing locks on the way. Nothing catches this.
    pub fn abort(&mut self) -> Result<(), Refusal> {
        if let Err(refusal @ Refusal::LastingEffect(_)) = self.check_change() {
            return Err(refusal);
        }
        self.change_regardless(|machine| {
            machine.unwind_all();
            machine.probe.moved();
        });
        Ok(())
    }

    fn change_regardless<T>(&mut self, change: impl FnOnce(&mut Machine) -> T) -> T {
        let (now, position) = (self.now(), self.state.log_position - self.history.forgotten);
        let history = &mut self.history;
        // What was awaited here, and came in the old future, will not come a second time.
        for entry in history.log.split_off(position).into_iter().rev() {
            history.log_bytes -= entry.bytes();
            let Logged::WakeUps(turn, wake_ups) = entry else { continue };
            let is_awaited = |it: &WakeUp| matches!(it, WakeUp::Answer(it, _) if self.state.tasks.waits_for(*it));
            wake_ups
                .into_iter()
                .rev()
                .filter(is_awaited)
                .for_each(|it| history.owed.push_front((turn, it)));
        }
        (history.present, history.has_diverged) = (0, false);
        history.checkpoints.truncate(history.checkpoints.partition_point(|it| it.moment <= now));
        history.live_turn = self.state.turn;
        self.expect_change(None);
        let result = change(self);
        self.probe.changed();
        let moment = if self.probe.is_stopped { now } else { now.max(self.probe.moment()) };
        self.history.checkpoints.pop_if(|last| last.moment == moment);
        self.checkpoint(moment, true);
        result
    }

    /// Between turns, takes a checkpoint if enough time has passed to pay for it.
    pub(crate) fn consider_checkpoint(&mut self) {
        let (Some(budget), Some(last)) = (self.history.budget, self.history.last_checkpoint) else {
            return;
        };
        let (elapsed, moment) = (last.elapsed(), self.between_events());
        let bytes = 8 * self.heap.words_in_use()
            + 2048 * self.state.tasks.others.len()
            + 8 * self.state.tasks.current.frame;
        // What the last one took says little if the heap has grown since.
        let expected = Duration::from_nanos(NANOSECONDS_PER_BYTE * bytes as u64);
        let is_due = elapsed >= LEAST_INTERVAL.max(expected).max(self.history.last_cost * THRIFT);
        let is_known =
            || self.history.checkpoints.binary_search_by_key(&moment, |it| it.moment).is_ok();
        let fits = bytes <= budget / 2 || self.history.log_bytes > budget;
        let is_possible = fits && !self.is_evaluating() && moment < self.next_change();
        if is_due && is_possible && !is_known() && self.history.find_pages(moment) {
            self.checkpoint(moment, false);
        }
    }

    fn checkpoint(&mut self, moment: u64, is_pinned: bool) {
        let Some(budget) = self.history.budget else { return };
        let began = Instant::now();
        let (stacks, history) = (self.state.tasks.measure(&self.code), &mut self.history);
        let is_over = |history: &History, more| history.bytes() + more > budget;
        let needed = stacks + 8 * self.heap.words_in_use();
        // Checkpoints are cheap beside a log that is itself too large, and forgetting needs them.
        let is_log_over = history.log_bytes > budget / 2;
        while (history.checkpoints.len() >= MOST_CHECKPOINTS
            || is_over(history, needed) && !is_log_over)
            && history.thin(moment)
        {}
        let mut image = history.spare.take().unwrap_or_default();
        let used = image.bytes();
        while self.heap.save(&mut image).is_err() {
            if history.thin(moment) {
                history.spare = None;
                continue;
            }
            // With no memory for it, there is no going back past a change.
            history.checkpoints.retain(|_| !is_pinned);
            history.is_truncated |= history.checkpoints.is_empty();
            history.last_checkpoint = Some(began);
            return;
        }
        let is_fresh = image.bytes() > 2 * used;
        let (bytes, state) = (stacks + image.bytes(), self.state.clone());
        let index = history.checkpoints.partition_point(|it| it.moment < moment);
        history.checkpoints.insert(
            index,
            Checkpoint { moment, is_pinned, bytes, image, state, stop: self.probe.stop() },
        );
        while is_over(history, 0)
            && (is_log_over || !history.thin(moment))
            && history.forget(moment)
        {}
        let (ended, cost) = (Instant::now(), began.elapsed());
        history.last_checkpoint = Some(ended);
        if is_fresh {
            history.pages_paid_at = Some(ended + cost * THRIFT);
        } else {
            history.last_cost = cost;
        }
    }

    /// Stops the host's clock and flushes its output, until the run next needs the world.
    pub fn rest(&mut self) {
        if !std::mem::replace(&mut self.history.is_resting, true) {
            self.host.pause();
        }
    }

    /// For a watcher that is about to talk to the world: that may take a while, and what its targets
    /// have written comes first.
    pub fn rest_targets(&mut self) {
        for number in 0..self.target_count() {
            self.target(number).into_iter().for_each(|target| {
                target.rest();
                target.rest_targets();
            });
        }
    }

    fn live_host(&mut self) -> &mut dyn Host {
        if std::mem::take(&mut self.history.is_resting) {
            self.host.resume();
        }
        &mut *self.host
    }

    /// A change in the past may have the run wait for the ticket again, so a timer is left to ring.
    pub(crate) fn abandon(&mut self, ticket: Ticket) {
        if !self.history.is_recording() {
            self.host.abandon(ticket);
        } else if !self.host.is_timer(ticket) {
            self.host.abandon(ticket);
            self.history.abandoned.push_back((self.state.log_position, ticket));
        }
    }

    fn write_log(&mut self, entry: impl FnOnce() -> Logged) {
        if self.history.budget.is_some() {
            let entry = entry();
            self.history.log_bytes += entry.bytes();
            self.history.log.push_back(entry);
            self.state.log_position += 1;
        }
    }

    /// Whether the run has been here before, so that the world must not be touched.
    pub(crate) fn is_replaying(&self) -> bool {
        let history = &self.history;
        history.has_diverged
            || self.state.turn < history.live_turn
            || history.entry(self.state.log_position).is_some()
            || !self.is_evaluating() && self.between_events() | 0xffff < history.present
    }

    /// `Err` says how a replay has left its record.
    pub(crate) fn ask_host(
        &mut self,
        operation: &Operation,
        arguments: Vec<Data>,
    ) -> Result<Reply, String> {
        self.state.host_calls += u64::from(operation.public_name.is_some());
        let mut hasher = self.history.hasher.build_hasher();
        if self.history.is_recording() {
            arguments.iter().for_each(|argument| argument.digest(&mut hasher));
        }
        let question = Question {
            operation: operation.id,
            arguments: hasher.finish(),
            clock: self.state.tasks.clock(),
        };
        if self.is_replaying() {
            return match self.history.entry(self.state.log_position) {
                Some(Logged::Reply(asked, reply, _)) if *asked == question => {
                    self.state.log_position += 1;
                    Ok(reply.clone())
                }
                _ => Err(self.diverge(&format!("calls `{}`", self.public_name(operation)))),
            };
        }
        self.rest_targets();
        let task = self.current_task();
        let reply = self.live_host().call(operation.id, arguments, task);
        let is_named = self.history.is_recording() && operation.effect == Effect::Lasting;
        let name = is_named.then(|| self.public_name(operation).into());
        self.write_log(|| Logged::Reply(question, reply.clone(), name));
        Ok(reply)
    }

    /// A later step of an operation that is written in Cove goes by the function that it is a step of.
    fn public_name(&self, operation: &Operation) -> String {
        operation.public_name.clone().unwrap_or_else(|| {
            let library =
                self.frames(self.current_task()).take_while(|frame| frame.is_library).last();
            let program = self.runtime.program.borrow();
            library
                .map(|frame| program.lowered.routines[frame.routine].name.to_string())
                .unwrap_or_default()
        })
    }

    fn diverge(&mut self, how: &str) -> String {
        self.history.has_diverged = true;
        format!("the replay has diverged: it {how}, and the recorded run did not do that here")
    }

    /// The wake-ups of this turn. If `idle` and there are none, the turn has not begun.
    pub(crate) fn poll_host(&mut self, idle: bool) -> Vec<WakeUp> {
        let (turn, is_evaluating) = (self.state.turn, self.is_evaluating());
        if self.heap.seal != 0 {
            return Vec::new();
        }
        if turn < self.history.live_turn {
            self.state.turn += 1;
            let Some(Logged::WakeUps(due, wake_ups)) = self.history.entry(self.state.log_position)
            else {
                return Vec::new();
            };
            self.state.log_position += usize::from(*due == turn);
            return if *due == turn { wake_ups.clone() } else { Vec::new() };
        }
        if self.history.has_diverged || self.history.entry(self.state.log_position).is_some() {
            return vec![WakeUp::Stop(self.diverge("goes on without asking the host"))];
        }
        let mut wake_ups = match self
            .history
            .owed
            .pop_front_if(|(due, _)| !is_evaluating && (idle || *due <= turn))
        {
            Some((_, wake_up)) => vec![wake_up],
            None => self.live_host().wake_ups(idle),
        };
        if is_evaluating {
            let is_ours = |it: &mut WakeUp| matches!(it, WakeUp::Answer(it, _) if self.state.tasks.waits_for(*it));
            self.history.owed.extend(wake_ups.extract_if(.., |it| !is_ours(it)).map(|it| (0, it)));
        }
        if !wake_ups.is_empty() {
            self.write_log(|| Logged::WakeUps(turn, wake_ups.clone()));
        }
        self.state.turn += u64::from(!idle || !wake_ups.is_empty());
        self.history.live_turn = self.state.turn;
        wake_ups
    }
}
