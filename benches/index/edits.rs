//! Edits inside functions: each adds a line that prints, before one of a function's statements.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

#[derive(Deserialize)]
pub struct Unit {
    file: String,
    kind: String,
    line: usize,
    end_line: usize,
}

pub struct Edit {
    path: PathBuf,
    text: String,
}

/// The functions are drawn by a hash of their place, one from a file at most, so every run edits the same ones.
pub fn choose(project: &Path, units: &[Unit], count: usize) -> Vec<Edit> {
    let mut functions: Vec<&Unit> = units.iter().filter(|unit| matches!(&*unit.kind, "function" | "method")).collect();
    functions.sort_by_key(|unit| xxh3_64(format!("{}:{}", unit.file, unit.line).as_bytes()));
    let mut files = std::collections::HashSet::new();
    let edits = functions.into_iter().filter_map(|unit| Edit::inside(project, unit));
    edits.filter(|edit| files.insert(edit.path.clone())).take(count).collect()
}

impl Edit {
    fn inside(project: &Path, function: &Unit) -> Option<Edit> {
        let path = project.join(&function.file);
        let statement = match path.extension()?.to_str()? {
            "java" => "System.out.println(\"edited\");",
            "cs" => "System.Console.WriteLine(\"edited\");",
            "py" => "print(\"edited\")",
            "js" | "ts" => "console.log(\"edited\");",
            _ => return None,
        };
        let text = fs::read_to_string(&path).ok()?;
        let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
        let is_return = |&index: &usize| lines.get(index).is_some_and(|line| line.trim_start().starts_with("return "));
        let index = (function.line..function.end_line).rfind(is_return)?;
        let indent = &lines[index][..lines[index].len() - lines[index].trim_start().len()];
        let added = format!("{indent}{statement}\n");
        lines.insert(index, &added);
        Some(Edit { path, text: lines.concat() })
    }

    pub fn apply(&self) -> Result<()> {
        Ok(fs::write(&self.path, &self.text)?)
    }
}
