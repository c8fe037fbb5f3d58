//! How relationships that a model found are shown: always apart, and always as that.

use serde_json::{Value, json};

use super::reply::Reply;
use crate::engine::View;
use crate::engine::relationships::Relationship;
use crate::error::Result;
use crate::flow::Places;
use crate::model::relationship::{RelationshipKind, UnitName};
use crate::model::stored::PlacedUnit;

/// Those that start or end in these units. A stale one is left out once its site has a fresh one.
pub fn around<'v>(view: &'v View, scope: &[PlacedUnit], kinds: &[RelationshipKind]) -> Result<Vec<&'v Relationship>> {
    let all = view.found_relationships()?;
    let was_inside = |name: &UnitName| {
        scope.iter().any(|unit| unit.qualified_name == name.qualified_name && *unit.file == *name.file)
    };
    let is_shown = |one: &&Relationship| match &one.today {
        Some(placed) => scope.iter().any(|unit| unit.id == placed.from.id || unit.id == placed.to.id),
        None => {
            let site = &one.found.site;
            let mut fresh = all.iter().filter(|other| other.today.is_some()).map(|other| &other.found.site);
            (was_inside(&site.unit) || was_inside(&one.found.target))
                && !fresh
                    .any(|other| (&other.unit.qualified_name, &other.name) == (&site.unit.qualified_name, &site.name))
        }
    };
    Ok(all.iter().filter(|one| kinds.is_empty() || kinds.contains(&one.found.kind)).filter(is_shown).collect())
}

pub fn json(relationships: &[&Relationship]) -> Value {
    let record = |&Relationship { found, today }: &&Relationship| {
        json!({
            "type": found.kind, "from": found.site.unit.qualified_name, "to": found.target.qualified_name,
            "file": today.as_ref().map_or(found.site.unit.file.as_str(), |placed| &placed.from.file),
            "line": today.as_ref().map(|placed| placed.line),
            "target_file": today.as_ref().map_or(found.target.file.as_str(), |placed| &placed.to.file),
            "state": if today.is_some() { "fresh" } else { "stale" }, "pass": found.pass, "model": found.model,
            "confidence": found.confidence, "explanation": found.explanation, "evidence": found.evidence,
        })
    };
    relationships.iter().map(record).collect()
}

pub fn add_section(reply: &mut Reply, relationships: &[&Relationship], places: &mut Places) {
    let lines = relationships.iter().map(|&Relationship { found, today }| {
        let place = match today {
            Some(placed) => places.at(&placed.from.file, &[placed.line]),
            None => "STALE: its code has changed".to_owned(),
        };
        let quotes: Vec<String> = found.evidence.iter().map(|evidence| format!("`{}`", evidence.quote)).collect();
        format!(
            "{} {} {}  {place} [by {}, confidence {}] {} ({})",
            found.site.unit.qualified_name,
            found.kind.word(),
            found.target.qualified_name,
            found.model,
            found.confidence,
            found.explanation,
            quotes.join("; ")
        )
    });
    reply.section("Found by a model", lines);
    if !relationships.is_empty() {
        reply.note_claims();
    }
}
