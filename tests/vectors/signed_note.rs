//! The example in C2SP's signed-note specification.

use base64::prelude::*;
use quarterdeck_protocol::{identity::keys::VerifyingKey, log::note::Note};

use super::{folder, text};

#[test]
fn the_example_note_verifies_and_an_edited_one_does_not() {
    let Some(folder) = folder("signed-note") else { return };
    let verifier = text(folder.join("example.vkey"));
    let [name, _, key] = verifier.trim().splitn(3, '+').collect::<Vec<_>>()[..] else { panic!("{verifier}") };
    let key = VerifyingKey::try_from(&BASE64_STANDARD.decode(key).unwrap()[1..]).unwrap();
    let note = text(folder.join("example.note"));
    let verifies = |note: &str, name| Note::parse(note).unwrap().is_signed_by(name, &key);

    assert_eq!(Note::parse(&note).unwrap().text, "This is an example message.\n");
    assert!(verifies(&note, name));
    assert!(verifies(&format!("{note}\u{2014} example.com/witness AAAAAAAA\n"), name), "other signers are ignored");
    assert!(!verifies(&note.replace("an example", "one example"), name));
    assert!(!verifies(&note, "example.com/bar"));
}
