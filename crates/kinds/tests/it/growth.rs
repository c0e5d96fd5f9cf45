//! One long text and many places that refer to it must not make an object, or an answer, as large as their product.

use pintle_value::Value;

use crate::request::{Outcome, Target};

const LONG: usize = 4000;
const MANY: usize = 1000;

/// In the YAML, `LONG` stands for a long name, and `[MANY item]` for a list of many such items, numbered by `#`.
fn create(metadata: &str, spec: &str) -> Outcome {
    let (before, rest) = spec.split_once("[MANY ").unwrap();
    let (item, after) = rest.split_once(']').unwrap();
    let items: Vec<_> = (0..MANY).map(|number| item.replace('#', &number.to_string())).collect();
    let text =
        format!("{{apiVersion: v1, kind: Pod, metadata: {metadata}, spec: {before}[{}]{after}}}", items.join(","));
    let pod: Value = pintle_codec::yaml::parse(text.replace("LONG", &"x".repeat(LONG)).as_bytes()).unwrap().value;
    Target::of(&pod).create(&pod)
}

#[test]
fn a_long_text_is_not_copied_to_each_place_that_names_it() {
    for (metadata, spec) in [
        (
            "{name: a, labels: {k: LONG}}",
            "{topologySpreadConstraints: [{labelSelector: {}, matchLabelKeys: [MANY k]}]}",
        ),
        (
            "{name: a, annotations: {container.apparmor.security.beta.kubernetes.io/c: localhost/LONG}}",
            "{containers: [MANY {name: c, image: i}]}",
        ),
        ("{name: LONG}", "{volumes: [MANY {name: v#, ephemeral: {}}]}"),
    ] {
        let Outcome { object, errors, .. } = create(metadata, spec);
        assert!(!errors.is_empty(), "{spec}");
        assert!(object.to_string().len() + errors.concat().len() < LONG * MANY / 10, "{spec}");
    }
}

#[test]
fn warnings_that_quote_a_long_text_stop_early() {
    let volume = "{name: v, secret: {secretName: LONG, items: [MANY {key: k, path: p}]}}";
    let outcome = create("{name: a}", &format!("{{containers: [{{name: c, image: i}}], volumes: [{volume}]}}"));
    assert_eq!(outcome.errors, [""; 0]);
    assert!((LONG..LONG * MANY / 2).contains(&outcome.warnings.concat().len()));
}
