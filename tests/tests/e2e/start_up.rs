//! The command line: what start-up says, and when it refuses.

use crate::prelude::*;
use std::{fs, os::unix::fs::PermissionsExt};

#[tokio::test]
async fn start_up_names_the_address_the_agent_the_snippet_and_the_origins() {
    let setup = Setup::scripted().env("WEB_PORT", "0").env("WEB_ALLOWED_ORIGINS", "https://intranet.example.com");
    let mut bridge = TestBridge::new(setup).await;
    bridge.listen().await;
    let banner = bridge.stdout();
    let address = banner.split("running at http://").nth(1).unwrap().split_whitespace().next().unwrap();
    let page = bridge::request(Method::GET, address.parse().unwrap(), "/widget.js").send().await.unwrap();
    assert_eq!(page.status(), 200);
    for wanted in
        ["scripted-agent", &format!(r#"<script src="http://{address}/widget.js""#), "https://intranet.example.com"]
    {
        bridge.prints(wanted).await;
    }
}

#[tokio::test]
async fn by_default_the_server_listens_on_loopback_alone() {
    let bridge = Setup::bare().start().await;
    // The kernel lists a listener as its address and port in hexadecimal, no peer, and state 0A.
    let tables =
        ["tcp", "tcp6"].map(|table| fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default()).concat();
    let port = format!(":{:04X}", bridge.address.port());
    let rows = tables.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    let listeners: Vec<_> = rows.filter(|row| row[1].ends_with(&port) && row[3] == "0A").map(|row| row[1]).collect();
    assert!(
        !listeners.is_empty() && listeners.iter().all(|address| *address == format!("0100007F{port}")),
        "{listeners:?}"
    );
}

#[tokio::test]
async fn a_bad_config_stops_the_start_and_names_the_line() {
    for (third_line, cause) in [
        (r#""allowedOrigin": []"#, "allowedOrigins"),
        (r#""port": "many""#, "port"),
        (r#""port": 70000"#, "port"),
        (r#""host" "127.0.0.1""#, ""),
    ] {
        let config = format!("{{\n  \"web\": {{\n    {third_line}\n  }}\n}}\n");
        let output = Setup::bare().file("chat-bridge.json", &config).refuses_to_start().await;
        assert_has(&output, "chat-bridge.json");
        assert!(output.contains("line 3") || output.contains("json:3"), "{output}");
        assert_has(&output, cause);
    }
    assert_has(&Setup::bare().env("WEB_PORT", "many").refuses_to_start().await, "WEB_PORT");
}

#[tokio::test]
async fn config_names_another_file_which_may_hold_comments() {
    let config = "// Ours\n{\"botName\": \"Elsewhere\", /* for now */ }";
    let named = || Setup::bare().arg("--config").arg("other.jsonc");
    let bridge = named().file("other.jsonc", config).file("chat-bridge.json", "broken").start().await;
    assert_has(&bridge.visitor().await.asks("/help").await.answer(), "Elsewhere");
    assert_has(&named().refuses_to_start().await, "other.jsonc");
}

#[tokio::test]
async fn a_configured_agent_that_is_missing_is_an_error_and_no_fallback() {
    let output = Setup::bare().config(json!({"acp": {"command": "no-such-agent"}})).refuses_to_start().await;
    assert_has(&output, "BINARY_NOT_FOUND");
    assert_has(&output, "no-such-agent");
}

#[tokio::test]
async fn a_second_server_on_one_data_folder_is_refused() {
    let first = Setup::scripted().config(json!({"dataDir": "data"})).start().await;
    let data = first.path("data");
    assert_has(&Setup::scripted().config(json!({"dataDir": data})).refuses_to_start().await, data.to_str().unwrap());
    assert_eq!(first.visitor().await.asks("Hello").await.outcome(), Outcome::Finished);
    assert_eq!(fs::metadata(data).unwrap().permissions().mode() & 0o077, 0, "transcripts are private");
}

#[tokio::test]
async fn a_port_in_use_is_named() {
    let first = TestBridge::scripted().await;
    let port = first.address.port().to_string();
    assert_has(&Setup::scripted().env("WEB_PORT", &port).refuses_to_start().await, &port);
}

#[tokio::test]
async fn workspaces_inside_a_git_work_tree_are_refused() {
    let setup = Setup::scripted().file(".git/HEAD", "ref: refs/heads/main\n").config(json!({"dataDir": "data"}));
    assert_has(&setup.refuses_to_start().await, "git work tree");
}
