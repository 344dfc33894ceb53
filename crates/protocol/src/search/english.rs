//! What search knows of English: which words are forms of one, and which say nothing of a subject.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    rc::Rc,
    sync::LazyLock,
};

use rust_stemmers::{Algorithm, Stemmer};

/// No word is longer, so a longer term is a code of some kind.
const WORD_BYTES: usize = 32;
const RECENT_WORDS: usize = 7_000;

const FILLERS: &str = "
    a about after all also am an and any are as at be because been before being both but by can could d did do
    does doing during each for from had has have having he her here hers him his how i if in into is it its just
    ll m me might must my no not of on or our ours re s shall she should so some such t than that the their theirs
    them then there these they this those to us ve was we were what when where which while who whom whose why will
    with would you your yours";

/// The forms that no rule of endings finds, each with its plain form.
const IRREGULAR: &str = "
    began begin, begun begin, bought buy, broke break, broken break, brought bring, built build, came come,
    caught catch, chose choose, chosen choose, dealt deal, drew draw, drawn draw, drank drink, drove drive,
    driven drive, ate eat, eaten eat, fell fall, fallen fall, felt feel, fought fight, found find, flew fly,
    flown fly, forgot forget, forgotten forget, froze freeze, frozen freeze, got get, gotten get, gave give,
    given give, goes go, went go, gone go, grew grow, grown grow, heard hear, hid hide, hidden hide, held hold,
    kept keep, knew know, known know, led lead, learnt learn, lent lend, lost lose, made make, meant mean,
    met meet, paid pay, ran run, rode ride, ridden ride, said say, seen see, saw see, sought seek, sold sell,
    sent send, shown show, sang sing, sung sing, slept sleep, spoke speak, spoken speak, spent spend, stood stand,
    stole steal, stolen steal, swam swim, took take, taken take, taught teach, told tell, thought think,
    threw throw, thrown throw, understood understand, woke wake, woken wake, wore wear, worn wear, won win,
    withdrew withdraw, withdrawn withdraw, wrote write, written write, children child, men man, women woman,
    feet foot, teeth tooth, mice mouse";

#[derive(Clone)]
pub struct Word {
    pub stem: Rc<str>,
    pub is_filler: bool,
}

/// Takes a word in small letters, and gives nothing where English has no say in its form.
pub fn read(word: &str) -> Option<Word> {
    thread_local! {
        // Stemming each word anew would be a quarter of an import's work.
        static RECENT: RefCell<HashMap<Box<str>, Word>> = RefCell::default();
    }
    if word.len() > WORD_BYTES || !word.ends_with(|last: char| last.is_ascii_lowercase()) {
        return None;
    }
    RECENT.with_borrow_mut(|recent| {
        if let Some(known) = recent.get(word) {
            return Some(known.clone());
        }
        if recent.len() == RECENT_WORDS {
            recent.clear();
        }
        Some(recent.entry(word.into()).or_insert(work_out(word)).clone())
    })
}

fn work_out(word: &str) -> Word {
    static FILLER: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLERS.split_whitespace().collect());
    static PLAIN: LazyLock<HashMap<&str, &str>> =
        LazyLock::new(|| IRREGULAR.split(',').filter_map(|pair| pair.trim().split_once(' ')).collect());
    let stem = Stemmer::create(Algorithm::English).stem(PLAIN.get(word).copied().unwrap_or(word));
    Word { stem: stem.into(), is_filler: FILLER.contains(word) }
}
