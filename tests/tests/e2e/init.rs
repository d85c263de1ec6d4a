//! What `chat-bridge init` writes does what its name says, on real OpenCode.

use crate::{doctor::doctor, prelude::*};
use std::fs;

/// The provider is in OpenCode's global config, so that the written files are used as they are.
async fn initialised(purpose: &str) -> Setup {
    let setup = Setup::opencode_installed();
    let mut global = opencode::config(&setup.model);
    global.as_object_mut().unwrap().remove("model");
    setup.write(setup.home().join(".config/opencode/opencode.json"), &global.to_string());
    let (passed, output) = setup.run(&["init", purpose, "--model", "local/scripted"]).await;
    assert!(passed, "{output}");
    assert_lacks(&output, "Install OpenCode");
    setup
}

#[tokio::test]
async fn chat_has_no_tools_and_documents_only_reads() {
    for (purpose, tools) in [("chat", &[][..]), ("documents", &["glob", "grep", "read"])] {
        let bridge = TestBridge::new(initialised(purpose).await).await;
        assert_eq!(doctor(&bridge, &["--prompt"]).await.1, [""; 0]);
        assert_eq!(bridge.model.request("Reply with the single word OK.").tools(), tools);
    }
}

#[tokio::test]
async fn coding_runs_a_command_once_it_is_approved() {
    let bridge = initialised("coding").await.start().await;
    bridge.model.on("Add", Reply::call("bash", json!({"command": "expr 40 + 2", "description": "Add"})));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Add").await;
    let card = visitor.sees_card(turn).await;
    visitor.decides(&card, Decision::Allow).await;
    assert_has(&visitor.sees_end(turn).await.answer(), "42");
}

#[tokio::test]
async fn nothing_is_overwritten_or_half_written() {
    for name in ["chat-bridge.json", "opencode.json", "opencode.jsonc"] {
        let setup = Setup::bare().file(name, "mine");
        let (passed, output) = setup.run(&["init", "chat"]).await;
        assert!(!passed);
        assert_has(&output, &format!("{name} is there already"));
        assert_eq!(fs::read_to_string(setup.path(name)).unwrap(), "mine");
        assert_eq!(setup.path("").read_dir().unwrap().count(), 1);
    }
    let setup = Setup::bare();
    assert_has(&setup.run(&["init"]).await.1, "documents");
    assert_has(&setup.run(&["init", "chat", "--model", "big"]).await.1, "a slash");
    let (passed, output) = setup.run(&["init", "chat", "--config", "site/bridge.json"]).await;
    assert!(passed && output.contains("Install OpenCode"), "{output}");
    assert!(setup.path("site/bridge.json").exists() && setup.path("site/opencode.json").exists());
}

#[tokio::test]
async fn every_setting_in_a_comment_is_valid() {
    for purpose in ["chat", "documents", "coding"] {
        let setup = Setup::bare().env("PROXY_SECRET", "a-secret-that-is-long-enough-for-it").file("handbook/a.md", "");
        assert!(setup.run(&["init", purpose]).await.0);
        let written = fs::read_to_string(setup.path("chat-bridge.json")).unwrap();
        setup.write("chat-bridge.json", &written.replace("// \"", "\"").replace("/srv/repositories", "handbook"));
        assert_eq!(doctor(&setup, &[]).await.1, ["default binary BINARY_NOT_FOUND"]);
    }
}
