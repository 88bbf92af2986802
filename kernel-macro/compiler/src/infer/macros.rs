//! The standard macros that kernels have: assertions, panics, printing and `matches!`.

use super::Inference;
use crate::error::{Result, invalid, refuse};
use crate::syntax::{last_segment, name_of, span_of, without_parentheses};
use crate::typed::{Callee, Condition, Expr, Format, FormatPiece, Kind, Operator, Statement};
use crate::types::Ty;
use proc_macro2::Span;

/// A part of a format string.
enum Written {
    Text(String),
    /// A pair of braces, with the argument's name and its format, which stand before and after the colon.
    Hole(String, String),
}

fn parse_format(format: &str) -> Option<Vec<Written>> {
    let (mut pieces, mut text, mut characters) = (Vec::new(), String::new(), format.chars().peekable());
    while let Some(character) = characters.next() {
        if !matches!(character, '{' | '}') || characters.next_if_eq(&character).is_some() {
            text.push(character);
            continue;
        }
        (character == '{').then_some(())?;
        let hole: String = characters.by_ref().take_while(|&character| character != '}').collect();
        let (name, spec) = hole.split_once(':').unwrap_or((&hole, ""));
        pieces.extend([
            Written::Text(std::mem::take(&mut text)),
            Written::Hole(name.trim().to_owned(), spec.trim_end().to_owned()),
        ]);
    }
    pieces.push(Written::Text(text));
    Some(pieces)
}

fn captured(name: &str, span: Span) -> Option<syn::Ident> {
    (name == "self" || syn::parse_str::<syn::Ident>(name).is_ok()).then(|| syn::Ident::new(name, span))
}

/// Whether this is one of the macros that kernels have, whose arguments are Rust as it stands.
pub fn takes_expressions(name: &str) -> bool {
    matches!(name.strip_prefix("debug_").unwrap_or(name), "assert" | "assert_eq" | "assert_ne")
        || matches!(name, "matches" | "panic" | "print" | "println" | "todo" | "unimplemented" | "unreachable")
}

/// The names that a format string takes from its surroundings.
pub fn captured_names(format: &syn::LitStr) -> Vec<syn::Ident> {
    let names = parse_format(&format.value()).into_iter().flatten().filter_map(|piece| match piece {
        Written::Hole(name, _) => captured(&name, format.span()),
        Written::Text(_) => None,
    });
    names.collect()
}

impl Format {
    fn text(text: &str) -> Self {
        Self { pieces: vec![FormatPiece::Text(text.to_owned())], arguments: Vec::new() }
    }

    fn then(mut self, other: Self) -> Self {
        self.pieces.extend(other.pieces.into_iter().map(|piece| match piece {
            FormatPiece::Argument { index, spec } => {
                FormatPiece::Argument { index: index + self.arguments.len(), spec }
            }
            text => text,
        }));
        self.arguments.extend(other.arguments);
        self
    }

    fn debug(value: Expr) -> Self {
        Self { pieces: vec![FormatPiece::Argument { index: 0, spec: "?".to_owned() }], arguments: vec![value] }
    }
}

impl Inference<'_> {
    pub fn macro_call(&mut self, mac: &syn::Macro) -> Result<Expr> {
        let ident = &last_segment(&mac.path).ident;
        let (name, span, program) = (&*name_of(ident), ident.span(), self.program);
        let arguments = || program.macro_arguments(mac);
        match name {
            "matches" => self.expr(&arguments()?[0], None),
            "assert" | "assert_eq" | "assert_ne" => self.assertion(name, &arguments()?, span),
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let assertion = self.assertion(&name["debug_".len()..], &arguments()?, span)?;
                let is_on =
                    self.add_callee(Callee { item: self.program.known("debug_assertions"), arguments: Vec::new() });
                let is_on = self.node(Kind::Call(is_on, Vec::new()), Ty::Bool, span);
                Ok(self.node(Kind::If(vec![Condition::Test(is_on)], Box::new(assertion), None), Ty::unit(), span))
            }
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let heading = match name {
                    "panic" => "explicit panic",
                    "unreachable" => "internal error: entered unreachable code",
                    "todo" => "not yet implemented",
                    _ => "not implemented",
                };
                let message = match self.format(&arguments()?)? {
                    Some(message) if name == "panic" => message,
                    Some(message) => Format::text(&format!("{heading}: ")).then(message),
                    None => Format::text(heading),
                };
                self.diverges = true;
                Ok(self.node(Kind::Assert(None, message), Ty::Never, span))
            }
            "print" | "println" => {
                let text = self.format(&arguments()?)?.unwrap_or_default();
                Ok(self.node(
                    Kind::Print(if name == "println" { text.then(Format::text("\n")) } else { text }),
                    Ty::unit(),
                    span,
                ))
            }
            "vec" | "format" => {
                refuse!(span, "a GPU has no heap, so kernels have no `{name}!`: use an array, `shared()` or a buffer")
            }
            "compile_error" => refuse!(span, "{}", mac.parse_body::<syn::LitStr>()?.value()),
            "eprint" | "eprintln" | "dbg" => refuse!(span, "kernels have one output: use `println!`"),
            _ => refuse!(
                span,
                "device code cannot see inside `{name}!`: define it in this function or in its `#[device] mod`, or use a `#[device] fn`"
            ),
        }
    }

    fn assertion(&mut self, name: &str, arguments: &[syn::Expr], span: Span) -> Result<Expr> {
        let (operator, symbol, left, right, message) = match (name, arguments) {
            ("assert", [condition, message @ ..]) => {
                let test = self.expr_as(condition, &Ty::Bool)?;
                let message = self
                    .format(message)?
                    .unwrap_or_else(|| Format::text(&format!("assertion failed: {}", source_of(condition))));
                return Ok(self.node(Kind::Assert(Some(Box::new(test)), message), Ty::unit(), span));
            }
            ("assert_eq", [left, right, message @ ..]) => (Operator::Eq, "==", left, right, message),
            ("assert_ne", [left, right, message @ ..]) => (Operator::Ne, "!=", left, right, message),
            _ => invalid!(span, "`{name}!` needs more arguments"),
        };
        let (mut statements, mut compared) = (Vec::new(), Vec::new());
        let mut shown = Format::default();
        for (operand, caption) in [(left, "\n  left: "), (right, "\n right: ")] {
            let operand = self.expr(operand, None)?;
            let (ty, operand) = (self.ty_of(&operand), self.borrow(operand, false));
            let (pattern, reference) = self.hidden_binding(self.ty_of(&operand), span);
            statements.push(Statement::Let { pattern, value: Some(operand), otherwise: None, racy: false });
            shown = shown.then(Format::text(caption)).then(Format::debug(self.local(self.locals.len() - 1, span)));
            compared.push(self.node(Kind::Deref(Box::new(reference)), ty, span));
        }
        let (right, left) = (compared.remove(1), compared.remove(0));
        let test = self.operation(operator, left, right, span)?;
        let reason = self.format(message)?.map(|message| Format::text(": ").then(message)).unwrap_or_default();
        let message = Format::text(&format!("assertion `left {symbol} right` failed")).then(reason).then(shown);
        let assertion = self.node(Kind::Assert(Some(Box::new(test)), message), Ty::unit(), span);
        Ok(self.node(Kind::Block(statements, Some(Box::new(assertion))), Ty::unit(), span))
    }

    /// Infers a format string and its arguments. `None` if there is no format string.
    fn format(&mut self, written: &[syn::Expr]) -> Result<Option<Format>> {
        let Some((template, written)) = written.split_first() else { return Ok(None) };
        let span = span_of(template);
        let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(template), .. }) = without_parentheses(template) else {
            refuse!(span, "in device code the format is a plain string literal")
        };
        let Some(pieces) = parse_format(&template.value()) else {
            invalid!(span, "this format string has an unmatched brace")
        };
        let (mut format, mut names) = (Format::default(), Vec::new());
        for argument in written {
            let (name, value) = match argument {
                syn::Expr::Assign(named) => (source_of(&named.left), &*named.right),
                value => (String::new(), value),
            };
            let value = self.expr(value, None)?;
            names.push(name);
            format.arguments.push(self.borrow(value, false));
        }
        let mut next = 0..;
        for piece in pieces {
            let (name, spec) = match piece {
                Written::Text(text) => {
                    format.pieces.push(FormatPiece::Text(text));
                    continue;
                }
                Written::Hole(name, spec) => (name, spec),
            };
            if spec.contains(".*") || spec.chars().skip(1).any(|character| character == '$') {
                refuse!(
                    span,
                    "in device code a width or a precision is a number in the format string, such as `{{:8.3}}`"
                );
            }
            let index = match if name.is_empty() {
                next.next()
            } else {
                name.parse().ok().or(names.iter().position(|known| *known == name))
            } {
                Some(index) if index < format.arguments.len() => index,
                _ => {
                    let Some(ident) = captured(&name, span) else {
                        invalid!(span, "this format string needs more arguments")
                    };
                    let value =
                        self.path(&syn::ExprPath { attrs: Vec::new(), qself: None, path: ident.into() }, false, span)?;
                    names.push(name);
                    format.arguments.push(self.borrow(value, false));
                    names.len() - 1
                }
            };
            format.pieces.push(FormatPiece::Argument { index, spec });
        }
        Ok(Some(format))
    }
}

/// An expression as it is written, near enough: spaces go only around binary operators and after commas.
fn source_of(expr: &syn::Expr) -> String {
    match expr {
        syn::Expr::Binary(syn::ExprBinary { left, op, right, .. }) => {
            format!("{} {} {}", source_of(left), quote::quote!(#op), source_of(right))
        }
        syn::Expr::Paren(inner) => format!("({})", source_of(&inner.expr)),
        syn::Expr::Unary(syn::ExprUnary { op, expr, .. }) => format!("{}{}", quote::quote!(#op), source_of(expr)),
        other => [
            (" .", "."),
            (". ", "."),
            (" (", "("),
            (" [", "["),
            (" ::", "::"),
            (":: ", "::"),
            (" ,", ","),
            (" !(", "!("),
        ]
        .iter()
        .fold(quote::quote!(#other).to_string(), |text, (spaced, tight)| text.replace(spaced, tight)),
    }
}
