//! What the program needs around it in an otherwise empty image.

use std::{path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{image::USER, tree::Tree};

/// Before version 2.34, glibc loads these to resolve a name.
const RESOLVERS: [&str; 3] = ["libnss_dns.so.2", "libnss_files.so.2", "libresolv.so.2"];

pub(crate) fn of(program: &Path) -> Result<Tree> {
    let mut tree = Tree::default();
    copy_libraries(&mut tree, program)?;
    tree.file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
    tree.file("/etc/passwd", format!("tenon:x:{USER}:{USER}::/tmp:/sbin/nologin\n"));
    tree.file("/etc/group", format!("tenon:x:{USER}:\n"));
    tree.file("/etc/ssl/certs/ca-certificates.crt", authorities());
    tree.directory("/tmp", 0o1777);
    Ok(tree)
}

fn copy_libraries(tree: &mut Tree, program: &Path) -> Result<()> {
    let output = Command::new("ldd").arg(program).output().context("cannot run ldd")?;
    let listing = String::from_utf8_lossy(&output.stdout);
    ensure!(
        output.status.success(),
        "ldd {}: {}",
        program.display(),
        String::from_utf8_lossy(&output.stderr)
    );
    for (path, from) in placed(&listing)? {
        tree.copy_program(&path, Path::new(from))?;
        let Some(dir) = from.strip_suffix("/libc.so.6") else { continue };
        for resolver in RESOLVERS.map(|name| format!("{dir}/{name}")) {
            if Path::new(&resolver).exists() {
                tree.copy_program(&resolver, Path::new(&resolver))?;
            }
        }
    }
    Ok(())
}

/// Where each file in ldd's listing goes, and where it is. The loader keeps its path. The libraries go beside
/// libc, where the loader looks even without a cache.
fn placed(listing: &str) -> Result<Vec<(String, &str)>> {
    let mut files = Vec::new();
    for line in listing.lines().map(str::trim) {
        ensure!(!line.ends_with("not found"), "ldd says: {line}");
        let line = line.rsplit_once(" (").map_or(line, |(start, _address)| start);
        files.push(line.split_once(" => ").unwrap_or((line, line)));
    }
    files.retain(|(_, from)| from.starts_with('/'));
    let dir = files.iter().find_map(|(_, from)| from.strip_suffix("/libc.so.6")).unwrap_or("/lib");
    let place = |name: &str| if name.starts_with('/') { name.into() } else { format!("{dir}/{name}") };
    Ok(files.iter().map(|(name, from)| (place(name), *from)).collect())
}

/// Mozilla's roots. The building machine's own bundle could hold private authorities.
fn authorities() -> String {
    let mut pem = String::new();
    for certificate in webpki_root_certs::TLS_SERVER_ROOT_CERTS {
        pem += "-----BEGIN CERTIFICATE-----\n";
        for line in certificate.chunks(48) {
            pem += &(BASE64_STANDARD.encode(line) + "\n");
        }
        pem += "-----END CERTIFICATE-----\n";
    }
    pem
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_go_beside_libc_and_a_missing_one_is_an_error() {
        let listing = "\tlinux-vdso.so.1 (0x1)\n\tlibgcc_s.so.1 => /opt/my tools/libgcc_s.so.1 (0x2)\n\
                       \tlibc.so.6 => /usr/lib/libc.so.6 (0x3)\n\t/lib64/ld.so.2 => /usr/lib64/ld.so.2 (0x4)\n";
        let expected = [
            ("/usr/lib/libgcc_s.so.1".into(), "/opt/my tools/libgcc_s.so.1"),
            ("/usr/lib/libc.so.6".into(), "/usr/lib/libc.so.6"),
            ("/lib64/ld.so.2".into(), "/usr/lib64/ld.so.2"),
        ];
        assert_eq!(placed(listing).unwrap(), expected);
        assert!(placed("\tlibz.so.1 => not found\n").unwrap_err().to_string().contains("libz.so.1"));
    }
}
