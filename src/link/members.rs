//! The members of a type, and what they hold or give.

use smallvec::SmallVec;

use super::generics::Bindings;
use super::program::{Def, Defs, Resolver};
use super::scopes::{Symbol, Want, dotted};
use super::ty::{Args, Ty};
use crate::lang::rules::Features;
use crate::model::facts::{Modifiers, ParameterKind};
use crate::model::index::UnitKind;
use crate::model::{Name, name};

/// Paths into a library stop growing here; their start says all that rules need.
const MAX_PATH_BYTES: usize = 120;
const MAX_DEPTH: u32 = 6;
/// The member by which a library's declarations name the result of a function type.
const RESULT_MEMBER: &str = "return$";

/// A declaration as seen through a receiver.
#[derive(Clone, Debug)]
pub struct Member {
    pub def: Def,
    pub bindings: Bindings,
}

/// What a name or a member access refers to.
#[derive(Clone, Debug)]
pub enum Found {
    /// Declarations, the most derived first. `rest` is a library type that may have more of the name.
    Defs {
        defs: Defs,
        receiver: Ty,
        rest: Option<Ty>,
    },
    /// Something that has a type and no declaration.
    Value(Ty),
    /// A member, unknown to us, of this library type or value.
    Library(Ty),
    /// The type is known, and has no such member.
    Missing,
    Unknown,
}

impl Found {
    pub fn first(&self) -> Option<Def> {
        match self {
            Found::Defs { defs, .. } => defs.first().copied(),
            _ => None,
        }
    }
}

impl Resolver<'_> {
    /// The members of this name that `receiver` has. For a union, ask each alternative instead.
    pub fn members(self, receiver: &Ty, name: Name, want: Want, from: Def) -> Found {
        self.members_within(receiver, name, want, from, 0)
    }

    fn members_within(self, receiver: &Ty, name: Name, want: Want, from: Def, depth: u32) -> Found {
        let known = &self.program.rules(from).known;
        let inner = |ty: &Ty| self.members_within(ty, name, want, from, depth + 1);
        match receiver {
            _ if depth > MAX_DEPTH => Found::Unknown,
            Ty::Class(..) if name == "prototype" => Found::Value(receiver.instance()),
            Ty::Function(_) | Ty::Lambda(_) | Ty::Callable(..) if name == RESULT_MEMBER => {
                Found::Value(self.function_shape(receiver).unwrap_or_default().at(0))
            }
            Ty::Instance(def, _) | Ty::Class(def, _) => {
                match self.declared_members(*def, receiver, name, want, false) {
                    Found::Missing if let Some(made_from) = self.underlying(receiver) => inner(&made_from),
                    found => found,
                }
            }
            Ty::Namespace(namespace) => match self.namespace_member(*namespace, name, want, from) {
                Some(symbol) => self.found(symbol, name, want, from),
                None => Found::Missing,
            },
            Ty::Foreign(..) | Ty::Opaque(_) | Ty::Function(_) | Ty::Lambda(_) | Ty::Callable(..) => {
                Found::Library(receiver.clone())
            }
            Ty::Parameter(owner, parameter) => {
                let mut bounds = self.bounds(*owner, *parameter);
                if !self.program.rules(from).has(Features::DYNAMIC) {
                    bounds.push(self.known(from, known.object, []));
                }
                best(bounds.iter().map(inner))
            }
            Ty::Intersection(parts) | Ty::Union(parts) => best(parts.iter().map(inner)),
            Ty::This => self.this_type(from).map_or(Found::Unknown, |this| inner(&this)),
            Ty::Tuple(parts) => match name.trim_start_matches("Item").parse::<usize>() {
                Ok(number) => Found::Value(parts.at(number.saturating_sub(name.starts_with("Item").into()))),
                Err(_) => inner(&self.known(from, known.tuple, [Ty::union(parts.iter().cloned())])),
            },
            Ty::Object(fields) => {
                let field = fields.iter().rfind(|field| matches!(field, Ty::Field(key, _) if *key == name));
                field.map_or(Found::Unknown, |field| Found::Value(field.parts().at(0)))
            }
            Ty::Unknown | Ty::Null | Ty::Field(..) => Found::Unknown,
        }
    }

    /// The members of a declared type, or with `inherited_only` those that `super` would find.
    pub(super) fn declared_members(
        self,
        ty: Def,
        receiver: &Ty,
        name: Name,
        want: Want,
        inherited_only: bool,
    ) -> Found {
        let program = self.program;
        let rules = program.rules(ty);
        let mut defs = Defs::new();
        // Gives whether the search is over: only overloads add up along a hierarchy.
        let mut add = |owner: Def| {
            for &member in program.own_members(owner, name) {
                let declaration = &program[member];
                let is_explicit_implementation = !declaration.supertypes.is_empty()
                    && rules.has(Features::OVERLOADING)
                    && !declaration.kind.is_type();
                let is_overload = defs
                    .first()
                    .is_none_or(|&first| declaration.kind.is_callable() || program.owner(first) == Some(owner));
                let is_on_other_side = rules.has(Features::STATICS_APART)
                    && declaration.is(Modifiers::STATIC) != matches!(receiver, Ty::Class(..));
                if want.accepts(declaration, rules) && !is_explicit_implementation && is_overload && !is_on_other_side {
                    defs.push(member);
                }
            }
            defs.first().is_some_and(|&first| !(rules.has(Features::OVERLOADING) && program[first].kind.is_callable()))
        };
        let mut rest = program.is_library(ty).then(|| receiver.clone());
        if inherited_only || !add(ty) {
            let hierarchy = self.hierarchy(ty);
            let object = self.known(ty, rules.known.object, []);
            for (index, ancestor) in hierarchy.ancestors.iter().enumerate() {
                let is_unseen = ancestor.def().is_none_or(|def| program.is_library(def)) && *ancestor != object;
                let is_marker =
                    matches!(self.simple_name(ancestor), Some("Generic" | "Protocol" | "ABC" | "Serializable"));
                if is_unseen && !is_marker && rest.is_none() {
                    rest = self.ancestors(receiver).into_iter().nth(index);
                }
                if ancestor.def().is_some_and(&mut add) {
                    break;
                }
            }
        }
        match rest {
            _ if !defs.is_empty() => Found::Defs { defs, receiver: receiver.clone(), rest },
            Some(Ty::Object(_)) => self.members(&rest.unwrap_or_default(), name, want, ty),
            Some(Ty::Unknown | Ty::Parameter(..)) => Found::Unknown,
            Some(base) => Found::Library(base),
            None => Found::Missing,
        }
    }

    /// The type that a Go defined type is made from, or that a smart pointer leads to.
    pub(super) fn underlying(self, ty: &Ty) -> Option<Ty> {
        let def = ty.def()?;
        let written = self.signature(def).ty.clone()?;
        Some(Bindings::of(self.type_parameters(def), ty.parts()).substitute(&written))
    }

    /// What a symbol that a lookup of `name` gave refers to. A captured local is the caller's to find.
    pub(super) fn found(self, symbol: Symbol, name: Name, want: Want, from: Def) -> Found {
        match symbol {
            Symbol::Defs(defs) => Found::Defs { defs, receiver: Ty::Unknown, rest: None },
            Symbol::Member(ty) => {
                let own = self.own_type(ty);
                let is_class_body = self.program.rules(ty).has(Features::SELF_PARAMETER);
                self.members(&if is_class_body { own.class() } else { own }, name, want, from)
            }
            other => Found::Value(self.symbol_type(&other)),
        }
    }

    pub fn symbol_type(self, symbol: &Symbol) -> Ty {
        match symbol {
            Symbol::Defs(defs) => self.defs_type(defs, &Ty::Unknown),
            Symbol::Namespace(namespace) => Ty::Namespace(*namespace),
            Symbol::Foreign(path) => Ty::Foreign(*path, Args::NONE),
            Symbol::Value(ty) => ty.clone(),
            Symbol::Member(_) | Symbol::Captured(_) => Ty::Unknown,
        }
    }

    /// The type of `receiver.name`.
    pub fn member_type(self, receiver: &Ty, name: Name, from: Def) -> Ty {
        let of = |alternative: &Ty| self.found_type(&self.members(alternative, name, Want::Value, from), name);
        Ty::union(receiver.alternatives().iter().map(of))
    }

    pub(super) fn found_type(self, found: &Found, name: Name) -> Ty {
        match found {
            Found::Defs { defs, receiver, .. } => self.defs_type(defs, receiver),
            Found::Value(ty) => ty.clone(),
            Found::Library(owner) if self.holds_project_type(owner.parts()) => Ty::Unknown,
            Found::Library(owner) => match self.library_path(owner) {
                path if path.len() < MAX_PATH_BYTES => Ty::Opaque(dotted(&path, name)),
                path => Ty::Opaque(path),
            },
            Found::Missing | Found::Unknown => Ty::Unknown,
        }
    }

    /// The type of declarations that share a name, used as a value.
    fn defs_type(self, defs: &[Def], receiver: &Ty) -> Ty {
        let program = self.program;
        let def = self.principal(defs);
        match program[def].kind {
            kind if kind.is_callable() && *receiver == Ty::Unknown => Ty::Callable(def, Args::NONE),
            kind if kind.is_callable() => Ty::Callable(def, Args::one(receiver.clone())),
            kind if kind.is_value() => {
                let values = defs
                    .iter()
                    .copied()
                    .filter(|&def| program[def].kind.is_value() && !program[def].is(Modifiers::SETTER));
                let ty = match values.clone().find(|&def| program[def].ty.is_some()) {
                    Some(declared) => self.value_type(declared),
                    None => Ty::union(values.map(|def| self.value_type(def))),
                };
                let is_generic = ty.any(&|part| matches!(part, Ty::Parameter(..) | Ty::This));
                if is_generic { self.as_member(def, receiver).bindings.substitute(&ty) } else { ty }
            }
            _ => self.declared_type(def).class(),
        }
    }

    /// Of declarations that share a name, the one that stands for them all.
    pub fn principal(self, defs: &[Def]) -> Def {
        let program = self.program;
        let has_code = |def: &Def| {
            !program[*def].is(Modifiers::SIGNATURE_ONLY | Modifiers::SETTER)
                && !program.file(*def).source.path.ends_with(".pyi")
        };
        let mut with_code = defs.iter().copied().filter(has_code);
        let replaces = program.rules(defs[0]).has(Features::REBINDING) && !program[defs[0]].kind.is_value();
        let chosen = if replaces { with_code.rfind(|&def| !program[def].kind.is_value()) } else { with_code.next() };
        chosen.unwrap_or(defs[0])
    }

    /// Binds the type parameters of the member's type to the receiver's type arguments.
    pub fn as_member(self, def: Def, receiver: &Ty) -> Member {
        let program = self.program;
        let mut bindings = Bindings::default();
        let Some(owner) = program.owner(def).filter(|_| *receiver != Ty::Unknown) else {
            return Member { def, bindings };
        };
        let arguments = self.arguments_as(receiver, owner).unwrap_or_default();
        // A class without arguments leaves its parameters for a call to infer.
        if !(arguments.is_empty() && matches!(receiver, Ty::Class(..))) {
            bindings = Bindings::of(self.type_parameters(owner), &arguments);
        }
        let outside = program.enclosing(def).take(2).find_map(|holder| Some((holder, program[holder].owner?)));
        if let Some((holder, written)) = outside.filter(|_| !arguments.is_empty()) {
            let open = self.declared_parameters(holder);
            self.infer(&self.written(holder, written), &Ty::Instance(owner, arguments), &open, &mut bindings);
        }
        bindings.set(Ty::This, receiver.instance());
        Member { def, bindings }
    }

    /// How many of a function's first parameters the receiver fills.
    pub(super) fn implicit_parameters(self, function: Def, receiver: &Ty) -> usize {
        let program = self.program;
        let declaration = &program[function];
        let takes_self = program.rules(function).has(Features::SELF_PARAMETER)
            && program.owner(function).is_some()
            && !declaration.is(Modifiers::STATIC)
            && declaration.parameters.first().is_some_and(|first| first.kind == ParameterKind::Plain);
        let is_bound = !matches!(receiver, Ty::Class(..) | Ty::Unknown) || declaration.is(Modifiers::CLASS_METHOD);
        usize::from(takes_self && is_bound)
    }

    /// What the first of `chains` that applies leads to from `ty`. See `Protocols`.
    pub fn follow(self, ty: &Ty, chains: &[&[&str]], from: Def) -> Option<Ty> {
        let step = |ty: Ty, member: &&str| match self.members(&ty, name(member), Want::Callee, from) {
            Found::Defs { defs, receiver, .. } => {
                let def = defs[0];
                let own =
                    if self.program[def].kind.is_callable() { self.result_type(def) } else { self.value_type(def) };
                Some(self.as_member(def, &receiver).bindings.substitute(&own))
            }
            _ => None,
        };
        let through = |start: &Ty| {
            let reached = chains.iter().find_map(|chain| chain.iter().try_fold(start.clone(), step));
            reached.or_else(|| {
                self.underlying(start)
                    .and_then(|inner| chains.iter().find_map(|chain| chain.iter().try_fold(inner.clone(), step)))
            })
        };
        let results: SmallVec<[Ty; 2]> = ty.alternatives().iter().filter_map(through).collect();
        (!results.is_empty()).then(|| Ty::union(results))
    }

    /// The type of the items that a loop over `ty` gets.
    pub fn element_type(self, ty: &Ty, from: Def) -> Ty {
        self.follow(ty, self.program.rules(from).protocols.element, from).unwrap_or_else(|| self.taken_from(ty))
    }

    /// The type of something that came out of `ty` in a way that is not declared.
    pub(super) fn taken_from(self, ty: &Ty) -> Ty {
        match ty {
            Ty::Foreign(path, arguments) if !self.holds_project_type(arguments) => Ty::Opaque(*path),
            Ty::Opaque(_) => ty.clone(),
            _ => Ty::Unknown,
        }
    }

    /// Whether a library that was given these types might give one of the project's back.
    pub(super) fn holds_project_type(self, types: &[Ty]) -> bool {
        let is_own = |ty: &Ty| match ty {
            Ty::Instance(def, _) | Ty::Class(def, _) | Ty::Callable(def, _) => !self.program.is_library(*def),
            Ty::Parameter(..) | Ty::This | Ty::Unknown => true,
            _ => false,
        };
        types.iter().any(|ty| ty.any(&is_own))
    }

    /// The dotted path of a library's type or value, or nothing.
    pub fn library_path(self, ty: &Ty) -> Name {
        match ty {
            Ty::Foreign(path, _) | Ty::Opaque(path) => *path,
            Ty::Instance(def, _) | Ty::Class(def, _) | Ty::Callable(def, _) if self.program.is_library(*def) => {
                self.program.library_path(*def)
            }
            _ => Name::default(),
        }
    }

    /// Whether reading this member runs code.
    pub fn is_computed(self, def: Def) -> bool {
        self.program[def].kind == UnitKind::Property && self.program[def].body.is_some()
    }
}

/// The most telling of what several types have.
fn best(results: impl Iterator<Item = Found>) -> Found {
    let rank = |found: &Found| match found {
        Found::Defs { .. } | Found::Value(_) => 0,
        Found::Library(_) => 1,
        Found::Unknown => 2,
        Found::Missing => 3,
    };
    results.min_by_key(rank).unwrap_or(Found::Unknown)
}
