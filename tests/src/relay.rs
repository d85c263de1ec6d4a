//! A bad network between a client and the server.

use std::{
    io,
    net::SocketAddr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};
use tokio::net::TcpStream;
use tokio_util::{io::InspectReader, sync::CancellationToken, task::AbortOnDropHandle};

/// What can befall the connections that are open now.
#[derive(Clone, Default)]
struct Fate {
    cut: CancellationToken,
    frozen: CancellationToken,
    /// New connections are closed at once.
    offline: bool,
}

/// Forwards TCP connections from its own loopback port.
pub struct Relay {
    pub address: SocketAddr,
    fate: Arc<Mutex<Fate>>,
    downloaded: Arc<AtomicUsize>,
    _task: AbortOnDropHandle<()>,
}

impl Relay {
    pub fn to(server: SocketAddr) -> Self {
        let listener = crate::setup::reserve_port().listen(128).unwrap();
        let (address, fate) = (listener.local_addr().unwrap(), Arc::<Mutex<Fate>>::default());
        let downloaded = Arc::<AtomicUsize>::default();
        let (current, count) = (fate.clone(), downloaded.clone());
        let task = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let fate = current.lock().unwrap().clone();
                if !fate.offline {
                    tokio::spawn(forward(client, server, fate, count.clone()));
                }
            }
        });
        Self { address, fate, downloaded, _task: AbortOnDropHandle::new(task) }
    }

    /// The bytes that the server has sent.
    pub fn downloaded(&self) -> usize {
        self.downloaded.load(Relaxed)
    }

    /// Closes every open connection, frozen ones too. New ones work.
    pub fn cut(&self) {
        std::mem::take(&mut *self.fate.lock().unwrap()).cut.cancel();
    }

    /// Open connections stay open and deliver nothing more, as after a laptop's sleep. New ones work.
    pub fn freeze(&self) {
        std::mem::take(&mut self.fate.lock().unwrap().frozen).cancel();
    }

    /// Closes every open connection, and new ones too until [`Self::go_online`].
    pub fn go_offline(&self) {
        self.cut();
        self.fate.lock().unwrap().offline = true;
    }

    pub fn go_online(&self) {
        self.fate.lock().unwrap().offline = false;
    }
}

async fn forward(
    mut client: TcpStream,
    server: SocketAddr,
    fate: Fate,
    downloaded: Arc<AtomicUsize>,
) -> io::Result<()> {
    let server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let mut server = InspectReader::new(server, |bytes| _ = downloaded.fetch_add(bytes.len(), Relaxed));
    tokio::select! {
        biased;
        () = fate.cut.cancelled() => {}
        () = fate.frozen.cancelled() => fate.cut.cancelled().await,
        copied = tokio::io::copy_bidirectional(&mut client, &mut server) => return copied.map(drop),
    }
    Ok(())
}
