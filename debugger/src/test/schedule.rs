//! Schedules as lists of switches: their text, and how one that fails is made simpler.

use cove_stdlib::package::Error;
use cove_vm::{Order, Switch};

/// How many runs may be spent on it.
const RUNS: usize = 2_000;

pub type Schedule = Vec<Switch>;

/// As `--schedule` takes it: each switch is `TASK.POINT:TO`.
pub fn show_schedule(schedule: &[Switch]) -> String {
    let each = schedule.iter().map(|Switch { task, point, to }| format!("{task}.{point}:{to}"));
    each.collect::<Vec<_>>().join(",")
}

pub fn parse_schedule(text: &str) -> Result<Schedule, &'static str> {
    let switch = |text: &str| {
        let ((task, point), to) =
            text.split_once(':').and_then(|(at, to)| Some((at.split_once('.')?, to)))?;
        Some(Switch { task: task.parse().ok()?, point: point.parse().ok()?, to: to.parse().ok()? })
    };
    let switches: Option<_> = text.split(',').map(switch).collect();
    switches.ok_or("a schedule is what `cove test` has printed, such as `2.1:3,4.2:1`")
}

/// Moves to a simpler order that also fails, for as long as there is one: it has fewer switches, or as
/// many and fewer handovers. `fails` runs a schedule and, if that fails, gives the order that it had.
pub fn shrink(
    mut order: Order,
    mut fails: impl FnMut(&[Switch]) -> Result<Option<Order>, Error>,
) -> Result<Schedule, Error> {
    let (mut budget, cost) = (0..RUNS, |order: &Order| (order.switches.len(), order.handovers));
    'simpler: loop {
        let schedule = order.switches.clone();
        for (candidate, _) in shorter(&schedule).chain(moved(&schedule)).zip(&mut budget) {
            if let Some(simpler) = fails(&candidate)?.filter(|it| cost(it) < cost(&order)) {
                order = simpler;
                continue 'simpler;
            }
        }
        return Ok(schedule);
    }
}

/// Each half alone and left out, then each quarter, and so on down to each single switch.
fn shorter(schedule: &[Switch]) -> impl Iterator<Item = Schedule> {
    let length = schedule.len();
    let sizes =
        std::iter::successors(Some(length.max(1)), |&size| (size > 1).then(|| size.div_ceil(2)));
    let parts = sizes.flat_map(move |size| {
        (0..length).step_by(size).map(move |start| start..length.min(start + size))
    });
    let candidates = parts.flat_map(|part| {
        let without = [&schedule[..part.start], &schedule[part.end..]].concat();
        [schedule[part].to_vec(), without]
    });
    candidates.filter(move |it| it.len() < length)
}

/// With one switch a little later or earlier. Inside a lock, a switch only makes the next task wait.
fn moved(schedule: &[Switch]) -> impl Iterator<Item = Schedule> {
    (0..schedule.len()).flat_map(move |index| {
        [1, -1, 2, -2].map(|distance| {
            let mut moved = schedule.to_vec();
            moved[index].point = moved[index].point.saturating_add_signed(distance);
            moved
        })
    })
}
