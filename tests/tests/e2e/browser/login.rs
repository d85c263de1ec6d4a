//! The chat behind a login: real nginx, which takes a cookie's word for who is there.

use crate::prelude::*;
use chat_bridge_tests::{
    browser::{Browser, Device},
    scene::CHAT,
};
use tokio::process::Child;

const SECRET: &str = "a secret of the proxy's own";
const REFUSES: &str = "401";
const REDIRECTS: &str = "302 http://login.test/";

struct Office {
    browser: Browser,
    bridge: TestBridge,
    network: Relay,
    _nginx: Child,
}

impl Office {
    /// `signed_out` is what nginx returns without the cookie.
    async fn start(settings: Value, signed_out: &str) -> Self {
        let identity = json!({"proxy": "authelia", "secret": SECRET});
        let setup = Setup::scripted().config(json!({"web": {"publicUrl": CHAT}, "identity": identity}));
        let (bridge, port) = (setup.config(settings).start().await, setup::reserve_port());
        let (proxy, upstream) = (port.local_addr().unwrap(), bridge.address);
        let site = format!(
            r#"listen {proxy};
            proxy_http_version 1.1;
            proxy_set_header Host $http_host;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
            proxy_set_header X-Proxy-Secret "{SECRET}";
            proxy_set_header Remote-User $cookie_user;
            location ~ ^/(widget\.js|frame|test|assets/.+)$ {{ proxy_pass http://{upstream}; }}
            location / {{
                if ($cookie_user = "") {{ return {signed_out}; }}
                proxy_pass http://{upstream};
            }}"#
        );
        let nginx = crate::nginx::start(&bridge, proxy, &site).await;
        let network = Relay::to(proxy);
        let browser = Browser::start(Device::Desktop, &[("chat.test", network.address)]).await;
        browser.visits(&format!("{CHAT}/test")).await;
        Self { browser, bridge, network, _nginx: nginx }
    }

    /// An empty name signs out. The chat is told nothing.
    async fn signs_in(&self, user: &str) {
        self.browser.eval(&format!("document.cookie = 'user={user}'")).await;
    }

    async fn chat_of(&self, user: &str) -> &Browser {
        self.signs_in(user).await;
        self.browser.visits(CHAT).await;
        self.browser.sees(&format!("Signed in as {user}")).await;
        &self.browser
    }

    async fn shows_nothing_with(&self, word: &str) {
        assert!(!self.browser.eval("document.body.innerText").await.to_string().contains(word));
        assert_eq!(self.browser.eval("shown('textarea') && !!$('textarea').value").await, false);
    }
}

#[tokio::test]
async fn the_bubble_offers_sign_in_and_carries_on_by_itself() {
    for signed_out in [REFUSES, "403", REDIRECTS, "200 '<form>'"] {
        let office = Office::start(json!({}), signed_out).await;
        let browser = &office.browser;
        browser.clicks("button[aria-expanded=false]").await;
        browser.enters_frame().await;
        browser.sees("Sign in to chat").await;
        assert_eq!(browser.eval("$('.gate a[target=_blank]').href").await, format!("{CHAT}/"));
        assert_eq!(browser.eval("[shown('textarea'), shown('[aria-label=Close]')]").await, json!([false, true]));
        office.signs_in("first").await;
        browser.sees("Signed in as first").await;
        browser.asks("Hello").await;
    }
}

#[tokio::test]
async fn someone_who_is_not_allowed_reads_whom_to_ask() {
    let office = Office::start(json!({"allowedUsers": ["first"], "contact": "<help@example.com>"}), REFUSES).await;
    office.signs_in("second").await;
    office.browser.visits(CHAT).await;
    office.browser.sees("Ask <help@example.com> for access.").await;
    office.browser.is_accessible("refused").await;
    assert_eq!(office.browser.eval("shown('textarea') || shown('.gate a')").await, false);
}

#[tokio::test]
async fn a_recheck_is_silent_and_an_ended_login_hides_the_chat_until_the_same_person_is_back() {
    let office = Office::start(json!({"identity": {"recheckSeconds": 2}}), REDIRECTS).await;
    let browser = office.chat_of("first").await;
    browser.asks("heron").await;
    browser.types("half a heron").await;
    let watch = "(window.sockets = 0, window.changes = 0,
        window.WebSocket = new Proxy(WebSocket, { construct: (real, given) => (sockets++, new real(...given)) }),
        new MutationObserver(() => changes++).observe(document.body, { childList: true, subtree: true }))";
    browser.eval(watch).await;
    browser.until("sockets >= 2").await;
    assert_eq!(browser.eval("changes").await, 0);

    office.signs_in("").await;
    browser.sees("Your sign-in has ended").await;
    browser.is_accessible("expired").await;
    office.shows_nothing_with("heron").await;
    office.signs_in("first").await;
    browser.sees("You said: heron").await;
    assert_eq!(browser.draft().await, "half a heron");
}

#[tokio::test]
async fn another_person_gets_nothing_of_the_earlier_one_and_sends_nothing_of_theirs() {
    let office = Office::start(json!({}), REFUSES).await;
    let browser = office.chat_of("first").await;
    // The socket is replaced with no greeting, or with one, or the page is loaded again, or the person comes back to it.
    for (user, way) in [("second", "online"), ("third", "cut"), ("fourth", "reload"), ("fifth", "focus")] {
        browser.asks("heron").await;
        if matches!(way, "cut" | "reload") {
            office.network.freeze();
            browser.sends("unsent heron").await;
            browser.element(".unsent").await;
        }
        browser.types("half a heron").await;
        office.signs_in(user).await;
        match way {
            "cut" => office.network.cut(),
            "reload" => {
                browser.visits("about:blank").await;
                office.network.cut();
                browser.visits(CHAT).await;
            }
            "online" => drop(browser.eval("dispatchEvent(new Event('online')), $('.send').click()").await),
            _ => drop(browser.eval("dispatchEvent(new Event('focus'))").await),
        }
        browser.sees("A different person is signed in now").await;
        browser.sees(&format!("Signed in as {user}")).await;
        office.shows_nothing_with("heron").await;
        assert_eq!(browser.eval("JSON.stringify(sessionStorage).includes('heron')").await, false, "{way}");
    }
    browser.asks("heron").await;
    assert_eq!(office.bridge.agent.messages(), ["heron"; 5]);
}

#[tokio::test]
async fn a_colleague_waits_and_an_admin_decides_from_a_list() {
    let office = Office::start(json!({"approvals": "admins", "admins": ["boss"]}), REFUSES).await;
    office.bridge.agent.on("Go", script().asks_to_run("rm -r old").say("Over"));
    let browser = office.chat_of("first").await;
    browser.sends("Go").await;
    browser.sees("Waiting for an administrator").await;
    assert_eq!(browser.eval("shown('.decisions') || shown('.desk')").await, false);

    office.chat_of("boss").await;
    browser.sees("In a conversation with first").await;
    assert_eq!(browser.texts(".desk .command").await, ["rm -r old"]);
    // The buttons fade in once they are enabled, and have less contrast until then.
    browser.element(".desk .allow").await;
    browser.is_accessible("desk").await;
    browser.clicks(".desk .allow").await;
    browser.until("!shown('.desk')").await;

    office.chat_of("first").await.sees("Over").await;
    assert_eq!(browser.texts(".approval").await, ["Allowed"]);
}
