//! Attaching and downloading, in a frame on another site.

use crate::prelude::*;
use chat_bridge_tests::{browser::Browser, scene::Scene};

/// Picks a file as the file dialog would.
pub async fn picks_file(browser: &Browser, path: &std::path::Path) {
    let input = browser.client.find(fantoccini::Locator::Css("input[type=file]")).await.unwrap();
    input.send_keys(path.to_str().unwrap()).await.unwrap();
}

/// Fires `event` with a file of this name, and with `text` beside it.
async fn transfers(browser: &Browser, event: &str, name: &str, text: &str) {
    let script = format!(
        "(() => {{ const data = new DataTransfer(); data.items.add(new File(['a,1'], '{name}'));
        data.setData('text/plain', '{text}');
        return $('textarea').dispatchEvent(new {event}, {{bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data}})) }})()"
    );
    browser.eval(&script).await;
}

#[tokio::test]
async fn a_sheet_goes_in_and_a_result_comes_out() {
    let scene = Scene::scripted().await;
    scene.bridge.write("Umsätze.csv", "Oslo;1250\n");
    scene.bridge.agent.on("Sum it", script().write("Σ.csv", "1250").say("Here is [the sum](Σ.csv)."));
    let browser = scene.inline_chat().await;
    picks_file(browser, &scene.bridge.path("Umsätze.csv")).await;
    browser.sees("10 B").await;
    browser.asks("Sum it").await;
    assert_has(&scene.bridge.agent.prompt("Sum it").await.blocks[0], "Oslo;1250");

    browser.clicks(".files.made .file").await;
    assert_eq!(browser.downloaded("Σ.csv").await, b"1250");
    browser.clicks(".show-files").await;
    browser.until("$$('.file-list b').length === 2").await;
    assert_eq!(browser.texts(".file-list b").await, ["Σ.csv", "Umsätze.csv"]);
}

#[tokio::test]
async fn files_are_dropped_pasted_and_removed_and_copied_cells_stay_text() {
    let scene = Scene::scripted().await;
    let browser = scene.full_page().await;
    transfers(browser, "ClipboardEvent('paste'", "image.png", "Oslo 1250").await;
    transfers(browser, "DragEvent('drop'", "dropped.csv", "").await;
    transfers(browser, "ClipboardEvent('paste'", "pasted.csv", "").await;
    browser.until("$$('.tray small').filter((it) => it.innerText.includes('3 B')).length === 2").await;
    browser.reloads().await;
    browser.clicks(".tray button").await;
    assert_eq!(browser.texts(".tray b").await, ["pasted.csv"]);
}
