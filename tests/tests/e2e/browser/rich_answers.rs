//! Code, tables, maths and other scripts in an answer, and the buttons under it.

use chat_bridge_tests::{
    Setup,
    browser::{Browser, CONTROL, Device, ESCAPE},
    scene::{BUBBLE, Scene},
    script,
};
use serde_json::{Value, json};

/// Clicks a button, pastes into the composer, and gives the plain text and the HTML that came.
async fn copies(browser: &Browser, button: &str) -> Value {
    browser.clicks(button).await;
    browser.sees("Copied").await;
    let note = "void (window.pasted = null, document.addEventListener('paste', (event) => { event.preventDefault();
        pasted = ['plain', 'html'].map((type) => event.clipboardData.getData(`text/${type}`)) }, { once: true }))";
    browser.eval(note).await;
    browser.clicks(".composer textarea").await;
    browser.presses(&format!("{CONTROL}v")).await;
    browser.until("pasted").await;
    browser.eval("pasted").await
}

#[tokio::test]
async fn code_tables_and_answers_are_copied_and_saved_from_a_frame_on_plain_http() {
    let answer = "Run **this**:\n\n```python\nif a < 1:\n\tprint('é')\n```\n\n\
        | Name | Sum |\n|---|--:|\n| 山田, \"Y\" | -5.5 |\n| =1+1 | \\(x^2\\) |\n\n\
        3. See [docs](https://example.com/a)\n   - [x] done";
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("Go", script().say(answer));
    let browser = scene.inline_chat().await;
    browser.asks("Go").await;
    assert_eq!(
        browser.eval("[isSecureContext, style('.hl-k').color === style('pre').color]").await,
        json!([false, false])
    );

    let (code, table) = ("if a < 1:\n\tprint('é')", "Name\tSum\n\"山田, \"\"Y\"\"\"\t-5.5\n'=1+1\t\\(x^2\\)");
    assert_eq!(copies(browser, ".copy-code").await[0], code);
    assert_eq!(copies(browser, ".copy-table").await[0], table.replace('\n', "\r\n") + "\r\n");
    let whole = copies(browser, ".copy-answer").await;
    assert_eq!(
        whole[0],
        format!("Run this:\n\n{code}\n\n{table}\n\n3. See docs (https://example.com/a)\n   - [x] done")
    );
    assert!(whole[1].as_str().unwrap().contains("<strong>this</strong>"));

    browser.clicks(".save-table").await;
    let csv = String::from_utf8(browser.downloaded("table.csv").await).unwrap();
    assert_eq!(csv, "\u{feff}Name,Sum\r\n\"山田, \"\"Y\"\"\",-5.5\r\n'=1+1,\\(x^2\\)\r\n");
}

#[tokio::test]
async fn on_a_phone_wide_things_scroll_maths_is_laid_out_and_arabic_runs_right_to_left() {
    let (row, dashes, sum) = ("| September ".repeat(12), "|-".repeat(12), "a+".repeat(60));
    let answer = format!(
        "{row}\n{dashes}\n{row}\n\n$$\\begin{{aligned}}x&=\\frac{{1}}{{2}}\\end{{aligned}}$$\n\n\\[{sum}b\\]\n\n\
         > `ls` مرحبا.\n\n- واحد\n\n- اثنان\n\n| اسم |\n|-|\n| علي |\n\nEnglish."
    );
    let scene = Scene::start(Setup::scripted(), Device::Phone).await;
    scene.bridge.agent.on("Go", script().say(answer));
    let browser = scene.full_page().await;
    browser.types("Go").await;
    browser.clicks(".send").await;
    browser.sees_end().await;

    let scrolls = "[$('.table'), $$('.formula')[1], $('.viewport')].map((it) => it.scrollWidth > it.clientWidth)";
    assert_eq!(browser.eval(scrolls).await, json!([true, true, false]));
    let stacked = "$('mfrac > :first-child').getBoundingClientRect().bottom <= $('mfrac > :last-child').getBoundingClientRect().top";
    assert_eq!(browser.eval(stacked).await, true);
    assert_eq!(browser.eval("$$('mtd').some((cell) => cell.style.textAlign === 'right')").await, true);
    let directions =
        "['blockquote', '.text ul', '.sheet ~ .sheet td', '.text > p:last-child'].map((it) => style(it).direction)";
    assert_eq!(browser.eval(directions).await, json!(["rtl", "rtl", "rtl", "ltr"]));
}

#[tokio::test]
async fn a_rating_and_its_comment_survive_a_reload_and_retry_asks_again() {
    let scene = Scene::scripted().await;
    let browser = scene.host_page(BUBBLE).await;
    scene.opens_bubble().await;
    browser.asks("Hi").await;
    browser.clicks(".thumb-up").await;
    browser.until("$('.thumb-up').ariaPressed === 'true' && document.activeElement.matches('.comment *')").await;
    browser.presses(ESCAPE).await;
    browser.until("!$('.comment') && document.activeElement.matches('.thumb-up')").await;
    browser.clicks(".thumb-down").await;
    browser.until("$('.thumb-down').ariaPressed === 'true'").await;
    browser.presses("Too short").await;
    browser.clicks(".comment .submit").await;
    browser.until("!$('.comment')").await;
    let rows = scene.bridge.export("feedback", &[]);
    assert_eq!(json!([rows.len(), rows[0]["rating"], rows[0]["comment"]]), json!([1, "down", "Too short"]));

    browser.eval("void (window.old = true, setTimeout(() => location.reload()))").await;
    browser.until("!window.old && $('.thumb-down')?.ariaPressed === 'true'").await;
    browser.clicks(".thumb-down").await;
    browser.until("$('.thumb-down').ariaPressed === 'false'").await;
    assert!(scene.bridge.export("feedback", &[]).is_empty());
    browser.clicks(".again").await;
    browser.until("$$('.answer-actions').length === 2").await;
    assert_eq!(browser.texts(".question").await, ["Hi", "Hi"]);
}

#[tokio::test]
async fn a_selection_holds_the_view_and_outlasts_its_words_being_drawn_again() {
    let paragraphs = "A paragraph.\n\n".repeat(60);
    let answer = script().say(format!("{paragraphs}- one 😀 two\n- three")).wait("more");
    let scene = Scene::scripted().await;
    scene.bridge.agent.on("Write", answer.say(format!("\n\n- loose\n\n{paragraphs}")));
    let browser = scene.full_page().await;
    browser.sends("Write").await;
    browser.sees("three").await;
    browser.settles().await;
    browser
        .eval("getSelection().setBaseAndExtent($('.text li').firstChild, 4, $('.text li + li').firstChild, 3)")
        .await;
    browser.element(".to-latest").await;
    let top = browser.eval("$('.viewport').scrollTop").await;

    scene.bridge.agent.release("more");
    browser.sees_end().await;
    browser.settles().await;
    let after = "[!!$('li > p'), $('.viewport').scrollTop, `${getSelection().getRangeAt(0)}`]";
    assert_eq!(browser.eval(after).await, json!([true, top, "😀 twothr"]));
}
