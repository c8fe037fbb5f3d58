//! MCP on stdio.

use std::path::PathBuf;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use super::backend::Backend;
use super::mcp::Server;
use crate::engine::STACK_BYTES;
use crate::error::{Error, Result};

const MAX_CONCURRENT_CALLS: usize = 8;

/// Serves until the input closes.
pub fn stdio(projects: Vec<PathBuf>, allows_edits: bool) -> Result<()> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    // Reading stdin and writing stdout each take a blocking thread too.
    builder.enable_time().thread_stack_size(STACK_BYTES).max_blocking_threads(MAX_CONCURRENT_CALLS + 2);
    let runtime = builder.build().map_err(|error| Error::Internal(error.to_string()))?;
    let outcome = runtime.block_on(async {
        match Server::local(Backend::new(projects, allows_edits, MAX_CONCURRENT_CALLS))
            .serve(rmcp::transport::stdio())
            .await
        {
            Ok(service) => service.waiting().await.map(drop).map_err(|error| Error::Internal(error.to_string())),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => {
                Err(Error::argument(format!("The MCP handshake failed: {error}"), "Start `serve` from an MCP client."))
            }
        }
    });
    // A call that is still running has no one to answer, and whatever it writes is one transaction.
    runtime.shutdown_background();
    outcome
}
