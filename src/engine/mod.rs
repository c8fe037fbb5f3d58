//! The one API over source, store, flows, search and analyses.
//!
//! [`Engine::open`] catches up with a project's folder and gives a [`View`]: one generation, from
//! which a call answers.

mod access;
pub mod analyses;
pub mod answers;
pub mod archive;
mod background;
pub mod context;
mod control;
mod descriptions;
mod edits;
mod embedding;
pub mod export;
mod extraction;
pub mod flows;
pub mod impact;
mod indexing;
mod ledgers;
mod linked;
pub mod map;
pub mod matrix;
mod progress;
mod projects;
pub mod relations;
pub mod relationships;
mod remembered;
mod routes;
pub mod runtime;
pub mod search;
mod sources;
mod targets;
mod topics;
pub mod troubles;
mod watching;

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

pub use access::Access;
pub use background::COMMAND as DETACHED_COMMAND;
pub use embedding::COMMAND as EMBEDDING_COMMAND;
pub use indexing::{INDEX_VERSION, Update};
pub use progress::Progress;
pub use routes::is_parameter as is_route_parameter;

use crate::error::{Error, Result};
use crate::model::first_few;
use crate::patch::{self, Shelf};
use crate::settings::Settings;
use crate::store::{Project, Snapshot, Store};
use background::Background;
use projects::Location;

/// An agent's call indexes in its own process only if the project is this small and it may wait this long.
const MAX_INLINE_BYTES: u64 = 4 << 20;
const MIN_INLINE_WAIT: Duration = Duration::from_secs(5);

const MAX_NAMED_FILES: usize = 8;

/// For threads that extract and link, whose stacks grow with the nesting of the code.
pub const STACK_BYTES: usize = 16 << 20;

pub struct Engine {
    pub settings: Settings,
    pub store: Store,
    memory: remembered::Memory,
    models: embedding::LoadedModels,
    /// `None` in a process that ends after one call.
    watches: Option<watching::Watches>,
}

/// Who is asking.
#[derive(Default)]
pub struct Caller {
    /// The projects that are meant when a call names none.
    pub projects: Vec<PathBuf>,
    /// An agent's client gives up on long calls, so it gets progress in place of a long wait.
    pub is_agent: bool,
    pub access: Access,
    /// Whether it is offered the tools that change files and run commands.
    pub allows_edits: bool,
    pub progress: Progress,
}

/// One generation of one project.
pub struct View<'e> {
    engine: &'e Engine,
    pub snapshot: Snapshot<'e>,
    /// What catching up did.
    pub update: Update,
    /// Why the answer may be behind the folder, if it may.
    pub caveat: Option<String>,
    /// Whether the caller may have the project's folder read, and it is on this machine.
    has_folder: bool,
    /// When an agent's call must stop waiting for an indexer or a model.
    pub deadline: Option<Instant>,
    found_relationships: OnceCell<Vec<relationships::Relationship>>,
    remembered: Arc<remembered::Remembered>,
    loaded_files: RefCell<FxHashMap<String, Rc<sources::LoadedFile>>>,
    loaded_summaries: RefCell<flows::LoadedSummaries>,
}

impl Engine {
    pub fn new() -> Result<Engine> {
        // It fails only if the pool has been built already.
        let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global();
        let settings = Settings::load()?;
        let (memory, models) = Default::default();
        Ok(Engine { store: Store::new(&settings)?, settings, memory, models, watches: None })
    }

    /// The project as it is on disk now. The first use indexes it.
    pub fn open(&self, caller: &Caller, project: Option<&str>) -> Result<View<'_>> {
        self.open_by(caller, project, false, self.deadline(caller))
    }

    /// As [`Engine::open`], and the text index is made ready too. With `wait` there is no deadline,
    /// and the vectors are made too.
    pub fn index(&self, caller: &Caller, project: Option<&str>, rebuild: bool, wait: bool) -> Result<View<'_>> {
        self.check_indexable(caller, project)?;
        let view = self.open_by(caller, project, rebuild, self.deadline(caller).filter(|_| !wait))?;
        self.prepare_search(caller, &view, wait)?;
        Ok(view)
    }

    fn prepare_search(&self, caller: &Caller, view: &View, wait: bool) -> Result<()> {
        view.text_index(caller)?;
        if wait {
            self.embed_now(caller, view.project())?;
        } else if let Err(error) = view.keep_embedding() {
            tracing::warn!("embedding could not be started: {error}");
        }
        Ok(())
    }

    /// A project's last index, whether or not its folder is on this machine.
    pub fn stored_view(&self, id: i32) -> Result<View<'_>> {
        let gone = || Error::UnknownProject { given: format!("number {id}"), known: Vec::new() };
        self.view(&self.store.project(id)?.ok_or_else(gone)?, Update::default(), None)
    }

    fn deadline(&self, caller: &Caller) -> Option<Instant> {
        caller.is_agent.then(|| Instant::now() + self.settings.wait)
    }

    fn open_by(
        &self,
        caller: &Caller,
        project: Option<&str>,
        rebuild: bool,
        deadline: Option<Instant>,
    ) -> Result<View<'_>> {
        let view = match self.locate(caller, project)? {
            Location::Folder(root) => {
                let mended = patch::mend(&Shelf::new(&self.settings, &root))
                    .unwrap_or_else(|error| Some(format!("A patch was cut short, and cannot be taken out: {error}")));
                self.catch_up(caller, &root, rebuild, deadline).map(|view| {
                    let caveat = mended
                        .into_iter()
                        .chain(view.caveat.clone())
                        .reduce(|first, second| format!("{first} {second}"));
                    View { has_folder: true, caveat, ..view }
                })
            }
            Location::Stored(project) => {
                let place = if caller.access.is_remote() { "one of this server's folders" } else { "on this machine" };
                let caveat = format!("{} is not {place}, so this is its last index.", project.root);
                self.view(&project, Update::default(), Some(caveat))
            }
        };
        caller.progress.finish();
        Ok(View { deadline, ..view? })
    }

    fn catch_up(&self, caller: &Caller, root: &Path, rebuild: bool, deadline: Option<Instant>) -> Result<View<'_>> {
        if self.needs_set_up() {
            // A folder that cannot be indexed is not worth a download.
            self.files_in(root)?;
            caller.progress.begin("setting up PostgreSQL, which happens once", 0);
            if let Some(deadline) = deadline {
                let Some(update) = Background::new(&self.settings, root)?.publish_until(deadline, false)? else {
                    return Err(Error::StillIndexing(self.progress_of(root)?));
                };
                return self.view(&self.project_in(root)?, update, None);
            }
        } else {
            caller.progress.begin("opening the database", 0);
        }
        let project = self.project_in(root)?;
        let view = self.view(&project, Update::default(), None)?;
        // The files are listed after the catalog is read. An older list would undo what another process has published.
        caller.progress.begin("finding files", 0);
        let found = self.files_in(root)?;
        if !rebuild && indexing::is_current(&view.snapshot.catalog, &found) {
            return Ok(view);
        }
        let catalog = view.snapshot.catalog.clone();
        drop(view);

        let pending = Vec::from_iter(indexing::pending(&catalog, &found).into_iter().map(str::to_owned));
        let pending =
            if pending.is_empty() { String::new() } else { format!(" to {}", first_few(&pending, MAX_NAMED_FILES)) };
        let is_quick = self.is_quick(found.iter().map(|file| file.bytes).sum());
        let update = match deadline {
            Some(deadline) if !is_quick => Background::new(&self.settings, root)?.publish_until(deadline, rebuild)?,
            _ => self.update(&catalog, found.to_vec(), rebuild, deadline, &caller.progress)?,
        };
        if let Some(update) = update {
            return self.view(&project, update, None);
        }
        let progress = self.progress_of(root)?;
        let caveat = format!("Indexing is under way ({progress}), so this may not hold the latest edits{pending}.");
        let view = self.view(&project, Update::default(), Some(caveat))?;
        if view.project().generation == 0 || rebuild { Err(Error::StillIndexing(progress)) } else { Ok(view) }
    }

    fn view(&self, project: &Project, update: Update, caveat: Option<String>) -> Result<View<'_>> {
        let (snapshot, remembered) = self.memory.recall(&self.store, project)?;
        let (loaded_files, loaded_summaries) = Default::default();
        Ok(View {
            engine: self,
            snapshot,
            update,
            caveat,
            has_folder: false,
            deadline: None,
            found_relationships: OnceCell::new(),
            remembered,
            loaded_files,
            loaded_summaries,
        })
    }

    fn is_quick(&self, bytes: u64) -> bool {
        bytes <= MAX_INLINE_BYTES && self.settings.wait >= MIN_INLINE_WAIT
    }

    fn needs_set_up(&self) -> bool {
        self.store.managed().is_some_and(|server| !server.is_set_up())
    }

    fn progress_of(&self, root: &Path) -> Result<String> {
        Ok(Background::new(&self.settings, root)?.progress())
    }
}

impl View<'_> {
    pub fn project(&self) -> &Project {
        &self.snapshot.catalog.project
    }

    /// For work that needs the checkout itself.
    pub fn folder(&self) -> Result<&Path> {
        let problem = || format!("The checkout of {} is not here, only its last index.", self.project().name);
        let folder = self.has_folder.then(|| Path::new(&self.project().root));
        folder.ok_or_else(|| Error::argument(problem(), "Ask a callweave that has its folder."))
    }
}
