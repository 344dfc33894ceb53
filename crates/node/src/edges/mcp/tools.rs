//! The tools, as a model reads of them.

use futures_util::future::BoxFuture;
use quarterdeck_protocol::limits;
use rmcp::model::{JsonObject, ToolAnnotations};
use serde_json::Value;

use super::{
    agent::Agent,
    arguments::{
        self,
        Kind::{Count, Data, Flag, List, Number, Text},
        Member, optional, required,
    },
    feed, fit, items, lists, shares,
};
use crate::base::Result;

pub struct Tool {
    pub name: &'static str,
    about: &'static str,
    members: &'static [Member],
    only_reads: bool,
    run: for<'a> fn(&'a Agent, JsonObject) -> BoxFuture<'a, Result<Value>>,
}

impl Tool {
    pub(super) fn described(&self) -> rmcp::model::Tool {
        let tool = rmcp::model::Tool::new(self.name, self.about, arguments::schema(self.members));
        tool.with_annotations(ToolAnnotations::new().read_only(self.only_reads))
    }

    pub(super) async fn call(&self, agent: &Agent, given: JsonObject) -> Result<Value> {
        let result = (self.run)(agent, arguments::read(self.members, given)?).await?;
        Ok(fit::shortened(result, limits::MCP_RESULT_BYTES, fit::SHORTENED))
    }
}

const CURSOR: Member = optional("cursor", Text, "The `next` of the result before, to read on from there.");
const WORKSPACE: Member = optional("workspace", Text, "Where it is kept. Your team reads those in list_workspaces.");
const SCOPE: Member = optional("scope", Text, "A subject within the workspace.");
const SHARE_ID: Member = required("share_id", Text, "The id that share returned.");

const SEARCH: &[Member] = &[
    optional("ask", Text, "A question or topic in plain words. The best matches come first. Prefer this to `words`."),
    optional("words", Text, "Words that must all occur. With neither this nor `ask`, the newest come first."),
    optional("since", Text, "Only from this date or RFC 3339 time on, such as 2026-03-01."),
    optional("until", Text, "Only up to this date or RFC 3339 time."),
    optional("author", Text, "Only what this agent recorded: you or a teammate."),
    optional("origin", Text, "`local`, `foreign`, a peer, `agent@peer` or a share's id."),
    optional("workspace", Text, "Only this workspace."),
    optional("scope", Text, "Only this scope."),
    optional("limit", Count, "At most this many. Default: 10."),
    CURSOR,
];

const BELIEFS: Member = optional("beliefs", List, "Ids of beliefs. What they rest on travels too.");
const EVENTS: Member = optional("events", List, "Ids of events.");
const WITHHOLD: Member = optional("withhold", List, "Ids of supporting items whose text must stay here.");
const ONWARD: Member = optional("onward", Flag, "Lets the recipient's ship pass these items on to others.");

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "search_beliefs",
        about: "Find what you, your team and those who shared with you have concluded. Put your question in `ask`.",
        members: SEARCH,
        only_reads: true,
        run: |agent, search| Box::pin(items::search(agent, "beliefs", search)),
    },
    Tool {
        name: "search_events",
        about: "Find what you, your team and those who shared with you have observed. Put your question in `ask`.",
        members: SEARCH,
        only_reads: true,
        run: |agent, search| Box::pin(items::search(agent, "events", search)),
    },
    Tool {
        name: "read_item",
        about: "Read all of one belief, event or feed entry, with the ids of what it rests on. \
            A long one comes in parts, which join into JSON.",
        members: &[required("id", Text, "The `id` from a search, a preview or the feed."), CURSOR],
        only_reads: true,
        run: |agent, arguments| Box::pin(items::read(agent, arguments)),
    },
    Tool {
        name: "record_belief",
        about: "Remember a conclusion, or correct earlier ones with `replaces`. Returns its belief_id.",
        members: &[
            required("conclusion", Text, "What you conclude, in a sentence that stands by itself."),
            required("confidence", Number, "From 0 to 1."),
            optional("supported_by", List, "Ids of the events and beliefs that it rests on."),
            optional(
                "replaces",
                List,
                "Ids of your beliefs that this corrects. They are withdrawn wherever they went.",
            ),
            optional("reason", Text, "With `replaces`: why. Those who got the old beliefs will read it."),
            optional("type", Text, "A content type for recipients' policies, such as `preference`."),
            WORKSPACE,
            SCOPE,
        ],
        only_reads: false,
        run: |agent, belief| Box::pin(items::record_belief(agent, belief)),
    },
    Tool {
        name: "record_event",
        about: "Remember something that happened. Returns its event_id.",
        members: &[
            required("type", Text, "What kind of thing happened, such as `deploy` or `reading`."),
            optional("data", Data, "What happened, with any members, such as {\"service\": \"billing\"}."),
            WORKSPACE,
            SCOPE,
        ],
        only_reads: false,
        run: |agent, event| Box::pin(items::record_event(agent, event)),
    },
    Tool {
        name: "retract_belief",
        about: "Withdraw a belief of yours. Every agent that got it is told.",
        members: &[
            required("belief_id", Text, "The belief's id."),
            optional("reason", Text, "Those who got the belief will read it."),
        ],
        only_reads: false,
        run: |agent, retraction| Box::pin(items::retract(agent, retraction)),
    },
    Tool {
        name: "list_workspaces",
        about: "List the workspaces that you read with other agents. What you record there needs no share.",
        members: &[CURSOR],
        only_reads: true,
        run: |agent, page| Box::pin(lists::workspaces(agent, page)),
    },
    Tool {
        name: "list_recipients",
        about: "List the agents that you can share with.",
        members: &[CURSOR],
        only_reads: true,
        run: |agent, page| Box::pin(lists::recipients(agent, page)),
    },
    Tool {
        name: "preview_share",
        about: "See all that a share would disclose, what the scan for secrets finds in it, and whether it would be \
            queued, held or refused. Nothing leaves.",
        members: &[
            required("recipient_id", Text, "An address from list_recipients."),
            BELIEFS,
            EVENTS,
            WITHHOLD,
            ONWARD,
            CURSOR,
        ],
        only_reads: true,
        run: |agent, share| Box::pin(shares::preview(agent, share)),
    },
    Tool {
        name: "share",
        about: "Send beliefs and events to other agents. Returns a share_id and a status at once. \
            If it is `held` or `refused`, nothing has left, and `hold`, `reason` and `findings` say why.",
        members: &[
            optional("recipient_id", Text, "An address from list_recipients. Give this or `recipient_ids`."),
            optional("recipient_ids", List, "Several addresses. Each gets a share of its own."),
            BELIEFS,
            EVENTS,
            WITHHOLD,
            ONWARD,
        ],
        only_reads: false,
        run: |agent, share| Box::pin(shares::send(agent, share)),
    },
    Tool {
        name: "share_status",
        about: "Whether a share of yours is held or refused on this ship, cancelled, queued, or pending, accepted or \
            rejected on the other, and why. `left_out` names items that it was accepted without.",
        members: &[SHARE_ID],
        only_reads: true,
        run: |agent, share| Box::pin(shares::status(agent, share)),
    },
    Tool {
        name: "cancel_share",
        about: "Take back a share of yours that is held, or that is queued and has not been tried yet.",
        members: &[SHARE_ID],
        only_reads: false,
        run: |agent, share| Box::pin(shares::cancel(agent, share)),
    },
    Tool {
        name: "read_feed",
        about: "Read what happened to you, oldest first: arrivals, decisions, recalls. \
            Without a `next` there is nothing new: keep the cursor that you have.",
        members: &[CURSOR],
        only_reads: true,
        run: |agent, page| Box::pin(feed::read(agent, page)),
    },
];
