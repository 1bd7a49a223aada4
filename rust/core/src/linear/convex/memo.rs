//! What has been computed of a smooth loss, kept in case it serves again.
//!
//! The next point of a path starts where the last evaluation was made. And the Hessian of a
//! logistic loss changes by at most a factor `exp(|change in a score|)` (Bach, 2010), so Gram
//! matrices last for as long as the scores move little.

use super::curvature::Sketch;

/// With more parameters, copying them at each evaluation costs more than it can save.
pub(super) const MAX_PARAMETERS: usize = 1 << 15;
/// Gram matrices are rebuilt once the scores have moved by this much, in root mean square.
const MAX_DRIFT: f64 = 0.3;
/// They are also rebuilt when this many times their rows have become affordable.
const MAX_SHORTFALL: f64 = 1.5;

/// Parameters, and the gradient of the loss there.
#[derive(Clone, Default)]
struct Point {
    x: Vec<f64>,
    gradient: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Memo {
    /// Whether anything is recorded.
    pub enabled: bool,
    last: Point,
    grams: Option<(Sketch, Point, Vec<f64>)>,
}

impl Memo {
    /// Whether the last evaluation was at `x`.
    pub fn is_at(&self, x: &[f64]) -> bool {
        self.last.x == x
    }

    /// Sets `gradient` if the last evaluation was at `x`, and says whether it was.
    pub fn recall(&self, x: &[f64], gradient: &mut [f64]) -> bool {
        let known = self.is_at(x);
        if known {
            gradient.copy_from_slice(&self.last.gradient);
        }
        known
    }

    pub fn record(&mut self, x: &[f64], gradient: &[f64]) {
        if self.enabled {
            x.clone_into(&mut self.last.x);
            gradient.clone_into(&mut self.last.gradient);
        }
    }

    /// Records Gram matrices that were built at the last evaluation.
    pub fn record_grams(&mut self, sketch: Sketch, grams: &[f64]) {
        self.grams = self.enabled.then(|| (sketch, self.last.clone(), grams.to_vec()));
    }

    pub fn forget_grams(&mut self) {
        self.grams = None;
    }

    /// Gram matrices that can stand in for `wanted` at the last evaluation, where the rows'
    /// curvatures sum to `curvature`.
    pub fn grams(&self, wanted: Sketch, curvature: f64) -> Option<&[f64]> {
        let (sketch, then, grams) = self.grams.as_ref()?;
        let moves = self.last.x.iter().zip(&then.x).map(|(now, then)| now - then);
        let changes = self.last.gradient.iter().zip(&then.gradient).map(|(now, then)| now - then);
        // This is the sum over the rows of the curvature times the squared change in the score.
        let drift: f64 = moves.zip(changes).map(|(step, change)| step * change).sum();
        let serves = sketch.coupling == wanted.coupling
            && MAX_SHORTFALL * sketch.rows >= wanted.rows
            && drift <= MAX_DRIFT * MAX_DRIFT * curvature;
        serves.then_some(grams)
    }
}
