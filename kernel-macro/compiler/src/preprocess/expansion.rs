//! Walks an item's tokens, and replaces each condition with its value and each call of its own macros with the expansion.

use super::conditions::{Conditions, module_len, of_attribute, starts_test_module};
use super::hygiene::DEFINITION;
use super::matching::Rules;
use super::tokens::{Calls, Kind, Token, flatten, read, with_calls, write};
use crate::collect::MAX_NESTING;
use crate::error::{Result, refuse};
use crate::infer::{captured_names, takes_expressions};
use crate::syntax::name_of;
use proc_macro2::{Delimiter, Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use std::rc::Rc;

/// How deep macro calls may nest: rustc's default `recursion_limit`.
const MAX_CALL_DEPTH: usize = 128;
/// How many steps all the macros of an item may take, each of which reads or writes a token.
const FUEL: usize = 2_000_000;

/// What a pair of brackets holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Items,
    Statements,
    Other,
}

pub struct Expander<'a> {
    conditions: &'a mut Conditions,
    /// The macros in scope, innermost last, each with its number. Rules that we cannot read still hide others.
    macros: Vec<(String, usize, Option<Rc<Rules>>)>,
    definitions: usize,
    /// For each call, the number of its macro.
    pub definition_of_call: Vec<usize>,
    pub guards: TokenStream,
    fuel: usize,
    brackets: usize,
    calls: usize,
}

fn tokens_of(stream: TokenStream) -> Vec<Token> {
    read(stream, 0).unwrap_or_default()
}

impl<'a> Expander<'a> {
    pub fn new(conditions: &'a mut Conditions) -> Self {
        Self {
            conditions,
            macros: Vec::new(),
            definitions: 0,
            definition_of_call: Vec::new(),
            guards: TokenStream::new(),
            fuel: FUEL,
            brackets: 0,
            calls: 0,
        }
    }

    pub fn item(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
        self.walk(tokens, Context::Items)
    }

    fn walk(&mut self, mut tokens: &[Token], context: Context) -> Result<Vec<Token>> {
        // The item or the statement being written starts at `start`, and what follows its attributes at `bare`.
        let (mut output, mut start, mut bare, mut is_disabled) = (Vec::<Token>::new(), 0, 0, false);
        // A call with no semicolon gives the block's value if all that follows it expands to nothing.
        let mut end_of_value = None;
        while let [first, rest @ ..] = tokens {
            let Some(fuel) = self.fuel.checked_sub(1) else {
                refuse!(first.span(), "the macros of this item expand to too much code: use a loop or a function")
            };
            self.fuel = fuel;
            let (is_first, is_after_path) = (output.len() == bare, output.last().is_some_and(|last| last.is("::")));
            let mut is_end = first.is(";") || matches!(first, Token::Group(Delimiter::Brace, ..));
            tokens = match (first, rest) {
                _ if first.is("#") && starts_test_module(tokens) => {
                    output.truncate(start);
                    is_end = true;
                    &tokens[module_len(tokens)..]
                }
                (_, [Token::Group(Delimiter::Bracket, span, inside), rest @ ..]) if first.is("#") => {
                    let (attribute, holds) = self.attribute(&tokens[..1], *span, inside);
                    output.extend(attribute);
                    is_disabled |= !holds;
                    bare = if is_first { output.len() } else { bare };
                    tokens = rest;
                    continue;
                }
                (_, [bang, Token::Group(Delimiter::Bracket, span, inside), rest @ ..])
                    if first.is("#") && bang.is("!") =>
                {
                    output.extend(self.attribute(&tokens[..2], *span, inside).0);
                    is_end = true;
                    rest
                }
                (_, [bang, Token::Word(name, _), Token::Group(_, _, body), rest @ ..])
                    if first.is("macro_rules") && bang.is("!") =>
                {
                    output.truncate(start);
                    if !is_disabled {
                        output.extend(self.define(name, body, context));
                    }
                    is_end = true;
                    rest.split_first().filter(|(next, _)| next.is(";")).map_or(rest, |(_, rest)| rest)
                }
                (Token::Word(name, _), [bang, Token::Group(delimiter, span, input), rest @ ..])
                    if bang.is("!") && super::tokens::is_identifier(name) =>
                {
                    let text = name_of(name);
                    let own = self.macros.iter().rev().find(|(known, ..)| *known == text).filter(|_| !is_after_path);
                    let has_semicolon = rest.first().is_some_and(|next| next.is(";"));
                    let goes_on = rest.first().is_some_and(|next| next.is(".") || next.is("?"));
                    let is_whole = is_first
                        && context != Context::Other
                        && (has_semicolon || rest.is_empty() || (*delimiter == Delimiter::Brace && !goes_on));
                    match own.cloned() {
                        Some((_, definition, Some(rules))) if !is_disabled && is_whole => {
                            output.truncate(start);
                            output.extend(self.call(name, definition, &rules, input, context)?);
                            if context == Context::Statements && (has_semicolon || output.len() > start) {
                                output.push(Token::Operator(";".into(), *span));
                                end_of_value = (!has_semicolon).then_some(output.len());
                            }
                            is_end = true;
                            &rest[usize::from(has_semicolon)..]
                        }
                        Some(_) if is_disabled && is_whole => {
                            output.truncate(start);
                            is_end = true;
                            &rest[usize::from(has_semicolon)..]
                        }
                        Some((_, definition, Some(rules))) if !is_disabled => {
                            let expansion = self.call(name, definition, &rules, input, Context::Other)?;
                            output.push(Token::Fragment(Kind::Expr, expansion.into()));
                            rest
                        }
                        None if text == "cfg"
                            && let Some(holds) = self.conditions.holds(input) =>
                        {
                            self.condition(name, input, holds, &mut output);
                            rest
                        }
                        _ => {
                            let input =
                                if takes_expressions(&text) { self.arguments(&text, input)? } else { Vec::new() };
                            let name = Token::Word(name.clone(), Calls::new());
                            output.extend([name, bang.clone(), Token::Group(*delimiter, *span, input.into())]);
                            is_end = is_first && *delimiter == Delimiter::Brace;
                            rest
                        }
                    }
                }
                (Token::Group(delimiter, span, inside), _) => {
                    let has = |keyword| output[start..].iter().any(|token| token.is(keyword));
                    let inner = match delimiter {
                        Delimiter::Brace if !has("fn") && (has("impl") || has("mod") || has("trait")) => Context::Items,
                        Delimiter::Brace => Context::Statements,
                        _ => Context::Other,
                    };
                    let (macros, leaks_macros) = (self.macros.len(), has("mod") && has_macro_use(&output[start..bare]));
                    output.push(Token::Group(*delimiter, *span, self.inside(inside, inner, *span)?.into()));
                    self.macros.truncate(if leaks_macros && !is_disabled { self.macros.len() } else { macros });
                    rest
                }
                (Token::Fragment(Kind::Item | Kind::Stmt, _), _) if is_disabled => {
                    output.truncate(start);
                    is_end = true;
                    rest
                }
                (Token::Fragment(kind @ (Kind::Item | Kind::Stmt), inside), _) => {
                    output.extend(self.inside(inside, context, first.span())?);
                    if *kind == Kind::Stmt && !rest.is_empty() {
                        output.push(Token::Operator(";".into(), first.span()));
                    }
                    is_end = true;
                    rest
                }
                (Token::Fragment(kind, inside), _) => {
                    output.push(Token::Fragment(*kind, self.inside(inside, Context::Other, first.span())?.into()));
                    is_end = *kind == Kind::Block;
                    rest
                }
                _ => {
                    output.push(first.clone());
                    rest
                }
            };
            if is_end || first.is(",") {
                is_disabled = false;
            }
            if is_end {
                (start, bare) = (output.len(), output.len());
            }
        }
        if end_of_value == Some(output.len()) {
            output.pop();
        }
        Ok(output)
    }

    fn inside(&mut self, tokens: &[Token], context: Context, span: Span) -> Result<Vec<Token>> {
        // A fragment is a level too, so the limit is looser than `normalize`'s. It only protects the stack.
        if self.brackets >= 3 * MAX_NESTING {
            refuse!(span, "brackets nest more than {MAX_NESTING} deep here: move part of this to a function");
        }
        self.brackets += 1;
        let output = self.walk(tokens, context);
        self.brackets -= 1;
        output
    }

    /// An attribute as device code keeps it, and whether it leaves its syntax in. `marks` is `#` or `#!`.
    fn attribute(&mut self, marks: &[Token], span: Span, inside: &[Token]) -> (Vec<Token>, bool) {
        let (inside, holds) = match of_attribute(inside).and_then(|condition| self.conditions.holds(&condition)) {
            Some(true) => return (Vec::new(), true),
            Some(false) => (tokens_of(quote_spanned!(span=> cfg(false))), false),
            None => (flatten(inside), true),
        };
        ([marks, &[Token::Group(Delimiter::Bracket, span, inside.into())]].concat(), holds)
    }

    /// Writes the value of a `cfg!`, in place of any path before its name.
    fn condition(&mut self, name: &Ident, condition: &[Token], holds: bool, output: &mut Vec<Token>) {
        let mut path = Vec::new();
        while let Some(separator) = output.pop_if(|last| last.is("::")) {
            path.insert(0, separator);
            path.splice(
                ..0,
                output.pop_if(|last| matches!(last, Token::Word(word, _) if super::tokens::is_identifier(word))),
            );
        }
        let (path, condition) = (write(&flatten(&path)), write(&flatten(condition)));
        let message = "device code takes this for the standard `cfg!`, but it is another macro: write `core::cfg!`";
        let guard = crate::expand::assertion(&quote!((#path #name!(#condition) == #holds)), message, name.span());
        self.guards.extend(quote!({ #guard }));
        output.push(Token::Word(Ident::new(if holds { "true" } else { "false" }, name.span()), Calls::new()));
    }

    /// Brings a macro into scope. In a body, gives a statement that shows [`hygiene`](super::hygiene) where that was.
    fn define(&mut self, name: &Ident, body: &[Token], context: Context) -> Vec<Token> {
        let (number, marker) = (self.definitions, Ident::new(DEFINITION, name.span()));
        self.macros.push((name_of(name), number, Rules::new(body).map(Rc::new)));
        self.definitions += 1;
        if context == Context::Statements { tokens_of(quote!(#marker!(#number);)) } else { Vec::new() }
    }

    fn call(
        &mut self,
        name: &Ident,
        definition: usize,
        rules: &Rules,
        input: &[Token],
        context: Context,
    ) -> Result<Vec<Token>> {
        if self.calls >= MAX_CALL_DEPTH {
            refuse!(name.span(), "calls of `{name}!` nest more than {MAX_CALL_DEPTH} deep: use a loop or a repetition");
        }
        self.definition_of_call.push(definition);
        match rules.expand(name, input, self.definition_of_call.len() - 1, &mut self.fuel) {
            Ok(expansion) => {
                self.calls += 1;
                let output = self.walk(&expansion, context);
                self.calls -= 1;
                output
            }
            Err(error) if self.fuel == 0 => Err(error),
            // The call may be in code that is left out, or that no kernel reaches. Inference reports it otherwise.
            Err(error) => {
                let message = &error.message;
                Ok(tokens_of(quote_spanned!(error.span=> compile_error! { #message })))
            }
        }
    }

    /// The arguments of a standard macro. A variable that a macro's format string names is added as an argument, since
    /// only a token of its own can carry its hygiene.
    fn arguments(&mut self, name: &str, input: &[Token]) -> Result<Vec<Token>> {
        let mut arguments = self.inside(input, Context::Other, Span::call_site())?;
        let mut captures = Vec::new();
        for argument in arguments.split(|token| token.is(",")).filter(|_| name != "matches") {
            let mut argument = argument;
            while let [Token::Fragment(_, inside)] = argument {
                argument = inside;
            }
            if let [Token::Literal(literal, calls)] = argument
                && let syn::Lit::Str(format) = syn::Lit::new(literal.clone())
            {
                let names = captured_names(&format).into_iter().filter(|name| name != "self");
                captures.extend(names.map(|name| (with_calls(&name, calls), name)));
            }
        }
        for (variable, name) in captures {
            let is_given =
                |pair: &[Token]| matches!(&pair[0], Token::Word(given, _) if *given == name) && pair[1].is("=");
            if !arguments.windows(2).any(is_given) {
                arguments.pop_if(|last| last.is(","));
                arguments.extend(tokens_of(quote!(, #name = #variable)));
            }
        }
        Ok(arguments)
    }
}

fn has_macro_use(attributes: &[Token]) -> bool {
    attributes.iter().any(
        |token| matches!(token, Token::Group(_, _, inside) if inside.first().is_some_and(|name| name.is("macro_use"))),
    )
}
