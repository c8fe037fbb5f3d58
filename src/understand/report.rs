//! A stored analysis held against today's code.

use serde::Serialize;

use super::evidence::Sources;
use super::excerpt::FlowSource;
use crate::flow::Places;
use crate::model::analysis::{Analysis, ClaimKind};

/// An analysis whose author was less sure than this is shown as supplementary.
const MIN_CONFIDENCE: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Freshness {
    Fresh,
    /// The flow's code has changed, or its entry point is gone.
    Stale,
}

#[derive(Serialize)]
pub struct Report {
    pub flow: String,
    pub state: Freshness,
    pub entry_point_exists: bool,
    pub model: String,
    pub created_on: String,
    pub confidence: f64,
    pub coverage: f64,
    pub purpose: String,
    pub claims: Vec<ReportedClaim>,
}

#[derive(Serialize)]
pub struct ReportedClaim {
    pub kind: ClaimKind,
    pub statement: String,
    pub evidence: Vec<ReportedEvidence>,
}

#[derive(Serialize)]
pub struct ReportedEvidence {
    /// Where it stands today or, if it is gone, where it stood.
    pub file: String,
    pub line: u32,
    pub quote: String,
    pub still_there: bool,
}

impl Freshness {
    pub fn of(analysis: &Analysis, source: Option<&FlowSource>) -> Freshness {
        let is_same = source.is_some_and(|source| source.fingerprint() == analysis.fingerprint);
        if is_same { Freshness::Fresh } else { Freshness::Stale }
    }

    pub fn word(self) -> &'static str {
        if self == Freshness::Fresh { "fresh" } else { "stale" }
    }
}

impl Report {
    /// `today` is the flow's title and source, if its entry point still exists.
    pub fn new(analysis: &Analysis, created_on: &str, today: Option<(String, &FlowSource)>) -> Report {
        let source = today.as_ref().map(|(_, source)| *source);
        let state = Freshness::of(analysis, source);
        let sources = Sources::new(source.map_or(&[], |source| &source.excerpts));
        let by_kind =
            ClaimKind::ALL.into_iter().flat_map(|kind| analysis.claims.iter().filter(move |claim| claim.kind == kind));
        let claims = by_kind.map(|claim| {
            let evidence = claim.evidence.iter().map(|evidence| {
                let found = sources.find_again(evidence, state == Freshness::Fresh);
                let (file, line) = found.unwrap_or((&evidence.file, evidence.line));
                ReportedEvidence {
                    file: file.to_owned(),
                    line,
                    quote: evidence.quote.clone(),
                    still_there: found.is_some(),
                }
            });
            ReportedClaim { kind: claim.kind, statement: claim.statement.clone(), evidence: evidence.collect() }
        });
        let former_title = || format!("{} {}", analysis.subject.route, analysis.subject.handler).trim().to_owned();
        Report {
            state,
            entry_point_exists: source.is_some(),
            model: analysis.model.clone(),
            created_on: created_on.to_owned(),
            confidence: analysis.confidence,
            coverage: analysis.coverage,
            purpose: analysis.purpose.clone(),
            claims: claims.collect(),
            flow: today.map_or_else(former_title, |(title, _)| title),
        }
    }

    pub fn lines(&self, places: &mut Places) -> Vec<String> {
        let state = match (self.state, self.entry_point_exists) {
            (Freshness::Fresh, _) => "fresh",
            (Freshness::Stale, true) => "STALE: the flow's code has changed since",
            (Freshness::Stale, false) => "STALE: its entry point is gone",
        };
        let weight = if self.confidence < MIN_CONFIDENCE { ", so only supplementary" } else { "" };
        let seen = match self.coverage {
            coverage if coverage < 1.0 => format!(", from {:.0}% of the source", (coverage * 100.0).floor()),
            _ => String::new(),
        };
        let mut lines = vec![
            format!("## Analysis of {} [{state}]", self.flow),
            format!(
                "By {} on {}{seen}, confidence {}{weight}. Its citations were checked, not its reasoning.",
                self.model, self.created_on, self.confidence
            ),
            format!("purpose: {}", self.purpose),
        ];
        for kind in ClaimKind::ALL {
            let mut claims = self.claims.iter().filter(|claim| claim.kind == kind).peekable();
            if claims.peek().is_some() {
                lines.push(format!("{}:", kind.field()));
            }
            lines.extend(claims.map(|claim| claim.line(places)));
        }
        lines
    }
}

impl ReportedClaim {
    pub fn line(&self, places: &mut Places) -> String {
        let cited = self.evidence.iter().map(|evidence| {
            let gone = if evidence.still_there { "" } else { " NO LONGER THERE" };
            format!("{} `{}`{gone}", places.at(&evidence.file, &[evidence.line]), evidence.quote)
        });
        format!("- {} ({})", self.statement, cited.collect::<Vec<_>>().join("; "))
    }
}
