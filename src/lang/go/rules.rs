//! How Go finds names.

use crate::lang::rules::{Features, KnownTypes, Modules, Protocols, Rules};
use crate::model::{Dialect, ProjectFile};

pub static RULES: Rules = Rules {
    library: &[],
    library_dialect: Dialect::Go,
    modules: |_, _| Box::new(Files),
    prelude: &[],
    features: Features::INHERITED_CONSTRUCTORS,
    known: KnownTypes {
        object: "",
        text: "string",
        boolean: "bool",
        integer: "int",
        double: "float64",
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
        crate::lang::rules::parent(&file.path).to_owned()
    }

    fn locate(&self, _: &str, _: &ProjectFile, _: &str) -> Vec<String> {
        Vec::new()
    }
}
