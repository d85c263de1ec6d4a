//! What a reader sees of a text, whole and while it streams.

mod rich;

use super::*;
use fastrand::Rng;

const LINK: &str = r#" target="_blank" rel="noopener noreferrer""#;

/// Without the attributes that every block or link has.
fn brief(html: &str) -> String {
    [r#" dir="auto""#, r#" dir="ltr""#, r#" tabindex="0""#, LINK]
        .iter()
        .fold(html.into(), |html, it| html.replace(it, ""))
}

fn code(language: &str, lines: &str) -> String {
    format!(
        r#"<div class="code" data-language="{language}"><pre><code><span class="lines">{lines}</span></code></pre></div>"#
    )
}

/// Applies splices as the browser does.
#[derive(Default)]
struct Reader {
    stream: Stream,
    html: String,
}

impl Reader {
    /// Gives the number of bytes sent.
    fn push(&mut self, more: &str) -> usize {
        let splice = self.stream.push(more);
        self.apply(splice)
    }

    fn finish(&mut self) {
        let splice = self.stream.finish("");
        self.apply(splice);
    }

    fn apply(&mut self, splice: Option<Splice>) -> usize {
        let Some(Splice { keep, text }) = splice else { return 0 };
        let removed = self.html.split_off(keep);
        assert_ne!(removed.chars().next(), text.chars().next(), "`keep` is the whole common prefix");
        self.html += &text;
        text.len()
    }
}

fn chunks<'a>(mut text: &'a str, rng: &mut Rng, longest: usize) -> Vec<&'a str> {
    let mut chunks = Vec::new();
    while !text.is_empty() {
        let (chunk, rest) = text.split_at(text.ceil_char_boundary(rng.usize(1..=longest)));
        chunks.push(chunk);
        text = rest;
    }
    chunks
}

/// Checks the contract with the browser, and gives the depth of the tree.
fn check_safe(html: &str) -> usize {
    const TAGS: &str =
        "p h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code span div table thead tbody tr th td a em strong del";
    let check_text = |text: &str| {
        assert!(!text.contains(['>', '"', '\0']), "{text:?} in {html}");
        assert!(
            text.split('&').skip(1).all(|rest| ["lt;", "gt;", "quot;", "amp;"].iter().any(|e| rest.starts_with(e)))
        );
    };
    let (mut open, mut deepest) = (Vec::new(), 0);
    assert!(html.is_empty() || html.starts_with('<'));
    for piece in html.split('<').skip(1) {
        let (tag, text) = piece.split_once('>').unwrap();
        check_text(text);
        let (name, attributes) = tag.trim_end_matches('/').split_once(' ').unwrap_or((tag.trim_end_matches('/'), ""));
        let is_maths =
            maths::ELEMENTS.split(' ').any(|known| known == name) && (name == "math" || open.contains(&"math"));
        for attribute in attributes.split('"').collect::<Vec<_>>().chunks_exact(2) {
            check_text(attribute[1]);
            match attribute[0].trim() {
                "href=" => assert!(
                    ["http://", "https://", "mailto:"].iter().any(|s| attribute[1].to_lowercase().starts_with(s))
                ),
                "dir=" | "class=" | "start=" | "title=" | "target=" | "rel=" | "type=" | "disabled=" | "checked=" => {}
                "tabindex=" | "data-language=" | "data-tex=" => {}
                other
                    if is_maths && maths::ATTRIBUTES.split(' ').any(|known| other.strip_suffix('=') == Some(known)) => {
                }
                other => panic!("attribute {other} in {html}"),
            }
        }
        if let Some(name) = name.strip_prefix('/') {
            assert_eq!(open.pop(), Some(name), "{html}");
        } else if tag.ends_with('/') {
            assert!(["br", "hr", "input"].contains(&name));
        } else {
            assert!(is_maths || TAGS.split(' ').any(|known| known == name) && !open.contains(&"math"), "{html}");
            assert!(!(name == "a" && open.contains(&"a")), "{html}");
            open.push(name);
        }
        deepest = deepest.max(open.len());
        let holds_only_blocks = matches!(open.last(), None | Some(&("ul" | "ol" | "table" | "tbody" | "tr")));
        assert!(text.is_empty() || !holds_only_blocks, "{text:?} in {html}");
    }
    assert!(open.is_empty(), "{html}");
    deepest
}

#[test]
fn markdown_becomes_html() {
    for (source, expected) in [
        ("# A\none\ntwo\n\n---", "<h1>A</h1><p>one<br/>two</p><hr/>"),
        ("**$40 a seat**, or $400 a year", "<p><strong>$40 a seat</strong>, or $400 a year</p>"),
        ("3. ~~a~~\n4. `<b>`", r#"<ol start="3"><li><del>a</del></li><li><code>&lt;b&gt;</code></li></ol>"#),
        ("- [x] a", r#"<ul><li><input type="checkbox" disabled="" checked=""/>a</li></ul>"#),
        ("```c++\"x\na\n```", &code("c++", "a\n")),
        (
            "a|b\n-|-:\n1|2",
            concat!(
                r#"<div class="sheet"><div class="table"><table><thead><tr><th>a</th><th class="right">b</th></tr></thead>"#,
                r#"<tbody><tr><td>1</td><td class="right">2</td></tr></tbody></table></div></div>"#
            ),
        ),
        ("<script>\nx(\"&\")\n</script>", "<p>&lt;script&gt;<br/>x(&quot;&amp;&quot;)<br/>&lt;/script&gt;</p>"),
        ("[a](javascript:x) [b](/c) ![d](data:e) <file:f>", "<p>a b d file:f</p>"),
        (r#"[a](http://b/"c "d")"#, r#"<p><a href="http://b/&quot;c" title="d">a</a></p>"#),
        ("![](http://a/b.png)", r#"<p><a href="http://a/b.png">http://a/b.png</a></p>"#),
        ("[![a](http://b) http://c](http://d)", r#"<p><a href="http://d">a http://c</a></p>"#),
        ("<a@b.example>", r#"<p><a href="mailto:a@b.example">a@b.example</a></p>"#),
        ("(http://a/b_(c)?d&e).", r#"<p>(<a href="http://a/b_(c)?d&amp;e">http://a/b_(c)?d&amp;e</a>).</p>"#),
        (
            "见https://a.example/b。`http://c`",
            r#"<p>见<a href="https://a.example/b">https://a.example/b</a>。<code>http://c</code></p>"#,
        ),
    ] {
        assert_eq!(brief(&whole(source)), expected);
    }
    assert_eq!(
        whole("> <http://a>"),
        format!(r#"<blockquote dir="auto"><p><a href="http://a"{LINK}>http://a</a></p></blockquote>"#)
    );
}

#[test]
fn lines_of_code_come_in_groups() {
    let html = whole(&format!("```\n{}```", "x\n".repeat(101)));
    let groups: Vec<_> =
        html.split(r#"<span class="lines">"#).skip(1).map(|group| group.matches('\n').count()).collect();
    assert_eq!(groups, [50, 50, 1]);
}

#[test]
fn deep_nesting_is_flattened() {
    for source in
        ["> ".repeat(5000) + "core", "- ".repeat(5000) + "core", "*".repeat(5000) + "core" + &"*".repeat(5000)]
    {
        let html = whole(&source);
        assert!(check_safe(&html) < 70 && html.contains("core"));
    }
}

#[test]
fn half_written_markup_does_not_flash() {
    for (source, expected) in [
        ("a **bo", "<p>a <strong>bo</strong></p>"),
        ("a **bold*", "<p>a <strong>bold</strong></p>"),
        ("- *a ~~b", "<ul><li><em>a <del>b</del></em></li></ul>"),
        ("run `ls *a", "<p>run <code>ls *a</code></p>"),
        ("see [the *docs*](https://exa", "<p>see the <em>docs</em></p>"),
        ("see [the do", "<p>see the do</p>"),
        ("see [1] and [a](http://b/(c)", "<p>see [1] and a</p>"),
        ("a\n-", "<p>a</p>"),
        ("1. a\n2", "<ol><li>a</li></ol>"),
        ("a\n\n| b | c |\n|--", "<p>a</p>"),
        ("```\na\n``", &code("", "a\n")),
        ("```\na **b", &code("", "a **b")),
        (r"2 * 3, 2**8, *.rs, \*a and a[0", "<p>2 * 3, 2**8, *.rs, *a and a[0</p>"),
        ("42", "<p>42</p>"),
        (r"so \(\frac{a", "<p>so</p>"),
        ("so\n\n$$\na\n- b\n$", "<p>so</p>"),
        ("`\\(` and", r"<p><code>\(</code> and</p>"),
        ("這是**「重", "<p>這是<strong>「重</strong></p>"),
    ] {
        let mut reader = Reader::default();
        reader.push(source);
        assert_eq!(brief(&reader.html), expected);
    }
}

#[test]
fn names_and_prices_are_literal_at_every_prefix() {
    let (source, mut reader) = ("set max_retry or _limit to $4, not $5", Reader::default());
    for end in 1..=source.len() {
        reader.push(&source[end - 1..end]);
        assert_eq!(brief(&reader.html), format!("<p>{}</p>", source[..end].trim_end_matches([' ', '$'])));
    }
}

#[test]
fn a_finished_text_can_go_on() {
    let mut reader = Reader::default();
    reader.push(&format!("[a]\n\n{}[a]: http://b\n\n", "text\n\n".repeat(500)));
    reader.finish();
    assert_eq!(reader.stream.finish(""), None);
    reader.push("more");
    assert!(brief(&reader.html).starts_with(r#"<p><a href="http://b">"#) && reader.html.ends_with("more</p>"));
}

/// `SEEDS=10000` searches for longer.
#[test]
fn any_text_in_any_chunks_is_always_safe_and_ends_as_the_whole() {
    const PIECES: &[&str] = &[
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        " ",
        "  ",
        "    ",
        "\t",
        "word ",
        "é山🙂",
        "*",
        "**",
        "_",
        "~~",
        "`",
        "```",
        "~~~",
        "> ",
        "- ",
        "1. ",
        "# ",
        "===",
        "---",
        "|",
        "|a|b|\n|-|:-:|\n",
        "[",
        "]",
        "](",
        ")",
        "![",
        "[x] ",
        "[a]: http://b\n",
        "[a]",
        "http://a.example/",
        "javascript:x",
        "<",
        ">",
        "<div>",
        "<!--",
        "\"",
        "&",
        "&amp;",
        "&#0;",
        "\\",
        "\0",
        "$",
        "$$",
        r"\(",
        r"\)",
        r"\[ ",
        r"\]",
        r"\frac{a}",
        "x^2",
        "。",
        "~",
        "2",
        "\n```js\n",
        "\n```sql\n",
        "/*",
    ];
    for seed in 0..std::env::var("SEEDS").map_or(40, |count| count.parse().unwrap()) {
        let mut rng = Rng::with_seed(seed);
        // Few kinds of piece make long blocks, which are cut inside.
        let pieces: Vec<_> = (0..rng.usize(3..30)).map(|_| rng.choice(PIECES).unwrap()).collect();
        let (length, longest_chunk) = if seed % 2 == 0 { (2500, 400) } else { (60, 3) };
        let source: String = (0..rng.usize(..length)).map(|_| **rng.choice(&pieces).unwrap()).collect();
        check_streaming(&source, &mut rng, longest_chunk);
    }
}

fn check_streaming(source: &str, rng: &mut Rng, longest_chunk: usize) {
    let mut reader = Reader::default();
    for chunk in chunks(source, rng, longest_chunk) {
        reader.push(chunk);
        check_safe(&reader.html);
    }
    reader.finish();
    check_safe(&reader.html);
    assert_eq!(reader.html, whole(source), "{source:?}");
}

/// `MARKDOWN_EXAMPLES` names a JSON list of further texts, such as the examples of the CommonMark specification.
#[test]
fn real_documents_in_any_chunks_end_as_the_whole() {
    let mut texts = vec![include_str!("../../../../README.md").to_owned()];
    if let Some(path) = std::env::var_os("MARKDOWN_EXAMPLES") {
        texts.extend(serde_json::from_slice::<Vec<String>>(&std::fs::read(path).unwrap()).unwrap());
    }
    for (text, longest_chunk) in texts.iter().flat_map(|text| [(text, 1), (text, 5), (text, 40)]) {
        check_streaming(text, &mut Rng::with_seed(1), longest_chunk);
    }
}

/// The start of a block, a part that may repeat, and its end.
const BLOCKS: &[(&str, &str, &str)] = &[
    ("", "Some **bold**, `code`, \\* and https://a.example/b_c here. ", "\n"),
    ("", "*A* line of 山田 &amp; [a link](http://a)\n", ""),
    ("", "山田", "\n"),
    ("", "## Heading\n", ""),
    ("```rust\n", "    let a = b * c; // <d>\n\n", "```\n"),
    ("```python\na = \"\"\"\n", "if in a string\n", "\"\"\"\n```\n"),
    ("", "So \\(a_1 * b_1\\) is $$c^2$$, or $5. ", "\n"),
    ("", "$$\na\n- b\n$$\n", ""),
    ("", "> \\[\n> a \\\\ b\n> \\]\n", ""),
    ("", "這是**「重要」**的，**注意：**約~5。", "\n"),
    ("````\n", "```\n", "````\n"),
    ("~~~\n", "endless", "\n~~~\n"),
    ("", "    indented\n", ""),
    ("| a | b |\n|:--|--:|\n", "| `1` | **2** |\n", ""),
    ("", "- item\n  - [ ] nested\n", ""),
    ("", "7. loose\n\n   second\n\n", ""),
    ("- top\n", "  1. nested **item**\n", ""),
    ("* ", "one long item ", "\n"),
    ("1. Run:\n\n   ```sh\n", "   make all\n", "   ```\n"),
    ("", "> quoted line\n", ""),
    ("", "> quoted paragraph\n>\n", ""),
    ("> a | b\n> -|-\n", "> 1 | 2\n", ""),
    ("<div>\n", "  <b>raw</b>\n", "</div>\n"),
];

#[test]
fn finishing_an_ordinary_document_changes_nothing() {
    for seed in 0..2 * BLOCKS.len() {
        let mut rng = Rng::with_seed(seed as u64);
        let mut source = String::new();
        for number in 0..5 {
            let (start, part, end) =
                if number == 2 { BLOCKS[seed % BLOCKS.len()] } else { *rng.choice(BLOCKS).unwrap() };
            let repeats = if number == 2 { 8000 / part.len() } else { rng.usize(1..8) };
            source += &format!("{start}{}{end}\nNext.\n\n", part.repeat(repeats));
        }
        if seed >= BLOCKS.len() {
            source = source.replace('\n', "\r\n");
        }
        let mut reader = Reader::default();
        for chunk in chunks(&source, &mut rng, 120) {
            reader.push(chunk);
        }
        let change =
            reader.stream.finish("").map(|splice| reader.html[splice.keep..].chars().take(200).collect::<String>());
        assert_eq!(change, None, "seed {seed}");
    }
}

#[test]
fn the_work_for_a_push_does_not_grow_with_the_block() {
    let uncuttable = [("# ", "heading ", ""), ("|a|\n|-|\n|", "cell ", ""), ("", "\n", ""), ("", ">", "")];
    let cases = BLOCKS.iter().map(|block| (block, 5000)).chain(uncuttable.iter().map(|block| (block, MAX_OPEN_BYTES)));
    for ((start, part, _), most) in cases {
        let source = format!("{start}{}", part.repeat(50_000 / part.len()));
        let mut reader = Reader::default();
        for chunk in chunks(&source, &mut Rng::with_seed(1), most / 10) {
            let sent = reader.push(chunk);
            let Stream { source, frozen, .. } = &reader.stream;
            assert!(frozen.prelude.len() + source.len() - frozen.source_bytes <= most, "{part:?}");
            assert!(sent <= 3 * most, "{part:?}");
        }
        check_safe(&reader.html);
    }
}

#[test]
fn the_open_block_is_measured_from_its_own_start() {
    let open_bytes = |start: &str, line: &str| {
        let mut stream = Stream::default();
        stream.push(start);
        (0..1000).for_each(|_| drop(stream.push(line)));
        stream.open_bytes()
    };
    assert!(open_bytes("", "A paragraph.\n\n") < 2 * super::cut::MARGIN);
    for (start, line) in [("|A|B|\n|-|-|\n", "| 1 | 2 |\n"), ("", "- A point\n"), ("", "On it goes ")] {
        assert!(open_bytes(start, line) >= 10_000, "{line}");
    }
}
