//! What each part of the source must not know.

use crate::support::{files_under, repository};

tests![the_core_is_pure, only_lang_knows_tree_sitter, only_store_holds_sql, only_serve_knows_the_protocol];

const PURE: &[&str] = &["model", "lang", "link", "graph", "frameworks", "flow", "understand"];

fn the_core_is_pure() {
    let impure = ["std::fs", "std::io", "std::net", "std::process", "std::env", "tokio::", "reqwest::", "println!("];
    let outer = ["store", "engine", "tools", "serve", "cli", "settings", "system"].map(|name| format!("crate::{name}"));
    let words: Vec<&str> = impure.into_iter().chain(outer.iter().map(String::as_str)).collect();
    assert_absent(&words, |module| PURE.contains(&module));
}

fn only_lang_knows_tree_sitter() {
    assert_absent(&["tree_sitter"], |module| module != "lang");
}

fn only_store_holds_sql() {
    // The list of errors carries the driver's error, and nothing else of it.
    assert_absent(&["sqlx"], |module| module != "store" && module != "error.rs");
    assert_absent(&["sqlx::query", "sqlx::raw_sql"], |module| module != "store");
}

fn only_serve_knows_the_protocol() {
    assert_absent(&["rmcp", "axum::"], |module| module != "serve");
}

#[track_caller]
fn assert_absent(words: &[&str], applies_to: impl Fn(&str) -> bool) {
    let source = repository().join("src");
    let mut breaches = Vec::new();
    // Unit tests quote whole programs.
    for path in files_under(&source, "rs").into_iter().filter(|path| !path.ends_with("tests.rs")) {
        let path_in_source = path.strip_prefix(&source).unwrap();
        if !applies_to(path_in_source.iter().next().unwrap().to_str().unwrap()) {
            continue;
        }
        for (number, line) in (1..).zip(std::fs::read_to_string(&path).unwrap().lines()) {
            // Comments and strings may speak of the code that callweave reads.
            let code: String = line.split("//").next().unwrap_or_default().split('"').step_by(2).collect();
            if words.iter().any(|word| code.contains(word)) {
                breaches.push(format!("{}:{number}: {}", path_in_source.display(), line.trim()));
            }
        }
    }
    assert!(breaches.is_empty(), "{}", breaches.join("\n"));
}
