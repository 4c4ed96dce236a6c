//! Putting a release of NiFi together from its Maven artifacts, with no extensions but the tests' own.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use clap::ValueEnum;
use tenon_tests::files;
use tenon_tools::Tool;

use crate::program::run;

/// The tests' own classes, and what each of them is to NiFi.
const CLASSES: [(&str, Option<&str>, &str); 4] = [
    ("Account", Some("authentication.LoginIdentityProvider"), include_str!("java/Account.java")),
    ("Numbers", Some("processor.Processor"), include_str!("java/Numbers.java")),
    ("Rights", Some("authorization.Authorizer"), include_str!("java/Rights.java")),
    ("Stores", None, include_str!("java/Stores.java")),
];

const UNENCRYPTED: &str = include_str!("java/Unencrypted.java");

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Release {
    #[value(name = "1.18.0")]
    One,
    #[value(name = "2.3.0")]
    Two,
}

impl Release {
    pub(crate) fn version(self) -> &'static str {
        match self {
            Self::One => "1.18.0",
            Self::Two => "2.3.0",
        }
    }

    /// A path in its installation.
    pub(crate) fn path(self, path: &str) -> Result<PathBuf> {
        Ok(files::target("nifi")?.join(self.version()).join(path))
    }

    /// `java`, or another program of the JDK that it runs on.
    pub(crate) fn tool(self, name: &str) -> Result<PathBuf> {
        let java = tenon_tools::pinned(if self == Self::One { Tool::JAVA_17 } else { Tool::JAVA_21 })?;
        Ok(java.with_file_name(name))
    }

    /// NiFi's own artifacts, which have its version, and the `group:artifact:version` of what it expects beside them.
    fn artifacts(self) -> (Vec<&'static str>, Vec<String>) {
        let (own, others, slf4j): (&[_], &[_], _) = match self {
            Self::One => (
                &["jetty-bundle"],
                &[
                    "ch.qos.logback:logback-classic:1.2.11",
                    "javax.annotation:javax.annotation-api:1.3.2",
                    "javax.servlet:javax.servlet-api:3.1.0",
                    "org.glassfish.jaxb:jaxb-runtime:2.3.5",
                ],
                "1.7.36",
            ),
            Self::Two => (
                &[
                    "jetty-nar",
                    "framework-api",
                    "nar-utils",
                    "properties",
                    "property-utils",
                    "python-framework-api",
                    "server-api",
                    "stateless-api",
                ],
                &["ch.qos.logback:logback-classic:1.5.17", "org.apache.nifi:nifi-api:2.0.0"],
                "2.0.17",
            ),
        };
        let shared = ["runtime", "framework-nar", "server-nar", "provenance-repository-nar"];
        let logging = ["slf4j-api", "jcl-over-slf4j", "jul-to-slf4j", "log4j-over-slf4j"];
        let logging = logging.map(|name| format!("org.slf4j:{name}:{slf4j}"));
        ([&shared, own].concat(), others.iter().map(ToString::to_string).chain(logging).collect())
    }

    fn pom(self) -> String {
        let (own, others) = self.artifacts();
        let own = own.iter().map(|name| format!("org.apache.nifi:nifi-{name}:{}", self.version()));
        let dependency = |coordinates: String| {
            let tags = ["groupId", "artifactId", "version"].iter().zip(coordinates.split(':'));
            let mut xml: String = tags.map(|(tag, text)| format!("<{tag}>{text}</{tag}>")).collect();
            if coordinates.contains("-nar:") || coordinates.contains("-bundle:") {
                // A NAR holds its own dependencies.
                xml += "<type>nar</type><exclusions>\
                        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>";
            }
            format!("<dependency>{xml}</dependency>\n")
        };
        format!(
            "<project><modelVersion>4.0.0</modelVersion>\
             <groupId>dev.tenon</groupId><artifactId>nifi</artifactId><version>0</version>\n\
             <dependencies>\n{}</dependencies></project>\n",
            own.chain(others).map(dependency).collect::<String>()
        )
    }

    /// Fills `lib`, and unpacks the framework's jars, which include ZooKeeper, into `framework`.
    pub(crate) fn install(self) -> Result<()> {
        let (home, stamp) = (self.path("")?, self.path("installed")?);

        let inputs = self.pom() + &CLASSES.map(|(.., source)| source).concat() + UNENCRYPTED;
        let java = self.tool("java")?;
        if fs::read_to_string(&stamp).is_ok_and(|installed| installed == inputs) {
            return Ok(());
        }
        eprintln!("installing NiFi {} into {}", self.version(), home.display());
        if home.exists() {
            fs::remove_dir_all(&home)?;
        }
        let tool =
            |name, args: &str| run(Command::new(self.tool(name)?).args(args.split(' ')).current_dir(&home));
        write(&home.join("pom.xml"), &self.pom())?;
        // A Java on `PATH` comes first, because it has the machine's certificate authorities.
        let mut path = env::var_os("PATH").unwrap_or_default();
        path.extend([":".as_ref(), java.with_file_name("").as_os_str()]);
        let mut maven = Command::new(tenon_tools::find(Tool::MAVEN)?);
        maven.args(["--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=lib"]);
        run(maven.env("PATH", path).current_dir(&home))?;

        tool("jar", &format!("--extract --file lib/nifi-framework-nar-{}.nar", self.version()))?;
        fs::rename(home.join("META-INF/bundled-dependencies"), home.join("framework"))?;
        // NiFi reads its properties with these, before it has unpacked anything.
        fs::create_dir(home.join("lib/bootstrap"))?;
        for jar in fs::read_dir(home.join("framework"))? {
            let name = jar?.file_name();
            if ["nifi-propert", "commons-lang3"].iter().any(|start| name.to_string_lossy().starts_with(start))
            {
                fs::hard_link(home.join("framework").join(&name), home.join("lib/bootstrap").join(&name))?;
            }
        }

        for (class, role, source) in CLASSES {
            write(&home.join(format!("{class}.java")), source)?;
            if let Some(role) = role {
                write(
                    &home.join(format!("classes/META-INF/services/org.apache.nifi.{role}")),
                    &format!("tenon.{class}"),
                )?;
            }
        }
        let sources = CLASSES.map(|(class, ..)| format!("{class}.java")).join(" ");
        tool("javac", &format!("-proc:none -cp lib/* -d classes {sources}"))?;
        // A NAR's own root is on its class path.
        write(&home.join("manifest"), "Nar-Group: dev.tenon\nNar-Id: tests\nNar-Version: 0\n")?;
        tool("jar", "--create --file lib/tests.nar --manifest manifest -C classes .")?;
        if self == Self::One {
            write(&home.join("Unencrypted.java"), UNENCRYPTED)?;
            for role in ["SensitivePropertyProviderFactory", "scheme.ProtectionSchemeResolver"] {
                let service =
                    format!("lib/properties/classes/META-INF/services/org.apache.nifi.properties.{role}");
                write(&home.join(service), "tenon.Unencrypted")?;
            }
            tool("javac", "-proc:none -cp lib/*:framework/* -d lib/properties/classes Unencrypted.java")?;
        }
        write(&stamp, &inputs)
    }
}

/// Writes a file, in a directory that may not exist yet.
pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}
