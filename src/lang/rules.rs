//! What the linker must know of a language: how its modules are found, how its names are looked up,
//! and what its libraries do with a project's types.

use crate::model::workspace::Workspace;
use crate::model::{Dialect, Family, ProjectFile};

/// The folder that library declarations appear to lie in. No project path starts with it.
pub const LIBRARY: &str = "<library>";

pub struct Rules {
    /// Declarations of library types, written in the language itself. Each text holds files that
    /// start with a line `=== path`. They are partial: what they leave out is still external.
    pub library: &'static [&'static str],
    pub library_dialect: Dialect,
    pub modules: for<'a> fn(&'a [ProjectFile], &'a Workspace) -> Box<dyn Modules + 'a>,
    /// Namespaces whose members every file sees.
    pub prelude: &'static [&'static str],
    pub features: Features,
    pub known: KnownTypes,
    pub protocols: Protocols,
    /// Other spellings of a type: a name, and the library path or primitive that it stands for.
    pub type_aliases: &'static [(&'static str, &'static str)],
    /// For a type's simple name, those that it converts to implicitly, the best first.
    pub conversions: &'static [(&'static str, &'static [&'static str])],
    /// Library functions that call whatever they are told to, as `owner.name`.
    pub reflective: &'static [&'static str],
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Features: u64 {
        /// A local's type follows its assignments and the tests on it, and results are inferred.
        /// Any library value may be one of the project's.
        const DYNAMIC = 1;
        /// A method sees the members of its type without `this`.
        const MEMBERS_IN_SCOPE = 1 << 1;
        /// Callables of one name are told apart by their parameters.
        const OVERLOADING = 1 << 2;
        /// Methods and variables can share a name.
        const METHODS_APART = 1 << 3;
        /// Code in `a.b` sees the members of `a`.
        const NESTED_NAMESPACES = 1 << 4;
        /// Libraries add to the same namespaces as the project.
        const OPEN_NAMESPACES = 1 << 5;
        /// What a module imports can be imported from it.
        const IMPORTS_ARE_MEMBERS = 1 << 6;
        /// Only what a module exports can be imported from it.
        const EXPLICIT_EXPORTS = 1 << 7;
        /// A local lasts to the end of its function, and a later definition replaces an earlier one.
        const REBINDING = 1 << 8;
        /// A method's first parameter is its receiver.
        const SELF_PARAMETER = 1 << 9;
        /// Any instance method can be overridden, without being marked so.
        const VIRTUAL_BY_DEFAULT = 1 << 10;
        /// A type without a constructor has those of its base.
        const INHERITED_CONSTRUCTORS = 1 << 11;
        /// A lambda converts to an interface with one abstract method.
        const FUNCTIONAL_INTERFACES = 1 << 12;
        /// A variable can name a type, and type variables are declared as variables.
        const TYPES_ARE_VALUES = 1 << 13;
        /// A function that is no method has a `this` of its own.
        const FUNCTIONS_BIND_THIS = 1 << 14;
        /// Named functions and array literals take their types from the place where they stand.
        const CONTEXTUAL_TYPES = 1 << 15;
        /// A function can be called with more or fewer arguments than it declares.
        const ANY_ARGUMENT_COUNT = 1 << 16;
        /// Static members belong to the class alone, and the others to its instances.
        const STATICS_APART = 1 << 17;
        /// Overloads are chosen as if a type parameter were its bound.
        const ERASED_GENERICS = 1 << 18;
        /// A primitive may be nullable or a pointer, which facts do not show.
        const NULLABLE_PRIMITIVES = 1 << 19;
        /// A case names an enum's constant without the enum.
        const BARE_ENUM_CASES = 1 << 20;
        /// `Outer.this` and `Shape.super` are expressions.
        const QUALIFIED_THIS = 1 << 21;
        /// By firm convention, only types have names like `Order`.
        const CAPITALIZED_TYPES = 1 << 22;
        /// `[Authorize]` may stand for `AuthorizeAttribute`.
        const ATTRIBUTE_SUFFIX = 1 << 23;
        /// Types of one name are told apart by their number of type parameters.
        const GENERIC_ARITY = 1 << 24;
        /// A private member can be overridden.
        const PRIVATE_OVERRIDES = 1 << 25;
        /// A name that is called and is not in scope cannot be the project's.
        const COMPLETE_SCOPES = 1 << 26;
        /// A wildcard import leaves out the names that start with an underscore.
        const UNDERSCORE_PRIVACY = 1 << 27;
    }
}

/// The types of literals and the like. Each is a library path such as `java/lang/String`, or the
/// name of a primitive, or empty if the language has none.
pub struct KnownTypes {
    /// The type that all others extend.
    pub object: &'static str,
    pub text: &'static str,
    pub boolean: &'static str,
    pub integer: &'static str,
    pub double: &'static str,
    pub array: &'static str,
    pub tuple: &'static str,
    pub set: &'static str,
    pub map: &'static str,
    /// What generators and comprehensions give.
    pub stream: &'static str,
    /// The type of a type literal.
    pub class: &'static str,
    /// What an async function's result is wrapped in.
    pub promise: &'static str,
}

/// What syntax does with a value, as members to follow from it. Of several chains, the first that
/// leads somewhere counts. Library declarations may invent a member for this.
pub struct Protocols {
    /// To the items of a loop.
    pub element: &'static [&'static [&'static str]],
    pub index: &'static [&'static [&'static str]],
    pub awaited: &'static [&'static [&'static str]],
    pub enter: &'static [&'static [&'static str]],
    /// To the value that Rust's `?` leaves.
    pub propagate: &'static [&'static [&'static str]],
    pub dereference: &'static [&'static [&'static str]],
    /// The member that runs when an instance is called.
    pub call: &'static str,
}

impl Protocols {
    pub const NONE: Protocols =
        Protocols { element: &[], index: &[], awaited: &[], enter: &[], propagate: &[], dereference: &[], call: "" };
}

/// A project's module system. A namespace is a path of names joined by `/`.
pub trait Modules: Sync {
    /// The namespace that a file's top-level declarations belong to.
    fn namespace(&self, file: &ProjectFile) -> String;

    /// The paths that an import of `module` may mean, the best first. A path may go on past a
    /// namespace to its members. `scope` is the namespace in which the import stands.
    fn locate(&self, module: &str, from: &ProjectFile, scope: &str) -> Vec<String>;

    /// The name by which people know a file's module, if the file does not state it.
    fn shown_name(&self, _file: &ProjectFile) -> Option<String> {
        None
    }
}

impl Rules {
    pub fn of(family: Family) -> &'static Rules {
        match family {
            Family::CSharp => &super::csharp::rules::RULES,
            Family::Python => &super::python::rules::RULES,
            Family::Java => &super::java::rules::RULES,
            Family::Script => &super::script::rules::RULES,
            Family::Go => &super::go::rules::RULES,
            Family::Rust => &super::rust::rules::RULES,
            Family::C => &super::c::rules::RULES,
        }
    }

    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// The path and text of each library file.
    pub fn library_files(&self) -> impl Iterator<Item = (String, &'static str)> {
        let sections = self.library.iter().flat_map(|text| text.split("=== ").skip(1));
        sections
            .filter_map(|section| section.split_once('\n'))
            .map(|(path, text)| (format!("{LIBRARY}/{}", path.trim()), text))
    }
}

/// Joins two parts of a path, of which the first may be empty.
pub fn join(folder: &str, rest: &str) -> String {
    match (folder, rest) {
        ("", only) | (only, "") => only.to_owned(),
        _ => format!("{folder}/{rest}"),
    }
}

/// The path without its last part.
pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `path`, then each path above it, ending with the empty one.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| parent(path)))
}

/// `path` as seen from `folder`, or from the project's root if it starts with a slash. One that
/// leaves the project starts with `..`.
pub fn joined(folder: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "" } else { folder };
    let mut segments: Vec<&str> = Vec::new();
    for segment in start.split('/').chain(path.split(['/', '\\'])) {
        match segment {
            "" | "." => {}
            ".." if segments.pop_if(|last| *last != "..").is_some() => {}
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}

/// How many folders two paths have in common, from the root.
pub fn shared_folders(one: &str, other: &str) -> usize {
    let shared = one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other);
    shared.filter(|(byte, _)| *byte == b'/').count()
}
