//! Checks a `flow` fence: the hops, guards and effects of a flow, whatever the wording of its trace.

use serde_json::Value;

use crate::support::{Project, field};

pub fn fault(project: &Project, target: &str, expected: &str) -> Option<String> {
    let trace = project.json(&["trace", target, "--depth", "100"]);
    let steps = trace["steps"].as_array().unwrap().iter().filter(|step| step["standing"] != "alternative");
    let mut found: Vec<String> = Vec::new();
    for line in steps.flat_map(lines_of).map(|line| tidy(&line)) {
        if !found.contains(&line) {
            found.push(line);
        }
    }
    let expected: Vec<String> = expected.lines().map(tidy).filter(|line| !line.is_empty()).collect();
    (found != expected)
        .then(|| format!("the flow of {target} should be\n{}\nbut is\n{}\n", expected.join("\n"), found.join("\n")))
}

fn lines_of(step: &Value) -> Vec<String> {
    let get = |name: &str| field(step, name);
    match get("step").as_str() {
        "run" if !["", "call", "implicit", "callback"].contains(&get("via").as_str()) => {
            let certainty = match get("certainty").as_str() {
                "possible" => "(possible)",
                "alternative" => "(otherwise)",
                _ => "",
            };
            vec![format!("{} {} {certainty}", get("via"), get("qualified_name"))]
        }
        "guard" => {
            vec![format!("guard {} {}:{}", get("kind"), get("file").rsplit('/').next().unwrap(), get("start_line"))]
        }
        "data" => {
            let operations = step["ops"].as_array().unwrap().iter().map(|operation| operation.as_str().unwrap());
            operations.map(|operation| format!("{operation} {} {}", get("entity"), get("table"))).collect()
        }
        "effect" => vec![format!("{} {}", get("kind"), get("detail"))],
        "note" => vec![format!("note {}", get("text"))],
        "gap" => vec![format!("gap {}", get("name"))],
        _ => Vec::new(),
    }
}

fn tidy(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}
