//! Keeps a socket to the server open, whatever the network does. It never gives up.

pub mod api;
pub mod files;
mod session;
mod socket;

use chat_bridge_protocol::{ClientFrame, Denial, HEARTBEAT_SECONDS, Refusal, ServerFrame, Welcome};
use js_sys::{Date, Math};
use leptos::{prelude::*, task::spawn_local};
use socket::{Socket, SocketEvent};
use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

const FIRST_RETRY_MS: u64 = 400;
const LONGEST_RETRY_MS: u64 = 10_000;
/// Two missed heartbeats, and some slack.
const SILENCE_MS: f64 = HEARTBEAT_SECONDS as f64 * 2500.0;
const SILENCE_CHECK: Duration = Duration::from_secs(2);
/// A socket that expires sooner counts as a failure, or a login at its very end would have us connect without pause.
const SHORTEST_LIFE_MS: f64 = 500.0;

pub enum Report {
    /// A new socket is open. It follows no conversation yet.
    Up(Welcome),
    Frame(ServerFrame),
    /// The socket is being replaced as a matter of routine. `Up` or `Down` follows.
    Renewing,
    Down,
    /// Follows `Down` when the cause is not the network.
    Denied(Denial),
}

pub struct Connection {
    report: Box<dyn Fn(Report)>,
    socket: RefCell<Option<Socket>>,
    /// The latest, with the token in use.
    welcome: RefCell<Option<Welcome>>,
    /// Counts attempts, so that the timer or reply of an abandoned one does nothing.
    attempt: Cell<u32>,
    failures: Cell<u32>,
    /// By the wall clock, which unlike timers runs on while a laptop sleeps.
    heard_at: Cell<f64>,
}

impl Connection {
    pub fn start(report: impl Fn(Report) + 'static) -> Rc<Self> {
        let connection = Rc::new(Self {
            report: Box::new(report),
            socket: RefCell::default(),
            welcome: RefCell::default(),
            attempt: Cell::default(),
            failures: Cell::default(),
            heard_at: Cell::default(),
        });
        connection.connect();

        let this = connection.clone();
        set_interval(move || this.check_silence(), SILENCE_CHECK);
        let this = connection.clone();
        // A socket from the earlier network may look open and deliver nothing.
        window_event_listener_untyped("online", move |_| this.replace_socket());
        let this = connection.clone();
        let on_return = move |_| {
            this.check_silence();
            let has_socket = this.socket.borrow().is_some();
            match (document().hidden(), has_socket) {
                (true, _) => {}
                (false, true) => this.check_login(),
                (false, false) => this.connect(),
            }
        };
        window_event_listener_untyped("visibilitychange", on_return.clone());
        // The person may have signed in or out in another window, with this one in sight all along.
        window_event_listener_untyped("focus", on_return);
        connection
    }

    pub fn send(&self, frame: &ClientFrame) {
        if let Some(socket) = &*self.socket.borrow() {
            socket.send(frame);
        }
    }

    /// Drops the socket and tries again after a pause that grows with each failure in a row.
    pub fn retry_later(self: &Rc<Self>) {
        let attempt = self.abandon();
        (self.report)(Report::Down);
        let failures = self.failures.replace(self.failures.get() + 1);
        let longest = (FIRST_RETRY_MS << failures.min(8)).min(LONGEST_RETRY_MS);
        // The jitter keeps every browser from coming back at once after a restart.
        let pause = Duration::from_millis((longest as f64 * (0.5 + Math::random() / 2.0)) as u64);
        let this = self.clone();
        let connect = move || {
            if this.attempt.get() == attempt {
                this.connect();
            }
        };
        set_timeout(connect, pause);
    }

    fn connect(self: &Rc<Self>) {
        let attempt = self.abandon();
        let this = self.clone();
        spawn_local(async move {
            let held = this.welcome.borrow().as_ref().and_then(|welcome| welcome.token.clone());
            match session::greet(held).await {
                _ if this.attempt.get() != attempt => {}
                Ok(welcome) => this.open_socket(welcome),
                Err(denial) => {
                    this.retry_later();
                    denial.into_iter().for_each(|denial| (this.report)(Report::Denied(denial)));
                }
            }
        });
    }

    /// Skips the greeting where it can. The connections that the browser keeps for requests have most likely died
    /// with the socket and would each have to time out, whereas a socket always gets a new one.
    fn replace_socket(self: &Rc<Self>) {
        (self.report)(Report::Down);
        let was_working = self.socket.take().is_some() && self.failures.replace(1) == 0;
        let welcome = self.welcome.borrow().clone();
        match welcome.filter(|_| was_working) {
            Some(welcome) => self.open_socket(welcome),
            None => self.connect(),
        }
    }

    fn open_socket(self: &Rc<Self>, welcome: Welcome) {
        self.welcome.replace(Some(welcome.clone()));
        let token = welcome.token.clone();
        let opened_at = Date::now();
        self.heard_at.set(opened_at);
        let this = self.clone();
        let socket = Socket::connect(token.as_deref(), move |event| {
            this.heard_at.set(Date::now());
            match event {
                SocketEvent::Open => (this.report)(Report::Up(welcome.clone())),
                SocketEvent::Frame(frame) => {
                    if matches!(frame, ServerFrame::Update { .. }) {
                        this.failures.set(0);
                    }
                    (this.report)(Report::Frame(frame));
                }
                SocketEvent::Expired if Date::now() - opened_at > SHORTEST_LIFE_MS => this.renew(),
                SocketEvent::Expired | SocketEvent::Closed => this.retry_later(),
            }
        });
        match socket {
            Ok(socket) => drop(self.socket.replace(Some(socket))),
            Err(_) => self.retry_later(),
        }
    }

    fn renew(self: &Rc<Self>) {
        (self.report)(Report::Renewing);
        self.connect();
    }

    /// An open socket keeps the person it began with, whoever has signed in or out since.
    fn check_login(self: &Rc<Self>) {
        let Some(person) = self.welcome.borrow().as_ref().and_then(|welcome| welcome.person.clone()) else { return };
        let (this, attempt) = (self.clone(), self.attempt.get());
        spawn_local(async move {
            let has_changed = match session::greet(None).await {
                Ok(welcome) => welcome.person != Some(person),
                Err(denial) => denial.is_some_and(|it| matches!(it.code, Refusal::SignedOut | Refusal::NotAllowed)),
            };
            if has_changed && this.attempt.get() == attempt {
                this.renew();
            }
        });
    }

    fn check_silence(self: &Rc<Self>) {
        if self.socket.borrow().is_some() && Date::now() - self.heard_at.get() > SILENCE_MS {
            self.replace_socket();
        }
    }

    /// Ends the current attempt and gives the number of the next.
    fn abandon(&self) -> u32 {
        self.socket.take();
        self.attempt.update(|attempt| attempt + 1);
        self.attempt.get()
    }
}
