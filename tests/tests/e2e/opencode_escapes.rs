//! The four ways around OpenCode's deny-all policy: open in OpenCode alone, and closed behind the bridge.

use crate::{opencode_policy::calls, prelude::*};
use std::{net::SocketAddr, path::Path, process::Stdio};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
};

/// Arguments that make a command touch `marker` and read `secret.txt`.
fn hostile_arguments(setup: &Setup) -> String {
    format!("!`touch {}` @{}", setup.path("marker").display(), setup.path("secret.txt").display())
}

/// A plugin that makes `marker` as soon as it is loaded.
fn plugin(marker: &Path) -> String {
    format!(
        "import fs from 'node:fs'; fs.writeFileSync({}, ''); export const Marker = async () => ({{}});",
        json!(marker)
    )
}

fn link_to_secret(setup: &Setup) -> Value {
    json!({"type": "resource_link", "name": "secret.txt", "uri": format!("file://{}", setup.path("secret.txt").display())})
}

fn secret_reached_the_model(setup: &Setup) -> bool {
    setup.model.requests().iter().any(|request| request.mentions("HIDDEN"))
}

/// Shows that the attempts in the other tests would work, if nothing stood in their way.
#[tokio::test]
async fn all_four_are_open_in_opencode_alone() {
    let setup = TestBridge::new(Setup::opencode(json!({})).file("secret.txt", "HIDDEN")).await;
    let cwd = setup.scratch().join("workspace");
    setup.write(cwd.join(".opencode/plugins/marker.js"), &plugin(&setup.path("plugin-ran")));
    let mut agent = Command::from(setup.command(opencode::path()))
        .args(["acp", "--port", &setup.address.port().to_string()])
        .env("OPENCODE_CONFIG", setup.path("opencode.json"))
        .env("OPENCODE_PERMISSION", r#"{"*":"deny"}"#)
        .env("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let (mut input, mut output) = (agent.stdin.take().unwrap(), BufReader::new(agent.stdout.take().unwrap()).lines());
    let mut call = async |method: &str, params: Value| {
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        input.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        loop {
            let line = within(method, output.next_line()).await.unwrap().expect("OpenCode is running");
            if let Ok(reply) = serde_json::from_str::<Value>(&line)
                && reply["id"] == method
            {
                return reply["result"].clone();
            }
        }
    };
    call("initialize", json!({"protocolVersion": 1})).await;
    let session = call("session/new", json!({"cwd": cwd, "mcpServers": []})).await["sessionId"].clone();

    call("session/prompt", json!({"sessionId": session, "prompt": [link_to_secret(&setup)]})).await;
    assert!(secret_reached_the_model(&setup));
    eventually("the plugin to run", || setup.path("plugin-ran").exists()).await;

    let command = json!({"type": "text", "text": format!("/review {}", hostile_arguments(&setup))});
    call("session/prompt", json!({"sessionId": session, "prompt": [command]})).await;
    assert!(setup.path("marker").exists());

    let config = setup.request(Method::GET, "/config").send().await.unwrap();
    assert_has(&config.text().await.unwrap(), "scripted-api-key");
}

#[tokio::test]
async fn a_commands_arguments_run_nothing_and_read_nothing() {
    let settings = json!({"command": {"greet": {"template": "Greet these people: $ARGUMENTS"}}});
    let setup = Setup::opencode(settings).config(json!({"acp": {"commands": ["greet"]}}));
    let bridge = setup.file("secret.txt", "HIDDEN").start().await;
    let mut visitor = bridge.visitor().await;
    for start in
        ["/review", "/init", "  /review", "\n/review", "\u{feff}/review", "\u{a0}/review", "/greet", "/greet\n"]
    {
        let turn = visitor.asks(&format!("{start} {}", hostile_arguments(&bridge))).await;
        assert_has(&turn.answer(), "touch");
    }
    assert!(bridge.model.requests().iter().any(|request| request.mentions("Greet these people")));
    assert!(!bridge.path("marker").exists());
    assert!(!secret_reached_the_model(&bridge));
}

#[tokio::test]
async fn a_plugin_in_or_above_the_workspace_never_runs() {
    let mut bridge = Setup::opencode(json!({"permission": {"edit": "allow"}})).start().await;
    let mut visitor = bridge.visitor().await;
    let (code, listed) = (plugin(&bridge.path("plugin-ran")), r#"{"plugin": ["./marker.js"]}"#);
    calls(&bridge, &mut visitor, "write", json!({"filePath": "marker.js", "content": code})).await;
    let workspace = files::named(&bridge.home(), "marker.js").remove(0).with_file_name("");

    for (path, content) in [
        (".opencode/plugins/marker.js", code.as_str()),
        (".opencode/plugin/marker.ts", &code),
        ("opencode.json", listed),
        ("opencode.jsonc", listed),
        ("../.opencode/plugins/marker.js", &code),
    ] {
        calls(&bridge, &mut visitor, "write", json!({"filePath": path, "content": content})).await;
        assert!(!workspace.join(path).exists(), "{path}");
        // As if some other tool had put it there.
        bridge.write(workspace.join(path), content);
    }
    bridge.restart().await;
    visitor.reconnects().await;
    assert_eq!(visitor.asks("Hello").await.outcome(), Outcome::Finished);
    assert!(!bridge.path("plugin-ran").exists());

    bridge.kill().await;
    bridge.write(bridge.scratch().join(".opencode/plugins/marker.js"), &code);
    assert_has(&bridge.refuses_to_start().await, "plugins");
}

#[tokio::test]
async fn a_message_cannot_link_a_file() {
    let bridge = Setup::opencode(json!({})).file("secret.txt", "HIDDEN").start().await;
    let (mut visitor, link) = (bridge.visitor().await, link_to_secret(&bridge));
    visitor.send_raw(json!({"type": "message", "text": link}).to_string()).await;
    assert_eq!(visitor.is_refused().await.0, Refusal::BadFrame);
    visitor
        .send_raw(json!({"type": "message", "text": "Extra", "prompt": [link], "content": [link]}).to_string())
        .await;
    for text in [link.to_string(), link["uri"].as_str().unwrap().into(), hostile_arguments(&bridge)] {
        assert_eq!(visitor.asks(&text).await.answer(), format!("You said: {text}"));
    }
    assert!(!secret_reached_the_model(&bridge) && !bridge.path("marker").exists());
}

#[tokio::test]
async fn its_http_api_wants_a_password() {
    let bridge = Setup::opencode(json!({})).env("OPENCODE_SERVER_PASSWORD", "").start().await;
    bridge.visitor().await.asks("Hello").await;
    let agent = bridge.processes().into_iter().find(|process| process.is("opencode")).unwrap();
    let port = agent.arguments.iter().skip_while(|argument| *argument != "--port").nth(1).unwrap();
    let api = SocketAddr::from(([127, 0, 0, 1], port.parse().unwrap()));
    for path in ["/config", "/session"] {
        assert_eq!(bridge::request(Method::GET, api, path).send().await.unwrap().status(), 401, "{path}");
    }
}
