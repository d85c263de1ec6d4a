//! The bubble, the inline chat, the full page and the demos, with their options.

use chat_bridge_tests::{
    Reply, Setup,
    browser::{CONTROL, Device, ENTER, ESCAPE},
    scene::{BUBBLE, CHAT, INLINE, STRANGER, Scene},
    script,
};
use serde_json::json;

#[tokio::test]
async fn opencode_answers_on_another_site_and_remembers_after_the_server_is_killed() {
    let mut scene = Scene::start(Setup::opencode(json!({})), Device::Desktop).await;
    scene.bridge.model.on("Where is the plan?", Reply::pause("It is in ", "rest", "**room 12**."));
    scene.host_page(BUBBLE).await;
    scene.opens_bubble().await;
    scene.browser.sends("Where is the plan?").await;
    scene.browser.sees("It is in").await;
    scene.bridge.model.release("rest");
    scene.browser.sees_end().await;
    // An answer is stored a moment after it is shown. An acknowledged message proves that all before it is.
    scene.browser.asks("/help").await;

    scene.bridge.restart().await;
    scene.browser.reloads().await;
    scene.opens_bubble().await;
    scene.browser.sees("It is in room 12.").await;
    scene.browser.asks("Which room was that?").await;

    assert_eq!(scene.browser.texts(".text").await.last().unwrap(), "You said: Which room was that?");
    assert_eq!(scene.bridge.model.request("Which room was that?").texts("assistant"), ["It is in **room 12**."]);
}

#[tokio::test]
async fn a_closed_bubble_loads_nothing_and_an_open_one_stays_light() {
    let scene = Scene::scripted().await;
    let browser = scene.host_page(BUBBLE).await;
    browser.element("button").await;
    let fetched = "performance.getEntriesByType('resource').filter((it) => it.name.includes('//chat.test'))";
    assert_eq!(browser.eval(&format!("{fetched}.map((it) => it.name)")).await, json!([format!("{CHAT}/widget.js")]));
    assert_eq!(browser.eval("!!$('iframe')").await, false);
    scene.has_sockets(0).await;

    scene.opens_bubble().await;
    browser.asks("Hello").await;
    let bytes = browser.eval(&format!("{fetched}.reduce((sum, it) => sum + it.encodedBodySize, 0)")).await;
    // With the largest catalogue, of 7.1 KB, that is under 300 KB.
    assert!((50_000..292_900).contains(&bytes.as_u64().unwrap()), "the open chat weighs {bytes} bytes");
}

#[tokio::test]
async fn the_bubble_works_from_the_keyboard_and_marks_an_unread_answer() {
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("Later", script().wait("answer").say("Here it is"));
    let browser = scene.host_page(BUBBLE).await;
    scene.opens_bubble().await;
    browser.until("document.activeElement === $('textarea')").await;
    browser.presses(&format!("Later{ENTER}{ESCAPE}")).await;
    browser.leaves_frame().await;
    browser.until("!shown('iframe') && loader.activeElement === $('button')").await;
    assert_eq!(browser.eval("$('button').ariaLabel").await, "Assistant");

    scene.bridge.agent.release("answer");
    browser.until("$('.unread')?.ariaLabel === 'Assistant: New answer'").await;
    browser.presses(ENTER).await;
    browser.until("shown('iframe') && !$('.unread')").await;
    browser.enters_frame().await;
    browser.sees("Here it is").await;
    browser.until("document.hasFocus() && document.activeElement === $('textarea')").await;
}

#[tokio::test]
async fn on_a_phone_the_bubble_fills_the_screen() {
    let scene = Scene::start(Setup::scripted(), Device::Phone).await;
    let browser = scene.host_page(BUBBLE).await;
    scene.opens_bubble().await;
    assert_eq!(browser.eval("[innerWidth, innerHeight]").await, json!([390, 760]));
    browser.clicks("[aria-label=Close]").await;
    browser.leaves_frame().await;
    browser.until("!shown('iframe') && style('button').opacity === '1'").await;
}

#[tokio::test]
async fn options_come_from_the_global_or_from_attributes() {
    let scene = Scene::scripted().await;
    let options = json!({
        "title": "<b>Desk</b>", "placeholder": "Ask & go", "welcome": "Grüße #1", "position": "left",
        "colorScheme": "dark",
        "theme": {"primary": "teal", "header": "#ff0", "userBg": "#fee", "userText": "#fff", "botBg": "navy", "botText": "#0ff"},
    });
    let global = format!("<script>window.OpenCodeWidget = {options}</script>{BUBBLE}");
    let attributes = r##"<script src="http://chat.test/widget.js" data-title="<b>Desk</b>" data-placeholder="Ask &amp; go"
        data-welcome="Grüße #1" data-position="left" data-color-scheme="dark" data-primary="teal" data-header="#ff0"
        data-user-bg="#fee" data-user-text="#fff" data-theme-bot-bg="navy" data-theme-bot-text="#0ff"></script>"##;

    for page in [&global, attributes] {
        let browser = scene.host_page(page).await;
        browser.element("button").await;
        let bubble = browser.eval("[style('button').left, style('button').backgroundColor]").await;
        assert_eq!(bubble, json!(["20px", "rgb(0, 128, 128)"]));
        scene.opens_bubble().await;
        browser.sees("Grüße #1").await;
        browser.asks("Hello").await;
        let words = browser.eval("[$('h1').innerText, $('textarea').placeholder, style('html').colorScheme]").await;
        assert_eq!(words, json!(["<b>Desk</b>", "Ask & go", "dark"]));
        let colours = "['header', '.question', '.text'].map(style).map((it) => `${it.color} on ${it.backgroundColor}`)";
        // White on pale pink could not be read, so it gives way.
        let readable = [
            "rgb(0, 0, 0) on rgb(255, 255, 0)",
            "rgb(0, 0, 0) on rgb(255, 238, 238)",
            "rgb(0, 255, 255) on rgb(0, 0, 128)",
        ];
        assert_eq!(browser.eval(colours).await, json!(readable));
        browser.clicks("[aria-label='New chat']").await;
        browser.element(".welcome").await;
    }
}

#[tokio::test]
async fn a_site_that_is_not_allowed_is_told_what_to_set() {
    let scene = Scene::scripted().await;
    let browser = scene.host_page(INLINE).await;
    browser.visits(STRANGER).await;
    browser.enters_frame().await;
    browser.sees("web.allowedOrigins").await;
    browser.sees(STRANGER).await;
    scene.bridge.logs(STRANGER).await;
    browser.leaves_frame().await;
    browser.until("$('[role=alert] a')?.href === 'http://chat.test/'").await;

    // Naming an allowed origin gets a page nowhere.
    scene.host_page(r#"<iframe src="http://chat.test/frame?origin=http://intranet.test"></iframe>"#).await;
    browser.visits(STRANGER).await;
    browser.enters_frame().await;
    assert_eq!(browser.eval("location.protocol").await, "chrome-error:");
}

#[tokio::test]
async fn the_demos_show_a_working_chat_and_copy_their_snippet_on_plain_http() {
    let scene = Scene::scripted().await;
    let browser = &scene.browser;
    browser.visits(&format!("{CHAT}/test")).await;
    assert_eq!(browser.eval("isSecureContext").await, false);
    browser.clicks("#copy").await;
    browser.sees("Copied").await;
    scene.opens_bubble().await;
    browser.types(&format!("{CONTROL}v")).await;
    assert_eq!(browser.draft().await, BUBBLE);
    browser.types(ENTER).await;
    browser.sees_end().await;

    browser.visits(&format!("{CHAT}/test-embedded")).await;
    browser.sees(r#"data-mode="embedded""#).await;
    browser.enters_frame().await;
    browser.sees(&format!("You said: {BUBBLE}")).await;
}

#[tokio::test]
async fn without_a_model_the_guide_offers_questions() {
    let scene = Scene::start(Setup::bare(), Device::Desktop).await;
    let browser = scene.full_page().await;
    browser.sees("No model is connected").await;
    browser.clicks(".starters button").await;
    browser.sees_end().await;
    assert_eq!(browser.texts(".question").await, ["How do I connect a model?"]);
    browser.sees("opencode.json").await;
    browser.element(".tool").await;
}
