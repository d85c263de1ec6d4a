//! Coloured code, maths, and text in other scripts.

use super::*;

/// What is left without the tags.
fn text_of(html: &str) -> String {
    let text: String = html.split('<').skip(1).map(|piece| piece.split_once('>').unwrap().1).collect();
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

fn fenced(language: &str, lines: &str) -> String {
    whole(&format!("`````{language}\n{lines}`````"))
}

#[test]
fn code_is_coloured_with_few_elements() {
    for (language, lines, expected) in [
        ("Python", "if not a: # <b>\n", "<k>if not</> a: <c># &lt;b&gt;</>\n"),
        ("sql", "select sum(a), 'b' FROM c\n", "<k>select </><n>sum</>(a), <s>'b' </><k>FROM </>c\n"),
        ("go", "return 1\n", "<k>return </><v>1</>\n"),
        ("diff", "-a\n+b\n c\n", "<k>-a\n</><s>+b\n</> c\n"),
        ("unheard-of", "if 1\n", "if 1\n"),
    ] {
        let expected = "ksvnc".chars().fold(expected.replace("</>", "</span>"), |html, class| {
            html.replace(&format!("<{class}>"), &format!(r#"<span class="hl-{class}">"#))
        });
        assert_eq!(brief(&fenced(language, lines)), code(language, &expected));
    }
}

#[test]
fn a_string_or_comment_goes_on_in_the_next_group() {
    for (language, open, close) in [("python", "\"\"\"", "\"\"\""), ("js", "/*", "*/"), ("sql", "/*", "*/")] {
        let html = fenced(language, &format!("{open}\n{}{close}\nelse\n", "if else\n".repeat(120)));
        assert_eq!(html.matches("hl-k").count(), 1, "{html}");
    }
}

#[test]
fn code_keeps_every_character_in_every_language() {
    let pieces =
        ["\n", "\t", " ", "\"", "'", "`", "\\", "/*", "/", "#", "<a ", ">", "${", "}", "<<E", "é山🙂", "if", "1.", ":"];
    let mut rng = Rng::with_seed(1);
    for language in "rust sh css docker html js json md py toml ts yaml sql diff".split(' ') {
        let random = (0..10).map(|_| (0..1500).map(|_| rng.choice(pieces).unwrap()).collect::<String>());
        for lines in random.chain(["`${\n".repeat(999), "`${".repeat(680), "\"$(".repeat(680)]) {
            let html = whole(&format!("~~~{language}\n{lines}\n~~~"));
            check_safe(&html);
            assert_eq!(text_of(&html), lines + "\n", "{language}");
        }
    }
}

#[test]
fn very_long_lines_and_listings_are_left_plain() {
    let html = fenced("js", &format!("if\n{}\nif\n", "if 1 ".repeat(1000)));
    assert_eq!((html.matches("hl-k").count(), html.matches("hl-v").count()), (2, 0));
    let html = fenced("js", &"if (a) { b = c + d + e + f; }\n".repeat(10_000));
    assert!((8000..9000).contains(&html.matches("hl-k").count()));
}

#[test]
fn formulas_become_mathml() {
    assert_eq!(
        brief(&whole(r"\(a<b\)")),
        r#"<p><span class="formula" data-tex="\(a&lt;b\)"><math><mi>a</mi><mo>&lt;</mo><mi>b</mi></math></span></p>"#
    );
    for (source, text) in [
        (r"**\(a_1*b_1*c\)**", "a1∗b1∗c"),
        ("so $$x$$ is", "so x is"),
        ("$$\na\n=\nb\n+ c\n$$", "a=b+c"),
        ("1. So:\n   \\[\n   \\frac{1}{2}\n   \\]\n   next", "So:12next"),
        ("> $$\n> a\n> $$", "a"),
        ("|a|\n|-|\n|\\(|x|\\)|", "a|x|"),
        (r"\[\begin{aligned}a&=1\\[2pt]b&=2\end{aligned}\]", "a=1b=2"),
        (r"\[ \boxed{x} \]", "x"),
        (r"\(\text{\$5}\)", "$5"),
    ] {
        let html = whole(source);
        check_safe(&html);
        assert_eq!((html.matches("<math").count(), text_of(&html).as_str()), (1, text), "{html}");
    }
}

#[test]
fn prices_brackets_and_code_are_no_formulas() {
    for (source, text) in [
        ("$a$ and $5 to $6", "$a$ and $5 to $6"),
        ("Bo ($$), Al ($$), from $$ to $$ or $$$", "Bo ($$), Al ($$), from $$ to $$ or $$$"),
        ("- a: $$\n- b: $$", "a: $$b: $$"),
        ("|a|b|c|\n|-|-|-|\n| $$ | a+b | $$ |", "abc$$a+b$$"),
        (r"\[1\] \\(a\\) \$\$b\$\$", r"[1] \(a\) $$b$$"),
        ("`$$a$$`\n```\n\\(b\\)\n```", "$$a$$\\(b\\)\n"),
        ("$$a\n\nb$$", "$$ab$$"),
    ] {
        assert_eq!(text_of(&whole(source)), text);
    }
}

#[test]
fn bad_tex_stays_as_it_was_written() {
    let deep = format!("{}x{}", "{".repeat(1000), "}".repeat(1000));
    for tex in [r"\frac{a_1*b_1*", r"\href{http://a}{<b>}", r"\def\a{\a\a}\a", &deep, &r"\sqrt".repeat(800)] {
        let html = whole(&format!(r"\({tex}\)"));
        assert!(html.contains(r#"<code class="tex""#) && !html.contains("<a"), "{html}");
        assert_eq!(text_of(&html), format!(r"\({tex}\)"));
    }
}

/// On a stack the size of the main thread's, where the server renders.
#[test]
fn nothing_in_tex_becomes_markup_or_overflows_the_stack() {
    let pieces = r#"\text{ \operatorname{ \eqref{ \label{ \tag{ \color{red} \hspace{ \mathrm{ \textbf{ \begin{align}
        \end{align} \begin{array}{|c} \end{array} \left( \right. \sqrt \not \\ } } } { ^ _ & ' " < > <b> </mi> &lt; x 1em http://a"#;
    let check = move || {
        let (pieces, mut rng) = (pieces.split_whitespace().collect::<Vec<_>>(), Rng::with_seed(1));
        let random = (0..3000).map(|_| (0..rng.usize(1..7)).map(|_| *rng.choice(&pieces).unwrap()).collect::<String>());
        let long = pieces.iter().flat_map(|piece| [250, 4000 / piece.len()].map(|times| piece.repeat(times) + " x"));
        for tex in random.chain(long).chain([r"\eqref{a}".into(), r#"\text{<a href="http://a">}"#.into()]) {
            let html = whole(&format!(r"\({tex}\)"));
            check_safe(&html);
            assert!(!html.contains("<math") || !html.contains("<a "), "{html}");
        }
    };
    std::thread::Builder::new().stack_size(8 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn emphasis_needs_no_spaces_in_east_asian_text_and_takes_no_characters() {
    for (source, expected) in [
        ("**注意：**这是", "<strong>注意：</strong>这是"),
        ("**注意：**API", "<strong>注意：</strong>API"),
        ("これは**「a」**と**あ**(b)", "これは<strong>「a」</strong>と<strong>あ</strong>(b)"),
        ("**50%**를 ~~가。~~나", "<strong>50%</strong>를 <del>가。</del>나"),
        (
            "用**`a**。b`**和**[c](http://d)**吧",
            r#"用<strong><code>a**。b</code></strong>和<strong><a href="http://d">c</a></strong>吧"#,
        ),
        ("一行\n二行", "一行<br/>二行"),
        ("~$5 (~$6), 2*3*4, \\~a", "~$5 (~$6), 2*3*4, ~a"),
        ("a\u{200c}b\u{200f}👩\u{200d}💻", "a\u{200c}b\u{200f}👩\u{200d}💻"),
    ] {
        assert_eq!(brief(&whole(source)), format!("<p>{expected}</p>"));
    }
    assert!(whole("|a|\n|-|\n| b | c |").contains("<td>b | c</td>"));
}
