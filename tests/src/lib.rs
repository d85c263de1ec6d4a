//! What the end-to-end tests are made of: the real server in a scratch folder, and scripted parts around it.

pub mod bridge;
pub mod browser;
pub mod director;
pub mod documents;
pub mod files;
pub mod login;
pub mod model;
pub mod opencode;
pub mod processes;
pub mod relay;
pub mod scene;
pub mod script;
pub mod setup;
pub mod visitor;
pub mod wait;

pub use bridge::TestBridge;
pub use model::{Model, Reply};
pub use relay::Relay;
pub use script::{Script, Trait, script};
pub use setup::{Setup, binary};
pub use visitor::{TurnExt, Visitor};
pub use wait::{eventually, within};
