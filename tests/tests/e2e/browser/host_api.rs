//! `window.ChatBridge`, as a page's owner uses it.

use crate::prelude::*;
use chat_bridge_tests::{
    browser::{Browser, Device},
    scene::{BUBBLE, CHAT, INLINE, INTRANET, Scene},
};

/// Runs `script` once the loader is there, with every event noted in `heard`.
fn page(script: &str, tag: &str) -> String {
    format!(
        "<script>heard = []; said = []; console.error = (text) => said.push(text);
        (window.ChatBridge ||= []).push((chat) => {{
            for (const name of ['ready', 'open', 'close', 'message', 'answer', 'newChat', 'contextRemoved'])
                chat.on(name, (detail) => heard.push(detail ?? name));
            {script}
        }})</script>{tag}"
    )
}

/// Evaluates in the host page, from inside the chat.
async fn host(browser: &Browser, expression: &str) -> Value {
    browser.leaves_frame().await;
    let value = browser.eval(expression).await;
    browser.enters_frame().await;
    value
}

#[tokio::test]
async fn early_calls_are_kept_in_order_and_events_tell_no_text() {
    let scene = Scene::scripted().await;
    let early = "chat.setTheme({ header: 'rgb(0, 100, 0)' }); chat.setContext({ label: 'First' }); chat.send('Hello');
        chat.setContext({ label: 'Second' }); chat.prefill('One');";
    let browser = scene.host_page(&page(early, BUBBLE)).await;
    browser.until("heard.includes('answer')").await;
    assert_eq!(browser.eval("heard").await, json!(["open", "ready", "message", "answer"]));
    browser.enters_frame().await;
    browser.sees("You said: Hello").await;
    assert_eq!(browser.texts(".context summary").await, ["First", "Second"]);
    assert_eq!(browser.eval("style('header').backgroundColor").await, "rgb(0, 100, 0)");

    host(browser, "ChatBridge.prefill('Two'), ChatBridge.setTheme({ header: '', colorScheme: 'dark' })").await;
    browser
        .until("$('textarea').value === 'Two' && style('header').backgroundColor === style('body').backgroundColor")
        .await;
    assert_eq!(browser.eval("style('html').colorScheme").await, "dark");
    browser.types(" and mine").await;
    host(browser, "ChatBridge.prefill('Three')").await;
    browser.until("$('textarea').value === 'Two and mine\\n\\nThree'").await;
    host(browser, "ChatBridge.newChat(), ChatBridge.prefill('Four')").await;
    browser.element(".welcome").await;
    assert_eq!(browser.draft().await, "Four");

    browser.leaves_frame().await;
    browser.eval("ChatBridge.toggle(), ChatBridge.close(), ChatBridge.destroy()").await;
    assert_eq!(browser.eval("[heard.slice(4), $('chat-bridge'), said]").await, json!([["newChat", "close"], null, []]));
    scene.has_sockets(0).await;
}

#[tokio::test]
async fn context_and_tools_load_nothing_while_the_bubble_is_closed() {
    let scene = Scene::scripted().await;
    let script =
        "chat.setContext({ label: 'A' }); chat.registerTool({ name: 'go', description: 'Goes', execute() {} })";
    let browser = scene.host_page(&page(script, BUBBLE)).await;
    browser.element("button").await;
    assert_eq!(browser.eval("$('iframe')").await, Value::Null);
    browser.clicks("button").await;
    browser.until(r#"said[0]?.includes('add "page_go" to')"#).await;
}

#[tokio::test]
async fn the_chip_shows_what_goes_along_and_retry_sends_what_went() {
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("Why?", script().fail(-32603, "Broken"));
    let script = "chat.setContext({ label: '<b>Ticket</b> 123', data: { state: 'open' } })";
    let browser = scene.host_page(&page(script, INLINE)).await;
    browser.enters_frame().await;
    browser.clicks("footer .context summary").await;
    browser.sees(r#""state": "open""#).await;
    browser.asks("Why?").await;

    host(browser, "ChatBridge.setContext({ label: 'Ticket 124' })").await;
    browser.sees("Ticket 124").await;
    browser.clicks(".problem button").await;
    browser.until("$$('.turn[aria-busy=false]').length === 2").await;
    assert_eq!(browser.texts(".turn .context summary").await, ["<b>Ticket</b> 123"; 2]);
    assert_lacks(&scene.bridge.agent.prompt("Why?").await.blocks.concat(), "124");

    browser.clicks("footer .context button").await;
    browser.asks("Without").await;
    assert!(!scene.bridge.agent.prompt("Without").await.blocks.concat().contains("124"));
    assert_eq!(host(browser, "heard.includes('contextRemoved')").await, true);

    host(
        browser,
        "ChatBridge.setContext({ label: 'Small' }), ChatBridge.setContext({ label: 'Big', data: 'x'.repeat(4e4) })",
    )
    .await;
    browser.leaves_frame().await;
    browser.until("said[0]?.includes('32768')").await;
    browser.enters_frame().await;
    assert_eq!(browser.eval("shown('footer .context')").await, false);
}

#[tokio::test]
async fn chats_on_one_page_keep_their_own_conversations() {
    let scene = Scene::scripted().await;
    let html = r##"<div id="a"></div><div id="b"></div>
        <script src="http://chat.test/widget.js" data-mode="embedded" data-container="#a"></script>
        <script src="http://chat.test/widget.js" data-mode="embedded" data-container="#b" data-name="hr"></script>"##;
    let browser = scene.host_page(html).await;
    scene.has_sockets(2).await;
    browser.eval("ChatBridge.send('For IT'), ChatBridge.get('hr').send('For HR')").await;
    scene.bridge.agent.prompt("For IT").await;
    scene.bridge.agent.prompt("For HR").await;

    browser.opens_tab(INTRANET).await;
    for question in ["For IT", "For HR"] {
        browser.enters_frame().await;
        browser.sees_end().await;
        assert_eq!(browser.texts(".question").await, [question]);
        browser.leaves_frame().await;
        browser.eval("ChatBridge.destroy()").await;
    }
}

#[tokio::test]
async fn a_frame_that_reloads_gets_the_pages_context_again() {
    let scene = Scene::scripted().await;
    let browser = scene.host_page(&page("chat.setContext({ label: 'Ticket 123' })", INLINE)).await;
    browser.until("heard.includes('ready')").await;
    browser.eval("document.body.append($('#chat')), ChatBridge.send('Hello')").await;
    assert_has(&scene.bridge.agent.prompt("Hello").await.blocks[0], "Ticket 123");
}

#[tokio::test]
async fn behind_a_login_only_a_named_origin_may_act_for_the_person() {
    let identity = json!({"proxy": "header", "userHeader": "X-User", "secret": "0123456789abcdef"});
    for (settings, origin, trusted) in [
        (json!({}), "http://any.test", "http://any.test"),
        (json!({"identity": identity}), "http://any.test", ""),
        (json!({"identity": identity}), INTRANET, INTRANET),
    ] {
        let setup = Setup::scripted().config(json!({"web": {"allowedOrigins": ["*", INTRANET]}}));
        let bridge = setup.config(settings).start().await;
        let frame = bridge.request(Method::GET, &format!("/frame?origin={origin}")).send().await.unwrap();
        assert_has(&frame.text().await.unwrap(), &format!(r#"data-trusted-host="{trusted}""#));
    }

    // The full page vouches for no origin.
    let scene = Scene::scripted().await;
    let html = r#"<iframe src="http://chat.test/?origin=http://intranet.test"></iframe><script>onmessage = ({ data, source }) =>
        data[0] === 'ready' ? source.postMessage(['send', 'Hello'], '*') : (said = data[1])</script>"#;
    scene.host_page(html).await.until("window.said?.includes('web.allowedOrigins')").await;
    assert!(scene.bridge.agent.prompts().is_empty());
}

#[tokio::test]
async fn opencode_works_the_demo_page() {
    let scene = Scene::start(Setup::opencode(json!({"permission": {"page_*": "allow"}})), Device::Desktop).await;
    let (browser, model) = (&scene.browser, &scene.bridge.model);
    model.on("Open 123", Reply::call("page_open_ticket", json!({"id": 123})));
    model.on("Open 9", Reply::call("page_open_ticket", json!({"id": 9})));
    model.on("Draft", Reply::call("page_draft_comment", json!({"text": "Still broken"})));
    browser.visits(&format!("{CHAT}/test-embedded")).await;
    browser.enters_frame().await;
    browser.asks("Open 123").await;
    browser.sees("disconnects about once an hour").await;
    browser.element("footer .context").await;
    browser.asks("Open 9").await;
    browser.sees("There is no ticket 9").await;
    assert!(model.request("Open 9").mentions("Ticket 123: VPN drops every hour"));
    browser.asks("Draft").await;
    assert_eq!(
        host(browser, "[$('details[open]').dataset.id, $('#comment').value]").await,
        json!(["123", "Still broken"])
    );
}

#[tokio::test]
async fn the_declarations_are_served() {
    let bridge = TestBridge::scripted().await;
    let served = bridge.request(Method::GET, "/chat-bridge.d.ts").send().await.unwrap();
    assert_has(&served.text().await.unwrap(), "interface ChatBridgeApi");
}
