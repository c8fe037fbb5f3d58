//! callweave tells AI agents what an application does. The product is the `callweave` binary.

mod cli;
mod engine;
mod error;
mod graph;
mod lang;
mod logging;
mod model;
mod settings;
mod source;
mod store;
mod system;

pub use cli::run;
