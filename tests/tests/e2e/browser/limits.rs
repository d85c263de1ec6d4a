//! What a person reads on reaching a limit, and what becomes of their draft.

use crate::prelude::*;
use chat_bridge_tests::{
    browser::Device,
    scene::{CHAT, Scene},
};

async fn limited(limits: Value) -> Scene {
    Scene::start(Setup::scripted().config(json!({"limits": limits})), Device::Desktop).await
}

#[tokio::test]
async fn a_turn_shows_its_place_in_line() {
    let scene = limited(json!({"turnsAtOnce": 1})).await;
    scene.bridge.agent.on("Busy", script().say("Working").wait("go"));
    let mut other = scene.bridge.visitor().await;
    other.sends("Busy").await;
    other.sees("Working").await;
    let browser = scene.full_page().await;
    browser.sends("Mine").await;
    browser.sees("You are number 1 in line").await;
    scene.bridge.agent.release("go");
    browser.sees("You said: Mine").await;
}

#[tokio::test]
async fn a_refusal_names_the_limit_and_the_time_and_keeps_the_draft() {
    for (limit, words) in [
        ("messagesPerMinute", r"/allowed in a minute\. Try again in \d+ s/"),
        ("tokensPerDay", r"/today's allowance\. Try again at \d+:00/"),
    ] {
        let scene = limited(json!({limit: 1})).await;
        let uses = json!({"sessionUpdate": "usage_update", "used": 600, "size": 9000});
        scene.bridge.agent.on("One", script().update(uses).say("Spent"));
        let browser = scene.full_page().await;
        browser.asks("One").await;
        browser.sends("Two").await;
        browser.until(&format!("{words}.test($('footer .problem')?.innerText)")).await;
        assert_eq!(browser.draft().await, "Two");
        browser.reloads().await;
        assert_eq!(browser.draft().await, "Two");
    }
}

#[tokio::test]
async fn a_chat_with_no_socket_to_spare_says_so_and_connects_when_there_is_one() {
    let scene = limited(json!({"sockets": 1})).await;
    let other = scene.bridge.visitor().await;
    let browser = &scene.browser;
    browser.visits(CHAT).await;
    browser.sees("Too many chats are open").await;
    browser.types("Typed early").await;
    drop(other);
    browser.element(".welcome").await;
    assert_eq!(browser.eval("shown('.problem')").await, false);
    assert_eq!(browser.draft().await, "Typed early");
}

#[tokio::test]
async fn a_draft_stays_with_its_conversation() {
    let scene = Scene::scripted().await;
    let browser = scene.full_page().await;
    browser.asks("Hello").await;
    browser.types("For the first").await;
    let first = browser.eval("sessionStorage['chat-bridge/conversation']").await;
    browser.clicks("[aria-label='New chat']").await;
    browser.element(".welcome").await;
    browser.types("For the second").await;
    browser.reloads().await;
    assert_eq!(browser.draft().await, "For the second");
    browser.eval(&format!("sessionStorage['chat-bridge/conversation'] = {first}")).await;
    browser.reloads().await;
    assert_eq!(browser.draft().await, "For the first");
}
