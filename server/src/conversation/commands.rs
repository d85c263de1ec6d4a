//! The bridge's own slash commands, and what becomes of any other text that starts with a slash.

use super::Context;
use crate::store::{ConversationRecord, now};
use chat_bridge_protocol::ContextUse;
use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Help,
    Status,
    Clear,
}

impl Builtin {
    /// A command is the whole message.
    pub fn parse(text: &str) -> Option<Self> {
        let names = [
            ("/help", Self::Help),
            ("/h", Self::Help),
            ("/status", Self::Status),
            ("/clear", Self::Clear),
            ("/reset", Self::Clear),
        ];
        names.into_iter().find(|(name, _)| text.trim().eq_ignore_ascii_case(name)).map(|(_, command)| command)
    }
}

/// The prompt for one of the agent's own commands, if `text` calls one that the admin listed.
///
/// Agents paste arguments into templates, where `!` and backticks run a shell and `@` reads a file, and a
/// template may itself put them in a shell line or after an `@`. So punctuation becomes its full-width twin,
/// which means the same to a model and nothing to a shell.
pub fn agent_command(text: &str, listed: &[String]) -> Option<String> {
    let mut words = text.trim().strip_prefix('/')?.split_whitespace();
    let name = words.next()?;
    let mut prompt = format!("/{}", listed.iter().find(|listed| listed.eq_ignore_ascii_case(name))?);
    for word in words {
        prompt.push(' ');
        prompt.extend(word.chars().filter(|c| !c.is_control()).enumerate().map(|(at, c)| {
            let harmless = !c.is_ascii_punctuation() || at > 0 && ".,-_".contains(c);
            if harmless { c } else { char::from_u32(c as u32 + 0xFEE0).unwrap_or(' ') }
        }));
    }
    Some(prompt)
}

/// `text` in a form that no agent takes for a command. Agents skip all sorts of blanks before the slash.
pub fn as_plain_text(text: &str) -> String {
    match text.chars().take_while(|c| !c.is_alphanumeric()).any(|c| c == '/' || c == '!') {
        true => format!("The user writes:\n{text}"),
        false => text.to_owned(),
    }
}

pub fn help(context: &Context, record: &ConversationRecord) -> String {
    let config = &context.config;
    let mut help = format!(
        "### {}\n\nType a question and press Enter. These commands work too:\n\n\
         - `/help` shows this list\n\
         - `/status` shows the size and age of this conversation\n\
         - `/clear` deletes this conversation, its files and the agent's memory of it\n",
        escape(&config.bot_name)
    );
    if context.agent_of(&record.choice).is_some_and(|agent| agent.has_picker()) {
        help += super::picker::HELP;
    }
    for command in context.agent_of(&record.choice).into_iter().flat_map(|agent| agent.offer().commands) {
        let _ = writeln!(help, "- `/{}` {}", command.name, escape(&command.description));
    }
    if let Some(trigger) = &config.trigger {
        let _ = write!(help, "\nThere is no need to type {} here.", escape(trigger));
    }
    help
}

/// `usage` is what the agent last reported.
pub async fn status(
    context: &Context,
    record: &ConversationRecord,
    usage: Option<ContextUse>,
) -> anyhow::Result<String> {
    let (messages, characters) = context.store.size(&record.id).await?;
    let (choice, agent) = (context.choice_of(&record.choice), context.agent_of(&record.choice));
    let about = agent.map(|agent| agent.about()).unwrap_or_default();
    let name = match agent {
        None => format!("{} (removed)", choice.agent),
        Some(agent) if context.agents.iter().len() > 1 => agent.offer().name,
        Some(_) => about.name,
    };
    let mut status = format!("- **Agent:** {}\n", escape(&name));
    if let Some(mode) = &choice.mode {
        writeln!(status, "- **Mode:** {}", escape(mode))?;
    }
    if let Some(model) = &choice.model.or(about.model) {
        writeln!(status, "- **Model:** {}", escape(model))?;
    }
    writeln!(status, "- **Messages:** {messages}")?;
    if messages > 0 {
        let minutes = |since: u64| now().saturating_sub(since) / 60_000;
        writeln!(status, "- **Started:** {} min ago", minutes(record.created_at))?;
        writeln!(status, "- **Last message:** {} min ago", minutes(record.updated_at))?;
        match usage {
            Some(ContextUse { used, size }) if size > 0 => {
                writeln!(status, "- **Tokens:** {used} of {size} ({}%)", used.saturating_mul(100) / size)?
            }
            _ => writeln!(status, "- **Tokens:** about {}", characters / 4)?,
        }
    }
    Ok(status)
}

/// Makes `text` one line of literal Markdown.
pub fn escape(text: &str) -> String {
    let escaped = |c: char| {
        "\\`*_[]<>#|~&!".contains(c).then_some('\\').into_iter().chain([if c.is_control() { ' ' } else { c }])
    };
    text.chars().flat_map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_keep_their_words_and_lose_their_powers() {
        let listed = ["review".to_owned()];
        let prompt = agent_command("/Review v1.2 !`id`\n@/etc/passwd --output ..; $(id)", &listed);
        assert_eq!(prompt.as_deref(), Some("/review v1.2 ！｀id｀ ＠／etc／passwd －-output ．.； ＄（id）"));
        assert_eq!(agent_command("/init", &listed), None);
    }

    #[test]
    fn no_blank_hides_a_slash() {
        for blank in ["", " ", "\n\t", "\u{feff}", "\u{200b}", "\u{a0}"] {
            assert!(as_plain_text(&format!("{blank}/init")).starts_with("The user writes:\n"));
        }
        assert_eq!(as_plain_text("what is in /etc?"), "what is in /etc?");
    }
}
