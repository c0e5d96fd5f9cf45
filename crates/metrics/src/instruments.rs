//! What a series holds: a counter, a gauge or a histogram.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::Duration;

/// Upstream's buckets for requests, which recording rules name one by one.
pub const SECONDS: &[f64] = &[
    0.005, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0, 20.0, 30.0,
    45.0, 60.0,
];

#[derive(Default)]
pub struct Counter(pub(crate) AtomicU64);

impl Counter {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }
}

#[derive(Default)]
pub struct Gauge(AtomicI64);

impl Gauge {
    pub const fn new() -> Gauge {
        Gauge(AtomicI64::new(0))
    }

    pub fn get(&self) -> i64 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, value: i64) {
        self.0.store(value, Relaxed);
    }

    pub fn raise(&'static self, amount: u32) -> Raised {
        self.0.fetch_add(amount.into(), Relaxed);
        Raised(self, amount)
    }
}

/// Lowers its gauge again when it is dropped.
#[must_use]
pub struct Raised(&'static Gauge, u32);

impl Drop for Raised {
    fn drop(&mut self) {
        self.0.0.fetch_sub(self.1.into(), Relaxed);
    }
}

pub struct Histogram {
    pub(crate) bounds: &'static [f64],
    /// One for each bound, and one for what is above them all. They do not include each other.
    pub(crate) counts: Box<[AtomicU64]>,
    /// The bits of a float.
    pub(crate) sum: AtomicU64,
}

impl Histogram {
    pub fn new(bounds: &'static [f64]) -> Histogram {
        Histogram { bounds, counts: (0..=bounds.len()).map(|_| AtomicU64::new(0)).collect(), sum: 0.into() }
    }

    pub fn observe(&self, value: f64) {
        self.counts[self.bounds.iter().take_while(|bound| value > **bound).count()].fetch_add(1, Relaxed);
        let _ = self.sum.fetch_update(Relaxed, Relaxed, |sum| Some((f64::from_bits(sum) + value).to_bits()));
    }

    pub fn time(&self, elapsed: Duration) {
        self.observe(elapsed.as_secs_f64());
    }
}
