//! An object's labels in one word, so that a list by label need not fetch every object from memory.

use std::hash::BuildHasher;

/// A Bloom filter of labels with their values. With five labels, about one object in fifty passes for having another.
#[derive(Clone, Copy, Debug, Default)]
pub struct LabelSketch(u64);

impl LabelSketch {
    pub fn of(labels: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>) -> Self {
        let hasher = foldhash::quality::FixedState::default();
        let hashes = labels.into_iter().map(|(name, value)| hasher.hash_one((name.as_ref(), value.as_ref())));
        Self(hashes.fold(0, |bits, hash| bits | 1 << (hash % 64) | 1 << (hash / 64 % 64)))
    }

    pub(crate) fn may_include(self, wanted: Self) -> bool {
        self.0 & wanted.0 == wanted.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_every_label_and_turns_most_others_away() {
        let labels = |object: usize| (0..5).map(move |at| (format!("label-{at}"), format!("value-{object}")));
        let mut mistaken = 0;
        for object in 0..2000 {
            let sketch = LabelSketch::of(labels(object));
            assert!(labels(object).all(|label| sketch.may_include(LabelSketch::of([label]))));
            mistaken += usize::from(sketch.may_include(LabelSketch::of(labels(object + 1).take(1))));
        }
        assert!(mistaken < 80, "{mistaken}");
    }
}
