//! What conversations share follows from what the policy lets the agent reach.

use crate::{config::Isolation, workspace::Folder};

/// The furthest that any allowed tool reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// No tool touches a file or keeps state.
    Nothing,
    /// File tools within the workspace, or MCP servers.
    Workspace,
    /// A shell, paths outside the workspace, or an agent whose policy we do not know.
    Machine,
}

/// Who shares a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Everyone,
    Person,
    Conversation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub sharing: Sharing,
    pub folder: Folder,
}

/// An OpenCode process costs about 540 MB, a further folder in it 37 MB, and a further session next to nothing.
pub fn place(reach: Reach, isolation: Isolation) -> Placement {
    let sharing = match (isolation, reach) {
        (Isolation::Conversation, _) => Sharing::Conversation,
        (Isolation::Person, _) | (Isolation::Auto, Reach::Machine) => Sharing::Person,
        (Isolation::Shared | Isolation::Auto, _) => Sharing::Everyone,
    };
    let folder = match (sharing, reach) {
        (Sharing::Everyone, Reach::Nothing) => Folder::Empty,
        (Sharing::Everyone, Reach::Workspace) => Folder::Workspace,
        (Sharing::Everyone, Reach::Machine) => Folder::Communal,
        _ => Folder::Personal,
    };
    Placement { sharing, folder }
}
