//! Files that come back with an answer, and those that must not.

use crate::{choices::agent, prelude::*, uploads::download};

fn names(turn: &Turn) -> Vec<&str> {
    turn.made().into_iter().map(|file| file.name.as_str()).collect()
}

#[tokio::test]
async fn links_markers_and_content_become_files_of_the_owner() {
    let bridge = TestBridge::scripted().await;
    let content = |content| json!({"sessionUpdate": "agent_message_chunk", "content": content});
    let png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
    let steps = script().write("sum 1.csv", "a,1").write("marked.txt", "m").write("unnamed.txt", "u");
    let steps = steps.say("See [it](sum%201.csv). [DOCLIB").say("RARY_DOC]marked.txt[/doclibrary_").say("doc]Done.");
    let steps = steps.update(content(json!({"type": "image", "mimeType": "image/png", "data": png})));
    let resource = json!({"uri": "file:///x/notes.md", "text": "n"});
    bridge.agent.on("Make", steps.update(content(json!({"type": "resource", "resource": resource}))));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.asks("Make").await;

    assert_eq!(turn.answer(), "See [it](sum%201.csv). Done.");
    visitor.was_never_sent("DOCLIB");
    let made = turn.made();
    assert_eq!(made[0].image.as_deref(), Some("image/png"));
    assert_eq!(names(&turn)[1..], ["notes.md", "marked.txt", "sum 1.csv"]);
    assert_eq!(download(&visitor, made[3]).await.text().await.unwrap(), "a,1");
    assert_eq!(download(&bridge.visitor().await, made[3]).await.status(), 404);
    let list = format!("/api/files?conversation={}", visitor.conversation.as_ref().unwrap().0);
    let listed: FileList = visitor.request(Method::GET, &list).send().await.unwrap().json().await.unwrap();
    assert_eq!(listed.made.len(), 4);
}

#[tokio::test]
async fn nothing_outside_the_workspace_is_served_whatever_a_link_says() {
    let setup = Setup::scripted().config(json!({"sandbox": "off"})).file("secret.txt", "heron");
    let secret = setup.path("secret.txt");
    let steps = script().link("inside.txt", &secret).link("folder", &setup.path(""));
    let paths =
        ["inside.txt", "folder/secret.txt", secret.to_str().unwrap(), "../../../../../../admin/secret.txt", "."];
    let steps = paths
        .iter()
        .fold(steps, |steps, path| steps.say(format!("[DOCLIBRARY_DOC]{path}[/DOCLIBRARY_DOC] [a]({path}) ")));
    setup.agent.on("Give", steps);
    let bridge = setup.start().await;
    let turn = bridge.visitor().await.asks("Give").await;
    assert_eq!((names(&turn), turn.notices().len()), (vec![], paths.len()));
}

#[tokio::test]
async fn a_file_in_the_roots_is_served_only_if_a_tool_of_this_conversation_produced_it() {
    let setup = Setup::scripted().file("library/plan.pdf", "plan").file("library/pay.pdf", "pay");
    let marker =
        |name: &str| format!("[DOCLIBRARY_DOC]{}[/DOCLIBRARY_DOC]", setup.path("library").join(name).display());
    let found = script().tool("1", "library_find", "other").tool_output("1", "completed", &marker("plan.pdf"));
    setup.agent.on("Find", found.say(marker("pay.pdf")));
    setup.agent.on("Guess", script().say(marker("plan.pdf")));
    let bridge = setup.config(json!({"files": {"roots": ["library"]}})).start().await;
    assert_eq!(names(&bridge.visitor().await.asks("Find").await), ["plan.pdf"]);
    assert!(names(&bridge.visitor().await.asks("Guess").await).is_empty());
}

#[tokio::test]
async fn html_and_svg_are_never_served_as_something_that_runs() {
    let bridge = TestBridge::scripted().await;
    let steps = script().write("a.html", "<script></script>").write("b.svg", "<svg onload='1'/>");
    bridge.agent.on("Make", steps.say("[a](a.html) ![b](b.svg)"));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.asks("Make").await;
    assert_eq!(names(&turn), ["a.html", "b.svg"]);
    for file in turn.made() {
        let reply = download(&visitor, file).await;
        let header = |name| reply.headers()[name].to_str().unwrap();
        assert_eq!(header("content-type"), "application/octet-stream");
        assert_has(header("content-disposition"), "attachment");
        assert_has(header("content-security-policy"), "sandbox");
    }
}

#[tokio::test]
async fn real_opencode_writes_a_file_that_comes_back() {
    let bridge = Setup::opencode(json!({"permission": {"edit": "allow"}})).start().await;
    bridge.model.on("Write", Reply::call("write", json!({"filePath": "total.csv", "content": "Oslo,1250"})));
    bridge.model.on("Link", Reply::say("Here: [total](total.csv)"));
    let mut visitor = bridge.visitor().await;
    visitor.asks("Write").await;
    let turn = visitor.asks("Link").await;
    assert_eq!(download(&visitor, turn.made()[0]).await.text().await.unwrap(), "Oslo,1250");
}

#[tokio::test]
async fn the_profile_of_no_agent_is_handed_out() {
    let setup = Setup::bare().file("legal/token.txt", "heron");
    let (first, mut second) = (agent(&setup, "first", &[]), agent(&setup, "second", &[]));
    second["profileDir"] = "legal".into();
    setup.agent.on("Give", script().say("[it](token.txt)"));
    let bridge = setup.config(json!({"agents": {"first": first, "second": second}})).start().await;
    let mut visitor = bridge.visitor().await;
    visitor.chooses(json!({"agent": "second"})).await.unwrap();
    assert!(names(&visitor.asks("Give").await).is_empty());
    assert!(bridge.workspace_of("Give").await.join("token.txt").exists());
}
