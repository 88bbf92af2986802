//! Infers blocks, branches, loops, jumps and closures.

use super::Inference;
use crate::error::{Result, invalid, refuse};
use crate::syntax::{span_of, without_parentheses};
use crate::typed::{
    Arm, Callee, Closure, Condition, ExitId, Expr, Function, Iteration, Kind, Pattern, PatternKind, Statement,
};
use crate::types::Ty;
use proc_macro2::Span;
use std::rc::Rc;

/// A block, a loop or a function around the code being inferred, which that code can leave.
pub struct Exit {
    id: ExitId,
    kind: ExitKind,
    label: Option<syn::Ident>,
    ty: Ty,
    used: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ExitKind {
    Function,
    Block,
    Loop,
    /// One iteration of the nearest enclosing `Loop`.
    Iteration,
}

/// The common type of the branches of an `if` or a `match`.
struct Branches {
    ty: Ty,
    any_yields: bool,
    all_diverge: bool,
    diverged_before: bool,
}

impl Inference<'_> {
    fn with_exit<T>(
        &mut self,
        kind: ExitKind,
        label: Option<&syn::Label>,
        ty: Ty,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Exit)> {
        self.exits.push(Exit {
            id: self.exit_count,
            kind,
            label: label.map(|label| label.name.ident.clone()),
            ty,
            used: false,
        });
        self.exit_count += 1;
        let result = inside(self);
        let exit = self.exits.pop().expect("pushed above");
        Ok((result?, exit))
    }

    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (visible, scope) = (self.visible.len(), self.env.scope);
        let result = inside(self);
        self.visible.truncate(visible);
        self.env.scope = scope;
        result
    }

    pub fn function(
        &mut self,
        parameters: Vec<Pattern>,
        result: Ty,
        span: Span,
        body: impl FnOnce(&mut Self, &Ty) -> Result<Expr>,
    ) -> Result<Function> {
        let outer = (std::mem::take(&mut self.exits), std::mem::take(&mut self.diverges));
        let inferred = self.with_exit(ExitKind::Function, None, result.clone(), |this| {
            let value = body(this, &result)?;
            this.coerce(value, &result)
        });
        (self.exits, self.diverges) = outer;
        let (value, exit) = inferred?;
        Ok(Function { parameters, value, result: self.intern(result, span), exit: exit.used.then_some(exit.id) })
    }

    pub fn closure(&mut self, closure: &syn::ExprClosure, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        self.solver.solve()?;
        let signature = self.solver.fresh_list(closure.inputs.len() + 1);
        let ty = Ty::Function(signature.clone().into());
        if let Some(expected) = expected.and_then(|ty| self.solver.expected_signature(ty)) {
            self.solver.unify(&expected, &ty, span)?;
        }
        let result = signature[closure.inputs.len()].clone();
        if let syn::ReturnType::Type(_, written) = &closure.output {
            let written = self.solver.ty(&self.env, written)?;
            self.solver.unify(&written, &result, span)?;
        }
        self.closures.push((self.locals.len(), Vec::new()));
        let function = self.scoped(|this| {
            let parameters = closure
                .inputs
                .iter()
                .zip(&signature)
                .map(|(input, ty)| this.pattern(input, ty))
                .collect::<Result<_>>()?;
            this.function(parameters, result, span, |this, result| this.expr(&closure.body, Some(result)))
        });
        let (_, captures) = self.closures.pop().expect("pushed above");
        let moves = closure.capture.is_some();
        self.has_borrowing_closure |= !moves && !captures.is_empty();
        let closure = Closure { function: function?, captures, moves, copied: Default::default() };
        Ok(self.node(Kind::Closure(Rc::new(closure)), ty, span))
    }

    pub fn block(&mut self, block: &syn::Block, expected: Option<&Ty>) -> Result<Expr> {
        self.scoped(|this| {
            let scope = this.program.block_scope(this.env.scope, block)?;
            if std::mem::replace(&mut this.env.scope, scope) != scope {
                this.program.check_enum_globs(scope)?;
            }
            let (mut statements, mut tail) = (Vec::new(), None);
            let diverged = std::mem::take(&mut this.diverges);
            for (i, statement) in block.stmts.iter().enumerate() {
                let is_last = i + 1 == block.stmts.len();
                let inferred = match statement {
                    syn::Stmt::Item(_) => continue,
                    syn::Stmt::Expr(syn::Expr::Verbatim(nothing), _) if nothing.is_empty() => continue,
                    syn::Stmt::Expr(value, None) if is_last => {
                        this.expr(value, expected).map(|value| tail = Some(value))
                    }
                    syn::Stmt::Macro(call) if is_last && call.semi_token.is_none() => {
                        this.macro_call(&call.mac).map(|value| tail = Some(value))
                    }
                    syn::Stmt::Expr(value, _) => {
                        this.expr(value, None).map(|value| statements.push(Statement::Run(value)))
                    }
                    syn::Stmt::Macro(call) => {
                        this.macro_call(&call.mac).map(|value| statements.push(Statement::Run(value)))
                    }
                    syn::Stmt::Local(local) => this.declaration(local).map(|statement| statements.push(statement)),
                };
                // Go on, to report several mistakes together. As `!`, the block's type causes no further error.
                if let Err(error) = inferred {
                    this.errors.push(error);
                    this.diverges = true;
                }
            }
            let ty = match &tail {
                Some(tail) => this.ty_of(tail),
                None if this.diverges => Ty::Never,
                None => Ty::unit(),
            };
            this.diverges |= diverged;
            let span = tail.as_ref().map_or_else(|| block.brace_token.span.close(), |tail: &Expr| tail.span);
            Ok(this.node(Kind::Block(statements, tail.map(Box::new)), ty, span))
        })
    }

    fn declaration(&mut self, local: &syn::Local) -> Result<Statement> {
        let (pattern, written) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, Some(&typed.ty)),
            pattern => (pattern, None),
        };
        let errors_before = self.errors.len();
        let mut infer = || {
            let written = written.map(|ty| self.solver.ty(&self.env, ty)).transpose()?;
            let value = match (&local.init, &written) {
                (Some(init), Some(ty)) => Some(self.expr_as(&init.expr, ty)?),
                (Some(init), None) => Some(self.expr(&init.expr, None)?),
                (None, _) => None,
            };
            let ty = match (written, &value) {
                (Some(ty), _) => ty,
                _ if self.errors.len() > errors_before => Ty::Unknown,
                (None, Some(value)) if self.ty_of(value) != Ty::Never => self.ty_of(value),
                _ => self.solver.fresh(),
            };
            value.iter().try_for_each(|value| self.solver.limit_size(&ty, value.span))?;
            let diverged = self.diverges;
            let otherwise = local
                .init
                .iter()
                .flat_map(|init| &init.diverge)
                .next()
                .map(|(_, block)| self.expr(block, None))
                .transpose()?;
            self.diverges = diverged;
            if diverged {
                self.fed_by_never.push(ty.clone());
            }
            let racy = local.attrs.iter().any(|attribute| attribute.path().is_ident("racy"));
            Ok(Statement::Let { pattern: self.pattern(pattern, &ty)?, value, otherwise, racy })
        };
        infer().inspect_err(|_| self.bind_as_unknown(pattern))
    }

    pub fn labelled_block(&mut self, block: &syn::ExprBlock, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let Some(label) = &block.label else { return self.block(&block.block, expected) };
        let mut branches = self.branches(expected);
        let (value, exit) = self.with_exit(ExitKind::Block, Some(label), branches.ty.clone(), |this| {
            this.one_branch(&mut branches, |this| this.block(&block.block, expected))
        })?;
        branches.any_yields |= exit.used;
        branches.all_diverge &= !exit.used;
        Ok(self.join(Kind::Labelled(exit.id, Box::new(value)), branches, span))
    }

    fn branches(&mut self, expected: Option<&Ty>) -> Branches {
        let guide = expected.filter(|ty| matches!(self.solver.shallow(ty), Ty::Ref(..))).cloned();
        Branches {
            ty: guide.unwrap_or_else(|| self.solver.fresh()),
            any_yields: false,
            all_diverge: true,
            diverged_before: self.diverges,
        }
    }

    fn one_branch(&mut self, branches: &mut Branches, infer: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        self.diverges = false;
        let value = infer(self)?;
        branches.all_diverge &= self.diverges;
        branches.any_yields |= self.ty_of(&value) != Ty::Never;
        self.coerce(value, &branches.ty)
    }

    fn join(&mut self, kind: Kind, branches: Branches, span: Span) -> Expr {
        self.diverges = branches.diverged_before || branches.all_diverge;
        self.node(kind, if branches.any_yields { branches.ty } else { Ty::Never }, span)
    }

    /// Infers the condition of an `if`, a `while` or a guard. The variables of a `let` in it stay visible afterwards.
    fn conditions(&mut self, condition: &syn::Expr, conditions: &mut Vec<Condition>) -> Result<()> {
        fn has_let(condition: &syn::Expr) -> bool {
            match condition {
                syn::Expr::Binary(both) => {
                    matches!(both.op, syn::BinOp::And(_)) && (has_let(&both.right) || has_let(&both.left))
                }
                other => matches!(other, syn::Expr::Let(_)),
            }
        }
        match without_parentheses(condition) {
            syn::Expr::Let(test) => {
                let value = self.expr(&test.expr, None)?;
                conditions.push(Condition::Let(self.pattern(&test.pat, &self.ty_of(&value))?, value));
            }
            chain @ syn::Expr::Binary(both) if has_let(chain) => {
                self.conditions(&both.left, conditions)?;
                self.conditions(&both.right, conditions)?;
            }
            test => conditions.push(Condition::Test(self.expr_as(test, &Ty::Bool)?)),
        }
        Ok(())
    }

    pub fn branch(&mut self, branch: &syn::ExprIf, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let mut conditions = Vec::new();
        let (accept, mut branches) = self.scoped(|this| {
            this.conditions(&branch.cond, &mut conditions)?;
            let mut branches = this.branches(expected);
            Ok((this.one_branch(&mut branches, |this| this.block(&branch.then_branch, expected))?, branches))
        })?;
        let reject = self.one_branch(&mut branches, |this| match &branch.else_branch {
            Some((_, reject)) => this.expr(reject, expected),
            None => Ok(this.node(Kind::List(Vec::new()), Ty::unit(), span)),
        })?;
        Ok(self.join(
            Kind::If(conditions, Box::new(accept), branch.else_branch.as_ref().map(|_| Box::new(reject))),
            branches,
            span,
        ))
    }

    pub fn choice(&mut self, choice: &syn::ExprMatch, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let subject = self.expr(&choice.expr, None)?;
        let (subject_ty, mut branches) = (self.ty_of(&subject), self.branches(expected));
        let mut arms = Vec::new();
        for arm in &choice.arms {
            arms.push(self.scoped(|this| {
                let (pattern, condition) = match &arm.pat {
                    syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
                    pattern => (pattern, None),
                };
                let (pattern, mut guard) = (this.pattern(pattern, &subject_ty)?, Vec::new());
                condition.into_iter().try_for_each(|condition| this.conditions(condition, &mut guard))?;
                Ok(Arm {
                    pattern,
                    guard,
                    value: this.one_branch(&mut branches, |this| this.expr(&arm.body, expected))?,
                })
            })?);
        }
        Ok(self.join(Kind::Match(Box::new(subject), arms), branches, span))
    }

    fn iteration(&mut self, body: &syn::Block) -> Result<Expr> {
        let (value, iteration) =
            self.with_exit(ExitKind::Iteration, None, Ty::unit(), |this| this.block(body, None))?;
        let (value, span) = (self.coerce(value, &Ty::unit())?, body.brace_token.span.open());
        Ok(if iteration.used {
            self.node(Kind::Labelled(iteration.id, Box::new(value)), Ty::unit(), span)
        } else {
            value
        })
    }

    /// Infers a `loop`, or with a condition, a `while`.
    pub fn open_loop(
        &mut self,
        label: Option<&syn::Label>,
        condition: Option<&syn::Expr>,
        body: &syn::Block,
        span: Span,
    ) -> Result<Expr> {
        let (diverged, ty) = (self.diverges, if condition.is_some() { Ty::unit() } else { self.solver.fresh() });
        let (iteration, exit) = self.with_exit(ExitKind::Loop, label, ty, |this| {
            let Some(condition) = condition else { return this.iteration(body) };
            this.scoped(|this| {
                let mut conditions = Vec::new();
                this.conditions(condition, &mut conditions)?;
                let (iteration, leave) = (this.iteration(body)?, this.leave(this.exits.len() - 1, None, span)?);
                Ok(this.node(Kind::If(conditions, Box::new(iteration), Some(Box::new(leave))), Ty::unit(), span))
            })
        })?;
        self.diverges = diverged;
        Ok(self.node(Kind::Loop(exit.id, Box::new(iteration)), if exit.used { exit.ty } else { Ty::Never }, span))
    }

    pub fn for_loop(&mut self, for_loop: &syn::ExprForLoop, span: Span) -> Result<Expr> {
        let source = self.expr(&for_loop.expr, None)?;
        self.solver.solve()?;
        let source_ty = self.ty_of(&source);
        self.known(&source_ty, source.span)?;
        let iterator_trait = self.program.known("Iterator");
        // An iterator is its own `IntoIterator`, and most loops are over one.
        let is_iterator = match self.solver.is_parameter(&source_ty) {
            true => self.solver.assumed(iterator_trait, &source_ty).next().is_some(),
            false => self.solver.provides(iterator_trait, &source_ty) != super::traits::Fit::No,
        };
        let (iterator, iterator_ty) = if !is_iterator {
            self.trait_call("IntoIterator", "into_iter", vec![source], span)?
        } else {
            (source, source_ty)
        };
        let item = self.solver.project(iterator_trait, vec![iterator_ty.clone()], "Item".to_owned(), span)?;
        let arguments = vec![iterator_ty, Ty::Function(Rc::new([item.clone(), Ty::unit()]))];
        let drive = self.add_callee(Callee { item: self.program.known_member("Iterator", "__drive"), arguments });
        let diverged = self.diverges;
        let (iteration, exit) = self.with_exit(ExitKind::Loop, for_loop.label.as_ref(), Ty::unit(), |this| {
            this.scoped(|this| {
                Ok(Iteration { pattern: this.pattern(&for_loop.pat, &item)?, body: this.iteration(&for_loop.body)? })
            })
        })?;
        self.diverges = diverged;
        Ok(self.node(
            Kind::For { exit: exit.id, drive, iterator: Box::new(iterator), iteration: Rc::new(iteration) },
            Ty::unit(),
            span,
        ))
    }

    fn find_exit(&mut self, label: Option<&syn::Lifetime>, span: Span) -> Result<usize> {
        let position = match label {
            None => self.exits.iter().rposition(|exit| exit.kind == ExitKind::Loop),
            Some(label) => {
                let declared = |(i, exit): (usize, &Exit)| {
                    exit.label.as_ref().filter(|name| **name == label.ident).map(|name| (i, name.span()))
                };
                let (positions, spans): (Vec<_>, Vec<_>) =
                    self.exits.iter().enumerate().rev().filter_map(declared).unzip();
                match positions[..] {
                    [] | [_] => positions.first().copied(),
                    _ => self.pick_by_hygiene(label.ident.span(), &spans, || false).map(|i| positions[i]),
                }
            }
        };
        let Some(position) = position else { invalid!(span, "there is no such loop to leave") };
        Ok(position)
    }

    pub fn break_out(&mut self, jump: &syn::ExprBreak, span: Span) -> Result<Expr> {
        let position = self.find_exit(jump.label.as_ref(), span)?;
        self.leave(position, jump.expr.as_deref(), span)
    }

    pub fn continue_loop(&mut self, jump: &syn::ExprContinue, span: Span) -> Result<Expr> {
        let iteration = self.find_exit(jump.label.as_ref(), span)? + 1;
        if !self.exits.get(iteration).is_some_and(|exit| exit.kind == ExitKind::Iteration) {
            refuse!(span, "in device code `continue` belongs in the body of its loop: move the test there");
        }
        self.leave(iteration, None, span)
    }

    pub fn leave(&mut self, position: usize, value: Option<&syn::Expr>, span: Span) -> Result<Expr> {
        let ty = self.exits[position].ty.clone();
        let value = match value {
            Some(value) => Some(self.expr_as(value, &ty)?),
            None => self.solver.unify(&ty, &Ty::unit(), span).map(|()| None)?,
        };
        Ok(self.leave_with(position, value, span))
    }

    fn leave_with(&mut self, position: usize, value: Option<Expr>, span: Span) -> Expr {
        self.exits[position].used = true;
        self.node(Kind::Leave(self.exits[position].id, value.map(Box::new)), Ty::Never, span)
    }

    pub fn question_mark(&mut self, attempt: &syn::ExprTry, span: Span) -> Result<Expr> {
        let subject = self.expr(&attempt.expr, None)?;
        let subject_ty = self.known(&self.ty_of(&subject), span_of(&attempt.expr))?;
        let (id, success, failure) = match subject_ty {
            Ty::Adt(id, _) if self.program.library_name(id) == Some("Option") => (id, "Some", "None"),
            Ty::Adt(id, _) if self.program.library_name(id) == Some("Result") => (id, "Ok", "Err"),
            _ => invalid!(span, "in device code `?` applies to `Option` and `Result`"),
        };
        let variant = |name| self.program.item(id).variant(name).expect("a variant of the library's");
        let (success, failure) = (variant(success), variant(failure));
        let result = Ty::Adt(id, self.solver.fresh_list(subject_ty.parts().len()).into());
        self.solver.unify(&self.exits[0].ty.clone(), &result, span)?;

        let (payload, value) = self.hidden_binding(subject_ty.parts()[0].clone(), span);
        let (mut failure_fields, mut result_fields) = (Vec::new(), Vec::new());
        if let Some(error_ty) = subject_ty.parts().get(1) {
            let (pattern, error) = self.hidden_binding(error_ty.clone(), span);
            let (converted, _) = self.trait_call("From", "from", vec![error], span)?;
            failure_fields.push((0, pattern));
            result_fields.push((0, self.coerce(converted, &result.parts()[1])?));
        }
        let failed = self.node(Kind::Construct { variant: failure, fields: result_fields, base: None }, result, span);
        let arm = |variant, fields, value| Arm {
            pattern: Pattern { kind: PatternKind::Fields { variant, fields }, ty: subject.ty },
            guard: Vec::new(),
            value,
        };
        let arms = vec![
            arm(success, vec![(0, payload)], value),
            arm(failure, failure_fields, self.leave_with(0, Some(failed), span)),
        ];
        Ok(self.node(Kind::Match(Box::new(subject), arms), subject_ty.parts()[0].clone(), span))
    }
}
