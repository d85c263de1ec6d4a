//! What the scripted agent can be told to be and to do.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A capability or a bad habit of the scripted agent. Each is one argument on its command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trait {
    Resume,
    /// Offers `session/load`, and replays the history before the reply.
    Load,
    /// Sends that replay after the reply instead.
    LateReplay,
    /// Offers `session/close` and `session/delete`.
    Delete,
    /// Takes MCP servers over HTTP.
    McpOverHttp,
    /// Takes images in prompts.
    Sighted,
    /// Fails every resume and load.
    Forgetful,
    /// Lists `modes` and starts in `bypassPermissions`.
    Modes,
    /// Offers the same modes as a config option.
    ModeOption,
    /// Offers the models `small`, `large` and `secret` in the groups of a config option, and lists `modes`.
    ModelOption,
    /// Offers the same models in the older list.
    ModelList,
    /// Advertises `/review` and `/deploy` just before the reply to `session/new`.
    EarlyCommands,
    /// Advertises them just after it.
    LateCommands,
    /// Prints lines that are not JSON-RPC at start-up and at shutdown.
    Noisy,
    /// Never answers `initialize`.
    Mute,
    /// Speaks a protocol version that does not exist.
    WrongVersion,
    /// Refuses `session/new` for want of a login.
    SignedOut,
    /// Outlives the end of its input, and SIGTERM.
    Stubborn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Say { text: String, times: usize },
    Count(usize),
    Clock { times: usize, millis: u64 },
    Update(Value),
    Raw { bytes: Vec<u8>, times: usize },
    Stderr(String),
    Request { method: String, params: Value },
    Notify { method: String, params: Value },
    Write { path: String, text: String },
    Link { path: String, to: String },
    Wait(String),
    Pace { millis: u64 },
    IgnoreCancel,
    AwaitCancel,
    Daemon,
    Recall,
    End(String),
    Fail { code: i32, message: String },
    Crash,
}

/// The agent's side of one turn. Unless it ends in another way, it ends with `end_turn`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Script(pub Vec<Step>);

pub fn script() -> Script {
    Script::default()
}

impl Script {
    /// What the agent does with a prompt for which the test gave no script.
    pub fn built_in(prompt: &str) -> Self {
        let words = prompt.strip_prefix("words ").and_then(|count| count.parse::<usize>().ok());
        match (prompt, words) {
            ("recall", _) => script().then(Step::Recall),
            (_, Some(count)) => script().count(count),
            _ => script().say(format!("You said: {prompt}")),
        }
    }

    fn then(mut self, step: Step) -> Self {
        self.0.push(step);
        self
    }

    /// One chunk of the answer.
    pub fn say(self, text: impl Into<String>) -> Self {
        self.repeat(text, 1)
    }

    /// The same chunk many times, as fast as the pipe takes it.
    pub fn repeat(self, text: impl Into<String>, times: usize) -> Self {
        self.then(Step::Say { text: text.into(), times })
    }

    /// A chunk for each of `w0 `, `w1 ` and so on.
    pub fn count(self, words: usize) -> Self {
        self.then(Step::Count(words))
    }

    /// A chunk every `millis` that tells when it was written, as `tMICROSECONDSx `.
    pub fn clock(self, times: usize, millis: u64) -> Self {
        self.then(Step::Clock { times, millis })
    }

    /// Any `session/update`.
    pub fn update(self, update: Value) -> Self {
        self.then(Step::Update(update))
    }

    /// Announces a tool call as OpenCode does: its name as the title, and no arguments yet.
    pub fn tool(self, id: &str, name: &str, kind: &str) -> Self {
        self.update(
            json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": name, "kind": kind, "rawInput": {}}),
        )
    }

    /// A `tool_call_update` with these fields.
    pub fn tool_update(self, id: &str, mut fields: Value) -> Self {
        fields["sessionUpdate"] = "tool_call_update".into();
        fields["toolCallId"] = id.into();
        self.update(fields)
    }

    pub fn tool_runs(self, id: &str, arguments: Value) -> Self {
        self.tool_update(id, json!({"status": "in_progress", "rawInput": arguments}))
    }

    /// Reports all output so far, with a status such as `in_progress`, `completed` or `failed`.
    pub fn tool_output(self, id: &str, status: &str, output: &str) -> Self {
        let content = json!([{"type": "content", "content": {"type": "text", "text": output}}]);
        self.tool_update(id, json!({"status": status, "content": content}))
    }

    /// Bytes on stdout, as they are.
    pub fn raw(self, bytes: impl Into<Vec<u8>>, times: usize) -> Self {
        self.then(Step::Raw { bytes: bytes.into(), times })
    }

    pub fn stderr(self, line: &str) -> Self {
        self.then(Step::Stderr(line.into()))
    }

    /// Asks the client something and waits for its reply. The session's id is added to `params`.
    pub fn request(self, method: &str, params: Value) -> Self {
        self.then(Step::Request { method: method.into(), params })
    }

    /// Like [`Self::request`], but goes on at once.
    pub fn notify(self, method: &str, params: Value) -> Self {
        self.then(Step::Notify { method: method.into(), params })
    }

    /// Makes a file in the session's folder.
    pub fn write(self, path: &str, text: &str) -> Self {
        self.then(Step::Write { path: path.into(), text: text.into() })
    }

    /// Makes a symlink in the session's folder.
    pub fn link(self, path: &str, to: &std::path::Path) -> Self {
        self.then(Step::Link { path: path.into(), to: to.to_string_lossy().into() })
    }

    /// Announces a `bash` call, and asks for permission to run it.
    pub fn asks_to_run(self, command: &str) -> Self {
        let options = [("yes", "allow_once"), ("always", "allow_always"), ("no", "reject_once")]
            .map(|(id, kind)| json!({"optionId": id, "name": id, "kind": kind}));
        let call = json!({"toolCallId": command, "title": command, "rawInput": {"command": command}});
        self.tool(command, "bash", "execute")
            .request("session/request_permission", json!({"toolCall": call, "options": options}))
    }

    /// Waits until the test releases the gate.
    pub fn wait(self, gate: &str) -> Self {
        self.then(Step::Wait(gate.into()))
    }

    /// Spreads a stream over time. No assertion may depend on it.
    pub fn pace(self, millis: u64) -> Self {
        self.then(Step::Pace { millis })
    }

    /// `session/cancel` does not end this script.
    pub fn ignore_cancel(self) -> Self {
        self.then(Step::IgnoreCancel)
    }

    /// Waits for `session/cancel`, then goes on regardless.
    pub fn await_cancel(self) -> Self {
        self.then(Step::AwaitCancel)
    }

    /// Starts a `sleep` in a process session of its own and abandons it.
    pub fn daemon(self) -> Self {
        self.then(Step::Daemon)
    }

    /// Replies to the prompt. Later steps still run.
    pub fn end(self, stop_reason: &str) -> Self {
        self.then(Step::End(stop_reason.into()))
    }

    pub fn fail(self, code: i32, message: &str) -> Self {
        self.then(Step::Fail { code, message: message.into() })
    }

    pub fn crash(self) -> Self {
        self.then(Step::Crash)
    }
}
