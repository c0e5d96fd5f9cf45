//! A throwaway etcd cluster on loopback, which asks its clients for a certificate.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::control_plane::{Process, free_ports, output, wait_until};

struct Member {
    url: String,
    peer_url: String,
    process: Option<Process>,
}

pub struct Etcd {
    binary: PathBuf,
    /// They stop before their files are removed.
    members: Vec<Member>,
    /// Also for the tests' own files.
    home: TempDir,
}

impl Etcd {
    pub fn start(binary: &Path, size: usize) -> Result<Etcd> {
        Etcd::start_like(binary, size, None)
    }

    /// A cluster of its own, with the certificate of the `other` if there is one.
    pub fn start_like(binary: &Path, size: usize, other: Option<&Etcd>) -> Result<Etcd> {
        let member = |_| {
            let [client, peer, _] = free_ports()?;
            Ok(Member {
                url: format!("https://127.0.0.1:{client}"),
                peer_url: format!("http://127.0.0.1:{peer}"),
                process: None,
            })
        };
        let members = (0..size).map(member).collect::<Result<_>>()?;
        let mut etcd = Etcd { binary: binary.into(), members, home: tempfile::tempdir()? };
        let flags =
            "req -x509 -newkey rsa:2048 -nodes -keyout key -out crt -subj /CN=etcd -addext subjectAltName=IP:127.0.0.1";
        match other {
            Some(other) => {
                ["crt", "key"].iter().try_for_each(|it| fs::copy(other.file(it), etcd.file(it)).map(drop))?
            }
            None => drop(output(Command::new("openssl").args(flags.split(' ')).current_dir(&etcd.home))?),
        }
        (0..size).try_for_each(|at| etcd.start_member(at))?;
        wait_until("etcd has a leader", || Ok(etcd.leader().is_some()))?;
        Ok(etcd)
    }

    pub fn start_member(&mut self, at: usize) -> Result<()> {
        let peers: Vec<_> = self.members.iter().enumerate().map(|(at, it)| format!("m{at}={}", it.peer_url)).collect();
        let (Member { url, peer_url, .. }, peers) = (&self.members[at], peers.join(","));
        // The watch of upstream 1.34 needs progress notifications, which kubeadm turns on in the same way.
        let flags = format!(
            "--name=m{at} --initial-cluster={peers} --listen-peer-urls={peer_url} --initial-advertise-peer-urls={peer_url}
             --listen-client-urls={url} --advertise-client-urls={url} --experimental-watch-progress-notify-interval=5s
             --cert-file=crt --key-file=key --trusted-ca-file=crt --client-cert-auth"
        );
        let (mut command, log) = (Command::new(&self.binary), File::create(self.file(&format!("m{at}.log")))?);
        command.args(flags.split_whitespace()).env_clear().current_dir(&self.home).stdout(log.try_clone()?).stderr(log);
        self.members[at].process = Some(Process(command.spawn()?));
        Ok(())
    }

    pub fn kill(&mut self, at: usize) {
        self.members[at].process = None;
    }

    pub fn leader(&self) -> Option<usize> {
        self.members.iter().position(|member| {
            let mut curl = Command::new("curl");
            curl.args("-q -fsS --noproxy * --max-time 5 --cacert crt --cert crt --key key".split(' '));
            let metrics = output(curl.arg(format!("{}/metrics", member.url)).current_dir(&self.home));
            metrics.is_ok_and(|metrics| String::from_utf8_lossy(&metrics).contains("\netcd_server_is_leader 1"))
        })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn url(&self) -> &str {
        &self.members[0].url
    }

    pub fn address(&self, at: usize) -> Result<SocketAddr> {
        Ok(self.members[at].url.trim_start_matches("https://").parse()?)
    }

    pub fn pid(&self, at: usize) -> Result<u32> {
        self.members[at].process.as_ref().map(|process| process.0.id()).context("the member is not running")
    }

    /// What a server needs to use the cluster, with this member first.
    pub fn flags(&self, first: usize) -> String {
        self.flags_for(self.members.iter().cycle().skip(first).take(self.members.len()).map(|it| it.url.clone()))
    }

    /// The same, for URLs that lead to the members.
    pub fn flags_for(&self, urls: impl Iterator<Item = String>) -> String {
        let (urls, home) = (Vec::from_iter(urls).join(","), self.home.path().display());
        format!("--etcd-servers={urls} --etcd-cafile={home}/crt --etcd-certfile={home}/crt --etcd-keyfile={home}/key")
    }

    /// Writes an EncryptionConfiguration with these rules, and gives the flag that names it.
    pub fn encryption(&self, rules: &str) -> Result<String> {
        let (path, draft) = (self.file("encryption.yaml"), self.file("encryption.draft"));
        fs::write(
            &draft,
            format!("apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources: [{rules}]"),
        )?;
        fs::rename(draft, &path)?;
        Ok(format!("--encryption-provider-config={}", path.display()))
    }
}

/// Whether any file under a directory has this text.
pub fn holds(directory: &Path, text: &str) -> Result<bool> {
    // Files come and go meanwhile, so grep's own errors count as a no.
    ensure!(directory.is_dir(), "{directory:?} is not a directory");
    let status = Command::new("grep").args(["-rqsF", text]).arg(directory).status()?;
    Ok(status.success())
}
