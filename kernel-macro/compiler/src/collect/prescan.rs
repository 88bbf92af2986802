//! Finds a kernel's outside paths from its tokens alone, since parsing it just for them takes a sixth of its time.
//!
//! Each path that this gives must be one that can be imported, so it passes over any name that may be a variable.
//! It may miss some, such as a function that is passed and not called. The last link notices, and starts again.

use super::Dependencies;
use super::imports::Hints;
use super::normalize::MAX_NESTING;
use crate::infer::takes_expressions;
use crate::items::Segment;
use crate::source::SourceFile;
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use rustc_hash::FxHashSet;

/// The most links that the prescan gives a chain. A second chain may expand inside it, and together they must stay
/// under rustc's `recursion_limit`.
const MAX_GUESSED_LINKS: usize = 8;

#[derive(Default)]
struct Prescan {
    paths: Vec<Vec<Segment>>,
    /// The names that appear in some place where a variable could be declared.
    doubtful: FxHashSet<String>,
}

/// A token, reduced to what the prescan needs.
enum Token {
    Word(Segment),
    /// `::`
    Separator,
    /// A `'`, or a `.` that is not part of `..`. The word after it is a label or a member, not an item.
    Prefix,
    Mark(char),
    Parentheses,
    Other,
}

/// The paths by which some code leaves its unit. `None` if the code needs a parser or `normalize`, or has a mistake.
pub fn outside_paths(code: TokenStream) -> Option<Vec<Vec<Segment>>> {
    let mut prescan = Prescan::default();
    prescan.scan(code, 0, false)?;
    let Prescan { mut paths, doubtful } = prescan;
    paths.retain(|path| path.len() > 1 || !doubtful.contains(&path[0].name));
    let mut found = Dependencies::among(&paths).ok()?;
    found.outside.retain(
        |path| !matches!(&path[..], [name] if name.is_capitalized() && SourceFile::lacks_item(&name.name, name.span)),
    );
    let is_plain = found.outside.len() <= MAX_GUESSED_LINKS && Hints::new(&found, true).is_empty();
    is_plain.then_some(found.outside)
}

impl Prescan {
    /// Notes the paths at one level of brackets, and at each further in. `is_pattern` says that these brackets are in
    /// the pattern of a `let` or a `for`.
    fn scan(&mut self, code: TokenStream, depth: usize, is_pattern: bool) -> Option<()> {
        let (mut tokens, mut joined_to, mut is_after_keyword) = (Vec::new(), None, false);
        for tree in code {
            let before = joined_to.take();
            let token = match tree {
                TokenTree::Ident(word) => {
                    let word = Segment::new(&word);
                    match word.name.as_bytes() {
                        b"let" | b"for" => is_after_keyword = true,
                        b"in" => is_after_keyword = false,
                        _ if is_pattern && word.is_capitalized() => _ = self.doubtful.insert(word.name.clone()),
                        _ => {}
                    }
                    Token::Word(word)
                }
                TokenTree::Group(group) if group.delimiter() == Delimiter::None || depth >= MAX_NESTING => return None,
                TokenTree::Group(group) => {
                    self.scan(group.stream(), depth + 1, is_pattern || is_after_keyword)?;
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
                        (_, other) => {
                            is_after_keyword &= !matches!((other, joined_to), ('=' | ';', _) | (':', None));
                            Token::Mark(other)
                        }
                    }
                }
                // As in `pair.0. min(3)`.
                TokenTree::Literal(literal) if format!("{literal}").ends_with('.') => Token::Prefix,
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
            // These keywords may declare names.
            "const" | "enum" | "extern" | "fn" | "mod" | "static" | "struct" | "trait" | "type" | "union" | "use" => {
                return None;
            }
            "macro_rules" => return None,
            // These start paths that resolve by rules of their own.
            "dyn" | "impl" | "self" | "Self" => return None,
            "as" | "async" | "break" | "else" | "for" | "if" | "in" | "let" | "match" | "move" | "mut" | "return"
            | "while" => return Some(()),
            _ => {}
        }
        let is_item = match (before, after) {
            (_, [Token::Mark('!'), Token::Parentheses | Token::Other, ..]) => {
                return takes_expressions(&word.name).then_some(());
            }
            ([.., Token::Prefix] | [.., Token::Mark('>'), Token::Separator], _) => return Some(()),
            ([.., Token::Word(module), Token::Separator], _) if module.name != "mut" => return Some(()),
            ([.., Token::Separator], _) => return None,
            (_, [Token::Parentheses, ..] | [Token::Separator, Token::Word(_) | Token::Mark('<'), ..]) => true,
            _ if !word.is_capitalized() => false,
            (_, [Token::Mark(':' | '@'), ..]) | ([.., Token::Mark(',')], [Token::Mark('='), ..]) => false,
            (
                [.., Token::Mark('&'), Token::Word(keyword)]
                | [.., Token::Prefix, Token::Word(_), Token::Word(keyword)],
                _,
            ) if keyword.name == "mut" => true,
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
        // A macro's path names no item.
        if !matches!(rest, [Token::Mark('!'), Token::Parentheses | Token::Other, ..]) {
            self.paths.push(path);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prescan(code: &str) -> Option<String> {
        let paths = outside_paths(code.parse().unwrap())?;
        Some(paths.iter().map(|path| Segment::join(path)).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn finds_calls_constants_and_types() {
        let code = "let p: &mut Point = f(a::g::<T>(x), 0..N, b::Mode::Fast, M != 1, u32::MAX, Some(shared()))";
        assert_eq!(prescan(code).unwrap(), "a::g T N b::Mode M Point f");
    }

    #[test]
    fn passes_over_what_could_not_be_imported() {
        for code in [
            "let f = |x| x; f(1)",
            "let Pair { f, .. }: _ = x; f(1)",
            "let N = 1; N + 1",
            "let mut N = 1; N + 1",
            "let (M, [N, _]) = x; M + N",
            "for N in x { N }",
            "|N: u32| N",
            "match x { N @ 1..=2 => N, ref M => M }",
            "x.f(1).Field",
            "pair.0. min(3)",
            "'Outer: loop { break 'Outer (1) }",
            "if (x) { return (y) }",
            "core::assert!(x); println!(\"{N}\", N = 1)",
            "<u32>::from(x)",
        ] {
            assert_eq!(prescan(code).unwrap().replace("Pair", ""), "", "{code}");
        }
    }

    #[test]
    fn leaves_declarations_and_mistakes_to_the_parser() {
        for code in [
            "fn f() {} f()",
            "use m::N; N",
            "#[allow(unused)] f()",
            "self::N",
            "pick!(Big => go(1))",
            "Vec::new()",
            "x: &'a mut Vec<u32>",
            "x: &mut ::std::vec::Vec<u32>",
        ] {
            assert_eq!(prescan(code), None, "{code}");
        }
    }
}
