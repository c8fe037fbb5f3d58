//! `callweave compare`.

use serde_json::{Value, json};

use crate::support::{Project, assert_has, column, failed};

tests![
    a_port_lacks_exactly_the_route_and_the_guard_left_out,
    a_changed_bound_is_for_review_and_a_lost_constraint_is_missing,
    routes_tables_and_operations_are_compared_across_spellings,
    rules_are_compared_where_both_flows_are_analysed,
];

fn compare(old: &Project, new: &Project, more: &[&str]) -> Value {
    old.json(&[&["compare", ".", new.root.to_str().unwrap()], more].concat())
}

fn named(comparison: &Value, list: &str) -> Vec<String> {
    let line = |one: &Value| format!("{}: {}", one["aspect"].as_str().unwrap(), one["what"].as_str().unwrap());
    comparison[list].as_array().unwrap().iter().map(line).collect()
}

fn reasons(comparison: &Value) -> Vec<String> {
    column(comparison["to_review"].as_array().unwrap(), "reason")
}

fn a_port_lacks_exactly_the_route_and_the_guard_left_out() {
    let (old, new) = (Project::library(), Project::copy_of("library-port"));
    let comparison = compare(&old, &new, &[]);
    let left_out = [
        "entry point: DELETE /loans/{id} (LoanController.giveBack)",
        r#"guard: loans.countByMember(member) >= MAX_OPEN_LOANS -> throw new IllegalStateException("Too many open loans")"#,
    ];
    assert_eq!(named(&comparison, "only_in_old"), left_out);
    assert_eq!(comparison["only_in_old"][1]["entry_point"], "POST /loans");
    assert_eq!(comparison["only_in_new"], json!([]));
    // The two schedules are in different notations.
    assert_eq!(reasons(&comparison), ["what starts them is written differently"]);
    assert_eq!(named(&compare(&new, &old, &[]), "only_in_new"), left_out);

    let text = old.run(&["compare", ".", new.root.to_str().unwrap()]);
    assert_has(&text, "entry points: 2 of 4 (50%), and 1 to review\ntables: 3 of 3 (100%)");
    assert_has(&text, "guards in paired flows: 5 of 6 (83%)");
    let same = compare(&old, &Project::library(), &[]);
    assert_eq!([&same["only_in_old"], &same["only_in_new"], &same["to_review"]], [&json!([]); 3]);
    assert_has(&failed(&mut old.command(&["compare", ".", "none"]), 2), "called none");
}

fn a_changed_bound_is_for_review_and_a_lost_constraint_is_missing() {
    let (old, new, edited) = (Project::library(), Project::copy_of("library-port"), Project::library());
    new.edit("library/models.py", "== 0", "== 1");
    new.edit("library/loans.py", r#" = Field(pattern=r"^\d{13}$")"#, "");
    new.edit("library/loans.py", "    if book is None:\n        raise HTTPException(status_code=404)\n", "");
    let comparison = compare(&old, &new, &[]);
    assert_eq!(reasons(&comparison)[1..], ["the numbers differ"]);
    let missing = named(&comparison, "only_in_old");
    assert_eq!(missing.len(), 4, "{missing:?}");
    assert_has(&missing[1], "@Pattern");
    assert_has(&missing[3], "books.findById");

    edited.edit("src/main/java/library/loans/DefaultLoanService.java", ">= MAX_OPEN", "> MAX_OPEN");
    assert_eq!(reasons(&compare(&old, &edited, &[])), ["it has changed"]);
}

fn routes_tables_and_operations_are_compared_across_spellings() {
    let old = Project::new(&[(
        "app.py",
        "import sqlite3\nfrom flask import Flask\napp = Flask(__name__)\n@app.put('/items/<int:key>/')\ndef put(key):
    db = sqlite3.connect('a')\n    db.execute('UPDATE order_items SET a = 1')\n    db.execute('INSERT INTO audit VALUES (1)')\n",
    )]);
    let new = Project::new(&[(
        "app.js",
        "const express = require('express');\nconst app = express();\nconst { Pool } = require('pg');\nconst db = new Pool();
app.put('/api/Items/:id', () => db.query('UPDATE OrderItem SET a = 1'));\napp.get('/api/items/:id', () => {});\n",
    )]);
    assert_has(&named(&compare(&old, &new, &[]), "only_in_old")[0], "entry point: PUT /items");
    let comparison = compare(&old, &new, &["--new-prefix", "/api"]);
    assert_eq!(named(&comparison, "only_in_old"), ["table: audit", "operation: create audit"]);
    let [added] = &named(&comparison, "only_in_new")[..] else { panic!("{comparison}") };
    assert_has(added, "GET /api/items");
}

fn rules_are_compared_where_both_flows_are_analysed() {
    let (old, new) = (Project::library(), Project::copy_of("library-port"));
    let rules = ["A copy must be on the shelf.", "A book is due in 21 days.", "Five open loans are the limit."];
    old.analyse("POST /loans", &rules.map(|rule| (rule, ("Book.java", 15, "copiesOnShelf == 0"))));
    assert_has(&compare(&old, &new, &[])["notes"].to_string(), "for want of two fresh analyses: 3");
    let rules = ["Copies must be on the shelf.", "The book is due in 14 days."];
    new.analyse("POST /loans", &rules.map(|rule| (rule, ("models.py", 18, "self.copies_on_shelf == 0"))));
    let comparison = compare(&old, &new, &[]);
    assert_eq!(named(&comparison, "only_in_old")[2..], ["rule: Five open loans are the limit."]);
    assert_eq!(reasons(&comparison)[1..], ["the numbers differ"]);
}
