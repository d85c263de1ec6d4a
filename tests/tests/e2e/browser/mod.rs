//! The chat in a real browser.

mod activity;
mod answers;
mod composer;
mod connection;
mod delivery;
mod host_page;
mod surfaces;
mod tools;
