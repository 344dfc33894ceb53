//! A checkpoint that is read has the origin and size of its first two lines.

use quarterdeck_protocol::log::Checkpoint;

pub fn check(note: &str) {
    let Ok(checkpoint) = Checkpoint::read(note) else { return };
    let lines: Vec<_> = note.lines().collect();
    assert_eq!((lines[0], lines[1].parse()), (&*checkpoint.origin, Ok(checkpoint.size)));
}
