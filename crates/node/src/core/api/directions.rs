//! The `direction` that lists of policies and receipts take.

use quarterdeck_protocol::policy::Direction;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Directions {
    #[default]
    In,
    Out,
    All,
}

impl Directions {
    /// The one direction that passes, unless both do.
    pub fn only(self) -> Option<Direction> {
        match self {
            Self::In => Some(Direction::In),
            Self::Out => Some(Direction::Out),
            Self::All => None,
        }
    }
}
