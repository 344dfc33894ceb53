//! Imports point only down, and the modules of a layer form no cycle.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::{Source, sources};

const LAYERS: [&str; 6] = ["base", "core", "features", "edges", "ops", "app"];

type Path = Vec<String>;

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

/// The paths that these tokens begin with: one, or several where braces follow.
fn expand(prefix: &[String], tokens: &[TokenTree]) -> Vec<Path> {
    match tokens {
        [TokenTree::Ident(name), rest @ ..] => {
            let path = [prefix, &[name.to_string()]].concat();
            match rest {
                [one, two, rest @ ..] if is_punct(one, ':') && is_punct(two, ':') => expand(&path, rest),
                _ => vec![path],
            }
        }
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<_> = group.stream().into_iter().collect();
            let branches = inner.split(|token| is_punct(token, ',')).filter(|branch| !branch.is_empty());
            branches.flat_map(|branch| expand(prefix, branch)).collect()
        }
        _ => vec![prefix.to_vec()],
    }
}

/// Every path that starts at `crate` or `super`, in imports, expressions and macros' arguments alike.
fn rooted_paths(stream: TokenStream) -> Vec<Path> {
    let tokens: Vec<_> = stream.into_iter().collect();
    let mut paths = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let starts_path = (at == 0 || !is_punct(&tokens[at - 1], ':') || !is_punct(&tokens[at - 2], ':'))
            && tokens.get(at + 1).is_some_and(|next| is_punct(next, ':'));
        match token {
            TokenTree::Ident(root) if starts_path && (root == "crate" || root == "super") => {
                paths.extend(expand(&[], &tokens[at..]));
            }
            TokenTree::Group(group) => paths.extend(rooted_paths(group.stream())),
            _ => {}
        }
    }
    paths
}

fn absolute(from: &Source, path: Path) -> Path {
    let mut absolute = from.path.clone();
    for segment in path {
        match segment.as_str() {
            "crate" => absolute.clear(),
            "super" => drop(absolute.pop()),
            "self" => {}
            _ => absolute.push(segment),
        }
    }
    absolute
}

/// The module that a layer's own file re-exports this name from.
fn home_of(sources: &[Source], layer: &str, name: &str) -> Option<String> {
    let tokens: Vec<_> = sources.iter().find(|source| source.path == [layer])?.tokens.clone().into_iter().collect();
    let uses = (0..tokens.len()).filter(|&at| tokens[at].to_string() == "use");
    let path =
        uses.flat_map(|at| expand(&[], &tokens[at + 1..])).find(|path| path.last().is_some_and(|last| last == name))?;
    Some(format!("{layer}::{}", path[0]))
}

fn leads_back(uses: &BTreeMap<String, BTreeSet<String>>, start: &str) -> bool {
    let (mut seen, mut open) = (BTreeSet::new(), vec![start]);
    while let Some(module) = open.pop() {
        open.extend(uses.get(module).into_iter().flatten().map(String::as_str).filter(|used| seen.insert(*used)));
    }
    seen.contains(start)
}

fn faults(sources: &[Source]) -> Vec<String> {
    let modules: BTreeSet<_> = sources.iter().map(Source::module).collect();
    let height = |layer: &String| LAYERS.iter().position(|known| known == layer);
    let (mut faults, mut uses) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for source in sources {
        let module = source.module();
        for path in rooted_paths(source.tokens.clone()).into_iter().map(|path| absolute(source, path)) {
            match (height(&source.path[0]), path.first().and_then(height)) {
                (Some(ours), Some(theirs)) if theirs < ours => {}
                (Some(ours), Some(theirs)) if theirs == ours => {
                    let named = path[..path.len().min(2)].join("::");
                    let re_exported = path.get(1).and_then(|name| home_of(sources, &path[0], name));
                    let used = if modules.contains(&named) { named } else { re_exported.unwrap_or(path[0].clone()) };
                    uses.entry(module.clone()).or_default().extend(Some(used).filter(|used| *used != module));
                }
                _ => faults.push(format!("{module} reaches up to {}", path.join("::"))),
            }
        }
    }
    faults.extend(
        uses.keys().filter(|module| leads_back(&uses, module)).map(|module| format!("{module} lies in a cycle")),
    );
    faults
}

#[test]
fn imports_point_only_down_and_form_no_cycle() {
    let sources = sources();
    assert!(sources.iter().all(|source| LAYERS.contains(&source.path[0].as_str())), "a file lies outside the layers");
    assert_eq!(faults(&sources), [""; 0]);
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    for code in [
        "use crate::{base::Error, ops::{keys, reset::Effect}};",
        "fn f() { g(crate::ops::reset::run()) }",
        "fn f() { json!({ \"a\": crate::ops::reset::A }); }",
        "use super::super::super::ops::reset;",
        "use crate::OpenShip;",
    ] {
        let found = faults(&[Source::new("features/shares/inbox.rs", code)]);
        assert!(
            !found.is_empty() && found.iter().all(|fault| fault.starts_with("features::shares reaches up")),
            "{code}"
        );
    }
}

#[test]
fn a_cycle_is_found_even_through_a_layers_re_export() {
    let found = faults(&[
        Source::new("base/mod.rs", "pub use error::{Error, Result};"),
        Source::new("base/error.rs", "use crate::base::store::Tx;"),
        Source::new("base/store/mod.rs", "use super::folder;"),
        Source::new("base/folder.rs", "use crate::base::Result;"),
        Source::new("base/zone.rs", "use crate::base::Result;"),
    ]);
    assert_eq!(found, ["base::error", "base::folder", "base::store"].map(|module| format!("{module} lies in a cycle")));
}
