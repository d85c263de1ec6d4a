//! The settings as an admin writes them.

use super::*;
use schemars::transform::RecursiveTransform;
use std::{fs, path::Path};
use tempfile::TempDir;

/// A folder with a config in it.
struct Setup(TempDir);

impl Setup {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with(self, name: &str, text: &str) -> Self {
        fs::write(self.path(name), text).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn load(&self, json: &str, variables: &[(&str, &str)]) -> Result<Config, String> {
        let variables = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        Config::from_text(&self.path("chat-bridge.json"), json, variables)
            .map_err(|error| format!("{error:#}").replace(&format!("{}/", self.0.path().display()), ""))
    }
}

fn load(json: &str) -> Config {
    Setup::new().load(json, &[]).unwrap()
}

#[test]
fn no_settings_mean_loopback_and_no_foreign_origin() {
    for json in ["", "// nothing yet", "{}", r#"{"web": {"port": 0, "host": "", "publicUrl": ""}, "acp": null}"#] {
        let config = load(json);
        assert_eq!((config.web.host.as_str(), config.web.port), ("127.0.0.1", 3420));
        assert!(config.web.allowed_origins.is_empty() && config.web.public_url.is_none());
        assert_eq!((config.acp.command, config.acp.args), (None, vec!["acp".into()]));
        assert_eq!(config.tool_messages.show_output_for, ["bash"]);
        assert_eq!(config.workspaces_dir, config.data_dir.join("workspaces"));
        assert_eq!((config.workspace_retention, config.debug_log, config.notes), (None, None, vec![]));
    }
}

#[test]
fn a_file_may_have_a_byte_order_mark_comments_and_trailing_commas() {
    let setup = Setup::new().with("a.json", "\u{feff}{\r\n// ours\r\n\"botName\": \"Zoë\", /* x */\r\n}");
    assert_eq!(Config::load(Some(&setup.path("a.json"))).unwrap().bot_name, "Zoë");
    assert_eq!(read_jsonc(&setup.path("a.json")).unwrap(), serde_json::json!({ "botName": "Zoë" }));
}

#[test]
fn a_missing_or_broken_file_is_named() {
    let setup = Setup::new().with("broken.json", "{\n\"model\": oops }");
    assert!(Config::load(Some(&setup.path("gone.json"))).unwrap_err().to_string().contains("gone.json"));
    assert!(read_jsonc(&setup.path("broken.json")).unwrap_err().to_string().contains("broken.json, line 2"));
}

#[test]
fn variables_expand_once_in_any_value() {
    let json = r#"{
        "botName": "{env:A}{env:UNSET}-{env:A} {env:", "web": {"port": "{env:PORT}", "allowedOrigins": ["{env:UNSET}"]},
        "toolMessages": {"showArguments": "True", "maxTraceEntries": "{env:UNSET}"},
        "timeouts": {"stopSeconds": "0.25"}, "acp": {"env": {"EMPTY": "", "N": 1}, "args": ["{env:PORT}", ""]}
    }"#;
    let config = Setup::new().load(json, &[("A", "\"{env:PORT}"), ("PORT", "8080")]).unwrap();
    assert_eq!(config.bot_name, "\"{env:PORT}-\"{env:PORT} {env:");
    assert_eq!((config.web.port, config.web.allowed_origins.len()), (8080, 0));
    assert_eq!((config.tool_messages.show_arguments, config.tool_messages.max_trace_entries), (true, 20));
    assert_eq!(config.timeouts.stop, Duration::from_millis(250));
    assert_eq!(config.acp.env, [("EMPTY".into(), "".into()), ("N".into(), "1".into())].into());
    assert_eq!(config.acp.args, ["8080", ""]);
}

#[test]
fn a_mistake_is_reported_with_its_line_and_cure() {
    for (setting, expected) in [
        (r#""web": {"alowedOrigins": []}"#, r#"web.alowedOrigins: unknown key. Did you mean "allowedOrigins"?"#),
        (r#""bot_name": null"#, r#"bot_name: unknown key. Did you mean "botName"?"#),
        (r#""web": {"zzz": 1}"#, "web.zzz: unknown key. Valid here: host, port,"),
        (r#""trigger": "b""#, "trigger: duplicate key"),
        (r#""web": {"port": 70000}"#, "web.port: expected a whole number from 0 to 65535, found 70000"),
        (r#""web": {"port": "{env:SECRET}"}"#, r#"found "{env:SECRET}""#),
        (r#""web": {"host": "localhost:80"}"#, "without scheme or port"),
        (r#""web": []"#, "web: expected an object in { }, found a list"),
        (r#""web": {"allowedOrigins": "https://a.example"}"#, "expected a list in [ ]"),
        (r#""web": {"allowedOrigins": ["a.example:80"]}"#, r#"has no scheme. Write "https://a.example:80""#),
        (r#""web": {"allowedOrigins": ["https://a.example/wiki"]}"#, r#"Write "https://a.example""#),
        (r#""web": {"allowedOrigins": ["https://*.example"]}"#, "is a pattern"),
        (r#""web": {"allowedOrigins": ["https://a.example;sandbox"]}"#, "is not a host name"),
        (r#""web": {"publicUrl": "ftp://a.example"}"#, "must start with http://"),
        (r#""toolMessages": {"mode": "event"}"#, r#"unknown value "event". Did you mean "events"?"#),
        (r#""toolMessages": {"showArguments": "yes"}"#, "expected true or false"),
        (r#""limits": {"sockets": 0}"#, "limits.sockets: expected at least 1"),
        (r#""timeouts": {"stopSeconds": "NaN"}"#, "seconds above 0"),
        (r#""acp": {"profileDir": "gone"}"#, "acp.profileDir: there is no folder gone"),
        (r#""acp": {"command": {}}"#, "expected a string or a list of strings"),
        (r#""agents": {"a/b": {}}"#, "cannot name an agent"),
        (r#""agents": {"a": {}, "A": {}}"#, "two agents are called"),
        (r#""agents": {"a": {"modells": []}}"#, "models"),
        (r#""botName" "a""#, "not valid JSON"),
    ] {
        let json = format!("{{\n\"trigger\": \"é\",\n{setting}\n}}");
        let error = Setup::new().load(&json, &[("SECRET", "hunter2")]).unwrap_err();
        assert!(error.starts_with("chat-bridge.json, line 3: ") && error.contains(expected), "{error}");
    }
}

#[test]
fn origins_become_what_a_browser_sends() {
    let json = r#"{"web": {"allowedOrigins":
        [" HTTPS://Wiki.Example:443/ ", "http://wiki:8080", "http://[::1]:80", "https://bücher.example", "*"]}}"#;
    let expected = ["https://wiki.example", "http://wiki:8080", "http://[::1]", "https://xn--bcher-kva.example", "*"];
    assert_eq!(load(json).web.allowed_origins, expected);
}

#[test]
fn a_command_is_a_string_or_a_list() {
    for (acp, expected) in [
        (r#"{"command": "agent"}"#, &["agent", "acp"][..]),
        (r#"{"command": "agent", "args": []}"#, &["agent"]),
        (r#"{"command": ["agent"]}"#, &["agent"]),
        (r#"{"command": ["agent", "-a"], "args": ["-b"]}"#, &["agent", "-a", "-b"]),
    ] {
        let acp = load(&format!(r#"{{"acp": {acp}}}"#)).acp;
        assert_eq!(acp.command.into_iter().chain(acp.args).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn paths_start_at_the_folder_of_the_config() {
    let setup = Setup::new();
    let json = r#"{"dataDir": "./data", "acp": {"command": "./bin/agent", "profileDir": "."}}"#;
    let config = setup.load(json, &[("SESSION_BASE_DIR", "~/chats"), ("BRIDGE_DEBUG", "1")]).unwrap();
    assert_eq!(config.data_dir, setup.path("data"));
    assert_eq!(config.acp.command.as_deref(), setup.path("bin/agent").to_str());
    assert_eq!(config.acp.profile_dir, Some(config.base_dir));
    assert_eq!(config.workspaces_dir, dirs::home_dir().unwrap().join("chats/web"));
    assert_eq!(config.debug_log, Some(setup.path("logs/bridge-debug.log")));
}

#[test]
fn older_keys_keep_their_meaning() {
    let tools = load(r#"{"streamTools": [" read ", ""], "toolMessages": {"mode": "trace", "showCalls": false}}"#);
    assert_eq!((tools.tool_messages.mode, tools.tool_messages.show_output_for), (ToolMode::Off, vec!["read".into()]));
    let both = load(r#"{"streamTools": ["read"], "toolMessages": {"showOutputFor": []}}"#);
    assert!(both.tool_messages.show_output_for.is_empty());
}

#[test]
fn unused_keys_are_noted_only_where_an_effect_is_expected() {
    let config = load(
        r#"{"$schema": "x", "rateLimitSeconds": 5, "sessionStorePath": "x", "defaultAgent": null, "verboseErrors": false,
            "sessionPicker": {"enabled": true, "connectors": ["slack"]}, "web": {"enabled": false},
            "slack": {"enabled": false, "anything": [1]}, "matrix": {"enabled": true, "nested": {"a": null}}}"#,
    );
    assert_eq!(config.notes, ["matrix is enabled but unused: Chat Bridge serves the web only."]);
}

#[test]
fn secrets_are_the_proxys_and_the_logins_of_unused_connectors() {
    let json = r#"{"identity": {"proxy": "authelia", "secret": "{env:PROOF}"},
        "matrix": {"enabled": null, "homeserver": "h", "accessToken": "{env:M}", "password": "{env:UNSET}"},
        "irc": {"enabled": "false", "sasl": {"password": "irc"}}}"#;
    let variables =
        [("PROOF", "0123456789abcdef"), ("M", "matrix"), ("SLACK_BOT_TOKEN", "slack"), ("API_KEY", "model")];
    assert_eq!(Setup::new().load(json, &variables).unwrap().secrets(), ["0123456789abcdef", "irc", "matrix", "slack"]);
}

#[test]
fn a_variable_beats_env_files_which_beat_the_config() {
    let setup = Setup::new()
        .with(".env", "WEB_PORT=1\nWEB_HOST=a\nWEB_TRIGGER=a\nWEB_PUBLIC_URL=http://a/chat\nSESSION_RETENTION_DAYS=1")
        .with(".env.production", "WEB_HOST=b\nWEB_TRIGGER=b\nSESSION_RETENTION_MINS=90")
        .with(".env.local", "WEB_TRIGGER=c\nWEB_ALLOWED_ORIGINS=http://a/ , http://b,");
    let json = r#"{"trigger": "file", "web": {"port": 9, "allowedOrigins": ["*"]}}"#;
    let config = setup.load(json, &[("WEB_PORT", "0"), ("NODE_ENV", "production")]).unwrap();
    assert_eq!((config.web.port, config.web.host.as_str(), config.trigger.as_deref()), (0, "b", Some("c")));
    assert_eq!(config.web.allowed_origins, ["http://a", "http://b"]);
    assert_eq!(config.web.public_url.unwrap().as_str(), "http://a/chat");
    assert_eq!(config.workspace_retention, Some(Duration::from_secs(90 * 60)));
    assert_eq!(setup.load(json, &[("WEB_PORT", "")]).unwrap().web.port, 9);
}

#[test]
fn env_files_are_read_as_people_write_them() {
    for (line, expected) in [
        ("A=two words  # why", "two words"),
        ("export A = x=y", "x=y"),
        ("A: http://x", "http://x"),
        ("A=", ""),
        (r"A=C:\new", r"C:\new"),
        (r##"A=" # kept\n" # not kept"##, " # kept\n"),
        ("A='one\r\nB=two'", "one\nB=two"),
        (r#"A="{"a": "b"}""#, r#"{"a": "b"}"#),
        ("A=\"unclosed", "\"unclosed"),
        (r"A=$FIRST/${FIRST}/${NONE:-d}/$NONE/\$FIRST/$", "1/1/d//$FIRST/$"),
        ("A='pa$word'", "pa$word"),
    ] {
        let setup = Setup::new().with(".env", &format!("\u{feff}FIRST=1\r\n# A=no\r\n\r\n{line}\r\nLAST=\"2\""));
        let config = setup.load("", &[]).unwrap();
        let values: Vec<_> = config.env.values().collect();
        assert_eq!(values, [expected, "1", "2"], "{line}");
        assert!(config.notes.is_empty());
    }
}

#[test]
fn a_mistake_in_an_env_file_names_its_line() {
    let stray = Setup::new().with(".env", "A='1\n2'\nsk-secret\n");
    assert_eq!(
        stray.load("", &[]).unwrap().notes,
        [format!("{}, line 3 is ignored: expected NAME=value.", stray.path(".env").display())]
    );
    let error = Setup::new().with(".env", "\nWEB_PORT=http").load("", &[]).unwrap_err();
    assert_eq!(error, r#".env, line 2: WEB_PORT: expected a port from 0 to 65535, found "http""#);
}

/// `UPDATE_SCHEMA=1 cargo test schema` writes the file anew.
#[test]
fn the_published_schema_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/chat-bridge.schema.json");
    let generator = schemars::generate::SchemaSettings::draft07().with_transform(RecursiveTransform(loosen));
    let schema = generator.into_generator().into_root_schema_for::<Config>();
    let current = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(&path, &current).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == current, "run `UPDATE_SCHEMA=1 cargo test schema`");
}

/// Allows for what the reader does with every key: a number or boolean may be a string such as `{env:PORT}`, and an
/// empty default stands for one that is worked out later.
fn loosen(schema: &mut schemars::Schema) {
    if let Some(kind) = schema.get_mut("type") {
        let mut kinds = kind.as_array().cloned().unwrap_or_else(|| vec![kind.clone()]);
        if matches!(kinds[0].as_str(), Some("integer" | "number" | "boolean")) {
            kinds.push("string".into());
            *kind = kinds.into();
        }
    }
    if schema.get("default").is_some_and(|default| default.is_null() || default == "") {
        schema.remove("default");
    }
    schema.remove("format");
}

#[test]
fn the_manual_names_every_key() {
    let manual = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/configuration.md")).unwrap();
    let schema = schemars::schema_for!(Config).to_value();
    let objects = schema["$defs"].as_object().unwrap().values().chain([&schema]);
    for key in objects.filter_map(|object| object["properties"].as_object()).flat_map(|keys| keys.keys()) {
        assert!(manual.contains(&format!("{key}`")) || manual.contains(&format!("`{key}.")), "{key} is missing");
    }
}
