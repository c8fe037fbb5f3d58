//! Which files count, how they are decoded, and what the build manifests say.

mod choices;
mod decode;
pub mod diff;
mod keys;
pub mod manifests;
mod root;
mod walk;

pub use decode::read;
pub use root::project_root;
pub use walk::{FoundFile, walk};
