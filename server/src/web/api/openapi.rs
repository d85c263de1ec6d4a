//! Builds the router and its OpenAPI description in one go, from the types that the handlers use.

use super::{App, shared::Denial};
use axum::{
    Router,
    handler::Handler,
    http::Method,
    routing::{MethodFilter, on},
};
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};
use std::sync::Arc;

pub const JSON: &str = "application/json";

pub struct Api {
    pub router: Router<Arc<App>>,
    paths: Value,
    schemas: SchemaGenerator,
}

impl Api {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
        Self { router: Router::new(), paths: json!({}), schemas: settings.into_generator() }
    }

    pub fn route<T: 'static>(
        &mut self,
        path: &str,
        method: Method,
        handler: impl Handler<T, Arc<App>>,
    ) -> Operation<'_> {
        let filter = MethodFilter::try_from(method.clone()).expect("a usual method");
        self.router = Router::route(std::mem::take(&mut self.router), path, on(filter, handler));
        self.shared(path, method)
    }

    /// Describes a route that the chat uses too, and that is served even while the API is off.
    pub fn shared(&mut self, path: &str, method: Method) -> Operation<'_> {
        let names = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        let parameter = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
        let refused =
            json!({"description": "Refused", "content": {JSON: {"schema": self.schemas.subschema_for::<Denial>()}}});
        let json = &mut self.paths[path][method.as_str().to_lowercase()];
        *json = json!({"parameters": names.map(parameter).collect::<Vec<_>>(), "responses": {"default": refused}});
        Operation { json, schemas: &mut self.schemas }
    }

    pub fn description(mut self) -> Value {
        json!({
            "openapi": "3.1.0",
            "info": {"title": "Chat Bridge", "version": env!("CARGO_PKG_VERSION")},
            // Relative to this document, so that it holds under any proxy's prefix.
            "servers": [{"url": ".."}],
            "security": [{"key": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {"key": {"type": "http", "scheme": "bearer", "description": "One of apiKeys"}},
                "schemas": self.schemas.take_definitions(true),
            },
        })
    }
}

pub struct Operation<'a> {
    json: &'a mut Value,
    schemas: &'a mut SchemaGenerator,
}

impl Operation<'_> {
    pub fn named(&mut self, id: &str, summary: &str) -> &mut Self {
        (self.json["operationId"], self.json["summary"]) = (id.into(), summary.into());
        self
    }

    /// Each field of `T` is a parameter.
    pub fn query<T: JsonSchema>(&mut self) -> &mut Self {
        let all = T::json_schema(self.schemas).to_value();
        for (name, schema) in all["properties"].as_object().into_iter().flatten() {
            let required = all["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            self.parameter(json!({"name": name, "in": "query", "required": required, "schema": schema}));
        }
        self
    }

    pub fn header(&mut self, name: &str) -> &mut Self {
        self.parameter(json!({"name": name, "in": "header", "schema": {"type": "string"}}))
    }

    pub fn takes<T: JsonSchema>(&mut self) -> &mut Self {
        self.json["requestBody"] =
            json!({"required": true, "content": {JSON: {"schema": self.schemas.subschema_for::<T>()}}});
        self
    }

    pub fn takes_bytes(&mut self) -> &mut Self {
        self.json["requestBody"] = json!({"required": true, "content": {"application/octet-stream": {}}});
        self
    }

    pub fn gives<T: JsonSchema>(&mut self, status: u16, description: &str) -> &mut Self {
        let schema = self.schemas.subschema_for::<T>();
        self.response(status, description)["content"][JSON] = json!({"schema": schema});
        self
    }

    pub fn gives_bytes(&mut self, media_type: &str, description: &str) -> &mut Self {
        self.response(200, description)["content"][media_type] = json!({});
        self
    }

    pub fn gives_nothing(&mut self, description: &str) -> &mut Self {
        self.response(204, description);
        self
    }

    /// OpenAPI 3.1 cannot describe events, so `x-events` has the schema of each one's data.
    pub fn gives_events(&mut self, events: fn(&mut SchemaGenerator) -> Map<String, Value>) -> &mut Self {
        let content = json!({"schema": {"type": "string"}, "x-events": events(self.schemas)});
        self.response(200, "Server-sent events, up to `end`")["content"]["text/event-stream"] = content;
        self
    }

    fn response(&mut self, status: u16, description: &str) -> &mut Value {
        let response = &mut self.json["responses"][status.to_string()];
        response["description"] = description.into();
        response
    }

    fn parameter(&mut self, parameter: Value) -> &mut Self {
        self.json["parameters"].as_array_mut().expect("made with the operation").push(parameter);
        self
    }
}
