//! Telling the user what is being installed.
//!
//! This writes to standard error directly, which a test harness does not capture.

use std::{
    io::{self, IsTerminal, Write},
    process::{Child, ExitStatus},
    thread,
    time::{Duration, Instant},
};

const REDRAW: Duration = Duration::from_millis(200);

pub(crate) fn say(message: &str) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// One line, which on a terminal ends with the time taken so far.
pub(crate) struct Progress(Option<Instant>);

impl Progress {
    pub(crate) fn start(message: &str) -> Self {
        let is_live = io::stderr().is_terminal();
        let _ = write!(io::stderr(), "{message}{}", if is_live { " " } else { "\n" });
        Self(is_live.then(Instant::now))
    }

    pub(crate) fn wait_for(&self, mut child: Child) -> io::Result<ExitStatus> {
        let Some(started) = self.0 else { return child.wait() };
        loop {
            let time = format!("({} s)", started.elapsed().as_secs());
            let _ = write!(io::stderr(), "{time}{}", "\x08".repeat(time.len()));
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            thread::sleep(REDRAW);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.iter().for_each(|_| say(""));
    }
}
