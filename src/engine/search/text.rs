//! The retrievers that read text: BM25 over the text index, and scans for exact text or a pattern.

use std::path::Path;
use std::sync::Arc;

use regex::RegexBuilder;
use rustc_hash::FxHashMap;

use crate::engine::background::Background;
use crate::engine::{Caller, View};
use crate::error::{Error, Result};
use crate::model::index::UnitKind;
use crate::model::stored::PlacedUnit;
use crate::search::{Candidate, LoadedIndex, Matches, Scope, SourceFile, Tags, TextIndex, Unloadable};

const BATCH_FILES: usize = 256;
/// Processes that read other generations take the text index to theirs.
const MAX_LOADING_ATTEMPTS: usize = 10;

impl View<'_> {
    /// The text index of this generation, made or updated first if need be.
    pub(in crate::engine) fn text_index(&self, caller: &Caller) -> Result<TextIndex> {
        let (folder, files) = (self.engine.text_index_folder(self.project())?, &self.snapshot.catalog.files);
        if let Some(index) = TextIndex::open_if_current(&folder, files) {
            return Ok(index);
        }
        let (bytes, root) = (TextIndex::bytes_behind(&folder, files), Path::new(&self.project().root));
        if let Some(deadline) = self.deadline.filter(|_| !self.engine.is_quick(bytes) && self.has_folder) {
            let background = Background::new(&self.engine.settings, root)?;
            if !background.finish_until(deadline)? {
                return Err(Error::StillIndexing(background.progress()));
            }
        }
        caller.progress.begin("indexing text", files.len());
        let index = TextIndex::update(&folder, files, &mut |paths| {
            caller.progress.advance(paths.len());
            self.source_files(paths)
        });
        caller.progress.finish();
        index
    }

    /// One for each path, in order.
    pub(in crate::engine) fn source_files(&self, paths: &[&str]) -> Result<Vec<SourceFile>> {
        let mut units: FxHashMap<Arc<str>, Vec<PlacedUnit>> = FxHashMap::default();
        for unit in self.snapshot.units_in(paths)? {
            units.entry(unit.file.clone()).or_default().push(unit);
        }
        let texts = paths.iter().zip(self.snapshot.texts(paths)?);
        Ok(texts.map(|(&path, text)| SourceFile { text, units: units.remove(path).unwrap_or_default() }).collect())
    }

    /// It is read once for each generation.
    pub(in crate::engine) fn loaded_text_index(&self, caller: &Caller) -> Result<&LoadedIndex> {
        if let Some(loaded) = self.remembered.text_index.get() {
            return Ok(loaded);
        }
        let folder = self.engine.text_index_folder(self.project())?;
        for _ in 0..MAX_LOADING_ATTEMPTS {
            match LoadedIndex::read(&folder, &self.snapshot.catalog.files) {
                Ok(loaded) => return Ok(self.remembered.text_index.get_or_init(|| loaded)),
                Err(Unloadable::NotCurrent) => {}
                Err(Unloadable::Damaged) => {
                    tracing::warn!("the text index is damaged, and is made again");
                    TextIndex::discard(&folder)?;
                }
            }
            self.text_index(caller)?;
        }
        Err(Error::StillIndexing("other processes keep changing the text index".to_owned()))
    }

    pub(super) fn matches(&self, caller: &Caller, query: &str, scope: &Scope, limit: usize) -> Result<Matches> {
        self.loaded_text_index(caller)?.search(query, scope, self.snapshot.importance()?, limit)
    }

    /// False if the search has not loaded the text index.
    pub(super) fn is_written(&self, name: &str) -> bool {
        let word = name.rsplit(['.', ':']).next().unwrap_or(name);
        self.remembered.text_index.get().is_some_and(|index| index.holds(word).unwrap_or(false))
    }

    /// The first `limit` lines that match, code first and tests last, and how many there are in all.
    pub(super) fn scan(&self, pattern: &str, scope: &Scope, limit: usize) -> Result<(Vec<Candidate>, usize)> {
        let pattern = RegexBuilder::new(pattern).multi_line(true).build().map_err(|error| {
            Error::argument(
                format!("The pattern is not valid: {error}"),
                "To find it as it stands, use retriever=exact.",
            )
        })?;
        let mut files: Vec<_> = scope.files().collect();
        files.sort_by_key(|file| (file.label, file.units == 0, &file.path));
        let (mut found, mut total) = (Vec::new(), 0);
        for batch in files.chunks(BATCH_FILES) {
            let texts = self.snapshot.texts(&batch.iter().map(|file| &*file.path).collect::<Vec<_>>())?;
            let matching: Vec<_> = batch.iter().zip(texts).filter(|(_, text)| pattern.is_match(text)).collect();
            let units = self.snapshot.units_in(&matching.iter().map(|(file, _)| &*file.path).collect::<Vec<_>>())?;
            for (file, text) in matching {
                let own: Vec<_> = units.iter().filter(|unit| unit.file == file.path && !unit.is_implicit).collect();
                let (mut line, mut counted, mut last_line) = (1, 0, 0);
                for start in pattern.find_iter(&text).map(|found| found.start()).filter(|&start| start < text.len()) {
                    line += text[counted..start].matches('\n').count() as u32;
                    counted = start;
                    if std::mem::replace(&mut last_line, line) == line {
                        continue;
                    }
                    let mut around =
                        own.iter().copied().filter(|unit| (unit.first_line()..=unit.end_line).contains(&line));
                    let unit = around.rfind(|unit| unit.kind != UnitKind::Namespace);
                    if !scope.admits(unit.map(|unit| unit.id), Tags::of(file, unit)) {
                        continue;
                    }
                    total += 1;
                    if found.len() < limit {
                        found.push(Candidate {
                            file: file.path.clone(),
                            unit: unit.map(|unit| unit.id),
                            first_line: line,
                            last_line: line,
                            line: Some(line),
                            score: 1.0,
                            signals: Vec::new(),
                        });
                    }
                }
            }
        }
        Ok((found, total))
    }
}
