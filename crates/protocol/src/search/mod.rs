//! Words for search: what the index holds of a text, what a question asks for, and how well a text answers it.

mod english;
mod excerpt;
mod question;
mod rank;
mod terms;
#[cfg(test)]
mod tests;

pub use excerpt::{Piece, excerpt};
pub use question::Question;
pub use rank::{Evidence, Ranking, rarity};
pub use terms::{edition, indexed};
