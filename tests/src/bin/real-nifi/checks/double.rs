use anyhow::Result;
use nifi_double::{Nifi, Request};
use reqwest::Method;
use serde_json::Value;

use super::{Answer, Subject};

#[tokio::test]
async fn the_double_does_what_real_nifi_does() -> Result<()> {
    let (mut nifi, ids) = (Nifi::new("demo", "example", 8080), [1, 2, 3]);
    ids.iter().for_each(|id| nifi.join(*id, 0));
    super::run(&mut nifi, ids).await.map(drop)
}

impl Subject for Nifi {
    async fn call(&mut self, via: i32, method: Method, path: &str, body: &Value) -> Answer {
        let request = Request {
            method: method.to_string(),
            host: format!("demo-{via}-node.example:8080"),
            path: format!("/nifi-api/{path}"),
            body: body.to_string(),
            ..Request::default()
        };
        if self.hangs(&request) {
            return Answer::Hung;
        }
        self.handle(&request)
            .map_or(Answer::Unreachable("it is dead".into()), |it| Answer::Reply(it.code, it.body))
    }

    async fn glance(&mut self, via: i32, path: &str) -> Answer {
        self.call(via, Method::GET, path, &Value::Null).await
    }

    async fn pause(&mut self) -> Result<()> {
        self.tick();
        Ok(())
    }

    async fn heartbeats(&mut self, count: u32) {
        (0..count).for_each(|_| self.tick());
    }

    fn crash(&mut self, id: i32) {
        self.node(id).running = false;
    }

    fn restart(&mut self, id: i32) -> Result<()> {
        self.node(id).start();
        Ok(())
    }

    fn rebuild(&mut self, id: i32) -> Result<()> {
        self.node(id).rebuild();
        Ok(())
    }

    fn set_slow(&mut self, _: i32, is_slow: bool) -> Result<()> {
        self.quirks.offload_rate = is_slow.then_some(10);
        Ok(())
    }

    async fn load(&mut self, id: i32) -> Result<()> {
        self.node(id).queued += 100;
        Ok(())
    }

    async fn queued(&mut self, id: i32) -> Result<u64> {
        Ok(self.node(id).queued)
    }

    async fn offload_unannounced(&mut self, coordinator: i32, id: i32) -> Result<()> {
        self.quirks.miss_next_offload = true;
        self.ask(coordinator, id, "OFFLOADING").await
    }
}
