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
    let owner = Owner("visitor:6cb8a9228f614f4e8719b99209597632".into());
    let id = &store.search(&owner, "crash", Bookmark::START).await?.conversations[0].id;
    let record = store.conversation(id).await?.context("its record")?;
    assert_eq!((record.last_turn, record.session.context("its session")?.backend.as_str()), (TurnId(6), "scripted"));
    assert!(store.has_receipt(id, "m0").await?);

    let turns = store.turns(id, TurnId(0)..TurnId(9), 9).await?.turns;
    assert_eq!(
        Vec::from_iter(turns.iter().map(|turn| &turn.text)),
        ["tools 1", "ask", "/help", "crash", "count 500 20", "count 2"]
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
    assert_eq!(turns[5].context.as_ref().context("its context")?.label, "Ticket 1");
    assert_eq!(
        store.file(&owner, &turns[5].files[0].info.id).await?.context("its file")?.file.info.name,
        "Umsätze.csv"
    );
    assert_eq!(store.ratings(id).await?[0].comment, "Good");
    let (tasks, _) = store.tasks(&Owner("key:ci".into()), Bookmark::START).await?;
    assert_eq!(store.task(&tasks[0].id).await?.context("its task")?.plans.len(), 1);
    Ok(())
}
