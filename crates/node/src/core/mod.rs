//! What every feature stands on, lowest first: its declaration, the ship, the log, identity, peers, the API and the post.

pub mod api;
pub mod buffers;
pub mod feature;
pub mod identity;
pub mod log;
pub mod peers;
pub mod post;
pub mod settings;
pub mod ship;
pub mod tables;
pub mod witnesses;
