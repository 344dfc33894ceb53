//! Work across features.

pub mod alerts;
pub mod audit;
pub mod backups;
pub mod crew;
pub mod erasure;
pub mod events;
pub mod health;
pub mod keys;
pub mod moving;
pub mod overview;
pub mod partings;
pub mod reset;
pub mod restore;
pub mod sweep;
pub mod trail;
