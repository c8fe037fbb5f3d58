//! Hides the few forms that the grammars do not know. None of them bears on which code runs.

use crate::lang::preprocessor::blank;

/// `text` without the `type` of `export type *`, variance marks, and the `&` of addresses in JSX.
pub fn repaired(text: &str) -> Vec<u8> {
    let mut source = text.as_bytes().to_vec();
    for (start, _) in text.match_indices("export type *") {
        blank(&mut source[start + "export ".len()..][.."type".len()]);
    }
    for mark in ["in out ", "out ", "in "] {
        for (start, _) in text.match_indices(mark) {
            let is_variance = text[..start].trim_end().ends_with(['<', ','])
                && text[start + mark.len()..].starts_with(char::is_uppercase);
            if is_variance {
                blank(&mut source[start..start + mark.len()]);
            }
        }
    }
    for (start, _) in text.match_indices('&') {
        let rest = &text[start + 1..];
        let after_key = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if after_key.len() < rest.len() && after_key.starts_with('=') && !after_key.starts_with("==") {
            source[start] = b'_';
        }
    }
    source
}
