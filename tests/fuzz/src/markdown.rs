//! A note gives beliefs that say something, and the same ones whatever its line ends.

use quarterdeck_protocol::import::Format;

fn conclusions(text: &str) -> Vec<String> {
    let items = super::import::read(text, Some(Format::Markdown)).unwrap_or_default();
    items.into_iter().map(|line| line.conclusion.unwrap()).collect()
}

pub fn check(text: &str) {
    let text = text.replace('\r', "");
    let said = conclusions(&text);
    assert!(said.iter().all(|words| !words.is_empty()));
    assert_eq!(said, conclusions(&text.replace('\n', "\r\n")));
}
