//! Puts a cross-check's checks into a copy of a function's body.
//!
//! - Each literal without a suffix is wrapped in `is::<T, _>(..)`, which checks its type without steering it. Every other
//!   type follows from those and from signatures.
//! - Each name in a refutable pattern becomes `name @ _`, which is an error if the name is a constant that we cannot see.
//! - A method call's receiver is first shown to the probes of [`members`](super::members).

use super::members;
use crate::collect::Linked;
use crate::items::{ItemId, ScopeId};
use crate::syntax::{is_capitalized, last_segment, name_of};
use crate::typed::Body;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;

/// The body with its checks, and the items that go beside it. `None` if there is nothing to check.
pub fn checked_body(linked: &Linked, id: ItemId, core: &syn::Path) -> Option<(syn::Block, TokenStream)> {
    let item = linked.program.item(id);
    let mut block = item.as_function()?.body.clone()?;
    // A generic function that cannot be inferred without its arguments still has patterns to check.
    let body = crate::infer::body(&linked.program, &crate::infer::for_any_arguments(&linked.program, id)).ok();
    let mut planner = Planner::new(linked, body.as_deref(), item.scope, core);
    planner.visit_block(item.as_function()?.body.as_ref()?);
    let changed = planner.apply(|editor| editor.visit_block_mut(&mut block));
    block.stmts.insert(0, diverge());
    let beside = body.map(|body| members::checks(linked, &body.choices, core)).unwrap_or_default();
    (changed || !beside.is_empty()).then_some((block, beside))
}

/// rustc checks no borrows in the code after it. So a mistake in one is reported for the original alone, and the checks
/// may borrow as they like.
fn diverge() -> syn::Stmt {
    syn::Stmt::Expr(syn::Expr::Verbatim(quote!(loop {})), Some(Default::default()))
}

/// What to do to a literal, a method call, a macro or a function inside the body.
enum Edit {
    Keep,
    CheckType(&'static str),
    /// Statements that look at [`members::receiver`].
    Probe(TokenStream),
    ReplaceArguments(TokenStream),
    ReplaceBody(Box<syn::Block>),
}

/// Plans the edits on the original, by whose addresses inference noted its choices. [`Editor`] meets the same syntax
/// in the same order in the copy.
struct Planner<'a> {
    linked: &'a Linked,
    body: Option<&'a Body>,
    scope: ScopeId,
    core: &'a syn::Path,
    edits: Vec<Edit>,
    /// A call in `&[1, 2]` would keep it from being a constant.
    may_be_constant: bool,
}

impl<'a> Planner<'a> {
    fn new(linked: &'a Linked, body: Option<&'a Body>, scope: ScopeId, core: &'a syn::Path) -> Self {
        Self { linked, body, scope, core, edits: Vec::new(), may_be_constant: false }
    }

    /// Says whether anything changed.
    fn apply(self, visit_copy: impl FnOnce(&mut Editor)) -> bool {
        let mut editor = Editor { edits: self.edits.into_iter(), core: self.core, is_refutable: false, changed: false };
        visit_copy(&mut editor);
        editor.changed
    }

    fn literal(&self, literal: &syn::ExprLit) -> Option<Edit> {
        let body = self.body.filter(|_| !self.may_be_constant)?;
        let &(_, ty) = body.choices.literals.iter().find(|(syntax, _)| std::ptr::eq(*syntax, literal))?;
        body.types[ty].primitive_name().map(Edit::CheckType)
    }

    fn method_call(&self, call: &syn::ExprMethodCall) -> Option<Edit> {
        let lookup = self.body?.choices.lookups.iter().find(|lookup| std::ptr::eq(lookup.syntax, call))?;
        Some(Edit::Probe(members::probes(&self.linked.program, lookup, call, self.core)))
    }

    fn macro_call(&self, mac: &syn::Macro) -> Option<Edit> {
        let arguments = self.linked.program.macro_arguments(mac).ok()?;
        let (mut planner, mut copy) = (Planner::new(self.linked, self.body, self.scope, self.core), arguments.to_vec());
        arguments.iter().for_each(|argument| planner.visit_expr(argument));
        let changed = planner.apply(|editor| copy.iter_mut().for_each(|argument| editor.visit_expr_mut(argument)));
        // The one argument of `matches!` is the `match` that it stands for.
        let subject = (last_segment(&mac.path).ident == "matches").then(|| quote!((), () if));
        changed.then(|| Edit::ReplaceArguments(quote!(#subject #(#copy),*)))
    }

    fn inner_function(&self, function: &syn::ItemFn) -> Option<Edit> {
        let id = self.linked.program.declared(self.scope, &name_of(&function.sig.ident))?;
        let (block, beside) = checked_body(self.linked, id, self.core).filter(|_| function.sig.constness.is_none())?;
        Some(Edit::ReplaceBody(Box::new(syn::parse_quote!({ #beside #block }))))
    }
}

impl Visit<'_> for Planner<'_> {
    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    fn visit_block(&mut self, block: &syn::Block) {
        let outer = self.scope;
        self.scope = self.linked.program.block_scope(outer, block).unwrap_or(outer);
        syn::visit::visit_block(self, block);
        self.scope = outer;
    }

    fn visit_item(&mut self, item: &syn::Item) {
        if let syn::Item::Fn(function) = item {
            self.edits.push(self.inner_function(function).unwrap_or(Edit::Keep));
        }
    }

    fn visit_macro(&mut self, mac: &syn::Macro) {
        self.edits.push(self.macro_call(mac).unwrap_or(Edit::Keep));
    }

    fn visit_expr(&mut self, expr: &syn::Expr) {
        let outer = self.may_be_constant;
        match expr {
            syn::Expr::Const(_) => return,
            syn::Expr::Lit(literal) => self.edits.push(self.literal(literal).unwrap_or(Edit::Keep)),
            syn::Expr::MethodCall(call) => self.edits.push(self.method_call(call).unwrap_or(Edit::Keep)),
            syn::Expr::Reference(_) => self.may_be_constant = true,
            _ => {}
        }
        syn::visit::visit_expr(self, expr);
        self.may_be_constant = outer;
    }
}

struct Editor<'a> {
    edits: std::vec::IntoIter<Edit>,
    core: &'a syn::Path,
    is_refutable: bool,
    changed: bool,
}

impl Editor<'_> {
    fn next_edit(&mut self) -> Edit {
        let edit = self.edits.next().unwrap_or(Edit::Keep);
        self.changed |= !matches!(edit, Edit::Keep);
        edit
    }

    fn pattern(&mut self, pattern: &mut syn::Pat, is_refutable: bool) {
        let outer = std::mem::replace(&mut self.is_refutable, is_refutable);
        self.visit_pat_mut(pattern);
        self.is_refutable = outer;
    }
}

impl VisitMut for Editor<'_> {
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}

    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        if let syn::Item::Fn(function) = item
            && let Edit::ReplaceBody(block) = self.next_edit()
        {
            function.block = block;
        }
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        if let Edit::ReplaceArguments(arguments) = self.next_edit() {
            mac.tokens = arguments;
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let edit = match expr {
            syn::Expr::Const(_) => return,
            syn::Expr::Lit(_) | syn::Expr::MethodCall(_) => self.next_edit(),
            _ => Edit::Keep,
        };
        syn::visit_mut::visit_expr_mut(self, expr);
        match (edit, &mut *expr) {
            (Edit::CheckType(ty), syn::Expr::Lit(literal)) => {
                let (core, ty) = (self.core, syn::Ident::new(ty, Span::call_site()));
                let checked = quote_spanned!(literal.lit.span()=> #core::__private::is::<#ty, _>(#literal));
                *expr = syn::Expr::Verbatim(checked);
            }
            (Edit::Probe(probes), syn::Expr::MethodCall(syn::ExprMethodCall { receiver, .. })) => {
                let name = members::receiver();
                **receiver = syn::Expr::Verbatim(quote!((*match &(#receiver) { #name => { #probes #name } })));
            }
            (_, syn::Expr::Closure(closure)) => {
                let (diverge, body) = (diverge(), &closure.body);
                let statements = vec![diverge, syn::Stmt::Expr((**body).clone(), None)];
                let block = syn::Block { brace_token: Default::default(), stmts: statements };
                *closure.body = syn::Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block });
            }
            _ => {}
        }
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.pattern(&mut arm.pat, true);
        self.visit_expr_mut(&mut arm.body);
    }

    fn visit_expr_let_mut(&mut self, test: &mut syn::ExprLet) {
        self.pattern(&mut test.pat, true);
        self.visit_expr_mut(&mut test.expr);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        local.attrs.retain(|attribute| !attribute.path().is_ident("racy"));
        self.pattern(&mut local.pat, local.init.as_ref().is_some_and(|init| init.diverge.is_some()));
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        self.visit_pat_mut(&mut field.pat);
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        syn::visit_mut::visit_pat_ident_mut(self, binding);
        if self.is_refutable && binding.subpat.is_none() && !is_capitalized(&name_of(&binding.ident)) {
            binding.subpat = Some((<syn::Token![@]>::default(), Box::new(syn::Pat::Verbatim(quote!(_)))));
            self.changed = true;
        }
    }
}
