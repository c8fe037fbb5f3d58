//! The command line.

use std::io::Write;
use std::process::ExitCode;

use clap::{Arg, ArgAction, Command};

use crate::engine::export::Export;
use crate::engine::{Caller, Engine};
use crate::error::{Error, Result};

pub fn run() -> ExitCode {
    match dispatch() {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Output(error)) if error.kind() == std::io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}", error.explained());
            ExitCode::from(error.exit_code())
        }
    }
}

fn dispatch() -> Result<()> {
    let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue);
    let what = Arg::new("what").required(true).value_parser(Export::NAMED.map(|(name, _)| name));
    let matches = Command::new("callweave")
        .subcommand_required(true)
        .subcommand(Command::new("index").arg(Arg::new("project")).arg(flag("rebuild")).arg(flag("wait")))
        .subcommand(Command::new("export").arg(what).arg(Arg::new("project").long("project")))
        .subcommand(Command::new("db").arg(Arg::new("project")))
        .get_matches();
    crate::logging::start()?;
    let _ = rayon::ThreadPoolBuilder::new().stack_size(16 << 20).build_global();
    let Some((name, matches)) = matches.subcommand() else { return Ok(()) };
    let (engine, caller) = (Engine::new()?, Caller::default());
    let project = matches.get_one::<String>("project").map(String::as_str);
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    if name == "db" {
        engine.store.managed().map(|server| server.stop()).transpose()?;
    } else if name == "index" {
        let view = engine.index(&caller, project, matches.get_flag("rebuild"))?;
        writeln!(out, "{:?}", view.update).map_err(Error::Output)?;
    } else if let Some((_, what)) =
        Export::NAMED.iter().find(|(name, _)| matches.get_one::<String>("what").is_some_and(|what| what == name))
    {
        engine.open(&caller, project)?.export(*what, &mut out)?;
    }
    out.flush().map_err(Error::Output)
}
