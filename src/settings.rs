//! The user's settings. Each is a `CALLWEAVE_*` variable or, failing that, a key of `config.toml` in
//! callweave's home. A project can set none of them: a cloned repository is not trusted.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;
use std::{env, fs, io};

use crate::error::{Error, Result};

#[derive(Clone)]
pub struct Settings {
    /// Holds all local state.
    pub home: PathBuf,
    pub downloads: PathBuf,
    pub database_url: Option<String>,
    pub conda_channel: String,
    /// How long an agent's call waits for indexing before it answers with the progress.
    pub wait: Duration,
    pub max_file_bytes: u64,
    pub dossier_tokens: usize,
}

impl Settings {
    pub fn load() -> Result<Settings> {
        let home = absolute(variable("CALLWEAVE_HOME").map(PathBuf::from).map_or_else(default_home, Ok)?)?;
        let mut file = ConfigFile::read(home.join("config.toml"))?;
        let settings = Settings {
            downloads: absolute(file.take("downloads")?.unwrap_or_else(|| home.join("downloads")))?,
            database_url: file.take("database_url")?,
            conda_channel: file.take("conda_channel")?.unwrap_or_else(|| "conda-forge".to_owned()),
            wait: Duration::from_secs(file.take::<u32>("wait_seconds")?.unwrap_or(20).into()),
            max_file_bytes: file.take::<u32>("max_file_bytes")?.unwrap_or(4 << 20).into(),
            dossier_tokens: file.take("dossier_tokens")?.unwrap_or(30_000),
            home,
        };
        match file.table.keys().next() {
            Some(key) => Err(file.fault(format!("there is no setting called `{key}`"))),
            None => Ok(settings),
        }
    }

    /// A folder in the home that only this user can enter, since it holds what was read from projects.
    pub fn private_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.home.join(name);
        if !folder.is_dir() {
            fs::create_dir_all(&folder).map_err(Error::at(&folder))?;
            crate::system::set_mode(&folder, 0o700).map_err(Error::at(&folder))?;
        }
        Ok(folder)
    }
}

struct ConfigFile {
    path: PathBuf,
    table: toml::Table,
}

impl ConfigFile {
    fn read(path: PathBuf) -> Result<ConfigFile> {
        let mut file = ConfigFile { path, table: toml::Table::new() };
        match fs::read_to_string(&file.path) {
            // Only the message is kept: the full error quotes the line, which may hold a password.
            Ok(text) => file.table = text.parse().map_err(|error: toml::de::Error| file.fault(error.message()))?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(Error::at(&file.path)(error)),
        }
        Ok(file)
    }

    fn take<T: FromStr<Err: std::fmt::Display>>(&mut self, key: &str) -> Result<Option<T>> {
        let name = format!("CALLWEAVE_{}", key.to_uppercase());
        let (place, text) = match (variable(&name), self.table.remove(key)) {
            (Some(text), _) => (name, text),
            (None, Some(value)) => (
                format!("`{key}` in {}", self.path.display()),
                value.as_str().map_or_else(|| value.to_string(), str::to_owned),
            ),
            (None, None) => return Ok(None),
        };
        let parsed = text.parse().map_err(|error| format!("`{text}` is not valid: {error}"));
        parsed.map(Some).map_err(|problem| Error::BadSetting { place, problem })
    }

    fn fault(&self, problem: impl Into<String>) -> Error {
        Error::BadSetting { place: self.path.display().to_string(), problem: problem.into() }
    }
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn absolute(path: PathBuf) -> Result<PathBuf> {
    std::path::absolute(&path).map_err(Error::at(&path))
}

fn default_home() -> Result<PathBuf> {
    // PostgreSQL must run as another user, who cannot enter root's home.
    if crate::system::is_root() {
        return Ok(PathBuf::from("/var/lib/callweave"));
    }
    let chosen = variable(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_DATA_HOME" }).map(PathBuf::from);
    let data = chosen.or_else(|| Some(env::home_dir()?.join(Path::new(".local/share"))));
    data.map(|data| data.join("callweave")).ok_or_else(|| Error::BadSetting {
        place: "CALLWEAVE_HOME".to_owned(),
        problem: "it must be set, because this user has no home folder".to_owned(),
    })
}
