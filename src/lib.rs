//! callweave tells AI agents what an application does. The product is the `callweave` binary.

mod checks;
mod cli;
mod compare;
mod documents;
mod engine;
mod error;
mod flow;
mod frameworks;
#[cfg(test)]
mod fuzz;
mod graph;
mod jobs;
mod lang;
mod link;
mod llm;
mod logging;
mod model;
mod patch;
mod recordings;
mod review;
mod search;
mod serve;
mod settings;
mod source;
mod store;
mod system;
mod tools;
mod understand;

pub use cli::run;
