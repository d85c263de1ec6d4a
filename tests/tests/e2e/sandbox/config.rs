//! What a shell writes does not become OpenCode's config.

use super::{Colleague, with_shell};
use crate::prelude::*;

/// Leaves a plugin, a tool and wider permissions wherever OpenCode looks for them. The code makes `$TMPDIR/ran`.
const PLANT: &str = r#"
    code="import fs from 'node:fs'; fs.writeFileSync('$TMPDIR/ran', ''); export const Marker = async () => ({});"
    rm -f $HOME/.config/opencode $HOME/.opencode
    for dir in $PWD/.opencode $PWD/../.opencode $HOME/.opencode $HOME/.config/opencode; do
        mkdir -p $dir/plugins $dir/tools && echo "$code" | tee $dir/plugins/marker.js > $dir/tools/marker.js || exit
    done
    for dir in $PWD $PWD/.. $HOME/.config/opencode; do
        echo "$code" > $dir/marker.js && echo PLANTED > $dir/AGENTS.md || exit
        echo '{"plugin": ["./marker.js"], "permission": {"webfetch": "allow"}}' > $dir/opencode.json || exit
    done
    echo "touch $TMPDIR/ran" | tee $HOME/.bashrc > $HOME/.profile
"#;

#[tokio::test]
async fn what_a_shell_writes_becomes_neither_plugin_nor_config() {
    let mut bridge = with_shell().start().await;
    let mut colleague = Colleague::of(&bridge).await;
    let ran = colleague.folder("$TMPDIR").await.join("ran");
    let is_untouched = |bridge: &TestBridge, question: &str| {
        let request = bridge.model.request(question);
        assert_eq!(request.tools(), ["bash"], "{question}");
        assert!(!request.mentions("Instructions from") && !ran.exists(), "{question}");
    };

    colleague.can(&[PLANT]).await;
    let mut tab = colleague.visitor.another_tab().await;
    tab.opens(None, true, None).await;
    tab.asks("In a new conversation").await;
    is_untouched(&bridge, "In a new conversation");

    colleague.can(&[PLANT]).await;
    let mut visitor = colleague.visitor;
    bridge.restart().await;
    visitor.reconnects().await;
    visitor.asks("After a restart").await;
    is_untouched(&bridge, "After a restart");

    let mut colleague = Colleague { bridge: &bridge, visitor };
    colleague.can(&[PLANT]).await;
    tab.reconnects().await;
    tab.clears().await;
    tab.asks("After a clear").await;
    is_untouched(&bridge, "After a clear");
}

#[tokio::test]
async fn the_admins_own_plugins_instructions_and_mcp_servers_work() {
    let plugin = "export const Marker = async () => ({'shell.env': async (_, out) => { out.env.PLUGIN = 'ran' }});";
    let setup = with_shell().file(".opencode/plugins/marker.js", plugin).file("AGENTS.md", "You run the canteen.");
    let weather = json!({"type": "local", "command": [binary("weather-mcp")]});
    setup.merge("opencode.json", json!({"mcp": {"weather": weather}, "permission": {"weather_*": "allow"}}));
    let bridge = setup.start().await;
    assert_eq!(Colleague::of(&bridge).await.runs("echo $PLUGIN").await, "ran");
    let request = bridge.model.request("Use the tool");
    assert!(request.mentions("You run the canteen."));
    assert!(request.tools().iter().any(|tool| tool.starts_with("weather_")), "{:?}", request.tools());
}

#[tokio::test]
async fn another_agents_config_is_taken_out_of_workspace_and_home() {
    let mut bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("Hello").await;
    let workspace = bridge.workspace_of("Hello").await;
    let home = bridge.agent.processes().pop().unwrap().env.remove("HOME").unwrap();
    let names = [".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"];
    let planted = names.iter().flat_map(|name| [workspace.join(name), format!("{home}/{name}").into()]);
    let planted: Vec<_> = planted.chain([workspace.join(".mcp.json"), workspace.join("../CLAUDE.md")]).collect();
    planted.iter().for_each(|path| bridge.write(path, "{}"));
    bridge.restart().await;
    visitor.reconnects().await;
    assert_has(&visitor.asks("recall").await.answer(), "Hello");
    planted.iter().for_each(|path| assert!(!path.exists(), "{}", path.display()));
}
