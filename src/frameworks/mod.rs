//! What frameworks add to the code as it is written: entry points, and wiring between its parts.
//!
//! Each framework has a folder. What they share stands beside them: [`Code`] to ask about linked
//! code, `values` to evaluate constants, `routers` to follow mounts.

mod applications;
mod aspnet;
mod code;
mod entry;
mod mains;
mod python;
mod routers;
mod settings;
mod spring;
mod values;

pub use code::Code;
pub use entry::{Entry, Handler};

use crate::link::{Def, Site};
use crate::model::facts::NodeId;

pub struct Wiring<'a> {
    code: &'a Code<'a>,
    pub entries: Vec<Entry>,
}

/// An implementation that a container puts behind a call.
pub struct Injected {
    pub def: Def,
    pub is_alternative: bool,
}

impl<'a> Wiring<'a> {
    pub fn new(code: &'a Code<'a>) -> Wiring<'a> {
        let mut entries = spring::entries(code);
        entries.extend(aspnet::entries(code));
        entries.extend(python::entries(code));
        entries.extend(mains::entries(code));
        Wiring { code, entries }
    }

    /// The lambdas that serve as handlers: the declaration that each is in, its node and its name.
    pub fn lambdas(&self) -> impl Iterator<Item = (Def, NodeId, &str)> {
        self.entries.iter().filter_map(|entry| match entry.handler {
            Handler::Lambda { owner, node, name } => Some((owner, node, name.as_str())),
            Handler::Def(_) => None,
        })
    }

    pub fn injected(&self, _file: u32, _site: &Site, _target: Def) -> Vec<Injected> {
        Vec::new()
    }

    /// The name of the application whose own code holds `def`.
    pub fn application_name(&self, def: Def) -> String {
        self.code.applications.name(self.code.program, def)
    }
}
