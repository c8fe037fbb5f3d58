//! The projects in `tests/specs` and `tests/apps`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::model::Dialect;

#[derive(Clone)]
pub struct File {
    pub path: String,
    pub dialect: Dialect,
    pub text: String,
}

/// Each has at least one file, and its files are sorted by path.
pub fn projects() -> Vec<Vec<File>> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let specs = files_under(&tests.join("specs")).into_iter().filter(|path| !path.ends_with("README.md"));
    let mut projects: Vec<Vec<File>> = specs.flat_map(|path| cases(&fs::read_to_string(path).unwrap())).collect();
    let apps = tests.join("apps");
    let in_apps = |path: PathBuf| file(path.strip_prefix(&apps).ok()?.to_str()?, fs::read_to_string(&path).ok()?);
    projects.push(files_under(&apps).into_iter().filter_map(in_apps).collect());
    projects.retain(|files| !files.is_empty());
    projects.iter_mut().for_each(|files| files.sort_by(|one, other| one.path.cmp(&other.path)));
    projects
}

/// As the fences of a spec.
pub fn shown(files: &[File]) -> String {
    files.iter().map(|file| format!("```{} {}\n{}\n```\n", file.dialect.language(), file.path, file.text)).collect()
}

fn cases(markdown: &str) -> Vec<Vec<File>> {
    let fenced = |fence: &str| {
        let (info, text) = fence.split_once('\n')?;
        let (_, path) = info.split_once(' ').filter(|(kind, _)| !matches!(*kind, "trace" | "flow"))?;
        file(path, format!("{text}\n"))
    };
    markdown.split("\n## ").map(|case| case.split("\n```").skip(1).step_by(2).filter_map(fenced).collect()).collect()
}

fn file(path: &str, text: String) -> Option<File> {
    Some(File { path: path.to_owned(), dialect: Dialect::of_path(path)?, text })
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = ignore::WalkBuilder::new(folder).sort_by_file_path(Path::cmp).build().flatten();
    entries.map(|entry| entry.into_path()).filter(|path| path.is_file()).collect()
}
