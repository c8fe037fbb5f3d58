//! Finds the analyses of today's entry points, and takes in new ones.

use serde_json::{Map, Value};

use super::View;
use crate::error::{Error, Result};
use crate::model::analysis::{AnalysedUnit, Analysis, Claim, Subject};
use crate::model::index::EntryKind;
use crate::store::StoredAnalysis;
use crate::understand::answer::{self, CheckedAnswer};
use crate::understand::dossier::{Dossier, DossierId, prompt_version};
use crate::understand::excerpt::FlowSource;
use crate::understand::report::{Freshness, Report};
use crate::understand::subject::{Target, successor};
use crate::understand::tokens;

/// A current analysis, with what it is about today. That is `None` if its entry point is gone.
pub struct Attached {
    pub stored: StoredAnalysis,
    pub target: Option<Target>,
}

pub struct Submission<'a> {
    pub dossier: &'a str,
    pub answer: &'a Map<String, Value>,
    pub model: &'a str,
    /// Whether its claims add to the flow's fresh analysis.
    pub amend: bool,
}

pub struct Receipt {
    pub title: String,
    pub checked: CheckedAnswer,
    pub total_claims: usize,
    /// False if an earlier, whole analysis stays in force.
    pub is_current: bool,
}

impl Attached {
    pub fn is_about(&self, other: &Target) -> bool {
        self.target
            .as_ref()
            .is_some_and(|target| target.unit.id == other.unit.id && target.subject() == other.subject())
    }
}

impl View<'_> {
    /// Those made for exactly today's entry point come first, then the newest.
    pub fn analyses(&self) -> Result<Vec<Attached>> {
        let stored = self.snapshot.analyses()?;
        if stored.is_empty() {
            return Ok(Vec::new());
        }
        let mut targets = self.handlers(self.declared_entries()?)?;
        let plain = stored
            .iter()
            .map(|stored| &stored.analysis.subject)
            .filter(|subject| subject.kind == EntryKind::Root.word());
        let names: Vec<&str> = plain
            .flat_map(|subject| [subject.handler.as_str(), subject.handler.rsplit('.').next().unwrap_or_default()])
            .collect();
        targets.extend(self.snapshot.units_named(&names)?.into_iter().map(|unit| Target { unit, entry: None }));
        let subjects: Vec<Subject> = targets.iter().map(Target::subject).collect();
        let attach = |stored: StoredAnalysis| {
            let target = successor(&stored.analysis.subject, &subjects).map(|index| targets[index].clone());
            Attached { stored, target }
        };
        let mut attached: Vec<Attached> = stored.into_iter().map(attach).collect();
        attached.sort_by_cached_key(|attached| {
            attached.target.as_ref().is_none_or(|target| target.subject() != attached.stored.analysis.subject)
        });
        Ok(attached)
    }

    pub fn freshness(&self, attached: &Attached) -> Result<Freshness> {
        Ok(Freshness::of(&attached.stored.analysis, self.source_of(attached)?.as_ref()))
    }

    pub fn report(&self, attached: &Attached) -> Result<Report> {
        let source = self.source_of(attached)?;
        let today = attached.target.as_ref().map(Target::title).zip(source.as_ref());
        Ok(Report::new(&attached.stored.analysis, &attached.stored.created_on, today))
    }

    /// Checks an answer against its dossier's source, and stores what holds.
    pub fn submit(&self, submission: &Submission) -> Result<Receipt> {
        let id = DossierId::parse(submission.dossier).ok_or_else(|| {
            let problem = format!("`{}` is not the id of a dossier.", submission.dossier);
            Error::argument(problem, "Give the id from the first line of analyze_chain's reply.")
        })?;
        let target = self.target_of(id)?;
        let source = self.flow_source(&target)?;
        let dossier = Dossier::new(&target, &source, id.max_tokens);
        if dossier.id != id {
            return Err(Error::OutdatedDossier);
        }
        let checked = answer::check(submission.answer, &source.excerpts).map_err(Error::AnalysisRefused)?;
        if checked.claims.is_empty() {
            let faults: String =
                checked.refused.iter().map(|fault| format!("\n{}: {}", fault.place, fault.remark)).collect();
            return Err(Error::AnalysisRefused(format!("the answer has no claim whose evidence holds.{faults}")));
        }

        let subject = target.subject();
        let mut earlier = self.analyses()?;
        earlier.retain(|attached| attached.is_about(&target));
        let fresh =
            earlier.iter().map(|earlier| &earlier.stored.analysis).find(|old| old.fingerprint == source.fingerprint());
        let amended = match (submission.amend, fresh) {
            (false, _) => None,
            (true, Some(fresh)) => Some(fresh),
            (true, None) => return Err(Error::AnalysisRefused("this flow has no fresh analysis to amend.".to_owned())),
        };
        let is_restated =
            |old: &Claim| checked.claims.iter().any(|new| (new.kind, &new.statement) == (old.kind, &old.statement));
        let kept = amended.iter().flat_map(|amended| &amended.claims).filter(|old| !is_restated(old));
        let lacks = |field: &str| Error::AnalysisRefused(format!("the answer has no `{field}`."));
        let analysis = Analysis {
            subject,
            fingerprint: source.fingerprint(),
            prompt_version: prompt_version(),
            model: submission.model.split_whitespace().collect::<Vec<_>>().join(" "),
            purpose: checked
                .purpose
                .clone()
                .or(amended.map(|old| old.purpose.clone()))
                .ok_or_else(|| lacks("purpose"))?,
            claims: kept.chain(&checked.claims).cloned().collect(),
            confidence: checked.confidence.or(amended.map(|old| old.confidence)).ok_or_else(|| lacks("confidence"))?,
            coverage: dossier.coverage(),
            dossier_tokens: tokens::count(&dossier.lines().join("\n")) as u32,
            answer_tokens: tokens::count(&Value::Object(submission.answer.clone()).to_string()) as u32,
            is_whole: checked.refused.is_empty() || amended.is_some_and(|amended| amended.is_whole),
            units: analysed_units(&source),
        };
        let replaces: Vec<i64> = earlier.iter().map(|attached| attached.stored.id).collect();
        let is_current = self.engine.store.save_analysis(self.project(), &analysis, &replaces)?;
        Ok(Receipt { title: target.title(), total_claims: analysis.claims.len(), checked, is_current })
    }

    fn source_of(&self, attached: &Attached) -> Result<Option<FlowSource>> {
        attached.target.as_ref().map(|target| self.flow_source(target)).transpose()
    }

    fn target_of(&self, id: DossierId) -> Result<Target> {
        let unit = self.snapshot.units(&[id.unit])?.pop().ok_or(Error::OutdatedDossier)?;
        let entries = self.declared_entries()?.iter().filter(|entry| entry.unit == unit.id).cloned();
        let mut targets = entries.map(Some).chain([None]).map(|entry| Target { unit: unit.clone(), entry });
        targets.find(|target| DossierId::subject_of(target) == id.subject).ok_or(Error::OutdatedDossier)
    }
}

/// The flow's units, and then those that support it, to which no path leads.
fn analysed_units(source: &FlowSource) -> Vec<AnalysedUnit> {
    let (flow, paths) = (&source.flow, source.flow.path_counts());
    let beyond = flow.least_depths.values().max().map_or(0, |deepest| deepest + 1);
    let units = source.excerpts.iter().map(|excerpt| &excerpt.unit).map(|unit| AnalysedUnit {
        qualified_name: unit.qualified_name.clone(),
        file: unit.file.to_string(),
        least_depth: flow.least_depths.get(&unit.id).copied().unwrap_or(beyond),
        paths: paths.get(&unit.id).copied().unwrap_or(0),
    });
    units.collect()
}
