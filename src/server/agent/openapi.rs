//! `openapi.json`: the description of the plain routes, made from the table of tools. It has no secret, so it needs no token.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use serde_json::{Value, json};

use crate::agent::{INSTRUCTIONS, TOOLS};
use crate::server::App;

/// All but the tools.
const SKELETON: &str = include_str!("openapi.json");

pub(super) async fn describe(State(app): State<Arc<App>>, headers: HeaderMap) -> Json<Value> {
    let mut document: Value = serde_json::from_str(SKELETON).expect("it is JSON");
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    document["info"]["description"] = INSTRUCTIONS.into();
    document["servers"] =
        json!([{"url": app.settings.address.base_for(&headers).as_str().trim_end_matches('/')}]);
    let result = json!({"$ref": "#/components/responses/Result"});
    for tool in &TOOLS {
        document["paths"][format!("/agent/{{profile}}/tools/{}", tool.name)] = json!({"post": {
            "operationId": tool.name,
            "description": tool.description,
            "parameters": [{"$ref": "#/components/parameters/Profile"}],
            "requestBody": {"content": {"application/json": {"schema": (tool.schema)()}}},
            "responses": {"200": result, "423": result, "default": {"$ref": "#/components/responses/Refusal"}},
        }});
    }
    Json(document)
}
