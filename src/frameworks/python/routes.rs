//! The routers of FastAPI and Flask.

use crate::frameworks::routers::{Maker, Mount, RouteCall, RouterApi, Slot};
use crate::model::Family;

const PATH: Slot = Slot(0, "path");
const RULE: Slot = Slot(0, "rule");
const METHODS: Option<Slot> = Some(Slot::named("methods"));

pub static FASTAPI: RouterApi = RouterApi {
    framework: "fastapi",
    family: Family::Python,
    makers: &[
        Maker { package: "fastapi", name: "FastAPI", prefix: None, is_application: true },
        Maker { package: "fastapi", name: "APIRouter", prefix: Some(Slot::named("prefix")), is_application: false },
    ],
    groups: &[],
    mounts: &[
        Mount {
            name: "include_router",
            router: Slot(0, "router"),
            prefix: Slot::named("prefix"),
            replaces_prefix: false,
        },
        Mount { name: "mount", router: Slot(1, "app"), prefix: PATH, replaces_prefix: false },
    ],
    routes: &[
        RouteCall::decorator("get", "GET", PATH),
        RouteCall::decorator("post", "POST", PATH),
        RouteCall::decorator("put", "PUT", PATH),
        RouteCall::decorator("patch", "PATCH", PATH),
        RouteCall::decorator("delete", "DELETE", PATH),
        RouteCall::decorator("head", "HEAD", PATH),
        RouteCall::decorator("options", "OPTIONS", PATH),
        RouteCall::decorator("websocket", "GET", PATH),
        RouteCall { methods: METHODS, ..RouteCall::decorator("api_route", "GET", PATH) },
        RouteCall {
            name: "add_api_route",
            method: "GET",
            methods: METHODS,
            path: PATH,
            handler: Some(Slot(1, "endpoint")),
        },
    ],
    has_own_names: false,
};

pub static FLASK: RouterApi = RouterApi {
    framework: "flask",
    family: Family::Python,
    makers: &[
        Maker { package: "flask", name: "Flask", prefix: None, is_application: true },
        Maker { package: "flask", name: "Blueprint", prefix: Some(Slot(5, "url_prefix")), is_application: false },
    ],
    groups: &[],
    mounts: &[Mount {
        name: "register_blueprint",
        router: Slot(0, "blueprint"),
        prefix: Slot::named("url_prefix"),
        replaces_prefix: true,
    }],
    routes: &[
        RouteCall { methods: METHODS, ..RouteCall::decorator("route", "GET", RULE) },
        RouteCall::decorator("get", "GET", RULE),
        RouteCall::decorator("post", "POST", RULE),
        RouteCall::decorator("put", "PUT", RULE),
        RouteCall::decorator("patch", "PATCH", RULE),
        RouteCall::decorator("delete", "DELETE", RULE),
        RouteCall {
            name: "add_url_rule",
            method: "GET",
            methods: METHODS,
            path: RULE,
            handler: Some(Slot(2, "view_func")),
        },
    ],
    has_own_names: false,
};
