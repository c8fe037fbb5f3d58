//! A wrong request gets its cause and the way out.

use serde_json::json;

use crate::support::{Project, assert_has, failed};

tests![wrong_folders, wrong_targets, wrong_arguments, wrong_settings, a_folder_without_code];

fn wrong_folders() {
    let project = Project::new(&[("a.py", "")]);
    assert_has(&failed(&mut project.command(&["index", "missing"]), 2), "no folder or indexed project called missing");
    assert_has(&failed(&mut project.command(&["index", "a.py"]), 2), "is a file, not a folder");
    assert_has(&failed(&mut project.command(&["index", "/"]), 2), "is the root of a drive");
    let mut at_home = project.command(&["index"]);
    assert_has(&failed(at_home.env("HOME", &project.root).env("USERPROFILE", &project.root), 2), "is your home folder");
}

fn wrong_targets() {
    let project = Project::library();
    let refusal = |target: &str| project.refusal("trace_call_tree", json!({ "target": target }));
    assert_has(&refusal("DefaultLoanService.chekStanding"), "nearest are:\n  DefaultLoanService.checkStanding");
    assert_has(&refusal("PUT /loans"), "POST /loans");
    assert_has(&refusal("'; DROP TABLE units; --"), "Nothing in the project is called");
    assert_has(&refusal(" "), "The target is empty");
    assert_has(&refusal("pom.xml"), "holds no code");
    assert_has(&project.refusal("get_symbol", json!({ "target": "Book.java:900-901" })), "Its lines are 1 to 24");

    let candidates = refusal("lend");
    assert_has(&candidates, "fits 2 things");
    let id = candidates.split_whitespace().find(|word| word.starts_with('#')).unwrap();
    assert_has(&project.run(&["trace", id]), "DefaultLoanService.lend runs");
}

fn wrong_arguments() {
    let project = Project::new(&[("a.py", "def f(): pass\n")]);
    for (arguments, message) in [
        (json!({}), "`target` is missing"),
        (json!({ "target": "f", "dept": 3 }), "no argument `dept`"),
        (json!({ "target": "f", "depth": 0 }), "`depth` must be a whole number from 1 to 100"),
        (json!({ "target": "f", "direction": "left" }), "must be one of down, up"),
        (json!({ "target": 7 }), "`target` must be a string"),
        (json!({ "target": "f\0" }), "NUL"),
        (json!({ "target": "f".repeat(30_000) }), "at most 20000 characters"),
        (json!({ "target": "f", "cursor": 99 }), "past the end"),
    ] {
        assert_has(&project.refusal("trace_call_tree", arguments), message);
    }
    assert_has(&project.refusal("trace", json!({})), "The tools are detect_entry_points");
    assert_has(&project.refusal("search", json!({ "query": "f", "language": "cobol" })), "Its languages are python");
    assert_has(&failed(&mut project.command(&["call", "search", "{query"]), 2), "not a JSON object");
    assert_has(&project.call("trace_call_tree", json!({ "target": "f", "depth": "3", "direction": null })), "f runs");
}

fn wrong_settings() {
    let project = Project::new(&[]);
    for (name, value) in [("CALLWEAVE_WAIT_SECONDS", "soon"), ("CALLWEAVE_DATABASE_URL", "mysql:library")] {
        assert_has(&failed(project.command(&["status"]).env(name, value), 2), name);
    }
    project.write("config.toml", "databse_url = 'x'");
    let message = failed(project.command(&["status"]).env("CALLWEAVE_HOME", &project.root), 2);
    assert_has(&message, "there is no setting called `databse_url`");
}

fn a_folder_without_code() {
    let project = Project::new(&[]);
    assert_has(&project.run(&["index"]), "No code was found");
    assert_has(&project.run(&["entry-points"]), "No such entry points");
    assert_has(&project.run(&["search", "anything"]), "Nothing outside tests matches");
}
