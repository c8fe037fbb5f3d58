//! The private server, and a given one.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;

use crate::support::{Home, Project, assert_has, assert_lacks, failed, new_folder, succeeded};

tests![
    four_first_starts_at_once_then_stop_and_restart,
    a_failed_download_says_what_to_do,
    a_given_server_is_used_and_a_newer_one_refused,
    a_server_that_cannot_be_reached_is_named_without_its_password,
    old_texts_are_collected_and_forget_removes_the_rest,
    an_impatient_call_leaves_the_indexer_running,
];

const FILES: &[(&str, &str)] = &[("A.java", "class A { void f() {} }")];

fn four_first_starts_at_once_then_stop_and_restart() {
    // The path is too long for a socket, and has characters that need quoting.
    let home = Home::at(new_folder().join("a user's home, ".repeat(6) + "really"));
    let project = Project::at(home, FILES);
    assert_has(&project.run(&["db", "status"]), "not set up");
    let start =
        |_| project.command(&["export", "units"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for child in (0..4).map(start).collect::<Vec<_>>() {
        assert_eq!(succeeded(child.wait_with_output().unwrap()).lines().count(), 3);
    }
    assert_eq!(project.home.sql("SELECT count(*) FROM units"), "3");
    assert_eq!(project.home.sql("SELECT '[1,2]'::vector"), "[1,2]");

    assert_has(&project.run(&["db", "stop"]), "Stopped");
    assert_has(&project.run(&["db", "status"]), "is stopped");
    assert_has(&project.run(&["db", "stop"]), "not running");
    assert_has(&project.run(&["index"]), "up to date");
}

fn a_failed_download_says_what_to_do() {
    let mirror = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/empty", mirror.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in mirror.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
    });
    let project = Project::at(Home::new(), FILES);
    let mut index = project.command(&["index"]);
    index.env_remove("CALLWEAVE_DOWNLOADS").env("CALLWEAVE_CONDA_CHANNEL", address).env("NO_PROXY", "127.0.0.1");
    let message = failed(&mut index, 3);
    for part in ["could not be downloaded", "404", "CALLWEAVE_DATABASE_URL"] {
        assert_has(&message, part);
    }
}

fn a_given_server_is_used_and_a_newer_one_refused() {
    let host = Project::at(Home::new(), FILES);
    host.run(&["index"]);
    let guest = Project::at(Home::new(), FILES);
    let index = || {
        let mut command = guest.command(&["index", "--rebuild"]);
        command.env("CALLWEAVE_DATABASE_URL", host.home.url());
        command
    };
    succeeded(index().output().unwrap());
    assert_eq!(host.home.sql("SELECT count(*), (SELECT count(*) FROM texts) FROM projects"), "2|1");
    assert_has(&guest.run(&["db", "status"]), "not set up");

    let mut index = index();
    host.home.sql("UPDATE _sqlx_migrations SET version = version + 9000");
    assert_has(&failed(&mut index, 3), "written by a newer callweave");
}

fn a_server_that_cannot_be_reached_is_named_without_its_password() {
    let project = Project::new(FILES);
    let url = format!("postgres:///library?host={}&user=someone&password=hunter2", new_folder().display());
    let message = failed(project.command(&["index"]).env("CALLWEAVE_DATABASE_URL", url), 3);
    assert_has(&message, "Cannot connect to the database");
    assert_lacks(&message, "hunter2");
}

fn old_texts_are_collected_and_forget_removes_the_rest() {
    let project = Project::at(Home::new(), FILES);
    let counts =
        || project.home.sql("SELECT count(*), (SELECT count(*) FROM facts), (SELECT count(*) FROM units) FROM texts");
    project.run(&["index"]);
    project.edit("A.java", "f()", "g()");
    project.run(&["index"]);
    assert_eq!(counts(), "2|2|3");
    project.run(&["index", "--rebuild"]);
    assert_eq!(counts(), "1|1|3");
    assert_has(&project.run(&["forget"]), "Forgot");
    assert_eq!(counts(), "0|0|0");
    assert_has(&failed(&mut project.command(&["forget"]), 2), "has not been indexed");
}

fn an_impatient_call_leaves_the_indexer_running() {
    let project = Project::at(Home::new(), FILES);
    let reply =
        succeeded(project.command(&["call", "get_status"]).env("CALLWEAVE_WAIT_SECONDS", "0").output().unwrap());
    assert_has(&reply, "Indexing is under way");

    // `db status` starts and indexes nothing, so only the detached process can get this far.
    let is_indexed =
        || project.run(&["db", "status"]).contains("Project") && project.home.sql("SELECT count(*) FROM units") == "3";
    let has_finished = (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        is_indexed()
    });
    assert!(has_finished);
    assert_has(&project.run(&["index"]), "up to date");
}
