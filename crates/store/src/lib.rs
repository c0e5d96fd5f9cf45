//! The object store: revisions, cache, indexes and watch over a durable log. Values are opaque bytes.
//!
//! Invariant: memory serves reads and the back end only makes writes durable. A write becomes visible, and is
//! acknowledged, only once it is durable, and all writes become visible in revision order.
//!
//! ```
//! # use pintle_store::{Draft, Scope, Store};
//! # #[tokio::main] async fn main() -> pintle_store::Result<()> {
//! let store = Store::in_memory()?;
//! let pods = store.indexed_collection("pods", "spec.nodeName");
//! let mut watch = pods.watch(Scope::field("spec.nodeName", "a"), store.revision())?;
//! let draft = Draft::new("default", "web").labels([("app", "web")]).fields([("spec.nodeName", "a")]);
//! let pod = pods.create(draft, |revision, out| out.extend(format!("at {revision}").bytes())).await?;
//! assert_eq!(pod.value(), b"at 2");
//! assert_eq!(watch.next_batch().await?[0].revision, pod.revision());
//! # Ok(()) }
//! ```

mod backend;
mod cache;
mod cipher;
mod collection;
mod commit_times;
mod error;
mod event;
mod feed;
mod list;
mod object;
mod outline;
mod queue;
mod remote;
mod scope;
mod shared;
mod sketch;
mod sorted;
mod store;
mod wake;
mod watch;
mod writer;

pub use backend::{Changes, archive};
pub use cipher::{Cipher, Ciphered, ENCRYPTED};
pub use collection::Collection;
pub use error::{Error, Result};
pub use event::{Change, Event};
pub use feed::{Entry, Feed, Version};
pub use list::{Filter, Page, Query};
pub use object::{Draft, Object};
pub use queue::Pending;
pub use remote::{Remote, RemoteWrite, Translated, Translator};
pub use scope::Scope;
pub use sketch::LabelSketch;
pub use store::{Options, Store};
pub use watch::Watch;

/// A position in the store's single sequence of writes. An empty store is at revision 1.
pub type Revision = u64;

const EMPTY_REVISION: Revision = 1;
