//! The subcommands.

pub mod backup;
pub mod doctor;
pub mod init;
