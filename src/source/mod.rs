//! Which files count, how they are decoded, and what the build manifests say.

mod choices;
mod decode;
pub mod diff;
pub mod git;
mod ignores;
mod keys;
pub mod manifests;
mod rewrite;
mod root;
mod stamps;
mod walk;
mod watch;

pub use decode::{decode, read};
pub use keys::masked;
pub use rewrite::{line_diff, rewritten};
pub use root::{project_root, project_roots};
pub use walk::{FoundFile, walk};
pub use watch::Watch;

/// Whether a file at this path in a project is of a kind that is read, whatever its ignore files say.
pub fn may_be_read(path: &str) -> bool {
    crate::model::Dialect::of_path(path).is_some() && !path.split('/').any(|name| name.starts_with('.'))
}
