//! Applies unified diffs. Models miscount a hunk's lines, which libraries refuse, so here only the text counts,
//! and a line number only chooses among places that all fit.

use crate::source::diff::path_in;

#[derive(Clone, Debug, Default)]
pub struct FilePatch {
    /// `None` for a new file.
    pub old_path: Option<String>,
    /// `None` for a deleted file.
    pub new_path: Option<String>,
    /// Without this, two names in the header are those of a file and its copy.
    pub is_rename: bool,
    /// A new file's.
    pub is_executable: bool,
    hunks: Vec<Hunk>,
}

#[derive(Debug, Default)]
pub struct Diff {
    pub files: Vec<FilePatch>,
    /// It also has changes that are not of text: to a binary file, a link or a mode.
    pub has_more: bool,
}

/// Each pair is of the old side and the new.
#[derive(Clone, Debug, Default)]
struct Hunk {
    starts: [Option<usize>; 2],
    /// With their marks: a space, `-` or `+`.
    lines: Vec<(char, String)>,
    lacks_last_newline: [bool; 2],
}

/// The error says where it is malformed.
pub fn parse(text: &str) -> Result<Diff, String> {
    let (mut patches, mut is_in_hunk): (Vec<FilePatch>, bool) = (Vec::new(), false);
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).lines().collect();
    let (mut index, mut has_more, mut is_link, mut named) = (0, false, false, None);
    while let Some(&line) = lines.get(index) {
        let following =
            |offset: usize, start: &str| lines.get(index + offset).and_then(|line| line.strip_prefix(start));
        let hunk = patches.last_mut().and_then(|patch| patch.hunks.last_mut()).filter(|_| is_in_hunk);
        let mode = line.strip_prefix("new file mode ").or(line.strip_prefix("deleted file mode "));
        if let Some(names) = line.strip_prefix("diff --git ") {
            // Of a file that comes or goes, both names are the same.
            named = names.get(names.len() / 2 + 1..).and_then(|name| path_in(name, "b/"));
            (is_in_hunk, is_link) = (false, false);
        } else if is_link || mode.is_some_and(|mode| !mode.starts_with("100")) {
            (is_link, has_more) = (true, true);
        } else if let Some(mode) = mode {
            // An empty file has no more than this.
            let (old_path, new_path) =
                if line.starts_with("new") { (None, named.clone()) } else { (named.clone(), None) };
            patches.push(FilePatch { old_path, new_path, is_executable: mode == "100755", ..FilePatch::default() });
        } else if let (Some(old), Some(new), Some(_)) = (following(0, "--- "), following(1, "+++ "), following(2, "@@"))
        {
            let announced = patches.pop_if(|patch| patch.hunks.is_empty() && patch.is_announced_as(old, new));
            patches.push(announced.unwrap_or(FilePatch {
                old_path: path_in(old, "a/"),
                new_path: path_in(new, "b/"),
                ..FilePatch::default()
            }));
            index += 1;
        } else if let (Some(old), Some(new)) = (following(0, "rename from "), following(1, "rename to ")) {
            patches.push(FilePatch {
                old_path: path_in(old, ""),
                new_path: path_in(new, ""),
                is_rename: true,
                ..FilePatch::default()
            });
        } else if ["Binary files ", "GIT binary patch", "old mode ", "copy from "]
            .iter()
            .any(|start| line.starts_with(start))
        {
            has_more = true;
        } else if line.starts_with("@@") {
            let patch = patches.last_mut().ok_or("a hunk stands before any `---` and `+++` lines")?;
            patch.hunks.push(Hunk { starts: ['-', '+'].map(|sign| start_in(line, sign)), ..Hunk::default() });
            is_in_hunk = true;
        } else if let Some(hunk) = hunk {
            // `git format-patch` signs off with this line.
            let is_signature = line == "-- " && index + 2 >= lines.len();
            is_in_hunk = !is_signature && hunk.add(line);
        } else if !patches.is_empty() && line.starts_with(['+', '-']) && !line.starts_with("---") {
            return Err(format!("its line {} is in no hunk; a line before it may lack its leading space", index + 1));
        }
        index += 1;
    }
    Ok(Diff { files: patches, has_more })
}

fn start_in(header: &str, sign: char) -> Option<usize> {
    header.split(' ').find_map(|word| word.strip_prefix(sign))?.split(',').next()?.parse().ok()
}

impl Hunk {
    /// Says whether the line belongs to it.
    fn add(&mut self, line: &str) -> bool {
        match line.chars().next().unwrap_or(' ') {
            mark @ (' ' | '-' | '+') => {
                self.lines.push((mark, line.get(1..).unwrap_or_default().trim_start_matches('\u{feff}').to_owned()))
            }
            '\\' => {
                let mark = self.lines.last().map_or(' ', |(mark, _)| *mark);
                self.lacks_last_newline[0] |= mark != '+';
                self.lacks_last_newline[1] |= mark != '-';
            }
            _ => return false,
        }
        true
    }

    fn old_lines(&self) -> Vec<&str> {
        self.lines.iter().filter(|(mark, _)| *mark != '+').map(|(_, line)| line.trim_end()).collect()
    }

    /// Where its old lines stand, at `from` or later.
    fn place_in(&self, lines: &[&str], from: usize) -> Result<usize, String> {
        let old = self.old_lines();
        let fits = |&place: &usize| {
            lines
                .get(place..place + old.len())
                .is_some_and(|here| here.iter().map(|line| line.trim_end()).eq(old.iter().copied()))
        };
        // A hunk without old lines names the line after which it goes.
        let stated = self.starts[0].map(|start| start.saturating_sub(usize::from(!old.is_empty())));
        match (from..=lines.len()).filter(fits).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [] => {
                let absent = old.iter().find(|line| lines.iter().all(|own| own.trim_end() != **line));
                Err(absent.map_or("its lines do not stand in that order".to_owned(), |line| {
                    format!("the file has no line `{line}`")
                }))
            }
            ref places => stated
                .filter(|stated| places.contains(stated))
                .ok_or("it fits several places, and its line number is none of them".to_owned()),
        }
    }
}

impl FilePatch {
    /// Whether the `---` and `+++` lines are of the file that git's own header has named.
    fn is_announced_as(&self, old: &str, new: &str) -> bool {
        let fits = |own: &Option<String>, written: &str| match (own, path_in(written, "")) {
            (Some(own), Some(written)) => written.ends_with(own.as_str()),
            (own, written) => own.is_none() && written.is_none(),
        };
        fits(&self.old_path, old) && fits(&self.new_path, new)
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.old_path.iter().chain(&self.new_path)
    }

    pub fn reversed(&self) -> FilePatch {
        let flipped = |(mark, line): &(char, String)| match mark {
            '+' => ('-', line.clone()),
            '-' => ('+', line.clone()),
            _ => (*mark, line.clone()),
        };
        let hunk = |hunk: &Hunk| Hunk {
            starts: [hunk.starts[1], hunk.starts[0]],
            lines: hunk.lines.iter().map(flipped).collect(),
            lacks_last_newline: [hunk.lacks_last_newline[1], hunk.lacks_last_newline[0]],
        };
        FilePatch {
            old_path: self.new_path.clone(),
            new_path: self.old_path.clone(),
            hunks: self.hunks.iter().map(hunk).collect(),
            ..*self
        }
    }

    /// How many lines of a file it must find there.
    pub fn expected_lines(&self) -> usize {
        self.hunks.iter().map(|hunk| hunk.old_lines().len()).sum()
    }

    pub fn applied_to(&self, text: &str) -> Result<String, String> {
        let lines: Vec<&str> = text.lines().collect();
        let (mut result, mut copied) = (Vec::new(), 0);
        let mut ends_with_newline = text.is_empty() || text.ends_with('\n');
        for (number, hunk) in (1..).zip(&self.hunks) {
            let place =
                hunk.place_in(&lines, copied).map_err(|reason| format!("hunk {number} does not fit: {reason}"))?;
            result.extend(&lines[copied..place]);
            copied = place;
            for (mark, line) in &hunk.lines {
                match mark {
                    '+' => result.push(line.as_str()),
                    ' ' => result.push(lines[copied]),
                    _ => {}
                }
                copied += usize::from(*mark != '+');
            }
            if hunk.lacks_last_newline != [false; 2] {
                ends_with_newline = !hunk.lacks_last_newline[1];
            }
        }
        result.extend(&lines[copied..]);
        Ok(result.join("\n") + if ends_with_newline && !result.is_empty() { "\n" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn fuzzed_diffs_apply_or_are_refused() {
        let seeds = [
            "--- a/a\n+++ b/a\n@@ -1,3 +1,3 @@\n a\n-b\n+c\n d\n\\ No newline\n@@ -0,0 +9 @@\n+é\nrename from a\nrename to b\n",
        ];
        crate::fuzz::texts("hunks", &seeds, |text| {
            for patch in super::parse(text).unwrap_or_default().files {
                if let Ok(new) = patch.applied_to("a\nb\nd") {
                    assert!(new.lines().count() + patch.expected_lines() <= 3 + patch.reversed().expected_lines());
                }
            }
        });
    }

    #[test]
    fn a_diff_of_any_two_texts_leads_from_each_to_the_other() {
        let texts = ["", "a\n", "a", "a\nb\na\n", "b\na\n\na", "-- a\n++ b\n\n", "\n", "a\na\na\na\na\na\na\na\nb\n"];
        for (old, new) in
            texts.iter().flat_map(|old| texts.iter().map(move |new| (old, new))).filter(|(old, new)| old != new)
        {
            let diff = format!("--- a/f\n+++ b/f\n{}", crate::source::line_diff(old, new).unified_diff());
            let patch = super::parse(&diff).unwrap().files.remove(0);
            assert_eq!(patch.applied_to(old).as_deref(), Ok(*new), "{diff}");
            assert_eq!(patch.reversed().applied_to(new).as_deref(), Ok(*old), "{diff}");
        }
    }
}
