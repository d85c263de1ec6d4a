//! Writing, sending, stopping and starting again.

use chat_bridge_tests::{
    Setup,
    browser::{Device, ENTER, SHIFT},
    scene::{BUBBLE, Scene},
    script,
};
use serde_json::json;

#[tokio::test]
async fn in_a_narrow_bubble_enter_sends_unless_shifted_or_composing() {
    let scene = Scene::scripted().await;
    let browser = scene.host_page(BUBBLE).await;
    scene.opens_bubble().await;
    let height = async || browser.eval("$('textarea').offsetHeight").await.as_u64().unwrap();
    let one_line = height().await;
    browser.types(&format!("one{SHIFT}{ENTER}")).await;
    browser.types("two").await;
    assert!(height().await > one_line);

    let confirm = "new KeyboardEvent('keydown', { key: 'Enter', isComposing: true, bubbles: true })";
    browser.eval(&format!("$('textarea').dispatchEvent({confirm})")).await;
    assert_eq!(browser.draft().await, "one\ntwo");
    browser.types(ENTER).await;
    scene.bridge.agent.prompt("one\ntwo").await;
    assert_eq!((browser.draft().await, height().await), (json!(""), one_line));
}

#[tokio::test]
async fn on_a_touch_keyboard_return_adds_a_line() {
    let scene = Scene::start(Setup::scripted(), Device::Phone).await;
    let browser = scene.full_page().await;
    browser.types(&format!("one{ENTER}two")).await;
    browser.clicks("[aria-label=Send]").await;
    browser.sees_end().await;
    assert_eq!(scene.bridge.agent.messages(), ["one\ntwo"]);
}

#[tokio::test]
async fn a_waiting_message_can_be_withdrawn_and_an_answer_stopped() {
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("Long", script().say("So far").wait("never"));
    let browser = scene.full_page().await;
    browser.sends("Long").await;
    browser.sees("So far").await;
    browser.sends("Never mind").await;
    browser.clicks(".queued button").await;
    browser.sees("Stopped").await;
    browser.clicks("[aria-label=Stop]").await;
    browser.sees_end().await;

    assert_eq!(browser.texts(".ending").await, ["Stopped", "Stopped"]);
    browser.asks("Next").await;
    assert_eq!(scene.bridge.agent.messages(), ["Long", "Next"]);
}

#[tokio::test]
async fn new_chat_starts_afresh_while_the_answer_goes_on() {
    let scene = Scene::scripted().await;
    let agent = &scene.bridge.agent;
    agent.on("Long", script().say("So far").wait("rest").say(" and the rest"));
    let browser = scene.full_page().await;
    browser.sends("Long").await;
    browser.sees("So far").await;
    browser.clicks("[aria-label='New chat']").await;
    browser.element(".welcome").await;
    agent.release("rest");

    browser.reloads().await;
    browser.element(".welcome").await;
    browser.asks("Fresh").await;
    assert_eq!(browser.texts(".question").await, ["Fresh"]);
    assert_ne!(agent.prompt("Long").await.session, agent.prompt("Fresh").await.session);
    browser.clicks(".history a[title=Long]").await;
    browser.sees("So far and the rest").await;
}

#[tokio::test]
async fn a_failure_is_put_in_plain_words_and_can_be_retried() {
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("Try", script().crash());
    let browser = scene.full_page().await;
    browser.asks("Try").await;
    let said = "The assistant stopped unexpectedly before it finished. STREAM_TERMINATED Retry";
    assert_eq!(browser.texts(".problem").await, [said]);

    scene.bridge.agent.on("Try", script().say("It worked"));
    browser.clicks(".problem button").await;
    browser.sees("It worked").await;
    assert_eq!(browser.eval("shown('.problem button')").await, false);
}

#[tokio::test]
async fn silence_and_an_empty_answer_are_both_said() {
    let scene =
        Scene::start(Setup::scripted().config(json!({"timeouts": {"quietSeconds": 0.1}})), Device::Desktop).await;
    scene.bridge.agent.on("Hello", script().wait("end"));
    let browser = scene.full_page().await;
    browser.sends("Hello").await;
    browser.sees("taking longer than usual").await;
    scene.bridge.agent.release("end");
    browser.sees("finished without an answer").await;
    browser.element(".problem button").await;
}

#[tokio::test]
async fn a_refused_message_returns_to_the_composer_with_the_reason() {
    let scene = Scene::start(Setup::scripted().config(json!({"limits": {"messageBytes": 20}})), Device::Desktop).await;
    scene.bridge.agent.on("Long", script().say("So far").wait("never"));
    let browser = scene.full_page().await;
    browser.sends("Grüße für Müllers!").await;
    browser.sees("too long").await;
    assert_eq!(browser.draft().await, "Grüße für Müllers!");

    browser.types(&"\u{e003}".repeat(20)).await;
    browser.sends("Long").await;
    browser.sees("So far").await;
    browser.types(&format!("{}last{ENTER}", format!("a{ENTER}").repeat(20))).await;
    browser.sees("Too many messages are waiting").await;
    assert_eq!(browser.draft().await, "last");
}
