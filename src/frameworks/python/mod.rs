//! Python's frameworks: FastAPI, Flask, click and Typer.

mod commands;
mod routes;

use super::code::Code;
use super::entry::Entry;

pub fn entries(code: &Code) -> Vec<Entry> {
    let mut entries = routes::FASTAPI.entries(code);
    entries.extend(routes::FLASK.entries(code));
    entries.extend(commands::entries(code));
    entries
}
