//! Ranks chunks against a query.

use std::ops::Bound;

use tantivy::collector::TopDocs;
use tantivy::query::{BooleanQuery, BoostQuery, ConstScoreQuery, Occur, Query, RangeQuery, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::{ReloadPolicy, TantivyDocument, Term};

use super::{CodeTokenizer, TextIndex};
use crate::error::Result;
use crate::model::index::{FileLabel, UnitId};

const TITLE_WEIGHT: f32 = 1.5;
const PATH_WEIGHT: f32 = 0.7;
/// What tests, generated and vendored code are worth beside the project's own source.
const SECONDARY_WEIGHT: f32 = 0.5;
const MAX_TERMS: usize = 100;

/// Words that make a question, and say nothing of its subject.
const QUESTION_WORDS: &[&str] = &[
    "a", "an", "and", "are", "at", "be", "by", "can", "do", "does", "for", "how", "in", "is", "it", "of", "on", "or",
    "that", "the", "this", "to", "what", "when", "where", "which", "who", "why", "with",
];

#[derive(Default)]
pub struct Filter<'a> {
    /// The start of a path.
    pub path: Option<&'a str>,
    pub language: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub include_tests: bool,
}

pub struct Match {
    pub file: String,
    pub unit: Option<UnitId>,
    pub first_line: u32,
    pub last_line: u32,
    pub score: f32,
}

pub fn query_terms(query: &str) -> Vec<String> {
    let words = query.split_whitespace().filter(|word| !QUESTION_WORDS.contains(&word.to_lowercase().as_str()));
    let subject = words.collect::<Vec<_>>().join(" ");
    let mut tokenizer = CodeTokenizer::default();
    let terms = tokenizer.terms(if subject.is_empty() { query } else { &subject });
    let mut terms: Vec<String> = terms.take(MAX_TERMS).map(str::to_owned).collect();
    terms.sort_unstable();
    terms.dedup();
    terms
}

impl TextIndex {
    /// The best `limit` chunks, best first.
    pub fn search(&self, terms: &[String], filter: &Filter, limit: usize) -> Result<Vec<Match>> {
        let fields = self.fields;
        let searcher = self.index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
        let mut matches = Vec::new();
        for (score, address) in
            searcher.search(&self.query(terms, filter), &TopDocs::with_limit(limit).order_by_score())?
        {
            let document: TantivyDocument = searcher.doc(address)?;
            let text = |field| document.get_first(field).and_then(|value| value.as_str()).unwrap_or_default();
            let number = |field| document.get_first(field).and_then(|value| value.as_i64());
            matches.push(Match {
                file: text(fields.file).to_owned(),
                unit: number(fields.unit).map(UnitId),
                first_line: number(fields.first_line).unwrap_or(1) as u32,
                last_line: number(fields.last_line).unwrap_or(1) as u32,
                score: if text(fields.label) == FileLabel::Source.word() { score } else { score * SECONDARY_WEIGHT },
            });
        }
        matches.sort_by(|a, b| {
            b.score.total_cmp(&a.score).then_with(|| (&a.file, a.first_line).cmp(&(&b.file, b.first_line)))
        });
        Ok(matches)
    }

    fn query(&self, terms: &[String], filter: &Filter) -> BooleanQuery {
        let fields = self.fields;
        let has = |field: Field, text: &str| -> Box<dyn Query> {
            Box::new(TermQuery::new(Term::from_field_text(field, text), IndexRecordOption::WithFreqs))
        };
        let mut words: Vec<Box<dyn Query>> = Vec::new();
        for term in terms {
            for (field, weight) in [(fields.body, 1.0), (fields.title, TITLE_WEIGHT), (fields.path_words, PATH_WEIGHT)]
            {
                words.push(Box::new(BoostQuery::new(has(field, term), weight)));
            }
        }
        let under_path = filter.path.map(|start| -> Box<dyn Query> {
            let bound = |text: &str| Bound::Included(Term::from_field_text(fields.file, text));
            Box::new(RangeQuery::new(bound(start), bound(&format!("{start}{}", char::MAX))))
        });
        let conditions = [
            under_path,
            filter.language.map(|language| has(fields.language, language)),
            filter.kind.map(|kind| has(fields.kind, kind)),
        ];
        let mut clauses: Vec<(Occur, Box<dyn Query>)> = vec![(Occur::Must, Box::new(BooleanQuery::union(words)))];
        for condition in conditions.into_iter().flatten() {
            clauses.push((Occur::Must, Box::new(ConstScoreQuery::new(condition, 0.0))));
        }
        if !filter.include_tests {
            clauses.push((Occur::MustNot, has(fields.label, FileLabel::Test.word())));
        }
        BooleanQuery::new(clauses)
    }
}
