//! What a process has loaded of a project's generation, kept for the calls that follow.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::flows::LoadedSummaries;
use crate::error::Result;
use crate::model::index::EntryPoint;
use crate::search::LoadedIndex;
use crate::store::{Catalog, Project, Snapshot, Store};

/// Only what follows from the generation alone belongs here. Analyses change without a new one.
pub struct Remembered {
    catalog: Arc<Catalog>,
    pub declared_entries: OnceLock<Vec<EntryPoint>>,
    pub summaries: Mutex<LoadedSummaries>,
    pub text_index: OnceLock<LoadedIndex>,
}

/// The last generation seen of each project.
#[derive(Default)]
pub struct Memory(Mutex<FxHashMap<i32, Arc<Remembered>>>);

impl Memory {
    /// A project's present generation, with what is known of it.
    pub fn recall<'s>(&self, store: &'s Store, project: &Project) -> Result<(Snapshot<'s>, Arc<Remembered>)> {
        let projects = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let last = projects().get(&project.id).cloned();
        let snapshot = store.snapshot(project, last.as_ref().map(|last| last.catalog.clone()))?;
        if let Some(last) = last.filter(|last| Arc::ptr_eq(&last.catalog, &snapshot.catalog)) {
            return Ok((snapshot, last));
        }
        let (declared_entries, summaries, text_index) = Default::default();
        let remembered =
            Arc::new(Remembered { catalog: snapshot.catalog.clone(), declared_entries, summaries, text_index });
        projects().insert(project.id, remembered.clone());
        Ok((snapshot, remembered))
    }
}
