//! What the chart renders.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{Host, block_on, files, name, text};

use super::{HOME, POLICIES, helm::Helm};

pub(super) async fn render(mut values: Value) -> Result<Vec<Value>> {
    values["image"] = json!({"repository": "registry.invalid/tenon"});
    files::parse(&Helm::new(None)?.with_chart("template", &values).await?)
}

/// What a command about a bundled policy prints.
pub(super) async fn tenon(command: &str, policy: &str, args: &[&str]) -> Result<Vec<Value>> {
    let mut tenon = tokio::process::Command::from(Host::command(Path::new(""))?);
    let output = tenon.arg(command).arg(files::policy(policy)?).args(args).output().await?;
    ensure!(output.status.success(), "tenon {command}: {}", String::from_utf8_lossy(&output.stderr));
    files::parse(&String::from_utf8(output.stdout)?)
}

/// Each bundled policy's account has just what `tenon rbac` prints for its spec.
pub(super) async fn check_rights(release: &[Value]) -> Result<()> {
    let list = |list: &Value| list.as_array().cloned().unwrap_or_default();
    for policy in POLICIES {
        let spec = &find(release, "ReconcilePolicy", policy)?["spec"];
        let (account, namespaces) = (text(&spec["serviceAccountName"]), list(&spec["namespaces"]));
        let secrets: Vec<_> = list(&spec["egress"]).iter().flat_map(|rule| list(&rule["secrets"])).collect();
        let mut args = vec!["-n", HOME, "--service-account", account];
        args.extend(namespaces.iter().flat_map(|it| ["--in", text(it)]));
        args.extend(secrets.iter().flat_map(|it| ["--allow-secret", text(it)]));
        let config_maps: Vec<_> =
            list(&spec["egress"]).iter().flat_map(|rule| list(&rule["configMaps"])).collect();
        args.extend(config_maps.iter().flat_map(|it| ["--allow-config-map", text(it)]));
        let mut printed = tenon("rbac", policy, &args).await?;

        let names_it =
            |it: &&Value| name(it) == account || list(&it["subjects"]).iter().any(|it| it["name"] == account);
        let names: Vec<_> = release.iter().filter(names_it).map(name).collect();
        let is_granted = |it: &&Value| names.contains(&name(it)) && it["kind"] != "NetworkPolicy";
        let mut granted: Vec<_> = release.iter().filter(is_granted).cloned().collect();
        for object in &mut granted {
            let metadata = object["metadata"].as_object_mut().context("no metadata")?;
            assert_eq!(metadata.remove("annotations"), Some(json!({"helm.sh/resource-policy": "keep"})));
            metadata.remove("labels");
        }
        for objects in [&mut printed, &mut granted] {
            objects.sort_by_key(|it| format!("{} {}", it["kind"], it["metadata"]["namespace"]));
        }
        assert_eq!(granted, printed, "{policy}");
    }
    Ok(())
}

fn find<'a>(objects: &'a [Value], kind: &str, wanted: &str) -> Result<&'a Value> {
    objects
        .iter()
        .find(|it| it["kind"] == kind && name(it) == wanted)
        .with_context(|| format!("no {kind} {wanted}"))
}

pub(super) fn selects(selector: &Value, pod: &Value) -> bool {
    selector
        .as_object()
        .is_some_and(|all| all.iter().all(|(key, value)| pod["metadata"]["labels"][key] == *value))
}

#[test]
fn the_other_tests_give_the_host_the_rights_that_the_chart_does() -> Result<()> {
    let chart = &files::repository_documents(&["deploy/chart/host-rules.yaml"])?[0];
    let objects = files::repository_documents(&["tests/src/installation.yaml"])?;
    let given: Vec<_> = objects.iter().filter_map(|object| object.get("rules")).collect();
    assert_eq!(given, [&chart["cluster"], &chart["events"], &chart["own"]]);
    Ok(())
}

#[test]
fn rights_follow_namespaces_and_secrets_and_services_follow_shards() -> Result<()> {
    block_on(async {
        let egress = |secrets: &[&str]| json!([{"hosts": ["a.test"], "secrets": secrets}]);
        let elsewhere =
            json!({"hosts": ["a.test"], "secrets": ["keys/b", "a"], "configMaps": ["keys/*", "web/ca"]});
        let policies = json!({
            "bitflow": {"enabled": true, "shard": "data"},
            "caddy-lb": {"enabled": true, "namespaces": ["no", "123"], "egress": egress(&["y", "b", "y"])},
            "nifi": {"enabled": true, "egress": egress(&["a", "*-controller"])},
            "webapp": {"enabled": true, "namespaces": ["web"], "egress": [elsewhere]},
            "workflow": {"enabled": true},
        });
        let (shards, services) =
            (json!({"data": {"replicas": 3}}), json!({"hooks": {"port": 443, "targetPort": 8443}}));
        let release = render(json!({"shards": shards, "services": services, "policies": policies})).await?;
        check_rights(&release).await?;

        assert_eq!(
            find(&release, "ReconcilePolicy", "bitflow")?["metadata"]["labels"]["tenon.dev/shard"],
            "data"
        );
        for (shard, replicas, service) in [("data", 3, "bitflow-controller"), ("default", 2, "hooks")] {
            let deployment = &find(&release, "Deployment", &format!("tenon-{shard}"))?["spec"];
            let pod = &deployment["template"];
            let services =
                release.iter().filter(|it| it["kind"] == "Service" && selects(&it["spec"]["selector"], pod));
            let mut services: Vec<_> = services.map(name).collect();
            services.sort_unstable();
            assert_eq!(
                (&deployment["replicas"], services),
                (&json!(replicas), vec![service, "tenon-metrics"])
            );
            let args = pod["spec"]["containers"][0]["args"].to_string();
            assert_eq!(args.contains("\"--shard=data\""), shard == "data", "{args}");
        }
        Ok(())
    })
}

#[tokio::test]
async fn only_bitflows_port_is_closed_and_only_to_other_namespaces() -> Result<()> {
    let bitflow = json!({"enabled": true, "shard": "data", "namespaces": ["streams", "123"]});
    let mut values = json!({"shards": {"data": {}}, "policies": {"bitflow": bitflow}});
    let release = render(values.clone()).await?;
    let spec = &find(&release, "NetworkPolicy", "tenon-bitflow")?["spec"];
    for (shard, expected) in [("tenon-data", true), ("tenon-default", false)] {
        let pod = &find(&release, "Deployment", shard)?["spec"]["template"];
        assert_eq!(selects(&spec["podSelector"]["matchLabels"], pod), expected, "{shard}");
    }
    let (api, rest) = (&spec["ingress"][0], &spec["ingress"][1]);
    assert_eq!(api["ports"], json!([{"protocol": "TCP", "port": 8888}]));
    assert_eq!(api["from"][0]["namespaceSelector"]["matchExpressions"][0]["values"], bitflow["namespaces"]);
    let ranges = rest["ports"].as_array().into_iter().flatten().filter(|it| it["protocol"] == "TCP");
    let ranges: Vec<_> =
        ranges.map(|it| it["port"].as_u64()..=it.get("endPort").unwrap_or(&it["port"]).as_u64()).collect();
    let closed: Vec<_> =
        (1..=65535).filter(|port| !ranges.iter().any(|it| it.contains(&Some(*port)))).collect();
    assert_eq!((closed, rest.get("from"), &spec["policyTypes"]), (vec![8888], None, &json!(["Ingress"])));

    (values["networkPolicy"], values["admission"]) = (json!({"enabled": false}), json!({"enabled": false}));
    let is_guard = |it: &Value| it["kind"] == "NetworkPolicy" || text(&it["kind"]).starts_with("Validating");
    assert!(!render(values).await?.iter().any(is_guard));
    Ok(())
}

#[tokio::test]
async fn every_field_of_a_rollout_reaches_the_policy() -> Result<()> {
    let rollout = json!({
        "strategy": "Guarded", "approved": "r0123456789a", "steps": [5], "pause": "1s", "allowedDeletions": 1,
        "allowNewCalls": true, "progressDeadline": "1m",
    });
    let release = render(json!({"policies": {"webapp": {"enabled": true, "rollout": rollout}}})).await?;
    assert_eq!(find(&release, "ReconcilePolicy", "webapp")?["spec"]["rollout"], rollout);
    Ok(())
}

#[test]
fn values_that_would_not_work_are_refused_with_their_cause() -> Result<()> {
    block_on(async {
        let cases = [
            (json!({"pod": {"replica": 1}}), "replica"),
            (json!({"pod": {"labels": {"controller": "bitflow"}}}), "controller=bitflow"),
            (json!({"policies": {"webapp": {"enabled": true, "shard": "absent"}}}), "the shard absent"),
            (json!({"services": {"hooks": {"port": 8080}}}), "metrics.port"),
            (json!({"admission": {"otherShards": ["default"]}}), "in both shards and admission.otherShards"),
        ];
        for (values, cause) in cases {
            let error = render(values).await.err().with_context(|| format!("{cause} was let through"))?;
            assert!(error.to_string().contains(cause), "{error}");
        }
        let error =
            Helm::new(None)?.with_chart("template", &json!({})).await.err().context("no image is needed")?;
        assert!(error.to_string().contains("set image.repository"), "{error}");
        Ok(())
    })
}
