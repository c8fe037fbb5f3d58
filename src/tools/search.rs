//! `search`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, count};
use super::{Call, Tool};
use crate::engine::View;
use crate::engine::search::{Hit, Retrievers};
use crate::error::{Error, Result};
use crate::flow::Places;
use crate::model::index::UnitKind;
use crate::model::stored::shown_id;
use crate::search::{Filter, SECTION};

const DEFAULT_LIMIT: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// Words or an identifier.
    query: String,
    /// Use only one: BM25, or definitions by name.
    #[schemars(extend("enum" = ["lexical", "symbol"]))]
    retriever: Option<String>,
    /// Only paths that start so.
    path: Option<String>,
    language: Option<String>,
    /// Such as class, method, function, or section for documents and settings.
    kind: Option<String>,
    #[serde(default)]
    include_tests: bool,
    /// Default 10.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
}

impl Tool for Search {
    const NAME: &str = "search";
    const COMMAND: &str = "search";
    const POSITIONAL: Option<&str> = Some("query");
    const MANUAL: &str = include_str!("../../tools/search.md");

    fn run(self, call: &Call) -> Result<Reply> {
        if self.query.trim().is_empty() {
            return Err(Error::argument("The query is empty.", ""));
        }
        let view = call.open()?;
        let path = self.path.as_deref().map(|path| view.relative(path));
        let filter = Filter {
            path: path.as_deref(),
            language: self.language.as_deref(),
            kind: self.kind.as_deref(),
            include_tests: self.include_tests,
        };
        check(&view, &filter)?;
        let retrievers = match self.retriever.as_deref() {
            Some("lexical") => Retrievers::Lexical,
            Some(_) => Retrievers::Symbol,
            None => Retrievers::All,
        };
        let hits = view.search(call.caller, &self.query, retrievers, &filter, self.limit.unwrap_or(DEFAULT_LIMIT))?;
        let head = match (hits.len(), self.include_tests) {
            (0, true) => "Nothing matches. Try other words or fewer filters.".to_owned(),
            (0, false) => "Nothing outside tests matches. Try other words, fewer filters, or include_tests.".to_owned(),
            (total, _) => format!("{}, best first:", count(total, "hit")),
        };
        let mut reply = Reply::from(&view, head, json!({ "hits": hits.iter().map(hit_json).collect::<Vec<_>>() }));
        let mut places = Places::default();
        for hit in &hits {
            let unit = hit.unit.as_ref().filter(|unit| unit.kind != UnitKind::Module);
            let name = unit.map(|unit| format!("  {} {}", unit.kind.word(), unit.qualified_name)).unwrap_or_default();
            reply
                .lines
                .push(format!("{}{name}\n  {}", places.at(&hit.file, &[hit.line]), hit.snippet).trim_end().to_owned());
        }
        if hits.is_empty() {
            reply.note_unread_code(&view);
        } else {
            reply.note_source();
        }
        Ok(reply)
    }
}

/// A filter that nothing could pass is a mistake, not an empty result.
fn check(view: &View, filter: &Filter) -> Result<()> {
    let files = &view.snapshot.catalog.files;
    let languages: std::collections::BTreeSet<&str> =
        files.iter().filter(|file| file.content.is_some()).map(|file| file.language.as_str()).collect();
    if let Some(language) = filter.language.filter(|language| !languages.contains(language)) {
        let advice = format!("Its languages are {}.", Vec::from_iter(languages).join(", "));
        return Err(Error::argument(format!("The project has no `{language}` files."), advice));
    }
    if let Some(kind) = filter.kind.filter(|&kind| kind != SECTION && UnitKind::of_word(kind).is_none()) {
        let kinds: Vec<&str> = UnitKind::ALL.iter().map(|kind| kind.word()).chain([SECTION]).collect();
        return Err(Error::argument(
            format!("There is no kind `{kind}`."),
            format!("The kinds are {}.", kinds.join(", ")),
        ));
    }
    match filter.path.filter(|start| !files.iter().any(|file| file.path.starts_with(start))) {
        Some(start) => Err(Error::argument(
            format!("No indexed path starts with `{start}`."),
            "Paths start at the project's folder.",
        )),
        None => Ok(()),
    }
}

fn hit_json(hit: &Hit) -> Value {
    let unit = hit.unit.as_ref();
    json!({
        "file": hit.file, "line": hit.line, "start_line": hit.first_line, "end_line": hit.last_line,
        "id": unit.map(|unit| shown_id(unit.id)), "qualified_name": unit.map(|unit| &unit.qualified_name),
        "kind": unit.map_or(SECTION, |unit| unit.kind.word()), "snippet": hit.snippet, "score": hit.score,
    })
}
