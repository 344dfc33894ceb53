//! The product's promises, each as a story on real ships.

mod bad_requests;
mod command_line;
mod discovery;
mod envelopes;
mod faults;
mod knowledge;
mod ledger;
mod oip;
mod pairing;
mod policies;
mod recovery;
mod restore;
mod roles;
mod rotation;
mod shares;
mod simulation;
mod transfer_faults;
mod transfers;
mod two_processes;
mod xmdb_commands;
