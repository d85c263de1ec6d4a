//! The session picker: commands that list the agent's saved sessions, and attach or mirror one.
//!
//! Everyone gets the sessions of their own conversations. Only admins get those that began outside the chat, and
//! other people's, which they can only mirror.

use super::{Context, actor::Actor, commands::escape, markers};
use crate::{
    agent::{Agent, Fault, Home, Said},
    store::{Act, Borrowed, ConversationRecord, PartRecord, SessionRef, TurnRecord, Write},
};
use chat_bridge_protocol::{FailureCode, Outcome, TurnId};
use futures_util::{FutureExt, future::BoxFuture};
use std::{future::pending, sync::Arc};

const LISTED: usize = 20;
/// A mirror stops after posting this often.
const POSTS: usize = 200;
const CHATS: &str = "Conversations in this chat";
const ATTACHED: &str = "What you say and make from now on stays in that session, even after `/clear` here.";
const MIRRORING: &str = "Any message stops the mirror.";

pub const HELP: &str = "- `/p` lists the folders with saved sessions, and `/p 2` picks one\n\
    - `/s` lists its sessions, and `/s 2` attaches one to this conversation\n\
    - `/m 2` mirrors a session without changing it\n\
    - `/r` reloads the attached session, and `/d` detaches it\n";

#[derive(Clone, Copy)]
pub enum Pick {
    Projects(Option<usize>),
    Sessions(Option<usize>),
    Mirror(Option<usize>),
    Reload,
    Detach,
}

impl Pick {
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        let (name, number) = (words.next()?.to_ascii_lowercase(), words.next().map(str::parse).transpose().ok()?);
        match (name.as_str(), number, words.next()) {
            ("/p" | "/projects", _, None) => Some(Self::Projects(number)),
            ("/s" | "/sessions", _, None) => Some(Self::Sessions(number)),
            ("/m" | "/mirror", _, None) => Some(Self::Mirror(number)),
            ("/r" | "/reload", None, _) => Some(Self::Reload),
            ("/d" | "/detach", None, _) => Some(Self::Detach),
            _ => None,
        }
    }
}

#[derive(Clone)]
struct Entry {
    session: SessionRef,
    title: String,
    /// `None` if it began outside the chat.
    chat: Option<ConversationRecord>,
}

#[derive(Default)]
pub struct Picker {
    /// Whether the latest message came from an admin.
    pub admin: bool,
    listing: Listing,
    mirror: Option<(TurnId, BoxFuture<'static, Changed>)>,
}

/// As last shown, so that a number means what the person read.
#[derive(Default)]
struct Listing {
    projects: Vec<(String, Vec<Entry>)>,
    chosen: usize,
}

pub struct Picked {
    listing: Listing,
    reply: String,
    effect: Effect,
}

enum Effect {
    Nothing,
    Attach(Box<Entry>),
    Mirror(Box<Mirror>),
    Detach,
}

pub struct Mirror {
    errand: Errand,
    entry: Entry,
    /// As last shown.
    said: Vec<Said>,
}

type Changed = Result<Box<Mirror>, Fault>;

impl Mirror {
    async fn next(mut self: Box<Self>) -> Changed {
        loop {
            tokio::time::sleep(self.errand.context.config.session_picker.mirror_interval()).await;
            let said = self.errand.said(&self.entry).await?;
            if std::mem::replace(&mut self.said, said) != self.said {
                return Ok(self);
            }
        }
    }
}

impl Picker {
    pub async fn mirrored(&mut self) -> (TurnId, Changed) {
        match &mut self.mirror {
            Some((turn, change)) => (*turn, change.await),
            None => pending().await,
        }
    }
}

fn unreadable(error: anyhow::Error) -> Fault {
    Fault::new(FailureCode::StorageFailed, error)
}

/// What a command needs, apart from the actor, which must not wait for the agent.
struct Errand {
    context: Arc<Context>,
    agent: Arc<Agent>,
    home: Home,
    admin: bool,
    attached: Option<SessionRef>,
}

impl Errand {
    async fn run(self, pick: Option<Pick>, mut listing: Listing) -> Result<Picked, Fault> {
        if listing.projects.is_empty() || matches!(pick, Some(Pick::Projects(None) | Pick::Sessions(None))) {
            let chosen = listing.projects.get(listing.chosen).map(|(name, _)| name.clone());
            listing.projects = self.projects().await?;
            listing.chosen = listing.projects.iter().position(|(name, _)| Some(name) == chosen.as_ref()).unwrap_or(0);
        }
        let (reply, effect) = match pick {
            None => ("The session picker is off.".into(), Effect::Nothing),
            Some(Pick::Projects(None)) => (listing.show_projects(), Effect::Nothing),
            Some(Pick::Projects(Some(number))) if !(1..=listing.projects.len()).contains(&number) => {
                (format!("There is no folder {number}. `/p` lists them."), Effect::Nothing)
            }
            Some(Pick::Projects(Some(number))) => {
                listing.chosen = number - 1;
                (listing.show_sessions(), Effect::Nothing)
            }
            Some(Pick::Sessions(None)) => (listing.show_sessions(), Effect::Nothing),
            Some(Pick::Mirror(None)) => ("Nothing is mirrored now.".into(), Effect::Nothing),
            Some(pick @ (Pick::Sessions(Some(number)) | Pick::Mirror(Some(number)))) => {
                match listing.entry(number).filter(|entry| self.admin || self.owns(entry)) {
                    Some(entry) => self.open(entry, matches!(pick, Pick::Mirror(_))).await?,
                    None => (format!("There is no session {number}. `/s` lists them."), Effect::Nothing),
                }
            }
            Some(pick @ (Pick::Reload | Pick::Detach)) => match (&self.attached, pick) {
                (None, _) => ("No session is attached. `/s` lists them.".into(), Effect::Nothing),
                (Some(_), Pick::Detach) => ("Detached. The session is still saved.".into(), Effect::Detach),
                (Some(session), _) => {
                    (show("Reloaded.", &self.agent.last_said(&self.home, session).await?), Effect::Nothing)
                }
            },
        };
        Ok(Picked { listing, reply, effect })
    }

    fn owns(&self, entry: &Entry) -> bool {
        entry.chat.as_ref().is_some_and(|chat| chat.owner == self.home.owner)
    }

    async fn open(self, entry: Entry, only_to_read: bool) -> Result<(String, Effect), Fault> {
        let theirs = entry.chat.as_ref().filter(|_| !self.owns(&entry));
        if theirs.is_some() && !only_to_read {
            return Ok((
                "That session is someone else's, so it can only be mirrored, with `/m`.".into(),
                Effect::Nothing,
            ));
        } else if let Some(chat) = theirs {
            tracing::info!(admin = ?self.home.owner.0, conversation = chat.id.0, "an admin mirrors a conversation");
            let act = Act { what: "mirror", person: chat.owner.clone(), by: self.home.owner.clone() };
            self.context.store.write(vec![Write::Act(act)]).await.map_err(unreadable)?;
        }
        let (said, title) = (self.said(&entry).await?, escape(&entry.title));
        Ok(match only_to_read {
            true => (
                show(&format!("Mirroring **{title}**. {MIRRORING}"), &said),
                Effect::Mirror(Box::new(Mirror { errand: self, entry, said })),
            ),
            false => (show(&format!("Attached **{title}**. {ATTACHED}"), &said), Effect::Attach(Box::new(entry))),
        })
    }

    /// For a conversation of the chat's, the agent is not asked.
    async fn said(&self, entry: &Entry) -> Result<Vec<Said>, Fault> {
        let Some(chat) = &entry.chat else { return self.agent.last_said(&self.home, &entry.session).await };
        let page = self.context.store.turns(&chat.id, TurnId(0)..TurnId(u32::MAX), LISTED).await.map_err(unreadable)?;
        let exchange = |turn: &TurnRecord| {
            [Said { by_person: true, text: turn.text.clone() }, Said { by_person: false, text: turn.texts().collect() }]
        };
        let mut said = page.turns.iter().filter(|turn| !turn.local).flat_map(exchange).collect();
        Said::shorten(&mut said);
        Ok(said)
    }

    /// The one with most sessions first.
    async fn projects(&self) -> Result<Vec<(String, Vec<Entry>)>, Fault> {
        let stored = self.context.store.with_sessions((!self.admin).then_some(&self.home.owner)).await;
        let chats = stored.map_err(unreadable)?.into_iter().filter_map(|(chat, mut title)| {
            let home = Home { owner: chat.owner.clone(), workspace: chat.workspace.clone() };
            let session = chat.session.clone()?.own().filter(|session| self.agent.can_resume(&home, session))?;
            if chat.owner != self.home.owner {
                title += &format!(" ({})", chat.owner_name.as_ref().unwrap_or(&chat.owner.0));
            }
            Some((CHATS.to_owned(), Entry { session, title, chat: Some(chat) }))
        });
        let outside = if self.admin { self.agent.outside_sessions(&self.home).await? } else { Vec::new() };
        let outside = outside.into_iter().map(|saved| {
            let folder = saved.session.folder.display().to_string();
            (folder, Entry { session: saved.session, title: saved.title, chat: None })
        });
        let mut projects: Vec<(String, Vec<Entry>)> = Vec::new();
        for (name, entry) in chats.chain(outside) {
            match projects.iter_mut().find(|(known, _)| *known == name) {
                Some((_, entries)) => entries.push(entry),
                None => projects.push((name, vec![entry])),
            }
        }
        projects.sort_by_key(|(_, entries)| std::cmp::Reverse(entries.len()));
        projects.truncate(LISTED);
        projects.iter_mut().for_each(|(_, entries)| entries.truncate(LISTED));
        Ok(projects)
    }
}

impl Listing {
    fn entry(&self, number: usize) -> Option<Entry> {
        self.projects.get(self.chosen)?.1.get(number.checked_sub(1)?).cloned()
    }

    fn show_projects(&self) -> String {
        numbered(self.projects.iter().map(|(name, _)| name), "`/p` and a number lists the sessions there.")
    }

    fn show_sessions(&self) -> String {
        let titles = self.projects.get(self.chosen).into_iter().flat_map(|(_, entries)| entries).map(|it| &it.title);
        numbered(titles, "`/s` and a number attaches one, and `/m` and a number mirrors it.")
    }
}

fn numbered<'a>(names: impl Iterator<Item = &'a String>, hint: &str) -> String {
    let lines: String = (1..).zip(names).map(|(number, name)| format!("{number}. {}\n", escape(name))).collect();
    if lines.is_empty() { "There are no saved sessions for you yet.".into() } else { format!("{lines}\n{hint}") }
}

fn show(heading: &str, said: &[Said]) -> String {
    said.iter().fold(heading.to_owned(), |all, Said { by_person, text }| {
        let who = if *by_person { "Question" } else { "Answer" };
        format!("{all}\n\n> **{who}:** {}", escape(&markers::without(text, |_| {})))
    })
}

impl Actor {
    pub fn pick(&mut self, turn: TurnId, agent: Arc<Agent>) -> BoxFuture<'static, Result<Picked, Fault>> {
        let pick = self.log.borrow().turn(turn).and_then(|turn| Pick::parse(&turn.text)).filter(|_| agent.has_picker());
        let attached = self.record.session.clone().filter(|session| session.borrowed.is_some());
        let (context, home, admin) = (self.context.clone(), self.home(), self.picker.admin);
        Box::pin(Errand { context, agent, home, admin, attached }.run(pick, std::mem::take(&mut self.picker.listing)))
    }

    pub fn finish_pick(&mut self, turn: TurnId, Picked { listing, reply, effect }: Picked) {
        self.picker.listing = listing;
        match effect {
            Effect::Nothing => {}
            Effect::Mirror(mirror) => self.picker.mirror = Some((turn, Box::pin(mirror.next()))),
            Effect::Detach => _ = self.detach(),
            Effect::Attach(entry) => {
                self.detach();
                if self.record.session.as_ref() != Some(&entry.session) {
                    let (instead_of, told) =
                        (self.record.session.take(), std::mem::replace(&mut self.record.told, turn));
                    let borrowed = Borrowed { workspace: entry.chat.map(|chat| chat.workspace), instead_of, told };
                    self.record.session = Some(SessionRef { borrowed: Some(Box::new(borrowed)), ..entry.session });
                }
            }
        }
        self.log.send_modify(|log| _ = log.add_part(turn, PartRecord::Text(reply)));
        self.end_turn(turn, Outcome::Finished);
    }

    /// The conversation's own session comes back, and hears at its next turn what it has missed. Tells whether
    /// another was attached.
    pub fn detach(&mut self) -> bool {
        let Some(borrowed) = self.record.session.as_mut().and_then(|session| session.borrowed.take()) else {
            return false;
        };
        (self.record.session, self.record.told) = (borrowed.instead_of, borrowed.told);
        true
    }

    /// Someone who is no longer an admin loses what only admins may attach.
    pub fn note_sender(&mut self, admin: bool) {
        (self.picker.admin, self.picker.mirror) = (admin, None);
        let borrowed = self.record.session.as_ref().and_then(|session| session.borrowed.as_ref());
        if borrowed.is_some_and(|borrowed| borrowed.workspace.is_none() && !admin)
            || !self.context.config.session_picker.is_on()
        {
            self.detach();
        }
    }

    pub fn post_mirrored(&mut self, turn: TurnId, changed: Changed) {
        let has_room = self.log.borrow().turn(turn).is_some_and(|turn| turn.parts.len() < POSTS);
        let mirror =
            changed.inspect_err(|fault| tracing::warn!("a mirror has stopped: {fault}")).ok().filter(|_| has_room);
        let post =
            mirror.as_ref().map_or("The mirror has stopped.".into(), |it| show("The session has changed.", &it.said));
        self.picker.mirror = mirror.map(|mirror| (turn, mirror.next().boxed()));
        self.log.send_modify(|log| _ = log.add_part(turn, PartRecord::Text(post)));
    }
}
