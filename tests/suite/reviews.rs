//! What `propose_patch` and `callweave check` say of a change.

use serde_json::{Value, json};

use crate::support::{Project, assert_has, assert_lacks, column, field};

tests![
    a_deleted_check_is_reported_with_its_guard_rule_and_endpoint,
    a_rule_is_touched_through_a_call_or_a_constant,
    effects_and_entry_points_that_come_and_go_are_named,
    a_harmless_change_loses_nothing,
    a_guard_is_followed_through_routes_values_and_calls,
    what_is_deleted_and_still_used_is_an_error,
    check_sees_renames_encodings_and_subfolders,
    broken_calls_in_java_are_flagged,
    broken_calls_in_python_are_flagged,
    broken_calls_in_other_languages_are_flagged,
    tests_are_found_by_their_calls_and_their_routes,
    check_gives_the_same_report_for_git_and_fails_for_ci,
];

const SERVICE: &str = "src/main/java/library/loans/DefaultLoanService.java";

fn propose(project: &Project, edits: Value) -> Value {
    project.json(&["propose", "--edits", &edits.to_string()])
}

fn replace(project: &Project, file: &str, old: &str, code: &str) -> Value {
    propose(project, json!([{ "file": file, "old": old, "code": code }]))
}

fn list(report: &Value, name: &str, of: &str) -> Vec<String> {
    column(report[name].as_array().unwrap(), of)
}

/// Each as `kind file:line name`, with a `?` if it is not sure.
fn faults(report: &Value) -> Vec<String> {
    let line = |fault: &Value| {
        let [kind, file, line, name] = ["kind", "file", "line", "name"].map(|name| field(fault, name));
        let doubt = if fault["is_sure"] == true { "" } else { "?" };
        format!("{kind} {}:{line} {name}{doubt}", file.rsplit('/').next().unwrap()).trim().to_owned()
    };
    report["faults"].as_array().unwrap().iter().map(line).collect()
}

fn analysed_library() -> Project {
    let project = Project::library();
    let rules = [
        ("Five loans at most.", (SERVICE, 55, "countByMember(member) >= MAX_OPEN_LOANS")),
        ("A copy must be there.", ("Book.java", 15, "copiesOnShelf == 0")),
    ];
    project.analyse("POST /loans", &rules);
    project
}

fn a_deleted_check_is_reported_with_its_guard_rule_and_endpoint() {
    let project = analysed_library();
    let before = project.bytes();
    let text =
        project.run(&["propose", "--edits", &json!({ "file": SERVICE, "lines": "55-57", "code": "" }).to_string()]);
    for part in [
        "would change 1 file: 0 errors, 0 doubtful calls, 1 entry point losing a guard, 1 rule touched.",
        "POST /loans (LoanController.borrow)\n  loses guard: loans.countByMember(member) >= MAX_OPEN_LOANS -> throw",
        "  loses effect: read Loan (loans)",
        "Five loans at most. It cites DefaultLoanService.java:55",
        "\n-        if (loans.countByMember(member) >= MAX_OPEN_LOANS) {\n",
    ] {
        assert_has(&text, part);
    }
    assert_lacks(&text, "A copy must be there.");
    assert_lacks(&text, "DELETE /loans");
    assert_eq!(project.bytes(), before);
    assert_has(&project.run(&["trace", "POST /loans"]), "Too many open loans");
}

fn a_rule_is_touched_through_a_call_or_a_constant() {
    let project = analysed_library();
    let report = replace(&project, SERVICE, "        book.takeCopy();\n", "");
    assert_eq!(list(&report, "rules", "statement"), ["A copy must be there."]);
    assert_eq!(list(&report["entry_points"][0], "guards_lost", "start_line"), ["15"]);
    assert_eq!(report["entry_points"][0]["effects_lost"], json!(["update Book (books)"]));

    let report = replace(&project, SERVICE, "MAX_OPEN_LOANS = 5", "MAX_OPEN_LOANS = 50");
    assert_eq!(list(&report, "rules", "how"), ["it uses MAX_OPEN_LOANS, which changes"]);
    assert_eq!(list(&report, "entry_points", "title"), ["POST /loans"]);

    let report = replace(&project, "src/main/java/library/loans/LoanController.java", "@Valid ", "");
    assert_eq!(list(&report["entry_points"][0], "guards_lost", "kind"), ["validation"; 3]);
}

fn effects_and_entry_points_that_come_and_go_are_named() {
    let project = Project::library();
    let edits = json!([
        { "unit": "OverdueReminders.remind", "code": "@Scheduled(cron = \"0 0 9 * * *\") public void daily() {}" },
        { "unit": "giveBack", "old": "/{id}", "code": "/{id}/return" },
        { "file": SERVICE, "old": "        return loan;", "code": "        members.delete(member);\n        return loan;" },
    ]);
    let report = propose(&project, edits);
    assert_eq!(list(&report, "entry_points", "title")[..2], ["POST /loans", "DELETE /loans/{id}/return"]);
    assert_eq!(list(&report, "entry_points", "presence"), ["kept", "moved", "removed", "added"]);
    assert_eq!(report["entry_points"][0]["effects_gained"], json!(["delete Member (members)"]));
    assert_eq!(report["unanalysed"], 3);
}

fn a_harmless_change_loses_nothing() {
    let project = analysed_library();
    let moved = "public void takeCopy() {\n    check();\n    copiesOnShelf--;\n}\n\nprivate void check() {
    if (copiesOnShelf==0) { throw new IllegalStateException(\"Every copy is on loan\"); }\n}";
    let edits = json!([{ "unit": "Book.takeCopy", "code": moved }, { "file": SERVICE, "old": "@Service", "code": "// Lends.\n@Service" }]);
    let report = propose(&project, edits);
    assert_eq!(report["faults"], json!([]));
    for flow in report["entry_points"].as_array().unwrap() {
        assert!(
            ["guards_lost", "guards_gained", "effects_lost", "effects_gained"]
                .iter()
                .all(|list| flow[list] == json!([])),
            "{flow}"
        );
    }
    assert_has(&report["diff"].to_string(), r#""+    private void check() {""#);
}

fn broken_calls_in_java_are_flagged() {
    let project = Project::library();
    let (call, book) = ("book.takeCopy();", "src/main/java/library/catalog/Book.java");
    for (file, old, code, expected) in [
        (SERVICE, call, "book.reserve();", &["missing DefaultLoanService.java:37 reserve"][..]),
        (
            SERVICE,
            call,
            "book.take(); save();",
            &["missing DefaultLoanService.java:37 take", "missing DefaultLoanService.java:37 save"],
        ),
        (SERVICE, call, "reserve(book);", &["missing DefaultLoanService.java:37 reserve"]),
        (SERVICE, call, "loans.findByNickname(1);", &["missing DefaultLoanService.java:37 findByNickname?"]),
        (SERVICE, call, "book.takeCopy(2);", &["misfit DefaultLoanService.java:37 takeCopy"]),
        (SERVICE, call, "checkStanding(book);", &["misfit DefaultLoanService.java:37 checkStanding?"]),
        (SERVICE, call, "new Loan(member);", &["misfit DefaultLoanService.java:37 Loan"]),
        (SERVICE, call, "book.takeCopy(;", &["syntax DefaultLoanService.java:37"]),
        (SERVICE, call, "loans.flush(); book.hashCode(); String.valueOf(loans.count()).strip();", &[]),
        (book, "takeCopy()", "takeCopy(int copies)", &["misfit DefaultLoanService.java:37 takeCopy"]),
        (book, "takeCopy()", "lendCopy()", &["missing DefaultLoanService.java:37 takeCopy"]),
        (
            "src/main/java/library/loans/LoanRepository.java",
            "countByMember",
            "countOf",
            &["missing DefaultLoanService.java:55 countByMember"],
        ),
        ("pom.xml", "</project>", "</projec>", &["syntax pom.xml:30"]),
    ] {
        assert_eq!(faults(&replace(&project, file, old, code)), expected, "{code}");
    }
}

fn broken_calls_in_python_are_flagged() {
    let cart = "class Cart:\n    def add(self, item, *, count=1): pass\ndef total(cart): pass\n";
    let main = "import cart\nfrom cart import Cart, total\ndef main(extra):\n    total(Cart())\n    Cart().add(1, count=2)\n    pass\n";
    let project = Project::new(&[("cart.py", cart), ("main.py", main)]);
    for (file, old, code, expected) in [
        ("main.py", "pass", "Cart().remove_all()", &["missing main.py:6 remove_all?"][..]),
        ("main.py", "pass", "cart.subtotal()", &["missing main.py:6 subtotal?"]),
        ("main.py", "pass", "subtotal()", &["missing main.py:6 subtotal?"]),
        ("main.py", "pass", "Cart().add(1, 2)", &["misfit main.py:6 add?"]),
        (
            "main.py",
            "pass",
            "print(len(sorted(extra.anything())), divmod(1, 2)); total(*extra); Cart.add(Cart(), 1)",
            &[],
        ),
        ("main.py", "Cart, total", "Cart, total, tax", &["missing main.py:2 tax?"]),
        ("cart.py", "class Cart:", "class Cart:\n    def __init__(self): object.__init__(self)", &[]),
        ("cart.py", "class Cart:", "class Cart(Base):\n    def __init__(self): super().__init__(a=1)", &[]),
        (
            "cart.py",
            "class Cart:",
            "class Base(dict): pass\nclass Cart(dict):\n    made = Base\n    def __init__(self, a=1): self.made(); super().__init__(1, 2)",
            &[],
        ),
        ("cart.py", "count=1", "number=1", &["misfit main.py:5 add"]),
        ("cart.py", "def total", "def sum_of", &["missing main.py:2 total", "orphan main.py:4 total?"]),
        (
            "cart.py",
            "class Cart:",
            "class Cart:\n    def __init__(self, owner): pass",
            &["misfit main.py:4 Cart", "misfit main.py:5 Cart"],
        ),
    ] {
        assert_eq!(faults(&replace(&project, file, old, code)), expected, "{code}");
    }
}

fn broken_calls_in_other_languages_are_flagged() {
    let page = Project::new(&[("a.tsx", "function Own() { return null; }\nconst page = () => <p />;\n")]);
    assert_eq!(faults(&replace(&page, "a.tsx", "<p />", "<Own key='a'><p /></Own>")), [""; 0]);
    for (file, text) in [
        ("a.cs", "class A {\n  void Own(int a) {}\n  void Run() { this.Own(1); }\n}\n"),
        ("a.ts", "class A {\n  Own(a: number) {}\n  Run() { this.Own(1); }\n}\n"),
        ("a.go", "package a; type A struct{}\nfunc (a A) Own(b int) {}\nfunc (a A) Run() { a.Own(1) }\n"),
        ("a.rs", "struct A; impl A {\n  fn Own(&self, a: u8) {}\n  fn Run(&self) { self.Own(1); }\n}\n"),
    ] {
        let project = Project::new(&[(file, text)]);
        for (code, expected) in [(".Absent(1)", "missing"), (".Own(1, 2)", "misfit")] {
            let found = faults(&replace(&project, file, ".Own(1)", code));
            assert!(
                matches!(&found[..], [only] if only.starts_with(&format!("{expected} {file}:3"))),
                "{file}: {found:?}"
            );
        }
        assert_eq!(faults(&replace(&project, file, ".Own(1)", ".Own(2)")), [""; 0]);
    }
}

fn tests_are_found_by_their_calls_and_their_routes() {
    let app = "from flask import Flask\napp = Flask(__name__)\ndef tax(): return 1\ndef other(): return 2
@app.get('/orders/<id>/price')\ndef price(id): return tax()\n";
    let direct = "from app import *\ndef helper(): tax()\nclass TestTax:\n    def test_it(self): helper()\ndef test_other(): other()\n";
    let project = Project::new(&[
        ("app.py", app),
        ("tests/test_direct.py", direct),
        ("tests/test_http.py", "def test_get(client): client.get('/orders/1/price')\n"),
        ("tests/test_far.py", "def test_get(client): client.get('/users')\n"),
    ]);
    let expected = json!([
        { "file": "tests/test_direct.py", "class": "TestTax", "name": "test_it" },
        { "file": "tests/test_http.py", "class": null, "name": null },
    ]);
    assert_eq!(replace(&project, "app.py", "return 1", "return 3")["tests"], expected);
}

fn check_gives_the_same_report_for_git_and_fails_for_ci() {
    let project = analysed_library();
    project.commit_all();
    let check = |arguments: &[&str], code: i32| -> Value {
        let output = project.command(&[&["check", "--json"], arguments].concat()).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    };
    assert_eq!(check(&[], 0)["entry_points"], json!([]));
    let edits = json!([
        { "file": SERVICE, "lines": "55-57", "code": "" },
        { "file": "src/main/java/library/members/MemberRepository.java", "old": "{}", "code": "{ int count(int a); }" },
        { "file": "src/main/java/library/loans/OverdueReminders.java", "delete": true },
        { "file": "src/main/java/library/New.java", "code": "class New { void a() { new New().b(); } }\n" },
    ]);
    let proposed = propose(&project, edits);
    let diff: Vec<&str> = proposed["diff"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    project.write("../change.diff", diff.join("\n"));
    let mut reports = vec![check(&["--diff", "../change.diff"], 4)];
    project.run(&["apply", proposed["patch"].as_str().unwrap()]);
    reports.extend([check(&[], 4), check(&["--diff", "../change.diff"], 4)]);
    project.commit_all();
    reports.push(check(&["--base", "HEAD~1"], 4));
    for report in reports {
        assert_eq!(report["fails_on"], json!(["errors", "guards"]));
        for part in ["faults", "entry_points", "rules", "tests"] {
            assert_eq!(report[part], proposed[part], "{part}");
        }
    }
    check(&[], 0);
    check(&["--base", "HEAD~1", "--fail-on", "doubts"], 0);
    assert_eq!(
        check(&["--base", "HEAD~1", "--fail-on", "rules,entry-points"], 4)["fails_on"],
        json!(["entry-points", "rules"])
    );
}

const PAYING: &str = "from flask import Flask, abort, request
from rules import check
app = Flask(__name__)
@app.post('/pay/<id>')
def pay(id):
    if request.role != 'super user': abort(403)
    check(request.source)
    check(request.target)
";
const RULES: &str = "from flask import abort\nMAX = 100\ndef check(account):\n    if account.sum > MAX: abort(400)\n";

fn a_guard_is_followed_through_routes_values_and_calls() {
    let project = Project::new(&[("app.py", PAYING), ("rules.py", RULES)]);
    let flow = |file: &str, old: &str, code: &str| replace(&project, file, old, code)["entry_points"][0].take();
    let role = "')\ndef pay(id):\n    if request.role != 'super user': abort(403)";
    for (path, presence) in [("<key>", "kept"), ("<id>/", "moved")] {
        let changed = flow("app.py", &format!("<id>{role}"), &format!("{path}')\ndef pay(id):"));
        assert_eq!(
            (field(&changed, "presence"), list(&changed, "guards_lost", "start_line")),
            (presence.into(), vec!["6".into()])
        );
    }
    assert_eq!(list(&flow("app.py", "super user", "superuser"), "guards_lost", "start_line"), ["6"]);
    assert_eq!(list(&flow("rules.py", "100", "100000"), "guards_altered", "how"), ["it uses MAX, which changes"]);
    assert_eq!(list(&flow("rules.py", "MAX = 100", "MAX: int = 100"), "guards_altered", "how"), [""; 0]);
    let fewer = flow("app.py", "    check(request.target)\n", "");
    assert_eq!(list(&fewer, "guards_altered", "how"), ["the calls that lead to it go from 2 to 1"]);
}

fn what_is_deleted_and_still_used_is_an_error() {
    let project = Project::new(&[("app.py", PAYING), ("rules.py", RULES)]);
    let deleted = faults(&propose(&project, json!([{ "file": "rules.py", "delete": true }])));
    assert_eq!(deleted, ["missing app.py:2 check", "orphan app.py:7 check", "orphan app.py:8 check"]);
    let passed_on = json!([
        { "file": "rules.py", "code": "from library import check\n" },
        { "file": "chart/a.yaml", "code": "a: 1\n{{- if .Values.b }}\nb: [\n{{- end }}\n" },
    ]);
    assert!(faults(&propose(&project, passed_on)).iter().all(|fault| fault.ends_with('?')));
}

fn check_sees_renames_encodings_and_subfolders() {
    let project =
        Project::new(&[("service/app.py", PAYING), (".gitattributes", "*.py -diff\n"), ("other/a.py", "a = 1\n")]);
    let wide = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    project.write("service/rules.py", wide(RULES));
    project.commit_all();
    let check = |more: &[&str]| {
        let output = project.command(&[&["check", "--project", "service"], more].concat()).output().unwrap();
        format!(
            "{} {}{}",
            output.status.code().unwrap(),
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        )
    };
    project.write("service/rules.py", wide(&RULES.replace("abort(400)", "pass")));
    assert_has(&check(&[]), "loses guard: account.sum > MAX");
    project.write("service/.gitignore", "rules.py");
    assert_has(&check(&[]), "not indexed and so not checked: rules.py");
    project.git(&["checkout", "."]);
    project.write("service/.gitignore", "");
    project.git(&["mv", "service/rules.py", "service/moved.py"]);
    assert_has(&check(&[]), "4 The change since HEAD: 3 errors");
    project.git(&["reset", "-q", "--hard"]);

    project.write(".gitattributes", "");
    project.edit("service/app.py", "abort(403)", "pass");
    project.write("other/a.py", "a = 2\n");
    project.write("service/logo.png", [0u8; 9]);
    project.git(&["add", "."]);
    project.write("../change.diff", project.git(&["diff", "HEAD"]));
    assert_has(&check(&["--diff", "../change.diff"]), "4 The diff: 0 errors, 0 doubtful calls, 1 entry point losing");
}
