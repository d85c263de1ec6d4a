//! What Chromium spends and shows.

use crate::{
    Figures, quantile,
    server::{Contender, END, PAUSE, Server, group_cpu},
};
use axum::{Router, response::Html};
use chat_bridge_protocol::Format;
use chat_bridge_tests::{
    Script, Setup, Visitor,
    browser::{Browser, Device},
    scene::{BUBBLE, CHAT, INTRANET},
    script,
    setup::reserve_port,
};
use serde_json::json;
use std::time::Duration;
use tokio::time::sleep;

const INLINE: &str = r##"<div id="chat" style="height: 600px"></div>
    <script>window.OpenCodeWidget = {mode: "embedded", container: "#chat"}</script>"##;
/// Notes the longest that the page was too busy to take a key or a click.
const WATCH: &str = "window.longest = 0, new PerformanceObserver((list) =>
    list.getEntries().forEach((it) => longest = Math.max(longest, it.duration))).observe({type: 'longtask'}), 0";

async fn open(contender: &Contender, setup: Setup, page: &str) -> (Server, Browser) {
    let server = contender.start(setup.config(json!({"web": {"publicUrl": CHAT, "allowedOrigins": [INTRANET]}}))).await;
    let (site, page) = (reserve_port().listen(16).unwrap(), Html(format!("<!doctype html><body>{page}{BUBBLE}")));
    let hosts = [("chat.test", server.setup.address), ("intranet.test", site.local_addr().unwrap())];
    tokio::spawn(axum::serve(site, Router::new().fallback(async move || page.clone())).into_future());
    let browser = Browser::start(Device::Desktop, &hosts).await;
    browser.visits(INTRANET).await;
    (server, browser)
}

/// Gives the browser's CPU and its longest pause.
async fn play(contender: &Contender, setup: Setup, answer: Script) -> [f64; 2] {
    setup.agent.on("Go", answer.say(format!("\n\n{END}")));
    let (_server, browser) = open(contender, setup, INLINE).await;
    if contender.is_ours {
        browser.enters_frame().await;
    }
    browser.sends("Hello").await;
    browser.sees("You said").await;
    sleep(PAUSE).await;
    browser.eval(WATCH).await;
    let before = group_cpu(browser.group());
    browser.sends("Go").await;
    // The page is asked seldom, since asking costs it too.
    while browser.eval(&format!("document.body.textContent.includes('{END}')")).await != true {
        sleep(Duration::from_millis(200)).await;
    }
    [group_cpu(browser.group()) - before, browser.eval("longest").await.as_f64().unwrap()]
}

fn text(shape: &str, bytes: usize) -> String {
    let (start, end) = match shape {
        "code" => ("```python\n", "```"),
        "table" => ("| Item | Price | Note |\n|---|--:|---|\n", ""),
        _ => ("", ""),
    };
    let piece = |n: usize| match shape {
        "code" => format!("def step_{n}(value):  # one more\n    return f\"{{value}} of {n}\"\n"),
        "table" => format!("| Item {n} | {n}.50 | **in** stock |\n"),
        "list" => format!("- Point {n}, with `code`\n  - and a detail\n"),
        "paragraph" => format!("Sentence {n} goes on, 日本語も, without a break. "),
        _ => format!(
            "## Part {n}\n\nSome **bold** words, a [link](https://example.com/{n}) and `code`, in a paragraph of usual length.\n\n\
             - One\n- Two\n\n```js\nconst part = {n};\n```\n\n| A | B |\n|---|---|\n| {n} | x |\n\n"
        ),
    };
    let mut text = start.to_owned();
    for n in 0.. {
        if text.len() >= bytes {
            break;
        }
        text += &piece(n);
    }
    text + end
}

/// In chunks of 50 characters, at about 10 KB a second.
pub async fn stream(contender: &Contender, shape: &str, kilobytes: usize) -> Figures {
    let letters: Vec<char> = text(shape, kilobytes * 1000).chars().collect();
    let answer = letters.chunks(50).fold(script(), |answer, chunk| answer.say(String::from_iter(chunk)).pace(4));
    let [cpu, longest] = play(contender, Setup::scripted(), answer).await;
    vec![
        (format!("{kilobytes} KB of {shape}: browser CPU, ms"), cpu),
        (format!("{kilobytes} KB of {shape}: longest pause, ms (0 is under 50)"), longest),
    ]
}

pub async fn shapes(contender: &Contender) -> Figures {
    let mut figures = Vec::new();
    for (shape, kilobytes) in ["table", "list", "paragraph"].into_iter().flat_map(|shape| [(shape, 10), (shape, 100)]) {
        figures.extend(stream(contender, shape, kilobytes).await);
    }
    figures
}

pub async fn trace(contender: &Contender) -> Figures {
    let mut figures = Vec::new();
    for calls in [500, 5000] {
        let call = |all: Script, n: usize| {
            all.tool(&n.to_string(), "read", "read").tool_output(&n.to_string(), "completed", "ok").pace(1)
        };
        let setup = Setup::scripted().config(json!({"toolMessages": {"mode": "trace"}}));
        let [cpu, longest] = play(contender, setup, (0..calls).fold(script(), call)).await;
        figures.push((format!("{calls} tool calls: browser CPU, ms"), cpu));
        figures.push((format!("{calls} tool calls: longest pause, ms (0 is under 50)"), longest));
    }
    figures
}

/// From the click on the bubble until the composer and the last answer are there, with the files cached.
pub async fn opening(contender: &Contender) -> Figures {
    let setup = Setup::scripted();
    setup.agent.on("More", script().say(text("Markdown", 600)));
    let (server, browser) = open(contender, setup, "").await;
    let mut visitor = Visitor::arrives(server.setup.address, Format::Markdown).await;
    browser.clicks("button").await;
    browser.enters_frame().await;
    browser.element(".welcome").await;
    browser
        .eval(&format!("sessionStorage.clear(), localStorage['chat-bridge/token'] = {}", json!(visitor.token)))
        .await;
    let mut figures = Vec::new();
    for messages in [0, 200, 2000] {
        while visitor.transcript.turns.len() < messages / 2 {
            visitor.asks("More").await;
        }
        let mut waits = Vec::new();
        for _ in 0..5 {
            browser.visits(INTRANET).await;
            browser.element("button").await;
            sleep(Duration::from_millis(500)).await;
            let clicked = browser.eval("$('button').click(), Date.now()").await.as_f64().unwrap();
            browser.enters_frame().await;
            let wanted = if messages == 0 { "textarea" } else { ".text h2" };
            let drawn = format!(
                "new Promise(function look(done) {{ requestAnimationFrame(() => $('{wanted}') ? setTimeout(() => done(Date.now())) : look(done)) }})"
            );
            waits.push(browser.eval(&drawn).await.as_f64().unwrap() - clicked);
        }
        figures.push((format!("Click to usable chat with {messages} messages, ms"), quantile(waits, 0.5)));
    }
    figures
}
