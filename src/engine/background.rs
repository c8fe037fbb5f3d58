//! Indexing in a detached process, which goes on when the server that started it has gone.
//!
//! The process holds a lock for as long as it runs, and keeps its progress in a file for all to see.
//! What became of its work it tells only its parent, on its output.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Caller, Engine, Progress, Update};
use crate::error::{Error, Result, catching_panic};
use crate::settings::Settings;
use crate::system;

/// The hidden command that [`Engine::index_detached`] stands behind.
pub const COMMAND: &str = "index-detached";
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const REPORT_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
enum Report {
    /// The generation can be read. The text index comes next.
    Published(Update),
    Done,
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

    fn is_running(&self) -> Result<bool> {
        Ok(system::lock_file(&self.stem.with_extension("lock"))?.try_lock_shared().is_err())
    }

    pub fn progress(&self) -> String {
        fs::read_to_string(self.stem.with_extension("progress")).unwrap_or_else(|_| "starting".to_owned())
    }

    /// Removes its files, unless an indexer is using them.
    pub fn clear(&self) {
        if matches!(self.is_running(), Ok(false)) {
            super::projects::remove_companions(&self.stem);
        }
    }

    /// Runs an indexer and waits for its generation. `None` if the deadline comes first.
    pub fn publish_until(&self, deadline: Instant, rebuild: bool) -> Result<Option<Update>> {
        self.run_until(
            deadline,
            rebuild,
            |report| if let Report::Published(update) = report { Some(update) } else { None },
        )
    }

    /// Runs an indexer and waits for its text index too. False if the deadline comes first.
    pub fn finish_until(&self, deadline: Instant) -> Result<bool> {
        Ok(self.run_until(deadline, false, |report| matches!(report, Report::Done).then_some(()))?.is_some())
    }

    fn run_until<T>(&self, deadline: Instant, rebuild: bool, awaited: fn(Report) -> Option<T>) -> Result<Option<T>> {
        // One that runs already may have looked at the folder before the latest edit, so ours follows it.
        while self.is_running()? {
            if Instant::now() >= deadline {
                return Ok(None);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        let (mut child, (sender, reports)) = (self.spawn(rebuild)?, mpsc::channel());
        std::thread::spawn(move || {
            let lines = child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines());
            for report in lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
                // The call may have stopped waiting.
                let _ = sender.send(report);
            }
            // Someone must collect its exit status, or it would stay in the process table.
            child.wait()
        });
        loop {
            match reports.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Report::Failed(explanation)) => return Err(Error::Background(explanation)),
                Ok(report) => {
                    if let Some(outcome) = awaited(report) {
                        return Ok(Some(outcome));
                    }
                }
                Err(RecvTimeoutError::Timeout) => return Ok(None),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::Background(format!(
                        "The indexer was ended before it finished. Try again; its log is {}.",
                        self.stem.with_extension("log").display()
                    )));
                }
            }
        }
    }

    fn spawn(&self, rebuild: bool) -> Result<Child> {
        let log_path = self.stem.with_extension("log");
        let log = File::create(&log_path).map_err(Error::at(&log_path))?;
        let program = std::env::current_exe().map_err(Error::at(Path::new("callweave")))?;
        let mut command = Command::new(&program);
        command.arg(COMMAND).arg(&self.root).args(rebuild.then_some("--rebuild")).env("CALLWEAVE_HOME", &self.home);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log);
        system::detach(&mut command);
        command.spawn().map_err(Error::at(&program))
    }

    fn set_progress(&self, stage: &str) {
        let aside = self.stem.with_extension("new");
        let written = fs::write(&aside, stage).and_then(|()| fs::rename(&aside, self.stem.with_extension("progress")));
        if let Err(error) = written {
            tracing::warn!("cannot report progress: {error}");
        }
    }
}

impl Report {
    fn send(&self) {
        // The parent may be gone, and the work goes on without it.
        let _ = writeln!(io::stdout(), "{}", serde_json::to_string(self).unwrap_or_default());
    }
}

impl Engine {
    /// The whole life of a detached indexer.
    pub fn index_detached(&self, root: &Path, rebuild: bool) -> Result<()> {
        system::leave_session();
        let background = Background::new(&self.settings, root)?;
        let _lock = system::locked(&background.stem.with_extension("lock"))?;
        background.set_progress("starting");
        let caller = Caller { projects: vec![root.to_owned()], ..Caller::default() };
        let report_progress = || match caller.progress.now() {
            Some((stage, _)) if stage.total == 0 => background.set_progress(stage.name),
            Some((stage, done)) => background.set_progress(&format!("{}, {done} of {} files", stage.name, stage.total)),
            None => {}
        };
        let index = || {
            let view = self.open_by(&caller, None, rebuild, None)?;
            Report::Published(view.update).send();
            self.prepare_search(&caller, &view, false)
        };
        let outcome = Progress::watched(REPORT_INTERVAL, report_progress, || catching_panic(index));
        let outcome = outcome.unwrap_or_else(|message| Err(Error::Internal(message)));
        outcome.as_ref().map_or_else(|error| Report::Failed(error.explained()), |()| Report::Done).send();
        outcome
    }
}
