//! Python's frameworks: FastAPI, Flask, click and Typer.

mod commands;
mod routes;

use super::Framework;
use super::code::Code;
use super::entry::Entry;

pub struct Python<'a> {
    code: &'a Code<'a>,
}

impl<'a> Python<'a> {
    pub fn new(code: &'a Code<'a>) -> Python<'a> {
        Python { code }
    }
}

impl Framework for Python<'_> {
    fn entries(&self) -> Vec<Entry> {
        let mut entries = routes::FASTAPI.entries(self.code);
        entries.extend(routes::FLASK.entries(self.code));
        entries.extend(commands::entries(self.code));
        entries
    }
}
