//! The least that an indexer on tree-sitter must do: read each source file and parse it.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tree_sitter::{Language, Parser};

pub fn sources(project: &Path) -> Vec<(PathBuf, Language)> {
    let entries = ignore::WalkBuilder::new(project).require_git(false).build().flatten();
    entries.filter_map(|entry| Some((entry.path().to_owned(), language_of(entry.path())?))).collect()
}

pub fn count_lines(sources: &[(PathBuf, Language)]) -> usize {
    let lines_in = |path: &Path| fs::read(path).unwrap_or_default().iter().filter(|&&byte| byte == b'\n').count();
    sources.iter().map(|(path, _)| lines_in(path)).sum()
}

pub fn parse(sources: &[(PathBuf, Language)]) {
    sources.par_iter().with_max_len(8).for_each_init(Parser::new, |parser, (path, language)| {
        if let (Ok(()), Ok(text)) = (parser.set_language(language), fs::read(path)) {
            std::hint::black_box(parser.parse(text, None));
        }
    });
}

fn language_of(path: &Path) -> Option<Language> {
    let grammar = match path.extension()?.to_str()? {
        "java" => tree_sitter_java_orchard::LANGUAGE,
        "cs" => tree_sitter_c_sharp::LANGUAGE,
        "py" => tree_sitter_python::LANGUAGE,
        "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE,
        "ts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "go" => tree_sitter_go::LANGUAGE,
        "rs" => tree_sitter_rust::LANGUAGE,
        "c" => tree_sitter_c::LANGUAGE,
        "h" | "cc" | "cpp" | "hpp" => tree_sitter_cpp::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}
