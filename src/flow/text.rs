//! A flow as an indented outline, one line for each step.

use rustc_hash::FxHashMap;

use super::{Action, Direction, Flow, Status, Visit};
use crate::model::index::{EdgeKind, Gap, UnitId};

/// Writes places briefly: a file's whole path the first time, and then its name alone.
#[derive(Default)]
pub struct Places {
    /// The path that each file name stands for. Its namesakes are always written whole.
    paths: FxHashMap<String, String>,
}

impl Places {
    pub fn file<'p>(&mut self, path: &'p str) -> &'p str {
        let name = path.rsplit('/').next().unwrap_or(path);
        match self.paths.get(name) {
            Some(known) if known == path => return name,
            // From here on the name alone would be ambiguous.
            Some(_) => self.paths.insert(name.to_owned(), String::new()),
            None => self.paths.insert(name.to_owned(), path.to_owned()),
        };
        path
    }

    pub fn at(&mut self, path: &str, lines: &[u32]) -> String {
        format!("{}:{}", self.file(path), join_lines(lines))
    }
}

fn join_lines(lines: &[u32]) -> String {
    const SHOWN: usize = 6;
    let mut lines = lines.to_vec();
    lines.dedup();
    let shown: Vec<String> = lines.iter().take(SHOWN).map(u32::to_string).collect();
    shown.join(",") + if lines.len() > SHOWN { ",…" } else { "" }
}

impl Flow {
    /// `label` gives what to add to a unit's line, such as the route that it handles.
    pub fn outline(&self, label: &dyn Fn(UnitId) -> Option<String>) -> Vec<String> {
        let mut places = Places::default();
        let mut outline = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let lines = join_lines(&step.lines);
            let text = match &step.action {
                Action::Gap(gap) => format!("{lines}: {}", self.describe_gap(gap)),
                Action::Visit(visit) => {
                    let unit = &self.units[&visit.unit];
                    let named = format!("{}{}", unit.qualified_name, marks(visit, label(visit.unit)));
                    match (visit.via, self.options.direction) {
                        (None, _) => format!("{named}  {}", places.at(&unit.file, &[unit.line])),
                        (_, Direction::Up) => format!("{named}  {}", places.at(&unit.file, &step.lines)),
                        (Some(via), Direction::Down) => {
                            let arrow = if matches!(via, EdgeKind::Di | EdgeKind::Override) { "=> " } else { "" };
                            format!("{lines}: {arrow}{named}  {}", places.at(&unit.file, &[unit.line]))
                        }
                    }
                }
            };
            outline.push("  ".repeat(step.depth as usize) + &text);
        }
        outline
    }

    fn describe_gap(&self, gap: &Gap) -> String {
        let candidates = gap.candidates.iter().filter_map(|id| self.units.get(id));
        let names: Vec<&str> = candidates.map(|unit| unit.qualified_name.as_str()).collect();
        let guess = if names.is_empty() { String::new() } else { format!("; perhaps {}", names.join(" or ")) };
        format!("? {} [gap: {}{guess}]", gap.name, gap.reason.explanation())
    }
}

fn marks(visit: &Visit, label: Option<String>) -> String {
    let via = visit.via.filter(|&via| via != EdgeKind::Call).map(EdgeKind::word);
    let status = match visit.status {
        Status::Followed => None,
        Status::Replaced => Some("overridden"),
        Status::Cycle => Some("cycle"),
        Status::ShownAbove => Some("see above"),
        Status::ShownBelow => Some("see below"),
        Status::Cut => Some("depth limit"),
    };
    let marks: Vec<&str> =
        [via, visit.alternative.then_some("alternative"), label.as_deref(), status].into_iter().flatten().collect();
    if marks.is_empty() { String::new() } else { format!(" [{}]", marks.join(", ")) }
}
