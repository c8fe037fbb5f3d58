//! Entry points as rows: those that frameworks declare, and then the functions that nothing calls.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Project, units};
use crate::frameworks::{Entry, Handler, Wiring};
use crate::lang::rules::Features;
use crate::link::{Def, Program, Ty};
use crate::model::Span;
use crate::model::facts::Modifiers;
use crate::model::index::{EntryKind, EntryPoint, FileIndex, FileLabel, Unit, UnitId, UnitKind};

/// The lambdas that serve as handlers, and so are units.
#[derive(Default)]
pub struct HandlerUnits(FxHashMap<Def, Vec<(Span, UnitId)>>);

impl HandlerUnits {
    pub fn add(program: &Program, wiring: &Wiring, units: &mut [Vec<Unit>]) -> HandlerUnits {
        let mut handlers = HandlerUnits::default();
        let mut taken = FxHashSet::default();
        for (owner, node, name) in wiring.lambdas() {
            let facts = program.facts(owner);
            let span = facts.span(node);
            let known = handlers.0.entry(owner).or_default();
            if known.iter().all(|(other, _)| *other != span) {
                let file_units = &mut units[owner.file as usize];
                let unit = units::lambda(&file_units[owner.decl.index()], name, &facts.lines, span, &mut taken);
                known.push((span, unit.id));
                file_units.push(unit);
            }
        }
        handlers
    }

    /// The innermost handler in the code of `owner` that holds `span`.
    pub fn around(&self, owner: Def, span: Span) -> Option<UnitId> {
        let holders = self.0.get(&owner)?.iter().filter(|(lambda, _)| lambda.contains(span));
        holders.max_by_key(|(lambda, _)| lambda.start).map(|&(_, id)| id)
    }
}

pub fn of(project: &Project, rows: &[FileIndex]) -> Vec<EntryPoint> {
    let mut entry_points: Vec<EntryPoint> = Vec::new();
    let mut seen = FxHashSet::default();
    entry_points.extend(project.wiring.entries.iter().map(|entry| row(project, entry)).filter(|row| {
        seen.insert((row.unit, row.method.clone(), row.path.clone(), row.trigger.clone(), row.application.clone()))
    }));
    let mut used: FxHashSet<UnitId> = entry_points.iter().map(|entry| entry.unit).collect();
    // What only tests call is a root of the product all the same.
    let mut used_by_tests: FxHashSet<UnitId> = FxHashSet::default();
    for file in rows {
        let called = file.edges.iter().filter(|edge| edge.kind.runs() && edge.from != edge.to).map(|edge| edge.to);
        if file.label == FileLabel::Test { used_by_tests.extend(called) } else { used.extend(called) }
    }
    for (file, rows) in
        rows.iter().enumerate().filter(|(_, rows)| matches!(rows.label, FileLabel::Source | FileLabel::Test))
    {
        for def in project.program.defs_in(file as u32).filter(|&def| could_be_root(project, def)) {
            let unit = project.unit(def);
            if !used.contains(&unit.id) && !(unit.is_test && used_by_tests.contains(&unit.id)) {
                entry_points.push(EntryPoint {
                    kind: EntryKind::Root,
                    unit: unit.id,
                    context: 0,
                    method: None,
                    path: None,
                    trigger: None,
                    framework: String::new(),
                    application: project.wiring.application_name(def),
                    file: rows.path.clone(),
                    line: unit.line,
                    is_test: unit.is_test,
                });
            }
        }
    }
    entry_points
}

fn row(project: &Project, entry: &Entry) -> EntryPoint {
    let (def, unit) = match entry.handler {
        Handler::Def(def) => (def, project.id(def)),
        Handler::Lambda { owner, node, .. } => (
            owner,
            project
                .handlers
                .around(owner, project.program.facts(owner).span(node))
                .unwrap_or_else(|| project.id(owner)),
        ),
    };
    EntryPoint {
        kind: entry.kind,
        unit,
        context: 0,
        method: entry.route.as_ref().map(|route| route.method.clone()),
        path: entry.route.as_ref().map(|route| route.path.clone()),
        trigger: entry.trigger.clone(),
        framework: entry.framework.to_owned(),
        application: project.wiring.application_name(entry.application),
        file: project.program.files[entry.place.file as usize].source.path.clone(),
        line: entry.place.line,
        is_test: project.is_test(def) || project.is_test(entry.application),
    }
}

/// Accessors, overrides and the language's own hooks are run by others, without a call that we see.
fn could_be_root(project: &Project, def: Def) -> bool {
    let program = project.program;
    let declaration = &program[def];
    let is_hook = declaration.name.starts_with("__") && program.rules(def).has(Features::SELF_PARAMETER);
    let is_nested =
        program.enclosing(def).skip(1).any(|outer| program[outer].kind.is_callable() || program[outer].kind.is_value());
    let is_accessor = declaration.kind == UnitKind::Method
        && declaration.body.is_some_and(|body| {
            let is_named_so = ["get", "set", "is"].iter().any(|prefix| declaration.name.starts_with(prefix));
            is_named_so
                && program
                    .facts(def)
                    .descendants(body)
                    .take(12)
                    .all(|node| project.links[def.file as usize].site(node).is_none())
        });
    let overrides = !project.overrides.bases(def).is_empty() || declaration.is(Modifiers::OVERRIDE) || declaration.annotations.iter().any(|&annotation| {
        matches!(project.links[def.file as usize].ty(annotation), Ty::Foreign(name, _) if name == "Override")
    });
    matches!(declaration.kind, UnitKind::Function | UnitKind::Method)
        && declaration.body.is_some()
        && !declaration.is(Modifiers::ABSTRACT | Modifiers::SIGNATURE_ONLY)
        && !(is_hook || is_nested || is_accessor || overrides)
}
