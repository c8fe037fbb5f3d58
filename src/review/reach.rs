//! The units that a change bears on, and the tests that lead to them.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::version::Version;
use super::{FileChange, FlowChange};
use crate::checks::Test;
use crate::engine::{View, is_route_parameter};
use crate::error::Result;
use crate::model::index::{EdgeKind, FileIndex, FileLabel, Unit, UnitId, UnitKind};

/// A shorter part of a route, such as `/a`, is in too many tests by chance.
const MIN_ROUTE_CHARACTERS: usize = 4;

pub struct Reach {
    /// The units of either version that hold a changed line, and those that use a value which does.
    pub affected: FxHashSet<UnitId>,
    /// Each line of the old version that uses a changed field or constant, with the name of that.
    pub uses_of_values: Vec<(String, u32, String)>,
    /// In either version.
    callers: FxHashMap<UnitId, Vec<UnitId>>,
}

impl Reach {
    pub fn of(versions: [&Version; 2], changes: &[FileChange]) -> Reach {
        let mut changed = Vec::new();
        for change in changes {
            for (version, lines) in versions.iter().zip(change.changed_lines()) {
                let units = version
                    .index
                    .files
                    .iter()
                    .find(|rows| rows.path == change.path)
                    .map_or(&[][..], |rows| &rows.units);
                changed.extend(lines.iter().filter_map(|&line| innermost(units, line)).map(|unit| unit.id));
            }
        }
        let (mut callers, mut users): (FxHashMap<_, Vec<_>>, FxHashMap<_, Vec<_>>) = Default::default();
        for (side, version) in versions.iter().enumerate() {
            for (rows, edge) in
                version.index.files.iter().flat_map(|rows| rows.edges.iter().map(move |edge| (rows, edge)))
            {
                if edge.kind.runs() {
                    callers.entry(edge.to).or_default().push(edge.from);
                } else if edge.kind == EdgeKind::Reference {
                    users.entry(edge.to).or_default().push((side, rows, edge));
                }
            }
        }
        let (mut affected, mut uses_of_values) = (FxHashSet::default(), Vec::new());
        while let Some(id) = changed.pop() {
            let unit = versions.iter().find_map(|version| version.unit(id)).filter(|_| affected.insert(id));
            let Some((_, value)) = unit.filter(|(_, unit)| unit.kind.is_value()) else { continue };
            for &(side, rows, edge) in users.get(&id).into_iter().flatten() {
                changed.push(edge.from);
                uses_of_values.extend((side == 0).then(|| (rows.path.clone(), edge.line, value.name.clone())));
            }
        }
        Reach { affected, uses_of_values, callers }
    }

    /// Tests that go through HTTP call nothing, so the files that name a changed flow's route count whole.
    pub fn tests(&self, view: &View, new: &Version, changes: &[FileChange], flows: &[FlowChange]) -> Result<Vec<Test>> {
        let routes: BTreeSet<String> =
            flows.iter().filter_map(|flow| longest_literal(flow.route.as_deref()?)).collect();
        let (mut reached, mut level) = (self.affected.clone(), Vec::from_iter(self.affected.iter().copied()));
        while let Some(unit) = level.pop() {
            level.extend(self.callers.get(&unit).into_iter().flatten().filter(|&&caller| reached.insert(caller)));
        }
        let mut tests = Vec::new();
        for rows in new
            .index
            .files
            .iter()
            .filter(|rows| rows.label == FileLabel::Test || rows.units.iter().any(|unit| unit.is_test))
        {
            let is_top = |unit: &&Unit| unit.is_test && !unit.is_implicit && !self.callers.contains_key(&unit.id);
            let own: Vec<&Unit> = rows.units.iter().filter(is_top).filter(|unit| reached.contains(&unit.id)).collect();
            let names_route = !routes.is_empty() && !rows.units.is_empty() && {
                let text = new.text(view, &rows.path)?;
                routes.iter().any(|route| text.contains(route))
            };
            let is_changed = rows.label == FileLabel::Test
                && !rows.units.is_empty()
                && changes.iter().any(|change| change.path == rows.path);
            // A test that is a lambda, or code at the top of its file, has no name to run it by.
            if names_route
                || is_changed
                || own.iter().any(|unit| !matches!(unit.kind, UnitKind::Function | UnitKind::Method))
            {
                tests.push(Test { file: rows.path.clone(), class: first_class(rows), name: None });
                continue;
            }
            for unit in own {
                let class = unit.qualified_name.rsplit_once('.').map(|(class, _)| class.to_owned());
                tests.push(Test { file: rows.path.clone(), class, name: Some(unit.name.clone()) });
            }
        }
        Ok(tests)
    }
}

fn innermost(units: &[Unit], line: u32) -> Option<&Unit> {
    let around = units.iter().filter(|unit| !unit.is_implicit && (unit.start_line..=unit.end_line).contains(&line));
    around.min_by_key(|unit| (unit.end_line - unit.start_line, unit.parent.is_none()))
}

fn first_class(rows: &FileIndex) -> Option<String> {
    rows.units.iter().find(|unit| unit.kind == UnitKind::Class).map(|unit| unit.name.clone())
}

/// `/pets/new` of `/owners/{id}/pets/new`.
fn longest_literal(route: &str) -> Option<String> {
    let segments: Vec<&str> = route.split('/').filter(|segment| !segment.is_empty()).collect();
    let literals = segments.split(|segment| is_route_parameter(segment)).map(|run| format!("/{}", run.join("/")));
    literals.max_by_key(String::len).filter(|literal| literal.len() >= MIN_ROUTE_CHARACTERS)
}
