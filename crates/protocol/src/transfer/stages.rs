//! A transfer's stages, and what each side does about each thing that can happen in them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Source,
    Destination,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The destination has not stated its policy yet.
    Offered,
    Approving,
    Packing,
    Sending,
    /// The destination has promised to take the agent, and can no longer refuse.
    Ready,
    /// Past the commit point, which is the source's block of departure.
    Departed,
    Completed,
    /// Rejected or cancelled.
    CalledOff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    CaptainApproves,
    CaptainCallsOff,
    /// The destination's Standing Orders now give another memory policy.
    OrdersChange,
    /// This ship has recovered its key, and may have forgotten what it agreed.
    WeRecover,
    /// Valid papers show that the agent has left the source by another transfer.
    AgentLeftOtherwise,
    /// The peer sends its present terms and approval.
    PeerNegotiates,
    PeerCallsOff,
    /// The peer refuses our message.
    PeerRefuses,
    /// The source answers that it has no such transfer.
    PeerHasNoTransfer,
    /// The destination shows a valid promise for the memory that is on offer.
    PeerPromises,
    /// The source shows the departure in its ledger, with our own promise.
    PeerDeparted,
    PeerArrived,
    /// The destination was restored to before the arrival.
    PeerLostArrival,
}

/// What a side does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Ignore,
    /// Sends its stance again, since the peer seems not to have it.
    Repeat,
    /// Takes in terms or an approval. The stage then follows from whether both captains approve.
    Negotiate,
    CallOff,
    Depart,
    /// Takes the agent on the roster and unpacks its memory.
    Arrive,
    Complete,
    PackAgain,
    /// Keeps the peer's refusal in the history, and goes on.
    NoteRefusal,
    /// Tells the captain why not.
    Refuse(TooLate),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TooLate {
    Ended,
    Departed,
    Promised,
}

/// The one table of what happens when. Before the departure the agent can return to duty; after it, both must finish.
pub fn step(side: Side, stage: Stage, event: Event) -> Step {
    use Event::*;
    use Side::{Destination, Source};
    use Stage::{CalledOff, Completed, Departed, Ready};
    match (side, stage, event) {
        // A promise holds even if this ship has since called the transfer off, as a restored one may have.
        (Destination, Completed, PeerDeparted) => Step::Repeat,
        (Destination, _, PeerDeparted) => Step::Arrive,
        (Source, Departed | Completed, PeerLostArrival) => Step::PackAgain,
        (_, _, PeerDeparted | PeerLostArrival) => Step::Ignore,

        (_, Completed | CalledOff, CaptainApproves | CaptainCallsOff) => Step::Refuse(TooLate::Ended),
        (_, Completed | CalledOff, PeerNegotiates | PeerPromises) => Step::Repeat,
        (_, Completed | CalledOff, _) => Step::Ignore,

        (_, Departed, CaptainCallsOff) => Step::Refuse(TooLate::Departed),
        (_, Departed, PeerRefuses | PeerHasNoTransfer) => Step::NoteRefusal,
        (Source, Departed, PeerArrived) => Step::Complete,
        (_, Departed, WeRecover) | (Destination, _, WeRecover) => Step::Repeat,
        (Source, Departed, CaptainApproves) => Step::Negotiate,
        (_, Departed, _) => Step::Ignore,

        // Only the source can release the destination from its promise.
        (Destination, Ready, CaptainCallsOff) => Step::Refuse(TooLate::Promised),
        (Destination, Ready, CaptainApproves | OrdersChange | PeerNegotiates | PeerRefuses) => Step::Ignore,

        (Source, _, PeerPromises) => Step::Depart,
        (Source, _, OrdersChange) | (Destination, _, PeerPromises | PeerArrived | AgentLeftOtherwise) => Step::Ignore,
        (_, _, CaptainApproves | OrdersChange | PeerNegotiates | PeerArrived) => Step::Negotiate,
        (_, _, CaptainCallsOff | PeerCallsOff | PeerRefuses | PeerHasNoTransfer) => Step::CallOff,
        (Source, _, WeRecover | AgentLeftOtherwise) => Step::CallOff,
    }
}

#[cfg(test)]
mod tests {
    use super::{Event::*, Side::*, Stage::*, *};

    const OPEN: [Stage; 5] = [Offered, Approving, Packing, Sending, Ready];
    const EVENTS: [Event; 13] = [
        CaptainApproves,
        CaptainCallsOff,
        OrdersChange,
        WeRecover,
        AgentLeftOtherwise,
        PeerNegotiates,
        PeerCallsOff,
        PeerRefuses,
        PeerHasNoTransfer,
        PeerPromises,
        PeerDeparted,
        PeerArrived,
        PeerLostArrival,
    ];

    fn causes(side: Side, stage: Stage, wanted: Step) -> Vec<Event> {
        EVENTS.into_iter().filter(|event| step(side, stage, *event) == wanted).collect()
    }

    #[test]
    fn nothing_calls_a_transfer_off_after_the_departure() {
        for side in [Source, Destination] {
            assert_eq!(causes(side, Departed, Step::CallOff), []);
            assert_eq!(causes(side, Completed, Step::CallOff), []);
        }
    }

    #[test]
    fn only_the_source_releases_the_destination_from_its_promise() {
        assert_eq!(causes(Destination, Ready, Step::CallOff), [PeerCallsOff, PeerHasNoTransfer]);
        assert_eq!(causes(Destination, Ready, Step::Negotiate), []);
    }

    #[test]
    fn an_agent_departs_only_from_an_open_transfer_and_on_a_promise() {
        for stage in OPEN {
            assert_eq!(causes(Source, stage, Step::Depart), [PeerPromises]);
            assert_eq!(causes(Destination, stage, Step::Depart), []);
            assert_eq!(step(Source, stage, CaptainCallsOff), Step::CallOff);
        }
        for stage in [Departed, Completed, CalledOff] {
            assert_eq!(causes(Source, stage, Step::Depart), []);
        }
    }

    #[test]
    fn a_departed_agent_is_taken_in_once_whatever_the_destination_thought() {
        for stage in OPEN.into_iter().chain([Departed, CalledOff]) {
            assert_eq!(causes(Destination, stage, Step::Arrive), [PeerDeparted]);
        }
        assert_eq!(causes(Destination, Completed, Step::Arrive), []);
    }
}
