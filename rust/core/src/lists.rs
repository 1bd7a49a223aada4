//! Small operations on lists that both families of solvers need.

/// The pairs of classes, in the order of the decision function's columns.
pub(crate) fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).flat_map(move |i| (i + 1..classes).map(move |j| (i, j)))
}

/// Keeps the `count` least items, in no particular order.
pub(crate) fn keep_least<I>(
    items: &mut Vec<I>,
    count: usize,
    order: impl FnMut(&I, &I) -> std::cmp::Ordering,
) {
    if count < items.len() {
        items.select_nth_unstable_by(count, order);
        items.truncate(count);
    }
}

/// Cuts equally long `lines` into stretches of `len`, and groups the stretches by position, so
/// that a task can write the same stretch of every line.
pub(crate) fn stripes<'a, T>(
    lines: impl Iterator<Item = &'a mut [T]>,
    len: usize,
) -> Vec<Vec<&'a mut [T]>> {
    let mut stripes = Vec::new();
    for line in lines {
        stripes.resize_with(line.len().div_ceil(len), Vec::new);
        stripes.iter_mut().zip(line.chunks_mut(len)).for_each(|(stripe, part)| stripe.push(part));
    }
    stripes
}
