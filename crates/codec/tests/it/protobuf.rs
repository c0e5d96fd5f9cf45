use pintle_codec::json;
use pintle_codec::protobuf::{self, Projection, Stamp};
use pintle_schema::structs::apiextensions_v1::JSON_SCHEMA_PROPS;
use pintle_schema::structs::core_v1::{CONTAINER, POD};

fn resting(text: &str) -> Vec<u8> {
    protobuf::encode(&POD, &json::decode(&POD, text.as_bytes()).unwrap().value)
}

#[test]
fn a_stamp_changes_only_the_resource_version() {
    let named = |version: &str| {
        resting(&format!(r#"{{"metadata":{{"name":"{}","resourceVersion":"{version}"}}}}"#, "a".repeat(110)))
    };
    assert_eq!(Stamp::new(&named("")).to_vec("1234567"), named("1234567"));
    assert!(Stamp::new(&named("1")).is_same_as(&Stamp::new(&named("22"))));
    assert!(!Stamp::new(&named("1")).is_same_as(&Stamp::new(&resting("{}"))));
}

#[test]
fn a_projection_reads_only_its_fields() {
    let message = resting(r#"{"metadata":{"name":"a"},"spec":{"volumes":[{"name":"v","secret":{"secretName":"s"}}]}}"#);
    let projection = Projection::new(&POD, ["spec.volumes.secret", "metadata.name"]).unwrap();
    let expected = r#"{"metadata":{"name":"a"},"spec":{"volumes":[{"secret":{"secretName":"s"}}]}}"#;
    assert_eq!(protobuf::decode_resting(&POD, &message, Some(&projection)).unwrap().to_string(), expected);
    assert_eq!(Projection::new(&POD, ["spec.nodeName.x"]).unwrap_err(), "spec.nodeName.x");
}

#[test]
fn fields_may_come_in_any_order() {
    let message = b"\x22\x01x\x0a\x01a\x22\x01y\x0a\x01b\xf8\x07\x01";
    assert_eq!(
        protobuf::decode(&CONTAINER, message).unwrap().to_string(),
        r#"{"args":["x","y"],"name":"b","resources":{}}"#
    );
}

#[test]
fn disorder_at_every_level_is_read_once() {
    let tag = |name| JSON_SCHEMA_PROPS.field(name).unwrap().tag;
    let message = (0..60).fold(Vec::new(), |inner, _| {
        let mut outer = Vec::new();
        for (name, content) in [("allOf", &inner[..]), ("type", b"object"), ("allOf", b"")] {
            protobuf::write_bytes(&mut outer, tag(name), content);
        }
        outer
    });
    let expected = [r#"{"allOf":["#.repeat(60), "{}".to_owned(), r#",{}],"type":"object"}"#.repeat(60)].concat();
    assert_eq!(protobuf::decode(&JSON_SCHEMA_PROPS, &message).unwrap().to_string(), expected);
}
