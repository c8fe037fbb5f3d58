//! The deployable things in a project. An application is a build module that starts a process.

use std::collections::BTreeMap;

use super::code::Code;
use crate::link::{Def, Program};
use crate::model::Family;
use crate::model::facts::Modifiers;
use crate::model::index::UnitKind;

/// The name of an application that no manifest names.
const UNNAMED: &str = "app";

#[derive(Default)]
pub struct Applications {
    /// For each module that starts a process, the declaration that does so.
    starts: BTreeMap<(Family, Option<usize>), Def>,
}

impl Applications {
    pub fn find(code: &Code) -> Applications {
        let program = code.program;
        let is_boot_class =
            |&def: &Def| code.annotation(def, &["SpringBootApplication", "EnableAutoConfiguration"]).is_some();
        let starts_dotnet = |&def: &Def| {
            let declaration = &program[def];
            let has_statements = declaration.kind == UnitKind::Module && super::mains::has_top_level_code(code, def);
            has_statements
                || (declaration.name == "Main" && declaration.is(Modifiers::STATIC))
                || declaration.name == "Application_Start"
        };
        let mut starts = BTreeMap::new();
        let found =
            code.types(Family::Java).filter(is_boot_class).chain(code.defs(Family::CSharp).filter(starts_dotnet));
        for def in found.filter(|&def| !code.is_test(def)) {
            starts.entry((program.family(def), program.file(def).module)).or_insert(def);
        }
        Applications { starts }
    }

    /// A declaration of each application that has `def` in it. A library's code is in every
    /// application that depends on it, and where there is none it counts as one itself.
    pub fn containing(&self, program: &Program, def: Def) -> Vec<Def> {
        let family = program.family(def);
        if let Some(&start) = self.starts.get(&(family, program.file(def).module)) {
            return vec![start];
        }
        let users = self.starts.iter().filter(|&(&(other, _), &start)| other == family && program.can_see(start, def));
        let users: Vec<Def> = users.map(|(_, &start)| start).collect();
        if users.is_empty() { vec![def] } else { users }
    }

    pub fn name(&self, program: &Program, def: Def) -> String {
        let module = program.file(def).module.map(|module| &program.workspace.modules[module]);
        let names = module
            .into_iter()
            .flat_map(|module| [module.name.rsplit(':').next().unwrap_or_default(), module.folder.as_str()]);
        names.into_iter().find(|name| !name.is_empty()).unwrap_or(UNNAMED).to_owned()
    }
}
