//! What a model is given to analyse one flow: instructions, answer schema, call structure and source.

use std::fmt;

use xxhash_rust::xxh3::xxh3_64;

use super::excerpt::{Excerpt, FlowSource, by_file, numbered};
use super::subject::Target;
use super::tokens::Budget;
use crate::model::index::UnitId;

const INSTRUCTIONS: &str = include_str!("../../prompts/flow-dossier.md");
const ANSWER_SCHEMA: &str = include_str!("../../prompts/flow-answer.json");
/// A longer call structure is cut, since the source tells more for its tokens.
const MAX_STRUCTURE_LINES: usize = 300;
const MAX_NAMED_CUTS: usize = 100;

/// Names a dossier by all that it was made from, so that any process can check an answer to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DossierId {
    pub unit: UnitId,
    /// Tells apart the routes of one handler.
    pub subject: u16,
    pub fingerprint: u32,
    pub max_tokens: usize,
}

pub struct Dossier<'s> {
    pub id: DossierId,
    pub source: &'s FlowSource,
    pub shown: Vec<&'s Excerpt>,
    /// Those that the budget had no room for.
    pub cut: Vec<&'s Excerpt>,
}

/// Follows the text of the prompt.
pub fn prompt_version() -> String {
    format!("{:08x}", xxh3_64([INSTRUCTIONS, ANSWER_SCHEMA].concat().as_bytes()) as u32)
}

impl DossierId {
    pub fn subject_of(target: &Target) -> u16 {
        let subject = target.subject();
        xxh3_64([subject.kind, subject.application, subject.route].join("\n").as_bytes()) as u16
    }

    pub fn parse(text: &str) -> Option<DossierId> {
        let ["flow", unit, subject, fingerprint, max_tokens] = text.trim().split('-').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(DossierId {
            unit: UnitId(u64::from_str_radix(unit, 16).ok()? as i64),
            subject: u16::from_str_radix(subject, 16).ok()?,
            fingerprint: u32::from_str_radix(fingerprint, 16).ok()?,
            max_tokens: max_tokens.parse().ok()?,
        })
    }
}

impl fmt::Display for DossierId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "flow-{:x}-{:x}-{:x}-{}", self.unit.0, self.subject, self.fingerprint, self.max_tokens)
    }
}

impl<'s> Dossier<'s> {
    /// Takes source up to `max_tokens`, from the units nearest to the entry point outwards.
    pub fn new(target: &Target, source: &'s FlowSource, max_tokens: usize) -> Dossier<'s> {
        // Supporting types hold validation rules, so they rank with the entry point's direct helpers.
        const SUPPORT_DEPTH: u32 = 2;
        let depth =
            |excerpt: &Excerpt| source.flow.least_depths.get(&excerpt.unit.id).copied().unwrap_or(SUPPORT_DEPTH);
        let mut ranked: Vec<(usize, &Excerpt)> = source.excerpts.iter().enumerate().collect();
        ranked.sort_by_key(|(_, excerpt)| depth(excerpt));
        let mut budget = Budget::new(max_tokens);
        let (mut shown, cut): (Vec<_>, Vec<_>) = ranked.into_iter().partition(|(_, excerpt)| {
            budget.spend(&excerpt.numbered().join("\n")) || excerpt.unit.id == target.unit.id
        });
        shown.sort_by_key(|(order, _)| *order);
        let [shown, cut] = [shown, cut].map(|excerpts| excerpts.into_iter().map(|(_, excerpt)| excerpt).collect());
        let id = DossierId {
            unit: target.unit.id,
            subject: DossierId::subject_of(target),
            fingerprint: source.fingerprint() as u32,
            max_tokens,
        };
        Dossier { id, source, shown, cut }
    }

    /// The share of the flow's lines that are shown.
    pub fn coverage(&self) -> f64 {
        let lines = |excerpts: &[&Excerpt]| excerpts.iter().map(|excerpt| excerpt.lines.len()).sum::<usize>() as f64;
        if self.cut.is_empty() { 1.0 } else { lines(&self.shown) / (lines(&self.shown) + lines(&self.cut)).max(1.0) }
    }

    pub fn instructions(&self) -> &'static str {
        INSTRUCTIONS.trim_end()
    }

    pub fn answer_schema(&self) -> serde_json::Value {
        serde_json::from_str(ANSWER_SCHEMA).expect("the answer schema is valid JSON")
    }

    pub fn structure(&self) -> Vec<String> {
        let mut outline = self.source.trace.outline(&|_| None);
        if outline.len() > MAX_STRUCTURE_LINES {
            let rest = outline.split_off(MAX_STRUCTURE_LINES).len();
            outline.push(format!("… and {rest} more steps, which trace_call_tree shows."));
        }
        let effects = self.source.trace.effect_lines();
        outline.extend((!effects.is_empty()).then(|| format!("Effects: {}", effects.join("; "))));
        outline
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec!["## Instructions".to_owned()];
        lines.extend(self.instructions().lines().map(str::to_owned));
        lines.extend(["## Answer schema".to_owned(), self.answer_schema().to_string(), "## Call structure".to_owned()]);
        lines.extend(self.structure());
        for (file, source) in by_file(self.shown.iter().copied()) {
            lines.push(format!("## Source: {file}"));
            lines.extend(numbered(&source));
        }
        if !self.cut.is_empty() {
            lines
                .push(format!("## Cut for length ({}): get_symbol shows these, and you may cite them", self.cut.len()));
            let named = self.cut.iter().take(MAX_NAMED_CUTS);
            lines.extend(named.map(|excerpt| format!("{}  {}", excerpt.unit.qualified_name, excerpt.unit.place())));
        }
        lines
    }
}
