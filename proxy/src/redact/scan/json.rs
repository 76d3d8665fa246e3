//! JSON, read as tokens so that the text around a secret stays byte for byte as it was.

use super::prose::may_be_secret;
use super::{Format, Guess, Scanner, Span};
use crate::Category;
use crate::redact::escape::Escaping;
use crate::redact::names::{Condition::*, Meaning, Meaning::*, Member};
use crate::redact::public::is_timestamp;
use crate::redact::runs::{equal, load, within};
use crate::redact::values::{is_bare_token, is_personal_number};
use crate::redact::vocabulary::SECRET_TYPES;
use crate::text::{CharSet, is_opaque};

// Parsers in common use stop between 128 and 1,000.
const DEEPEST: usize = 1024;
const SHORTEST_SECRET_NUMBER: usize = 6;
const SHORTEST_KEY_PART: usize = 16;
const PAIR_MEMBERS: usize = 5;
const MOST_SECRET_COLUMNS: usize = 16;
const AFTER_NUMBER: CharSet = CharSet::of(",]} \n\r\t");

/// An object or an array that is open.
struct Frame {
    is_object: bool,
    meaning: Meaning,
    /// What it is in its parent.
    member: Member,
    in_list: bool,
    /// It is an array inside an array: a row, or a pair such as `["pin", 1234]`.
    is_row: bool,
    /// The meaning that a sibling gave the value: `{"name": "pin", "value": 1234}`.
    from_sibling: Option<Meaning>,
    /// A sibling such as `"sensitive": true` was met.
    is_flagged: bool,
    is_jwk: bool,
    /// The kind and the length of the last member that has a secret's name.
    last_secret: Option<(Category, usize)>,
    /// Values that are read when the object closes, since what names them may come after them.
    held: Vec<Held>,
    items: usize,
    /// In an array, the string before this item.
    previous: Option<Span>,
    /// In an object, its first few strings that have plain names.
    unnamed: [Span; PAIR_MEMBERS],
}

struct Held {
    meaning: Meaning,
    /// `Ordinary` for a member of the value, as in `"data": {"db": …}`.
    member: Member,
    scalar: Scalar,
}

/// The secret columns of the last table heading, by position.
type Columns = Vec<(usize, Meaning)>;

#[derive(Clone)]
struct Scalar {
    range: Span,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Number,
    Words,
    Punctuated,
    Escaped,
}

impl Scanner<'_> {
    /// One document, or one a line. What does not parse is read as free text.
    pub(super) fn read_json_lines(&mut self, range: Span) {
        let mut at = range.end - self.text[range.clone()].trim_start_matches('\u{feff}').len();
        loop {
            at = range.end - self.text[at..range.end].trim_ascii_start().len();
            if at == range.end {
                return;
            }
            match self.read_json(at..range.end, Plain) {
                Ok(end) => at = end,
                Err(resume) => {
                    self.layers.malformed = true;
                    return self.read(resume..range.end, Format::Text);
                }
            }
        }
    }

    /// Reads the value that `range` starts with. Gives its end, or else where to go on as text.
    pub(super) fn read_json(&mut self, range: Span, mut meaning: Meaning) -> Result<usize, usize> {
        let bytes = &self.text.as_bytes()[..range.end];
        let (mut stack, mut columns) = (Vec::<Frame>::new(), Columns::new());
        let (mut at, mut resume) = (range.start, range.start);
        let (mut member, mut expects_key) = (Member::Ordinary, false);
        while let Some(&byte) = bytes.get(at) {
            let scalar = match byte {
                b' ' | b'\n' | b'\r' | b'\t' | b':' => {
                    at += 1;
                    continue;
                }
                b',' => {
                    let Some(frame) = stack.last_mut() else { break };
                    frame.items += 1;
                    (expects_key, member) = (frame.is_object, Member::Ordinary);
                    meaning = frame.meaning;
                    at += 1;
                    resume = at;
                    continue;
                }
                b'{' | b'[' if !expects_key => {
                    if stack.len() == DEEPEST {
                        self.layers.too_deep |= self.depth == 1;
                        self.add_secret(range.clone(), Category::Secret);
                        return Ok(range.end);
                    }
                    expects_key = byte == b'{';
                    if member == Member::Headings {
                        columns.clear();
                    }
                    stack.push(Frame::new(expects_key, meaning, member, stack.last()));
                    member = Member::Ordinary;
                    at += 1;
                    resume = at;
                    continue;
                }
                b'}' | b']' => {
                    let Some(frame) = stack.pop_if(|frame| frame.is_object == (byte == b'}'))
                    else {
                        break;
                    };
                    if let Some(parent) =
                        stack.last().filter(|parent| parent.member == Member::Headings)
                    {
                        add_column(&mut columns, parent.items, frame.from_sibling);
                    }
                    // A type may be an object of its own: `"type": {"display": "National ID"}`.
                    if let Some(parent) = stack.last_mut().filter(|_| frame.member == Member::Name)
                    {
                        let named = frame
                            .unnamed
                            .iter()
                            .find_map(|name| self.secret_named_by(name.clone()));
                        parent.from_sibling =
                            parent.from_sibling.or(named.map(Meaning::unless_label));
                    }
                    self.release(frame);
                    at += 1;
                    expects_key = false;
                    None
                }
                b'"' => {
                    let Some(string) = string_at(bytes, at + 1) else { break };
                    at = string.range.end + 1;
                    if let Some(frame) = stack.last().filter(|_| expects_key) {
                        (meaning, member) = self.read_key(string, frame);
                        expects_key = false;
                        continue;
                    }
                    Some(string)
                }
                b'-' | b'0'..=b'9' if !expects_key => {
                    let in_number =
                        |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
                    let start = at;
                    at += bytes[at..].iter().take_while(in_number).count();
                    if bytes.get(at).is_some_and(|next| !AFTER_NUMBER.has(*next)) {
                        break;
                    }
                    Some(Scalar { range: start..at, kind: Kind::Number })
                }
                _ => {
                    let literals = ["true", "false", "null", "NaN", "Infinity"];
                    let literal =
                        literals.iter().find(|word| bytes[at..].starts_with(word.as_bytes()));
                    let Some(literal) = literal.filter(|_| !expects_key) else { break };
                    at += literal.len();
                    if let Some(frame) = stack.last_mut() {
                        frame.is_flagged |= member == Member::SecretFlag && *literal == "true";
                    }
                    None
                }
            };
            if let Some(scalar) = scalar {
                match &mut stack[..] {
                    [] => {
                        let meaning = self.meaning_of_value(meaning);
                        self.read_scalar(meaning, scalar)
                    }
                    [.., frame] if frame.is_object => {
                        self.read_member(meaning, member, scalar, &mut stack)
                    }
                    _ => self.read_item(scalar, &mut stack, &mut columns),
                }
            }
            resume = at;
            if stack.is_empty() {
                self.layers.add_document(self.layer, range.start..at);
                return Ok(at);
            }
        }
        stack.into_iter().for_each(|frame| self.release(frame));
        Err(resume)
    }

    #[inline]
    fn read_key(&mut self, key: Scalar, frame: &Frame) -> (Meaning, Member) {
        let written = &self.text[key.range.clone()];
        let name = match key.kind {
            Kind::Escaped => self.read_name(key.range.clone(), Escaping::Backslash),
            _ => self.names.get(written),
        };
        match frame.meaning {
            // A map from tokens to their details.
            Secret(category, _) if is_opaque(written) => {
                self.read_scalar(Secret(category, Opaque), key)
            }
            _ if key.kind == Kind::Punctuated => self.read_scalar(Descriptive, key),
            _ => {}
        }
        match (frame.from_sibling, frame.meaning.member(name)) {
            (Some(named), _) if name.holds_value() => (named, Member::Ordinary),
            (_, BareId) if frame.in_list => (Identifier, name.member),
            (_, meaning) => (self.beside_user(written, meaning), name.member),
        }
    }

    #[inline]
    fn read_member(
        &mut self,
        meaning: Meaning,
        member: Member,
        scalar: Scalar,
        stack: &mut [Frame],
    ) {
        let Some(frame) = stack.last_mut() else { return };
        let value = &self.text[scalar.range.clone()];
        match (meaning, frame.last_secret) {
            (Secret(category, _), _) => frame.last_secret = Some((category, value.len())),
            // Keys come in pairs of one make, and often only the first has a telling name.
            (Plain, Some((category, length)))
                if length == value.len() && !category.is_personal() && is_bare_token(value) =>
            {
                self.add_guess(scalar.range.clone(), Guess::Secret(category))
            }
            _ => {}
        }
        match member {
            Member::Value | Member::Content => {
                return frame.held.push(Held { meaning, member, scalar });
            }
            Member::PrivateKeyPart | Member::PublicKeyPart if value.len() >= SHORTEST_KEY_PART => {
                return frame.held.push(Held { meaning, member, scalar });
            }
            Member::KeyType => frame.is_jwk = true,
            Member::SecretFlag => frame.is_flagged |= value.eq_ignore_ascii_case("true"),
            Member::Name if scalar.kind != Kind::Number => {
                frame.is_flagged |= meaning == Descriptive && SECRET_TYPES.has(value);
                frame.from_sibling = match self.secret_named_by(scalar.range.clone()) {
                    // `{"type": "token", "data": "word"}` is a model's output far more often than a credential.
                    Some(named @ Secret(Category::Token, _)) if meaning == Descriptive => {
                        Some(named.unless_label())
                    }
                    named => named.or(frame.from_sibling),
                };
            }
            Member::Ordinary | Member::PublicKeyPart | Member::PrivateKeyPart
                if meaning == Plain && scalar.kind != Kind::Number =>
            {
                if let Some(slot) = frame.unnamed.get_mut(frame.items) {
                    *slot = scalar.range.clone();
                }
            }
            _ => self.note_topic(member, scalar.range.clone()),
        }
        self.read_or_hold(meaning, scalar, stack);
    }

    /// An item of an array, which its column or the item before it may name.
    #[inline]
    fn read_item(&mut self, scalar: Scalar, stack: &mut [Frame], columns: &mut Columns) {
        let is_first_row = matches!(stack, [.., parent, row] if row.is_row && parent.items == 0);
        let Some(frame) = stack.last_mut() else { return };
        let is_string = scalar.kind != Kind::Number;
        let previous =
            std::mem::replace(&mut frame.previous, is_string.then(|| scalar.range.clone()));
        let column = columns
            .iter()
            .find(|(column, _)| frame.is_row && *column == frame.items)
            .map(|(_, meaning)| *meaning);
        if is_string && frame.member == Member::Headings {
            add_column(columns, frame.items, self.secret_named_by(scalar.range.clone()));
        } else if is_string && is_first_row && frame.items > 0 && column.is_none() {
            add_column(
                columns,
                frame.items,
                self.secret_named_by(scalar.range.clone()).map(Meaning::unless_label),
            );
        }
        let meaning = match (column, previous) {
            (Some(column), _) => column,
            (_, Some(name)) if frame.is_row && frame.items == 1 => {
                self.secret_named_by(name).map_or(frame.meaning, Meaning::unless_label)
            }
            (_, Some(previous)) if frame.meaning == Plain && is_string => {
                self.meaning_after_item(previous, scalar.range.clone())
            }
            _ => frame.meaning,
        };
        self.read_or_hold(meaning, scalar, stack);
    }

    /// A command and its arguments: `["--password", "…"]`, `["AUTH", "…"]`.
    fn meaning_after_item(&mut self, previous: Span, item: Span) -> Meaning {
        let (previous, item) = (&self.text[previous], &self.text[item]);
        let is_option = previous.starts_with('-') && !item.starts_with('-');
        let is_word = previous.len() <= 32
            && previous.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte));
        if !is_word || (!is_option && !may_be_secret(item)) {
            return Plain;
        }
        // The user and the password of `-u user:password` are one argument.
        let user = item.find(':').filter(|_| is_option).map_or("", |colon| &item[..=colon]);
        match self.meaning_after(&format!("{previous} {user}"), item) {
            meaning @ Secret(..) => meaning,
            _ => Plain,
        }
    }

    /// Holds a scalar that lies directly inside a `value` or `data`, and reads any other.
    #[inline]
    fn read_or_hold(&mut self, meaning: Meaning, scalar: Scalar, stack: &mut [Frame]) {
        match stack {
            [.., parent, frame]
                if matches!(frame.member, Member::Value | Member::Content)
                    && scalar.kind != Kind::Number =>
            {
                parent.held.push(Held { meaning, member: Member::Ordinary, scalar });
            }
            _ => self.read_scalar(meaning, scalar),
        }
    }

    fn release(&mut self, mut frame: Frame) {
        // In a small object with a `value`, any other member may be its name.
        if let [Held { member: Member::Value, .. }] = frame.held[..]
            && frame.items < PAIR_MEMBERS
            && frame.from_sibling.is_none()
        {
            let named = frame.unnamed.iter().find_map(|name| self.secret_named_by(name.clone()));
            frame.from_sibling = named.map(Meaning::unless_label);
        }
        // `{"document": "…", "documentType": "CPF"}`
        if let Some(Secret(Category::Personal, _)) = frame.from_sibling {
            for number in
                frame.unnamed.iter().filter(|it| is_personal_number(&self.text[(*it).clone()]))
            {
                self.add_secret(number.clone(), Category::Personal);
            }
        }
        let flagged = |condition| frame.is_flagged.then_some(Secret(Category::Secret, condition));
        for Held { meaning, member, scalar } in frame.held {
            let meaning = match member {
                _ if meaning == Keep => Keep,
                Member::PrivateKeyPart if frame.is_jwk => Secret(Category::Secret, Always),
                Member::PublicKeyPart if frame.is_jwk => Identifier,
                Member::PrivateKeyPart | Member::PublicKeyPart => meaning,
                Member::Value => flagged(Always)
                    .or(frame.from_sibling)
                    .unwrap_or_else(|| self.meaning_of_value(meaning)),
                Member::Content => frame
                    .from_sibling
                    .or(flagged(PasswordLike))
                    .unwrap_or_else(|| self.meaning_of_value(meaning)),
                _ => frame
                    .from_sibling
                    .or(flagged(Always))
                    .map_or(meaning, |outer| outer.inside(meaning)),
            };
            self.read_scalar(meaning, scalar);
        }
    }

    /// A value with no telling name of its own may be what the route is about.
    fn meaning_of_value(&self, own: Meaning) -> Meaning {
        self.context.topic.meaning_of_value().filter(|_| own == Plain).unwrap_or(own)
    }

    #[inline]
    fn read_scalar(&mut self, meaning: Meaning, Scalar { range, kind }: Scalar) {
        match kind {
            Kind::Escaped => self.read_value(meaning, range, Escaping::Backslash),
            Kind::Punctuated
                if !matches!(meaning, Secret(Category::Password, Always))
                    && is_timestamp(&self.text[range.clone()]) =>
            {
                self.match_patterns(range)
            }
            Kind::Words | Kind::Punctuated => {
                self.read_plain(meaning, range, kind == Kind::Punctuated)
            }
            Kind::Number if meaning.is_secret() || range.len() >= SHORTEST_SECRET_NUMBER => {
                self.layers.add_number(self.layer, range.clone());
                self.read_plain(meaning, range, false);
            }
            Kind::Number => {}
        }
    }
}

impl Frame {
    fn new(is_object: bool, meaning: Meaning, member: Member, parent: Option<&Self>) -> Self {
        Self {
            is_object,
            meaning,
            member,
            in_list: parent.is_some_and(|parent| parent.in_list || !parent.is_object),
            is_row: !is_object && parent.is_some_and(|parent| !parent.is_object),
            from_sibling: None,
            is_flagged: false,
            is_jwk: false,
            last_secret: None,
            held: Vec::new(),
            items: 0,
            previous: None,
            unnamed: Default::default(),
        }
    }
}

fn add_column(columns: &mut Columns, position: usize, meaning: Option<Meaning>) {
    if let Some(meaning) = meaning.filter(|_| columns.len() < MOST_SECRET_COLUMNS) {
        columns.push((position, meaning));
    }
}

/// The string whose text begins at `start`, if it is closed.
#[inline]
fn string_at(bytes: &[u8], start: usize) -> Option<Scalar> {
    let (mut at, mut punctuation, mut escaped) = (start, 0, false);
    while at < bytes.len() {
        let block = load(bytes, at);
        let stops = (equal(block, b'"') | equal(block, b'\\')).to_bitmask();
        let marks = within(block, b' ', b'*')
            | within(block, b':', b'@')
            | equal(block, b'^')
            | equal(block, b'|');
        punctuation |= marks.to_bitmask() & (stops.wrapping_sub(1) & !stops);
        if stops == 0 {
            at += 16;
            continue;
        }
        at += stops.trailing_zeros() as usize;
        if bytes[at] == b'"' {
            let kind = match (escaped, punctuation) {
                (true, _) => Kind::Escaped,
                (_, 0) => Kind::Words,
                _ => Kind::Punctuated,
            };
            return Some(Scalar { range: start..at, kind });
        }
        escaped = true;
        at += 2;
    }
    None
}

/// The last place up to `limit` where JSON can be cut without splitting a value.
pub fn last_boundary(text: &str, limit: usize) -> usize {
    let bytes = &text.as_bytes()[..limit];
    let (mut at, mut boundary) = (0, 0);
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => at = string_at(bytes, at).map_or(limit, |string| string.range.end + 1),
            b',' | b'{' | b'[' | b'}' | b']' => boundary = at,
            _ => {}
        }
    }
    boundary
}
