//! What becomes of a flow's guards.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::reach::Reach;
use super::version::Version;
use crate::engine::View;
use crate::error::Result;
use crate::flow::{Check, squeezed};
use crate::model::footprint::Footprint;
use crate::model::index::UnitId;

/// The lost and the altered have their places in the old version.
#[derive(PartialEq, Serialize)]
pub struct GuardChanges {
    pub guards_lost: Vec<Check>,
    pub guards_gained: Vec<Check>,
    pub guards_altered: Vec<Altered>,
}

/// A guard that reads as before and does not check the same.
#[derive(PartialEq, Serialize)]
pub struct Altered {
    #[serde(flatten)]
    pub guard: Check,
    pub how: String,
}

impl GuardChanges {
    /// A guard is the same wherever it stands and however it is spaced, so one that is reworded is lost and gained.
    pub fn between(
        view: &View,
        versions: [&Version; 2],
        [old, new]: [&Footprint; 2],
        reach: &Reach,
    ) -> Result<GuardChanges> {
        let key = |check: &Check| (check.kind, squeezed(&check.parts.concat()));
        let mut changes = GuardChanges {
            guards_lost: Vec::new(),
            guards_gained: versions[1].checks(view, new)?,
            guards_altered: Vec::new(),
        };
        let (old_ways, new_ways) = (Ways::of(versions[0], old), Ways::of(versions[1], new));
        let (old_checks, new_checks) = (versions[0].checks(view, old)?, changes.guards_gained.clone());
        let total = |checks: &[Check], ways: &Ways, like: &Check| -> u64 {
            checks
                .iter()
                .filter(|check| key(check) == key(like))
                .map(|check| ways.to(check))
                .fold(0, u64::saturating_add)
        };
        for guard in &old_checks {
            let Some(place) = changes.guards_gained.iter().position(|other| key(other) == key(guard)) else {
                changes.guards_lost.push(guard.clone());
                continue;
            };
            changes.guards_gained.remove(place);
            let is_in_guard = |(file, line, _): &&(String, u32, String)| {
                *file == guard.file && (guard.start_line..=guard.end_line).contains(line)
            };
            let (before, after) = (total(&old_checks, &old_ways, guard), total(&new_checks, &new_ways, guard));
            let how = match reach.uses_of_values.iter().find(is_in_guard) {
                Some((.., value)) => format!("it uses {value}, which changes"),
                None if after < before => format!("the calls that lead to it go from {before} to {after}"),
                None => continue,
            };
            changes.guards_altered.push(Altered { guard: guard.clone(), how });
        }
        // A twin that is lost explains why there are fewer.
        changes
            .guards_altered
            .retain(|altered| changes.guards_lost.iter().all(|lost| key(lost) != key(&altered.guard)));
        Ok(changes)
    }

    pub fn is_empty(&self) -> bool {
        self.guards_lost.is_empty() && self.guards_gained.is_empty() && self.guards_altered.is_empty()
    }
}

/// How many chains of calls lead to each unit of a flow. They are counted, never listed.
struct Ways<'f> {
    footprint: &'f Footprint,
    counts: FxHashMap<UnitId, u64>,
}

impl<'f> Ways<'f> {
    /// A call that closes a cycle does not count.
    fn of(version: &Version, footprint: &'f Footprint) -> Ways<'f> {
        let units = if footprint.guards.is_empty() { Vec::new() } else { footprint.units() };
        let mut callers: FxHashMap<UnitId, Vec<UnitId>> = units.iter().map(|&(unit, _)| (unit, Vec::new())).collect();
        for edge in units.iter().flat_map(|&(unit, _)| version.calls_of(unit)) {
            callers.entry(edge.to).and_modify(|callers| callers.push(edge.from));
        }
        let mut counts: FxHashMap<UnitId, u64> = FxHashMap::default();
        let mut pending: Vec<(UnitId, bool)> = units.iter().map(|&(unit, _)| (unit, false)).collect();
        while let Some((unit, has_callers_counted)) = pending.pop() {
            if has_callers_counted {
                // What a framework calls has no edge.
                counts.insert(
                    unit,
                    callers[&unit].iter().map(|caller| counts[caller]).fold(0, u64::saturating_add).max(1),
                );
            } else if let Entry::Vacant(count) = counts.entry(unit) {
                count.insert(0);
                pending.push((unit, true));
                pending.extend(callers[&unit].iter().map(|&caller| (caller, false)));
            }
        }
        Ways { footprint, counts }
    }

    fn to(&self, check: &Check) -> u64 {
        let located = self
            .footprint
            .guards
            .iter()
            .find(|guard| (&guard.what.file, guard.what.start_line) == (&check.file, check.start_line));
        located
            .and_then(|guard| self.counts.get(&self.footprint.reached[guard.reached as usize].unit))
            .copied()
            .unwrap_or(1)
    }
}
