//! Batches as messages of bounded size, for transports that limit one.

use std::collections::VecDeque;

use bytes::{Bytes, BytesMut};

use crate::limits;

const PART: &[u8] = b"part ";
const ENVELOPE: &[u8] = b"{\"header\"";

/// One message if the batch fits, and else parts that each open with a line `part ID NUMBER COUNT`.
pub fn split(batch: String, id: [u8; 8]) -> Vec<Bytes> {
    if batch.len() <= limits::PART_BYTES {
        return vec![batch.into()];
    }
    let id = hex::encode(id);
    let count = batch.len().div_ceil(limits::PART_BYTES);
    let parts = batch.as_bytes().chunks(limits::PART_BYTES).enumerate();
    parts.map(|(number, part)| [format!("part {id} {number} {count}\n").as_bytes(), part].concat().into()).collect()
}

/// Whether a message is Quarterdeck's rather than ProbOS's.
pub fn is_ours(message: &[u8]) -> bool {
    message.starts_with(PART) || message.starts_with(ENVELOPE)
}

/// A part's id, number, count and bytes.
fn read_part(message: &[u8]) -> Option<(&str, usize, usize, &[u8])> {
    let rest = message.strip_prefix(PART)?;
    let line_end = rest.iter().take(64).position(|&byte| byte == b'\n')?;
    let mut words = std::str::from_utf8(&rest[..line_end]).ok()?.split(' ');
    Some((words.next()?, words.next()?.parse().ok()?, words.next()?.parse().ok()?, &rest[line_end + 1..]))
}

/// The id of the batch that this message is a part of.
pub fn batch_id(message: &[u8]) -> Option<&str> {
    read_part(message).map(|(id, ..)| id)
}

struct Unfinished {
    id: String,
    next: usize,
    bytes: BytesMut,
}

/// Puts parts together. A batch with a gap is dropped, and its sender's outbox sends it again.
#[derive(Default)]
pub struct Joiner(VecDeque<Unfinished>);

impl Joiner {
    /// Whether it holds some parts of this batch, and lacks the rest.
    pub fn awaits(&self, id: &str) -> bool {
        self.0.iter().any(|batch| batch.id == id)
    }

    pub fn take(&mut self, message: Bytes) -> Option<Bytes> {
        if !message.starts_with(PART) {
            return Some(message);
        }
        let (id, number, count, bytes) = read_part(&message)?;
        let held = self.0.iter().position(|batch| batch.id == id).and_then(|at| self.0.remove(at));
        let mut batch = held.unwrap_or_else(|| Unfinished { id: id.into(), next: 0, bytes: BytesMut::new() });
        if number != batch.next || batch.bytes.len() + bytes.len() > limits::BATCH_BYTES {
            return None;
        }
        batch.bytes.extend_from_slice(bytes);
        batch.next += 1;
        if batch.next >= count {
            return Some(batch.bytes.freeze());
        }
        self.0.push_back(batch);
        while self.0.len() > limits::BATCH_ENVELOPES
            || self.0.iter().map(|batch| batch.bytes.len()).sum::<usize>() > limits::BATCH_BYTES
        {
            self.0.pop_front();
        }
        None
    }
}
