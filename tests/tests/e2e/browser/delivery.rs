//! The headers with which the loader, the pages and their files reach the browser.

use chat_bridge_tests::{Setup, TestBridge, scene::INTRANET};
use reqwest::{Method, Response};
use serde_json::json;

async fn get(bridge: &TestBridge, path: &str, headers: &[(&str, &str)]) -> Response {
    let request = bridge.request(Method::GET, path);
    headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).send().await.unwrap()
}

#[tokio::test]
async fn the_loader_is_small_and_checked_on_each_use() {
    let bridge = Setup::scripted().config(json!({"web": {"allowedOrigins": [INTRANET]}})).start().await;
    let zipped = get(&bridge, "/widget.js", &[("accept-encoding", "gzip, br;q=0"), ("origin", INTRANET)]).await;
    let headers = zipped.headers().clone();
    assert_eq!(headers["content-encoding"], "gzip");
    assert_eq!(headers["cache-control"], "no-cache");
    assert_eq!(headers["access-control-allow-origin"], INTRANET);
    assert!(zipped.bytes().await.unwrap().len() < 3800);

    let held = ("if-none-match", headers["etag"].to_str().unwrap());
    assert_eq!(get(&bridge, "/widget.js", &[("accept-encoding", "gzip"), held]).await.status(), 304);
    let plain = get(&bridge, "/widget.js", &[("origin", "http://stranger.test"), held]).await;
    assert_eq!(plain.status(), 200);
    assert!(!plain.headers().contains_key("access-control-allow-origin"));
    assert!(plain.text().await.unwrap().contains("OpenCodeWidget"));
}

#[tokio::test]
async fn pages_are_strict_and_name_their_files_by_relative_lasting_addresses() {
    let bridge = TestBridge::scripted().await;
    for path in ["/", "/test", "/test-embedded", &format!("/frame?origin={}", bridge.url(""))] {
        let page = get(&bridge, path, &[]).await;
        let policy = page.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && policy.ends_with("frame-ancestors 'self'"), "{policy}");

        let html = page.text().await.unwrap();
        assert!(!html.contains("=\"/"), "{path} would not work under a sub-path");
        let files: Vec<_> = html.split('"').filter(|value| value.starts_with("assets/")).collect();
        assert!(!files.is_empty());
        for file in files {
            let file = get(&bridge, &format!("/{file}"), &[("accept-encoding", "gzip, br")]).await;
            assert_eq!(file.headers()["cache-control"], "public, max-age=31536000, immutable");
            assert_eq!(file.headers()["content-encoding"], "br");
        }
    }
    assert_eq!(get(&bridge, "/assets/old/chat.js", &[]).await.status(), 404);
}
