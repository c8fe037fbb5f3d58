//! Loads flows and their source, level by level and no further than needed.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::View;
use crate::error::Result;
use crate::flow::{self, Direction, Flow, Options, Reach};
use crate::model::index::{EdgeKind, UnitId, UnitKind};
use crate::model::stored::PlacedUnit;
use crate::understand::excerpt::{Excerpt, FlowSource};

pub const DEFAULT_DEPTH: u32 = 10;
/// How far up the bases of a supporting type are followed. They hold inherited fields and their rules.
const MAX_BASE_LEVELS: usize = 4;

pub struct LoadedFile {
    pub lines: Vec<String>,
    /// Parents first.
    pub units: Vec<PlacedUnit>,
}

impl View<'_> {
    pub fn flow(&self, start: &PlacedUnit, options: Options) -> Result<Flow> {
        let snapshot = &self.snapshot;
        let mut reach = Reach::new(start.clone(), options);
        let mut seen = FxHashSet::from_iter([start.id]);
        let mut level = vec![start.id];
        // The level at the limit is loaded too, to tell a leaf from a unit that is cut.
        for _ in 0..=options.max_depth {
            let missing = match options.direction {
                Direction::Down => reach.add(snapshot.edges_from(&level)?, snapshot.gaps_in(&level)?),
                Direction::Up => reach.add(snapshot.edges_to(&level)?, Vec::new()),
            };
            reach.units.extend(snapshot.units(&missing)?.into_iter().map(|unit| (unit.id, unit)));
            level = level.iter().flat_map(|&unit| reach.next_units(unit)).filter(|&unit| seen.insert(unit)).collect();
            if level.is_empty() {
                break;
            }
        }
        Ok(flow::walk(start.id, reach))
    }

    /// What an analysis of this unit is about.
    pub fn flow_source(&self, start: &PlacedUnit) -> Result<FlowSource> {
        let flow =
            self.flow(start, Options { direction: Direction::Down, max_depth: DEFAULT_DEPTH, include_tests: false })?;
        let members = flow.members();
        let supports = self.supports(&members)?;
        let excerpts = self.excerpts(&members.into_iter().chain(&supports).collect::<Vec<_>>())?;
        Ok(FlowSource { flow, excerpts })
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
