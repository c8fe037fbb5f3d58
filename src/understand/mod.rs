//! What a model is given about a flow, and the checks on what it answers. Nothing here does I/O.

pub mod answer;
pub mod dossier;
pub mod evidence;
pub mod excerpt;
pub mod flow_dossier;
pub mod grounds;
pub mod passes;
pub mod report;
pub mod secrets;
pub mod subject;
pub mod summary_dossier;
mod tiers;
pub mod tokens;
pub mod topic_dossier;
