//! Rust and the page each define hidden characters, and must agree.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use quarterdeck_protocol::mark_hidden;

/// Runs the page's own source on a JSON list of texts, and prints the code points that it names in each.
const ASK_THE_PAGE: &str = r"
    import { readFileSync } from 'node:fs';
    import ts from 'typescript';
    const script = ts.transpile(readFileSync('src/lib/text.ts', 'utf8'), { target: 'esnext', module: 'esnext' });
    const { splitHidden } = await import(`data:text/javascript,${encodeURIComponent(script)}`);
    const named = (text) => splitHidden(text).filter((_, place) => place % 2).map((name) => parseInt(name.slice(2), 16));
    console.log(JSON.stringify(JSON.parse(readFileSync(0, 'utf8')).map(named)));
";

#[test]
fn rust_and_the_page_agree_on_every_code_point() {
    // The spaces keep neighbours from forming a sequence.
    let all: String = ('\0'..=char::MAX).flat_map(|character| [character, ' ']).collect();
    let (here, on_page) = (hidden_here(&all), hidden_on_page(&[all]).remove(0));

    let disputed: Vec<_> =
        here.iter().chain(&on_page).filter(|code| !(here.contains(code) && on_page.contains(code))).collect();
    assert!(disputed.is_empty(), "only one side hides {disputed:X?}");
    for character in ['\u{1b}', '\u{202e}', '\u{e0041}'] {
        assert!(here.contains(&character.into()), "{character:?} is not hidden");
    }
}

#[test]
fn rust_and_the_page_agree_on_emoji_and_line_ends() {
    let pieces = ["a", "\r", "\n", "👩", "\u{1f3fd}", "\u{fe0f}", "\u{200d}"];
    let mut texts = vec![String::new()];
    for _ in 0..5 {
        texts = texts.iter().flat_map(|text| pieces.map(|piece| format!("{text}{piece}"))).collect();
    }

    let on_page = hidden_on_page(&texts);
    assert_eq!(on_page.len(), texts.len());
    for (text, on_page) in texts.iter().zip(on_page) {
        assert_eq!(hidden_here(text), on_page, "{text:?}");
    }
}

fn hidden_here(text: &str) -> Vec<u32> {
    mark_hidden(text).filter(|(_, hidden)| *hidden).map(|(character, _)| character.into()).collect()
}

fn hidden_on_page(texts: &[String]) -> Vec<Vec<u32>> {
    let mut node = Command::new("node")
        .args(["--input-type=module", "--eval", ASK_THE_PAGE])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../ui"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("Node.js is on the PATH");
    node.stdin.take().unwrap().write_all(&serde_json::to_vec(texts).unwrap()).unwrap();
    let output = node.wait_with_output().unwrap();
    assert!(output.status.success(), "the page's definition did not run");
    serde_json::from_slice(&output.stdout).unwrap()
}
