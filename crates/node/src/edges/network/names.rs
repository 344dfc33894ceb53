//! The host names and addresses by which agents dial the crew listener.

use std::net::IpAddr;

use quarterdeck_protocol::limits;
use rustls::pki_types::DnsName;
use url::Host;

use crate::base::{Error, Result};

/// An address, or a host name as a certificate spells it: in lower case, and in punycode beyond ASCII.
fn spelled(text: &str) -> Option<String> {
    if let Ok(address) = text.parse::<IpAddr>() {
        return Some(address.to_string());
    }
    let Host::Domain(name) = Host::parse(text.trim_end_matches('.')).ok()? else { return None };
    DnsName::try_from(name.as_str()).is_ok().then_some(name)
}

/// The names that a captain adds, each once.
pub fn checked(texts: &[String]) -> Result<Vec<String>> {
    if texts.len() > limits::LIST_ENTRIES {
        return Err(Error::invalid(format!("`crew_names` holds more than {} entries.", limits::LIST_ENTRIES)));
    }
    let names = texts.iter().map(|text| {
        spelled(text.trim()).ok_or_else(|| {
            Error::invalid(format!("`crew_names`: '{text}' is not a host name or an address. Give no port or `*`."))
        })
    });
    names.collect::<Result<Vec<_>>>().map(distinct)
}

pub fn distinct(mut names: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    names
}

pub fn host_name() -> Option<String> {
    spelled(hostname::get().ok()?.to_str()?)
}

/// What this machine is called: by itself, on its network, and by multicast DNS.
pub fn of_machine() -> Vec<String> {
    let mut names = vec!["localhost".to_owned()];
    if let Some(host) = host_name() {
        let short = host.split('.').next().unwrap_or_default().to_owned();
        names.extend([format!("{short}.local"), short, host]);
    }
    names
}

pub fn addresses_of_machine() -> impl Iterator<Item = IpAddr> {
    if_addrs::get_if_addrs().unwrap_or_default().into_iter().map(|interface| interface.ip())
}

/// A name as it stands in a URL.
pub fn url(name: &str, port: u16) -> String {
    if name.contains(':') { format!("https://[{name}]:{port}") } else { format!("https://{name}:{port}") }
}
