//! Which files count, how they are decoded, and what the build manifests say.

pub mod manifests;
