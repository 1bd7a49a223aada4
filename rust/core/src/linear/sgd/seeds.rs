//! The draws that scikit-learn makes from NumPy's `RandomState`, which takes far longer to build
//! than a small fit takes to run.

use rand_mt::Mt;

const MAX_INT: u32 = i32::MAX as u32;

/// `randint(count)` for a count near 2^31, by masking and rejection as in NumPy.
fn randint(generator: &mut Mt, count: u32) -> u32 {
    loop {
        let value = generator.next_u32() & MAX_INT;
        if value < count {
            return value;
        }
    }
}

/// `RandomState(seed).randint(2**31 - 1, size=count)`: a seed for each class.
pub fn class_seeds(seed: u32, count: usize) -> Vec<u32> {
    let mut generator = Mt::new(seed);
    (0..count).map(|_| randint(&mut generator, MAX_INT)).collect()
}

/// The seed of a two-class problem's shuffle. One draw before it goes unused.
pub fn shuffle_seed(seed: u32) -> u32 {
    let mut generator = Mt::new(seed);
    randint(&mut generator, MAX_INT - 1);
    randint(&mut generator, MAX_INT)
}
