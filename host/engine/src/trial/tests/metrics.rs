use tenon_model::pass::{MetricKind, Sample};

use super::*;

fn measure(pass: &mut Pass, kind: MetricKind, name: &str, label: impl ToString) -> Ran {
    let (name, labels) = (name.into(), vec![("label".into(), label.to_string())]);
    pass.measure(Sample { kind, name, help: String::new(), labels, value: 1.0, if_changed: None }).unwrap();
    Ok(())
}

/// Each metric's name and its number of series, and the samples that were dropped.
fn seen(running: &Running) -> (Vec<String>, u64) {
    let (metrics, dropped) = running.policy.probe().own_metrics();
    (metrics.iter().map(|metric| format!("{} {}", metric.name, metric.series.len())).collect(), dropped)
}

#[tokio::test(start_paused = true)]
async fn only_the_revision_that_acts_is_measured() {
    let scripts: [Script; 2] = [
        |it| measure(it, MetricKind::Gauge, "active", ""),
        |it| {
            measure(it, MetricKind::Gauge, "new", "")
                .and_then(|()| measure(it, MetricKind::Counter, "news", ""))
        },
    ];
    for (percent, expected) in [(0, &["active 1"][..]), (100, &["news 1", "new 1"])] {
        let running = Running::start(&world(), percent, rules(), TrialRecord::default(), scripts).await;
        running.after(5).await;
        assert_eq!(seen(&running).0, expected, "{percent}");
    }
}

#[tokio::test(start_paused = true)]
async fn series_are_bounded_and_those_of_an_earlier_revision_make_room() {
    let scripts: [Script; 2] = [
        |it| (0..40).try_for_each(|number| measure(it, MetricKind::Counter, &format!("old{number}"), "")),
        |it| {
            let name = it.input().subject.as_ref().unwrap().key.name.clone();
            (0..200).try_for_each(|number| measure(it, MetricKind::Counter, "new", format!("{name}{number}")))
        },
    ];
    let world = world();
    let running = Running::start(&world, 100, rules(), TrialRecord::default(), scripts).await;
    world.put("Widget", "second", json!({}));
    running.after(5).await;
    let (metrics, dropped) = seen(&running);
    assert_eq!((metrics.len(), &*metrics[0]), (32, "new 256"));
    assert!(dropped >= (40 - 32) + (400 - 256), "{dropped}");
}
