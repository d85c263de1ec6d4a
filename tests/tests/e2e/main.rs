//! End-to-end tests of the real binary. They share one test binary so that linking happens once.

mod activity;
mod api;
mod approvals;
mod audit;
mod browser;
mod choices;
mod commands;
mod conversations;
mod doctor;
mod failures;
mod faults;
mod feedback;
mod frames;
mod guide;
mod history;
mod http;
mod init;
mod limits;
mod login;
mod mcp_servers;
mod nginx;
mod openai;
mod opencode;
mod opencode_escapes;
mod opencode_policy;
mod operation;
mod ownership;
mod packages;
mod page_context;
mod page_tools;
mod peer;
mod permissions;
mod picker;
mod placement;
mod processes;
mod recovery;
mod replay;
mod results;
mod retention;
#[cfg(target_os = "linux")]
mod sandbox;
mod start_up;
mod stopping;
mod tools;
mod untidy_agents;
mod upkeep;
mod uploads;

/// What nearly every test needs.
mod prelude {
    pub use chat_bridge_protocol::*;
    pub use chat_bridge_tests::*;
    pub use reqwest::Method;
    pub use rustix::process::Signal;
    pub use serde_json::{Value, json};

    #[track_caller]
    pub fn assert_has(text: &str, wanted: &str) {
        assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
    }

    #[track_caller]
    pub fn assert_lacks(text: &str, unwanted: &str) {
        assert!(!text.contains(unwanted), "{unwanted:?} is in:\n{text}");
    }
}
