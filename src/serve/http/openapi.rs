//! The OpenAPI description, made from the definitions of the tools and routes.

use serde_json::{Value, json};

use super::routes::{JSON, ROUTES, Route};
use super::{job_events, rest};
use crate::tools::{self, Definition};

pub fn description(allows_edits: bool) -> Value {
    let mut paths = json!({});
    for tool in tools::offered(allows_edits) {
        paths[rest::tool_path(tool)]["post"] = tool_operation(tool);
    }
    for route in ROUTES {
        let method = if route.body.is_some() { "put" } else { "get" };
        paths[route.path][method] = route_operation(route, method);
    }
    paths[job_events::PATH]["get"] = json!({
        "operationId": "follow_job",
        "summary": "A `progress` event at each change of a job, and then one `end` event",
        "parameters": [{ "name": "job", "in": "path", "required": true, "schema": { "type": "integer" } }],
        "responses": responses(&["text/event-stream"]),
    });
    paths["/health"]["get"] = json!({
        "operationId": "get_health", "summary": "Whether the server can use its database", "security": [],
        "responses": { "200": { "description": "It can" }, "503": { "description": "It cannot" } },
    });
    let text = json!({ "type": "string" });
    let error = json!({ "type": "object", "properties": { "message": text, "advice": text } });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "callweave", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION") },
        "security": [{ "token": [] }, {}],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": { "Failure": { "type": "object", "properties": { "error": error }, "required": ["error"] } },
        },
    })
}

fn tool_operation(tool: &Definition) -> Value {
    let mut schema = Value::Object(tool.schema());
    schema["additionalProperties"] = false.into();
    let example: Value = serde_json::from_str(tool.example()).unwrap_or_else(|_| json!({}));
    json!({
        "operationId": tool.name,
        "description": tool.description(),
        "requestBody": { "content": { JSON: { "schema": schema, "example": example } } },
        "responses": responses(&[JSON, "text/plain"]),
    })
}

fn route_operation(route: &Route, method: &str) -> Value {
    let parameter = |name: &&str| json!({ "name": name, "in": "query", "required": Route::is_required(name), "schema": { "type": "string" } });
    let mut operation = json!({
        "operationId": format!("{method}{}", route.path.trim_start_matches("/api").replace('/', "_")),
        "summary": route.summary,
        "parameters": route.query.iter().map(parameter).collect::<Vec<_>>(),
        "responses": responses(&[route.media_type.split(';').next().unwrap_or_default()]),
    });
    if let Some(schema) = route.body {
        operation["requestBody"] = json!({ "required": true, "content": { JSON: { "schema": schema() } } });
    }
    operation
}

fn responses(media_types: &[&str]) -> Value {
    let mut content = json!({});
    for &media_type in media_types {
        content[media_type] = json!({ "schema": { "type": if media_type == JSON { "object" } else { "string" } } });
    }
    json!({
        "200": { "description": "The answer", "content": content },
        "202": { "description": "The first index is under way. Repeat the request." },
        "default": {
            "description": "What is wrong, and the way out",
            "content": { JSON: { "schema": { "$ref": "#/components/schemas/Failure" } } },
        },
    })
}
