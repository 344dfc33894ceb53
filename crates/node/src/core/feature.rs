//! How a feature says what it adds to a ship, so that lower layers can reach it without knowing it.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::Arc,
};

use axum::http::Extensions;

/// Something that a feature can declare: routes, a topic, a task, tables, or a hook of a module below it.
/// The module that defines a part is the one that goes through all declared ones.
pub trait Part: Any + Send + Sync {}

/// One feature's declaration. `app` lists them all.
#[derive(Default)]
pub struct Feature {
    parts: Vec<(TypeId, Box<dyn Any + Send + Sync>)>,
}

/// Adds a feature's state to a ship that is being opened.
struct State(fn(&mut Extensions));

impl Part for State {}

impl Feature {
    pub fn with<P: Part>(mut self, part: P) -> Self {
        self.parts.push((TypeId::of::<P>(), Box::new(part)));
        self
    }

    /// Gives each open ship a value of this type, which `Ship::state` returns. It is not stored.
    pub fn with_state<T: Default + Send + Sync + 'static>(self) -> Self {
        self.with(State(|states| drop(states.insert(Arc::new(T::default())))))
    }
}

/// All features' parts, by their type and in the order of `app`'s list.
pub struct Features(HashMap<TypeId, Vec<Box<dyn Any + Send + Sync>>>);

impl Features {
    pub fn new(features: impl IntoIterator<Item = Feature>) -> Self {
        let mut parts = HashMap::<_, Vec<_>>::new();
        for (kind, part) in features.into_iter().flat_map(|feature| feature.parts) {
            parts.entry(kind).or_default().push(part);
        }
        Self(parts)
    }

    pub fn all<P: Part>(&self) -> impl DoubleEndedIterator<Item = &P> {
        self.0.get(&TypeId::of::<P>()).into_iter().flatten().filter_map(|part| part.downcast_ref())
    }

    /// The first state of each feature.
    pub fn fresh_states(&self) -> Extensions {
        let mut states = Extensions::new();
        self.all::<State>().for_each(|state| state.0(&mut states));
        states
    }
}
