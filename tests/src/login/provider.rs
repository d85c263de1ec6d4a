//! An OpenID Connect provider that signs in whoever says who they are.

use super::{
    Served, serve,
    signer::{Algorithm, Signer, now},
};
use axum::{
    Form, Json, Router,
    extract::Query,
    response::{Html, IntoResponse, Redirect},
    routing::{get, post},
};
use reqwest::Url;
use serde_json::{Value, json};
use std::collections::HashMap;

/// The name under which browsers reach it.
pub const HOST: &str = "login.test";

type Fields = HashMap<String, String>;

/// Its login page has a field for the person's claims, as JSON. They serve as the authorization code too.
pub fn start() -> Served {
    serve(|address| {
        let (issuer, signer) = (format!("http://{address}"), Signer::new(Algorithm::RS256, "provider"));
        let discovery = json!({
            "issuer": issuer,
            "authorization_endpoint": format!("http://{HOST}/authorize"),
            "token_endpoint": format!("{issuer}/token"),
            "jwks_uri": format!("{issuer}/keys"),
            "id_token_signing_alg_values_supported": ["RS256"],
        });
        let keys = signer.key_set();
        let token = async move |Form(form): Form<Fields>| {
            let mut claims: Value = serde_json::from_str(&form["code"]).unwrap();
            (claims["iss"], claims["aud"], claims["exp"]) = (json!(issuer), json!("chat-bridge"), json!(now() + 3600));
            Json(
                json!({"access_token": "-", "token_type": "Bearer", "expires_in": 3600, "id_token": signer.sign(&claims)}),
            )
        };
        Router::new()
            .route("/.well-known/openid-configuration", get(Json(discovery)))
            .route("/keys", get(Json(keys)))
            .route("/authorize", get(Html(r#"<form method="post"><input name="claims"></form>"#)).post(sign_in))
            .route("/token", post(token))
    })
}

async fn sign_in(Query(query): Query<Fields>, Form(form): Form<Fields>) -> impl IntoResponse {
    let answer = [("code", &form["claims"]), ("state", &query["state"])];
    Redirect::to(Url::parse_with_params(&query["redirect_uri"], answer).unwrap().as_str())
}
