//! The directory of compiled modules.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use tempfile::TempDir;
use tenon_model::{Limits, pass::Input};
use tenon_sandbox::{Error, Sandbox};

use crate::{guest::IDLE, host};

/// A cache directory that outlives its sandboxes, and a count of their compilations.
struct Disk(TempDir);

impl Disk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn cache(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    fn sandbox(&self) -> Result<Sandbox, Error> {
        host::sandbox(&self.cache(), &format!("echo >> '{}/count'", self.0.path().display()))
    }

    async fn load(&self) {
        self.sandbox().unwrap().load(IDLE.build()).await.unwrap();
    }

    fn compilations(&self) -> u64 {
        fs::metadata(self.0.path().join("count")).unwrap().len()
    }

    fn entry(&self) -> PathBuf {
        let entries: Vec<_> =
            fs::read_dir(self.cache()).unwrap().map(|entry| entry.unwrap().path()).collect();
        let [entry] = entries.try_into().unwrap();
        entry
    }
}

#[tokio::test]
async fn a_module_is_compiled_once_across_concurrent_loads_and_restarts() {
    let disk = Disk::new();
    let sandbox = disk.sandbox().unwrap();
    let loads = (0..4).map(|_| sandbox.load(IDLE.build()));
    futures::future::try_join_all(loads).await.unwrap();
    disk.load().await;
    assert_eq!(disk.compilations(), 1);
}

#[tokio::test]
async fn a_damaged_entry_is_compiled_again() {
    let disk = Disk::new();
    disk.load().await;
    let sound = fs::read(disk.entry()).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for (earlier, damaged) in (1..).zip([&flipped[..], &sound[..sound.len() / 2], &[]]) {
        fs::write(disk.entry(), damaged).unwrap();
        disk.load().await;
        assert_eq!(disk.compilations(), earlier + 1);
    }
    disk.load().await;
    assert_eq!(disk.compilations(), 4);
}

#[tokio::test]
async fn loaded_code_is_mapped_from_a_copy_that_damage_to_its_entry_cannot_reach() {
    let disk = Disk::new();
    disk.load().await;
    let module = disk.sandbox().unwrap().load(IDLE.build()).await.unwrap();
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let ours: Vec<_> = maps.lines().filter(|line| line.contains(disk.cache().to_str().unwrap())).collect();
    assert!(!ours.is_empty() && ours.iter().all(|line| line.ends_with("(deleted)")), "{ours:?}");
    fs::write(disk.entry(), "").unwrap();
    assert_eq!(host::reconcile(&module, Limits::default(), Input::default()).await.1, Ok(()));
}

#[tokio::test]
async fn an_entry_that_others_could_have_written_is_compiled_again() {
    let disk = Disk::new();
    disk.load().await;
    fs::set_permissions(disk.entry(), Permissions::from_mode(0o666)).unwrap();
    disk.load().await;
    assert_eq!(disk.compilations(), 2);
}

#[test]
fn the_directory_is_made_private_or_refused() {
    let disk = Disk::new();
    let mode = || fs::metadata(disk.cache()).unwrap().mode() & 0o777;
    disk.sandbox().unwrap();
    assert_eq!(mode(), 0o700);

    fs::set_permissions(disk.cache(), Permissions::from_mode(0o755)).unwrap();
    disk.sandbox().unwrap();
    assert_eq!(mode(), 0o700);

    fs::set_permissions(disk.cache(), Permissions::from_mode(0o777)).unwrap();
    let error = disk.sandbox().err().unwrap().to_string();
    assert!(error.ends_with("other users can write to it (mode 777)"), "{error}");
}

#[tokio::test]
async fn a_temporary_directory_stands_in_for_one_that_cannot_be_created() {
    let disk = Disk::new();
    fs::write(disk.cache(), "a file in the way").unwrap();
    let sandbox = disk.sandbox().unwrap();
    for _ in 0..2 {
        sandbox.load(IDLE.build()).await.unwrap();
    }
    assert_eq!(disk.compilations(), 1);
}

#[tokio::test]
async fn the_least_recently_used_entries_make_room() {
    let disk = Disk::new();
    disk.sandbox().unwrap();
    let sparse = |name: &str, age| {
        let file = File::create(disk.cache().join(name)).unwrap();
        file.set_len(300 << 20).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        disk.cache().join(name)
    };
    let files = [sparse("old.cwasm", 200), sparse("recent.cwasm", 100), sparse("unrelated", 300)];
    disk.load().await;
    assert_eq!(files.map(|file| file.exists()), [false, true, true]);
}
