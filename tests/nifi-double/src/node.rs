//! One node, and what happens to it unprompted.

/// A node's place in the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It is joining.
    Connecting,
    /// It takes work.
    Connected,
    /// It is being cut off.
    Disconnecting,
    /// It is cut off, and keeps its data.
    Disconnected,
    /// It is handing its data to the others.
    Offloading,
    /// It has handed over all of its data.
    Offloaded,
}

impl Status {
    /// As NiFi writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Connecting => "CONNECTING",
            Self::Connected => "CONNECTED",
            Self::Disconnecting => "DISCONNECTING",
            Self::Disconnected => "DISCONNECTED",
            Self::Offloading => "OFFLOADING",
            Self::Offloaded => "OFFLOADED",
        }
    }
}

/// Heartbeats for which the coordinator tries to reach a node that it has asked to connect or to offload.
const ATTEMPTS: u8 = 10;

/// A NiFi process and its disk.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// Its status, or `None` while the cluster does not list it.
    pub status: Option<Status>,
    /// Whether the process is up and can be reached.
    pub running: bool,
    /// The flow files on its disk.
    pub queued: u64,
    /// It was disconnected on request, so it does not come back by itself.
    dismissed: bool,
    /// It has not had a heartbeat since it started, and accepts calls without answering them.
    pub(crate) is_starting: bool,
    /// How often it has been rebuilt. Each time gives it a new UUID.
    pub(crate) rebuilds: u32,
    /// The offload that its process is busy with, whatever its status has become since.
    offload: Option<Offload>,
    /// The heartbeats until the coordinator gives up on a request that has not reached it.
    attempts: Option<u8>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Offload {
    /// The node never heard that its status is `OFFLOADING`, and so will not report the end.
    is_unannounced: bool,
    /// Flow files that another node has taken, and that a crash would bring back.
    unrecorded: u64,
}

impl Node {
    /// Starts or restarts the process, which then rejoins whatever its status was.
    pub fn start(&mut self) {
        self.queued += self.offload.take().map_or(0, |offload| offload.unrecorded);
        (self.running, self.is_starting) = (true, true);
        self.set_status(self.status.and(Some(Status::Connecting)));
    }

    /// Starts it on an empty disk. It takes the place of its old self in the list.
    pub fn rebuild(&mut self) {
        *self = Self { status: self.status, rebuilds: self.rebuilds + 1, ..Self::default() };
        self.start();
    }

    /// Stops the process in good order, and tells the cluster.
    pub fn shut_down(&mut self) {
        if std::mem::take(&mut self.running) {
            (self.status, self.offload) = (self.status.and(Some(Status::Disconnected)), None);
        }
    }

    /// Puts it in a status, as a request would.
    pub fn set_status(&mut self, status: Option<Status>) {
        self.status = status;
        self.dismissed = !matches!(status, None | Some(Status::Connecting | Status::Connected));
        let is_offloading = status == Some(Status::Offloading);
        if is_offloading && self.running {
            self.offload.get_or_insert_default().is_unannounced = false;
        }
        self.attempts =
            (status == Some(Status::Connecting) || is_offloading && !self.running).then_some(ATTEMPTS);
    }

    /// Whether it serves requests and takes data.
    pub fn is_working(&self) -> bool {
        self.running && self.status == Some(Status::Connected)
    }

    /// Keeps it from reporting the end of its offload.
    pub(crate) fn miss_announcement(&mut self) {
        if let Some(offload) = &mut self.offload {
            offload.is_unannounced = true;
        }
    }

    /// Gives up at most so many flow files, if it is offloading.
    pub(crate) fn hand_over(&mut self, limit: u64) -> u64 {
        let Some(offload) = self.offload.as_mut().filter(|_| self.running) else { return 0 };
        offload.unrecorded = self.queued.min(limit);
        self.queued -= offload.unrecorded;
        offload.unrecorded
    }

    /// One heartbeat, sent or missed.
    pub(crate) fn beat(&mut self, linger: bool) {
        use Status::*;
        self.is_starting = false;
        self.attempts = self.attempts.map(|left| left.saturating_sub(1));
        let finished = self.offload.take_if(|_| self.running && self.queued == 0);
        self.status = match (self.running, self.status) {
            (_, Some(Disconnecting)) if !linger => Some(Disconnected),
            (false, Some(Connected)) => Some(Disconnected),
            (false, Some(Connecting | Offloading)) if self.attempts == Some(0) => Some(Disconnected),
            (true, None | Some(Disconnected)) if !self.dismissed => {
                self.attempts = Some(ATTEMPTS);
                Some(Connecting)
            }
            (true, Some(Connecting)) if self.offload.is_none() => Some(Connected),
            (true, Some(Offloading)) if finished.is_some_and(|it| !it.is_unannounced) => Some(Offloaded),
            (_, status) => status,
        };
    }
}
