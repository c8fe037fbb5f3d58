//! Text search: BM25 through tantivy, over chunks that follow the code.
//!
//! The text index is a cache of what the database holds. It is stamped with a digest of the files that
//! it was made from, updated file by file, and made again if it is missing or damaged.

mod chunks;
mod query;
mod text_index;
mod tokenizer;

pub use query::{Filter, Match, query_terms};
pub use text_index::{SourceFile, TextIndex};
pub use tokenizer::CodeTokenizer;

/// The kind of a chunk that is no unit.
pub const SECTION: &str = "section";
