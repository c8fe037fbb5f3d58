//! Reads code with `#if` directives, keeping as many of the branches as will parse together.
//!
//! Nothing is evaluated. Text is left out by writing spaces over it, so offsets stay true.

use std::ops::Range;

use super::syntax::{Grammar, Tree};

/// A bound on the bytes parsed while looking for the branches that can be kept.
const SEARCH_BYTES: usize = 4_000_000;

/// A file's text without its conditional directives.
pub struct Branches {
    /// The text with the code of every branch.
    pub source: Vec<u8>,
    /// For each `#if` that has them, the place of its `#elif` and `#else` branches.
    alternatives: Vec<Range<usize>>,
}

struct OpenConditional {
    /// Where the code under `#if 0` starts.
    disabled_from: Option<usize>,
    alternatives_from: Option<usize>,
}

impl Branches {
    /// `ignored` names the other directives to leave out. With `continues`, a backslash at the end
    /// of a directive's line carries it on to the next.
    pub fn new(text: &str, ignored: &[&str], continues: bool) -> Branches {
        let mut branches = Branches { source: text.as_bytes().to_vec(), alternatives: Vec::new() };
        let mut open: Vec<OpenConditional> = Vec::new();
        let mut lines = text.split_inclusive('\n');
        let mut end = 0;
        while let Some(mut line) = lines.next() {
            let start = end;
            end += line.len();
            let Some(directive) = line.trim_start().strip_prefix('#').map(str::trim_start) else { continue };
            while continues
                && line.trim_end().ends_with('\\')
                && let Some(next) = lines.next()
            {
                line = next;
                end += line.len();
            }
            let (keyword, argument) =
                directive.split_at(directive.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(directive.len()));
            match keyword {
                "if" | "ifdef" | "ifndef" => {
                    let is_disabled = matches!(without_comment(argument).trim(), "0" | "false");
                    open.push(OpenConditional { disabled_from: is_disabled.then_some(end), alternatives_from: None });
                }
                "else" | "elif" | "elifdef" | "elifndef" if let Some(conditional) = open.last_mut() => {
                    match conditional.disabled_from.take() {
                        Some(from) => blank(&mut branches.source[from..start]),
                        None => conditional.alternatives_from = conditional.alternatives_from.or(Some(start)),
                    }
                }
                "endif" if let Some(conditional) = open.pop() => {
                    if let Some(from) = conditional.disabled_from {
                        blank(&mut branches.source[from..start]);
                    }
                    branches.alternatives.extend(conditional.alternatives_from.map(|from| from..start));
                }
                _ if ignored.contains(&keyword) => {}
                _ => continue,
            }
            // A block comment that starts on the directive's line may run past it.
            let open_comment =
                text[start..end].rfind("/*").filter(|&at| continues && !text[start + at..end].contains("*/"));
            blank(&mut branches.source[start..open_comment.map_or(end, |at| start + at)]);
        }
        branches
    }

    /// Parses all branches. If that fails, it starts again from the first branch of each `#if`, and
    /// takes the others back wherever they do no harm.
    pub fn parse<'text>(&self, grammar: &Grammar, text: &'text str) -> Tree<'text> {
        let whole = grammar.parse_stand_in(text, &self.source, 0);
        if whole.errors.is_empty() || self.alternatives.is_empty() {
            return whole;
        }
        let parse_without = |left_out: &[bool]| {
            let mut source = self.source.clone();
            for (range, _) in self.alternatives.iter().zip(left_out).filter(|(_, left_out)| **left_out) {
                blank(&mut source[range.clone()]);
            }
            grammar.parse_stand_in(text, &source, 0)
        };
        let mut left_out = vec![true; self.alternatives.len()];
        let mut best = parse_without(&left_out);
        if whole.damage() <= best.damage() {
            return whole;
        }
        // Halving finds the few harmful conditionals among many in few parses.
        let mut runs = std::collections::VecDeque::from(halves(0..left_out.len()));
        for _ in 0..SEARCH_BYTES / text.len().max(40_000) {
            let Some(run) = runs.pop_front() else { break };
            left_out[run.clone()].fill(false);
            let tried = parse_without(&left_out);
            if tried.damage() <= best.damage() {
                best = tried;
            } else {
                left_out[run.clone()].fill(true);
                runs.extend(halves(run));
            }
        }
        best
    }
}

fn halves(run: Range<usize>) -> Vec<Range<usize>> {
    let middle = run.start.midpoint(run.end);
    if run.len() < 2 { Vec::new() } else { vec![run.start..middle, middle..run.end] }
}

fn without_comment(argument: &str) -> &str {
    argument.split('/').next().unwrap_or(argument)
}

/// Writes spaces over all but the line ends.
pub fn blank(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
}
