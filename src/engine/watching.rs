//! A server watches the projects that it is asked about, and catches up with them between calls.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{Caller, Engine, STACK_BYTES};
use crate::error::{Error, Result, catching_panic};
use crate::source::{self, FoundFile, Watch};

/// A user has few inotify queues, so only the projects that were asked about last are watched.
const MAX_PROJECTS: usize = 8;
const QUIET: Duration = Duration::from_millis(500);

/// The one that was used last comes last.
#[derive(Default)]
pub struct Watches(Mutex<Vec<(PathBuf, Arc<Mutex<Watch>>)>>);

impl Engine {
    /// An engine for a process that answers many calls.
    pub fn watching() -> Result<Arc<Engine>> {
        let engine = Arc::new(Engine { watches: Some(Watches::default()), ..Engine::new()? });
        let kept = Arc::downgrade(&engine);
        let keeper = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            while let Some(engine) = kept.upgrade() {
                engine.catch_up_with_settled();
                std::thread::sleep(QUIET);
            }
        });
        keeper.map_err(|error| Error::Internal(error.to_string()))?;
        Ok(engine)
    }

    /// The project's files as they are now, sorted by path.
    pub(super) fn files_in(&self, root: &Path) -> Result<Arc<[FoundFile]>> {
        let settings = &self.settings;
        let Some(Watches(watches)) = &self.watches else {
            return Ok(source::walk(root, settings.max_file_bytes)?.into());
        };
        let mut watches = locked(watches);
        let watch = match watches.iter().position(|(watched, _)| watched == root) {
            Some(place) => watches.remove(place).1,
            None => Arc::new(Mutex::new(Watch::new(root, settings.max_file_bytes, settings.max_watched_folders))),
        };
        if watches.len() == MAX_PROJECTS {
            watches.remove(0);
        }
        watches.push((root.to_owned(), watch.clone()));
        drop(watches);
        locked(&watch).files()
    }

    fn catch_up_with_settled(&self) {
        let watches = self.watches.as_ref().map(|watches| locked(&watches.0).clone()).unwrap_or_default();
        for (root, _) in watches.iter().filter(|(_, watch)| locked(watch).has_settled(QUIET)) {
            // The next call meets the same fault, and has someone to tell.
            if let Ok(Err(error)) = catching_panic(|| self.catch_up_unasked(root)) {
                tracing::debug!("catching up with {} failed: {error}", root.display());
            }
        }
    }

    /// It undoes neither `callweave db stop` nor `callweave forget`.
    fn catch_up_unasked(&self, root: &Path) -> Result<()> {
        let is_stopped = self.store.managed().is_some_and(|server| !server.is_running());
        // An indexer that wrote into the project would wake itself for ever.
        let holds_home = dunce::canonicalize(&self.settings.home).is_ok_and(|home| home.starts_with(root));
        if is_stopped || holds_home || self.store.project_at(&root.to_string_lossy())?.is_none() {
            return Ok(());
        }
        let caller = Caller { projects: vec![root.to_owned()], is_agent: true, ..Caller::default() };
        self.open(&caller, None)?.text_index(&caller).map(drop)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
