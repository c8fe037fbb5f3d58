//! Entry points as rows: those that frameworks declare, and then the functions that nothing calls.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Project, summaries, units};
use crate::frameworks::{Entry, Handler, Wiring};
use crate::lang::rules::Features;
use crate::link::{Def, Program, Ty};
use crate::model::Span;
use crate::model::facts::Modifiers;
use crate::model::index::{EntryKind, EntryPoint, FileIndex, FileLabel, Unit, UnitId, UnitKind};
use crate::model::summary::Instance;

/// The lambdas and lines of configuration that serve as handlers, and so are units.
#[derive(Default)]
pub struct HandlerUnits {
    ids: FxHashMap<Handler, UnitId>,
    lambdas: FxHashMap<Def, Vec<(Span, UnitId)>>,
}

impl HandlerUnits {
    pub fn add(program: &Program, wiring: &Wiring, units: &mut [Vec<Unit>]) -> HandlerUnits {
        let mut handlers = HandlerUnits::default();
        let mut taken = FxHashSet::default();
        for handler in wiring.unnamed_handlers() {
            let owner = &units[handler.def().file as usize][handler.def().decl.index()];
            let unit = match handler {
                _ if handlers.ids.contains_key(&handler) => continue,
                Handler::Def(_) => continue,
                Handler::Lambda { owner: def, node, name } => {
                    let facts = program.facts(def);
                    let unit = units::lambda(owner, &name, &facts.lines, facts.span(node), &mut taken);
                    handlers.lambdas.entry(def).or_default().push((facts.span(node), unit.id));
                    unit
                }
                Handler::Stated { place, name, .. } => {
                    let lambda = units::lambda(owner, &name, &Default::default(), Span::default(), &mut taken);
                    let line = place.line;
                    Unit {
                        parent: None,
                        qualified_name: name.to_string(),
                        line,
                        start_line: line,
                        end_line: line,
                        fingerprint: 0,
                        ..lambda
                    }
                }
            };
            handlers.ids.insert(handler, unit.id);
            units[handler.file() as usize].push(unit);
        }
        handlers
    }

    pub fn id(&self, handler: Handler) -> Option<UnitId> {
        self.ids.get(&handler).copied()
    }

    pub fn is_handler(&self, owner: Def, span: Span) -> bool {
        self.lambdas.get(&owner).is_some_and(|lambdas| lambdas.iter().any(|(lambda, _)| *lambda == span))
    }

    /// The innermost handler in the code of `owner` that holds `span`.
    pub fn around(&self, owner: Def, span: Span) -> Option<UnitId> {
        let holders = self.lambdas.get(&owner)?.iter().filter(|(lambda, _)| lambda.contains(span));
        holders.max_by_key(|(lambda, _)| lambda.start).map(|&(_, id)| id)
    }
}

pub fn of(project: &Project, rows: &[FileIndex]) -> Vec<EntryPoint> {
    let mut entry_points: Vec<EntryPoint> = Vec::new();
    let mut seen = FxHashSet::default();
    entry_points.extend(project.wiring.entries.iter().map(|(entry, _)| row(project, entry)).filter(|row| {
        seen.insert((row.unit, row.method.clone(), row.path.clone(), row.trigger.clone(), row.application.clone()))
    }));
    let mut used: FxHashSet<UnitId> = entry_points.iter().map(|entry| entry.unit).collect();
    // What only tests call is a root of the product all the same.
    let mut used_by_tests: FxHashSet<UnitId> = FxHashSet::default();
    for file in rows {
        let called = file.edges.iter().filter(|edge| edge.kind.runs() && edge.from != edge.to).map(|edge| edge.to);
        let hops = file.summaries.iter().flat_map(summaries::hops).map(|(_, target)| target.instance.unit);
        let called = called.chain(hops);
        if file.label == FileLabel::Test { used_by_tests.extend(called) } else { used.extend(called) }
    }
    for (file, rows) in
        rows.iter().enumerate().filter(|(_, rows)| matches!(rows.label, FileLabel::Source | FileLabel::Test))
    {
        for def in project.program.defs_in(file as u32).filter(|&def| could_be_root(project, def)) {
            let unit = project.unit(def);
            let is_used = used.contains(&unit.id) || (unit.is_test && used_by_tests.contains(&unit.id));
            if !is_used {
                entry_points.push(EntryPoint {
                    kind: EntryKind::Root,
                    unit: unit.id,
                    context: Instance::PLAIN,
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
    let def = entry.handler.def();
    EntryPoint {
        kind: entry.kind,
        unit: project.handler_id(entry.handler),
        context: summaries::entry_context(project, entry),
        method: entry.route.as_ref().map(|route| route.method.clone()),
        path: entry.route.as_ref().map(|route| route.path.clone()),
        trigger: entry.trigger.clone(),
        framework: entry.framework.to_owned(),
        application: project.wiring.application_name(entry.application),
        file: project.program.files[entry.place.file as usize].source.path.clone(),
        line: entry.place.line,
        is_test: project.is_test(def) || entry.is_in_test,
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
