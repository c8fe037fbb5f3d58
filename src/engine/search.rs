//! Search: definitions by name, then BM25 over the text index.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::background::Background;
use super::{Caller, View};
use crate::error::{Error, Result, catching_panic};
use crate::model::index::UnitKind;
use crate::model::stored::PlacedUnit;
use crate::search::{CodeTokenizer, Filter, Match, SourceFile, TextIndex, query_terms};

/// Without a path filter, one file may take only this many places, so that hits show the breadth.
const MAX_HITS_PER_FILE: usize = 2;
const MAX_SNIPPET_CHARACTERS: usize = 160;

#[derive(Clone, Copy, PartialEq)]
pub enum Retrievers {
    All,
    Lexical,
    Symbol,
}

pub struct Hit {
    pub file: String,
    pub unit: Option<PlacedUnit>,
    pub first_line: u32,
    pub last_line: u32,
    /// The line that fits the query best, and its text.
    pub line: u32,
    pub snippet: String,
    /// `None` for a definition that was found by its name.
    pub score: Option<f32>,
}

impl View<'_> {
    pub fn search(
        &self,
        caller: &Caller,
        query: &str,
        retrievers: Retrievers,
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let mut hits = match retrievers {
            Retrievers::Lexical => Vec::new(),
            Retrievers::Symbol => self.definitions(query, filter, true)?,
            Retrievers::All => self.definitions(query, filter, false)?.into_iter().take(limit.div_ceil(2)).collect(),
        };
        let terms = query_terms(query);
        if retrievers != Retrievers::Symbol && !terms.is_empty() {
            let mut per_file: FxHashMap<String, usize> = FxHashMap::default();
            let mut matches = self.matches(caller, &terms, filter, limit * 10)?;
            matches.retain(|found| {
                let is_known =
                    found.unit.is_some() && hits.iter().any(|hit| hit.unit.as_ref().map(|unit| unit.id) == found.unit);
                // Another process may have moved the text index on to a later generation.
                !is_known && self.snapshot.catalog.file(&found.file).is_some()
            });
            matches.sort_by_cached_key(|found| {
                let taken = per_file.entry(found.file.clone()).or_default();
                *taken += 1;
                filter.path.is_none() && *taken > MAX_HITS_PER_FILE
            });
            matches.truncate(limit.saturating_sub(hits.len()));
            hits.extend(self.as_hits(matches, &terms)?);
        }
        hits.truncate(limit);
        Ok(hits)
    }

    /// The text index of this generation, made or updated first if need be.
    pub(super) fn text_index(&self, caller: &Caller) -> Result<TextIndex> {
        let (folder, files) = (self.engine.text_index_folder(self.project())?, &self.snapshot.catalog.files);
        if let Some(index) = TextIndex::open_if_current(&folder, files) {
            return Ok(index);
        }
        let (bytes, root) = (TextIndex::bytes_behind(&folder, files), Path::new(&self.project().root));
        if let Some(deadline) = self.deadline.filter(|_| !self.engine.is_quick(bytes) && root.is_dir()) {
            let background = Background::new(&self.engine.settings, root)?;
            if background.run_until(deadline, false)?.is_none() {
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
    pub(super) fn source_files(&self, paths: &[&str]) -> Result<Vec<SourceFile>> {
        let mut units: FxHashMap<Arc<str>, Vec<PlacedUnit>> = FxHashMap::default();
        for unit in self.snapshot.units_in(paths)? {
            units.entry(unit.file.clone()).or_default().push(unit);
        }
        let texts = paths.iter().zip(self.snapshot.texts(paths)?);
        Ok(texts.map(|(&path, text)| SourceFile { text, units: units.remove(path).unwrap_or_default() }).collect())
    }

    fn matches(&self, caller: &Caller, terms: &[String], filter: &Filter, limit: usize) -> Result<Vec<Match>> {
        let index = self.text_index(caller)?;
        if let Ok(Ok(matches)) = catching_panic(|| index.search(terms, filter, limit)) {
            return Ok(matches);
        }
        tracing::warn!("the text index is damaged, and is made again");
        drop(index);
        TextIndex::discard(&self.engine.text_index_folder(self.project())?)?;
        self.text_index(caller)?.search(terms, filter, limit)
    }

    fn definitions(&self, query: &str, filter: &Filter, with_plain_values: bool) -> Result<Vec<Hit>> {
        let query = query.trim();
        // Every project has fields called `name` or `order`, and these are seldom what such a query is after.
        let is_plain_word = query.chars().all(char::is_lowercase);
        let mut units = self.units_called(query, false)?;
        units.retain(|unit| {
            let language = self.snapshot.catalog.file(&unit.file).map(|file| file.language.as_str());
            (with_plain_values || !((unit.kind.is_value() && is_plain_word) || unit.kind == UnitKind::Constructor))
                && (filter.include_tests || !unit.is_test)
                && filter.path.is_none_or(|start| unit.file.starts_with(start))
                && filter.kind.is_none_or(|kind| unit.kind.word() == kind)
                && filter.language.is_none_or(|wanted| language == Some(wanted))
        });
        units.sort_by_key(|unit| {
            (
                unit.is_test,
                !query.contains(&unit.name),
                unit.is_implicit,
                !unit.kind.is_type(),
                !unit.kind.is_callable(),
            )
        });
        let hits = units.into_iter().map(|unit| Hit {
            file: unit.file.to_string(),
            first_line: unit.start_line,
            last_line: unit.end_line,
            line: unit.line,
            snippet: clip(&unit.signature),
            score: None,
            unit: Some(unit),
        });
        Ok(hits.collect())
    }

    fn as_hits(&self, matches: Vec<Match>, terms: &[String]) -> Result<Vec<Hit>> {
        let files = self.files(&matches.iter().map(|found| found.file.as_str()).collect::<Vec<_>>())?;
        let mut tokenizer = CodeTokenizer::default();
        let mut hits = Vec::new();
        for (found, file) in matches.into_iter().zip(files) {
            let unit = file.units.iter().find(|unit| Some(unit.id) == found.unit).cloned();
            let lines = (1..)
                .zip(&file.lines)
                .take(found.last_line as usize)
                .skip((found.first_line as usize).saturating_sub(1));
            let ranked = lines.map(|(number, text)| {
                let words: Vec<&str> = tokenizer.terms(text).collect();
                let shared = terms.iter().filter(|term| words.contains(&term.as_str())).count();
                (shared, unit.as_ref().is_some_and(|unit| unit.line == number), std::cmp::Reverse(number), text)
            });
            let (line, snippet) =
                ranked.max().map(|(_, _, number, text)| (number.0, clip(text))).unwrap_or((1, String::new()));
            let Match { file, first_line, last_line, score, .. } = found;
            hits.push(Hit { file, unit, first_line, last_line, line, snippet, score: Some(score) });
        }
        Ok(hits)
    }
}

fn clip(text: &str) -> String {
    text.trim().chars().take(MAX_SNIPPET_CHARACTERS).collect()
}
