//! Finds, by syntax alone, the paths by which a unit reaches outside itself.

use crate::error::{Error, Result};
use crate::infer::{captured_names, unresolved};
use crate::items::{Item, ItemKind, Namespace, Program, Resolved, ScopeId, Segment, segments_of};
use crate::syntax::{name_of, without_parentheses};
use syn::visit::{self, Visit};

#[derive(Default)]
pub struct Dependencies {
    /// Each path once, in the order of first use.
    pub outside: Vec<Vec<Segment>>,
    pub library: Vec<LibraryUse>,
}

/// A path that is taken to name an item of the built-in library.
pub struct LibraryUse {
    pub written: Vec<Segment>,
    pub path: &'static [&'static str],
}

/// Traits that bounds often name, and that have nothing which a kernel could call.
const HOST_TRAITS: [&str; 15] = [
    "Fn",
    "FnMut",
    "FnOnce",
    "Pod",
    "Zeroable",
    "NoUninit",
    "AnyBitPattern",
    "Debug",
    "Display",
    "Hash",
    "Unpin",
    "Any",
    "Parameter",
    "Stored",
    "Instance",
];
const HEAP_TYPES: [&str; 11] =
    ["Vec", "String", "Box", "Rc", "Arc", "VecDeque", "HashMap", "HashSet", "BTreeMap", "BTreeSet", "BinaryHeap"];

struct Finder<'p> {
    program: &'p Program,
    scope: ScopeId,
    /// Variables and generic parameters in scope.
    variables: Vec<String>,
    generics: Vec<String>,
    found: Dependencies,
    error: Option<Error>,
}

impl Dependencies {
    pub fn of(program: &Program, scope: ScopeId) -> Result<Self> {
        Finder::run(program, scope, Finder::items)
    }

    /// Those of a unit that declares nothing, and writes these paths.
    pub fn among(paths: &[Vec<Segment>]) -> Result<Self> {
        let program = Program::new();
        let scope = program.add_scope(None, Vec::new())?;
        Finder::run(&program, scope, |finder| paths.iter().for_each(|path| finder.path(path, Namespace::Value)))
    }
}

impl<'p> Finder<'p> {
    fn run(program: &'p Program, scope: ScopeId, search: impl FnOnce(&mut Self)) -> Result<Dependencies> {
        let found = Dependencies::default();
        let mut finder = Self { program, scope, variables: Vec::new(), generics: Vec::new(), found, error: None };
        search(&mut finder);
        finder.error.map_or(Ok(finder.found), Err)
    }

    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    fn items(&mut self) {
        for id in self.program.items_in(self.scope) {
            let item = self.program.item(id);
            let parent = item.parent.map(|parent| self.program.item(parent));
            let generics =
                parent.iter().chain([&item]).flat_map(|owner| &owner.parameter_names).map(|name| name.to_string());
            let outer = (
                std::mem::replace(&mut self.generics, generics.chain(["Self".to_owned()]).collect()),
                std::mem::take(&mut self.variables),
            );
            self.item(&item);
            (self.generics, self.variables) = outer;
        }
    }

    fn item(&mut self, item: &Item) {
        self.visit_generics(&item.generics);
        item.bounds.iter().for_each(|bound| self.visit_type_param_bound(bound));
        match &item.kind {
            ItemKind::Function(function) => {
                self.variables.push("self".to_owned());
                self.visit_signature(&function.signature);
                function.workgroup_size.iter().for_each(|size| self.visit_expr(size));
                function.body.iter().for_each(|body| self.visit_block(body));
            }
            ItemKind::Const { ty, value } => {
                self.visit_type(ty);
                value.iter().for_each(|value| self.visit_expr(value));
            }
            ItemKind::Alias(ty) => ty.iter().for_each(|ty| self.visit_type(ty)),
            ItemKind::Adt(adt) => {
                adt.variants.iter().flat_map(|variant| &variant.fields).for_each(|(_, ty)| self.visit_type(ty));
                adt.variants.iter().flat_map(|variant| &variant.discriminant).for_each(|value| self.visit_expr(value));
            }
            ItemKind::Trait { supertraits } => supertraits.iter().for_each(|bound| self.visit_type_param_bound(bound)),
            ItemKind::Impl { trait_path, self_ty } => {
                trait_path.iter().for_each(|path| self.qualified_path(None, path, Namespace::Trait));
                self.visit_type(self_ty);
            }
        }
    }

    fn qualified_path(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path, namespace: Namespace) {
        path.segments.iter().for_each(|segment| self.visit_path_arguments(&segment.arguments));
        let mut segments = segments_of(path);
        let Some(qself) = qself else { return self.path(&segments, namespace) };
        self.visit_type(&qself.ty);
        if qself.position > 0 {
            segments.truncate(segments.len() + qself.position - path.segments.len());
            self.path(&segments, Namespace::Trait);
        }
    }

    fn path(&mut self, path: &[Segment], namespace: Namespace) {
        let last = &path[path.len() - 1];
        // A generic argument may be a constant, though it parses as a type.
        let is_own =
            |this: &Self| matches!(this.program.resolve(this.scope, path, Namespace::Value), Resolved::Item(..));
        if self.generics.contains(&path[0].name)
            || (namespace == Namespace::Trait && HOST_TRAITS.contains(&last.name.as_str()))
        {
            return;
        }
        match self.program.resolve(self.scope, path, namespace) {
            Resolved::Outside(_) | Resolved::Nothing
                if let Some(heap) = path.iter().find(|segment| segment.is_capitalized())
                    && HEAP_TYPES.contains(&heap.name.as_str()) =>
            {
                let message = format!(
                    "a GPU has no heap, so kernels have no `{}`: use an array, `shared()`, or a slice parameter",
                    heap.name
                );
                self.fail(Error::new(heap.span, message));
            }
            Resolved::Outside(_) if matches!(path[0].name.as_str(), "char" | "u128" | "i128") => {
                self.fail(Error::new(
                    path[0].span,
                    format!("kernels have no `{}`: use an integer of at most 64 bits", path[0].name),
                ));
            }
            Resolved::Outside(outside)
                if (namespace == Namespace::Value || !is_own(self))
                    && self.found.outside.iter().all(|known| Segment::join(known) != Segment::join(&outside)) =>
            {
                self.found.outside.push(outside);
            }
            Resolved::Library { written, path, .. }
                if self.found.library.iter().all(|known| Segment::join(&known.written) != Segment::join(&written)) =>
            {
                self.found.library.push(LibraryUse { written, path });
            }
            nothing @ Resolved::Nothing if namespace != Namespace::Trait => self.fail(unresolved(path, &nothing)),
            _ => {}
        }
    }

    /// An expression that may name a function. Anywhere else a lone lowercase name is a variable, or a slip for one.
    fn maybe_function(&mut self, expr: &syn::Expr) {
        match without_parentheses(expr) {
            syn::Expr::Path(path)
                if path.path.get_ident().is_none_or(|ident| !self.variables.contains(&name_of(ident))) =>
            {
                self.qualified_path(path.qself.as_ref(), &path.path, Namespace::Value);
            }
            syn::Expr::Reference(reference) if matches!(*reference.expr, syn::Expr::Path(_)) => {
                self.maybe_function(&reference.expr)
            }
            other => self.visit_expr(other),
        }
    }

    fn lone_name(&mut self, ident: &syn::Ident) -> bool {
        let path = segments_of(&ident.clone().into());
        let is_item = path[0].is_capitalized() && !self.variables.contains(&path[0].name);
        if is_item {
            self.path(&path, Namespace::Value);
        }
        is_item
    }

    /// A pattern that cannot fail. A lone name there is a variable, even in capitals.
    fn declaration(&mut self, pattern: &syn::Pat) {
        match pattern {
            syn::Pat::Ident(binding) if binding.subpat.is_none() => self.variables.push(name_of(&binding.ident)),
            other => self.visit_pat(other),
        }
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let outer = (self.variables.len(), self.scope);
        inside(self);
        self.variables.truncate(outer.0);
        self.scope = outer.1;
    }
}

impl<'a> Visit<'a> for Finder<'_> {
    fn visit_attribute(&mut self, _: &'a syn::Attribute) {}

    fn visit_item(&mut self, _: &'a syn::Item) {}

    fn visit_expr(&mut self, expr: &'a syn::Expr) {
        let program = self.program;
        let visit = || {
            visit::visit_expr(self, expr);
            Ok(())
        };
        if let Err(error) = program.nested(proc_macro2::Span::call_site(), visit) {
            self.fail(Error::at(error, crate::syntax::span_of(expr)));
        }
    }

    fn visit_block(&mut self, block: &'a syn::Block) {
        self.scoped(|this| {
            match this.program.block_scope(this.scope, block) {
                Ok(scope) if scope != this.scope => {
                    this.scope = scope;
                    this.items();
                    // A trait may be imported only for its methods.
                    for import in
                        this.program.imports(scope).iter().filter(|import| import[import.len() - 1].is_capitalized())
                    {
                        this.path(import, Namespace::Trait);
                    }
                }
                Ok(_) => {}
                Err(error) => this.fail(error),
            }
            visit::visit_block(this, block);
        });
    }

    fn visit_type_path(&mut self, ty: &'a syn::TypePath) {
        self.qualified_path(ty.qself.as_ref(), &ty.path, Namespace::Type);
    }

    fn visit_trait_bound(&mut self, bound: &'a syn::TraitBound) {
        self.qualified_path(None, &bound.path, Namespace::Trait);
    }

    fn visit_expr_path(&mut self, path: &'a syn::ExprPath) {
        match path.path.get_ident().filter(|_| path.qself.is_none()) {
            Some(ident) => _ = self.lone_name(ident),
            None => self.qualified_path(path.qself.as_ref(), &path.path, Namespace::Value),
        }
    }

    fn visit_expr_call(&mut self, call: &'a syn::ExprCall) {
        [&*call.func].into_iter().chain(&call.args).for_each(|part| self.maybe_function(part));
    }

    fn visit_expr_method_call(&mut self, call: &'a syn::ExprMethodCall) {
        self.visit_expr(&call.receiver);
        call.turbofish.iter().for_each(|arguments| self.visit_angle_bracketed_generic_arguments(arguments));
        call.args.iter().for_each(|argument| self.maybe_function(argument));
    }

    fn visit_expr_struct(&mut self, literal: &'a syn::ExprStruct) {
        self.qualified_path(literal.qself.as_ref(), &literal.path, Namespace::Value);
        literal.fields.iter().for_each(|field| self.maybe_function(&field.expr));
        literal.rest.iter().for_each(|base| self.visit_expr(base));
    }

    fn visit_pat_struct(&mut self, pattern: &'a syn::PatStruct) {
        self.qualified_path(pattern.qself.as_ref(), &pattern.path, Namespace::Value);
        pattern.fields.iter().for_each(|field| self.visit_pat(&field.pat));
    }

    fn visit_pat_tuple_struct(&mut self, pattern: &'a syn::PatTupleStruct) {
        self.qualified_path(pattern.qself.as_ref(), &pattern.path, Namespace::Value);
        pattern.elems.iter().for_each(|element| self.visit_pat(element));
    }

    fn visit_pat_ident(&mut self, binding: &'a syn::PatIdent) {
        let is_lone = binding.by_ref.is_none() && binding.mutability.is_none() && binding.subpat.is_none();
        if !(is_lone && self.lone_name(&binding.ident)) {
            self.variables.push(name_of(&binding.ident));
        }
        visit::visit_pat_ident(self, binding);
    }

    fn visit_pat_type(&mut self, typed: &'a syn::PatType) {
        self.visit_type(&typed.ty);
        self.declaration(&typed.pat);
    }

    fn visit_local(&mut self, local: &'a syn::Local) {
        local.init.iter().for_each(|init| self.maybe_function(&init.expr));
        match local.init.iter().flat_map(|init| &init.diverge).next() {
            Some((_, otherwise)) => {
                self.visit_expr(otherwise);
                self.visit_pat(&local.pat);
            }
            None => self.declaration(&local.pat),
        }
    }

    fn visit_expr_let(&mut self, test: &'a syn::ExprLet) {
        self.visit_expr(&test.expr);
        self.visit_pat(&test.pat);
    }

    fn visit_expr_if(&mut self, branch: &'a syn::ExprIf) {
        self.scoped(|this| {
            this.visit_expr(&branch.cond);
            this.visit_block(&branch.then_branch);
        });
        branch.else_branch.iter().for_each(|(_, reject)| self.visit_expr(reject));
    }

    fn visit_expr_for_loop(&mut self, for_loop: &'a syn::ExprForLoop) {
        self.visit_expr(&for_loop.expr);
        self.scoped(|this| {
            this.declaration(&for_loop.pat);
            this.visit_block(&for_loop.body);
        });
    }

    fn visit_expr_while(&mut self, while_loop: &'a syn::ExprWhile) {
        self.scoped(|this| visit::visit_expr_while(this, while_loop));
    }

    fn visit_expr_closure(&mut self, closure: &'a syn::ExprClosure) {
        self.scoped(|this| visit::visit_expr_closure(this, closure));
    }

    fn visit_arm(&mut self, arm: &'a syn::Arm) {
        self.scoped(|this| visit::visit_arm(this, arm));
    }

    fn visit_macro(&mut self, mac: &'a syn::Macro) {
        // Inference reports a macro that it does not know, or whose arguments do not parse.
        for argument in self.program.macro_arguments(mac).as_deref().unwrap_or_default() {
            if let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(format), .. }) = argument {
                captured_names(format).iter().for_each(|name| _ = self.lone_name(name));
            }
            self.visit_expr(argument);
        }
    }
}
