//! The plan, thoughts, edits, context use and forms, as a person meets them.

use crate::activity::{booking, edit, plan, thought, told};
use chat_bridge_tests::{Setup, browser::Device, scene::Scene, script};
use serde_json::json;

#[tokio::test]
async fn the_plan_ticks_itself_off_and_thoughts_and_edits_are_folded() {
    let shown = json!({"toolMessages": {"showThoughts": true, "showArguments": true}});
    let scene = Scene::start(Setup::scripted().config(shown), Device::Desktop).await;
    let long = "Hmm <b>. ".repeat(300);
    let work = script()
        .update(thought(&long))
        .update(thought("Stew "))
        .update(thought("it is."))
        .update(plan(&[("Change the menu", "in_progress"), ("Tell the cook", "pending")]))
        .wait("go on")
        .tool("e", "edit", "edit")
        .tool_update("e", edit("menu.txt", "soup\n", "stew\n"))
        .update(plan(&[("Change the menu", "completed"), ("Tell the cook", "in_progress")]))
        .update(json!({"sessionUpdate": "usage_update", "used": 50, "size": 200}))
        .say("Done");
    scene.bridge.agent.on("Go", work);
    let browser = scene.full_page().await;
    browser.sends("Go").await;
    browser.sees("0 of 2 done").await;
    scene.bridge.agent.release("go on");
    browser.sees("1 of 2 done").await;
    browser.sees("Memory 25% full").await;
    let thoughts = browser.eval("$$('.thought').map((it) => [it.open, it.lastElementChild.textContent])").await;
    assert_eq!(thoughts, json!([[false, format!("{long}Stew it is.")]]));
    browser.clicks(".tool:not(.thought) summary").await;
    browser.until("$('.edits')?.innerText.includes('stew')").await;
}

#[tokio::test]
async fn a_form_is_filled_in_and_then_shows_the_answers() {
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("Book", script().request("elicitation/create", booking()).say("Booked"));
    let browser = scene.inline_chat().await;
    browser.sends("Book").await;
    browser.sees("Shown in <the> calendar").await;
    browser.element(".form [type=text]").await.send_keys("Lunch").await.unwrap();
    for control in ["[value=b]", "[value=Screen]", "[type=submit]"] {
        browser.clicks(&format!(".form {control}")).await;
    }
    let content = json!({"title": "Lunch", "room": "b", "seats": 4, "extras": ["Screen"], "repeat": false});
    assert_eq!(told(&scene.bridge).await["content"], content);
    browser.sees("Booked").await;
    assert_eq!(browser.texts(".form dd").await, ["Lunch", "Basement", "4", "Screen", "No"]);
}
