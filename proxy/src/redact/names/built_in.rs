//! What the built-in vocabulary makes of a name's words.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use smallvec::SmallVec;

use super::Condition::{self, *};
use super::Meaning::{self, *};
use super::{Action, Member};
use crate::Category;
use crate::redact::vocabulary::*;

/// A name of up to this many words is read without asking for memory for them.
const USUAL_WORDS: usize = 8;

type WordList<'a> = SmallVec<[&'a str; USUAL_WORDS]>;

pub(super) fn member_of(joined: &str, last: &str) -> Member {
    let members = [
        (&METHOD_MEMBERS, joined, Member::Method),
        (&RPC_MARKERS, joined, Member::RpcMarker),
        (&USER_WORDS, joined, Member::User),
        (&HEADING_MEMBERS, joined, Member::Headings),
        (&NAMING_WORDS, last, Member::Name),
        (&NAMING_MEMBERS, joined, Member::Name),
        (&VALUE_WORDS, last, Member::Value),
        (&VALUE_MEMBERS, joined, Member::Content),
        (&SECRET_FLAGS, joined.strip_prefix("is").unwrap_or(joined), Member::SecretFlag),
        (&PRIVATE_JWK_MEMBERS, joined, Member::PrivateKeyPart),
        (&PUBLIC_JWK_MEMBERS, joined, Member::PublicKeyPart),
        (&USER_WORDS, last, Member::User),
    ];
    let other = if joined == "kty" { Member::KeyType } else { Member::Ordinary };
    members
        .into_iter()
        .find(|(list, word, _)| list.has_lower(word))
        .map_or(other, |(.., member)| member)
}

pub(super) fn action_of(words: &[&str], joined: &str) -> Action {
    let mut terms = SmallVec::<[&str; 2 * USUAL_WORDS]>::from_slice(words);
    // `sign_in` and `SignIn` are two words, and `signin` is one.
    let mut rest = joined;
    for pair in words.windows(2) {
        terms.push(&rest[..pair[0].len() + pair[1].len()]);
        rest = &rest[pair[0].len()..];
    }
    let has = |list: &Words| terms.iter().any(|term| list.has_lower(term));
    let actions = [
        (&LINK_WORDS, Action::FollowLink),
        (&LOGIN_WORDS, Action::LogIn),
        (&SECRET_ROUTES, Action::UseSecrets),
        (&LINK_COLLECTIONS, Action::ListLinks),
        (&FEED_WORDS, Action::ListLinks),
        (&SIGN_UP_WORDS, Action::SignUp),
        (&LABEL_ROUTES, Action::ReadLabels),
    ];
    actions.into_iter().find(|(list, _)| has(list)).map_or(Action::Other, |(_, action)| action)
}

pub(super) fn built_in_meaning(all_words: &[&str], joined: &str) -> Meaning {
    let mut words = WordList::from_slice(all_words);
    words.retain(|word| !INNOCENT_WORDS.has_lower(word) && word.parse::<u64>().is_err());
    let words = &words[..];
    let Some(&last) = words.last() else { return Plain };
    let joined =
        if words.len() == all_words.len() { Cow::from(joined) } else { words.concat().into() };
    let stem = find_stem(&joined);
    let by_any_word = || {
        let is_credential = |(_, category, condition): &&(Words, Category, Condition)| {
            condition.is_sure() && !category.is_personal()
        };
        LAST_WORDS
            .iter()
            .filter(is_credential)
            .find(|(list, ..)| words.iter().any(|word| list.has_lower(word)))
            .map(|row| row.1)
    };
    // An exemption holds only as far as the rest of the name is harmless too.
    let runs_into_description = stem
        .and_then(|(stem, ..)| last.rsplit_once(stem))
        .is_some_and(|(_, rest)| rest.len() > 3 && DESCRIPTIVE_WORDS.has_lower(rest));
    if DESCRIPTIVE_WORDS.has_lower(last)
        || runs_into_description
        || (stem.is_some() && POINTING_WORDS.has_lower(words[0]))
    {
        let category = stem.map(|stem| stem.1).or_else(by_any_word);
        return category.map_or(Descriptive, |category| Secret(category, BareToken));
    }
    let is_suffix = |word: &&str| FILLER_WORDS.has_lower(word) || DIGEST_WORDS.has_lower(word);
    let head =
        &words[..words.iter().rposition(|word| !is_suffix(word)).map_or(words.len(), |at| at + 1)];
    let (qualifier, noun) = split_head(head);
    let qualifiers = match noun {
        "token" => Some(&CURSOR_QUALIFIERS),
        "key" | "keys" => Some(&LOOKUP_QUALIFIERS),
        "code" | "codes" => Some(&PUBLIC_CODE_QUALIFIERS),
        "pass" | "pin" => Some(&PASS_QUALIFIERS),
        _ => None,
    };
    if qualifiers.is_some_and(|list| list.has_lower(qualifier))
        && find_stem(&head[..head.len() - 1].concat()).is_none()
    {
        return Identifier;
    }
    let by_stem = stem.and_then(|(stem, category, condition)| {
        let ends_in_stem = |words: &[&str]| {
            words
                .concat()
                .trim_end_matches(|c: char| c.is_ascii_digit() || c == 's')
                .ends_with(stem.trim_end_matches('s'))
        };
        match condition {
            _ if ends_in_stem(head)
                || ends_in_stem(words)
                || head[head.len() - 1].contains(stem) =>
            {
                Some((category, condition))
            }
            // `csrf_token` and `secret_key` end in another word for a secret.
            Always | NotLabel if listed("key token code", noun) => {
                Some((category, if noun == "code" { Code } else { condition }))
            }
            // When more words follow the stem, as in `token_budget`, the value is seldom a secret.
            Number => None,
            _ if category == Category::Authorization => Some((category, BareToken)),
            _ if last != "id" => {
                Some((category, if condition == Opaque { Opaque } else { PasswordLike }))
            }
            Always if matches!(category, Category::Token | Category::Secret) => {
                Some((category, Opaque))
            }
            _ => Some((category, BareToken)),
        }
    });
    let by_noun = || {
        LAST_WORDS
            .iter()
            .find(|(list, ..)| list.has_lower(noun))
            .map(|&(_, category, condition)| (category, condition))
    };
    match by_stem.or_else(by_noun) {
        Some((_, Opaque)) if DIGEST_WORDS.has_lower(last) && !last.starts_with("enc") => Identifier,
        Some((category, condition)) => Secret(category, condition),
        None if words == ["id"] => BareId,
        None if last == "hash" => Hash,
        None if IDENTIFIER_WORDS.has_lower(last)
            || CURSOR_WORDS.has_lower(last)
            || words[0] == "public" =>
        {
            Identifier
        }
        // Languages that put the noun first, as in `senha_usuario` and `pwd_admin`.
        None if LAST_WORDS[..2].iter().any(|(list, ..)| list.has_lower(words[0])) => {
            Secret(Category::Password, PasswordLike)
        }
        None => by_any_word().map_or(Plain, |category| Secret(category, BareToken)),
    }
}

/// The last word of a name without its number, and the word before it. `dbpass2` gives `db`, `pass`.
fn split_head<'a>(words: &[&'a str]) -> (&'a str, &'a str) {
    let mut backwards = words.iter().rev().copied();
    let noun = backwards.next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit());
    static ENDINGS: LazyLock<Vec<&str>> = LazyLock::new(|| COMPOUND_ENDINGS.iter().collect());
    let mut endings = ENDINGS.iter().filter(|it| it.as_bytes().last() == noun.as_bytes().last());
    let compound = endings.find_map(|ending| Some((noun.strip_suffix(ending)?, *ending)));
    compound
        .filter(|(start, _)| !start.is_empty())
        .unwrap_or((backwards.next().unwrap_or_default(), noun))
}

fn find_stem(joined: &str) -> Option<(&str, Category, Condition)> {
    static MATCHER: LazyLock<(AhoCorasick, Vec<(Category, Condition)>)> = LazyLock::new(|| {
        let stems = STEMS.iter().flat_map(|&(stems, category, condition)| {
            stems.split(' ').map(move |stem| (LowerName::of(stem).joined, (category, condition)))
        });
        let (stems, meanings): (Vec<_>, _) = stems.unzip();
        (
            AhoCorasick::builder()
                .prefilter(false)
                .build(stems)
                .expect("the stems are short constants"),
            meanings,
        )
    });
    let found = MATCHER.0.find_overlapping_iter(joined).min_by_key(|found| found.pattern())?;
    let (category, condition) = MATCHER.1[found.pattern().as_usize()];
    Some((&joined[found.range()], category, condition))
}

/// A name's words in lower case, run together.
pub(super) struct LowerName {
    pub joined: String,
    word_ends: SmallVec<[usize; USUAL_WORDS]>,
}

impl LowerName {
    pub fn of(name: &str) -> Self {
        let (mut joined, mut word_ends) = (String::with_capacity(name.len()), SmallVec::new());
        let is_ascii = name.is_ascii();
        for word in crate::text::words(name) {
            joined.push_str(&if is_ascii { Cow::from(word) } else { word.to_lowercase().into() });
            word_ends.push(joined.len());
        }
        joined.make_ascii_lowercase();
        Self { joined, word_ends }
    }

    pub fn words(&self) -> WordList<'_> {
        let mut start = 0;
        let word = |&end: &usize| &self.joined[std::mem::replace(&mut start, end)..end];
        self.word_ends.iter().map(word).collect()
    }
}
