use proptest::{prelude::*, sample::Index};
use quarterdeck_protocol::{
    Code, Refusal, Time,
    envelope::{self, Cipher, Envelope, Header, Sealing},
    limits,
};

use super::{Identity, check, json::values};

const SENT: i64 = 1_800_000_000_000;

fn seal(from: &Identity, to: &Identity, body: &str) -> Vec<u8> {
    let header = Header {
        id: "env_1".into(),
        source: from.history.did().clone(),
        target: to.history.did().clone(),
        topic: "share".into(),
        created_at: Time::from_millis(SENT),
        expires_at: Time::from_millis(SENT) + limits::BRIEF_LIFETIME,
        source_key: from.history.head(),
        target_key: to.history.head(),
        key_events: Vec::new(),
        shown: Vec::new(),
        invite: None,
        attachments: Vec::new(),
        body_hash: None,
    };
    let cipher = Cipher::between(from.signer.key(), &to.history.current().public);
    envelope::seal(header, Some(Sealing { json: body.as_bytes(), cipher: &cipher, random: [7; 40] }), &from.signer)
        .into()
}

fn open(frame: &[u8], from: &Identity, to: &Identity, now: i64) -> Result<Vec<u8>, Refusal> {
    let envelope = Envelope::parse(frame)?;
    envelope.check_address(to.history.did(), Time::from_millis(now))?;
    let cipher = Cipher::between(to.signer.key(), &from.history.current().public);
    Ok(envelope.verify(&from.history)?.open(&cipher)?.body().to_vec())
}

#[test]
fn only_the_target_opens_an_envelope() {
    let [aurora, borealis, cygnus] = ["aurora", "borealis", "cygnus"].map(Identity::new);
    check(values(), |body| {
        let frame = seal(&aurora, &borealis, &body.to_string());
        assert_eq!(open(&frame, &aurora, &borealis, SENT).unwrap(), body.to_string().as_bytes());
        assert_eq!(open(&frame, &aurora, &cygnus, SENT).unwrap_err().code, Code::Misaddressed);
        let eavesdropper = Identity { history: borealis.history.clone(), ..cygnus.clone() };
        assert_eq!(open(&frame, &aurora, &eavesdropper, SENT).unwrap_err().code, Code::Undecryptable);
    });
}

#[test]
fn no_bit_of_an_envelope_can_change() {
    let [aurora, borealis] = ["aurora", "borealis"].map(Identity::new);
    let frame = seal(&aurora, &borealis, r#"{"conclusion":"The reactor is stable"}"#);
    check((any::<Index>(), 0..8_u8), |(at, bit)| {
        let mut altered = frame.clone();
        *at.get_mut(&mut altered) ^= 1_u8 << bit;
        assert!(open(&altered, &aurora, &borealis, SENT).is_err());
        assert!(open(&frame[..at.index(frame.len())], &aurora, &borealis, SENT).is_err());
    });
}

#[test]
fn an_envelope_is_good_from_the_allowed_lead_until_it_expires() {
    let [aurora, borealis] = ["aurora", "borealis"].map(Identity::new);
    let frame = seal(&aurora, &borealis, "{}");
    let (lead, life) = (limits::CLOCK_LEAD.as_millis() as i64, limits::BRIEF_LIFETIME.as_millis() as i64);
    let refusal = |offset: i64| open(&frame, &aurora, &borealis, SENT + offset).err().map(|refusal| refusal.code);
    assert_eq!(
        [-lead - 1, -lead, life - 1, life].map(refusal),
        [Some(Code::NotYetValid), None, None, Some(Code::Expired)]
    );
}
