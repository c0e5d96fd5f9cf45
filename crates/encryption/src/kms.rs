//! KMS v2. The plugin encrypts one random seed for each of its keys; every value gets a key derived from that seed, and
//! is stored beside the encrypted seed. So a write never calls the plugin, and a read only for a seed that is new.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Weak, mpsc};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use aws_lc_rs::hkdf::{HKDF_SHA256, Prk};
use parking_lot::Mutex;
use pintle_codec::protobuf::wire::{Parts, Payload, write_bytes, write_int};
use pintle_grpc::{Channel, repeated};
use pintle_store::Ciphered;
use tokio::net::UnixStream;
use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};

use crate::Result;
use crate::keys::{Key, random};

const STATUS: &str = "/v2.KeyManagementService/Status";
const ENCRYPT: &str = "/v2.KeyManagementService/Encrypt";
const DECRYPT: &str = "/v2.KeyManagementService/Decrypt";

const POLL_PERIOD: Duration = Duration::from_secs(10);
/// For so long a seed that the plugin failed on is not sent again, or each object under it would wait in turn.
const REMEMBER_FAILURE: Duration = Duration::from_secs(4);
/// The stored object's word for a seed. Otherwise the secret is the key itself, as upstream wrote before 1.29.
const SEED: u64 = 1;

/// Apart from the server's, so that a thread of that can wait for it.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).thread_name("kms").enable_all().build());

fn runtime() -> Result<&'static Runtime> {
    RUNTIME.as_ref().map_err(ToString::to_string)
}

fn wait<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    let (sender, outcome) = mpsc::channel();
    runtime()?.spawn(async move { sender.send(work.await) });
    let receive = || outcome.recv().map_err(|_| "the call was abandoned")?;
    let is_shared = Handle::try_current().is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
    if is_shared { tokio::task::block_in_place(receive) } else { receive() }
}

fn parts(message: &[u8]) -> Result<Parts<'_, 5>> {
    Payload::Bytes(message).parts().map_err(|_| "the KMS message is malformed".into())
}

/// An encrypted secret, and what the plugin needs to decrypt it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Wrapped {
    ciphertext: Vec<u8>,
    key_id: Vec<u8>,
    /// The entries of a map, as messages.
    annotations: Vec<Vec<u8>>,
}

impl Wrapped {
    /// `tags` are those of the fields, in order.
    fn parse(message: &[u8], tags: [usize; 3]) -> Result<Wrapped> {
        let parts = parts(message)?;
        let field = |tag| parts.bytes(tag).ok().filter(|it| (1..=1024).contains(&it.len())).map(<[u8]>::to_vec);
        let annotations = repeated(message, tags[2] as u32).ok().filter(|all| all.concat().len() <= 32 << 10);
        let mut annotations: Vec<_> =
            annotations.ok_or("the KMS annotations are too long")?.into_iter().map(Vec::from).collect();
        annotations.sort();
        let both = field(tags[0]).zip(field(tags[1])).ok_or("the KMS key ID or encrypted seed is empty or too long")?;
        Ok(Wrapped { ciphertext: both.0, key_id: both.1, annotations })
    }

    fn write(&self, out: &mut Vec<u8>, tags: [u32; 3]) {
        write_bytes(out, tags[0], &self.ciphertext);
        write_bytes(out, tags[1], &self.key_id);
        self.annotations.iter().for_each(|entry| write_bytes(out, tags[2], entry));
    }
}

/// As it is stored, and in the clear.
type Seed = (Wrapped, Vec<u8>);

#[derive(Clone)]
struct Plugin {
    socket: String,
    timeout: Duration,
}

impl Plugin {
    async fn call(&self, method: &'static str, mut request: Vec<u8>) -> Result<Vec<u8>> {
        if method != STATUS {
            write_bytes(&mut request, 2, format!("{:032x}", u128::from_le_bytes(random()?)).as_bytes());
        }
        let call = async {
            let stream = UnixStream::connect(&self.socket).await.map_err(|error| format!("cannot connect: {error}"))?;
            let origin = "http://localhost".parse().map_err(|_| "there is no such origin")?;
            let answer = async { Channel::over(stream, origin, &[]).await?.call(method, &request).await };
            answer.await.map(Vec::from).map_err(|error| error.to_string())
        };
        tokio::time::timeout(self.timeout, call).await.map_err(|_| "there was no answer in time")?
    }

    /// The ID of the key that it now encrypts with.
    async fn key_id(&self) -> Result<Vec<u8>> {
        let answer = self.call(STATUS, Vec::new()).await?;
        let parts = parts(&answer)?;
        match [1, 2, 3].map(|tag| parts.bytes(tag).unwrap_or_default()) {
            [b"v2" | b"v2beta1", b"ok", key_id] => Ok(key_id.into()),
            [b"v2" | b"v2beta1", health, _] => Err(format!("its health is {:?}", String::from_utf8_lossy(health))),
            _ => Err("it does not speak v2".into()),
        }
    }

    async fn new_seed(&self, key_id: &[u8]) -> Result<Seed> {
        let (seed, mut request) = (random::<32>()?, Vec::new());
        write_bytes(&mut request, 1, &seed);
        let wrapped = Wrapped::parse(&self.call(ENCRYPT, request).await?, [1, 2, 3])?;
        if wrapped.key_id == key_id {
            Ok((wrapped, seed.into()))
        } else {
            Err("it did not use the key that it names".into())
        }
    }
}

/// What the plugin answered, and when.
type Unwrapped = (Result<Vec<u8>>, Instant);

pub struct Kms {
    pub prefix: String,
    plugin: Plugin,
    current: ArcSwap<Seed>,
    /// A server makes one at each start, and with each new key.
    secrets: Mutex<HashMap<Wrapped, Unwrapped>>,
    is_healthy: AtomicBool,
}

impl Kms {
    pub fn start(name: &str, socket: &str, timeout: Duration, patience: Duration) -> Result<Arc<Kms>> {
        let socket = socket.strip_prefix("/@").map_or_else(|| socket.into(), |name| format!("\0{name}"));
        let (plugin, deadline) = (Plugin { socket, timeout }, Instant::now() + patience);
        let asked = plugin.clone();
        let first = wait(async move {
            loop {
                match async { asked.new_seed(&asked.key_id().await?).await }.await {
                    Err(_) if Instant::now() < deadline => tokio::time::sleep(Duration::from_millis(250)).await,
                    outcome => return outcome,
                }
            }
        })?;
        let kms = Arc::new(Kms::new(name, plugin, first));
        runtime()?.spawn(Kms::poll(Arc::downgrade(&kms)));
        Ok(kms)
    }

    fn new(name: &str, plugin: Plugin, first: Seed) -> Kms {
        let (prefix, current) = (format!("k8s:enc:kms:v2:{name}:"), ArcSwap::from_pointee(first.clone()));
        let kms = Kms { prefix, plugin, current, secrets: Mutex::default(), is_healthy: true.into() };
        kms.adopt(first);
        kms
    }

    /// What is written under the seed from now on can be read without the plugin.
    fn adopt(&self, seed: Seed) {
        self.secrets.lock().insert(seed.0.clone(), (Ok(seed.1.clone()), Instant::now()));
        self.current.store(Arc::new(seed));
    }

    async fn poll(kms: Weak<Kms>) {
        loop {
            tokio::time::sleep(POLL_PERIOD).await;
            let Some(kms) = kms.upgrade() else { return };
            let outcome = kms.follow_key().await;
            kms.is_healthy.store(outcome.is_ok(), Ordering::Relaxed);
            if let Err(why) = outcome {
                tracing::error!("the KMS plugin of {:?} is failing: {why}", kms.prefix);
            }
        }
    }

    async fn follow_key(&self) -> Result<()> {
        let key_id = self.plugin.key_id().await?;
        if key_id != self.current.load().0.key_id {
            self.adopt(self.plugin.new_seed(&key_id).await?);
        }
        Ok(())
    }

    pub fn is_healthy(&self) -> bool {
        self.is_healthy.load(Ordering::Relaxed)
    }

    pub fn mark(&self) -> String {
        self.mark_of(&self.current.load().0)
    }

    fn mark_of(&self, wrapped: &Wrapped) -> String {
        format!("{}{}", self.prefix, String::from_utf8_lossy(&wrapped.key_id))
    }

    pub fn encrypt(&self, path: &str, plain: &[u8]) -> Result<Ciphered<'static>> {
        let (current, salt, mut out) = (self.current.load(), random::<32>()?, self.prefix.clone().into_bytes());
        write_bytes(&mut out, 1, &[&salt[..], &derive(&current.1, &salt)?.encrypt(path, plain)?].concat());
        current.0.write(&mut out, [3, 2, 4]);
        write_int(&mut out, 5, SEED as i64);
        Ok((out.into(), self.mark_of(&current.0)))
    }

    /// `stored` is what follows the prefix.
    pub fn decrypt(&self, path: &str, stored: &[u8]) -> Result<Ciphered<'static>> {
        let (wrapped, parts) = (Wrapped::parse(stored, [3, 2, 4])?, parts(stored)?);
        let (secret, data) = (self.secret(&wrapped)?, parts.bytes(1).unwrap_or_default());
        let plain = match (parts.varint(5).ok(), data.split_at_checked(32)) {
            (Some(0), _) => Key::gcm(&secret)?.decrypt(path, data)?,
            (Some(SEED), Some((salt, data))) => derive(&secret, salt)?.decrypt(path, data)?,
            _ => return Err("its KMS envelope is of an unknown form".into()),
        };
        Ok((plain.into(), self.mark_of(&wrapped)))
    }

    fn secret(&self, wrapped: &Wrapped) -> Result<Vec<u8>> {
        let known = self.secrets.lock().get(wrapped).cloned();
        if let Some((secret, _)) = known.filter(|(secret, asked)| secret.is_ok() || asked.elapsed() < REMEMBER_FAILURE)
        {
            return secret;
        }
        if !self.is_healthy() {
            return Err("the KMS plugin that could decrypt its seed is failing".into());
        }
        let (plugin, mut request) = (self.plugin.clone(), Vec::new());
        wrapped.write(&mut request, [1, 3, 4]);
        let answer = wait(async move { plugin.call(DECRYPT, request).await });
        let secret = answer.and_then(|answer| Ok(parts(&answer)?.bytes(1).unwrap_or_default().to_vec()));
        let secret = secret.map_err(|why| format!("the KMS plugin has not decrypted its seed: {why}"));
        self.secrets.lock().insert(wrapped.clone(), (secret.clone(), Instant::now()));
        secret
    }
}

fn derive(seed: &[u8], salt: &[u8]) -> Result<Key> {
    let mut key = [0; 32];
    let expand = |key: &mut [u8]| Prk::new_less_safe(HKDF_SHA256, seed).expand(&[salt], HKDF_SHA256)?.fill(key);
    if !(32..=64).contains(&seed.len()) || expand(&mut key).is_err() {
        return Err("the KMS plugin's seed is unusable".into());
    }
    Key::gcm(&key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_reads_its_own_writes_under_each_key_while_the_plugin_is_away() {
        let seed = |key: u8| (Wrapped { ciphertext: vec![key], key_id: vec![key], annotations: vec![] }, vec![key; 32]);
        let kms = Kms::new("test", Plugin { socket: String::new(), timeout: Duration::ZERO }, seed(b'a'));
        kms.is_healthy.store(false, Ordering::Relaxed);
        let first = kms.encrypt("path", b"plain").unwrap();
        kms.adopt(seed(b'b'));
        for ((stored, _), key) in [(first, "a"), (kms.encrypt("path", b"plain").unwrap(), "b")] {
            let read = kms.decrypt("path", &stored[kms.prefix.len()..]);
            assert_eq!(read, Ok((b"plain".into(), format!("k8s:enc:kms:v2:test:{key}"))));
        }
    }
}
