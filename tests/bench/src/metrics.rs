//! Reading Prometheus metrics: the API server's and the host's.

use anyhow::Result;
use tenon_tests::{Host, Namespace, http_client, text};

/// The flags with which [`Metrics::of_host`] finds a host's.
pub(crate) const FLAGS: [&str; 2] = ["--metrics-address", "127.0.0.1:0"];

pub(crate) struct Metrics(String);

impl Metrics {
    pub(crate) async fn of_api_server(ns: &Namespace) -> Result<Self> {
        Ok(Self(ns.cluster.client().request_text(http::Request::get("/metrics").body(Vec::new())?).await?))
    }

    pub(crate) async fn of_host(host: &mut Host) -> Result<Self> {
        let line = host.until_logged("serving metrics", 1).await?;
        let url = format!("http://{}/metrics", text(&line["address"]));
        Ok(Self(http_client()?.get(url).send().await?.error_for_status()?.text().await?))
    }

    /// The sum of a metric's series that have all these labels.
    pub(crate) fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let series =
            self.0.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix('{')?.rsplit_once("} "));
        let has = |all: &str, (key, value): &(&str, &str)| {
            all.split(',').any(|one| one == format!("{key}=\"{value}\""))
        };
        let chosen = series.filter(|(all, _)| labels.iter().all(|label| has(all, label)));
        chosen.filter_map(|(_, value)| value.parse::<f64>().ok()).sum()
    }

    /// The API server's count of writes to the workloads' kinds, refused ones included.
    pub(crate) fn writes(&self) -> f64 {
        let count = |verb| {
            let resources = ["configmaps", "deployments", "events", "services", "webapps", "widgets"];
            resources.map(|resource| {
                self.sum("apiserver_request_total", &[("resource", resource), ("verb", verb)])
            })
        };
        ["APPLY", "PATCH", "POST", "PUT", "DELETE"].into_iter().flat_map(count).sum()
    }

    /// The API server's count of open watches of a resource.
    pub(crate) fn watches(&self, resource: &str) -> f64 {
        self.sum("apiserver_longrunning_requests", &[("resource", resource), ("verb", "WATCH")])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_takes_whole_names_and_whole_labels() {
        let metrics = Metrics("a{k=\"x\"} 1\na{j=\"y\",k=\"x\"} 2\na{subk=\"x\"} 4\nab{k=\"x\"} 8\n".into());
        assert_eq!((metrics.sum("a", &[("k", "x")]), metrics.sum("a", &[])), (3.0, 7.0));
    }
}
