//! Spring, and the Jakarta standards that go with it.

mod jaxrs;
mod listeners;
mod properties;
mod routes;

use super::code::Code;
use super::entry::Entry;
use properties::Environments;

const FRAMEWORK: &str = "spring";

pub fn entries(code: &Code) -> Vec<Entry> {
    let environments = Environments::new(code);
    let mut entries = Vec::new();
    for class in code.concrete_types(crate::model::Family::Java) {
        let is_annotated = |&owner: &crate::link::Def| {
            code.program.members_of(owner).chain([owner]).any(|member| !code.program[member].annotations.is_empty())
        };
        if !code.lineage(class).iter().any(is_annotated) && code.program[class].supertypes.is_empty() {
            continue;
        }
        for application in code.applications.containing(code.program, class) {
            let settings = &environments.of(code, application).settings;
            let found = routes::of(code, class, settings)
                .into_iter()
                .chain(jaxrs::routes(code, class, settings))
                .chain(listeners::of(code, class, settings));
            entries.extend(found.map(|entry| Entry { application, class: Some(class), ..entry }));
        }
    }
    entries
}
