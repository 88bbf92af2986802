//! Finds, by syntax alone, the paths by which a unit reaches outside itself.

use super::globs::{self, PastGlob};
use crate::error::{Error, Result};
use crate::infer::{captured_names, missing_type, unresolved};
use crate::items::{Item, ItemId, ItemKind, Namespace, Program, Resolved, ScopeId, Segment, segments_of};
use crate::source::SourceFile;
use crate::syntax::{hygiene, mentions_word, name_of, without_parentheses};
use crate::types::Ty;
use syn::visit::{self, Visit};

#[derive(Default)]
pub struct Dependencies {
    /// The paths that leave the unit, each once, in the order of first use.
    pub outside: Vec<Vec<Segment>>,
    pub library: Vec<LibraryUse>,
    /// The primitive types that are named with no path, as any item could be.
    pub primitives: Vec<Segment>,
    pub past_globs: Vec<PastGlob>,
    /// The functions and constants of a device module that have an error. They may be for the host alone.
    pub refused: Vec<(ItemId, Error)>,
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
/// The Rust paths of the macros that kernels have. The prelude's paths lead to no module of the same name.
static MACROS: [[&str; 4]; 13] = {
    macro_rules! in_prelude {
        ($($name:ident)*) => { [$(["std", "prelude", "v1", stringify!($name)]),*] };
    }
    in_prelude!(assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne matches panic print println todo unimplemented unreachable)
};
static PRELUDE_VARIANTS: [[&str; 4]; 4] = [
    ["core", "option", "Option", "Some"],
    ["core", "option", "Option", "None"],
    ["core", "result", "Result", "Ok"],
    ["core", "result", "Result", "Err"],
];

struct Finder<'p> {
    program: &'p Program,
    scope: ScopeId,
    /// The variables in scope, each with the scope of items around its declaration.
    variables: Vec<(Segment, ScopeId)>,
    generics: Vec<String>,
    /// Whether the bounds being read are those of an `impl`, which decide whether it applies.
    is_in_impl_header: bool,
    /// Whether a block around this place imports all of a module.
    is_under_glob: bool,
    /// Whether the pattern being read cannot fail. A lone name there is a variable, even in capitals.
    is_irrefutable: bool,
    skips_plain_bodies: bool,
    found: Dependencies,
    error: Option<Error>,
}

impl Dependencies {
    pub fn of(program: &Program, scope: ScopeId) -> Result<Self> {
        Self::without(program, scope, &[])
    }

    /// The dependencies of all but some of a unit's items.
    pub fn without(program: &Program, scope: ScopeId, skipped: &[ItemId]) -> Result<Self> {
        let mut found = Finder::run(program, scope, |finder| finder.items(skipped))?;
        found.outside.extend(program.trait_candidates(scope));
        Ok(found)
    }

    /// The dependencies that inferring another unit could come upon. That reads only the bodies which it must evaluate,
    /// or whose result may be hidden behind `impl Trait`.
    pub fn of_interface(program: &Program, scope: ScopeId) -> Result<Self> {
        Finder::run(program, scope, |finder| {
            finder.skips_plain_bodies = true;
            finder.items(&[]);
        })
    }

    /// The dependencies of a unit that declares nothing and names these paths.
    pub fn among(paths: &[Vec<Segment>]) -> Result<Self> {
        let program = Program::new();
        let scope = program.add_scope(None, Vec::new())?;
        Finder::run(&program, scope, |finder| paths.iter().for_each(|path| finder.path(path, Namespace::Value)))
    }
}

impl<'p> Finder<'p> {
    fn run(program: &'p Program, scope: ScopeId, search: impl FnOnce(&mut Self)) -> Result<Dependencies> {
        let found = Dependencies::default();
        let mut finder = Self {
            program,
            scope,
            variables: Vec::new(),
            generics: Vec::new(),
            is_in_impl_header: false,
            is_under_glob: false,
            is_irrefutable: false,
            skips_plain_bodies: false,
            found,
            error: None,
        };
        search(&mut finder);
        finder.error.map_or(Ok(finder.found), Err)
    }

    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    fn items(&mut self, skipped: &[ItemId]) {
        let is_module = self.program.origin(self.scope).is_whole_module();
        self.program.imports(self.scope).iter().for_each(|import| self.standard_root(import));
        for id in self.program.items_in(self.scope).into_iter().filter(|id| !skipped.contains(id)) {
            let item = self.program.item(id);
            let parent = item.parent.map(|parent| self.program.item(parent));
            let generics =
                parent.iter().chain([&item]).flat_map(|owner| &owner.parameter_names).map(|name| name.to_string());
            let outer = (
                std::mem::replace(&mut self.generics, generics.chain(["Self".to_owned()]).collect()),
                std::mem::take(&mut self.variables),
            );
            let links = self.found.outside.len();
            self.item(&item);
            // A type's mistake shows again wherever a kernel uses the type.
            if let Some(error) = self.error.take_if(|_| is_module).filter(|_| item.is_value()) {
                self.found.outside.truncate(links);
                self.found.refused.push((id, error));
            }
            (self.generics, self.variables) = outer;
        }
    }

    fn item(&mut self, item: &Item) {
        self.is_in_impl_header = matches!(item.kind, ItemKind::Impl { .. });
        self.visit_generics(&item.generics);
        self.is_in_impl_header = false;
        item.bounds.iter().for_each(|bound| self.visit_type_param_bound(bound));
        match &item.kind {
            ItemKind::Function(function) => {
                self.visit_signature(&function.signature);
                function.workgroup_size.iter().for_each(|size| self.visit_expr(size));
                let is_plain = || {
                    let is_inherent =
                        |parent| matches!(self.program.item(parent).kind, ItemKind::Impl { trait_path: None, .. });
                    function.signature.constness.is_none()
                        && !mentions_word(&function.signature.output, "impl")
                        && item.parent.is_none_or(is_inherent)
                };
                if !(self.skips_plain_bodies && is_plain()) {
                    function.body.iter().for_each(|body| self.visit_block(body));
                }
            }
            ItemKind::Const { ty, value } => {
                self.visit_type(ty);
                value.iter().for_each(|value| self.visit_expr(value));
            }
            ItemKind::Alias(ty) => ty.iter().for_each(|ty| self.visit_type(ty)),
            ItemKind::Adt(adt) => {
                adt.lone_derives.iter().for_each(|name| self.derive(name));
                adt.variants.iter().flat_map(|variant| &variant.fields).for_each(|(_, ty)| self.visit_type(ty));
                adt.variants.iter().flat_map(|variant| &variant.discriminant).for_each(|value| self.visit_expr(value));
            }
            ItemKind::Trait { supertraits } => supertraits.iter().for_each(|bound| self.visit_type_param_bound(bound)),
            ItemKind::Refused(_) => {}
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
        let is_for_host = namespace == Namespace::Trait && HOST_TRAITS.contains(&last.name.as_str());
        if self.generics.contains(&path[0].name) || (is_for_host && !self.is_in_impl_header) {
            return;
        }
        let resolved = self.program.resolve(self.scope, path, namespace);
        if self.is_under_glob && !is_for_host {
            self.passed_over(globs::before_item(self.program, self.scope, path, namespace, &resolved));
        }
        self.standard_root(path);
        match resolved {
            Resolved::Library { written, path: standard, rest, .. } => {
                // In a device module, an item that we cannot see could hide what a glob brings in.
                if rest < path.len() && self.program.comes_by_module_glob(self.scope, &path[0].name, &written) {
                    self.library_use(path[..path.len() - rest].to_vec(), standard);
                }
                self.library_use(written, standard);
            }
            _ if is_for_host => {}
            Resolved::Primitive(..)
                if Ty::primitive(&path[0].name).is_some()
                    && self.found.primitives.iter().all(|known| known.name != path[0].name) =>
            {
                self.found.primitives.push(path[0].clone());
            }
            Resolved::Variant(adt, _)
                if self.program.in_library(adt)
                    && let Some(variant) = PRELUDE_VARIANTS.iter().find(|variant| variant[3] == last.name) =>
            {
                self.library_use(path.to_vec(), variant);
            }
            Resolved::Outside(_) | Resolved::Nothing if let Some(error) = missing_type(path) => self.fail(error),
            Resolved::Outside(outside)
                if (namespace == Namespace::Value || !is_own(self))
                    && self.found.outside.iter().all(|known| Segment::join(known) != Segment::join(&outside)) =>
            {
                self.found.outside.push(outside);
            }
            nothing @ Resolved::Nothing if namespace != Namespace::Trait => self.fail(unresolved(path, &nothing)),
            _ => {}
        }
    }

    fn passed_over(&mut self, globs: Vec<PastGlob>) {
        for new in globs {
            let is_same = |known: &PastGlob| {
                known.name.name == new.name.name
                    && Segment::join(&known.glob) == Segment::join(&new.glob)
                    && known.meaning.is_same(&new.meaning)
            };
            if !self.found.past_globs.iter().any(is_same) {
                self.found.past_globs.push(new);
            }
        }
    }

    /// Notes the globs between a lone name in an expression and the variable or the function that it means.
    fn lone_name_under_glob(&mut self, ident: &syn::Ident) {
        let (program, path) = (self.program, [Segment::new(ident)]);
        let mut namesakes = self.variables.iter().rev().filter(|(variable, _)| variable.name == path[0].name);
        let own = namesakes.clone().find(|(variable, _)| hygiene(variable.span) == hygiene(ident.span()));
        self.passed_over(match own.or_else(|| namesakes.next()) {
            Some(&(_, outer)) if self.is_variable(ident, false) => {
                globs::before_variable(program, self.scope, outer, &path[0])
            }
            _ => {
                let resolved = program.resolve(self.scope, &path, Namespace::Value);
                globs::before_item(program, self.scope, &path, Namespace::Value, &resolved)
            }
        });
    }

    /// Notes that a path starts from the standard library, whose name a module of the user's could take.
    fn standard_root(&mut self, path: &[Segment]) {
        match path[0].name.as_str() {
            "core" => self.library_use(path[..1].to_vec(), &["core"]),
            "std" => self.library_use(path[..1].to_vec(), &["std"]),
            _ => {}
        }
    }

    fn library_use(&mut self, written: Vec<Segment>, path: &'static [&'static str]) {
        let is_same =
            |known: &LibraryUse| known.path == path && Segment::join(&known.written) == Segment::join(&written);
        if !self.found.library.iter().any(is_same) {
            self.found.library.push(LibraryUse { written, path });
        }
    }

    /// Notes that a derive or a macro is taken to be the standard one of its name, which has this path.
    fn standard_macro(&mut self, mut written: Vec<Segment>, path: &'static [&'static str]) {
        // The guards stand outside the body, so they cannot see what it imports.
        if let Some(import) = self.program.import_in_block(self.scope, &written[0].name) {
            written.splice(..1, import);
        }
        self.standard_root(&written);
        let (last, name) = (&written[written.len() - 1], path[path.len() - 1]);
        if last.name != name {
            let message = format!("device code takes `{name}` for the standard macro: import this under another name");
            return self.fail(Error::new(last.span, message));
        }
        let is_from_core = name == "panic" && written.len() == 1 && super::imports::imports_core_panic(last);
        self.library_use(written, if is_from_core { &["core", "panic"] } else { path });
    }

    fn derive(&mut self, name: &Segment) {
        let id = self.program.library_item(&name.name).filter(|&id| self.program.is_trait(id));
        let is_relied_on = matches!(
            name.name.as_str(),
            "Clone"
                | "Copy"
                | "Debug"
                | "Default"
                | "Eq"
                | "Hash"
                | "Ord"
                | "PartialEq"
                | "PartialOrd"
                | "Pod"
                | "Zeroable"
        );
        if let Some(path) = id.and_then(|id| self.program.rust_path(id)).filter(|_| is_relied_on) {
            self.standard_macro(vec![name.clone()], path);
        }
    }

    /// Whether a lone name means a variable, as far as syntax tells. Inference has the last word.
    fn is_variable(&self, ident: &syn::Ident, is_called: bool) -> bool {
        let name = name_of(ident);
        let mut namesakes = self.variables.iter().rev().filter(|(variable, _)| variable.name == name);
        // A procedural macro's tokens may differ in hygiene and still name one variable, but they are written nowhere.
        let is_written = |span: proc_macro2::Span| span.source_text().is_some_and(|text| text.ends_with(&name));
        let is_distinct =
            |declared| hygiene(declared) != hygiene(ident.span()) && is_written(declared) && is_written(ident.span());
        match namesakes.find(|(variable, _)| !is_called || !is_distinct(variable.span)) {
            Some(&(_, outer)) => {
                outer == self.scope || !self.program.hides_variable(self.scope, outer, &Segment::new(ident), is_called)
            }
            None => name == "self",
        }
    }

    fn declare(&mut self, variable: &syn::Ident) {
        self.variables.push((Segment::new(variable), self.scope));
    }

    /// Visits an expression in a place where it may name a function. Elsewhere a lone lowercase name is taken for a
    /// variable.
    fn maybe_function(&mut self, expr: &syn::Expr) {
        match without_parentheses(expr) {
            syn::Expr::Path(path) => self.function_or_variable(path, false),
            syn::Expr::Reference(reference) if matches!(*reference.expr, syn::Expr::Path(_)) => {
                self.maybe_function(&reference.expr)
            }
            other => self.visit_expr(other),
        }
    }

    fn function_or_variable(&mut self, path: &syn::ExprPath, is_called: bool) {
        if path.qself.is_some() || path.path.get_ident().is_none_or(|ident| !self.is_variable(ident, is_called)) {
            self.qualified_path(path.qself.as_ref(), &path.path, Namespace::Value);
        } else if self.is_under_glob {
            self.lone_name_under_glob(&path.path.segments[0].ident);
        }
    }

    /// Visits a lone name in an expression.
    fn lone_value(&mut self, ident: &syn::Ident) {
        if !self.lone_name(ident) && self.is_under_glob {
            self.lone_name_under_glob(ident);
        }
    }

    fn lone_name(&mut self, ident: &syn::Ident) -> bool {
        let path = [Segment::new(ident)];
        let is_item = path[0].is_capitalized() && !self.is_variable(ident, false);
        if is_item {
            self.path(&path, Namespace::Value);
        }
        is_item
    }

    fn pattern(&mut self, pattern: &syn::Pat, is_irrefutable: bool) {
        let outer = std::mem::replace(&mut self.is_irrefutable, is_irrefutable);
        self.visit_pat(pattern);
        self.is_irrefutable = outer;
    }

    /// Whether a lone name in a pattern may be a constant or a variant. The cross-check confirms that the rest are not.
    fn may_match_item(&self, ident: &syn::Ident) -> bool {
        let path = [Segment::new(ident)];
        path[0].is_capitalized()
            && match self.program.resolve(self.scope, &path, Namespace::Value) {
                Resolved::Outside(outside) if outside[0].name == path[0].name => {
                    !self.is_irrefutable && !SourceFile::lacks_item(&path[0].name, path[0].span)
                }
                _ => true,
            }
    }

    /// Refuses an item of this block that has the name of a generic parameter.
    fn refuse_hidden_parameters(&mut self) {
        let (program, scope) = (self.program, self.scope);
        let hidden = self.generics.iter().find_map(|name| {
            let imported = || Some(program.import_in_block(scope, name)?.last()?.span);
            Some((name, program.declared(scope, name).map(|item| program.item(item).span).or_else(imported)?))
        });
        if let Some((name, span)) = hidden {
            self.fail(Error::new(span, format!("this hides the generic parameter `{name}`: give it another name")));
        }
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let outer = (self.variables.len(), self.scope, self.is_under_glob);
        inside(self);
        self.variables.truncate(outer.0);
        (self.scope, self.is_under_glob) = (outer.1, outer.2);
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
                    this.is_under_glob = !this.program.module_globs_before(scope, None, None).is_empty();
                    this.refuse_hidden_parameters();
                    this.items(&[]);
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
            Some(ident) => self.lone_value(ident),
            None => self.qualified_path(path.qself.as_ref(), &path.path, Namespace::Value),
        }
    }

    fn visit_expr_call(&mut self, call: &'a syn::ExprCall) {
        match without_parentheses(&call.func) {
            syn::Expr::Path(path) => self.function_or_variable(path, true),
            other => self.maybe_function(other),
        }
        call.args.iter().for_each(|argument| self.maybe_function(argument));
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
        if !(is_lone && self.may_match_item(&binding.ident) && self.lone_name(&binding.ident)) {
            self.declare(&binding.ident);
        }
        visit::visit_pat_ident(self, binding);
    }

    fn visit_pat_or(&mut self, cases: &'a syn::PatOr) {
        cases.cases.iter().for_each(|case| self.pattern(case, false));
    }

    fn visit_pat_type(&mut self, typed: &'a syn::PatType) {
        self.visit_type(&typed.ty);
        self.visit_pat(&typed.pat);
    }

    fn visit_fn_arg(&mut self, input: &'a syn::FnArg) {
        let outer = std::mem::replace(&mut self.is_irrefutable, true);
        visit::visit_fn_arg(self, input);
        self.is_irrefutable = outer;
    }

    fn visit_local(&mut self, local: &'a syn::Local) {
        local.init.iter().for_each(|init| self.maybe_function(&init.expr));
        let otherwise = local.init.as_ref().and_then(|init| init.diverge.as_ref());
        otherwise.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
        self.pattern(&local.pat, otherwise.is_none());
    }

    fn visit_expr_let(&mut self, test: &'a syn::ExprLet) {
        self.visit_expr(&test.expr);
        self.pattern(&test.pat, false);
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
            this.pattern(&for_loop.pat, true);
            this.visit_block(&for_loop.body);
        });
    }

    fn visit_expr_while(&mut self, while_loop: &'a syn::ExprWhile) {
        self.scoped(|this| visit::visit_expr_while(this, while_loop));
    }

    fn visit_expr_closure(&mut self, closure: &'a syn::ExprClosure) {
        self.scoped(|this| {
            closure.inputs.iter().for_each(|input| this.pattern(input, true));
            this.visit_return_type(&closure.output);
            this.visit_expr(&closure.body);
        });
    }

    fn visit_arm(&mut self, arm: &'a syn::Arm) {
        self.scoped(|this| {
            this.pattern(&arm.pat, false);
            this.visit_expr(&arm.body);
        });
    }

    fn visit_macro(&mut self, mac: &'a syn::Macro) {
        let written = segments_of(&mac.path);
        if let Some(path) = MACROS.iter().find(|path| path[3] == written[written.len() - 1].name) {
            self.standard_macro(written, path);
        }
        // Inference reports a macro that it does not know, or whose arguments do not parse.
        for argument in self.program.macro_arguments(mac).as_deref().unwrap_or_default() {
            if let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(format), .. }) = argument {
                captured_names(format).iter().for_each(|name| self.lone_value(name));
            }
            self.visit_expr(argument);
        }
    }
}
