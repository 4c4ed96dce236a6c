//! The `cache` and `logs` interfaces.

use tenon_model::{
    Facet, ReadError,
    pass::{Difference, QueryDraft},
};
use wasmtime::{Result, component::Resource};

use super::{State, wit};

type Query = Resource<QueryDraft>;
pub(super) type Read<T> = Result<Result<T, wit::cache::ReadError>>;

impl From<ReadError> for wit::cache::ReadError {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Denied(why) => Self::Denied(why),
            ReadError::Unavailable(why) => Self::Unavailable(why),
            ReadError::Invalid(why) => Self::Invalid(why),
            ReadError::Other(why) => Self::Other(why),
        }
    }
}

impl wit::cache::Host for State {
    fn changes(&mut self) -> Result<Option<Vec<wit::cache::Difference>>> {
        let convert = |Difference { kind, before, after }| {
            let [before, after] = [before, after].map(|object| object.map(|it| it.shown().to_owned()));
            wit::cache::Difference { kind, before, after }
        };
        Ok(self.pass.changes()?.map(|all| all.into_iter().map(convert).collect()))
    }

    fn kind_name(&mut self, kind: String) -> Result<Option<String>> {
        Ok(self.pass.kind_name(&kind))
    }

    fn has_status(&mut self, kind: String) -> Result<Option<bool>> {
        Ok(self.pass.has_status(&kind))
    }

    fn is_namespaced(&mut self, kind: String) -> Result<Option<bool>> {
        Ok(self.pass.is_kind_namespaced(&kind))
    }

    fn is_applied(&mut self, kind: String, desired: String) -> Read<bool> {
        Ok(self.pass.is_applied(&kind, &desired)?.map_err(Into::into))
    }
}

impl wit::cache::HostQuery for State {
    fn new(&mut self, kind: String) -> Result<Query> {
        self.pass.accept(kind.len())?;
        Ok(self.table.push(QueryDraft { kind, ..QueryDraft::default() })?)
    }

    fn in_namespace(&mut self, query: Query, namespace: String) -> Result<()> {
        self.grow(&query, namespace.len()).map(|query| query.namespace = Some(Some(namespace)))
    }

    fn all_namespaces(&mut self, query: Query) -> Result<()> {
        self.grow(&query, 0).map(|query| query.namespace = Some(None))
    }

    fn labels(&mut self, query: Query, selector: String) -> Result<()> {
        self.grow(&query, selector.len()).map(|query| query.labels.push(selector))
    }

    fn controlled_by(&mut self, query: Query, uid: String) -> Result<()> {
        self.grow(&query, uid.len()).map(|query| query.equals.push((Facet::Controller, uid)))
    }

    fn where_equals(&mut self, query: Query, pointer: String, value: String) -> Result<()> {
        self.grow(&query, pointer.len() + value.len())?.equals.push((Facet::Field(pointer), value));
        Ok(())
    }

    fn fields(&mut self, query: Query, pointers: Vec<String>) -> Result<()> {
        let bytes = pointers.iter().map(|pointer| pointer.len() + size_of::<String>()).sum();
        self.grow(&query, bytes).map(|query| query.fields.get_or_insert_default().extend(pointers))
    }

    fn cluster(&mut self, query: Query, name: String) -> Result<()> {
        self.grow(&query, name.len()).map(|query| query.cluster = Some(name))
    }

    fn get(&mut self, query: Query, name: String) -> Read<Option<String>> {
        Ok(self.pass.get(self.table.get(&query)?, &name)?.map_err(Into::into))
    }

    fn list(&mut self, query: Query) -> Read<Vec<String>> {
        Ok(self.pass.list(self.table.get(&query)?)?.map_err(Into::into))
    }

    fn drop(&mut self, query: Query) -> Result<()> {
        self.table.delete(query)?;
        Ok(())
    }
}

impl wit::logs::Host for State {
    async fn read(&mut self, kind: String, pod: String, container: String, limit: u32) -> Read<Vec<u8>> {
        Ok(self.pass.pod_log(&kind, &pod, &container, limit).await?.map_err(Into::into))
    }
}
