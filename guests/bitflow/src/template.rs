//! Building a pod from its step's template, whose shape validation has checked.

use tenon_sdk::prelude::*;

use crate::{
    api::{Labels, annotation},
    nodes::{HOSTNAME, Node},
    occupancy::Occupancy,
    scope::Settings,
    script,
    sizing::Limits,
    step::Step,
    types::DesiredPod,
    url::bracketed,
};

pub(crate) struct Builder<'a> {
    step: &'a Step,
    settings: &'a Settings,
    occupancy: &'a Occupancy<'a>,
    /// What all of the step's pods have in common.
    base: Value,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(step: &'a Step, settings: &'a Settings, occupancy: &'a Occupancy<'a>) -> Self {
        let template = &step.spec.template;
        let mut base = json!({"metadata": template["metadata"], "spec": template["spec"]});
        let metadata = &mut base["metadata"];
        metadata["namespace"] = step.metadata.namespace.as_str().into();
        metadata["ownerReferences"] = Value::Null;
        metadata["annotations"][annotation::TEMPLATE_HASH] = step.template_hash().into();
        for (key, value) in &settings.id_labels {
            metadata["labels"][key] = value.as_str().into();
        }
        Self { step, settings, occupancy, base }
    }

    pub(crate) fn build(&self, wanted: &DesiredPod, node: Option<&Node>) -> Value {
        let mut pod = self.base.clone();
        pod["metadata"]["name"] = wanted.name.as_str().into();
        for (key, value) in self.step.labels(wanted) {
            pod["metadata"]["labels"][key] = value.into();
        }
        if let Some(node) = node {
            pod["spec"]["affinity"] = affinity(node);
        }
        let (variables, limits) = (self.variables(wanted), node.and_then(|node| self.occupancy.limits(node)));
        let cpu = |limits: Limits| format!("{}m", limits.millicores);
        pod["metadata"]["annotations"][annotation::CPU_LIMIT] = limits.map(cpu).into();
        for container in items(&mut pod["spec"], "containers") {
            set_variables(container, &variables);
            if let Some(limits) = limits {
                container["resources"] = json!({
                    "limits": {"cpu": cpu(limits), "memory": limits.memory()},
                    "requests": {"cpu": "0", "memory": "0"},
                });
            }
        }
        pod
    }

    fn variables(&self, pod: &DesiredPod) -> Labels {
        let (step, Settings { api_host, api_port, .. }) = (self.step, self.settings);
        let mut variables = Labels::from([
            ("BITFLOW_STEP_TYPE".into(), step.kind.name().into()),
            ("BITFLOW_STEP_NAME".into(), step.name().into()),
        ]);
        if step.kind.ingests() {
            let url = format!("dynamic://{}:{api_port}/dataSources/{}", bracketed(api_host), pod.name);
            variables.insert("BITFLOW_SOURCE".into(), url);
        }
        variables.extend(self.occupancy.config.extra_env.clone());
        // These come from the source. The kubelet would expand a `$(NAME)` in them, and turns `$$` back into `$`.
        variables.extend(
            step.kind.variables(pod).into_iter().map(|(name, value)| (name, value.replace('$', "$$"))),
        );
        variables
    }
}

fn affinity(node: &Node) -> Value {
    let only = |key, value| json!([{"key": key, "operator": "In", "values": [value]}]);
    let term = match node.metadata.label(HOSTNAME) {
        Some(hostname) => json!({"matchExpressions": only(HOSTNAME, hostname)}),
        None => json!({"matchFields": only("metadata.name", node.name())}),
    };
    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}})
}

fn set_variables(container: &mut Value, variables: &Labels) {
    let mut env: Vec<_> = items(container, "env").map(Value::take).collect();
    for (name, value) in variables {
        let entry = json!({"name": name, "value": value});
        if env.iter().all(|old| old["name"] != *name) {
            env.push(entry);
        } else {
            env.iter_mut().filter(|old| old["name"] == *name).for_each(|old| old.clone_from(&entry));
        }
    }
    // Braces in the URL are no placeholders.
    let ours = env.iter_mut().filter(|entry| entry["name"] != script::URL);
    ours.filter_map(|entry| entry.get_mut("value")).for_each(|text| substitute(text, variables));
    container["env"] = env.into();
    for field in ["command", "args"] {
        items(container, field).for_each(|text| substitute(text, variables));
    }
}

/// Replaces each `{NAME}`. What it puts in is not looked at again.
fn substitute(value: &mut Value, variables: &Labels) {
    let Value::String(text) = value else { return };
    let mut pieces = text.split('{');
    let mut done = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known =
            piece.split_once('}').and_then(|(name, rest)| Some([variables.get(name)?.as_str(), rest]));
        // A lone `$` before the URL, as in `${NAME}`, would join its start to make a reference.
        let is_url =
            known.is_some() && piece.strip_prefix(script::URL).is_some_and(|rest| rest.starts_with('}'));
        if is_url && done.bytes().rev().take_while(|byte| *byte == b'$').count() % 2 == 1 {
            done.push('$');
        }
        done.extend(known.unwrap_or(["{", piece]));
    }
    *text = done;
}

fn items<'a>(object: &'a mut Value, field: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tries every variable at every place.
    fn substitute_slowly(mut rest: &str, variables: &Labels) -> String {
        let mut done = String::new();
        while let Some(first) = rest.chars().next() {
            match variables.iter().find(|(name, _)| rest.starts_with(&format!("{{{name}}}"))) {
                Some((name, value)) => {
                    done.push_str(value);
                    rest = &rest[name.len() + 2..];
                }
                None => {
                    done.push(first);
                    rest = &rest[first.len_utf8()..];
                }
            }
        }
        done
    }

    #[test]
    fn substitution_agrees_with_a_scan_from_the_left() {
        const PIECES: [&str; 9] = ["{", "{", "}", "}", "A", "é", " ", "{A}", "{Aé}"];
        let (mut random, mut changes) = (fastrand::Rng::with_seed(1), 0);
        let mut draw = |most: usize| -> String {
            (0..random.usize(..=most)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
        };
        for _ in 0..5000 {
            // Values hold braces and names too, which must not be replaced in turn.
            let variables = Labels::from(["A", "Aé", "é"].map(|name| (name.to_owned(), draw(2))));
            let text = draw(10);
            let expected = substitute_slowly(&text, &variables);
            let mut value = Value::from(text.as_str());
            substitute(&mut value, &variables);
            assert_eq!(value, expected, "{text:?} with {variables:?}");
            changes += usize::from(expected != text);
        }
        assert!(changes > 1000, "only {changes} texts changed");
    }
}
