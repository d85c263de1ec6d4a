//! The socket behind a real reverse proxy.

use crate::{
    prelude::*,
    uploads::{attach, download},
};
use std::net::SocketAddr;
use tokio::{
    net::TcpStream,
    process::{Child, Command},
};

/// `site` is the inside of a `server` block that listens at `address`.
pub async fn start(bridge: &TestBridge, address: SocketAddr, site: &str) -> Child {
    let temp_paths =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};"));
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
        http {{ access_log off; {} server {{ {site} }} }}",
        temp_paths.join(" ")
    );
    bridge.write("nginx/nginx.conf", &config);
    let mut nginx = Command::from(bridge.command("nginx"));
    nginx.env("PATH", std::env::var_os("PATH").unwrap()).args(["-e", "stderr", "-c", "nginx.conf", "-p"]);
    nginx.arg(bridge.path("nginx"));
    let nginx = nginx.kill_on_drop(true).spawn().expect("nginx is missing: tests/run installs it");
    wait::found("nginx to listen", async || TcpStream::connect(address).await.ok()).await;
    nginx
}

async fn with_defaults(bridge: &TestBridge) -> (SocketAddr, Child) {
    let port = setup::reserve_port();
    let (proxy, upstream) = (port.local_addr().unwrap(), bridge.address);
    let site = format!(
        "listen {proxy};
        location / {{
            proxy_pass http://{upstream};
            proxy_http_version 1.1;
            proxy_set_header Host $http_host;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
        }}"
    );
    (proxy, start(bridge, proxy, &site).await)
}

#[tokio::test]
async fn an_answer_streams_through_nginx_and_survives_a_restart_behind_it() {
    let mut bridge = TestBridge::scripted().await;
    let (proxy, _nginx) = with_defaults(&bridge).await;
    visitor::connect(proxy, &[("origin", &format!("http://{proxy}"))]).await.unwrap();
    bridge.agent.on("heron", script().say("Unbuffered").wait("rest").say(" and whole"));
    let mut visitor = Visitor::arrives(proxy, Format::Markdown).await;
    let turn = visitor.sends("heron").await;
    visitor.sees("Unbuffered").await;
    bridge.agent.release("rest");
    assert_eq!(visitor.sees_end(turn).await.answer(), "Unbuffered and whole");

    bridge.restart().await;
    visitor.is_disconnected().await;
    visitor.reconnects().await;
    assert_has(&visitor.asks("recall").await.answer(), "heron");
}

#[tokio::test]
async fn an_upload_of_25_megabytes_passes_nginx_on_its_default_settings() {
    let bridge = TestBridge::scripted().await;
    let (proxy, _nginx) = with_defaults(&bridge).await;
    let (visitor, bytes) = (Visitor::arrives(proxy, Format::Markdown).await, vec![7; 25 << 20]);
    let file = attach(&visitor, "large.bin", &bytes).await;
    assert!(download(&visitor, &file).await.bytes().await.unwrap() == bytes);
}
