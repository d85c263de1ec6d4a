//! `/api/admin`: what the admin page shows and does.

mod link;
mod metrics;
mod people;
mod records;
mod status;

pub use link::Link;

use super::{App, denial::Denied, identity};
use crate::{
    person::Person,
    refused::Refused,
    store::{Act, Owner, Write},
};
use axum::{
    Json, Router,
    extract::{FromRequestParts, rejection::JsonRejection},
    http::{HeaderValue, header, request::Parts},
    middleware::map_response,
    response::Response,
    routing::{get, post},
};
use chat_bridge_protocol::Refusal;
use std::sync::Arc;

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/admin/link", post(link::redeem))
        .route("/api/admin/status", get(status::status))
        .route("/api/admin/stop", post(status::stop))
        .route("/api/admin/decide", post(status::decide))
        .route("/api/admin/usage", get(records::usage))
        .route("/api/admin/audit", get(records::audit))
        .route("/api/admin/feedback", get(records::feedback))
        .route("/api/admin/export", post(people::export))
        .route("/api/admin/erase", post(people::erase))
        .route("/metrics", get(metrics::scrape))
        .route_layer(map_response(async |mut response: Response| {
            response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
            response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
            response
        }))
}

/// A handler that takes this runs for admins only.
struct Admin(Person);

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Denied;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Denied> {
        let person = identity::identify(app, &request.headers).await?.person;
        let way_in = match (&app.login, &app.link) {
            _ if person.admin => return Ok(Self(person)),
            (Some(_), _) => "Only those listed in admins may see this.",
            (_, Some(_)) => "Only admins may see this. Open the admin link that the server printed last.",
            _ => r#"Only admins may see this. Without a login proxy, that takes one of apiKeys with "admin": true."#,
        };
        Err(Refused::new(Refusal::NotAllowed, way_in).into())
    }
}

impl Admin {
    /// Puts what they do to `person` on the audit record.
    async fn record(&self, app: &App, what: &'static str, person: Owner) -> Result<(), Refused> {
        let act = Act { what, person, by: self.0.owner.clone() };
        Ok(app.registry.context.store.write(vec![Write::Act(act)]).await?)
    }
}

/// Not the API's `InBody`: a cookie counts here, so the content type has to keep out other sites' forms.
type Sent<T> = Result<Json<T>, JsonRejection>;

fn body<T>(sent: Sent<T>) -> Result<T, Refused> {
    sent.map(|json| json.0).map_err(|rejection| Refused::bad(rejection.body_text()))
}
