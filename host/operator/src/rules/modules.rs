//! Which module a spec means, and which modules the host keeps copies of.

use tenon_api::{Definition, FileSource, ModuleSource, ResolvedRef, Revision, Spec, Status, revision_name};

use super::Snapshot;
use crate::load::LoadRequest;

/// A module that status names, and where it came from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KeptModule {
    pub(crate) source: ModuleSource,
    pub(crate) digest: String,
    version: String,
}

/// Those of the candidate, the active revision, the converter and the previous revision, in that order.
pub(crate) fn kept(status: &Status) -> Vec<KeptModule> {
    let current = status.candidate.iter().map(|it| &it.record).chain(&status.active).chain(&status.converter);
    let current = current.map(|it| (&it.definition.module, &it.digest, &it.version));
    let previous = status.history.first().map(|it| (&it.module, &it.digest, &it.version));
    let each = current.chain(previous).map(|(source, digest, version)| KeptModule {
        source: source.clone(),
        digest: digest.clone(),
        version: version.clone(),
    });
    each.collect()
}

/// Whether this is the module of the active revision or the previous one.
pub(crate) fn has_run(status: &Status, digest: &str) -> bool {
    status.active.as_ref().is_some_and(|it| it.digest == digest)
        || status.history.first().is_some_and(|it| it.digest == digest)
}

fn reference(source: &ModuleSource) -> Option<&String> {
    source.oci.as_ref().map(|oci| &oci.reference)
}

fn with_reference(source: &ModuleSource, resolved: &ResolvedRef) -> ModuleSource {
    let mut source = source.clone();
    source.oci.iter_mut().for_each(|oci| oci.reference.clone_from(&resolved.pinned));
    source
}

/// What to load for a spec. A source that status knows means the module that it held then, except that a file, or a
/// tag that the spec has come back to, is asked first.
pub(crate) fn request(spec: &Spec, status: &Status, generation: i64) -> LoadRequest {
    let (kept, mut definition) = (kept(status), spec.definition.clone());
    let resolved =
        status.resolved_refs.iter().filter(|it| Some(&it.reference) == reference(&spec.definition.module));
    if let Some(current) = resolved.clone().find(|it| it.current) {
        definition.module = with_reference(&definition.module, current);
    }
    let from = |source: &ModuleSource| kept.iter().find(|it| it.source == *source);
    let (certain, fallback) = match &definition.module.file {
        Some(FileSource { path, copy }) => {
            let mut here =
                kept.iter().filter(|it| it.source.file.as_ref().is_some_and(|file| file.path == *path));
            (here.clone().find(|it| Some(&it.digest) == copy.as_ref()), here.next())
        }
        None => (
            from(&definition.module),
            resolved.clone().find_map(|it| from(&with_reference(&definition.module, it))),
        ),
    };
    let record = |kept: &KeptModule| {
        // A file's source is recorded as the spec has it, with or without `copy`.
        let module = if definition.module.file.is_some() { &definition.module } else { &kept.source };
        Box::new(Revision {
            revision: revision_name(&kept.digest, &definition.settings.clone().into()),
            digest: kept.digest.clone(),
            version: kept.version.clone(),
            generation,
            definition: Definition { module: module.clone(), ..definition.clone() },
        })
    };
    match (certain.map(record), fallback.map(record)) {
        (Some(record), _) => LoadRequest::Recorded(record),
        (None, Some(record)) => LoadRequest::SpecOrRecorded(definition.into(), record),
        (None, None) => LoadRequest::Spec(definition.into(), generation),
    }
}

/// What `status.resolvedRefs` is to be. `loaded` is the spec's revision, which status may not name yet.
pub(crate) fn resolved_refs(policy: &Snapshot, loaded: Option<&Revision>) -> Vec<ResolvedRef> {
    let (status, mut refs) = (&policy.status, policy.status.resolved_refs.clone());
    let Ok(spec) = &policy.spec else { return refs };
    let written = reference(&spec.definition.module);
    refs.iter_mut().for_each(|it| it.current &= Some(&it.reference) == written);
    let record = loaded.into_iter().chain(status.revisions()).find(|it| it.generation == policy.generation());
    if let Some((written, pinned)) = written.zip(record.and_then(|it| reference(&it.definition.module)))
        && written != pinned
    {
        refs.retain(|it| !it.current && (&it.reference, &it.pinned) != (written, pinned));
        refs.insert(0, ResolvedRef { reference: written.clone(), pinned: pinned.clone(), current: true });
    }
    let kept = kept(status);
    refs.retain(|it| it.current || kept.iter().any(|kept| reference(&kept.source) == Some(&it.pinned)));
    refs.truncate(ResolvedRef::LIMIT);
    refs
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tenon_api::Phase;

    use super::*;
    use crate::rules::{
        admission::promote,
        fixtures::{at, policy, revision, stage, upgraded, upgrading},
    };

    /// The modules `0`, `1` and so on have been active in turn, from these sources.
    fn history(sources: &[&Value]) -> Status {
        let mut status = Status::default();
        for (number, source) in sources.iter().enumerate() {
            let mut next = revision(&number.to_string(), 1);
            next.definition.module = serde_json::from_value((*source).clone()).unwrap();
            promote(&mut status, &next, &[], at(0));
        }
        status
    }

    fn meaning(module: &Value, status: &Status) -> String {
        let spec = json!({"module": module, "serviceAccountName": "sa"});
        match request(&serde_json::from_value(spec).unwrap(), status, 2) {
            LoadRequest::Spec(it, _) => reference(&it.module).map_or("source", String::as_str).into(),
            LoadRequest::SpecOrRecorded(_, record) => format!("source or {}", record.digest),
            LoadRequest::Recorded(record) | LoadRequest::RecordedOrFile(record) => record.digest,
        }
    }

    fn resolved(reference: &str, pinned: &str, current: bool) -> ResolvedRef {
        ResolvedRef { reference: reference.into(), pinned: pinned.into(), current }
    }

    #[test]
    fn a_config_map_of_the_last_two_revisions_means_the_module_that_it_held() {
        let [a, b, c] = ["a", "b", "c"].map(|name| json!({"configMap": {"name": name, "key": "k"}}));
        let status = history(&[&a, &b, &c]);
        assert_eq!([a, b, c].map(|it| meaning(&it, &status)), ["source", "sha256:1", "sha256:2"]);
        assert_eq!(["sha256:0", "sha256:1", "sha256:2"].map(|it| has_run(&status, it)), [false, true, true]);
        assert!(!has_run(&upgrading(Some(stage(Phase::Canary, 50))), "sha256:new"));
    }

    #[test]
    fn a_file_is_read_again_unless_the_spec_says_which_module_it_wants() {
        let file = |path: &str, copy: Option<&str>| json!({"file": {"path": path, "copy": copy}});
        let (a, b) = (file("a", None), file("b", None));
        let (replaced, moved) = (history(&[&a, &a]), history(&[&a, &b]));
        for (case, module, status, expected) in [
            ("unchanged", &a, &replaced, "source or sha256:1"),
            ("unknown", &b, &replaced, "source"),
            ("reverted", &a, &moved, "source or sha256:0"),
            ("rolled back", &file("a", Some("sha256:0")), &replaced, "sha256:0"),
            ("a copy of nothing", &file("a", Some("sha256:9")), &replaced, "source or sha256:1"),
            ("a new path after a rollback", &file("b", Some("sha256:0")), &replaced, "source"),
        ] {
            assert_eq!(meaning(module, status), expected, "{case}");
        }
    }

    #[test]
    fn a_tag_is_resolved_only_when_the_spec_comes_to_name_it() {
        let oci = |reference: &str| json!({"oci": {"ref": reference}});
        let resolved_refs = vec![resolved("m:2", "m@2", true), resolved("m:1", "m@1", false)];
        let status = Status { resolved_refs, ..history(&[&oci("m@1"), &oci("m@2")]) };
        for (module, expected) in [
            (oci("m:2"), "sha256:1"),
            (json!({"oci": {"ref": "m:2", "pullSecret": "other"}}), "m@2"),
            (oci("m:1"), "source or sha256:0"),
            (oci("m@1"), "sha256:0"),
            (oci("m:3"), "m:3"),
        ] {
            assert_eq!(meaning(&module, &status), expected, "{module}");
        }
    }

    #[test]
    fn status_remembers_a_tag_while_the_spec_names_it_or_its_module_is_kept() {
        let after = |reference: &str, status: Status, loaded: Option<&Revision>| {
            resolved_refs(&policy(json!({"module": {"oci": {"ref": reference}}}), status), loaded)
        };
        let (new, old) = (resolved("tag", "new", true), resolved("tag", "old", false));
        let with = |refs: &[&ResolvedRef]| Status {
            resolved_refs: refs.iter().copied().cloned().collect(),
            ..upgrading(None)
        };
        assert_eq!(after("new", upgraded(), None), []);
        assert_eq!(after("tag", upgrading(None), None), []);
        assert_eq!(after("tag", upgraded(), None), with(&[&new]).resolved_refs);
        assert_eq!(after("tag", with(&[&old]), Some(&revision("new", 2))), with(&[&new, &old]).resolved_refs);
        assert_eq!(after("tag", with(&[&new, &old]), None), with(&[&new, &old]).resolved_refs);
        assert_eq!(after("other", with(&[&new, &old]), None), [old]);
    }
}
