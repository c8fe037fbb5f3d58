//! Brings a project's index up to date with its folder.

use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::Xxh3;

use super::extraction::{Extraction, content_hash};
use super::{Engine, Progress};
use crate::error::Result;
use crate::model::index::{EdgeKind, FileIndex};
use crate::model::stored::FileRecord;
use crate::search::{Importance, TextIndex};
use crate::source::{self, FoundFile};
use crate::store::{Catalog, EntryRow, FileChange, Writer};

pub const INDEX_VERSION: &str = env!("INDEX_VERSION");
/// Unused texts and facts are kept for up to this many generations, so that going back to a branch parses nothing.
const COLLECT_EVERY: i64 = 32;
/// Up to this many touched files are compared with the index before any facts are loaded.
const MAX_COMPARED_FILES: usize = 256;

/// What one update did.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Update {
    pub parsed_files: usize,
    /// Files whose units, edges, gaps or entry points were written.
    pub rewritten_files: usize,
    pub removed_files: usize,
}

/// The paths that are new, gone or touched since the catalog was made.
pub fn pending<'a>(catalog: &'a Catalog, found: &'a [FoundFile]) -> Vec<&'a str> {
    let touched = found.iter().filter(|file| is_touched(catalog, file)).map(|file| file.path.as_str());
    touched.chain(removed(catalog, found)).collect()
}

pub fn is_current(catalog: &Catalog, found: &[FoundFile]) -> bool {
    catalog.project.index_version == INDEX_VERSION && pending(catalog, found).is_empty()
}

fn is_touched(catalog: &Catalog, file: &FoundFile) -> bool {
    file.stamp.is_none() || catalog.file(&file.path).is_none_or(|known| known.stamp != file.stamp)
}

fn removed<'a>(catalog: &'a Catalog, found: &[FoundFile]) -> Vec<&'a str> {
    let present: FxHashSet<&str> = found.iter().map(|file| file.path.as_str()).collect();
    catalog.files.iter().map(|file| &*file.path).filter(|path| !present.contains(path)).collect()
}

impl Engine {
    /// `None` if another process was still writing at the deadline.
    pub(super) fn update(
        &self,
        known: &Arc<Catalog>,
        mut found: Vec<FoundFile>,
        rebuild: bool,
        deadline: Option<Instant>,
        progress: &Progress,
    ) -> Result<Option<Update>> {
        let root = Path::new(&known.project.root);
        progress.begin("waiting for another indexer", 0);
        let Some(writer) = self.store.writer(known, deadline)? else { return Ok(None) };
        let catalog = writer.catalog.clone();
        if !Arc::ptr_eq(&catalog, known) {
            // The writer that we waited for may have seen later files than we did.
            found = source::walk(root, self.settings.max_file_bytes)?;
        }
        let is_other_version = catalog.project.index_version != INDEX_VERSION;
        if !rebuild
            && !is_other_version
            && let Some(records) = self.restamped(&catalog, &found)
        {
            let changes: Vec<_> = records.iter().map(|record| FileChange { record, rows: None }).collect();
            if !changes.is_empty() {
                writer.publish(&changes, &[], None, INDEX_VERSION)?;
            }
            return Ok(Some(Update::default()));
        }

        let extraction = Extraction {
            root,
            max_file_bytes: self.settings.max_file_bytes,
            reread: rebuild || is_other_version,
            reparse: rebuild,
            progress,
        };
        let update = self.link_and_publish(writer, &found, &extraction)?;
        if rebuild {
            TextIndex::discard(&self.text_index_folder(&catalog.project)?)?;
        }
        let generation = catalog.project.generation;
        if generation > 0 && (rebuild || generation % COLLECT_EVERY == 0) {
            self.store.collect_blobs()?;
        }
        Ok(Some(update))
    }

    /// The records with new stamps, if files were only touched. `None` if any has really changed.
    fn restamped(&self, catalog: &Catalog, found: &[FoundFile]) -> Option<Vec<FileRecord>> {
        let touched: Vec<&FoundFile> = found.iter().filter(|file| is_touched(catalog, file)).collect();
        if touched.len() > MAX_COMPARED_FILES || found.len() != catalog.files.len() {
            return None;
        }
        let restamp = |file: &&FoundFile| {
            let known = catalog.file(&file.path).filter(|_| file.dialect.is_ok())?;
            let text = source::read(Path::new(&catalog.project.root), &file.path, self.settings.max_file_bytes).ok()?;
            let is_same = known.content == Some(content_hash(&text));
            is_same.then(|| FileRecord { stamp: file.stamp, bytes: file.bytes, ..known.clone() })
        };
        touched.par_iter().map(restamp).collect()
    }

    fn link_and_publish(&self, writer: Writer, found: &[FoundFile], extraction: &Extraction) -> Result<Update> {
        let (catalog, progress) = (writer.catalog.clone(), extraction.progress);
        let extracted = extraction.run(&self.store, &writer, found)?;
        let parsed_files = extracted.iter().filter(|file| file.was_parsed).count();
        let (mut records, files): (Vec<_>, Vec<_>) = extracted.into_iter().map(|file| (file.record, file.file)).unzip();
        let files: Vec<_> = files.into_iter().flatten().collect();

        progress.begin("linking", files.len());
        let workspace = source::manifests::workspace(&files);
        let index = crate::graph::build(&files, &workspace, &|| progress.advance(1));
        rayon::spawn(move || drop(files));
        let (footprints, importance) = rayon::join(|| crate::flow::footprints(&index), || Importance::of(&index));

        progress.begin("storing", 0);
        let rows_by_path: FxHashMap<&str, &FileIndex> = index.files.iter().map(|rows| (&*rows.path, rows)).collect();
        let mut entries_by_path: FxHashMap<&str, Vec<EntryRow>> = FxHashMap::default();
        for (entry, footprint) in index.entry_points.iter().zip(&footprints) {
            entries_by_path.entry(&entry.file).or_default().push((entry, footprint.as_ref()));
        }
        let no_rows = FileIndex::default();
        let rows_of = |path: &str| {
            let entries = entries_by_path.get(path).map_or(&[][..], Vec::as_slice);
            (rows_by_path.get(path).copied().unwrap_or(&no_rows), entries)
        };
        records.par_iter_mut().for_each(|record| {
            let (rows, entries) = rows_of(&record.path);
            summarise(record, rows, entries);
        });

        let mut changes = Vec::new();
        for record in &records {
            let known = catalog.file(&record.path).filter(|_| !extraction.reparse);
            if known != Some(record) {
                let has_new_rows = known.is_none_or(|known| known.rows_hash != record.rows_hash);
                changes.push(FileChange { record, rows: has_new_rows.then(|| rows_of(&record.path)) });
            }
        }
        let removed = removed(&catalog, found);
        writer.publish(&changes, &removed, Some(&importance), INDEX_VERSION)?;
        let rewritten_files = changes.iter().filter(|change| change.rows.is_some()).count();
        Ok(Update { parsed_files, rewritten_files, removed_files: removed.len() })
    }
}

fn summarise(record: &mut FileRecord, rows: &FileIndex, entries: &[EntryRow]) {
    let mut hasher = Xxh3::new();
    (rows, entries).hash(&mut hasher);
    record.rows_hash = hasher.finish() as i64;
    record.label = rows.label;
    record.units = rows.units.len() as u32;
    let calls = rows.edges.iter().filter(|edge| edge.kind == EdgeKind::Call);
    record.resolved_sites = calls.map(|edge| (edge.from, edge.position)).collect::<FxHashSet<_>>().len() as u32;
    record.external_sites = rows.external_sites;
    record.unresolved_sites = rows.gaps.len() as u32;
}
