//! What the host's process uses, from `/proc`.

use std::fs;

/// Each figure is `None` where the system does not give it.
pub(super) struct Process {
    pub(super) cpu_seconds: Option<f64>,
    pub(super) resident_bytes: Option<f64>,
    pub(super) open_files: Option<f64>,
}

impl Process {
    pub(super) fn read() -> Self {
        let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
        // Fields are numbered as in proc_pid_stat(5). The second, the program's name, can hold any character.
        let field = |number: usize| stat.rsplit_once(')')?.1.split_whitespace().nth(number - 3)?.parse().ok();
        let ticks = field(14).zip(field(15)).map(|(user, system): (f64, f64)| user + system);
        Self {
            cpu_seconds: ticks.map(|ticks| ticks / rustix::param::clock_ticks_per_second() as f64),
            resident_bytes: field(24).map(|pages| pages * rustix::param::page_size() as f64),
            // One of them is the listing's own.
            open_files: fs::read_dir("/proc/self/fd").ok().map(|files| files.skip(1).count() as f64),
        }
    }
}
