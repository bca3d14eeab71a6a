//! Names a test that is taking long, while it runs.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use crate::terminal::err;

/// When a test is first named. After that, the time doubles.
const LONG: Duration = Duration::from_secs(5);

/// One thread for all the tests, which ends when this is dropped.
pub struct Watchdog(Sender<Option<String>>);

impl Watchdog {
    pub fn start() -> Watchdog {
        let (sender, tests) = channel();
        // Without a thread, the tests still run.
        _ = thread::Builder::new().spawn(move || {
            let (mut running, mut began, mut due) = (None::<String>, Instant::now(), LONG);
            loop {
                match tests.recv_timeout(due.saturating_sub(began.elapsed())) {
                    Ok(test) => (running, began, due) = (test, Instant::now(), LONG),
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => {
                        if let Some(name) = &running {
                            err(&format!("test `{name}` is still running after {due:?}\n"));
                        }
                        due *= 2;
                    }
                }
            }
        });
        Watchdog(sender)
    }

    pub fn during<T>(&self, name: &str, run: impl FnOnce() -> T) -> T {
        _ = self.0.send(Some(name.into()));
        let outcome = run();
        _ = self.0.send(None);
        outcome
    }
}
