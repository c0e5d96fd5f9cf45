use pintle_codec::{DecodeError, Format, MAX_EXPANDED_BYTES, MAX_STORED_BYTES, json, protobuf};
use pintle_schema::structs::core_v1::{CONTAINER, POD_SPEC};
use pintle_value::Value;

/// What each way of decoding makes of a pod's spec with so many empty containers.
fn outcomes(count: usize) -> Vec<Result<Value, DecodeError>> {
    let list = |item: &str| format!("[{}{item}]", format!("{item},").repeat(count - 1));
    let [empties, nulls] = ["{}", "null"].map(|item| format!(r#"{{"containers":{}}}"#, list(item)));
    let patched = |text: &str| json::conform(&POD_SPEC, &json::parse(text.as_bytes()).unwrap().value, Value::null());
    let texts = [
        json::decode(&POD_SPEC, empties.as_bytes()),
        json::decode(&POD_SPEC, nulls.as_bytes()),
        Format::Yaml.decode(&POD_SPEC, format!("containers: {}", list("{}")).as_bytes()),
        patched(&empties),
        patched(&nulls),
    ];
    let texts = texts.into_iter().map(|outcome| outcome.map(|decoded| decoded.value));
    texts.chain([protobuf::decode(&POD_SPEC, &b"\x12\0".repeat(count))]).collect()
}

#[test]
fn only_an_object_that_could_not_be_stored_has_too_many_structs() {
    let most = MAX_EXPANDED_BYTES / CONTAINER.least_bytes;
    let accepted: Vec<_> = outcomes(most).into_iter().map(Result::unwrap).collect();
    assert!(accepted.iter().all(|spec| spec.get("containers").items().len() == most));
    assert!(outcomes(most + 1).iter().all(|outcome| matches!(outcome, Err(DecodeError::TooLarge))));

    // A large document that spells its structs out, as a list of objects does, has room for them.
    let mut spec = accepted[0].clone();
    assert!(protobuf::encode(&POD_SPEC, &spec).len() > MAX_STORED_BYTES);
    spec.get_mut("containers").unwrap().make_list().push(CONTAINER.zero());
    assert!(protobuf::decode(&POD_SPEC, &protobuf::encode(&POD_SPEC, &spec)).is_ok());
}
