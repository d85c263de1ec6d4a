//! The subcommands.

pub mod api;
pub mod backup;
pub mod completions;
pub mod doctor;
pub mod init;
