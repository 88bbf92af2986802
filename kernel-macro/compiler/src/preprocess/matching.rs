//! The rules of a `macro_rules!`: matches a call against them, and fills in the first that fits.
//!
//! rustc has expanded the same call, so this need not reject what is invalid. rustc also rejects a call that a rule
//! matches in two ways, so any way that is found here is the one that it found.

use super::tokens::{Calls, Kind, Token, is_identifier, write_one};
use crate::error::{Result, invalid, refuse};
use crate::syntax::name_of;
use proc_macro2::{Delimiter, Ident, Span, TokenStream};
use std::rc::Rc;
use syn::parse::{ParseStream, Parser};

/// One part of either side of a rule.
enum Part {
    Token(Token),
    Group(Delimiter, Span, Vec<Part>),
    /// `$name`, which on the left side has a kind.
    Variable(Ident, Option<Kind>),
    /// `$(..)`, with its separator, and `*`, `+` or `?`.
    Repetition(Vec<Part>, Option<Token>, char),
}

pub struct Rules(Vec<[Vec<Part>; 2]>);

/// What a metavariable stands for.
#[derive(Clone)]
enum Binding {
    One(Token),
    Repeated(Rc<[Binding]>),
}

type Bindings = Vec<(String, Binding)>;

fn kind(specifier: &Token) -> Option<Kind> {
    let Token::Word(word, _) = specifier else { return None };
    Some(match name_of(word).as_str() {
        "block" => Kind::Block,
        "expr" | "expr_2021" => Kind::Expr,
        "ident" => Kind::Ident,
        "item" => Kind::Item,
        "lifetime" => Kind::Lifetime,
        "literal" => Kind::Literal,
        "meta" => Kind::Meta,
        "pat" => Kind::Pat,
        "pat_param" => Kind::PatParam,
        "path" => Kind::Path,
        "stmt" => Kind::Stmt,
        "tt" => Kind::Tree,
        "ty" => Kind::Ty,
        "vis" => Kind::Vis,
        _ => return None,
    })
}

fn parts(mut tokens: &[Token], is_left: bool) -> Option<Vec<Part>> {
    let count = |token: &Token| ['*', '+', '?'].into_iter().find(|&mark| token.is(mark.encode_utf8(&mut [0; 4])));
    let mut list = Vec::new();
    while let [first, rest @ ..] = tokens {
        let part;
        (part, tokens) = match (first, rest) {
            (_, [Token::Word(root, _), rest @ ..]) if first.is("$") && root == "crate" => {
                (Part::Token(Token::Word(root.clone(), Calls::new())), rest)
            }
            (_, [Token::Word(name, _), _, specifier, rest @ ..]) if first.is("$") && is_left => {
                // Before the edition of 2021 a `pat` had no `|`, and only then could one follow it.
                let is_before_bar = specifier.is("pat") && rest.first().is_some_and(|next| next.is("|"));
                (
                    Part::Variable(name.clone(), Some(if is_before_bar { Kind::PatParam } else { kind(specifier)? })),
                    rest,
                )
            }
            (_, [Token::Word(name, _), rest @ ..]) if first.is("$") => (Part::Variable(name.clone(), None), rest),
            (_, [Token::Group(Delimiter::Parenthesis, _, inside), next, rest @ ..]) if first.is("$") => {
                match (count(next), parts(inside, is_left)?) {
                    (Some(mark), inside) => (Part::Repetition(inside, None, mark), rest),
                    (None, inside) => (Part::Repetition(inside, Some(next.clone()), count(rest.first()?)?), &rest[1..]),
                }
            }
            (Token::Group(delimiter, span, inside), _) => {
                (Part::Group(*delimiter, *span, parts(inside, is_left)?), rest)
            }
            _ => (Part::Token(first.clone()), rest),
        };
        list.push(part);
    }
    Some(list)
}

fn variables(parts: &[Part], names: &mut Vec<String>) {
    for part in parts {
        match part {
            Part::Variable(name, _) => names.push(name_of(name)),
            Part::Group(_, _, inside) | Part::Repetition(inside, ..) => variables(inside, names),
            Part::Token(_) => {}
        }
    }
}

impl Rules {
    /// `None` if rustc will not accept them either.
    pub fn new(body: &[Token]) -> Option<Self> {
        let rule = |tokens: &[Token]| match tokens {
            [Token::Group(_, _, left), _, Token::Group(_, _, right)] => {
                Some([parts(left, true)?, parts(right, false)?])
            }
            _ => None,
        };
        body.split(|token| token.is(";")).filter(|rule| !rule.is_empty()).map(rule).collect::<Option<_>>().map(Self)
    }

    /// What a call expands to. `call` is its number, and `fuel` bounds the work of all calls together.
    pub fn expand(&self, name: &Ident, input: &[Token], call: usize, fuel: &mut usize) -> Result<Vec<Token>> {
        let mut matcher = Matcher { name, has_choice: self.0.len() > 1, call, fuel };
        for [left, right] in &self.0 {
            if let Some(bindings) = matcher.whole(left, input)? {
                let mut output = Vec::new();
                matcher.transcribe(right, &bindings, &mut output)?;
                return Ok(output);
            }
        }
        invalid!(name.span(), "device code finds no rule of `{name}!` that fits this call")
    }
}

struct Matcher<'a> {
    name: &'a Ident,
    /// Whether the macro has several rules.
    has_choice: bool,
    call: usize,
    fuel: &'a mut usize,
}

/// One way to match some parts: how many tokens they take, and what they bind.
type Way = (usize, Bindings);

impl Matcher<'_> {
    fn spend(&mut self, amount: usize) -> Result<()> {
        *self.fuel = self.fuel.saturating_sub(amount);
        if *self.fuel == 0 {
            refuse!(self.name.span(), "the macros of this item expand to too much code: use a loop or a function");
        }
        Ok(())
    }

    fn whole(&mut self, parts: &[Part], input: &[Token]) -> Result<Option<Bindings>> {
        let ways = self.ways(parts, input, 0, false)?;
        Ok(ways.into_iter().find(|(end, _)| *end == input.len()).map(|(_, bindings)| bindings))
    }

    /// Each way to match `parts` from `start` on. If `is_repeated`, they are the body of a repetition, and more may follow.
    fn ways(&mut self, parts: &[Part], input: &[Token], start: usize, is_repeated: bool) -> Result<Vec<Way>> {
        let mut ways = vec![(start, Bindings::new())];
        for (i, part) in parts.iter().enumerate() {
            let mut longer = Vec::new();
            for (at, bindings) in ways {
                self.spend(1)?;
                // A repetition may stop after any round, and most of those ways end at once. They are spared their bindings.
                let may_go_on = |end: usize| match parts.get(i + 1) {
                    Some(Part::Token(next)) => input.get(end).is_some_and(|token| are_same(next, token)),
                    Some(Part::Repetition(inside, _, '?')) if i + 2 == parts.len() && !is_repeated => {
                        inside.iter().any(|part| !matches!(part, Part::Token(_))) || end + inside.len() >= input.len()
                    }
                    Some(_) => true,
                    None => is_repeated || end == input.len(),
                };
                for (end, more) in self.part(part, input, at, &may_go_on)? {
                    longer.push((end, [&bindings[..], &more].concat()));
                }
            }
            ways = longer;
        }
        Ok(ways)
    }

    fn part(&mut self, part: &Part, input: &[Token], at: usize, may_go_on: &dyn Fn(usize) -> bool) -> Result<Vec<Way>> {
        Ok(match (part, input.get(at)) {
            (Part::Token(wanted), Some(token)) if are_same(wanted, token) => vec![(at + 1, Bindings::new())],
            (Part::Group(wanted, _, parts), Some(Token::Group(delimiter, _, inside))) if wanted == delimiter => {
                self.whole(parts, inside)?.map(|bindings| (at + 1, bindings)).into_iter().collect()
            }
            (Part::Variable(name, Some(kind)), _) => {
                let bind = |len: usize| {
                    let token = match (kind, &input[at..at + len]) {
                        (Kind::Ident | Kind::Lifetime | Kind::Tree, [only]) => only.clone(),
                        (_, tokens) => Token::Fragment(*kind, tokens.into()),
                    };
                    (at + len, vec![(name_of(name), Binding::One(token))])
                };
                self.fragment(*kind, &input[at..])?.map(bind).into_iter().collect()
            }
            (Part::Repetition(parts, separator, count), _) => {
                self.repetition(parts, separator.as_ref(), *count, input, at, may_go_on)?
            }
            _ => Vec::new(),
        })
    }

    fn repetition(
        &mut self,
        parts: &[Part],
        separator: Option<&Token>,
        count: char,
        input: &[Token],
        start: usize,
        may_go_on: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<Way>> {
        // Each state is a way to match one more round, with the state before that round. The first has had none.
        let (mut states, mut ways, mut names) = (vec![(0, (start, Bindings::new()))], Vec::new(), Vec::new());
        variables(parts, &mut names);
        for current in 0.. {
            let Some(&(_, (end, _))) = states.get(current) else { break };
            if (current > 0 || count != '+') && may_go_on(end) {
                let earlier = std::iter::successors(Some(current), |&state| Some(states[state].0));
                let rounds: Vec<_> = earlier.take_while(|&state| state > 0).map(|state| &states[state].1.1).collect();
                self.spend(rounds.len())?;
                let gather = |(i, name): (usize, &String)| {
                    (name.clone(), Binding::Repeated(rounds.iter().rev().map(|round| round[i].1.clone()).collect()))
                };
                ways.push((end, names.iter().enumerate().map(gather).collect()));
            }
            let next = match separator.filter(|_| current > 0) {
                _ if current > 0 && count == '?' => continue,
                Some(separator) if input.get(end).is_some_and(|token| are_same(separator, token)) => end + 1,
                Some(_) => continue,
                None => end,
            };
            let longer = self.ways(parts, input, next, true)?.into_iter().filter(|&(new_end, _)| new_end > end);
            states.extend(longer.map(|way| (current, way)));
        }
        Ok(ways)
    }

    /// How many tokens at the start of `input` are a fragment of this kind. `None` if it starts with none.
    fn fragment(&mut self, kind: Kind, input: &[Token]) -> Result<Option<usize>> {
        let is_literal = |token: &Token| matches!(token, Token::Literal(..)) || token.is("true") || token.is("false");
        Ok(match (kind, input) {
            (Kind::Tree, [_, ..]) | (Kind::Lifetime, [Token::Lifetime(..), ..]) => Some(1),
            (Kind::Ident, [Token::Word(word, _), ..]) => (word != "_").then_some(1),
            (Kind::Tree | Kind::Lifetime | Kind::Ident, _) | (_, []) => None,
            // Which rule these fit depends on what we are not told: the edition, or the kind of a fragment.
            (_, [first, ..])
                if self.has_choice
                    && (matches!(first, Token::Fragment(Kind::Unknown, _))
                        || (kind == Kind::Expr && (first.is("_") || first.is("const")))) =>
            {
                refuse!(
                    first.span(),
                    "device code cannot tell which rule of `{}!` takes this: put it in a variable, or split the macro",
                    self.name
                )
            }
            (Kind::Vis, [Token::Fragment(Kind::Vis, _), ..]) => Some(1),
            (Kind::Vis, [first, ..]) if !first.is("pub") => Some(0),
            (Kind::Literal, [Token::Fragment(Kind::Expr | Kind::Literal | Kind::Unknown, inside), ..]) => {
                (self.fragment(kind, inside)? == Some(inside.len())).then_some(1)
            }
            (Kind::Literal, [minus, number, ..]) if minus.is("-") => is_literal(number).then_some(2),
            (Kind::Literal, [first, ..]) => is_literal(first).then_some(1),
            (_, [Token::Fragment(inner, _), ..]) if !may_start_with(kind, *inner) => None,
            (Kind::Block, [first, ..]) => {
                matches!(first, Token::Group(Delimiter::Brace, ..) | Token::Fragment(..)).then_some(1)
            }
            (Kind::Item | Kind::Stmt | Kind::Meta, [Token::Fragment(inner, _), ..]) if *inner == kind => Some(1),
            (Kind::Expr, [first, ..]) if first.is("let") => None,
            _ => {
                // Most fragments end at the next comma, and trying that first keeps a long list from taking quadratic time.
                let short = input.iter().position(|token| token.is(",")).unwrap_or(input.len());
                self.spend(short)?;
                let in_short = parsed_len(kind, &input[..short]);
                if in_short.is_some() || short == input.len() {
                    return Ok(in_short);
                }
                self.spend(input.len())?;
                parsed_len(kind, input)
            }
        })
    }

    fn transcribe(&mut self, parts: &[Part], bindings: &Bindings, output: &mut Vec<Token>) -> Result<()> {
        let lookup = |name: &str| bindings.iter().rev().find(|(known, _)| known == name).map(|(_, binding)| binding);
        for part in parts {
            self.spend(1)?;
            match part {
                Part::Token(token) => output.push(self.marked(token)),
                Part::Group(delimiter, span, parts) => {
                    let mut inside = Vec::new();
                    self.transcribe(parts, bindings, &mut inside)?;
                    output.push(Token::Group(*delimiter, *span, inside.into()));
                }
                Part::Variable(name, _) => match lookup(&name_of(name)) {
                    Some(Binding::One(token)) => output.push(token.clone()),
                    Some(Binding::Repeated(_)) => invalid!(name.span(), "`${name}` is still repeating here"),
                    // It belongs to a macro that this one defines.
                    None => output
                        .extend([Token::Operator("$".into(), name.span()), Token::Word(name.clone(), Calls::new())]),
                },
                Part::Repetition(parts, separator, _) => {
                    let mut names = Vec::new();
                    variables(parts, &mut names);
                    let repeated = |name: &String| match lookup(name)? {
                        Binding::Repeated(rounds) => Some((name.clone(), rounds)),
                        Binding::One(_) => None,
                    };
                    let repeated: Vec<_> = names.iter().filter_map(repeated).collect();
                    for round in 0..repeated.iter().map(|(_, rounds)| rounds.len()).min().unwrap_or(0) {
                        output.extend(separator.iter().filter(|_| round > 0).map(|separator| self.marked(separator)));
                        let own = repeated.iter().map(|(name, rounds)| (name.clone(), rounds[round].clone()));
                        self.transcribe(parts, &bindings.iter().cloned().chain(own).collect(), output)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// A token of the definition, with the hygiene of this call.
    fn marked(&self, token: &Token) -> Token {
        let mut token = token.clone();
        match &mut token {
            Token::Word(name, calls) | Token::Lifetime(name, calls) if is_identifier(name) => calls.push(self.call),
            Token::Literal(_, calls) => calls.push(self.call),
            Token::Fragment(_, inside) | Token::Group(_, _, inside) => {
                *inside = inside.iter().map(|token| self.marked(token)).collect();
            }
            _ => {}
        }
        token
    }
}

fn are_same(wanted: &Token, found: &Token) -> bool {
    match (wanted, found) {
        (Token::Word(a, _), Token::Word(b, _)) | (Token::Lifetime(a, _), Token::Lifetime(b, _)) => a == b,
        (Token::Operator(a, _), Token::Operator(b, _)) => a == b,
        (Token::Literal(a, _), Token::Literal(b, _)) => a.to_string() == b.to_string(),
        _ => false,
    }
}

/// Whether rustc tries to read a fragment of this kind that starts with another macro's fragment.
fn may_start_with(kind: Kind, first: Kind) -> bool {
    use Kind::{Block, Expr, Item, Literal, Meta, Pat, PatParam, Path, Stmt, Ty, Unknown, Vis};
    match kind {
        _ if first == Unknown => true,
        Expr => matches!(first, Block | Expr | Literal | Path),
        Ty => matches!(first, Path | Ty),
        Block => matches!(first, Block | Expr | Literal | Stmt),
        Pat | PatParam => matches!(first, Expr | Literal | Meta | Pat | PatParam | Path | Ty),
        Meta | Path => !matches!(first, Block | Item | Vis),
        _ => true,
    }
}

/// How many tokens syn takes for a fragment of this kind.
fn parsed_len(kind: Kind, input: &[Token]) -> Option<usize> {
    let (mut trees, mut ends) = (Vec::new(), vec![0]);
    for token in input {
        match token {
            // A name stands for any expression, type or pattern, and syn cannot stop in the middle of one.
            Token::Fragment(Kind::Expr | Kind::Pat | Kind::PatParam | Kind::Path | Kind::Ty | Kind::Unknown, _) => {
                trees.push(Ident::new("fragment", token.span()).into());
            }
            other => write_one(other, &mut trees),
        }
        ends.push(trees.len());
    }
    let total = trees.len();
    let parse = |stream: ParseStream| {
        match kind {
            Kind::Expr => drop(stream.parse::<syn::Expr>()?),
            Kind::Item => drop(stream.parse::<syn::Item>()?),
            Kind::Meta => drop(stream.parse::<syn::Meta>()?),
            Kind::Pat => drop(syn::Pat::parse_multi_with_leading_vert(stream)?),
            Kind::PatParam => drop(syn::Pat::parse_single(stream)?),
            Kind::Path => drop(stream.parse::<syn::Path>()?),
            Kind::Ty => drop(stream.parse::<syn::Type>()?),
            Kind::Vis => drop(stream.parse::<syn::Visibility>()?),
            _ => statement(stream)?,
        }
        Ok(total - stream.parse::<TokenStream>()?.into_iter().count())
    };
    let taken = parse.parse2(trees.into_iter().collect()).ok()?;
    ends.iter().position(|&end| end == taken)
}

/// Parses a statement as a `stmt` fragment has it, without its semicolon.
fn statement(stream: ParseStream) -> syn::Result<()> {
    if stream.parse::<Option<syn::Token![let]>>()?.is_some() {
        syn::Pat::parse_single(stream)?;
        if stream.parse::<Option<syn::Token![:]>>()?.is_some() {
            stream.parse::<syn::Type>()?;
        }
        if stream.parse::<Option<syn::Token![=]>>()?.is_some() {
            stream.parse::<syn::Expr>()?;
        }
        if stream.parse::<Option<syn::Token![else]>>()?.is_some() {
            stream.parse::<syn::Block>()?;
        }
        return Ok(());
    }
    match stream.fork().parse::<syn::Item>() {
        Ok(syn::Item::Macro(_)) | Err(_) => syn::Expr::parse_with_earlier_boundary_rule(stream).map(drop),
        Ok(_) => stream.parse::<syn::Item>().map(drop),
    }
}
