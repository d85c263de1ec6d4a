//! The pages: the chat, its frame, the admin page and the demos. Every URL in them is relative, so a sub-path needs no setting.

use super::{
    assets,
    guard::{host, is_own_origin},
};
use crate::config::{Config, Web};
use axum::{
    Router,
    extract::{Query, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use serde::Deserialize;
use std::sync::Arc;
use url::Url;

const CHAT: &str = include_str!("../../../public/pages/chat.html");
const REFUSED: &str = include_str!("../../../public/pages/refused.html");
const ADMIN: &str = include_str!("../../../public/pages/admin.html");
const DEMO: &str = include_str!("../../../public/pages/demo.html");

const DECLARATIONS: &str = include_str!("../../../widget/chat-bridge.d.ts");

const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; \
    img-src 'self' data: blob:; connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'";
const RIGHT_TO_LEFT: [&str; 4] = ["ar", "fa", "he", "ur"];
const INLINE_OPTIONS: &str = r##" data-mode="embedded" data-container="#chat""##;

/// Everything that a browser loads with `GET`.
pub fn routes(config: &Config) -> Router {
    Router::new()
        .route("/", get(full_page))
        .route("/frame", get(frame))
        .route("/admin", get(admin))
        .route("/test", get(bubble_demo))
        .route("/test-embedded", get(inline_demo))
        .route("/widget.js", get(loader))
        .route("/chat-bridge.d.ts", get(declarations))
        .route("/assets/{*path}", get(assets::asset))
        .with_state(Arc::new(Pages::new(config)))
}

/// What a page owner pastes to get the bubble.
pub fn snippet(base_url: &str) -> String {
    script_tag(base_url, "")
}

fn script_tag(base_url: &str, options: &str) -> String {
    format!(r#"<script src="{}/widget.js"{options} async></script>"#, escape(base_url.trim_end_matches('/')))
}

struct Pages {
    web: Web,
    has_login: bool,
    /// [`POLICY`], and who may frame the page.
    policy: String,
}

impl Pages {
    fn new(config: &Config) -> Self {
        let web = &config.web;
        // `frame-ancestors *` would still shut out a page that was opened from a file.
        let policy = if web.allowed_origins.iter().any(|origin| origin == "*") {
            POLICY.to_owned()
        } else {
            format!("{POLICY}; frame-ancestors 'self' {}", web.allowed_origins.join(" ")).trim_end().to_owned()
        };
        Self { web: web.clone(), has_login: config.identity.is_on(), policy }
    }

    fn lists(&self, origin: &str) -> bool {
        self.web.allowed_origins.iter().any(|allowed| allowed == "*" || allowed == origin)
    }

    /// Whether a page may act for the person. Behind a login, `*` would let any site ask in their name and read the
    /// answer through a tool of its own.
    fn trusts(&self, origin: &str) -> bool {
        self.web.allowed_origins.iter().any(|allowed| allowed == origin || allowed == "*" && !self.has_login)
    }

    fn chat(&self, trusted: &str, language: Option<&str>, request: &HeaderMap) -> Response {
        let language = assets::language(language, request);
        let direction = if RIGHT_TO_LEFT.contains(&language.as_str()) { "rtl" } else { "ltr" };
        page(&self.policy, CHAT, &[("trusted", trusted), ("language", &language), ("direction", direction)])
    }

    fn base_url(&self, request: &HeaderMap) -> String {
        self.web.public_url.as_ref().map_or_else(|| format!("http://{}", host(request)), Url::to_string)
    }
}

async fn full_page(State(pages): State<Arc<Pages>>, request: HeaderMap) -> Response {
    pages.chat("", None, &request)
}

#[derive(Deserialize)]
struct Embedder {
    origin: String,
    lang: Option<String>,
}

/// `frame-ancestors` is what keeps other sites out. The origin that the loader names only lets us say why.
async fn frame(State(pages): State<Arc<Pages>>, Query(embedder): Query<Embedder>, request: HeaderMap) -> Response {
    let origin = Url::parse(&embedder.origin).map_or_else(|_| "null".into(), |url| url.origin().ascii_serialization());
    let is_own = is_own_origin(&pages.web, &origin, &request);
    if is_own || pages.lists(&origin) {
        let trusted = if is_own || pages.trusts(&origin) { &origin } else { "" };
        return pages.chat(trusted, embedder.lang.as_deref(), &request);
    }
    tracing::warn!("A page at {origin} may not embed the chat. To allow it, add that origin to web.allowedOrigins.");
    (StatusCode::FORBIDDEN, page(POLICY, REFUSED, &[("origin", &origin)])).into_response()
}

/// It holds no data, so anyone may load it. No page may frame it, since one click on it can allow a command.
async fn admin() -> Response {
    page(&format!("{POLICY}; frame-ancestors 'none'"), ADMIN, &[])
}

async fn bubble_demo(State(pages): State<Arc<Pages>>, request: HeaderMap) -> Response {
    page(&pages.policy, DEMO, &[("mode", "widget"), ("snippet", &snippet(&pages.base_url(&request)))])
}

async fn inline_demo(State(pages): State<Arc<Pages>>, request: HeaderMap) -> Response {
    let tag = script_tag(&pages.base_url(&request), INLINE_OPTIONS);
    let snippet = format!("<div id=\"chat\" style=\"height: 600px\"></div>\n{tag}");
    page(&pages.policy, DEMO, &[("mode", "embedded"), ("snippet", &snippet)])
}

async fn loader(State(pages): State<Arc<Pages>>, request: HeaderMap) -> Response {
    let mut response = assets::loader(&request);
    response.headers_mut().append(header::VARY, HeaderValue::from_static("Origin"));
    if let Some(origin) = request.get(header::ORIGIN)
        && origin.to_str().is_ok_and(|origin| pages.lists(origin))
    {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
    }
    response
}

async fn declarations() -> impl IntoResponse {
    ([(header::CACHE_CONTROL, "no-cache"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], DECLARATIONS)
}

/// Fills each `{{name}}` of a template with its value, as text.
fn page(policy: &str, template: &str, values: &[(&str, &str)]) -> Response {
    let html = values.iter().fold(template.replace("{{assets}}", assets::FOLDER), |html, (name, value)| {
        html.replace(&["{{", name, "}}"].concat(), &escape(value))
    });
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::CACHE_CONTROL, "no-cache"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, Html(html)).into_response()
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    pulldown_cmark_escape::escape_html(pulldown_cmark_escape::FmtWriter(&mut escaped), text)
        .expect("writing to a string cannot fail");
    escaped
}
