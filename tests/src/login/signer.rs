//! Signs tokens with a key that is made for the test.

use aws_lc_rs::{
    encoding::AsDer,
    rsa::{KeyPair, KeySize},
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair},
};
pub use jsonwebtoken::{Algorithm, get_current_timestamp as now};
use jsonwebtoken::{EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};

/// Where the PKCS #1 key starts in the PKCS #8 form of a 2048-bit one.
const PKCS8_HEADER: usize = 26;

#[derive(Clone)]
pub struct Signer {
    header: Header,
    key: EncodingKey,
}

impl Signer {
    pub fn new(algorithm: Algorithm, id: &str) -> Self {
        let key = match algorithm {
            Algorithm::ES256 => {
                let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
                EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref())
            }
            _ => {
                let pkcs8 = KeyPair::generate(KeySize::Rsa2048).unwrap().as_der().unwrap();
                EncodingKey::from_rsa_der(&pkcs8.as_ref()[PKCS8_HEADER..])
            }
        };
        Self { header: Header { kid: Some(id.into()), ..Header::new(algorithm) }, key }
    }

    /// Signs with HS256.
    pub fn with_secret(secret: &str, id: &str) -> Self {
        let header = Header { kid: Some(id.into()), ..Header::new(Algorithm::HS256) };
        Self { header, key: EncodingKey::from_secret(secret.as_bytes()).unwrap() }
    }

    pub fn sign(&self, claims: &Value) -> String {
        jsonwebtoken::encode(&self.header, claims, &self.key).unwrap()
    }

    /// A JSON Web Key Set with the public key.
    pub fn key_set(&self) -> Value {
        let mut key = Jwk::from_encoding_key(&self.key, self.header.alg).unwrap();
        key.common.key_id.clone_from(&self.header.kid);
        json!({"keys": [key]})
    }
}
