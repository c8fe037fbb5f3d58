//! From a file's text to its facts, with one folder for each language. Only this module knows
//! tree-sitter.

mod builder;
mod java;
mod literals;
mod marks;
mod syntax;

use crate::model::facts::Facts;
use crate::model::{Dialect, LineIndex};

/// The facts of one file. `text` is decoded, with `\n` as its only line end. This never fails: what
/// cannot be read is listed in the facts' `problems`.
pub fn extract(text: &str, dialect: Dialect) -> Facts {
    match dialect {
        Dialect::Java => java::extract(text),
        _ => Facts { lines: LineIndex::new(text), ..Facts::default() },
    }
}
