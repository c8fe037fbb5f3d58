//! The transports: MCP on stdio, and over HTTP with REST and the web page.

mod backend;
pub mod http;
mod mcp;
mod prompts;
mod stdio;

pub use stdio::stdio;
