//! Choosing a Task's branches from how its Pod ended.

use serde::{Deserialize, Serialize};
use tenon_sdk::{anyhow::anyhow, prelude::*};

use super::NodePass;
use crate::{
    api::{BranchResult, BranchesStatus},
    events,
    expression::{Evaluator, Outcome},
    kinds::POD,
    pod::Pod,
    problem::Problem,
};

/// How much of the start of the log expressions see.
const LOG_BYTES: u32 = 64 << 10;
/// How much of that goes into the node's status.
const CONTEXT_BYTES: usize = 1 << 10;
/// Stands in for the exit code of a container that never had one.
const NO_EXIT_CODE: i32 = -1;
/// A kubelet that has removed a container or its log answers with success, and one of these in place of the log.
const KUBELET_ERRORS: [&str; 3] = [
    "unable to retrieve container logs for ",
    "failed to try resolving symlinks in path \"",
    "failed to open log file \"/var/log/pods/",
];

/// A Pod's result, as `conditionalBranchesStatus.context` keeps it.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    exit_code: i32,
    /// Absent while the log could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    stdout: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    stdout_truncated: bool,
}

impl Record {
    fn of(run: &NodePass<'_>) -> Option<Self> {
        serde_json::from_str(run.status.conditional_branches_status.as_ref()?.context.first()?).ok()
    }

    fn whole_stdout(&self) -> Option<String> {
        self.stdout.clone().filter(|_| !self.stdout_truncated)
    }

    fn set_stdout(&mut self, stdout: &str) {
        self.stdout = Some(stdout[..stdout.floor_char_boundary(CONTEXT_BYTES)].into());
        self.stdout_truncated = stdout.len() > CONTEXT_BYTES;
    }
}

/// Records the result of a Pod that has ended, and evaluates every branch.
pub(super) fn decide(run: &mut NodePass<'_>, pod: &Pod, container: &str) -> Result<(), Problem> {
    let name = &pod.metadata.name;
    let mut record = Record::of(run).unwrap_or_else(|| {
        run.notices.push(events::pod_completed(name));
        let exit_code = pod.exit_code(container);
        // A container that never ended has no log to wait for.
        let stdout = exit_code.is_none().then(String::new);
        Record { exit_code: exit_code.unwrap_or(NO_EXIT_CODE), stdout, stdout_truncated: false }
    });
    let stdout = record.whole_stdout().map(Ok).unwrap_or_else(|| {
        let (stdout, is_cut) = read_log(run.pass, name, container)?;
        if is_cut && record.stdout.is_none() {
            run.notices.push(events::log_truncated(name, LOG_BYTES));
        }
        record.set_stdout(&stdout);
        Ok::<_, String>(stdout)
    });

    let Some(cause) = evaluate(run, &record, stdout.as_deref().ok()) else { return Ok(()) };
    match stdout {
        Ok(_) => run.stall("InvalidExpression", &cause),
        Err(_) if pod.metadata.is_terminating() => stall_without_log(run, &cause),
        Err(error) => {
            run.stall("TaskLogUnavailable", &format!("{cause} (log of Pod {name}: {error})"));
            return Err(anyhow!("cannot read the log of Pod {name}: {error}").into());
        }
    }
    Ok(())
}

/// Evaluates every branch from what was recorded of a Pod that is gone.
pub(super) fn decide_without_pod(run: &mut NodePass<'_>) {
    let Some(record) = Record::of(run) else {
        return run.stall("TaskPodGone", "its Pod was removed before giving a result, and is not run again");
    };
    let stdout = record.whole_stdout();
    match evaluate(run, &record, stdout.as_deref()) {
        Some(cause) if stdout.is_some() => run.stall("InvalidExpression", &cause),
        Some(cause) => stall_without_log(run, &cause),
        None => {}
    }
}

fn stall_without_log(run: &mut NodePass<'_>, cause: &str) {
    run.stall("TaskPodGone", &format!("{cause} (its Pod was removed with its log, and is not run again)"));
}

/// The start of the log without surrounding white space, and whether there is more.
fn read_log(pass: &Pass, pod: &str, container: &str) -> Result<(String, bool), String> {
    let log = pass.pod_log(POD, pod, container, LOG_BYTES + 1).map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&log[..log.len().min(LOG_BYTES as usize)]);
    if !text.contains('\n') && KUBELET_ERRORS.iter().any(|start| text.starts_with(start)) {
        return Err(text[..text.floor_char_boundary(CONTEXT_BYTES)].into());
    }
    Ok((text.trim().into(), log.len() > LOG_BYTES as usize))
}

/// Puts the record and each branch's result into the status. Says why the first branch without a result has none.
fn evaluate(run: &mut NodePass<'_>, record: &Record, stdout: Option<&str>) -> Option<String> {
    let mut evaluator = Evaluator::new(Outcome { exit_code: record.exit_code, stdout });
    let (mut branches, mut first_error) = (Vec::new(), None);
    for (index, branch) in run.node.spec.conditional_branches.iter().enumerate() {
        let result = evaluator.holds(&branch.expression);
        branches.push(BranchResult::new(&branch.target, result.as_ref().ok().copied()));
        if let Err(cause) = result {
            first_error.get_or_insert_with(|| format!("conditionalBranches[{index}].expression: {cause}"));
        }
    }
    let status = BranchesStatus { branches, context: vec![json!(record).to_string()] };
    run.notices.extend(status.selected().map(|targets| events::branches_selected(&targets)));
    run.status.conditional_branches_status = Some(status);
    first_error
}
