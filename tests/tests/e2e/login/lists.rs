//! `allowedUsers` and `admins`.

use super::*;

#[tokio::test]
async fn entries_match_in_any_letter_case_and_nothing_that_only_resembles_them() {
    let allowed = ["Zoë", "kiosk", "Guest@Partner.example", "*@Example.com", "group:Équipe"];
    let bridge = behind_proxy().config(json!({"allowedUsers": allowed, "admins": ["root"]})).start().await;
    for (user, email, groups, gets_in) in [
        ("ZOË", "", "", true),
        ("KIOSK", "", "", true),
        ("u1", "guest@partner.EXAMPLE", "", true),
        ("u1", "anyone@example.COM", "", true),
        ("anyone@example.com", "", "", true),
        ("u1", "", "staff,éQUIPE", true),
        ("Root", "", "", true),
        ("\u{212a}iosk", "", "", false),
        ("k\u{131}osk", "", "", false),
        ("u1", "kiosk", "kiosk", false),
        ("group:équipe", "", "", false),
        ("u1", "", "équipe 2,équip", false),
        ("u1", "other@partner.example", "", false),
        ("u1", "a@sub.example.com", "", false),
        ("u1", "a@notexample.com", "", false),
        ("u1", "a@example.com.example.org", "", false),
        ("u1", "a@example.com@example.org", "", false),
        ("u1", "a@example.org,b@example.com", "", false),
        ("u1", "@example.com", "", false),
        ("a@example.com", "a@example.org", "", false),
    ] {
        let headers =
            [PROOF, ("remote-user", user), ("remote-email", email), ("remote-groups", groups), ("remote-name", "root")];
        let admitted = session(&bridge, &headers).await.map(|person| person.admin).map_err(|(status, _)| status);
        assert_eq!(admitted, if gets_in { Ok(user == "Root") } else { Err(403) }, "{user} {email} {groups}");
    }
}

#[tokio::test]
async fn someone_who_is_not_listed_never_reaches_the_agent_and_is_told_whom_to_ask() {
    for (settings, contact) in [
        (json!({"admins": ["root", "it@example.com", "group:ops"]}), Some("it@example.com")),
        (json!({"admins": ["it@example.com"], "contact": "the help desk"}), Some("the help desk")),
        (json!({"allowedUsers": []}), None),
    ] {
        let bridge = behind_proxy().config(json!({"allowedUsers": ["u1"]})).config(settings).start().await;
        let (stranger, heard) = ([PROOF, ("remote-user", "u2")], bridge.agent.calls("session/new").len());
        let (status, denial) = session(&bridge, &stranger).await.unwrap_err();
        assert_eq!((status, denial.code, denial.contact.as_deref()), (403, Refusal::NotAllowed, contact));
        assert_has(&denial.message, &format!("Ask {} for access", contact.unwrap_or("your administrator")));
        assert_eq!(visitor::connect(bridge.address, &stranger).await.unwrap_err().0, 403);
        assert_eq!(bridge.health().await.1["sessions"], 0);
        assert_eq!(bridge.agent.calls("session/new").len(), heard);
        bridge.logs("NOT_ALLOWED").await;
    }
}
