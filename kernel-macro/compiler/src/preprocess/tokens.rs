//! Tokens as `macro_rules!` sees them, where an operator or a lifetime is one token and a fragment keeps its kind.

use crate::collect::MAX_NESTING;
use proc_macro2::{Delimiter, Group, Ident, Literal, Punct, Spacing, Span, TokenStream, TokenTree};
use std::rc::Rc;

/// The macro calls whose definitions a token was copied from, earliest first. They are its hygiene.
pub type Calls = Vec<usize>;

/// What stands between a name and its [`Calls`] until [`hygiene`](super::hygiene) has read them.
pub const CALL_SUFFIX: &str = "__from_call_";

const OPERATORS: [&str; 25] = [
    "&&", "||", "<<", ">>", "+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=", "<<=", ">>=", "==", "!=", ">=", "<=", "..",
    "...", "..=", "::", "->", "<-", "=>",
];

#[derive(Clone)]
pub enum Token {
    Word(Ident, Calls),
    Lifetime(Ident, Calls),
    Operator(String, Span),
    Literal(Literal, Calls),
    Group(Delimiter, Span, Rc<[Token]>),
    /// What a metavariable has matched. Another macro cannot look inside it.
    Fragment(Kind, Rc<[Token]>),
}

/// A fragment specifier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Block,
    Expr,
    Ident,
    Item,
    Lifetime,
    Literal,
    Meta,
    Pat,
    PatParam,
    Path,
    Stmt,
    Tree,
    Ty,
    Vis,
    /// A fragment from a macro around the item, whose kind rustc does not tell.
    Unknown,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        match self {
            Self::Word(word, _) => word == text,
            Self::Operator(operator, _) => operator == text,
            _ => false,
        }
    }

    pub fn span(&self) -> Span {
        match self {
            Self::Word(name, _) | Self::Lifetime(name, _) => name.span(),
            Self::Operator(_, span) | Self::Group(_, span, _) => *span,
            Self::Literal(literal, _) => literal.span(),
            Self::Fragment(_, inside) => inside.first().map_or_else(Span::call_site, Self::span),
        }
    }
}

/// `None` if brackets nest too deep.
pub fn read(stream: TokenStream, depth: usize) -> Option<Vec<Token>> {
    let (mut tokens, mut is_joint) = (Vec::new(), false);
    for tree in stream {
        let was_joint = std::mem::replace(
            &mut is_joint,
            matches!(&tree, TokenTree::Punct(mark) if mark.spacing() == Spacing::Joint),
        );
        let token = match (tree, tokens.last_mut()) {
            (TokenTree::Ident(name), Some(quote)) if Token::is(quote, "'") => {
                *quote = Token::Lifetime(name, Calls::new());
                continue;
            }
            (TokenTree::Punct(mark), Some(Token::Operator(start, _)))
                if was_joint && OPERATORS.contains(&format!("{start}{mark}").as_str()) =>
            {
                start.push(mark.as_char());
                continue;
            }
            (TokenTree::Punct(mark), _) => Token::Operator(mark.as_char().into(), mark.span()),
            (TokenTree::Ident(word), _) => Token::Word(word, Calls::new()),
            (TokenTree::Literal(literal), _) => Token::Literal(literal, Calls::new()),
            (TokenTree::Group(_), _) if depth >= MAX_NESTING => return None,
            (TokenTree::Group(group), _) => match (group.delimiter(), read(group.stream(), depth + 1)?.into()) {
                (Delimiter::None, inside) => Token::Fragment(Kind::Unknown, inside),
                (delimiter, inside) => Token::Group(delimiter, group.span(), inside),
            },
        };
        tokens.push(token);
    }
    Some(tokens)
}

/// A name with its hygiene as a suffix.
pub fn with_calls(name: &Ident, calls: &[usize]) -> Ident {
    let suffix: String = calls.iter().map(|call| format!("{CALL_SUFFIX}{call}")).collect();
    if calls.is_empty() { name.clone() } else { Ident::new(&(crate::syntax::name_of(name) + &suffix), name.span()) }
}

/// Whether a word could name a variable or a label. Only those have hygiene.
pub fn is_identifier(word: &Ident) -> bool {
    const KEYWORDS: &str = "_ abstract as async await become box break const continue crate $crate do dyn else enum extern false \
        final fn for if impl in let loop macro match mod move mut override priv pub ref return self Self static struct super \
        trait true try type typeof unsafe unsized use virtual where while yield";
    let text = format!("{word}");
    !KEYWORDS.split(' ').any(|keyword| keyword == text)
}

pub fn write(tokens: &[Token]) -> TokenStream {
    let mut trees = Vec::new();
    tokens.iter().for_each(|token| write_one(token, &mut trees));
    trees.into_iter().collect()
}

pub fn write_one(token: &Token, trees: &mut Vec<TokenTree>) {
    let punct = |mark, spacing, span| {
        let mut punct = Punct::new(mark, spacing);
        punct.set_span(span);
        TokenTree::from(punct)
    };
    let group = |delimiter, inside: &[Token]| {
        let mut group = Group::new(delimiter, write(inside));
        group.set_span(token.span());
        TokenTree::from(group)
    };
    match token {
        Token::Word(word, calls) => trees.push(with_calls(word, calls).into()),
        Token::Lifetime(name, calls) => {
            trees.extend([punct('\'', Spacing::Joint, name.span()), with_calls(name, calls).into()]);
        }
        Token::Operator(text, span) => trees.extend(
            text.char_indices()
                .map(|(i, mark)| punct(mark, if i + 1 < text.len() { Spacing::Joint } else { Spacing::Alone }, *span)),
        ),
        Token::Literal(literal, _) => trees.push(literal.clone().into()),
        Token::Group(delimiter, _, inside) => trees.push(group(*delimiter, inside)),
        Token::Fragment(kind, inside) => match grouping(*kind, inside) {
            Some(delimiter) => trees.push(group(delimiter, inside)),
            None => inside.iter().for_each(|token| write_one(token, trees)),
        },
    }
}

/// The brackets that keep a fragment in one piece, if it needs any. A path or a literal goes without parentheses,
/// since it may stand where Rust allows none.
fn grouping(kind: Kind, inside: &[Token]) -> Option<Delimiter> {
    let is_path = || inside.iter().all(|token| matches!(token, Token::Word(..)) || token.is("::"));
    let has_two_words = || inside.windows(2).any(|pair| matches!(pair, [Token::Word(..), Token::Word(..)]));
    match (kind, inside) {
        (Kind::Unknown, _) => Some(Delimiter::None),
        (Kind::Expr | Kind::Literal, [minus, Token::Literal(..)]) if minus.is("-") => Some(Delimiter::None),
        (Kind::Expr, [Token::Group(Delimiter::Brace, ..) | Token::Fragment(Kind::Block, _)]) => {
            Some(Delimiter::Parenthesis)
        }
        (Kind::Expr, [_, _, ..]) if !is_path() || has_two_words() => Some(Delimiter::Parenthesis),
        (Kind::Pat | Kind::PatParam, _) if inside.iter().any(|token| token.is("|")) => Some(Delimiter::Parenthesis),
        _ => None,
    }
}

/// The tokens with no fragment among them and no hygiene, as an attribute is read.
pub fn flatten(tokens: &[Token]) -> Vec<Token> {
    let plain = |token: &Token| match token {
        Token::Fragment(_, inside) => flatten(inside),
        Token::Group(delimiter, span, inside) => vec![Token::Group(*delimiter, *span, flatten(inside).into())],
        Token::Word(word, _) => vec![Token::Word(word.clone(), Calls::new())],
        other => vec![other.clone()],
    };
    tokens.iter().flat_map(plain).collect()
}
