//! Real nginx, Caddy and oauth2-proxy, running the files in docs/proxies.
//!
//! Only ports, paths, the issuer and secrets are replaced. What else a test needs is in a file that includes them.

use super::{Served, provider, tls::Certificate};
use crate::{
    Setup, TestBridge, Visitor,
    setup::{build_dir, reserve_port},
    visitor::connect_to,
    wait::{DEADLINE, found},
};
use reqwest::{Client, Method, RequestBuilder, Response, Url, header, redirect::Policy};
use rustix::process::geteuid;
use serde_json::Value;
use std::{
    fs::{self, File, Permissions},
    net::SocketAddr,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::Path,
    process::{Child, Command, Stdio},
};
use tempfile::TempDir;
use tokio::net::{TcpSocket, TcpStream};

pub const HOST: &str = "chat.example.com";
pub const SECRET: &str = "a secret of the proxy's own";
const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Front {
    Nginx,
    Caddy,
    Oauth2Proxy,
    /// Runs as another user, on a Unix socket. Its people are `first` and `second`, with the password `open`.
    NginxWithPasswords,
}

/// A proxy's process, which ends when its input closes. That also works where it belongs to another user.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.wait();
    }
}

pub struct Company {
    pub bridge: TestBridge,
    /// Where the proxy takes TLS.
    pub address: SocketAddr,
    pub provider: Served,
    /// The path of the chat, without the final slash.
    pub base: &'static str,
    way_in: Served,
    processes: Vec<Process>,
    folder: TempDir,
    _ports: [TcpSocket; 2],
}

impl Company {
    pub async fn start(front: Front) -> Self {
        Self::start_with(front, "").await
    }

    /// `nginx_defaults` go in nginx's `http` block.
    pub async fn start_with(front: Front, nginx_defaults: &str) -> Self {
        let (setup, provider, certificate) = (Setup::scripted(), provider::start(), Certificate::new(HOST));
        let ports = [reserve_port(), reserve_port()];
        let [address, login] = ports.each_ref().map(|port| port.local_addr().unwrap());
        let folder = TempDir::with_prefix("proxy-").unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        let here = folder.path().to_str().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();

        let replacements = [
            ("127.0.0.1:3420", setup.address.to_string()),
            ("127.0.0.1:4180", login.to_string()),
            ("0.0.0.0:443", address.to_string()),
            ("listen 443", format!("listen {address}")),
            ("https://login.example.com", format!("http://{}", provider.address)),
            ("/etc/ssl/chat", here.into()),
            ("/etc/nginx", here.into()),
            ("/run/chat-bridge", here.into()),
            ("www-data", NOBODY.to_string()),
            ("\"CHANGE_ME\"", format!("{SECRET:?}")),
        ];
        for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/proxies")).unwrap().flatten() {
            let text = fs::read_to_string(file.path()).unwrap();
            let text = replacements.iter().fold(text, |text, (old, new)| text.replace(old, new));
            write(file.file_name().to_str().unwrap(), &text);
        }
        write("cert.pem", &certificate.pem());
        write("key.pem", &certificate.key_pem());
        write("chat.htpasswd", "first:{PLAIN}open\nsecond:{PLAIN}open\n");
        let has_passwords = front == Front::NginxWithPasswords;
        write(
            "main.conf",
            &nginx_main(if has_passwords { "nginx-password.conf" } else { "nginx.conf" }, nginx_defaults),
        );
        write("main.caddy", &caddy_main(address));

        let settings = folder.path().join(if has_passwords { "chat-bridge-password.json" } else { "chat-bridge.json" });
        let settings = jsonc_parser::parse_to_serde_value(&fs::read_to_string(settings).unwrap(), &Default::default());
        let mut bridge = TestBridge::new(setup.config(settings.unwrap()).env("PROXY_SECRET", SECRET)).await;
        bridge.listen().await;

        let (way_in, base) = (certificate.way_into(address), if has_passwords { "" } else { "/assistant" });
        let mut company =
            Self { bridge, address, provider, base, way_in, processes: Vec::new(), folder, _ports: ports };
        if matches!(front, Front::Nginx | Front::Caddy) {
            company.run("oauth2-proxy --config oauth2-proxy.cfg", false, login).await;
        }
        let command = match front {
            Front::Nginx | Front::NginxWithPasswords => "nginx -e stderr -p . -c main.conf",
            Front::Caddy => "caddy run --adapter caddyfile --config main.caddy",
            Front::Oauth2Proxy => "oauth2-proxy --config oauth2-proxy-alone.cfg --alpha-config oauth2-proxy-alone.yaml",
        };
        company.run(command, has_passwords, address).await;
        company
    }

    async fn run(&mut self, command_line: &str, as_nobody: bool, listens_at: SocketAddr) {
        let mut command = Command::new("env");
        if as_nobody && geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        } else if as_nobody {
            command = Command::new("sudo");
            command.args(["--non-interactive", "--user", &format!("#{NOBODY}"), "env"]);
        }
        let tools = build_dir().with_file_name("tools");
        let path = format!("PATH={}:/usr/sbin:{}", tools.display(), std::env::var("PATH").unwrap());
        let script =
            format!("{{ {command_line} & echo $! >$$.pid; wait; kill $$; }} & read _; kill $(cat $$.pid); wait");
        let log = File::options().create(true).append(true).open(self.folder.path().join("log")).unwrap();
        command
            .args(["-i", &path, &format!("HOME={}", self.folder.path().display()), &format!("PROXY_SECRET={SECRET}")])
            .args(["OAUTH2_PROXY_CLIENT_SECRET=unchecked", "OAUTH2_PROXY_COOKIE_SECRET=0123456789abcdef01234567"])
            .args(["sh", "-c", &script])
            .current_dir(&self.folder)
            .stdin(Stdio::piped())
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        let mut process = Process(command.spawn().expect("running a proxy as another user takes root or sudo"));
        found("the proxy to listen", async || {
            assert_eq!(process.0.try_wait().unwrap(), None, "`{command_line}` ended. Is it installed? See tests/run");
            TcpStream::connect(listens_at).await.ok()
        })
        .await;
        self.processes.push(process);
    }

    /// `path` starts at the root of the site. No redirect is followed.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        client().request(method, format!("http://{}{path}", self.way_in.address)).header(header::HOST, HOST)
    }

    /// Goes through the login as a browser would, starting at the chat's page. Gives the cookies that result.
    pub async fn signs_in(&self, claims: Value) -> String {
        let page = format!("{}/", self.base);
        let mut reply = self.request(Method::GET, &page).send().await.unwrap();
        if location(&reply).host_str() == Some(HOST) {
            reply = self.request(Method::GET, &path_of(&location(&reply))).send().await.unwrap();
        }
        let login = format!("http://{}{}", self.provider.address, path_of(&location(&reply)));
        let signed = client().post(login).form(&[("claims", claims.to_string())]).send().await.unwrap();
        let callback = self.request(Method::GET, &path_of(&location(&signed))).header(header::COOKIE, cookies(&reply));
        let back = callback.send().await.unwrap();
        assert_eq!(location(&back).path(), page);
        cookies(&back)
    }

    /// Connects as the chat's own page does, and opens the person's latest conversation.
    pub async fn connects(&self, headers: &[(&'static str, &str)]) -> Result<Visitor, u16> {
        let origin = format!("https://{HOST}");
        let headers = [&[("host", HOST), ("origin", &origin)], headers].concat();
        let socket = connect_to(self.way_in.address, &format!("{}/ws", self.base), &headers).await;
        let mut visitor = Visitor::on(socket.map_err(|(status, _)| status)?);
        visitor.opens(None, false, None).await;
        Ok(visitor)
    }

    /// Holds the proxy's files and the server's Unix socket.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Company {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- proxies\n{}", fs::read_to_string(self.folder().join("log")).unwrap_or_default());
        }
    }
}

fn nginx_main(site: &str, defaults: &str) -> String {
    let temp = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};"));
    format!(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
        http {{ access_log off; {} {defaults} include {site}; }}",
        temp.join(" ")
    )
}

fn caddy_main(address: SocketAddr) -> String {
    let (host, port) = (address.ip(), address.port());
    let options = format!("admin off\nauto_https off\ngrace_period 1s\ndefault_bind {host}\nhttps_port {port}");
    format!("{{\n{options}\n}}\nimport Caddyfile\n")
}

fn client() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).timeout(DEADLINE).build().unwrap()
}

/// Where a redirect leads.
pub fn location(reply: &Response) -> Url {
    let target = reply.headers().get(header::LOCATION).unwrap_or_else(|| panic!("no redirect: {reply:?}"));
    Url::parse(&format!("https://{HOST}")).unwrap().join(target.to_str().unwrap()).unwrap()
}

fn path_of(url: &Url) -> String {
    format!("{}?{}", url.path(), url.query().unwrap_or_default())
}

fn cookies(reply: &Response) -> String {
    let lines = reply.headers().get_all(header::SET_COOKIE).iter().map(|line| line.to_str().unwrap());
    lines.filter_map(|line| line.split(';').next()).collect::<Vec<_>>().join("; ")
}
