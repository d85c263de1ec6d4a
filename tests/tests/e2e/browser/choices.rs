//! The pickers, the list of commands, and the admin's welcome.

use crate::{choices::agent, prelude::*};
use chat_bridge_tests::{
    browser::{Browser, Device, ENTER, ESCAPE},
    scene::{BUBBLE, Scene},
};

const DOWN: &str = "\u{e015}";
const TAB: &str = "\u{e004}";

fn with_choices() -> Setup {
    let setup = Setup::bare().config(json!({"identity": {"proxy": "none"}}));
    let sales = agent(&setup, "sales", &[Trait::Resume]);
    let legal = agent(&setup, "legal", &[Trait::Resume, Trait::ModelOption, Trait::EarlyCommands]);
    setup.config(json!({"agents": {"sales": sales, "legal": legal}})).config(json!({
        "agents": {"legal": {"title": "Legal desk", "models": ["large"], "commands": ["review"]}},
        "welcome": "Ask about <b>contracts</b>.", "starters": ["What is our notice period?"],
    }))
}

async fn picks(browser: &Browser, label: &str, id: &str) {
    browser.element(&format!("select[aria-label={label}]")).await.select_by_value(id).await.unwrap();
}

#[tokio::test]
async fn with_nothing_to_choose_there_is_no_picker() {
    let scene = Scene::scripted().await;
    assert_eq!(scene.full_page().await.eval("shown('select') || shown('.starters')").await, false);
}

#[tokio::test]
async fn the_pickers_choose_and_the_agent_stays_until_it_is_removed() {
    let mut scene = Scene::start(with_choices(), Device::Desktop).await;
    let browser = scene.full_page().await;
    browser.sees("Ask about <b>contracts</b>.").await;
    picks(browser, "Assistant", "legal").await;
    picks(browser, "Model", "large").await;
    browser.clicks(".starters button").await;
    browser.sees("You said: What is our notice period?").await;
    assert_eq!(scene.bridge.agent.calls("session/set_config_option")[0]["value"], "large");
    browser.reloads().await;
    browser.until("$$('select').map((it) => `${it.value} ${it.disabled}`).join() === 'legal true,large false'").await;

    scene.bridge.merge("chat-bridge.json", json!({"agents": {"legal": {"enabled": false}}}));
    scene.bridge.restart().await;
    scene.browser.sees("is no longer available").await;
    scene.browser.clicks(".gone button").await;
    scene.browser.until("!$('.gone')").await;
    scene.browser.asks("Hello").await;
}

#[tokio::test]
async fn a_slash_lists_the_allowed_commands_and_other_text_still_sends() {
    let scene = Scene::start(with_choices(), Device::Desktop).await;
    scene.host_page(BUBBLE).await;
    scene.opens_bubble().await;
    let browser = &scene.browser;
    picks(browser, "Assistant", "legal").await;
    browser.types("/").await;
    browser.sees("Review the changes").await;
    assert_eq!(browser.texts("[role=option] b").await, ["/help", "/status", "/clear", "/review"]);

    let composing = "new KeyboardEvent('keydown', {key: 'Enter', isComposing: true, bubbles: true})";
    browser.eval(&format!("$('textarea').dispatchEvent({composing})")).await;
    browser.types(DOWN).await;
    browser.until("$('textarea').getAttribute('aria-activedescendant') === $('[aria-selected=true]').id").await;
    browser.types(ENTER).await;
    assert_eq!(browser.draft().await, "/status ");
    browser.types(ENTER).await;
    browser.sees("Messages: 0").await;

    browser.types(&format!("/rev{TAB}it{ENTER}")).await;
    browser.sees("You said: /review it").await;
    browser.asks("/etc/hosts").await;
    browser.types(&format!("/st{ESCAPE}")).await;
    browser.until("!shown('[role=listbox]')").await;
    browser.types(ENTER).await;
    scene.bridge.agent.prompt("The user writes:\n/st").await;
    browser.types("/h").await;
    browser.clicks("[role=option]").await;
    browser.until("$('textarea').value === '/help ' && document.activeElement === $('textarea')").await;
}
