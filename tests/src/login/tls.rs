//! Puts TLS on a connection or takes it off, so that clients and servers in tests can stay plain.

use super::Served;
use crate::setup::reserve_port;
use rcgen::{CertifiedKey, KeyPair};
use std::{io, net::SocketAddr, sync::Arc};
use tokio::{io::copy_bidirectional, net::TcpStream};
use tokio_rustls::{
    TlsAcceptor, TlsConnector,
    rustls::{
        ClientConfig, RootCertStore, ServerConfig, crypto::aws_lc_rs::default_provider, pki_types::PrivatePkcs8KeyDer,
    },
};
use tokio_util::task::AbortOnDropHandle;

/// Self-signed, for one name.
pub struct Certificate {
    name: &'static str,
    made: CertifiedKey<KeyPair>,
}

impl Certificate {
    pub fn new(name: &'static str) -> Self {
        Self { name, made: rcgen::generate_simple_self_signed([name.into()]).unwrap() }
    }

    pub fn pem(&self) -> String {
        self.made.cert.pem()
    }

    pub fn key_pem(&self) -> String {
        self.made.signing_key.serialize_pem()
    }

    /// A plain port that leads to a server with this certificate.
    pub fn way_into(&self, server: SocketAddr) -> Served {
        let mut roots = RootCertStore::empty();
        roots.add(self.made.cert.der().clone()).unwrap();
        let config =
            ClientConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
        let config = Arc::new(config.unwrap().with_root_certificates(roots).with_no_client_auth());
        let name = self.name;
        forward(server, move |mut client, server| {
            let handshake = TlsConnector::from(config.clone()).connect(name.try_into().unwrap(), server);
            async move { copy_bidirectional(&mut client, &mut handshake.await?).await }
        })
    }

    /// A port with this certificate that leads to a plain server.
    pub fn in_front_of(&self, server: SocketAddr) -> Served {
        let key = PrivatePkcs8KeyDer::from(self.made.signing_key.serialize_der());
        let config =
            ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
        let config = config.unwrap().with_no_client_auth();
        let config = Arc::new(config.with_single_cert(vec![self.made.cert.der().clone()], key.into()).unwrap());
        forward(server, move |client, mut server| {
            let handshake = TlsAcceptor::from(config.clone()).accept(client);
            async move { copy_bidirectional(&mut handshake.await?, &mut server).await }
        })
    }
}

fn forward<Copying>(server: SocketAddr, join: impl Fn(TcpStream, TcpStream) -> Copying + Send + 'static) -> Served
where
    Copying: Future<Output = io::Result<(u64, u64)>> + Send + 'static,
{
    let listener = reserve_port().listen(128).unwrap();
    let address = listener.local_addr().unwrap();
    let task = tokio::spawn(async move {
        loop {
            let (client, _) = listener.accept().await.unwrap();
            let server = TcpStream::connect(server).await.unwrap();
            tokio::spawn(join(client, server));
        }
    });
    Served { address, _task: AbortOnDropHandle::new(task) }
}
