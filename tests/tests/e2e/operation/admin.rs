//! The admin link, and what the admin page is told.

use super::*;

async fn redeem(visitor: &Visitor, key: &str) -> reqwest::Response {
    visitor.request(Method::POST, "/api/admin/link").json(&json!({"key": key})).send().await.unwrap()
}

async fn status_with(bridge: &TestBridge, header: &str, value: &str) -> u16 {
    bridge.request(Method::GET, "/api/admin/status").header(header, value).send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn the_link_makes_one_visitor_an_admin_on_the_socket_too_until_a_restart() {
    let mut bridge = Setup::scripted().config(json!({"approvals": "admins"})).start().await;
    let (mut admin, mut colleague) = (bridge.visitor().await, bridge.visitor().await);
    admin.asks("Mine").await;
    let key = link_key(&bridge, 1).await;
    for wrong in ["", &key[1..], &"0".repeat(key.len())] {
        assert_eq!(redeem(&colleague, wrong).await.status(), 403);
    }
    let reply = redeem(&admin, &key).await;
    let cookie = reply.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
    let token = reply.json::<Value>().await.unwrap()["token"].as_str().unwrap().to_owned();
    assert_eq!(redeem(&colleague, &key).await.status(), 403, "a link works once");
    assert_ne!(link_key(&bridge, 2).await, key);

    assert_eq!(status_with(&bridge, TOKEN_HEADER, &token).await, 200);
    // A browser sends its cookies to every port of the host, an agent's too.
    assert_eq!(status_with(&bridge, "cookie", &cookie).await, 403);
    let proof = token.split_once('.').unwrap().1;
    assert_eq!(
        status_with(&bridge, TOKEN_HEADER, &format!("{}.{proof}", colleague.token.as_ref().unwrap())).await,
        403
    );
    for secret in [&key, proof] {
        assert_eq!(files::holding(&bridge.home(), secret), [] as [std::path::PathBuf; 0]);
        assert!(bridge.agent.processes().iter().flat_map(|it| it.env.values()).all(|value| !value.contains(secret)));
        assert_lacks(&bridge.log(), secret);
    }

    admin.token = Some(token.clone());
    admin.reloads().await;
    bridge.agent.on("Go", script().asks_to_run("make"));
    let turn = colleague.sends("Go").await;
    let card = colleague.sees_card(turn).await;
    colleague.decides(&card, Decision::Allow).await;
    assert_eq!(colleague.is_refused().await.0, Refusal::NotAllowed);
    admin.awaits("the list", |_, it| matches!(it, ServerFrame::Approvals { waiting } if waiting.len() == 1)).await;
    admin.decides(&card, Decision::Allow).await;
    assert_eq!(colleague.sees_end(turn).await.approvals()[0].state, ApprovalState::Allowed);

    bridge.restart().await;
    assert_eq!(status_with(&bridge, TOKEN_HEADER, &token).await, 403);
    admin.reloads().await;
    assert_eq!(admin.questions(), ["Mine"]);
}

#[tokio::test]
async fn behind_a_login_there_is_no_link() {
    let bridge =
        with_admin().config(json!({"identity": {"proxy": "authelia", "secret": "0123456789abcdef"}})).start().await;
    assert_eq!(post(&bridge, "link", json!({"key": ""})).await.status(), 403);
    assert_lacks(&bridge.stdout(), "/admin#");
}

#[tokio::test]
async fn an_admin_sees_turns_use_and_records_but_no_message_and_can_stop_a_turn() {
    let bridge = with_admin().config(json!({"limits": {"turnsAtOnce": 1}})).start().await;
    let call = |script: Script, n: usize| {
        script
            .tool(&n.to_string(), "count", "other")
            .tool_runs(&n.to_string(), json!({"n": n, "pad": "x".repeat(n * 150)}))
    };
    bridge.agent.on("Count", (0..30).fold(spends(700), call).say("Done"));
    bridge.agent.on("heron", script().say("Half").wait("never"));
    let (mut ada, mut bob) = (bridge.visitor().await, bridge.visitor().await);
    ada.asks("Count").await;
    ada.clears().await;
    let stuck = ada.sends("heron").await;
    ada.sees("Half").await;
    let next = bob.sends("egret").await;
    bob.sees_turn("a place in line", next, |turn| turn.state == TurnState::InLine(1)).await;

    let status = read(&bridge, "status").await;
    assert_eq!(status["counts"], json!({"running": 1, "waiting": 1, "approvals": 0, "sockets": 2}));
    assert_eq!(status["agents"][0]["status"], "ok");
    assert_lacks(&status.to_string(), "heron");
    assert_eq!(post(&bridge, "stop", status["turns"][0].clone()).await.status(), 204);
    assert_eq!(ada.sees_end(stuck).await.outcome(), Outcome::Stopped);
    assert_eq!(bob.sees_end(next).await.outcome(), Outcome::Finished);

    let usage = read(&bridge, "usage?days=7").await;
    let total =
        |days: &Value, at: usize| days.as_array().unwrap().iter().map(|day| day[at].as_f64().unwrap()).sum::<f64>();
    let adas = &usage["people"][0];
    assert_eq!([total(&usage["days"], 1), total(&adas["days"], 1), total(&adas["days"], 2)], [3.0, 2.0, 700.0]);
    let found = read(&bridge, &format!("usage?q={}", &adas["person"].as_str().unwrap()[9..].to_uppercase())).await;
    assert_eq!(found["people"], json!([adas]));

    let first = read(&bridge, "audit").await;
    let (stop, last) = (&first["rows"][0], &first["rows"][24]);
    assert_eq!(json!([stop["tool"], stop["person"], stop["decidedBy"]]), json!(["stop", adas["person"], "key:ops"]));
    assert!(first["rows"][1]["arguments"].as_str().unwrap().ends_with("x…"));
    let before = format!("audit?time={}&id={}", last["time"].as_str().unwrap(), last["id"].as_str().unwrap());
    let second = read(&bridge, &before).await;
    let numbers = Vec::from_iter(second["rows"].as_array().unwrap().iter().map(|row| &row["arguments"]["n"]));
    assert_eq!(json!([first["more"], second["more"], numbers]), json!([true, false, [5, 4, 3, 2, 1, 0]]));

    for (bad, cause) in [("usage?days=0", "days"), ("usage?days=many", "days"), ("audit?time=soon", "soon")] {
        let reply =
            bridge.request(Method::GET, &format!("/api/admin/{bad}")).bearer_auth(ADMIN_KEY).send().await.unwrap();
        assert_eq!(reply.status(), 400);
        assert_has(&reply.json::<Denial>().await.unwrap().message, cause);
    }
}
