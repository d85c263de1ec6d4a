//! Headless Chromium, driven as a person would use it.

use crate::wait::{DEADLINE, found};
use fantoccini::{
    Client, ClientBuilder,
    actions::{InputSource, KeyAction, KeyActions},
    elements::Element,
    wd::WindowHandle,
};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use std::{
    fs,
    net::SocketAddr,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    time::Instant,
};
use tempfile::TempDir;
use tokio::sync::{Semaphore, SemaphorePermit};

pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
/// Holds Shift for the rest of the keys.
pub const SHIFT: &str = "\u{e008}";
/// Holds Control for the rest of the keys.
pub const CONTROL: &str = "\u{e009}";

/// Defined for every script. `$` also looks inside the loader's shadow root.
const HELPERS: &str = "const loader = document.querySelector('chat-bridge')?.shadowRoot;
    const $ = (css) => document.querySelector(css) ?? loader?.querySelector(css);
    const $$ = (css) => [...document.querySelectorAll(css)];
    const shown = (css) => !!$(css)?.checkVisibility({ visibilityProperty: true });
    const style = (css) => getComputedStyle($(css));";

/// A browser keeps a core busy, so more at once would only bring deadlines nearer.
static SEATS: Semaphore = Semaphore::const_new(2);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Device {
    #[default]
    Desktop,
    Phone,
    /// A desktop whose owner has blocked cookies, and with them all storage.
    WithoutStorage,
}

/// Dropping it ends the driver and the browser.
pub struct Browser {
    pub client: Client,
    _driver: Driver,
}

struct Driver {
    process: Child,
    scratch: TempDir,
    _seat: SemaphorePermit<'static>,
}

impl Driver {
    /// Gives its address too.
    async fn start() -> (Self, String) {
        let (seat, scratch) = (SEATS.acquire().await.unwrap(), TempDir::with_prefix("chromium-").unwrap());
        // A port of its own choosing may be free on IPv6 and taken on IPv4.
        let port = crate::setup::reserve_port();
        let address = port.local_addr().unwrap();
        let mut command = Command::new("nice");
        // As nice as agents are, or those of other tests would starve. As root, Chromium would undo that.
        if geteuid().is_root() {
            command.args(["setpriv", "--bounding-set=-sys_nice", "--inh-caps=-sys_nice"]);
        }
        command.arg("chromedriver");
        command.arg(format!("--port={}", address.port())).env("TMPDIR", scratch.path()).env("HOME", scratch.path());
        let process = command.process_group(0).stdout(Stdio::null()).spawn();
        let driver = Self { process: process.unwrap(), scratch, _seat: seat };
        found("chromedriver to listen (tests/run installs it)", async || {
            tokio::net::TcpStream::connect(address).await.ok()
        })
        .await;
        (driver, format!("http://{address}"))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        _ = self.process.wait();
    }
}

impl Browser {
    /// The browser can reach `hosts` and nothing else.
    pub async fn start(device: Device, hosts: &[(&str, SocketAddr)]) -> Self {
        let (driver, url) = Driver::start().await;
        let rules: Vec<_> = hosts.iter().map(|(name, address)| format!("MAP {name} {address}")).collect();
        let mut args = vec![
            format!("--host-resolver-rules={}, MAP * ~NOTFOUND", rules.join(", ")),
            format!("--user-data-dir={}", driver.scratch.path().join("profile").display()),
        ];
        let quiet = ["--disable-gpu", "--disable-quic", "--disable-component-update", "--no-proxy-server"];
        args.extend(["--headless", "--window-size=1200,900"].into_iter().chain(quiet).map(String::from));
        args.extend(geteuid().is_root().then(|| "--no-sandbox".into()));

        let mut options = json!({"args": args, "prefs": {"profile.cookie_controls_mode": 1}});
        match device {
            Device::Desktop => {}
            Device::Phone => options["mobileEmulation"] = json!({"deviceMetrics": {"width": 390, "height": 760}}),
            Device::WithoutStorage => options["prefs"]["profile.default_content_setting_values.cookies"] = json!(2),
        }
        let mut builder = ClientBuilder::new(HttpConnector::new());
        // Proxies in tests have self-signed certificates.
        let capabilities = [("goog:chromeOptions".into(), options), ("acceptInsecureCerts".into(), true.into())];
        builder.capabilities(capabilities.into_iter().collect());
        Self { client: builder.connect(&url).await.unwrap(), _driver: driver }
    }

    /// The process group of the driver and the browser.
    pub fn group(&self) -> u32 {
        self._driver.process.id()
    }

    pub async fn visits(&self, url: &str) {
        self.client.goto(url).await.unwrap();
    }

    pub async fn reloads(&self) {
        self.client.refresh().await.unwrap();
    }

    /// Opens `url` in a new tab, and gives the tab that was left.
    pub async fn opens_tab(&self, url: &str) -> WindowHandle {
        let left = self.switches_to(self.client.new_window(true).await.unwrap().handle).await;
        self.visits(url).await;
        left
    }

    /// Gives the tab that was left.
    pub async fn switches_to(&self, tab: WindowHandle) -> WindowHandle {
        let left = self.client.window().await.unwrap();
        self.client.switch_to_window(tab).await.unwrap();
        left
    }

    /// Later steps take place in the loader's frame.
    pub async fn enters_frame(&self) {
        self.element("iframe").await.enter_frame().await.unwrap();
    }

    pub async fn leaves_frame(&self) {
        self.client.enter_parent_frame().await.unwrap();
    }

    /// The value of a JavaScript expression, which may use [`HELPERS`].
    pub async fn eval(&self, expression: &str) -> Value {
        let value = self.client.execute(&format!("{HELPERS} return ({expression})"), Vec::new()).await;
        value.unwrap_or_else(|error| panic!("{expression}: {error}"))
    }

    /// Waits until a JavaScript expression is true. A failure shows what the page said.
    pub async fn until(&self, condition: &str) {
        let (start, probe) = (Instant::now(), format!("{HELPERS} return !!({condition})"));
        found(condition, async || {
            if start.elapsed() > DEADLINE * 3 / 4 {
                panic!("gave up waiting for {condition}; the page says {}", self.eval("document.body.innerText").await);
            }
            // A page that is loading anew fails the script.
            (self.client.execute(&probe, Vec::new()).await.ok()? == true).then_some(())
        })
        .await;
    }

    pub async fn sees(&self, text: &str) {
        self.until(&format!("document.body?.innerText.includes({})", json!(text))).await;
    }

    /// The visible text of each match.
    pub async fn texts(&self, css: &str) -> Vec<String> {
        let texts = format!("$$({}).map((it) => it.innerText.replace(/\\s+/g, ' ').trim())", json!(css));
        serde_json::from_value(self.eval(&texts).await).unwrap()
    }

    /// Waits for an element to be visible and enabled.
    pub async fn element(&self, css: &str) -> Element {
        self.until(&format!("shown({0}) && !$({0}).disabled", json!(css))).await;
        let reference = self.eval(&format!("$({})", json!(css))).await;
        let id = reference.as_object().and_then(|fields| fields.values().next()?.as_str()).unwrap();
        Element::from_element_id(self.client.clone(), id.to_owned().into())
    }

    pub async fn clicks(&self, css: &str) {
        self.element(css).await.click().await.unwrap();
    }

    /// Presses keys wherever the focus is.
    pub async fn presses(&self, keys: &str) {
        let mut actions = KeyActions::new("keyboard".into());
        for value in keys.chars() {
            actions = actions.then(KeyAction::Down { value });
            if !SHIFT.contains(value) && !CONTROL.contains(value) {
                actions = actions.then(KeyAction::Up { value });
            }
        }
        self.client.perform_actions(actions).await.unwrap();
        self.client.release_actions().await.unwrap();
    }

    /// Types into the composer.
    pub async fn types(&self, keys: &str) {
        self.element("textarea").await.send_keys(keys).await.unwrap();
    }

    pub async fn sends(&self, text: &str) {
        self.types(&format!("{text}{ENTER}")).await;
    }

    /// Sends a message and waits for its turn to end.
    pub async fn asks(&self, text: &str) {
        self.sends(text).await;
        self.until(&format!("$$('.question').at(-1)?.textContent === {}", json!(text))).await;
        self.sees_end().await;
    }

    /// Waits until there are turns and all of them have ended.
    pub async fn sees_end(&self) {
        self.until("$('.turn') && $$('.turn').every((turn) => turn.ariaBusy === 'false')").await;
    }

    pub async fn draft(&self) -> Value {
        self.element("textarea").await;
        self.eval("$('textarea').value").await
    }

    /// Waits for a download, and gives its bytes.
    pub async fn downloaded(&self, name: &str) -> Vec<u8> {
        // On plain http, Chromium holds most kinds of file under the second name until the person confirms.
        let paths = [name.to_owned(), format!("{name}.crdownload")]
            .map(|name| self._driver.scratch.path().join("Downloads").join(name));
        found(name, async || paths.iter().flat_map(fs::read).find(|bytes| !bytes.is_empty())).await
    }

    /// Runs axe, in light and in dark. If `SCREENSHOTS` names a folder, both are saved there under `name`.
    pub async fn is_accessible(&self, name: &str) {
        if self.eval("!window.axe").await == true {
            let axe = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../node_modules/axe-core/axe.min.js"));
            self.client.execute(&axe.expect("axe-core is missing: tests/run installs it"), Vec::new()).await.unwrap();
        }
        let mut findings = Vec::new();
        for scheme in ["dark", "light"] {
            self.eval(&format!("document.documentElement.style.colorScheme = '{scheme}'")).await;
            self.until("document.getAnimations().every((it) => it.effect.getTiming().iterations === Infinity)").await;
            if let Some(folder) = std::env::var_os("SCREENSHOTS") {
                let path = std::path::Path::new(&folder).join(format!("{name}-{scheme}.png"));
                fs::write(path, self.client.screenshot().await.unwrap()).unwrap();
            }
            let run = "axe.run({iframes: false, rules: {'target-size': {enabled: true}}}).then(({violations}) =>
                violations.flatMap(({id, nodes}) => nodes.map((node) => `${id} ${node.target}: ${node.failureSummary}`)))";
            findings.extend(self.eval(run).await.as_array().unwrap().iter().map(|it| format!("{scheme}: {it}")));
        }
        assert!(findings.is_empty(), "{name}: {findings:#?}");
    }

    /// Lets the page draw twice, after which it has seen every scroll and resize.
    pub async fn settles(&self) {
        self.eval("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))").await;
    }
}
