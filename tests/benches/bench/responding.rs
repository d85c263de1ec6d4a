//! How soon the chat reacts while a long answer streams.

use crate::{
    Figures,
    browser::{self, call, chunks, text},
    server::Contender,
};
use chat_bridge_tests::{Script, Setup, script, wait::within};
use serde_json::json;
use std::time::Duration;
use tokio::time::sleep;

/// Each figure ends when the frame that shows the effect has been drawn.
const WATCH: &str = r"(() => {
    const seen = (window.seen = {key: 0, frame: 0});
    const drawn = (then) => requestAnimationFrame(() => setTimeout(then));
    const observe = (type, note) => new PerformanceObserver((list) => list.getEntries().forEach(note))
        .observe({type, durationThreshold: 16});
    observe('event', (it) => it.name === 'keydown' && (seen.key = Math.max(seen.key, it.duration)));
    observe('long-animation-frame', (it) => (seen.frame = Math.max(seen.frame, it.duration)));
    let clicked;
    $('.stop').addEventListener('click', (click) => (clicked = click.timeStamp));
    new MutationObserver((changes) => changes.forEach(({type, target, addedNodes}) => {
        if (type === 'attributes' && clicked && target.ariaBusy === 'false') {
            drawn(() => (seen.stop = performance.now() - clicked));
        }
        for (const node of type === 'characterData' ? [target] : addedNodes) {
            const written = /t(\d{16})x/.exec(node.data ?? '')?.[1];
            if (written) drawn(() => (seen.word ??= Date.now() - written / 1000));
        }
    })).observe($('.viewport'), {subtree: true, childList: true, characterData: true, attributeFilter: ['aria-busy']});
})()";

/// An answer of `size` KB or calls, a word that tells when it was written, and a fifth more for Stop to cut off.
fn answer(shape: &str, size: usize) -> Script {
    if shape == "calls" {
        return (size..size * 6 / 5).fold((0..size).fold(script(), call).clock(1, 1), |all, n| call(all, n).pace(5));
    }
    let text = text(shape, size * 1200);
    let (before, after) = text.split_at(text[..text.floor_char_boundary(size * 1000)].rfind(' ').unwrap() + 1);
    match shape {
        "burst" => script().say(before).clock(1, 1),
        _ => chunks(chunks(script(), before).clock(1, 1), after),
    }
}

pub async fn responding(contender: &Contender) -> Figures {
    let mut figures = Vec::new();
    let shapes = ["table", "list", "paragraph", "code"].map(|shape| (shape, 100));
    for (shape, size) in
        [("Markdown", 20), ("Markdown", 200), ("burst", 200), ("calls", 5000)].into_iter().chain(shapes)
    {
        let setup = Setup::scripted().config(json!({"toolMessages": {"mode": "trace"}}));
        let (_server, browser) = browser::greet(contender, setup, answer(shape, size).await_cancel()).await;
        browser.eval(WATCH).await;
        browser.sends("Go").await;
        let typing = async {
            while browser.eval("'word' in seen").await != true {
                browser.presses("k").await;
                sleep(Duration::from_millis(150)).await;
            }
        };
        within("the word that tells the time", typing).await;
        browser.clicks(".stop").await;
        browser.until("'stop' in seen").await;
        let seen = browser.eval("seen").await;
        let job = if shape == "calls" { format!("{size} tool calls") } else { format!("{size} KB of {shape}") };
        let labels = [
            ("key", "slowest key"),
            ("frame", "longest frame (0 is under 50)"),
            ("stop", "Stop"),
            ("word", "last word"),
        ];
        figures.extend(labels.map(|(name, label)| (format!("{job}: {label}, ms"), seen[name].as_f64().unwrap())));
    }
    figures
}
