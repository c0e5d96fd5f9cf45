//! Links a release build so that a start touches few of its pages, where the toolchain can.

use std::env;
use std::io::Result;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=start-order.ld");
    if variable("PROFILE") != "release" || variable("HOST") != variable("TARGET") {
        return Ok(());
    }
    let order = Path::new(&variable("CARGO_MANIFEST_DIR")).join("start-order.ld");
    // Packed, the relocations take a fiftieth of the room.
    for argument in [format!("-T{}", order.display()), "-Wl,-z,pack-relative-relocs".to_owned()] {
        if works(&argument)? {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Whether an empty program links with `argument`, and runs. Some linkers and C libraries know neither.
fn works(argument: &str) -> Result<bool> {
    let program = PathBuf::from(variable("OUT_DIR")).join("probe");
    let source = program.with_extension("rs");
    std::fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(["-Dlinker-messages", &format!("-Clink-arg={argument}")]).arg(source).arg("-o").arg(&program);
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    Ok(succeeds(&mut rustc) && succeeds(&mut Command::new(program)))
}
