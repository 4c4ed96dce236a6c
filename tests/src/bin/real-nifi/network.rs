//! A network that leads nowhere, with a namespace for each node.
//!
//! The nodes need addresses of their own, because they all report one port. NiFi also listens for its peers on
//! every address that it has, which must not include the machine's.

use std::{net::Ipv4Addr, ops::RangeInclusive, path::Path, process::Command};

use anyhow::Result;

use crate::program;

/// The ids that a node can have.
pub(crate) const NODES: RangeInclusive<i32> = 1..=3;
/// The address of this process, the host and ZooKeeper.
pub(crate) const HUB: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 100);

pub(crate) fn address(id: i32) -> Ipv4Addr {
    Ipv4Addr::new(192, 0, 2, id as u8)
}

/// A program with no network, whose processes and temporary files end with it.
pub(crate) fn isolated(program: &Path) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-c"]);
    command.arg(r#"mount -t tmpfs tmpfs /run && TMPDIR=/run PATH="$PATH:/usr/sbin:/sbin" exec "$0" "$@""#);
    command.arg(program);
    command
}

/// Builds the network, in a process that is [`isolated`].
pub(crate) fn create() -> Result<()> {
    run("ip link set lo up")?;
    // With no hardware address of its own, a bridge takes that of a port, and changes it when it gets another.
    run("ip link add name hub address 02:00:00:00:00:64 up type bridge")?;
    run(&format!("ip address add {HUB}/24 dev hub"))?;
    for id in NODES {
        run(&format!("ip netns add node{id}"))?;
        run(&format!("ip link add name port{id} master hub up type veth peer name eth0 netns node{id}"))?;
        run(&format!("ip -n node{id} address add {}/24 dev eth0", address(id)))?;
        run(&format!("ip -n node{id} link set eth0 up"))?;
        run(&format!("ip -n node{id} link set lo up"))?;
    }
    Ok(())
}

/// A program at a node's address.
pub(crate) fn command_at(id: i32, program: &Path) -> Command {
    let mut command = Command::new("ip");
    command.args(["netns", "exec", &format!("node{id}")]).arg(program);
    command
}

/// Holds what a node sends to a megabit a second, or lifts that limit.
pub(crate) fn set_slow(id: i32, is_slow: bool) -> Result<()> {
    let rate = if is_slow { "1mbit burst 32k" } else { "10gbit burst 8m" };
    run(&format!("tc -n node{id} qdisc replace dev eth0 root tbf rate {rate} latency 100ms"))
}

/// Keeps one node from reaching another while `during` runs.
pub(crate) async fn cut<T>(from: i32, to: i32, during: impl Future<Output = Result<T>>) -> Result<T> {
    let route = |verb| run(&format!("ip -n node{from} route {verb} prohibit {}", address(to)));
    route("add")?;
    let outcome = during.await;
    route("delete").and(outcome)
}

fn run(line: &str) -> Result<()> {
    let (name, args) = line.split_once(' ').unwrap_or((line, ""));
    program::run(Command::new(name).args(args.split(' ')))
}
