//! Unified diffs: which lines they take out and put in.

#[derive(Debug, Default)]
pub struct FileDiff {
    /// `None` for a new file.
    pub old_path: Option<String>,
    /// `None` for a deleted file.
    pub new_path: Option<String>,
    /// Each with its number in the old file.
    pub removed: Vec<(u32, String)>,
    /// Each with its number in the new file.
    pub added: Vec<(u32, String)>,
}

impl FileDiff {
    /// The same change undone.
    pub fn reversed(self) -> FileDiff {
        FileDiff { old_path: self.new_path, new_path: self.old_path, removed: self.added, added: self.removed }
    }

    /// Whether these lines of a file hold what the diff adds.
    pub fn fits(&self, new_lines: &[String]) -> bool {
        let line = |number: u32| new_lines.get((number as usize).checked_sub(1)?);
        self.added.iter().all(|(number, text)| line(*number).is_some_and(|line| line.trim() == text.trim()))
    }

    /// The text of the old file, given the lines of the new one.
    pub fn old_text(&self, new_lines: &[String]) -> String {
        let (mut added, mut removed) = (self.added.iter().peekable(), self.removed.iter().peekable());
        let mut kept = (1..).zip(new_lines).filter(|(number, _)| added.next_if(|added| added.0 == *number).is_none());
        let lines = (1..).map_while(|number| match removed.next_if(|removed| removed.0 == number) {
            Some((_, text)) => Some(text.as_str()),
            None => kept.next().map(|(_, text)| text.as_str()),
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// Text that is no part of a diff, such as a commit's message, is passed over.
pub fn parse(text: &str) -> Vec<FileDiff> {
    let mut diffs: Vec<FileDiff> = Vec::new();
    // For the old and the new side of a hunk: the next line's number, and how many are left.
    let (mut old, mut new) = ((0u32, 0u32), (0u32, 0u32));
    let advance = |side: &mut (u32, u32)| *side = (side.0.saturating_add(1), side.1.saturating_sub(1));
    for line in text.lines() {
        let (mark, rest) = line.split_at_checked(1).unwrap_or((" ", ""));
        let rest = rest.trim_start_matches('\u{feff}').to_owned();
        match (diffs.last_mut(), mark) {
            (Some(diff), "-") if old.1 > 0 => {
                diff.removed.push((old.0, rest));
                advance(&mut old);
            }
            (Some(diff), "+") if new.1 > 0 => {
                diff.added.push((new.0, rest));
                advance(&mut new);
            }
            (Some(_), " ") if old.1 > 0 && new.1 > 0 => [&mut old, &mut new].into_iter().for_each(advance),
            (Some(diff), "+") if line.starts_with("+++ ") => diff.new_path = path_in(&line[4..], "b/"),
            (Some(_), "@") => (old, new) = hunk_sides(line).unwrap_or_default(),
            _ if line.starts_with("--- ") => {
                diffs.push(FileDiff { old_path: path_in(&line[4..], "a/"), ..FileDiff::default() });
            }
            _ if line.starts_with("diff ") => (old, new) = Default::default(),
            _ => {}
        }
    }
    diffs.retain(|diff| !diff.added.is_empty() || !diff.removed.is_empty());
    diffs
}

/// Reads `@@ -12,3 +14 @@`.
fn hunk_sides(line: &str) -> Option<((u32, u32), (u32, u32))> {
    let side = |text: &str| {
        let (first, length) = text.split_once(',').unwrap_or((text, "1"));
        Some((first.parse().ok()?, length.parse().ok()?))
    };
    let mut parts = line.strip_prefix("@@ -")?.split(' ');
    Some((side(parts.next()?)?, side(parts.next()?.strip_prefix('+')?)?))
}

/// The path in a header line. `None` for `/dev/null`.
pub fn path_in(header: &str, prefix: &str) -> Option<String> {
    let written = header.split('\t').next().unwrap_or_default().trim_end();
    let path = match written.strip_prefix('"').and_then(|quoted| quoted.strip_suffix('"')) {
        Some(quoted) => unescaped(quoted),
        None => written.to_owned(),
    };
    (path != "/dev/null").then(|| path.strip_prefix(prefix).unwrap_or(&path).to_owned())
}

/// git writes the bytes of unusual names as octal escapes.
fn unescaped(quoted: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), quoted);
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let octal = after.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(octal.or(after.bytes().next()));
        rest = after.get(if octal.is_some() { 3 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn fuzzed_diffs_are_read_and_undone() {
        let seeds = [
            "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1,3 +1,3 @@ def f\n a\n-b\n+c\n d\n\\ No newline\n",
            "--- /dev/null\n+++ \"b/\\303\\251 \\\"x.py\"\t2020\n@@ -0,0 +1 @@\n+a\n",
        ];
        crate::fuzz::texts("diffs", &seeds, |text| {
            let lines = ["a", "c", "d"].map(str::to_owned);
            for diff in super::parse(text) {
                diff.fits(&lines);
                assert!(diff.old_text(&lines).lines().count() <= lines.len() + diff.removed.len());
            }
        });
    }
}
