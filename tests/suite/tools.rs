//! The tools as commands, on the demo application.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Project, assert_has, assert_lacks, column, files_under, repository};

tests![
    the_readme_shows_the_real_trace,
    entry_points_are_listed_and_filtered,
    every_form_of_target_is_understood,
    a_symbol_comes_with_its_uses,
    relationships_go_both_ways,
    every_example_in_the_manuals_works,
    a_closed_pipe_is_a_normal_exit,
];

fn the_readme_shows_the_real_trace() {
    let readme = fs::read_to_string(repository().join("README.md")).unwrap();
    assert_has(&readme, &Project::library().run(&["trace", "POST /loans"]));
}

fn entry_points_are_listed_and_filtered() {
    let project = Project::library();
    let names = |filters: &[&str]| {
        column(project.json(&[&["entry-points"], filters].concat())["entry_points"].as_array().unwrap(), "name")
    };
    assert_eq!(names(&[]), ["main", "borrow", "giveBack", "remind"]);
    assert_eq!(names(&["--kind", "scheduled_job"]), ["remind"]);
    assert_eq!(names(&["delete loans"]), ["giveBack"]);
    assert_eq!(names(&["--path", "src/main/java/library/loans"]).len(), 3);
    assert_has(&project.run(&["entry-points"]), "26: DELETE /loans/{id}  LoanController.giveBack");
}

fn every_form_of_target_is_understood() {
    let project = Project::library();
    let absolute = format!("{}/src/main/java/library/loans/LoanController.java:27", project.root.display());
    let id = project.json(&["symbol", "giveBack"])["id"].as_str().unwrap().to_owned();
    for target in [
        "DELETE /loans/{id}",
        "delete /loans/{loanId}/",
        "/loans/42?force=true",
        "library.loans.LoanController.giveBack",
        "LoanController#giveBack(long)",
        "LoanController.java:25",
        "LoanController.java:giveBack",
        &absolute,
        &id,
    ] {
        assert_eq!(project.json(&["symbol", target])["qualified_name"], "LoanController.giveBack", "{target}");
    }
    assert_eq!(project.json(&["symbol", "Loan"])["kind"], "class");
    assert_eq!(project.json(&["symbol", "Loan.Loan()"])["line"], 25);
}

fn a_symbol_comes_with_its_uses() {
    let project = Project::library();
    let names = |symbol: &Value, field: &str| column(symbol[field].as_array().unwrap(), "qualified_name");
    let lend = project.json(&["symbol", "LoanService.lend"]);
    assert_has(lend["documentation"].as_str().unwrap(), "in good standing");
    assert_eq!(names(&lend, "implementations"), ["DefaultLoanService.lend"]);
    assert_eq!(names(&lend, "callers"), ["LoanController.borrow"]);
    assert_eq!(lend["callers"][0]["lines"][0], 22);
    assert_eq!(names(&project.json(&["symbol", "copiesOnShelf"]), "writes"), ["Book.takeCopy", "Book.returnCopy"]);
    assert_eq!(names(&project.json(&["symbol", "Notices"]), "subtypes"), ["MailNotices"]);
    assert_has(
        &project.run(&["symbol", "Book.java:21-22"]),
        "21: public void returnCopy() {\n22:     copiesOnShelf++;\n",
    );
}

fn relationships_go_both_ways() {
    let project = Project::library();
    let folder = project.run(&["relationships", "src/main/java/library/notices"]);
    for part in [
        "## Depends on these files\nsrc/main/java/library/members/Member.java",
        "-> Notices\n",
        "OverdueReminders.remind",
    ] {
        assert_has(&folder, part);
    }
    let unit = project.run(&["relationships", "DefaultLoanService", "--types", "implements"]);
    assert_has(&unit, "-> LoanService.lend");
    assert_lacks(&unit, "## Calls");
}

fn every_example_in_the_manuals_works() {
    let project = Project::library();
    for path in files_under(&repository().join("tools"), "md") {
        let manual = fs::read_to_string(&path).unwrap();
        let mut example: Value =
            serde_json::from_str(manual.split("```json").nth(1).unwrap().trim_end().trim_end_matches('`')).unwrap();
        if let Some(dossier) = example.get_mut("dossier") {
            *dossier = project.json(&["analyze", "POST /loans", "--refresh"])["dossier"].clone();
        }
        // These need a job or configured checks, and have tests of their own.
        if ["job", "test", "scope"].iter().any(|argument| example.get(argument).is_some()) {
            continue;
        }
        let tool = path.file_stem().unwrap().to_str().unwrap();
        let reply = project.run(&["call", "--allow-edits", tool, &example.to_string()]);
        assert!(!reply.starts_with("No") || reply.starts_with("Nothing was started"), "{}: {reply}", path.display());
    }
}

fn a_closed_pipe_is_a_normal_exit() {
    let project = Project::library();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = project.command(&["export", "units"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
