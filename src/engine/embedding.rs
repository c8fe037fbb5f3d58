//! Keeps a project's vectors up to date, in a detached process of low priority.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashSet;

use super::{Caller, Engine, Progress, View};
use crate::error::{Error, Result, catching_panic};
use crate::llm::embedding::{CrossEncoder, Embedder};
use crate::model::index::FileLabel;
use crate::search::{Card, Tags, cards};
use crate::store::{EmbeddingState, Project};
use crate::system;

/// The hidden command that [`Engine::embed_detached`] stands behind.
pub const COMMAND: &str = "embed-detached";
const BATCH_CARDS: usize = 64;
const BATCH_FILES: usize = 128;
/// After a failure, such as having no network, searches start no new attempt for this long.
const RETRY_SECONDS: f64 = 600.0;

/// Each is loaded at its first use.
#[derive(Default)]
pub struct LoadedModels {
    embedder: Mutex<Option<Arc<Embedder>>>,
    reranker: Mutex<Option<Arc<CrossEncoder>>>,
}

fn loaded<T>(slot: &Mutex<Option<Arc<T>>>, load: impl FnOnce() -> Result<T, String>) -> Result<Arc<T>, String> {
    let mut slot = slot.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    match &*slot {
        Some(model) => Ok(model.clone()),
        None => Ok(slot.insert(Arc::new(catching_panic(load)??)).clone()),
    }
}

impl Engine {
    pub(super) fn embedder(&self) -> Result<Arc<Embedder>, String> {
        let source = self.settings.embeddings.as_ref().ok_or("embeddings are off")?;
        loaded(&self.models.embedder, || Embedder::load(source, &self.settings))
    }

    pub(super) fn reranker(&self) -> Result<Arc<CrossEncoder>, String> {
        loaded(&self.models.reranker, || CrossEncoder::load(&self.settings.reranker.folder(&self.settings)?))
    }

    /// The whole life of a detached embedder. It leaves at once if another is at work.
    pub fn embed_detached(&self, project: i32) -> Result<()> {
        system::leave_session();
        let Some(project) = self.store.project(project)? else { return Ok(()) };
        let lock = system::lock_file(&self.embedder_lock(&project)?)?;
        if lock.try_lock().is_err() {
            return Ok(());
        }
        system::lower_priority();
        self.embed(project.id, &Progress::default())
    }

    /// Waits for any embedder at work, and does what is left.
    pub(super) fn embed_now(&self, caller: &Caller, project: &Project) -> Result<()> {
        let _lock = system::locked(&self.embedder_lock(project)?)?;
        let outcome = self.embed(project.id, &caller.progress);
        caller.progress.finish();
        outcome
    }

    fn embedder_lock(&self, project: &Project) -> Result<PathBuf> {
        Ok(self.text_index_folder(project)?.with_extension("embedding"))
    }

    /// A model's failure is no error: it is stored, and replies tell of it.
    fn embed(&self, project: i32, progress: &Progress) -> Result<()> {
        let Some(source) = &self.settings.embeddings else { return Ok(()) };
        let model = source.identity(&self.settings);
        let view = self.stored_view(project)?;
        let (stamp, mut cards) = (view.snapshot.card_stamp()?, view.cards()?);
        drop(view);
        let embedded = FxHashSet::from_iter(self.store.replace_cards(project, &model, &cards)?);
        let mut seen = FxHashSet::default();
        cards.retain(|card| seen.insert(card.key()));
        let total = cards.len() as i32;
        cards.retain(|card| !embedded.contains(&card.key()));
        let mut state = EmbeddingState { model, stamp, done: total - cards.len() as i32, total, ..Default::default() };
        self.store.set_embedding_state(project, &state)?;

        progress.begin("embedding", cards.len());
        for batch in cards.chunks(BATCH_CARDS) {
            let texts: Vec<&str> = batch.iter().map(|card| card.text.as_str()).collect();
            let embed = || self.embedder()?.embed(&texts, self.settings.models.timeout);
            let stored = catching_panic(embed).flatten().and_then(|vectors| {
                let keys: Vec<i64> = batch.iter().map(Card::key).collect();
                self.store.add_embeddings(project, &state.model, &keys, &vectors).map_err(|error| error.to_string())
            });
            if let Err(problem) = stored {
                return self.store.set_embedding_state(project, &EmbeddingState { problem: Some(problem), ..state });
            }
            state.done += batch.len() as i32;
            self.store.set_embedding_state(project, &state)?;
            progress.advance(batch.len());
        }
        Ok(())
    }
}

impl View<'_> {
    /// That of the present model. `None` if embeddings are off.
    pub fn embedding_state(&self) -> Result<Option<EmbeddingState>> {
        let settings = &self.engine.settings;
        let Some(model) = settings.embeddings.as_ref().map(|source| source.identity(settings)) else {
            return Ok(None);
        };
        let stored = self.engine.store.embedding_state(self.project().id)?.filter(|state| state.model == model);
        Ok(Some(stored.unwrap_or(EmbeddingState { model, ..Default::default() })))
    }

    /// Starts an embedder if there is work for one, and does not wait for it.
    pub(super) fn keep_embedding(&self) -> Result<Option<EmbeddingState>> {
        let Some(state) = self.embedding_state()? else { return Ok(None) };
        let is_done = state.done == state.total && state.stamp == self.snapshot.card_stamp()?;
        let is_resting = state.problem.is_some() && state.age_seconds < RETRY_SECONDS;
        let lock = self.engine.embedder_lock(self.project())?;
        if is_done || is_resting || system::lock_file(&lock)?.try_lock().is_err() {
            return Ok(Some(state));
        }
        let program = std::env::current_exe().map_err(Error::at(&lock))?;
        let mut command = Command::new(&program);
        command.arg(COMMAND).arg(self.project().id.to_string()).env("CALLWEAVE_HOME", &self.engine.settings.home);
        // One core is enough for work that nobody waits for.
        command.env("RAYON_NUM_THREADS", "1").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        system::detach(&mut command);
        let mut child = command.spawn().map_err(Error::at(&program))?;
        std::thread::spawn(move || child.wait());
        Ok(Some(state))
    }

    /// The analyses, and then the code, most important first.
    fn cards(&self) -> Result<Vec<Card>> {
        let files = self.snapshot.catalog.files.iter();
        let files: Vec<_> = files.filter(|file| file.label == FileLabel::Source && file.content.is_some()).collect();
        let mut of_code = Vec::new();
        for batch in files.chunks(BATCH_FILES) {
            let sources = self.source_files(&batch.iter().map(|file| &*file.path).collect::<Vec<_>>())?;
            of_code.extend(batch.iter().zip(&sources).flat_map(|(file, source)| cards(file, source)));
        }
        let importance = self.snapshot.importance()?;
        let handlers: FxHashSet<_> = self.declared_entries()?.iter().map(|entry| entry.unit).collect();
        let worth = |unit| if handlers.contains(&unit) { 1.0 } else { importance.of_unit(unit) };
        of_code.sort_by(|a, b| b.unit.map_or(0.0, worth).total_cmp(&a.unit.map_or(0.0, worth)));

        let of_flows = self.analyses()?.into_iter().filter_map(|attached| {
            let (target, analysis) = (attached.target?, attached.stored.analysis);
            let statements: Vec<&str> = analysis.claims.iter().take(5).map(|claim| claim.statement.as_str()).collect();
            Some(Card {
                path: target.unit.file.to_string(),
                unit: Some(target.unit.id),
                first_line: target.unit.first_line(),
                last_line: target.unit.end_line,
                tags: Tags { kind: Some(target.unit.kind), role: Some("flow"), is_test: false },
                text: format!("{} {}", analysis.purpose, statements.join(" ")),
            })
        });
        Ok(of_flows.chain(of_code).collect())
    }
}

impl EmbeddingState {
    /// Why vectors cannot answer in full, if they cannot.
    pub fn shortfall(&self) -> Option<String> {
        match &self.problem {
            Some(problem) => Some(format!("embedding failed: {problem}")),
            None if self.stamp.is_empty() => Some("nothing is embedded yet".to_owned()),
            None => (self.done < self.total).then(|| format!("{} of {} cards are embedded", self.done, self.total)),
        }
    }
}
