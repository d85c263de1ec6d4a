//! Identity in plain headers.

use super::*;

#[tokio::test]
async fn each_preset_reads_its_own_headers_and_no_others() {
    let forwarded = ["X-Forwarded-User", "X-Forwarded-Email", "X-Forwarded-Preferred-Username", "X-Forwarded-Groups"];
    let auth_request =
        ["X-Auth-Request-User", "X-Auth-Request-Email", "X-Auth-Request-Preferred-Username", "X-Auth-Request-Groups"];
    let authentik = ["X-authentik-username", "X-authentik-email", "X-authentik-name", "X-authentik-groups"];
    let custom = json!({"proxy": "header", "userHeader": "U", "emailHeader": "E", "nameHeader": "N",
        "groupsHeader": "G", "groupsSeparator": ";"});
    let presets = [
        (json!({"proxy": "oauth2-proxy"}), forwarded, "staff,ops"),
        (json!({"proxy": "oauth2-proxy", "userHeader": "X-Auth-Request-User"}), auth_request, "staff,ops"),
        (json!({"proxy": "authelia"}), ["Remote-User", "Remote-Email", "Remote-Name", "Remote-Groups"], "staff, ops"),
        (json!({"proxy": "authentik"}), authentik, "staff|ops"),
        (custom, ["U", "E", "N", "G"], "cn=staff,ou=x;ops"),
    ];
    for (identity, [user, email, name, group], groups) in &presets {
        let settings = json!({"identity": identity, "allowedUsers": ["*@example.com"], "admins": ["group:ops"]});
        let bridge = behind_proxy().config(settings).start().await;
        let member = [PROOF, (user, "u1"), (email, "u1@example.com"), (name, "Zoë 山田")];
        let person = session(&bridge, &member).await.unwrap();
        assert_eq!((person.name.as_str(), person.admin), ("Zoë 山田", false));
        assert!(session(&bridge, &[PROOF, (user, "u2"), (group, groups)]).await.unwrap().admin);

        for (_, [other_user, _, _, other_group], _) in presets.iter().filter(|other| other.1[0] != *user) {
            assert_has(&signed_out(&bridge, &[PROOF, (other_user, "u1")]).await, &user.to_lowercase());
            let claims = [&member[..], &[(other_user, "u2"), (other_group, "ops")]].concat();
            assert_eq!(session(&bridge, &claims).await.unwrap(), person);
        }
    }
}

#[tokio::test]
async fn headers_count_only_with_the_secret_even_from_loopback() {
    let bridge = behind_proxy().start().await;
    let (user, longer) = (("remote-user", "u1"), format!("{SECRET}x"));
    assert_has(&signed_out(&bridge, &[user]).await, "X-Proxy-Secret");
    assert_eq!(visitor::connect(bridge.address, &[user]).await.unwrap_err().0, 401);
    for wrong in ["", &SECRET[..SECRET.len() - 1], &longer, &SECRET.to_uppercase()] {
        signed_out(&bridge, &[(PROOF.0, wrong), user]).await;
        assert_eq!(visitor::connect(bridge.address, &[(PROOF.0, wrong), user]).await.unwrap_err().0, 401);
    }
    session(&bridge, &[PROOF, user]).await.unwrap();
    assert_lacks(&(bridge.log() + &bridge.stdout()), &SECRET[..12]);
}

#[tokio::test]
async fn a_missing_empty_repeated_or_garbled_user_is_nobody() {
    let bridge = behind_proxy().config(json!({"admins": ["group:ops", "boss@example.com"]})).start().await;
    signed_out(&bridge, &[PROOF, ("remote-email", "u1@example.com")]).await;
    signed_out(&bridge, &[PROOF, ("remote-user", "")]).await;
    signed_out(&bridge, &[PROOF, ("remote-user", "u1"), ("remote-user", "u2")]).await;
    signed_out(&bridge, &[(PROOF.0, SECRET.as_bytes()), ("remote-user", b"Zo\xeb")]).await;
    for (name, claimed) in [("remote-groups", "ops"), ("remote-email", "boss@example.com")] {
        let twice = [PROOF, ("remote-user", "u1"), (name, claimed), (name, "staff@example.com")];
        assert!(!session(&bridge, &twice).await.unwrap().admin);
    }
}

#[tokio::test]
async fn names_arrive_in_any_script_and_a_bad_one_blocks_nobody() {
    let bridge = behind_proxy().start().await;
    let long = "山".repeat(500);
    for (sent, shown) in [
        ("Zoë 山田".as_bytes(), "Zoë 山田"),
        (b"Zo%C3%AB%20%E5%B1%B1%E7%94%B0", "Zoë 山田"),
        (b"100% A+B", "100% A+B"),
        (b"two%0Alines%E2%80%AE", "twolines"),
        (long.as_bytes(), &long[..300]),
        (b"Zo\xeb", "山田"),
        (b"%FF", "山田"),
        (b"%00", "山田"),
        (b"", "山田"),
    ] {
        let headers = [(PROOF.0, SECRET.as_bytes()), ("remote-user", "山田".as_bytes()), ("remote-name", sent)];
        assert_eq!(session(&bridge, &headers).await.unwrap().name, shown);
    }

    let tailscale = json!({"identity": {"proxy": "tailscale"}, "allowedUsers": ["*@example.com"]});
    let bridge = behind_proxy().config(tailscale).start().await;
    for (sent, shown) in [("=?utf-8?q?Zo=C3=AB_?= =?utf-8?b?5bGx55Sw?=", "Zoë 山田"), ("A B", "A B"), ("=?x", "=?x")]
    {
        let headers =
            [PROOF, ("tailscale-user-login", "=?utf-8?q?zo=C3=AB@example.com?="), ("tailscale-user-name", sent)];
        assert_eq!(session(&bridge, &headers).await.unwrap().name, shown);
    }
}

#[tokio::test]
async fn an_id_is_percent_decoded_only_when_the_admin_says_so() {
    for percent_encoded in [false, true] {
        let settings = json!({"identity": {"percentEncoded": percent_encoded}, "admins": ["zoë", "group:a,b"]});
        let bridge = behind_proxy().config(settings).start().await;
        for (user, groups) in [("zo%C3%AB", ""), ("u1", "staff,a%2Cb")] {
            let person = session(&bridge, &[PROOF, ("remote-user", user), ("remote-groups", groups)]).await;
            assert_eq!(person.unwrap().admin, percent_encoded);
        }
    }
}

#[tokio::test]
async fn a_person_finds_their_conversation_on_every_device_and_nobody_else_does() {
    let mut bridge = behind_proxy().start().await;
    device(&bridge, "u1").await.asks("heron").await;
    bridge.restart().await;
    let renamed = [PROOF, ("remote-user", "u1"), ("remote-email", "new@example.com"), ("remote-name", "New")];
    let mut phone = Visitor::with_headers(bridge.address, &renamed).await;
    phone.opens(None, false, None).await;
    assert_eq!(phone.questions(), ["heron"]);
    assert_has(&phone.frames[0], &session(&bridge, &renamed).await.unwrap().key);
    for other in ["u2", "U1", "u1/../u1"] {
        device(&bridge, other).await.was_never_sent("heron");
    }
}

#[tokio::test]
async fn an_anonymous_visitors_cookie_or_token_counts_for_nothing() {
    let mut bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("heron").await;
    bridge.merge("chat-bridge.json", json!({"identity": {"proxy": "authelia", "secret": SECRET}}));
    bridge.restart().await;

    let token = visitor.token.unwrap();
    let (cookie, offer) = (format!("chat_bridge_visitor={token}"), format!("{SUBPROTOCOL}, {token}"));
    let held = [PROOF, ("cookie", &cookie), (TOKEN_HEADER, &token), ("sec-websocket-protocol", &offer)];
    signed_out(&bridge, &held).await;
    assert_eq!(visitor::connect(bridge.address, &held).await.unwrap_err().0, 401);
    let mut person = Visitor::with_headers(bridge.address, &[&held[..], &[("remote-user", "u1")]].concat()).await;
    person.opens(None, false, None).await;
    person.was_never_sent("heron");

    let request = bridge.request(Method::POST, "/api/session").header(PROOF.0, SECRET).header("remote-user", "u1");
    let reply = request.send().await.unwrap();
    assert_eq!(reply.headers().get("set-cookie"), None);
    assert_eq!(reply.json::<Welcome>().await.unwrap().token, None);
}

#[tokio::test]
async fn a_socket_is_sent_back_through_the_proxy_and_the_answer_goes_on() {
    let bridge = behind_proxy().config(json!({"identity": {"recheckSeconds": 2}})).start().await;
    bridge.agent.on("heron", script().say("Half").wait("rest").say(" and whole"));
    let mut tab = device(&bridge, "u1").await;
    let turn = tab.sends("heron").await;
    tab.is_disconnected().await;
    bridge.agent.prompt("heron").await;
    bridge.agent.release("rest");
    assert_eq!(device(&bridge, "u1").await.sees_end(turn).await.answer(), "Half and whole");
}

#[tokio::test]
async fn a_sub_path_works_stripped_or_kept_and_gains_its_final_slash() {
    for prefix in ["/tools/chat", "/api", "/:chat"] {
        let settings = json!({"web": {"publicUrl": format!("https://example.com{prefix}/")}});
        let bridge = behind_proxy().config(settings).start().await;
        for base in ["", prefix] {
            for path in ["/", "/widget.js", "/health"] {
                let reply = bridge.request(Method::GET, &format!("{base}{path}")).send().await.unwrap();
                assert_eq!(reply.status(), 200, "{base}{path}");
            }
            let ws = format!("{base}/ws");
            let person = [PROOF, ("remote-user", "u1"), ("origin", "https://example.com")];
            visitor::connect_to(bridge.address, &ws, &person).await.unwrap();
            assert_eq!(visitor::connect_to(bridge.address, &ws, &[]).await.unwrap_err().0, 401);
            let foreign = [PROOF, ("remote-user", "u1"), ("origin", "https://example.org")];
            assert_eq!(visitor::connect_to(bridge.address, &ws, &foreign).await.unwrap_err().0, 403);
        }
        let page = bridge.request(Method::GET, &format!("{prefix}?a=b")).send().await.unwrap();
        assert_eq!(page.url().as_str(), bridge.url(&format!("{prefix}/?a=b")));
        assert_eq!(page.status(), 200);
    }
}
