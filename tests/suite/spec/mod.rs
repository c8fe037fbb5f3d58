//! Runs the Markdown cases under `tests/specs`. `tests/specs/README.md` describes their format.

mod flows;
mod lists;
mod markdown;
mod own_tests;
mod sites;

use libtest_mimic::Trial;

use crate::support::{Project, files_under, repository};
use markdown::{Case, parse};

pub fn trials() -> Vec<Trial> {
    let folder = repository().join("tests/specs");
    let mut trials = own_tests::trials();
    for path in files_under(&folder, "md").into_iter().filter(|path| !path.ends_with("README.md")) {
        let file = path.strip_prefix(&folder).unwrap().with_extension("").to_string_lossy().replace('\\', "/");
        match parse(&std::fs::read_to_string(&path).unwrap()) {
            Ok(cases) => trials.extend(cases.into_iter().map(|case| {
                Trial::test(format!("spec::{file}::{}", case.title), move || match faults(&case) {
                    faults if faults.is_empty() => Ok(()),
                    faults => Err(faults.join("\n").into()),
                })
            })),
            Err(problem) => trials.push(Trial::test(format!("spec::{file}"), move || Err(problem.into()))),
        }
    }
    trials
}

/// The files of each case in a spec.
pub fn projects_in(spec: &std::path::Path) -> Vec<Vec<(String, String)>> {
    parse(&std::fs::read_to_string(spec).unwrap()).unwrap().into_iter().map(|case| case.files).collect()
}

/// Every way in which the product's answer differs from what the case expects.
fn faults(case: &Case) -> Vec<String> {
    let files: Vec<(&str, &str)> = case.files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let project = Project::new(&files);
    let has_marks = files.iter().any(|(_, text)| text.contains("//>") || text.contains("#>"));
    let mut faults = if has_marks || case.flows.is_empty() { sites::faults(&project, &files) } else { Vec::new() };
    for (kind, expected) in &case.lists {
        faults.extend(lists::faults(&project, kind, expected));
    }
    for (target, expected) in &case.flows {
        faults.extend(flows::fault(&project, target, expected));
    }
    for (target, expected) in &case.traces {
        let found = project.run(&["trace", target]);
        if found.trim_end() != expected.trim_end() {
            faults.push(format!("the trace of {target} should be\n{expected}but is\n{found}"));
        }
    }
    faults
}
