//! What a kubelet would do with the chart's Pod, done with a mount namespace and a changed root.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tenon_tests::{Host, Launch, Namespace, text};

use super::helm::packaged;

/// Leaves only the cache writable. The mounts exist for this process alone, and end with it.
const ENTER: &str = r#"
    root=$1 cache=$2; shift 2
    mount --bind "$root" "$root"
    mount --bind "$cache" "$cache"
    mount --rbind /proc "$root/proc"
    mount --bind /dev/null "$root/dev/null"
    mount -o remount,bind,ro "$root"
    exec setpriv --no-new-privs unshare --root "$root" "$@"
"#;

/// Runs the image with a Pod's arguments, environment, user and ServiceAccount.
pub(super) async fn start(home: &Namespace, pod: &Value) -> Result<Host> {
    let (root, container) = (home.cluster.dir().join("root"), &pod["containers"][0]);
    let image = unpack(&home.cluster.dir().join("image"), &root)?;
    let [user, group] =
        ["runAsUser", "runAsGroup"].map(|id| pod["securityContext"][id].as_u64().unwrap_or(0));
    ensure!(
        user != 0 && image["User"] == format!("{user}:{group}"),
        "the Pod is {user}, and the image {image}"
    );

    ensure!(pod["volumes"][0]["emptyDir"].is_object(), "the first volume is {}", pod["volumes"][0]);
    let cache = directory(&root, text(&container["volumeMounts"][0]["mountPath"]))?;
    fs::set_permissions(&cache, Permissions::from_mode(0o777))?;
    directory(&root, "/proc")?;
    File::create(directory(&root, "/dev")?.join("null"))?;
    project_token(home, text(&pod["serviceAccountName"]), &root).await?;

    let (outer, inner): (&[_], _) = match rustix::process::geteuid().is_root() {
        true => (&["--mount"], [format!("--setuid={user}"), format!("--setgid={group}")]),
        false => {
            (&["--mount", "--map-root-user"], [format!("--map-user={user}"), format!("--map-group={group}")])
        }
    };
    let mut command = Command::new("unshare");
    command.args(outer).args(["sh", "-ec", ENTER, "sh"]).args([&root, &cache]).args(inner);
    command.args(items(&image["Entrypoint"]).chain(items(&container["args"])).map(text));
    command.env_clear().env("PATH", "/usr/bin:/bin");
    command.envs(items(&container["env"]).map(|it| (text(&it["name"]), text(&it["value"]))));
    let port = home.cluster.url().rsplit(':').next().unwrap_or_default();
    command.env("KUBERNETES_SERVICE_HOST", "127.0.0.1").env("KUBERNETES_SERVICE_PORT", port);
    Launch::wrapped(home, command)?.spawn()
}

/// Returns the image's configuration.
fn unpack(layout: &Path, root: &Path) -> Result<Value> {
    packaged("oci.tar")?.unpack(layout)?;
    let blob = |it: &Value| layout.join("blobs").join(text(&it["digest"]).replace(':', "/"));
    let read = |path| -> Result<Value> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
    let manifest = read(blob(&read(layout.join("index.json"))?["manifests"][0]))?;
    directory(root, "/")?;
    for layer in items(&manifest["layers"]) {
        tar::Archive::new(File::open(blob(layer))?).unpack(root)?;
    }
    Ok(read(blob(&manifest["config"]))?["config"].take())
}

async fn project_token(home: &Namespace, account: &str, root: &Path) -> Result<()> {
    let token = home.token(account).await?;
    let dir = directory(root, "/var/run/secrets/kubernetes.io/serviceaccount")?;
    for (name, content) in
        [("token", token.as_str()), ("ca.crt", home.cluster.ca_pem()), ("namespace", &home.name)]
    {
        fs::write(dir.join(name), content)?;
        fs::set_permissions(dir.join(name), Permissions::from_mode(0o644))?;
    }
    Ok(())
}

/// Makes a directory under `root` that anyone can reach, whatever the umask.
fn directory(root: &Path, path: &str) -> Result<PathBuf> {
    let dir = root.join(path.trim_start_matches('/'));
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    for dir in dir.ancestors().take_while(|dir| dir.starts_with(root)) {
        fs::set_permissions(dir, Permissions::from_mode(0o755))?;
    }
    Ok(dir)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
