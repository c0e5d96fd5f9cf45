//! The parts of etcd's v3 API that are used, by the field numbers of its `rpc.proto` and `kv.proto`.

use pintle_codec::protobuf::wire::{Malformed, Payload, write_bytes, write_int, write_nested};
use pintle_grpc::repeated;
use pintle_store::Revision;

pub const RANGE: &str = "/etcdserverpb.KV/Range";
pub const TXN: &str = "/etcdserverpb.KV/Txn";
pub const COMPACT: &str = "/etcdserverpb.KV/Compact";
pub const GRANT: &str = "/etcdserverpb.Lease/LeaseGrant";
pub const WATCH: &str = "/etcdserverpb.Watch/Watch";

type Result<T> = std::result::Result<T, Malformed>;

/// The keys from the first up to, but not including, the second. An empty end means the one key.
pub struct Keys(pub Vec<u8>, pub Vec<u8>);

impl Keys {
    pub fn one(key: &str) -> Keys {
        Keys(key.into(), Vec::new())
    }

    pub fn all() -> Keys {
        Keys(vec![0], vec![0])
    }

    pub fn below(directory: &str) -> Keys {
        Keys(format!("{directory}/").into(), format!("{directory}0").into())
    }

    fn write(&self, out: &mut Vec<u8>) {
        write_bytes(out, 1, &self.0);
        // etcd takes an end that is present and empty for no end, and visits every later key.
        if !self.1.is_empty() {
            write_bytes(out, 2, &self.1);
        }
    }
}

fn message(fill: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::with_capacity(128);
    fill(&mut out);
    out
}

/// Linearizable. Revision 0 is the latest.
pub fn range(keys: &Keys, limit: i64, revision: Revision) -> Vec<u8> {
    message(|out| {
        keys.write(out);
        write_int(out, 3, limit);
        write_int(out, 4, revision as i64);
    })
}

/// What must hold of a key. Either number is 0 for a key that is absent.
#[derive(Clone, Copy)]
pub enum Condition {
    ModifiedAt(Revision),
    Version(u64),
}

/// Puts a value with a lease (0 for none), or deletes the key, if the condition holds; otherwise reads the key.
pub fn transaction(key: &str, condition: Condition, put: Option<(&[u8], u64)>) -> Vec<u8> {
    let mut out = Vec::with_capacity(3 * key.len() + put.map_or(0, |(value, _)| value.len()) + 64);
    let (target, tag, number) = match condition {
        Condition::ModifiedAt(revision) => (2, 6, revision),
        Condition::Version(version) => (0, 4, version),
    };
    let key_alone = |out: &mut Vec<u8>| write_bytes(out, 1, key.as_bytes());
    write_nested(&mut out, 1, |out| {
        write_int(out, 2, target);
        write_bytes(out, 3, key.as_bytes());
        write_int(out, tag, number as i64);
    });
    write_nested(&mut out, 2, |out| match put {
        Some((value, lease)) => write_nested(out, 2, |out| {
            key_alone(out);
            write_bytes(out, 2, value);
            write_int(out, 3, lease as i64);
        }),
        None => write_nested(out, 3, key_alone),
    });
    write_nested(&mut out, 3, |out| write_nested(out, 1, key_alone));
    out
}

/// A compaction's revision, or a lease's seconds.
pub fn number(number: u64) -> Vec<u8> {
    message(|out| write_int(out, 1, number as i64))
}

pub fn granted_lease(answer: &[u8]) -> Result<u64> {
    Payload::Bytes(answer).parts::<2>()?.varint(2)
}

pub fn watch(keys: &Keys, from: Revision, with_previous: bool) -> Vec<u8> {
    message(|out| {
        write_nested(out, 1, |out| {
            keys.write(out);
            write_int(out, 3, from as i64);
            write_int(out, 6, with_previous.into());
        })
    })
}

/// The revision in the header of any answer.
pub fn revision(answer: &[u8]) -> Result<Revision> {
    Payload::Bytes(Payload::Bytes(answer).parts::<1>()?.bytes(1)?).parts::<3>()?.varint(3)
}

pub struct Pair<'a> {
    pub key: &'a [u8],
    pub value: &'a [u8],
    pub modified: Revision,
    /// How often the key has been written since it was created.
    pub version: u64,
}

impl<'a> Pair<'a> {
    fn parse(message: &'a [u8]) -> Result<Pair<'a>> {
        let parts = Payload::Bytes(message).parts::<5>()?;
        Ok(Pair { key: parts.bytes(1)?, modified: parts.varint(3)?, version: parts.varint(4)?, value: parts.bytes(5)? })
    }
}

/// The pairs in the answer to a range, and whether its limit left any out.
pub fn pairs(answer: &[u8]) -> Result<(Vec<Pair<'_>>, bool)> {
    let pairs = repeated(answer, 2)?.into_iter().map(Pair::parse).collect::<Result<_>>()?;
    Ok((pairs, Payload::Bytes(answer).parts::<3>()?.varint(3)? != 0))
}

pub struct Outcome {
    pub revision: Revision,
    pub succeeded: bool,
    /// After a failure, the key's version; 0 if it is absent.
    pub version: u64,
}

impl Outcome {
    pub fn parse(answer: &[u8]) -> Result<Outcome> {
        let parts = Payload::Bytes(answer).parts::<3>()?;
        let (found, _) = pairs(Payload::Bytes(parts.bytes(3)?).parts::<1>()?.bytes(1)?)?;
        let version = found.first().map_or(0, |pair| pair.version);
        Ok(Outcome { revision: revision(answer)?, succeeded: parts.varint(2)? != 0, version })
    }
}

pub struct Event<'a> {
    pub is_delete: bool,
    /// Of a deletion, only the key and the revision.
    pub pair: Pair<'a>,
    pub previous: Option<Pair<'a>>,
}

pub enum Notice<'a> {
    /// None when the watch has just been made. Those of one revision all come together.
    Events(Vec<Event<'a>>),
    Compacted(Revision),
    Cancelled(String),
}

impl<'a> Notice<'a> {
    pub fn parse(answer: &'a [u8]) -> Result<Notice<'a>> {
        let event = |message| {
            let parts = Payload::Bytes(message).parts::<3>()?;
            let previous = Some(parts.bytes(3)?).filter(|it| !it.is_empty()).map(Pair::parse).transpose()?;
            Ok(Event { is_delete: parts.varint(1)? == 1, pair: Pair::parse(parts.bytes(2)?)?, previous })
        };
        let parts = Payload::Bytes(answer).parts::<6>()?;
        Ok(match (parts.varint(4)?, parts.varint(5)?) {
            (0, 0) => Notice::Events(repeated(answer, 11)?.into_iter().map(event).collect::<Result<_>>()?),
            (_, 0) => Notice::Cancelled(String::from_utf8_lossy(parts.bytes(6)?).into_owned()),
            (_, oldest) => Notice::Compacted(oldest),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_of_one_key_has_no_end() {
        assert_eq!(repeated(&range(&Keys::one("/a"), 1, 0), 2).unwrap(), [b""; 0]);
        assert_eq!(repeated(&range(&Keys::below("/a"), 1, 0), 2).unwrap(), [b"/a0"]);
    }
}
