//! Minimal APIs.

use crate::frameworks::code::{Code, Expr};
use crate::frameworks::entry::ANY_METHOD;
use crate::frameworks::routers::{Maker, RouteCall, RouterApi, Scope, Slot};
use crate::model::Family;

const PATTERN: Slot = Slot(0, "pattern");

const fn map(name: &'static str, method: &'static str) -> RouteCall {
    RouteCall { name, method, methods: None, path: PATTERN, handler: Some(Slot(1, "handler")) }
}

pub static API: RouterApi = RouterApi {
    framework: super::FRAMEWORK,
    family: Family::CSharp,
    makers: &[
        Maker { package: "", name: "CreateBuilder", prefix: None, is_application: true },
        Maker { package: "", name: "CreateSlimBuilder", prefix: None, is_application: true },
        Maker { package: "WebApplication", name: "Create", prefix: None, is_application: true },
    ],
    groups: &[("MapGroup", Slot(0, "prefix"))],
    mounts: &[],
    routes: &[
        map("MapGet", "GET"),
        map("MapPost", "POST"),
        map("MapPut", "PUT"),
        map("MapPatch", "PATCH"),
        map("MapDelete", "DELETE"),
        RouteCall {
            methods: Some(Slot(1, "httpMethods")),
            handler: Some(Slot(2, "handler")),
            ..map("MapMethods", ANY_METHOD)
        },
    ],
    has_own_names: true,
};

/// A call that changes how the requests to a route, or to a group of routes, are treated.
pub struct Convention {
    pub at: Expr,
    pub scope: Scope,
}

/// Those of groups come first, as they run first.
pub fn conventions(code: &Code) -> Vec<Convention> {
    let calls = ["RequireAuthorization", "AllowAnonymous", "AddEndpointFilter"]
        .into_iter()
        .flat_map(|name| code.library_calls(Family::CSharp, name));
    let mut found: Vec<Convention> = calls
        .flat_map(|call| API.scopes(code, &call).into_iter().map(move |scope| Convention { at: call.at, scope }))
        .collect();
    found.sort_by_key(|convention| {
        (convention.scope.depth(), code.program.facts(convention.at.owner).span(convention.at.node).end)
    });
    found
}
