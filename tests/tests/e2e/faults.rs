//! A crowd chats while sockets, agents, the server and the disk fail at random. Nothing acknowledged is lost.

use crate::prelude::*;
use chat_bridge_tests::{visitor, wait::found};
use fastrand::Rng;
use futures_util::future::join_all;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setrlimit};
use std::time::Duration;
use tokio::{sync::RwLock, time::sleep};

const MESSAGES: usize = 6;
const FLOOD: usize = 5_000;

/// Stands in for a full disk, which takes root to make: every write to a file fails.
fn fill_disk(bridge: &TestBridge, full: bool) {
    let limit = Rlimit { current: full.then_some(0), maximum: None };
    prlimit(Pid::from_raw(bridge.pid() as i32), Resource::Fsize, limit).unwrap();
}

fn descriptors(bridge: &TestBridge) -> usize {
    std::fs::read_dir(format!("/proc/{}/fd", bridge.pid())).unwrap().count()
}

struct Colleague {
    rng: Rng,
    visitor: Visitor,
    /// Each message, which is also its id, with the whole answer.
    messages: Vec<(String, String)>,
    /// Sockets that are never read again. To the server they are half-open.
    forgotten: Vec<visitor::Socket>,
}

impl Colleague {
    async fn arrives(bridge: &TestBridge, number: usize, mut rng: Rng, crowd: usize) -> Self {
        let mut message = |n| {
            let text = format!("p{number}m{n}");
            let (script, answer) = match rng.usize(..crowd.max(50)) {
                0 => (script().say("Half").crash(), "Half".into()),
                1 => (script().ignore_cancel().say("Half").wait("never"), "Half".into()),
                2..6 => (script().repeat("flood ", FLOOD), "flood ".repeat(FLOOD)),
                _ => (script().say("To ").pace(rng.u64(..60)).say(&text), format!("To {text}")),
            };
            bridge.agent.on(&text, script);
            (text, answer)
        };
        let messages = (0..MESSAGES).map(&mut message).collect();
        Self { rng, visitor: bridge.visitor().await, messages, forgotten: Vec::new() }
    }

    /// Sends each message until it is acknowledged. `server` is locked while there is none to connect to.
    async fn chats(&mut self, server: &RwLock<TestBridge>) {
        for (id, _) in self.messages.clone() {
            while !self.visitor.acks.contains(&id) {
                self.visitor
                    .send(&ClientFrame::Message {
                        text: id.clone(),
                        id: Some(id.clone()),
                        files: Vec::new(),
                        context: None,
                    })
                    .await;
                sleep(Duration::from_millis(self.rng.u64(..300))).await;
                match self.rng.u8(..10) {
                    0 => {}
                    1 => self.forgotten.extend(self.visitor.hands_over_socket()),
                    _ if self.hears_verdict(&id).await => continue,
                    _ => {}
                }
                let _up = server.read().await;
                self.visitor.reconnects().await;
            }
        }
    }

    /// False if the connection ended first.
    async fn hears_verdict(&mut self, sent: &str) -> bool {
        loop {
            match within("an ack or a refusal", self.visitor.read()).await {
                Some(ServerFrame::Ack { id }) if id == sent => return true,
                Some(ServerFrame::Error { code, .. }) => break assert_eq!(code, Refusal::StorageFailed),
                Some(_) => {}
                None => return false,
            }
        }
        true
    }

    async fn checks(&mut self) {
        self.visitor.reconnects().await;
        self.visitor.until("every turn to end", |transcript| transcript.current().is_none()).await;
        assert_eq!(self.visitor.transcript, self.visitor.another_tab().await.transcript);
        assert_eq!(self.visitor.questions(), Vec::from_iter(self.messages.iter().map(|(text, _)| text)));
        for (turn, (_, whole)) in self.visitor.transcript.turns.iter().zip(&self.messages) {
            assert!(whole.starts_with(&turn.answer()), "{turn:?}");
            assert!(turn.outcome() != Outcome::Finished || turn.answer() == *whole, "{turn:?}");
        }
    }
}

async fn idle_sockets(bridge: &TestBridge, count: usize) -> Vec<visitor::Socket> {
    let mut sockets = Vec::new();
    while sockets.len() < count {
        sockets.push(visitor::connect(bridge.address, &[]).await.unwrap());
    }
    sockets
}

/// `FAULT_CROWD=1000` has that many conversations and ten times as many sockets. `FAULT_SEED` tells another story.
#[tokio::test]
async fn a_crowd_loses_nothing_while_everything_fails() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (crowd, mut rng) = (setting("FAULT_CROWD", 30), Rng::with_seed(setting("FAULT_SEED", 1) as u64));
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let settings = json!({"isolation": "shared", "timeouts": {"silenceSeconds": 3, "stopSeconds": 1}});
    let bridge = Setup::scripted().config(settings).start().await;
    let at_rest = descriptors(&bridge);
    let mut people = Vec::new();
    for number in 0..crowd {
        people.push(Colleague::arrives(&bridge, number, rng.fork(), crowd).await);
    }
    let mut idle = idle_sockets(&bridge, 9 * crowd).await;

    let server = RwLock::new(bridge);
    let weather = async {
        for round in 0..4 {
            sleep(Duration::from_millis(rng.u64(..200 + 2 * crowd as u64))).await;
            if round % 2 == 0 {
                fill_disk(&*server.read().await, true);
                sleep(Duration::from_millis(rng.u64(100..600))).await;
                fill_disk(&*server.read().await, false);
            } else {
                let mut bridge = server.write().await;
                idle.clear();
                bridge.restart().await;
                idle = idle_sockets(&bridge, 9 * crowd).await;
            }
        }
    };
    tokio::join!(weather, join_all(people.iter_mut().map(|person| person.chats(&server))));

    let mut bridge = server.into_inner();
    for person in &mut people {
        person.checks().await;
    }
    let mut prompts = bridge.agent.messages();
    prompts.sort();
    assert_eq!(prompts.windows(2).find(|pair| pair[0] == pair[1]), None, "a message ran twice");
    let visitor = &mut people[0].visitor;
    found("an answer", async || (visitor.asks("Well?").await.outcome() == Outcome::Finished).then_some(())).await;

    drop((people, idle));
    // The database's pool may have grown by two connections of two files each.
    eventually("descriptors to be closed", || descriptors(&bridge) <= at_rest + 4).await;
    let agents = || bridge.processes().iter().filter(|process| process.is("scripted-agent")).count();
    eventually("one agent to be left", || agents() == 1).await;
    bridge.stop(Signal::TERM).await;
    bridge.leaves_no_process().await;
}

#[tokio::test]
async fn a_full_disk_refuses_messages_and_the_running_answer_is_stored_once_there_is_room() {
    let mut bridge = TestBridge::scripted().await;
    bridge.agent.on("Go", script().say("Before, ").wait("full").say("during"));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Go").await;
    visitor.sees("Before").await;
    fill_disk(&bridge, true);
    bridge.agent.release("full");
    assert_eq!(visitor.sees_end(turn).await.answer(), "Before, during");
    let id = visitor.types("Refused").await;
    let (code, _, refused) = visitor.is_refused().await;
    assert_eq!((code, refused), (Refusal::StorageFailed, Some(id)));

    fill_disk(&bridge, false);
    visitor.asks("Again").await;
    let seen = visitor.transcript.clone();
    bridge.restart().await;
    visitor.reloads().await;
    assert_eq!((visitor.questions(), &visitor.transcript), (vec!["Go", "Again"], &seen));
}
