//! Which folders may be projects.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// The canonical path of a project's folder, or `None` if nothing is there.
pub fn project_root(given: &Path) -> Result<Option<PathBuf>> {
    let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    // Agents and client configurations pass `~` with no shell to expand it.
    let expanded = match (given.strip_prefix("~"), &home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => given.to_owned(),
    };
    let path = match dunce::canonicalize(&expanded) {
        Ok(path) => path,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        Err(error) => return Err(Error::at(given)(error)),
    };
    if !path.is_dir() {
        return Err(Error::NotAFolder(path));
    }
    if path.parent().is_none() {
        return Err(Error::TooBroad { path, what: "the root of a drive" });
    }
    if home.as_ref() == Some(&path) {
        return Err(Error::TooBroad { path, what: "your home folder" });
    }
    if path == Path::new("/home") || (path.ends_with("Users") && home.is_some_and(|home| home.starts_with(&path))) {
        return Err(Error::TooBroad { path, what: "the folder of all users' homes" });
    }
    if path.to_str().is_none() {
        return Err(Error::argument(format!("The path {} is not Unicode.", path.display()), "Rename the folder."));
    }
    Ok(Some(path))
}

/// The canonical paths of folders that must all be there.
pub fn project_roots(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let root = |given: &PathBuf| {
        let missing = || {
            Error::argument(format!("There is no folder {}.", given.display()), "Give --project a project's folder.")
        };
        project_root(given)?.ok_or_else(missing)
    };
    given.iter().map(root).collect()
}
