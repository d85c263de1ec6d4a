//! Gives the release build, and a peer if one is named, the same work, and prints the figures side by side.

mod agents;
mod api;
mod browser;
mod responding;
mod server;
mod sizes;
mod streams;

use futures_util::future::LocalBoxFuture;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use server::Contender;

/// Each with its label. Lower is better.
type Figures = Vec<(String, f64)>;
/// A name, whether a peer can take part, and the work.
type Case = (&'static str, bool, fn(&Contender) -> LocalBoxFuture<'_, Figures>);

const CASES: &[Case] = &[
    ("arrivals", true, |it| Box::pin(agents::arrivals(it, &[]))),
    ("desks", true, |it| Box::pin(agents::arrivals(it, &["read", "edit"]))),
    ("rush", true, |it| Box::pin(agents::rush(it))),
    ("marathon", false, |it| Box::pin(agents::marathon(it))),
    ("flood", true, |it| Box::pin(streams::flood(it))),
    ("crowd", true, |it| Box::pin(streams::crowd(it))),
    ("idle", true, |it| Box::pin(streams::idle(it))),
    ("weight", true, |it| Box::pin(browser::weight(it))),
    ("answer", true, |it| Box::pin(browser::stream(it, "Markdown", 20))),
    ("report", true, |it| Box::pin(browser::stream(it, "Markdown", 200))),
    ("listing", true, |it| Box::pin(browser::stream(it, "code", 100))),
    ("shapes", false, |it| Box::pin(browser::shapes(it))),
    ("responding", false, |it| Box::pin(responding::responding(it))),
    ("opening", false, |it| Box::pin(browser::opening(it))),
    ("trace", false, |it| Box::pin(browser::trace(it))),
    ("output", false, |it| Box::pin(sizes::output(it))),
    ("uploads", false, |it| Box::pin(sizes::uploads(it))),
    ("history", false, |it| Box::pin(sizes::history(it))),
    ("api", false, |it| Box::pin(api::answers(it))),
    ("tasks", false, |it| Box::pin(api::tasks(it))),
];

fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share) as usize).min(values.len() - 1)]
}

/// Milliseconds.
async fn timed(work: impl Future) -> f64 {
    let start = std::time::Instant::now();
    work.await;
    start.elapsed().as_secs_f64() * 1000.0
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let (mut arguments, mut peer, mut cases) = (std::env::args().skip(1), None, Vec::new());
    while let Some(argument) = arguments.next() {
        match (argument.as_str(), CASES.iter().find(|case| case.0 == argument)) {
            ("--bench", _) => {}
            ("--peer", _) => peer = arguments.next().map(|command| Contender::peer(&command)),
            (_, Some(case)) => cases.push(case),
            _ => {
                eprintln!(
                    "There is no case {argument:?}. These are: {:?}",
                    Vec::from_iter(CASES.iter().map(|it| it.0))
                );
                std::process::exit(2);
            }
        }
    }
    if cases.is_empty() {
        cases.extend(CASES);
    }
    println!("| Case | Figure | Ours | Peer | Peer / ours |\n|---|---|--:|--:|--:|");
    for (name, is_for_peer, run) in cases {
        let ours = run(&Contender::ours()).await;
        let theirs = match peer.as_ref().filter(|_| *is_for_peer) {
            Some(peer) => run(peer).await,
            None => Vec::new(),
        };
        for (label, ours) in ours {
            let theirs = theirs.iter().find(|(same, _)| *same == label);
            let theirs = match theirs {
                Some((_, theirs)) if ours > 0.0 => format!("{theirs:.1} | {:.1}", theirs / ours),
                Some((_, theirs)) => format!("{theirs:.1} |"),
                None => " |".into(),
            };
            println!("| {name} | {label} | {ours:.1} | {theirs} |");
        }
    }
}
