//! Cached statements whose parameters and rows are plain serde values.

use quarterdeck_protocol::json;
use rusqlite::{CachedStatement, Connection, Rows};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use serde_json::Value;

use crate::base::Result;

/// Parameters are `()`, one value or a tuple. A row is one value, a tuple, or a struct by column name.
pub trait Sql {
    /// Returns how many rows changed.
    fn run(&self, sql: &str, params: impl Serialize) -> Result<usize>;

    fn all<T: DeserializeOwned>(&self, sql: &str, params: impl Serialize) -> Result<Vec<T>>;

    fn maybe<T: DeserializeOwned>(&self, sql: &str, params: impl Serialize) -> Result<Option<T>>;

    /// Goes through the rows one at a time, for more than fit in memory.
    fn each<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Serialize,
        take: impl FnMut(T) -> Result<()>,
    ) -> Result<()>;

    fn one<T: DeserializeOwned>(&self, sql: &str, params: impl Serialize) -> Result<T> {
        Ok(self.maybe(sql, params)?.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    fn exists(&self, sql: &str, params: impl Serialize) -> Result<bool> {
        Ok(self.maybe::<serde::de::IgnoredAny>(sql, params)?.is_some())
    }
}

fn query<'s>(statement: &'s mut CachedStatement, params: impl Serialize) -> Result<Rows<'s>> {
    if statement.parameter_count() == 0 {
        return Ok(statement.query([])?);
    }
    Ok(statement.query(serde_rusqlite::to_params(params)?)?)
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Serialize) -> Result<usize> {
        query(&mut self.prepare_cached(sql)?, params)?.next()?;
        Ok(self.changes() as usize)
    }

    fn all<T: DeserializeOwned>(&self, sql: &str, params: impl Serialize) -> Result<Vec<T>> {
        let mut statement = self.prepare_cached(sql)?;
        Ok(serde_rusqlite::from_rows(query(&mut statement, params)?).collect::<Result<_, _>>()?)
    }

    fn each<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Serialize,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.prepare_cached(sql)?;
        serde_rusqlite::from_rows(query(&mut statement, params)?).try_for_each(|row| take(row?))
    }

    fn maybe<T: DeserializeOwned>(&self, sql: &str, params: impl Serialize) -> Result<Option<T>> {
        let mut statement = self.prepare_cached(sql)?;
        Ok(query(&mut statement, params)?.next()?.map(serde_rusqlite::from_row).transpose()?)
    }
}

/// A value kept in a column as JSON text.
#[derive(Clone, Debug)]
pub struct Stored<T>(pub T);

impl<T: Serialize> Serialize for Stored<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(&self.0).map_err(serde::ser::Error::custom)?)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Stored<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

impl<T: DeserializeOwned> Stored<T> {
    /// For `#[serde(deserialize_with)]`, where a row is also a reply.
    pub fn column<'de, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        let text = Option::<String>::deserialize(deserializer)?;
        serde_json::from_str(text.as_deref().unwrap_or("null")).map_err(serde::de::Error::custom)
    }
}

/// A `WHERE` clause of only the conditions that were asked for, so SQLite can pick an index.
/// Conditions are our own text; callers' values are always bound.
#[derive(Clone, Default)]
pub struct Filter {
    conditions: Vec<&'static str>,
    values: Vec<Value>,
}

impl Filter {
    /// Binds the value to each `?` of the condition. An absent value adds no condition.
    pub fn and(mut self, condition: &'static str, value: Option<impl Serialize>) -> Self {
        if let Some(value) = value {
            self.conditions.push(condition);
            match json::to_value(&value) {
                Value::Array(values) => self.values.extend(values),
                value => self.values.extend(condition.matches('?').map(|_| value.clone())),
            }
        }
        self
    }

    pub fn when(self, wanted: bool, condition: &'static str) -> Self {
        self.and(condition, wanted.then_some(()))
    }

    /// Gives the values that come before the conditions', for a `SELECT` with parameters of its own.
    pub fn after(mut self, values: impl IntoIterator<Item = impl Serialize>) -> Self {
        self.values.splice(0..0, values.into_iter().map(|value| json::to_value(&value)));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty()
    }

    pub fn all<T: DeserializeOwned>(&self, db: &Connection, select: &str, rest: &str) -> Result<Vec<T>> {
        let conditions = if self.is_empty() { "1".into() } else { self.conditions.join(") AND (") };
        db.all(&format!("{select} WHERE ({conditions}) {rest}"), &self.values)
    }
}
