//! The text of the user's files. It serves messages and hints, and never decides what a kernel computes.

use proc_macro2::Span;
use std::sync::{Arc, Mutex, PoisonError};

pub struct Source {
    pub text: String,
    /// Where each line starts, and how many braces are open there, counting those in strings and comments too.
    lines: Vec<(usize, i32)>,
    has_globs: bool,
}

/// Indexing a long file takes an unoptimised macro longer than compiling a kernel, so the last index is kept.
static LAST: Mutex<Option<Arc<Source>>> = Mutex::new(None);

impl Source {
    /// The file that a token is in, if it can be read.
    pub fn of(span: Span) -> Option<Arc<Self>> {
        let text = std::fs::read_to_string(span.local_file()?).ok()?;
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|last| last.text != text);
        Some(last.get_or_insert_with(|| Arc::new(Self::new(text))).clone())
    }

    fn new(text: String) -> Self {
        let (bytes, mut lines, mut depth, mut at) = (text.as_bytes(), vec![(0, 0)], 0, 0);
        while at < bytes.len() {
            match bytes[at] {
                b'{' => depth += 1,
                b'}' => depth -= 1,
                b'\n' => lines.push((at + 1, depth)),
                _ => {}
            }
            at += 1;
        }
        let has_globs = text.matches("::*").count() > text.matches("prelude::*").count() || text.contains("*}");
        Self { text, lines, has_globs }
    }

    /// Lines count from 1.
    pub fn line(&self, number: usize) -> &str {
        self.lines.get(number.wrapping_sub(1)).and_then(|&(start, _)| self.text[start..].lines().next()).unwrap_or("")
    }

    /// What precedes the first `keyword name` of the file, back to the item before it: its attributes and visibility.
    pub fn before_definition(&self, keyword: &str, name: &str) -> Option<&str> {
        let definition = format!("{keyword} {name}");
        let (start, _) = self
            .text
            .match_indices(&definition)
            .find(|&(start, found)| self.text[start + found.len()..].starts_with([' ', '(', ';']))?;
        self.text[..start].rsplit(['}', ';']).next()
    }

    /// Whether a name is written just once, in a file where nothing could bring it into scope unseen.
    pub fn is_misspelt(name: &str, span: Span) -> bool {
        let is_alone = |source: Arc<Self>| {
            let text = &source.text;
            text.matches(name).nth(1).is_none()
                && !source.has_globs
                && text.matches("::*").count() == text.matches("kernel_core::prelude::*").count()
                && !["macro_rules", "include!", "paste"].iter().any(|word| text.contains(word))
                && source.line(span.start().line).contains(name)
        };
        span.file() == Span::call_site().file() && Self::of(span).is_some_and(is_alone)
    }

    /// Whether the attribute being expanded stands outside every block, in a file whose only globs are preludes.
    pub fn attribute_is_in_plain_view() -> bool {
        let span = Span::call_site();
        let line = span.start().line;
        let is_outermost = |source: Arc<Self>| {
            source.line(line).starts_with("#[device]") && source.lines[line - 1].1 == 0 && !source.has_globs
        };
        span.file().ends_with(".rs") && span.start().column == 0 && Self::of(span).is_some_and(is_outermost)
    }
}
