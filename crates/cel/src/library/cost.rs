//! The ways in which the cost of a call grows, and what a call is charged when it runs.

use super::Opaque;
use crate::eval::{Fault, Meter, Val};
use crate::parse::Call;

pub const LIST_COST: u64 = 10;
pub const MAP_COST: u64 = 30;

#[derive(Clone, Copy)]
pub enum Cost {
    Fixed(u64),
    /// `dyn()`, which keeps the size of its argument.
    Identity,
    Add,
    Equal,
    NotEqual,
    Order,
    In,
    Contains,
    Affix,
    Matches,
    Find,
    ToBytes,
    ToString,
    Quote,
    /// Reads a string this many times.
    Read(u64),
    /// Reads a string, and gives something no longer.
    Rewrite,
    Replace,
    Split,
    Join,
    /// Visits each item of a list, or each character.
    Scan,
    /// Compares each item of one list with each of another, this many times.
    Pairs(u64),
    ContainsIp,
    ContainsCidr,
    Validate,
}

/// A tenth of a unit for each character, rounded up in floating point as upstream does it.
pub fn traversal(size: u64, passes: u64) -> u64 {
    (size as f64 * (passes as f64 * 0.1)).ceil() as u64
}

pub fn pattern_cost(text: u64, pattern: u64) -> u64 {
    traversal(text.saturating_add(1), 1).saturating_mul(pattern.div_ceil(4))
}

fn size(value: &Val) -> u64 {
    match value {
        Val::Optional(Some(inner)) => size(inner),
        other => other.size().unwrap_or(1) as u64,
    }
}

fn scan(value: &Val, meter: &Meter) -> Result<u64, Fault> {
    meter.work(4)?;
    match value {
        Val::Str(_) | Val::Bytes(_) => Ok(value.content().len() as u64 / 10),
        Val::List(list) => list.iter().map(|item| scan(&item?, meter)).sum(),
        Val::Map(map) => {
            map.iter(meter).map(|entry| entry.and_then(|it| Ok(scan(&it.0, meter)? + scan(&it.1, meter)?))).sum()
        }
        _ => Ok(1),
    }
}

impl Cost {
    /// An operator whose overload was not settled at compile time costs one, whatever it is then given.
    pub fn of_call(self, call: &Call, arguments: &[Val], meter: &Meter) -> Result<u64, Fault> {
        let is_settled = call.overloads.is_power_of_two();
        let size = |at: usize| arguments.get(at).map_or(0, size);
        let parsed_argument = || if let [_, Val::Str(_)] = arguments { traversal(size(1), 1) } else { 0 };
        let prefix = || match arguments.first().and_then(Val::as_opaque) {
            Some(Opaque::Cidr(cidr)) => u64::from(cidr.length).div_ceil(8),
            _ => 1,
        };
        Ok(match (self, arguments) {
            (Cost::Fixed(cost), _) => cost,
            (Cost::In, [_, Val::List(_)]) if call.arguments[1].is_constant => 0,
            (Cost::Add | Cost::Order | Cost::In | Cost::ToBytes | Cost::ToString, _) if !is_settled => 1,
            (Cost::Add, [Val::Str(_) | Val::Bytes(_), _]) => traversal(size(0) + size(1), 1),
            (Cost::Equal | Cost::NotEqual | Cost::Order, _) => traversal(size(0).min(size(1)), 1),
            (Cost::In, [_, Val::List(_)]) => size(1),
            (Cost::Contains, _) => traversal(size(0), 1).saturating_mul(traversal(size(1), 1)),
            (Cost::Matches, _) if !call.is_method => {
                meter.work(pattern_cost(size(0), size(1)).saturating_mul(64) as usize)?;
                1
            }
            (Cost::Matches | Cost::Find, _) => pattern_cost(size(0), size(1)),
            (Cost::ToBytes, [Val::Str(_)])
            | (Cost::ToString, [Val::Bytes(_)])
            | (Cost::Quote | Cost::Rewrite | Cost::Affix, _) => traversal(size(0), 1),
            (Cost::Read(passes), [Val::Str(_), ..]) => traversal(size(0), passes),
            (Cost::Replace | Cost::Split, _) => traversal(size(0), 2),
            // It is charged for its result.
            (Cost::Join, _) => 0,
            (Cost::Scan, [first, ..]) => scan(first, meter)?,
            (Cost::Pairs(passes), _) => 1 + size(0).saturating_mul(size(1)).saturating_mul(passes).min(u64::MAX - 1),
            (Cost::ContainsIp, _) => traversal(prefix(), 2) + parsed_argument(),
            (Cost::ContainsCidr, _) => traversal(prefix(), 2) + traversal(prefix(), 1) + 1 + parsed_argument(),
            (Cost::Validate, [format, _]) => pattern_cost(size(1), super::formats::pattern_size(format)),
            _ => 1,
        })
    }
}
