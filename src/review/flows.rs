//! What each entry point gains and loses.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::Serialize;

use super::reach::Reach;
use super::version::Version;
use crate::engine::View;
use crate::error::Result;
use crate::flow::Check;
use crate::model::footprint::{Footprint, Standing};
use crate::model::index::{EntryPoint, UnitId};
use crate::understand::subject::title_of;

#[derive(Serialize)]
pub struct FlowChange {
    pub title: String,
    pub handler: String,
    pub presence: Presence,
    /// A lost guard has its place in the old version.
    pub guards_lost: Vec<Check>,
    pub guards_gained: Vec<Check>,
    pub effects_lost: Vec<String>,
    pub effects_gained: Vec<String>,
    /// In the new version.
    pub gaps: u32,
    #[serde(skip)]
    pub route: Option<String>,
    #[serde(skip)]
    pub handlers: Vec<UnitId>,
    /// The lines of the old version that this flow no longer runs.
    #[serde(skip)]
    pub dropped: Vec<(String, RangeInclusive<u32>)>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Kept,
    Added,
    Removed,
}

type Flow<'v> = (&'v EntryPoint, &'v Footprint);

pub fn changes(view: &View, versions: [&Version; 2], reach: &Reach) -> Result<Vec<FlowChange>> {
    let mut changes = Vec::new();
    for pair in pairs(versions) {
        let runs_change = pair
            .iter()
            .flatten()
            .flat_map(|(_, footprint)| &footprint.reached)
            .any(|reached| reach.affected.contains(&reached.unit));
        let is_untouched = matches!(pair, [Some((_, old)), Some((_, new))] if old == new && old.guards.is_empty());
        if runs_change || !is_untouched {
            changes.extend(FlowChange::between(view, versions, pair)?.filter(|change| runs_change || change.differs()));
        }
    }
    changes.sort_by_key(|change| (!change.has_lost_guard(), !change.differs()));
    Ok(changes)
}

/// Each entry point in both versions. One with a new handler is the same, and one with a new route is not.
fn pairs<'v>([old, new]: [&'v Version; 2]) -> Vec<[Option<Flow<'v>>; 2]> {
    let mut pairs: Vec<[Option<Flow>; 2]> = old.flows().map(|flow| [Some(flow), None]).collect();
    let mut left: Vec<Flow> = new.flows().collect();
    for needs_handler in [true, false] {
        for pair in pairs.iter_mut().filter(|pair| pair[1].is_none()) {
            let Some((entry, _)) = pair[0] else { continue };
            let is_same = |(other, _): &Flow| {
                (other.kind, &other.method, &other.path, &other.trigger)
                    == (entry.kind, &entry.method, &entry.path, &entry.trigger)
                    && if needs_handler { other.unit == entry.unit } else { other.application == entry.application }
            };
            pair[1] = left.iter().position(is_same).map(|place| left.remove(place));
        }
    }
    pairs.extend(left.into_iter().map(|flow| [None, Some(flow)]));
    pairs
}

impl FlowChange {
    fn between(view: &View, versions: [&Version; 2], pair: [Option<Flow>; 2]) -> Result<Option<FlowChange>> {
        let empty = Footprint::default();
        let [old, new] = pair.map(|flow| flow.map_or(&empty, |(_, footprint)| footprint));
        let side = usize::from(pair[1].is_some());
        let Some((entry, _)) = pair[side] else { return Ok(None) };
        let (old_checks, new_checks) = (versions[0].checks(view, old)?, versions[1].checks(view, new)?);
        let (old_effects, new_effects) = (effects(old), effects(new));
        let guards_lost = without(&old_checks, &new_checks);

        let names = |side: usize, footprint: &Footprint| -> BTreeSet<&str> {
            footprint
                .reached
                .iter()
                .filter_map(|reached| versions[side].unit(reached.unit))
                .map(|(_, unit)| &*unit.qualified_name)
                .collect()
        };
        let still_run = names(1, new);
        let units = old.reached.iter().filter_map(|reached| versions[0].unit(reached.unit));
        let units = units.filter(|(_, unit)| !still_run.contains(&*unit.qualified_name));
        let mut dropped: Vec<_> =
            units.map(|(path, unit)| (path.to_owned(), unit.start_line..=unit.end_line)).collect();
        dropped.extend(guards_lost.iter().map(|guard| (guard.file.clone(), guard.start_line..=guard.end_line)));
        Ok(Some(FlowChange {
            title: title_of(entry),
            handler: versions[side].unit(entry.unit).map(|(_, unit)| unit.qualified_name.clone()).unwrap_or_default(),
            presence: match pair {
                [None, _] => Presence::Added,
                [_, None] => Presence::Removed,
                _ => Presence::Kept,
            },
            guards_gained: without(&new_checks, &old_checks),
            guards_lost,
            effects_lost: old_effects.difference(&new_effects).cloned().collect(),
            effects_gained: new_effects.difference(&old_effects).cloned().collect(),
            gaps: new.gaps,
            route: entry.path.clone(),
            handlers: pair.iter().flatten().map(|(entry, _)| entry.unit).collect(),
            dropped,
        }))
    }

    pub fn differs(&self) -> bool {
        let are_guards_same = self.guards_lost.is_empty() && self.guards_gained.is_empty();
        self.presence != Presence::Kept || !are_guards_same || self.has_other_effects()
    }

    /// An entry point that is gone has lost nothing that protected it.
    pub fn has_lost_guard(&self) -> bool {
        self.presence == Presence::Kept && !self.guards_lost.is_empty()
    }

    pub fn changes_as(&self, other: &FlowChange) -> bool {
        (self.presence, &self.guards_lost, &self.guards_gained)
            == (other.presence, &other.guards_lost, &other.guards_gained)
            && (&self.effects_lost, &self.effects_gained) == (&other.effects_lost, &other.effects_gained)
    }

    pub fn has_other_effects(&self) -> bool {
        !self.effects_lost.is_empty() || !self.effects_gained.is_empty()
    }
}

/// A guard is the same wherever it stands and however it is spaced, so one that is changed is lost and gained.
fn without(checks: &[Check], others: &[Check]) -> Vec<Check> {
    let key = |check: &Check| (check.kind, check.parts.concat().replace(' ', ""));
    let mut others: Vec<_> = others.iter().map(key).collect();
    let mut take =
        |check: &Check| others.iter().position(|other| *other == key(check)).map(|place| others.swap_remove(place));
    checks.iter().filter(|check| take(check).is_none()).cloned().collect()
}

fn effects(footprint: &Footprint) -> BTreeSet<String> {
    let doubt = |standing: Standing| if standing == Standing::Sure { "" } else { " (possible)" };
    let mut effects = BTreeSet::new();
    for used in footprint.entities() {
        let words = used
            .operations
            .iter()
            .map(|&(operation, standing)| format!("{} {}{}", operation.word(), used.entity.title(), doubt(standing)));
        effects.extend(words);
    }
    for (effect, standing) in footprint.distinct_effects() {
        effects.insert(format!("{} {}{}", effect.kind.word(), effect.detail, doubt(standing)));
    }
    effects
}
