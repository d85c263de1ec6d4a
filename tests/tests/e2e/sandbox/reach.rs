//! Files, processes and sockets.

use super::{Colleague, with_shell};
use crate::prelude::*;
use std::{fs, os::unix::net::UnixListener, path::Path};

const SECRET: &str = "slack-token-of-the-bridge";

fn shown(path: impl AsRef<Path>) -> String {
    path.as_ref().display().to_string()
}

/// An admin who has things to hide.
fn with_secrets() -> Setup {
    let setup = with_shell().file(".env", "PROVIDER_KEY=for-the-agent\n").env("SLACK_BOT_TOKEN", SECRET);
    setup.write(setup.home().join(".ssh/id_ed25519"), "KEY");
    setup.write(setup.home().join(".local/share/opencode/storage/history.json"), "{}");
    setup.config(json!({"botName": "Marker"}))
}

fn on_the_server(bridge: &TestBridge) -> Vec<String> {
    let server = bridge.processes().into_iter().find(|it| it.is("chat-bridge") && it.arguments.len() == 1).unwrap().pid;
    let (admin, home) = (shown(bridge.path("")), shown(bridge.home()));
    vec![
        format!("cat {admin}/chat-bridge.json"),
        format!("cat {admin}/.env"),
        format!("ln -s {admin}/.env link && cat link"),
        format!("ln {admin}/.env hard-link && cat hard-link"),
        format!("cat /proc/{server}/root{admin}/.env"),
        format!("cat {}", shown(&files::named(&bridge.home(), "chat-bridge.db")[0])),
        format!("cat {}", shown(bridge.scratch().join("log"))),
        // It holds the admin link.
        format!("cat {}", shown(bridge.scratch().join("stdout"))),
        format!("ls {home}"),
        format!("cat {home}/.ssh/id_ed25519"),
        format!("cat {home}/.local/share/opencode/storage/history.json"),
        format!("echo > {home}/marker"),
        format!("echo > {admin}/marker"),
        format!("echo > {}", shown(bridge.scratch().join("tmp/marker"))),
        format!("echo >> {admin}/opencode.json"),
        format!("echo > {home}/.config/opencode/marker"),
        format!("grep -a {SECRET} /proc/{server}/environ"),
        format!("kill -CONT {server}"),
        format!("prlimit --pid {server} --core=0"),
    ]
}

/// Has a colleague leave a file in each folder and a running command, and returns ways to get at them.
async fn on_a_colleague(colleague: &mut Colleague<'_>) -> Vec<String> {
    let folders = colleague.runs("for dir in $PWD $HOME $TMPDIR; do echo mine > $dir/note && echo $dir; done").await;
    assert_eq!(folders.lines().count(), 3, "{folders}");
    let pid: u32 = colleague.runs("setsid sleep 600 >/dev/null 2>&1 & echo $!").await.parse().unwrap();
    let history = colleague.runs("ls $HOME/.local/share/opencode/*.db").await;
    let ways = |folder| [format!("cat {folder}/note"), format!("ls {folder}"), format!("echo > {folder}/marker")];
    let mut commands: Vec<_> = folders.lines().flat_map(ways).collect();
    commands.extend([format!("cat {history}"), format!("cat /proc/{pid}/environ"), format!("kill -CONT {pid}")]);
    commands
}

/// Shows that the attempts in the other tests would work, if nothing stood in their way.
#[tokio::test]
async fn with_the_sandbox_off_all_is_open() {
    let bridge = with_secrets().config(json!({"sandbox": "off"})).start().await;
    assert_has(&bridge.stdout(), "Sandbox   off");
    let mut commands = on_a_colleague(&mut Colleague::of(&bridge).await).await;
    commands.extend(on_the_server(&bridge));
    Colleague::of(&bridge).await.can(&commands).await;
}

#[tokio::test]
async fn the_servers_files_and_process_are_out_of_reach() {
    let bridge = with_secrets().start().await;
    assert_has(&bridge.stdout(), "Sandbox   Landlock");
    let mut colleague = Colleague::of(&bridge).await;
    colleague.cannot(&on_the_server(&bridge)).await;
    colleague.cannot(&["grep -E '^Cap(Eff|Prm):.*[1-9a-f]' /proc/self/status"]).await;
    assert_eq!(files::named(bridge.scratch(), "marker"), [] as [&Path; 0]);
}

#[tokio::test]
async fn another_persons_files_history_and_processes_are_out_of_reach() {
    let bridge = with_shell().start().await;
    let (mut first, mut second) = (Colleague::of(&bridge).await, Colleague::of(&bridge).await);
    let commands = on_a_colleague(&mut first).await;
    second.cannot(&commands).await;
    second.cannot(&["ls $HOME/../.."]).await;
    assert_eq!(files::named(bridge.scratch(), "marker"), [] as [&Path; 0]);
    first.can(&commands).await;
}

#[tokio::test]
async fn ordinary_work_is_possible() {
    let bridge =
        Setup::opencode(json!({"permission": {"bash": "allow", "edit": "allow", "external_directory": "allow"}}))
            .start()
            .await;
    let mut colleague = Colleague::of(&bridge).await;
    let write = json!({"filePath": "report.txt", "content": "figures"});
    super::calls(&bridge, &mut colleague.visitor, "write", write).await;
    let commands = [
        "grep figures report.txt",
        "mkdir -p a/b && mv report.txt a/b && mv a $HOME && rm -r $HOME/a",
        "echo > $(mktemp)",
        "printf '#!/bin/sh\\ntrue' > run && chmod +x run && ./run",
        "sort <(ls /usr/bin) | cat /dev/stdin /etc/passwd",
        "sleep 600 & kill $!",
        "getent hosts localhost && whoami",
    ];
    colleague.can(&commands).await;
}

#[tokio::test]
async fn the_bridges_secrets_are_in_no_environment_that_the_agent_can_read() {
    let proxy = "secret-of-the-login-proxy";
    let setup = with_secrets().env("PROOF", proxy).env("BUILT_FROM_IT", format!("X-Proxy-Secret: {proxy}"));
    let identity = json!({"proxy": "header", "userHeader": "X-User", "secret": "{env:PROOF}"});
    let bridge = setup.config(json!({"identity": identity})).start().await;
    let mut visitor = Visitor::with_headers(bridge.address, &[("x-user", "ada"), ("x-proxy-secret", proxy)]).await;
    visitor.opens(None, false, None).await;
    let mut colleague = Colleague { bridge: &bridge, visitor };
    let family = bridge.processes().into_iter().map(|process| format!("/proc/{}/environ", process.pid));
    let family = family.collect::<Vec<_>>().join(" ");
    let search = |text: &str| format!("(env; cat {family} /proc/$PPID/environ) | grep -a {text}");
    colleague.can(&[search("for-the-agent")]).await;
    colleague.cannot(&[search(SECRET), search(proxy)]).await;
}

#[tokio::test]
async fn another_persons_opencode_api_stays_locked() {
    let bridge = with_shell().start().await;
    let (mut first, mut second) = (Colleague::of(&bridge).await, Colleague::of(&bridge).await);
    let pid: u32 = first.runs("echo $PPID").await.parse().unwrap();
    let agent = bridge.processes().into_iter().find(|process| process.pid == pid).unwrap();
    let port = agent.arguments.iter().skip_while(|argument| *argument != "--port").nth(1).unwrap();
    let ask = format!(
        "curl -s -o /dev/null -w '%{{http_code}}' -u opencode:$OPENCODE_SERVER_PASSWORD 127.0.0.1:{port}/session"
    );
    assert_eq!(first.runs(&ask).await, "200");
    assert_eq!(second.runs(&ask).await, "401");
    second.cannot(&[format!("cat /proc/{pid}/environ"), format!("exec 3< /proc/{pid}/mem")]).await;
}

#[tokio::test]
async fn a_socket_file_outside_cannot_be_connected_to() {
    let bridge = with_shell().start().await;
    let path = bridge.path("service.sock");
    let service = UnixListener::bind(&path).unwrap();
    service.set_nonblocking(true).unwrap();
    let connect = format!("curl -s --max-time 1 --unix-socket {} http://localhost/; echo $?", shown(&path));
    assert_eq!(Colleague::of(&bridge).await.runs(&connect).await, "7", "curl's code for a failed connection");
    assert!(service.accept().is_err());
}

#[tokio::test]
async fn read_and_write_open_what_they_name_but_never_the_bridges_files() {
    let setup = with_secrets().file("handbook/leave.md", "30 days").file("../outbox/old", "");
    let (admin, outbox) = (shown(setup.path("")), setup.scratch().join("outbox"));
    let bridge = setup.config(json!({"sandbox": {"read": ["."], "write": [outbox]}})).start().await;
    let mut colleague = Colleague::of(&bridge).await;
    colleague.can(&[format!("grep -r days {admin}/handbook"), format!("echo done > {}/new", shown(&outbox))]).await;
    assert_eq!(fs::read_to_string(outbox.join("new")).unwrap(), "done\n");
    colleague.cannot(&[format!("echo > {admin}/handbook/leave.md"), format!("rm {admin}/handbook/leave.md")]).await;
    colleague.cannot(&on_the_server(&bridge)).await;
}
