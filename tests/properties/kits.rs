use proptest::{prelude::*, sample};
use quarterdeck_protocol::identity::kit::{Kit, KitError};

use super::check;

fn kits() -> impl Strategy<Value = [u8; 32]> {
    any::<[u8; 32]>()
}

#[test]
fn a_kit_file_reads_back_whatever_the_ship_is_called() {
    check((kits(), any::<String>()), |(entropy, name)| {
        let kit = Kit::from_entropy(entropy);
        let file = kit.to_text(&name, Some("did:probos:0"));
        for saved in [file.clone(), format!("\u{feff}{}", file.replace('\n', "\r\n"))] {
            assert!(saved.parse() == Ok(kit.clone()), "{saved}");
        }
    });
}

#[test]
fn words_are_taken_as_people_type_them() {
    let separators = sample::select(vec![" ", "\n", "\r\n", ", ", "\t", "  \u{a0}", "; "]);
    let numberings = sample::select(vec!["", "N. ", "N) ", "N", "#N: "]);
    check((kits(), separators, numberings, any::<bool>()), |(entropy, separator, numbering, shout)| {
        let kit = Kit::from_entropy(entropy);
        let words = (1..).zip(kit.words()).map(|(number, word)| numbering.replace('N', &format!("{number}")) + word);
        let typed = words.collect::<Vec<_>>().join(separator);
        assert!(if shout { typed.to_uppercase() } else { typed }.parse() == Ok(kit));
    });
}

#[test]
fn a_misspelt_word_is_pointed_out() {
    check((kits(), 0..24_usize), |(entropy, at)| {
        let mut words: Vec<_> = Kit::from_entropy(entropy).words().into_iter().map(String::from).collect();
        words[at].push('q');
        let error = words.join(" ").parse::<Kit>().err().unwrap();
        assert!(
            matches!(error, KitError::UnknownWord { position, hint: Some(_), .. } if position == at + 1),
            "{error}"
        );
    });
}
