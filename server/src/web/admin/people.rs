//! Exporting and erasing one person's data. The person is named in the body, which no proxy logs.

use super::{Admin, Sent, body};
use crate::{
    personal::{self, Erased},
    refused::Refused,
    store::Owner,
    web::{App, denial::Denied},
};
use axum::{Json, body::Body, extract::State, http::header, response::IntoResponse};
use chat_bridge_protocol::Refusal;
use futures_util::stream;
use serde::Deserialize;
use std::{
    io::{self, BufWriter, ErrorKind},
    sync::Arc,
};
use tokio::sync::mpsc;

/// Pieces of an archive that may wait for the client. Past it, the export waits.
const PIECES: usize = 4;
const PIECE_BYTES: usize = 64 * 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Subject {
    person: Owner,
    #[serde(default)]
    keep_audit: bool,
}

async fn known(app: &App, sent: Sent<Subject>) -> Result<Subject, Refused> {
    let subject = body(sent)?;
    if !app.registry.context.store.knows(&subject.person).await? {
        let message = "Nothing is stored about that person. An id begins with user:, visitor: or key:.";
        return Err(Refused::new(Refusal::NotFound, message));
    }
    Ok(subject)
}

pub async fn export(
    State(app): State<Arc<App>>,
    admin: Admin,
    sent: Sent<Subject>,
) -> Result<impl IntoResponse, Denied> {
    let Subject { person, .. } = known(&app, sent).await?;
    admin.record(&app, "export", person.clone()).await?;
    let (sender, mut pieces) = mpsc::channel(PIECES);
    tokio::task::spawn_blocking(move || {
        let to = BufWriter::with_capacity(PIECE_BYTES, Pieces(sender.clone()));
        if let Err(error) = personal::export(&app.registry, &person, to) {
            tracing::warn!("an export was not finished: {error:#}");
            // This breaks off the reply, so that half an archive does not pass for a whole one.
            let _ = sender.blocking_send(Err(error));
        }
    });
    let headers = [
        (header::CONTENT_TYPE, "application/zip"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"person.zip\""),
    ];
    Ok((headers, Body::from_stream(stream::poll_fn(move |waker| pieces.poll_recv(waker)))))
}

struct Pieces(mpsc::Sender<anyhow::Result<Vec<u8>>>);

impl io::Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(bytes.to_vec())).map(|()| bytes.len()).map_err(|_| ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub async fn erase(State(app): State<Arc<App>>, admin: Admin, sent: Sent<Subject>) -> Result<Json<Erased>, Denied> {
    let Subject { person, keep_audit } = known(&app, sent).await?;
    // In a task of its own, so that a client that leaves does not stop it halfway.
    let erasure = tokio::spawn(async move {
        app.tasks.cancel_all(&person).await;
        let erased = personal::erase(&app.registry, &person, keep_audit).await?;
        admin.record(&app, "erase", if keep_audit { person } else { Owner("erased".into()) }).await?;
        Ok::<_, Refused>(erased)
    });
    Ok(Json(erasure.await.map_err(anyhow::Error::from)??))
}
