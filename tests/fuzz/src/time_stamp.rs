//! No time stamp is trusted where no root is.

use quarterdeck_protocol::log::stamp::{Roots, Stamp};

pub fn check(response: &[u8]) {
    let Ok(stamp) = Stamp::read(response, b"hello", &Roots::default()) else { return };
    assert!(stamp.check_trust(&Roots::default()).is_err());
}
