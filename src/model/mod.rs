//! The vocabulary of callweave as types. This module depends on no other.
//!
//! [`facts`] is what one file says, [`workspace`] what the build manifests say, and [`index`] what
//! linking them gives: the rows that are stored and queried.

pub mod analysis;
pub mod facts;
pub mod footprint;
pub mod index;
pub mod job;
mod language;
pub mod relationship;
pub mod stored;
pub mod summary;
mod text;
pub mod workspace;

pub use language::{Dialect, Family};
pub use text::{LineIndex, Name, Span, first_few, name};

/// One file of a project, ready to be linked.
#[derive(Clone, Debug)]
pub struct ProjectFile {
    /// Relative to the project, with `/`.
    pub path: String,
    pub dialect: Dialect,
    pub facts: std::sync::Arc<facts::Facts>,
}

/// PostgreSQL's text cannot hold one. The JSON parser has bounded the depth.
pub fn holds_nul(value: &serde_json::Value) -> bool {
    match value {
        serde_json::Value::String(text) => text.contains('\0'),
        serde_json::Value::Array(items) => items.iter().any(holds_nul),
        serde_json::Value::Object(fields) => fields.iter().any(|(name, value)| name.contains('\0') || holds_nul(value)),
        _ => false,
    }
}
