//! Changes to a project's files: drafted, kept under an id, applied whole or not at all, and undone.
//!
//! This is the only part of callweave that writes into a project.

mod applying;
mod draft;
mod edits;
mod errands;
mod hunks;
mod paths;
mod shelf;

pub use applying::{Outcome, Verdict, apply, mend, undo};
pub use draft::Draft;
pub use edits::Edit;
pub use errands::{COMMAND as ERRAND_COMMAND, Errand, work as work_on_errand};
pub use shelf::Shelf;
