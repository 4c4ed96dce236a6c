//! The state machine: pure functions from what is known of a node to its next move. The first matching row wins.
//!
//! Any pass can lose its status write after its call took effect, and nodes rejoin unasked. So a recorded step
//! is never proof: a disk is deleted only by a pass in which NiFi lists its node as offloaded.

use tenon_sdk::prelude::*;

use crate::{
    decision::{Call, Cleanup, Decision, Node, Pod, Rules, Warning},
    listing::Listed,
    settings::{Interval, Mode},
    task::{State, State::*, Step, Step::*, Task},
};

const TIMED_OUT: &str = "Timed out waiting for the task to complete";
const ASKED_AGAIN: &str = "NiFi has not reported the end of the offload yet, and was asked for it again";
/// Seconds after which an offload is asked for again, once.
///
/// A node reports the end only if it has heard that its status is `OFFLOADING`. It can miss that, as when the
/// coordinator is changing, and NiFi announces only a status that differs from the last. Going through
/// `DISCONNECTED` makes it announce the status again, and does not disturb an offload that is still running.
const REPORT_DUE: i64 = 20;
/// Seconds by which a start may lie in the future and still be believed.
const CLOCK_SKEW: i64 = 60;

const CONNECT: Call = Call::Put(Listed::Connecting);
const DISCONNECT: Call = Call::Put(Listed::Disconnecting);
const OFFLOAD: Call = Call::Put(Listed::Offloading);

/// What NiFi and the other nodes add to the picture.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    /// This node's status, if it is listed.
    pub(crate) listed: Option<Listed>,
    /// A wanted node is connected, so data has somewhere to go.
    pub(crate) has_receiver: bool,
    /// A wanted node is joining, and has not timed out yet.
    pub(crate) awaits_capacity: bool,
}

/// The rows that need only Kubernetes. `None` means that NiFi must be asked.
#[rustfmt::skip]
pub(crate) fn without_nifi(rules: &Rules, node: &Node, spec_is_empty: bool) -> Option<Decision> {
    let (standalone, wanted, pod) = (rules.mode == Mode::Standalone, node.wanted, node.pod);
    let Some(task) = &node.task else {
        let first = if wanted { UpRequired } else { DownRequired };
        return Some(if standalone && pod.is_live() { Decision::bare(first) } else { Decision::REST });
    };
    let down = task.state.is_down();
    let finish = Decision::step(DownRunning, PodRemoving, task.started.unwrap_or(rules.now));

    Some(match task.position() {
        // Joining. Nodes connect by themselves.
        (Blank, _) if wanted && pod.is_live()          => Decision::bare(UpRequired),
        (Blank, _) if wanted                           => Decision::WAIT,
        (UpRequired, _) if wanted                      => begin_connecting(task, rules.now),
        (UpRunning, Some(Connected)) if wanted && standalone && pod == Pod::Ready
                                                       => Decision { interval: None, ..Decision::bare(UpSucceeded) },
        (UpRunning, Some(Connected)) if wanted         => Decision::WAIT,
        (UpSucceeded, _) if wanted                     => Decision::REST,
        // Wanted again, too late: new data would land on a disk that is already deleted.
        (_, Some(PodRemoving)) if wanted && standalone && pod.is_live() && node.has_doomed_disk
                                                       => Decision::WAIT.clean(Cleanup::KeepDisks),
        _ if wanted                                    => return None,

        // Newly leaving. NiFiKop notices two of the cases itself.
        (UpSucceeded | UpRequired, _) if !standalone && pod.is_live()
                                                       => Decision::WAIT,
        _ if !down                                     => Decision::bare(DownRequired),

        // Done.
        (DownSucceeded, Some(Removed)) if pod == Pod::Gone => Decision::DROP,
        (DownSucceeded, Some(Removed)) if !pod.is_live()   => Decision::WAIT,
        _ if !spec_is_empty                            => return None,

        // No node remains to take the data.
        _ if pod == Pod::Gone                          => Decision::DROP,
        _ if !standalone                               => Decision::WAIT,
        _ if rules.allow_scale_to_zero                 => finish.clean(Cleanup::KeepDisks),
        _                                              => block(task, "Refusing to scale to zero"),
    })
}

/// The rows for a wanted node that has yet to connect.
#[rustfmt::skip]
pub(crate) fn joining(rules: &Rules, node: &Node, task: &Task, listed: Option<Listed>) -> Decision {
    let (connected, on_its_way) = (listed == Some(Listed::Connected), matches!(listed, None | Some(Listed::Connecting)));
    let (timed, late) = check_clock(rules, task);

    match task.state.is_down() {
        // Wanted again.
        true if node.pod.is_live() => Decision::step(UpRunning, Connecting, rules.now).call_unless(connected || on_its_way, CONNECT),
        true                       => Decision::WAIT,

        false if connected         => Decision::step(UpRunning, Connected, task.started.unwrap_or(rules.now)),
        false if late              => time_out(UpRequired, rules.now).call_unless(on_its_way, CONNECT),
        false                      => Decision::set(timed),
    }
}

/// The rows for a leaving node.
#[rustfmt::skip]
pub(crate) fn leaving(rules: &Rules, node: &Node, task: &Task, seen: Seen) -> Decision {
    use Listed as N;
    let (standalone, pod, now) = (rules.mode == Mode::Standalone, node.pod, rules.now);
    let at = |step| task.position() == (DownRunning, Some(step));

    let pod_removed = task.state == DownSucceeded || matches!(task.step, Some(PodRemoved | Removing));
    let offloaded = matches!(task.step, Some(Offloaded | PodRemoving));
    let is_timed = at(Offloading) || at(Disconnecting) && !matches!(seen.listed, Some(N::Disconnected | N::Offloading));
    let (timed, late) = if is_timed { check_clock(rules, task) } else { (task.clone(), false) };

    // `reach` keeps the step's clock, and `begin` starts it unless the step is under way.
    let reach = |state, step| Decision::step(state, step, task.started.unwrap_or(now));
    let wait = || Decision::set(timed.clone());
    let begin = |step: Step| if at(step) { wait() } else { Decision::step(DownRunning, step, now) };
    let clean = |decision: Decision| match seen.listed {
        _ if !standalone   => decision,
        Some(N::Offloaded) => decision.clean(Cleanup::WithDisks),
        _                  => decision.clean(Cleanup::KeepDisks),
    };
    let pod_is_gone = || match reach(DownRunning, PodRemoved) {
        decision if !standalone   => decision,
        decision if node.has_disk => decision.clean(Cleanup::KeepDisks).warn(Warning::DisksKept),
        decision                  => decision.clean(Cleanup::KeepDisks),
    };
    let is_unreported = at(Offloading) && task.message != ASKED_AGAIN && age(rules, &timed) >= Some(REPORT_DUE);
    let skip = |step, why| reach(DownRunning, step).warn(Warning::OffloadSkipped(why));

    match (pod, seen.listed) {
        _ if !seen.has_receiver                         => block(task, "No remaining node is connected"),
        // Its heartbeats will lapse, or else its Pod has the wrong labels.
        (Pod::Gone, Some(N::Connected))                 => Decision::WAIT,

        // Taking it off NiFi's list, where it would reappear for as long as it runs.
        (Pod::Unready | Pod::Ready, _) if pod_removed   => Decision::bare(DownRequired),
        (Pod::Terminating, _) if pod_removed            => Decision::WAIT,
        (_, None) if pod_removed                        => reach(DownSucceeded, Removed),
        (_, Some(N::Disconnected | N::Offloaded)) if pod_removed
                                                        => Decision::step(DownRunning, Removing, now).call(Call::Delete),
        _ if pod_removed                                => Decision::WAIT.call(DISCONNECT),

        // Removing its Pod.
        (Pod::Gone, _) if offloaded                     => pod_is_gone(),
        (Pod::Gone, _)                                  => skip(PodRemoved, "its Pod is gone; its disks are kept"),
        _ if offloaded && may_hold_data(pod, seen.listed) => Decision::bare(DownRequired),
        _ if task.step == Some(Offloaded) && standalone => reach(DownRunning, PodRemoving),
        _ if offloaded                                  => clean(Decision::WAIT),

        // Draining it. Success comes before the timeout.
        (_, Some(N::Offloaded))                         => reach(DownRunning, Offloaded),
        (Pod::Ready, None)                              => block(task, "Node is not listed by NiFi"),
        // NiFiKop would take the step as leave to delete the disks.
        (_, None) if !standalone && node.has_used_disk  => block(task, "Node is not listed by NiFi, and its disks may hold data"),
        (_, None)                                       => skip(Offloaded, "it has not joined the cluster"),
        (_, Some(N::Connected | N::Connecting)) if late => time_out(DownRequired, now),
        _ if late                                       => time_out(DownRequired, now).call(CONNECT),
        (_, Some(N::Offloading)) if is_unreported       => Decision::set(Task { message: ASKED_AGAIN.into(), ..timed }).call(DISCONNECT),
        (_, Some(N::Offloading))                        => begin(Offloading),
        (_, Some(N::Disconnected)) if at(Disconnected) || at(Offloading)
                                                        => begin(Offloading).call(OFFLOAD),
        (_, Some(N::Disconnected))                      => reach(DownRunning, Disconnected),
        (_, Some(N::Connected)) if task.state == DownRequired && seen.awaits_capacity
                                                        => wait(),
        (_, Some(N::Connected))                         => begin(Disconnecting).call(DISCONNECT),
        (_, Some(N::Connecting | N::Disconnecting))     => wait(),
    }
}

/// Whether a node on record as offloaded may have taken data since. It can have rejoined and dropped out again
/// between two passes, so being disconnected is no assurance.
fn may_hold_data(pod: Pod, listed: Option<Listed>) -> bool {
    match listed {
        Some(status) => pod.is_live() && status != Listed::Offloaded,
        None => pod == Pod::Ready,
    }
}

/// The task with a start that can be believed, and whether it is late.
fn check_clock(rules: &Rules, task: &Task) -> (Task, bool) {
    match age(rules, task) {
        Some(age) if age >= -CLOCK_SKEW => (task.clone(), age > rules.timeout),
        _ => (Task { started: Some(rules.now), ..task.clone() }, false),
    }
}

/// The seconds since the task's start.
fn age(rules: &Rules, task: &Task) -> Option<i64> {
    task.started.map(|started| rules.now.as_second() - started.as_second())
}

/// The message stays, as the sign that this node has timed out before.
fn begin_connecting(task: &Task, now: Timestamp) -> Decision {
    Decision::set(Task { state: UpRunning, step: Some(Connecting), started: Some(now), ..task.clone() })
}

fn time_out(state: State, now: Timestamp) -> Decision {
    let task = Task { state, step: Some(Connecting), started: Some(now), message: TIMED_OUT.into() };
    Decision { interval: Some(Interval::Timeout), ..Decision::set(task).warn(Warning::TaskTimedOut) }
}

fn block(task: &Task, why: &str) -> Decision {
    Decision::hold(task, Warning::ScaleBlocked, why)
}
