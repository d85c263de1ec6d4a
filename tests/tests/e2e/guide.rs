//! With nothing configured, the built-in guide answers from the manual.

use crate::prelude::*;

#[tokio::test]
async fn the_guide_searches_the_manual_and_says_that_it_is_no_model() {
    let mut bridge = Setup::bare().start().await;
    bridge.prints("guide").await;
    let welcome: Welcome = bridge.request(Method::POST, "/api/session").send().await.unwrap().json().await.unwrap();
    assert!(welcome.guide);

    let mut visitor = bridge.visitor().await;
    let turn = visitor.asks("How do I put the bubble on my page?").await;
    assert_eq!(turn.outcome(), Outcome::Finished);
    assert!(turn.tools().iter().any(|tool| tool.kind == ToolKind::Search && tool.state == ToolState::Completed));
    assert_has(&turn.answer(), "widget.js");
    assert_has(&turn.answer(), "model");

    bridge.restart().await;
    visitor.reconnects().await;
    let turn = visitor.asks("What does MESSAGE_TOO_LONG mean?").await;
    assert_has(&turn.answer(), "limits.messageBytes");
    assert!(turn.notices().is_empty());
    assert!(bridge.stop(Signal::TERM).await.success());
    assert!(bridge.processes().is_empty());
}
