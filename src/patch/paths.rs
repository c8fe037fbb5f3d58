//! Which paths a patch may write.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

const MAX_NAME_BYTES: usize = 255;

/// The place on disk of a path in the project. It is asked again before each write, since links can come later.
pub fn writable(root: &Path, home: &Path, path: &str) -> Result<PathBuf> {
    let refusal =
        |reason: &str| Error::argument(format!("A patch may not write {path}: {reason}."), "Nothing was changed.");
    let mut place = root.to_owned();
    for name in path.split('/') {
        if name.is_empty() || name == ".." || name.contains(['\\', ':']) {
            return Err(refusal("it is not a relative path inside the project"));
        }
        // Hidden files hold git's data, secrets, and commands that editors and CI run.
        if name.starts_with('.') {
            return Err(refusal("it is hidden, or in a hidden folder such as .git"));
        }
        if name.len() > MAX_NAME_BYTES || name.contains(char::is_control) || name.ends_with(['.', ' ']) {
            return Err(refusal("not every system takes such a name"));
        }
        if place.is_file() {
            return Err(refusal("a file stands where its folder would be"));
        }
        place.push(name);
        if place.is_symlink() {
            return Err(refusal("it leads through a link"));
        }
    }
    // Windows has other names for a folder, such as GIT~1.
    let real = place.ancestors().find_map(|part| dunce::canonicalize(part).ok()).unwrap_or_default();
    let is_plain = |inside: &Path| inside.iter().all(|name| !name.to_string_lossy().starts_with('.'));
    if !real.strip_prefix(root).is_ok_and(is_plain) {
        return Err(refusal("it leads out of the project, or into a hidden folder"));
    }
    if dunce::canonicalize(home).is_ok_and(|home| home.starts_with(root) && real.starts_with(home)) {
        return Err(refusal("it is in callweave's home"));
    }
    if place.exists() && !place.is_file() {
        return Err(refusal("it is not a plain file"));
    }
    Ok(place)
}

/// `None` if there is no such file.
pub fn content(place: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(place) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).map_err(Error::at(place)),
    }
}
