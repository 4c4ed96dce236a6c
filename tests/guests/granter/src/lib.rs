//! A policy that adopts the ConfigMap of each Stunt's name, or releases it, and grants rights that it does not hold.

use tenon_sdk::prelude::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const STUNT: Kind = Kind::new("test.example.com/v1", "Stunt");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
const ROLE: Kind = Kind::new(RBAC, "Role");
const BINDING: Kind = Kind::new(RBAC, "RoleBinding");

fn policy() -> Policy {
    Policy::new("granter", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("granter", STUNT, reconcile))
        .uses(CONFIG_MAP.can([Can::Apply, Can::Adopt]))
        .uses(ROLE.can([Can::Apply]).escalate("reader"))
        .uses(BINDING.can([Can::Apply]).bind("Role/reader").bind("ClusterRole/cluster-admin"))
}

fn reconcile(pass: &Pass, stunt: Value) -> Result<()> {
    let spec = &stunt["spec"];
    let child = pass.apply(CONFIG_MAP, &json!({"metadata": {"name": pass.name()}}))?.adopt();
    if spec["release"] == true {
        child.unowned();
    }
    if let Some(name) = spec["role"].as_str() {
        let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
        let role = pass.apply(ROLE, &json!({"metadata": {"name": name}, "rules": rules}))?;
        for (kind, name) in [("Role", name), ("ClusterRole", "cluster-admin")] {
            let reference = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name});
            pass.apply(BINDING, &json!({"metadata": {"name": name}, "roleRef": reference}))?.after(&role);
        }
    }
    Ok(())
}

tenon_sdk::export!(policy);
