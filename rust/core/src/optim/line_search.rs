//! A search for the strong Wolfe conditions on a convex function of one variable.

use crate::Result;

const SUFFICIENT_DECREASE: f64 = 1e-4;
const MAX_TRIALS: usize = 60;
/// Differences in value below this share of it are rounding, and the slopes decide alone.
pub(crate) const ROUNDING: f64 = 1e-13;

/// A point on the line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trial {
    pub step: f64,
    pub value: f64,
    pub slope: f64,
}

/// A guess at the minimum between a point that descends and one that does not.
fn interpolate(low: Trial, high: Trial) -> f64 {
    let width = high.step - low.step;
    if !(high.value.is_finite() && high.slope > 0.0) {
        return low.step + 0.1 * width;
    }
    // The tangents cross at the kink of a V, and halfway along a parabola. Model the function as
    // straight until, or from, a parabola that is centred on the crossing.
    let crossing = ((high.slope - (high.value - low.value) / width) / (high.slope - low.slope))
        .clamp(0.0, 1.0);
    let reach = crossing.min(1.0 - crossing);
    let share = crossing - reach + 2.0 * reach * low.slope / (low.slope - high.slope);
    low.step + width * share.clamp(1e-6, 0.95)
}

/// Looks for a step whose slope is at most `flatness` of the first.
/// The last call to `evaluate` is at the step returned; `None` means that nothing descends.
pub(super) fn search(
    start: Trial,
    flatness: f64,
    mut evaluate: impl FnMut(f64) -> Result<Trial>,
) -> Result<Option<Trial>> {
    // Losses are not negative, so a model that promises more than the whole value is too bold.
    let first = if start.value > 0.0 { (2.0 * start.value / -start.slope).min(1.0) } else { 1.0 };
    let (mut low, mut high, mut step) = (start, None::<Trial>, first);
    let noise = ROUNDING * start.value.abs();
    for trial_number in 0..MAX_TRIALS {
        let trial = evaluate(step)?;
        let decreased =
            trial.value <= start.value + SUFFICIENT_DECREASE * step * start.slope + noise;
        if decreased && trial.slope.abs() <= -flatness * start.slope {
            return Ok(Some(trial));
        }
        // Against a steep wall, a fair step now is worth more than a flat one later.
        if decreased && high.is_some() && trial_number >= 2 && trial.slope > 0.95 * start.slope {
            return Ok(Some(trial));
        }
        let (previous, descends) = (low, decreased && trial.slope < 0.0);
        if descends {
            low = trial
        } else {
            high = Some(trial)
        }
        step = match high {
            // Along the secant of the slopes, which on a convex curve tends to fall short.
            None => {
                step + (step - previous.step)
                    * (low.slope / (previous.slope - low.slope)).abs().clamp(0.5, 9.0)
            }
            Some(high) if (high.step - low.step) * -start.slope <= noise => break,
            Some(high) if descends && high.step > 8.0 * low.step => (low.step * high.step).sqrt(),
            Some(high) => interpolate(low, high),
        };
    }
    if low.value < start.value - noise { evaluate(low.step).map(Some) } else { Ok(None) }
}
