//! `resolve_relationships`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, count};
use super::{Call, Tool};
use crate::engine::View;
use crate::engine::relations::Relations;
use crate::error::Result;
use crate::flow::Places;
use crate::model::index::{Edge, EdgeKind};
use crate::model::stored::PlacedUnit;

const TARGETS_PER_LINE: usize = 12;

#[derive(Deserialize, JsonSchema)]
pub struct ResolveRelationships {
    /// A unit, file or folder.
    target: String,
    /// Default all.
    #[serde(default)]
    types: Vec<Relationship>,
    #[serde(default)]
    include_tests: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Relationship {
    Calls,
    Implements,
    Inherits,
    DependsOn,
}

impl Tool for ResolveRelationships {
    const NAME: &str = "resolve_relationships";
    const COMMAND: &str = "relationships";
    const POSITIONAL: Option<&str> = Some("target");
    const MANUAL: &str = include_str!("../../tools/resolve_relationships.md");

    fn run(self, call: &Call) -> Result<Reply> {
        let view = call.open()?;
        let (title, scope) = scope(&view, &self.target)?;
        let relations = view.relations(&scope)?;
        let include_tests = self.include_tests || scope.iter().all(|unit| unit.is_test);
        let is_shown =
            |edge: &&Edge| include_tests || !(relations.units[&edge.from].is_test || relations.units[&edge.to].is_test);
        let outgoing: Vec<&Edge> = relations.outgoing.iter().filter(is_shown).collect();
        let from_outside = relations.incoming.iter().filter(|edge| !relations.inside.contains(&edge.from));
        let incoming: Vec<&Edge> = from_outside.filter(is_shown).collect();

        let mut listing =
            Listing { relations: &relations, places: Places::default(), sections: vec![], records: vec![] };
        for (relationship, titles) in [
            (Relationship::Inherits, ["Inherits", "Inherited by"]),
            (Relationship::Implements, ["Implements", "Implemented by"]),
            (Relationship::DependsOn, ["Depends on these files", "These files depend on it"]),
            (Relationship::Calls, ["Calls", "Called from outside"]),
        ] {
            if self.types.is_empty() || self.types.contains(&relationship) {
                listing.add(relationship, titles[0], &outgoing, true);
                listing.add(relationship, titles[1], &incoming, false);
            }
        }
        let head = match listing.records.len() {
            0 => format!("{title} has no such relationships within the project."),
            total => format!("{title} has {}:", count(total, "relationship")),
        };
        let json =
            json!({ "target": title, "unresolved_sites": relations.gaps.len(), "relationships": listing.records });
        let mut reply = Reply::from(&view, head, json);
        for (title, lines) in listing.sections {
            reply.section(title, lines);
        }
        let elsewhere = relations.namesake_gaps.iter().filter(|gap| !relations.inside.contains(&gap.unit)).count();
        reply.note(format!(
            "Unresolved sites: {} in it, and {elsewhere} elsewhere that call one of its names.",
            relations.gaps.len()
        ));
        reply.note_unread_code(&view);
        Ok(reply)
    }
}

/// The target's title and all its units.
fn scope(view: &View, target: &str) -> Result<(String, Vec<PlacedUnit>)> {
    let path = view.relative(target);
    let folder = if path == "." || path == view.project().root { "" } else { &path };
    let files = view.snapshot.catalog.files.iter().filter(|file| file.units > 0 && file.is_at_or_under(folder));
    let paths: Vec<&str> = files.map(|file| &*file.path).collect();
    // `/` is a route, not the project's folder.
    if !paths.is_empty() && !target.trim().is_empty() && path != "/" {
        return Ok((path.clone(), view.snapshot.units_in(&paths)?));
    }
    let target = view.target(target)?;
    Ok((target.title(), view.with_members(&target.unit)?))
}

struct Listing<'r> {
    relations: &'r Relations,
    places: Places,
    sections: Vec<(&'static str, Vec<String>)>,
    records: Vec<Value>,
}

impl Listing<'_> {
    fn add(&mut self, relationship: Relationship, title: &'static str, edges: &[&Edge], is_outgoing: bool) {
        let is_of_kind = |kind: EdgeKind| match relationship {
            Relationship::Calls => kind.runs(),
            Relationship::Implements => matches!(kind, EdgeKind::Implements | EdgeKind::Overrides),
            Relationship::Inherits => kind == EdgeKind::Inherits,
            // A caller depends on the interface, not on what may stand behind it.
            Relationship::DependsOn => !matches!(kind, EdgeKind::Override | EdgeKind::Di),
        };
        let edges: Vec<&Edge> = edges.iter().copied().filter(|edge| is_of_kind(edge.kind)).collect();
        let lines = match relationship {
            Relationship::DependsOn => self.between_files(&edges, is_outgoing),
            _ => edges
                .chunk_by(|a, b| a.from == b.from)
                .flat_map(|edges| self.of_one_unit(relationship, edges))
                .collect(),
        };
        self.sections.push((title, lines));
    }

    fn of_one_unit(&mut self, relationship: Relationship, edges: &[&Edge]) -> Vec<String> {
        let units = &self.relations.units;
        let from = &units[&edges[0].from];
        let mut targets: Vec<String> = Vec::new();
        for edge in edges {
            let to = &units[&edge.to];
            self.records.push(json!({
                "type": relationship, "from": from.qualified_name, "file": from.file, "line": edge.line,
                "to": to.qualified_name, "target_file": to.file, "target_line": to.line, "via": edge.kind,
                "alternative": edge.alternative,
            }));
            let target = match (relationship, edge.alternative) {
                (Relationship::Calls, false) => format!("{} (line {})", to.qualified_name, edge.line),
                (Relationship::Calls, true) => format!("{} (line {}, alternative)", to.qualified_name, edge.line),
                _ => to.qualified_name.clone(),
            };
            targets.push(target);
        }
        targets.dedup();
        let line = |targets: &[String]| {
            format!("{}  {} -> {}", from.qualified_name, self.places.at(&from.file, &[from.line]), targets.join(", "))
        };
        targets.chunks(TARGETS_PER_LINE).map(line).collect()
    }

    fn between_files(&mut self, edges: &[&Edge], is_outgoing: bool) -> Vec<String> {
        let (units, inside) = (&self.relations.units, &self.relations.inside);
        let mut uses: BTreeMap<&str, usize> = BTreeMap::new();
        for edge in edges.iter().filter(|edge| units[&edge.from].file != units[&edge.to].file) {
            let far = if is_outgoing { edge.to } else { edge.from };
            if !inside.contains(&far) {
                *uses.entry(&units[&far].file).or_default() += 1;
            }
        }
        let side = if is_outgoing { "target_file" } else { "file" };
        self.records.extend(
            uses.iter().map(|(file, uses)| json!({ "type": Relationship::DependsOn, side: file, "uses": uses })),
        );
        uses.iter().map(|(file, &uses)| format!("{} ({})", self.places.file(file), count(uses, "use"))).collect()
    }
}
