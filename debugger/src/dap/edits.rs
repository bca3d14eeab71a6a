//! Takes in what the user has saved, when the user next has a use for it.
//!
//! Saving itself does nothing. An editor may save after every pause in typing, when the text is half
//! written, and it answers any news of the stack by moving the caret.

use cove_lang::source::SourceId;
use cove_stdlib::monitor::editor::{Question, Survey};
use serde::de::IgnoredAny;

use super::adapter::Adapter;
use super::breakpoints;

/// Loads the files of policies that are new or changed, before any question that is asked later.
pub fn load_policies(adapter: &mut Adapter) {
    for (file, exists) in adapter.positions.files.take_changed_policies() {
        let question = if exists { Question::LoadPolicies } else { Question::UnloadPolicies };
        adapter.ask(question(file), |_, _: Result<IgnoredAny, _>| {});
    }
}

/// Applies the saved edits of the program, if the user wants that, and calls `then` whether or not
/// they could be applied.
pub fn apply(adapter: &mut Adapter, then: impl FnOnce(&mut Adapter) + 'static) {
    let is_wanted = adapter.settings.reload_on_save && !adapter.settings.no_debug;
    if !is_wanted || !adapter.positions.files.are_edited(&adapter.runtime.program.borrow().sources)
    {
        return then(adapter);
    }
    adapter
        .ask(Question::Reload, |adapter, is_applied| survey(adapter, is_applied == Ok(true), then));
}

/// Finds out what a command has done to the sources and the breakpoints, and then calls `then`.
pub fn follow_command(adapter: &mut Adapter, then: impl FnOnce(&mut Adapter) + 'static) {
    survey(adapter, false, then);
}

fn survey(adapter: &mut Adapter, has_reloaded: bool, then: impl FnOnce(&mut Adapter) + 'static) {
    adapter.ask(Question::Survey, move |adapter, survey| {
        let Ok(Survey { sources, policy_files, breakpoints }) = survey else {
            return then(adapter);
        };
        let in_use: Vec<_> = sources.into_iter().map(SourceId).collect();
        let (files, program) = (&mut adapter.positions.files, adapter.runtime.program.borrow());
        let has_reloaded = has_reloaded || files.is_behind(&program.sources, &in_use);
        if has_reloaded {
            files.note_compiled(&program.sources, &in_use);
        }
        files.note_policies(&policy_files);
        drop(program);
        breakpoints::reconcile(adapter, &breakpoints);
        if has_reloaded {
            breakpoints::retry(adapter);
        }
        then(adapter)
    });
}
