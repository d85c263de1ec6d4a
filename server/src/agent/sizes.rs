//! How much memory each process of the machine holds.

use super::supervisor::{self, Stat};
use rustix::process::Pid;
use std::collections::HashMap;

/// By parent.
#[derive(Default)]
pub struct Sizes(HashMap<Pid, Vec<Stat>>);

impl Sizes {
    /// It reads a file for each process, which is too slow for the server's own thread.
    pub async fn measure() -> Self {
        let measure = || {
            let mut sizes = Self::default();
            supervisor::processes().for_each(|process| sizes.0.entry(process.parent).or_default().push(process));
            sizes
        };
        tokio::task::spawn_blocking(measure).await.unwrap_or_default()
    }

    /// The resident bytes of the largest descendant of `root`.
    pub fn largest_below(&self, root: Pid) -> u64 {
        let (mut parents, mut largest) = (vec![root], 0);
        while let Some(parent) = parents.pop() {
            // An id that was used again during the reading could close a circle.
            for child in self.0.get(&parent).into_iter().flatten().filter(|child| child.pid != root) {
                parents.push(child.pid);
                largest = largest.max(child.pages);
            }
        }
        largest * rustix::param::page_size() as u64
    }
}
