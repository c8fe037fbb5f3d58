//! Finds the frames of a stack trace in the project.

use super::question::Reading;
use crate::engine::View;
use crate::error::Result;
use crate::model::index::{UnitId, UnitKind};
use crate::model::stored::PlacedUnit;
use crate::search::Frame;

const MAX_LISTED_FRAMES: usize = 30;

impl View<'_> {
    /// Says whether any frame is the project's.
    pub(super) fn read_trace(&self, frames: &[Frame], reading: &mut Reading) -> Result<bool> {
        let mut lines = Vec::new();
        for frame in frames {
            let Some((unit, line)) = self.unit_of_frame(frame)? else { continue };
            let text =
                self.files(&[&unit.file])?[0].lines.get((line as usize).wrapping_sub(1)).cloned().unwrap_or_default();
            lines.push(format!("{}  {}:{line}  {}", unit.qualified_name, unit.file, text.trim()));
            reading.add_unit(unit, 1.0);
        }
        let Some((innermost, _)) = reading.found.first().cloned() else { return Ok(false) };
        let title = format!("The project's frames, innermost first ({} of {})", lines.len(), frames.len());
        reading.add(title, lines, MAX_LISTED_FRAMES);
        let through: Vec<UnitId> = reading.found.iter().map(|(unit, _)| unit.id).collect();
        self.add_reach(vec![innermost], &through, reading)?;
        Ok(true)
    }

    /// The name counts for more than the line, since the trace may be from another version of the code.
    fn unit_of_frame(&self, frame: &Frame) -> Result<Option<(PlacedUnit, u32)>> {
        let Some((path, line)) = &frame.place else {
            let unit = self.units_called(&frame.name, true)?.into_iter().next();
            return Ok(unit.map(|unit| (unit.clone(), unit.line)));
        };
        if ["/node_modules/", "/site-packages/", "/dist-packages/", "/lib/python"]
            .iter()
            .any(|part| path.contains(part))
        {
            return Ok(None);
        }
        let mut endings = std::iter::successors(Some(path.as_str()), |path| Some(path.split_once('/')?.1));
        let files = endings.find_map(|ending| Some(self.files_called(ending)).filter(|files| !files.is_empty()));
        let mut units =
            self.snapshot.units_in(&files.unwrap_or_default().iter().map(|file| &*file.path).collect::<Vec<_>>())?;
        // Java gives only the file's name, which a library's class may share.
        units.retain(|unit| !path.ends_with(".java") || frame.name.starts_with(&unit.namespace));
        units.retain(|unit| !unit.is_implicit && (unit.kind.is_callable() || unit.kind == UnitKind::Module));
        let holds = |unit: &PlacedUnit| (unit.start_line..=unit.end_line).contains(line);
        let is_named = |unit: &PlacedUnit| frame.name.rsplit('.').next() == Some(&unit.name);
        let best = units
            .into_iter()
            .filter(|unit| holds(unit) || is_named(unit))
            .max_by_key(|unit| (is_named(unit), holds(unit)));
        Ok(best.map(|unit| (unit.clone(), if holds(&unit) { *line } else { unit.line })))
    }
}
