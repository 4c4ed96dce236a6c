//! The files that NiFi and ZooKeeper are configured with. Timeouts and heartbeats keep NiFi's defaults.

use std::{fs, path::Path, process::Command};

use anyhow::Result;
use tenon_tests::nifi::Authority;

use super::{Nifi, PASSWORD, PORT, USER};
use crate::{
    network::{HUB, NODES, address},
    program,
    release::{Release, write},
};

const LOGGING: &str = r#"<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{HH:mm:ss.SSS} %-5level %logger{0}: %msg%n%ex{3}</pattern></encoder>
  </appender>
  <logger name="org.apache.nifi" level="INFO"/>
  <root level="WARN"><appender-ref ref="out"/></root>
</configuration>"#;

/// A provider or an authorizer, as NiFi's XML files all describe them.
fn plugin(tag: &str, (id_tag, id): (&str, &str), class: &str, properties: &[(&str, &str)]) -> String {
    let properties: String = properties
        .iter()
        .map(|(name, value)| format!(r#"<property name="{name}">{value}</property>"#))
        .collect();
    format!("<{tag}><{id_tag}>{id}</{id_tag}><class>{class}</class>{properties}</{tag}>")
}

impl Nifi {
    /// Writes what all nodes share.
    pub(super) fn configure(&self) -> Result<()> {
        let file = |name: &str, text: &str| write(&self.dir.path().join(name), text);
        let hosts: String = NODES.map(|id| format!("{} {}\n", address(id), self.host(id))).collect();
        let machine = fs::read_to_string("/proc/sys/kernel/hostname")?;
        file("hosts", &format!("{hosts}127.0.0.1 localhost {machine}"))?;
        file("logback.xml", LOGGING)?;
        file(
            "zookeeper/zoo.cfg",
            &format!(
                "dataDir=data\nforceSync=no\nclientPortAddress={HUB}\nclientPort=2181\nadmin.enableServer=false\n"
            ),
        )?;

        let local = plugin(
            "local-provider",
            ("id", "local"),
            "org.apache.nifi.controller.state.providers.local.WriteAheadLocalStateProvider",
            &[("Directory", "disk/state")],
        );
        let shared = plugin(
            "cluster-provider",
            ("id", "zookeeper"),
            "org.apache.nifi.controller.state.providers.zookeeper.ZooKeeperStateProvider",
            &[
                ("Connect String", &format!("{HUB}:2181")),
                ("Root Node", "/nifi"),
                ("Session Timeout", "10 seconds"),
                ("Access Control", "Open"),
            ],
        );
        file("state.xml", &format!("<stateManagement>{local}{shared}</stateManagement>"))?;
        self.authority.as_ref().map_or(Ok(()), |authority| self.configure_security(authority))
    }

    /// Whoever has a certificate from the authority, or the one account's password, may do anything.
    fn configure_security(&self, authority: &Authority) -> Result<()> {
        let dir = self.dir.path();
        let (certificate, key) = authority.issue(&Vec::from_iter(NODES.map(|id| self.host(id))))?;
        fs::write(dir.join("ca.crt"), authority.pem())?;
        fs::write(dir.join("node.crt"), certificate.pem())?;
        fs::write(dir.join("node.key"), key.serialize_der())?;
        let mut java = Command::new(self.release.tool("java")?);
        program::run(
            java.arg("-cp")
                .arg(self.release.path("classes")?)
                .args(["tenon.Stores", PASSWORD])
                .current_dir(dir),
        )?;

        let login = plugin(
            "provider",
            ("identifier", "account"),
            "tenon.Account",
            &[("User", USER), ("Password", PASSWORD)],
        );
        write(&dir.join("logins.xml"), &format!("<loginIdentityProviders>{login}</loginIdentityProviders>"))?;
        let all = plugin("authorizer", ("identifier", "all"), "tenon.Rights", &[]);
        write(&dir.join("authorizers.xml"), &format!("<authorizers>{all}</authorizers>"))
    }

    /// Writes a node's own files. All that a claim would hold is under `disk`.
    pub(super) fn configure_node(&self, id: i32, home: &Path) -> Result<()> {
        let (host, lib, is_secure) = (self.host(id), self.release.path("lib")?, self.is_secure());
        let scheme = self.scheme();
        let flow = if self.release == Release::One { "xml" } else { "json" };
        let mut properties = format!(
            "cluster.flow.election.max.candidates=1
             cluster.flow.election.max.wait.time=5 secs
             cluster.is.node=true
             cluster.load.balance.host={host}
             cluster.node.address={host}
             cluster.node.protocol.port=6007
             cluster.protocol.is.secure={is_secure}
             content.repository.archive.enabled=false
             content.repository.directory.default=disk/content
             database.directory=./disk/database
             flow.configuration.file=disk/flow.{flow}.gz
             flow.configuration.json.file=disk/flow.json.gz
             flowcontroller.autoResumeState=true
             flowcontroller.graceful.shutdown.period=10 sec
             flowfile.repository.directory=disk/flowfiles
             flowservice.writedelay.interval=500 ms
             nar.library.autoload.directory=extensions
             nar.library.directory=lib
             provenance.repository.buffer.size=100
             provenance.repository.implementation=org.apache.nifi.provenance.VolatileProvenanceRepository
             remote.input.http.enabled=false
             remote.input.secure=false
             sensitive.props.algorithm=NIFI_PBKDF2_AES_GCM_256
             sensitive.props.key={PASSWORD}
             state.management.configuration.file=../state.xml
             state.management.provider.cluster=zookeeper
             state.management.provider.local=local
             web.{scheme}.host={host}
             web.{scheme}.port={PORT}
             zookeeper.connect.string={HUB}:2181
             zookeeper.connect.timeout=10 secs
             zookeeper.session.timeout=10 secs"
        );
        if is_secure {
            properties += &format!(
                "
                 authorizer.configuration.file=../authorizers.xml
                 login.identity.provider.configuration.file=../logins.xml
                 security.keyPasswd={PASSWORD}
                 security.keystore=../keystore.p12
                 security.keystorePasswd={PASSWORD}
                 security.keystoreType=PKCS12
                 security.truststore=../truststore.p12
                 security.truststorePasswd={PASSWORD}
                 security.truststoreType=PKCS12
                 security.user.authorizer=all
                 security.user.login.identity.provider=account"
            );
        }
        let properties: String = properties.lines().map(|line| format!("nifi.{}\n", line.trim())).collect();
        write(&home.join("conf/nifi.properties"), &properties)?;
        write(&home.join("conf/bootstrap.conf"), "")?;
        ["disk", "docs", "extensions"].iter().try_for_each(|name| fs::create_dir_all(home.join(name)))?;
        if !home.join("lib").exists() {
            std::os::unix::fs::symlink(lib, home.join("lib"))?;
        }
        Ok(())
    }
}
