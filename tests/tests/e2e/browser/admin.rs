//! The admin page.

use crate::{
    operation::{link_key, spends},
    prelude::*,
};
use chat_bridge_tests::browser::{Browser, Device};

/// Chromium downloads an archive without asking only from https or localhost.
const CHAT: &str = "http://chat.localhost";
const MARKUP: &str = "<img src=x><b>bold</b>";

#[tokio::test]
async fn the_link_opens_the_page_where_an_admin_decides_stops_reads_exports_and_erases() {
    let setup = Setup::scripted().config(json!({"approvals": "admins"}));
    let browser = Browser::start(Device::Phone, &[("chat.localhost", setup.address)]).await;
    let bridge = &setup.start().await;
    bridge.agent.on("Go", spends(1200).asks_to_run(MARKUP).say("Allowed").wait("never"));
    let mut colleague = bridge.visitor().await;
    let rated = colleague.asks("Hello").await.id;
    colleague.send_raw(json!({"type": "rate", "turn": rated, "rating": "down", "comment": MARKUP}).to_string()).await;
    let turn = colleague.sends("Go").await;
    colleague.sees_card(turn).await;

    browser.visits(&format!("{CHAT}/admin")).await;
    browser.sees("Open the admin link").await;
    browser.visits(&format!("{CHAT}/admin#{}", link_key(bridge, 1).await)).await;
    browser.until("$('#agents .pill.good') && $('#feedback li') && !location.hash").await;
    assert_eq!(browser.texts("#approvals pre, #feedback .gist").await, [MARKUP; 2]);
    assert_eq!(browser.eval("[$('main img'), document.documentElement.scrollWidth <= 390]").await, json!([null, true]));
    browser.until("$('#people li') && $('#audit li')").await;
    browser.element("#approvals .allow").await;
    browser.is_accessible("admin").await;

    // The chat in the same browser is an admin's too, and loads nothing of this page's.
    browser.visits(CHAT).await;
    browser.element(".desk").await;
    assert_eq!(
        browser.eval("performance.getEntriesByType('resource').some((it) => /admin/.test(it.name))").await,
        false
    );

    browser.visits(&format!("{CHAT}/admin")).await;
    browser.clicks("#approvals .allow").await;
    colleague.sees("Allowed").await;
    browser.until("!$('#approvals li')").await;
    browser.clicks("#turns .stop").await;
    assert_eq!(colleague.sees_end(turn).await.outcome(), Outcome::Stopped);
    wait::found("the tokens to be counted", async || {
        browser.eval("$('#period').oninput()").await;
        browser.texts("#totals").await[0].ends_with("1 person · 2 messages · 1,200 tokens").then_some(())
    })
    .await;
    browser.until("$('#chart .columns i').offsetHeight > 100 && $('#audit').innerText.includes('admin stop')").await;

    browser.element("#search").await.send_keys("nobody").await.unwrap();
    browser.until("!$('#people li')").await;
    browser.reloads().await;
    browser.element("#people .who").await;
    let name = browser.texts("#people .who").await.remove(0);
    browser.clicks("#people .export").await;
    assert!(browser.downloaded(&format!("{name}.zip")).await.starts_with(b"PK"));
    browser.clicks("#people .erase").await;
    browser.clicks("#erase-yes").await;
    browser.sees("Erased 1 conversation.").await;
    browser.until("!$('#people li') && !$('#feedback li')").await;
    colleague.until("the conversation to empty", |transcript| transcript.turns.is_empty()).await;
}
