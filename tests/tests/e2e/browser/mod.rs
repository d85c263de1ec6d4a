//! The chat in a real browser.

mod activity;
mod admin;
mod answers;
mod approvals;
mod choices;
mod composer;
mod connection;
mod delivery;
mod everyone;
mod files;
mod history;
mod host_api;
mod host_page;
mod limits;
mod login;
mod long_answers;
mod rich_answers;
mod surfaces;
mod tools;
