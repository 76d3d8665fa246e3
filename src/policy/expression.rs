//! `not`, `and`, `or` and parentheses, in that order of binding, over any kind of term.

const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub enum Expression<T> {
    Term(T),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

/// What was expected, and how many characters into the text.
#[derive(Debug)]
pub struct Unexpected {
    pub offset: usize,
    pub expected: &'static str,
}

pub trait Term: Sized {
    fn parse(words: &mut Words<'_>) -> Result<Self, Unexpected>;
}

impl<T: Term> Expression<T> {
    pub fn parse(text: &str) -> Result<Self, Unexpected> {
        let mut words = Words { text, rest: text.trim_start() };
        let expression = Self::any(&mut words, 0)?;
        if words.rest.is_empty() { Ok(expression) } else { Err(words.expected("`and` or `or`")) }
    }

    pub fn holds(&self, is_true: &impl Fn(&T) -> bool) -> bool {
        match self {
            Self::Term(term) => is_true(term),
            Self::Not(inner) => !inner.holds(is_true),
            Self::All(parts) => parts.iter().all(|part| part.holds(is_true)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(is_true)),
        }
    }

    fn any(words: &mut Words<'_>, depth: usize) -> Result<Self, Unexpected> {
        words
            .separated("or", |words| {
                words.separated("and", |words| Self::operand(words, depth)).map(Self::All)
            })
            .map(Self::Any)
    }

    fn operand(words: &mut Words<'_>, depth: usize) -> Result<Self, Unexpected> {
        if depth > MAX_DEPTH {
            Err(words.expected("less nesting"))
        } else if words.take("not") {
            Ok(Self::Not(Box::new(Self::operand(words, depth + 1)?)))
        } else if words.take("(") {
            let inner = Self::any(words, depth + 1)?;
            if words.take(")") { Ok(inner) } else { Err(words.expected("`)`")) }
        } else {
            T::parse(words).map(Self::Term)
        }
    }
}

pub struct Words<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Words<'a> {
    /// The next word, operator or parenthesis; empty at the end.
    pub fn peek(&self) -> &'a str {
        let in_word = |c: char| c.is_alphanumeric() || "_.:/-".contains(c);
        let length = match self.rest.find(|c| !in_word(c)) {
            Some(0) if self.rest.starts_with("==") => 2,
            Some(0) => self.rest.chars().next().map_or(0, char::len_utf8),
            found => found.unwrap_or(self.rest.len()),
        };
        &self.rest[..length]
    }

    /// Steps over the next word if it is this one, in any letter case.
    pub fn take(&mut self, word: &str) -> bool {
        let found = self.peek().eq_ignore_ascii_case(word);
        if found {
            self.rest = self.rest[word.len()..].trim_start();
        }
        found
    }

    pub fn quoted(&mut self) -> Result<String, Unexpected> {
        let split = |quote: char| self.rest.strip_prefix(quote)?.split_once(quote);
        let found = split('\'').or_else(|| split('"')).filter(|(value, _)| !value.is_empty());
        let (value, rest) = found.ok_or_else(|| self.expected("a value in single quotes"))?;
        self.rest = rest.trim_start();
        Ok(value.into())
    }

    pub fn expected(&self, expected: &'static str) -> Unexpected {
        let offset = self.text[..self.text.len() - self.rest.len()].chars().count();
        Unexpected { offset, expected }
    }

    fn separated<T>(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, Unexpected>,
    ) -> Result<Vec<T>, Unexpected> {
        let mut items = vec![item(self)?];
        while self.take(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

/// A term of `--tag-expression`.
#[derive(Clone, Debug)]
pub struct Tag(pub String);

impl Term for Tag {
    fn parse(words: &mut Words<'_>) -> Result<Self, Unexpected> {
        let word = words.peek();
        let is_operator = ["and", "or"].iter().any(|operator| word.eq_ignore_ascii_case(operator));
        if is_operator || !word.starts_with(char::is_alphanumeric) {
            return Err(words.expected("a tag"));
        }
        words.take(word);
        Ok(Self(word.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(text: &str, tags: &[&str]) -> bool {
        Expression::<Tag>::parse(text).unwrap().holds(&|tag| tags.contains(&tag.0.as_str()))
    }

    #[test]
    fn not_binds_tighter_than_and_than_or() {
        assert!(holds("a or b and c", &["a"]));
        assert!(!holds("(a or b) and c", &["a"]));
        assert!(!holds("NOT a AND b", &["a"]));
        assert!(holds("not (a and b)", &["a"]));
        assert!(holds("notes and team:a/b", &["notes", "team:a/b"]));
    }

    #[test]
    fn errors_say_where() {
        let deep = "(".repeat(100_000);
        for (text, offset) in [("", 0), ("a and", 5), ("a b", 2), ("(a", 2), ("or", 0), (&deep, 65)]
        {
            assert_eq!(Expression::<Tag>::parse(text).unwrap_err().offset, offset);
        }
    }
}
