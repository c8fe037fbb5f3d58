//! How Rust finds names.

use crate::lang::rules::{Features, KnownTypes, Modules, Protocols, Rules};
use crate::model::{Dialect, ProjectFile};

pub static RULES: Rules = Rules {
    library: &[],
    library_dialect: Dialect::Rust,
    modules: |_, _| Box::new(Files),
    prelude: &[],
    features: Features::IMPORTS_ARE_MEMBERS,
    known: KnownTypes {
        object: "",
        text: "str",
        boolean: "bool",
        integer: "i32",
        double: "f64",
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
    fn namespace(&self, file: &ProjectFile) -> String {
        file.path.clone()
    }

    fn locate(&self, _: &str, _: &ProjectFile, _: &str) -> Vec<String> {
        Vec::new()
    }
}
