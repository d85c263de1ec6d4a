//! The four ways to show tool calls, live and after a reload.

use chat_bridge_tests::{
    Setup,
    browser::{Browser, Device},
    scene::Scene,
    script,
};
use serde_json::{Value, json};

/// Sends a question whose answer makes two calls and then holds a third open until `finish` is released.
async fn in_third_call(tool_messages: Value) -> Scene {
    let scene = Scene::start(Setup::scripted().config(json!({"toolMessages": tool_messages})), Device::Desktop).await;
    let calls = script()
        .tool("a", "read", "read")
        .tool_runs("a", json!({"path": "menu.txt"}))
        .tool_output("a", "completed", "soup")
        .tool("b", "weather_get_forecast", "other")
        .tool_output("b", "failed", "no sky")
        .tool("c", "bash", "execute")
        .tool_runs("c", json!({"command": "date"}))
        .tool_output("c", "in_progress", "Mon")
        .wait("finish")
        .tool_output("c", "completed", "Monday <b>")
        .say("All set");
    scene.bridge.agent.on("Work", calls);
    scene.full_page().await.sends("Work").await;
    scene.browser.until("$('.tool pre:not([hidden])')?.textContent === 'Mon'").await;
    scene
}

/// Each line of the answer's tool messages, without its duration.
async fn lines(browser: &Browser) -> Value {
    let words = "[line, ...line.children].filter((it) => it.matches('.action, .state, .count')).map((it) => it.innerText.trim())";
    browser
        .eval(&format!("$$('.turn .line, .tool-status > .count').map((line) => {words}.filter(Boolean).join(', '))"))
        .await
}

async fn check_mode(mode: &str, running: &[&str], finished: &[&str]) {
    let scene = in_third_call(json!({"mode": mode, "maxTraceEntries": 2})).await;
    let browser = &scene.browser;
    assert_eq!(lines(browser).await, json!(running));
    browser.reloads().await;
    browser.sees("Running").await;
    assert_eq!(lines(browser).await, json!(running));

    scene.bridge.agent.release("finish");
    browser.sees_end().await;
    assert_eq!(lines(browser).await, json!(finished));
    browser.reloads().await;
    browser.sees_end().await;
    assert_eq!(lines(browser).await, json!(finished));
}

const READ: &str = "Read a file, Done";
const WEATHER: &str = "Using “Weather get forecast”, Failed";
const RUNNING: &str = "Running a command, Running";
const RAN: &str = "Ran a command, Done";

#[tokio::test]
async fn off_shows_only_the_output_that_the_admin_asked_for() {
    check_mode("off", &[RUNNING], &[RAN]).await;
}

#[tokio::test]
async fn events_shows_a_row_for_each_call() {
    check_mode("events", &[READ, WEATHER, RUNNING], &[READ, WEATHER, RAN]).await;
}

#[tokio::test]
async fn status_shows_the_current_call_and_a_count() {
    check_mode("status", &[RUNNING, "2 finished", RUNNING], &["3 steps finished, 1 without success", RAN]).await;
}

#[tokio::test]
async fn trace_shows_blocks_of_calls() {
    let first = "2 steps finished, 1 without success, Part 1 of 2";
    let running = [first, READ, WEATHER, "Working…, Part 2 of 2", RUNNING];
    check_mode("trace", &running, &[first, READ, WEATHER, "1 step finished, Part 2 of 2", RAN]).await;
}

#[tokio::test]
async fn details_are_folded_and_an_opened_fold_stays_open() {
    let scene = in_third_call(json!({"showArguments": true})).await;
    let browser = &scene.browser;
    assert_eq!(browser.eval("shown('dd')").await, false);
    browser.clicks(".tool:last-of-type summary").await;
    scene.bridge.agent.release("finish");
    browser.sees_end().await;
    assert_eq!(browser.texts("[open] dt, [open] dd, [open] pre").await, ["command", "date", "Monday <b>"]);
    assert_eq!(
        browser.eval("$$('.duration').map((it) => it.innerText.endsWith(' s'))").await,
        json!([true, true, true])
    );
}
