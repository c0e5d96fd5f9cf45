use pintle_codec::json::decode;
use pintle_patch::{
    Converter, FieldManager, PatchType, ScaleOwners, Version, keep_timestamps_if_unchanged, restore_if_undecodable,
};
use pintle_schema::Kind;
use pintle_value::Value;

use crate::{Subject, text, tree};

fn config_map() -> Subject {
    Subject::created("v1", "ConfigMap", "{'metadata':{'name':'n'},'data':{'a':'1','b':'1'}}")
}

#[test]
fn a_creator_owns_what_it_sent_in_upstreams_order() {
    let json = "{'metadata':{'name':'n','finalizers':['x']},'status':{'phase':'Running'},
        'spec':{'containers':[{'name':'a','args':['1'],'ports':[{'containerPort':443},{'containerPort':80}]}]}}";
    let port =
        |number| format!("'k:{{`containerPort`:{number},`protocol`:`TCP`}}':{{'.':{{}},'f:containerPort':{{}}}}");
    let expected = [
        "{'f:metadata':{'f:finalizers':{'.':{},'v:`x`':{}}},'f:spec':{'f:containers':{'k:{`name`:`a`}':",
        &format!("{{'.':{{}},'f:args':{{}},'f:name':{{}},'f:ports':{{'.':{{}},{},{}}},", port(80), port(443)),
        "'f:resources':{}}}}}",
    ];
    assert_eq!(Subject::created("v1", "Pod", json).owned("creator"), expected.concat());
}

#[test]
fn an_updater_takes_what_it_changes_and_frees_what_it_removes() {
    let mut map = config_map();
    map.patch("editor", "{'data':{'a':'2','b':null}}");
    map.patch("idler", "{'data':{'a':'2'}}");
    assert_eq!([map.owned("creator"), map.owned("editor")], ["{'f:data':{}}", "{'f:data':{'f:a':{}}}"]);
    assert_eq!(map.entries("time"), ["1970-01-01T00:00:00Z", "1970-01-01T00:00:01Z"]);
}

#[test]
fn a_client_may_replace_or_reset_the_entries() {
    let entry = |version, fields| {
        format!(
            "[{{'manager':'heir','operation':'Update','apiVersion':'{version}','fieldsType':'FieldsV1','fieldsV1':{fields}}}]"
        )
    };
    for (given, expected) in [
        ("null".to_owned(), &["creator", "editor"][..]),
        ("[]".to_owned(), &[]),
        ("[{}]".to_owned(), &[]),
        (entry("v1", "{'f:data':{'f:a':{}}}"), &["heir", "editor"]),
        (entry("v1", "{'data':{}}"), &["creator", "editor"]),
        (entry("v9", "{'f:data':{}}"), &["editor"]),
    ] {
        let mut map = config_map();
        map.patch("editor", &format!("{{'metadata':{{'managedFields':{given}}},'data':{{'c':'1'}}}}"));
        assert_eq!(map.entries("manager"), expected, "{given}");
    }
}

#[test]
fn a_subresource_keeps_the_entries_and_owns_nothing_that_it_resets() {
    let mut pod = Subject::created("v1", "Pod", "{'spec':{'containers':[{'name':'a'}]}}");
    pod.through(FieldManager::new(
        Version { resets: &["spec.containers.*.image"], ..Version::of(pod.kind) },
        "resize",
        None,
    ));
    let containers = "[{'name':'a','image':'i','resources':{'limits':{'cpu':'1'}}}]";
    pod.patch("sizer", &format!("{{'metadata':{{'managedFields':[{{}}]}},'spec':{{'containers':{containers}}}}}"));
    assert_eq!(pod.entries("subresource"), ["", "resize"]);
    let expected = "{'f:spec':{'f:containers':{'k:{`name`:`a`}':{'f:resources':{'f:limits':{'.':{},'f:cpu':{}}}}}}}";
    assert_eq!(pod.owned("sizer"), expected);
}

#[test]
fn the_oldest_updaters_are_folded_into_one() {
    let mut map = config_map();
    (0..11).for_each(|number| map.patch(&format!("m{number}"), &format!("{{'data':{{'k{number}':'1'}}}}")));
    assert_eq!((map.entries("manager").len(), map.entries("manager")[1]), (10, "m2"));
    assert_eq!(map.owned("ancient-changes"), "{'f:data':{'.':{},'f:a':{},'f:b':{},'f:k0':{},'f:k1':{}}}");
}

#[test]
fn a_change_of_times_alone_is_undone() {
    let map = config_map();
    let retime = "{'op':'replace','path':'/metadata/managedFields/0/time','value':'2020-01-01T00:00:00Z'}";
    for (more, is_undone) in [("", true), (",{'op':'remove','path':'/data/a'}", false)] {
        let mut new = map.patched(PatchType::Json, &format!("[{retime}{more}]")).unwrap();
        keep_timestamps_if_unchanged(&mut new, map.object());
        assert_eq!(new.get("metadata") == map.at("metadata"), is_undone);
    }
}

#[test]
fn entries_that_admission_broke_are_restored() {
    let map = config_map();
    let mut new =
        map.patched(PatchType::Json, "[{'op':'remove','path':'/metadata/managedFields/0/fieldsType'}]").unwrap();
    let warning = restore_if_undecodable(&mut new, map.object()).unwrap();
    assert!(warning.ends_with("missing fieldsType in managed fields entry 0"), "{warning}");
    assert_eq!(&new, map.object());
}

#[test]
fn scaling_takes_the_count_from_its_owner() {
    let mut parent = Subject::new("apps/v1", "Deployment");
    parent.apply("applier", "{'spec':{'replicas':1,'paused':true}}");
    let (owners, mut scale) = (ScaleOwners::new("apps/v1", "spec.replicas"), Subject::new("autoscaling/v1", "Scale"));
    scale
        .through(FieldManager::new(Version::of(scale.kind), "scale", None))
        .store(tree("{'metadata':{},'spec':{'replicas':1}}"));
    owners.to_scale(parent.object(), scale.live.as_mut().unwrap());
    assert_eq!(scale.try_apply("scaler", "{'spec':{'replicas':2}}", false).unwrap_err().code, 409);
    scale.patch("scaler", "{'spec':{'replicas':2}}");
    owners.to_parent(scale.object(), parent.live.as_mut().unwrap());
    assert_eq!(
        [parent.owned("applier"), parent.owned("scaler")],
        ["{'f:spec':{'f:paused':{}}}", "{'f:spec':{'f:replicas':{}}}"]
    );
    assert_eq!([parent.entries("apiVersion")[1], parent.entries("subresource")[1]], ["apps/v1", "scale"]);
}

/// Converts the one field of an Event that the test below renames.
struct Events;

impl Converter for Events {
    fn version(&self, api_version: &str) -> Option<Version> {
        pintle_schema::kind(api_version, "Event").map(Version::of)
    }

    fn convert(&self, object: &Value, from: &'static Kind, to: &'static Kind) -> Value {
        let [old, new] = [from, to].map(|kind| text(if kind.api_version == "v1" { "'message':" } else { "'note':" }));
        let mut converted = decode(to.root, object.to_string().replace(&old, &new).as_bytes()).unwrap().value;
        converted.insert("apiVersion", to.api_version);
        converted
    }
}

#[test]
fn a_manager_in_another_version_conflicts_and_is_pruned_there() {
    let (mut core, mut event) = (Subject::new("v1", "Event"), Subject::new("events.k8s.io/v1", "Event"));
    core.apply("old", "{'message':'hello','reason':'Why'}");
    event.through(FieldManager::new(Version::of(event.kind), "", Some(Box::new(Events))));
    event.store(Events.convert(core.object(), core.kind, event.kind));
    let error = event.try_apply("new", "{'note':'bye'}", false).unwrap_err();
    assert_eq!(error.message, text("Apply failed with 1 conflict: conflict with 'old': .message"));
    event.apply("old", "{'reason':'Why'}");
    assert_eq!((event.at("note"), event.entries("apiVersion")), (&Value::Null, vec!["events.k8s.io/v1"]));
}
