//! `analyze_chain` and `submit_analysis`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::reply::{Reply, count};
use super::{Arguments, Call, Tool};
use crate::engine::analyses::Submission;
use crate::error::{Error, Result};
use crate::flow::Places;
use crate::understand::answer::Remark;
use crate::understand::dossier::Dossier;
use crate::understand::report::Freshness;

#[derive(Deserialize, JsonSchema)]
pub struct AnalyzeChain {
    /// An entry point's route or name, or any function.
    target: String,
    /// Give the dossier even if a fresh analysis is stored.
    #[serde(default)]
    refresh: bool,
    /// For the dossier's source. Default 30000.
    #[schemars(range(min = 500, max = 1_000_000))]
    max_tokens: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SubmitAnalysis {
    /// The dossier's id.
    dossier: String,
    /// In the dossier's answer schema.
    answer: Arguments,
    /// Add these claims to the stored analysis instead of replacing it.
    #[serde(default)]
    amend: bool,
    /// The name of the model that answers.
    model: Option<String>,
}

impl Tool for AnalyzeChain {
    const NAME: &str = "analyze_chain";
    const COMMAND: &str = "analyze";
    const POSITIONAL: Option<&str> = Some("target");
    const MANUAL: &str = include_str!("../../tools/analyze_chain.md");

    fn run(self, call: &Call) -> Result<Reply> {
        let view = call.open()?;
        let target = view.target(&self.target)?;
        if target.unit.kind.is_type() && target.entry.is_none() {
            let problem = format!("{} is a {}, not the start of a flow.", target.title(), target.unit.kind.word());
            return Err(Error::argument(problem, "Give one of its methods. get_symbol lists them."));
        }
        let analyses = view.analyses()?;
        let earlier = analyses.iter().find(|attached| attached.is_about(&target));
        let earlier = earlier.map(|attached| view.report(attached)).transpose()?;
        if let Some(report) = earlier.as_ref().filter(|report| report.state == Freshness::Fresh && !self.refresh) {
            let head = "This flow has a fresh analysis. To redo it, call again with refresh=true.";
            let mut reply = Reply::from(&view, head, json!(report)).with_long_pages();
            reply.lines = report.lines(&mut Places::default());
            return Ok(reply);
        }

        let source = view.flow_source(&target)?;
        let dossier = Dossier::new(&target, &source, self.max_tokens.unwrap_or(call.engine.settings.dossier_tokens));
        let shown = dossier.shown.iter().map(|excerpt| {
            json!({ "qualified_name": excerpt.unit.qualified_name, "file": excerpt.unit.file, "lines": excerpt.lines })
        });
        let json = json!({
            "dossier": dossier.id.to_string(), "flow": target.title(), "instructions": dossier.instructions(),
            "answer_schema": dossier.answer_schema(), "coverage": dossier.coverage(), "structure": dossier.structure(),
            "source": shown.collect::<Vec<_>>(),
            "cut": dossier.cut.iter().map(|excerpt| excerpt.unit.place()).collect::<Vec<_>>(),
        });
        let mut reply =
            Reply::from(&view, format!("Dossier {} for {}", dossier.id, target.title()), json).with_long_pages();
        reply.lines = dossier.lines();
        if earlier.is_some_and(|report| report.state == Freshness::Stale) {
            reply.note(
                "The stored analysis of this flow is stale, and yours will supersede it. get_deep_context shows it.",
            );
        }
        if source.flow.is_cut() {
            reply.note(format!(
                "The flow goes deeper than the {} levels that are given.",
                source.flow.options.max_depth
            ));
        }
        Ok(reply)
    }
}

impl Tool for SubmitAnalysis {
    const NAME: &str = "submit_analysis";
    const COMMAND: &str = "submit";
    const POSITIONAL: Option<&str> = Some("dossier");
    const MANUAL: &str = include_str!("../../tools/submit_analysis.md");
    const WRITES: bool = true;

    fn run(self, call: &Call) -> Result<Reply> {
        let view = call.open()?;
        let model = self.model.as_deref().unwrap_or("an agent");
        let receipt =
            view.submit(&Submission { dossier: &self.dossier, answer: &self.answer, model, amend: self.amend })?;
        let checked = &receipt.checked;
        let head = if receipt.is_current {
            let claims = count(receipt.total_claims, "claim");
            format!("Stored the analysis of {}, with {claims}. Citations were checked, not reasoning.", receipt.title)
        } else {
            format!(
                "Part of this answer was refused, so the earlier, whole analysis of {} stays in force.",
                receipt.title
            )
        };
        let json = json!({
            "flow": receipt.title, "is_current": receipt.is_current, "stored_claims": receipt.total_claims,
            "refused": checked.refused, "corrected": checked.corrected,
        });
        let mut reply = Reply::from(&view, head, json).with_long_pages();
        let line = |remark: &Remark| format!("{}: {}", remark.place, remark.remark);
        reply.section("Refused, and not stored", checked.refused.iter().map(line));
        reply.section("Corrected", checked.corrected.iter().map(line));
        if !checked.refused.is_empty() {
            reply.note(match receipt.is_current {
                true => "To add the refused claims, mend them and submit only those, with amend=true.",
                false => "To replace it, mend the refused claims and submit the whole answer again.",
            });
        }
        Ok(reply)
    }
}
