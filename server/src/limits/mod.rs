//! What one person, and all together, may use. Everything is counted by person, so more tabs gain nothing.

mod allowance;
mod line;
mod room;
mod seats;

pub use line::Place;
pub use room::Claim;
pub use seats::Seat;

use crate::{config::Config, store::Store, workspace::Workspaces};
use anyhow::Result;
use std::sync::Arc;

/// One person gets at most a quarter of what all share.
fn share(total: u32) -> u32 {
    total.div_ceil(4)
}

pub struct Limits {
    pub line: Arc<line::Line>,
    pub allowance: allowance::Allowance,
    pub room: Arc<room::Room>,
    pub seats: Arc<seats::Seats>,
}

impl Limits {
    pub async fn new(config: &Config, store: &Store, workspaces: &Workspaces) -> Result<Self> {
        Ok(Self {
            line: line::Line::new(config.limits.turns_at_once),
            allowance: allowance::Allowance::load(&config.limits, store).await?,
            room: room::Room::new(config, store, workspaces),
            seats: seats::Seats::new(config.limits.sockets),
        })
    }
}
