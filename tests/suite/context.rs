//! Questions put to `get_deep_context`, and the map.

use std::collections::HashSet;

use serde_json::json;

use crate::provider::Server;
use crate::support::{Project, assert_has, assert_lacks, column, succeeded};

tests![
    a_question_gets_flows_and_then_code_with_nothing_repeated,
    a_question_about_data_gets_its_lifecycle,
    a_stack_trace_gets_its_frames_entry_point_and_tests,
    a_refactoring_gets_dependants_and_a_feature_a_model,
    the_map_keeps_to_its_budget_and_focus,
    summaries_are_made_once_and_shown_while_they_are_fresh,
];

fn tokens(text: &str) -> usize {
    tiktoken_rs::cl100k_base_singleton().count_ordinary(text)
}

fn a_question_gets_flows_and_then_code_with_nothing_repeated() {
    let project = Project::library();
    let question = "How is a member's standing checked, and how are overdue reminders sent?";
    let reply = project.run(&["context", question]);
    for part in [
        "## Flow POST /loans",
        "\nguard ",
        "DefaultLoanService.checkStanding",
        "## OverdueReminders.remind",
        "## DefaultLoanService.lend",
    ] {
        assert_has(&reply, part);
    }
    let mut seen = HashSet::new();
    for passage in project.json(&["context", question])["passages"].as_array().unwrap() {
        for line in passage["lines"].as_array().unwrap() {
            assert!(seen.insert((passage["file"].to_string(), line[0].as_u64())), "{line}");
        }
    }
    assert!(tokens(&project.run(&["context", question, "--max-tokens", "500"])) <= 500);
}

fn a_question_about_data_gets_its_lifecycle() {
    let reply = Project::library().run(&["context", "Where are loans deleted?"]);
    let mut lines = reply.lines().skip_while(|line| !line.starts_with("## Lifecycle of Loan")).skip(1);
    assert_has(lines.next().expect(&reply), "delete in DefaultLoanService.");
    assert_has(&reply, "from DELETE /loans/{id}");
    assert_has(&reply, "create in DefaultLoanService.lend");
}

fn a_stack_trace_gets_its_frames_entry_point_and_tests() {
    let trace = "java.lang.IllegalStateException: none left
\tat library.catalog.Book.takeCopy(Book.java:999)
\tat other.Loan.lend(Loan.java:26)
\tat library.loans.LoanController.borrow(LoanController.java:22)";
    let reply = Project::library().call("get_deep_context", json!({ "question": trace }));
    for part in ["innermost first (2 of 3)\nBook.takeCopy", "POST /loans", "called by: DefaultLoanService.lend"] {
        assert_has(&reply, part);
    }

    let project = Project::new(&[
        ("shop/tax.py", "def rate(total):\n    return 1 / total\n"),
        ("tests/test_tax.py", "from shop.tax import rate\ndef test_rate():\n    rate(1)\n"),
    ]);
    let trace = "Traceback (most recent call last):\n  File \"/srv/shop/tax.py\", line 2, in rate\nZeroDivisionError";
    let reply = project.call("get_deep_context", json!({ "question": trace }));
    assert_has(&reply, "rate  shop/tax.py:2  return 1 / total");
    assert_has(&reply, "## Tests that reach rate\ntest_rate");
}

fn a_refactoring_gets_dependants_and_a_feature_a_model() {
    let project = Project::library();
    let refactoring = project.run(&["context", "Rename Book.takeCopy"]);
    assert_has(&refactoring, "## Dependants of Book.takeCopy\nDefaultLoanService.lend");
    let overloads =
        "class A { void f() {} void f(int n) {} }\nclass B { void g(A a) { a.f(); } void h(A a) { a.f(1); } }";
    let reply = Project::new(&[("A.java", overloads)]).run(&["context", "Rename A.f"]);
    assert_has(&reply, "B.g  A.java:2  call f\n");
    assert_has(&reply, "B.h  A.java:2  call f\n");
    let feature = project.run(&["context", "Add a reminder for overdue reservations"]);
    assert_has(&feature, "## The most similar flow: scheduled_job");
}

fn the_map_keeps_to_its_budget_and_focus() {
    let project = Project::library();
    let map = project.run(&["map"]);
    for part in ["2 api_endpoint", "POST /loans (LoanController.borrow)", "## Tables", "class Book"] {
        assert_has(&map, part);
    }
    assert!(tokens(&project.run(&["map", "--max-tokens", "300"])) <= 300);
    let focused = project.json(&["map", "src/main/java/library/notices"]);
    assert_has(&column(focused["units"].as_array().unwrap(), "file")[0], "notices/");
    assert_lacks(&focused["entry_points"].to_string(), "DELETE /loans");
    assert_has(&project.refusal("get_repo_map", json!({ "focus": "zebra" })), "No code matches");
}

fn summaries_are_made_once_and_shown_while_they_are_fresh() {
    let server = Server::start(|request| {
        let path = request.message("user", 0).lines().find_map(|line| line.strip_prefix("## ")).unwrap();
        request.reply(&json!({ "summary": format!("About\n{path}.") }).to_string(), false)
    });
    let project = Project::new(&[("shop/a.py", "class Cart:\n    pass\n"), ("shop/b.py", "class Till:\n    pass\n")]);
    let summarise = || succeeded(server.command(&project, &["analyze", "--kind", "summaries"]).output().unwrap());
    summarise();
    let map = project.run(&["map"]);
    assert_has(&map, "shop: 2  About shop.");
    assert_has(&map, "shop/a.py  About shop/a.py.");

    project.edit("shop/a.py", "Cart", "Basket");
    assert_lacks(&project.run(&["map"]), "About shop/a.py");
    summarise();
    assert_eq!(server.requests().len(), 5);
}
