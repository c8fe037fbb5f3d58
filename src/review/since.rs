//! The changes that the folder holds since a commit.

use std::collections::BTreeMap;

use super::FileChange;
use crate::engine::View;
use crate::error::Result;
use crate::source::{self, diff};

/// How the indexed files differ from the commit at which `base` and `HEAD` parted.
pub fn changes_since(view: &View, base: &str) -> Result<Vec<FileChange>> {
    let tree = diff::working_tree(view.folder()?, base)?;
    let text_of = |path: &str| -> Result<Option<String>> {
        let is_indexed = view.snapshot.catalog.file(path).is_some_and(|file| file.content.is_some());
        Ok(if is_indexed { view.snapshot.texts(&[path])?.pop() } else { None })
    };
    let mut old_texts: BTreeMap<String, Option<String>> = tree.untracked.into_iter().map(|path| (path, None)).collect();
    for diff in tree.diffs {
        let mut lines = Vec::new();
        if let Some(path) = &diff.new_path {
            let Some(text) = text_of(path)? else { continue };
            lines.extend(text.lines().map(str::to_owned));
            old_texts.entry(path.clone()).or_default();
        }
        if let Some(path) = diff.old_path.clone().filter(|path| source::may_be_read(path)) {
            old_texts.insert(path, Some(source::masked(diff.old_text(&lines)) + "\n"));
        }
    }
    let mut changes = Vec::new();
    for (path, old) in old_texts {
        let new = text_of(&path)?;
        changes.extend((old != new).then_some(FileChange { path, old, new }));
    }
    Ok(changes)
}
