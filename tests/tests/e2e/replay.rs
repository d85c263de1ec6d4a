//! Any sequence of drops, replays and restarts leaves every client with the same transcript.

use crate::prelude::*;
use fastrand::Rng;
use std::time::Duration;

const STEPS: usize = 70;
/// No more than may wait at once, and fewer than a page.
const MESSAGES: usize = 18;
/// Pieces that leave Markdown open at the end of a chunk, or change what came before.
const PIECES: &[&str] = &[
    "word ",
    "é😀 ",
    "**",
    "`",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "```\n",
    "| a | b |\n",
    "|---|---|\n",
    "[link]",
    "<b>",
    "\n\n[link]: https://example.com\n\n",
    "> ",
    "===\n",
];

struct Story {
    rng: Rng,
    bridge: TestBridge,
    clients: Vec<Visitor>,
    /// What each client held at earlier moments.
    snapshots: Vec<(usize, Transcript, Option<Position>)>,
    /// The whole answer to each message. A message's text and id are `m` and its index.
    answers: Vec<String>,
}

impl Story {
    async fn begin(seed: u64) -> Self {
        let traits: &[Trait] = [&[Trait::Resume][..], &[Trait::Load], &[]][seed as usize % 3];
        let bridge = Setup::scripted_with(traits).start().await;
        let mut clients = vec![bridge.visitor().await];
        for format in [Format::Html, Format::Markdown, Format::Html] {
            clients.push(Visitor::returns(bridge.address, clients[0].token.as_ref().unwrap(), format).await);
        }
        Self { rng: Rng::with_seed(seed), bridge, clients, snapshots: Vec::new(), answers: Vec::new() }
    }

    fn write_answer(&mut self) {
        let (mut script, mut whole) = (script().say("So "), String::from("So "));
        for n in 0..self.rng.usize(..25) {
            let piece = PIECES[self.rng.usize(..PIECES.len())];
            whole += piece;
            script = script.say(piece).pace(self.rng.u64(..8));
            if self.rng.u8(..12) == 0 {
                let id = format!("t{n}");
                whole += "then ";
                script = script.tool(&id, "bash", "execute").tool_output(&id, "in_progress", "1").pace(3);
                script = script.tool_output(&id, "completed", "12").say("then ");
            }
        }
        self.bridge.agent.on(&format!("m{}", self.answers.len()), script);
        self.answers.push(whole);
    }

    async fn send(&mut self, who: usize, message: usize) {
        let id = format!("m{message}");
        self.clients[who]
            .send(&ClientFrame::Message { text: id.clone(), id: Some(id), files: Vec::new(), context: None })
            .await;
    }

    async fn step(&mut self) {
        let who = self.rng.usize(..self.clients.len());
        match self.rng.u8(..20) {
            0..5 if self.answers.len() < MESSAGES => {
                self.write_answer();
                self.send(who, self.answers.len() - 1).await;
            }
            5..7 if !self.answers.is_empty() => {
                let message = self.rng.usize(..self.answers.len());
                self.send(who, message).await;
            }
            7..9 => self.clients[who].reconnects().await,
            9 => self.clients[who].reloads().await,
            10..13 if !self.snapshots.is_empty() => {
                let (who, transcript, position) = self.snapshots[self.rng.usize(..self.snapshots.len())].clone();
                (self.clients[who].transcript, self.clients[who].position) = (transcript, position);
                self.clients[who].reconnects().await;
            }
            13 => {
                self.bridge.stop(if self.rng.u8(..4) == 0 { Signal::TERM } else { Signal::KILL }).await;
                self.bridge.start().await;
                for client in &mut self.clients {
                    // Acks that were on their way count too.
                    client.is_disconnected().await;
                    client.reconnects().await;
                }
            }
            _ => {
                let (client, frames) = (&mut self.clients[who], self.rng.usize(1..8));
                let read = async {
                    for _ in 0..frames {
                        assert!(!matches!(client.read().await, None | Some(ServerFrame::Error { .. })));
                    }
                };
                // How much has arrived by then is part of the randomness.
                _ = tokio::time::timeout(Duration::from_millis(40), read).await;
            }
        }
        self.snapshots.push((who, self.clients[who].transcript.clone(), self.clients[who].position));
    }

    /// A socket's frames take effect in order, so after an `open` on each, no message is still on its way.
    async fn settle(&mut self) -> TurnId {
        for client in &mut self.clients {
            client.opens(client.conversation.clone(), false, client.position).await;
        }
        self.clients[0].asks("The end").await.id
    }

    async fn check(mut self) {
        let last = self.settle().await;
        for client in &mut self.clients {
            client.sees_end(last).await;
            assert_eq!(client.transcript, client.another_tab().await.transcript, "{:?}", client.format);
        }
        let (turns, prompted) = (&self.clients[0].transcript.turns, self.bridge.agent.messages());
        for id in self.clients.iter().flat_map(|client| &client.acks) {
            assert_eq!(turns.iter().filter(|turn| turn.message_id == *id).count(), 1, "{id} was acknowledged");
        }
        for turn in &turns[..turns.len() - 1] {
            let whole = &self.answers[turn.text[1..].parse::<usize>().unwrap()];
            match turn.outcome() {
                Outcome::Finished => assert_eq!(&turn.answer(), whole),
                Outcome::Interrupted => assert!(whole.starts_with(&turn.answer()), "{turn:?} is not from {whole:?}"),
                outcome => panic!("{} ended as {outcome:?}", turn.text),
            }
            assert!(turn.tools().iter().all(|tool| !tool.state.is_open()));
            assert!(prompted.iter().filter(|text| **text == turn.text).count() <= 1, "{} ran twice", turn.text);
        }

        self.bridge.restart().await;
        for client in &self.clients {
            assert_eq!(client.transcript, client.another_tab().await.transcript, "stored, as {:?}", client.format);
        }
    }
}

/// `REPLAY_SEEDS=500` tries more.
#[tokio::test]
async fn every_client_ends_with_the_transcript_of_a_fresh_reader() {
    for seed in 0..std::env::var("REPLAY_SEEDS").map_or(9, |count| count.parse().unwrap()) {
        eprintln!("seed {seed}");
        let mut story = Story::begin(seed).await;
        for _ in 0..STEPS {
            story.step().await;
        }
        story.check().await;
    }
}
