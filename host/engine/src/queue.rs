//! One policy's work: each object at most once, never two passes of it at the same time.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tenon_model::Key;
use tokio::{sync::Notify, time::Instant};

use crate::Wakeup;

/// While changes arrive, the backlog gets one turn in this many. That of a swap also fills only one slot in this
/// many, and a single one while another pass runs. Going first would not be enough for a change: its writes would
/// still wait behind the backlog's in the API server.
const BACKLOG_SHARE: usize = 4;
/// One slot in this many is only for fresh changes: going first would not help them if slow passes filled them all.
const RESERVED_SHARE: usize = 8;
/// After this long without a change, the backlog may fill every slot.
const LULL: Duration = Duration::from_secs(1);
/// Timers run on the monotonic clock, and policies name wall times. A long wait is cut into these.
const LONGEST_TIMER: Duration = Duration::from_secs(6 * 3600);

/// Reasons that are kept for one pass.
const REASONS: usize = 4;

/// One object under one controller.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Job {
    pub(crate) controller: Arc<str>,
    pub(crate) key: Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    /// Its last pass failed, and nothing has changed since. These fill half of the slots at most.
    Retry,
    /// Requeued by a start, a swap or a watch that came back. Most such passes write nothing.
    ///
    /// After a start, a job that is woken during its first pass, mostly by that pass's writes, stays here. So every
    /// object has a first pass before any has a second, and second passes run back to back, which costs less CPU.
    Backlog,
    /// Something changed, or a timer fired.
    Fresh,
}

impl Lane {
    fn of(why: &Wakeup) -> Self {
        if matches!(why, Wakeup::Start | Wakeup::Watch(_)) { Self::Backlog } else { Self::Fresh }
    }
}

/// When a finished job runs again.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Next {
    /// At the latest.
    pub(crate) after: Option<Duration>,
    /// And no sooner, whatever changes.
    pub(crate) held: bool,
    /// Whether that time is only a failure's backoff.
    pub(crate) is_retry: bool,
}

impl Next {
    pub(crate) fn after(wait: Duration) -> Self {
        Self { after: Some(wait), ..Self::default() }
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    jobs: HashMap<Job, Entry>,
    /// By lane. A job that moved up leaves a stale copy behind, which is skipped.
    lanes: [VecDeque<Job>; 3],
    timers: BTreeSet<(Instant, Job)>,
    turn: usize,
    waiting: usize,
    /// By lane.
    running: [usize; 3],
    /// When the next lull begins, unless another change comes first.
    lull: Option<Instant>,
    /// The backlog of a start does not wait for a lull: it has the changes and deadlines that the host missed.
    has_swapped: bool,
}

#[derive(Default)]
struct Entry {
    wanted: Option<Lane>,
    reasons: Vec<Wakeup>,
    running: Option<Lane>,
    held: bool,
    is_retry: bool,
    timer: Option<Instant>,
}

impl Queue {
    /// Asks for a pass. One that is running now does not count.
    pub(crate) fn push(&self, job: &Job, why: Wakeup) {
        let (mut state, is_change) = (self.state.lock(), matches!(why, Wakeup::Changed(..)));
        if state.push(job, Lane::of(&why), why) {
            // A pass that wakes itself by its own writes does not get here.
            if is_change {
                state.lull = Some(Instant::now() + LULL);
            }
            drop(state);
            self.changed.notify_one();
        }
    }

    /// From now on the backlog is that of a swap.
    pub(crate) fn note_swap(&self) {
        self.state.lock().has_swapped = true;
    }

    /// Waits for a job, which is the caller's until [`Self::finish`]. Cancelling this loses nothing.
    ///
    /// `slots` is how many jobs the caller runs at once.
    pub(crate) async fn next(&self, slots: usize) -> (Job, Vec<Wakeup>) {
        loop {
            let timer = {
                let mut state = self.state.lock();
                state.fire_timers();
                let [retries, backlog, fresh] = state.running;
                let share = if fresh > 0 { 1 } else { slots.div_ceil(BACKLOG_SHARE) };
                let backlog_from =
                    state.lull.filter(|at| state.has_swapped && backlog >= share && *at > Instant::now());
                // Of two slots, that would be half.
                let reserved = if slots > 2 { slots.div_ceil(RESERVED_SHARE) } else { 0 };
                let has_room = retries + backlog < slots - reserved;
                let open =
                    [has_room && retries < slots.div_ceil(2), has_room && backlog_from.is_none(), true];
                if let Some(job) = state.pop(open) {
                    return job;
                }
                state.timers.first().map(|(at, _)| *at).into_iter().chain(backlog_from).min()
            };
            match timer {
                Some(at) => drop(tokio::time::timeout_at(at, self.changed.notified()).await),
                None => self.changed.notified().await,
            }
        }
    }

    /// Whether no job is running or waiting to.
    pub(crate) fn is_idle(&self) -> bool {
        self.state.lock().is_idle()
    }

    /// The jobs that want a pass.
    pub(crate) fn waiting(&self) -> usize {
        self.state.lock().waiting
    }

    /// The jobs that want a pass and are not slowed down, and those that are running.
    pub(crate) fn due_now(&self) -> [Vec<Job>; 2] {
        let state = self.state.lock();
        let tests: [fn(&Entry) -> bool; 2] =
            [|it| it.wanted.is_some() && !it.held, |it| it.running.is_some()];
        tests.map(|holds| {
            state.jobs.iter().filter(|(_, entry)| holds(entry)).map(|(job, _)| job.clone()).collect()
        })
    }

    /// How soon a job runs if nothing changes: zero if it is running or waiting to.
    pub(crate) fn due(&self, job: &Job) -> Option<Duration> {
        let state = self.state.lock();
        let entry = state.jobs.get(job)?;
        let timer = entry.timer.filter(|_| entry.held || entry.wanted.is_none());
        Some(timer.map_or(Duration::ZERO, |at| at.saturating_duration_since(Instant::now())))
    }

    /// Gives a job back. Returns whether that leaves nothing to do but wait.
    pub(crate) fn finish(&self, job: &Job, next: Next) -> bool {
        let mut state = self.state.lock();
        let Entry { reasons, running, .. } = state.withdraw(job);
        let is_starting = running == Some(Lane::Backlog) && !state.has_swapped;
        if let Some(after) = next.after {
            let at = Instant::now() + after.min(LONGEST_TIMER);
            state.timers.insert((at, job.clone()));
            let Next { held, is_retry, .. } = next;
            state.jobs.insert(job.clone(), Entry { timer: Some(at), held, is_retry, ..Entry::default() });
        }
        for why in reasons.into_iter().chain((next.after == Some(Duration::ZERO)).then_some(Wakeup::Timer)) {
            let is_echo = is_starting && matches!(why, Wakeup::Changed(..));
            state.push(job, if is_echo { Lane::Backlog } else { Lane::of(&why) }, why);
        }
        self.changed.notify_one();
        state.is_idle()
    }
}

impl State {
    fn is_idle(&self) -> bool {
        self.waiting == 0 && self.running == [0; 3]
    }

    /// Forgets a job, and returns what was known of it.
    fn withdraw(&mut self, job: &Job) -> Entry {
        let entry = self.jobs.remove(job).unwrap_or_default();
        self.waiting -= usize::from(entry.wanted.is_some());
        entry.running.inspect(|lane| self.running[*lane as usize] -= 1);
        entry
    }

    fn push(&mut self, job: &Job, lane: Lane, why: Wakeup) -> bool {
        let entry = self.jobs.entry(job.clone()).or_default();
        // Only these can be many, and the others tell the pass something.
        let has_room =
            entry.reasons.len() < REASONS || !matches!(why, Wakeup::Changed(..) | Wakeup::Watch(_));
        if has_room && !entry.reasons.contains(&why) {
            entry.reasons.push(why);
        }
        if entry.wanted >= Some(lane) {
            return false;
        }
        self.waiting += usize::from(entry.wanted.replace(lane).is_none());
        let can_start = entry.running.is_none() && !entry.held;
        if can_start {
            self.lanes[lane as usize].push_back(job.clone());
        }
        can_start
    }

    fn fire_timers(&mut self) {
        while self.timers.first().is_some_and(|(at, _)| *at <= Instant::now())
            && let Some((_, job)) = self.timers.pop_first()
        {
            let Entry { reasons, is_retry, .. } = self.withdraw(&job);
            for why in reasons {
                self.push(&job, Lane::of(&why), why);
            }
            self.push(&job, if is_retry { Lane::Retry } else { Lane::Fresh }, Wakeup::Timer);
        }
    }

    /// `open` says, by lane, whether it may start a job.
    fn pop(&mut self, open: [bool; 3]) -> Option<(Job, Vec<Wakeup>)> {
        self.turn = (self.turn + 1) % (2 * BACKLOG_SHARE);
        let order = match self.turn {
            0 => [Lane::Retry, Lane::Backlog, Lane::Fresh],
            BACKLOG_SHARE => [Lane::Backlog, Lane::Retry, Lane::Fresh],
            _ => [Lane::Fresh, Lane::Backlog, Lane::Retry],
        };
        for lane in order.into_iter().filter(|lane| open[*lane as usize]) {
            while let Some(job) = self.lanes[lane as usize].pop_front() {
                let can_start =
                    |entry: &&mut Entry| entry.wanted == Some(lane) && entry.running.is_none() && !entry.held;
                let Some(entry) = self.jobs.get_mut(&job).filter(can_start) else { continue };
                let Entry { timer, reasons, .. } =
                    std::mem::replace(entry, Entry { running: Some(lane), ..Entry::default() });
                if let Some(at) = timer {
                    self.timers.remove(&(at, job.clone()));
                }
                self.waiting -= 1;
                self.running[lane as usize] += 1;
                return Some((job, reasons));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    const SLOTS: usize = 8;
    const SECOND: Duration = Duration::from_secs(1);

    fn job(name: &str) -> Job {
        Job { controller: "c".into(), key: name.into() }
    }

    #[tokio::test(start_paused = true)]
    async fn changes_during_a_pass_give_one_more_pass_and_only_afterwards() {
        let queue = Queue::default();
        queue.push(&job("a"), Wakeup::Start);
        queue.push(&job("a"), Wakeup::Timer);
        let (running, reasons) = queue.next(SLOTS).await;
        assert_eq!(reasons, [Wakeup::Start, Wakeup::Timer]);
        (0..3).for_each(|_| queue.push(&running, Wakeup::Timer));
        assert_eq!(queue.next(SLOTS).now_or_never(), None);
        assert!(!queue.finish(&running, Next::default()));
        assert_eq!(queue.next(SLOTS).await, (running.clone(), vec![Wakeup::Timer]));
        assert!(queue.finish(&running, Next::default()));
        assert_eq!(queue.next(SLOTS).now_or_never(), None);
    }

    #[tokio::test(start_paused = true)]
    async fn changes_overtake_the_backlog_without_starving_it() {
        let queue = Queue::default();
        queue.push(&job("old"), Wakeup::Start);
        (0..9).for_each(|n| queue.push(&job(&n.to_string()), Wakeup::Timer));
        let order: Vec<_> =
            (0..5).map(|_| queue.next(SLOTS).now_or_never().unwrap().0.key.to_string()).collect();
        assert_eq!(order, ["0", "1", "2", "old", "3"]);
    }

    #[tokio::test(start_paused = true)]
    async fn the_backlog_of_a_swap_leaves_most_slots_free_until_changes_cease() {
        let (queue, start) = (Queue::default(), Instant::now());
        let change = |name: &str| queue.push(&job(name), Wakeup::Changed("Kind".into(), name.into()));
        let all_that_start = || std::iter::from_fn(|| queue.next(SLOTS).now_or_never()).count();
        change("edited");
        queue.note_swap();
        (0..6).for_each(|n| queue.push(&job(&n.to_string()), Wakeup::Start));
        assert_eq!(all_that_start(), 1 + 1);
        queue.finish(&job("edited"), Next::default());
        assert_eq!(all_that_start(), 1);
        queue.finish(&job("0"), Next::default());
        assert_eq!(all_that_start(), 1);

        queue.next(SLOTS).await;
        assert_eq!(start.elapsed(), LULL);
        change("1");
        assert_eq!(all_that_start(), 2, "the echo of a pass's own write is no change");
    }

    #[tokio::test(start_paused = true)]
    async fn the_backlog_of_a_start_fills_every_slot_whatever_changes() {
        let queue = Queue::default();
        queue.push(&job("edited"), Wakeup::Changed("Kind".into(), "edited".into()));
        (1..SLOTS).for_each(|n| queue.push(&job(&n.to_string()), Wakeup::Start));
        assert_eq!(std::iter::from_fn(|| queue.next(SLOTS).now_or_never()).count(), SLOTS);
    }

    #[tokio::test(start_paused = true)]
    async fn retries_and_the_backlog_leave_a_slot_for_a_change() {
        let queue = Queue::default();
        let all_that_start = || Vec::from_iter(std::iter::from_fn(|| queue.next(SLOTS).now_or_never()));
        for n in 0..20 {
            queue.push(&job(&format!("failing-{n}")), Wakeup::Timer);
            queue.finish(&queue.next(SLOTS).await.0, Next { is_retry: true, ..Next::after(SECOND) });
        }
        tokio::time::advance(SECOND).await;
        assert_eq!(all_that_start().len(), SLOTS / 2);
        (0..20).for_each(|n| queue.push(&job(&n.to_string()), Wakeup::Start));
        assert_eq!(all_that_start().len(), SLOTS / 2 - 1);
        queue.push(&job("failing-19"), Wakeup::Changed("Kind".into(), "failing-19".into()));
        assert_eq!(all_that_start().into_iter().map(|(job, _)| job).collect::<Vec<_>>(), [job("failing-19")]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_change_during_a_first_pass_waits_its_turn_after_a_start_but_not_after_a_swap() {
        for (has_swapped, expected) in [(false, ["b", "a"]), (true, ["a", "b"])] {
            let queue = Queue::default();
            has_swapped.then(|| queue.note_swap());
            ["a", "b"].iter().for_each(|name| queue.push(&job(name), Wakeup::Start));
            let (first, _) = queue.next(SLOTS).await;
            queue.push(&first, Wakeup::Changed("Kind".into(), "a".into()));
            queue.finish(&first, Next::default());
            assert_eq!([(); 2].map(|()| queue.next(SLOTS).now_or_never().unwrap().0), expected.map(job));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_change_cuts_a_timer_short_unless_the_job_is_held() {
        for (held, waited) in [(false, Duration::ZERO), (true, SECOND)] {
            let (queue, start) = (Queue::default(), Instant::now());
            queue.push(&job("a"), Wakeup::Timer);
            queue.finish(&queue.next(SLOTS).await.0, Next { held, ..Next::after(SECOND) });
            queue.push(&job("a"), Wakeup::Timer);
            assert!(queue.finish(&queue.next(SLOTS).await.0, Next::default()));
            assert_eq!(start.elapsed(), waited);
            assert!(tokio::time::timeout(SECOND * 5, queue.next(SLOTS)).await.is_err());
        }
    }
}
