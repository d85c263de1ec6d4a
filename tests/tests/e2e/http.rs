//! The HTTP surface, and who may reach it.

use crate::prelude::*;

#[tokio::test]
async fn health_counts_sessions_and_clients() {
    let bridge = TestBridge::scripted().await;
    let agent = json!({"name": "scripted-agent", "status": "ok"});
    let idle = json!({"status": "ok", "connector": "web", "sessions": 0, "clients": 0, "agent": agent, "agents": {"default": agent}});
    assert_eq!(bridge.health().await, (200, idle));
    let mut visitor = bridge.visitor().await;
    visitor.asks("Hello").await;
    let (_, busy) = bridge.health().await;
    assert_eq!((&busy["sessions"], &busy["clients"]), (&json!(1), &json!(1)));
}

#[tokio::test]
async fn the_pages_are_in_the_binary() {
    let bridge = TestBridge::scripted().await;
    for (path, kind) in
        [("/", "text/html"), ("/test", "text/html"), ("/test-embedded", "text/html"), ("/widget.js", "javascript")]
    {
        let response = bridge.request(Method::GET, path).send().await.unwrap();
        assert_eq!(response.status(), 200, "{path}");
        assert_has(response.headers()["content-type"].to_str().unwrap(), kind);
        assert_has(response.headers()["cache-control"].to_str().unwrap(), "no-cache");
    }
    for path in ["/nothing", "/chat-bridge.json", "/..%2fchat-bridge.json"] {
        assert_eq!(bridge.request(Method::GET, path).send().await.unwrap().status(), 404, "{path}");
    }
    for path in ["/", "/ws", "/nothing"] {
        assert_eq!(bridge.request(Method::OPTIONS, path).send().await.unwrap().status(), 204, "{path}");
    }
}

#[tokio::test]
async fn a_socket_opens_only_from_our_own_pages() {
    let web = json!({"publicUrl": "https://chat.example.com", "allowedOrigins": ["https://intranet.example.com"]});
    let bridge = Setup::scripted().config(json!({"web": web})).start().await;
    for origin in [&bridge.url(""), "https://chat.example.com"] {
        visitor::connect(bridge.address, &[("origin", origin)]).await.unwrap();
    }
    for origin in ["https://other.example", "null", "http://127.0.0.1:1", "https://chat.example.com.other.example"] {
        let (status, body) = visitor::connect(bridge.address, &[("origin", origin)]).await.unwrap_err();
        assert_eq!(status, 403, "{origin}");
        assert_has(&body, "web.");
    }
}

#[tokio::test]
async fn a_foreign_page_gets_no_token() {
    let bridge = TestBridge::scripted().await;
    let request = bridge.request(Method::POST, "/api/session").header("origin", "https://other.example");
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), 403);
    assert!(!response.headers().contains_key("set-cookie"));
}

#[tokio::test]
async fn only_names_of_ours_are_served() {
    let bridge = Setup::scripted().env("WEB_PUBLIC_URL", "https://chat.example.com").start().await;
    for host in ["localhost:3420", "chat.example.com", "CHAT.example.com:443", "buildbox", "192.0.2.7:80", "[::1]:3420"]
    {
        let response = bridge.request(Method::GET, "/health").header("host", host).send().await.unwrap();
        assert_eq!(response.status(), 200, "{host}");
    }
    for host in ["rebound.example", "localhost.rebound.example", "127.0.0.1.rebound.example:3420"] {
        let response = bridge.request(Method::GET, "/").header("host", host).send().await.unwrap();
        assert_eq!(response.status(), 403, "{host}");
        assert_has(&response.text().await.unwrap(), "web.publicUrl");
        let rebound = [("host", host), ("origin", &format!("http://{host}"))];
        assert_eq!(visitor::connect(bridge.address, &rebound).await.unwrap_err().0, 403);
    }
}

#[tokio::test]
async fn only_allowed_origins_may_frame_the_chat() {
    for (allowed, ancestors) in
        [("", "'self'"), ("https://a.example, http://b.example:8080", "'self' https://a.example http://b.example:8080")]
    {
        let bridge = Setup::scripted().env("WEB_ALLOWED_ORIGINS", allowed).start().await;
        let response = bridge.request(Method::GET, "/").send().await.unwrap();
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        assert_eq!(policy.split(';').find_map(|rule| rule.trim().strip_prefix("frame-ancestors ")), Some(ancestors));
    }
}
