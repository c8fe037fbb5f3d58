//! Reads a Markdown file into cases.

use super::lists;

#[derive(Default)]
pub struct Case {
    pub title: String,
    /// Each is a name and a fence's text: a path, a list's kind, or a target.
    pub files: Vec<(String, String)>,
    pub lists: Vec<(String, String)>,
    pub traces: Vec<(String, String)>,
    pub flows: Vec<(String, String)>,
}

pub fn parse(markdown: &str) -> Result<Vec<Case>, String> {
    let mut cases: Vec<Case> = Vec::new();
    let mut lines = markdown.lines();
    while let Some(line) = lines.next() {
        if let Some(title) = line.strip_prefix("## ") {
            cases.push(Case { title: title.trim().to_owned(), ..Case::default() });
        } else if line.starts_with("```") {
            let info = line.trim_start_matches('`');
            let closing = &line[..line.len() - info.len()];
            let body = lines.by_ref().take_while(|line| line.trim_end() != closing);
            let body: String = body.map(|line| format!("{line}\n")).collect();
            // A fence that checked nothing, through a slip in its info string, would pass unnoticed.
            let case = cases.last_mut().ok_or(format!("the fence `{info}` comes before any `##` heading"))?;
            match info.trim().split_once(' ') {
                Some(("trace", target)) => case.traces.push((target.to_owned(), body)),
                Some(("flow", target)) => case.flows.push((target.to_owned(), body)),
                Some((_, path)) if case.files.iter().any(|(other, _)| other == path) => {
                    return Err(format!("`{}` has two files called {path}", case.title));
                }
                Some((_, path)) => case.files.push((path.to_owned(), body)),
                None if lists::KINDS.contains(&info.trim()) => case.lists.push((info.trim().to_owned(), body)),
                None => return Err(format!("in `{}`, the fence `{info}` is no file, list or trace", case.title)),
            }
        }
    }
    match cases.iter().find(|case| case.files.is_empty()) {
        Some(case) => Err(format!("`{}` has no source file", case.title)),
        None if cases.is_empty() => Err("there is no `##` heading".to_owned()),
        None => Ok(cases),
    }
}
