//! Neither the host page nor the chat disturbs the other.

use chat_bridge_tests::{
    Setup,
    browser::Device,
    scene::{BUBBLE, INLINE, Scene},
};
use serde_json::json;

#[tokio::test]
async fn styles_cross_in_neither_direction() {
    let scene = Scene::scripted().await;
    let page = "<style>* { color: red !important; transform: scale(1) } body { display: flex; gap: 9px }
        button, div, iframe { display: none !important }</style><h2>News</h2><p>Text</p>";
    let styles = "['html', 'body', 'h2', 'p'].map(style).map((it) => [...it].map((name) => it.getPropertyValue(name)))";
    let alone = scene.host_page(page).await.eval(styles).await;

    let browser = scene.host_page(&format!("{page}{BUBBLE}")).await;
    scene.opens_bubble().await;
    assert_ne!(browser.eval("style('h1').color").await, "rgb(255, 0, 0)");
    browser.leaves_frame().await;
    assert_eq!(browser.eval(styles).await, alone);
}

#[tokio::test]
async fn a_strict_policy_has_nothing_to_refuse() {
    let scene = Scene::scripted().await;
    scene.host_policy(
        "default-src 'self'; script-src 'nonce-own' http://chat.test; frame-src http://chat.test; \
         style-src 'self'; require-trusted-types-for 'script'",
    );
    let watcher = "<script nonce=own>refused = []; onsecuritypolicyviolation = (it) => refused.push(it.violatedDirective)</script>";
    let browser = scene.host_page(&format!("{watcher}{BUBBLE}")).await;
    scene.opens_bubble().await;
    browser.asks("Hello").await;
    browser.leaves_frame().await;
    assert_eq!(browser.eval("[refused, style('button').position]").await, json!([[], "fixed"]));
}

#[tokio::test]
async fn a_frame_that_the_host_blocks_is_explained() {
    let scene = Scene::scripted().await;
    scene.host_policy("frame-src 'none'");
    let browser = scene.host_page(&format!("<script>console.error = (text) => (said = text)</script>{BUBBLE}")).await;
    browser.clicks("button").await;
    browser.element("[role=alert] a[target=_blank]").await;
    assert_eq!(browser.eval("said.includes('frame-src')").await, true);
}

#[tokio::test]
async fn the_hosts_shortcuts_do_not_hear_typing() {
    let scene = Scene::scripted().await;
    let shortcuts = "<input><script>heard = []; addEventListener('keydown', (event) => {
        heard.push(event.key); document.querySelector('input').focus() }, true)</script>";
    let browser = scene.host_page(&format!("{shortcuts}{BUBBLE}")).await;
    scene.opens_bubble().await;
    browser.until("document.activeElement === $('textarea')").await;
    browser.presses("sync/now").await;
    assert_eq!(browser.draft().await, "sync/now");
    browser.leaves_frame().await;
    assert_eq!(browser.eval("heard").await, json!([]));
}

#[tokio::test]
async fn an_inline_chat_takes_neither_focus_nor_scroll_position() {
    let scene = Scene::scripted().await;
    let browser = scene.host_page(&format!("<input autofocus><div style='height: 3000px'></div>{INLINE}")).await;
    browser.enters_frame().await;
    browser.asks("words 900").await;

    browser.leaves_frame().await;
    browser.eval("scrollTo(0, 0)").await;
    browser.reloads().await;
    browser.enters_frame().await;
    browser.sees("w899").await;
    assert_eq!(browser.eval("innerHeight").await, 600);
    browser.leaves_frame().await;
    browser.settles().await;
    assert_eq!(browser.eval("[scrollY, document.activeElement.localName]").await, json!([0, "input"]));
}

#[tokio::test]
async fn the_chat_survives_its_container_being_detached_or_replaced() {
    let scene = Scene::scripted().await;
    let browser = scene.inline_chat().await;
    browser.asks("Hello").await;
    browser.types("half a thought").await;

    for comeback in ["drawer", "drawer.cloneNode()"] {
        browser.leaves_frame().await;
        browser.eval("(window.drawer = $('#chat')).remove()").await;
        scene.has_sockets(0).await;
        browser.eval(&format!("document.body.append({comeback})")).await;
        browser.enters_frame().await;
        browser.sees("You said: Hello").await;
        assert_eq!(browser.draft().await, "half a thought");
        scene.has_sockets(1).await;
    }
}

#[tokio::test]
async fn the_script_may_run_twice_and_before_its_container_exists() {
    let scene = Scene::scripted().await;
    let tag = r#"<script src="http://chat.test/widget.js"></script>"#;
    let options = "<script>window.OpenCodeWidget = { mode: 'embedded', container: '#chat' }</script>";
    let browser = scene.host_page(&format!("{options}{tag}</head><body><div id=chat></div>{tag}")).await;
    assert_eq!(browser.eval("$$('chat-bridge').map((it) => it.parentNode.id)").await, json!(["chat"]));
    browser.enters_frame().await;
    browser.asks("Hello").await;
    assert_eq!(browser.eval("innerHeight").await, 600, "a container with no height gets a useful one");
}

#[tokio::test]
async fn the_conversation_outlives_a_reload_without_cookies() {
    let scene = Scene::scripted().await;
    let browser = scene.inline_chat().await;
    browser.asks("Hello").await;
    assert_eq!(browser.eval("(document.cookie = 'probe=1', document.cookie)").await, "");
    browser.reloads().await;
    browser.enters_frame().await;
    browser.sees("You said: Hello").await;
}

#[tokio::test]
async fn the_chat_works_and_reconnects_with_all_storage_blocked() {
    let scene = Scene::start(Setup::scripted(), Device::WithoutStorage).await;
    let browser = scene.inline_chat().await;
    assert_eq!(
        browser.eval("(() => { try { localStorage } catch (error) { return error.name } })()").await,
        "SecurityError"
    );
    browser.asks("one").await;
    scene.network.cut();
    browser.asks("two").await;
    assert_eq!(browser.texts(".text").await, ["You said: one", "You said: two"]);
}
