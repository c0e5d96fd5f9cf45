//! The linker script that puts the functions which a start runs side by side.
//!
//! Linux reads and maps a program 64 KB at a time, so a fifth of the code, if scattered, brings in nearly all of it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Write;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, SymbolKind};

use crate::control_plane::{ControlPlane, Extras, Server, output};

const SCRIPT: &str = "crates/pintle/start-order.ld";
/// Long enough for the server to renew its lease.
const IDLE: Duration = Duration::from_secs(12);
/// As kubeadm sets them.
const FLAGS: &str = "--client-ca-file=server.crt --enable-admission-plugins=NodeRestriction --allow-privileged=true
    --enable-bootstrap-token-auth=true --requestheader-client-ca-file=server.crt --requestheader-allowed-names=proxy
    --requestheader-username-headers=X-Remote-User --proxy-client-cert-file=server.crt
    --proxy-client-key-file=server.key --data-dir=data --advertise-address=192.0.2.1 --endpoint-reconciler-type=lease";

pub fn write(workspace: &Path, pintle: &Path) -> Result<()> {
    let (scratch, pintle) = (tempfile::tempdir()?, pintle.canonicalize()?);
    let (traced, profile) = (scratch.path().join("traced"), scratch.path().join("profile"));
    let valgrind = "valgrind --tool=callgrind --demangle=no --compress-strings=no";
    fs::write(&traced, format!("#!/bin/sh\nexec {valgrind} --callgrind-out-file={profile:?} {pintle:?} \"$@\"\n"))?;
    fs::set_permissions(&traced, Permissions::from_mode(0o700))?;

    let mut plane = ControlPlane::start_with(Server::With(&traced, FLAGS), &Extras::default())?;
    output(plane.curl("/livez").args(["--http1.1", "--cert", "server.crt", "--key", "server.key"]))?;
    std::thread::sleep(IDLE);
    // A signal that ends it at once keeps the shutdown out of the profile.
    plane.end_server_with("USR1")?;
    let server = symbols_in(&profile)?;
    output(Command::new(&traced).args(["up", "--ephemeral", "--", "true"]))?;
    let up = &symbols_in(&profile)? - &server;

    let (program, mut script) = (fs::read(&pintle)?, String::new());
    writeln!(script, "/* Written by `cargo xtask start-order`. A line that matches nothing does no harm. */")?;
    writeln!(script, "SECTIONS {{\n.text.start : {{")?;
    let functions = functions_of(&program)?;
    for symbols in [server, up] {
        let (called, uncalled): (Vec<_>, Vec<_>) = functions.iter().partition(|it| symbols.contains(it.symbol));
        let (uncalled, mut by_file) = (uncalled.iter().map(|it| it.stem).collect(), BTreeMap::<_, BTreeSet<_>>::new());
        for Function { stem, file, .. } in called {
            by_file.entry(file).or_default().insert(format!(" .text*.{}*\n", prefix(stem, &uncalled)));
        }
        for (file, patterns) in by_file {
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

struct Function<'a> {
    symbol: &'a str,
    /// The symbol without its hash, which no two builds share.
    stem: &'a str,
    /// A pattern for its object file. That tells apart the instances of a generic function, at least by crate.
    file: String,
}

fn functions_of(program: &[u8]) -> Result<Vec<Function<'_>>> {
    let (mut functions, mut source) = (Vec::new(), "");
    for entry in ElfFile64::<Endianness>::parse(program)?.symbols() {
        let symbol = entry.name()?;
        match entry.kind() {
            SymbolKind::File => source = symbol,
            SymbolKind::Text if entry.is_definition() => {
                let unit = source.split_once('.').filter(|(_, rest)| entry.is_local() && rest.contains("-cgu."));
                let path = symbol.rsplit_once("17h").filter(|_| symbol.starts_with("_ZN"));
                let stem = &symbol[..path.map_or(symbol.len(), |(path, _)| path.len() + "17h".len())];
                functions.push(Function { symbol, stem, file: unit.map_or("*".into(), |(it, _)| format!("*.{it}.*")) });
            }
            _ => {}
        }
    }
    Ok(functions)
}

/// The shortest that covers none of the `uncalled`, so that a new function goes with its neighbours.
fn prefix<'a>(stem: &'a str, uncalled: &BTreeSet<&'a str>) -> &'a str {
    const SHORTEST: usize = 12;
    let neighbours = uncalled.range(..stem).next_back().into_iter().chain(uncalled.range(stem..).next());
    let shared = neighbours.map(|other| other.bytes().zip(stem.bytes()).take_while(|(a, b)| a == b).count());
    &stem[..(shared.max().unwrap_or(0) + 1).max(SHORTEST).min(stem.len())]
}

#[test]
fn a_prefix_stops_where_it_parts_from_what_was_not_called() {
    let uncalled = ["_ZN5store4open17h", "_ZN5store6backed17h", "mainly"].into();
    let prefixes = ["_ZN5store4open17h", "_ZN5store6backup4read17h", "main"].map(|stem| prefix(stem, &uncalled));
    assert_eq!(prefixes, ["_ZN5store4open17h", "_ZN5store6backu", "main"]);
}
