//! Protobuf's framing: varints, tags and lengths.

use crate::DecodeError;

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const BYTES: u64 = 2;
const FIXED_32: u64 = 5;

#[derive(Clone, Copy)]
pub enum Payload<'a> {
    Varint(u64),
    Fixed(u64),
    Bytes(&'a [u8]),
}

/// Broken framing. It has no content, so that results stay small on the hot path.
#[derive(Debug)]
pub enum Malformed {
    Truncated,
    WireType,
}

impl From<Malformed> for DecodeError {
    #[cold]
    fn from(malformed: Malformed) -> DecodeError {
        DecodeError::Invalid(match malformed {
            Malformed::Truncated => "unexpected EOF".into(),
            Malformed::WireType => "proto: wrong wireType".into(),
        })
    }
}

impl<'a> Payload<'a> {
    #[inline]
    pub fn bytes(self) -> Result<&'a [u8], Malformed> {
        if let Payload::Bytes(bytes) = self { Ok(bytes) } else { Err(Malformed::WireType) }
    }

    #[inline]
    pub fn varint(self) -> Result<u64, Malformed> {
        if let Payload::Varint(value) = self { Ok(value) } else { Err(Malformed::WireType) }
    }

    pub fn float(self) -> Result<f64, Malformed> {
        if let Payload::Fixed(bits) = self { Ok(f64::from_bits(bits)) } else { Err(Malformed::WireType) }
    }

    /// The last values of the fields numbered from 1 to `N` in this message.
    #[inline]
    pub fn parts<const N: usize>(self) -> Result<Parts<'a, N>, Malformed> {
        let (mut cursor, mut parts) = (Cursor(self.bytes()?), [None; N]);
        while let Some((tag, payload)) = cursor.next()? {
            if let Some(part) = parts.get_mut((tag as usize).wrapping_sub(1)) {
                *part = Some(payload);
            }
        }
        Ok(Parts(parts))
    }
}

/// The fields of a small message, by number. An absent one reads as zero or empty.
pub struct Parts<'a, const N: usize>(pub [Option<Payload<'a>>; N]);

impl<'a, const N: usize> Parts<'a, N> {
    #[inline]
    pub fn bytes(&self, tag: usize) -> Result<&'a [u8], Malformed> {
        self.0[tag - 1].map_or(Ok(&[]), Payload::bytes)
    }

    #[inline]
    pub fn varint(&self, tag: usize) -> Result<u64, Malformed> {
        self.0[tag - 1].map_or(Ok(0), Payload::varint)
    }
}

/// What is left of a message.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64, Malformed> {
        match *self.0 {
            [low @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                Ok(low.into())
            }
            [low, high @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                Ok(u64::from(low & 0x7F) | u64::from(high) << 7)
            }
            _ => {
                let last = self.0.iter().take(10).position(|byte| *byte < 0x80).ok_or(Malformed::Truncated)?;
                Ok(self.take(last as u64 + 1)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7F)))
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, length: u64) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..usize::try_from(length).unwrap_or(usize::MAX)).ok_or(Malformed::Truncated)
    }

    fn fixed(&mut self, length: u64) -> Result<Payload<'a>, Malformed> {
        Ok(Payload::Fixed(self.take(length)?.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))))
    }

    #[inline(always)]
    #[expect(clippy::should_implement_trait, reason = "a failure outside the Option suits `?`")]
    pub fn next(&mut self) -> Result<Option<(u32, Payload<'a>)>, Malformed> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let key = self.varint()?;
        let payload = match key & 7 {
            BYTES => {
                let length = self.varint()?;
                Payload::Bytes(self.take(length)?)
            }
            VARINT => Payload::Varint(self.varint()?),
            FIXED_64 => self.fixed(8)?,
            FIXED_32 => self.fixed(4)?,
            _ => return Err(Malformed::WireType),
        };
        Ok(Some(((key >> 3) as u32, payload)))
    }

    /// The next field, if it has this `tag`. Otherwise nothing is consumed.
    #[inline(always)]
    pub fn next_of(&mut self, tag: u32) -> Result<Option<Payload<'a>>, Malformed> {
        let mut ahead = *self;
        let found = ahead.next()?.filter(|(next, _)| *next == tag);
        if found.is_some() {
            *self = ahead;
        }
        Ok(found.map(|(_, payload)| payload))
    }

    /// Passes over other fields, up to the next with this `tag`.
    pub fn find(&mut self, tag: u32) -> Result<Option<Payload<'a>>, Malformed> {
        while let Some((next, payload)) = self.next()? {
            if next == tag {
                return Ok(Some(payload));
            }
        }
        Ok(None)
    }
}

#[inline]
fn write_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn varint_size(value: usize) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

#[inline]
pub fn write_int(out: &mut Vec<u8>, tag: u32, value: i64) {
    write_varint(out, u64::from(tag) << 3 | VARINT);
    write_varint(out, value as u64);
}

pub fn write_float(out: &mut Vec<u8>, tag: u32, value: f64) {
    write_varint(out, u64::from(tag) << 3 | FIXED_64);
    out.extend_from_slice(&value.to_le_bytes());
}

/// Writes what goes before `length` bytes of content.
#[inline]
pub fn write_header(out: &mut Vec<u8>, tag: u32, length: usize) {
    write_varint(out, u64::from(tag) << 3 | BYTES);
    write_varint(out, length as u64);
}

#[inline]
pub fn write_bytes(out: &mut Vec<u8>, tag: u32, bytes: &[u8]) {
    write_header(out, tag, bytes.len());
    out.extend_from_slice(bytes);
}

/// The size of a field with `length` bytes of content.
pub fn field_size(tag: u32, length: usize) -> usize {
    varint_size((tag as usize) << 3) + varint_size(length) + length
}

/// Writes a message whose length is known only afterwards. Most need one byte for it; the others move up.
#[inline]
pub fn write_nested(out: &mut Vec<u8>, tag: u32, content: impl FnOnce(&mut Vec<u8>)) {
    write_header(out, tag, 0);
    let start = out.len();
    content(out);
    match out.len() - start {
        length @ ..0x80 => out[start - 1] = length as u8,
        length => widen_length(out, start, length),
    }
}

fn widen_length(out: &mut Vec<u8>, start: usize, length: usize) {
    let size = varint_size(length);
    out.resize(out.len() + size - 1, 0);
    out.copy_within(start..start + length, start + size - 1);
    for (at, byte) in out[start - 1..][..size].iter_mut().enumerate() {
        *byte = (length >> (7 * at)) as u8 & 0x7F | if at + 1 < size { 0x80 } else { 0 };
    }
}
