//! The controls of the baseline and restricted levels.

use std::collections::BTreeSet;
use std::fmt::Display;

use pintle_api::core_v1::{Container, PodSpec, PodTemplateSpec, SecurityContext};
use pintle_api::{Text, View};
use pintle_kinds::pod::{all_containers, is_windows};
use pintle_value::{Quoted, Value};

use super::policy::{Level, Standard};

pub struct Violation {
    pub reason: &'static str,
    pub detail: String,
}

type Check = fn(&Subject) -> Option<Violation>;

/// Each with the minor version that brought it, in the order of upstream's messages.
const BASELINE: [(u64, Check); 12] = [
    (0, app_armor),
    (0, |pod| if pod.is_restricted_since(22) { None } else { added_capabilities(pod) }),
    (0, host_namespaces),
    (0, |pod| if pod.is_restricted_since(0) { None } else { host_paths(pod) }),
    (0, host_ports),
    (34, probe_hosts),
    (0, privileged),
    (0, proc_mount),
    (0, se_linux),
    (0, |pod| if pod.is_restricted_since(19) { None } else { baseline_seccomp(pod) }),
    (0, sysctls),
    (0, host_process),
];
const RESTRICTED: [(u64, Check); 6] = [
    (8, |pod| privilege_escalation(pod.unless_windows()?)),
    (22, |pod| restricted_capabilities(pod.unless_windows()?)),
    (0, volume_types),
    (0, non_root),
    (23, root_user),
    (19, |pod| restricted_seccomp(pod.unless_windows()?)),
];

const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const SE_LINUX_TYPES: [(u64, &str); 5] =
    [(0, ""), (0, "container_t"), (0, "container_init_t"), (0, "container_kvm_t"), (31, "container_engine_t")];
const SAFE_SYSCTLS: [(u64, &str); 12] = [
    (0, "kernel.shm_rmid_forced"),
    (0, "net.ipv4.ip_local_port_range"),
    (0, "net.ipv4.tcp_syncookies"),
    (0, "net.ipv4.ping_group_range"),
    (0, "net.ipv4.ip_unprivileged_port_start"),
    (27, "net.ipv4.ip_local_reserved_ports"),
    (29, "net.ipv4.tcp_keepalive_time"),
    (29, "net.ipv4.tcp_fin_timeout"),
    (29, "net.ipv4.tcp_keepalive_intvl"),
    (29, "net.ipv4.tcp_keepalive_probes"),
    (32, "net.ipv4.tcp_rmem"),
    (32, "net.ipv4.tcp_wmem"),
];
const SAFE_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

pub fn violations(pod: &PodTemplateSpec, standard: Standard) -> Vec<Violation> {
    let subject = Subject { pod, spec: pod.spec(), level: standard.level, minor: standard.version.unwrap_or(u64::MAX) };
    let baseline = BASELINE.iter().filter(|_| standard.level >= Level::Baseline);
    let checks = baseline.chain(RESTRICTED.iter().filter(|_| standard.level == Level::Restricted));
    checks.filter(|(since, _)| *since <= subject.minor).filter_map(|(_, check)| check(&subject)).collect()
}

struct Subject<'a> {
    pod: &'a PodTemplateSpec,
    spec: &'a PodSpec,
    level: Level,
    minor: u64,
}

/// Who sets a forbidden value, and the values.
#[derive(Default)]
struct Culprits<'a> {
    pod: bool,
    containers: Vec<&'a str>,
    values: BTreeSet<&'a str>,
}

impl Culprits<'_> {
    fn names(&self) -> Vec<String> {
        let containers = (!self.containers.is_empty()).then(|| named("container", &self.containers));
        self.pod.then(|| "pod".to_owned()).into_iter().chain(containers).collect()
    }

    /// A sentence about them, if there are any. `{}` stands for the values.
    fn said_to(&self, predicate: &str) -> Option<String> {
        let names = self.names();
        (!names.is_empty())
            .then(|| format!("{} {}", names.join(" and "), predicate.replace("{}", &quoted(&self.values))))
    }
}

fn context(container: &Container) -> &SecurityContext {
    container.security_context().unwrap_or(View::absent())
}

impl<'a> Subject<'a> {
    /// Whether a restricted control of that version has taken a baseline control's place.
    fn is_restricted_since(&self, minor: u64) -> bool {
        self.level == Level::Restricted && self.minor >= minor
    }

    fn unless_windows(&self) -> Option<&Self> {
        (self.minor < 25 || !is_windows(self.spec)).then_some(self)
    }

    fn lists(&self, table: &[(u64, &str)], value: &str) -> bool {
        table.iter().any(|(since, listed)| *since <= self.minor && *listed == value)
    }

    /// The fields that a pod's context shares with a container's have the same names.
    fn shared_context(&self) -> &'a SecurityContext {
        self.spec.security_context().map_or(View::absent(), View::cast)
    }

    /// `faults` gives the forbidden values of a container. An empty one counts too.
    fn containers<I: IntoIterator<Item = &'a str>>(&self, faults: impl Fn(&'a Container) -> I) -> Culprits<'a> {
        let mut culprits = Culprits::default();
        for container in all_containers(self.spec) {
            let mut values = faults(container).into_iter().peekable();
            culprits.containers.extend(values.peek().map(|_| container.name()));
            culprits.values.extend(values);
        }
        culprits
    }

    fn containers_where(&self, is_bad: impl Fn(&SecurityContext) -> bool) -> Culprits<'a> {
        self.containers(|container| is_bad(context(container)).then_some(""))
    }

    /// For a setting that both the pod and its containers have.
    fn setters(&self, fault: impl Fn(&'a SecurityContext) -> Option<&'a str>) -> Culprits<'a> {
        let (mut culprits, own) =
            (self.containers(|container| fault(context(container))), fault(self.shared_context()));
        culprits.pod = own.is_some();
        culprits.values.extend(own);
        culprits
    }

    /// For a setting that each container must have or inherit.
    fn must_set(&self, is_set: impl Fn(&SecurityContext) -> bool, setting: &str) -> Option<String> {
        let lacking = self.containers_where(|context| !is_set(context) && !is_set(self.shared_context()));
        Some(format!("pod or {}", lacking.said_to(&format!("must set securityContext.{setting}"))?))
    }
}

fn violation(reason: &'static str, detail: Option<String>) -> Option<Violation> {
    Some(Violation { reason, detail: detail? })
}

fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> Option<String> {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    (!items.is_empty()).then(|| items.join(separator))
}

fn quoted(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("\"{}\"", joined(items, "\", \"").unwrap_or_default())
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

fn named(noun: &str, names: &[&str]) -> String {
    format!("{noun}{} {}", plural(names.len()), quoted(names))
}

/// `container "a" uses hostPorts 80, 81`
fn uses(noun: &str, users: &[&str], thing: &str, count: usize, things: &str) -> Option<String> {
    let verb = if users.len() == 1 { "uses" } else { "use" };
    (!users.is_empty()).then(|| format!("{} {verb} {thing}{} {things}", named(noun, users), plural(count)))
}

fn unless_confined(profile_type: &str) -> Option<&str> {
    (!matches!(profile_type, "RuntimeDefault" | "Localhost")).then_some(profile_type)
}

fn is_confining_annotation(value: &str) -> bool {
    value == "runtime/default" || value.starts_with("localhost/")
}

fn app_armor(pod: &Subject) -> Option<Violation> {
    let culprits = pod.setters(|context| unless_confined(context.app_armor_profile()?.r#type()));
    let annotations = pod.pod.metadata().annotations().iter().filter(|(key, value)| {
        key.starts_with("container.apparmor.security.beta.kubernetes.io/")
            && !value.is_empty()
            && !is_confining_annotation(value)
    });
    let annotations: BTreeSet<_> = annotations.map(|(key, value)| format!("{key}={}", Quoted(value))).collect();
    let by_annotation = (!annotations.is_empty()).then(|| format!("annotation{}", plural(annotations.len())));
    let setters = joined(culprits.names().into_iter().chain(by_annotation), " and ")?;
    let values: Vec<_> = culprits.values.into_iter().chain(annotations.iter().map(String::as_str)).collect();
    let reason = if values.len() == 1 { "forbidden AppArmor profile" } else { "forbidden AppArmor profiles" };
    violation(reason, Some(format!("{setters} must not set AppArmor profile type to {}", quoted(values))))
}

fn capabilities_beyond(pod: &Subject, allowed: &[&str]) -> Option<String> {
    let culprits = pod.containers(|container| {
        let added = context(container).capabilities().map_or(&[][..], |it| it.add());
        added.iter().map(Text::as_str).filter(|name| !allowed.contains(name))
    });
    culprits.said_to("must not include {} in securityContext.capabilities.add")
}

fn added_capabilities(pod: &Subject) -> Option<Violation> {
    violation("non-default capabilities", capabilities_beyond(pod, &DEFAULT_CAPABILITIES))
}

fn restricted_capabilities(pod: &Subject) -> Option<Violation> {
    let keeping =
        pod.containers_where(|it| it.capabilities().is_none_or(|it| !it.drop().iter().any(|name| name == "ALL")));
    let keeping = keeping.said_to(r#"must set securityContext.capabilities.drop=["ALL"]"#);
    violation(
        "unrestricted capabilities",
        joined(keeping.into_iter().chain(capabilities_beyond(pod, &["NET_BIND_SERVICE"])), "; "),
    )
}

fn host_namespaces(pod: &Subject) -> Option<Violation> {
    let shared = ["hostNetwork", "hostPID", "hostIPC"]
        .into_iter()
        .filter(|field| pod.spec.tree().get(field).as_bool() == Some(true));
    violation("host namespaces", joined(shared.map(|field| format!("{field}=true")), ", "))
}

fn host_paths(pod: &Subject) -> Option<Violation> {
    let volumes: Vec<_> = pod.spec.volumes().iter().filter(|it| it.host_path().is_some()).map(|it| it.name()).collect();
    violation("hostPath volumes", (!volumes.is_empty()).then(|| named("volume", &volumes)))
}

fn volume_types(pod: &Subject) -> Option<Violation> {
    let (mut volumes, mut types) = (Vec::new(), BTreeSet::new());
    for volume in pod.spec.volumes() {
        let mut sources =
            volume.tree().entries().iter().filter(|(_, source)| source.as_map().is_some()).map(|(key, _)| key.as_str());
        if !sources.clone().any(|source| SAFE_VOLUMES.contains(&source)) {
            volumes.push(volume.name());
            types.insert(sources.next().unwrap_or("unknown"));
        }
    }
    violation(
        "restricted volume types",
        uses("volume", &volumes, "restricted volume type", types.len(), &quoted(&types)),
    )
}

fn host_ports(pod: &Subject) -> Option<Violation> {
    let on_host = |container: &Container| {
        container
            .ports()
            .iter()
            .filter(|it| it.host_port() != 0)
            .map(|it| it.host_port().to_string())
            .collect::<Vec<_>>()
    };
    let ports: BTreeSet<_> = all_containers(pod.spec).flat_map(on_host).collect();
    let (count, ports) = (ports.len(), joined(ports, ", ")?);
    let culprits = pod.containers(|container| (!on_host(container).is_empty()).then_some(""));
    violation("hostPort", uses("container", &culprits.containers, "hostPort", count, &ports))
}

fn probe_hosts(pod: &Subject) -> Option<Violation> {
    const REASON: &str = "probe or lifecycle host";
    let Culprits { containers, values, .. } = pod.containers(|container| {
        let probes = ["livenessProbe", "readinessProbe", "startupProbe"].map(|probe| container.tree().get(probe));
        let hooks = ["postStart", "preStop"].map(|hook| container.tree().dig(["lifecycle", hook]));
        let actions =
            probes.into_iter().chain(hooks).flat_map(|handler| [handler.get("httpGet"), handler.get("tcpSocket")]);
        actions.map(|action| action.get("host")).map(Value::text).filter(|host| !host.is_empty())
    });
    let containers = Vec::from_iter(BTreeSet::from_iter(containers));
    violation(REASON, uses("container", &containers, REASON, values.len(), &quoted(&values)))
}

fn privileged(pod: &Subject) -> Option<Violation> {
    let culprits = pod.containers_where(|context| context.privileged() == Some(true));
    violation("privileged", culprits.said_to("must not set securityContext.privileged=true"))
}

fn proc_mount(pod: &Subject) -> Option<Violation> {
    let culprits = pod.containers(|container| context(container).proc_mount().filter(|mount| *mount != "Default"));
    violation("procMount", culprits.said_to("must not set securityContext.procMount to {}"))
}

fn se_linux(pod: &Subject) -> Option<Violation> {
    let bad_type = |context: &SecurityContext| {
        context.se_linux_options().is_some_and(|it| !pod.lists(&SE_LINUX_TYPES, it.r#type()))
    };
    let sets = |context: &SecurityContext, field| !context.tree().dig(["seLinuxOptions", field]).is_empty();
    let culprits =
        pod.setters(|context| (bad_type(context) || sets(context, "user") || sets(context, "role")).then_some(""));
    let start = culprits.said_to("set forbidden securityContext.seLinuxOptions")?;
    let types = pod.setters(|context| Some(context.se_linux_options().filter(|_| bad_type(context))?.r#type())).values;
    let types = (!types.is_empty()).then(|| named("type", &Vec::from_iter(types)));
    let is_set = |field: &&'static str| !pod.setters(|context| sets(context, *field).then_some("")).values.is_empty();
    let fields = ["user", "role"].into_iter().filter(is_set).map(|field| format!("{field} may not be set"));
    violation("seLinuxOptions", Some(format!("{start}: {}", joined(types.into_iter().chain(fields), "; ")?)))
}

fn unconfined_seccomp(pod: &Subject) -> Option<String> {
    let culprits = pod.setters(|context| unless_confined(context.seccomp_profile()?.r#type()));
    culprits.said_to("must not set securityContext.seccompProfile.type to {}")
}

fn baseline_seccomp(pod: &Subject) -> Option<Violation> {
    if pod.minor >= 19 {
        return violation("seccompProfile", unconfined_seccomp(pod));
    }
    let keys =
        all_containers(pod.spec).map(|it| format!("container.seccomp.security.alpha.kubernetes.io/{}", it.name()));
    let forbidden = keys.chain(["seccomp.security.alpha.kubernetes.io/pod".to_owned()]).filter_map(|key| {
        let value = pod.pod.metadata().annotations().get(&key)?;
        (value != "docker/default" && !is_confining_annotation(value)).then(|| format!("{key}={}", Quoted(value)))
    });
    let forbidden: BTreeSet<_> = forbidden.collect();
    let detail = joined(&forbidden, ", ").map(|list| format!("forbidden annotation{} {list}", plural(forbidden.len())));
    violation("seccompProfile", detail)
}

fn restricted_seccomp(pod: &Subject) -> Option<Violation> {
    let setting = r#"seccompProfile.type to "RuntimeDefault" or "Localhost""#;
    let lacking = || pod.must_set(|context| context.seccomp_profile().is_some(), setting);
    violation("seccompProfile", unconfined_seccomp(pod).or_else(lacking))
}

fn sysctls(pod: &Subject) -> Option<Violation> {
    let names = pod.spec.security_context()?.sysctls().iter().map(|sysctl| sysctl.name());
    violation("forbidden sysctls", joined(names.filter(|name| !pod.lists(&SAFE_SYSCTLS, name)), ", "))
}

fn host_process(pod: &Subject) -> Option<Violation> {
    let culprits = pod.setters(|context| context.windows_options()?.host_process()?.then_some(""));
    violation("hostProcess", culprits.said_to("must not set securityContext.windowsOptions.hostProcess=true"))
}

fn privilege_escalation(pod: &Subject) -> Option<Violation> {
    let culprits = pod.containers_where(|context| context.allow_privilege_escalation() != Some(false));
    violation(
        "allowPrivilegeEscalation != false",
        culprits.said_to("must set securityContext.allowPrivilegeEscalation=false"),
    )
}

fn non_root(pod: &Subject) -> Option<Violation> {
    let culprits = pod.setters(|context| (!context.run_as_non_root()?).then_some(""));
    let lacking = || pod.must_set(|context| context.run_as_non_root().is_some(), "runAsNonRoot=true");
    violation(
        "runAsNonRoot != true",
        culprits.said_to("must not set securityContext.runAsNonRoot=false").or_else(lacking),
    )
}

fn root_user(pod: &Subject) -> Option<Violation> {
    let culprits = pod.setters(|context| (context.run_as_user()? == 0).then_some(""));
    violation("runAsUser=0", culprits.said_to("must not set runAsUser=0"))
}
