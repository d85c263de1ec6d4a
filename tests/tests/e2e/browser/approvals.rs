//! Approval cards, as the person in the conversation sees them.

use crate::prelude::*;
use chat_bridge_tests::{
    browser::{Device, ENTER, SHIFT},
    scene::{BUBBLE, CHAT, Scene},
};

const COMMAND: &str = "rm -r old\necho '<img src=x>' > list.html";
const TAB: &str = "\u{e004}";

async fn asking(settings: Value, device: Device) -> Scene {
    let scene = Scene::start(Setup::scripted().config(json!({"approvals": "ask"})).config(settings), device).await;
    scene.bridge.agent.on("Go", script().asks_to_run(COMMAND).say("Over"));
    scene
}

fn answers(scene: &Scene) -> Vec<Value> {
    scene.bridge.agent.replies().iter().map(|reply| reply["result"]["outcome"]["optionId"].clone()).collect()
}

#[tokio::test]
async fn a_card_shows_the_command_in_every_tool_mode() {
    for mode in ["off", "events", "status", "trace"] {
        let scene = asking(json!({"toolMessages": {"mode": mode}}), Device::Desktop).await;
        let browser = scene.full_page().await;
        browser.sends("Go").await;
        browser.element(".approval .command").await;
        assert_eq!(browser.eval("$('.approval .command').textContent").await, COMMAND, "{mode}");
        browser.clicks(".deny").await;
        browser.sees_end().await;
        assert_eq!(browser.texts(".approval").await, ["Denied"], "{mode}");
        assert_eq!(answers(&scene), ["no"]);
    }
}

#[tokio::test]
async fn a_card_survives_a_reload_is_settled_in_every_tab_and_always_is_remembered() {
    let scene = asking(json!({}), Device::Desktop).await;
    let browser = scene.full_page().await;
    browser.sends("Go").await;
    browser.element(".allow").await;
    browser.reloads().await;
    browser.element(".allow").await;
    let first = browser.opens_tab(CHAT).await;
    browser.clicks(".always").await;
    browser.sees_end().await;

    browser.switches_to(first).await;
    browser.sees("Allowed for the rest of this conversation").await;
    browser.sends("Go").await;
    browser.until("$$('.text').length === 2").await;
    assert_eq!(browser.eval("[$$('.approval').length, $$('.decisions').length]").await, json!([1, 0]));
    assert_eq!(answers(&scene), ["yes", "yes"]);
}

#[tokio::test]
async fn typing_never_approves_and_stop_withdraws() {
    let scene = asking(json!({}), Device::Desktop).await;
    let browser = scene.full_page().await;
    browser.sends("Go").await;
    browser.element(".allow").await;
    browser.presses(&format!("{ENTER} y a")).await;
    assert_eq!(browser.draft().await, " y a");
    browser.presses(&format!("{SHIFT}{TAB}{TAB}")).await;
    assert_eq!(browser.eval("document.activeElement.textContent").await, "Deny");
    browser.clicks(".stop").await;
    browser.sees("Withdrawn").await;
    assert!(!answers(&scene).contains(&json!("yes")));
}

#[tokio::test]
async fn a_card_that_nobody_decides_says_so() {
    let scene = asking(json!({"timeouts": {"approvalSeconds": 1}}), Device::Desktop).await;
    let browser = scene.full_page().await;
    browser.asks("Go").await;
    browser.sees("nobody decided in time").await;
    browser.clicks(".approval summary").await;
    browser.sees("rm -r old").await;
}

#[tokio::test]
async fn a_diff_and_arguments_are_whole_and_fit_a_phone() {
    let scene = asking(json!({}), Device::Phone).await;
    let ask =
        |call: Value| json!({"toolCall": call, "options": [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]});
    let long = "<b>two</b>".repeat(12);
    let change =
        json!({"type": "diff", "path": "notes.txt", "oldText": "zero\none\n", "newText": format!("zero\n{long}\n")});
    let script = script()
        .tool("1", "edit", "edit")
        .request("session/request_permission", ask(json!({"toolCallId": "1", "content": [change]})))
        .tool("2", "weather_get_forecast", "other")
        .request("session/request_permission", ask(json!({"toolCallId": "2", "rawInput": {"city": "<i>Oslo"}})));
    scene.bridge.agent.on("Edit", script);
    let browser = scene.full_page().await;
    browser.types("Edit").await;
    browser.clicks(".send").await;
    browser.element(".allow").await;
    let lines = browser.texts(".diff :is(figcaption, .removed, .added)").await;
    assert_eq!(lines, ["notes.txt", "-one", &format!("+{long}")]);
    assert_eq!(browser.eval("$('.diff pre').scrollWidth <= $('.diff').clientWidth").await, true);
    browser.clicks(".allow").await;
    browser.sees("asks to use “Weather get forecast”").await;
    assert_eq!(browser.texts(".approval.waiting dl").await, ["city <i>Oslo"]);
}

#[tokio::test]
async fn a_waiting_card_marks_the_closed_bubble() {
    let scene = asking(json!({}), Device::Desktop).await;
    scene.bridge.agent.on("Later", script().wait("closed").asks_to_run(COMMAND));
    let browser = scene.host_page(BUBBLE).await;
    scene.opens_bubble().await;
    browser.sends("Later").await;
    browser.clicks("[aria-label=Close]").await;
    browser.leaves_frame().await;
    browser.element("button[aria-expanded=false]:not(.unread)").await;
    scene.bridge.agent.release("closed");
    browser.element(".unread").await;
    scene.opens_bubble().await;
    browser.element(".allow").await;
    browser.clicks(".allow").await;
    browser.sees("Allowed").await;
}
