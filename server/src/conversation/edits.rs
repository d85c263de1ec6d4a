//! What a tool call changes in files, as diffs.

use crate::agent::FileChange;
use chat_bridge_protocol::Edit;
use similar::TextDiff;
use std::time::{Duration, Instant};

/// What is kept of one call's diffs.
const EDITS_BYTES: usize = 64 * 1024;
const EDITED_FILES: usize = 50;
/// Past this, a call's diffs are still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(50);

/// A unified diff for each change, without file headers.
pub fn diffs(changes: &[FileChange]) -> impl Iterator<Item = (&str, String)> {
    let deadline = Instant::now() + DIFF_TIME;
    changes.iter().map(move |change| {
        let lines = TextDiff::configure().deadline(deadline).diff_lines(&change.old, &change.new);
        // Agents often send a piece of a file, which ends anywhere.
        let both_end_open = !change.old.ends_with('\n') && !change.new.ends_with('\n');
        let diff = lines.unified_diff().missing_newline_hint(!both_end_open).to_string();
        (change.path.as_str(), diff.replace("\r\n", "\n"))
    })
}

/// `folder` is the session's. Of a path outside it, only the file's name is kept.
pub fn of(changes: &[FileChange], folder: &str) -> Vec<Edit> {
    let mut room = EDITS_BYTES;
    let edit = |(path, mut diff): (&str, String)| {
        let inside = path.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/'));
        let path = inside.or(path.rsplit('/').next()).unwrap_or_default();
        let cut = diff.len() > room;
        if cut {
            diff.truncate(diff[..diff.floor_char_boundary(room)].rfind('\n').map_or(0, |end| end + 1));
        }
        room -= diff.len();
        Edit { path: path.chars().take(300).collect(), diff, cut }
    };
    let mut edits: Vec<_> = diffs(changes).take(EDITED_FILES).map(edit).collect();
    if let Some(last) = edits.last_mut() {
        last.cut |= changes.len() > EDITED_FILES;
    }
    edits
}
