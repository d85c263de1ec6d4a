//! `chat-bridge ask`.

use super::{
    client::{Client, Options, persist},
    terminal::{self, print, tell},
};
use crate::{
    progress::{State, name_of},
    web::bodies::{MoreText, Numbered, Question, Turn, TurnHead},
};
use anyhow::{Context, Result, anyhow, bail, ensure};
use chat_bridge_protocol::{ApprovalState, CHUNK_BYTES, ConversationId, FileId, FileInfo, NewFile, Notice, Part};
use futures_util::StreamExt;
use reqwest::{Body, Method};
use serde_json::from_str;
use sse_stream::SseStream;
use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};
use tokio::{
    signal::unix::{SignalKind, signal},
    time::timeout,
};

/// What a shell reports for Ctrl-C.
const INTERRUPTED: u8 = 130;
const CANCEL: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Ask {
    /// The question. Standard input is added to it, unless that is a terminal
    words: Vec<String>,
    /// Goes on in this conversation
    #[arg(long, short, value_name = "ID")]
    conversation: Option<String>,
    /// Attaches a file
    #[arg(long, short, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// One of the agents that `status` lists
    #[arg(long)]
    agent: Option<String>,
    /// One of that agent's models
    #[arg(long)]
    model: Option<String>,
    /// One of that agent's modes
    #[arg(long)]
    mode: Option<String>,
    #[command(flatten)]
    pub options: Options,
}

impl Ask {
    pub async fn run(self, client: &Client) -> Result<ExitCode> {
        let (json, question) = (self.options.json, self.question(client).await?);
        let mut interrupt = signal(SignalKind::interrupt())?;
        let Turn { head, .. } = client.read(client.request(Method::POST, &["ask"]).json(&question)).await?;
        let (conversation, turn) = (head.conversation.0.as_str(), head.turn.0.to_string());
        let path = ["conversations", conversation, "turns", &turn];
        let mut view = View { json, last_id: String::new(), in_line: false };
        let followed = tokio::select! {
            ended = persist(async || view.follow(client, &path).await) => Some(ended),
            _ = interrupt.recv() => None,
        };
        let ended = match followed {
            Some(Err(error)) if !error.is::<io::Error>() => return Err(error),
            Some(Ok(ended)) => ended,
            // Nobody reads the answer any more.
            unread => {
                let cancel = client.request(Method::POST, &["conversations", conversation, "cancel"]);
                timeout(CANCEL, client.send(cancel.query(&[("turn", &turn)]))).await??;
                return unread.transpose().map(|_| INTERRUPTED.into());
            }
        };
        view.end_line()?;
        if json {
            terminal::print_json(&client.get::<Turn>(&path).await?)?;
        } else if io::stderr().is_terminal() && question.conversation.is_none() {
            tell(&format!("To go on: chat-bridge ask -c {conversation}"));
        }
        ensure!(ended.progress.state == State::Done, terminal::progress(&ended.progress));
        Ok(ExitCode::SUCCESS)
    }

    async fn question(self, client: &Client) -> Result<Question> {
        let Self { words, conversation, file, agent, model, mode, .. } = self;
        let mut texts = vec![words.join(" ")];
        if !io::stdin().is_terminal() {
            texts.push(terminal::read(io::stdin(), "standard input")?.trim_end().to_owned());
        }
        texts.retain(|text| !text.trim().is_empty());
        if texts.is_empty() && file.is_empty() {
            bail!("give a question, as arguments or on standard input");
        }
        let mut files = Vec::new();
        for path in file {
            let uploaded = upload(client, &path, [("agent", &agent), ("model", &model)]).await;
            files.push(uploaded.with_context(|| format!("cannot attach {}", path.display()))?);
        }
        let (text, conversation) = (texts.join("\n\n"), conversation.map(ConversationId));
        Ok(Question { text, conversation, id: None, files, agent, model, mode, stream: false, wait: Some(false) })
    }
}

async fn upload(client: &Client, path: &Path, meant_for: [(&str, &Option<String>); 2]) -> Result<FileId> {
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let (mut file, name) = (File::open(path)?, path.file_name().unwrap_or_default().to_string_lossy().into());
    let new = NewFile { name, size: file.metadata()?.len() };
    let FileInfo { id, .. } = client.read(client.request(Method::POST, &["files"]).json(&new)).await?;
    let mut offset = 0;
    loop {
        let mut piece = Vec::new();
        let length = (&mut file).take((new.size - offset).min(CHUNK_BYTES.into())).read_to_end(&mut piece)? as u64;
        let request = client.request(Method::PUT, &["files", &id.0]).query(&[("offset", offset)]).body(piece);
        offset += length;
        if offset == new.size {
            let FileInfo { name, caveats, .. } = client.read(request.query(&meant_for)).await?;
            caveats.iter().for_each(|it| tell(&format!("The agent may not get all of {name:?}: {}", name_of(it))));
            return Ok(id);
        }
        ensure!(length > 0, "it shrank while it was read");
        client.send(request).await?;
    }
}

/// The answer goes to standard output, and all else to standard error.
struct View {
    json: bool,
    last_id: String,
    /// The answer so far ends in the middle of a line.
    in_line: bool,
}

impl View {
    /// Goes on after the last event that was shown.
    async fn follow(&mut self, client: &Client, turn: &[&str]) -> Result<TurnHead> {
        let request = client.request(Method::GET, &[turn, &["events"]].concat()).header("last-event-id", &self.last_id);
        let mut events = SseStream::new(Body::from(client.send(request).await?));
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| client.lost(anyhow!("{error}")))?;
            match (event.event.as_deref(), event.data.as_deref()) {
                (Some("end"), Some(data)) => return Ok(from_str(data)?),
                (Some("text"), Some(data)) if !self.json => {
                    let MoreText { text } = from_str(data)?;
                    self.in_line = !text.ends_with('\n');
                    print(&text)?;
                }
                (Some("part"), Some(data)) => {
                    if let Some(remark) = remark(from_str::<Numbered>(data)?.content) {
                        tell(&format!(
                            "{}{remark}",
                            if self.in_line && io::stdout().is_terminal() { "\n" } else { "" }
                        ));
                    }
                }
                _ => {}
            }
            self.last_id = event.id.unwrap_or_else(|| self.last_id.clone());
        }
        Err(client.lost(anyhow!("the answer broke off")))
    }

    fn end_line(&self) -> io::Result<()> {
        print(if self.in_line { "\n" } else { "" })
    }
}

fn remark(part: Part) -> Option<String> {
    Some(match part {
        Part::Approval(approval) if approval.state == ApprovalState::Waiting => terminal::card(&approval),
        Part::Tool(tool) if !tool.state.is_open() => {
            format!("[{:?}: {}]", tool.name.unwrap_or_else(|| name_of(tool.kind)), name_of(tool.state))
        }
        Part::File(file) => format!("The answer has the file {:?}: /api/files/{}", file.name, file.id.0),
        Part::Notice(Notice::Refused { kind, name }) => {
            format!("The agent was not allowed to use {:?}.", name.unwrap_or_else(|| name_of(kind)))
        }
        Part::Notice(Notice::FileLeftOut { name, cause }) => {
            format!("The file {name:?} is left out: {}", name_of(cause))
        }
        Part::Notice(Notice::ContextRebuilt) => "The agent's session was lost. A new one got the transcript.".into(),
        _ => return None,
    })
}
