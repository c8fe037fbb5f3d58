//! Background services, jobs and message consumers.

use super::FRAMEWORK;
use crate::frameworks::code::Code;
use crate::frameworks::entry::Entry;
use crate::model::Family;
use crate::model::index::EntryKind;

/// A library type, the method of it that the host calls, and as what.
const CALLBACKS: &[(&str, &str, EntryKind)] = &[
    ("BackgroundService", "ExecuteAsync", EntryKind::ScheduledJob),
    ("IHostedService", "StartAsync", EntryKind::ScheduledJob),
    ("IJob", "Execute", EntryKind::ScheduledJob),
    ("IConsumer", "Consume", EntryKind::EventHandler),
    ("IHandleMessages", "Handle", EntryKind::EventHandler),
    ("INotificationHandler", "Handle", EntryKind::EventHandler),
];

pub fn entries(code: &Code) -> Vec<Entry> {
    let mut entries = Vec::new();
    for class in code.concrete_types(Family::CSharp).filter(|&class| !code.program[class].supertypes.is_empty()) {
        for &(base, callback, kind) in CALLBACKS {
            for found in code.library_bases(&code.resolver.own_type(class), &[base]) {
                let message = found.parts().at(0);
                let takes_message = |&method: &crate::link::Def| {
                    code.program[method].name == callback
                        && (message.is_vague()
                            || code
                                .resolver
                                .signature(method)
                                .parameters
                                .iter()
                                .any(|ty| ty.any(&|part| *part == message)))
                };
                let Some(method) = code.methods(class).into_iter().find(takes_message) else { continue };
                let entry = Entry::new(kind, FRAMEWORK, method, code.place_of(method))
                    .triggered_by(code.resolver.simple_name(&message).unwrap_or(base));
                let applications = code.applications.containing(code.program, class);
                entries.extend(applications.into_iter().map(|application| Entry {
                    application,
                    class: Some(class),
                    ..entry.clone()
                }));
            }
        }
    }
    entries
}
