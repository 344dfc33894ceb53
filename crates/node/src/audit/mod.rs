//! For auditors and for undoing harm: evidence, reports, anomalies, recall and erasure.

pub mod anomalies;
pub mod erase;
pub mod export;
pub mod offline;
pub mod recall;
pub mod report;
