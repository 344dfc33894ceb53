//! Choosing an authority and roots, and asking for a stamp now.

use axum::Json;
use quarterdeck_protocol::{Time, log::stamp::Roots};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Anchoring, LastFailure, Trouble};
use crate::{
    base::{Error, store::Sql},
    core::{
        api::{Access, Body, Call, Edition, Reply, Routes},
        settings::Setting,
    },
};

const PRESETS: [(&str, &str); 4] = [
    ("DigiCert", "http://timestamp.digicert.com"),
    ("Sectigo", "http://timestamp.sectigo.com"),
    ("Sigstore", "https://timestamp.sigstore.dev/api/v1/timestamp"),
    ("FreeTSA", "https://freetsa.org/tsr"),
];

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(get_anchoring))
        .add(Access::CAPTAIN, routes!(set_anchoring))
        .add(Access::CAPTAIN, routes!(anchor_now))
}

#[derive(Serialize, ToSchema)]
#[schema(as = AuthorityPreset)]
pub struct Preset {
    pub name: &'static str,
    pub url: &'static str,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Anchoring)]
pub struct AnchoringView {
    pub version: Edition,
    pub url: Option<String>,
    pub every_minutes: u32,
    pub trusted_roots: String,
    /// The subject of each certificate in `trusted_roots`.
    pub trusted_subjects: Vec<String>,
    pub presets: Vec<Preset>,
    pub last_anchor_at: Option<Time>,
    /// How many entries of the log the last stamp covers.
    pub last_size: Option<u64>,
    pub last_authority: Option<String>,
    pub problem: Option<String>,
}

/// The time-stamp authority, the trusted roots, and the last stamp.
#[utoipa::path(get, path = "/v1/settings/anchoring", responses((status = OK, body = AnchoringView)))]
async fn get_anchoring(call: Call) -> Reply<AnchoringView> {
    call.read(|_, db| {
        let settings = Anchoring::load(db)?;
        let version = Edition::of(&settings);
        let Anchoring { url, every_minutes, trusted_roots } = settings;
        let (last_anchor_at, last_size, last_authority) =
            db.maybe("SELECT time, size, authority FROM anchors ORDER BY size DESC LIMIT 1", ())?.unwrap_or_default();
        let trusted_subjects = Roots::from_pem(&trusted_roots)?.subjects();
        let presets = PRESETS.map(|(name, url)| Preset { name, url }).into();
        Ok(AnchoringView {
            version,
            url,
            every_minutes,
            trusted_roots,
            trusted_subjects,
            presets,
            last_anchor_at,
            last_size,
            last_authority,
            problem: Trouble::load(db)?.why,
        })
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AnchoringChange {
    /// A URL or a preset's name. Empty text turns stamping off.
    pub url: Option<String>,
    pub every_minutes: Option<u32>,
    /// Certificates in PEM form. They replace those trusted before.
    pub trusted_roots: Option<String>,
    pub version: Option<Edition>,
}

fn authority(text: &str) -> crate::base::Result<String> {
    let preset = PRESETS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    let url = url::Url::parse(preset.map_or(text, |(_, url)| url))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none());
    url.map(|_| preset.map_or(text, |(_, url)| url).into())
        .ok_or_else(|| Error::invalid("`url` must be a preset's name, or an http or https URL with no password."))
}

/// Changes the authority, the schedule or the trusted roots.
#[utoipa::path(put, path = "/v1/settings/anchoring", request_body = AnchoringChange, responses((status = OK, body = AnchoringView)))]
async fn set_anchoring(call: Call, Body(change): Body<AnchoringChange>) -> Reply<AnchoringView> {
    let Json(()) = call
        .write(move |call, tx| {
            let before = Anchoring::load(tx)?;
            Edition::of(&before).require(change.version.as_ref())?;
            let url = change.url.as_deref().map(str::trim).map(|url| Some(url).filter(|url| !url.is_empty()).map(authority).transpose());
            let trusted_roots = change.trusted_roots.map(|pem| pem.trim_start_matches('\u{feff}').into());
            let after = Anchoring {
                url: url.transpose()?.unwrap_or(before.url.clone()),
                every_minutes: change.every_minutes.unwrap_or(before.every_minutes),
                trusted_roots: trusted_roots.unwrap_or(before.trusted_roots.clone()),
            };
            if after.every_minutes == 0 {
                return Err(Error::invalid("`every_minutes` must be at least 1."));
            }
            if after.trusted_roots.contains("PRIVATE KEY") {
                return Err(Error::invalid("`trusted_roots` must hold no private key."));
            }
            let told = |settings: &Anchoring| {
                let roots = Roots::from_pem(&settings.trusted_roots).map_err(|refusal| Error::invalid(format!("`trusted_roots`: {refusal}")))?;
                Ok::<_, Error>(json!({"url": settings.url, "every_minutes": settings.every_minutes, "trusted_roots": roots.subjects()}))
            };
            call.act("settings.anchoring", "changed the time-stamp settings").change(told(&before)?, told(&after)?).record(tx)?;
            if after.url != before.url {
                Trouble::default().save(tx)?;
            }
            after.save(tx)
        })
        .await?;
    *call.ship.state::<LastFailure>().lock().await = None;
    get_anchoring(call).await
}

/// Has the newest checkpoint stamped now.
#[utoipa::path(post, path = "/v1/anchors", responses((status = OK, body = AnchoringView)))]
async fn anchor_now(call: Call) -> Reply<AnchoringView> {
    super::cover(&call.ship, u64::MAX, super::WhileResting::AskAnyway).await?;
    get_anchoring(call).await
}
