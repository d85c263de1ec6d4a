//! Every route and every client frame, tried by every kind of person.
//!
//! The tables are checked against the server's source and the protocol's types, so a new route or frame needs a row.

use super::*;
use crate::uploads::upload;
use Who::*;
use std::{collections::BTreeSet, fs, path::Path};

/// The status for the owner, another person, an admin, someone not in `allowedUsers`, and nobody.
type Statuses = [u16; 5];

const PUBLIC: Statuses = [200; 5];
const SIGNED_IN: Statuses = [200, 200, 200, 403, 401];
const ADMINS: Statuses = admins_only(200);

const fn admins_only(status: u16) -> Statuses {
    [403, 403, status, 403, 401]
}

/// No login stands in for a key. The `api` tests try one key on what another owns.
const KEYS: Statuses = [401; 5];

const fn owner_only(status: u16) -> Statuses {
    [status, 404, 404, 403, 401]
}

/// `METHOD PATH[?QUERY] [JSON BODY]`, with the path as the router spells it. [`fill`] replaces each `{name}`.
const ROUTES: &[(&str, Statuses)] = &[
    ("GET /", PUBLIC),
    ("GET /frame?origin=https://wiki.example.com", PUBLIC),
    ("GET /admin", PUBLIC),
    ("GET /test", PUBLIC),
    ("GET /test-embedded", PUBLIC),
    ("GET /widget.js", PUBLIC),
    ("GET /chat-bridge.d.ts", PUBLIC),
    ("GET /assets/{*path}", PUBLIC),
    ("GET /health", PUBLIC),
    ("GET /ws", [101, 101, 101, 403, 401]),
    ("POST /api/session", SIGNED_IN),
    ("GET /api/audit", ADMINS),
    ("GET /api/feedback", ADMINS),
    ("GET /metrics", ADMINS),
    (r#"POST /api/admin/link {"key": ""}"#, [403; 5]),
    ("GET /api/admin/status", ADMINS),
    ("GET /api/admin/usage", ADMINS),
    ("GET /api/admin/audit", ADMINS),
    ("GET /api/admin/feedback", ADMINS),
    (r#"POST /api/admin/stop {"conversation": "{conversation}", "turn": {turn}}"#, admins_only(204)),
    (r#"POST /api/admin/decide {"approval": "settled", "decision": "allow"}"#, admins_only(404)),
    (r#"POST /api/admin/export {"person": "user:stranger"}"#, admins_only(404)),
    (r#"POST /api/admin/erase {"person": "user:owner"}"#, admins_only(200)),
    ("GET /api/conversations?q=heron", SIGNED_IN),
    (r#"PATCH /api/conversations/{conversation} {"title": "Birds"}"#, owner_only(204)),
    ("DELETE /api/conversations/{conversation}", owner_only(204)),
    ("GET /api/conversations/{conversation}/export", owner_only(200)),
    ("GET /api/files?conversation={conversation}", SIGNED_IN),
    (r#"POST /api/files {"name": "notes.txt", "size": 5}"#, SIGNED_IN),
    ("GET /api/files/{id}", owner_only(200)),
    ("PUT /api/files/{id}?offset=0 heron", owner_only(200)),
    ("DELETE /api/files/{id}", owner_only(204)),
    ("GET /api/openapi.json", KEYS),
    ("GET /api/agents", KEYS),
    ("POST /api/diagnose", KEYS),
    ("GET /api/approvals", KEYS),
    ("POST /api/approvals/{approval}", KEYS),
    ("POST /api/ask", KEYS),
    ("POST /api/conversations", KEYS),
    ("GET /api/conversations/{conversation}", KEYS),
    ("POST /api/conversations/{conversation}/cancel", KEYS),
    ("GET /api/conversations/{conversation}/turns/{turn}", KEYS),
    ("GET /api/conversations/{conversation}/turns/{turn}/events", KEYS),
    ("GET /api/tasks", KEYS),
    ("POST /api/tasks", KEYS),
    ("GET /api/tasks/{task}", KEYS),
    ("DELETE /api/tasks/{task}", KEYS),
    ("POST /api/tasks/{task}/cancel", KEYS),
    ("GET /v1/models", KEYS),
    ("GET /v1/models/{*model}", KEYS),
    ("POST /v1/chat/completions", KEYS),
];

/// A frame, the `approvals` setting, for whom the frame reaches the owner's conversation, and how that shows.
type Frame = (&'static str, &'static str, &'static [Who], fn(&Effect) -> bool);

/// Each follows an `open` of the owner's conversation, where `{turn}` waits for `{approval}`.
const FRAMES: &[Frame] = &[
    (r#"{"type": "open", "conversation": "{conversation}"}"#, "admins", &[Owner], |it| it.replies.contains(PRIVATE)),
    (r#"{"type": "older", "before": {turn}}"#, "admins", &[Owner], |it| it.replies.contains(r#""older""#)),
    (r#"{"type": "message", "text": "egret"}"#, "admins", &[Owner], |it| it.owner.questions().contains(&"egret")),
    (r#"{"type": "stop", "turn": {turn}}"#, "admins", &[Owner], |it| it.turn.outcome() == Outcome::Stopped),
    (r#"{"type": "decide", "approval": "{approval}", "decision": "allow"}"#, "admins", &[Admin], Effect::is_allowed),
    (r#"{"type": "decide", "approval": "{approval}", "decision": "allow"}"#, "ask", &[Owner], Effect::is_allowed),
    (r#"{"type": "rate", "turn": 1, "rating": "up", "comment": ""}"#, "ask", &[Owner], |it| {
        it.replies.contains("rated")
    }),
    (r#"{"type": "choose", "model": "large"}"#, "ask", &[Owner], |it| it.owner.choice.model.is_some()),
    (r#"{"type": "fill", "turn": {turn}, "part": 0}"#, "ask", &[Owner], |it| {
        it.turn.parts.iter().any(|(_, part)| matches!(part, Part::Form(form) if form.state == FormState::Declined))
    }),
    // These three act on the sender's own list or tab, and name nobody else's.
    (r#"{"type": "watch_history"}"#, "ask", &[], Effect::is_changed),
    (r#"{"type": "page_tools", "tab": "t", "tools": []}"#, "ask", &[], Effect::is_changed),
    (r#"{"type": "page_result", "result": {"id": "1", "text": "", "failed": false}}"#, "ask", &[], Effect::is_changed),
];

/// Aims a row at what the owner has.
async fn fill(row: &str, bridge: &TestBridge, owner: &Visitor) -> String {
    let page = bridge.request(Method::GET, "/").send().await.unwrap().text().await.unwrap();
    let asset = page.split('"').find_map(|value| value.strip_prefix("assets/")).unwrap();
    let (conversation, turn) = (&owner.conversation.as_ref().unwrap().0, owner.transcript.turns.last().unwrap());
    let values = [
        ("/assets/{*path}", format!("/assets/{asset}")),
        ("{conversation}", conversation.clone()),
        ("{id}", upload(bridge.address, &Owner.headers(), "heron.txt", PRIVATE.as_bytes()).await.unwrap().id.0),
        ("{turn}", json!(turn.id).to_string()),
        ("{approval}", turn.approvals().first().map_or("none".into(), |card| card.id.0.clone())),
    ];
    values.iter().fold(row.to_owned(), |row, (name, value)| row.replace(name, value))
}

/// What the owner wrote.
const PRIVATE: &str = "heron";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Who {
    Owner,
    Other,
    Admin,
    Unlisted,
    Nobody,
}

const EVERYONE: [Who; 5] = [Owner, Other, Admin, Unlisted, Nobody];

impl Who {
    fn headers(self) -> Vec<(&'static str, &'static str)> {
        let user = match self {
            Owner => "owner",
            Other => "other",
            Admin => "admin",
            Unlisted => "unlisted",
            // Claims a name without the proxy's proof.
            Nobody => return vec![("remote-user", "admin")],
        };
        vec![PROOF, ("remote-user", user)]
    }
}

async fn start(approvals: &str) -> TestBridge {
    let settings = json!({"allowedUsers": ["owner", "other"], "admins": ["admin"], "approvals": approvals,
        "apiKeys": {"ci": "a-key-that-nobody-in-these-tests-sends"},
        "web": {"publicUrl": "https://chat.example.com/kept", "allowedOrigins": ["https://wiki.example.com"]}});
    let setup = behind_proxy();
    let agent =
        json!({"args": [setup.agent.address, Trait::Resume, Trait::Delete, Trait::ModelOption], "models": ["large"]});
    setup.config(json!({"acp": agent})).config(settings).start().await
}

async fn new_conversation(bridge: &TestBridge) -> Visitor {
    let mut owner = device(bridge, "owner").await;
    owner.opens(None, true, None).await;
    owner
}

/// Method, path with query, and body.
fn parts(row: &str) -> (&str, &str, &str) {
    let (method, rest) = row.split_once(' ').unwrap();
    let (path, body) = rest.split_once(' ').unwrap_or((rest, ""));
    (method, path, body)
}

fn route_of(row: &str) -> &str {
    parts(row).1.split('?').next().unwrap()
}

/// The first argument of each call in the server's source that adds a route.
fn routes_in(path: &Path) -> BTreeSet<String> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| routes_in(&entry.unwrap().path())).collect();
    }
    let source = fs::read_to_string(path).unwrap();
    let methods = ["route", "route_service", "nest", "nest_service", "fallback", "fallback_service"];
    let calls = methods.iter().filter(|_| source.contains("axum")).map(|method| format!(".{method}("));
    let arguments = calls.flat_map(|call| source.split(&call).skip(1).collect::<Vec<_>>());
    arguments.map(|rest| rest.split([',', ')']).next().unwrap().trim().trim_matches('"').to_owned()).collect()
}

#[test]
fn the_tables_hold_every_route_and_frame() {
    // These three serve the same routes again under the path of `web.publicUrl`, where the table is walked too.
    let under_prefix = ["&folder", "prefix", "kept.route(prefix"];
    // It has a loopback port of its own, and `page_tools` tries its secrets.
    let for_agents = "/mcp";
    let listed =
        ROUTES.iter().map(|(row, _)| route_of(row)).chain(under_prefix).chain([for_agents]).map(String::from).collect();
    let served = routes_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../server/src"));
    let unmatched: Vec<_> = served.symmetric_difference(&listed).collect();
    assert!(unmatched.is_empty(), "ROUTES and the router differ in {unmatched:?}");

    // Serde answers an unknown type with: unknown variant `?`, expected one of `open`, `message`, …
    let complaint = serde_json::from_value::<ClientFrame>(json!({"type": "?"})).unwrap_err().to_string();
    let types: BTreeSet<_> = complaint.split('`').skip(3).step_by(2).collect();
    let listed = FRAMES.iter().map(|(frame, ..)| frame.split('"').nth(3).unwrap()).collect();
    assert_eq!(types, listed, "FRAMES and ClientFrame differ");
}

#[tokio::test]
async fn every_route_answers_each_person_as_the_table_says() {
    let bridge = start("admins").await;
    for (prefix, (row, statuses)) in ROUTES.iter().flat_map(|row| [("", row), ("/kept", row)]) {
        let mut owner = new_conversation(&bridge).await;
        owner.asks(PRIVATE).await;
        let filled = fill(row, &bridge, &owner).await;
        let (method, path, body) = parts(&filled);
        let path = format!("{prefix}{path}");

        // Not even a site that may embed the chat can use someone's login itself.
        for (who, origin) in [(Owner, "https://wiki.example.com"), (Owner, "null"), (Admin, "https://example.org")] {
            let headers = [who.headers(), vec![("origin", origin)]].concat();
            let expected = if *statuses == PUBLIC && method == "GET" { 200 } else { 403 };
            assert_eq!(answer(&bridge, method, &path, body, &headers).await.0, expected, "{row} from {origin}");
        }
        for other in ["GET", "POST", "PUT", "PATCH", "DELETE"] {
            if !ROUTES.iter().any(|(it, _)| (parts(it).0, route_of(it)) == (other, route_of(row))) {
                assert_eq!(answer(&bridge, other, &path, "", &Owner.headers()).await.0, 405, "{other} {path}: no row");
            }
        }
        // The owner goes last, since the request may remove what it names.
        for (who, expected) in EVERYONE.into_iter().zip(statuses).rev() {
            let (status, text) = answer(&bridge, method, &path, body, &who.headers()).await;
            assert_eq!(status, *expected, "{method} {path} as {who:?}: {text:.300}");
            assert!(who == Owner || !text.contains(PRIVATE), "{row} told {who:?}: {text}");
        }
    }
}

#[tokio::test]
async fn a_wrong_path_method_or_query_is_refused_with_a_code() {
    let bridge = start("admins").await;
    let mistakes = [
        ("PUT /api/files/x?offset=z", 400, "/code", "BAD_FRAME"),
        ("GET /api/files", 400, "/code", "BAD_FRAME"),
        ("DELETE /api/conversations/%FF", 400, "/code", "BAD_FRAME"),
        ("GET /api/nope", 404, "/code", "NOT_FOUND"),
        ("GET /api/ask", 405, "/code", "BAD_FRAME"),
        ("POST /v1/responses", 404, "/error/code", "NOT_FOUND"),
        ("GET /v1/chat/completions", 405, "/error/code", "BAD_FRAME"),
    ];
    for prefix in ["", "/kept"] {
        for (row, status, field, code) in mistakes {
            let (method, path, _) = parts(row);
            let (got, text) = answer(&bridge, method, &format!("{prefix}{path}"), "", &Owner.headers()).await;
            let body: Value = serde_json::from_str(&text).unwrap_or_default();
            assert_eq!((got, body.pointer(field)), (status, Some(&json!(code))), "{row} under {prefix:?}: {text}");
        }
        let reply = bridge.request(Method::GET, &format!("{prefix}/api/ask")).send().await.unwrap();
        assert_eq!(reply.headers()["allow"], "POST");
    }
}

/// The status and the body. Any page must carry the strict policy.
async fn answer(
    bridge: &TestBridge,
    method: &str,
    path: &str,
    body: &str,
    headers: &[(&'static str, &str)],
) -> (u16, String) {
    if method == "GET" && path.ends_with("/ws") {
        return visitor::connect_to(bridge.address, path, headers).await.err().unwrap_or((101, String::new()));
    }
    let request = bridge.request(method.parse().unwrap(), path).header("content-type", "application/json");
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let reply = request.body(body.to_owned()).send().await.unwrap();
    let header = |name| reply.headers().get(name).map_or("", |value| value.to_str().unwrap());
    if header("content-type").starts_with("text/html") {
        let policy = header("content-security-policy");
        let framed_by = if path.ends_with("/admin") { "'none'" } else { "'self' https://wiki.example.com" };
        for part in ["default-src 'none'", "base-uri 'none'", &format!("frame-ancestors {framed_by}")] {
            assert_has(policy, part);
        }
        assert_lacks(policy, "'unsafe-");
    }
    (reply.status().as_u16(), reply.text().await.unwrap())
}

/// What came of a frame, once the owner's conversation is at rest.
struct Effect {
    /// What the sender got for it.
    replies: String,
    owner: Visitor,
    /// The one that waited for the approval.
    turn: Turn,
}

impl Effect {
    fn is_changed(&self) -> bool {
        self.is_allowed() || self.owner.questions() != ["first", PRIVATE, "last"]
    }

    fn is_allowed(&self) -> bool {
        self.turn.approvals()[0].state == ApprovalState::Allowed
    }
}

#[tokio::test]
async fn every_frame_reaches_a_conversation_only_for_those_whom_the_table_names() {
    let options = ["allow_once", "reject_once"].map(|kind| json!({"optionId": kind, "name": kind, "kind": kind}));
    let request =
        json!({"toolCall": {"toolCallId": "t", "kind": "execute", "rawInput": {"command": "ls"}}, "options": options});
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    let form = json!({"mode": "form", "message": "Who?", "requestedSchema": schema});
    for (frame, approvals, entitled, has_reached) in FRAMES {
        let bridge = start(approvals).await;
        // The form is sent without waiting for its answer, so that it and the approval are open together.
        let steps = script().notify("elicitation/create", form.clone());
        bridge.agent.on(PRIVATE, steps.request("session/request_permission", request.clone()));
        for who in EVERYONE {
            let mut owner = new_conversation(&bridge).await;
            owner.asks("first").await;
            let turn = owner.sends(PRIVATE).await;
            let card = owner.sees_card(turn).await;

            let open = json!({"type": "open", "conversation": owner.conversation}).to_string();
            let [opened, replies] = exchange(&bridge, who, [open, fill(frame, &bridge, &owner).await]).await;
            assert!(who == Owner || !(opened + &replies).contains(PRIVATE), "{frame} told {who:?}: {replies}");

            // Ends the turn, unless the frame has.
            let deny = json!({"type": "decide", "approval": card.id, "decision": "deny"}).to_string();
            exchange(&bridge, if *approvals == "ask" { Owner } else { Admin }, [deny]).await;
            let turn = owner.sees_end(turn).await;
            owner.asks("last").await;
            let reached = has_reached(&Effect { replies, owner, turn });
            assert_eq!(reached, entitled.contains(&who), "{frame} as {who:?} with approvals {approvals}");
        }
    }
}

/// What comes back for each frame on one new socket. Nothing, if the socket is refused.
async fn exchange<const N: usize>(bridge: &TestBridge, who: Who, frames: [String; N]) -> [String; N] {
    let mut replies = [const { String::new() }; N];
    let Ok(socket) = visitor::connect(bridge.address, &who.headers()).await else { return replies };
    let mut client = Visitor::on(socket);
    for (frame, reply) in frames.into_iter().zip(&mut replies) {
        client.send_raw(frame).await;
        // Frames take effect in order, so the complaint about this one shows that the other has.
        client.send_raw(json!({"type": "that-was-all"}).to_string()).await;
        while !reply.contains("that-was-all") {
            within("a reply", client.read()).await.unwrap();
            reply.extend(client.frames.drain(..));
        }
    }
    replies
}
