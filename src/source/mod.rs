//! Which files count, how they are decoded, and what the build manifests say.

mod choices;
mod decode;
pub mod diff;
mod ignores;
mod keys;
pub mod manifests;
mod root;
mod stamps;
mod walk;
mod watch;

pub use decode::{decode, read};
pub use root::{project_root, project_roots};
pub use walk::{FoundFile, walk};
pub use watch::Watch;
