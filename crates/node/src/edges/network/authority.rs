//! The ship's own certificate authority, for clients that cannot pin a key.
//!
//! Its key is derived from the pinned one, so it is stored nowhere, and lasts exactly as long as that does.

use std::{collections::BTreeSet, net::IpAddr};

use ipnet::IpNet;
use jiff::{ToSpan, civil::Date, tz::TimeZone};
use p256::ecdsa::{DerSignature, signature::Signer};
use quarterdeck_protocol::{Hash, identity::keys::SigningKey};
use rcgen::{
    BasicConstraints, CertificateParams, CidrSubnet, DistinguishedName, DnType, ExtendedKeyUsagePurpose,
    GeneralSubtree, IsCa, Issuer, KeyUsagePurpose, NameConstraints, SerialNumber, date_time_ymd,
};
use rustls::{crypto::aws_lc_rs, pki_types::PrivateKeyDer, sign::CertifiedKey};
use zeroize::Zeroizing;

use crate::base::{Error, Result};

/// Addresses that no public site has. With them a CA file outlasts a new lease, or a move within such networks.
const PRIVATE_NETWORKS: [&str; 9] = [
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "::1/128",
    "fc00::/7",
    "fe80::/10",
];

/// P-256, since many clients refuse Ed25519. Its signatures are deterministic, so equal names give an equal file.
pub struct Authority {
    key: p256::ecdsa::SigningKey,
    public: Box<[u8]>,
}

impl rcgen::PublicKeyData for Authority {
    fn der_bytes(&self) -> &[u8] {
        &self.public
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        &rcgen::PKCS_ECDSA_P256_SHA256
    }
}

impl rcgen::SigningKey for Authority {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        let signature: DerSignature = self.key.sign(message);
        Ok(signature.as_bytes().into())
    }
}

impl Authority {
    pub fn of(pinned: &SigningKey) -> Result<Self> {
        let mut scalar = Zeroizing::new([0; 32]);
        let source = hkdf::Hkdf::<sha2::Sha256>::new(None, pinned.as_bytes());
        source.expand(b"quarterdeck/ca-key/1", &mut *scalar).map_err(Error::internal)?;
        let key = p256::ecdsa::SigningKey::from_slice(&*scalar).map_err(Error::internal)?;
        Ok(Self { public: key.verifying_key().to_sec1_point(false).as_bytes().into(), key })
    }

    /// It is named for its key, which a new name for the ship leaves as it is.
    fn description(&self) -> CertificateParams {
        let mut params = CertificateParams::default();
        params.distinguished_name = called(&format!("Quarterdeck CA {}", &Hash::of(&self.public).hex()[..16]));
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.not_before = date_time_ymd(2020, 1, 1);
        params.not_after = date_time_ymd(2120, 1, 1);
        params
    }

    /// The CA file, in PEM. Whoever trusts it trusts this key for these names and private addresses, and nothing else.
    pub fn file(&self, names: &BTreeSet<String>) -> Result<String> {
        let mut params = self.description();
        let names = names.iter().filter(|name| !name.parse().is_ok_and(is_private)).collect();
        // Some stores refuse two certificates with one issuer and number.
        let number = Hash::of(serde_json::to_vec(&names)?);
        params.serial_number = Some(SerialNumber::from_slice(&number.0[..16]));
        params.name_constraints = Some(constraints(&names));
        Ok(params.self_signed(self).map_err(Error::internal)?.pem())
    }

    /// A certificate with a new key, for one connection. Its days leave room for clocks that are wrong.
    pub fn certify(&self, names: Vec<String>) -> Result<CertifiedKey> {
        let today = TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date();
        let start_of = |day: Date| date_time_ymd(day.year().into(), day.month() as u8, day.day() as u8);
        let mut params = CertificateParams::new(names).map_err(Error::internal)?;
        params.distinguished_name = called("Quarterdeck ship");
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        params.not_before = start_of(today.saturating_sub(7.days()));
        params.not_after = start_of(today.saturating_add(7.days()));
        let key = rcgen::KeyPair::generate().map_err(Error::internal)?;
        let certificate = params.signed_by(&key, &Issuer::new(self.description(), self)).map_err(Error::internal)?;
        let private = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        CertifiedKey::from_der(vec![certificate.into()], private, &aws_lc_rs::default_provider())
            .map_err(Error::internal)
    }
}

fn called(name: &str) -> DistinguishedName {
    let mut called = DistinguishedName::new();
    called.push(DnType::CommonName, name);
    called
}

fn private_networks() -> impl Iterator<Item = IpNet> {
    PRIVATE_NETWORKS.iter().filter_map(|network| network.parse().ok())
}

fn is_private(address: IpAddr) -> bool {
    private_networks().any(|network| network.contains(&address))
}

fn subtree(network: IpNet) -> GeneralSubtree {
    GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(network.addr(), network.prefix_len()))
}

fn constraints(names: &BTreeSet<&String>) -> NameConstraints {
    let mut permitted_subtrees: Vec<_> = private_networks().map(subtree).collect();
    let mut excluded_subtrees = Vec::new();
    for &name in names {
        if let Ok(address) = name.parse::<IpAddr>() {
            permitted_subtrees.push(subtree(address.into()));
            continue;
        }
        permitted_subtrees.push(GeneralSubtree::DnsName(name.clone()));
        // A permitted name covers all below it, and a machine may well be called `dev` or `app`.
        let below = format!(".{name}");
        if !names.iter().any(|other| other.ends_with(&below)) {
            excluded_subtrees.push(GeneralSubtree::DnsName(below));
        }
    }
    NameConstraints { permitted_subtrees, excluded_subtrees }
}
