//! What a model is given about a flow, and the checks on what it answers. Nothing here does I/O.

pub mod answer;
pub mod dossier;
mod evidence;
pub mod excerpt;
pub mod report;
pub mod subject;
pub mod tokens;
