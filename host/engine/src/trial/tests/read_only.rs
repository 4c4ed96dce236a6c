use super::*;

/// Asks a hook, whose reply it needs, and then applies a value.
fn ask(pass: &mut Pass, path: &str, value: &str) -> Ran {
    let reply = pass.send(http::Request::new("POST".into(), format!("http://a.test{path}"))).now_or_never();
    reply.unwrap().unwrap().map_err(|error| FailureCause::Error.with(error))?;
    apply(pass, "c", value)
}

#[tokio::test(start_paused = true)]
async fn a_candidate_that_asks_another_read_only_hook_is_judged_by_its_plan() {
    let rows: [(Script, &str, bool); 5] = [
        (|it| ask(it, "/read-only/2", "1"), "same", true),
        (|it| ask(it, "/read-only/2", "2"), "different", true),
        (|it| ask(it, "/read-only/2", "1").and_then(|()| delete(it, "a")), "rejected", true),
        (|it| ask(it, "/read-only/2", "1").and_then(|()| fail(it)), "rejected", true),
        (|it| ask(it, "/2", "1"), "needs approval", false),
    ];
    for percent in [0, 100] {
        for (row, (candidate, expected, is_sent)) in rows.into_iter().enumerate() {
            let world = world();
            let tally = stage(&world, percent, rules(), [|it| ask(it, "/read-only/1", "1"), candidate]).await;
            let asked = world.asked.lock().iter().any(|url| url.ends_with("/2"));
            assert_eq!((finding(&tally), asked), (expected, is_sent), "row {row} at {percent}%");
        }
    }
}
