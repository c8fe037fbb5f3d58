//! Routes that are added to router objects, and routers that are mounted on each other.
//!
//! A framework describes its calls in a [`RouterApi`]. A router is known by the expression that made
//! it, so it is the same router under any name, in any file.

use super::code::{Call, Code, Expr};
use super::entry::{ANY_METHOD, Entry, Handler, Route, join_path};
use super::values::{Evaluator, Frame, UNKNOWN, Value};
use crate::link::Meaning;
use crate::model::facts::Node;
use crate::model::{Family, name};

const MAX_DEPTH: usize = 24;
const MAX_PATHS: usize = 64;

pub struct RouterApi {
    pub framework: &'static str,
    pub family: Family,
    pub makers: &'static [Maker],
    /// Methods that give a new router under their receiver.
    pub groups: &'static [(&'static str, Slot)],
    pub mounts: &'static [Mount],
    pub routes: &'static [RouteCall],
    /// Whether the names of its route calls are used by nothing else, so that a receiver that
    /// cannot be traced is a router all the same.
    pub has_own_names: bool,
}

/// Where an argument stands: its position and its name.
#[derive(Clone, Copy)]
pub struct Slot(pub usize, pub &'static str);

/// A library class or function that makes a router.
pub struct Maker {
    /// The first and last name of its path, since libraries export one thing under several.
    pub package: &'static str,
    pub name: &'static str,
    pub prefix: Option<Slot>,
    pub is_application: bool,
}

pub struct Mount {
    pub name: &'static str,
    pub router: Slot,
    pub prefix: Slot,
    /// Whether a prefix given here takes the place of the router's own.
    pub replaces_prefix: bool,
}

pub struct RouteCall {
    pub name: &'static str,
    /// Its method, unless `methods` is given.
    pub method: &'static str,
    pub methods: Option<Slot>,
    pub path: Slot,
    /// `None` for a decorator.
    pub handler: Option<Slot>,
}

/// A router, as the way from it up to the first one that was not made from another.
#[derive(Clone)]
struct Router {
    /// The prefixes of the groups on the way, the outermost first.
    inner_prefix: String,
    own_prefix: String,
    chain: Vec<Expr>,
    base: Base,
}

#[derive(Clone, Copy, PartialEq)]
enum Base {
    Application(Expr),
    /// It serves nothing until it is mounted.
    Loose(Expr),
    /// It was handed in by a library, which gives the application itself.
    Given,
    Unknown,
}

struct Mounting {
    child: Expr,
    at: Expr,
    parent: Router,
    prefix: Option<String>,
    replaces_prefix: bool,
}

/// One full way to a router from its application.
struct Way {
    prefix: String,
    chain: Vec<Expr>,
    application: Option<Expr>,
}

/// The routes that a call on a router, or on what a route call gave, is about.
pub enum Scope {
    /// One expression may make many groups, in a loop or a helper, so the prefix is part of which one it is.
    Group {
        made: Expr,
        prefix: String,
    },
    Route {
        made: Expr,
        handler: Handler,
    },
}

impl Scope {
    pub fn holds(&self, entry: &Entry) -> bool {
        match self {
            Scope::Route { made, handler } => entry.chain.first() == Some(made) && entry.handler == *handler,
            Scope::Group { made, prefix } => {
                let is_under = |route: &Route| format!("{}/", route.path).contains(&format!("{prefix}/"));
                entry.chain.contains(made) && entry.route.as_ref().is_some_and(is_under)
            }
        }
    }

    /// An outer scope's is less than an inner one's.
    pub fn depth(&self) -> usize {
        match self {
            Scope::Group { prefix, .. } => prefix.len(),
            Scope::Route { .. } => usize::MAX,
        }
    }
}

impl Slot {
    /// For an argument that can only be given by name.
    pub const fn named(name: &'static str) -> Slot {
        Slot(usize::MAX, name)
    }

    pub fn of(self, call: &Call) -> Option<Expr> {
        call.arguments.get(self.0, self.1)
    }
}

impl RouteCall {
    pub const fn decorator(name: &'static str, method: &'static str, path: Slot) -> RouteCall {
        RouteCall { name, method, methods: None, path, handler: None }
    }
}

impl RouterApi {
    pub fn entries(&self, code: &Code) -> Vec<Entry> {
        let mountings: Vec<Mounting> = self.mounts.iter().flat_map(|mount| self.mountings(code, mount)).collect();
        let mut entries = Vec::new();
        for route in self.routes {
            for call in code.library_calls(self.family, route.name) {
                entries.extend(
                    code.solve(|evaluator| self.routes_of(code, evaluator, route, &call, &mountings))
                        .into_iter()
                        .flatten(),
                );
            }
        }
        entries.sort_by_key(|entry| entry.place);
        entries
    }

    fn routes_of(
        &self,
        code: &Code,
        evaluator: &mut Evaluator,
        route: &RouteCall,
        call: &Call,
        mountings: &[Mounting],
    ) -> Option<Vec<Entry>> {
        let written_handler = match route.handler {
            Some(slot) => Some(slot.of(call)?),
            None if call.decorated().is_some() => None,
            None => return None,
        };
        let router = self
            .router(code, evaluator, call.receiver()?, &Frame::default(), 0)
            .filter(|router| self.has_own_names || !matches!(router.base, Base::Given | Base::Unknown))?;
        let handler = match written_handler {
            Some(written) => handler(code, &evaluator.value(written), call).unwrap_or(Handler::Def(call.at.owner)),
            None => Handler::Def(call.at.owner),
        };
        let path = route.path.of(call).map(|path| evaluator.value(path).text()).unwrap_or_default();
        let methods = route
            .methods
            .and_then(|slot| slot.of(call))
            .map_or(vec![route.method.to_owned()], |methods| evaluator.value(methods).words());
        let mut entries = Vec::new();
        for way in ways(&router, mountings, 0) {
            for method in &methods {
                let method = if method == UNKNOWN { ANY_METHOD } else { method };
                let place =
                    if handler.def().file == call.at.owner.file { call.place() } else { code.place_of(handler.def()) };
                let entry =
                    Entry::http(self.framework, handler.def(), place, method, join_path([way.prefix.as_str(), &path]));
                let chain = std::iter::once(call.at).chain(way.chain.iter().copied()).collect();
                let applications = way.application.map_or_else(
                    || code.applications.containing(code.program, call.at.owner).to_vec(),
                    |made| vec![made.owner],
                );
                entries.extend(applications.into_iter().map(|application| Entry {
                    handler,
                    application,
                    chain: Vec::clone(&chain),
                    ..entry.clone()
                }));
            }
        }
        Some(entries)
    }

    /// What the receiver of a call such as `RequireAuthorization()` stands for.
    pub fn scopes(&self, code: &Code, call: &Call) -> Vec<Scope> {
        code.solve(|evaluator| {
            let (mut at, mut frame) = (call.receiver()?, Frame::default());
            for _ in 0..MAX_DEPTH {
                let Value::Made(made, inner) = evaluator.value_in(at, &frame) else { return None };
                let link = code.call(made)?;
                if let Some(route) = self.routes.iter().find(|route| route.name == link.name()) {
                    let handler = handler(code, &evaluator.value_in(route.handler?.of(&link)?, &inner), &link)?;
                    return Some(Scope::Route { made, handler });
                }
                if self.groups.iter().any(|(group, _)| *group == link.name()) {
                    let router = self.router(code, evaluator, at, &frame, 0)?;
                    return Some(Scope::Group { made, prefix: router.inner_prefix.trim_end_matches('/').to_owned() });
                }
                (at, frame) = (link.receiver()?, inner);
            }
            None
        })
    }

    fn mountings(&self, code: &Code, mount: &Mount) -> Vec<Mounting> {
        let of_call = |call: Call| {
            code.solve(|evaluator| {
                let parent = self.router(code, evaluator, call.receiver()?, &Frame::default(), 0)?;
                let child = self.router(code, evaluator, mount.router.of(&call)?, &Frame::default(), 0)?;
                let (Base::Loose(child) | Base::Application(child)) = child.base else { return None };
                let prefix = mount
                    .prefix
                    .of(&call)
                    .map(|prefix| evaluator.value(prefix))
                    .filter(|prefix| !matches!(prefix, Value::Null));
                let is_only_tested = code.is_test(call.at.owner) && !code.is_test(child.owner);
                (!is_only_tested).then(|| Mounting {
                    child,
                    at: call.at,
                    parent,
                    prefix: prefix.map(|prefix| prefix.text()),
                    replaces_prefix: mount.replaces_prefix,
                })
            })
        };
        code.library_calls(self.family, mount.name).flat_map(of_call).collect()
    }

    /// The router that an expression holds. `None` if it is known to be something else.
    fn router(&self, code: &Code, evaluator: &mut Evaluator, at: Expr, frame: &Frame, depth: usize) -> Option<Router> {
        let bare = |base: Base, chain: Vec<Expr>| Router {
            inner_prefix: String::new(),
            own_prefix: String::new(),
            chain,
            base,
        };
        let Value::Made(made, frame) = evaluator.value_in(at, frame) else {
            let is_given = matches!(code.meaning(at), Meaning::Parameter { of, .. } if !evaluator.has_callers(of));
            let is_group = code.resolver.simple_name(code.ty(at)).is_some_and(|name| name.contains("Group"));
            return Some(bare(if is_given && !is_group { Base::Given } else { Base::Unknown }, Vec::new()));
        };
        let call = code.call(made).filter(|_| depth < MAX_DEPTH)?;
        let mut prefix_in =
            |slot: Slot| slot.of(&call).map(|prefix| evaluator.value_in(prefix, &frame).text()).unwrap_or_default();
        if let Some(maker) = self.makers.iter().find(|maker| maker.makes(code, &call)) {
            let base = if maker.is_application { Base::Application(made) } else { Base::Loose(made) };
            return Some(Router {
                own_prefix: maker.prefix.map(prefix_in).unwrap_or_default(),
                ..bare(base, vec![made])
            });
        }
        // Any other library method gives a group under its receiver, or the receiver again.
        let prefix = self.groups.iter().find(|(group, _)| *group == call.name()).map(|&(_, slot)| prefix_in(slot));
        let mut router = self.router(code, evaluator, call.receiver()?, &frame, depth + 1)?;
        if let Some(prefix) = prefix {
            router.inner_prefix = join_path([router.inner_prefix.as_str(), &prefix]);
            router.chain.insert(0, made);
        }
        Some(router)
    }
}

impl Maker {
    fn makes(&self, code: &Code, call: &Call) -> bool {
        let is_it = |path: &str| {
            let first = path.split('.').next().unwrap_or_default();
            path.rsplit('.').next() == Some(self.name) && (self.package.is_empty() || first == self.package)
        };
        let own_class = code.ty(call.at).def().filter(|_| !call.site.targets().is_empty());
        match own_class {
            Some(class) => {
                code.resolver.hierarchy(class).ancestors.iter().any(|base| is_it(&code.resolver.library_path(base)))
            }
            None => is_it(&call.path()),
        }
    }
}

/// Every way from an application to a router.
fn ways(router: &Router, mountings: &[Mounting], depth: usize) -> Vec<Way> {
    let unmounted = |outer: &str, application: Option<Expr>| {
        vec![Way {
            prefix: join_prefix([outer, &router.own_prefix, &router.inner_prefix]),
            chain: router.chain.clone(),
            application,
        }]
    };
    let made = match router.base {
        Base::Application(made) | Base::Loose(made) => made,
        Base::Given => return unmounted("", None),
        Base::Unknown => return unmounted(UNKNOWN, None),
    };
    let mut found = Vec::new();
    for mounting in mountings
        .iter()
        .filter(|mounting| mounting.child == made && depth < MAX_DEPTH && !mounting.parent.chain.contains(&made))
    {
        let given = mounting.prefix.as_deref();
        let own = if mounting.replaces_prefix && given.is_some() { "" } else { &router.own_prefix };
        for outer in ways(&mounting.parent, mountings, depth + 1) {
            let prefix = join_prefix([&outer.prefix, given.unwrap_or(""), own, &router.inner_prefix]);
            let chain = router.chain.iter().copied().chain([mounting.at]).chain(outer.chain).collect();
            found.push(Way { prefix, chain, application: outer.application });
        }
        if found.len() >= MAX_PATHS {
            break;
        }
    }
    match router.base {
        _ if !found.is_empty() => found,
        Base::Application(made) => unmounted("", Some(made)),
        _ => unmounted(UNKNOWN, None),
    }
}

fn join_prefix<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    join_path(parts).trim_end_matches('/').to_owned()
}

/// The function or lambda that a value is. A lambda takes the name of the call that registers it.
pub fn handler(code: &Code, value: &Value, registration: &Call) -> Option<Handler> {
    match value {
        Value::Function(function) if !code.program.is_library(*function) => Some(Handler::Def(*function)),
        Value::Made(at, _) if matches!(code.node(*at), Node::Lambda(_)) => {
            Some(Handler::Lambda { owner: at.owner, node: at.node, name: name(registration.name()) })
        }
        _ => None,
    }
}
