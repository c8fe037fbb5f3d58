//! ASP.NET Core, and classic MVC and Web API.

mod controllers;
mod conventions;
mod minimal;
mod pages;
mod workers;

use super::code::Code;
use super::entry::Entry;

const FRAMEWORK: &str = "aspnet";

pub fn entries(code: &Code) -> Vec<Entry> {
    let mut entries = controllers::entries(code);
    entries.extend(pages::entries(code));
    entries.extend(minimal::API.entries(code));
    entries.extend(workers::entries(code));
    entries
}
