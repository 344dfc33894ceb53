//! Each table is declared by one module, and only that module writes it.

use std::{collections::BTreeMap, sync::LazyLock};

use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;

use super::{Source, sources};
use crate::support::TestShip;

static DECLARATION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"Table \{ name : "(\w+)""#).unwrap());
/// An upsert's `DO UPDATE` names no table of its own.
static WRITE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"\bDO\s+UPDATE\b|\b(?:INTO|UPDATE(?:\s+OR\s+\w+)?|DELETE\s+FROM|(?:DROP|ALTER)\s+TABLE)\s+([^\s(;\x22]*)",
    )
    .unwrap()
});

/// The module that declares each table.
fn owners(sources: &[Source]) -> BTreeMap<String, String> {
    let mut owners = BTreeMap::new();
    for source in sources {
        for declaration in DECLARATION.captures_iter(&source.tokens.to_string()) {
            let twice = owners.insert(declaration[1].to_owned(), source.module());
            assert_eq!(twice, None, "{} is declared twice", &declaration[1]);
        }
    }
    owners
}

fn literals(stream: TokenStream) -> Vec<String> {
    let within = |token| match token {
        TokenTree::Literal(literal) => vec![literal.to_string()],
        TokenTree::Group(group) => literals(group.stream()),
        _ => Vec::new(),
    };
    stream.into_iter().flat_map(within).collect()
}

/// A table whose name is put together at run time has no owner, so writing it is a fault too.
fn foreign_writes(sources: &[Source]) -> Vec<String> {
    let (owners, mut faults) = (owners(sources), Vec::new());
    for source in sources {
        for text in literals(source.tokens.clone()) {
            let written = WRITE.captures_iter(&text).filter_map(|write| Some(write.get(1)?.as_str()));
            let foreign = written.filter(|table| owners.get(*table) != Some(&source.module()));
            faults.extend(foreign.map(|table| format!("{} writes {table}", source.module())));
        }
    }
    faults
}

fn undeclared(ship: &TestShip) -> Vec<String> {
    let (database, owners) = (ship.database(), owners(&sources()));
    let listed = "SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT GLOB 'sqlite_*'";
    let mut tables = database.prepare(listed).unwrap();
    let tables: Vec<String> = tables.query_map((), |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    assert_eq!(owners.keys().find(|declared| !tables.contains(declared)), None, "a declared table does not exist");
    tables.into_iter().filter(|table| !owners.contains_key(table)).collect()
}

#[tokio::test]
async fn every_table_is_declared_by_a_feature() {
    let ship = TestShip::apart("aurora").await;
    assert_eq!(undeclared(&ship), [""; 0]);
    ship.database().execute_batch("CREATE TABLE forgotten (text TEXT)").unwrap();
    assert_eq!(undeclared(&ship), ["forgotten"]);
}

#[test]
fn only_its_owner_writes_a_table() {
    assert_eq!(foreign_writes(&sources()), [""; 0]);
}

#[test]
fn a_write_to_another_modules_table_is_found() {
    let own = r#"const ALL: &[Table] = &[Table { name: "feed", reset: Execute("DELETE FROM feed") }];
        fn f() { run("INSERT INTO feed VALUES (?) ON CONFLICT DO UPDATE SET entry = ?") }"#;
    for (sql, table) in [
        ("INSERT OR REPLACE INTO feed(id) VALUES (?)", "feed"),
        ("UPDATE OR IGNORE feed SET entry = ?", "feed"),
        ("SELECT 1; DELETE\n FROM feed", "feed"),
        ("DELETE FROM {table}", "{table}"),
    ] {
        let other = Source::new("ops/reset.rs", &format!("fn f() {{ run(format!(\"{sql}\")) }}"));
        let found = foreign_writes(&[Source::new("features/agents/tables.rs", own), other]);
        assert_eq!(found, [format!("ops::reset writes {table}")]);
    }
}
