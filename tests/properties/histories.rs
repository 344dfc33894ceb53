use proptest::{collection, prelude::*, sample::Index};
use quarterdeck_protocol::identity::{History, Merge};

use super::{Identity, check};

#[derive(Clone, Copy, Debug)]
enum Step {
    Rotate,
    Recover,
    ReplaceKit,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    collection::vec(prop_oneof![3 => Just(Step::Rotate), 1 => Just(Step::Recover), 1 => Just(Step::ReplaceKit)], 0..4)
}

fn after(mut ship: Identity, label: &str, steps: &[Step]) -> Identity {
    for step in steps {
        match step {
            Step::Rotate => ship.rotate(label),
            Step::Recover => ship.recover(label, false),
            Step::ReplaceKit => ship.recover(label, true),
        }
    }
    ship
}

/// What a peer holds after being shown each history in turn.
fn shown(first: &Identity, second: &Identity) -> History {
    History::best(first.history.did(), Some(first.history.clone()), &second.history.events()).unwrap()
}

#[test]
fn a_peer_catches_up_from_any_earlier_key() {
    check((steps(), steps()), |(seen, missed)| {
        let earlier = after(Identity::new("aurora"), "own", &seen);
        let now = after(earlier.clone(), "own", &missed);
        let merged = earlier.history.merge(&now.history.events_after(Some(&earlier.history.head()))).unwrap();
        match merged {
            Merge::Adopted(history) => assert_eq!(history.head(), now.history.head()),
            other => assert!(matches!(other, Merge::Known) && missed.is_empty()),
        }
        assert_eq!(shown(&now, &earlier).head(), now.history.head(), "an old history takes nothing back");
    });
}

#[test]
fn a_recovery_beats_any_number_of_a_thiefs_rotations_in_either_order() {
    check((steps(), 1..5_usize, steps()), |(shared, stolen, later)| {
        let robbed = after(Identity::new("aurora"), "own", &shared);
        let thief = after(robbed.clone(), "thief", &vec![Step::Rotate; stolen]);
        let owner = after(after(robbed, "own", &[Step::Recover]), "own", &later);
        let displaced = shown(&thief, &owner);
        assert_eq!(displaced.head(), owner.history.head());
        assert!(displaced.key(&thief.signer.key_id).unwrap().compromised_after.is_some());
        assert_eq!(shown(&owner, &thief).head(), owner.history.head());
    });
}

#[test]
fn a_replaced_kit_never_wins_again() {
    check((steps(), steps(), 1..5_usize), |(shared, later, attempts)| {
        let before = after(Identity::new("aurora"), "own", &shared);
        let finder = after(before.clone(), "finder", &vec![Step::Recover; attempts]);
        let owner = after(after(before, "own", &[Step::ReplaceKit]), "own", &later);
        assert_eq!(shown(&owner, &finder).head(), owner.history.head());
    });
}

#[test]
fn an_old_kit_that_names_the_newest_wins_only_once_the_newest_has_signed() {
    check((steps(), steps(), 6..9_usize), |(shared, later, attempts)| {
        let before = after(Identity::new("aurora"), "own", &shared);
        let owner = after(after(before.clone(), "own", &[Step::ReplaceKit]), "own", &later);
        let mut restored = after(before, "restored", &vec![Step::Recover; attempts]);
        restored.recover_naming("restored", owner.kit.key().clone());
        assert_eq!(shown(&owner, &restored).head(), owner.history.head(), "anyone knows its public half");
        restored.recover("restored", false);
        assert_eq!(shown(&owner, &restored).head(), restored.history.head());
        assert_eq!(shown(&restored, &owner).head(), restored.history.head());
    });
}

#[test]
fn a_history_with_an_event_dropped_swapped_or_edited_is_refused() {
    check((steps(), any::<Index>(), 0..4), |(steps, at, change)| {
        let ship = after(after(Identity::new("aurora"), "own", &steps), "own", &[Step::Rotate]);
        let mut events = ship.history.events();
        let at = at.index(events.len() - 1);
        match change {
            0 => drop(events.remove(at)),
            1 => events.swap(at, at + 1),
            2 => events[at].signatures = events[at + 1].signatures.clone(),
            _ => events[at].event.key = Identity::new("other").history.current().event.event.key.clone(),
        }
        assert!(History::of_ship(ship.history.did(), &events).is_err());
    });
}
