//! Lays a reach out as a tree in which each unit's steps are shown once.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, Flow, Reach, Status, Step, Visit};
use crate::model::index::UnitId;

/// `reach` must hold the rows of every unit within the depth limit of `start`.
pub fn walk(start: UnitId, reach: Reach) -> Flow {
    let least_depths = least_depths(start, &reach);
    // A unit reads best where it is first met. But if that runs into the depth limit, it could hide
    // what a shorter path has room for, so then each unit is followed where it is shallowest.
    let mut steps = lay_out(start, &reach, None);
    if steps.iter().any(|step| matches!(step.action, Action::Visit(Visit { status: Status::Cut, .. }))) {
        steps = lay_out(start, &reach, Some(&least_depths));
    }
    let hidden: FxHashSet<UnitId> = least_depths.keys().flat_map(|&unit| reach.hidden_from(unit)).collect();
    Flow { start, options: reach.options, steps, least_depths, hidden_tests: hidden.len(), units: reach.units }
}

fn least_depths(start: UnitId, reach: &Reach) -> FxHashMap<UnitId, u32> {
    let mut depths = FxHashMap::from_iter([(start, 0)]);
    let mut queue = VecDeque::from([(start, 0)]);
    while let Some((unit, depth)) = queue.pop_front().filter(|&(_, depth)| depth < reach.options.max_depth) {
        for next in reach.next_units(unit) {
            depths.entry(next).or_insert_with(|| {
                queue.push_back((next, depth + 1));
                depth + 1
            });
        }
    }
    depths
}

fn lay_out(start: UnitId, reach: &Reach, follow_at: Option<&FxHashMap<UnitId, u32>>) -> Vec<Step> {
    let first = Visit { unit: start, via: None, alternative: false, status: Status::Followed };
    let mut pending = vec![Step { depth: 0, parent: None, lines: Vec::new(), action: Action::Visit(first) }];
    let (mut steps, mut path, mut followed) = (Vec::new(), Vec::new(), FxHashSet::default());
    while let Some(mut step) = pending.pop() {
        path.truncate(step.depth as usize);
        if let Action::Visit(visit) = &mut step.action
            && visit.status == Status::Followed
            && reach.has_steps(visit.unit)
        {
            if path.contains(&visit.unit) {
                visit.status = Status::Cycle;
            } else if followed.contains(&visit.unit) {
                visit.status = Status::ShownAbove;
            } else if follow_at.is_some_and(|least| least[&visit.unit] < step.depth) {
                visit.status = Status::ShownBelow;
            } else if step.depth == reach.options.max_depth {
                visit.status = Status::Cut;
            } else {
                followed.insert(visit.unit);
                path.push(visit.unit);
                pending.extend(reach.steps_from(visit.unit, step.depth + 1).into_iter().rev());
            }
        }
        steps.push(step);
    }
    steps
}
