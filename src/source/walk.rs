//! Finds the files of a project without reading them.

use std::fs::{self, Metadata};
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ignore::{DirEntry, WalkBuilder, WalkState};
use xxhash_rust::xxh3::xxh3_64;

use super::choices::Choices;
use crate::error::{Error, Result};
use crate::model::Dialect;

#[derive(Clone, Debug)]
pub struct FoundFile {
    /// Relative to the project, with `/`.
    pub path: String,
    /// How to read it, or why it will not be read.
    pub dialect: Result<Dialect, String>,
    pub bytes: u64,
    /// A hash of its size and times. `None` if it changed so lately that another change could keep them.
    pub stamp: Option<i64>,
}

const LOCK_FILES: &[&str] =
    &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "packages.lock.json", "project.assets.json"];
const SECRET_FILES: &[&str] = &["secrets.json", "secrets.yml", "secrets.yaml", "secrets.toml", "credentials.json"];

/// The project's files, sorted by path.
pub fn walk(root: &Path, max_file_bytes: u64) -> Result<Vec<FoundFile>> {
    fs::read_dir(root).map_err(Error::at(root))?;
    let choices = Choices::read(root)?;
    // Outside a repository, or in one that holds a whole home, the .gitignore files above are not about this project.
    let home = std::env::home_dir();
    let in_repository = root
        .ancestors()
        .take_while(|folder| Some(*folder) != home.as_deref())
        .any(|folder| folder.join(".git").exists());
    let mut builder = WalkBuilder::new(root);
    builder.require_git(in_repository).parents(in_repository).git_global(false).follow_links(false);
    builder.filter_entry(move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        choices.allows(entry.path(), is_folder) && !(is_folder && holds_no_source(entry.path()))
    });

    let (sender, receiver) = mpsc::channel();
    builder.build_parallel().run(|| {
        let sender = sender.clone();
        Box::new(move |entry| {
            let found = match entry {
                Ok(entry) => examine(root, &entry, max_file_bytes),
                Err(error) => unreadable(root, &error),
            };
            if let Some(found) = found {
                // The receiver outlives the walk.
                let _ = sender.send(found);
            }
            WalkState::Continue
        })
    });
    drop(sender);
    let mut files: Vec<FoundFile> = receiver.into_iter().collect();
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);
    Ok(files)
}

fn examine(root: &Path, entry: &DirEntry, max_file_bytes: u64) -> Option<FoundFile> {
    let kind = entry.file_type().filter(|kind| !kind.is_dir())?;
    let path = relative(root, entry.path())?;
    if kind.is_symlink() {
        // What a link reaches inside the project is indexed under its own name.
        let target = dunce::canonicalize(entry.path()).ok().filter(|target| !target.starts_with(root))?;
        let matters = target.is_dir() || Dialect::of_path(&path).is_some();
        return matters.then(|| refused(path, "it is a link that leaves the project".to_owned()));
    }
    let dialect = Dialect::of_path(&path)?;
    let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
    if LOCK_FILES.contains(&name.as_str()) {
        return None;
    }
    if SECRET_FILES.contains(&name.as_str()) || (dialect.family().is_none() && name.contains(".env.")) {
        return Some(refused(path, "its name says that it holds secrets".to_owned()));
    }
    if entry.path().to_str().is_none() {
        return Some(refused(path, "its name is not Unicode".to_owned()));
    }
    if !kind.is_file() {
        return Some(refused(path, "it is not a regular file".to_owned()));
    }
    Some(match entry.metadata() {
        Ok(metadata) if metadata.len() > max_file_bytes => {
            refused(path, format!("it is larger than {max_file_bytes} bytes (CALLWEAVE_MAX_FILE_BYTES)"))
        }
        Ok(metadata) => FoundFile { path, dialect: Ok(dialect), bytes: metadata.len(), stamp: stamp(&metadata) },
        Err(error) => refused(path, format!("it cannot be read: {}", error.io_error()?.kind())),
    })
}

fn unreadable(root: &Path, error: &ignore::Error) -> Option<FoundFile> {
    match error {
        ignore::Error::WithDepth { err, .. } => unreadable(root, err),
        ignore::Error::WithPath { path, err } => {
            Some(refused(relative(root, path)?, format!("it cannot be read: {}", err.io_error()?.kind())))
        }
        _ => None,
    }
}

fn refused(path: String, reason: String) -> FoundFile {
    FoundFile { path, bytes: 0, stamp: Some(xxh3_64(reason.as_bytes()) as i64), dialect: Err(reason) }
}

fn relative(root: &Path, path: &Path) -> Option<String> {
    let path = path.strip_prefix(root).ok()?.to_string_lossy();
    Some(if cfg!(windows) { path.replace('\\', "/") } else { path.into_owned() })
}

fn stamp(metadata: &Metadata) -> Option<i64> {
    let modified = metadata.modified().ok()?;
    let since_epoch = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    // A second write within one tick of the file system's clock would leave the times as they are.
    let tick = Duration::from_millis(if since_epoch.subsec_nanos() == 0 { 2000 } else { 20 });
    if SystemTime::now().duration_since(modified).is_ok_and(|age| age < tick) {
        return None;
    }
    let [first, second, third] = crate::system::change_marks(metadata);
    let marks = [metadata.len() as i64, since_epoch.as_nanos() as i64, first, second, third];
    Some(xxh3_64(marks.map(i64::to_le_bytes).as_flattened()) as i64)
}

/// Whether a folder holds installed packages, build output or another checkout. Names such as
/// `build` and `bin` are also given to source folders, so these need evidence.
fn holds_no_source(folder: &Path) -> bool {
    let holds = |name: &str| folder.join(name).exists();
    let beside = |names: &[&str]| names.iter().any(|name| folder.with_file_name(name).exists());
    let is_output = match folder.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        "node_modules" | "bower_components" | "__pycache__" | "site-packages" => true,
        "target" => beside(&["pom.xml", "Cargo.toml", "build.sbt"]),
        "build" => {
            beside(&["build.gradle", "build.gradle.kts"])
                || (holds("lib") && beside(&["setup.py", "pyproject.toml"]))
                || holds("asset-manifest.json")
        }
        "dist" => beside(&["package.json", "setup.py", "pyproject.toml"]),
        "coverage" => holds("lcov.info") || holds("lcov-report"),
        "bin" | "obj" => is_beside_dotnet_project(folder),
        _ => false,
    };
    is_output
        || ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt"].into_iter().any(holds)
        || is_worktree(folder)
}

fn is_beside_dotnet_project(folder: &Path) -> bool {
    let siblings = folder.parent().and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten().flatten();
    siblings.map(|entry| entry.path()).any(|path| path.extension().is_some_and(|extension| extension == "csproj"))
}

/// A worktree is a second copy of the code. A submodule also has a `.git` file, and is part of the project.
fn is_worktree(folder: &Path) -> bool {
    let marker = folder.join(".git");
    marker.is_file()
        && fs::read_to_string(marker).is_ok_and(|text| text.contains("/worktrees/") && !text.contains("/modules/"))
}
