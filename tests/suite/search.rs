//! Search, and its index as a cache.

use std::fs;

use serde_json::json;

use crate::support::{Home, Project, assert_has, assert_lacks, column, files_under};

tests![
    names_words_and_other_scripts_are_found,
    filters_narrow_the_hits,
    exact_text_and_patterns_are_placed_in_their_units,
    a_misspelt_name_is_found,
    an_export_stands_for_a_definition_elsewhere,
    the_wording_of_a_query_decides_what_comes_first,
    roles_and_kinds_of_document_are_filters,
    an_application_is_a_filter,
    projects_and_applications_are_found_only_by_their_kinds,
    ranking_prefers_source_and_what_is_used_and_explains_itself,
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

fn exact_text_and_patterns_are_placed_in_their_units() {
    let project = Project::new(FILES);
    assert_eq!(hits(&project, &["orders()", "--retriever", "exact"], "line"), ["1", "6"]);
    assert_eq!(hits(&project, &["\"  cancel_\""], "qualified_name"), ["nightly"]);
    assert_eq!(hits(&project, &[r"^def \w+ly\(", "--retriever", "regex"], "qualified_name"), ["nightly"]);
    assert_has(&project.run(&["search", "def", "--retriever", "exact", "--limit", "1"]), "The first 1 of 2");
    assert_has(&project.refusal("search", json!({ "query": "(", "retriever": "regex" })), "retriever=exact");
}

fn a_misspelt_name_is_found() {
    let project = Project::new(FILES);
    assert!(hits(&project, &["zebra"], "file").is_empty());
    assert_eq!(hits(&project, &["nighttly"], "qualified_name"), ["nightly"]);
    assert_eq!(hits(&project, &["cancelExpirdOrder", "--retriever", "fuzzy"], "line"), ["1"]);
}

fn an_export_stands_for_a_definition_elsewhere() {
    let project = Project::new(&[
        ("src/lib.rs", "pub use other::{Body, ReadBody};\nmod form;\n"),
        ("src/json.rs", "struct Json;\nimpl ReadBody for Json {\n    fn read_body() {}\n}\n"),
        ("src/form.rs", "fn read_form(body: impl ReadBody) -> impl ReadBody {\n    ReadBody::read(body)\n}\n"),
    ]);
    assert_eq!(hits(&project, &["ReadBody"], "file")[0], "src/lib.rs");
}

fn the_wording_of_a_query_decides_what_comes_first() {
    let project = Project::library();
    for (query, first) in [
        ("checkStanding", "DefaultLoanService.checkStanding"),
        ("who calls checkStanding", "DefaultLoanService.lend"),
        ("DELETE /loans/7", "LoanController.giveBack"),
        ("Where is a Loan created?", "DefaultLoanService.lend"),
    ] {
        assert_eq!(hits(&project, &[query], "qualified_name")[0], first, "{query}");
    }
    assert_eq!(hits(&project, &["Notices"], "qualified_name")[..2], ["Notices", "MailNotices"]);
}

fn roles_and_kinds_of_document_are_filters() {
    let project = Project::library();
    project.write("docs/adr/0001.md", "# Fines\n```\n# no heading\n```\nA late loan costs nothing.\n");
    project.write("openapi.yaml", "paths:\n  /books:\n    get: {}\n  /loans:\n    post: {}\n");
    project.write("schema.sql", "CREATE TABLE books (id int);\nCREATE TABLE loans (id int);\n");
    for (kind, place) in [("decision", "1"), ("api", "4"), ("sql", "2")] {
        assert_eq!(hits(&project, &["loan", "--kind", kind], "start_line"), [place], "{kind}");
    }
    for (kind, name) in
        [("repository", "LoanRepository"), ("job", "OverdueReminders.remind"), ("route", "LoanController")]
    {
        let found = hits(&project, &["loan", "--kind", kind], "qualified_name");
        assert!(!found.is_empty() && found.iter().all(|one| one.starts_with(name)), "{kind}: {found:?}");
    }
    assert_eq!(
        hits(&project, &["late loan", "--retriever", "documents"], "file"),
        ["docs/adr/0001.md", "openapi.yaml"]
    );
}

fn an_application_is_a_filter() {
    let program = "package main\nfunc main() { greet() }\nfunc greet() {}\n";
    let project = Project::new(&[
        ("a/go.mod", "module a"),
        ("a/main.go", program),
        ("b/go.mod", "module b"),
        ("b/main.go", program),
    ]);
    let entry = project.export("entry-points").into_iter().find(|entry| entry["file"] == "b/main.go").unwrap();
    let found = hits(&project, &["greet", "--application", entry["application"].as_str().unwrap()], "file");
    assert_eq!(found, ["b/main.go", "b/main.go"]);
    assert_has(&project.refusal("search", json!({ "query": "greet", "application": "c" })), "Its applications are");
}

fn projects_and_applications_are_found_only_by_their_kinds() {
    let program = |route: &str| {
        format!(
            "package main\nimport \"net/http\"\nfunc main() {{ http.HandleFunc(\"{route}\", show) }}\nfunc show() {{}}\n"
        )
    };
    let project = Project::new(&[
        ("README.md", "# Shop\nIt sells teapots.\n"),
        ("a/go.mod", "module a"),
        ("a/main.go", &program("/invoices")),
        ("b/go.mod", "module b"),
        ("b/main.go", &program("/parcels")),
    ]);
    assert_eq!(hits(&project, &["tracking a parcel", "--kind", "application"], "file"), ["b/main.go"]);
    assert_eq!(hits(&project, &["applications", "--kind", "application"], "kind"), ["application"; 2]);
    assert_eq!(hits(&project, &["applications", "--kind", "application", "--path", "a"], "file"), ["a/main.go"]);
    for query in ["teapot", "invoice"] {
        assert_has(&project.run(&["search", query, "--kind", "project"]), "README.md:1  project project");
    }
    assert!(hits(&project, &["weather", "--kind", "project"], "kind").is_empty());
    assert_eq!(hits(&project, &["project application teapots"], "kind"), ["section"]);
}

fn ranking_prefers_source_and_what_is_used_and_explains_itself() {
    let tax = "def compute_tax():\n    return 1\n";
    let project = Project::new(&[
        ("examples/a.py", tax),
        ("shop/b.py", tax),
        ("shop/c.py", tax),
        ("shop/till.py", "from shop.c import compute_tax\ndef ring():\n    compute_tax()\n"),
    ]);
    let files = hits(&project, &["computing tax", "--kind", "function"], "file");
    assert_eq!(files[..2], ["shop/c.py", "shop/b.py"]);
    assert_eq!(hits(&project, &["computing tax", "--near", "examples/a.py"], "file")[0], "examples/a.py");
    let explained = project.run(&["search", "computing tax", "--explain"]);
    for part in ["for a concept query", "lexical #1: text", "pagerank"] {
        assert_has(&explained, part);
    }
    assert_lacks(&project.run(&["search", "computing tax"]), "pagerank");
}
