//! From a file's bytes to UTF-8 text with `\n` as its only line end.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::keys;
use crate::model::Dialect;

/// How much of a file's start tells whether it is binary or UTF-16.
const SAMPLE_BYTES: usize = 4096;
const READ_ATTEMPTS: usize = 3;

/// The text of a project's file, or the reason to skip it.
pub fn read(root: &Path, path: &str, max_bytes: u64) -> Result<String, String> {
    let settled = (0..READ_ATTEMPTS).find_map(|_| settled_bytes(&root.join(path), max_bytes).transpose());
    let bytes = settled
        .ok_or("it kept changing while it was read")?
        .map_err(|error| format!("it cannot be read: {}", error.kind()))?;
    if bytes.len() as u64 > max_bytes {
        return Err(format!("it is larger than {max_bytes} bytes"));
    }
    let dialect = Dialect::of_path(path);
    let text = decode(bytes, dialect).ok_or("it is binary")?;
    if dialect.is_some_and(|dialect| keys::is_key_file(&text, dialect)) {
        return Err("it holds a private key".to_owned());
    }
    Ok(keys::masked(text))
}

/// At most one byte over `max_bytes`. `None` if the file was written meanwhile, so that they may mix two versions.
fn settled_bytes(path: &Path, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    let before = file.metadata()?;
    let mut bytes = Vec::with_capacity(before.len().min(max_bytes) as usize + 1);
    (&file).take(max_bytes.saturating_add(1)).read_to_end(&mut bytes)?;
    let after = file.metadata()?;
    Ok((before.len() == after.len() && before.modified().ok() == after.modified().ok()).then_some(bytes))
}

/// `None` if they are not text.
pub fn decode(bytes: Vec<u8>, dialect: Option<Dialect>) -> Option<String> {
    let text = match marked_encoding(&bytes) {
        Some((encoding, mark_length)) => encoding.decode_without_bom_handling(&bytes[mark_length..]).0.into_owned(),
        // Valid UTF-8 is almost never anything else, whatever a left-over declaration says.
        None => String::from_utf8(bytes).unwrap_or_else(|error| {
            legacy_encoding(error.as_bytes(), dialect).decode_without_bom_handling(error.as_bytes()).0.into_owned()
        }),
    };
    let sample = &text.as_bytes()[..text.len().min(SAMPLE_BYTES)];
    let controls = sample.iter().filter(|&&byte| byte < 9 || (14..26).contains(&byte)).count();
    // Real source has the odd control character in a string, a NUL even, but not many.
    if controls * 50 > sample.len() {
        return None;
    }
    let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
    Some(if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text })
}

/// The encoding in which [`decode`] reads these bytes and more text should be written, and the length of their mark.
pub(super) fn encoding_of(bytes: &[u8], dialect: Option<Dialect>) -> (&'static Encoding, usize) {
    let unmarked = || match std::str::from_utf8(bytes) {
        Ok(text) if text.is_ascii() => declared_encoding(bytes, dialect).unwrap_or(UTF_8),
        Ok(_) => UTF_8,
        Err(_) => legacy_encoding(bytes, dialect),
    };
    marked_encoding(bytes).unwrap_or_else(|| (unmarked(), 0))
}

fn marked_encoding(bytes: &[u8]) -> Option<(&'static Encoding, usize)> {
    Encoding::for_bom(bytes).or_else(|| Some((unmarked_utf16(bytes)?, 0)))
}

/// Code is mostly ASCII, so in UTF-16 every other byte is mostly zero.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let pairs = bytes[..bytes.len().min(SAMPLE_BYTES)].chunks_exact(2);
    let zeros = |side: usize| pairs.clone().filter(|pair| pair[side] == 0).count();
    let (first, second) = (zeros(0), zeros(1));
    let dominates = |many: usize, few: usize| many * 4 > pairs.len() && few * 10 < many;
    if dominates(second, first) { Some(UTF_16LE) } else { dominates(first, second).then_some(UTF_16BE) }
}

fn legacy_encoding(bytes: &[u8], dialect: Option<Dialect>) -> &'static Encoding {
    declared_encoding(bytes, dialect).filter(|&encoding| encoding != UTF_8).unwrap_or_else(|| {
        let (mut wide_characters, mut faults) = (0, 0);
        for chunk in bytes.utf8_chunks() {
            wide_characters += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
            faults += usize::from(!chunk.invalid().is_empty());
        }
        // UTF-8 with a stray byte is still UTF-8.
        if wide_characters > faults * 4 {
            return UTF_8;
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        detector.guess(None, Utf8Detection::Deny)
    })
}

/// The encoding that a Python coding line or an XML declaration names.
fn declared_encoding(bytes: &[u8], dialect: Option<Dialect>) -> Option<&'static Encoding> {
    let opening = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]);
    let declaration = match dialect? {
        Dialect::Python => {
            opening.lines().take(2).find(|line| line.trim_start().starts_with('#') && line.contains("coding"))?
        }
        Dialect::Xml => opening.strip_prefix("<?xml")?.split("?>").next()?,
        _ => return None,
    };
    let value = declaration.split_once("coding")?.1.trim_start_matches([':', '=', ' ', '\t', '"', '\'']);
    let label = value.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next()?.to_ascii_lowercase();
    let label = match label.as_str() {
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        other => other,
    };
    // Python takes `_` and `-` alike, and the web's labels spell only some of them.
    let spellings = [label.to_owned(), label.replace('_', "-"), label.replace(['_', '-'], "")];
    let encoding = spellings.iter().find_map(|spelling| Encoding::for_label_no_replacement(spelling.as_bytes()))?;
    encoding.is_ascii_compatible().then_some(encoding)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_bytes_give_text_with_plain_line_ends() {
        let seeds = [
            "# -*- coding: koi8_r -*-\r\ndef да(): pass\r",
            "<?xml version='1.0' encoding='ISO-8859-15'?><a>€</a>\0",
            "-----BEGIN PRIVATE KEY-----\nq7Lx2Vd9q7Lx2Vd9q7Lx2Vd9q7Lx2Vd9q7Lx2Vd9\\n\n-----END PRIVATE KEY-----",
        ];
        crate::fuzz::texts("decode", &seeds, |text| {
            let wide = text.encode_utf16().flat_map(u16::to_le_bytes).skip(text.len() % 2).collect();
            let narrow = text.chars().map(|character| character as u8).collect();
            for (bytes, dialect) in [(text.into(), Dialect::Java), (wide, Dialect::Xml), (narrow, Dialect::Python)] {
                let decoded = keys::masked(decode(bytes, Some(dialect)).unwrap_or_default());
                assert!(!decoded.contains(['\r', '\0']));
            }
        });
    }
}
