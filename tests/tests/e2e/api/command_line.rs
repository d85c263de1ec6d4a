use super::*;
use std::{
    fs::{self, File},
    process::{Child, Command},
};
use tempfile::TempDir;

/// A command that was started, and the files that take its output.
struct Started(Child, TempDir);

fn cli(bridge: &TestBridge, arguments: &[&str]) -> Command {
    let mut command = bridge.command(binary("chat-bridge"));
    command.args(arguments).env("CHAT_BRIDGE_KEY", CI);
    command
}

fn spawn(command: &mut Command) -> Started {
    let folder = TempDir::new().unwrap();
    let [out, err] = ["out", "err"].map(|name| File::create(folder.path().join(name)).unwrap());
    Started(command.stdout(out).stderr(err).spawn().unwrap(), folder)
}

impl Started {
    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.1.path().join(name)).unwrap()
    }

    async fn shows(&self, name: &str, wanted: &str) {
        eventually(wanted, || self.read(name).contains(wanted)).await;
    }

    /// The exit code, standard output and standard error.
    async fn ends(mut self) -> (i32, String, String) {
        let status = wait::found("the command to end", async || self.0.try_wait().unwrap()).await;
        (status.code().unwrap(), self.read("out"), self.read("err"))
    }
}

async fn prints(command: &mut Command) -> String {
    let (code, out, err) = spawn(command).ends().await;
    assert_eq!(code, 0, "{err}");
    out
}

async fn fails(command: &mut Command) -> String {
    let (code, _, err) = spawn(command).ends().await;
    assert_eq!(code, 1, "{err}");
    err
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

#[tokio::test]
async fn ask_reads_its_input_and_files_and_keeps_the_terminal_safe() {
    let (bridge, _) = start(json!({})).await;
    bridge.write("input.txt", "\u{feff}one\r\ntwo\r\n");
    bridge.write("notes.txt", &"heron ".repeat(200_000));
    let input = File::open(bridge.path("input.txt")).unwrap();
    let answer = prints(cli(&bridge, &["ask", "Sum", "up", "--file", "notes.txt"]).stdin(input)).await;
    assert_eq!(answer, "You said: Sum up\n\none\ntwo\n");
    assert_has(&json!(bridge.agent.calls("session/prompt")).to_string(), "heron heron");

    let wicked = "a\u{1b}]0;title\u{7}\u{9b}2J\rb";
    bridge.agent.on("Wicked", script().say(wicked));
    let json = prints(&mut cli(&bridge, &["ask", "--json", "--agent", "legal", "Wicked"])).await;
    assert!(!json.trim_end().contains(char::is_control));
    assert_eq!(parsed(&json)["text"], wicked);
    let id = text(&parsed(&json)["conversation"]).to_owned();
    assert_eq!(prints(&mut cli(&bridge, &["ask", "-c", &id, "Wicked"])).await, "a�]0;title��2Jb\n");

    let listed = prints(&mut cli(&bridge, &["list"])).await;
    assert_eq!(
        listed.lines().map(|line| line.split('\t').nth(2).unwrap()).collect::<Vec<_>>(),
        ["Wicked", "Sum up one two"]
    );
    assert_has(&prints(&mut cli(&bridge, &["status"])).await, "legal: ok\n  models: ");
    bridge.agent.on("Crash", script().crash());
    assert_has(&fails(&mut cli(&bridge, &["ask", "Crash"])).await, "STREAM_TERMINATED");
    assert_has(&fails(&mut cli(&bridge, &["ask"])).await, "give a question");
    assert_has(&fails(&mut cli(&bridge, &["ask", "-f", "none.txt"])).await, "cannot attach none.txt");
}

#[tokio::test]
async fn the_server_and_the_key_come_from_the_config_or_the_environment() {
    let (mut bridge, _) = start(json!({})).await;
    let keyless = |arguments: &[&str]| {
        let mut command = cli(&bridge, arguments);
        command.env_remove("CHAT_BRIDGE_KEY");
        command
    };
    assert_has(&fails(&mut keyless(&["list"])).await, "--key-name");
    assert_has(&fails(&mut keyless(&["list", "--url", &bridge.url("")])).await, "set CHAT_BRIDGE_KEY");
    assert_has(&fails(cli(&bridge, &["list"]).env("CHAT_BRIDGE_KEY", "wrong")).await, "SIGNED_OUT");
    prints(&mut keyless(&["ask", "--key-name", "ci", "Hi"])).await;
    let elsewhere =
        prints(cli(&bridge, &["list", "--json"]).current_dir(bridge.home()).env("CHAT_BRIDGE_URL", bridge.url("/")))
            .await;
    assert_eq!(parsed(&elsewhere)["title"], "Hi");

    bridge.kill().await;
    assert_has(&fails(&mut cli(&bridge, &["status"])).await, "cannot reach the server");
    bridge.merge("chat-bridge.json", json!({"web": {"socket": "chat.sock"}, "identity": {"proxy": "none"}}));
    bridge.listen().await;
    assert_eq!(prints(&mut cli(&bridge, &["ask", "Socket"])).await, "You said: Socket\n");
}

#[tokio::test]
async fn approve_deny_cancel_and_ctrl_c_reach_a_turn_that_streams() {
    let (mut bridge, ci) = start(json!({})).await;
    bridge.agent.on("Go", script().say("Asking").asks_to_run("rm -r old").say("Over"));
    for (verb, option) in [("approve", "yes"), ("deny", "no")] {
        let asking = spawn(&mut cli(&bridge, &["ask", "Go"]));
        let id = approval(&ci).await;
        asking.shows("err", &format!("  | rm -r old\nDecide with `chat-bridge approve {id}`")).await;
        assert_has(&prints(&mut cli(&bridge, &["status"])).await, &id);
        prints(&mut cli(&bridge, &[verb, &id])).await;
        assert_eq!(asking.ends().await.1, "Asking\n\nOver\n");
        assert_eq!(bridge.agent.replies().last().unwrap()["result"]["outcome"]["optionId"], option);
    }

    bridge.agent.on("Long", script().say("Working").wait("never"));
    for (way, code, cause) in [("cancel", 1, "STOPPED"), ("ctrl-c", 130, "STOPPED"), ("restart", 1, "INTERRUPTED")] {
        let id = text(&ci.posts("/api/conversations", Value::Null).await["id"]).to_owned();
        let asking = spawn(&mut cli(&bridge, &["ask", "-c", &id, "Long"]));
        asking.shows("out", "Working").await;
        match way {
            "cancel" => drop(prints(&mut cli(&bridge, &["cancel", &id])).await),
            "ctrl-c" => processes::signal(asking.0.id(), Signal::INT),
            _ => bridge.restart().await,
        }
        let (exit, out, err) = asking.ends().await;
        assert_eq!((exit, out.trim_end()), (code, "Working"), "{err}");
        assert!(way == "ctrl-c" || err.contains(cause), "{err}");
        assert_eq!(ci.gets(&format!("/api/conversations/{id}")).await["turns"][0]["code"], cause);
    }
}

#[tokio::test]
async fn task_runs_the_manuals_example_and_can_be_left_and_cancelled() {
    let (bridge, _) = start(json!({})).await;
    let example =
        include_str!("../../../../docs/tasks.md").split("```json").nth(1).unwrap().split("```").next().unwrap();
    bridge.write("offer.json", &format!("\u{feff}{}", example.replace('\n', "\r\n")));
    let report = prints(&mut cli(&bridge, &["task", "run", "offer.json"])).await;
    assert_has(&report, "\noffer: done\n    You said: Write an offer");

    bridge.agent.on("Long", script().wait("never"));
    bridge.write("long.json", r#"{"steps": [{"id": "a", "prompt": "Long"}]}"#);
    let input = File::open(bridge.path("long.json")).unwrap();
    let id = prints(cli(&bridge, &["task", "run", "--detach", "-"]).stdin(input)).await;
    let waiting = spawn(&mut cli(&bridge, &["task", "show", id.trim(), "--wait", "--json"]));
    prints(&mut cli(&bridge, &["task", "cancel", id.trim()])).await;
    let (code, out, _) = waiting.ends().await;
    assert_eq!((code, text(&parsed(&out)["state"])), (1, "cancelled"));
    prints(&mut cli(&bridge, &["task", "delete", id.trim()])).await;
    assert_eq!(prints(&mut cli(&bridge, &["task", "list"])).await.split('\t').nth(2), Some("done\n"));
}

#[tokio::test]
async fn bash_completes_the_public_commands() {
    let setup = Setup::bare();
    let complete = r#"source <("$0" completions bash); complete=$(complete -p chat-bridge | grep -o '_[a-z_]*')
        offer() { COMP_WORDS=("$@" ""); COMP_CWORD=$#; $complete "$1" "" "${!#}"; echo "${COMPREPLY[@]}"; }
        offer chat-bridge; offer chat-bridge task run"#;
    let offered = prints(setup.command("bash").args(["-c", complete]).arg(binary("chat-bridge"))).await;
    assert_has(&offered, "ask list status approve deny cancel task");
    assert_has(&offered, "--detach");
    assert_lacks(&offered, "supervise");
    for shell in ["zsh", "fish"] {
        assert_has(&prints(setup.command(binary("chat-bridge")).args(["completions", shell])).await, "key-name");
    }
}
