//! Indexing in a detached process, which goes on when the server that started it has gone.
//!
//! The process holds a lock for as long as it runs, and keeps a report file up to date.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Caller, Engine, Progress, Update};
use crate::error::{Error, Result, catching_panic};
use crate::settings::Settings;
use crate::system;

/// The hidden command that [`Engine::index_detached`] stands behind.
pub const COMMAND: &str = "index-detached";
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const REPORT_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
enum Report {
    Running(String),
    Done(Update),
    Failed(String),
}

/// The files through which one project's detached indexer is seen.
pub struct Background {
    root: PathBuf,
    home: PathBuf,
    stem: PathBuf,
}

impl Background {
    pub fn new(settings: &Settings, root: &Path) -> Result<Background> {
        let name = format!("{:016x}", xxh3_64(root.as_os_str().as_encoded_bytes()));
        let stem = settings.private_folder("indexers")?.join(name);
        Ok(Background { root: root.to_owned(), home: settings.home.clone(), stem })
    }

    pub fn is_running(&self) -> Result<bool> {
        Ok(system::lock_file(&self.stem.with_extension("lock"))?.try_lock_shared().is_err())
    }

    pub fn progress(&self) -> String {
        match self.report() {
            Some(Report::Running(stage)) => stage,
            _ => "starting".to_owned(),
        }
    }

    /// Runs an indexer and waits for it. `None` if the deadline comes first.
    pub fn run_until(&self, deadline: Instant, rebuild: bool) -> Result<Option<Update>> {
        // One that runs already may have looked at the folder before the latest edit, so ours follows it.
        while self.is_running()? {
            if Instant::now() >= deadline {
                return Ok(None);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        let mut child = self.spawn(rebuild)?;
        while matches!(child.try_wait(), Ok(None)) || self.is_running()? {
            if Instant::now() >= deadline {
                // Someone must collect its exit status, or it would stay in the process table.
                std::thread::spawn(move || child.wait());
                return Ok(None);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        match self.report() {
            Some(Report::Done(update)) => Ok(Some(update)),
            Some(Report::Failed(explanation)) => Err(Error::Background(explanation)),
            _ => Err(Error::Background(format!(
                "The indexer was ended before it finished. Try again; its log is {}.",
                self.stem.with_extension("log").display()
            ))),
        }
    }

    fn spawn(&self, rebuild: bool) -> Result<std::process::Child> {
        let log_path = self.stem.with_extension("log");
        let log = File::create(&log_path).map_err(Error::at(&log_path))?;
        let program = std::env::current_exe().map_err(Error::at(Path::new("callweave")))?;
        let mut command = Command::new(&program);
        command.arg(COMMAND).arg(&self.root).args(rebuild.then_some("--rebuild")).env("CALLWEAVE_HOME", &self.home);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
        system::detach(&mut command);
        command.spawn().map_err(Error::at(&program))
    }

    fn report(&self) -> Option<Report> {
        serde_json::from_slice(&fs::read(self.stem.with_extension("json")).ok()?).ok()
    }

    fn write(&self, report: &Report) {
        let aside = self.stem.with_extension("new");
        let written = fs::write(&aside, serde_json::to_vec(report).unwrap_or_default())
            .and_then(|()| fs::rename(&aside, self.stem.with_extension("json")));
        if let Err(error) = written {
            tracing::warn!("cannot report progress: {error}");
        }
    }
}

impl Engine {
    /// The whole life of a detached indexer.
    pub fn index_detached(&self, root: &Path, rebuild: bool) -> Result<()> {
        system::leave_session();
        let background = Background::new(&self.settings, root)?;
        let _lock = system::locked(&background.stem.with_extension("lock"))?;
        background.write(&Report::Running("starting".to_owned()));
        let caller = Caller { projects: vec![root.to_owned()], ..Caller::default() };
        let report_progress = || match caller.progress.now() {
            Some((stage, _)) if stage.total == 0 => background.write(&Report::Running(stage.name.to_owned())),
            Some((stage, done)) => {
                background.write(&Report::Running(format!("{}, {done} of {} files", stage.name, stage.total)));
            }
            None => {}
        };
        let index = || self.index(&caller, None, rebuild, false).map(|view| view.update);
        let outcome = Progress::watched(REPORT_INTERVAL, report_progress, || catching_panic(index));
        let outcome = outcome.unwrap_or_else(|message| Err(Error::Internal(message)));
        background.write(
            &outcome.as_ref().map_or_else(|error| Report::Failed(error.explained()), |&done| Report::Done(done)),
        );
        outcome.map(drop)
    }
}
