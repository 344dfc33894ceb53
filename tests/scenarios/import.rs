//! Files of beliefs and events, as people and spreadsheets save them.

use std::fs;

use serde_json::{Value, json};

use crate::support::{TestShip, text};

const CLEAN: &str = "id,type,data,conclusion,confidence,supported_by\n\
    e1,reading,Boiler at 41 °C,,,\n\
    b1,,,\"Der Kessel ist heiß, \"\"sehr\"\" heiß\",0.75,e1\n\
    ,fact,,\"Two\nlines\",1,e1 b1\n";

/// What a file gives a new agent, without ids and times.
async fn imported(ship: &TestShip, file: &[u8]) -> Result<Value, String> {
    let agent = format!("agent_{}", ship.log_size().await);
    let api = ship.with_token(&ship.add_agent(&agent).await);
    let reply = api.send("POST", "/v1/import", Some(file.into())).await;
    let items = [api.list("/v1/events").await, api.list("/v1/beliefs").await].concat();
    if reply.status != 200 {
        assert!(items.is_empty(), "all or nothing");
        let error = reply.json();
        assert!(["bad_import", "bad_request"].contains(&&*text(&error["error"])), "{reply:?}");
        return Err(error["message"].to_string());
    }
    let supports = |item: &Value| item["supported_by"].as_array().unwrap().len();
    Ok(items
        .iter()
        .map(|item| json!([item["type"], item["data"], item["conclusion"], item["confidence"], supports(item)]))
        .collect())
}

#[tokio::test]
async fn every_way_of_saving_a_file_gives_the_clean_files_result() {
    let ship = TestShip::apart("aurora").await;
    let expected = json!([
        ["reading", "Boiler at 41 °C", null, null, 0],
        ["fact", null, "Two\nlines", 1.0, 2],
        ["belief", null, "Der Kessel ist heiß, \"sehr\" heiß", 0.75, 1],
    ]);
    let semicolons = CLEAN.replace(',', ";").replace("heiß; ", "heiß, ").replace("0.75", "0,75");
    let lines = [
        json!({"id": "e1", "type": "reading", "data": "Boiler at 41 °C"}),
        json!({"id": "b1", "conclusion": expected[2][2], "confidence": 0.75, "supported_by": ["e1"]}),
        json!({"type": "fact", "conclusion": "Two\nlines", "confidence": 1, "supported_by": ["e1", "b1"]}),
    ];
    for file in [
        CLEAN.into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        semicolons.replace(';', "\t"),
        format!("Boiler notes;;\n\n{semicolons};;;;;\n\n"),
        CLEAN.replace(
            "id,type,data,conclusion,confidence,supported_by",
            "ID, Type ,DATA,Conclusion,Confidence,Supported By",
        ),
        format!("```csv\n{CLEAN}```\n"),
        CLEAN.replace("supported_by\n", "supported_by,Checked by\n").replace("0.75,e1", "0.75,e1,Lena"),
        CLEAN.replace("0.75", "75 %").replace("\nb1", "\n\n,,,,,\nb1"),
        format!("\u{feff}{}\r\n\r\n{}\r\n{}", lines[0], lines[1], lines[2]),
    ] {
        assert_eq!(imported(&ship, file.as_bytes()).await, Ok(expected.clone()), "{file}");
    }
}

#[tokio::test]
async fn a_faulty_or_ambiguous_file_imports_nothing_and_its_line_and_cause_are_named() {
    let ship = TestShip::apart("aurora").await;
    let utf16: Vec<u8> = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (file, line, cause) in [
        (CLEAN.replace("0.75", "75").into_bytes(), "Line 3", "confidence"),
        (CLEAN.replace("0.75", "0,75").into(), "Line 3", "no column"),
        (format!("{CLEAN}\n,,,Baseless,1,e9\n").replace('\n', "\r\n").into(), "Line 7", "e9"),
        (CLEAN.replace("supported_by", "Confidence").into(), "Line 1", "twice"),
        (
            b"Note,Date\nThe tide turns,21/03/2026\nIt turns back,03/21/2026\nAnd again,03/04/2026".into(),
            "Line 4",
            "day_first",
        ),
        (b"Note,Date\nThe tide turns,46085".into(), "Line 2", "spreadsheet"),
        (b"Note,Date\nThe tide turns,3/4/26".into(), "Line 2", "four digits"),
        (b"Note,Date\nThe tide turns,2026-02-30".into(), "Line 2", "not a date"),
        (b"[\"Fine\",\n7]".into(), "Line 2: Entry 2", "object"),
        (b"[\n{\"text\": \"Fine\"},\n]".into(), "Line 3", "not JSON"),
        (b"{\"conclusoin\": \"A slip\", \"confidence\": 1}".into(), "Line 1", "conclusion"),
        (b"{\"conclusion\": \"One\", \"conclusion\": \"Two\"}".into(), "Line 1", "twice"),
        (b"conclusion,confidence\nFine,1\n\"Never closed,1\nSwallowed,1\n".into(), "Line 3", "quote"),
        (b"type,data\nnote,Fine\nnote,\"Never closed\nnote,Swallowed\n".into(), "Line 3", "quote"),
        (b"{\"type\": \"a\", \"data\": 1}\n{\"type\": \"b\"}".into(), "Line 2", "data"),
        (utf16, "", "UTF-8"),
        (Vec::new(), "", "header"),
    ] {
        let message = imported(&ship, &file).await.unwrap_err();
        assert!(message.contains(line) && message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn qdctl_imports_a_file_larger_than_any_other_request_into_a_workspace() {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("agent_alice").await;
    fs::write(ship.file("notes.csv"), "type,data\n".to_owned() + &format!("note,{}\n", "x".repeat(100_000)).repeat(30))
        .unwrap();
    let reply = ship.qdctl("import notes.csv --agent agent_alice --workspace prod").json().await;
    assert_eq!([&reply["beliefs"], &reply["events"]], [0, 30]);
    assert_eq!(ship.list("/v1/events?workspace=prod").await.len(), 30);
}
