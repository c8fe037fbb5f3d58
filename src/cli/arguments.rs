//! The arguments that several commands share.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, value_parser};

pub fn flag(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
}

pub fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

pub fn project() -> Arg {
    option("project", "DIR", "The project's folder or name [default: the current folder]")
        .value_parser(value_parser!(PathBuf))
}

pub fn projects() -> Arg {
    project().action(ArgAction::Append).num_args(1..).help("A project's folder; there may be several")
}

/// Empty if it was not given.
pub fn word<'m>(matches: &'m ArgMatches, id: &str) -> &'m str {
    matches.get_one::<String>(id).map_or("", String::as_str)
}

pub fn words<'m>(matches: &'m ArgMatches, id: &str) -> impl Iterator<Item = &'m str> + use<'m> {
    matches.get_many::<String>(id).into_iter().flatten().map(String::as_str)
}

pub fn allow_edits() -> Arg {
    flag("allow-edits", "Offer the tools that patch the project's files and run its configured checks")
}
