//! The `updates` interface.

use tenon_model::pass::{Check, Progress, Strategy};
use wasmtime::{Result, component::Resource};

use super::{
    State,
    cache::Read,
    handle,
    wit::{self, updates},
};

impl From<updates::Strategy> for Strategy {
    fn from(strategy: updates::Strategy) -> Self {
        match strategy {
            updates::Strategy::OnDelete => Self::OnDelete,
            updates::Strategy::Recreate => Self::Recreate,
            updates::Strategy::InPlace => Self::InPlace,
        }
    }
}

fn convert(checks: Vec<updates::Check>) -> Vec<Check> {
    checks
        .into_iter()
        .map(|updates::Check { condition, status, reason }| Check { condition, status, reason })
        .collect()
}

impl updates::Host for State {
    fn update(
        &mut self,
        kind: String,
        object: String,
        strategy: updates::Strategy,
    ) -> Read<Option<Resource<wit::plan::Step>>> {
        Ok(match self.pass.update(&kind, object, strategy.into())? {
            Ok(step) => Ok(step.map(handle).transpose()?),
            Err(error) => Err(error.into()),
        })
    }

    fn obstacle(
        &mut self,
        kind: String,
        object: String,
        checks: Vec<updates::Check>,
    ) -> Read<Option<String>> {
        Ok(self.pass.obstacle(&kind, object, &convert(checks))?.map_err(Into::into))
    }

    fn roll(
        &mut self,
        kind: String,
        objects: Vec<String>,
        strategy: updates::Strategy,
        checks: Vec<updates::Check>,
    ) -> Read<updates::Progress> {
        Ok(match self.pass.roll(&kind, objects, strategy.into(), &convert(checks))? {
            Ok(Progress { steps, waiting }) => Ok(updates::Progress {
                steps: steps.into_iter().map(handle).collect::<Result<_>>()?,
                waiting,
            }),
            Err(error) => Err(error.into()),
        })
    }
}
