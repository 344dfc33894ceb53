//! Names the members of the API's replies through the API's own types, so that a renamed member fails to compile.
//!
//! Replies stay JSON rather than being parsed into those types. A remote ship may be of another version, and a reply
//! that lacks a member must not fail a command that has already acted, or lose a token that is shown once.

use serde_json::Value;

/// JSON pointers joined by `|`, of which the first with a value counts.
#[derive(Clone, Copy)]
pub struct Member(&'static str);

impl Member {
    /// The value itself.
    pub const WHOLE: Self = Self("");

    /// For `member!` alone, which has checked the pointers.
    pub const fn checked(pointers: &'static str) -> Self {
        Self(pointers)
    }

    /// Null where the reply has no such member.
    pub fn of(self, reply: &Value) -> &Value {
        let mut values = self.0.split('|').filter_map(|pointer| reply.pointer(pointer));
        values.find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    /// The elements of a member that is a list.
    pub fn rows(self, reply: &Value) -> impl Iterator<Item = &Value> {
        self.of(reply).as_array().into_iter().flatten()
    }

    /// What a member at the top of its reply is called.
    pub fn name(self) -> &'static str {
        self.0.trim_start_matches('/')
    }
}

/// A reply that is one page of a list.
#[derive(Clone, Copy)]
pub struct List {
    pub rows: Member,
    pub next: Member,
}

/// `member!(api::Peer, link.problem?.message)`. The path is that of the Rust fields: `?` enters an `Option`, `[0]` a
/// list, and `flat(field)` a field that serde flattens. `a | b` takes `b` where `a` has no value.
macro_rules! member {
    ($type:ty, $($path:tt)+) => {{
        const _: fn(&$type) -> Option<()> = |reply| $crate::member::walk!(reply, reply; $($path)+);
        $crate::member::Member::checked($crate::member::pointer!($($path)+))
    }};
}

/// `pick!(reply as api::Peer, name)` is the value of that member.
macro_rules! pick {
    ($reply:ident as $type:ty, $($path:tt)+) => {
        $crate::member::member!($type, $($path)+).of(&$reply)
    };
}

/// `columns!(api::Peer, [("Name", name), ("Up", link.up)])`.
macro_rules! columns {
    ($type:ty, [$(($heading:literal, $($path:tt)+)),+ $(,)?]) => {
        const { &[$(($heading, $crate::member::member!($type, $($path)+))),+] }
    };
}

/// `list!(api::Peers, peers)`.
macro_rules! list {
    ($type:ty, $rows:ident) => {
        $crate::member::List { rows: $crate::member::member!($type, $rows), next: $crate::member::member!($type, next) }
    };
}

/// Follows a path through the Rust fields, for the compiler to check.
macro_rules! walk {
    ($top:ident, $at:expr;) => { Some(&$at).map(|_| ()) };
    ($top:ident, $at:expr; flat($field:ident) $($rest:tt)*) => { $crate::member::walk!($top, $at.$field; $($rest)*) };
    ($top:ident, $at:expr; $field:ident $($rest:tt)*) => { $crate::member::walk!($top, $at.$field; $($rest)*) };
    ($top:ident, $at:expr; [$index:literal] $($rest:tt)*) => { $crate::member::walk!($top, $at[$index]; $($rest)*) };
    ($top:ident, $at:expr; ? $($rest:tt)*) => { $crate::member::walk!($top, $at.as_ref()?; $($rest)*) };
    ($top:ident, $at:expr; . $($rest:tt)*) => { $crate::member::walk!($top, $at; $($rest)*) };
    ($top:ident, $at:expr; | $($rest:tt)*) => {
        $crate::member::walk!($top, $at;).and($crate::member::walk!($top, $top; $($rest)*))
    };
}

/// The same path as a JSON pointer.
macro_rules! pointer {
    () => { "" };
    (flat($field:ident) $($rest:tt)*) => { $crate::member::pointer!($($rest)*) };
    (r#type $($rest:tt)*) => { concat!("/type", $crate::member::pointer!($($rest)*)) };
    (r#match $($rest:tt)*) => { concat!("/match", $crate::member::pointer!($($rest)*)) };
    ($field:ident $($rest:tt)*) => { concat!("/", stringify!($field), $crate::member::pointer!($($rest)*)) };
    ([$index:literal] $($rest:tt)*) => { concat!("/", $index, $crate::member::pointer!($($rest)*)) };
    (| $($rest:tt)*) => { concat!("|", $crate::member::pointer!($($rest)*)) };
    ($dot_or_question_mark:tt $($rest:tt)*) => { $crate::member::pointer!($($rest)*) };
}

pub(crate) use {columns, list, member, pick, pointer, walk};

#[cfg(test)]
mod tests {
    use serde::Serialize;
    use serde_json::json;

    #[derive(Serialize)]
    struct Inner {
        r#type: String,
    }

    #[derive(Serialize)]
    struct Reply {
        #[serde(flatten)]
        own: Inner,
        absent: Option<Inner>,
        listed: Vec<Inner>,
    }

    #[test]
    fn a_path_through_the_fields_finds_what_serde_wrote() {
        let inner = |text: &str| Inner { r#type: text.into() };
        let reply = json!(Reply { own: inner("own"), absent: None, listed: vec![inner("first")] });
        assert_eq!(pick!(reply as Reply, flat(own).r#type), "own");
        assert!(pick!(reply as Reply, absent?.r#type).is_null());
        assert_eq!(pick!(reply as Reply, absent?.r#type | listed[0].r#type), "first");
    }
}
