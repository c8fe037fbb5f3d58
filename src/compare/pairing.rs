//! Pairs the items of two lists, the best fits first.

/// Each has a score, of which a greater is better.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Same(f64),
    /// With the reason why a person should look.
    Doubtful(f64, &'static str),
}

/// All by their places in the lists, in the order of the old one.
pub struct Pairing {
    pub pairs: Vec<(usize, usize, Fit)>,
    pub only_old: Vec<usize>,
    pub only_new: Vec<usize>,
}

impl Pairing {
    /// Each item has at most one partner, so one check cannot hide the loss of another that is like it.
    pub fn exclusive<T>(old: &[T], new: &[T], fit: impl Fn(&T, &T) -> Option<Fit>) -> Pairing {
        Pairing::of(old, new, fit, false)
    }

    /// One item may stand for several of the other list that are the same as it.
    pub fn shared<T>(old: &[T], new: &[T], fit: impl Fn(&T, &T) -> Option<Fit>) -> Pairing {
        Pairing::of(old, new, fit, true)
    }

    fn of<T>(old: &[T], new: &[T], fit: impl Fn(&T, &T) -> Option<Fit>, is_shared: bool) -> Pairing {
        let mut candidates = Vec::new();
        for (old_index, a) in old.iter().enumerate() {
            candidates
                .extend(new.iter().enumerate().filter_map(|(new_index, b)| Some((old_index, new_index, fit(a, b)?))));
        }
        candidates.sort_by(|a, b| b.2.score().total_cmp(&a.2.score()));
        let (mut old_taken, mut new_taken) = (vec![false; old.len()], vec![false; new.len()]);
        let mut pairs = Vec::new();
        for &(old, new, fit) in &candidates {
            if !old_taken[old] && !new_taken[new] {
                (old_taken[old], new_taken[new]) = (true, true);
                pairs.push((old, new, fit));
            }
        }
        for &(old, new, fit) in candidates.iter().filter(|(.., fit)| is_shared && matches!(fit, Fit::Same(_))) {
            pairs.extend((!old_taken[old]).then_some((old, new, fit)));
            (old_taken[old], new_taken[new]) = (true, true);
        }
        pairs.sort_by_key(|&(old, ..)| old);
        let left = |taken: Vec<bool>| (0..taken.len()).filter(|&index| !taken[index]).collect();
        Pairing { pairs, only_old: left(old_taken), only_new: left(new_taken) }
    }
}

impl Fit {
    fn score(self) -> f64 {
        match self {
            Fit::Same(score) | Fit::Doubtful(score, _) => score,
        }
    }
}
