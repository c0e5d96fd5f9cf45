//! Seeded histories, checked against a plain list of changes.

use std::collections::BTreeMap;

use pintle_store::{Error, LabelSketch, Page, Query, Scope};
use rand::prelude::*;

use crate::*;

on_every_backend!(lists_and_watches_match_the_model);

const NAMESPACES: [&str; 3] = ["a", "a-b", "b"];
const NAMES: [&str; 5] = ["p", "p0", "q", "r", "s"];
const NODES: [&str; 3] = ["", "n1", "n2"];

#[derive(Default)]
struct Model {
    changes: Vec<Change>,
}

impl Model {
    fn objects_at(&self, revision: Revision) -> BTreeMap<&str, &Object> {
        let mut objects = BTreeMap::new();
        for change in self.changes.iter().take_while(|change| change.revision <= revision) {
            change.previous.as_ref().map(|previous| objects.remove(previous.key()));
            objects.extend(change.object.as_ref().map(|object| (object.key(), object)));
        }
        objects
    }

    fn list(&self, query: &Query<'_>, revision: Revision) -> Page {
        let mut objects: Vec<_> = self.objects_at(revision).into_values().cloned().collect();
        objects
            .retain(|o| in_scope(&query.scope, o) && query.filter.is_none_or(|f| f(o)) && Some(o.key()) > query.after);
        let rest = objects.split_off(objects.len().min(query.limit.unwrap_or(usize::MAX))).len();
        let counted = query.filter.is_none() && query.scope == Scope::namespace(&query.scope.namespace);
        Page { objects, revision, more: rest > 0, remaining: (counted && rest > 0).then_some(rest) }
    }

    fn changes(&self, scope: &Scope, after: Revision) -> Vec<Change> {
        let touches = |change: &Change| change.object.iter().chain(&change.previous).any(|o| in_scope(scope, o));
        self.changes.iter().filter(|change| change.revision > after && touches(change)).cloned().collect()
    }
}

fn in_scope(scope: &Scope, object: &Object) -> bool {
    ["", object.namespace()].contains(&scope.namespace.as_str())
        && scope.name.iter().all(|name| name == object.name())
        && scope.field.iter().all(|(name, value)| value == object.field(name))
}

struct Run {
    random: StdRng,
    namespaces: &'static [&'static str],
    model: Model,
    /// Each with its scope and the last revision that it gave.
    watches: Vec<(Watch, Scope, Revision)>,
}

impl Run {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.random).unwrap()
    }

    fn sometimes<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.random.random_bool(0.35).then(|| make(self))
    }

    fn key(&mut self) -> String {
        format!("{}/{}", self.pick(self.namespaces), self.pick(&NAMES)).trim_start_matches('/').to_owned()
    }

    fn scope(&mut self) -> Scope {
        Scope {
            namespace: self.sometimes(|run| run.pick(run.namespaces)).unwrap_or_default().into(),
            name: self.sometimes(|run| run.pick(&NAMES).into()),
            field: self.sometimes(|run| (run.pick(&[NODE, NODE, "other"]).into(), run.pick(&NODES).into())),
        }
    }

    fn past_revision(&mut self, store: &Store) -> Revision {
        self.random.random_range(store.compacted().max(1)..=store.revision())
    }

    async fn write(&mut self, pods: &Collection) {
        let key = self.key();
        let previous = self.model.objects_at(Revision::MAX).get(&*key).copied().cloned();
        let fields = [(NODE, self.pick(&NODES)), ("other", self.pick(&NODES))];
        let header = draft(&key).fields(fields).labels(self.sometimes(|_| ("chosen", "")));
        let object = match previous.as_ref().map(Object::revision) {
            None => Some(pods.create(header, encode).await.unwrap()),
            Some(at) if self.random.random_bool(0.7) => Some(pods.update(header, at, encode).await.unwrap()),
            Some(at) => delete(pods, &key, at).await.map(|_| None).unwrap(),
        };
        self.model.changes.push(Change { revision: pods.store().revision(), object, previous });
    }

    async fn check_list(&mut self, pods: &Collection) {
        let after = self.sometimes(Self::key);
        let chosen = |object: &Object| object.label("chosen").is_some();
        let filter = self.sometimes(|_| &chosen as _);
        let query = Query {
            scope: self.scope(),
            filter,
            needed_labels: LabelSketch::of(filter.and_then(|_| self.sometimes(|_| ("chosen", "")))),
            after: after.as_deref(),
            limit: Some(self.random.random_range(0..8)).filter(|&limit| limit < 5),
        };
        assert_eq!(pods.list(&query), self.model.list(&query, pods.store().revision()));
        let revision = self.past_revision(pods.store());
        assert_eq!(pods.list_at(&query, revision).await, Ok(self.model.list(&query, revision)));
    }

    fn start_watch(&mut self, pods: &Collection) {
        let (scope, revision) = (self.scope(), self.past_revision(pods.store()));
        self.watches.push((pods.watch(scope.clone(), revision).unwrap(), scope, revision));
    }

    /// Takes one batch from a watch. Returns whether it may have more to give.
    async fn check_watch(&mut self, index: usize, store: &Store) -> bool {
        let (watch, scope, seen) = &mut self.watches[index];
        let expected = self.model.changes(scope, *seen);
        let Some(next) = expected.first() else {
            assert!(!matches!(poll_once(&mut Box::pin(watch.next_batch())), Poll::Ready(Ok(_))), "an extra event");
            return false;
        };
        assert!(watch.progress() < next.revision, "a bookmark would skip an event");
        match watch.next_batch().await {
            Ok(batch) => {
                let batch: Vec<_> = batch.iter().map(|event| Change::clone(event)).collect();
                assert_eq!(Some(&batch[..]), expected.get(..batch.len()));
                *seen = batch.last().unwrap().revision;
                assert!(watch.progress() >= *seen);
                true
            }
            Err(error) => {
                assert!(matches!(error, Error::Compacted { .. }) && *seen < store.compacted(), "{error}");
                false
            }
        }
    }

    async fn drain_watches(&mut self, store: &Store) {
        for index in 0..self.watches.len() {
            while self.check_watch(index, store).await {}
        }
        self.watches.clear();
    }
}

async fn lists_and_watches_match_the_model(mut f: Fixture) {
    for (seed, namespaces) in [&NAMESPACES[..], &[""], &NAMESPACES].into_iter().enumerate() {
        let random = StdRng::seed_from_u64((seed + f.options.history_bytes) as u64);
        let mut run = Run { random, namespaces, model: Model::default(), watches: Vec::new() };
        for step in 0..600 {
            let pods = f.store.indexed_collection(&format!("pods-{seed}"), NODE);
            match run.random.random_range(0..200) {
                0..70 => run.write(&pods).await,
                70..80 => drop(create(&f.pods, &format!("{seed}/{step}")).await.unwrap()),
                80..140 => run.check_list(&pods).await,
                140..160 => run.start_watch(&pods),
                160..196 if !run.watches.is_empty() => {
                    let index = run.random.random_range(0..run.watches.len());
                    run.check_watch(index, &f.store).await;
                }
                196..199 => f.store.compact(run.past_revision(&f.store)).await.unwrap(),
                199 => {
                    run.drain_watches(&f.store).await;
                    f = f.restart();
                }
                _ => {}
            }
        }
        run.drain_watches(&f.store).await;
    }
}
