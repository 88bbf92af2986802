//! Gives the variables and labels of each macro call names of their own.
//!
//! A name from a macro's definition means a variable of the same call, or else what it meant where the macro was
//! defined. We can make no tokens that rustc would read that way. So each name arrives with its calls as a suffix, and
//! leaves as one that means the same in plain Rust.

use super::tokens::CALL_SUFFIX;
use crate::error::{Error, Result};
use crate::syntax::{is_capitalized, last_segment, mentions, name_of};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use rustc_hash::FxHashMap;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};

/// The name of the macro call that stands where a macro was defined in a body.
pub const DEFINITION: &str = "__macro_definition";

/// `definition_of_call` has the number of each call's macro.
pub fn apply(mut item: syn::Item, definition_of_call: &[usize]) -> Result<TokenStream> {
    let mut resolver = Resolver { definition_of_call, ..Resolver::default() };
    resolver.visit_item_mut(&mut item);
    resolver.error.map_or_else(|| Ok(without_suffixes(item.into_token_stream())), Err)
}

/// A name as it was written.
fn plain(name: &Ident) -> Ident {
    match name_of(name).split_once(CALL_SUFFIX) {
        None => name.clone(),
        Some((text, _)) if super::tokens::is_identifier(&Ident::new(text, name.span())) => {
            Ident::new(text, name.span())
        }
        Some((text, _)) => Ident::new_raw(text, name.span()),
    }
}

/// Hygiene is lost on every name but those of variables and labels.
fn without_suffixes(tokens: TokenStream) -> TokenStream {
    let strip = |tree| match tree {
        TokenTree::Ident(name) => plain(&name).into(),
        TokenTree::Group(group) => {
            let mut copy = Group::new(group.delimiter(), without_suffixes(group.stream()));
            copy.set_span(group.span());
            copy.into()
        }
        other => other,
    };
    tokens.into_iter().map(strip).collect()
}

enum Entry {
    /// A variable or a label, by its name with the suffix. A label's starts with `'`.
    Name(String),
    /// A block's items and imports, which may hide a variable.
    Items(Vec<String>),
}

#[derive(Default)]
struct Resolver<'a> {
    definition_of_call: &'a [usize],
    /// What is in scope, innermost last.
    scope: Vec<Entry>,
    /// For each macro that is defined in a body, how much of the scope it sees.
    sights: FxHashMap<usize, usize>,
    is_refutable: bool,
    /// The names that were taken for variables in refutable patterns and renamed, since the last block began.
    doubtful: Vec<Ident>,
    error: Option<Error>,
}

/// The name that a variable or a label ends up with.
fn renamed(name: &Ident) -> Ident {
    let text = name_of(name);
    if text.contains(CALL_SUFFIX) {
        Ident::new(&text.replace(CALL_SUFFIX, "_of_macro_"), name.span())
    } else {
        name.clone()
    }
}

impl Resolver<'_> {
    fn position(&self, name: &str, limit: usize) -> Option<usize> {
        self.scope[..limit].iter().rposition(|entry| matches!(entry, Entry::Name(known) if known == name))
    }

    /// Renames the use of a variable, or with the prefix `'` of a label.
    fn resolve(&mut self, name: &mut Ident, prefix: &str) {
        let (mut text, mut limit) = (format!("{prefix}{}", name_of(name)), self.scope.len());
        if !text.contains(CALL_SUFFIX) {
            return;
        }
        let mut found = self.position(&text, limit);
        while let (None, Some((earlier, call))) = (found, text.rsplit_once(CALL_SUFFIX)) {
            let definition = call.parse().ok().and_then(|call: usize| self.definition_of_call.get(call));
            limit = limit.min(definition.and_then(|definition| self.sights.get(definition)).map_or(0, |&sight| sight));
            text.truncate(earlier.len());
            found = self.position(&text, limit);
        }
        let written = plain(name);
        let is_renamed = text.contains(CALL_SUFFIX);
        let may_hide = |entry: &Entry| matches!(entry, Entry::Items(names) if names.iter().any(|item| item == "*" || written == item));
        // The new name would miss an item that hides the variable, or would find a variable that the macro cannot see.
        let is_misread = self.position(&text, self.scope.len()) != found
            || (is_renamed && prefix.is_empty() && found.is_some_and(|found| self.scope[found..].iter().any(may_hide)));
        if is_misread {
            let message = format!(
                "device code cannot keep this macro's `{written}` apart from the one at its call: rename one of them"
            );
            self.error.get_or_insert(Error::new(name.span(), message));
        }
        *name = if is_renamed { renamed(&Ident::new(&text[prefix.len()..], name.span())) } else { written };
    }

    fn declare(&mut self, name: &mut Ident, prefix: &str) {
        self.scope.push(Entry::Name(format!("{prefix}{}", name_of(name))));
        *name = renamed(name);
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let outer = self.scope.len();
        inside(self);
        self.scope.truncate(outer);
    }

    fn pattern(&mut self, pattern: &mut syn::Pat, is_refutable: bool) {
        let outer = std::mem::replace(&mut self.is_refutable, is_refutable);
        self.visit_pat_mut(pattern);
        self.is_refutable = outer;
    }

    /// Statements that use the doubtful names in patterns, where the cross-check will confirm that they are no constants.
    fn take_doubtful(&mut self, outer: Vec<Ident>) -> Option<syn::Stmt> {
        let names = std::mem::replace(&mut self.doubtful, outer);
        (!names.is_empty()).then(|| syn::parse_quote!({ #(match () { #names => {} })* };))
    }
}

impl VisitMut for Resolver<'_> {
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}

    // An item sees no variable around it.
    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        let outer = (std::mem::take(&mut self.scope), std::mem::take(&mut self.sights));
        visit_mut::visit_item_mut(self, item);
        (self.scope, self.sights) = outer;
    }

    fn visit_impl_item_mut(&mut self, member: &mut syn::ImplItem) {
        self.scoped(|this| visit_mut::visit_impl_item_mut(this, member));
    }

    fn visit_trait_item_mut(&mut self, member: &mut syn::TraitItem) {
        self.scoped(|this| visit_mut::visit_trait_item_mut(this, member));
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let names = std::cell::RefCell::new(Vec::new());
        let note = |tree: &TokenTree| {
            names.borrow_mut().push(if let TokenTree::Ident(name) = tree {
                plain(name).to_string()
            } else {
                tree.to_string()
            });
            false
        };
        for statement in &block.stmts {
            match statement {
                syn::Stmt::Item(syn::Item::Use(import)) => mentions(&import.tree, &note),
                syn::Stmt::Item(syn::Item::Fn(function)) => mentions(&function.sig.ident, &note),
                syn::Stmt::Item(
                    syn::Item::Const(syn::ItemConst { ident, .. })
                    | syn::Item::Static(syn::ItemStatic { ident, .. })
                    | syn::Item::Struct(syn::ItemStruct { ident, .. }),
                ) => mentions(ident, &note),
                _ => false,
            };
        }
        let doubtful = std::mem::take(&mut self.doubtful);
        self.scoped(|this| {
            this.scope.push(Entry::Items(names.take()));
            block.stmts.retain_mut(|statement| match statement {
                syn::Stmt::Macro(call) if call.mac.path.is_ident(DEFINITION) => {
                    let number = call.mac.parse_body::<syn::LitInt>().and_then(|number| number.base10_parse());
                    this.sights.extend(number.ok().map(|number: usize| (number, this.scope.len())));
                    false
                }
                _ => {
                    this.visit_stmt_mut(statement);
                    true
                }
            });
        });
        block.stmts.splice(..0, self.take_doubtful(doubtful));
    }

    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let is_outermost = self.scope.is_empty();
        match expr {
            syn::Expr::Path(path) if path.qself.is_none() && path.path.get_ident().is_some() => {
                self.resolve(&mut path.path.segments[0].ident, "");
            }
            // A constant's value may have patterns and no block around them.
            _ if is_outermost => {
                let doubtful = std::mem::take(&mut self.doubtful);
                self.scoped(|this| {
                    this.scope.push(Entry::Items(Vec::new()));
                    this.visit_expr_mut(expr);
                });
                if let Some(statement) = self.take_doubtful(doubtful) {
                    *expr = syn::parse_quote!({ #statement #expr });
                }
            }
            syn::Expr::Block(_) | syn::Expr::Closure(_) | syn::Expr::Loop(_) | syn::Expr::While(_) => {
                let outer = std::mem::take(&mut self.is_refutable);
                self.scoped(|this| visit_mut::visit_expr_mut(this, expr));
                self.is_refutable = outer;
            }
            syn::Expr::If(branch) => {
                self.scoped(|this| {
                    this.visit_expr_mut(&mut branch.cond);
                    this.visit_block_mut(&mut branch.then_branch);
                });
                branch.else_branch.iter_mut().for_each(|(_, reject)| self.visit_expr_mut(reject));
            }
            syn::Expr::ForLoop(for_loop) => {
                self.visit_expr_mut(&mut for_loop.expr);
                self.scoped(|this| {
                    for_loop.label.iter_mut().for_each(|label| this.visit_label_mut(label));
                    this.pattern(&mut for_loop.pat, false);
                    this.visit_block_mut(&mut for_loop.body);
                });
            }
            syn::Expr::Let(test) => {
                self.visit_expr_mut(&mut test.expr);
                self.pattern(&mut test.pat, true);
            }
            syn::Expr::Break(syn::ExprBreak { label: Some(label), .. })
            | syn::Expr::Continue(syn::ExprContinue { label: Some(label), .. }) => {
                self.resolve(&mut label.ident, "'");
                visit_mut::visit_expr_mut(self, expr);
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_label_mut(&mut self, label: &mut syn::Label) {
        self.declare(&mut label.name.ident, "'");
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
        self.pattern(&mut local.pat, local.init.as_ref().is_some_and(|init| init.diverge.is_some()));
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|this| {
            this.pattern(&mut arm.pat, true);
            this.visit_expr_mut(&mut arm.body);
        });
    }

    fn visit_pat_or_mut(&mut self, cases: &mut syn::PatOr) {
        cases.cases.iter_mut().for_each(|case| self.pattern(case, true));
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        let is_lone = binding.by_ref.is_none() && binding.mutability.is_none() && binding.subpat.is_none();
        let (name, may_be_item) = (name_of(&binding.ident), is_lone && self.is_refutable);
        if !(may_be_item && is_capitalized(&name)) {
            self.doubtful.extend((may_be_item && name.contains(CALL_SUFFIX)).then(|| plain(&binding.ident)));
            self.declare(&mut binding.ident, "");
        }
        visit_mut::visit_pat_ident_mut(self, binding);
    }

    // A field keeps its name though its variable does not.
    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_pat_mut(self, field);
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_value_mut(self, field);
    }

    // Inference reports arguments that do not parse.
    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        if last_segment(&mac.path).ident == "matches" {
            let parse = |input: ParseStream| {
                let (value, _): (syn::Expr, syn::Token![,]) = (input.parse()?, input.parse()?);
                let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
                let guard =
                    input.parse::<Option<syn::Token![if]>>()?.map(|_| input.parse::<syn::Expr>()).transpose()?;
                input.parse::<Option<syn::Token![,]>>().map(|_| (value, pattern, guard))
            };
            let Ok((mut value, mut pattern, mut guard)) = mac.parse_body_with(parse) else { return };
            self.visit_expr_mut(&mut value);
            self.scoped(|this| {
                this.pattern(&mut pattern, true);
                guard.iter_mut().for_each(|guard| this.visit_expr_mut(guard));
            });
            let guard = guard.iter();
            mac.tokens = quote!(#value, #pattern #(if #guard)*);
        } else if let Ok(mut arguments) = mac.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated)
        {
            for (i, argument) in arguments.iter_mut().enumerate() {
                match argument {
                    syn::Expr::Assign(named) if i > 0 => self.visit_expr_mut(&mut named.right),
                    other => self.visit_expr_mut(other),
                }
            }
            mac.tokens = arguments.into_token_stream();
        }
    }
}
