//! Search, and its index as a cache.

use std::fs;

use crate::support::{Home, Project, column, files_under};

tests![
    names_words_and_other_scripts_are_found,
    filters_narrow_the_hits,
    the_text_index_follows_edits_and_survives_damage
];

const FILES: &[(&str, &str)] = &[
    (
        "shop/orders.py",
        "def cancel_expired_orders():\n    pass\n\ndef nightly():\n    # 检查库存数量\n    cancel_expired_orders()\n",
    ),
    ("web/Http.java", "class Http { void parseHTTPRequest() {} }"),
    ("README.md", "# Shop\nIt sells things.\n# Refunds\nAn order is refunded within a week.\n"),
];

fn hits(project: &Project, arguments: &[&str], field: &str) -> Vec<String> {
    column(project.json(&[&["search"], arguments].concat())["hits"].as_array().unwrap(), field)
}

fn names_words_and_other_scripts_are_found() {
    let project = Project::new(FILES);
    assert_eq!(hits(&project, &["cancel_expired_orders"], "qualified_name")[..2], ["cancel_expired_orders", "nightly"]);
    assert_eq!(hits(&project, &["parsing requests"], "qualified_name"), ["Http.parseHTTPRequest"]);
    assert_eq!(hits(&project, &["库存"], "line"), ["5"]);
    assert_eq!(hits(&project, &["When is a refund made?"], "start_line"), ["3"]);
    assert!(hits(&project, &["*:( AND \"["], "file").is_empty());
}

fn filters_narrow_the_hits() {
    let project = Project::new(FILES);
    assert_eq!(hits(&project, &["order", "--language", "text"], "file"), ["README.md"]);
    assert_eq!(hits(&project, &["order", "--kind", "section"], "file"), ["README.md"]);
    assert_eq!(hits(&project, &["refund request", "--path", "web"], "file"), ["web/Http.java"]);
    assert_eq!(hits(&project, &["NIGHTLY", "--retriever", "symbol"], "line"), ["4"]);
}

fn the_text_index_follows_edits_and_survives_damage() {
    let project = Project::at(Home::new(), FILES);
    assert_eq!(hits(&project, &["week"], "file"), ["README.md"]);
    project.edit("README.md", "week", "fortnight");
    assert!(hits(&project, &["week"], "file").is_empty());

    let folder = project.home.path.join("text");
    for extension in ["term", "idx", "json"] {
        let files = files_under(&folder, extension);
        assert!(!files.is_empty());
        files.iter().for_each(|path| fs::write(path, "damaged").unwrap());
        assert_eq!(hits(&project, &["fortnight"], "file"), ["README.md"]);
    }
    fs::remove_dir_all(folder).unwrap();
    assert_eq!(hits(&project, &["fortnight"], "file"), ["README.md"]);
}
