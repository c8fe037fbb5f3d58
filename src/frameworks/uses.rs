//! How declarations are used: who calls a function, what a field is given, what is chained on a call.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::code::{Call, Code, Expr};
use crate::link::{Def, FileLinks, Meaning, Site, SiteKind};
use crate::model::facts::{DeclId, Facts, Modifiers, Node, NodeId};
use crate::model::index::UnitKind;
use crate::model::summary::Certainty;
use crate::model::{Family, Name, name};

/// A file, and an index into its sites.
type SiteId = (u32, u32);

/// The types of the function that a middleware or filter calls to go on.
const CONTINUATIONS: &[&str] = &[
    "RequestDelegate",
    "RequestHandlerDelegate",
    "MessageHandlerDelegate",
    "ActionExecutionDelegate",
    "ResultExecutionDelegate",
    "ResourceExecutionDelegate",
    "PageHandlerExecutionDelegate",
    "EndpointFilterDelegate",
];

/// The same where it has no type, and the functions with which code ends a callback or a promise.
const CONTINUATION_NAMES: &[&str] = &["next", "call_next", "get_response", "done", "resolve", "reject"];
/// Library calls that give a read-only view of a collection.
const VIEWS: &[&str] = &["AsReadOnly", "unmodifiable*", "copyOf"];

pub struct Uses {
    /// The calls that do not go to the project's own code, by the name that they call.
    outward: FxHashMap<Name, Vec<SiteId>>,
    callers: FxHashMap<Def, Vec<SiteId>>,
    /// Where each function is handed on as a value.
    handed: FxHashMap<Def, Vec<SiteId>>,
    files: Vec<OnceLock<FileUses>>,
}

#[derive(Default)]
struct FileUses {
    sites: FxHashMap<DeclId, Range<usize>>,
    assignments: FxHashMap<Def, Vec<Expr>>,
    /// The calls that are made on what each expression gives, directly or through a local.
    chained: FxHashMap<NodeId, Vec<NodeId>>,
}

impl Uses {
    pub fn new(links: &[FileLinks], is_own: impl Fn(usize) -> bool) -> Uses {
        let mut uses = Uses {
            outward: FxHashMap::default(),
            callers: FxHashMap::default(),
            handed: FxHashMap::default(),
            files: links.iter().map(|_| OnceLock::new()).collect(),
        };
        for (file, links) in links.iter().enumerate().filter(|&(file, _)| is_own(file)) {
            for (index, site) in links.sites.iter().enumerate() {
                let id = (file as u32, index as u32);
                match (site.kind, site.targets()) {
                    (SiteKind::Call, []) => uses.outward.entry(site.name).or_default().push(id),
                    (SiteKind::Call, targets) => {
                        targets.iter().for_each(|&target| uses.callers.entry(target).or_default().push(id))
                    }
                    (SiteKind::Callback, [target]) => uses.handed.entry(*target).or_default().push(id),
                    _ => {}
                }
            }
        }
        uses
    }
}

impl FileUses {
    fn new(file: u32, facts: &Facts, links: &FileLinks) -> FileUses {
        let assignment = |(index, node): (usize, &Node)| match *node {
            // A compound assignment stands for itself, since its value is not what is written.
            Node::Assign { target, value, op } => {
                Some((target, if op.is_none() { value } else { NodeId(index as u32) }))
            }
            _ => None,
        };
        let values: FxHashMap<NodeId, NodeId> = facts.nodes.iter().enumerate().filter_map(assignment).collect();
        let mut uses = FileUses::default();
        for (index, site) in links.sites.iter().enumerate() {
            uses.sites.entry(site.owner).or_insert(index..index).end = index + 1;
            if let (SiteKind::Call, Node::Call { callee, .. }) = (site.kind, facts[site.node])
                && let Node::Member { object, .. } = facts[callee]
            {
                let held = if let Meaning::Local { value, .. } = links.meaning(object) { value } else { None };
                uses.chained.entry(held.unwrap_or(object)).or_default().push(site.node);
            }
            if let (SiteKind::Write, [target], Some(&node)) = (site.kind, site.targets(), values.get(&site.node)) {
                uses.assignments.entry(*target).or_default().push(Expr { owner: Def { file, decl: site.owner }, node });
            }
        }
        uses
    }
}

impl<'a> Code<'a> {
    fn uses_in(&self, def: Def) -> &FileUses {
        self.uses.files[def.file as usize]
            .get_or_init(|| FileUses::new(def.file, self.program.facts(def), self.links(def)))
    }

    fn call_at(&'a self, (file, index): SiteId) -> Option<Call<'a>> {
        let site = &self.links(Def::module(file)).sites[index as usize];
        self.call(Expr { owner: Def { file, decl: site.owner }, node: site.node })
    }

    /// The calls of a name in one language that do not go to the project's own code, in the order of the files.
    pub fn library_calls(&'a self, family: Family, called: &str) -> impl Iterator<Item = Call<'a>> + use<'a> {
        let sites = self.uses.outward.get(&name(called)).into_iter().flatten();
        sites.filter_map(|&site| self.call_at(site)).filter(move |call| self.program.family(call.at.owner) == family)
    }

    /// The same for several names, in no order. `name*` stands for all that start so.
    pub fn library_calls_matching(
        &'a self,
        family: Family,
        patterns: Vec<&'static str>,
    ) -> impl Iterator<Item = Call<'a>> {
        let names = self.uses.outward.keys().filter(move |called| is_among(called, &patterns));
        names.flat_map(move |called| self.library_calls(family, called))
    }

    /// The calls of a function, and of those that it overrides.
    pub fn callers(&'a self, function: Def) -> impl Iterator<Item = Call<'a>> {
        let sites = self.with_bases(function).filter_map(|target| self.uses.callers.get(&target)).flatten();
        sites.filter_map(|&site| self.call_at(site))
    }

    /// The library calls outside tests that are given a function as an argument.
    pub fn takers(&'a self, function: Def) -> impl Iterator<Item = Call<'a>> {
        self.uses.handed.get(&function).into_iter().flatten().filter_map(|&(file, index)| {
            let site = &self.links(Def::module(file)).sites[index as usize];
            let given = Expr { owner: Def { file, decl: site.owner }, node: site.node };
            let mut calls = self
                .sites_of(given.owner)
                .filter(|site| site.targets().is_empty())
                .filter_map(|site| self.call(given.with(site.node)));
            calls
                .find(|call| call.arguments.positional().any(|argument| argument == given))
                .filter(|_| !self.is_test(given.owner))
        })
    }

    pub fn sites_of(&self, def: Def) -> impl Iterator<Item = &'a Site> + use<'a> {
        let range = self.uses_in(def).sites.get(&def.decl).cloned().unwrap_or_default();
        self.links(def).sites[range].iter().filter(move |site| site.owner == def.decl)
    }

    /// What a field or variable is assigned in its own file.
    pub fn assignments(&self, def: Def) -> &[Expr] {
        if self.program.is_library(def) {
            return &[];
        }
        self.uses_in(def).assignments.get(&def).map_or(&[], Vec::as_slice)
    }

    /// All that a module puts into a list: each value that it gives the variable, and what it appends.
    pub fn accumulated(&'a self, variable: Def) -> Vec<Expr> {
        let (module, wanted) = (Def::module(variable.file), self.program[variable].name);
        let is_it = |at: Expr| self.node(at) == Node::Name(wanted);
        let part = |at: Expr| match self.node(at) {
            Node::Define(decl)
                if self.program[module.sibling(decl)].name == wanted && self.program[variable].kind.is_value() =>
            {
                self.body(module.sibling(decl))
            }
            Node::Assign { target, value, .. } if is_it(at.with(target)) => Some(at.with(value)),
            _ => self
                .call(at)
                .filter(|call| {
                    matches!(call.name(), "append" | "extend" | "insert" | "push") && call.receiver().is_some_and(is_it)
                })?
                .arguments
                .positional()
                .next_back(),
        };
        self.body(module).into_iter().flat_map(|body| self.inside(body)).filter_map(part).collect()
    }

    /// The values that the code under `body` returns, leaving out its lambdas.
    pub fn returned(&self, body: Expr) -> Vec<Expr> {
        let facts = self.program.facts(body.owner);
        let (mut returned, mut pending) = (Vec::new(), vec![body.node]);
        while let Some(node) = pending.pop() {
            match facts[node] {
                Node::Return(Some(value)) => returned.push(body.with(value)),
                Node::Lambda(_) => {}
                _ => facts.for_each_child(node, |child| pending.push(child)),
            }
        }
        returned
    }

    /// The expression that a local surely holds, or else the expression itself.
    pub fn through_local(&self, at: Expr) -> Expr {
        match self.meaning(at) {
            Meaning::Local { value: Some(value), .. } => at.with(value),
            _ => at,
        }
    }

    /// The calls that are chained on what an expression gives, directly or through a local.
    pub fn calls_on(&'a self, at: Expr) -> Vec<Call<'a>> {
        const MAX_CALLS: usize = 256;
        let chained = &self.uses_in(at.owner).chained;
        let (mut found, mut next) = (vec![at.node], 0);
        while let Some(link) = found.get(next).filter(|_| found.len() < MAX_CALLS) {
            // A site may stand twice, for several targets.
            let calls: Vec<NodeId> =
                chained.get(link).into_iter().flatten().copied().filter(|call| !found.contains(call)).collect();
            found.extend(calls);
            next += 1;
        }
        found[1..].iter().filter_map(|&node| self.call(at.with(node))).collect()
    }

    /// Whether an expression runs whenever its function does, or stands in a branch.
    pub fn certainty_of(&self, at: Expr) -> Certainty {
        let facts = self.program.facts(at.owner);
        let holds_it = |node: NodeId| facts.span(node).contains(facts.span(at.node));
        let is_branch_around = |outer: Expr| match self.node(outer) {
            Node::If { then, otherwise, .. } => holds_it(then) || otherwise.is_some_and(holds_it),
            Node::Case { body, .. } => holds_it(body),
            _ => false,
        };
        let is_in_branch = self.body(at.owner).is_some_and(|body| self.inside(body).any(is_branch_around));
        if is_in_branch { Certainty::Possible } else { Certainty::Sure }
    }

    /// Whether a unit only reads or sets fields, as an accessor or a plain constructor does.
    pub fn is_trivial(&self, def: Def) -> bool {
        const MAX_NODES: usize = 200;
        let declaration = &self.program[def];
        let Some(body) = self.body(def) else {
            return declaration.is(Modifiers::IMPLICIT) || declaration.kind.is_type();
        };
        let is_constructor = declaration.kind == UnitKind::Constructor;
        let is_plain = |at: Expr| match self.node(at) {
            Node::Block(_)
            | Node::Sequence(_)
            | Node::Return(_)
            | Node::Name(_)
            | Node::Member { .. }
            | Node::This
            | Node::Super
            | Node::Literal(_)
            | Node::Missing => true,
            Node::Assign { op, .. } => op.is_none(),
            Node::Let { .. } | Node::Bind { .. } => declaration.kind == UnitKind::Property,
            Node::Call { callee, .. } => match self.node(at.with(callee)) {
                Node::Member { name, .. } => is_among(&name, VIEWS),
                other => is_constructor && matches!(other, Node::This | Node::Super),
            },
            _ => false,
        };
        let is_accessor = declaration.kind == UnitKind::Property
            || ["get", "set", "is"].iter().any(|start| declaration.name.starts_with(start));
        // What it hands on to must do nothing either: a base constructor, or another property.
        let runs_nothing = |site: &Site| {
            let is_empty = |&target: &Def| {
                self.body(target).is_none_or(|body| {
                    self.inside(body)
                        .all(|at| !matches!(self.node(at), Node::Call { .. } | Node::If { .. } | Node::Throw(_)))
                })
            };
            matches!(site.kind, SiteKind::Reference | SiteKind::Write) || site.targets().iter().all(is_empty)
        };
        (is_constructor || is_accessor)
            && self.inside(body).nth(MAX_NODES).is_none()
            && self.inside(body).all(is_plain)
            && self.sites_of(def).all(runs_nothing)
    }

    /// Whether an expression is a parameter of a lambda that is mapped to a route, which the container fills.
    pub fn is_handler_parameter(&'a self, at: Expr) -> bool {
        let Meaning::LambdaParameter { of, .. } = self.meaning(at) else { return false };
        let mappings = self
            .sites_of(at.owner)
            .filter(|site| site.name.starts_with("Map"))
            .filter_map(|site| self.call(at.with(site.node)));
        mappings.flat_map(|call| call.arguments.positional()).any(|argument| self.node(argument) == Node::Lambda(of))
    }

    /// Whether a function value is the rest of a pipeline, which the flow shows by itself.
    pub fn is_next_in_pipeline(&self, callee: Expr) -> bool {
        let is_parameter = matches!(self.meaning(callee), Meaning::LambdaParameter { .. } | Meaning::Parameter { .. })
            || self.member_name(callee).is_some();
        let is_named_so = matches!(self.node(callee), Node::Name(name) | Node::Member { name, .. } if CONTINUATION_NAMES.contains(&name.as_str()));
        // A wrapper calls what its maker was given, which the flow shows where it is wrapped.
        let is_wrapped = matches!(self.meaning(callee), Meaning::Parameter { of, .. } if self.gives_function(of));
        let declared = match self.meaning(callee) {
            Meaning::Parameter { of, index } => self.resolver.signature(of).parameters.get(index as usize).cloned(),
            Meaning::Def(field) => self.resolver.signature(field).ty.clone(),
            _ => None,
        };
        self.resolver
            .simple_name(declared.as_ref().unwrap_or(self.ty(callee)))
            .is_some_and(|ty| CONTINUATIONS.contains(&ty))
            || (is_parameter && is_named_so)
            || is_wrapped
    }

    /// Whether a function returns one that it makes, as a decorator or a middleware factory does.
    pub fn gives_function(&self, function: Def) -> bool {
        let is_own_function = |value: Expr| match (self.node(value), self.meaning(value)) {
            (Node::Lambda(_) | Node::Define(_), _) => true,
            (_, Meaning::Def(inner)) => self.program.parent(inner) == Some(function),
            _ => self.call(value).is_some_and(|call| {
                call.arguments
                    .positional()
                    .any(|argument| matches!(self.node(argument), Node::Lambda(_)) && call.name() == "HandlerFunc")
            }),
        };
        self.body(function).is_some_and(|body| self.returned(body).into_iter().any(is_own_function))
    }
}

/// Whether a name is one of these. `name*` stands for all that start so.
pub fn is_among(name: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| pattern.strip_suffix('*').map_or(*pattern == name, |start| name.starts_with(start)))
}
