//! Which addresses a stranger may make us call.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Whether the address is on the public internet: not loopback, private, link-local, multicast or reserved.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let reserved = matches!(
        address.octets(),
        [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [192, 88, 99, _] | [198, 18 | 19, ..]
    );
    !(reserved
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| is_public_v4((u32::from(high) << 16 | u32::from(low)).into());
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address that they embed.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        // Teredo and other protocol assignments, and the two documentation ranges.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// Whether a host name can be public at all. These endings never are, so they need no look-up.
pub fn may_be_public(host: &str) -> bool {
    let ending = host.trim_end_matches('.').rsplit_once('.').map(|(_, ending)| ending);
    ending.is_some_and(|ending| !["example", "internal", "invalid", "local", "localhost", "test"].contains(&ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_public_internet_passes() {
        let refused = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.31.0.1 192.168.0.1 192.0.2.1 198.19.0.1 \
                       224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::7f00:1 2002:c0a8:1:: \
                       2001::1 2001:db8::1 fd00::1 fe80::1 ff02::1";
        for address in refused.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in "11.0.0.1 100.128.0.1 172.32.0.1 ::ffff:11.0.0.1 64:ff9b::b00:1 2a00::1".split(' ') {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn local_names_need_no_look_up() {
        for host in ["localhost", "printer", "a.localhost.", "nas.local", "db.internal", "peer.example"] {
            assert!(!may_be_public(host), "{host}");
        }
        assert!(may_be_public("example.org"));
    }
}
