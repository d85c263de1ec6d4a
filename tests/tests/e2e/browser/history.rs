//! The sidebar, the drawer, the list in a frame, and the addresses of conversations.

use chat_bridge_tests::{
    Setup,
    browser::{Browser, Device, ENTER, ESCAPE},
    scene::{BUBBLE, CHAT, Scene},
    script,
};
use serde_json::json;

async fn starts(browser: &Browser, question: &str) {
    browser.clicks("[aria-label='New chat']").await;
    browser.element(".welcome").await;
    browser.asks(question).await;
}

async fn shows(browser: &Browser, css: &str, texts: &[&str]) {
    browser.until(&format!("$$('{css}').map((it) => it.textContent).join() === {}", json!(texts.join(",")))).await;
}

async fn chooses(browser: &Browser, title: &str, action: &str) {
    browser.clicks(&format!("[aria-label='Options for {title}']")).await;
    browser.clicks(&format!(".row-step .{action}")).await;
}

#[tokio::test]
async fn addresses_work_with_back_and_forward_under_a_sub_path() {
    let mut scene = Scene::scripted().await;
    scene.bridge.merge("chat-bridge.json", json!({"web": {"publicUrl": format!("{CHAT}/desk")}}));
    scene.bridge.restart().await;
    let browser = &scene.browser;
    browser.visits(&format!("{CHAT}/desk/")).await;
    browser.sees("Your conversations will appear here.").await;
    browser.asks("First").await;
    let first = browser.client.current_url().await.unwrap().to_string();
    assert!(first.starts_with(&format!("{CHAT}/desk/?c=")), "{first}");
    starts(browser, "Second").await;
    shows(browser, ".history li span", &["Second", "First"]).await;

    browser.client.back().await.unwrap();
    shows(browser, ".question, [aria-current=true] span", &["First", "First"]).await;
    browser.client.forward().await.unwrap();
    shows(browser, ".question", &["Second"]).await;
    browser.clicks("a[title=First]").await;
    shows(browser, ".question", &["First"]).await;
    browser.opens_tab(&first).await;
    shows(browser, ".question", &["First"]).await;

    let mut other = scene.bridge.visitor().await;
    other.asks("Private").await;
    browser.visits(&format!("{CHAT}/desk/?c={}", other.conversation.unwrap().0)).await;
    browser.sees("Conversation not found").await;
    assert_eq!(browser.eval("shown('textarea') || document.body.textContent.includes('Private')").await, false);
    browser.clicks(".not-found button").await;
    browser.asks("Third").await;
    browser.client.back().await.unwrap();
    browser.sees("Conversation not found").await;
}

#[tokio::test]
async fn other_tabs_follow_a_rename_and_a_delete() {
    let scene = Scene::scripted().await;
    let browser = scene.full_page().await;
    browser.asks("First").await;
    let one = browser.opens_tab(CHAT).await;
    chooses(browser, "First", "rename").await;
    browser.until("document.activeElement.value === 'First'").await;
    browser.presses(&format!("<i>Trip</i>{ENTER}")).await;
    browser.until("document.activeElement.ariaLabel === 'Options for <i>Trip</i>'").await;

    let two = browser.switches_to(one).await;
    chooses(browser, "<i>Trip</i>", "delete").await;
    browser.clicks(".for-good").await;
    browser.element(".welcome").await;
    browser.switches_to(two).await;
    browser.until("$('.welcome') && !$('.history li') && location.search === ''").await;
}

#[tokio::test]
async fn on_a_phone_last_weeks_conversation_is_found_and_goes_on() {
    let scene = Scene::start(Setup::scripted(), Device::Phone).await;
    scene.bridge.agent.on("Trip", script().say("Take the train to Zürich"));
    let browser = scene.full_page().await;
    let says = async |text: &str| {
        browser.types(text).await;
        browser.clicks(".send").await;
        browser.sees_end().await;
    };
    says("Trip").await;
    browser.clicks("[aria-label='New chat']").await;
    browser.element(".welcome").await;
    says("Lunch").await;
    let next_week = "Date = class extends Date { constructor(at) { super(at ?? Date.now() + 6 * 864e5) } }, 0";
    browser.eval(next_week).await;

    browser.clicks(".show-history").await;
    shows(browser, ".history h3, .history li span", &["Previous 7 days", "Lunch", "Trip"]).await;
    browser.element("[type=search]").await.send_keys("zurich").await.unwrap();
    shows(browser, ".history li span, .history mark", &["Trip", "Zürich"]).await;
    browser.clicks(".history li a").await;
    shows(browser, ".question", &["Trip"]).await;
    says("recall").await;
    browser.until("!shown('.history') && $$('.text').at(-1).textContent.match(/I recall.*Trip/)").await;
}

#[tokio::test]
async fn the_bubble_lists_and_exports_without_cookies_and_from_the_keyboard() {
    let scene = Scene::scripted().await;
    let browser = scene.host_page(BUBBLE).await;
    scene.opens_bubble().await;
    browser.asks("First").await;
    starts(browser, "Second").await;
    browser.clicks(".show-history").await;
    chooses(browser, "First", "export").await;
    assert_eq!(
        browser.downloaded("First.md").await,
        b"# First\n\n## You\n\n> First\n\n## Assistant\n\nYou said: First\n"
    );

    browser.presses(ESCAPE).await;
    browser.until("!shown('.history') && document.activeElement === $('.show-history')").await;
    browser.presses(ENTER).await;
    browser.until("document.activeElement.type === 'search'").await;
    browser.presses("firs").await;
    shows(browser, ".history li span", &["First"]).await;
    browser.element(".history li a").await.send_keys(ENTER).await.unwrap();
    shows(browser, ".question", &["First"]).await;
    browser.until("document.activeElement === $('textarea')").await;
}
