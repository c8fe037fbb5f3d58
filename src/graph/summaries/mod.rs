//! Writes the summary of every unit, in every context that it is reached in.

mod contexts;
mod steps;

use std::hash::{Hash, Hasher};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Project;
use crate::frameworks::{Context, Entry, Handler, Known};
use crate::link::{Def, Ty};
use crate::model::index::UnitKind;
use crate::model::summary::{Action, Instance, Summary, Target};
use steps::StepWriter;

/// A unit that is reached in more contexts than this runs in its plain one for the rest.
const MAX_CONTEXTS: usize = 400;

/// A unit to summarize.
#[derive(Clone, Debug)]
struct Task {
    handler: Handler,
    context: Context,
    instance: Instance,
}

/// The summaries of each file, sorted.
pub fn of(project: &Project) -> Vec<Vec<Summary>> {
    let program = project.program;
    let defs = (0..program.project_files as u32).flat_map(|file| program.defs_in(file));
    let handlers = defs.filter(|&def| can_run(project, def)).map(Handler::Def).chain(project.wiring.unnamed_handlers());
    let plain = |handler: Handler| project.task(handler, project.wiring.plain_context(handler.def()));
    let mut seen: FxHashSet<Instance> = FxHashSet::default();
    let mut level: Vec<Task> = handlers.map(plain).filter(|task| seen.insert(task.instance)).collect();
    let mut written: Vec<(u32, Summary, Vec<Task>)> = project
        .wiring
        .entries
        .par_iter()
        .map(|(entry, pipeline)| StepWriter::pipeline(project, entry, pipeline))
        .collect();

    let mut summaries: Vec<Vec<Summary>> = vec![Vec::new(); program.project_files];
    let mut counts: FxHashMap<Handler, usize> = FxHashMap::default();
    let mut refused: FxHashSet<Instance> = FxHashSet::default();
    while !level.is_empty() || !written.is_empty() {
        written.par_extend(std::mem::take(&mut level).into_par_iter().map(|task| StepWriter::unit(project, &task)));
        for (file, mut summary, reached) in written.drain(..) {
            for task in reached.into_iter().filter(|task| seen.insert(task.instance)) {
                let count = counts.entry(task.handler).or_default();
                *count += 1;
                if *count <= MAX_CONTEXTS {
                    level.push(task);
                } else {
                    refused.insert(task.instance);
                }
            }
            steps::make_plain(&mut summary, &refused);
            if !summary.steps.is_empty() {
                summaries[file as usize].push(summary);
            }
        }
    }
    for file in &mut summaries {
        file.sort_by_key(|summary| summary.instance);
        file.dedup_by_key(|summary| summary.instance);
    }
    summaries
}

/// The targets that a framework leads to, with the line that sets each off if there is one.
pub fn hops(summary: &Summary) -> impl Iterator<Item = (Option<u32>, &Target)> {
    summary.steps.iter().flat_map(|step| {
        let targets = if let Action::Run(targets) = &step.action { &targets[..] } else { &[] };
        targets.iter().filter(|target| target.via.is_hop()).map(|target| (step.line, target))
    })
}

/// A method without a body can run all the same, if a framework gives it a query.
fn can_run(project: &Project, def: Def) -> bool {
    project.program[def].body.is_some() || project.program[def].kind == UnitKind::Method
}

/// The context under which an entry point's pipeline is stored.
pub fn entry_context(project: &Project, entry: &Entry) -> i64 {
    let route = entry.route.as_ref().map(|route| (&route.method, &route.path));
    let class = entry.class.map(|class| project.id(class));
    stable_hash(&(
        "entry",
        entry.kind,
        route,
        &entry.trigger,
        class,
        project.wiring.application_name(entry.application),
    ))
}

impl Project<'_> {
    fn task(&self, handler: Handler, context: Context) -> Task {
        let is_plain = context == self.wiring.plain_context(handler.def());
        let key = if is_plain { Instance::PLAIN } else { self.context_key(&context) };
        Task { handler, context, instance: Instance { unit: self.handler_id(handler), context: key } }
    }

    /// A hash that does not change when other files are added, so that their rows need no writing.
    fn context_key(&self, context: &Context) -> i64 {
        let mut parts = vec![self.wiring.application_name(context.application), self.describe(&context.class)];
        parts
            .extend(context.bindings.iter().map(|(parameter, value)| self.describe(parameter) + &self.describe(value)));
        parts.extend(context.arguments.iter().map(|(index, known)| match known {
            Known::Text(text) => format!("{index} text {text}"),
            Known::Type(ty) => format!("{index} type {}", self.describe(ty)),
            Known::Null => format!("{index} null"),
            Known::Function => format!("{index} function"),
        }));
        let module = self
            .program
            .file(context.application)
            .module
            .map(|module| &self.program.workspace.modules[module].manifest);
        stable_hash(&(
            parts,
            module,
            context.is_exact,
            context.bypasses_proxy,
            context.is_write,
            context.is_after_failure,
        ))
    }

    fn describe(&self, ty: &Ty) -> String {
        let head = match ty {
            Ty::Instance(def, _) | Ty::Class(def, _) if !self.program.is_library(*def) => self.id(*def).0.to_string(),
            Ty::Parameter(_, name) | Ty::Field(name, _) => name.to_string(),
            _ => self.program.resolver().library_path(ty).to_string(),
        };
        let parts: Vec<String> = ty.parts().iter().map(|part| self.describe(part)).collect();
        format!("{head}<{}>", parts.join(","))
    }
}

fn stable_hash(value: &impl Hash) -> i64 {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    value.hash(&mut hasher);
    (hasher.finish() >> 1).max(1) as i64
}
