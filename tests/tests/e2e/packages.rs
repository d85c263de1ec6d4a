//! What `packaging` ships: the binary away from the checkout, the example configs, and Caddy's for the compose file.

use crate::prelude::*;
use chat_bridge_tests::{
    browser::Device,
    scene::{BUBBLE, Scene},
};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};
use tokio::{net::TcpStream, process::Command};

fn packaging(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../packaging").join(file)
}

fn settings(file: PathBuf) -> Value {
    jsonc_parser::parse_to_serde_value(&fs::read_to_string(file).unwrap(), &Default::default()).unwrap()
}

async fn run(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Makes the archive of the built binary, and gives the folder that comes out of it.
async fn unpacked(into: &Path) -> PathBuf {
    let archive = run(Command::new(packaging("archive")).arg(binary("chat-bridge")).arg(into)).await;
    run(Command::new("sha256sum").args(["--check", &format!("{archive}.sha256")]).current_dir(into)).await;
    run(Command::new("tar").args(["-xzf", &archive]).current_dir(into)).await;
    let folder = PathBuf::from(archive.strip_suffix(".tar.gz").unwrap());
    for file in ["chat-bridge.service", "LICENSE", "docs/installing.md", "docs/proxies/Caddyfile"] {
        assert!(folder.join(file).is_file(), "the archive lacks {file}");
    }
    folder
}

/// `tests/install` names the binary that `cargo install` made. Without it, the release archive is used.
#[tokio::test]
async fn installed_it_answers_on_another_site_with_the_example_configs_and_remembers() {
    let setup = Setup::opencode_installed();
    let (program, examples) = match std::env::var_os("INSTALLED_CHAT_BRIDGE") {
        Some(program) => (program.into(), packaging("examples")),
        None => {
            let folder = unpacked(&setup.scratch().join("my downloads")).await;
            (folder.join("chat-bridge"), folder.join("examples"))
        }
    };
    setup.merge("opencode.json", settings(examples.join("opencode.json")));
    setup.merge("opencode.json", opencode::config(&setup.model));
    let setup = setup.config(settings(examples.join("chat-bridge.json"))).program(program.clone());

    let mut scene = Scene::start(setup, Device::Desktop).await;
    assert!(!program.starts_with(packaging("..").canonicalize().unwrap()));
    scene.bridge.model.on("Where is the plan?", Reply::say("It is in **room 12**."));
    scene.host_page(BUBBLE).await;
    scene.opens_bubble().await;
    scene.browser.asks("Where is the plan?").await;
    assert_eq!(scene.browser.texts(".text strong").await, ["room 12"]);

    scene.bridge.restart().await;
    scene.browser.reloads().await;
    scene.opens_bubble().await;
    scene.browser.sees("It is in room 12.").await;
    scene.browser.asks("Which room was that?").await;
    let request = scene.bridge.model.request("Which room was that?");
    assert_eq!(request.texts("assistant"), ["It is in **room 12**."]);
    assert!(request.tools().contains(&"read".into()) && !request.tools().contains(&"bash".into()));
}

#[tokio::test]
async fn the_compose_files_caddy_lets_in_only_a_password_or_a_key() {
    const SECRET: &str = "a secret of the proxy's own";
    const KEY: &str = "the-key-of-one-program";
    let setup = Setup::scripted().config(settings(packaging("compose/config/chat-bridge.json")));
    let bridge = setup.config(json!({"apiKeys": {"one": KEY}})).env("PROXY_SECRET", SECRET).start().await;
    let port = setup::reserve_port();
    let address = port.local_addr().unwrap();
    let caddyfile = fs::read_to_string(packaging("compose/caddy/Caddyfile")).unwrap();
    let caddyfile = caddyfile.replace("chat-bridge:3420", &bridge.address.to_string());
    bridge.write("Caddyfile", &caddyfile.replace("admin off", "admin off\ndefault_bind 127.0.0.1"));
    let caddy = || Command::from(bridge.command("caddy"));
    let hash = run(caddy().args(["hash-password", "--plaintext", "open"])).await;
    bridge.write("users", &format!("first {hash}\n"));
    let mut proxy = caddy();
    proxy.arg("run").env("CHAT_HOST", format!("http://{address}")).stderr(Stdio::null()).kill_on_drop(true);
    let mut proxy = proxy.spawn().unwrap();
    wait::found("Caddy to listen", async || {
        assert_eq!(proxy.try_wait().unwrap(), None, "Caddy ended");
        TcpStream::connect(address).await.ok()
    })
    .await;

    let request = |method, path| bridge::request(method, address, path).header("x-user", "admin");
    let session = || request(Method::POST, "/api/session");
    let welcome: Welcome = session().basic_auth("first", Some("open")).send().await.unwrap().json().await.unwrap();
    assert_eq!(welcome.person.unwrap().name, "first");
    for (request, status) in [
        (session(), 401),
        (session().bearer_auth("a-key-that-nobody-has").header("x-proxy-secret", SECRET), 401),
        (request(Method::GET, "/"), 401),
        (request(Method::GET, "/widget.js"), 200),
        (request(Method::GET, "/v1/models").bearer_auth(KEY), 200),
    ] {
        let reply = request.send().await.unwrap();
        assert_eq!(reply.status(), status, "{}", reply.url());
    }
}
