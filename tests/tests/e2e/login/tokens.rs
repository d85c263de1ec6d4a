//! Identity in signed tokens.

use super::*;
use axum::{Json, Router, http::StatusCode};
use chat_bridge_tests::login::{
    Served, serve,
    signer::{Algorithm, Signer, now},
    tls::Certificate,
};
use std::sync::{Arc, Mutex};

const IAP: &str = "x-goog-iap-jwt-assertion";

fn behind_iap(keys: &str) -> Setup {
    Setup::scripted().config(json!({"identity": {"proxy": "iap", "audience": "/projects/1/apps/chat", "keys": keys}}))
}

fn with_key_file(signer: &Signer) -> Setup {
    behind_iap("keys.json").file("keys.json", &signer.key_set().to_string())
}

/// A good token's claims, with `changes`. A null removes a claim.
fn claims(changes: Value) -> Value {
    let mut claims = json!({"iss": "https://cloud.google.com/iap", "aud": "/projects/1/apps/chat", "exp": now() + 600,
        "sub": "accounts.google.com:17", "email": "u1@example.com"});
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    claims
}

/// The key set that is on offer, if any is, and how often it was asked for.
type Published = Arc<Mutex<(Option<Value>, usize)>>;

fn publish(path: &str, keys: Option<Value>) -> (Served, Published) {
    let published = Published::new(Mutex::new((keys, 0)));
    let shared = published.clone();
    let reply = async move || {
        let mut published = shared.lock().unwrap();
        published.1 += 1;
        published.0.clone().map(Json).ok_or(StatusCode::BAD_GATEWAY)
    };
    (serve(|_| Router::new().route(path, axum::routing::get(reply))), published)
}

#[tokio::test]
async fn only_a_token_from_the_configured_key_issuer_and_audience_counts() {
    let signer = Signer::new(Algorithm::ES256, "k1");
    let bridge = with_key_file(&signer).config(json!({"admins": ["17"]})).start().await;
    let good = signer.sign(&claims(json!({})));
    let person = session(&bridge, &[(IAP, &good)]).await.unwrap();
    assert_eq!((person.name.as_str(), person.admin), ("u1@example.com", true));

    let changed = |changes| signer.sign(&claims(changes));
    let parts: Vec<_> = good.split('.').collect();
    let other_payload = changed(json!({"sub": "18"})).split('.').nth(1).unwrap().to_owned();
    let public_key_as_secret = Signer::with_secret(&signer.key_set()["keys"][0].to_string(), "k1");
    for (token, reason) in [
        (changed(json!({"iss": "https://example.org"})), "issuer"),
        (changed(json!({"aud": ["/projects/1/apps/other"]})), "audience"),
        (changed(json!({"iss": null})), "lacks"),
        (changed(json!({"aud": null})), "lacks"),
        (changed(json!({"exp": null})), "lacks"),
        (changed(json!({"exp": now() - 1})), "expired"),
        (changed(json!({"exp": 1})), "expired"),
        (changed(json!({"nbf": now() + 600})), "not valid yet"),
        (changed(json!({"sub": ""})), "no person"),
        ([parts[0], &other_payload, parts[2]].join("."), "signature"),
        (Signer::new(Algorithm::ES256, "k1").sign(&claims(json!({}))), "signature"),
        (public_key_as_secret.sign(&claims(json!({}))), "algorithm"),
        // {"alg":"none"}
        (format!("eyJhbGciOiJub25lIn0.{}.", parts[1]), "cannot be read"),
        ("text".into(), "cannot be read"),
    ] {
        assert_has(&signed_out(&bridge, &[(IAP, &token)]).await, reason);
        assert_eq!(visitor::connect(bridge.address, &[(IAP, &token)]).await.unwrap_err().0, 401);
    }
    signed_out(&bridge, &[(IAP, &good), (IAP, &good)]).await;
    signed_out(&bridge, &[("x-goog-authenticated-user-id", "accounts.google.com:17")]).await;
}

#[tokio::test]
async fn cloudflares_keys_are_fetched_from_the_issuer_and_only_under_a_trusted_certificate() {
    let (signer, certificate) = (Signer::new(Algorithm::RS256, "k1"), Certificate::new("127.0.0.1"));
    let (site, _) = publish("/cdn-cgi/access/certs", Some(signer.key_set()));
    let site = certificate.in_front_of(site.address);
    let issuer = format!("https://{}", site.address);
    let token = signer.sign(&claims(json!({"iss": issuer, "aud": ["other", "tag"], "custom": {"groups": ["ops"]}})));
    let headers =
        [("cf-access-jwt-assertion", token.as_str()), ("cf-access-authenticated-user-email", "x@example.org")];
    let start = async |trusted: &Certificate| {
        let identity =
            json!({"proxy": "cloudflare", "issuer": issuer, "audience": "tag", "groupsClaim": "custom.groups"});
        let setup = Setup::scripted().config(json!({"identity": identity, "admins": ["group:ops"]}));
        setup.file("trusted.pem", &trusted.pem()).env("SSL_CERT_FILE", "trusted.pem").start().await
    };
    let person = session(&start(&certificate).await, &headers).await.unwrap();
    assert_eq!((person.name.as_str(), person.admin), ("u1@example.com", true));
    assert_has(&signed_out(&start(&Certificate::new("127.0.0.1")).await, &headers).await, "could not be loaded");
}

#[tokio::test]
async fn pomeriums_tokens_are_for_the_public_host_and_an_unverified_address_does_not_count() {
    for algorithm in [Algorithm::ES256, Algorithm::RS256] {
        let signer = Signer::new(algorithm, "k1");
        let settings = json!({"identity": {"proxy": "pomerium", "audience": null}, "allowedUsers": ["*@example.com"],
            "web": {"publicUrl": "https://chat.example.com"}, "admins": ["group:ops"]});
        let bridge = with_key_file(&signer).config(settings).start().await;
        let signs_in = async |issuer: &str, groups: &[&str], verified: bool| {
            let changes = json!({"iss": issuer, "aud": "chat.example.com", "name": "Zoë 山田", "groups": groups,
                "email_verified": verified});
            let person = session(&bridge, &[("x-pomerium-jwt-assertion", signer.sign(&claims(changes)))]).await;
            person.map(|person| (person.name, person.admin)).map_err(|(status, _)| status)
        };
        assert_eq!(signs_in("chat.example.com", &[], true).await, Ok(("Zoë 山田".into(), false)));
        assert_eq!(signs_in("https://chat.example.com/", &["ops"], true).await, Ok(("Zoë 山田".into(), true)));
        assert_eq!(signs_in("wiki.example.com", &[], true).await, Err(401));
        assert_eq!(signs_in("chat.example.com", &[], false).await, Err(403));
    }
}

#[tokio::test]
async fn keys_are_cached_outlast_an_outage_and_follow_a_rotation() {
    let [old, new] = ["k1", "k2"].map(|id| Signer::new(Algorithm::ES256, id));
    let [old_token, new_token] = [&old, &new].map(|signer| [(IAP, signer.sign(&claims(json!({}))))]);
    let (site, published) = publish("/keys", Some(old.key_set()));
    let fetches = || published.lock().unwrap().1;
    let bridge = behind_iap(&format!("http://{}/keys", site.address)).start().await;
    let person = session(&bridge, &old_token).await.unwrap();
    assert_eq!((session(&bridge, &old_token).await.unwrap(), fetches()), (person.clone(), 1));

    published.lock().unwrap().0 = None;
    futures_util::future::join_all((0..30).map(|_| signed_out(&bridge, &new_token))).await;
    assert!(fetches() < 6, "unknown keys caused {} fetches", fetches());
    assert_eq!(session(&bridge, &old_token).await.unwrap(), person);

    published.lock().unwrap().0 = Some(new.key_set());
    assert_eq!(session(&bridge, &new_token).await.unwrap(), person);
    assert_has(&signed_out(&bridge, &old_token).await, "not among identity.keys");
}

#[tokio::test]
async fn a_socket_closes_when_its_token_expires() {
    let signer = Signer::new(Algorithm::ES256, "k1");
    let bridge = with_key_file(&signer).start().await;
    let token = signer.sign(&claims(json!({"exp": now() + 4})));
    Visitor::with_headers(bridge.address, &[(IAP, &token)]).await.is_disconnected().await;
    assert_has(&signed_out(&bridge, &[(IAP, &token)]).await, "expired");
}
