//! What must be seen to before the process ends: buffered text is saved, and children are killed.
//!
//! A run that ends in order does this for itself, by dropping its hosts. The list here is for one
//! that cannot, because a signal has come while its thread waits at a prompt or is stuck.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use super::data::Outcome;
use super::streams::flush_console;

pub(super) trait Cleanup: Send + Sync {
    /// May be called from any thread, and more than once. An error says what was lost.
    fn clean_up(&self) -> Outcome<()>;
}

struct Registry {
    entries: Vec<Weak<dyn Cleanup>>,
    losses: Vec<String>,
    is_closed: bool,
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { entries: Vec::new(), losses: Vec::new(), is_closed: false });

static FATAL_SIGNAL: OnceLock<i32> = OnceLock::new();

/// Notes that the process is ending for this signal, unless it is already for another.
pub fn end_for_signal(signal: i32) {
    _ = FATAL_SIGNAL.set(signal);
}

pub fn fatal_signal() -> Option<i32> {
    FATAL_SIGNAL.get().copied()
}

/// Goes on past a thread that has panicked, since work is to be saved then too.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes something that needs cleaning up, in such a way that [`clean_up`] cannot miss it.
pub(super) fn register<T: Cleanup + 'static>(
    make: impl FnOnce() -> io::Result<T>,
) -> io::Result<Arc<T>> {
    let mut registry = lock(&REGISTRY);
    if registry.is_closed {
        return Err(io::Error::other("cove is ending"));
    }
    if registry.entries.len() == registry.entries.capacity() {
        registry.entries.retain(|entry| entry.strong_count() > 0);
    }
    let made = Arc::new(make()?);
    registry.entries.push(Arc::<T>::downgrade(&made));
    Ok(made)
}

/// For a loss that no program is left to hear of.
pub(super) fn report_loss(loss: String) {
    lock(&REGISTRY).losses.push(loss);
}

/// The last thing that a process does. Gives a message for each file that has lost text.
pub fn clean_up() -> Vec<String> {
    let mut registry = lock(&REGISTRY);
    registry.is_closed = true;
    let mut losses = std::mem::take(&mut registry.losses);
    losses.extend(registry.entries.drain(..).filter_map(|entry| entry.upgrade()?.clean_up().err()));
    // This may wait for a reader, and must not keep another thread from ending the process.
    drop(registry);
    _ = flush_console();
    losses
}
