//! Paging a list by a test that SQL cannot make, such as a search that ignores case in any alphabet.

use quarterdeck_protocol::limits;

use super::Page;
use crate::base::Result;

impl Page {
    /// One page of the rows that `keep` passes, of a list that `fetch` gives page by page.
    pub fn sift<T, C: ToString>(
        &self,
        fetch: impl Fn(&Page) -> Result<(Vec<T>, Option<String>)>,
        keep: impl Fn(&T) -> bool,
        cursor: impl Fn(&T) -> C,
    ) -> Result<(Vec<T>, Option<String>)> {
        let mut kept = Vec::new();
        let mut batch = Page { limit: Some(self.rows() as u32 + 1), cursor: self.cursor.clone() };
        loop {
            let (rows, next) = fetch(&batch)?;
            kept.extend(rows.into_iter().filter(&keep));
            if next.is_none() || kept.len() > self.rows() {
                return Ok(self.trim(kept, cursor));
            }
            batch = Page { limit: Some(limits::PAGE_ROWS), cursor: next };
        }
    }
}
