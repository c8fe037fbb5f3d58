//! Checks the edges and gaps that trailing comments expect at their lines.

use serde_json::Value;

use crate::support::{Project, field};

/// Everything of these kinds must be listed. The others are checked only where they are.
const RUNNING_KINDS: &[&str] = &["call", "override", "di", "callback", "implicit", "gap"];
const OTHER_KINDS: &[&str] = &["reference", "write", "inherits", "implements", "overrides", "imports"];

/// An edge or a gap. In an expected one, the target's file and line are there only if it is pinned.
#[derive(Default)]
struct Site {
    file: String,
    line: String,
    kind: String,
    target: String,
    target_file: Option<String>,
    target_line: Option<String>,
    alternative: bool,
    /// Why a gap is one.
    reason: String,
}

pub fn faults(project: &Project, files: &[(&str, &str)]) -> Vec<String> {
    let expected: Vec<Site> = files.iter().flat_map(|(path, text)| expected_in(path, text)).collect();
    let mut found: Vec<Site> = project.export("edges").iter().map(edge).collect();
    found.extend(project.export("gaps").iter().map(gap));
    let units = project.export("units");

    let mut faults = Vec::new();
    for site in &expected {
        let namesakes: Vec<&Value> = units.iter().filter(|unit| unit["qualified_name"] == *site.target).collect();
        if site.kind != "gap" && site.target_file.is_none() && site.target_line.is_none() && namesakes.len() > 1 {
            let places = namesakes.iter().map(|unit| format!("@{}:{}", field(unit, "file"), unit["line"]));
            faults.push(site.fault("ambiguous") + "; pin it to one of " + &places.collect::<Vec<_>>().join(" "));
        } else if !found.iter().any(|other| site.accepts(other)) {
            faults.push(site.fault("missing"));
        }
    }
    for site in found.iter().filter(|site| RUNNING_KINDS.contains(&site.kind.as_str())) {
        if !expected.iter().any(|wanted| wanted.accepts(site)) {
            faults.push(site.fault("unexpected"));
        }
    }
    faults
}

fn expected_in(path: &str, text: &str) -> Vec<Site> {
    let mut sites = Vec::new();
    for (line, source) in (1..).zip(text.lines()) {
        let Some((_, comment)) = source.rsplit_once("//>").or_else(|| source.rsplit_once("#>")) else { continue };
        for item in comment.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let is_kind = |word: &&str| RUNNING_KINDS.contains(word) || OTHER_KINDS.contains(word);
            let (kind, rest) = item.split_once(' ').filter(|(word, _)| is_kind(word)).unwrap_or(("call", item));
            let (target, pin) = rest.trim_end_matches('?').split_once('@').unwrap_or((rest.trim_end_matches('?'), ""));
            let (target_file, target_line) = match pin.rsplit_once(':') {
                Some(both) => both,
                None if pin.parse::<u32>().is_ok() => ("", pin),
                None => (pin, ""),
            };
            let if_given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
            sites.push(Site {
                file: path.to_owned(),
                line: format!("{line}"),
                kind: kind.to_owned(),
                target: target.trim().to_owned(),
                target_file: if_given(target_file),
                target_line: if_given(target_line),
                alternative: rest.ends_with('?'),
                reason: String::new(),
            });
        }
    }
    sites
}

fn edge(record: &Value) -> Site {
    Site {
        file: field(record, "file"),
        line: field(record, "line"),
        kind: field(record, "via"),
        target: field(record, "to"),
        target_file: Some(field(record, "target_file")),
        target_line: Some(field(record, "target_line")),
        alternative: record["alternative"] == true,
        reason: String::new(),
    }
}

fn gap(record: &Value) -> Site {
    Site {
        file: field(record, "file"),
        line: field(record, "line"),
        kind: "gap".to_owned(),
        target: field(record, "name"),
        reason: format!(" ({})", field(record, "reason")),
        ..Site::default()
    }
}

impl Site {
    fn accepts(&self, found: &Site) -> bool {
        (&self.file, &self.line, &self.kind, &self.target) == (&found.file, &found.line, &found.kind, &found.target)
            && self.alternative == found.alternative
            && (self.target_file.is_none() || self.target_file == found.target_file)
            && (self.target_line.is_none() || self.target_line == found.target_line)
    }

    fn fault(&self, what: &str) -> String {
        let pin: Vec<&str> = [&self.target_file, &self.target_line].into_iter().flatten().map(String::as_str).collect();
        let pin = if pin.is_empty() { String::new() } else { format!("@{}", pin.join(":")) };
        let mark = if self.alternative { "?" } else { "" };
        format!("{}:{}: {what} {} {}{pin}{mark}{}", self.file, self.line, self.kind, self.target, self.reason)
    }
}
