//! The configs in docs/proxies, in the real proxies.

use super::*;
use axum::{Router, response::Html};
use chat_bridge_tests::browser::{Browser, Device, ENTER};
use chat_bridge_tests::login::{
    provider,
    proxies::{Company, Front, HOST, location},
    tls::Certificate,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
};

fn member() -> Value {
    json!({"sub": "17", "email": "u1@example.com"})
}

async fn person(company: &Company, headers: &[(&str, &str)]) -> Result<SignedIn, u16> {
    let request = company.request(Method::POST, &format!("{}/api/session", company.base));
    let reply = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    match reply.send().await.unwrap() {
        reply if reply.status() == 200 => Ok(reply.json::<Welcome>().await.unwrap().person.unwrap()),
        reply => Err(reply.status().as_u16()),
    }
}

async fn public_files_need_no_login(company: &Company) {
    let get =
        async |path: &str| company.request(Method::GET, &format!("{}/{path}", company.base)).send().await.unwrap();
    let frame = get("frame?origin=https://wiki.example.com").await.text().await.unwrap();
    let assets: Vec<_> = frame.split('"').filter(|value| value.starts_with("assets/")).collect();
    assert!(!assets.is_empty(), "{frame}");
    for path in assets.into_iter().chain(["widget.js"]) {
        assert_eq!(get(path).await.status(), 200, "{path}");
    }
    wait::found("/health to pass", async || (get("health").await.status() == 200).then_some(())).await;
}

async fn guards_the_chat(front: Front) {
    let company = Company::start(front).await;
    public_files_need_no_login(&company).await;
    let claimed = [
        PROOF,
        ("x-forwarded-user", "18"),
        ("x-forwarded-email", "u2@example.com"),
        ("x-forwarded-preferred-username", "Claimed"),
        ("x-forwarded-groups", "chat-admins"),
        ("x-auth-request-user", "18"),
        ("x-auth-request-preferred-username", "Claimed"),
        ("x-auth-request-groups", "chat-admins"),
    ];
    assert_eq!(person(&company, &claimed).await, Err(401));
    assert_eq!(company.connects(&claimed).await.err(), Some(401));

    let cookies = company.signs_in(member()).await;
    let signed_in = [("cookie", cookies.as_str())];
    let plain = person(&company, &signed_in).await.unwrap();
    assert_eq!((plain.name.as_str(), plain.admin), ("u1@example.com", false));
    assert_eq!(person(&company, &[&signed_in[..], &claimed].concat()).await, Ok(plain));
    assert_eq!(company.connects(&[signed_in[0], ("origin", "https://wiki.example.com")]).await.err(), Some(403));
    let without_slash = company.request(Method::GET, company.base).header("cookie", &cookies).send().await.unwrap();
    assert_eq!(location(&without_slash).as_str(), "https://chat.example.com/assistant/");

    company.bridge.agent.on("heron", script().say("Unbuffered").wait("rest").say(" and whole"));
    let mut laptop = company.connects(&signed_in).await.unwrap();
    let turn = laptop.sends("heron").await;
    laptop.sees("Unbuffered").await;
    company.bridge.agent.release("rest");
    let mut phone = company.connects(&[("cookie", &company.signs_in(member()).await)]).await.unwrap();
    assert_eq!(phone.sees_end(turn).await.answer(), "Unbuffered and whole");

    let admin = json!({"sub": "19", "email": "it@example.org", "preferred_username": "Zoë 山田",
        "groups": ["staff", "chat-admins"]});
    let admin = company.signs_in(admin).await;
    let seen = person(&company, &[("cookie", &admin)]).await.unwrap();
    assert_eq!((seen.name.as_str(), seen.admin), ("Zoë 山田", true));
    company.connects(&[("cookie", &admin)]).await.unwrap().was_never_sent("heron");
    let outsider = company.signs_in(json!({"sub": "20", "email": "u3@example.org"})).await;
    assert_eq!(person(&company, &[&[("cookie", outsider.as_str())], &claimed[..]].concat()).await, Err(403));

    let signed_out = company.request(Method::GET, "/oauth2/sign_out?rd=/assistant/").header("cookie", &cookies);
    assert_eq!(location(&signed_out.send().await.unwrap()).path(), "/assistant/");
}

/// From the bubble on another host's page, through the login in a new tab, to an answer in the bubble.
async fn offers_sign_in_when_embedded(front: Front) {
    let company = Company::start(front).await;
    let page = r#"<!doctype html><script src="https://chat.example.com/assistant/widget.js" async></script>"#;
    let plain_wiki = chat_bridge_tests::login::serve(|_| Router::new().fallback(Html(page)));
    let wiki = Certificate::new("wiki.example.com").in_front_of(plain_wiki.address);
    let hosts =
        [(HOST, company.address), ("wiki.example.com", wiki.address), (provider::HOST, company.provider.address)];
    let browser = Browser::start(Device::Desktop, &hosts).await;
    browser.visits("https://wiki.example.com").await;
    browser.clicks("button[aria-expanded=false]").await;
    browser.enters_frame().await;
    browser.sees("Assistant").await;

    let wiki_tab = browser.opens_tab("https://chat.example.com/assistant").await;
    browser.element("input[name=claims]").await.send_keys(&format!("{}{ENTER}", member())).await.unwrap();
    browser.element(".welcome").await;
    browser.asks("heron").await;

    browser.switches_to(wiki_tab).await;
    browser.enters_frame().await;
    browser.sees("You said: heron").await;
    browser.asks("egret").await;
    browser.sees("You said: egret").await;
}

#[tokio::test]
async fn nginx_guards_the_chat() {
    guards_the_chat(Front::Nginx).await;
}

#[tokio::test]
async fn caddy_guards_the_chat() {
    guards_the_chat(Front::Caddy).await;
}

#[tokio::test]
async fn oauth2_proxy_guards_the_chat() {
    guards_the_chat(Front::Oauth2Proxy).await;
}

#[tokio::test]
async fn a_bubble_behind_nginx_offers_sign_in() {
    offers_sign_in_when_embedded(Front::Nginx).await;
}

#[tokio::test]
async fn a_bubble_behind_caddy_offers_sign_in() {
    offers_sign_in_when_embedded(Front::Caddy).await;
}

#[tokio::test]
async fn a_bubble_behind_oauth2_proxy_offers_sign_in() {
    offers_sign_in_when_embedded(Front::Oauth2Proxy).await;
}

#[tokio::test]
async fn heartbeats_carry_a_silent_socket_past_the_idle_timeout() {
    // Well under nginx's default of 60 s, so that two heartbeats span it.
    let company = Company::start_with(Front::Nginx, "proxy_read_timeout 24s;").await;
    let mut tab = company.connects(&[("cookie", &company.signs_in(member()).await)]).await.unwrap();
    tab.awaits("a heartbeat", |_, frame| *frame == ServerFrame::Ping).await;
    tab.awaits("another", |_, frame| *frame == ServerFrame::Ping).await;
    assert_eq!(tab.asks("heron").await.answer(), "You said: heron");
}

#[tokio::test]
async fn a_unix_socket_serves_only_the_proxys_user() {
    let company = Company::start(Front::NginxWithPasswords).await;
    public_files_need_no_login(&company).await;
    // first:open, second:open and first:wrong
    let [first, second, wrong] = ["Basic Zmlyc3Q6b3Blbg==", "Basic c2Vjb25kOm9wZW4=", "Basic Zmlyc3Q6d3Jvbmc="]
        .map(|login| [("authorization", login), ("x-user", "first")]);
    company.connects(&first).await.unwrap().asks("heron").await;
    assert_eq!(company.connects(&first).await.unwrap().questions(), ["heron"]);
    company.connects(&second).await.unwrap().was_never_sent("heron");
    assert_eq!(company.connects(&wrong).await.err(), Some(401));

    // The test runs as the server's user, as an agent does.
    let (mut socket, mut reply) = (UnixStream::connect(company.folder().join("web.sock")).await.unwrap(), Vec::new());
    _ = socket.write_all(b"POST /api/session HTTP/1.1\r\nHost: localhost\r\nX-User: first\r\n\r\n").await;
    _ = within("the server to hang up", socket.read_to_end(&mut reply)).await;
    assert_eq!(reply, b"");
    company.bridge.logs("it is not identity.proxyUser").await;
}
