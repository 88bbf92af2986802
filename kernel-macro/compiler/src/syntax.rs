//! Small readings of syn's trees that every phase needs.

use crate::error::Result;
use proc_macro2::{Span, TokenTree};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Expr, Token};

/// An identifier without its `r#`.
pub fn name_of(ident: &syn::Ident) -> String {
    // `format!` runs the standard library's optimised code, where `to_string` would be built unoptimised with us.
    let name = format!("{ident}");
    if let [b'r', b'#', ..] = name.as_bytes() { name[2..].to_owned() } else { name }
}

/// Whether a name starts with a capital, which is how device code tells constants and types from variables and modules.
pub fn is_capitalized(name: &str) -> bool {
    match name.as_bytes() {
        [b'a'..=b'z', ..] => false,
        _ => name.trim_start_matches('_').starts_with(char::is_uppercase),
    }
}

/// Which macro expansion a token comes from. Only `Debug` tells, in a format that a test pins.
///
/// Two variables are one if this is equal. If it is not, they are distinct, unless a procedural macro wrote one.
pub fn hygiene(span: Span) -> Option<String> {
    format!("{span:?}").strip_prefix('#')?.split(' ').next().map(str::to_owned)
}

/// Whether a token stands in the source as rustc reads it, and came out of no macro's definition.
pub fn is_written_directly(span: Span) -> bool {
    hygiene(span).is_some_and(|context| context == "0")
}

pub fn mentions(tokens: &impl ToTokens, test: &impl Fn(&TokenTree) -> bool) -> bool {
    tokens.to_token_stream().into_iter().any(|tree| match &tree {
        TokenTree::Group(group) => mentions(&group.stream(), test),
        other => test(other),
    })
}

pub fn mentions_word(tokens: &impl ToTokens, word: &str) -> bool {
    mentions(tokens, &|tree| matches!(tree, TokenTree::Ident(ident) if ident == word))
}

pub fn mentions_question_mark(tokens: &impl ToTokens) -> bool {
    mentions(tokens, &|tree| matches!(tree, TokenTree::Punct(punct) if punct.as_char() == '?'))
}

/// Whether a parameter is `?Sized`.
pub fn allows_unsized(generics: &syn::Generics) -> bool {
    !generics.params.is_empty() && (mentions_question_mark(generics) || mentions_question_mark(&generics.where_clause))
}

/// Removes `#[specialize]`, which rustc does not know.
pub fn remove_parameter_attributes(signature: &mut syn::Signature) {
    for input in &mut signature.inputs {
        if let syn::FnArg::Typed(parameter) = input {
            parameter.attrs.retain(|attribute| !attribute.path().is_ident("specialize"));
        }
    }
}

pub fn parameter_name(parameter: &syn::GenericParam) -> String {
    match parameter {
        syn::GenericParam::Type(parameter) => name_of(&parameter.ident),
        syn::GenericParam::Const(parameter) => name_of(&parameter.ident),
        syn::GenericParam::Lifetime(parameter) => parameter.lifetime.to_string(),
    }
}

/// Lists each `impl Trait` that it visits.
#[derive(Default)]
pub struct ImplTraits<'a>(pub Vec<&'a syn::TypeImplTrait>);

impl<'a> syn::visit::Visit<'a> for ImplTraits<'a> {
    fn visit_type_impl_trait(&mut self, ty: &'a syn::TypeImplTrait) {
        self.0.push(ty);
        syn::visit::visit_type_impl_trait(self, ty);
    }
}

pub fn anonymous_parameters(signature: &syn::Signature) -> Vec<&syn::TypeImplTrait> {
    let mut finder = ImplTraits::default();
    signature.inputs.iter().for_each(|input| syn::visit::Visit::visit_fn_arg(&mut finder, input));
    finder.0
}

pub fn member_name(member: &syn::Member) -> (String, Span) {
    match member {
        syn::Member::Named(ident) => (name_of(ident), ident.span()),
        syn::Member::Unnamed(index) => (index.index.to_string(), index.span),
    }
}

pub fn last_segment(path: &syn::Path) -> &syn::PathSegment {
    &path.segments[path.segments.len() - 1]
}

pub fn without_parentheses(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => without_parentheses(&inner.expr),
        Expr::Group(inner) => without_parentheses(&inner.expr),
        other => other,
    }
}

pub fn bare_type(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Paren(inner) => bare_type(&inner.elem),
        syn::Type::Group(inner) => bare_type(&inner.elem),
        other => other,
    }
}

/// The token that best stands for an expression. `Spanned` would print the whole of it, at every level.
pub fn span_of(expr: &Expr) -> Span {
    match expr {
        Expr::Array(expr) => expr.bracket_token.span.join(),
        Expr::Assign(expr) => expr.eq_token.span,
        Expr::Binary(expr) => span_of_operator(&expr.op),
        Expr::Block(expr) => expr.block.brace_token.span.open(),
        Expr::Break(expr) => expr.break_token.span,
        Expr::Call(expr) => span_of(&expr.func),
        Expr::Cast(expr) => expr.as_token.span,
        Expr::Closure(expr) => expr.inputs_begin.span,
        Expr::Field(expr) => member_name(&expr.member).1,
        Expr::ForLoop(expr) => expr.for_token.span,
        Expr::Group(expr) => span_of(&expr.expr),
        Expr::If(expr) => expr.if_token.span,
        Expr::Index(expr) => expr.bracket_token.span.join(),
        Expr::Let(expr) => expr.let_token.span,
        Expr::Lit(expr) => expr.lit.span(),
        Expr::Loop(expr) => expr.loop_token.span,
        Expr::Macro(expr) => last_segment(&expr.mac.path).ident.span(),
        Expr::Match(expr) => expr.match_token.span,
        Expr::MethodCall(expr) => expr.method.span(),
        Expr::Paren(expr) => expr.paren_token.span.join(),
        Expr::Path(expr) => last_segment(&expr.path).ident.span(),
        Expr::Range(expr) => syn::spanned::Spanned::span(&expr.limits),
        Expr::Reference(expr) => expr.and_token.span,
        Expr::Repeat(expr) => expr.bracket_token.span.join(),
        Expr::Return(expr) => expr.return_token.span,
        Expr::Struct(expr) => last_segment(&expr.path).ident.span(),
        Expr::Try(expr) => expr.question_token.span,
        Expr::Tuple(expr) => expr.paren_token.span.join(),
        Expr::Unary(expr) => syn::spanned::Spanned::span(&expr.op),
        Expr::Unsafe(expr) => expr.unsafe_token.span,
        Expr::While(expr) => expr.while_token.span,
        other => syn::spanned::Spanned::span(other),
    }
}

fn span_of_operator(operator: &syn::BinOp) -> Span {
    macro_rules! first_span {
        ($($variant:ident)*) => {
            match operator {
                $(syn::BinOp::$variant(token) => token.spans[0],)*
                other => syn::spanned::Spanned::span(other),
            }
        };
    }
    // The common ones are spared `Spanned`, which is slow: it turns the operator into tokens.
    first_span!(Add Sub Mul Div Rem And Or BitAnd BitOr Shl Shr Eq Ne Lt Le Gt Ge AddAssign)
}

/// The arguments of a macro that takes expressions, as `assert!` and `println!` do. For `matches!`, the
/// `match` that it stands for.
pub fn macro_arguments(mac: &syn::Macro) -> Result<Vec<Expr>> {
    if last_segment(&mac.path).ident == "matches" {
        return Ok(vec![expand_matches(mac)?]);
    }
    Ok(mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?.into_iter().collect())
}

fn expand_matches(mac: &syn::Macro) -> Result<Expr> {
    let span = last_segment(&mac.path).ident.span();
    let (value, arm) = mac.parse_body_with(|input: ParseStream| {
        let value: Expr = input.parse()?;
        input.parse::<Token![,]>()?;
        let mut arm: Vec<_> = input.parse::<proc_macro2::TokenStream>()?.into_iter().collect();
        arm.pop_if(|last| matches!(last, TokenTree::Punct(punct) if punct.as_char() == ','));
        Ok((value, arm))
    })?;
    Ok(syn::parse2(quote::quote_spanned!(span=> match (#value) { #(#arm)* => true, _ => false }))?)
}

/// The arguments of `#[kernel(..)]`.
#[derive(Default)]
pub struct KernelOptions {
    /// The workgroup's size along one, two or three axes.
    pub workgroup_size: Vec<Expr>,
    pub fast_math: bool,
    pub instances: Vec<syn::AngleBracketedGenericArguments>,
}

impl Parse for KernelOptions {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            let key: syn::Ident = input.parse()?;
            if key == "workgroup_size" && options.workgroup_size.is_empty() {
                input.parse::<Token![=]>()?;
                let size: Expr = input.parse()?;
                options.workgroup_size = match without_parentheses(&size) {
                    Expr::Array(sizes) if (1..=3).contains(&sizes.elems.len()) => sizes.elems.iter().cloned().collect(),
                    Expr::Array(_) | Expr::Tuple(_) => {
                        return Err(syn::Error::new(
                            span_of(&size),
                            "a workgroup size is `X`, `[X, Y]` or `[X, Y, Z]`",
                        ));
                    }
                    _ => vec![size],
                };
            } else if key == "fast_math" {
                options.fast_math = true;
            } else if key == "instances" {
                let list;
                syn::parenthesized!(list in input);
                options.instances.extend(Punctuated::<_, Token![,]>::parse_terminated(&list)?);
            } else {
                let message = "`#[kernel]` takes `workgroup_size = ..` once, `fast_math`, and for a generic kernel `instances(<..>, ..)`";
                return Err(syn::Error::new(key.span(), message));
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        if options.workgroup_size.is_empty() {
            return Err(syn::Error::new(
                input.span(),
                "a kernel needs its workgroup size, as in `#[kernel(workgroup_size = 64)]`",
            ));
        }
        Ok(options)
    }
}

/// The visibility and the name of an item that device code can name.
pub fn declaration(item: &syn::Item) -> Option<(&syn::Visibility, &syn::Ident)> {
    match item {
        syn::Item::Fn(item) => Some((&item.vis, &item.sig.ident)),
        syn::Item::Const(item) if item.ident != "_" => Some((&item.vis, &item.ident)),
        syn::Item::Static(item) => Some((&item.vis, &item.ident)),
        syn::Item::Struct(item) => Some((&item.vis, &item.ident)),
        syn::Item::Enum(item) => Some((&item.vis, &item.ident)),
        syn::Item::Type(item) => Some((&item.vis, &item.ident)),
        syn::Item::Trait(item) => Some((&item.vis, &item.ident)),
        _ => None,
    }
}
