//! Summaries made from edges and gaps alone, for an index that has none: calls in order, without
//! contexts, conditions or effects.

use std::collections::BTreeMap;

use crate::model::index::{Index, UnitId};
use crate::model::summary::{Action, Certainty, Instance, Step, Summary, Target};

pub fn ensure_summaries(index: &mut Index) {
    if index.files.iter().any(|file| !file.summaries.is_empty()) {
        return;
    }
    let plain = |unit| Instance { unit, context: Instance::PLAIN };
    for file in &mut index.files {
        let mut sites: BTreeMap<UnitId, BTreeMap<(u32, bool), Step>> = BTreeMap::new();
        for edge in file.edges.iter().filter(|edge| edge.kind.runs()) {
            let site = sites.entry(edge.from).or_default().entry((edge.position, false));
            let step = site.or_insert(Step { line: Some(edge.line), scope: None, action: Action::Run(Vec::new()) });
            if let Action::Run(targets) = &mut step.action {
                targets.push(Target {
                    instance: plain(edge.to),
                    via: edge.kind,
                    certainty: if edge.alternative { Certainty::Possible } else { Certainty::Sure },
                    is_replaced: false,
                    is_trivial: false,
                    only_if_made: None,
                    wired_at: None,
                    detail: String::new(),
                });
            }
        }
        for gap in &file.gaps {
            let action = Action::Gap { name: gap.name.clone(), reason: gap.reason, candidates: gap.candidates.clone() };
            let step = Step { line: Some(gap.line), scope: None, action };
            sites.entry(gap.unit).or_default().insert((gap.position, true), step);
        }
        for (unit, steps) in sites {
            let steps = steps.into_values().collect();
            file.summaries.push(Summary { instance: plain(unit), scopes: Vec::new(), steps });
        }
    }
}
