//! Takes changed projects through every stage that does no I/O.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::mutation::{Random, mutated};
use super::seeds::{self, File};
use crate::flow::control::{ControlFlow, Function};
use crate::flow::{self, Callers, Detail, Direction, Options, Units};
use crate::model::facts::Facts;
use crate::model::index::Index;
use crate::model::stored::PlacedUnit;
use crate::model::{Dialect, ProjectFile};

const DEPTH: u32 = 10;

#[test]
fn files_of_every_dialect_are_extracted() {
    let dialects: Vec<Vec<File>> = files_by_dialect(&seeds::projects()).into_values().collect();
    let make = |random: &mut Random| {
        let files = random.pick(&dialects);
        let (file, donor) = (random.pick(files), random.pick(files));
        vec![File { text: mutated(&file.text, &donor.text, random), ..file.clone() }]
    };
    super::run("files", 500, make, |files| seeds::shown(files), |files| drop(extracted(&files[0])));
}

#[test]
fn projects_are_linked_and_traced() {
    let projects = seeds::projects();
    let donors = files_by_dialect(&projects);
    let make = |random: &mut Random| {
        let mut files = random.pick(&projects).clone();
        for _ in 0..=random.below(3) {
            let chosen = random.below(files.len());
            let file = &mut files[chosen];
            file.text = mutated(&file.text, &random.pick(&donors[&file.dialect]).text, random);
        }
        files
    };
    super::run("projects", 100, make, |files| seeds::shown(files), |files| link_and_trace(files));
}

fn files_by_dialect(projects: &[Vec<File>]) -> BTreeMap<Dialect, Vec<File>> {
    let mut files: BTreeMap<Dialect, Vec<File>> = BTreeMap::new();
    for file in projects.iter().flatten() {
        files.entry(file.dialect).or_default().push(file.clone());
    }
    files
}

fn extracted(file: &File) -> ProjectFile {
    let facts = crate::lang::extract(&file.text, file.dialect);
    follow_control(file, &facts);
    ProjectFile { path: file.path.clone(), dialect: file.dialect, facts: Arc::new(facts) }
}

fn follow_control(file: &File, facts: &Facts) {
    let Some(family) = file.dialect.family() else { return };
    for declaration in &facts.declarations {
        if let Some(body) = declaration.body {
            let parameters = &declaration.parameters;
            ControlFlow::of(&Function { facts, text: &file.text, family, parameters, body }).block_lines();
        }
    }
}

fn link_and_trace(files: &[File]) {
    let extracted: Vec<ProjectFile> = files.iter().map(extracted).collect();
    let (index, _) = crate::graph::build(&extracted, &crate::source::manifests::workspace(&extracted), &|| {});
    flow::footprints(&index);
    let units = units_of(&index);
    let texts = files.iter().map(|file| (file.path.clone(), file.text.clone())).collect();
    let summaries: FxHashMap<_, _> =
        index.files.iter().flat_map(|file| &file.summaries).map(|summary| (summary.instance, summary)).collect();
    for entry in &index.entry_points {
        let options = Options::down(DEPTH, Detail::Folded);
        let summary_of = |instance| summaries.get(&instance).copied();
        let mut down = flow::walk_down(entry.instance(), &summary_of, units.clone(), options);
        down.quote(&texts);
        down.outline(&|_| None);
        down.effect_lines();
        down.mermaid("flow");
        down.path_counts();

        let Some(&last) = down.members().last() else { continue };
        let mut callers = Callers::new(last.clone(), true);
        callers.add(index.files.iter().flat_map(|file| file.edges.clone()).collect());
        callers.units = units.clone();
        flow::walk_up(last.id, callers, Options { direction: Direction::Up, ..options }).outline(&|_| None);
    }
}

fn units_of(index: &Index) -> Units {
    let mut units = Units::default();
    for file in &index.files {
        for unit in &file.units {
            let placed = PlacedUnit { unit: unit.clone(), file: file.path.as_str().into() };
            assert!(units.insert(unit.id, placed).is_none(), "two units have the id of {}", unit.qualified_name);
        }
    }
    units
}
