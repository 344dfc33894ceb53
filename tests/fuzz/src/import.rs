//! What holds of every format that can be imported: a fault is on a line that the file has, and an item of anyone
//! else's making is a belief or an event, with a confidence from 0 to 1 and no origin.

use quarterdeck_protocol::import::{Entry, Format, Line, Options, Reader};

/// The file's items, if it has no fault.
pub fn read(text: &str, format: Option<Format>) -> Option<Vec<Line>> {
    let options = Options { format, ..Options::default() };
    let mut reader = Reader::new(text, &options);
    let surveyed = reader.survey(text, &options);
    let mut items = Vec::new();
    let read = reader.read(text, &mut |entry| {
        if let Entry::Item(line) = entry {
            items.push(*line);
        }
        Ok(())
    });
    for line in items.iter().filter(|line| line.export.is_none()) {
        assert!(line.confidence.is_none_or(|confidence| (0.0..=1.0).contains(&confidence)));
        assert!(line.conclusion.is_some() != line.data.is_some() && line.origin.is_empty());
    }
    assert!(surveyed.is_ok() || read.is_err());
    let Err(fault) = read else { return Some(items) };
    let lines = 1..=text.split(['\r', '\n']).count() as u64;
    assert!(fault.file.is_some() || fault.line.is_none_or(|number| lines.contains(&number)));
    None
}
