//! A conversation belongs to its visitor alone.

use crate::prelude::*;

#[tokio::test]
async fn another_visitors_conversation_is_as_good_as_missing() {
    let bridge = TestBridge::scripted().await;
    let (mut owner, mut stranger) = (bridge.visitor().await, bridge.visitor().await);
    owner.asks("My salary is private").await;
    let mut refusals = Vec::new();
    for conversation in [owner.conversation.clone(), Some(ConversationId("' OR 1=1 --".into()))] {
        let open = ClientFrame::Open { conversation, new: false, after: owner.position, format: Format::Markdown };
        stranger.send(&open).await;
        refusals.push(stranger.is_refused().await);
    }
    assert_eq!(refusals[0].0, Refusal::NotFound);
    assert_eq!(refusals[0], refusals[1]);

    assert_eq!(stranger.asks("recall").await.answer(), "I recall: recall");
    stranger.clears().await;
    stranger.was_never_sent("salary");
    owner.reloads().await;
    assert_eq!(owner.questions(), ["My salary is private"]);
}

#[tokio::test]
async fn message_ids_of_different_visitors_do_not_collide() {
    let bridge = TestBridge::scripted().await;
    for text in ["Mine", "Yours"] {
        let mut visitor = bridge.visitor().await;
        visitor.sends_as("1", text).await;
        visitor.sees(text).await;
    }
}

/// The `Set-Cookie` header, if any, and the body of `/api/session`.
async fn session(bridge: &TestBridge, headers: &[(&str, &str)]) -> (Option<String>, Welcome) {
    let request = bridge.request(Method::POST, "/api/session");
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let response = request.send().await.unwrap();
    let cookie = response.headers().get("set-cookie").map(|value| value.to_str().unwrap().to_owned());
    (cookie, response.json().await.unwrap())
}

async fn opens_with(bridge: &TestBridge, headers: &[(&'static str, &str)]) -> Visitor {
    let mut visitor = Visitor::with_headers(bridge.address, headers).await;
    visitor.opens(None, false, None).await;
    visitor
}

#[tokio::test]
async fn cookie_and_token_name_the_same_visitor_across_a_restart() {
    let mut bridge = TestBridge::scripted().await;
    let (set_cookie, welcome) = session(&bridge, &[]).await;
    let (set_cookie, token) = (set_cookie.unwrap(), welcome.token.unwrap());
    for attribute in ["HttpOnly", "SameSite=Lax", "Max-Age="] {
        assert_has(&set_cookie, attribute);
    }
    assert_lacks(&set_cookie, "Secure");
    let cookie = set_cookie.split(';').next().unwrap();
    opens_with(&bridge, &[("cookie", cookie)]).await.asks("By cookie").await;

    bridge.restart().await;
    assert_eq!(Visitor::returns(bridge.address, &token, Format::Markdown).await.questions(), ["By cookie"]);
    assert_eq!(session(&bridge, &[("cookie", cookie)]).await.1.token, None);
    assert_eq!(session(&bridge, &[(TOKEN_HEADER, &token)]).await.1.token, None);
    assert_lacks(&bridge.log(), &token);
}

#[tokio::test]
async fn a_token_wins_over_a_cookie() {
    let bridge = TestBridge::scripted().await;
    let mut holder = bridge.visitor().await;
    holder.asks("By token").await;
    let cookie = session(&bridge, &[]).await.0.unwrap();
    let protocols = format!("chat-bridge, {}", holder.token.unwrap());
    let headers = [("cookie", cookie.split(';').next().unwrap()), ("sec-websocket-protocol", &protocols)];
    assert_eq!(opens_with(&bridge, &headers).await.questions(), ["By token"]);
}

#[tokio::test]
async fn a_token_that_the_server_never_gave_out_is_not_adopted() {
    let bridge = TestBridge::scripted().await;
    for token in ["nonsense", "AAAAAAAAAAAAAAAAAAAAAA"] {
        let fresh = session(&bridge, &[(TOKEN_HEADER, token)]).await.1.token;
        assert_ne!(fresh.expect("a new token"), token);
        let protocols = format!("chat-bridge, {token}");
        let refusal = visitor::connect(bridge.address, &[("sec-websocket-protocol", &protocols)]).await.unwrap_err();
        assert_eq!(refusal.0, 401);
    }
}

#[tokio::test]
async fn nothing_in_the_url_grants_access() {
    let bridge = TestBridge::scripted().await;
    let mut owner = bridge.visitor().await;
    owner.asks("Private").await;
    let (token, id) = (owner.token.unwrap(), owner.conversation.unwrap().0);
    let path = format!("/ws?clientId={token}&token={token}&conversation={id}");
    let mut stranger = Visitor::on(visitor::connect_to(bridge.address, &path, &[]).await.unwrap());
    stranger.opens(None, false, None).await;
    assert_eq!(stranger.transcript, Transcript::default());
}

#[tokio::test]
async fn sockets_without_credentials_do_not_share_a_conversation() {
    let bridge = TestBridge::scripted().await;
    opens_with(&bridge, &[]).await.asks("From the first script").await;
    assert_eq!(opens_with(&bridge, &[]).await.transcript, Transcript::default());
}
