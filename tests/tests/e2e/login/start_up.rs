//! Setups that must not start, and the Unix socket.

use super::*;
use std::os::unix::net::UnixStream;
use tokio::net::TcpStream;

#[tokio::test]
async fn a_setup_without_proof_does_not_start() {
    let own_user = rustix::process::geteuid().as_raw();
    let on_socket = |identity: Value| json!({"web": {"socket": "web.sock"}, "identity": identity});
    let signed = |keys: &str| json!({"identity": {"proxy": "iap", "audience": "a", "keys": keys}});
    for (settings, reason) in [
        (json!({"identity": {"proxy": "oauth2-proxy"}}), "identity.secret is missing"),
        (json!({"identity": {"proxy": "authelia", "secret": "{env:UNSET}"}}), "identity.secret is missing"),
        (json!({"identity": {"proxy": "authentik", "secret": "{env:SHORT}"}}), "at least 16 characters"),
        (json!({"identity": {"proxy": "tailscale", "proxyUser": "nobody"}}), "needs web.socket"),
        (on_socket(json!({"proxy": "tailscale"})), "identity.proxyUser"),
        (on_socket(json!({"proxy": "tailscale", "proxyUser": own_user})), "the agent could pose as the proxy"),
        (on_socket(json!({"proxy": "tailscale", "proxyUser": "no-such-user"})), "has no user"),
        (json!({"identity": {"proxy": "header", "secret": SECRET}}), "identity.userHeader is missing"),
        (json!({"identity": {"proxy": "header", "secret": SECRET, "userHeader": "a b"}}), "identity.userHeader"),
        (json!({"identity": {"proxy": "{env:UNSET}", "secret": SECRET}}), "identity.proxy is missing"),
        (json!({"identity": {"proxy": "cloudflare", "issuer": "https://localhost"}}), "identity.audience is missing"),
        (json!({"identity": {"proxy": "cloudflare", "audience": "a"}}), "identity.issuer is missing"),
        (signed("ftp://localhost/keys"), "use https:// or a file"),
        (signed("gone.json"), "identity.keys: gone.json"),
        (signed("chat-bridge.json"), "expected a JSON Web Key Set"),
        (signed("shared-secret.json"), "no public key"),
    ] {
        let setup = Setup::scripted().config(settings).env("SHORT", "hunter2");
        let setup = setup.file("shared-secret.json", r#"{"keys": [{"kty": "oct", "k": "AAAA"}]}"#);
        let printed = setup.refuses_to_start().await;
        assert_has(&printed, reason);
        assert_lacks(&printed, "hunter2");
    }
}

#[tokio::test]
async fn lists_that_would_not_hold_do_not_start() {
    for key in ["allowedUsers", "admins"] {
        for identity in [Value::Null, json!({"proxy": "none"})] {
            let setup = Setup::scripted().config(json!({key: ["u1"], "identity": identity}));
            assert_has(&setup.refuses_to_start().await, "need a login proxy");
        }
        for entry in ["{env:UNSET}", "*", "*@*.example.com", "@example.com", "group:"] {
            let printed = behind_proxy().config(json!({key: [entry]})).refuses_to_start().await;
            assert_has(&printed, &format!("{key}: expected a user id"));
        }
    }
}

#[tokio::test]
async fn a_shell_is_open_to_anonymous_visitors_beyond_loopback_only_by_choice() {
    let undecided = |web: Value| Setup::scripted().config(json!({"web": web, "identity": null}));
    for (key, value) in [("host", "0.0.0.0"), ("socket", "web.sock")] {
        let mut bridge = TestBridge::new(undecided(json!({key: value}))).await;
        assert_has(&bridge.refuses_to_start().await, r#""identity": {"proxy": "none"}"#);
        bridge.leaves_no_process().await;
    }
    let public = json!({"publicUrl": "https://chat.example.com"});
    let with_shell = Setup::opencode(json!({"permission": {"bash": "allow"}})).config(json!({"web": public}));
    assert_has(&with_shell.refuses_to_start().await, "a proxy lets others in");
    undecided(public).start().await.prints("Take care if others can reach https://chat.example.com").await;
    let on_socket = json!({"web": {"socket": "web.sock"}});
    for setup in [Setup::scripted().config(json!({"identity": {"proxy": "none"}})), Setup::bare()] {
        let mut bridge = TestBridge::new(setup.config(on_socket.clone())).await;
        bridge.listen().await;
        bridge.prints("Open to   anyone who can reach the socket").await;
    }
    for web in [json!({}), json!({"publicUrl": "http://localhost:8080"})] {
        undecided(web).start().await.prints("Open to   this machine only").await;
    }
}

#[tokio::test]
async fn a_unix_socket_replaces_the_port_and_only_a_stale_socket_file() {
    let mut bridge = TestBridge::new(behind_proxy().config(json!({"web": {"socket": "web.sock"}}))).await;
    let socket = bridge.path("web.sock");
    bridge.write("web.sock", "notes");
    assert_has(&bridge.refuses_to_start().await, "not a socket");
    std::fs::remove_file(&socket).unwrap();

    bridge.listen().await;
    bridge.prints("Open to   everyone who signs in").await;
    assert!(TcpStream::connect(bridge.address).await.is_err());
    let second = behind_proxy().config(json!({"web": {"socket": socket}}));
    assert_has(&second.refuses_to_start().await, "another server listens there");
    UnixStream::connect(&socket).unwrap();

    bridge.kill().await;
    bridge.listen().await;
    UnixStream::connect(&socket).unwrap();
    assert!(bridge.stop(Signal::TERM).await.success() && !socket.exists());
}
