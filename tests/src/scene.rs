//! A browser, the server, and a host page on another site. All on plain http, as on an intranet.

use crate::{
    Relay, Setup, TestBridge,
    browser::{Browser, Device},
    setup::reserve_port,
    wait::found,
};
use axum::{
    Router,
    http::{HeaderMap, header::CONTENT_SECURITY_POLICY},
    response::Html,
};
use serde_json::json;
use std::sync::{Arc, Mutex};
use tokio_util::task::AbortOnDropHandle;

pub const CHAT: &str = "http://chat.test";
/// The origin that may embed the chat.
pub const INTRANET: &str = "http://intranet.test";
/// Serves the same page, but is not allowed.
pub const STRANGER: &str = "http://stranger.test";

pub const BUBBLE: &str = r#"<script src="http://chat.test/widget.js" async></script>"#;
pub const INLINE: &str = r##"<div id="chat" style="height: 600px"></div>
    <script src="http://chat.test/widget.js" data-mode="embedded" data-container="#chat" async></script>"##;

pub struct Scene {
    pub browser: Browser,
    pub bridge: TestBridge,
    /// Carries everything between the browser and the server.
    pub network: Relay,
    page: Arc<Mutex<(HeaderMap, Html<String>)>>,
    _site: AbortOnDropHandle<()>,
}

impl Scene {
    pub async fn scripted() -> Self {
        Self::start(Setup::scripted(), Device::Desktop).await
    }

    pub async fn start(setup: Setup, device: Device) -> Self {
        let page = Arc::new(Mutex::new((HeaderMap::new(), Html(String::new()))));
        let (served, listener) = (page.clone(), reserve_port().listen(128).unwrap());
        let site = listener.local_addr().unwrap();
        let app = Router::new().fallback(async move || served.lock().unwrap().clone());
        let task = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });

        let network = Relay::to(setup.address);
        let hosts = [("chat.test", network.address), ("intranet.test", site), ("stranger.test", site)];
        let browser = Browser::start(device, &hosts).await;
        let bridge = setup.config(json!({"web": {"publicUrl": CHAT, "allowedOrigins": [INTRANET]}})).start().await;
        Self { browser, bridge, network, page, _site: AbortOnDropHandle::new(task) }
    }

    /// The host page is sent with this policy from now on.
    pub fn host_policy(&self, policy: &str) {
        self.page.lock().unwrap().0.insert(CONTENT_SECURITY_POLICY, policy.parse().unwrap());
    }

    /// Shows a host page with this content.
    pub async fn host_page(&self, html: &str) -> &Browser {
        let head = r#"<!doctype html><title>Intranet</title><meta name="viewport" content="width=device-width">"#;
        self.page.lock().unwrap().1 = Html(format!("{head}{html}"));
        self.browser.visits(INTRANET).await;
        &self.browser
    }

    /// Shows a host page, and goes into its inline chat.
    pub async fn inline_chat(&self) -> &Browser {
        self.host_page(INLINE).await.enters_frame().await;
        self.browser.element(".welcome").await;
        &self.browser
    }

    pub async fn full_page(&self) -> &Browser {
        self.browser.visits(CHAT).await;
        self.browser.element(".welcome").await;
        &self.browser
    }

    /// Clicks the bubble and goes into the chat.
    pub async fn opens_bubble(&self) {
        self.browser.clicks("button[aria-expanded=false]").await;
        self.browser.enters_frame().await;
        self.browser.element("textarea").await;
    }

    pub async fn has_sockets(&self, count: u32) {
        let has = async || (self.bridge.health().await.1["clients"] == count).then_some(());
        found(&format!("{count} open sockets"), has).await;
    }
}
