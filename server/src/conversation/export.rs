//! A conversation as a Markdown file. It is made from a feed, so it holds only what the person may see.

use super::{Conversation, Feed, commands::escape};
use crate::render;
use anyhow::Result;
use chat_bridge_protocol::{Format, Outcome, Part, ServerFrame, Tool, Transcript, Turn, TurnState};
use std::sync::Arc;

pub async fn markdown(conversation: Arc<Conversation>, title: String) -> Result<String> {
    let mut feed = Feed::new(conversation, None, Format::Markdown);
    let mut transcript = Transcript::default();
    feed.read().1.into_iter().for_each(|event| transcript.apply(event));
    while let Some(first) = transcript.turns.first().filter(|_| transcript.has_older) {
        if let ServerFrame::Update { events, .. } = feed.older(first.id).await? {
            events.into_iter().for_each(|event| transcript.apply(event));
        }
    }
    let write = move || {
        let blocks = [format!("# {}", escape(&title))].into_iter().chain(transcript.turns.iter().flat_map(turn));
        blocks.collect::<Vec<_>>().join("\n\n") + "\n"
    };
    Ok(tokio::task::spawn_blocking(write).await?)
}

fn turn(turn: &Turn) -> Vec<String> {
    let question: Vec<_> = turn.text.lines().map(|line| format!("> {}", escape(line))).collect();
    let mut blocks = vec!["## You".to_owned(), question.join("  \n"), "## Assistant".to_owned()];
    for (_, part) in &turn.parts {
        match part {
            Part::Text(text) => blocks.push(render::portable(text)),
            Part::Tool(call) => blocks.push(tool(call)),
            _ => {}
        }
    }
    if turn.state != TurnState::Ended(Outcome::Finished) {
        blocks.push("*This answer was not finished.*".to_owned());
    }
    blocks
}

fn tool(tool: &Tool) -> String {
    let name = tool.name.clone().unwrap_or_else(|| format!("{:?}", tool.kind).to_lowercase());
    let mut block = format!("*Tool: {}*", escape(&name));
    block.extend(tool.arguments.iter().map(|(key, value)| format!(" · {}: {}", escape(key), escape(value))));
    if let Some(output) = &tool.output {
        let longest = output.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        block += &format!("\n\n{fence}\n{}\n{fence}", output.trim_end());
    }
    block
}
