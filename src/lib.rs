//! callweave tells AI agents what an application does. The product is the `callweave` binary.

mod graph;
mod lang;
mod model;
mod source;
