//! How C and C++ find names.

use crate::lang::rules::{Features, KnownTypes, Modules, Protocols, Rules};
use crate::model::{Dialect, ProjectFile};

pub static RULES: Rules = Rules {
    library: &[],
    library_dialect: Dialect::Cpp,
    modules: |_, _| Box::new(Files),
    prelude: &[],
    features: Features::MEMBERS_IN_SCOPE
        .union(Features::OVERLOADING)
        .union(Features::NESTED_NAMESPACES)
        .union(Features::OPEN_NAMESPACES),
    known: KnownTypes {
        object: "",
        text: "char",
        boolean: "bool",
        integer: "int",
        double: "double",
        array: "",
        tuple: "",
        set: "",
        map: "",
        stream: "",
        class: "",
        promise: "",
    },
    protocols: Protocols::NONE,
    type_aliases: &[],
    conversions: &[],
    reflective: &[],
};

struct Files;

impl Modules for Files {
    fn namespace(&self, _: &ProjectFile) -> String {
        String::new()
    }

    fn locate(&self, _: &str, _: &ProjectFile, _: &str) -> Vec<String> {
        Vec::new()
    }
}
