//! The `context` interface.

use wasmtime::Result;

use super::{State, wit};

impl wit::context::Host for State {
    fn object(&mut self) -> Result<Option<String>> {
        Ok(self.pass.object()?)
    }

    fn selected(&mut self) -> Result<bool> {
        Ok(self.pass.selected())
    }

    fn settings(&mut self) -> Result<String> {
        Ok(self.pass.settings()?)
    }

    fn now(&mut self) -> Result<u64> {
        Ok(self.pass.input().now)
    }

    fn random(&mut self, length: u32) -> Result<Vec<u8>> {
        Ok(self.pass.random(length)?)
    }

    fn last_failures(&mut self) -> Result<String> {
        Ok(self.pass.last_failures()?)
    }

    fn previous(&mut self) -> Result<Option<String>> {
        Ok(self.pass.previous()?)
    }

    fn replies(&mut self) -> Result<Vec<Option<String>>> {
        Ok(self.pass.replies()?.into_iter().map(|reply| reply.map(|it| it.shown().to_owned())).collect())
    }

    fn clusters(&mut self) -> Result<Vec<String>> {
        Ok(self.pass.clusters())
    }
}
