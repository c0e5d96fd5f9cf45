//! The sources whose files the kubelet writes: secrets, config maps, facts about the pod, and tokens.

use std::fmt;

use pintle_api::View;
use pintle_api::core_v1::*;
use pintle_value::{At, Quoted};

use super::{Owner, path};
use crate::authentication::validate_lifetime;
use crate::core::pod::downward;
use crate::shared::check;
use crate::shared::seen::Seen;
use crate::shared::warn::Warner;

const DEFAULT_MODE: i64 = 0o644;
/// A path is compared with this many before it, which keeps the search for overlaps linear.
const OVERLAP_WINDOW: usize = 256;

pub fn defaults(source: &mut VolumeSource) {
    if let Some(secret) = source.secret_if_set() {
        secret.fill_default_mode(DEFAULT_MODE);
    }
    if let Some(map) = source.config_map_if_set() {
        map.fill_default_mode(DEFAULT_MODE);
    }
    if let Some(facts) = source.downward_api_if_set() {
        facts.fill_default_mode(DEFAULT_MODE);
        default_facts(facts.items_mut());
    }
    let Some(projected) = source.projected_if_set() else { return };
    projected.fill_default_mode(DEFAULT_MODE);
    for source in projected.sources_mut() {
        if let Some(facts) = source.downward_api_if_set() {
            default_facts(facts.items_mut());
        }
        if let Some(token) = source.service_account_token_if_set() {
            token.fill_expiration_seconds(3600);
        }
    }
}

fn default_facts(files: &mut [DownwardAPIVolumeFile]) {
    files.iter_mut().filter_map(|file| file.field_ref_if_set()).for_each(|field| field.fill_api_version("v1"));
}

fn mode(mode: Option<i64>, at: At) {
    if let Some(mode) = mode.filter(|mode| !(0..=0o777).contains(mode)) {
        at.invalid(mode, "must be a number between 0 and 0777 (octal), both inclusive");
    }
}

fn file_path(text: &str, at: At) {
    check::required(text, at.field("path"));
    path::file(text, at.field("path"));
}

/// A config map or a secret.
pub fn keyed(source: &ConfigMapVolumeSource, at: At) {
    mode(source.default_mode(), at.field("defaultMode"));
    at.field("items").each(source.items()).for_each(|(item, at)| keyed_file(item, at));
}

fn keyed_file(file: &KeyToPath, at: At) {
    check::required(file.key(), at.field("key"));
    file_path(file.path(), at);
    mode(file.mode(), at.field("mode"));
}

pub fn downward(source: &DownwardAPIVolumeSource, at: At) {
    mode(source.default_mode(), at.field("defaultMode"));
    source.items().iter().for_each(|file| downward_file(file, at));
}

fn downward_file(file: &DownwardAPIVolumeFile, at: At) {
    file_path(file.path(), at);
    match (file.field_ref(), file.resource_field_ref()) {
        (Some(field), resource) => {
            downward::field(field, downward::FIELDS_IN_FILES, at.field("fieldRef"));
            if resource.is_some() {
                at.invalid("resource", "fieldRef and resourceFieldRef can not be specified simultaneously");
            }
        }
        (None, Some(resource)) => downward::resource(resource, true, at.field("resourceFieldRef")),
        (None, None) => at.required("one of fieldRef and resourceFieldRef is required"),
    }
    mode(file.mode(), at.field("mode"));
}

pub(super) fn projected(volume: &ProjectedVolumeSource, owner: Owner, at_volume: At) {
    mode(volume.default_mode(), at_volume.field("defaultMode"));
    let mut paths = Seen::default();
    let mut claim = |path, shown: &str| {
        if !str::is_empty(path) && !paths.insert(path) {
            at_volume.invalid(shown, "conflicting duplicate paths");
        }
    };
    for (source, at) in at_volume.field("sources").each(volume.sources()) {
        for (field, keyed) in [("secret", source.secret().map(View::cast)), ("configMap", source.config_map())] {
            let (Some(keyed), at) = (keyed, at.field(field)) else { continue };
            check::required(keyed.name(), at.field("name"));
            for (file, at) in at.field("items").each(keyed.items()) {
                keyed_file(file, at);
                claim(file.path(), keyed.name());
            }
        }
        for file in source.downward_api().map_or(&[][..], |it| it.items()) {
            downward_file(file, at.field("downwardAPI"));
            claim(file.path(), file.path());
        }
        if let Some(token) = source.service_account_token() {
            validate_lifetime(
                token.expiration_seconds().unwrap_or(0),
                at.field("serviceAccountToken.expirationSeconds"),
            );
            if check::required(token.path(), at_volume.field("path")) && !owner.pod.is_some_and(|it| it.any_token_path)
            {
                path::file(token.path(), at_volume.field("path"));
            }
        }
        if source.tree().entries().len() > 1 {
            at.forbidden("may not specify more than 1 volume type per source");
        }
    }
}

/// Where a file comes from: a kind of source, and the name of its object if it has one.
#[derive(Clone, Copy)]
struct Origin<'a>(&'static str, Option<&'a str>);

impl fmt::Display for Origin<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0)?;
        self.1.map_or(Ok(()), |name| write!(out, " {}", Quoted(name)))
    }
}

type Files<'a> = Vec<(&'a str, Origin<'a>)>;

fn add_files<'a>(files: &mut Files<'a>, source: &'a impl View, origin: Origin<'a>) {
    let items = source.cast::<ConfigMapProjection>().items();
    files.extend(items.iter().map(|item| (item.path().trim_end_matches('/'), origin)));
}

pub fn warn_overlaps(volume: &Volume, warn: &Warner) {
    let plain = [
        volume.config_map().map(|it| (it.tree(), Origin("ConfigMap", Some(it.name())))),
        volume.secret().map(|it| (it.tree(), Origin("Secret", Some(it.secret_name())))),
        volume.downward_api().map(|it| (it.tree(), Origin("DownwardAPI", None))),
    ];
    let (name, mut files) = (Quoted(volume.name()), Files::new());
    for (source, origin) in plain.into_iter().flatten() {
        add_files(&mut files, ConfigMapProjection::of(source), origin);
        overlaps(&files, |(path, _), (other, _)| {
            let (path, other) = (Quoted(path), Quoted(other));
            warn.say(format_args!("volume {name} ({origin}): overlapping paths: {path} with {other}"));
        });
    }
    let Some(projected) = volume.projected() else { return };
    for source in projected.sources() {
        if let Some(map) = source.config_map() {
            add_files(&mut files, map, Origin("ConfigMap", Some(map.name())));
        } else if let Some(secret) = source.secret() {
            add_files(&mut files, secret, Origin("Secret", Some(secret.name())));
        } else if let Some(facts) = source.downward_api() {
            add_files(&mut files, facts, Origin("DownwardAPI", None));
        } else if let Some(token) = source.service_account_token() {
            files.push((token.path().trim_end_matches('/'), Origin("ServiceAccountToken", None)));
        } else if source.tree().entries().is_empty() {
            warn.say(format_args!("volume {name} (Projected) has no sources provided"));
        }
    }
    overlaps(&files, |(path, origin), (other, other_origin)| {
        let pair = format_args!("{} ({origin}) with {} ({other_origin})", Quoted(path), Quoted(other));
        warn.say(format_args!("volume {name} (Projected): overlapping paths: {pair}"));
    });
}

/// Reports each file with each earlier one that is the same file, or above or below it.
fn overlaps<'a>(files: &Files<'a>, report: impl Fn((&str, Origin<'a>), (&str, Origin<'a>))) {
    let within = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| !outer.is_empty() && (rest.is_empty() || rest.starts_with('/')))
    };
    for (position, file) in files.iter().enumerate() {
        let earlier = &files[position.saturating_sub(OVERLAP_WINDOW)..position];
        earlier
            .iter()
            .filter(|other| within(file.0, other.0) || within(other.0, file.0))
            .for_each(|other| report(*file, *other));
    }
}
