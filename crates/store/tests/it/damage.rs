//! A store whose files are damaged gives an error, or all that it held.

use std::fs;
use std::path::Path;

use pintle_store::{Error, Query, Result, Scope, archive};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::disk::{closed_store, edit, files};
use crate::*;

const PAGE: usize = 4096;

fn refusal(directory: &TempDir) -> String {
    Store::open(directory).err().expect("the store opened").to_string()
}

#[tokio::test]
async fn damaged_rows_are_named() {
    for (damage, message) in [
        ("UPDATE log SET object = object || 'x' WHERE revision = 3", r#""pods" "ns/b" at revision 3 is damaged"#),
        ("UPDATE log SET object = 7 WHERE revision = 2", r#""pods" "ns/a" at revision 2 is damaged"#),
        ("UPDATE log SET previous = 3 WHERE revision = 4", r#""pods" "ns/a" at revision 4 is damaged"#),
        ("UPDATE log SET collection = 'pod' WHERE revision = 5", r#""pod" "ns/c" at revision 5 is damaged"#),
        ("DELETE FROM log WHERE revision = 3", "the row for revision 3 is missing"),
        (
            "DELETE FROM log WHERE revision = 5",
            "had reached revision 5, but its files are damaged or missing after revision 4",
        ),
        ("UPDATE compaction SET revision = 9", "rows up to revision 9 are missing or damaged"),
    ] {
        let directory = closed_store().await;
        edit(&directory).execute_batch(damage).unwrap();
        let error = refusal(&directory);
        assert!(error.contains(message), "{damage}: {error}");
    }
}

#[tokio::test]
async fn compaction_hides_no_damage() {
    let lose = "DELETE FROM log WHERE revision = 3";
    for (before, compacts, after, message) in [
        ("", true, lose, "rows up to revision 6 are missing"),
        ("UPDATE log SET previous = 3 WHERE revision = 4", true, "", "rows up to revision 6 are missing"),
        (lose, false, "", "the row for revision 3 is missing"),
    ] {
        let f = Fixture::start(Options::default(), Some(closed_store().await));
        let directory = f.directory.unwrap();
        edit(&directory).execute_batch(before).unwrap();
        update(&f.pods, "ns/a", 4).await.unwrap();
        assert_eq!(f.store.compact(6).await.is_ok(), compacts);
        f.store.close();
        edit(&directory).execute_batch(after).unwrap();
        assert!(refusal(&directory).contains(message), "{before}{after}");
    }
}

#[tokio::test]
async fn a_store_without_a_digest_gets_one() {
    let f = Fixture::start(Options::default(), Some(closed_store().await));
    f.store.compact(4).await.unwrap();
    edit(f.directory.as_ref().unwrap()).execute_batch("ALTER TABLE compaction DROP COLUMN digest").unwrap();
    let f = f.restart();
    f.store.compact(5).await.unwrap();
    let f = f.restart();
    assert_eq!(keys(&f.pods.list(&Query::default()).objects), ["ns/a", "ns/b", "ns/c"]);
    f.store.close();
    let directory = f.directory.unwrap();
    edit(&directory).execute_batch("DELETE FROM log WHERE revision = 3").unwrap();
    assert!(refusal(&directory).contains("rows up to revision 5"));
}

#[tokio::test]
async fn history_that_is_damaged_under_a_running_store_is_not_skipped() {
    for damage in [
        "DELETE FROM log WHERE revision = 3",
        "DELETE FROM log WHERE revision = 5",
        "UPDATE log SET collection = 'pots' WHERE revision = 3",
    ] {
        let f = Fixture::start(Options::default(), Some(closed_store().await));
        edit(f.directory.as_ref().unwrap()).execute_batch(damage).unwrap();
        let events = f.pods.watch(Scope::all(), 2).unwrap().next_batch().await.map(|events| events.len());
        assert!(matches!(events, Err(Error::Io(_) | Error::Damaged { .. })), "{damage}: {events:?}");
    }
}

#[tokio::test]
async fn a_lost_database_is_not_replaced_by_an_empty_one_but_can_be_restored() {
    let (directory, elsewhere) = (closed_store().await, tempfile::tempdir().unwrap());
    let backup = elsewhere.path().join("backup");
    archive::back_up(directory.path(), &backup).unwrap();
    fs::remove_file(directory.path().join("store.db")).unwrap();
    assert!(refusal(&directory).contains("had reached revision 5"));
    archive::restore(&backup, directory.path()).unwrap();
    assert_eq!(contents(Store::open(&directory)).unwrap().len(), 3);
    assert_eq!(edit(&directory).pragma_query_value(None, "page_size", |row| row.get(0)), Ok(PAGE));
}

#[tokio::test]
async fn a_store_that_is_loaded_by_several_threads_is_whole_or_refused() {
    let f = Fixture::on_disk(Options::default());
    let large = |revision, out: &mut Vec<u8>| out.resize(40_000, revision as u8);
    for step in 0..400 {
        let key = (step * 7 % 260).to_string();
        match f.pods.get("", &key) {
            None => f.pods.create(draft(&key), large).await.map(drop),
            Some(old) if step % 3 > 0 => f.pods.update(draft(&key), old.revision(), large).await.map(drop),
            Some(old) => delete(&f.pods, &key, old.revision()).await.map(drop),
        }
        .unwrap();
    }
    f.store.compact(300).await.unwrap();
    let held = f.pods.list(&Query::default());
    let f = f.restart();
    assert_eq!(f.pods.list(&Query::default()), held);
    f.store.close();
    let directory = f.directory.unwrap();
    assert!(directory.path().join("store.db").metadata().unwrap().len() > 8 << 20);
    for (damage, message) in [
        ("DELETE FROM log WHERE revision = 200", "rows up to revision 300 are missing"),
        ("UPDATE log SET object = object || 'x' WHERE revision = 390", "at revision 390 is damaged"),
        ("UPDATE log SET revision = -9 WHERE revision = 150", "is damaged"),
    ] {
        edit(&directory).execute_batch(damage).unwrap();
        let error = refusal(&directory);
        assert!(error.contains(message), "{damage}: {error}");
    }
}

fn contents(store: Result<Store>) -> Result<Vec<Object>> {
    Ok(store?.collection("pods").list(&Query::default()).objects)
}

/// Objects from before and after a compaction, in the database and in the write-ahead log.
async fn busy_store(random: &mut StdRng) -> Fixture {
    let mut f = Fixture::on_disk(Options::default());
    for step in 0..150 {
        let key = random.random_range(0..80).to_string();
        let size = if random.random_ratio(1, 10) { 6000 } else { 200 };
        let encode = |revision, out: &mut Vec<u8>| out.resize(size, revision as u8);
        match f.pods.get("", &key) {
            None => f.pods.create(draft(&key), encode).await.map(drop),
            Some(old) if random.random() => f.pods.update(draft(&key), old.revision(), encode).await.map(drop),
            Some(old) => delete(&f.pods, &key, old.revision()).await.map(drop),
        }
        .unwrap();
        match step {
            100 => f.store.compact(90).await.unwrap(),
            135 => f = f.restart(),
            _ => {}
        }
    }
    f
}

fn damage(file: &Path, random: &mut StdRng) -> String {
    let mut bytes = fs::read(file).unwrap();
    let (pages, anywhere) = (bytes.len() / PAGE, random.random_range(0..bytes.len()));
    let [page, other] = [(); 2].map(|()| random.random_range(0..pages) * PAGE);
    // The start of a page says which rows it has, and no row's checksum covers it.
    let (in_header, bit) = (page + random.random_range(0..16), 1 << random.random_range(0..8));
    let kind = random.random_range(0..8);
    match kind {
        0 => bytes[anywhere] ^= bit,
        1 => bytes[page..page + PAGE].fill(0),
        2 => bytes.copy_within(other..other + PAGE, page),
        3 => bytes.truncate(anywhere),
        4 => bytes.truncate(page),
        _ => bytes[in_header] ^= bit,
    }
    fs::write(file, bytes).unwrap();
    format!("damage {kind} to {file:?} at {:?}", (anywhere, page, other, in_header, bit))
}

/// `DAMAGE_ROUNDS` makes it longer.
#[tokio::test]
async fn random_damage_is_reported_or_harmless() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let random = &mut StdRng::seed_from_u64(1);
    let f = busy_store(random).await;
    let (expected, directory) = (f.pods.list(&Query::default()).objects, f.directory.as_ref().unwrap().path());
    let crashed = files(directory);
    f.store.close();
    let closed = files(directory);
    archive::back_up(directory, &directory.join("backup")).unwrap();
    let backed_up = files(directory);

    for (originals, name) in
        [(&closed, "store.db"), (&crashed, "store.db"), (&crashed, "store.db-wal"), (&backed_up, "backup")]
    {
        let mut reported = 0;
        for round in 0..rounds {
            let copy = tempfile::tempdir().unwrap();
            originals.iter().for_each(|(name, bytes)| fs::write(copy.path().join(name), bytes).unwrap());
            let (what, backup) = (damage(&copy.path().join(name), random), copy.path().join("backup"));
            let opened = match name {
                "backup" => archive::load(&backup, Options::default()),
                // A backup must not pass the damage on as a smaller store.
                _ if round % 4 == 0 => {
                    archive::back_up(copy.path(), &backup).and_then(|_| archive::load(&backup, Options::default()))
                }
                _ => Store::open(&copy),
            };
            match contents(opened) {
                Ok(found) => assert!(found == expected, "{what} left {} of {}", found.len(), expected.len()),
                Err(_) => reported += 1,
            }
        }
        println!("{name}: {reported} of {rounds} were reported, and the rest were harmless");
        assert!(reported > 0, "no damage to {name} mattered");
    }
}
