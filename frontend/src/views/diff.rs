//! A change to one file.

use leptos::prelude::*;

/// `diff` is a unified diff without file headers. Its marks stay in the text, so colour is never the only sign.
pub fn diff(path: &str, diff: &str) -> AnyView {
    let lines: Vec<_> = diff.split_inclusive('\n').collect();
    // One element for each run of like lines, since a new file may have thousands.
    let run = |lines: &[&str]| view! { <span class=tone(lines[0])>{lines.concat()}</span> };
    let runs = lines.chunk_by(|one, next| tone(one) == tone(next)).map(run).collect_view();
    view! { <figure class="diff" dir="ltr"><figcaption>{path.to_owned()}</figcaption><pre>{runs}</pre></figure> }
        .into_any()
}

fn tone(line: &str) -> &'static str {
    match line.bytes().next() {
        Some(b'+') => "added",
        Some(b'-') => "removed",
        Some(b'@' | b'\\') => "remark",
        _ => "kept",
    }
}
