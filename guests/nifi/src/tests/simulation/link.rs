//! Calls to the double, over a network that loses requests and replies.

use tenon_sdk::{Error, Result};

use super::World;
use crate::{
    decision::Call,
    listing::{Listed, Member},
    round::Nifi,
};

impl World {
    fn reach(&mut self, via: i32) -> Result<()> {
        assert!(self.spec.contains(&via), "node {via} is leaving, and was called");
        self.lose_one_in(10)
    }

    fn lose_one_in(&mut self, calls: u32) -> Result<()> {
        if self.fault(calls) { Err(Error::msg("timed out")) } else { Ok(()) }
    }
}

impl Nifi for World {
    fn list(&mut self, via: i32) -> Result<Vec<Member>> {
        self.reach(via)?;
        let listed = self.nifi.list(via).map_err(|refusal| Error::msg(refusal.body))?.into_iter();
        let status = |status: nifi_double::Status| Listed::parse(status.name()).unwrap();
        Ok(listed
            .map(|(id, listed)| Member { id, uuid: self.nifi.uuid(id), status: status(listed) })
            .collect())
    }

    fn send(&mut self, via: i32, uuid: &str, call: Call) -> Result<()> {
        self.reach(via)?;
        let reply = match call {
            Call::Put(status) => self.nifi.update(via, uuid, status.name()).map(drop),
            Call::Delete => {
                self.nifi.delete(via, uuid).or_else(|it| if it.code == 404 { Ok(()) } else { Err(it) })
            }
        };
        self.lose_one_in(10)?;
        reply.map_err(|refusal| Error::msg(refusal.body))
    }
}
