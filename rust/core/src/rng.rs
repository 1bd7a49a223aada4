//! A small seeded generator.

/// Marsaglia's 32-bit xorshift, cut to 31 bits: the generator behind scikit-learn's SGD shuffle.
#[derive(Clone, Debug)]
pub struct Rng(u32);

impl Rng {
    /// Starts a sequence. Zero, which the recurrence never leaves, counts as one.
    pub fn new(seed: u32) -> Self {
        Self(seed.max(1))
    }

    #[inline]
    fn next(&mut self) -> u32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        self.0 & (u32::MAX >> 1)
    }

    /// A number in `[0, 1)`.
    pub fn uniform(&mut self) -> f64 {
        f64::from(self.next()) / f64::from(1u32 << 31)
    }

    /// Shuffles by forward Fisher-Yates.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for i in 0..items.len().saturating_sub(1) {
            let offset = self.next() % (items.len() - i) as u32;
            items.swap(i, i + offset as usize);
        }
    }
}
