//! No messages yield more than they held, or keep a later batch from being joined.

use quarterdeck_protocol::pieces::Joiner;

pub fn check(bytes: &[u8]) {
    let mut joiner = Joiner::default();
    let joined = bytes.split(|&byte| byte == b'|').filter_map(|message| joiner.take(message.to_vec().into()));
    assert!(joined.map(|batch| batch.len()).sum::<usize>() <= bytes.len());
    assert_eq!(joiner.take("part | 0 2\nA".into()), None);
    assert_eq!(joiner.take("part | 1 2\nB".into()).unwrap(), "AB");
}
