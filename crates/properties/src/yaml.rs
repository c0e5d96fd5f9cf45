//! A YAML document.

use pintle_codec::{Format, yaml};
use pintle_value::{Value, object};

use crate::trees::{assert_same, reread};
use crate::{inputs, objects, samples};

#[track_caller]
fn read(text: &str) -> Value {
    yaml::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{error}: {text}")).value
}

pub fn check(input: &[u8]) -> Option<()> {
    // Whatever the text, it can be written as a string that resolves to nothing else.
    let text = String::from_utf8_lossy(input);
    let pair = Value::Map([(&*text, &*text)].into_iter().collect());
    assert_eq!(read(&yaml::write(&pair)), pair);

    let all = yaml::parse_all(input);
    let tree = yaml::parse(input).ok()?.value;
    if let Some(first) =
        all.iter().flatten().next().filter(|_| !tree.is_null() && !input.trim_ascii_start().starts_with(b"{"))
    {
        assert_eq!(first, &tree);
    }
    let json = tree.to_string();
    assert!(json.len() <= 6 * ((3 << 20) + 8 * input.len()), "aliases made {} bytes", json.len());
    assert_same(&reread(&json), &tree);
    assert_same(&read(&yaml::write(&tree)), &tree);
    // Far to the right, the style is another.
    if input.len() < 100 {
        let deep = (0..65).fold(tree, |tree, _| object! { "a": tree });
        assert_same(&read(&yaml::write(&deep)), &deep);
    }
    if let Some((kind, object)) = objects::decode(Format::Yaml, input) {
        objects::check_served(kind, &object);
    }
    Some(())
}

pub fn seeds() -> Vec<Vec<u8>> {
    let written = samples::cases().into_iter().map(|(object, _)| yaml::write(&object).into_bytes());
    let unusual = inputs([
        "a: &a {b: 1}\nc: {<<: [*a, {d: 2}], e: *a}\n? f\n: - &g [*a]\n  - *g\n",
        "[yes, No, ~, 0x1F, 0o17, 017, 0b11, 1_000, -.5e3, 1e400, 18446744073709551615, 1:30, 2001-01-01]",
        "%YAML 1.1\n---\n- !!binary aGk=\n- !!int '3'\n- !!str 3\n- !x y\n- {1: a, true: b, 1.5: c}\n...\n---\nb\n",
        "a: |+\n  b\n\nc: >-\n  d\n   e\nf: \"\\u00e9\\x41\\\n  g\" # h\ni: 'j''k'\n",
    ]);
    written.chain(unusual).collect()
}
