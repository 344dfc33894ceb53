//! Paging by cursor, which costs the same on any page.

use axum::{extract::FromRequestParts, http::request::Parts};
use quarterdeck_protocol::limits;
use rusqlite::Connection;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::IntoParams;

use super::Params;
use crate::base::{Error, Result, store::Filter};

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Page {
    /// Default: 100.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for Page {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Params(page) = Params::<Self>::from_request_parts(parts, state).await?;
        if !(1..=limits::PAGE_ROWS as usize).contains(&page.rows()) {
            return Err(Error::invalid(format!("`limit` must be from 1 to {}.", limits::PAGE_ROWS)));
        }
        Ok(page)
    }
}

impl Page {
    pub fn rows(&self) -> usize {
        self.limit.unwrap_or(limits::DEFAULT_PAGE_ROWS) as usize
    }

    /// The cursor of a list that is ordered by one number.
    pub fn position(&self) -> Result<Option<i64>> {
        let position = self.cursor.as_deref().map(str::parse).transpose();
        position.map_err(|_| Error::invalid("`cursor` is not one that this list gave."))
    }

    /// One page of the rows that pass the filter, and the cursor of the next.
    pub fn fetch<T: DeserializeOwned, C: ToString>(
        &self,
        db: &Connection,
        filter: &Filter,
        select: &str,
        order: &str,
        cursor: impl Fn(&T) -> C,
    ) -> Result<(Vec<T>, Option<String>)> {
        Ok(self.trim(filter.all(db, select, &format!("ORDER BY {order} LIMIT {}", self.rows() + 1))?, cursor))
    }

    /// One page, from rows that hold one more if there is a next.
    pub fn trim<T, C: ToString>(&self, mut rows: Vec<T>, cursor: impl Fn(&T) -> C) -> (Vec<T>, Option<String>) {
        let more = rows.len() > self.rows();
        rows.truncate(self.rows());
        let next = rows.last().filter(|_| more).map(|last| cursor(last).to_string());
        (rows, next)
    }

    /// One page of a short list that is already in memory.
    pub fn slice<T>(&self, all: Vec<T>) -> Result<(Vec<T>, Option<String>)> {
        let start = usize::try_from(self.position()?.unwrap_or(0)).unwrap_or(0).min(all.len());
        let end = start + self.rows();
        let next = (end < all.len()).then(|| end.to_string());
        Ok((all.into_iter().skip(start).take(self.rows()).collect(), next))
    }
}
