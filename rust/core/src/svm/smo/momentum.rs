//! Extrapolation across rounds, by the method of parallel tangents (Shah et al., 1964).
//!
//! When the free variables outnumber a working set, the rounds zigzag along a valley. The way
//! that they have come points down it, and its product with the kernel is already known from the
//! residuals. Only the few variables that it would push past a bound need new kernel values.

use std::collections::VecDeque;

use super::active::State;
use crate::Result;
use crate::float::Float;
use crate::optim::vectors::dot;
use crate::svm::kernel::Gram;

/// Free variables that share what the clipped ones take from the sum.
const ABSORBERS: usize = 32;
/// A step that clipping has cut to less than this share roughens the residuals for no gain.
const MIN_LENGTH: f64 = 0.05;

/// The coefficients and residuals of the active variables after the last two extrapolations.
#[derive(Default)]
pub(super) struct Momentum(VecDeque<(Vec<f64>, Vec<f64>)>);

impl Momentum {
    /// Lowers the objective if it can. The active variables must be those of earlier calls, and
    /// form one group.
    pub fn extrapolate<T: Float>(&mut self, state: &mut State, gram: &mut Gram<T>) -> Result<()> {
        if self.0.len() == 2 {
            let (beta, residual) = self.0.pop_front().expect("two points");
            advance(state, gram, beta, residual)?;
        }
        let beta = (0..state.len() as u32).map(|position| state.variable(position).beta);
        self.0.push_back((beta.collect(), state.residual.clone()));
        Ok(())
    }
}

/// Searches on along the line from an earlier point. `direction` and `image` arrive as its
/// coefficients and residuals, and become the way from it and the kernel's product with that.
fn advance<T: Float>(
    state: &mut State,
    gram: &mut Gram<T>,
    mut direction: Vec<f64>,
    mut image: Vec<f64>,
) -> Result<()> {
    let variables: Vec<_> = (0..state.len() as u32).map(|p| state.variable(p)).collect();
    let level = state.levels()[0];
    let mut slopes = vec![0.0; state.len()];
    for (p, variable) in variables.iter().enumerate() {
        (direction[p], image[p]) = (variable.beta - direction[p], image[p] - state.residual[p]);
        slopes[p] = if variable.is_free() { state.up(p) } else { state.residual[p] } - level;
    }
    // Never more than the way come, or rounding errors in the residuals would compound.
    let best = |direction: &[f64], image: &[f64]| {
        let curvature = dot(direction, image);
        if curvature > 0.0 { (dot(direction, &slopes) / curvature).min(1.0) } else { 0.0 }
    };
    let length = best(&direction, &image);
    if length <= MIN_LENGTH {
        return Ok(());
    }
    direction.iter_mut().chain(&mut image).for_each(|value| *value *= length);

    let (mut sources, mut cuts) = (Vec::new(), Vec::new());
    let room = |p: usize| match variables[p] {
        free if free.is_free() => (free.floor() - free.beta, free.ceiling() - free.beta),
        _ => (0.0, 0.0),
    };
    for (p, wish) in direction.iter_mut().enumerate() {
        let allowed = wish.clamp(room(p).0, room(p).1);
        if allowed != *wish {
            sources.push(state.points[p]);
            cuts.push(std::mem::replace(wish, allowed) - allowed);
        }
    }
    let share = cuts.iter().sum::<f64>() / ABSORBERS as f64;
    let has_room = |&p: &usize| (room(p).0..room(p).1).contains(&(direction[p] + share));
    let absorbers: Vec<usize> = (0..state.len()).filter(has_room).take(ABSORBERS).collect();
    if absorbers.len() < ABSORBERS {
        return Ok(());
    }
    for p in absorbers {
        direction[p] += share;
        sources.push(state.points[p]);
        cuts.push(-share);
    }
    gram.subtract(&sources, &cuts, &state.points, &mut image)?;

    let length = best(&direction, &image);
    if length > MIN_LENGTH {
        for (p, variable) in variables.iter().enumerate() {
            if direction[p] != 0.0 {
                let beta = variable.beta + length * direction[p];
                state.set_beta(p as u32, beta.clamp(variable.floor(), variable.ceiling()));
            }
            state.residual[p] -= length * image[p];
        }
    }
    Ok(())
}
