//! JSON that is safe to print. The standard leaves DEL and the C1 controls bare, and terminals obey them.

use crate::trajectory::text::is_unsafe;
use serde::Serialize;
use serde_json::{Serializer, ser::Formatter};
use std::io::{self, Write};

struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.is_ascii() && !text.contains('\x7f') {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|c| match is_unsafe(c) {
            true => write!(out, "\\u{:04x}", c as u32),
            false => write!(out, "{c}"),
        })
    }
}

/// One document and a line feed.
pub fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *out, Inert))?;
    out.write_all(b"\n")
}

pub fn to_line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    write_line(&mut line, value).map(|()| line)
}
