//! From all of a project's facts to its index: links the code, asks the frameworks, and writes the
//! result down as rows. It is a pure function, so an update gives the same index as a rebuild.

mod units;

use crate::model::ProjectFile;
use crate::model::index::{FileIndex, Index};
use crate::model::workspace::Workspace;

/// `files` must be sorted by path. `on_linked` is called once for each file, from any thread.
pub fn build(files: &[ProjectFile], _workspace: &Workspace, on_linked: &(dyn Fn() + Sync)) -> Index {
    let rows = |file: &ProjectFile| {
        on_linked();
        FileIndex { path: file.path.clone(), units: units::of(file), ..FileIndex::default() }
    };
    Index { files: files.iter().map(rows).collect(), entry_points: Vec::new() }
}
