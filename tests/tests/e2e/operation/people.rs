//! One person's data, exported and erased.

use super::*;
use crate::uploads::attach;
use std::{
    collections::BTreeMap,
    io::{Cursor, read_to_string},
    path::PathBuf,
};

/// Leaves `word` everywhere that a person can. Gives the visitor, whose last turn still runs, and their id.
async fn leaves_traces(bridge: &TestBridge, word: &str) -> (Visitor, String) {
    let work = spends(50).write("made.txt", &format!("made {word}")).link("way-out", &bridge.path("chat-bridge.json"));
    bridge.agent.on(word, work.asks_to_run(&format!("echo {word}")).say(format!("answer {word}")));
    bridge.agent.on("Hang", spends(5).say("Half").wait("never"));
    let mut visitor = bridge.visitor().await;
    let file = attach(&visitor, "sent.txt", format!("sent {word}").as_bytes()).await;
    attach(&visitor, "unsent.txt", format!("unsent {word}").as_bytes()).await;
    let turn = visitor.asks_about(word, &[&file]).await;
    visitor.send_raw(json!({"type": "rate", "turn": turn.id, "rating": "up", "comment": word}).to_string()).await;
    visitor.opens(None, true, None).await;
    visitor.sends("Hang").await;
    visitor.sees("Half").await;
    (visitor, read(bridge, "audit").await["rows"][0]["person"].as_str().unwrap().into())
}

async fn export(bridge: &TestBridge, person: &str) -> BTreeMap<String, String> {
    let bytes = post(bridge, "export", json!({"person": person})).await.bytes().await.unwrap();
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let count = archive.len();
    let entry = |index| {
        let file = archive.by_index(index).unwrap();
        (file.enclosed_name().unwrap().display().to_string(), read_to_string(file).unwrap())
    };
    (0..count).map(entry).collect()
}

#[tokio::test]
async fn a_persons_data_is_exported_whole_and_erased_without_a_trace_and_nobody_elses() {
    let bridge = with_admin().start().await;
    let (mut ada, adas_id) = leaves_traces(&bridge, "heron").await;
    let (mut bob, bobs_id) = leaves_traces(&bridge, "egret").await;

    let archive = export(&bridge, &adas_id).await;
    for (name, text) in [
        (".md", "answer heron"),
        ("/sent.txt", "sent heron"),
        ("/unsent.txt", "unsent heron"),
        ("/made.txt", "made heron"),
        ("records/turns.jsonl", r#""text":"Hang""#),
        ("records/parts.jsonl", "answer heron"),
        ("records/feedback.jsonl", r#""comment":"heron""#),
        ("records/audit.jsonl", "echo heron"),
        ("records/usage.jsonl", r#""tokens":50"#),
    ] {
        assert!(archive.iter().any(|it| it.0.ends_with(name) && it.1.contains(text)), "{name} in {archive:#?}");
    }
    for foreign in ["egret", &bobs_id, ADMIN_KEY] {
        assert_lacks(&format!("{archive:?}"), foreign);
    }

    assert_eq!(post(&bridge, "erase", json!({"person": "visitor:"})).await.status(), 404);
    let erased: Value = post(&bridge, "erase", json!({"person": adas_id})).await.json().await.unwrap();
    assert_eq!(erased, json!({"conversations": 2, "pending": 0}));
    ada.until("the open tab to empty", |transcript| transcript.turns.is_empty()).await;
    assert_eq!(files::holding(&bridge.home(), "heron"), [] as [PathBuf; 0]);
    assert_eq!(ada.request(Method::GET, "/api/conversations").send().await.unwrap().status(), 401);
    assert_eq!(
        Vec::from_iter(read(&bridge, "usage").await["people"].as_array().unwrap().iter().map(|it| &it["person"])),
        [&bobs_id]
    );
    let rows = bridge.audit(&[]);
    assert_eq!(
        json!(Vec::from_iter(rows.iter().map(|row| [&row["tool"], &row["person"]]))),
        json!([["bash", bobs_id], ["erase", "erased"]])
    );
    // The open tab kept an empty conversation, which goes once that is closed.
    ada.drops();
    wait::found("the last row to go", async || {
        post(&bridge, "erase", json!({"person": adas_id})).await.status().is_client_error().then_some(())
    })
    .await;
    assert_eq!(files::holding(&bridge.home(), &adas_id), [] as [PathBuf; 0]);

    bob.reloads().await;
    assert!(!bob.transcript.turns[0].state.is_ended());
    assert_has(&format!("{:?}", export(&bridge, &bobs_id).await), "made egret");
    post(&bridge, "erase", json!({"person": bobs_id, "keepAudit": true})).await.error_for_status().unwrap();
    assert_eq!(bridge.audit(&[])[0], rows[0]);
    assert_eq!(bridge.export("feedback", &[]), [] as [Value; 0]);
}
