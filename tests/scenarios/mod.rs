//! The product's promises, each as a story on real ships.

mod bad_requests;
mod command_line;
mod envelopes;
mod knowledge;
mod pairing;
mod policies;
mod roles;
mod shares;
mod two_processes;
mod xmdb_commands;
