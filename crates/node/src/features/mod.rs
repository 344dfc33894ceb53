//! What a ship does for its agents and its crew. A feature may use those that `app` lists before it.

pub mod agents;
pub mod anchors;
pub mod files;
pub mod fleet;
pub mod imports;
pub mod intents;
pub mod knowledge;
pub mod ledgers;
pub mod objects;
pub mod people;
pub mod policies;
pub mod reads;
pub mod receipts;
pub mod scan;
pub mod shares;
pub mod standing;
pub mod teams;
pub mod transfers;
pub mod witnesses;
