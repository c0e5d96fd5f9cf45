//! The release tarball.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::control_plane::output;

const SHIPPED: [&str; 4] = ["LICENSE", "README.md", "docs", "packaging"];
const COMPLETIONS: [(&str, &str); 3] = [("bash", "pintle.bash"), ("zsh", "_pintle"), ("fish", "pintle.fish")];

pub fn run(workspace: &Path, pintle: Option<&str>) -> Result<()> {
    let pintle = pintle.map_or_else(|| crate::build_pintle(workspace, "release", &[]), |path| Ok(path.into()))?;
    println!("{}", pack(workspace, &pintle, &workspace.join("target"))?.display());
    Ok(())
}

pub fn pack(workspace: &Path, pintle: &Path, destination: &Path) -> Result<PathBuf> {
    let name = format!("pintle-{}-{}-{}", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH, std::env::consts::OS);
    let (staging, tarball) = (tempfile::tempdir()?, destination.join(format!("{name}.tar.gz")));
    let folder = staging.path().join(&name);
    fs::create_dir_all(folder.join("completions"))?;
    output(Command::new("strip").arg(pintle).arg("-o").arg(folder.join("pintle")))?;
    output(Command::new("cp").arg("-R").args(SHIPPED).arg(&folder).current_dir(workspace))?;
    for (shell, file) in COMPLETIONS {
        fs::write(folder.join("completions").join(file), output(Command::new(pintle).args(["completions", shell]))?)?;
    }
    output(Command::new("tar").arg("-czf").arg(&tarball).arg(&name).current_dir(staging.path()))?;
    Ok(tarball)
}
