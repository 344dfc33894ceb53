//! What every route shares: access, extraction, paging and idempotency.

mod access;
mod call;
pub mod changes;
mod edition;
mod extract;
pub mod idempotency;
mod misfit;
mod page;
mod routes;
mod sift;
pub mod stream;
pub mod tokens;

pub use access::{Access, Caller, Role};
pub use call::Call;
pub use edition::Edition;
pub use extract::{
    Body, Id, Params, checked_label, checked_labels, checked_reason, checked_text, given, parse_request, read_body,
};
pub use page::Page;
pub use routes::{Routes, with_error_replies, with_fallbacks};

pub const SCHEMA: &str = include_str!("schema.sql");

pub type Reply<T> = crate::Result<axum::Json<T>>;

/// The reply of a call that has nothing else to say.
#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct Done {
    ok: bool,
}

pub const DONE: Done = Done { ok: true };
