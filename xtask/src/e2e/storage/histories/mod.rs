//! Records what concurrent clients see of real servers under faults, and checks it against a model.

mod api;
mod check;
mod embedded;
mod history;
mod on_etcd;
mod relay;
mod traffic;
mod watcher;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use self::embedded::{Embedded, OnBadDisk};
use self::history::{Answer, History};
use self::on_etcd::OnEtcd;
use self::traffic::Traffic;
use super::Programs;
use crate::control_plane::ControlPlane;

/// Checks what clients see of Pintle under faults against a model.
#[derive(Parser)]
#[command(name = "cargo xtask histories")]
struct Options {
    #[arg(long, value_enum, default_value = "embedded")]
    store: Store,
    /// How many faults there are, of each kind in turn
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    faults: u32,
    /// In place of those, kill the server this many times
    #[arg(long, conflicts_with = "faults", value_parser = clap::value_parser!(u32).range(1..))]
    kills: Option<u32>,
    /// Chooses the requests and the faults, but not how they interleave
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// A build of Pintle [default: the debug build of this checkout]
    #[arg(long, value_name = "FILE")]
    pintle: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Store {
    /// Kills and restarts
    Embedded,
    /// The embedded store on a simulated disk: power cuts, failed syncs and writes, and no room. Needs FUSE
    Disk,
    /// Three members: lost and frozen ones, cut and stalled connections, kills and restarts
    Etcd,
}

/// Its name in the report, and what inflicts it and then ends it.
type Fault<S> = (&'static str, fn(&mut S, &mut StdRng) -> Result<()>);

/// Servers, and what can go wrong for them.
trait Scene: Sized + 'static {
    /// How long a past revision is sure to stay readable.
    const RETENTION: Duration;
    const FAULTS: &[Fault<Self>];

    fn servers(&self) -> &[ControlPlane];
}

fn kill(server: &mut ControlPlane) -> Result<()> {
    server.restart_server()
}

fn restart(server: &mut ControlPlane) -> Result<()> {
    server.terminate_server()?;
    server.start_server()
}

pub fn run(workspace: &Path, arguments: &[String]) -> Result<()> {
    let options = Options::parse_from(arguments);
    let pintle = options.pintle.clone().map_or_else(|| crate::build_pintle(workspace, "dev", &[]), Ok)?;
    options.run(&pintle, || Programs::install(workspace, &pintle))
}

/// A short run, with a fixed seed.
pub fn quick(programs: &Programs, store: Store, faults: u32) -> Result<()> {
    Options { store, faults, kills: None, seed: 1, pintle: None }.run(&programs.pintle, || Ok(programs.clone()))
}

impl Options {
    fn run(&self, pintle: &Path, programs: impl FnOnce() -> Result<Programs>) -> Result<()> {
        match self.store {
            Store::Embedded => self.play(Embedded::start(pintle)?),
            Store::Disk => self.play(OnBadDisk::start(pintle, self.seed)?),
            Store::Etcd => self.play(OnEtcd::start(&programs()?)?),
        }
    }

    fn play<S: Scene>(&self, mut scene: S) -> Result<()> {
        let kinds: Vec<_> = S::FAULTS.iter().filter(|(name, _)| self.kills.is_none() || *name == "kills").collect();
        ensure!(!kinds.is_empty(), "--kills is not for this store; use --faults");
        let (random, mut counts) = (&mut StdRng::seed_from_u64(self.seed), BTreeMap::<_, usize>::new());
        let mut traffic = Traffic::start(scene.servers(), random)?;
        traffic.advance(20)?;
        for (name, inflict) in kinds.into_iter().cycle().take(self.kills.unwrap_or(self.faults) as usize) {
            *counts.entry(*name).or_default() += 1;
            let writes = random.random_range(1..150) / scene.servers().len() + 1;
            let survived = inflict(&mut scene, random).and_then(|()| traffic.advance(writes));
            survived.with_context(|| format!("in the last of the {name}, after {counts:?}"))?;
        }
        let history = traffic.finish()?;
        let unacknowledged = check::check(&history, S::RETENTION).with_context(|| match save(&history) {
            Ok(path) => format!("the history in {path:?} is wrong"),
            Err(error) => format!("the history is wrong, and cannot be saved ({error})"),
        })?;
        let faults: Vec<_> = counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
        println!("{}\n{}", faults.join(", "), summary(&history, unacknowledged));
        Ok(())
    }
}

fn summary(History { operations, watches }: &History, unacknowledged: usize) -> String {
    let count = |is_meant: fn(&history::Operation) -> bool| operations.iter().filter(|it| is_meant(it)).count();
    format!(
        "{} answers; {} writes acknowledged, {} refused, {unacknowledged} done without an answer; {} lists; \
         {} events in {} watches, and {} watches expired",
        count(|it| it.answer != Answer::Unknown),
        count(|it| it.is_acknowledged_write()),
        count(|it| it.request.is_write() && it.answer == Answer::Refused),
        count(|it| matches!(it.answer, Answer::List(..))),
        watches.iter().map(|watch| watch.events.len()).sum::<usize>(),
        watches.iter().filter(|watch| !watch.events.is_empty()).count(),
        watches.iter().filter(|watch| watch.expired.is_some()).count(),
    )
}

fn save(history: &History) -> Result<PathBuf> {
    let (file, path) = tempfile::Builder::new().prefix("history-").suffix(".txt").tempfile()?.keep()?;
    let mut file = std::io::BufWriter::new(file);
    history.operations.iter().try_for_each(|operation| writeln!(file, "{operation:?}"))?;
    history.watches.iter().try_for_each(|watch| writeln!(file, "{watch:?}"))?;
    file.flush()?;
    Ok(path)
}
