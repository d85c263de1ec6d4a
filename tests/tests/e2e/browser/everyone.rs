//! Accessibility and languages.

use super::files::picks_file;
use crate::{
    activity::{booking, edit, plan, thought},
    prelude::*,
};
use chat_bridge_tests::{
    browser::{Device, ESCAPE},
    scene::{BUBBLE, CHAT, Scene},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

const ANSWER: &str = "### Sales by region\n\nThe **north** grew most, by $$\\frac{1250}{980} - 1$$ See [the sum](sum.csv).\n\n\
    | Region | 2025 | 2026 |\n|---|--:|--:|\n| North | 980 | 1,250 |\n| South | 1,100 | 1,140 |\n\n\
    ```python\n# Growth\ndef growth(old, new):\n    return f\"{new / old - 1:.0%}\"\n```\n\n- [x] Summed\n- [ ] Checked\n";

async fn walks_through_every_state(device: Device, name: &str) {
    let shown = json!({"showThoughts": true, "showArguments": true});
    let settings = json!({"toolMessages": shown, "approvals": "ask", "starters": ["How do I book a room?"]});
    let scene = Scene::start(Setup::scripted().config(settings), device).await;
    let work =
        script().update(thought("Hmm.")).update(plan(&[("Read the sheet", "completed"), ("Sum it", "in_progress")]));
    let work = work.tool("e", "edit", "edit").tool_update("e", edit("menu.txt", "soup\n", "stew\n"));
    let work = work.asks_to_run("sum sales.csv").tool_output("sum sales.csv", "completed", "2390");
    let work = work.request("elicitation/create", booking()).write("sum.csv", "2390").say(ANSWER);
    scene.bridge.agent.on("Sum it", work.update(json!({"sessionUpdate": "usage_update", "used": 50, "size": 200})));
    scene.bridge.agent.on("Fail", script().fail(-32603, "503"));
    scene.bridge.write("sales.csv", "North;1250\n");
    scene.bridge.write("scan.bin", "\0\0");
    let browser = scene.full_page().await;
    let check = async |state: &str| browser.is_accessible(&format!("{name}-{state}")).await;
    check("welcome").await;
    for file in ["sales.csv", "scan.bin"] {
        picks_file(browser, &scene.bridge.path(file)).await;
    }
    browser.until("$$('.tray small').filter((it) => / B/.test(it.innerText)).length === 2").await;
    browser.types("/").await;
    check("writing").await;
    browser.types("\u{e003}Sum it").await;
    browser.clicks(".send").await;
    browser.element(".allow").await;
    check("approval").await;
    browser.clicks(".allow").await;
    browser.element(".form [type=submit]").await;
    check("form").await;
    browser.clicks(".form button[type=button]").await;
    browser.sees_end().await;
    browser.eval("$$('.turn details').forEach((it) => it.open = true)").await;
    check("answer").await;
    browser.clicks(".thumb-down").await;
    browser.element(".comment").await;
    check("rating").await;
    browser.clicks(".comment button").await;
    browser.types("Fail").await;
    browser.clicks(".send").await;
    browser.element(".problem").await;
    check("failure").await;
    browser.clicks(".show-files").await;
    browser.element(".file-list .file").await;
    check("files").await;
    browser.presses(ESCAPE).await;
    if device == Device::Phone {
        browser.clicks(".show-history").await;
    }
    browser.clicks("[aria-label='Options for Sum it']").await;
    check("history").await;
    scene.network.go_offline();
    browser.until("$('.link:not(.opening)')").await;
    check("offline").await;
}

#[tokio::test]
async fn axe_finds_nothing_on_a_desktop() {
    walks_through_every_state(Device::Desktop, "desktop").await;
}

#[tokio::test]
async fn axe_finds_nothing_on_a_phone() {
    walks_through_every_state(Device::Phone, "phone").await;
}

#[tokio::test]
async fn axe_finds_nothing_on_the_demo_page_and_in_its_bubble() {
    let scene = Scene::scripted().await;
    let browser = &scene.browser;
    browser.visits(&format!("{CHAT}/test")).await;
    browser.clicks("[data-id='123'] summary").await;
    scene.opens_bubble().await;
    browser.asks("Hello").await;
    browser.is_accessible("bubble").await;
    browser.leaves_frame().await;
    browser.is_accessible("demo").await;
}

#[tokio::test]
async fn a_screen_reader_is_told_a_finished_answer_once() {
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("Go", script().say("One, ").wait("rest").say("**two**."));
    let browser = scene.full_page().await;
    browser.eval("window.heard = [], document.ariaNotify = (text) => heard.push(text), 0").await;
    browser.sends("Go").await;
    browser.sees("One,").await;
    assert_eq!(browser.eval("[$('[role=log]').ariaLive, heard]").await, json!(["off", []]));
    scene.bridge.agent.release("rest");
    browser.until("heard.length").await;

    // As in a browser that has only live regions.
    browser.eval("document.ariaNotify = null").await;
    browser.sends("Again").await;
    browser.until("$('.spoken').textContent.trim() === 'You said: Again'").await;
    assert_eq!(browser.eval("heard").await, json!(["One, two."]));
}

#[tokio::test]
async fn the_chat_speaks_the_language_of_the_page_or_else_of_the_browser() {
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("مرحبا", script().tool("1", "read", "read").tool_output("1", "completed", "").say("أهلاً بك."));
    let browser = scene.host_page(&format!("<script>document.documentElement.lang = 'ar-EG'</script>{BUBBLE}")).await;
    browser.until("$('button')?.ariaLabel === 'المساعد'").await;
    scene.opens_bubble().await;
    browser.asks("مرحبا").await;
    browser.sees(&catalogue("ar")["Read a file"]).await;
    assert_eq!(browser.eval("[document.dir, $('.send').ariaLabel]").await, json!(["rtl", catalogue("ar")["Send"]]));
    browser.is_accessible("arabic").await;

    for (wanted, spoken) in [("sv, DE-ch;q=0.9, en;q=0.8", "de"), ("en-GB, fr", "en"), ("../widget", "en")] {
        let page = scene.bridge.request(Method::GET, "/").header("accept-language", wanted).send().await.unwrap();
        assert_has(&page.text().await.unwrap(), &format!(r#"<html lang="{spoken}""#));
    }
}

fn catalogue(language: &str) -> BTreeMap<String, String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../public/languages/{language}.json"));
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn every_catalogue_has_every_sentence_with_its_placeholders() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let list = |folder: &str| root.join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut english = BTreeSet::new();
    for path in list("frontend/src/strings").filter(|path| !path.ends_with("catalogue.rs")) {
        let source = fs::read_to_string(path).unwrap();
        let pieces: Vec<_> = source.split('"').collect();
        let is_translated =
            |before: &str| [" t(", "(t(", "Words(", "say!("].iter().any(|it| before.trim_end().ends_with(it));
        english.extend(pieces.windows(2).filter(|pair| is_translated(pair[0])).map(|pair| pair[1].to_owned()));
    }
    let names = |text: &str| text.split(['{', '}']).skip(1).step_by(2).map(String::from).collect::<BTreeSet<_>>();
    assert!(list("public/languages").count() >= 6);
    for path in list("public/languages") {
        let catalogue = catalogue(path.file_stem().unwrap().to_str().unwrap());
        let keys = catalogue.keys().cloned().collect();
        assert_eq!(english.symmetric_difference(&keys).collect::<Vec<_>>(), [""; 0], "{path:?}");
        for (english, translated) in catalogue {
            assert_eq!(names(&english), names(&translated), "{path:?}");
        }
    }
}
