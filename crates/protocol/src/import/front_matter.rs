//! The YAML between two lines of `---` at the top of a note.

use serde_json::{Map, Value};
use yaml_rust2::parser::{Event, Parser};

/// Stands for a list or a mapping, which no field takes.
const NESTED: &str = "…";

/// The front matter, and the offset at which the rest begins.
pub(super) fn split(text: &str) -> Option<(&str, usize)> {
    let rest = text.strip_prefix("---").filter(|rest| rest.starts_with('\n'))?;
    let (yaml, body) = rest.split_once("\n---\n")?;
    // Between two rules of a page, an empty line comes first.
    (!yaml.starts_with("\n\n")).then_some((yaml, text.len() - body.len()))
}

/// The members at its top, as text. Nothing if it is not a mapping in YAML.
/// Aliases are never expanded, since a few lines of them can stand for gigabytes.
pub(super) fn members(yaml: &str) -> Option<Map<String, Value>> {
    let mut parser = Parser::new_from_str(yaml);
    let mut depth = 0;
    let mut words = Vec::new();
    loop {
        match parser.next_token().ok()?.0 {
            Event::StreamEnd => break,
            Event::Scalar(..) | Event::SequenceStart(..) if depth == 0 => return None,
            Event::Scalar(text, ..) if depth == 1 => words.push(text),
            Event::Alias(_) if depth == 1 => words.push(NESTED.into()),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                words.extend((depth == 1).then(|| NESTED.into()));
                depth += 1;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }
    let said =
        |text: &String| if ["", "~", "null"].contains(&text.as_str()) { Value::Null } else { text.as_str().into() };
    let members: Map<_, _> = words.chunks_exact(2).map(|pair| (pair[0].clone(), said(&pair[1]))).collect();
    (members.len() * 2 == words.len()).then_some(members)
}
