//! Spring's settings and profiles, as they are when an application starts with no arguments.

use std::collections::BTreeMap;

use crate::frameworks::code::Code;
use crate::frameworks::settings::Settings;
use crate::link::Def;
use crate::model::facts::EntryKind;
use crate::model::{Dialect, Family};

#[derive(Default)]
pub struct Environment {
    pub settings: Settings,
    pub profiles: Vec<String>,
}

/// The environment of each build module that has settings.
pub struct Environments {
    by_module: BTreeMap<Option<usize>, Environment>,
    empty: Environment,
}

/// A settings file, or one document of it.
struct Source {
    /// The profiles that it holds under, or none if it always does.
    profiles: Vec<String>,
    settings: Settings,
}

impl Environments {
    pub fn new(code: &Code) -> Environments {
        let program = code.program;
        let mut sources: BTreeMap<Option<usize>, Vec<Source>> = BTreeMap::new();
        let mut files: Vec<(u32, &crate::model::ProjectFile)> =
            (0..).zip(program.files[..program.project_files].iter().map(|file| &file.source)).collect();
        // Properties win over YAML.
        files.sort_by_key(|(_, file)| file.dialect == Dialect::Properties);
        for (index, file) in files {
            let Some(profile) =
                profile_of(&file.path).filter(|_| matches!(file.dialect, Dialect::Yaml | Dialect::Properties))
            else {
                continue;
            };
            let document = &file.facts.document;
            let documents: Vec<_> =
                document.children(None).filter(|&entry| document[entry].kind == EntryKind::Item).map(Some).collect();
            for root in if documents.is_empty() { vec![None] } else { documents } {
                let settings = Settings::read(document, root, index);
                let stated =
                    settings.get("spring.config.activate.on-profile").or_else(|| settings.get("spring.profiles"));
                let profiles = names(&stated.unwrap_or(profile.to_owned()));
                sources
                    .entry(program.workspace.module_of(&file.path, Family::Java))
                    .or_default()
                    .push(Source { profiles, settings });
            }
        }
        Environments {
            by_module: sources.into_iter().map(|(module, sources)| (module, Environment::new(&sources))).collect(),
            empty: Environment::default(),
        }
    }

    pub fn of(&self, code: &Code, application: Def) -> &Environment {
        self.by_module.get(&code.program.file(application).module).unwrap_or(&self.empty)
    }
}

impl Environment {
    fn new(sources: &[Source]) -> Environment {
        let mut settings = Settings::default();
        sources
            .iter()
            .filter(|source| source.profiles.is_empty())
            .for_each(|source| settings.override_with(&source.settings));
        let listed = |key: &str| names(&settings.get(key).unwrap_or_default());
        let mut profiles = listed("spring.profiles.active");
        if profiles.is_empty() {
            profiles = listed("spring.profiles.default");
        }
        profiles.extend(listed("spring.profiles.include"));
        profiles
            .extend(profiles.clone().iter().flat_map(|profile| listed(&format!("spring.profiles.group.{profile}"))));
        for profile in profiles.iter().map(String::as_str).chain(profiles.is_empty().then_some("default")) {
            let holding = sources.iter().filter(|source| source.profiles.iter().any(|own| own == profile));
            holding.for_each(|source| settings.override_with(&source.settings));
        }
        Environment { settings, profiles }
    }
}

/// The profile in a settings file's name, which is empty for the main file.
fn profile_of(path: &str) -> Option<&str> {
    let (stem, _) = path.rsplit('/').next()?.rsplit_once('.')?;
    let rest = stem
        .strip_prefix("application")
        .or_else(|| stem.strip_prefix("bootstrap"))
        .filter(|_| !path.contains("src/test/"))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('-') }
}

/// A list of profiles, less what the build fills in, as `@profile@`.
fn names(list: &str) -> Vec<String> {
    let is_name = |name: &&str| !name.is_empty() && !name.contains(['@', '{', '#']);
    list.split(',').map(str::trim).filter(is_name).map(str::to_owned).collect()
}
