//! The linker script that puts the functions which a start runs side by side.
//!
//! Linux maps a program in pieces of 64 KB, or of 512 KB where it has read that much ahead. So a fifth of the code, if
//! scattered, brings in nearly all of it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Write;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::control_plane::{ControlPlane, Extras, Server, output};

const SCRIPT: &str = "crates/pintle/start-order.ld";
/// What one trace cannot be trusted to show: code that runs before `main`, only on some processors, or as timing has it.
const UNTRACED: &str = "*aws_lc_sys*(.text .text.*_words52 .text.*RSAZ_* .text.*BN_* .text.*bn_*)
*crt1.o(.text)
*crtbegin*.o(.text)
*.crc32fast.*(.text.*)
*.parking_lot*(.text.*)
*.tokio.*(.text.*5tokio7runtime*)
*(.text.*4core4hash* .text.*core..hash..* .text.*binary_heap* .text.*thread_local* .text.*arc_swap*)
*(.text.*drop_join_handle_slow* .text.*4task3raw7dealloc*)
*(.text.*5hyper5error* .text.*std..io..error..* .text.*SocketAddrV6* .text.*Ipv6Addr*)";
/// Long enough for the server to renew its lease.
const IDLE: Duration = Duration::from_secs(12);
/// As kubeadm sets them.
const FLAGS: &str = "--client-ca-file=server.crt --enable-admission-plugins=NodeRestriction --allow-privileged=true
    --enable-bootstrap-token-auth=true --requestheader-client-ca-file=server.crt --requestheader-allowed-names=proxy
    --requestheader-username-headers=X-Remote-User --proxy-client-cert-file=server.crt
    --proxy-client-key-file=server.key --data-dir=data --advertise-address=192.0.2.1 --endpoint-reconciler-type=lease";

pub fn write(workspace: &Path) -> Result<()> {
    let map = workspace.join("target/release/pintle.map");
    let pintle =
        crate::build_pintle(workspace, "release", &[format!("-Clink-arg=-Wl,--no-demangle,-Map={}", map.display())])?;

    let scratch = tempfile::tempdir()?;
    let (traced, profile) = (scratch.path().join("traced"), scratch.path().join("profile"));
    let valgrind = "valgrind --tool=callgrind --demangle=no --compress-strings=no";
    fs::write(&traced, format!("#!/bin/sh\nexec {valgrind} --callgrind-out-file={profile:?} {pintle:?} \"$@\"\n"))?;
    fs::set_permissions(&traced, Permissions::from_mode(0o700))?;

    let mut plane = ControlPlane::start_with(Server::With(&traced, FLAGS), &Extras::default())?;
    let issue = "req -x509 -CA server.crt -CAkey server.key -key server.key -subj /CN=client -out client.crt";
    plane.run(Path::new("openssl"), issue)?;
    for caller in ["--http2", "--http1.1", "--http1.1 --cert client.crt --key server.key"] {
        output(plane.anonymous_curl("/livez").args(caller.split(' ')))?;
    }
    std::thread::sleep(IDLE);
    // A signal that ends it at once keeps the shutdown out of the profile.
    plane.end_server_with("USR1")?;
    let server = symbols_in(&profile)?;
    output(Command::new(&traced).args(["up", "--ephemeral", "--", "true"]))?;
    let up = symbols_in(&profile)?;

    let (map, mut script) = (fs::read_to_string(map)?, String::new());
    let mut sections = sections_in(&map);
    ensure!(!sections.is_empty(), "the program was not linked by lld");
    writeln!(script, "/* Written by `cargo xtask start-order`. A line that matches nothing does no harm. */")?;
    writeln!(script, "SECTIONS {{\n.plt : {{ *(.plt) }}\n.text.start : {{\n{UNTRACED}")?;
    for symbols in [server, up] {
        let is_called = |section: &mut Section| section.symbols.iter().any(|symbol| symbols.contains(*symbol));
        let mut called = BTreeMap::<_, Vec<_>>::new();
        sections.extract_if(.., is_called).for_each(|it| called.entry(it.file).or_default().push(it.stem));
        for (file, stems) in called {
            let uncalled = sections.iter().filter(|it| it.file == file || file == "*").map(|it| it.stem).collect();
            let patterns = BTreeSet::from_iter(stems.iter().map(|stem| format!(" {}*\n", prefix(stem, &uncalled))));
            writeln!(script, "{file}(\n{})", String::from_iter(patterns))?;
        }
    }
    writeln!(script, "}}\n}} INSERT BEFORE .text;")?;
    Ok(fs::write(workspace.join(SCRIPT), script)?)
}

fn symbols_in(profile: &Path) -> Result<HashSet<String>> {
    let text = fs::read_to_string(profile)?;
    // A quote and a number mark a recursive call.
    let names = text.lines().filter_map(|line| line.strip_prefix("fn=")?.split('\'').next());
    let names: HashSet<_> = names.map(str::to_owned).collect();
    ensure!(names.contains("main"), "the program has no symbols");
    Ok(names)
}

/// A function, as the linker is given it.
#[derive(Debug, PartialEq)]
struct Section<'a> {
    /// A pattern for its object file. That tells apart the instances of a generic function, at least by crate.
    file: String,
    /// Its name without the hash, which no two builds share.
    stem: &'a str,
    /// Functions with the same code share a section.
    symbols: Vec<&'a str>,
}

/// Reads lld's map, in which `FILE:(SECTION)` is followed by a line for each symbol.
fn sections_in(map: &str) -> Vec<Section<'_>> {
    let mut sections: Vec<Section> = Vec::new();
    for entry in map.lines().filter_map(|line| line.split_whitespace().last()) {
        let Some((path, name)) = entry.strip_suffix(')').and_then(|it| it.rsplit_once(":(")) else {
            sections.last_mut().into_iter().for_each(|section| section.symbols.push(entry));
            continue;
        };
        let unit = path.split_once("-cgu.").and_then(|(before, _)| before.rsplit('.').nth(1));
        let path = name.rsplit_once("17h").filter(|_| name.contains("._ZN"));
        let stem = &name[..path.map_or(name.len(), |(path, _)| path.len() + "17h".len())];
        sections.push(Section { file: unit.map_or("*".into(), |it| format!("*.{it}.*")), stem, symbols: Vec::new() });
    }
    // Assembly has one section for many functions, and which of those run depends on the processor.
    sections.retain(|section| section.stem.starts_with(".text."));
    sections
}

/// The shortest that covers none of the `uncalled`, so that a new function goes with its neighbours.
fn prefix<'a>(stem: &'a str, uncalled: &BTreeSet<&'a str>) -> &'a str {
    const SHORTEST: usize = 18;
    let neighbours = uncalled.range(..stem).next_back().into_iter().chain(uncalled.range(stem..).next());
    let shared = neighbours.map(|other| other.bytes().zip(stem.bytes()).take_while(|(a, b)| a == b).count());
    &stem[..(shared.max().unwrap_or(0) + 1).max(SHORTEST).min(stem.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_known_by_its_crate_and_its_name_without_the_hash() {
        let map = "10 10 30 16 .text
            10 10 10 16 /deps/pintle-1f.tokio-2e.tokio.3d-cgu.0.rcgu.o.rcgu.o:(.text._ZN5tokio4poll17h4cE.llvm.5)
            10 10 10  1     _ZN5tokio4poll17h4cE.llvm.5
            10 10 10  1     _ZN5tokio4wake17h6aE
            20 20 10 16 /libsqlite.rlib(7b-sqlite3.o):(.text.sqlite3_open)
            20 20 10  1     sqlite3_open
            30 30 10 16 /libaws.rlib(8c-aes.o):(.text)
            30 30 10  1     aes_encrypt";
        let symbols = vec!["_ZN5tokio4poll17h4cE.llvm.5", "_ZN5tokio4wake17h6aE"];
        let rust = Section { file: "*.tokio.*".into(), stem: ".text._ZN5tokio4poll17h", symbols };
        let c = Section { file: "*".into(), stem: ".text.sqlite3_open", symbols: vec!["sqlite3_open"] };
        assert_eq!(sections_in(map), [rust, c]);
    }

    #[test]
    fn a_prefix_stops_where_it_parts_from_what_was_not_called() {
        let uncalled = [".text._ZN5store4open17h", ".text._ZN5store6backed17h"].into();
        let called = [".text._ZN5store4open17h", ".text._ZN5store6backup4read17h", ".text.main"];
        let expected = [".text._ZN5store4open17h", ".text._ZN5store6backu", ".text.main"];
        assert_eq!(called.map(|stem| prefix(stem, &uncalled)), expected);
    }
}
