//! Folded stacks: on each line, frames joined by `;` and then a count.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Frame, names_in};

/// The first that fits counts.
static FORMS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        // py-spy
        r"^(?<function>[^ ]+) \((?<file>.+\.[a-z]+)(?::(?<line>[0-9]+))?\)$",
        // Austin
        r"^(?<file>.+\.py):(?<function>[^:]+):(?<line>[0-9]+)$",
        // Node, whose line is the function's own and so is of no use
        r"^(?:JS:)?[~*^]?(?<function>[^ ]+) (?:file://)?(?<file>.+\.[cm]?[jt]sx?):[0-9]+(?::[0-9]+)?$",
        // async-profiler, perf, pprof and the rest
        r"^(?<function>.*?)(?::(?<line>[0-9]+))?(?:_\[[a-z0-9]\])?$",
    ]
    .map(|form| Regex::new(form).expect("the patterns are valid"))
});

pub fn chains(text: &str) -> Result<BTreeSet<Vec<Frame>>, String> {
    let mut chains = BTreeSet::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
    {
        let (stack, count) = line.trim_end().rsplit_once(' ').unwrap_or_default();
        if count.parse::<f64>().is_err() {
            return Err(format!("it is neither JSON nor folded stacks, since line {number} does not end with a count"));
        }
        chains.insert(stack.split(';').filter_map(frame).collect());
    }
    if chains.is_empty() { Err("it is empty".to_owned()) } else { Ok(chains) }
}

fn frame(text: &str) -> Option<Frame> {
    let found = FORMS.iter().find_map(|form| form.captures(text.trim()))?;
    let part = |name: &str| found.name(name).map_or("", |part| part.as_str());
    let frame = Frame {
        names: names_in(part("function")),
        file: part("file").replace('\\', "/"),
        line: part("line").parse().ok(),
    };
    Some(frame).filter(|frame| !frame.names.is_empty())
}
