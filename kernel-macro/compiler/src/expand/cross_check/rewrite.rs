//! Puts a cross-check's checks into a copy of a function's body.
//!
//! - Each literal without a suffix is wrapped in `is::<T, _>(..)`, which checks its type without steering it. Every other
//!   type follows from those and from signatures, and so does that of the literal in `x + 1` or `array[0]`.
//! - Each name in a refutable pattern becomes `name @ _`, which is an error if the name is a constant that we cannot see.
//! - A method call's receiver is first shown to the probes of [`members`](super::members), and so is what is indexed
//!   through a `Deref`.
//! - A function such as `u32::from` is compared with the primitive type's: see [`primitives`](super::primitives).
//! - Each item in the body gets checks of its own.

use super::{members, primitives};
use crate::collect::Linked;
use crate::error::{Error, Result};
use crate::items::{ItemId, ItemKind, Namespace, Resolved, ScopeId, Segment};
use crate::syntax::{is_capitalized, last_segment, mentions, name_of};
use crate::typed::Body;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;

/// The body of a function or a constant with its checks, unless it needs none, and the checks that go beside it.
pub fn checked_body(linked: &Linked, id: ItemId, core: &syn::Path) -> Result<(Option<syn::Block>, TokenStream)> {
    let (program, item) = (&linked.program, linked.program.item(id));
    let mut block = match &item.kind {
        ItemKind::Function(function) if let Some(block) = &function.body => block.clone(),
        ItemKind::Const { value: Some(value), .. } if !matches!(**value, syn::Expr::Lit(_)) => {
            syn::Block { brace_token: Default::default(), stmts: vec![syn::Stmt::Expr((**value).clone(), None)] }
        }
        _ => return Ok((None, TokenStream::new())),
    };
    let callee = crate::infer::for_any_arguments(program, id);
    let body = match crate::infer::body(program, &callee) {
        Ok(body) => body,
        // A kernel infers an item of a body just as this did, so none that uses it will compile.
        Err(_) if callee.arguments.is_empty() && program.is_in_block(id) => return Ok((None, TokenStream::new())),
        Err(errors) => {
            let limit = if callee.arguments.is_empty() { "where it is defined" } else { "from its bounds alone" };
            let message = format!(
                "device code cannot read `{}` {limit}, so rustc cannot confirm what it calls: {}",
                item.name, errors[0].message
            );
            return Err(Error::new(errors[0].span, message));
        }
    };
    let mut planner = Planner::new(linked, Some(&body), item.scope, core);
    match &item.kind {
        ItemKind::Const { value: Some(value), .. } => {
            planner.is_constant = true;
            planner.visit_expr(value);
        }
        _ => item.as_function().iter().flat_map(|function| &function.body).for_each(|block| planner.visit_block(block)),
    }
    // A workgroup's size may name the kernel's parameters, so its copy goes with the body's.
    let sizes = item.as_function().map_or(&[][..], |function| &function.workgroup_size);
    let sizes: Vec<_> = sizes.iter().filter(|size| !matches!(size, syn::Expr::Lit(_) | syn::Expr::Path(_))).collect();
    planner.is_constant = true;
    sizes.iter().for_each(|size| planner.visit_expr(size));
    let mut sizes: Vec<_> = sizes.into_iter().cloned().collect();
    let changed = planner.apply(|editor| {
        editor.visit_block_mut(&mut block);
        sizes.iter_mut().for_each(|size| editor.visit_expr_mut(size));
    })?;
    if !sizes.is_empty() {
        block.stmts = vec![syn::Stmt::Expr(syn::Expr::Verbatim(quote!(#(let _ = #sizes;)* #block)), None)];
    }
    // One import costs less than a long path at each literal.
    let import = syn::Stmt::Item(syn::Item::Verbatim(quote!(use #core::checks::is as __is;)));
    block.stmts.splice(..0, [import, diverge()]);
    Ok((changed.then_some(block), members::checks(linked, &body.choices, core)?))
}

/// The constant expressions that an item has outside its body, such as arrays' lengths, as a block with their checks.
/// `None` if they need none.
pub fn checked_constants(linked: &Linked, id: ItemId, core: &syn::Path) -> Result<Option<syn::Block>> {
    let (item, mut statements) = (linked.program.item(id), TokenStream::new());
    for constant in item.constant_expressions() {
        let (mut planner, mut copy) = (Planner::new(linked, None, item.scope, core), constant.clone());
        planner.is_constant = true;
        planner.visit_expr(constant);
        if planner.apply(|editor| editor.visit_expr_mut(&mut copy))? {
            statements.extend(quote!(let _ = #copy;));
        }
    }
    let statements = Some(statements).filter(|statements| !statements.is_empty());
    Ok(statements.map(|statements| {
        let statements = syn::Stmt::Expr(syn::Expr::Verbatim(quote!({ #statements })), None);
        syn::Block { brace_token: Default::default(), stmts: vec![diverge(), statements] }
    }))
}

/// rustc checks no borrows in the code after it. So a mistake in one is reported for the original alone, and the checks
/// may borrow as they like.
fn diverge() -> syn::Stmt {
    syn::Stmt::Expr(syn::Expr::Verbatim(quote!(loop {})), Some(Default::default()))
}

/// What to do to a literal, a path, a method call, an indexing, a macro or an item inside the body.
enum Edit {
    Keep,
    CheckType(&'static str),
    /// Checks that a path names a function of this primitive type.
    CheckOwner(&'static str),
    /// Statements that look at [`members::receiver`].
    Probe(TokenStream),
    ReplaceArguments(TokenStream),
    ReplaceBody(Box<syn::Block>),
    /// Puts checks beside an item, which stays in the copy unless it would conflict with the original.
    AddChecks {
        checks: TokenStream,
        keeps_item: bool,
    },
}

/// Plans the edits on the original, by whose addresses inference noted its choices. [`Editor`] meets the same syntax
/// in the same order in the copy.
struct Planner<'a> {
    linked: &'a Linked,
    /// `None` for a constant in a type, which is inferred apart from any body.
    body: Option<&'a Body>,
    scope: ScopeId,
    core: &'a syn::Path,
    edits: Vec<Edit>,
    /// The names in capitals that patterns were taken to declare.
    capital_variables: Vec<String>,
    /// Whether this is a constant expression, which calls no method of a trait, and where literals stay as they are.
    is_constant: bool,
    /// Why an item in the body cannot be checked.
    error: Option<Error>,
}

impl<'a> Planner<'a> {
    fn new(linked: &'a Linked, body: Option<&'a Body>, scope: ScopeId, core: &'a syn::Path) -> Self {
        Self {
            linked,
            body,
            scope,
            core,
            edits: Vec::new(),
            capital_variables: Vec::new(),
            is_constant: false,
            error: None,
        }
    }

    /// Makes the planned edits in the copy, and says whether anything changed.
    fn apply(self, visit_copy: impl FnOnce(&mut Editor)) -> Result<bool> {
        let mut editor = Editor {
            edits: self.edits.into_iter(),
            capital_variables: self.capital_variables,
            is_refutable: false,
            changed: false,
        };
        visit_copy(&mut editor);
        self.error.map_or(Ok(editor.changed), Err)
    }

    fn literal(&self, literal: &syn::ExprLit) -> Option<Edit> {
        let body = self.body.filter(|_| !self.is_constant)?;
        let literals = &body.choices.literals;
        let (_, ty) =
            literals[literals.binary_search_by_key(&std::ptr::from_ref(literal), |&(syntax, _)| syntax).ok()?];
        body.types[ty].primitive_name().map(Edit::CheckType)
    }

    fn indexing(&self, index: &syn::ExprIndex) -> Option<Edit> {
        let (_, steps) = self.body?.choices.indexings.iter().find(|(syntax, _)| std::ptr::eq(*syntax, index))?;
        Some(Edit::Probe(members::index_probes(steps, index.bracket_token.span.join(), self.core)))
    }

    fn method_call(&self, call: &syn::ExprMethodCall) -> Option<Edit> {
        let choices = &self.body.filter(|_| !self.is_constant)?.choices;
        let lookup = choices.lookups.iter().find(|lookup| std::ptr::eq(lookup.syntax, call))?;
        Some(Edit::Probe(members::probes(&self.linked.program, lookup, call, self.core)))
    }

    fn macro_call(&self, mac: &syn::Macro) -> Result<Edit> {
        let Ok(arguments) = self.linked.program.macro_arguments(mac) else { return Ok(Edit::Keep) };
        let mut planner =
            Self { is_constant: self.is_constant, ..Self::new(self.linked, self.body, self.scope, self.core) };
        let mut copy = arguments.to_vec();
        arguments.iter().for_each(|argument| planner.visit_expr(argument));
        let changed = planner.apply(|editor| copy.iter_mut().for_each(|argument| editor.visit_expr_mut(argument)))?;
        // The one argument of `matches!` is the `match` that it stands for.
        let subject = (last_segment(&mac.path).ident == "matches").then(|| quote!((), () if));
        Ok(if changed { Edit::ReplaceArguments(quote!(#subject #(#copy),*)) } else { Edit::Keep })
    }

    /// Plans the checks of an item in the body. `id` is the item that `syntax` declares.
    fn inner_item(&self, syntax: &syn::Item, id: ItemId) -> Result<Edit> {
        let (linked, program) = (self.linked, &self.linked.program);
        // A copy beside the function would double in size with each function around it.
        if matches!(syntax, syn::Item::Fn(function) if function.sig.constness.is_none()) {
            let (block, beside) = super::body_and_types(linked, id, self.core)?;
            return Ok(
                match block.or_else(|| program.item(id).as_function()?.body.clone().filter(|_| !beside.is_empty())) {
                    Some(block) => Edit::ReplaceBody(Box::new(syn::parse_quote!({ #beside #block }))),
                    None => Edit::Keep,
                },
            );
        }
        let mut checks = TokenStream::new();
        for id in program.items_in(self.scope).into_iter().filter(|&own| own == id || program.parent(own) == Some(id)) {
            let check = super::cross_check(linked, id, self.core)?;
            checks.extend((!check.is_empty()).then(|| quote!(const _: () = { #check };)));
        }
        // The copy has types and traits of its own. An `impl` that names none of those would repeat the original.
        let is_local = |tree: &TokenTree| matches!(tree, TokenTree::Ident(name) if program.is_declared_in_block(self.scope, &name_of(name)));
        let keeps_item = match syntax {
            syn::Item::Impl(block) => {
                mentions(&block.self_ty, &is_local) || block.trait_.iter().any(|(path, _)| mentions(path, &is_local))
            }
            _ => true,
        };
        Ok(Edit::AddChecks { checks, keeps_item })
    }

    fn plan(&mut self, edit: Result<Edit>) {
        let edit = edit.unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            Edit::Keep
        });
        self.edits.push(edit);
    }
}

impl Visit<'_> for Planner<'_> {
    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    fn visit_block(&mut self, block: &syn::Block) {
        let outer = self.scope;
        self.scope = self.linked.program.block_scope(outer, block).unwrap_or(outer);
        let program = &self.linked.program;
        let mut declared = if self.scope == outer { Vec::new() } else { program.items_in(self.scope) };
        declared.retain(|&id| program.parent(id).is_none());
        let mut declared = declared.into_iter();
        for statement in &block.stmts {
            match statement {
                syn::Stmt::Item(syn::Item::Use(_)) => self.edits.push(Edit::Keep),
                syn::Stmt::Item(item) => {
                    self.plan(declared.next().map_or(Ok(Edit::Keep), |id| self.inner_item(item, id)))
                }
                other => self.visit_stmt(other),
            }
        }
        self.scope = outer;
    }

    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        let path = [Segment::new(&binding.ident)];
        if path[0].is_capitalized()
            && matches!(
                self.linked.program.resolve(self.scope, &path, Namespace::Value),
                Resolved::Nothing | Resolved::Outside(_)
            )
        {
            self.capital_variables.push(path[0].name.clone());
        }
        syn::visit::visit_pat_ident(self, binding);
    }

    fn visit_macro(&mut self, mac: &syn::Macro) {
        self.plan(self.macro_call(mac));
    }

    fn visit_expr(&mut self, expr: &syn::Expr) {
        let outer = self.is_constant;
        match expr {
            syn::Expr::Const(_) => self.is_constant = true,
            syn::Expr::Lit(literal) => self.edits.push(self.literal(literal).unwrap_or(Edit::Keep)),
            syn::Expr::Path(path) => {
                let owner = primitives::owner_of_function(&self.linked.program, self.scope, path);
                self.edits.push(owner.map_or(Edit::Keep, Edit::CheckOwner));
            }
            syn::Expr::MethodCall(call) => self.edits.push(self.method_call(call).unwrap_or(Edit::Keep)),
            syn::Expr::Index(index) => self.edits.push(self.indexing(index).unwrap_or(Edit::Keep)),
            _ => {}
        }
        syn::visit::visit_expr(self, expr);
        self.is_constant = outer;
    }
}

struct Editor {
    edits: std::vec::IntoIter<Edit>,
    capital_variables: Vec<String>,
    is_refutable: bool,
    changed: bool,
}

impl Editor {
    fn next_edit(&mut self) -> Edit {
        let edit = self.edits.next().unwrap_or(Edit::Keep);
        self.changed |= match &edit {
            Edit::Keep => false,
            Edit::AddChecks { checks, .. } => !checks.is_empty(),
            _ => true,
        };
        edit
    }

    fn pattern(&mut self, pattern: &mut syn::Pat, is_refutable: bool) {
        let outer = std::mem::replace(&mut self.is_refutable, is_refutable);
        self.visit_pat_mut(pattern);
        self.is_refutable = outer;
    }
}

impl VisitMut for Editor {
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}

    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        match (self.next_edit(), &mut *item) {
            (Edit::ReplaceBody(block), syn::Item::Fn(function)) => function.block = block,
            (Edit::AddChecks { checks, keeps_item }, _) => {
                let kept = keeps_item.then_some(&*item);
                *item = syn::Item::Verbatim(quote!(#kept #checks));
            }
            _ => {}
        }
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        if let Edit::ReplaceArguments(arguments) = self.next_edit() {
            mac.tokens = arguments;
            // A user's own `matches!` would reject these arguments, and so hide the guard's clearer error.
            if last_segment(&mac.path).ident == "matches" {
                mac.path = syn::parse_quote!(::core::matches);
            }
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let edit = match expr {
            syn::Expr::Lit(_) | syn::Expr::Path(_) | syn::Expr::MethodCall(_) | syn::Expr::Index(_) => self.next_edit(),
            _ => Edit::Keep,
        };
        syn::visit_mut::visit_expr_mut(self, expr);
        match (edit, &mut *expr) {
            (Edit::CheckType(ty), syn::Expr::Lit(literal)) => {
                let ty = syn::Ident::new(ty, Span::call_site());
                let checked = quote_spanned!(literal.lit.span()=> __is::<#ty, _>(#literal));
                *expr = syn::Expr::Verbatim(checked);
            }
            (Edit::CheckOwner(primitive), syn::Expr::Path(path)) => {
                *expr = syn::Expr::Verbatim(primitives::same_function(primitive, path));
            }
            (
                Edit::Probe(probes),
                syn::Expr::MethodCall(syn::ExprMethodCall { receiver, .. })
                | syn::Expr::Index(syn::ExprIndex { expr: receiver, .. }),
            ) => {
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

    // Each case may be refutable, though the whole is not.
    fn visit_pat_or_mut(&mut self, cases: &mut syn::PatOr) {
        cases.cases.iter_mut().for_each(|case| self.pattern(case, true));
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        self.visit_pat_mut(&mut field.pat);
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        syn::visit_mut::visit_pat_ident_mut(self, binding);
        let is_variable = |name: String| !is_capitalized(&name) || self.capital_variables.contains(&name);
        if self.is_refutable && binding.subpat.is_none() && is_variable(name_of(&binding.ident)) {
            binding.subpat = Some((<syn::Token![@]>::default(), Box::new(syn::Pat::Verbatim(quote!(_)))));
            self.changed = true;
        }
    }
}
