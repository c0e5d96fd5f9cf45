//! Seccomp and AppArmor profiles, as fields and as the annotations that came before them.

use std::collections::HashSet;

use pintle_api::core_v1::{AppArmorProfile, Container, Pod, PodSpec, PodTemplateSpec, SeccompProfile};
use pintle_api::{Dict, Text, View};
use pintle_value::{At, Errors, Quoted};

use super::containers;
use super::os::is_windows;
use crate::core::volume::path;
use crate::shared::limit;
use crate::shared::seen::Seen;
use crate::shared::warn::Warner;

const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub const CONTAINER_APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
const LOCALHOST: &str = "localhost/";
const TYPES: &[&str] = &["Localhost", "RuntimeDefault", "Unconfined"];
const MAX_APP_ARMOR_BYTES: usize = 4095;

pub fn seccomp(profile: Option<&SeccompProfile>, at: At) {
    let Some(profile) = profile else { return };
    profile_type(profile.r#type(), "seccompProfile", at);
    let at = at.field("localhostProfile");
    match (profile.r#type(), profile.localhost_profile()) {
        ("Localhost", None) => at.required("must be set when seccomp type is Localhost"),
        ("Localhost", Some(file)) => path::descending(file, at),
        (_, Some(_)) => at.invalid(profile, "can only be set when seccomp type is Localhost"),
        (_, None) => {}
    }
}

pub fn app_armor(profile: Option<&AppArmorProfile>, at: At) {
    let Some(profile) = profile.filter(|profile| profile_type(profile.r#type(), "appArmorProfile", at)) else { return };
    let at = at.field("localhostProfile");
    match (profile.r#type(), profile.localhost_profile()) {
        ("Localhost", None | Some("")) => at.required("must be set when AppArmor type is Localhost"),
        ("Localhost", Some(name)) => {
            if name.trim() != name {
                at.invalid(name, "must not be padded with whitespace");
            }
            if name.len() > MAX_APP_ARMOR_BYTES {
                at.too_long(MAX_APP_ARMOR_BYTES);
            }
        }
        (_, Some(name)) => at.invalid(name, "can only be set when AppArmor type is Localhost"),
        (_, None) => {}
    }
}

fn profile_type(name: &str, field: &str, at: At) -> bool {
    if name.is_empty() {
        at.field("type").required(format_args!("type is required when {field} is set"));
    }
    !name.is_empty() && at.field("type").one_of(name, TYPES)
}

/// The type and the local profile that an annotation stands for.
fn meaning(annotation: &str) -> Option<(&'static str, Option<&str>)> {
    match annotation {
        "unconfined" => Some(("Unconfined", None)),
        "runtime/default" => Some(("RuntimeDefault", None)),
        _ => annotation.strip_prefix(LOCALHOST).map(|name| ("Localhost", Some(name))),
    }
}

fn seccomp_meaning(annotation: &str) -> Option<(&'static str, Option<&str>)> {
    meaning(if annotation == "docker/default" { "runtime/default" } else { annotation })
}

fn app_armor_from(annotation: &str) -> Option<AppArmorProfile> {
    meaning(annotation).map(|(kind, name)| {
        AppArmorProfile::build(|profile| {
            profile.set_type(kind);
            profile.set_localhost_profile(name);
        })
    })
}

/// Lets pods without these annotations, which are nearly all, skip the look-ups by container.
fn has_annotations(annotations: &Dict<Text>) -> bool {
    annotations
        .keys()
        .any(|key| key == POD_SECCOMP || key.starts_with(CONTAINER_SECCOMP) || key.starts_with(CONTAINER_APP_ARMOR))
}

/// `at` is the place of the annotations.
pub fn validate_annotations(pod: &PodTemplateSpec, at: At) {
    if !has_annotations(pod.metadata().annotations()) {
        return;
    }
    let names: Seen<_> = containers::all_containers(pod.spec()).map(Container::name).collect();
    for (key, value) in pod.metadata().annotations().iter() {
        if key == POD_SECCOMP || key.starts_with(CONTAINER_SECCOMP) {
            match seccomp_meaning(value) {
                Some((_, file)) => path::descending(file.unwrap_or_default(), at.field(key)),
                None => at.field(key).invalid(value, "must be a valid seccomp profile"),
            }
        } else if let Some(name) = key.strip_prefix(CONTAINER_APP_ARMOR) {
            if !names.contains(name) {
                at.key(key).invalid(name, "container not found");
            }
            if !value.is_empty() && meaning(value).is_none() {
                at.key(key).invalid(value, format_args!("invalid AppArmor profile name: {}", Quoted(value)));
            }
        }
    }
}

fn pod_seccomp(spec: &PodSpec) -> Option<&SeccompProfile> {
    spec.security_context()?.seccomp_profile()
}

fn pod_app_armor(spec: &PodSpec) -> Option<&AppArmorProfile> {
    spec.security_context()?.app_armor_profile()
}

fn own_seccomp(container: &Container) -> Option<&SeccompProfile> {
    container.security_context()?.seccomp_profile()
}

fn own_app_armor(container: &Container) -> Option<&AppArmorProfile> {
    container.security_context()?.app_armor_profile()
}

/// Where both a field and its annotation are set, they must agree. `at` is the place of the spec.
pub fn match_annotations(pod: &PodTemplateSpec, at: At) {
    let (annotations, spec) = (pod.metadata().annotations(), pod.spec());
    if !has_annotations(annotations) {
        return;
    }
    let seccomp = |profile: Option<&SeccompProfile>, key: &str, at: At| {
        if let Some((profile, annotation)) = profile.zip(annotations.get(key)) {
            agree("seccomp", profile, seccomp_meaning(annotation), at.field("securityContext.seccompProfile"));
        }
    };
    seccomp(pod_seccomp(spec), POD_SECCOMP, at);
    let mut annotation_of = app_armor_annotations(annotations);
    containers::visit_all(spec, at, |container, at| {
        seccomp(own_seccomp(container), &format!("{CONTAINER_SECCOMP}{}", container.name()), at);
        let profile = own_app_armor(container).or(pod_app_armor(spec)).filter(|_| !is_windows(spec));
        if let Some((profile, annotation)) = profile.zip(annotation_of(container)) {
            agree("apparmor", profile.cast(), meaning(annotation), at.field("securityContext.appArmorProfile"));
        }
    });
}

fn app_armor_key(container: &Container) -> String {
    format!("{CONTAINER_APP_ARMOR}{}", container.name())
}

/// Looks up each container's annotation. Of containers that share a name, which is refused anyway, only the first gets
/// a long one.
fn app_armor_annotations<'a>(annotations: &'a Dict<Text>) -> impl FnMut(&Container) -> Option<&'a str> {
    let mut given = HashSet::new();
    move |container| {
        let key = app_armor_key(container);
        let annotation = annotations.get(&key)?;
        (limit::is_repeatable(annotation) || given.insert(key)).then_some(annotation)
    }
}

fn agree(system: &str, profile: &SeccompProfile, annotated: Option<(&str, Option<&str>)>, at: At) {
    match annotated.filter(|(kind, _)| *kind == profile.r#type()) {
        None if TYPES.contains(&profile.r#type()) => {
            at.field("type").forbidden(format_args!("{system} type in annotation and field must match"));
        }
        Some((_, name @ Some(_))) if name != profile.localhost_profile() => {
            at.field("localhostProfile").forbidden(format_args!("{system} profile in annotation and field must match"));
        }
        _ => {}
    }
}

/// Gives each container the AppArmor profile that its annotation names, if that adds anything.
pub fn copy_annotations_to_fields(pod: &mut Pod) {
    if !has_annotations(pod.metadata().annotations()) || is_windows(pod.spec()) {
        return;
    }
    let before = pod.clone();
    let mut annotation_of = app_armor_annotations(before.metadata().annotations());
    containers::edit_all(pod.spec_mut(), |container| {
        let profile = annotation_of(container).and_then(app_armor_from);
        let is_valid = Errors::collect(|at| app_armor(profile.as_ref(), at)).is_empty();
        if profile.is_some()
            && is_valid
            && own_app_armor(container).is_none()
            && profile.as_ref() != pod_app_armor(before.spec())
        {
            container.security_context_mut().set_app_armor_profile(profile);
        }
    });
}

/// `at` is the place of the annotations.
pub fn warn_seccomp(pod: &PodTemplateSpec, warn: &Warner, at: At) {
    let (annotations, spec) = (pod.metadata().annotations(), pod.spec());
    if !has_annotations(annotations) {
        return;
    }
    let seccomp = |profile: Option<&SeccompProfile>, key: &str| {
        if profile.is_none() && annotations.contains_key(key) {
            warn.at(at.key(key), r#"non-functional in v1.27+; use the "seccompProfile" field instead"#);
        }
    };
    seccomp(pod_seccomp(spec), POD_SECCOMP);
    for container in containers::all_containers(spec) {
        seccomp(own_seccomp(container), &format!("{CONTAINER_SECCOMP}{}", container.name()));
    }
}

/// Warns of each annotation that says what no field does. `at` is the place of the pod or template.
pub fn warn_app_armor(pod: &PodTemplateSpec, warn: &Warner, at: At) {
    let (annotations, spec) = (pod.metadata().annotations(), pod.spec());
    if !has_annotations(annotations) {
        return;
    }
    let mut annotation_of = app_armor_annotations(annotations);
    for container in containers::all_containers(spec).filter(|it| own_app_armor(it).is_none()) {
        let is_news = |annotation| app_armor_from(annotation).is_none_or(|it| Some(&it) != pod_app_armor(spec));
        if annotation_of(container).is_some_and(is_news) {
            let advice = r#"deprecated since v1.30; use the "appArmorProfile" field instead"#;
            warn.at(at.field("metadata.annotations").key(&app_armor_key(container)), advice);
        }
    }
}
