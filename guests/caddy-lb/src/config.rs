//! What a Service and its Pods look like in Caddy's configuration.

use std::net::{IpAddr, SocketAddr};

use tenon_sdk::{
    consist::Pod,
    k8s::{api::core::v1::Service, apimachinery::pkg::util::intstr::IntOrString},
    prelude::*,
};

pub(crate) const LISTEN_PORT: &str = "tenon.dev/listen-port";
/// Where a listener has its upstreams, both as a JSON pointer and as a path in the admin API.
pub(crate) const UPSTREAMS: &str = "/routes/0/handle/0/upstreams";
/// Caddy closes every WebSocket this long after any change to its configuration, whichever upstream it leads to. It has
/// no value for "never", so this is a century.
const STREAM_CLOSE_DELAY: &str = "876000h";

/// No Kubernetes name has an underscore, so no two Services share this.
pub(crate) fn server_name(service: &Key) -> String {
    format!("k8s_{}_{}", service.namespace.as_deref().unwrap_or_default(), service.name)
}

pub(crate) fn listen_port(service: &Service) -> Option<&str> {
    service.metadata.annotations.as_ref()?.get(LISTEN_PORT).map(String::as_str)
}

/// A Service's listener, with no upstreams.
pub(crate) fn listener(service: &Service, bind: IpAddr) -> Result<Value> {
    let text = listen_port(service).unwrap_or_default();
    let port = text.parse().ok().filter(|port| *port != 0);
    let port = port
        .with_context(|| format!("the annotation {LISTEN_PORT} is {text:?}, not a port from 1 to 65535"))?;
    Ok(json!({
        "@id": format!("k8s-owner_{}", service.metadata.uid.as_deref().unwrap_or_default()),
        "listen": [SocketAddr::new(bind, port)],
        "automatic_https": {"disable": true},
        "protocols": ["h1"],
        "routes": [{"handle": [{
            "handler": "reverse_proxy",
            "load_balancing": {"selection_policy": {"policy": "round_robin"}},
            "stream_close_delay": STREAM_CLOSE_DELAY,
            "upstreams": [],
        }]}],
    }))
}

pub(crate) fn upstreams(listener: &Value) -> &[Value] {
    listener.pointer(UPSTREAMS).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

pub(crate) fn with_upstreams(mut listener: Value, upstreams: &[Value]) -> Value {
    if let Some(place) = listener.pointer_mut(UPSTREAMS) {
        *place = upstreams.into();
    }
    listener
}

pub(crate) fn upstream(server: &str, pod: &str, dial: &str) -> Value {
    json!({"@id": format!("{server}_{}", pod.replace('#', "_")), "dial": dial})
}

pub(crate) fn dial_of(upstream: &Value) -> &str {
    upstream["dial"].as_str().unwrap_or_default()
}

/// The name of an upstream's Pod. One that someone else added gets an ID that no Pod can have.
pub(crate) fn id_of(server: &str, upstream: &Value) -> String {
    let pod = upstream["@id"].as_str().and_then(|id| id.strip_prefix(server)?.strip_prefix('_'));
    match pod.filter(|pod| !pod.is_empty()) {
        Some(pod) => pod.replacen('_', "#", 1),
        None => format!("<{}>", dial_of(upstream)),
    }
}

/// Where a Pod serves the Service's first TCP port. `None` if it has no address, or no port of that name.
pub(crate) fn address(service: &Service, pod: &Pod) -> Result<Option<SocketAddr>> {
    let mut ports = service.spec.iter().flat_map(|spec| spec.ports.iter().flatten());
    let first = ports.find(|port| port.protocol.as_deref().is_none_or(|protocol| protocol == "TCP"));
    let first = first.context("spec.ports has no TCP port")?;
    let port = match &first.target_port {
        Some(IntOrString::String(name)) => pod.port(name, "TCP"),
        None | Some(IntOrString::Int(0)) => first.port.try_into().ok(),
        Some(IntOrString::Int(number)) => (*number).try_into().ok(),
    };
    Ok(pod.ip.zip(port).map(SocketAddr::from))
}

/// Whether any proxy in this part of the configuration, however deep, sends to `address`.
pub(crate) fn dials(config: &Value, address: &str) -> bool {
    match config {
        Value::Object(members) => {
            config["dial"] == address || members.values().any(|inner| dials(inner, address))
        }
        Value::Array(items) => items.iter().any(|inner| dials(inner, address)),
        _ => false,
    }
}
