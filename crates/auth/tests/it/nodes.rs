use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use pintle_api::View;
use pintle_api::core_v1::Pod;
use pintle_auth::*;
use pintle_value::Value;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::*;

const NODE: &str = "system:node:one,system:nodes";
const PODS: &str = "
- metadata: {namespace: a, name: web}
  spec:
    nodeName: one
    serviceAccountName: robot
    imagePullSecrets: [{name: shared}]
    initContainers: [{envFrom: [{configMapRef: {name: init}}]}]
    ephemeralContainers: [{env: [{valueFrom: {secretKeyRef: {name: debug}}}]}]
    resourceClaims: [{name: gpu, resourceClaimTemplateName: template}]
    volumes: [{name: tmp, ephemeral: {}}, {persistentVolumeClaim: {claimName: data}}, {csi: {nodePublishSecretRef: {name: csi}}}]
  status: {resourceClaimStatuses: [{name: gpu, resourceClaimName: made}, {name: unasked, resourceClaimName: stolen}]}
- {metadata: {namespace: a, name: twin}, spec: {nodeName: one, imagePullSecrets: [{name: shared}]}}
- {metadata: {namespace: a, name: far}, spec: {nodeName: two, imagePullSecrets: [{name: far}]}}
- metadata: {namespace: a, name: mirror, annotations: {kubernetes.io/config.mirror: ''}}
  spec: {nodeName: one, imagePullSecrets: [{name: wished}]}";
const OBJECTS: &str = "
- kind: PersistentVolume
  metadata: {name: disk}
  spec:
    claimRef: {namespace: a, name: data}
    csi: {nodeStageSecretRef: {namespace: b, name: stage}, controllerPublishSecretRef: {namespace: b, name: controller}}
- {kind: VolumeAttachment, metadata: {name: attached}, spec: {nodeName: one}}
- {kind: ResourceSlice, metadata: {name: theirs}, spec: {nodeName: two}}";

/// An authorizer, and the pods of namespace `a` that it looks up.
struct Cluster {
    authorizer: Authorizer,
    pods: Arc<Mutex<BTreeMap<String, Value>>>,
    pods_read: Arc<AtomicUsize>,
}

impl Cluster {
    fn with_pods(pods: &str) -> Cluster {
        let cluster = Cluster { authorizer: authorizer(OBJECTS), pods: Arc::default(), pods_read: Arc::default() };
        let (stored, read) = (cluster.pods.clone(), cluster.pods_read.clone());
        cluster.authorizer.find_pods_with(move |node| {
            let is_there = |pod: &&Value| Pod::of(pod).spec().node_name() == node;
            let found: Vec<_> = stored.lock().values().filter(is_there).cloned().collect();
            read.fetch_add(found.len(), Ordering::Relaxed);
            found
        });
        cluster.put(pods);
        cluster
    }

    fn put(&self, pods: &str) {
        yaml(pods).items().iter().for_each(|pod| self.change(Pod::of(pod).metadata().name(), Some(pod), || {}));
    }

    /// `meanwhile` runs when the change is stored, and the authorizer has yet to hear of it.
    fn change(&self, name: &str, pod: Option<&Value>, meanwhile: impl FnOnce()) {
        match pod {
            Some(pod) => self.pods.lock().insert(name.into(), pod.clone()),
            None => self.pods.lock().remove(name),
        };
        meanwhile();
        self.authorizer.pod_changed("a", name, pod.map_or("", |pod| Pod::of(pod).spec().node_name()), || {
            self.pods_read.fetch_add(1, Ordering::Relaxed);
            pod.cloned()
        });
    }

    fn may_get(&self, node: &str, object: &str) -> bool {
        let request = format!("system:node:{node},system:nodes get {object}");
        asking(&request, |it| self.authorizer.authorize(it)).is_allowed()
    }
}

#[test]
fn a_node_reaches_only_what_it_needs() {
    let cases = "
        watch secrets a/shared => yes
        get secrets b/shared => no: no relationship found between node 'one' and this object
        update secrets a/shared => no: can only read resources of this type
        list secrets a/ => no: No Object name found
        get configmaps a/shared => no
        get configmaps a/init => yes
        get secrets a/debug => yes
        get secrets a/csi => yes
        get secrets a/far => no
        get secrets a/wished => no
        get secrets b/stage => yes
        get secrets b/controller => no
        get persistentvolumes disk => yes
        get persistentvolumeclaims a/web-tmp => yes
        patch persistentvolumeclaims/status a/data => yes
        patch persistentvolumeclaims a/data => no
        get resourceclaims.resource.k8s.io a/made => yes
        get resourceclaims.resource.k8s.io a/stolen => no
        create serviceaccounts/token a/robot => yes
        create serviceaccounts/token a/default => no
        get volumeattachments.storage.k8s.io attached => yes
        delete resourceslices.resource.k8s.io theirs => no
        list resourceslices.resource.k8s.io / spec.nodeName=one => yes
        get pods a/mirror => yes
        get pods a/far => no
        list pods / spec.nodeName=one => yes
        list pods / spec.nodeName!=one => no: can only list/watch pods with spec.nodeName field selector
        create pods/exec a/web => no
        get nodes one => yes
        get nodes two => no: node 'one' cannot read 'two', only its own Node object
        delete nodes one => no
        update leases.coordination.k8s.io kube-node-lease/one => yes
        update leases.coordination.k8s.io kube-node-lease/two => no
        update leases.coordination.k8s.io kube-system/one => no
        delete csinodes.storage.k8s.io two => no
        list services => yes
        delete services a/s => no";
    check_access(&Cluster::with_pods(PODS).authorizer, NODE, cases);
    let strangers = "system:node:one list services => no
        system:node:,system:nodes list services => no: unknown node for user \"system:node:\"
        system:node:two,system:nodes get secrets b/stage => no";
    check_access(&Cluster::with_pods(PODS).authorizer, "", strangers);
}

#[test]
fn access_ends_with_the_last_object_that_gave_it() {
    let cluster = Cluster::with_pods(PODS);
    let authorizer = &cluster.authorizer;
    check_access(authorizer, NODE, "get secrets b/stage => yes");
    cluster.put(PODS);
    put_all(authorizer, OBJECTS);
    put_all(authorizer, "- {kind: PersistentVolume, metadata: {name: disk}}");
    check_access(authorizer, NODE, "get secrets b/stage => no\nget persistentvolumes disk => no");
    cluster.change("web", None, || {});
    check_access(authorizer, NODE, "get secrets a/shared => yes\nget secrets a/debug => no\nget pods a/web => no");
    cluster.put("- {metadata: {namespace: a, name: twin}, spec: {nodeName: two}}");
    check_access(authorizer, NODE, "get secrets a/shared => no\nget pods a/twin => no");
}

#[test]
fn the_pods_of_a_node_are_read_once_when_it_first_asks() {
    let cluster = Cluster::with_pods(PODS);
    cluster.put("- {metadata: {namespace: a, name: bare}, spec: {nodeName: three}}");
    assert_eq!(cluster.pods_read.load(Ordering::Relaxed), 0);
    for _ in 0..3 {
        assert!(cluster.may_get("one", "pods a/web") && cluster.may_get("three", "pods a/bare"));
    }
    assert_eq!(cluster.pods_read.load(Ordering::Relaxed), 4);
}

#[test]
fn access_follows_the_pods_whenever_nodes_ask() {
    let (cluster, random) = (Cluster::with_pods("[]"), &mut StdRng::seed_from_u64(1));
    let mut expected = [None; 4];
    for step in 0..3000 {
        let [pod, node, secret, early, asker, wanted] = [(); 6].map(|()| random.random_range(0..4));
        expected[pod] = random.random_bool(0.7).then_some((node, secret));
        let spec = format!("{{nodeName: n{node}, imagePullSecrets: [{{name: s{secret}}}]}}");
        let object =
            expected[pod].map(|_| yaml(&format!("{{metadata: {{namespace: a, name: p{pod}}}, spec: {spec}}}")));
        cluster.change(&format!("p{pod}"), object.as_ref(), || {
            if random.random_bool(0.3) {
                cluster.may_get(&format!("n{early}"), "pods a/p0");
            }
        });
        if random.random_bool(0.5) {
            let answers =
                ["pods a/p", "secrets a/s"].map(|it| cluster.may_get(&format!("n{asker}"), &format!("{it}{wanted}")));
            let is_there = expected[wanted].is_some_and(|(node, _)| node == asker);
            assert_eq!(answers, [is_there, expected.contains(&Some((asker, wanted)))], "step {step}");
        }
    }
}
