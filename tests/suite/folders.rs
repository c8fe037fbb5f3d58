//! Folders as users have them: repositories within repositories, links, and unusual names.

use crate::support::{Project, assert_has, column};

tests![
    the_files_are_those_that_git_would_track,
    a_folder_in_a_repository_follows_the_rules_above_it,
    a_submodule_is_read_and_a_nested_worktree_is_not,
    links_are_never_followed,
    names_may_have_spaces_and_any_script,
];

fn files(project: &Project) -> Vec<String> {
    column(&project.export("files"), "file")
}

fn with_empty_files(paths: &[&str]) -> Project {
    Project::new(&paths.iter().map(|&path| (path, "")).collect::<Vec<_>>())
}

fn the_files_are_those_that_git_would_track() {
    let project = with_empty_files(&[
        "a.py",
        "a_gen.py",
        "kept_gen.py",
        "top.py",
        "mine.py",
        "out/a.py",
        "out/kept_gen.py",
        "src/top.py",
        "src/b_gen.py",
        "src/local.py",
        "src/deep/er/drop.py",
        "lib/local.py",
        "lib/c_gen.py",
        "lib/with space.py",
    ]);
    project.git(&["init", "-q"]);
    project.write(".git/info/exclude", "mine.py\na.py\n");
    project.write(
        ".gitignore",
        b"\xef\xbb\xbf*_gen.py\r\n# caf\xe9\n!kept_gen.py\n/top.py\nout/\nsrc/**/drop.py\n!a.py\n",
    );
    project.write("src/.gitignore", "!b_gen.py\nlocal.py\n");
    project.write("lib/.gitignore", "with\\ space.py\n");
    let listed = project.git(&["ls-files", "--others", "--exclude-standard", "*.py"]);
    assert_eq!(files(&project), listed.lines().collect::<Vec<_>>());
    assert_eq!(files(&project), ["a.py", "kept_gen.py", "lib/local.py", "src/b_gen.py", "src/top.py"]);

    project.write(".ignore", "src/\n!top.py\n!.tools/\n");
    project.write(".tools/t.py", "");
    assert_eq!(files(&project), [".tools/t.py", "a.py", "kept_gen.py", "lib/local.py", "top.py"]);
}

fn a_folder_in_a_repository_follows_the_rules_above_it() {
    let outer = with_empty_files(&["app/a.py", "app/a_gen.py", "app/old/b.py"]);
    outer.write(".gitignore", "*_gen.py\n/app/old\n");
    let inner = Project { root: outer.root.join("app"), home: outer.home.clone() };
    assert_eq!(files(&inner), ["a.py", "a_gen.py", "old/b.py"]);
    outer.git(&["init", "-q"]);
    assert_eq!(files(&inner), ["a.py"]);
}

fn a_submodule_is_read_and_a_nested_worktree_is_not() {
    let library = Project::new(&[("shared.py", ""), ("shared_gen.py", ""), (".gitignore", "scratch.py\n")]);
    let project = Project::new(&[("app.py", ""), (".gitignore", "*_gen.py\n")]);
    library.commit_all();
    project.git(&["init", "-q"]);
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root.to_str().unwrap(), "lib"]);
    project.commit_all();
    project.write("lib/scratch.py", "");
    project.git(&["worktree", "add", "-q", "trees/feature"]);
    project.git(&["-C", "lib", "worktree", "add", "-q", "../trees/of-lib"]);
    assert_eq!(files(&project), ["app.py", "lib/shared.py", "lib/shared_gen.py"]);

    let worktree = Project { root: project.root.join("trees/feature"), home: project.home.clone() };
    worktree.write("mine.py", "");
    project.write(".git/info/exclude", "mine.py\n");
    assert_eq!(files(&worktree), ["app.py"]);
}

fn links_are_never_followed() {
    #[cfg(unix)]
    {
        let outside = Project::new(&[("private.py", "def private_thing(): pass\n")]);
        let project = Project::new(&[("src/a.py", "def own(): pass\n")]);
        for (target, link) in [
            ("..".into(), "src/up"),
            ("ring_b.py".into(), "ring_a.py"),
            ("ring_a.py".into(), "ring_b.py"),
            ("nowhere.py".into(), "dangling.py"),
            ("src/a.py".into(), "alias.py"),
            (outside.root.join("private.py"), "file.py"),
            (outside.root.clone(), "folder"),
        ] {
            std::os::unix::fs::symlink::<std::path::PathBuf, _>(target, project.root.join(link)).unwrap();
        }
        for pipe in ["pipe.py", ".gitignore"] {
            nix::unistd::mkfifo(&project.root.join(pipe), nix::sys::stat::Mode::S_IRWXU).unwrap();
        }
        assert_eq!(column(&project.export("units"), "name"), ["a.py", "own"]);
        assert_eq!(files(&project), ["file.py", "folder", "pipe.py", "src/a.py"]);
        assert_has(&project.run(&["search", "private_thing", "--retriever", "exact"]), "Nothing");

        // The project itself may be reached through one.
        let link = outside.root.join("shortcut");
        std::os::unix::fs::symlink(&project.root, &link).unwrap();
        assert_has(&outside.run(&["index", link.to_str().unwrap()]), "up to date");
    }
}

fn names_may_have_spaces_and_any_script() {
    let outer = Project::new(&[]);
    let project = Project { root: outer.root.join("мой проект (копия) [1]"), home: outer.home.clone() };
    let paths = ["-dash.py", "my folder/it's 100%.py", "注文/支払い.py", "🙂/e\u{301}.py"];
    for (number, path) in paths.iter().enumerate() {
        project.write(path, format!("def function_{number}(): pass\n"));
    }
    project.write(".gitignore", "/除外/\n");
    project.write("除外/a.py", "");
    assert_eq!(files(&project), paths);
    for (number, path) in paths.iter().enumerate() {
        assert_has(&project.run(&["symbol", "--", &format!("{path}:1")]), &format!("def function_{number}"));
        assert_eq!(project.json(&["search", &format!("function_{number}")])["hits"][0]["file"], *path);
    }

    #[cfg(target_os = "linux")]
    {
        let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9.py");
        std::fs::write(project.root.join(name), "").unwrap();
        assert_has(&project.run(&["status"]), "its name is not Unicode");
    }
}
