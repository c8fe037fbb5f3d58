//! Checks the fences that each hold a whole list, in any order.

use serde_json::Value;

use crate::support::{Project, field};

pub const KINDS: &[&str] = &["routes", "entries", "roots", "units", "labels"];

pub fn faults(project: &Project, kind: &str, expected: &str) -> Vec<String> {
    let expected: Vec<String> = expected.lines().map(tidy).filter(|line| !line.is_empty()).collect();
    let lists_modules = expected.iter().any(|line| line.starts_with("module "));
    let lines = |export: &str, is_wanted: &dyn Fn(&Value) -> bool, fields: &[&str]| -> Vec<String> {
        let records = project.export(export).into_iter().filter(is_wanted);
        records
            .map(|record| tidy(&fields.iter().map(|name| field(&record, name)).collect::<Vec<_>>().join(" ")))
            .collect()
    };
    let is_other_entry = |entry: &Value| entry["kind"] != "root" && entry["kind"] != "api_endpoint";
    let mut found = match kind {
        "routes" => lines("routes", &|_| true, &["method", "path", "qualified_name"]),
        "entries" => lines(
            "entry-points",
            &|entry| is_other_entry(entry) && entry["is_test"] == false,
            &["kind", "qualified_name", "trigger"],
        ),
        "roots" => {
            lines("entry-points", &|entry| entry["kind"] == "root" && entry["is_test"] == false, &["qualified_name"])
        }
        "units" => {
            lines("units", &|unit| lists_modules || unit["kind"] != "module", &["kind", "qualified_name", "line"])
        }
        _ => lines("files", &|file| file["label"] != "source", &["file", "label"]),
    };
    let mut faults = Vec::new();
    for line in expected {
        match found.iter().position(|other| *other == line) {
            Some(index) => drop(found.remove(index)),
            None => faults.push(format!("{kind}: missing {line}")),
        }
    }
    faults.extend(found.into_iter().map(|line| format!("{kind}: unexpected {line}")));
    faults
}

fn tidy(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}
