//! Tests of the real binary against a real, managed PostgreSQL. Each Markdown case under
//! `tests/specs` is a test of its own: `cargo test --test suite -- java/calls` runs some of them.

mod spec;
mod support;

use std::process::ExitCode;

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    let trials = spec::trials();
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    support::clean_up();
    conclusion.exit_code()
}
