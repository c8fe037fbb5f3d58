//! From all of a project's facts to its index: links the code, asks the frameworks, and writes the
//! result down as rows. It is a pure function, so an update gives the same index as a rebuild.

mod edges;
mod entries;
mod labels;
mod summaries;
mod units;

use rayon::prelude::*;

use crate::frameworks::{Code, Handler, Place, Wiring};
use crate::link::{Def, FileLinks, Overrides, Program, Site};
use crate::model::ProjectFile;
use crate::model::index::{FileIndex, FileLabel, Index, Unit, UnitId};
use crate::model::summary;
use crate::model::workspace::Workspace;
use edges::EdgeWriter;
use entries::HandlerUnits;

/// A project that has been linked and wired, and whose units have their ids.
struct Project<'a> {
    program: &'a Program<'a>,
    links: &'a [FileLinks],
    overrides: &'a Overrides,
    wiring: &'a Wiring<'a>,
    units: &'a [Vec<Unit>],
    handlers: &'a HandlerUnits,
}

/// `files` must be sorted by path. `on_linked` is called once for each file, from any thread.
pub fn build(files: &[ProjectFile], workspace: &Workspace, on_linked: &(dyn Fn() + Sync)) -> Index {
    let labels = labels::of(files, workspace);
    let program = Program::new(files, workspace);
    let link = |file: usize| {
        let links = program.link(file as u32);
        on_linked();
        links
    };
    let links: Vec<FileLinks> = (0..files.len()).into_par_iter().map(link).collect();
    let overrides = Overrides::new(&program);
    let describe = |(file, &label): (&crate::link::File, &FileLabel)| units::of(file, label);
    let mut units: Vec<Vec<Unit>> = program.files.par_iter().zip(&labels).map(describe).collect();
    let code = Code::new(&program, &links, &overrides, &labels);
    let wiring = Wiring::new(&code);
    let handlers = HandlerUnits::add(&program, &wiring, &mut units);

    let project = Project {
        program: &program,
        links: &links,
        overrides: &overrides,
        wiring: &wiring,
        units: &units,
        handlers: &handlers,
    };
    let rows = |(file, summaries): (usize, Vec<summary::Summary>)| {
        let mut rows =
            FileIndex { path: files[file].path.clone(), label: labels[file], summaries, ..FileIndex::default() };
        EdgeWriter::write(&project, file as u32, &mut rows);
        rows
    };
    let mut rows: Vec<FileIndex> = summaries::of(&project).into_par_iter().enumerate().map(rows).collect();
    let entry_points = entries::of(&project, &rows);
    for (rows, units) in rows.iter_mut().zip(units) {
        rows.units = units;
    }
    Index { files: rows, entry_points }
}

impl Project<'_> {
    fn unit(&self, def: Def) -> &Unit {
        &self.units[def.file as usize][def.decl.index()]
    }

    fn id(&self, def: Def) -> UnitId {
        self.unit(def).id
    }

    fn handler_id(&self, handler: Handler) -> UnitId {
        self.handlers.id(handler).unwrap_or_else(|| self.id(handler.def()))
    }

    fn place(&self, place: Place) -> summary::Place {
        summary::Place { file: self.program.files[place.file as usize].source.path.clone(), line: place.line }
    }

    fn is_test(&self, def: Def) -> bool {
        self.unit(def).is_test
    }

    /// The unit that a site is in: a handler's lambda, or else the declaration around it.
    fn owner_of(&self, file: u32, site: &Site) -> UnitId {
        let owner = Def { file, decl: site.owner };
        self.handlers.around(owner, self.program.facts(owner).span(site.node)).unwrap_or_else(|| self.id(owner))
    }
}
