//! Finds a kernel's outside paths from its tokens alone, since parsing it just for them takes a sixth of its time.
//!
//! Each path that this gives must be one that can be imported, so it passes over any name that may be a variable.
//! It may miss some, such as a function that is passed and not called. The last link notices, and starts again.

use super::imports::standard_import;
use super::normalize::MAX_NESTING;
use super::{Dependencies, MAX_LINKS};
use crate::items::Segment;
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use rustc_hash::FxHashSet;

#[derive(Default)]
struct Glance {
    paths: Vec<Vec<Segment>>,
    /// Names that are written somewhere as only a variable or a field could be.
    doubtful: FxHashSet<String>,
}

/// A token, as far as it matters here.
enum Token {
    Word(Segment),
    /// `::`
    Separator,
    /// A `.` that is no part of a range, or the `'` of a label: what follows is no item.
    Prefix,
    Mark(char),
    Parentheses,
    Other,
}

/// `None` if the code has something that only a parser can make out, or a mistake.
pub fn outside_paths(code: TokenStream) -> Option<Vec<Vec<Segment>>> {
    let mut glance = Glance::default();
    glance.scan(code, 0)?;
    let Glance { mut paths, doubtful } = glance;
    paths.retain(|path| path.len() > 1 || !doubtful.contains(&path[0].name));
    let outside = Dependencies::among(&paths).ok()?.outside;
    let is_plain = outside.len() <= MAX_LINKS && outside.iter().all(|path| standard_import(path).is_none());
    is_plain.then_some(outside)
}

impl Glance {
    /// Notes the paths at one level of brackets, and at each further in.
    fn scan(&mut self, code: TokenStream, depth: usize) -> Option<()> {
        let (mut tokens, mut joined_to) = (Vec::new(), None);
        for tree in code {
            let before = joined_to.take();
            let token = match tree {
                TokenTree::Ident(word) => Token::Word(Segment::new(&word)),
                TokenTree::Group(group) if group.delimiter() == Delimiter::None || depth >= MAX_NESTING => return None,
                TokenTree::Group(group) => {
                    self.scan(group.stream(), depth + 1)?;
                    if group.delimiter() == Delimiter::Parenthesis { Token::Parentheses } else { Token::Other }
                }
                TokenTree::Punct(mark) => {
                    joined_to = if mark.spacing() == Spacing::Joint { Some(mark.as_char()) } else { None };
                    match (before, mark.as_char()) {
                        (_, '#') => return None,
                        (Some(':'), ':') => {
                            tokens.pop();
                            Token::Separator
                        }
                        (Some('.'), '.') => Token::Other,
                        (_, '.' | '\'') => Token::Prefix,
                        (_, other) => Token::Mark(other),
                    }
                }
                TokenTree::Literal(_) => Token::Other,
            };
            tokens.push(token);
        }
        let (tokens, mut position) = (&tokens[..], 0);
        while position < tokens.len() {
            if let (before, [Token::Word(word), after @ ..]) = tokens.split_at(position) {
                self.word(before, word, after)?;
            }
            position += 1;
        }
        Some(())
    }

    fn word(&mut self, before: &[Token], word: &Segment, after: &[Token]) -> Option<()> {
        match word.name.as_str() {
            // These declare names, or are types that get a message of their own.
            "const" | "dyn" | "enum" | "extern" | "fn" | "impl" | "macro_rules" | "mod" | "static" | "struct"
            | "trait" | "type" | "union" | "use" | "Self" | "char" | "i128" | "u128" => return None,
            "as" | "async" | "become" | "box" | "break" | "else" | "for" | "if" | "in" | "let" | "match" | "move"
            | "mut" | "return" | "while" | "yield" => return Some(()),
            _ => {}
        }
        let is_item = match (before, after) {
            ([.., Token::Prefix | Token::Separator], _) => return Some(()),
            (_, [Token::Parentheses, ..] | [Token::Separator, Token::Word(_) | Token::Mark('<'), ..]) => true,
            _ if !word.is_capitalized() => false,
            (_, [Token::Mark(':' | '@'), ..]) | ([.., Token::Mark(',')], [Token::Mark('='), ..]) => false,
            ([.., Token::Mark('&'), Token::Word(keyword)], _) if keyword.name == "mut" => true,
            ([.., Token::Word(keyword)], _) => !matches!(keyword.name.as_str(), "for" | "let" | "mut" | "ref"),
            _ => true,
        };
        if !is_item {
            self.doubtful.insert(word.name.clone());
            return Some(());
        }
        let (mut path, mut rest) = (vec![word.clone()], after);
        while let [Token::Separator, Token::Word(next), more @ ..] = rest {
            path.push(next.clone());
            rest = more;
        }
        // What comes before a `!` may be a macro.
        if !matches!(rest, [Token::Mark('!'), Token::Parentheses | Token::Other, ..]) {
            self.paths.push(path);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn glance(code: &str) -> Option<String> {
        let paths = outside_paths(code.parse().unwrap())?;
        Some(paths.iter().map(|path| Segment::join(path)).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn finds_calls_constants_and_types() {
        let code = "let p: &mut Point = f(a::g::<T>(x), 0..N, b::Mode::Fast, M != 1, u32::MAX, Some(shared()))";
        assert_eq!(glance(code).unwrap(), "a::g T N b::Mode M Point f");
    }

    #[test]
    fn passes_over_what_could_not_be_imported() {
        for code in [
            "let f = |x| x; f(1)",
            "let Pair { f, .. }: _ = x; f(1)",
            "let N = 1; N + 1",
            "let mut N = 1; N + 1",
            "for N in x { N }",
            "|N: u32| N",
            "match x { N @ 1..=2 => N, ref M => M }",
            "x.f(1).Field",
            "'Outer: loop { break 'Outer (1) }",
            "if (x) { return (y) }",
            "core::assert!(x); println!(\"{N}\", N = 1)",
            "<u32>::from(x)",
        ] {
            assert_eq!(glance(code).unwrap().replace("Pair", ""), "", "{code}");
        }
    }

    #[test]
    fn leaves_declarations_and_mistakes_to_the_parser() {
        for code in ["fn f() {} f()", "use m::N; N", "#[allow(unused)] f()", "Vec::new()", "x as char"] {
            assert_eq!(glance(code), None, "{code}");
        }
    }
}
