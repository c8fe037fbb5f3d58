//! The user's commands, run alone and to decide whether a patch stays. They are Python programs here.

use std::fs;

use serde_json::{Value, json};

use crate::patches::propose;
use crate::protocol::Client;
use crate::provider::wait_until;
use crate::support::{Home, Project, assert_has, assert_lacks, failed, files_under, new_folder, succeeded};

tests![
    failing_tests_leave_every_byte_and_passing_ones_keep_the_patch,
    only_the_user_names_commands_and_no_name_becomes_an_option,
    a_check_is_stopped_at_its_limit_and_its_output_trimmed,
    long_tests_go_on_without_the_server,
    a_result_about_other_code_is_not_given,
    a_crash_during_the_tests_takes_the_patch_back,
];

const TEST: &str = "import unittest\nfrom price import price\nclass Price(unittest.TestCase):
    def test_it(self):\n        self.assertLess(price(), 5)\n";

/// A project whose home is its own, since that holds the checks. The database is the shared one.
fn shop(checks: &[&str]) -> Project {
    let files = [
        ("price.py", "def price():\r\n    return 1\r\n"),
        ("test_price.py", TEST),
        ("test_other.py", "def test_a(): pass\n"),
    ];
    Project::new(&[]).run(&["index"]);
    let project = Project::at(Home::new(), &files);
    fs::write(project.home.path.join("config.toml"), format!("database_url = {}", json!(Home::shared().url())))
        .unwrap();
    let tables = checks.iter().map(|check| format!("[[check]]\nproject = {}\n{check}\n", json!(project.root)));
    fs::write(project.home.path.join("checks.toml"), tables.collect::<String>()).unwrap();
    project
}

fn script(name: &str, code: &str) -> String {
    format!("name = '{name}'\ncommand = ['python3', '-c', {}]", json!(code))
}

fn raise_price(project: &Project, to: u32) -> String {
    propose(
        project,
        json!([{ "unit": "price.py:price", "old": "1", "code": to.to_string() }, { "file": "docs/new.md", "code": "New.\n" }]),
    )
}

/// The reply of a command whose checks must fail.
fn failure(project: &Project, arguments: &[&str]) -> Value {
    let output = project.command(&[arguments, &["--json"]].concat()).output().unwrap();
    assert_eq!(output.status.code(), Some(4), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn failing_tests_leave_every_byte_and_passing_ones_keep_the_patch() {
    let tests = "name = 'tests'\ncommand = ['python3', '-B', '-m', 'unittest']\naffected = ['python3', '-B', '-m', 'unittest', '{files}']";
    let project = shop(&[tests, &format!("{}\nlint = true", script("lint", "exit(3)"))]);
    let before = project.bytes();
    let reply = failure(&project, &["apply", &raise_price(&project, 9), "--test", "affected"]);
    assert_eq!((&reply["state"], &reply["runs"][0]["command"][4]), (&json!("rolled_back"), &json!("test_price.py")));
    assert_has(reply["runs"][0]["output"].as_str().unwrap(), "9 not less than 5");
    assert_eq!(project.bytes(), before);

    project.commit_all();
    let id = raise_price(&project, 2);
    assert_has(&failed(&mut project.command(&["run-checks", "--patch", &id]), 2), "is not applied");
    assert_has(&project.run(&["apply", &id, "--test", "all"]), "The tests pass.");
    assert_eq!(fs::read(project.root.join("price.py")).unwrap(), b"def price():\r\n    return 2\r\n");
    for scope in [["--patch", &id], ["--scope", "affected"]] {
        assert_has(&project.run(&[&["run-checks", "tests"], &scope[..]].concat()), "unittest test_price.py\n");
    }
    let runs = failure(&project, &["run-checks", "--scope", "affected"])["runs"].take();
    assert_eq!((&runs[0]["passed"], &runs[1]["ending"]), (&json!(true), &json!("exit code 3")));
    assert_has(runs[1]["remark"].as_str().unwrap(), "It ran for all");
}

fn only_the_user_names_commands_and_no_name_becomes_an_option() {
    let echo = "'python3', '-c', 'import os, sys; print(sys.argv[1:], os.environ.get(\"OPENAI_API_KEY\"))'";
    let project = shop(&[&format!(
        "name = 'echo'\ncommand = [{echo}, '$HOME; ls *']\naffected = [{echo}, '-k={{tests}}', '{{classes}}']"
    )]);
    let output = project.command(&["run-checks"]).env("OPENAI_API_KEY", "key").output().unwrap();
    assert_has(&String::from_utf8(output.stdout).unwrap(), "['$HOME; ls *'] None");
    let apply = |id: String| project.run(&["apply", &id, "--test", "affected"]);
    assert_has(&apply(raise_price(&project, 2)), "['-k=test_price.py::Price::test_it', 'Price']");
    let odd = apply(propose(&project, json!([{ "file": "--exec/test_a.py", "code": TEST }])));
    assert_has(&odd, "a name is not safe");
    assert_lacks(&odd, "-k=");

    let refusal = |arguments: Value| {
        failed(&mut project.command(&["call", "--allow-edits", "run_checks", &arguments.to_string()]), 2)
    };
    assert_has(&refusal(json!({ "command": "ls" })), "no argument `command`");
    assert_has(&refusal(json!({ "check": "ls" })), "Its checks are: echo.");
    let other = Project::at(
        project.home.clone(),
        &[("a.py", "a = 1\n"), ("checks.toml", "[[check]]\nname = 'a'\ncommand = ['ls']")],
    );
    let id = propose(&other, json!([{ "file": "a.py", "code": "" }]));
    assert_has(&failed(&mut other.command(&["apply", &id, "--test", "all"]), 2), "No test is configured");
    assert_eq!(fs::read(other.root.join("a.py")).unwrap(), b"a = 1\n");
    fs::write(project.home.path.join("checks.toml"), "[[check]]\nproject = '/a'\nname = 'a'\ncommand = 'make test'")
        .unwrap();
    assert_has(&refusal(json!({})), "checks.toml: line 4");
}

fn a_check_is_stopped_at_its_limit_and_its_output_trimmed() {
    // The child holds a lock for as long as it lives.
    let lock = new_folder().join("lock");
    let sleeper = format!(
        "import fcntl, os, time\nf = open({}, 'w'); fcntl.flock(f, fcntl.LOCK_EX); os.fork(); time.sleep(600)",
        json!(lock)
    );
    let project = shop(&[
        &format!("{}\ntimeout_seconds = 2", script("slow", &sleeper)),
        &script("loud", "print('\\x1b[31mfirst'); print('x\\n' * 3000000); print('last')"),
        "name = 'absent'\ncommand = ['no-such-program']",
    ]);
    let runs = failure(&project, &["run-checks"])["runs"].take();
    assert_eq!(runs[0]["ending"], "it was stopped at its time limit of 2 s");
    wait_until(|| fs::File::create(&lock).unwrap().try_lock().is_ok());
    let output = runs[1]["output"].as_str().unwrap();
    assert!(
        output.starts_with("first\n")
            && output.ends_with("last")
            && output.contains("bytes left out")
            && output.len() < 8000
    );
    assert_has(runs[2]["ending"].as_str().unwrap(), "could not be run");
}

fn long_tests_go_on_without_the_server() {
    let signal = new_folder().join("go");
    let project = shop(&[&script(
        "tests",
        &format!("import os, time\nwhile not os.path.exists({}): time.sleep(0.05)\nexit(1)", json!(signal)),
    )]);
    let (before, arguments) = (project.bytes(), json!({ "patch": raise_price(&project, 9), "test": "all" }));
    let ask = |tool: &str, arguments: &Value| {
        let mut command = project.command(&["serve", "--allow-edits"]);
        command.env("CALLWEAVE_WAIT_SECONDS", "1");
        let mut client = Client::start(command);
        let (text, _) = client.call(tool, arguments.clone());
        client.close();
        text
    };
    wait_until(|| {
        ask("apply_patch", &arguments).contains("still running") && project.root.join("docs/new.md").exists()
    });
    assert_has(&failed(&mut project.command(&["run-checks"]), 2), "under way");
    fs::write(signal, "").unwrap();
    wait_until(|| !project.root.join("docs").exists());
    assert_eq!(project.bytes(), before);
    wait_until(|| ask("apply_patch", &arguments).contains("an earlier call started"));
}

fn a_result_about_other_code_is_not_given() {
    let project = shop(&["name = 'tests'\ncommand = ['python3', '-B', '-m', 'unittest']"]);
    project.run(&["index"]);
    let mut impatient = project.command(&["call", "--allow-edits", "run_checks"]);
    assert_has(&succeeded(impatient.env("CALLWEAVE_WAIT_SECONDS", "0").output().unwrap()), "still running");
    wait_until(|| {
        files_under(&project.home.path.join("patches"), "json").iter().any(|path| path.ends_with("result.json"))
    });
    project.edit("price.py", "1", "9");
    assert_eq!(failure(&project, &["run-checks"])["passed"], false);
}

fn a_crash_during_the_tests_takes_the_patch_back() {
    let project = shop(&[&script("tests", "import os; os.kill(os.getppid(), 9)")]);
    let before = project.bytes();
    let message = failed(&mut project.command(&["apply", &raise_price(&project, 2), "--test", "all"]), 1);
    assert_has(&message, "was cut short, and has been taken out again");
    assert_eq!(project.bytes(), before);
}
