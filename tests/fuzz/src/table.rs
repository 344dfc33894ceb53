//! A CSV file's items and faults are on lines that it has, in order, and a confidence is from 0 to 1.

use quarterdeck_protocol::import::{Fault, table};

pub fn check(text: &str) {
    let (lines, mut last) = (1..=text.split(['\r', '\n']).count() as u64, 0);
    let read = table::read::<Fault>(text, |number, line| {
        assert!(lines.contains(&number) && number > last);
        assert!(line.confidence.is_none_or(|confidence| (0.0..=1.0).contains(&confidence)));
        last = number;
        Ok(())
    });
    assert!(read.err().and_then(|fault| fault.line).is_none_or(|number| lines.contains(&number)));
}
