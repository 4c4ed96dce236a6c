//! Giving a second pass the replies of a first one, and comparing their calls.

use super::{Call, Request, Response, SendError};

/// The replies that one pass got, for another that makes the same calls.
#[derive(Default)]
pub struct Replies(Vec<Call>);

impl FromIterator<Call> for Replies {
    fn from_iter<T: IntoIterator<Item = Call>>(calls: T) -> Self {
        Self(calls.into_iter().collect())
    }
}

impl Replies {
    /// The first unused reply to this call. Each is given once, since asking twice may well get another answer.
    pub fn take(&mut self, request: &Request) -> Option<Result<Response, SendError>> {
        let position = self.0.iter().position(|(made, _)| made.is_same(request))?;
        Some(self.0.remove(position).1)
    }
}

/// The calls of two passes that may change things, in order. If these are equal, so is their effect outside.
///
/// The two may have different rules. A call that changes nothing in one changes nothing in the other.
pub fn changing_calls(passes: [&[Call]; 2]) -> [Vec<Request>; 2] {
    let requests = || passes.into_iter().flatten().map(|(request, _)| request);
    let read_only: Vec<_> = requests().filter(|request| request.is_read_only).collect();
    passes.map(|calls| {
        let changing = calls.iter().map(|(request, _)| request).filter(|request| !request.is_safe());
        let changing = changing.filter(|request| !read_only.iter().any(|it| it.is_same(request)));
        changing.map(|request| Request { timeout: None, ..request.clone() }).collect()
    })
}
