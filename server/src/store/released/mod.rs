//! What a release stored opens whole. Each release with a new format adds its dump here.

use super::*;
use chat_bridge_protocol::{ApprovalState, Detail, FailureCode, Outcome, ToolState, TurnId, TurnState};
use sqlx::{Connection, SqliteConnection};

#[tokio::test]
async fn a_database_of_0_1_0_opens_whole() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let options = SqliteConnectOptions::new().filename(dir.path().join(FILE)).create_if_missing(true);
    let mut old = SqliteConnection::connect_with(&options).await?;
    sqlx::raw_sql(include_str!("0.1.0.sql")).execute(&mut old).await?;
    old.close().await?;

    let store = Store::open(dir.path()).await?;
    let [id] = &store.unfinished().await?[..] else { panic!("one conversation was running") };
    let record = store.conversation(id).await?.context("its record")?;
    assert_eq!((record.last_turn, record.session.context("its session")?.backend.as_str()), (TurnId(5), "scripted"));
    assert!(store.has_receipt(id, "m0").await?);

    let turns = store.turns(id, TurnId(0)..TurnId(9), 9).await?.turns;
    assert_eq!(
        Vec::from_iter(turns.iter().map(|turn| &turn.text)),
        ["tools 1", "ask", "/help", "crash", "count 500 20"]
    );
    let PartRecord::Tool(tool) = &turns[0].parts[0] else { panic!("a tool call") };
    assert_eq!((tool.state, &*tool.arguments[0].1, &*tool.output), (ToolState::Completed, "SELECT 1", "1 row"));
    let PartRecord::Approval(asked) = &turns[1].parts[1] else { panic!("an approval") };
    assert_eq!(
        (asked.approval.state, &asked.approval.details[0]),
        (ApprovalState::Allowed, &Detail::Command("date".into()))
    );
    assert_eq!(turns[3].state, TurnState::Ended(Outcome::Failed(FailureCode::StreamTerminated)));
    assert_eq!(turns[4].texts().collect::<Vec<_>>(), [String::from_iter((0..26).map(|n| format!("w{n}x ")))]);
    assert_eq!(store.export(Record::Audit, 0).next().await?.context("the audit record")?.lines().count(), 3);
    Ok(())
}
