//! Kubernetes' real servers: their flags, and how to tell that each is ready.

use std::{fs, time::Duration};

use axum::http::Request;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::{Api, Client};
use serde_json::json;
use tenon_tools::Tool;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Error,
    apply::apply,
    etcd::Etcd,
    nodes::default_class,
    port::Port,
    process::{Process, Scope},
};

/// A server needs a few seconds. This leaves room for a machine that is compiling and starting many others.
const START_TIMEOUT: Duration = Duration::from_secs(180);

/// Bounds a probe that is accepted and never answered, so that a dead server is still noticed.
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// Short beside a server's start, and long enough not to slow it.
const PROBE_INTERVAL: Duration = Duration::from_millis(100);

/// Those that act on what a policy is likely to make, and need no real node.
const CONTROLLERS: [&str; 13] = [
    "garbagecollector",
    "namespace",
    "deployment",
    "replicaset",
    "statefulset",
    "daemonset",
    "job",
    "cronjob",
    "ttl-after-finished",
    "persistentvolume-binder",
    "ephemeral-volume",
    "pvc-protection",
    "pv-protection",
];

pub(crate) const AUDIT_LOG: &str = "audit.log";

const AUDIT_POLICY: &str = "\
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Metadata, verbs: [create, update, patch, delete, deletecollection]}
  - {level: Metadata, userGroups: ['system:serviceaccounts']}
";

/// A running etcd, which the Kubernetes servers are started on.
pub(crate) struct Store {
    pub(crate) etcd: Etcd,
    pub(crate) audit: bool,
    /// More flags for each API server.
    pub(crate) flags: Vec<String>,
}

impl Store {
    /// Starts an API server on `port`, which `client` must point at.
    pub(crate) async fn api_server(
        &mut self,
        scope: &Scope,
        port: &Port,
        client: &Client,
    ) -> Result<Process, Error> {
        let args = [
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            &format!("--secure-port={}", port.number),
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            &format!("--etcd-servers={}", self.etcd.port.url()),
            "--etcd-cafile=ca.crt",
            "--etcd-certfile=tls.crt",
            "--etcd-keyfile=tls.key",
            &path_flag(scope, "token-auth-file", "tokens.csv"),
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=service-account.pub",
            "--service-account-signing-key-file=service-account.key",
            "--kubelet-certificate-authority=ca.crt",
            "--kubelet-client-certificate=tls.crt",
            "--kubelet-client-key=tls.key",
            "--kubelet-preferred-address-types=InternalIP",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--endpoint-reconciler-type=none",
            "--allow-privileged",
            // Both count on controllers that do not run here: to make default accounts, and to lift taints.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        ];
        let (mut args, log) = (args.to_vec(), path_flag(scope, "audit-log-path", AUDIT_LOG));
        if self.audit {
            fs::write(scope.dir().join("audit.yaml"), AUDIT_POLICY)
                .map_err(Error::io("write the audit policy"))?;
            args.extend(["--audit-policy-file=audit.yaml", &log]);
        }
        args.extend(self.flags.iter().map(String::as_str));
        let mut server = scope.spawn(Tool::KUBE_APISERVER, &args).await?;
        wait(&mut server, Some(&mut self.etcd.process), || serves(client)).await?;
        Ok(server)
    }

    /// Starts the controller manager, which has no port here: it is ready once it has collected garbage.
    pub(crate) async fn controller_manager(
        &mut self,
        scope: &Scope,
        client: &Client,
    ) -> Result<Process, Error> {
        const PROBE: &str = "tenon-devcluster-probe";
        let args = [
            &path_flag(scope, "kubeconfig", "kubeconfig"),
            &format!("--controllers={}", CONTROLLERS.join(",")),
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ];
        let mut server = scope.spawn(Tool::KUBE_CONTROLLER_MANAGER, &args).await?;
        apply(client, &default_class()).await?;
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent"});
        let metadata = json!({"name": PROBE, "namespace": "kube-system", "ownerReferences": [owner]});
        apply(client, &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await?;
        let config_maps = &Api::<ConfigMap>::namespaced(client.clone(), "kube-system");
        let collected = || async move { matches!(config_maps.get_opt(PROBE).await, Ok(None)) };
        wait(&mut server, Some(&mut self.etcd.process), collected).await?;
        Ok(server)
    }
}

/// Servers run in the scope's directory, so paths can be relative. Each gets one in full, which shows in a
/// process list what control plane it belongs to.
pub(crate) fn path_flag(scope: &Scope, flag: &str, file: &str) -> String {
    format!("--{flag}={}", scope.dir().join(file).display())
}

/// The built-in namespaces can appear a moment after `/readyz` says yes.
async fn serves(client: &Client) -> bool {
    let Ok(readyz) = Request::get("/readyz").body(Vec::new()) else { return false };
    let namespaces = Api::<Namespace>::all(client.clone());
    client.request_text(readyz).await.is_ok()
        && namespaces.get("kube-system").await.is_ok()
        && namespaces.get("default").await.is_ok()
}

/// Waits until `probe` passes, and fails as soon as `server` or what it `needs` has ended.
pub(crate) async fn wait<F: Future<Output = bool>>(
    server: &mut Process,
    mut needs: Option<&mut Process>,
    probe: impl Fn() -> F,
) -> Result<(), Error> {
    let deadline = Instant::now() + START_TIMEOUT;
    while Instant::now() < deadline {
        let ready = timeout(PROBE_TIMEOUT, probe()).await.unwrap_or(false);
        if let Some(needed) = &mut needs {
            needed.check()?;
        }
        server.check()?;
        if ready {
            return Ok(());
        }
        sleep(PROBE_INTERVAL).await;
    }
    Err(server.not_ready(START_TIMEOUT))
}
