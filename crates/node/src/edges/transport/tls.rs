//! TLS between a crew member's console and a ship, pinned to one Ed25519 key. No authority is involved.

use std::{fmt, fs, path::Path, sync::Arc};

use quarterdeck_protocol::identity::keys::{self, SigningKey, VerifyingKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, ServerConfig, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
    version::TLS13,
};
use tokio_rustls::TlsAcceptor;

use crate::{
    base::{Error, Result},
    core::identity::Identity,
};

/// The key's name in the ship's key store.
pub const KEY: &str = "tls";
/// What precedes an Ed25519 seed in PKCS #8 (RFC 8410).
const PKCS8_PREFIX: [u8; 16] =
    [0x30, 0x2e, 0x02, 0x01, 0x00, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x04, 0x22, 0x04, 0x20];

/// Looks the key up for each connection, so one that a recovery replaced is never served again.
struct CurrentKey(Arc<Identity>);

impl fmt::Debug for CurrentKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("CurrentKey")
    }
}

impl ResolvesServerCert for CurrentKey {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        self_signed(&self.0.keyring.held(KEY)?).map(Arc::new)
    }
}

fn self_signed(key: &SigningKey) -> Option<CertifiedKey> {
    let private = PrivateKeyDer::Pkcs8([&PKCS8_PREFIX[..], key.as_bytes()].concat().into());
    let certificate = rcgen::CertificateParams::new(["quarterdeck".to_owned()])
        .ok()?
        .self_signed(&rcgen::KeyPair::try_from(&private).ok()?)
        .ok()?;
    Some(CertifiedKey::new(vec![certificate.der().clone()], aws_lc_rs::sign::any_supported_type(&private).ok()?))
}

pub fn acceptor(identity: Arc<Identity>) -> Result<TlsAcceptor> {
    let builder =
        ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into()).with_protocol_versions(&[&TLS13]);
    Ok(Arc::new(
        builder.map_err(Error::internal)?.with_no_client_auth().with_cert_resolver(Arc::new(CurrentKey(identity))),
    )
    .into())
}

/// Ignores the certificate, and demands that the handshake itself is signed by the pinned key.
#[derive(Debug)]
struct Pinned(VerifyingKey);

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        _: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let other_key = |_| {
            rustls::Error::General("it does not hold the pinned key; after a recovery, ask for a new crew code".into())
        };
        keys::verify(&self.0, message, signed.signature())
            .map(|()| HandshakeSignatureValid::assertion())
            .map_err(other_key)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ED25519]
    }
}

pub fn pinned_to(key: VerifyingKey) -> Result<ClientConfig> {
    let builder =
        ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into()).with_protocol_versions(&[&TLS13]);
    Ok(builder
        .map_err(Error::internal)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Pinned(key)))
        .with_no_client_auth())
}

/// TLS from a certificate chain and key in PEM files, for a listener that strangers call.
pub fn acceptor_from_files(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let unusable = |member: &str, file: &Path, why: &dyn fmt::Display| {
        Error::invalid(format!("`{member}`: {} cannot be used: {why}.", file.display()))
    };
    let read = |member, file| fs::read(file).map_err(|error| unusable(member, file, &error));
    let chain = CertificateDer::pem_slice_iter(&read("tls_certificate_file", certificate)?).collect::<Result<_, _>>();
    let chain = chain.map_err(|error| unusable("tls_certificate_file", certificate, &error))?;
    let private = PrivateKeyDer::from_pem_slice(&read("tls_key_file", key)?);
    let private = private.map_err(|error| unusable("tls_key_file", key, &error))?;
    let builder =
        ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into()).with_safe_default_protocol_versions();
    Ok(Arc::new(
        builder
            .map_err(Error::internal)?
            .with_no_client_auth()
            .with_single_cert(chain, private)
            .map_err(|error| unusable("tls_certificate_file", certificate, &error))?,
    )
    .into())
}
