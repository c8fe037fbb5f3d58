//! Summaries of files and folders that a model writes. One holds for as long as the content is the same.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::View;
use crate::error::Result;
use crate::model::index::FileLabel;
use crate::model::stored::FileRecord;
use crate::understand::dossier::Dossier;
use crate::understand::summary_dossier;

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

impl View<'_> {
    /// Each file of the project's own code, and each folder with several, with a hash of its content.
    pub fn summarisable(&self) -> BTreeMap<&str, i64> {
        let mut hashes: BTreeMap<&str, (u64, bool)> = BTreeMap::new();
        for file in self.own_code() {
            let content = file.content.unwrap_or_default();
            hashes.insert(&file.path, (xxh3_64_with_seed(&content, 0), true));
            let folder = hashes.entry(folder_of(&file.path));
            let folder = folder.and_modify(|(_, has_several)| *has_several = true).or_insert((1, false));
            folder.0 = xxh3_64_with_seed(&content, folder.0);
        }
        hashes
            .into_iter()
            .filter(|(_, (_, is_wanted))| *is_wanted)
            .map(|(path, (hash, _))| (path, hash as i64))
            .collect()
    }

    /// The summaries that are fresh, by path.
    pub fn descriptions(&self) -> Result<BTreeMap<String, String>> {
        let stored = self.snapshot.descriptions()?;
        let fresh = self
            .summarisable()
            .into_iter()
            .filter_map(|(path, content)| Some((path.to_owned(), stored.get(&content)?.clone())));
        Ok(fresh.collect())
    }

    pub(super) fn summary_dossier(&self, path: &str, max_tokens: usize, refresh: bool) -> Result<Option<Dossier>> {
        let Some(&content) = self.summarisable().get(path) else { return Ok(None) };
        if !refresh && self.snapshot.descriptions()?.contains_key(&content) {
            return Ok(None);
        }
        let lines = if self.snapshot.catalog.file(path).is_some() {
            self.whole_file(path)?.numbered()
        } else {
            let paths: Vec<&str> =
                self.own_code().map(|file| &*file.path).filter(|file| folder_of(file) == path).collect();
            let mut units = self.snapshot.units_in(&paths)?;
            units.retain(|unit| !unit.is_implicit && (unit.kind.is_type() || unit.kind.is_callable()));
            // If the outline is cut, it keeps the types.
            units.sort_by_key(|unit| !unit.kind.is_type());
            units.iter().map(|unit| format!("{}: {}", unit.qualified_name, unit.signature)).collect()
        };
        Ok(Some(summary_dossier::new(path, content, lines, max_tokens)))
    }

    pub(super) fn own_code(&self) -> impl Iterator<Item = &FileRecord> {
        self.snapshot.catalog.files.iter().filter(|file| file.units > 1 && file.label == FileLabel::Source)
    }
}
