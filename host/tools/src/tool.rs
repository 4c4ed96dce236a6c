/// The target that policies are compiled for.
pub const WASM_TARGET: &str = "wasm32-unknown-unknown";

/// A program, and the packages that provide it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tool {
    pub(crate) program: &'static str,
    pub(crate) packages: &'static [&'static str],
    pub(crate) origin: Origin,
    /// The oldest release that will do, as `PROGRAM version` prints it.
    pub(crate) oldest: Option<[u32; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    CondaForge,
    /// Whichever release the system's apt offers, of those of the packages that it knows.
    Debian,
}

impl Origin {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::CondaForge => "conda-forge",
            Self::Debian => "Debian's packages",
        }
    }
}

const ETCD: &[&str] = &["etcd=3.4.16"];
const KUBERNETES_SERVER: &[&str] = &["kubernetes-server=1.34.3"];

impl Tool {
    /// The API server's store.
    pub const ETCD: Self = Self::new("etcd", ETCD);
    /// Takes and restores its snapshots.
    pub const ETCDCTL: Self = Self::new("etcdctl", ETCD);
    /// The Kubernetes API server.
    pub const KUBE_APISERVER: Self = Self::new("kube-apiserver", KUBERNETES_SERVER);
    /// The oldest release of it that Tenon is tested on. Its package has that release's controllers too.
    pub const OLDEST_KUBE_APISERVER: Self = Self::new("kube-apiserver", &["kubernetes-server=1.30.3"]);
    /// Kubernetes' built-in controllers.
    pub const KUBE_CONTROLLER_MANAGER: Self = Self::new("kube-controller-manager", KUBERNETES_SERVER);
    /// The Kubernetes command-line client.
    pub const KUBECTL: Self = Self::new("kubectl", &["kubernetes-client=1.34.3"]);
    /// The load balancer behind the `caddy-lb` policy. Older releases forget a removed upstream's requests.
    pub const CADDY: Self = Self { oldest: Some([2, 11, 2]), ..Self::new("caddy", &["caddy=2.11.2"]) };
    /// Installs and renders the chart.
    pub const HELM: Self = Self::new("helm", &["kubernetes-helm=4.2.0"]);
    /// Runs the Argo CD health check, in the version of the language that Argo CD has.
    pub const LUA: Self = Self::new("lua", &["lua=5.1.5"]);
    /// Signs modules. Older releases cannot write both formats of signature.
    pub const COSIGN: Self = Self { oldest: Some([2, 6, 0]), ..Self::new("cosign", &["cosign=3.0.4"]) };
    /// Builds the benchmarks' controller-runtime peer.
    pub const GO: Self = Self { oldest: Some([1, 26, 0]), ..Self::new("go", &["go-nocgo=1.26.3"]) };
    /// Runs NiFi 1.
    pub const JAVA_17: Self = Self::new("java", &["openjdk=17.0.18"]);
    /// Runs NiFi 2.
    pub const JAVA_21: Self = Self::new("java", &["openjdk=21.0.10"]);
    /// Fetches NiFi.
    pub const MAVEN: Self = Self::new("mvn", &["maven=3.9.12"]);
    /// Builds the manual.
    pub const MDBOOK: Self = Self::new("mdbook", &["mdbook=0.5.2"]);
    /// Checks the manual's links.
    pub const LYCHEE: Self = Self::new("lychee", &["lychee=0.23.0"]);
    /// Checks the licences of dependencies, and that none is built twice without a reason.
    pub const CARGO_DENY: Self = Self::new("cargo-deny", &["cargo-deny=0.19.0"]);
    /// An OCI registry, which conda-forge lacks.
    pub const REGISTRY: Self =
        Self { origin: Origin::Debian, ..Self::new("docker-registry", &["docker-registry"]) };
    /// Tests alert rules. conda-forge's Prometheus lacks it, and newer Debians give it a package of its own.
    pub const PROMTOOL: Self =
        Self { origin: Origin::Debian, ..Self::new("promtool", &["prometheus", "promtool"]) };

    /// What a local control plane runs.
    pub const CONTROL_PLANE: [Self; 3] = [Self::ETCD, Self::KUBE_APISERVER, Self::KUBE_CONTROLLER_MANAGER];

    pub(crate) const fn new(program: &'static str, packages: &'static [&'static str]) -> Self {
        Self { program, packages, origin: Origin::CondaForge, oldest: None }
    }

    /// The program's file name.
    pub fn program(self) -> &'static str {
        self.program
    }
}
