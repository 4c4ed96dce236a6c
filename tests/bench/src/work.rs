//! What a controller and the control plane spend on one piece of work.

use std::{fs, time::Instant};

use anyhow::Result;
use tenon_tests::{Host, Launch, Namespace, Usage};

use crate::{
    contender::Contender,
    metrics::Metrics,
    report::{MEGABYTE, Runs, target},
    widgets::at_rest,
};

/// The headings of what [`measure`] returns.
const COLUMNS: [(&str, usize); 5] = [
    ("Wall (s)", 1),
    ("CPU (s)", 2),
    ("Writes each", 3),
    ("Peak memory (MB)", 0),
    ("API server and etcd (CPU s)", 1),
];
pub(crate) const WALL: usize = 0;
pub(crate) const CPU: usize = 1;
pub(crate) const WRITES: usize = 2;
pub(crate) const SERVERS: usize = 4;

/// Starts a controller, and waits until `done` says when it finished with `count` objects.
pub(crate) async fn measure(
    ns: &Namespace,
    launch: Launch,
    count: usize,
    done: impl AsyncFnOnce(&[Host]) -> Result<Instant>,
) -> Result<(Host, [f64; 5])> {
    let (writes, served) = (Metrics::of_api_server(ns).await?.writes(), servers_cpu(ns)?);
    let (started, hosts) = (Instant::now(), [launch.spawn()?]);
    let wall = done(&hosts).await? - started;
    let [host] = hosts;
    let (usage, served) = (at_rest(&host).await?, servers_cpu(ns)? - served);
    let writes = (Metrics::of_api_server(ns).await?.writes() - writes) / count as f64;
    Ok((host, [wall.as_secs_f64(), usage.cpu.as_secs_f64(), writes, usage.peak as f64 / MEGABYTE, served]))
}

/// Prints the runs, and Tenon's against the targets.
pub(crate) fn report(title: &str, runs: &Runs<5>) {
    runs.print(title, COLUMNS);
    target("wall time over the fastest peer's", runs.ratio(WALL, None), 0.9);
    target("the servers' CPU over that for kube-rs", runs.ratio(SERVERS, Some(Contender::KubeRs)), 0.9);
    target("CPU over kube-rs's", runs.ratio(CPU, Some(Contender::KubeRs)), 1.0);
    target("CPU over controller-runtime's", runs.ratio(CPU, Some(Contender::ControllerRuntime)), 0.4);
}

/// The CPU seconds that this control plane's API server and etcd have used.
fn servers_cpu(ns: &Namespace) -> Result<f64> {
    let (group, mut seconds) = (ns.cluster.process_group().to_string(), 0.0);
    for process in fs::read_dir("/proc")?.flatten() {
        let stat = fs::read_to_string(process.path().join("stat")).unwrap_or_default();
        if let [id, "(etcd)" | "(kube-apiserver)", _, _, its_group, ..] =
            stat.split(' ').collect::<Vec<_>>()[..]
            && its_group == group
        {
            seconds += Usage::of(id.parse()?)?.cpu.as_secs_f64();
        }
    }
    anyhow::ensure!(seconds > 0.0, "the control plane's processes cannot be found");
    Ok(seconds)
}
