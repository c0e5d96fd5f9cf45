//! Pintle as the authors of operators meet it: from the tarball, and under envtest.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::control_plane::{Process, free_ports, output, signal, wait_until};

const PYTHON: &str = "from kubernetes import client, config; config.load_kube_config(); api = client.CoreV1Api(); \
    api.create_namespaced_secret('default', {'metadata': {'name': 'from-python'}}); \
    print(api.list_namespaced_secret('default').items[0].metadata.name)";

const SCRIPT: &str = r#"
    kubectl run web --image=nginx
    kubectl create deployment app --image=nginx
    uid=$(kubectl get deployment app -o jsonpath='{.metadata.uid}')
    owner="{\"apiVersion\": \"apps/v1\", \"kind\": \"Deployment\", \"name\": \"app\", \"uid\": \"$uid\"}"
    kubectl create deployment app-1 --image=nginx --dry-run=client -o json |
        sed -e 's/"Deployment"/"ReplicaSet"/' -e "0,/\"metadata\": {/s||&\"ownerReferences\": [$owner],|" |
        kubectl create --validate=false -f -
    kubectl delete deployment app
    kubectl wait --for=delete replicaset/app-1 --timeout=60s
    kubectl create namespace full
    seq -f '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "map-%g"}}' 100 | kubectl create -n full -f -
    kubectl delete namespace full --timeout=60s
    python -c "$1"
"#;

/// `clients` are the folders that hold kubectl and a Python with the official client.
pub fn tarball(workspace: &Path, pintle: &Path, clients: [&Path; 2]) -> Result<()> {
    let home = tempfile::tempdir()?;
    let tarball = crate::dist::pack(workspace, pintle, home.path())?;
    output(Command::new("tar").arg("-xzf").arg(tarball).arg("--strip-components=1").current_dir(&home))?;
    let path = std::env::join_paths(clients.into_iter().chain(["/usr/bin", "/bin"].map(Path::new)))?;
    let mut up = Command::new(home.path().join("pintle"));
    up.args(["up", "--ephemeral", "--", "sh", "-ec", SCRIPT, "script", PYTHON]);
    let printed =
        String::from_utf8(output(up.env_clear().env("PATH", path).env("HOME", home.path()).current_dir(&home))?)?;
    ensure!(printed.contains("replicaset.apps/app-1 created") && printed.ends_with("from-python\n"), "{printed}");
    Ok(())
}

/// The steps and flags of controller-runtime's envtest. `upstream` holds etcd and kubectl.
pub fn envtest(pintle: &Path, upstream: &Path) -> Result<()> {
    let (home, [etcd_port, peer_port, port]) = (tempfile::tempdir()?, free_ports()?);
    let command = |program: &Path, arguments: &str| {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&home).env_clear().env("PATH", "/usr/bin:/bin");
        command.env("HOME", home.path());
        command
    };
    let help = String::from_utf8(output(&mut command(pintle, "--help"))?)?;
    ensure!(!help.contains("--insecure-port"), "the help lists --insecure-port");

    let leaf = "-addext basicConstraints=CA:FALSE -CA ca.crt -CAkey ca.key";
    for (name, rest) in [
        ("ca", "-subj /CN=ca".to_owned()),
        ("sa-signer", "-subj /CN=signer".to_owned()),
        ("apiserver", format!("-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 {leaf}")),
        ("admin", format!("-subj /CN=admin/O=system:masters {leaf}")),
    ] {
        let flags = format!("req -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.crt {rest}");
        output(&mut command(Path::new("openssl"), &flags))?;
    }
    let (etcd_url, url) = (format!("http://127.0.0.1:{etcd_port}"), format!("https://127.0.0.1:{port}"));
    let flags = format!(
        "--data-dir=etcd --unsafe-no-fsync=true --listen-client-urls={etcd_url} --advertise-client-urls={etcd_url}
         --listen-peer-urls=http://127.0.0.1:{peer_port}"
    );
    let _etcd = Process(command(&upstream.join("etcd"), &flags).stderr(Stdio::null()).spawn()?);
    let answers = |url: String| output(&mut command(Path::new("curl"), &format!("-qfsk --noproxy * {url}"))).is_ok();
    wait_until("etcd answers", || Ok(answers(format!("{etcd_url}/health"))))?;

    let flags = format!(
        "--allow-privileged=true --authorization-mode=RBAC --bind-address=127.0.0.1 --cert-dir=. --client-ca-file=ca.crt
         --disable-admission-plugins=ServiceAccount --etcd-servers={etcd_url} --secure-port={port}
         --service-account-issuer={url}/ --service-account-key-file=sa-signer.crt
         --service-account-signing-key-file=sa-signer.key --service-cluster-ip-range=10.0.0.0/24"
    );
    let log = home.path().join("server.log");
    let mut server = command(pintle, &flags);
    let mut server = Process(server.env("PINTLE_HOUSEKEEPING", "1").stderr(fs::File::create(&log)?).spawn()?);
    wait_until("an anonymous /healthz passes", || {
        ensure!(server.0.try_wait()?.is_none(), "the server ended: {}", fs::read_to_string(&log)?);
        Ok(answers(format!("{url}/healthz")))
    })?;
    let access =
        format!("-s {url} --certificate-authority=ca.crt --client-certificate=admin.crt --client-key=admin.key");
    for step in
        ["create ns test", "-n test create configmap a", "-n test run b --image=c", "delete ns test --timeout=60s"]
    {
        output(&mut command(&upstream.join("kubectl"), &format!("{access} {step}")))?;
    }
    signal(server.0.id(), "TERM")?;
    let status = server.0.wait()?;
    status.success().then_some(()).with_context(|| format!("after SIGTERM, the server ended with {status}"))
}
