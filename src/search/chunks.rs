//! Cuts a file into the pieces that are searched: a function, a type without its methods, the rest
//! of a module, or a section of a document.

use crate::model::index::UnitKind;
use crate::model::stored::PlacedUnit;

const MAX_SECTION_LINES: u32 = 60;

pub struct Chunk<'a> {
    /// `None` for a section of a file that is not code.
    pub unit: Option<&'a PlacedUnit>,
    pub title: &'a str,
    pub first_line: u32,
    pub last_line: u32,
    pub text: String,
}

/// `units` are those of the file, parents first.
pub fn chunks<'a>(text: &'a str, units: &'a [PlacedUnit], is_prose: bool) -> Vec<Chunk<'a>> {
    if units.is_empty() { sections(text, is_prose) } else { of_code(text, units) }
}

fn of_code<'a>(text: &str, units: &'a [PlacedUnit]) -> Vec<Chunk<'a>> {
    let lines: Vec<&str> = text.lines().collect();
    let mut owners = vec![0; lines.len()];
    let mut chunks = Vec::new();
    let is_chunk = |kind: UnitKind| kind.is_callable() || kind.is_type() || kind == UnitKind::Module;
    for unit in units.iter().filter(|unit| is_chunk(unit.kind) && !unit.is_implicit) {
        let (first_line, last_line) = (unit.first_line(), unit.end_line);
        let span = (first_line as usize).saturating_sub(1)..(last_line as usize).min(lines.len());
        owners.get_mut(span).unwrap_or_default().fill(chunks.len());
        let title = if unit.kind == UnitKind::Module { "" } else { &unit.qualified_name };
        chunks.push(Chunk { unit: Some(unit), title, first_line, last_line, text: String::new() });
    }
    for (line, owner) in lines.into_iter().zip(owners) {
        if let Some(chunk) = chunks.get_mut(owner) {
            chunk.text.extend([line.trim_start(), "\n"]);
        }
    }
    chunks
}

fn sections(text: &str, is_prose: bool) -> Vec<Chunk<'_>> {
    let mut sections: Vec<Chunk> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let heading = (is_prose && line.starts_with('#')).then(|| line.trim_start_matches('#').trim());
        match sections.last_mut() {
            Some(last) if heading.is_none() && number - last.first_line < MAX_SECTION_LINES => {
                last.text.extend(["\n", line]);
                last.last_line = number;
            }
            last => {
                let title = heading.or(last.map(|last| last.title)).unwrap_or_default();
                sections.push(Chunk {
                    unit: None,
                    title,
                    first_line: number,
                    last_line: number,
                    text: line.to_owned(),
                });
            }
        }
    }
    sections
}
