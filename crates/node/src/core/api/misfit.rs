//! A request that does not fit its type, said in a caller's words and not the parser's.

use crate::base::Error;

/// The ends of the parsers' messages, and what the member must be instead.
const EXPECTED: &[(&str, &str)] = &[
    ("expected i32", "a whole number from -2147483648 to 2147483647"),
    ("expected u8", "a whole number from 0 to 255"),
    ("expected u16", "a whole number from 0 to 65535"),
    ("expected u32", "a whole number from 0 to 4294967295"),
    ("expected u64", "a whole number, 0 or more"),
    ("expected usize", "a whole number, 0 or more"),
    ("invalid digit found in string", "a whole number, 0 or more"),
    ("number too large to fit in target type", "a smaller number"),
    ("expected f64", "a number"),
    ("expected a string", "text"),
    ("expected a boolean", "true or false"),
    ("was not `true` or `false`", "true or false"),
    ("expected a sequence", "a list"),
    ("expected a map", "an object"),
    ("invalid socket address syntax", "an address and a port, such as 0.0.0.0:7420"),
];

/// `path` leads to where the parser stopped, and is empty at the top.
pub fn describe(path: &str, problem: &str) -> Error {
    if let Some(name) = problem.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`')) {
        let joint = if path.is_empty() { "" } else { "." };
        return Error::invalid(format!("`{path}{joint}{name}` is missing."));
    }
    if path.is_empty() {
        return Error::invalid(format!("Bad request: {problem}."));
    }
    let choices = problem.rsplit_once(", expected ").map(|(_, choices)| choices);
    let known = EXPECTED.iter().find(|(ending, _)| problem.ends_with(ending)).map(|(_, wanted)| *wanted);
    Error::invalid(match (choices, known) {
        (Some(choices), _) if problem.starts_with("unknown field") => {
            format!("`{path}` is unknown; expected {choices}.")
        }
        (Some(choices), _) if problem.starts_with("unknown variant") => format!("`{path}` must be {choices}."),
        (Some(choices), _) if choices.starts_with("struct ") => format!("`{path}` must be an object."),
        (_, Some(wanted)) => format!("`{path}` must be {wanted}."),
        _ => format!("`{path}`: {problem}."),
    })
}
