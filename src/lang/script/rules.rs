//! How TypeScript and JavaScript find names.

use crate::lang::rules::{Features, KnownTypes, Modules, Protocols, Rules};
use crate::model::{Dialect, ProjectFile};

pub static RULES: Rules = Rules {
    library: &[],
    library_dialect: Dialect::TypeScript,
    modules: |_, _| Box::new(Files),
    prelude: &[],
    features: Features::DYNAMIC
        .union(Features::EXPLICIT_EXPORTS)
        .union(Features::VIRTUAL_BY_DEFAULT)
        .union(Features::INHERITED_CONSTRUCTORS),
    known: KnownTypes {
        object: "",
        text: "string",
        boolean: "boolean",
        integer: "number",
        double: "number",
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
