//! Runs PostgreSQL, with a migration before each new version and a backup before deletion.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_sdk::{JobState, conditions::State, prelude::*};

#[derive(Deserialize, JsonSchema)]
struct Spec {
    /// The tag of the postgres image.
    #[schemars(pattern(r"^\w[\w.-]*$"), length(max = 128))]
    version: String,
    /// SQL to run on the old version, before a new one replaces it.
    #[serde(default)]
    migration: String,
    /// The size of the claim for the data, and of that for backups.
    #[serde(default = "one_gibibyte")]
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "cannot change"}]))]
    storage: String,
}

fn one_gibibyte() -> String {
    "1Gi".into()
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Status {
    /// The version that the StatefulSet has.
    version: Option<String>,
    #[serde(default)]
    conditions: Vec<Value>,
}

type Database = Object<Spec, Status>;

const DATABASE: Kind<Database> = Kind::new("database.example.com/v1", "Database");
const CLAIM: Kind = Kind::new("v1", "PersistentVolumeClaim");
const JOB: Kind = Kind::new("batch/v1", "Job");
const SECRET: Kind = Kind::new("v1", "Secret");
const SERVICE: Kind = Kind::new("v1", "Service");
const STATEFUL_SET: Kind = Kind::new("apps/v1", "StatefulSet");
const FINALIZER: &str = "database.example.com/backup";

const MIGRATE: &str = r#"psql --command "$SQL""#;
const BACK_UP: &str = r#"pg_dumpall --file "/backup/$(date +%Y%m%dT%H%M%S).sql""#;

fn policy() -> Policy {
    let ready = r#".status.conditions[?(@.type=="Ready")].reason"#;
    Policy::new("database", env!("CARGO_PKG_VERSION"))
        .defines(DATABASE.crd().column("Version", ".status.version").column("State", ready))
        .controller(Controller::new("database", DATABASE, reconcile).finalizer(FINALIZER))
        .uses(DATABASE.can([Can::Status]))
        .uses(CLAIM.can([Can::Read, Can::Create]))
        .uses(JOB.can([Can::Read, Can::Create, Can::Delete]))
        .uses(SECRET.can([Can::Read, Can::Create]))
        .uses(SERVICE.can([Can::Apply]))
        .uses(STATEFUL_SET.can([Can::Apply]))
}

fn reconcile(pass: &Pass, Database { spec, status, .. }: Database) -> Result<()> {
    let (name, backups) = (pass.name(), format!("{}-backup", pass.name()));
    let live = pass.children(STATEFUL_SET).get(name)?.unwrap_or_default();
    let is_up = live["status"]["readyReplicas"] == 1 && live["status"]["updatedReplicas"] == 1;
    let running = live["metadata"]["annotations"]["database.example.com/version"].as_str().map(String::from);
    let mut version = running.or(status.and_then(|status| status.version)).unwrap_or(spec.version.clone());

    let mut backup = job(name, "backup", &version, BACK_UP, "");
    let pod = &mut backup["spec"]["template"]["spec"];
    pod["volumes"] = json!([{"name": "backup", "persistentVolumeClaim": {"claimName": backups}}]);
    pod["containers"][0]["volumeMounts"] = json!([{"name": "backup", "mountPath": "/backup"}]);
    let backup = pass.run_job_before_deletion(JOB, &backup, FINALIZER)?;
    let (mut steps, mut waiting) = (backup.steps, None);
    match backup.state {
        JobState::Done => return Ok(()),
        JobState::Running => waiting = Some(("BackingUp", backup.message)),
        JobState::Failed => waiting = Some(("BackupFailed", backup.message)),
        // A version that does not start, such as a mistyped one, could never run a migration.
        JobState::Idle if spec.migration.is_empty() && !is_up => version = spec.version,
        JobState::Idle if version != spec.version => {
            let job = job(name, "migrate", &version, MIGRATE, &spec.migration);
            let migration = pass.run_job(JOB, &job, &format!("{} {}", spec.version, spec.migration))?;
            steps.extend(migration.steps);
            match migration.state {
                JobState::Done => version = spec.version,
                JobState::Failed => waiting = Some(("MigrationFailed", migration.message)),
                _ => waiting = Some(("Migrating", migration.message)),
            }
        }
        JobState::Idle => {}
    }

    // The claims outlive the Database, and so does the password that their data needs.
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": spec.storage}}});
    let secret = json!({"metadata": {"name": format!("{name}-password")}});
    steps.push(pass.generate_secret(SECRET, &secret, &["password"])?.unowned());
    steps.push(pass.create(CLAIM, &json!({"metadata": {"name": backups}, "spec": claim}))?.unowned());
    let labels = json!({"database.example.com/name": name});
    let service = json!({"clusterIP": "None", "selector": labels, "ports": [{"port": 5432}]});
    steps.push(pass.apply(SERVICE, &json!({"metadata": {"name": name}, "spec": service}))?);
    let server = json!({
        "name": "postgres",
        "image": format!("postgres:{version}"),
        "env": [password(name, "POSTGRES_PASSWORD"), {"name": "PGDATA", "value": "/data/postgres"}],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        "readinessProbe": {"exec": {"command": ["pg_isready", "--host", "localhost"]}},
    });
    let set = json!({
        "metadata": {"name": name, "annotations": {"database.example.com/version": version}},
        "spec": {
            "serviceName": name,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [server]}},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
        },
    });
    steps.push(pass.apply(STATEFUL_SET, &set)?.after_all(&steps));

    let starting =
        pass.obstacle(STATEFUL_SET, &set, &[])?.or((!is_up).then(|| "the Pod is not ready".into()));
    let waiting = waiting.or(starting.map(|message| ("Starting", message)));
    let (reason, message) = waiting.as_ref().map_or(("Running", ""), |(reason, message)| (reason, message));
    let conditions = pass.set_condition(State::new("Ready", waiting.is_none(), reason, message));
    pass.set_status(&Status { version: Some(version), conditions })?.after_all(&steps);
    Ok(())
}

/// A Job that runs a script against the server. Kubernetes would expand a single `$` in its text.
fn job(name: &str, task: &str, version: &str, script: &str, sql: &str) -> Value {
    let env = [("PGHOST", name), ("PGUSER", "postgres"), ("SQL", sql)];
    let env = env.map(|(name, value)| json!({"name": name, "value": value.replace('$', "$$")}));
    let container = json!({
        "name": task,
        "image": format!("postgres:{version}"),
        "command": ["sh", "-c", script.replace('$', "$$")],
        "env": env.into_iter().chain([password(name, "PGPASSWORD")]).collect::<Value>(),
    });
    let pod = json!({"restartPolicy": "Never", "containers": [container]});
    json!({"metadata": {"name": format!("{name}-{task}")}, "spec": {"template": {"spec": pod}}})
}

fn password(name: &str, variable: &str) -> Value {
    let key = json!({"name": format!("{name}-password"), "key": "password"});
    json!({"name": variable, "valueFrom": {"secretKeyRef": key}})
}

tenon_sdk::export!(policy);
