//! Puts anyone's text into Markdown so that it stays text.

/// For the middle of a line: it can start no link, image, tag, emphasis, formula or table cell.
pub fn text(plain: &str) -> String {
    let mut escaped = String::new();
    for character in one_line(plain).chars() {
        if r"\`*_[]<>|~#&$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    // Some renderers make a link of a bare address.
    escaped.replace("://", r"\://").replace("www.", r"www\.")
}

pub fn code(plain: &str) -> String {
    let plain = one_line(plain);
    let longest_run = plain.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = ("`".repeat(longest_run + 1), if longest_run > 0 || plain.is_empty() { " " } else { "" });
    format!("{fence}{padding}{plain}{padding}{fence}")
}

fn one_line(plain: &str) -> String {
    let words = plain.split(|character: char| character.is_whitespace() || character.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
