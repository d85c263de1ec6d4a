//! Answers as they stream, and the reader's place among them.

use chat_bridge_tests::{Script, browser::Browser, scene::Scene, script};
use serde_json::{Value, json};

pub const AT_END: &str = "$('.viewport').scrollHeight - $('.viewport').scrollTop - $('.viewport').clientHeight < 2";

/// Every element, attribute and text node of the answers, less the sizes that the pieces of a long one were given.
pub async fn answers(browser: &Browser) -> Value {
    let tree = "const tree = (node) => node.data ??
        [node.matches('.later') || node.cloneNode().outerHTML, ...[...node.childNodes].map(tree)]";
    browser.eval(&format!("(() => {{ {tree}; return $$('.text').map(tree) }})()")).await
}

pub fn in_chunks(text: &str, mut size: impl FnMut() -> usize, pause: u64) -> Script {
    let (mut letters, mut script) = (text.chars().peekable(), script());
    while letters.peek().is_some() {
        script = script.say(letters.by_ref().take(size()).collect::<String>()).pace(pause);
    }
    script
}

#[tokio::test]
async fn a_streamed_answer_ends_as_the_same_dom_that_a_reload_draws() {
    let pieces = [
        "# Head 😀 & more\n\n",
        "Title\n===\n\n",
        "a <b> &amp; \"c\" &lt; it's **bo*ld* 山田** `x<y` ~~gone~~\nnext line\n\n",
        "- one\n- two\n\n  loose\n  1. deep\n\n",
        "- [x] done\n- [ ] open\n\n",
        "| a | b |\n|:-:|--:|\n| 1 & 2 | é |\n\n",
        "```rust\nlet a = \"<&>\";\n\nlet b;\n```\n\n",
        "So \\(a_1 < \\frac{b}{2}\\) and\n$$\n\\sqrt{x}\n$$\n**注意：**这\n\n",
        "> quote [link](https://example.com/?a=1&b=2 \"a > b\") and [late]\n\n---\n\n",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let scene = Scene::scripted().await;
    let browser = scene.full_page().await;
    for round in ["one", "two", "three"] {
        let mut order = pieces;
        random.shuffle(&mut order);
        let text = order.concat() + "[late]: https://example.com/late\n";
        scene.bridge.agent.on(round, in_chunks(&text, || random.usize(1..9), 35));
        browser.asks(round).await;
    }
    let streamed = answers(browser).await;
    assert_eq!(browser.texts(".turn:first-of-type td.center").await, ["1 & 2"]);
    assert_eq!(
        browser.eval("$('.text a[title]').href + ' ' + $('.text a[title]').title").await,
        "https://example.com/?a=1&b=2 a > b"
    );
    assert_eq!(browser.eval("$$('.text input').map((box) => box.checked).slice(0, 2)").await, json!([true, false]));

    browser.reloads().await;
    browser.sees_end().await;
    assert_eq!(answers(browser).await, streamed);
}

#[tokio::test]
async fn hostile_markdown_and_prices_stay_text() {
    let hostile = "<img src=x onerror=\"window.owned=1\"> <script>window.owned=1</script>";
    let answer = format!(
        "**$40 a seat**, or $400 a year\n\nSee {hostile}\n\n[go](javascript:owned=1) ![pixel](http://stranger.test/p)"
    );
    let scene = Scene::scripted().await;
    scene.bridge.agent.on(hostile, script().say(answer));
    let browser = scene.full_page().await;
    browser.asks(hostile).await;

    assert_eq!(browser.texts(".text p").await[..2], ["$40 a seat, or $400 a year".into(), format!("See {hostile}")]);
    assert_eq!(browser.texts(".text strong").await, ["$40 a seat"]);
    let live = "[!!window.owned, $$('.turn img, .turn script').length, $$('.turn a').map((link) => link.href)]";
    assert_eq!(browser.eval(live).await, json!([false, 0, ["http://stranger.test/p"]]));
}

#[tokio::test]
async fn a_long_listing_arrives_whole_while_the_person_types() {
    let code: String = (0..2000).map(|line| format!("total_{line} = a < b && \"c\"\n")).collect();
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("Code", in_chunks(&format!("```python\n{code}"), || 50, 1).wait("end").say("```"));
    let browser = scene.full_page().await;
    browser.sends("Code").await;
    browser.sees("total_1 =").await;
    browser.eval("void (window.first = $('.lines'))").await;
    browser.types("still typing").await;
    scene.bridge.agent.release("end");
    browser.sees_end().await;

    browser.until("$('pre').textContent.includes('total_1999 = a < b && \"c\"')").await;
    assert_eq!(browser.eval("$('pre').textContent.trimEnd()").await, code.trim_end());
    assert_eq!(browser.eval("first.isConnected").await, true, "finished lines are not drawn again");
    assert_eq!(browser.draft().await, "still typing");
    browser.until(AT_END).await;
}

#[tokio::test]
async fn reading_and_selecting_are_not_disturbed_by_more_text() {
    let paragraphs = "A paragraph.\n\n".repeat(80);
    let answer =
        script().say(format!("{paragraphs}Chosen 😀 words")).wait("more").say(format!(" go on.\n\n{paragraphs}End"));
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("Write", answer);
    let browser = scene.full_page().await;
    browser.sends("Write").await;
    browser.sees("words").await;
    browser.until(AT_END).await;
    browser
        .eval("((text) => getSelection().setBaseAndExtent(text, 0, text, 9))($('.text').lastChild.firstChild)")
        .await;
    browser.eval("$('.viewport').scrollTop = 700").await;
    browser.element(".to-latest").await;

    scene.bridge.agent.release("more");
    browser.sees_end().await;
    browser.settles().await;
    assert_eq!(browser.eval("[$('.viewport').scrollTop, `${getSelection()}`]").await, json!([700, "Chosen 😀"]));
    browser.clicks(".to-latest").await;
    browser.until(AT_END).await;
}

#[tokio::test]
async fn earlier_turns_load_on_scrolling_up_without_a_jump() {
    let scene = Scene::scripted().await;
    let browser = scene.full_page().await;
    for number in 0..33 {
        browser.asks(&number.to_string()).await;
    }
    browser.reloads().await;
    browser.sees("You said: 32").await;
    browser.until("$$('.question').length >= 30").await;
    browser.settles().await;
    browser.until(AT_END).await;
    assert_eq!(browser.texts(".question").await.len(), 30);

    let place = "(window.turn ??= $('.turn')).getBoundingClientRect().top";
    let before = browser.eval(&format!("($('.viewport').scrollTop = 0, {place})")).await;
    browser.until("$$('.question').length === 33").await;
    browser.settles().await;
    let moved = browser.eval(place).await.as_f64().unwrap() - before.as_f64().unwrap();
    assert!(moved.abs() <= 1.0, "the turn in view moved by {moved}");
}
