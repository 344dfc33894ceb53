//! For auditors and for undoing harm: evidence, reports, anomalies, proofs and recall.

pub mod anomalies;
mod cosigned;
pub mod export;
pub mod log;
pub mod offline;
pub mod recall;
pub mod report;

use crate::core::feature::Feature;

pub fn feature() -> Feature {
    Feature::default()
        .with(anomalies::routes())
        .with(export::routes())
        .with(log::routes())
        .with(recall::routes())
        .with(report::routes())
}
