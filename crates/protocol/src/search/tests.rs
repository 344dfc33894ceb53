use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn marked(text: &str, question: &str) -> String {
    let pieces = excerpt(text, &Question::new(question).terms);
    pieces.into_iter().map(|piece| if piece.matched { format!("[{}]", piece.text) } else { piece.text }).collect()
}

#[test]
fn spellings_of_one_word_give_one_term() {
    let alike = [
        ("Approval", "approve"),
        ("bought", "buying"),
        ("CAFÉS", "cafe\u{301}"),
        ("Łódź Đà Nẵng", "lodz da nang"),
        ("Straße", "STRASSE"),
        ("İstanbul", "istanbul"),
        ("ΟΔΟΣ", "οδός"),
        ("Ещё", "еще"),
        ("Ｋ８ｓ", "k8s"),
        ("ﬁle", "file"),
        ("ﾃﾞｰﾀ", "データ"),
        ("\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}", "한글"),
        ("كِتَـاب", "كتاب"),
        ("שָׁלוֹם", "שלום"),
    ];
    for (one, other) in alike {
        assert_eq!(indexed(one), indexed(other), "{one}");
    }
}

#[test]
fn marks_that_make_another_word_are_kept() {
    for (one, other) in [("мой", "мои"), ("がき", "かき"), ("काम", "कम"), ("ข้าว", "ขาว")]
    {
        assert_ne!(indexed(one), indexed(other), "{one}");
    }
    assert_eq!(indexed("हिन्दी भाषा").split_whitespace().count(), 2);
}

#[test]
fn a_script_without_spaces_gives_characters_and_pairs() {
    assert_eq!(indexed("部署Kubernetes集群。好"), "部 部署 署 kubernet 集 集群 群 好 ");
    assert_eq!(indexed("Acme™ a_b"), "acm a b ");
}

#[test]
fn a_question_asks_for_its_telling_words() {
    assert_eq!(Question::new("Who has to approve a large refund, or refunds?").terms, ["approv", "larg", "refund"]);
    assert_eq!(Question::new("The Who").terms, ["the", "who"]);
    assert_eq!(Question::new("Alice 猫").terms, ["alic", "猫"]);
    assert_eq!(Question::new("谁养猫").signs, ["谁", "养", "猫"]);
}

#[test]
fn an_excerpt_marks_the_words_as_they_were_written() {
    assert_eq!(
        marked("Refunds need a manager's approval", "approve a refund"),
        "[Refunds] need a manager's [approval]"
    );
    assert_eq!(marked("用户喜欢深色模式", "深色模式"), "用户喜欢[深色模式]");
    let long = format!("A refund. {0}Then the large refund was approved. {0}", "Nothing here. ".repeat(100));
    let found = marked(&long, "approve a large refund");
    assert!(found.starts_with('…') && found.ends_with('…') && found.len() < 300, "{found}");
    assert!(found.contains("the [large] [refund] was [approved]"), "{found}");
}

#[test]
fn a_neighbour_lends_only_what_a_text_lacks_and_less_than_having_it() {
    let asked = Question::new("boiler pressure").terms;
    let [both, boiler, pressure] =
        ["boiler pressure", "boiler room", "low pressure"].map(|text| Evidence::of(text, &asked, |_| false));
    let ranking = Ranking::new(&[1.0, 1.0], [&both, &boiler, &pressure].into_iter());
    assert_eq!(ranking.score(&boiler, &[&boiler]), ranking.score(&boiler, &[]));
    assert!(ranking.score(&boiler, &[]) < ranking.score(&boiler, &[&pressure]));
    assert!(ranking.score(&boiler, &[&pressure]) < ranking.score(&both, &[]));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_term_is_syntax_and_an_excerpt_is_a_part_of_its_text(text in "(\\PC|[ a-e深色ก้\u{301}]){0,400}", question in "[ a-e深色ก]{1,9}") {
        let is_plain = |c: char| !c.is_ascii() || c == ' ' || c.is_ascii_lowercase() || c.is_ascii_digit();
        prop_assert!(indexed(&text).chars().all(is_plain));
        let shown: String = excerpt(&text, &Question::new(&question).terms).into_iter().map(|piece| piece.text).collect();
        prop_assert!(text.contains(shown.trim_matches('…')));
    }
}
