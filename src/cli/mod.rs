//! The command line: one command for each tool, and those that serve, export and manage.

mod database;
mod jobs;
mod progress_bar;
mod tool_commands;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::engine::export::Export;
use crate::engine::{Caller, DETACHED_COMMAND, EMBEDDING_COMMAND, Engine};
use crate::error::{Error, Result, catching_panic};
use crate::tools::{self, Length};

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let matches = command().get_matches();
    match catching_panic(|| dispatch(&matches)).unwrap_or_else(|message| Err(Error::Internal(message))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            // There is nowhere left to report a failure to write this.
            let _ = writeln!(io::stderr(), "{}", error.explained());
            ExitCode::from(error.exit_code())
        }
    }
}

fn command() -> Command {
    let flag = |name: &'static str, help: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let project = Arg::new("project").long("project").value_name("DIR").value_parser(value_parser!(PathBuf));
    let project = project.help("The project's folder or name [default: the current folder]");
    let serve = Command::new("serve").about("Speak MCP on stdio").arg(project.clone().action(ArgAction::Append));
    let call = Command::new("call")
        .about("Call any tool as an agent would, with its replies in pages")
        .arg(Arg::new("tool").required(true))
        .arg(Arg::new("arguments").default_value("{}").help("A JSON object, or - to read one from stdin"))
        .arg(project.clone());
    let export = Command::new("export")
        .about("Print the index as JSON Lines")
        .arg(Arg::new("what").required(true).value_parser(Export::NAMED.map(|(name, _)| name)))
        .arg(project.clone());
    let database = Command::new("db")
        .about("Show the database, or stop the private server")
        .arg(Arg::new("action").required(true).value_parser(["status", "stop"]));
    let forget = Command::new("forget")
        .about("Delete all that is stored about a project")
        .arg(project.clone())
        .arg(flag("analyses", "Delete its analyses too"));
    let detached =
        Command::new(DETACHED_COMMAND).hide(true).arg(project.long(None).required(true)).arg(flag("rebuild", ""));
    let embedder =
        Command::new(EMBEDDING_COMMAND).hide(true).arg(Arg::new("id").required(true).value_parser(value_parser!(i32)));
    Command::new("callweave")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand(serve)
        .subcommands(tools::ALL.iter().map(tool_commands::command))
        .mut_subcommand(jobs::ANALYZE, jobs::with_job_arguments)
        .subcommands([call, export, jobs::worker_command(), database, forget, detached, embedder])
}

fn dispatch(matches: &ArgMatches) -> Result<()> {
    crate::logging::start()?;
    let Some((name, matches)) = matches.subcommand() else { return Ok(()) };
    // A tool's command takes `project` as text, with its other arguments.
    let projects: Vec<PathBuf> =
        matches.try_get_many("project").ok().flatten().into_iter().flatten().cloned().collect();
    if name == "serve" {
        return crate::serve::stdio(projects);
    }
    let engine = Engine::new()?;
    let caller = Caller { projects, is_agent: name == "call", ..Caller::default() };
    let word = |id: &str| matches.get_one::<String>(id).map_or("", String::as_str);
    let mut out = BufWriter::new(io::stdout().lock());
    let text = match name {
        DETACHED_COMMAND => return engine.index_detached(&caller.projects[0], matches.get_flag("rebuild")),
        EMBEDDING_COMMAND => return engine.embed_detached(matches.get_one("id").copied().unwrap_or_default()),
        "export" => {
            let view = progress_bar::showing(&caller.progress, || engine.open(&caller, None))?;
            for (_, what) in Export::NAMED.into_iter().filter(|(name, _)| *name == word("what")) {
                view.export(what, &mut out)?;
            }
            return out.flush().map_err(Error::Output);
        }
        "db" if word("action") == "stop" => database::stop(&engine)?,
        "db" => database::status(&engine)?,
        jobs::ANALYZE if jobs::is_job(matches) => jobs::analyze(&engine, &caller, matches)?,
        crate::jobs::WORKER_COMMAND => jobs::work(&engine, matches)?,
        "forget" => format!("Forgot {}.", engine.forget(&caller, matches.get_flag("analyses"))?.root),
        "call" => {
            let tool = tools::named(word("tool"))?;
            tool.call(&engine, &caller, tool_commands::json_object(word("arguments"))?, Length::Paged)?
        }
        _ => {
            let tool = tools::ALL.iter().find(|tool| tool.command == name).map_or_else(|| tools::named(name), Ok)?;
            let arguments = tool_commands::arguments(tool, matches)?;
            progress_bar::showing(&caller.progress, || tool.call(&engine, &caller, arguments, Length::Whole))?
        }
    };
    writeln!(out, "{text}").and_then(|()| out.flush()).map_err(Error::Output)
}
