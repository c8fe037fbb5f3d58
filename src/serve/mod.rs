//! MCP on stdio. The handshake and the tool list touch neither disk nor database.

mod prompts;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams, GetPromptResponse,
    Implementation, ListPromptsResult, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::engine::{Caller, Engine, STACK_BYTES};
use crate::error::{Error, Result};
use crate::tools::{self, Arguments, Definition, Length};

const INSTRUCTIONS: &str = include_str!("../../prompts/server-instructions.md");
/// Further calls wait their turn, so that a burst cannot use up the database's connections.
const MAX_CONCURRENT_CALLS: usize = 8;

#[derive(Clone)]
struct Server {
    projects: Vec<PathBuf>,
    engine: Arc<OnceLock<Arc<Engine>>>,
}

/// Serves until the input closes.
pub fn stdio(projects: Vec<PathBuf>) -> Result<()> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    // Reading stdin and writing stdout each take a blocking thread too.
    builder.enable_time().thread_stack_size(STACK_BYTES).max_blocking_threads(MAX_CONCURRENT_CALLS + 2);
    let runtime = builder.build().map_err(|error| Error::Internal(error.to_string()))?;
    let outcome = runtime.block_on(async {
        match (Server { projects, engine: Arc::default() }).serve(rmcp::transport::stdio()).await {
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

impl Server {
    fn call(&self, tool: &Definition, arguments: Arguments) -> Result<String> {
        let engine = match self.engine.get() {
            Some(engine) => engine,
            None => {
                let engine = Engine::watching()?;
                self.engine.get_or_init(|| engine)
            }
        };
        let caller = Caller { projects: self.projects.clone(), is_agent: true, ..Caller::default() };
        tool.call(engine, &caller, arguments, Length::Paged)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().enable_tools().build())
            .with_server_info(Implementation::new("callweave", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS.trim_end())
    }

    async fn list_prompts(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(prompts::list()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let prompt = prompts::get(&request.name, &request.arguments.unwrap_or_default());
        prompt.map(Into::into).map_err(|problem| ErrorData::invalid_params(problem, None))
    }

    async fn list_tools(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = tools::ALL.iter().map(|tool| {
            let annotations = ToolAnnotations::new().read_only(!tool.writes);
            let annotations = if tool.writes { annotations.destructive(false) } else { annotations };
            Tool::new(tool.name, tool.description(), tool.schema()).with_annotations(annotations)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        static TURNS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(MAX_CONCURRENT_CALLS);
        let tool = tools::named(&request.name).map_err(|error| ErrorData::invalid_params(error.explained(), None))?;
        let (server, turn) = (self.clone(), TURNS.acquire().await);
        let call = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            server.call(tool, request.arguments.unwrap_or_default())
        });
        // An error is a result, not a protocol error, so that the model gets to read it.
        let result = match call.await.unwrap_or_else(|error| Err(Error::Internal(error.to_string()))) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.explained())]),
        };
        Ok(result.into())
    }
}
