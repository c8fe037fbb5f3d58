//! The rows around a flow, and the steps that they allow from each unit.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Action, Direction, Options, Status, Step, Visit};
use crate::model::index::{Edge, EdgeKind, Gap, UnitId};
use crate::model::stored::PlacedUnit;

pub struct Reach {
    pub options: Options,
    pub units: FxHashMap<UnitId, PlacedUnit>,
    /// Running edges, under the end that the walk comes from.
    edges: FxHashMap<UnitId, Vec<Edge>>,
    gaps: FxHashMap<UnitId, Vec<Gap>>,
}

/// What one site does. Sites that do the same are told once.
#[derive(PartialEq, Eq, Hash)]
enum Site<'a> {
    Visits(Vec<Visit>),
    Gap(&'a str),
}

impl Reach {
    pub fn new(start: PlacedUnit, options: Options) -> Reach {
        let options = Options { include_tests: options.include_tests || start.is_test, ..options };
        let units = FxHashMap::from_iter([(start.id, start)]);
        Reach { options, units, edges: FxHashMap::default(), gaps: FxHashMap::default() }
    }

    /// Adds the edges and gaps of a level, and gives the units that they name and that are not here yet.
    pub fn add(&mut self, edges: Vec<Edge>, gaps: Vec<Gap>) -> Vec<UnitId> {
        let mut named = Vec::new();
        for edge in edges.into_iter().filter(|edge| edge.kind.runs()) {
            named.push(self.far_end(&edge));
            let near = if self.options.direction == Direction::Down { edge.from } else { edge.to };
            self.edges.entry(near).or_default().push(edge);
        }
        for gap in gaps {
            named.extend(&gap.candidates);
            self.gaps.entry(gap.unit).or_default().push(gap);
        }
        named.sort_unstable();
        named.dedup();
        named.retain(|id| !self.units.contains_key(id));
        named
    }

    /// The units that the walk goes on to from this one.
    pub fn next_units(&self, unit: UnitId) -> impl Iterator<Item = UnitId> {
        self.steps_from(unit, 0).into_iter().filter_map(|step| match step.action {
            Action::Visit(visit) if visit.status != Status::Replaced => Some(visit.unit),
            _ => None,
        })
    }

    pub(super) fn has_steps(&self, unit: UnitId) -> bool {
        self.gaps.contains_key(&unit) || self.edges_of(unit).any(|edge| self.is_shown(edge))
    }

    pub(super) fn hidden_from(&self, unit: UnitId) -> impl Iterator<Item = UnitId> {
        self.edges_of(unit).filter(|edge| !self.is_shown(edge)).map(|edge| self.far_end(edge))
    }

    /// The steps directly under a unit: down, in the order that they run; up, by the callers' places.
    pub(super) fn steps_from(&self, unit: UnitId, depth: u32) -> Vec<Step> {
        let mut edges: Vec<&Edge> = self.edges_of(unit).filter(|edge| self.is_shown(edge)).collect();
        match self.options.direction {
            Direction::Down => edges.sort_by_key(|edge| (edge.position, edge.kind != EdgeKind::Call)),
            Direction::Up => edges.sort_by_key(|edge| (&self.units[&edge.from].file, edge.line, edge.position)),
        }
        let mut sites: Vec<(u32, u32, Site, Vec<Action>)> = Vec::new();
        for site in edges.chunk_by(|a, b| (a.from, a.position) == (b.from, b.position)) {
            let visits = self.visits_at(site);
            let actions = visits.iter().copied().map(Action::Visit).collect();
            sites.push((site[0].position, site[0].line, Site::Visits(visits), actions));
        }
        if let Some(gaps) = self.gaps.get(&unit) {
            sites.extend(
                gaps.iter().map(|gap| (gap.position, gap.line, Site::Gap(&gap.name), vec![Action::Gap(gap.clone())])),
            );
            sites.sort_by_key(|(position, ..)| *position);
        }

        let mut steps: Vec<Step> = Vec::new();
        let mut told = FxHashMap::default();
        for (_, line, site, actions) in sites {
            match told.entry(site) {
                Entry::Vacant(vacant) => {
                    vacant.insert(steps.len()..steps.len() + actions.len());
                    let step = |action| Step { depth, parent: Some(unit), lines: vec![line], action };
                    steps.extend(actions.into_iter().map(step));
                }
                Entry::Occupied(earlier) => {
                    steps[earlier.get().clone()].iter_mut().for_each(|step| step.lines.push(line))
                }
            }
        }
        steps
    }

    fn visits_at(&self, site: &[&Edge]) -> Vec<Visit> {
        let is_replaced = self.options.direction == Direction::Down
            && site.iter().any(|edge| matches!(edge.kind, EdgeKind::Di | EdgeKind::Override) && !edge.alternative);
        let visit = |edge: &&Edge| {
            // An interface method stays in the flow: its annotations and documentation bear on what runs.
            let has_code = !self.units[&edge.to].is_abstract;
            let is_passed_over = is_replaced && edge.kind == EdgeKind::Call && has_code;
            let status = if is_passed_over { Status::Replaced } else { Status::Followed };
            Visit { unit: self.far_end(edge), via: Some(edge.kind), alternative: edge.alternative, status }
        };
        site.iter().map(visit).collect()
    }

    fn is_shown(&self, edge: &Edge) -> bool {
        let is_written_call = self.options.direction == Direction::Down && edge.kind == EdgeKind::Call;
        let far = self.units.get(&self.far_end(edge));
        far.is_some_and(|far| self.options.include_tests || !far.is_test || is_written_call)
    }

    fn edges_of(&self, unit: UnitId) -> impl Iterator<Item = &Edge> {
        self.edges.get(&unit).into_iter().flatten()
    }

    fn far_end(&self, edge: &Edge) -> UnitId {
        if self.options.direction == Direction::Down { edge.to } else { edge.from }
    }
}
