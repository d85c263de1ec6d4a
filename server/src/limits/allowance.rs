//! `limits.messagesPerMinute` and `limits.tokensPerDay`.

use crate::{
    config,
    refused::Refused,
    store::{DAY_MS, Owner, Store, Write, now},
};
use anyhow::Result;
use chat_bridge_protocol::Refusal;
use std::{
    collections::{HashMap, VecDeque},
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

const MINUTE: Duration = Duration::from_secs(60);

struct Day {
    /// Since 1970, in UTC.
    number: u64,
    tokens: HashMap<Owner, u64>,
}

pub struct Allowance {
    limits: config::Limits,
    /// When each person's latest messages came.
    messages: Mutex<HashMap<Owner, VecDeque<Instant>>>,
    day: Mutex<Day>,
}

impl Allowance {
    pub async fn load(limits: &config::Limits, store: &Store) -> Result<Self> {
        let number = now() / DAY_MS;
        let day = Day { number, tokens: store.usage(number).await?.into_iter().collect() };
        Ok(Self { limits: limits.clone(), messages: Mutex::default(), day: Mutex::new(day) })
    }

    /// Counts a message, unless it is one too many.
    pub fn count_message(&self, owner: &Owner) -> Result<(), Refused> {
        let mut messages = self.messages.lock().unwrap();
        let recent = messages.entry(owner.clone()).or_default();
        self.check_room(recent)?;
        recent.push_back(Instant::now());
        Ok(())
    }

    /// Whether a message would be counted now.
    pub fn check_message(&self, owner: &Owner) -> Result<(), Refused> {
        self.messages.lock().unwrap().get_mut(owner).map_or(Ok(()), |recent| self.check_room(recent))
    }

    fn check_room(&self, recent: &mut VecDeque<Instant>) -> Result<(), Refused> {
        let limit = self.limits.messages_per_minute;
        while recent.pop_front_if(|sent| sent.elapsed() >= MINUTE).is_some() {}
        if let Some(oldest) = recent.front().filter(|_| recent.len() >= limit as usize) {
            let reason = format!("You may send {limit} messages a minute (limits.messagesPerMinute).");
            return Err(Refused::until(Refusal::TooManyMessages, reason, MINUTE.saturating_sub(oldest.elapsed())));
        }
        Ok(())
    }

    pub fn forget_quiet_people(&self) {
        self.messages.lock().unwrap().retain(|_, recent| recent.back().is_some_and(|sent| sent.elapsed() < MINUTE));
    }

    /// What a turn will use is not known before it, so the one that crosses the limit still finishes.
    pub fn check_tokens(&self, owner: &Owner) -> Result<(), Refused> {
        let limit = self.limits.tokens_per_day;
        if self.today().tokens.get(owner).is_some_and(|used| *used >= limit) {
            let reason = format!("You have used today's {limit} tokens (limits.tokensPerDay).");
            return Err(Refused::until(Refusal::OutOfTokens, reason, Duration::from_millis(DAY_MS - now() % DAY_MS)));
        }
        Ok(())
    }

    /// Counts at once, and returns what to store.
    pub fn spend(&self, owner: &Owner, tokens: u64) -> Write {
        let mut today = self.today();
        let used = today.tokens.entry(owner.clone()).or_default();
        *used = used.saturating_add(tokens).min(i64::MAX as u64);
        Write::Usage { tokens: *used, day: today.number, owner: owner.clone() }
    }

    pub fn forget(&self, owner: &Owner) {
        self.today().tokens.remove(owner);
    }

    fn today(&self) -> MutexGuard<'_, Day> {
        let (mut day, number) = (self.day.lock().unwrap(), now() / DAY_MS);
        if day.number < number {
            *day = Day { number, tokens: HashMap::new() };
        }
        day
    }
}
