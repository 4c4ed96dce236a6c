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
    pub(crate) dismissed: bool,
}

impl Node {
    /// Starts or restarts the process, which then rejoins whatever its status was.
    pub fn start(&mut self) {
        (self.running, self.dismissed) = (true, false);
        self.status = self.status.and(Some(Status::Connecting));
    }

    /// Stops the process in good order. It tells the cluster, which lists it even if it had been deleted.
    pub fn shut_down(&mut self) {
        if std::mem::take(&mut self.running) {
            self.status = Some(Status::Disconnected);
        }
    }

    /// Puts it in a status, as earlier requests would have.
    pub fn set_status(&mut self, status: Option<Status>) {
        self.status = status;
        self.dismissed = !matches!(status, None | Some(Status::Connecting | Status::Connected));
    }

    /// Whether it serves requests and takes data.
    pub fn is_working(&self) -> bool {
        self.running && self.status == Some(Status::Connected)
    }

    /// One heartbeat, sent or missed.
    pub(crate) fn beat(&mut self, linger: bool) {
        use Status::*;
        self.status = match (self.running, self.status) {
            (_, Some(Disconnecting)) if !linger => Some(Disconnected),
            (false, Some(Connecting | Connected | Offloading)) => Some(Disconnected),
            (true, None) => Some(Connecting),
            (true, Some(Disconnected)) if !self.dismissed => Some(Connecting),
            (true, Some(Connecting)) => Some(Connected),
            (true, Some(Offloading)) if self.queued == 0 => Some(Offloaded),
            (_, status) => status,
        };
    }
}
