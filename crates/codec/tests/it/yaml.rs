use pintle_codec::yaml;

#[test]
fn documents_are_read_by_the_rules_of_yaml_1_1() {
    for (text, expected) in [
        (
            "{on: key, 010: octal, 1.50: float, day: 2024-01-02, time: 12:30, none: ~}",
            r#"{"1.5":"float","8":"octal","day":"2024-01-02","none":null,"time":"12:30","true":"key"}"#,
        ),
        ("[0755, 0x1F, 1_000, 1e2, 089, 'no', !!str 1, 1.2.3]", r#"[493,31,1000,100,89,"no","1","1.2.3"]"#),
        (
            "\u{feff}a: &x {b: 1}\r\n\r\nc:\r\n  <<: *x\r\n  d: 2\r\n---\r\nlater: 1",
            r#"{"a":{"b":1},"c":{"b":1,"d":2}}"#,
        ),
        ("a: !!binary aGk= # b\nc: |\n  unended", r#"{"a":"hi","c":"unended"}"#),
        ("# nothing", "null"),
    ] {
        assert_eq!(yaml::parse(text.as_bytes()).unwrap().value.to_string(), expected);
    }
}

#[test]
fn repeated_keys_are_noted_with_their_line() {
    let oddities = yaml::parse(b"a: 1\na: 2\n").unwrap().oddities;
    assert_eq!(oddities, ["yaml: unmarshal errors:\n  line 2: key \"a\" already set in map"]);
}

#[test]
fn aliases_and_depth_are_bounded() {
    let chain = |link: &str, links| {
        let links = (1..links).map(|n| format!("k{n}: &k{n} {}\n", link.replace('*', &format!("*k{}", n - 1))));
        format!("k0: &k0 x\n{}", links.collect::<String>())
    };
    for (text, expected) in [
        (chain("[*, *, *, *, *, *, *, *]", 30), "excessive aliasing"),
        (chain("[*]", 1000), "max depth"),
        (format!("{}{{a: {}}}{}", "{<<: ".repeat(200), "b".repeat(20_000), "}".repeat(200)), "excessive aliasing"),
        (format!("%TAG !a! {}\n---\n[{}]", "b".repeat(20_000), "!a!c d,".repeat(200)), "directive"),
        ("- ".repeat(100_000), "recursion limit"),
    ] {
        let message = yaml::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_deep_and_wide_tree_is_not_mostly_spaces() {
    let wide = format!(r#"{{"{}": [{}"a\nb"]}}"#, "k".repeat(2000), "0,".repeat(10_000));
    for (opening, closing) in [("[", "]"), (r#"{"a":"#, "}"), (r#"{"a":["#, "]}")] {
        let levels = 390 / closing.len();
        let text = [opening.repeat(levels), wide.clone(), closing.repeat(levels)].concat();
        let tree = pintle_codec::json::parse(text.as_bytes()).unwrap().value;
        let written = yaml::write(&tree);
        assert!(written.len() < 4 * text.len(), "{}", written.len());
        assert_eq!(yaml::parse(written.as_bytes()).unwrap().value, tree);
    }
}
