//! Asking in plain words, in any script.

use serde_json::{Value, json};

use crate::support::{Api, DAY, Fleet, TestShip, text};

fn path(members: &[(&str, &str)]) -> String {
    format!("/v1/beliefs?{}", serde_urlencoded::to_string(members).unwrap())
}

/// What each hit shows, with its matching words in brackets.
async fn found(api: &Api, members: &[(&str, &str)]) -> Vec<String> {
    let piece = |piece: &Value| {
        if piece["matched"] == true { format!("[{}]", text(&piece["text"])) } else { text(&piece["text"]) }
    };
    let excerpts = api.column(&path(members), "excerpt").await;
    excerpts.iter().map(|pieces| pieces.as_array().unwrap().iter().map(piece).collect()).collect()
}

async fn ship_that_knows(conclusions: &[&str]) -> TestShip {
    let ship = TestShip::start("aurora").await;
    ship.add_agent("alice").await;
    for conclusion in conclusions {
        ship.believe("alice", conclusion).await;
    }
    ship
}

#[tokio::test]
async fn a_question_finds_the_best_first_and_marks_its_words() {
    let known = ["Refunds over 500 EUR need a manager's approval", "Who is on call?", "Refunds take five days"];
    let ship = ship_that_knows(&known).await;
    let question = "Who has to approve a large refund?";
    let best = ["[Refunds] over 500 EUR need a manager's [approval]", "[Refunds] take five days"];
    assert_eq!(found(&ship, &[("ask", question)]).await, best);
    assert_eq!(found(&ship, &[("ask", question), ("limit", "1")]).await, best, "pages keep the order");
    assert!(found(&ship, &[("q", question)]).await.is_empty(), "`q` still needs every word");
    assert_eq!(found(&ship, &[("ask", question), ("q", "days")]).await, ["[Refunds] take five [days]"]);
    assert_eq!(found(&ship, &[("ask", "who is")]).await, ["[Who] [is] on call?"]);
    assert!(!ship.get(&path(&[("ask", question)])).await.to_string().contains("score"));

    for nothing in ["?!", "\" OR _", "NEAR(a b)", "tides\0*", "_2026"] {
        assert!(found(&ship, &[("ask", nothing)]).await.is_empty(), "{nothing}");
    }
    let many = Vec::from_iter((0..300).map(|number| format!("w{number}"))).join(" ");
    assert_eq!(found(&ship, &[("ask", &format!("days {many}"))]).await.len(), 1);
    ship.attempt("GET", &path(&[("ask", &"long ".repeat(500))]), Value::Null).await.refused("bad_request", "`ask`");

    ship.event(json!({"agent": "alice", "type": "ticket", "data": {"note": "Refund approved"}})).await;
    assert_eq!(ship.list("/v1/events?ask=approving+refunds").await.len(), 1);
    let shown = ship.qdctl("beliefs ask who approves refunds").prints().await;
    assert!(shown.lines().nth(1).unwrap().contains("[Refunds] over 500"), "{shown}");
}

#[tokio::test]
async fn both_searches_work_in_scripts_without_spaces() {
    let known = [
        "用户喜欢深色模式",
        "部署Kubernetes集群失败",
        "배포는 금요일에 하지 않는다",
        "ユーザーはダークモードが好きです",
        "ผู้ใช้ชอบโหมดสีเข้ม",
        "ग्राहक को हिन्दी पसंद है",
        "我有一只猫",
        "色彩很深",
    ];
    let ship = ship_that_knows(&known).await;
    let cases = [
        ("深色", "用户喜欢[深色]模式"),
        ("kubernetes", "部署[Kubernetes]集群失败"),
        ("Kubernetes集群", "部署[Kubernetes集群]失败"),
        ("금요일", "배포는 [금요일]에 하지 않는다"),
        ("ﾀﾞｰｸﾓｰﾄﾞ", "ユーザーは[ダークモード]が好きです"),
        ("สีเข้ม", "ผู้ใช้ชอบโหมด[สีเข้ม]"),
        ("हिन्दी", "ग्राहक को [हिन्दी] पसंद है"),
        ("猫", "我有一只[猫]"),
    ];
    for (words, shown) in cases {
        for member in ["q", "ask"] {
            assert_eq!(found(&ship, &[(member, words)]).await, [shown], "{member}={words}");
        }
    }
    assert_eq!(found(&ship, &[("ask", "用户喜欢什么模式？")]).await[0], "[用户喜欢]深色[模式]");
    assert_eq!(found(&ship, &[("ask", "谁养猫")]).await, ["我有一只[猫]"]);
    assert!(found(&ship, &[("q", "深色集群")]).await.is_empty());
}

#[tokio::test]
async fn dates_narrow_every_kind_of_search() {
    let ship = ship_that_knows(&[]).await;
    let mut times = Vec::new();
    for (days, name) in [(0, "first"), (1, "second"), (40, "third"), (800, "fourth")] {
        ship.clock.shift(days * DAY);
        times.push(text(&ship.item(&ship.believe("alice", &format!("boiler {name}")).await).await["created_at"]));
    }
    let count = async |more: &[(&str, &str)]| {
        let mut counts = Vec::new();
        for search in [("q", ""), ("q", "boiler"), ("ask", "boiler")] {
            counts.push(ship.list(&path(&[&[search], more].concat())).await.len());
        }
        counts.dedup();
        counts
    };
    assert_eq!(count(&[("since", &times[1])]).await, [3]);
    assert_eq!(count(&[("until", &times[2])]).await, [3]);
    assert_eq!(count(&[("since", &times[1][..10]), ("until", &times[1][..10])]).await, [1]);
    assert_eq!(count(&[("since", &times[3]), ("until", &times[0])]).await, [0]);
    assert_eq!(count(&[("since", "1970-01-01"), ("until", "9999-01-01")]).await, [4]);
    ship.attempt("GET", &path(&[("since", "01/02/2027")]), Value::Null).await.refused("bad_request", "`since`");
}

#[tokio::test]
async fn what_is_withdrawn_is_not_an_answer_and_what_is_erased_leaves_the_index() {
    let mut ship = ship_that_knows(&["The vault is cold"]).await;
    let retracted = ship.believe("alice", "The vault is open").await;
    let erased = ship.believe("alice", "The vault of Quillfeather 鸚鵡螺").await;
    ship.retract(&retracted).await;
    assert!(ship.holds("uillfeath") && ship.holds("鸚鵡"));
    ship.erase(&erased).await;
    assert!(!ship.holds("uillfeath") && !ship.holds("鸚鵡"));
    assert_eq!(found(&ship, &[("ask", "open vault quillfeather")]).await, ["The [vault] is cold"]);
    assert_eq!(found(&ship, &[("ask", "open vault"), ("withdrawn", "true")]).await[0], "The [vault] is [open]");

    // An index that a version with other rules wrote is made anew.
    let db = ship.database();
    db.execute_batch("UPDATE settings SET value = '\"0\"' WHERE name = 'search_edition'").unwrap();
    db.execute_batch("INSERT INTO item_search (item_search) VALUES ('delete-all')").unwrap();
    drop(db);
    ship.reopen().await;
    assert_eq!(found(&ship, &[("ask", "vault")]).await, ["The [vault] is cold"]);
    assert_eq!(ship.list("/v1/beliefs?withdrawn=true").await.len(), 3);
}

#[tokio::test]
async fn a_reviewer_is_shown_what_we_hold_in_any_script() {
    let fleet = Fleet::new().await;
    let held = fleet.b.believe("bob", "用户不喜欢深色模式").await;
    fleet.b.believe("bob", "数据库备份在凌晨").await;
    let (_, share) = fleet.alice_tells_bob("用户喜欢深色模式").await;
    let related = fleet.b.get(&format!("/v1/federation/inbox/{share}/context")).await["items"][0]["related"].take();
    assert!(related[0]["id"] == held && related[1].is_null(), "{related}");
}
