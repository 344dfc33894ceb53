//! Checking evidence files by clicking, with or without a ship.

use axum::Json;
use quarterdeck_protocol::evidence::Report;
use serde::Deserialize;
use tokio::task::spawn_blocking;
use utoipa::ToSchema;

use crate::{
    core::api::{Body, Reply},
    ops::audit::offline::{Brought, Joined, join_evidence, verify_evidence},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EvidenceFile {
    file: String,
    #[serde(default)]
    brought: Brought,
}

/// Verifies an evidence file.
#[utoipa::path(post, path = "/console/audit/verify", request_body = EvidenceFile, responses((status = OK, body = Report)))]
pub async fn verify_export(Body(request): Body<EvidenceFile>) -> Reply<Report> {
    spawn_blocking(move || verify_evidence(request.file.as_ref(), &request.brought)).await?.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EvidenceFiles {
    #[schema(value_type = Vec<String>)]
    files: [String; 2],
    /// For the first file.
    #[serde(default)]
    brought: Brought,
}

/// Verifies two evidence files, and holds them against each other.
#[utoipa::path(post, path = "/console/audit/join", request_body = EvidenceFiles, responses((status = OK, body = Joined)))]
pub async fn join_exports(Body(EvidenceFiles { files, brought }): Body<EvidenceFiles>) -> Reply<Joined> {
    spawn_blocking(move || join_evidence([files[0].as_ref(), files[1].as_ref()], &brought)).await?.map(Json)
}
