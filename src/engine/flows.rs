//! Loads flows and their source, level by level and no further than needed.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::View;
use crate::error::Result;
use crate::flow::{self, Callers, Detail, Direction, Flow, Options, Units};
use crate::model::index::{Edge, EdgeKind, EntryPoint, UnitId, UnitKind};
use crate::model::stored::PlacedUnit;
use crate::model::summary::{Action, Guard, Instance, Summary};
use crate::understand::excerpt::{Excerpt, FlowSource};
use crate::understand::subject::Target;

pub const DEFAULT_DEPTH: u32 = 10;
/// How far up the bases of a supporting type are followed. They hold inherited fields and their rules.
const MAX_BASE_LEVELS: usize = 4;

pub struct LoadedFile {
    pub lines: Vec<String>,
    /// Parents first.
    pub units: Vec<PlacedUnit>,
}

/// The summaries and units that the walks of one view have needed so far.
#[derive(Default)]
pub struct LoadedSummaries {
    files: FxHashSet<Arc<str>>,
    summaries: FxHashMap<Instance, Summary>,
    units: Units,
}

impl View<'_> {
    /// Going down from an entry point, the flow starts with its pipeline.
    pub fn flow(&self, target: &Target, options: Options) -> Result<Flow> {
        if options.direction == Direction::Up {
            return self.flow_up(&target.unit, options);
        }
        let plain = Instance { unit: target.unit.id, context: Instance::PLAIN };
        let start = target.entry.as_ref().map_or(plain, EntryPoint::instance);
        let mut loaded = self.loaded_summaries.borrow_mut();
        let units = self.load_summaries(start, &mut loaded)?;
        Ok(flow::walk_down(start, &|instance| loaded.summaries.get(&instance), units, options))
    }

    /// As [`View::flow`], with the texts of its conditions and guards.
    pub fn quoted_flow(&self, target: &Target, options: Options) -> Result<Flow> {
        let mut flow = self.flow(target, options)?;
        let paths = flow.quoted_files();
        let texts = self.snapshot.texts(&paths.iter().map(String::as_str).collect::<Vec<_>>())?;
        flow.quote(&paths.into_iter().zip(texts).collect());
        Ok(flow)
    }

    /// Loads all that may run from `start`, and gives the units that it names.
    fn load_summaries(&self, start: Instance, loaded: &mut LoadedSummaries) -> Result<Units> {
        let (mut seen, mut named) = (FxHashSet::from_iter([start]), FxHashSet::from_iter([start.unit]));
        let mut level = vec![start];
        while !level.is_empty() {
            let missing = level.iter().map(|instance| instance.unit).filter(|unit| !loaded.units.contains_key(unit));
            let found = self.units_by_id(missing)?;
            loaded.units.extend(found);
            let files = level.iter().filter_map(|instance| Some(&loaded.units.get(&instance.unit)?.file));
            let paths: Vec<&str> =
                files.filter(|&file| loaded.files.insert(file.clone())).map(|file| &**file).collect();
            let summaries = self.snapshot.summaries(&paths)?;
            loaded.summaries.extend(summaries.into_iter().map(|summary| (summary.instance, summary)));

            let summaries =
                std::mem::take(&mut level).into_iter().filter_map(|instance| loaded.summaries.get(&instance));
            for step in summaries.flat_map(|summary| &summary.steps) {
                match &step.action {
                    Action::Run(targets) => {
                        named.extend(targets.iter().map(|target| target.instance.unit));
                        let running = targets.iter().filter(|target| !target.is_replaced);
                        level.extend(running.map(|target| target.instance).filter(|&next| seen.insert(next)));
                    }
                    Action::Gap { candidates, .. } => named.extend(candidates),
                    _ => {}
                }
            }
        }
        let found = self.units_by_id(named.iter().copied().filter(|unit| !loaded.units.contains_key(unit)))?;
        loaded.units.extend(found);
        Ok(named.into_iter().filter_map(|id| Some((id, loaded.units.get(&id)?.clone()))).collect())
    }

    fn flow_up(&self, start: &PlacedUnit, options: Options) -> Result<Flow> {
        let mut callers = Callers::new(start.clone(), options.include_tests);
        let mut seen = FxHashSet::from_iter([start.id]);
        let mut level = vec![start.id];
        // The level at the limit is loaded too, to tell a leaf from a unit that is cut.
        for _ in 0..=options.max_depth {
            let missing = callers.add(self.calls_to(&level)?);
            callers.units.extend(self.units_by_id(missing)?);
            let next = level.iter().flat_map(|&unit| callers.of(unit)).map(|edge| edge.from);
            level = next.filter(|&unit| seen.insert(unit)).collect();
        }
        Ok(flow::walk_up(start.id, callers, options))
    }

    /// The edges along which these units run.
    pub(super) fn calls_to(&self, units: &[UnitId]) -> Result<Vec<Edge>> {
        Ok(self.snapshot.edges_to(units)?.into_iter().filter(|edge| edge.kind.runs()).collect())
    }

    /// What an analysis of this target is about.
    pub fn flow_source(&self, target: &Target) -> Result<FlowSource> {
        let flow = self.flow(target, Options::down(DEFAULT_DEPTH, Detail::Running))?;
        let members = flow.members();
        let supports = self.supports(&members)?;
        let mut excerpts = self.excerpts(&members.into_iter().chain(&supports).collect::<Vec<_>>())?;
        let guards: Vec<&Guard> = flow.footprint.guards.iter().map(|guard| &guard.what).collect();
        let files = self.files(&guards.iter().map(|guard| guard.file.as_str()).collect::<Vec<_>>())?;
        for (guard, file) in guards.into_iter().zip(files) {
            if !excerpts.iter().any(|excerpt| excerpt.holds(&guard.file, guard.start_line)) {
                excerpts.push(Excerpt::of_guard(guard, &file.lines, &file.units));
            }
        }
        let trace = self.quoted_flow(target, Options::down(DEFAULT_DEPTH, Detail::Folded))?;
        Ok(FlowSource { flow, trace, excerpts })
    }

    pub fn excerpts(&self, units: &[&PlacedUnit]) -> Result<Vec<Excerpt>> {
        let files = self.files(&units.iter().map(|unit| &*unit.file).collect::<Vec<_>>())?;
        Ok(units.iter().zip(files).map(|(unit, file)| Excerpt::new(unit, &file.lines, &file.units)).collect())
    }

    /// One for each path, in order. A file is read once in the life of a view.
    pub fn files(&self, paths: &[&str]) -> Result<Vec<Rc<LoadedFile>>> {
        let mut loaded = self.loaded_files.borrow_mut();
        let mut missing: Vec<&str> = paths.iter().copied().filter(|&path| !loaded.contains_key(path)).collect();
        missing.sort_unstable();
        missing.dedup();
        if !missing.is_empty() {
            for (path, file) in missing.iter().zip(self.source_files(&missing)?) {
                let lines = file.text.lines().map(str::to_owned).collect();
                loaded.insert(path.to_string(), Rc::new(LoadedFile { lines, units: file.units }));
            }
        }
        Ok(paths.iter().map(|&path| loaded[path].clone()).collect())
    }

    pub fn units_by_id(&self, ids: impl IntoIterator<Item = UnitId>) -> Result<FxHashMap<UnitId, PlacedUnit>> {
        let ids: Vec<UnitId> = ids.into_iter().collect::<FxHashSet<_>>().into_iter().collect();
        Ok(self.snapshot.units(&ids)?.into_iter().map(|unit| (unit.id, unit)).collect())
    }

    /// The types that these units are in or name, with their bases, and the top-level variables that they use.
    fn supports(&self, members: &[&PlacedUnit]) -> Result<Vec<PlacedUnit>> {
        let ids: Vec<UnitId> = members.iter().map(|unit| unit.id).collect();
        let mut seen: FxHashSet<UnitId> = ids.iter().copied().collect();
        let uses = self.snapshot.edges_from(&ids)?.into_iter();
        let mut level: Vec<UnitId> = uses
            .filter(|edge| matches!(edge.kind, EdgeKind::Reference | EdgeKind::Write))
            .map(|edge| edge.to)
            .collect();
        level.extend(members.iter().filter_map(|unit| unit.parent));

        let mut supports = Vec::new();
        for _ in 0..=MAX_BASE_LEVELS {
            level.retain(|&id| seen.insert(id));
            let (found, others): (Vec<_>, Vec<_>) = (self.snapshot.units(&level)?.into_iter())
                .partition(|unit| unit.kind.is_type() || matches!(unit.kind, UnitKind::Variable | UnitKind::Alias));
            let types: Vec<UnitId> = found.iter().filter(|unit| unit.kind.is_type()).map(|unit| unit.id).collect();
            let bases = self.snapshot.edges_from(&types)?.into_iter().filter(|edge| edge.kind == EdgeKind::Inherits);
            // A field is shown as a part of its type.
            let owners = others.iter().filter(|unit| unit.kind.is_value()).filter_map(|unit| unit.parent);
            level = bases.map(|edge| edge.to).chain(owners).collect();
            supports.extend(found);
        }
        Ok(supports)
    }
}
