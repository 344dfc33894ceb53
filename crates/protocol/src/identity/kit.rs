//! The recovery kit: 24 BIP-39 words that yield the recovery key and the key that opens backups.

use std::str::FromStr;

use bip39::{Language, Mnemonic};
use hkdf::Hkdf;
use sha2::Sha256;
use zeroize::Zeroizing;

use super::keys::SigningKey;

const WORDS: usize = 24;

#[derive(Clone, Eq)]
pub struct Kit {
    entropy: Zeroizing<[u8; 32]>,
    /// The DID in the comments of its file, if it was read from one that has it.
    pub named_ship: Option<String>,
}

impl PartialEq for Kit {
    fn eq(&self, other: &Self) -> bool {
        self.entropy == other.entropy
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KitError {
    #[error("Word {position}, \"{word}\", is not a kit word.{}", .hint.map(|hint| format!(" Did you mean \"{hint}\"?")).unwrap_or_default())]
    UnknownWord { position: usize, word: String, hint: Option<&'static str> },
    #[error("A kit has {WORDS} words, and these are {0}.")]
    Count(usize),
    #[error("These are all kit words, but one is wrong or they are out of order: the kit's checksum fails.")]
    Checksum,
}

impl Kit {
    pub fn from_entropy(entropy: [u8; 32]) -> Self {
        Self { entropy: Zeroizing::new(entropy), named_ship: None }
    }

    pub fn words(&self) -> Vec<&'static str> {
        Mnemonic::from_entropy(&*self.entropy).expect("32 bytes make 24 words").words().collect()
    }

    pub fn recovery_key(&self) -> SigningKey {
        SigningKey::from_bytes(&self.derive(b"quarterdeck recovery key v1"))
    }

    pub fn backup_seed(&self) -> Zeroizing<[u8; 32]> {
        self.derive(b"quarterdeck backup key v1")
    }

    fn derive(&self, purpose: &[u8]) -> Zeroizing<[u8; 32]> {
        let mut key = Zeroizing::new([0; 32]);
        Hkdf::<Sha256>::new(None, &*self.entropy).expand(purpose, &mut *key).expect("32 bytes is a valid length");
        key
    }

    /// The kit as a file to keep or print. Its prose is in comments, so the file reads back as a kit.
    pub fn to_text(&self, ship_name: &str, did: Option<&str>) -> String {
        let ship_name = ship_name.replace(char::is_control, " ");
        let did = did.map(|did| format!("# {did}\n")).unwrap_or_default();
        let words: String = (1..).zip(self.words()).map(|(number, word)| format!("{number:>2}. {word}\n")).collect();
        format!(
            "# Quarterdeck recovery kit for {ship_name}\n{did}#\n\
             # Whoever has these words can take over the ship and open its backups.\n\
             # Keep them away from the machine that runs it. Nobody can issue them again.\n\
             # To recover a key you also need the ship's folder; on a new machine, a backup.\n\n{words}"
        )
    }
}

impl FromStr for Kit {
    type Err = KitError;

    /// Takes words in any case, with any separators. Words numbered 1 to 24 may come in any order,
    /// as they do when copied from columns.
    fn from_str(text: &str) -> Result<Self, KitError> {
        let is_comment = |line: &str| {
            let rest = line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('#');
            rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let mut numbered: Vec<(Option<usize>, String)> = Vec::new();
        let mut number = None;
        let lines = text.split(['\n', '\r']).filter(|line| !is_comment(line));
        for token in lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric())) {
            let word = token.trim_start_matches(|c: char| c.is_ascii_digit());
            number = token[..token.len() - word.len()].parse().ok().or(number);
            if !word.is_empty() {
                numbered.push((number.take(), word.to_lowercase()));
            }
        }
        if (1..=WORDS).all(|wanted| numbered.iter().any(|(number, _)| *number == Some(wanted))) {
            // Every word has its number, so anything without one is a heading or a note.
            numbered.retain(|(number, _)| number.is_some_and(|number| (1..=WORDS).contains(&number)));
            numbered.sort();
        }
        let words: Vec<String> = numbered.into_iter().map(|(_, word)| word).collect();
        if let Some(at) = words.iter().position(|word| Language::English.find_word(word).is_none()) {
            let word: String = words[at].chars().take(20).collect();
            return Err(KitError::UnknownWord { position: at + 1, hint: nearest(&word), word });
        }
        if words.len() != WORDS {
            return Err(KitError::Count(words.len()));
        }
        let mnemonic =
            Mnemonic::parse_in_normalized(Language::English, &words.join(" ")).map_err(|_| KitError::Checksum)?;
        let (entropy, _) = mnemonic.to_entropy_array();
        let mut comments = text.split(['\n', '\r']).filter_map(|line| line.trim().strip_prefix("# "));
        let named_ship = comments.find(|comment| comment.starts_with("did:")).map(Into::into);
        Ok(Self { named_ship, ..Self::from_entropy(std::array::from_fn(|at| entropy[at])) })
    }
}

fn nearest(word: &str) -> Option<&'static str> {
    let distances =
        Language::English.word_list().iter().map(|known| (strsim::damerau_levenshtein(word, known), *known));
    distances.min().filter(|(distance, _)| *distance <= 2).map(|(_, known)| known)
}
