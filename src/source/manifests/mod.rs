//! Reads the facts of build manifests into a [`Workspace`].

use crate::model::ProjectFile;
use crate::model::workspace::Workspace;

pub fn workspace(_files: &[ProjectFile]) -> Workspace {
    Workspace::default()
}
