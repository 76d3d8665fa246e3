//! Text with variables in it.

/// Literal text is never read as a variable, whatever braces it holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template<V>(Vec<Segment<V>>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Segment<V> {
    Text(String),
    Variable(V),
}

impl<V: Clone> Template<V> {
    pub fn variable(variable: impl Into<V>) -> Self {
        Self(vec![Segment::Variable(variable.into())])
    }

    pub fn push_text(&mut self, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(Segment::Text(last)) => last.push_str(text),
            _ => self.push(Segment::Text(text.into())),
        }
    }

    pub fn push_variable(&mut self, variable: impl Into<V>) {
        self.push(Segment::Variable(variable.into()));
    }

    /// Most templates have one segment, and a long recording has a million templates.
    fn push(&mut self, segment: Segment<V>) {
        if self.0.is_empty() {
            self.0.reserve_exact(1);
        }
        self.0.push(segment);
    }

    pub fn append(&mut self, other: &Self) {
        for segment in &other.0 {
            match segment {
                Segment::Text(text) => self.push_text(text),
                Segment::Variable(variable) => self.push_variable(variable.clone()),
            }
        }
    }

    /// Appends `other` with its text, but not its variables, passed through `spell`.
    pub fn append_spelled(&mut self, other: &Self, spell: impl Fn(&str) -> String) {
        for segment in &other.0 {
            match segment {
                Segment::Text(text) => self.push_text(&spell(text)),
                Segment::Variable(variable) => self.push_variable(variable.clone()),
            }
        }
    }

    pub fn spelled(&self, spell: impl Fn(&str) -> String) -> Self {
        let mut spelled = Self::default();
        spelled.append_spelled(self, spell);
        spelled
    }

    /// The same text, with what `fill` gives in place of each variable.
    pub fn filled<W: Clone>(&self, mut fill: impl FnMut(&V) -> Template<W>) -> Template<W> {
        let mut filled = Template::default();
        for segment in &self.0 {
            match segment {
                Segment::Text(text) => filled.push_text(text),
                Segment::Variable(variable) => filled.append(&fill(variable)),
            }
        }
        filled
    }

    /// The same text, with `variable` in place of each `mark`.
    pub fn with_variable_for(&self, mark: char, variable: &V) -> Self {
        let mut replaced = Self::default();
        for segment in &self.0 {
            match segment {
                Segment::Text(text) => {
                    for (index, part) in text.split(mark).enumerate() {
                        replaced.0.extend((index > 0).then(|| Segment::Variable(variable.clone())));
                        replaced.push_text(part);
                    }
                }
                Segment::Variable(other) => replaced.push_variable(other.clone()),
            }
        }
        replaced
    }

    /// Without spaces at either end.
    pub fn trimmed(&self) -> Self {
        let mut segments = self.0.clone();
        if let Some(Segment::Text(first)) = segments.first_mut() {
            *first = first.trim_start().into();
        }
        if let Some(Segment::Text(last)) = segments.last_mut() {
            last.truncate(last.trim_end().len());
        }
        segments.retain(|it| !matches!(it, Segment::Text(text) if text.is_empty()));
        Self(segments)
    }

    /// No two texts are adjacent, and none is empty.
    pub fn segments(&self) -> &[Segment<V>] {
        &self.0
    }

    /// The text, if there is no variable in it.
    pub fn literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [Segment::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = &V> {
        self.0.iter().filter_map(|it| if let Segment::Variable(it) = it { Some(it) } else { None })
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::Text(text) => Some(text.as_str()),
            Segment::Variable(_) => None,
        })
    }
}

impl<V> Default for Template<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<V> From<&str> for Template<V> {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl<V> From<String> for Template<V> {
    fn from(text: String) -> Self {
        Self(if text.is_empty() { Vec::new() } else { vec![Segment::Text(text)] })
    }
}
