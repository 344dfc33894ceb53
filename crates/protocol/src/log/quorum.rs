//! A C2SP witness policy: whose cosignatures an auditor believes, and how many of them it takes.

use std::{
    collections::{HashMap, HashSet},
    str::FromStr,
};

use super::{note, witness::WitnessKey};
use crate::identity::{History, Key};

#[derive(Debug)]
enum Member {
    Witness(WitnessKey),
    /// How many it takes, and of which earlier members.
    Group(usize, Vec<usize>),
}

#[derive(Debug)]
pub struct Quorum {
    members: Vec<(String, Member)>,
    /// The member that must be satisfied. `quorum none` names none.
    required: Option<usize>,
    /// The logs' verifier keys, as written.
    logs: Vec<String>,
}

#[derive(Default)]
struct Reader {
    members: Vec<(String, Member)>,
    places: HashMap<String, usize>,
    required: Option<Option<usize>>,
    logs: Vec<String>,
    grouped: HashSet<usize>,
}

impl Reader {
    fn place(&self, name: &str) -> Result<usize, String> {
        self.places.get(name).copied().ok_or_else(|| format!("{name} is not defined above it."))
    }

    fn define(&mut self, name: &str, member: Member) -> Result<(), String> {
        if name == "none" || self.places.insert(name.into(), self.members.len()).is_some() {
            return Err(format!("The name {name} is taken."));
        }
        self.members.push((name.into(), member));
        Ok(())
    }

    fn witness(&self, key: &str) -> Result<Member, String> {
        let key: WitnessKey = key.parse().map_err(|refusal: crate::Refusal| refusal.message)?;
        let is_same =
            |(_, member): &&(String, Member)| matches!(member, Member::Witness(other) if other.public == key.public);
        match self.members.iter().find(is_same) {
            Some((name, _)) => Err(format!("This is {name}'s key already.")),
            None => Ok(Member::Witness(key)),
        }
    }

    fn group(&mut self, threshold: &str, names: &[&str]) -> Result<Member, String> {
        let members = names.iter().map(|name| self.place(name)).collect::<Result<Vec<_>, _>>()?;
        if !members.iter().all(|member| self.grouped.insert(*member)) {
            return Err("A member is named twice, and would count twice.".into());
        }
        let needed = match threshold {
            "all" => Some(members.len()),
            "any" => Some(1),
            number => number.parse().ok(),
        };
        let needed = needed.filter(|needed| (1..=members.len()).contains(needed));
        Ok(Member::Group(needed.ok_or("A group takes all, any, or a number from 1 to its size.")?, members))
    }

    fn line(&mut self, line: &str) -> Result<(), String> {
        let words: Vec<&str> = line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        match words[..] {
            [] => Ok(()),
            ["log", key] | ["log", key, _] => {
                self.logs.push(key.into());
                Ok(())
            }
            ["witness", name, key] | ["witness", name, key, _] => self.define(name, self.witness(key)?),
            ["group", name, threshold, ref names @ ..] => {
                self.group(threshold, names).and_then(|group| self.define(name, group))
            }
            ["quorum", _] if self.required.is_some() => Err("There is a quorum line already.".into()),
            ["quorum", name] => {
                self.required = Some((name != "none").then(|| self.place(name)).transpose()?);
                Ok(())
            }
            _ => Err("Expected `witness NAME KEY`, `group NAME all|any|NUMBER MEMBERS` or `quorum NAME`.".into()),
        }
    }
}

impl FromStr for Quorum {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut reader = Reader::default();
        for (number, line) in (1..).zip(text.lines()) {
            reader.line(line).map_err(|fault| format!("Line {number}: {fault}"))?;
        }
        let required = reader.required.ok_or("It has no `quorum NAME` line, which says whose word you require.")?;
        Ok(Self { members: reader.members, required, logs: reader.logs })
    }
}

impl Quorum {
    pub fn witnesses(&self) -> impl Iterator<Item = (&str, &WitnessKey)> {
        self.members.iter().filter_map(|(name, member)| match member {
            Member::Witness(key) => Some((name.as_str(), key)),
            Member::Group(..) => None,
        })
    }

    /// A policy may list no log. Any key that the ship has had will do, since rotation changes it.
    pub fn allows(&self, ship: &History) -> bool {
        let is_listed = |key: &Key| self.logs.contains(&note::verifier_key(&key.origin, note::ED25519, &key.public));
        self.logs.is_empty() || ship.keys().iter().any(is_listed)
    }

    pub fn requires_any(&self) -> bool {
        self.required.is_some()
    }

    /// The most that enough witnesses reach, given how far each does. Nothing if too few have spoken.
    pub fn reach<T: Copy + Ord>(&self, of_witness: impl Fn(&WitnessKey) -> Option<T>) -> Option<T> {
        let mut reached: Vec<Option<T>> = Vec::new();
        for (_, member) in &self.members {
            reached.push(match member {
                Member::Witness(key) => of_witness(key),
                Member::Group(needed, members) => {
                    let mut theirs: Vec<_> = members.iter().map(|&member| reached[member]).collect();
                    theirs.sort_unstable();
                    theirs[theirs.len() - needed]
                }
            });
        }
        reached[self.required?]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::identity::keys::SigningKey;

    fn witness(name: &str, seed: u8) -> String {
        let key = WitnessKey { name: name.into(), public: SigningKey::from_bytes(&[seed; 32]).verifying_key() };
        format!("witness {name} {key}\n")
    }

    #[test]
    fn a_group_reaches_as_far_as_enough_of_its_members_do() {
        let witnesses = [witness("a", 1), witness("b", 2), witness("c", 3)].concat();
        let reach = |rest: &str| {
            let quorum: Quorum = format!("{witnesses}{rest}").parse().unwrap();
            quorum
                .reach(|key| [("a", 9), ("b", 4)].into_iter().find(|(name, _)| *name == key.name).map(|(_, size)| size))
        };
        assert_eq!(reach("group g any a b c\nquorum g"), Some(9));
        assert_eq!(reach("group g 2 a b c # two will do\nquorum g"), Some(4));
        assert_eq!(reach("group g all a b c\nquorum g"), None);
        assert_eq!(reach("group g any b c\ngroup h all g a\nquorum h"), Some(4));
    }

    #[test]
    fn a_policy_that_counts_one_witness_twice_or_names_none_is_refused() {
        for (rest, cause) in [
            (witness("b", 1), "Line 2: This is a's key"),
            ("group g any a\ngroup h all g a".into(), "twice"),
            ("group g 2 a".into(), "from 1 to its size"),
            ("group g all".into(), "from 1 to its size"),
            ("quorum b".into(), "b is not defined"),
            (String::new(), "no `quorum"),
        ] {
            let fault = (witness("a", 1) + &rest).parse::<Quorum>().unwrap_err();
            assert!(fault.contains(cause), "{fault}");
        }
    }
}
