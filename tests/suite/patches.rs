//! Patches written, refused, undone and mended.

use std::fs;

use serde_json::{Value, json};

use crate::protocol::Client;
use crate::provider::wait_until;
use crate::support::{Project, assert_has, assert_lacks, failed, new_folder};

tests![
    the_tools_exist_only_with_the_flag,
    a_patch_is_applied_and_undone_whole,
    encodings_line_ends_and_modes_are_kept,
    a_diff_applies_by_its_text_whatever_it_counts,
    all_that_a_diff_says_is_done_or_it_is_refused,
    a_changed_file_stops_all_of_a_patch,
    nothing_is_written_outside_or_in_hidden_places,
    wrong_edits_are_named,
    a_crash_is_mended_and_spares_what_the_user_changed,
];

pub fn propose(project: &Project, edits: Value) -> String {
    project.json(&["propose", "--edits", &edits.to_string()])["patch"].as_str().unwrap().to_owned()
}

fn refusal(project: &Project, edits: Value) -> String {
    failed(&mut project.command(&["propose", "--edits", &edits.to_string()]), 2)
}

fn read(project: &Project, path: &str) -> String {
    fs::read_to_string(project.root.join(path)).unwrap()
}

fn the_tools_exist_only_with_the_flag() {
    let project = Project::new(&[("a.py", "def f():\n    return 1\n")]);
    let edits = json!({ "edits": [{ "unit": "f", "code": "def f():\n    return 2" }] });
    assert_has(&project.refusal("propose_patch", edits.clone()), "--allow-edits");
    let tools = |client: &mut Client| client.request("tools/list", json!({}))["tools"].to_string();
    let mut plain = Client::start(project.command(&["serve"]));
    for name in ["propose_patch", "apply_patch", "run_checks"] {
        assert_lacks(&tools(&mut plain), name);
    }
    let mut client = Client::start(project.command(&["serve", "--allow-edits"]));
    assert_eq!(tools(&mut client).matches(r#""destructiveHint":true"#).count(), 2);
    let other = Project::new(&[]);
    for folder in [&other.root, project.root.parent().unwrap()] {
        let elsewhere = json!({ "project": folder, "edits": [{ "file": "b.py", "code": "b = 1" }] });
        assert_has(&client.call("propose_patch", elsewhere).0, "not a folder that this server was started for");
    }
    let report = client.ask("propose_patch", edits);
    // Some clients start a new server for each call.
    let mut next = Client::start(project.command(&["serve", "--allow-edits"]));
    assert_has(&next.ask("apply_patch", json!({ "patch": report.split(' ').nth(1) })), "No test was run.");
    assert_has(&client.ask("get_symbol", json!({ "target": "f" })), "return 2");
}

fn a_patch_is_applied_and_undone_whole() {
    let class = "class A:\n    @staticmethod\n    def f():\n        return 1\n\n    def g(self):\n        return 2\n";
    let project = Project::new(&[("a.py", class), ("old.py", "x = 1\n"), ("page.html", "<p>private</p>\n<p>b</p>")]);
    let before = project.bytes();
    let edits = json!([
        { "unit": "A.f", "code": "def f(self):\n    one = 1\n\n    return one\n" },
        { "unit": "A.g", "old": "2", "code": "3" },
        { "file": "old.py", "delete": true },
        { "file": "new/deep/b.py", "code": "y = 2\n" },
        { "file": "page.html", "lines": "2", "code": "<p>c</p>\n" },
    ]);
    assert_lacks(&project.run(&["propose", "--edits", &edits.to_string()]), "private");
    let id = propose(&project, edits);
    assert_eq!(project.bytes(), before);
    assert_has(&failed(&mut project.command(&["apply", &id, "--undo"]), 2), "is not applied");
    for _ in 0..2 {
        assert_eq!(project.json(&["apply", &id])["state"], "applied");
        assert_eq!(
            read(&project, "a.py"),
            "class A:\n    def f(self):\n        one = 1\n\n        return one\n\n    def g(self):\n        return 3\n"
        );
        assert_eq!(
            [read(&project, "new/deep/b.py"), read(&project, "page.html")],
            ["y = 2\n", "<p>private</p>\n<p>c</p>"]
        );
        assert!(!project.root.join("old.py").exists());
        assert_eq!(project.json(&["apply", &id])["state"], "applied_already");
        assert_eq!(project.json(&["apply", &id, "--undo"])["state"], "undone");
        assert_eq!(project.bytes(), before);
    }
    assert_has(&failed(&mut Project::new(&[]).command(&["apply", &id]), 2), "has no patch");
    assert_has(&failed(&mut project.command(&["apply", "../../a"]), 2), "has no patch");
}

fn encodings_line_ends_and_modes_are_kept() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let files: [(&str, Vec<u8>, Vec<u8>); 5] = [
        ("mixed.py", b"a = 1\r\nb = 2\r\nc = 3\nd = 4".into(), "a = 1\r\nb = 'é'\r\ne = 5\r\nc = 3\nd = 4".into()),
        ("marked.py", "\u{feff}b = 2\n".into(), "\u{feff}b = 'é'\ne = 5\n".into()),
        ("wide.py", utf16("\u{feff}b = 2\r\n"), utf16("\u{feff}b = 'é'\r\ne = 5\r\n")),
        (
            "latin.py",
            b"# coding: latin-1\n# \xfc\nb = 2\n".into(),
            b"# coding: latin-1\n# \xfc\nb = '\xe9'\ne = 5\n".into(),
        ),
        ("mac.py", b"a = 1\rb = 2\r".into(), "a = 1\rb = 'é'\re = 5\r".into()),
    ];
    let project = Project::new(&[]);
    files.iter().for_each(|(path, bytes, _)| project.write(path, bytes));
    #[cfg(unix)]
    fs::set_permissions(project.root.join("mixed.py"), std::os::unix::fs::PermissionsExt::from_mode(0o750)).unwrap();
    let (before, mode) = (project.bytes(), project.root.join("mixed.py").metadata().unwrap().permissions());
    let id = propose(
        &project,
        files.iter().map(|(path, ..)| json!({ "file": path, "old": "b = 2", "code": "b = 'é'\ne = 5" })).collect(),
    );
    project.run(&["apply", &id]);
    for (path, _, expected) in &files {
        assert_eq!(&fs::read(project.root.join(path)).unwrap(), expected, "{path}");
    }
    assert_eq!(project.root.join("mixed.py").metadata().unwrap().permissions(), mode);
    project.run(&["apply", &id, "--undo"]);
    let deletion = propose(&project, json!([{ "file": "mixed.py", "delete": true }]));
    project.run(&["apply", &deletion]);
    project.run(&["apply", &deletion, "--undo"]);
    assert_eq!(project.bytes(), before);
    assert_has(&refusal(&project, json!([{ "file": "latin.py", "old": "2", "code": "'語'" }])), "which has no `語`");
}

fn a_diff_applies_by_its_text_whatever_it_counts() {
    let project = Project::new(&[("a.py", "a = 1\r\n\r\nb = 2\r\nc = 3\r\nb = 2\r\n"), ("from.py", "x = 1\r\n")]);
    let head = "--- a/a.py\n+++ b/a.py\n";
    for (hunk, cause) in [
        ("@@ -1 +1 @@\n-z = 1\n+a = 2\n", "the file has no line `z = 1`"),
        ("@@ -1 +1 @@\n-b = 2\n+b = 5\n", "fits several places"),
        ("@@ -1 +1 @@\na = 1\n+b = 5\n", "is in no hunk"),
    ] {
        assert_has(&failed(&mut project.command(&["propose", "--diff", &format!("{head}{hunk}")]), 2), cause);
    }
    let rename = "diff --git a/from.py b/to.py\nrename from from.py\nrename to to.py\n";
    let diff = format!("{head}@@ -40,9 +40,1 @@\n a = 1\n\n-b = 2\n+b = 7\n@@ -5 +5 @@\n-b = 2\n+b = 8\n{rename}");
    project.run(&["apply", project.json(&["propose", "--diff", &diff])["patch"].as_str().unwrap()]);
    assert_eq!(
        [read(&project, "a.py"), read(&project, "to.py")],
        ["a = 1\r\n\r\nb = 7\r\nc = 3\r\nb = 8\r\n", "x = 1\r\n"]
    );
    assert!(!project.root.join("from.py").exists());
}

fn all_that_a_diff_says_is_done_or_it_is_refused() {
    let project = Project::new(&[("a.py", "class A:\n    def f(self): pass\n"), ("b.py", "b = 1\n"), ("empty.py", "")]);
    let header = |path: &str, line: &str| format!("diff --git a/{path} b/{path}\n{line}\n");
    let content = |path: &str| format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n");
    let link = header("link", "new file mode 120000") + &content("link");
    assert_has(&failed(&mut project.command(&["propose", "--diff", &link]), 2), "changes only text");
    let diff = [
        "--- b.py\n+++ b_new.py\n@@ -1 +1 @@\n-b = 1\n+b = 2\n".to_owned(),
        header("new pkg/__init__.py", "new file mode 100644"),
        header("empty.py", "deleted file mode 100644"),
        header("run.sh", "new file mode 100755") + &content("run.sh"),
    ];
    project.run(&["apply", project.json(&["propose", "--diff", &diff.concat()])["patch"].as_str().unwrap()]);
    assert_eq!(
        Vec::from_iter(project.bytes().into_keys()),
        ["", "a.py", "b.py", "new pkg", "new pkg/__init__.py", "run.sh"]
    );
    assert_eq!(read(&project, "b.py"), "b = 2\n");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&project.bytes()["run.sh"].1) & 0o777, 0o755);

    project.run(&[
        "apply",
        &propose(&project, json!([{ "unit": "f", "code": "def f(self):\n    a = '''b\nc'''\n    return a" }])),
    ]);
    assert_eq!(read(&project, "a.py"), "class A:\n    def f(self):\n        a = '''b\nc'''\n        return a\n");
}

fn a_changed_file_stops_all_of_a_patch() {
    let project = Project::new(&[("a.py", "a = 1\n"), ("b.py", "b = 1\n")]);
    let id = propose(
        &project,
        ["a.py", "b.py", "c.py"].iter().map(|file| json!({ "file": file, "code": "z = 2\n" })).collect(),
    );
    let refuses = |arguments: &[&str], cause: &str| {
        let before = project.bytes();
        assert_has(&failed(&mut project.command(arguments), 2), cause);
        assert_eq!(project.bytes(), before);
    };
    project.write("b.py", "b = 1\r\n");
    project.write("c.py", "");
    refuses(&["apply", &id], "since the patch was proposed: b.py, c.py.");
    project.write("b.py", "b = 1\n");
    fs::remove_file(project.root.join("c.py")).unwrap();
    project.run(&["apply", &id]);
    project.write("c.py", "mine = 3\n");
    refuses(&["apply", &id, "--undo"], "since the patch was applied: c.py.");
}

fn nothing_is_written_outside_or_in_hidden_places() {
    let (project, outside) =
        (Project::new(&[("a.py", "a = 1\n"), ("sub/b.py", "b = 1\n"), (".env", "KEY=1\n")]), new_folder());
    project.commit_all();
    let absolute = outside.join("x.py").display().to_string();
    for path in [
        "../x.py",
        "sub/../../x.py",
        &absolute,
        "..\\x.py",
        "C:x.py",
        ".git/config",
        ".GIT/x",
        "sub/.git/x",
        ".env",
        "a.py/x",
        "sub",
        "",
    ] {
        assert_has(&refusal(&project, json!([{ "file": path, "code": "x" }])), "may not write");
        let diff = format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n");
        assert_has(&failed(&mut project.command(&["propose", "--diff", &diff]), 2), "may not write");
    }
    #[cfg(unix)]
    {
        let id = propose(&project, json!([{ "file": "a.py", "code": "" }, { "file": "later/x.py", "code": "x" }]));
        std::os::unix::fs::symlink(&outside, project.root.join("later")).unwrap();
        std::os::unix::fs::symlink(outside.join("y.py"), project.root.join("link.py")).unwrap();
        assert_has(&failed(&mut project.command(&["apply", &id]), 2), "through a link");
        assert_has(&refusal(&project, json!([{ "file": "link.py", "code": "x" }])), "through a link");
        assert_eq!(read(&project, "a.py"), "a = 1\n");
    }
    assert_eq!(outside.read_dir().unwrap().count(), 0);
}

fn wrong_edits_are_named() {
    let project = Project::new(&[("a.js", "function a() { return 1; } function b() { return 1; }\nlet c;\n")]);
    project.write("logo.png", [0u8; 64]);
    for (edits, cause) in [
        (json!([{ "file": "a.js" }]), "edits[0]: Give `code`"),
        (json!([{ "code": "" }]), "either `unit` or `file`"),
        (json!([{ "file": "a.js", "cod": "" }]), "unknown field `cod`"),
        (json!([{ "file": "a.js", "lines": "2-1", "code": "" }]), "must be like 10"),
        (json!([{ "file": "a.js", "lines": "3", "code": "" }]), "only 2 lines"),
        (json!([{ "file": "a.js", "old": "return 1", "code": "" }]), "more than once"),
        (json!([{ "file": "a.js", "old": "", "code": "x" }]), "more than once"),
        (json!([{ "file": "a.js", "old": "none", "code": "" }]), "is not there"),
        (json!([{ "file": "b.js", "old": "a", "code": "" }]), "no file b.js"),
        (json!([{ "unit": "b", "code": "" }]), "no lines of its own"),
        (
            json!([{ "file": "a.js", "lines": "1-2", "code": "" }, { "file": "a.js", "old": "let", "code": "var" }]),
            "overlap",
        ),
        (json!([{ "file": "a.js", "old": "let", "code": "let" }]), "changes nothing"),
        (json!([{ "file": "logo.png", "code": "x" }]), "it is binary"),
        (json!([{ "file": "d", "code": "x" }, { "file": "d/e.js", "code": "x" }]), "as a file and as a folder"),
    ] {
        assert_has(&refusal(&project, edits), cause);
    }
}

fn a_crash_is_mended_and_spares_what_the_user_changed() {
    let project = Project::new(&[]);
    let paths: Vec<String> = (0..300).map(|number| format!("m{number:03}.py")).collect();
    paths.iter().for_each(|path| project.write(path, "a = 1\n"));
    let edits =
        paths.iter().map(String::as_str).chain(["a/new.py"]).map(|path| json!({ "file": path, "code": "a = 2\n" }));
    let id = propose(&project, edits.collect());
    let mut expected = project.bytes();
    // The kill comes too late if all is written by then.
    wait_until(|| {
        let mut applying = project.command(&["apply", &id]).stdout(std::process::Stdio::null()).spawn().unwrap();
        while read(&project, &paths[1]) == "a = 1\n" && applying.try_wait().unwrap().is_none() {}
        let _ = (applying.kill(), applying.wait());
        let is_midway = read(&project, &paths[299]) == "a = 1\n";
        if !is_midway {
            project.command(&["apply", &id, "--undo"]).output().unwrap();
        }
        is_midway
    });
    assert_eq!(read(&project, "a/new.py"), "a = 2\n");
    project.write(&paths[0], "mine = 3\n");
    expected.get_mut(&paths[0]).unwrap().0 = b"mine = 3\n".into();

    let status = project.run(&["status"]);
    assert_has(&status, &format!("Patch {id} was cut short"));
    assert_has(&status, "m000.py was changed meanwhile, and is left as it is.");
    assert_eq!(project.bytes(), expected);
    assert_lacks(&project.run(&["status"]), "cut short");
}
