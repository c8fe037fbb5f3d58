//! Flows: what runs from a unit, or what leads to it.
//!
//! The engine loads a [`Reach`] level by level, and [`walk`] turns it into a [`Flow`]. Traces,
//! dossiers and fingerprints are all made from that one result.

mod reach;
mod text;
mod walk;

use rustc_hash::FxHashMap;

pub use reach::Reach;
pub use text::Places;
pub use walk::walk;

use crate::model::index::{EdgeKind, Gap, UnitId};
use crate::model::stored::PlacedUnit;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Down,
    Up,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub direction: Direction,
    pub max_depth: u32,
    /// Whether to follow callers in tests, and test doubles that implement an interface.
    pub include_tests: bool,
}

pub struct Flow {
    pub start: UnitId,
    pub options: Options,
    /// A tree in preorder. The first step visits `start`.
    pub steps: Vec<Step>,
    /// Every unit that a step names, a gap's candidates included.
    pub units: FxHashMap<UnitId, PlacedUnit>,
    /// For each unit that is part of the flow, the length of the shortest path to it.
    pub least_depths: FxHashMap<UnitId, u32>,
    /// How many units in tests were left out.
    pub hidden_tests: usize,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub depth: u32,
    /// The unit of the step above.
    pub parent: Option<UnitId>,
    /// The lines of the sites, in the caller's file. Like calls in one unit share a step.
    pub lines: Vec<u32>,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    Visit(Visit),
    Gap(Gap),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Visit {
    pub unit: UnitId,
    /// `None` for the start.
    pub via: Option<EdgeKind>,
    pub alternative: bool,
    pub status: Status,
}

/// Whether a visit's steps follow it, and why not if they do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Followed,
    /// The call names it, but an implementation runs in its place.
    Replaced,
    Cycle,
    ShownAbove,
    ShownBelow,
    /// It lies at the depth limit.
    Cut,
}

impl Flow {
    pub fn visits(&self) -> impl Iterator<Item = (&Step, &Visit)> {
        self.steps.iter().filter_map(|step| match &step.action {
            Action::Visit(visit) => Some((step, visit)),
            Action::Gap(_) => None,
        })
    }

    pub fn gap_count(&self) -> usize {
        self.steps.iter().filter(|step| matches!(step.action, Action::Gap(_))).map(|step| step.lines.len()).sum()
    }

    pub fn is_cut(&self) -> bool {
        self.visits().any(|(_, visit)| visit.status == Status::Cut)
    }

    /// The flow's units, each once, in the order that they are first met.
    pub fn members(&self) -> Vec<&PlacedUnit> {
        let mut seen = rustc_hash::FxHashSet::default();
        let ids = self.visits().map(|(_, visit)| visit.unit);
        ids.filter(|id| self.least_depths.contains_key(id) && seen.insert(*id)).map(|id| &self.units[&id]).collect()
    }

    /// How many paths lead from the start to each unit, cycles aside. They are counted, never listed.
    pub fn path_counts(&self) -> FxHashMap<UnitId, i64> {
        let mut next: FxHashMap<UnitId, Vec<(UnitId, i64)>> = FxHashMap::default();
        for (step, visit) in self.visits() {
            if let Some(parent) = step.parent {
                next.entry(parent).or_default().push((visit.unit, step.lines.len() as i64));
            }
        }
        let next_of = |unit: UnitId| next.get(&unit).map_or(&[][..], Vec::as_slice);

        let mut counts = FxHashMap::from_iter([(self.start, 1i64)]);
        let (mut finished, mut stack) = (Vec::new(), vec![(self.start, next_of(self.start).iter())]);
        while let Some((unit, remaining)) = stack.last_mut() {
            match remaining.find(|(child, _)| !counts.contains_key(child)) {
                Some(&(child, _)) => {
                    counts.insert(child, 0);
                    stack.push((child, next_of(child).iter()));
                }
                None => {
                    finished.push(*unit);
                    stack.pop();
                }
            }
        }
        // A unit finishes after all that it calls, except along an edge that closes a cycle.
        let rank: FxHashMap<UnitId, usize> = finished.iter().copied().zip(0..).collect();
        for &unit in finished.iter().rev() {
            for &(child, sites) in next_of(unit).iter().filter(|(child, _)| rank[child] < rank[&unit]) {
                let paths = counts[&unit].saturating_mul(sites).saturating_add(counts[&child]);
                counts.insert(child, paths);
            }
        }
        counts
    }
}
