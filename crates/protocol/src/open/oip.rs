//! The `oip-message/1` envelope. Checks run on the JSON as received, unknown members included.

use std::{fmt, str::FromStr, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::{
    es256::{Jwk, PrivateKey, Sealed},
    from_base64url, to_base64url,
};
use crate::{Hash, Time, Verified, json, limits};

pub const PROTOCOL: &str = "oip-message/1";
pub const USUAL_LIFETIME: Duration = Duration::from_secs(300);

/// Why a message was refused, in the words of the wire.
pub type Reason = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = OipKind)]
pub enum Kind {
    Query,
    Propose,
    Invoke,
    Result,
    Event,
    Cancel,
    Error,
}

/// `name@domain`, in lower case because ids are compared without case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(as = OipAgentId, value_type = String)]
pub struct AgentId(String);

/// A host name, with a port if it needs one. Nothing in it can steer a URL elsewhere.
pub fn is_domain(text: &str) -> bool {
    let (host, port) = text.split_once(':').unwrap_or((text, "443"));
    let is_label =
        |label: &str| !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    host.len() <= 253 && host.split('.').all(is_label) && port.parse::<u16>().is_ok()
}

impl AgentId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn domain(&self) -> &str {
        self.0.split_once('@').unwrap_or_default().1
    }
}

impl FromStr for AgentId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, domain) = text.split_once('@').unwrap_or_default();
        let is_name =
            (1..=limits::OUTSIDE_NAME_BYTES).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic());
        (is_name && is_domain(domain))
            .then(|| Self(text.to_ascii_lowercase()))
            .ok_or("expected an agent id such as desk@ship.example")
    }
}

impl TryFrom<String> for AgentId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub id: String,
    pub conversation: Option<String>,
    pub in_reply_to: Option<String>,
    pub kind: Kind,
    pub from: AgentId,
    pub to: AgentId,
    pub created_at: Time,
    pub expires_at: Time,
    pub capability: Option<String>,
}

/// An envelope of sound shape. Nothing else about it has been checked.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub header: Header,
    members: Arc<Map<String, Value>>,
    /// The hash of the body as it arrived, whatever the envelope claims.
    body_hash: Hash,
}

pub enum Content {
    Clear(Value),
    Sealed(Sealed),
}

fn body_hash(members: &Map<String, Value>) -> Hash {
    let present = |name| members.get(name).filter(|value| !value.is_null());
    present("enc").or(present("body")).map_or_else(|| Hash::of("{}"), Hash::of_json)
}

impl Envelope {
    pub fn sign(header: Header, content: Content, key: &PrivateKey) -> Self {
        let mut members = json::to_value(&header).as_object_mut().map(std::mem::take).unwrap_or_default();
        members.insert("protocol".into(), PROTOCOL.into());
        match content {
            Content::Clear(body) => members.extend([("body".into(), body)]),
            Content::Sealed(sealed) => {
                members.extend([("body".into(), Value::Null), ("enc".into(), json::to_value(&sealed))])
            }
        }
        let body_hash = body_hash(&members);
        members.insert("body_sha256".into(), body_hash.hex().into());
        let value = to_base64url(key.sign(json::canonical(&members).as_bytes()));
        members.insert("signature".into(), json!({"alg": "ES256", "kid": header.from, "value": value}));
        Self { header, members: members.into(), body_hash }
    }

    /// The error is the `reason` of a `malformed_envelope`.
    pub fn read(value: Value) -> Result<Self, String> {
        let header = Header::deserialize(&value).map_err(|error| error.to_string())?;
        let Value::Object(members) = value else { return Err("not_an_object".into()) };
        let is_id = |id: &str, prefix: &str, least: usize| {
            let rest = id.strip_prefix(prefix).unwrap_or_default();
            (least..=128).contains(&rest.len())
                && rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let faults = [
            (members.get("protocol").is_some_and(|protocol| protocol == PROTOCOL), "unknown_protocol"),
            (is_id(&header.id, "msg_", 8), "bad_id"),
            (header.conversation.as_ref().is_none_or(|id| is_id(id, "conv_", 1)), "bad_conversation"),
            (header.in_reply_to.as_ref().is_none_or(|id| is_id(id, "msg_", 8)), "bad_in_reply_to"),
            (members.get("body_sha256").is_some_and(Value::is_string), "missing_body_sha256"),
            (
                members.get("body").is_none_or(|body| json::canonical(body).len() <= limits::OIP_BODY_BYTES),
                "body_too_large",
            ),
        ];
        match faults.iter().find(|(holds, _)| !holds) {
            Some((_, fault)) => Err((*fault).into()),
            None => Ok(Self { header, body_hash: body_hash(&members), members: members.into() }),
        }
    }

    pub fn json(&self) -> &Map<String, Value> {
        &self.members
    }

    fn member(&self, name: &str) -> &Value {
        self.members.get(name).unwrap_or(&Value::Null)
    }

    pub fn body_sha256(&self) -> String {
        self.body_hash.hex()
    }

    pub fn is_sealed(&self) -> bool {
        !self.member("enc").is_null()
    }

    /// All that can be checked without the sender's key.
    pub fn screen(&self, now: Time) -> Result<(), Reason> {
        let Header { created_at, expires_at, .. } = self.header;
        let faults = [
            (now <= expires_at, "expired_envelope"),
            (created_at <= now + limits::OIP_CLOCK_SKEW, "created_in_future"),
            (expires_at <= created_at + limits::OIP_LIFETIME, "lifetime_too_long"),
            (*self.member("body_sha256") == self.body_sha256(), "body_hash_mismatch"),
            (self.member("signature")["value"].is_string(), "missing_signature"),
        ];
        faults.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, reason)| Err(reason))
    }

    pub fn verify(&self, now: Time, sender: &Jwk) -> Result<Verified<&Self>, Reason> {
        self.screen(now)?;
        let signature = self.member("signature");
        let signed = json::Without(Some(&self.members), "signature");
        let names_sender =
            signature["kid"].as_str().is_some_and(|kid| kid.eq_ignore_ascii_case(self.header.from.as_str()));
        let value = signature["value"].as_str().and_then(from_base64url).unwrap_or_default();
        let holds =
            signature["alg"] == "ES256" && names_sender && sender.verifies(json::canonical(&signed).as_bytes(), &value);
        holds.then_some(Verified(self)).ok_or("bad_signature")
    }

    /// The body, opened if it is sealed.
    pub fn body(&self, recipient: &PrivateKey) -> Result<Value, Reason> {
        if !self.is_sealed() {
            return Ok(self.member("body").clone());
        }
        let text = Sealed::deserialize(self.member("enc")).ok().and_then(|sealed| recipient.open(&sealed));
        let text = text.filter(|text| text.len() <= limits::OIP_BODY_BYTES);
        text.and_then(|text| json::parse(&text).ok()).ok_or("decrypt_failed")
    }

    /// Whether this comes from the agent asked, to the one who asked, about that message.
    pub fn answers(&self, request: &Header) -> bool {
        let Header { from, to, in_reply_to, .. } = &self.header;
        *from == request.to && *to == request.from && in_reply_to.as_ref() == Some(&request.id)
    }
}
