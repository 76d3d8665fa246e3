//! HL7 version 2 and X12. Their fields have no names, but the standards say what each position holds.

use super::{Scanner, Span, split, trimmed};
use crate::Category::{self, Password, Personal};

/// Anything shorter is a code or a filler.
const SHORTEST: usize = 6;
/// X12's first segment has a fixed length, and ends with the character that ends all segments.
const X12_TERMINATOR_AT: usize = 105;

/// A segment's name, the field's position after it, and what the field holds.
const HL7_FIELDS: [(&str, usize, Category); 12] = [
    ("MSH", 7, Password),
    ("PID", 13, Personal),
    ("PID", 14, Personal),
    ("PID", 19, Personal),
    ("PID", 20, Personal),
    ("NK1", 5, Personal),
    ("NK1", 6, Personal),
    ("NK1", 37, Personal),
    ("GT1", 6, Personal),
    ("GT1", 7, Personal),
    ("GT1", 12, Personal),
    ("IN2", 2, Personal),
];
/// From HL7's table 0203: social security, driving licence, passport, national and Medicare numbers.
const HL7_IDENTIFIER_TYPES: [&str; 5] = ["SS", "DL", "PPN", "NI", "MC"];
/// A segment's name, the codes that announce such a value in the next field, and what it is.
const X12_QUALIFIERS: [(&str, &[&str], Category); 6] = [
    ("ISA", &["01", "03"], Password),
    ("NM1", &["34"], Personal),
    ("N1", &["34"], Personal),
    ("REF", &["SY"], Personal),
    ("PER", &["TE", "HP", "CP", "WP"], Personal),
    ("BPR", &["DA", "SG"], Personal),
];
/// After these, an ISA segment has the addresses of its sender and receiver, with the same codes.
const ISA_CREDENTIAL_FIELDS: usize = 5;

impl Scanner<'_> {
    #[inline]
    pub(super) fn read_edi(&mut self, message: Span) {
        let bytes = &self.text.as_bytes()[message.clone()];
        match *bytes {
            [b'M', b'S', b'H', b'|', b'^', ..] | [b'F' | b'B', b'H', b'S', b'|', b'^', ..] => {
                self.read_hl7(message);
            }
            [b'I', b'S', b'A', separator, _, _, second, ..]
                if separator == second && separator.is_ascii_punctuation() =>
            {
                let end = bytes.get(X12_TERMINATOR_AT).copied();
                let end = end.filter(|it| it.is_ascii() && !it.is_ascii_alphanumeric());
                self.read_x12(
                    message,
                    separator,
                    end.filter(|it| *it != separator).unwrap_or(b'~'),
                );
            }
            _ => {}
        }
    }

    fn read_hl7(&mut self, message: Span) {
        let text = self.text;
        for segment in split(text, message, b'\r').flat_map(|line| split(text, line, b'\n')) {
            let name = text[segment.clone()].split('|').next().unwrap_or_default();
            for (position, field) in split(text, segment, b'|').enumerate() {
                let listed = HL7_FIELDS.iter().find(|it| (it.0, it.1) == (name, position));
                for repetition in split(text, field, b'~') {
                    let components = Vec::from_iter(split(text, repetition, b'^'));
                    let kind = components.get(4).map(|it| &text[it.clone()]);
                    if let Some(&(.., category)) = listed {
                        self.add_field(components[0].clone(), category);
                    } else if kind.is_some_and(|it| HL7_IDENTIFIER_TYPES.contains(&it)) {
                        self.add_field(components[0].clone(), Personal);
                    }
                }
            }
        }
    }

    fn read_x12(&mut self, message: Span, separator: u8, terminator: u8) {
        let text = self.text;
        for segment in split(text, message, terminator) {
            let mut fields = Vec::from_iter(split(text, segment, separator));
            let name = text[fields[0].clone()].trim_ascii();
            let Some(&(_, codes, category)) = X12_QUALIFIERS.iter().find(|it| it.0 == name) else {
                continue;
            };
            if name == "ISA" {
                fields.truncate(ISA_CREDENTIAL_FIELDS);
            }
            for pair in fields.windows(2).filter(|it| codes.contains(&&text[it[0].clone()])) {
                self.add_field(pair[1].clone(), category);
            }
        }
    }

    fn add_field(&mut self, field: Span, category: Category) {
        let value = trimmed(self.text, field);
        if value.len() >= SHORTEST && self.text[value.clone()].contains(|c| c != '0') {
            self.add_secret(value, category);
        }
    }
}
