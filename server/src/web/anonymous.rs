//! Visitors without a login. Each is a session, named by a cookie or, where none can be set, by its token.

use super::App;
use crate::{limits::Claim, refused::Refused, store::Owner};
use anyhow::Result;
use axum::http::{HeaderMap, header};
use chat_bridge_protocol::{Refusal, SUBPROTOCOL, TOKEN_HEADER};
use time::{Duration, OffsetDateTime};
use tower_sessions::{
    SessionStore,
    cookie::{Cookie, SameSite},
    session::{Id, Record},
};

const COOKIE: &str = "chat_bridge_visitor";
/// The longest that browsers keep a cookie. Each visit starts it anew.
const LIFETIME: Duration = Duration::days(400);
/// The lifetime of a visitor who has not said anything, and so has nothing to lose.
const TRIAL: Duration = Duration::DAY;

pub struct Visitor {
    record: Record,
    /// The token bore the proof that the admin link gives.
    pub admin: bool,
}

impl Visitor {
    /// The visitor that a request names. A token that is unknown is refused, unless a cookie stands in for it.
    pub async fn of(app: &App, request: &HeaderMap) -> Result<Option<Self>, Refused> {
        let (token, proof) = token(request).unzip();
        for id in token.map(str::to_owned).into_iter().chain(cookies(request)).filter_map(|id| id.parse().ok()).take(4)
        {
            if let Some(record) = app.registry.context.store.visitors().load(&id).await.map_err(anyhow::Error::from)? {
                let proven = app.link.as_ref().zip(proof);
                let admin = proven.is_some_and(|(link, proof)| link.proves(&id.to_string(), proof));
                return Ok(Some(Self { record, admin }));
            }
        }
        match token {
            Some(_) => {
                Err(Refused::new(Refusal::SignedOut, "Unknown visitor token. POST /api/session gives a new one."))
            }
            None => Ok(None),
        }
    }

    /// Recognises the visitor or makes a new one. Also returns the token, if the client needs to learn it.
    pub async fn welcome(app: &App, request: &HeaderMap) -> Result<(Self, Option<String>), Refused> {
        match Self::of(app, request).await {
            Ok(Some(mut known)) => {
                if known.has_spoken() {
                    // A full disk must not lock people out of what they can still read.
                    let _ = known.keep(app).await;
                }
                let id = known.id();
                Ok((known, token(request).is_some_and(|(token, _)| token != id).then_some(id)))
            }
            Err(refused) if refused.code != Refusal::SignedOut => Err(refused),
            _ => {
                let owner = Owner::anonymous();
                app.registry.context.limits.room.claim(&owner, Claim::Visitor).await?;
                let expiry_date = OffsetDateTime::now_utc() + TRIAL;
                let mut record =
                    Record { id: Id::default(), data: [("owner".into(), owner.0.into())].into(), expiry_date };
                app.registry.context.store.visitors().create(&mut record).await.map_err(anyhow::Error::from)?;
                let token = record.id.to_string();
                Ok((Self { record, admin: false }, Some(token)))
            }
        }
    }

    pub fn id(&self) -> String {
        self.record.id.to_string()
    }

    pub fn owner(&self) -> Owner {
        self.record
            .data
            .get("owner")
            .and_then(|owner| owner.as_str())
            .map_or_else(Owner::anonymous, |owner| Owner(owner.into()))
    }

    /// Gives the session its full lifetime. Call it before storing anything of the visitor's.
    pub async fn keep(&mut self, app: &App) -> Result<()> {
        let expiry_date = OffsetDateTime::now_utc() + LIFETIME;
        if expiry_date - self.record.expiry_date > Duration::DAY {
            let mut record = Record { expiry_date, ..self.record.clone() };
            record.data.insert("spoke".into(), true.into());
            app.registry.context.store.visitors().save(&record).await?;
            self.record = record;
        }
        Ok(())
    }

    fn has_spoken(&self) -> bool {
        self.record.data.contains_key("spoke")
    }

    /// The value of `Set-Cookie`.
    pub fn cookie(&self, request: &HeaderMap) -> String {
        let https = request.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
        let cookie = Cookie::build((COOKIE, self.id())).path("/").http_only(true).same_site(SameSite::Lax);
        cookie.secure(https).max_age(LIFETIME).to_string()
    }
}

/// From its header or, since a page cannot set one on a socket, from the subprotocol beside ours.
/// An admin's has a proof after a dot.
fn token(request: &HeaderMap) -> Option<(&str, &str)> {
    let lists = request.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|list| list.to_str().ok());
    let offered: Vec<_> = lists.flat_map(|list| list.split(',')).map(str::trim).collect();
    let beside = offered.iter().find(|name| **name != SUBPROTOCOL).filter(|_| offered.contains(&SUBPROTOCOL));
    let token = beside.copied().or_else(|| request.get(TOKEN_HEADER)?.to_str().ok())?;
    Some(token.split_once('.').unwrap_or((token, "")))
}

fn cookies(request: &HeaderMap) -> Vec<String> {
    // Other applications on the same host may set cookies that are not ASCII.
    let lines = request.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let ours = lines.flat_map(Cookie::split_parse).flatten().filter(|cookie| cookie.name() == COOKIE);
    ours.map(|cookie| cookie.value().to_owned()).collect()
}
