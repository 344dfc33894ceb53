//! The ship's last move to another computer, as both the old folder and the file remember it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::core::settings::Setting;

#[derive(Default, Serialize, Deserialize)]
pub struct Carried {
    pub file: PathBuf,
    /// The digest of the key that the file holds.
    pub key: String,
}

impl Setting for Carried {
    const NAME: &'static str = "carried";
}
