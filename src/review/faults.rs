//! The faults that the new version has and the old one has not.

use rustc_hash::{FxHashMap, FxHashSet};

use super::version::Version;
use crate::link::{Fault, FaultKind};
use crate::model::Dialect;

pub fn brought_in(old: &Version, new: &Version) -> Vec<Fault> {
    let mut known: FxHashMap<(&str, FaultKind, &str), usize> = FxHashMap::default();
    for fault in &old.faults {
        *known.entry((&fault.file, fault.kind, &fault.name)).or_default() += 1;
    }
    // What the project did already is taken to work: a library or generated code provides it.
    let usual: FxHashSet<&str> = old.faults.iter().map(|fault| fault.message.as_str()).collect();
    let mut faults = Vec::new();
    for fault in &new.faults {
        match known.get_mut(&(&fault.file, fault.kind, &fault.name)) {
            Some(left @ 1..) => *left -= 1,
            _ if fault.kind == FaultKind::Missing && has_lost_target(old, new, fault) => {
                faults.push(Fault { is_sure: true, ..fault.clone() })
            }
            _ if !fault.is_sure && usual.contains(fault.message.as_str()) => {}
            _ => faults.push(fault.clone()),
        }
    }
    // What could not be parsed may declare anything.
    let is_code = |fault: &Fault| Dialect::of_path(&fault.file).is_some_and(|dialect| dialect.family().is_some());
    if faults.iter().any(|fault| fault.kind == FaultKind::Syntax && is_code(fault)) {
        faults.iter_mut().for_each(|fault| fault.is_sure = fault.kind == FaultKind::Syntax);
    }
    faults.sort_by(|a, b| (!a.is_sure, &a.file, a.line).cmp(&(!b.is_sure, &b.file, b.line)));
    faults
}

/// Whether the fault's file used something of that name which the project no longer has anywhere.
fn has_lost_target(old: &Version, new: &Version, fault: &Fault) -> bool {
    let edges = old.index.files.iter().filter(|rows| rows.path == fault.file).flat_map(|rows| &rows.edges);
    let mut targets = edges.filter_map(|edge| old.unit(edge.to)).filter(|(_, unit)| unit.name == fault.name);
    targets.any(|(_, unit)| new.unit(unit.id).is_none())
}
