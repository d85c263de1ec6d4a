//! Drops, sleeps, restarts and many tabs.

use chat_bridge_tests::{
    scene::{CHAT, Scene},
    script,
};

#[tokio::test]
async fn a_drop_in_mid_answer_leaves_no_hole_and_no_repeat() {
    let scene = Scene::scripted().await;
    let agent = &scene.bridge.agent;
    agent.on("Count", script().say("one two ").wait("offline").say("three four ").wait("online").say("five"));
    let browser = scene.inline_chat().await;
    browser.sends("Count").await;
    browser.sees("one two").await;
    browser.eval("window.paragraph = $('.text p')").await;

    scene.network.go_offline();
    browser.sees("Reconnecting").await;
    agent.release("offline");
    scene.network.go_online();
    browser.sees("three four").await;
    agent.release("online");
    browser.sees_end().await;

    assert_eq!(browser.texts(".text").await, ["one two three four five"]);
    assert_eq!(browser.eval("paragraph.isConnected && !shown('.link')").await, true, "it resumed in place");
}

#[tokio::test]
async fn a_socket_that_died_silently_is_replaced() {
    let scene = Scene::scripted().await;
    let browser = scene.full_page().await;
    let after_sleep = "Date.now = ((now) => () => now() + 300000)(Date.now)";
    let back_online = "dispatchEvent(new Event('online'))";
    for (message, sign) in [("one", after_sleep), ("two", back_online)] {
        scene.network.freeze();
        browser.sends(message).await;
        browser.element(".unsent").await;
        browser.eval(&format!("void ({sign})")).await;
        browser.sees(&format!("You said: {message}")).await;
    }
    assert_eq!(scene.bridge.agent.messages(), ["one", "two"]);
}

#[tokio::test]
async fn an_unsent_message_and_the_draft_survive_a_reload() {
    let mut scene = Scene::scripted().await;
    scene.full_page().await;
    scene.bridge.kill().await;
    scene.browser.sees("Reconnecting").await;
    scene.browser.sends("Are you there?").await;
    scene.browser.sees("Sending").await;
    scene.browser.types("And also").await;
    scene.browser.visits("about:blank").await;

    scene.bridge.start().await;
    scene.browser.visits(CHAT).await;
    scene.browser.sees_end().await;
    assert_eq!(scene.browser.texts(".question").await, ["Are you there?"]);
    assert_eq!(scene.browser.draft().await, "And also");
}

#[tokio::test]
async fn a_restart_keeps_one_chat_and_marks_the_turn_that_it_cut() {
    let mut scene = Scene::scripted().await;
    scene.bridge.agent.on("one", script().say("Half").wait("never"));
    scene.inline_chat().await.sends("one").await;
    scene.browser.sees("Half").await;

    scene.bridge.restart().await;
    let browser = &scene.browser;
    browser.sees("interrupted").await;
    browser.asks("two").await;
    browser.reloads().await;
    browser.enters_frame().await;
    browser.sees("You said: two").await;
    assert_eq!(browser.texts(".question").await, ["one", "two"]);
    browser.sees("interrupted").await;
}

#[tokio::test]
async fn ten_tabs_show_the_same_transcript_and_busy_state() {
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("Second", script().say("Thinking").wait("rest").say(" done"));
    let browser = scene.full_page().await;
    browser.asks("First").await;
    let mut tabs = Vec::new();
    for _ in 1..10 {
        tabs.push(browser.opens_tab(CHAT).await);
        browser.sees("You said: First").await;
    }
    browser.sends("Second").await;
    for tab in tabs {
        browser.switches_to(tab).await;
        browser.sees("Thinking").await;
        assert_eq!(browser.texts(".question").await, ["First", "Second"]);
        browser.element("[aria-label=Stop]").await;
    }
    scene.bridge.agent.release("rest");
    browser.sees("Thinking done").await;
}

#[tokio::test]
async fn a_tab_whose_conversation_is_gone_opens_the_latest() {
    let scene = Scene::scripted().await;
    let browser = scene.full_page().await;
    browser.asks("Hello").await;
    browser.eval("sessionStorage.setItem('chat-bridge/conversation', 'gone')").await;
    browser.reloads().await;
    browser.sees("You said: Hello").await;
}
