//! `chat-bridge backup`, and the way back.

use super::*;
use crate::uploads::{attach, download};
use std::{fs, os::unix::fs::PermissionsExt, process::Output};

fn backup(bridge: &TestBridge, folder: &str) -> Output {
    bridge.command(binary("chat-bridge")).args(["backup", folder]).output().unwrap()
}

#[tokio::test]
async fn a_backup_taken_in_mid_answer_restores_history_files_and_workspaces() {
    let mut bridge = Setup::scripted().config(json!({"dataDir": "../data"})).start().await;
    let (data, copy) = (bridge.scratch().join("data"), bridge.path("copy"));
    bridge.write("outside.txt", "not to be copied");
    let work = script().write("notes.txt", "kept").link("way-out", &bridge.path("outside.txt"));
    bridge.agent.on("The code word is heron", work.asks_to_run("make").say("Noted"));
    bridge.agent.on("Long", script().say("Half").wait("copied").say(" and whole"));
    let mut ada = bridge.visitor().await;
    let file = attach(&ada, "plan.txt", b"The plan").await;
    ada.asks_about("The code word is heron", &[&file]).await;
    let workspace = bridge.workspace_of("The code word is heron").await;
    fs::write(workspace.join("../../home/login.json"), "the admin's login").unwrap();
    bridge.write("../data/workspaces/doctor-1/people/probe/home/login.json", "the admin's login");
    let long = ada.sends("Long").await;
    ada.sees("Half").await;
    // Storing this message stores the text before it too.
    let waiting = ada.sends("Waiting").await;

    let output = backup(&bridge, "copy");
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert_eq!(fs::metadata(&copy).unwrap().permissions().mode() & 0o777, 0o700);
    assert!(files::holding(&copy, "the admin's login").is_empty());
    bridge.agent.release("copied");
    assert_eq!(ada.sees_end(waiting).await.outcome(), Outcome::Finished);
    ada.clears().await;
    for (folder, cause) in
        [("copy", "exists already"), ("../data/copy", "lies in the data"), ("no/such", "cannot create")]
    {
        let output = backup(&bridge, folder);
        assert!(!output.status.success());
        assert_has(&String::from_utf8_lossy(&output.stderr), cause);
    }

    bridge.stop(Signal::TERM).await;
    assert!(backup(&bridge, "while-stopped").status.success());
    fs::remove_dir_all(&data).unwrap();
    assert!(bridge.command("cp").arg("-a").args([&copy, &data]).status().unwrap().success());
    bridge.start().await;
    ada.reloads().await;
    assert_eq!(ada.questions(), ["The code word is heron", "Long", "Waiting"]);
    let cut = ada.sees_end(long).await;
    assert_eq!((cut.outcome(), cut.answer().as_str()), (Outcome::Interrupted, "Half"));
    assert_eq!(ada.sees_end(waiting).await.outcome(), Outcome::Interrupted, "it has run once already");
    assert_eq!(download(&ada, &file).await.text().await.unwrap(), "The plan");
    assert_eq!(fs::read_to_string(workspace.join("notes.txt")).unwrap(), "kept");
    assert!(workspace.join("way-out").is_symlink());
    assert_eq!(bridge.audit(&[])[0]["arguments"]["command"], "make");
    assert_has(&ada.asks("recall").await.answer(), "heron");
    let found = ada.request(Method::GET, "/api/conversations?q=heron").send().await.unwrap().text().await.unwrap();
    assert_has(&found, &ada.conversation.unwrap().0);
}

#[tokio::test]
async fn a_backup_names_a_stored_file_that_is_lost_and_leaves_nothing_when_it_fails() {
    let bridge = Setup::scripted().config(json!({"dataDir": "../data"})).start().await;
    let file = attach(&bridge.visitor().await, "plan.txt", b"The plan").await;
    fs::remove_file(bridge.scratch().join("data/files").join(&file.id.0)).unwrap();
    let output = backup(&bridge, "copy");
    assert!(output.status.success());
    assert_has(&String::from_utf8_lossy(&output.stderr), &file.id.0);

    bridge.merge("chat-bridge.json", json!({"dataDir": "../elsewhere"}));
    let before = fs::read_dir(bridge.path("")).unwrap().count();
    assert_has(&String::from_utf8_lossy(&backup(&bridge, "other").stderr), "cannot copy the database");
    assert_eq!(fs::read_dir(bridge.path("")).unwrap().count(), before);
}

#[tokio::test]
async fn real_opencode_goes_on_from_a_backup_in_another_place_and_an_erasure_takes_its_history() {
    let keys = json!({"apiKeys": {"ops": {"key": ADMIN_KEY, "admin": true}}});
    let mut bridge = Setup::opencode(json!({"permission": {"bash": "allow"}})).config(keys).start().await;
    let mut ada = bridge.visitor().await;
    ada.asks("kingfisher").await;
    assert!(backup(&bridge, "../copy").status.success());
    bridge.stop(Signal::TERM).await;
    bridge.merge("chat-bridge.json", json!({"dataDir": "../copy"}));
    bridge.start().await;
    ada.reloads().await;
    assert_eq!(ada.asks("Go on").await.notices(), [&Notice::ContextRebuilt]);
    assert!(bridge.model.request("Go on").mentions("kingfisher"));

    let person = &read(&bridge, "usage").await["people"][0]["person"];
    let erased: Value = post(&bridge, "erase", json!({"person": person})).await.json().await.unwrap();
    assert_eq!(erased["conversations"], 1);
    let holding = || files::holding(&bridge.scratch().join("copy"), "kingfisher");
    eventually("the text to go", || holding().is_empty()).await;
}

#[tokio::test]
async fn a_task_does_not_run_again_after_a_restore() {
    let mut bridge = with_admin().config(json!({"dataDir": "../data"})).start().await;
    bridge.agent.on("Hang", script().wait("never"));
    let call = async |bridge: &TestBridge, method, path: &str, body: Value| {
        let reply = bridge.request(method, path).bearer_auth(ADMIN_KEY).json(&body).send().await.unwrap();
        reply.json::<Value>().await.unwrap()
    };
    let steps = json!({"steps": [
        {"id": "a", "prompt": "Hang", "repeatable": true}, {"id": "b", "prompt": "heron", "dependsOn": ["a"]},
    ]});
    let first = call(&bridge, Method::POST, "/api/tasks", steps).await;
    bridge.agent.prompt("Hang").await;
    assert!(backup(&bridge, "../copy").status.success());
    bridge.merge("chat-bridge.json", json!({"dataDir": "../copy"}));
    bridge.restart().await;
    let path = format!("/api/tasks/{}?wait=true", first["id"].as_str().unwrap());
    let task = call(&bridge, Method::GET, &path, Value::Null).await;
    assert_eq!([&task["steps"][0]["code"], &task["steps"][1]["code"]], ["INTERRUPTED"; 2]);
    assert_eq!(bridge.agent.messages(), ["Hang"]);
}
