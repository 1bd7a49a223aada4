//! From the decision values of the pairs to what a caller asked for.

use super::predict::Model;
use super::probability;
use crate::lists::pairs;
use crate::simd::dispatch;

const LEAST_POSITIVE: f64 = f64::from_bits(1);

/// What to compute for each row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    /// The decision value of each pair, or a regression's value.
    Pairs,
    /// Each class's votes, plus its summed decision values squashed into (-1/3, 1/3).
    OneVsRest,
    /// The index of the class with the most votes; the first of them in a tie.
    Vote,
    /// The probability of each class.
    Probability,
}

impl Output {
    /// Turns the decision values of `count` rows into their output.
    pub(super) fn fill(self, model: &Model, decisions: &[f64], count: usize, out: &mut [f64]) {
        let k = model.n_support.len();
        let rows = out.chunks_exact_mut(model.width(self)).enumerate();
        let of_row = |r: usize| decisions[r..].iter().step_by(count);
        match self {
            Self::Pairs => rows.for_each(|(r, out)| {
                out.iter_mut().zip(of_row(r)).for_each(|(to, from)| *to = *from)
            }),
            Self::Vote if k == 2 => {
                rows.for_each(|(r, out)| out[0] = f64::from(decisions[r] >= 0.0))
            }
            Self::Vote => {
                let (votes, _) = tally(decisions, k, count, LEAST_POSITIVE);
                let votes = |class: usize, r: usize| votes[class * count + r];
                for (r, out) in rows {
                    out[0] = (1..k)
                        .fold(0, |best, c| if votes(c, r) > votes(best, r) { c } else { best })
                        as f64;
                }
            }
            Self::OneVsRest => {
                let (votes, sums) = tally(decisions, k, count, 0.0);
                for (r, out) in rows {
                    for (out, at) in out.iter_mut().zip((r..).step_by(count)) {
                        *out = votes[at] + sums[at] / (3.0 * (sums[at].abs() + 1.0));
                    }
                }
            }
            Self::Probability => {
                let (sign, mut scratch) = (if k == 2 { -1.0 } else { 1.0 }, Vec::new());
                for (r, out) in rows {
                    let pairwise = of_row(r)
                        .zip(model.sigmoids)
                        .map(|(f, &s)| probability::pairwise(sign * f, s));
                    probability::couple(pairwise, &mut scratch, out);
                }
            }
        }
    }
}

/// Each class's votes and summed decision values. A pair's first class wins from `threshold` up:
/// scikit-learn gives it an exact zero in the decision function but not in the vote.
fn tally(decisions: &[f64], k: usize, count: usize, threshold: f64) -> (Vec<f64>, Vec<f64>) {
    let (mut votes, mut sums) = (vec![0.0; k * count], vec![0.0; k * count]);
    dispatch!(|_simd| for ((i, j), decisions) in pairs(k).zip(decisions.chunks_exact(count)) {
        for (class, sign) in [(i, 1.0), (j, -1.0)] {
            let totals = votes[class * count..].iter_mut().zip(&mut sums[class * count..]);
            for ((votes, sum), &decision) in totals.zip(decisions) {
                *votes += f64::from((decision >= threshold) == (class == i));
                *sum += sign * decision;
            }
        }
    });
    (votes, sums)
}
