//! Answers of many screens: drawn in slices, and passed over while out of sight.

use super::answers::{AT_END, answers, in_chunks};
use chat_bridge_tests::{
    Script, Setup,
    browser::{Browser, Device},
    scene::Scene,
    script,
};
use serde_json::json;

const PARTS: usize = 400;
/// Whether the browser passes over the first piece of which it may.
const IS_SKIPPED: &str = "!$('.later > *').checkVisibility({contentVisibilityAuto: true})";

fn report() -> String {
    let words = "Some **bold** words that wrap in a narrow window. ".repeat(4);
    (0..PARTS).map(|n| format!("## Part {n}\n\n{words}\n\n```js\nlet part = {n};\n```\n\n")).collect()
}

/// The conversation is as tall as it would be if the browser laid all of it out.
async fn has_its_true_height(browser: &Browser) {
    browser.until(IS_SKIPPED).await;
    let height = "$('.viewport').scrollHeight";
    let force = |value: &str| format!("$$('.later').forEach((it) => it.style.contentVisibility = '{value}')");
    let [claimed, real] = serde_json::from_value::<[i64; 2]>(
        browser.eval(&format!("[{height}, ({}, {height})]", force("visible"))).await,
    )
    .unwrap();
    browser.eval(&force("")).await;
    assert!((claimed - real).abs() <= 1, "{claimed} pixels instead of {real}");
}

#[tokio::test]
async fn a_long_answer_is_whole_and_keeps_its_true_height_at_any_width() {
    let (scene, mut random) = (Scene::scripted().await, fastrand::Rng::with_seed(3));
    scene.bridge.agent.on("Go", in_chunks(&report(), || random.usize(1..6000), 35));
    let browser = scene.full_page().await;
    browser.eval("window.heard = [], document.ariaNotify = (text) => heard.push(text), 0").await;
    browser.asks("Go").await;
    let is_whole = format!("$$('.text pre').at(-1)?.textContent.trim() === 'let part = {};'", PARTS - 1);
    browser.until(&is_whole).await;
    browser.until(AT_END).await;
    browser.until("heard[0]?.startsWith('Part 0\\n\\nSome bold') && heard[0].length > 3900").await;
    has_its_true_height(browser).await;
    let streamed = answers(browser).await;

    browser.reloads().await;
    browser.until(&is_whole).await;
    browser.until(AT_END).await;
    assert_eq!(browser.eval("$$('.text h2').length").await, PARTS);
    assert_eq!(answers(browser).await, streamed);

    browser.client.set_window_size(520, 700).await.unwrap();
    let is_measured = "(it) => Math.abs(parseFloat(it.dataset.width) - it.offsetWidth) < 1";
    browser.until(&format!("innerWidth < 600 && $$('.later').slice(0, -1).every({is_measured})")).await;
    has_its_true_height(browser).await;
    browser.is_accessible("long-answer").await;
    browser.eval("$('.later').scrollIntoView()").await;
    browser.until(&format!("!({IS_SKIPPED})")).await;
    browser.eval("getSelection().selectAllChildren($('.text'))").await;
    browser.until(&format!("`${{getSelection()}}`.match(/^Part \\d+$/gm).length === {PARTS}")).await;
}

#[tokio::test]
async fn a_reader_in_the_middle_stays_there_when_all_is_drawn_anew() {
    let mut scene = Scene::scripted().await;
    scene.bridge.agent.on("Go", script().say(report() + "Over"));
    let browser = scene.full_page().await;
    browser.asks("Go").await;
    browser.sees("Over").await;
    browser.until(AT_END).await;
    browser.eval("window.old = $('.turn'), $('.viewport').scrollTop = 30000").await;
    browser.element(".to-latest").await;

    scene.bridge.restart().await;
    let browser = &scene.browser;
    browser.until("!old.isConnected && $('.text').textContent.endsWith('Over')").await;
    browser.settles().await;
    assert_eq!(browser.eval("[$('.viewport').scrollTop, shown('.to-latest')]").await, json!([30000, true]));
}

#[tokio::test]
async fn hundreds_of_calls_are_all_there_after_a_reload() {
    let call =
        |all: Script, n: usize| all.tool(&n.to_string(), "read", "read").tool_output(&n.to_string(), "completed", "ok");
    let scene =
        Scene::start(Setup::scripted().config(json!({"toolMessages": {"mode": "trace"}})), Device::Desktop).await;
    scene.bridge.agent.on("Go", (70..500).fold((0..70).fold(script(), call).say(report()), call).say("Over"));
    let browser = scene.full_page().await;
    browser.asks("Go").await;
    browser.reloads().await;
    browser.sees("Over").await;
    assert_eq!(browser.eval("$$('.tool .done').length").await, 500);
    browser.until(&format!("$$('.text pre').length === {PARTS}")).await;
    browser.until(AT_END).await;
    has_its_true_height(browser).await;
}

/// Such a rule has the browser restyle the whole answer for each word that is added.
#[tokio::test]
async fn no_style_rule_looks_into_an_answer_from_above() {
    let scene = Scene::scripted().await;
    let browser = scene.full_page().await;
    browser.asks("Hello").await;
    let anchors = r"[...document.styleSheets].flatMap((sheet) => [...sheet.cssRules])
        .flatMap((rule) => [...rule.cssText.matchAll(/([\w.-]+):has\((?!>)/g)].map((match) => match[1]))";
    assert_eq!(browser.eval(&format!("{anchors}.includes('.composer')")).await, true);
    assert_eq!(browser.eval(&format!("{anchors}.filter((anchor) => $('.text').closest(anchor))")).await, json!([]));
}
