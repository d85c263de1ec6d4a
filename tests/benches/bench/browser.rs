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
    relay::Relay,
    scene::{BUBBLE, CHAT, INTRANET},
    script,
    setup::reserve_port,
};
use serde_json::json;
use std::{net::SocketAddr, time::Duration};
use tokio::time::sleep;

const INLINE: &str = r##"<div id="chat" style="height: 600px"></div>
    <script>window.OpenCodeWidget = {mode: "embedded", container: "#chat"}</script>"##;

async fn start(contender: &Contender, setup: Setup) -> Server {
    contender.start(setup.config(json!({"web": {"publicUrl": CHAT, "allowedOrigins": [INTRANET]}}))).await
}

async fn open(contender: &Contender, setup: Setup, page: &str) -> (Server, Browser) {
    let server = start(contender, setup).await;
    let browser = visit(server.setup.address, page).await;
    (server, browser)
}

async fn visit(server: SocketAddr, page: &str) -> Browser {
    let (site, page) = (reserve_port().listen(16).unwrap(), Html(format!("<!doctype html><body>{page}{BUBBLE}")));
    let hosts = [("chat.test", server), ("intranet.test", site.local_addr().unwrap())];
    tokio::spawn(axum::serve(site, Router::new().fallback(async move || page.clone())).into_future());
    let browser = Browser::start(Device::Desktop, &hosts).await;
    browser.visits(INTRANET).await;
    browser
}

/// An embedded chat that has answered once, and will give `answer` to "Go".
pub async fn greet(contender: &Contender, setup: Setup, answer: Script) -> (Server, Browser) {
    setup.agent.on("Go", answer);
    let (server, browser) = open(contender, setup, INLINE).await;
    if contender.is_ours {
        browser.enters_frame().await;
    }
    browser.sends("Hello").await;
    browser.sees("You said").await;
    sleep(PAUSE).await;
    (server, browser)
}

/// Gives the browser's CPU.
async fn play(contender: &Contender, setup: Setup, answer: Script) -> f64 {
    let (_server, browser) = greet(contender, setup, answer.say(format!("\n\n{END}"))).await;
    let before = group_cpu(browser.group());
    browser.sends("Go").await;
    // The page is asked seldom, since asking costs it too.
    while browser.eval(&format!("document.body.textContent.includes('{END}')")).await != true {
        sleep(Duration::from_millis(200)).await;
    }
    group_cpu(browser.group()) - before
}

pub fn text(shape: &str, bytes: usize) -> String {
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

/// Adds `text` in chunks of 50 characters, at about 10 KB a second.
pub fn chunks(answer: Script, text: &str) -> Script {
    Vec::from_iter(text.chars()).chunks(50).fold(answer, |answer, chunk| answer.say(String::from_iter(chunk)).pace(4))
}

/// Adds a tool call, at about 500 a second.
pub fn call(answer: Script, id: usize) -> Script {
    answer.tool(&id.to_string(), "read", "read").tool_output(&id.to_string(), "completed", "ok").pace(1)
}

pub async fn stream(contender: &Contender, shape: &str, kilobytes: usize) -> Figures {
    let cpu = play(contender, Setup::scripted(), chunks(script(), &text(shape, kilobytes * 1000))).await;
    vec![(format!("{kilobytes} KB of {shape}: browser CPU, ms"), cpu)]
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
        let setup = Setup::scripted().config(json!({"toolMessages": {"mode": "trace"}}));
        let cpu = play(contender, setup, (0..calls).fold(script(), call)).await;
        figures.push((format!("{calls} tool calls: browser CPU, ms"), cpu));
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

/// All that the server sends to a page with an empty cache, headers included.
pub async fn weight(contender: &Contender) -> Figures {
    let (server, mut figures) = (start(contender, Setup::scripted()).await, Vec::new());
    for (label, page) in [("closed bubble", ""), ("open chat", INLINE)] {
        let network = Relay::to(server.setup.address);
        let _browser = visit(network.address, page).await;
        sleep(PAUSE).await;
        figures.push((format!("Download of the {label}, KB"), network.downloaded() as f64 / 1000.0));
    }
    figures
}
