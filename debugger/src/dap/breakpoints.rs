//! Keeps the session's breakpoints the same as the client's, through edits and restarts.
//!
//! The client counts lines in the file, and the session in the text that it has compiled. A
//! breakpoint on a line that is only in the file waits, unverified, until the edit is applied.

use cove_stdlib::monitor::editor::{Granted, Question, Refusal, Site};
use cove_stdlib::monitor::front_end::{BreakpointView, Location};
use serde_json::{Value as Json, json};

use super::adapter::Adapter;
use super::drift::{Drift, follow_line};
use super::groups::{Anchor, Entry, Group, Wanted, Where};
use super::positions::{address_of, source_of};

type Outcome = Result<BreakpointView, Refusal>;

/// Replaces a group with what the client has sent, and gives `then` each breakpoint as the client
/// is to see it. Complaints go to the console in this `category`.
pub fn replace(
    adapter: &mut Adapter,
    group: Group,
    mut wanted: Vec<Wanted>,
    category: &'static str,
    then: impl FnOnce(&mut Adapter, Result<Vec<Json>, String>) + 'static,
) {
    let old = adapter.breakpoints.all.get(&group).into_iter().flatten();
    for entry in old.filter(|entry| entry.outcome.is_ok()) {
        // Typing on a breakpoint's line must not take it off the statement that still runs.
        if let Some(same) = wanted.iter_mut().find(|it| it.is_on_edited_line_of(&entry.wanted)) {
            same.at = entry.wanted.at.clone();
        }
    }
    ask_for(adapter, &group.clone(), wanted.clone(), move |adapter, outcomes| {
        let described = outcomes.map(|outcomes| {
            let groups = &mut adapter.breakpoints;
            let entry = |(wanted, outcome): (Wanted, Outcome)| {
                let kept = outcome.as_ref().ok().and_then(|view| Some(groups.find(view.id)?.1));
                Entry { id: kept.unwrap_or_else(|| groups.new_id()), wanted, outcome }
            };
            let entries: Vec<_> = wanted.into_iter().zip(outcomes).map(entry).collect();
            let described = entries.iter().map(|entry| describe(adapter, &group, entry)).collect();
            keep(adapter, group, entries, category);
            described
        });
        then(adapter, described)
    });
}

/// Sets the client's breakpoints in a new session, except those that belonged to the old run.
pub fn restore(adapter: &mut Adapter) {
    for (group, entries) in std::mem::take(&mut adapter.breakpoints.all) {
        match group {
            Group::Data | Group::Instructions => {
                entries.iter().for_each(|entry| announce_removal(adapter, entry.id))
            }
            _ => set_again(adapter, group, entries),
        }
    }
}

/// After an edit, what was refused may be granted.
pub fn retry(adapter: &mut Adapter) {
    for (group, entries) in adapter.breakpoints.all.clone() {
        if entries.iter().any(|entry| entry.outcome.is_err()) {
            set_again(adapter, group, entries);
        }
    }
}

/// Tells the client of its breakpoints that the session has moved or deleted.
pub fn reconcile(adapter: &mut Adapter, views: &[BreakpointView]) {
    for (group, mut entries) in std::mem::take(&mut adapter.breakpoints.all) {
        entries.retain_mut(|entry| {
            let Ok(known) = &entry.outcome else { return true };
            let Some(view) = views.iter().find(|view| view.id == known.id) else {
                announce_removal(adapter, entry.id);
                return false;
            };
            if view.locations != known.locations {
                if let (Where::Line(anchor), Some(at)) =
                    (&mut entry.wanted.at, view.locations.first())
                {
                    let text = adapter.positions.text_of(source_of(at));
                    (anchor.text, anchor.line) = (text, at.line);
                    anchor.column = anchor.column.and(Some(at.column));
                }
                entry.outcome = Ok(view.clone());
                announce_change(adapter, &group, entry);
            }
            true
        });
        adapter.breakpoints.all.insert(group, entries);
    }
}

fn set_again(adapter: &mut Adapter, group: Group, mut entries: Vec<Entry>) {
    let wanted = entries.iter().map(|entry| entry.wanted.clone()).collect();
    ask_for(adapter, &group.clone(), wanted, move |adapter, outcomes| {
        for (entry, outcome) in entries.iter_mut().zip(outcomes.unwrap_or_default()) {
            entry.outcome = outcome;
            announce_change(adapter, &group, entry);
        }
        keep(adapter, group, entries, "important");
    });
}

/// Asks the session for these breakpoints, in place of those that the group has.
fn ask_for(
    adapter: &mut Adapter,
    group: &Group,
    wanted: Vec<Wanted>,
    then: impl FnOnce(&mut Adapter, Result<Vec<Outcome>, String>) + 'static,
) {
    let granted = |entry: &Entry| {
        // The session compares lines by their statements, and needs no location for that.
        let site = match &entry.wanted.at {
            Where::Site(site) => site.clone(),
            Where::Line(_) => Site::At(String::new()),
        };
        Some(Granted { wish: entry.wanted.wish_at(site), id: entry.number()? })
    };
    let old =
        adapter.breakpoints.all.get(group).into_iter().flatten().filter_map(granted).collect();
    let sites: Vec<_> = wanted.iter().map(|wanted| site_of(adapter, &wanted.at)).collect();
    let wish = |(wanted, site): (&Wanted, &Result<_, _>)| Some(wanted.wish_at(site.clone().ok()?));
    let wishes = wanted.iter().zip(&sites).filter_map(wish).collect();
    adapter.ask(Question::SetBreakpoints(old, wishes), |adapter, answer| {
        let outcomes = answer.map(|answered: Vec<Outcome>| {
            let mut answered = answered.into_iter();
            let outcome = |site: Result<Site, &str>| match site {
                Ok(_) => answered.next(),
                Err(why) => Some(Err(Refusal { message: why.into(), is_nowhere: true })),
            };
            sites.into_iter().filter_map(outcome).collect()
        });
        then(adapter, outcomes)
    });
}

/// Where the session is to put a breakpoint, or why it cannot be asked to.
fn site_of(adapter: &mut Adapter, at: &Where) -> Result<Site, &'static str> {
    let Anchor { path, text, line, column } = match at {
        _ if adapter.settings.no_debug => return Err("the program is run without debugging"),
        Where::Site(site) => return Ok(site.clone()),
        Where::Line(anchor) => anchor,
    };
    let (mut line, mut column) = (*line, *column);
    let positions = &mut adapter.positions;
    let compiled = positions.files.compiled(path).map(|id| positions.text_of(id));
    if let Some(compiled) = compiled.filter(|compiled| compiled != text) {
        let saved = positions.files.saved(path).ok_or("its file cannot be read")?;
        column = column.filter(|_| Drift::between(text, &saved).kept(line..=line).is_some());
        line = follow_line(text, &saved, line).ok_or("its line has been deleted")?;
        let kept = Drift::between(&saved, &compiled).kept(line..=line);
        line = kept.ok_or("its line has been edited, and the edit is not applied yet")?;
    }
    let column = column.map(|column| format!(":{column}")).unwrap_or_default();
    Ok(Site::At(format!("{}:{line}{column}", path.display())))
}

/// Stores a group, and complains of each mistake that is new in it. An editor marks a refused
/// breakpoint so faintly that the user would take it for one that is never hit.
fn keep(adapter: &mut Adapter, group: Group, entries: Vec<Entry>, category: &str) {
    let old = adapter.breakpoints.all.insert(group.clone(), entries.clone()).unwrap_or_default();
    for Entry { wanted, outcome, .. } in entries {
        let Err(refusal) = outcome else { continue };
        let is_known = old.iter().any(|entry| entry.outcome.as_ref().err() == Some(&refusal));
        // An editor also sends the lines of files that are no part of this program.
        let is_stray = refusal.is_nowhere && matches!(group, Group::File(_) | Group::Listing(_));
        if !is_known && !is_stray && !adapter.settings.no_debug {
            let text = format!("{} is not set: {}\n", title(&wanted), refusal.message);
            adapter.output(category, &text);
        }
    }
}

fn title(wanted: &Wanted) -> String {
    let kind = if wanted.message.is_some() { "log point" } else { "breakpoint" };
    match &wanted.at {
        Where::Line(Anchor { path, line, .. }) => {
            format!("the {kind} at {}:{line}", path.display())
        }
        Where::Site(Site::At(location)) => format!("the {kind} at `{location}`"),
        Where::Site(Site::Change(_)) => "the data breakpoint".into(),
        Where::Site(Site::Instruction(..)) => "the instruction breakpoint".into(),
        Where::Site(Site::Errors) => "the stop at errors".into(),
        Where::Site(Site::Host(_)) => "the stop at host calls".into(),
    }
}

/// As a `Breakpoint` of the protocol.
fn describe(adapter: &mut Adapter, group: &Group, entry: &Entry) -> Json {
    let is_at_statement = matches!(group, Group::File(_) | Group::Listing(_) | Group::Functions);
    let problem = match &entry.outcome {
        Ok(view) if is_at_statement && view.locations.is_empty() => Some("its statement is gone"),
        Ok(_) => None,
        Err(refusal) => Some(&*refusal.message),
    };
    let mut described =
        json!({ "id": entry.id, "verified": problem.is_none(), "message": problem });
    let positions = &mut adapter.positions;
    match &entry.wanted.at {
        &Where::Site(Site::Instruction(code, pc)) => {
            described["instructionReference"] = address_of(code, pc).into()
        }
        // In case it has no place in the file. nvim-dap takes a lack of a line to mean every line.
        Where::Line(anchor) if matches!(group, Group::File(_)) => {
            let saved = positions.files.saved(&anchor.path).unwrap_or_default();
            let line = follow_line(&anchor.text, &saved, anchor.line);
            described["line"] = line.map(|line| positions.line_out(line)).into();
        }
        _ => {}
    }
    let is_listed = |at: &Location| *group == Group::Listing(source_of(at));
    match entry.outcome.iter().flat_map(|view| &view.locations).next() {
        Some(at) if is_listed(at) => positions.with_listed_place(described, at),
        Some(at) => positions.with_marked_place(described, at),
        None => described,
    }
}

fn announce_change(adapter: &mut Adapter, group: &Group, entry: &Entry) {
    let breakpoint = describe(adapter, group, entry);
    adapter.event("breakpoint", json!({ "reason": "changed", "breakpoint": breakpoint }));
}

fn announce_removal(adapter: &mut Adapter, id: i64) {
    let breakpoint = json!({ "id": id, "verified": false });
    adapter.event("breakpoint", json!({ "reason": "removed", "breakpoint": breakpoint }));
}
