//! Importance sampling without randomness.

use crate::parallel;
use crate::simd::*;

const BLOCK: usize = 1 << 14;
/// Multiples of the golden ratio fill the unit interval as evenly as any sequence can.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// Draws about `count` items, each with a chance in proportion to `weight * leverage` but never
/// above 1. Returns each with 1 over its chance. Without leverages, it takes all that have weight.
/// Both slices are padded with zeros to whole vectors.
pub(super) fn sample(weights: &[f64], leverage: &[f32], count: f64) -> Vec<(u32, f64)> {
    if leverage.is_empty() || count >= weights.len() as f64 {
        return (0..)
            .zip(weights)
            .filter(|(_, weight)| **weight > 0.0)
            .map(|(i, _)| (i, 1.0))
            .collect();
    }
    let blocks = || weights.chunks(BLOCK).zip(leverage.chunks(BLOCK));
    // Items that are certain use less than their share, which goes to the others.
    let mut scale = 0.0;
    for _ in 0..6 {
        let sums = parallel::map(blocks(), |(weights, leverage)| {
            dispatch!(|simd| {
                let (zero, one) = (splat(simd, 0.0_f64), splat(simd, 1.0_f64));
                let (mut certain, mut rest) = (zero, zero);
                for at in (0..weights.len()).step_by(lanes_at::<f64, _>(simd)) {
                    let importance =
                        load(simd, weights, at) * load_as::<f64, _, _>(simd, leverage, at);
                    let is_certain = (importance * scale).simd_ge(one);
                    certain += is_certain.select(one, zero);
                    rest += is_certain.select(zero, importance);
                }
                [certain.reduce_sum(), rest.reduce_sum()]
            })
        });
        let [certain, rest] = [0, 1].map(|k| sums.iter().map(|sums| sums[k]).sum::<f64>());
        if certain + rest * scale > 0.7 * count {
            break;
        }
        scale = ((count - certain) / rest).min(f64::MAX);
    }
    let chosen = parallel::map(blocks().enumerate(), |(block, (weights, leverage))| {
        let mut chosen = Vec::new();
        dispatch!(|simd| for at in (0..weights.len()).step_by(lanes_at::<f64, _>(simd)) {
            let first = block * BLOCK + at;
            let chance = load(simd, weights, at) * load_as::<f64, _, _>(simd, leverage, at) * scale;
            let mut mask = chance
                .simd_gt(((iota::<f64, _>(simd) + (first + 1) as f64) * GOLDEN).fract())
                .to_bitmask();
            while mask != 0 {
                let lane = mask.trailing_zeros() as usize;
                chosen.push(((first + lane) as u32, (1.0 / chance[lane]).max(1.0)));
                mask &= mask - 1;
            }
        });
        chosen
    });
    chosen.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_keeps_the_heavy_items_and_estimates_the_rest() {
        let weights: Vec<f64> =
            (0..40_000).map(|i| if i % 5000 == 0 { 1e9 } else { f64::from(i % 7) }).collect();
        let chosen = sample(&weights, &vec![1.0; weights.len()], 1000.0);
        let (heavy, light): (Vec<&(u32, f64)>, Vec<_>) =
            chosen.iter().partition(|(i, _)| i % 5000 == 0);
        assert_eq!(heavy.iter().map(|item| item.1).collect::<Vec<_>>(), [1.0; 8]);
        let estimate: f64 = light.iter().map(|(i, factor)| weights[*i as usize] * factor).sum();
        assert!((700..1100).contains(&light.len()) && (estimate / 120_000.0 - 1.0).abs() < 0.05);
    }
}
