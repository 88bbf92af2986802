//! A copy of a function that compiles only if rustc reads it as we did.
//!
//! Each literal without a suffix is wrapped in `is::<T, _>(..)`, which checks its type without steering it. Every
//! other type follows from those and from signatures. Each name in a refutable pattern becomes `name @ _`, which is an
//! error if the name is a constant that we cannot see.

use crate::forward::without_attribute;
use crate::items::{ItemId, ItemKind, Program};
use crate::typed::Body;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;

pub fn without_our_attributes(tokens: TokenStream) -> TokenStream {
    without_attribute(without_attribute(tokens, "specialize"), "racy")
}

pub fn witness(program: &Program, id: ItemId, body: &Body, core: &TokenStream) -> TokenStream {
    let item = program.item(id);
    let Some((function, block)) = item.as_function().and_then(|function| Some((function, function.body.as_ref()?)))
    else {
        return TokenStream::new();
    };
    let mut literals = Literals { body, found: Vec::new(), may_be_promoted: false };
    literals.visit_block(block);
    let mut rewriter = Rewriter { types: literals.found.into_iter(), core, is_refutable: false, changed: false };
    let mut block = block.clone();
    rewriter.visit_block_mut(&mut block);
    if !rewriter.changed {
        return TokenStream::new();
    }
    // rustc checks no borrows in unreachable code, so a mistake in one is reported for the original alone.
    block.stmts.insert(0, syn::parse_quote!(loop {};));
    let signature = syn::Signature {
        ident: format_ident!("__witness_of_{}", item.name),
        generics: item.generics.clone(),
        constness: None,
        ..function.signature.clone()
    };
    let mut copy = without_our_attributes(quote!(#signature #block));
    if let Some(parent) = item.parent.map(|parent| program.item(parent)) {
        // Only an inherent impl can be given another method.
        let ItemKind::Impl { trait_path: None, self_ty } = &parent.kind else { return TokenStream::new() };
        let (generics, _, bounds) = parent.generics.split_for_impl();
        copy = quote!(impl #generics #self_ty #bounds { #copy });
    }
    let allow = super::allow_everything();
    quote!(#allow const _: () = { #copy };)
}

/// The type to check for each literal, in the order that both visitors meet them.
struct Literals<'a> {
    body: &'a Body,
    found: Vec<Option<&'static str>>,
    /// A call in `&[1, 2]` would keep it from living for `'static`.
    may_be_promoted: bool,
}

impl Visit<'_> for Literals<'_> {
    fn visit_expr(&mut self, expr: &syn::Expr) {
        if let syn::Expr::Lit(literal) = expr {
            let known = self
                .body
                .literals
                .iter()
                .find(|(syntax, _)| std::ptr::eq(*syntax, literal))
                .filter(|_| !self.may_be_promoted);
            self.found.push(known.and_then(|&(_, ty)| self.body.types[ty].primitive_name()));
        }
        let outer = self.may_be_promoted;
        self.may_be_promoted |= matches!(expr, syn::Expr::Reference(_) | syn::Expr::Const(_));
        syn::visit::visit_expr(self, expr);
        self.may_be_promoted = outer;
    }
}

struct Rewriter<'a> {
    types: std::vec::IntoIter<Option<&'static str>>,
    core: &'a TokenStream,
    is_refutable: bool,
    changed: bool,
}

impl Rewriter<'_> {
    fn refutable(&mut self, pattern: &mut syn::Pat) {
        let outer = std::mem::replace(&mut self.is_refutable, true);
        self.visit_pat_mut(pattern);
        self.is_refutable = outer;
    }
}

impl VisitMut for Rewriter<'_> {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let syn::Expr::Lit(literal) = expr else { return syn::visit_mut::visit_expr_mut(self, expr) };
        if let Some(ty) = self.types.next().flatten() {
            let (core, ty) = (self.core, format_ident!("{ty}"));
            *expr = syn::Expr::Verbatim(
                quote_spanned!(literal.lit.span()=> #core::__private::is::<::core::primitive::#ty, _>(#literal)),
            );
            self.changed = true;
        }
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        arm.attrs.iter_mut().for_each(|attribute| self.visit_attribute_mut(attribute));
        self.refutable(&mut arm.pat);
        self.visit_expr_mut(&mut arm.body);
    }

    fn visit_expr_let_mut(&mut self, test: &mut syn::ExprLet) {
        self.refutable(&mut test.pat);
        self.visit_expr_mut(&mut test.expr);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        local.attrs.iter_mut().for_each(|attribute| self.visit_attribute_mut(attribute));
        if local.init.as_ref().is_some_and(|init| init.diverge.is_some()) {
            self.refutable(&mut local.pat)
        } else {
            self.visit_pat_mut(&mut local.pat)
        }
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        self.visit_pat_mut(&mut field.pat);
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        syn::visit_mut::visit_pat_ident_mut(self, binding);
        let is_lowercase =
            !crate::syntax::name_of(&binding.ident).trim_start_matches('_').starts_with(char::is_uppercase);
        if self.is_refutable && binding.subpat.is_none() && is_lowercase {
            binding.subpat = Some((<syn::Token![@]>::default(), Box::new(syn::Pat::Verbatim(quote!(_)))));
            self.changed = true;
        }
    }
}
