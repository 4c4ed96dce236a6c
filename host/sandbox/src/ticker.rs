//! The clock that interrupts running guests.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::Duration,
};

use wasmtime::Engine;

/// The longest that a guest keeps a Tokio worker from other tasks.
pub(crate) const TICK: Duration = Duration::from_millis(5);

/// Advances an engine's epoch while any guest runs, from a thread that no guest can hold up.
pub(crate) struct Ticker {
    // Dropped before `thread` is woken, which is how the thread learns to end.
    running: Arc<AtomicUsize>,
    thread: WakeOnDrop,
}

struct WakeOnDrop(Thread);

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        self.0.unpark();
    }
}

/// Keeps the ticker awake.
pub(crate) struct Running<'a>(&'a AtomicUsize);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

impl Ticker {
    pub(crate) fn start(engine: Engine) -> io::Result<Self> {
        let running = Arc::new(AtomicUsize::new(0));
        let watched = Arc::downgrade(&running);
        let thread = thread::Builder::new().name("tenon-ticker".into()).spawn(move || {
            while let Some(guests) = watched.upgrade().map(|running| running.load(SeqCst)) {
                if guests == 0 {
                    thread::park();
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        })?;
        Ok(Self { running, thread: WakeOnDrop(thread.thread().clone()) })
    }

    pub(crate) fn run(&self) -> Running<'_> {
        if self.running.fetch_add(1, SeqCst) == 0 {
            self.thread.0.unpark();
        }
        Running(&self.running)
    }
}
