//! Capture analysis: which places a closure without `move` must copy when it is made.
//!
//! Lowering lets a closure see the variables that it names. That is right for whatever Rust captures by reference,
//! because nothing else can change such a place while the closure lives. Rust frees two other kinds of place for new
//! values: one that the closure consumes, and a reference whose target alone it captures.

use super::unify::Solver;
use crate::error::{Error, Result, refuse};
use crate::typed::{
    Closure, Condition, CopiedPlace, Expr, Function, Kind, Local, LocalId, Pattern, PatternKind, Projection, Statement,
    TypeId,
};
use crate::types::Ty;
use proc_macro2::Span;
use std::ops::Range;

/// Whether a use takes the value out of its place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Moves {
    No,
    /// The type may have an `impl Copy` that is not marked, or it is a closure's, or rustc may reborrow it.
    Maybe,
    Yes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Consume(Moves),
    Mutate,
    Assign,
}

/// A place that starts at a variable.
#[derive(Clone)]
struct Path {
    local: LocalId,
    steps: Vec<Projection>,
    /// Whether it goes on into an array or a variant, where Rust captures no single part.
    is_truncated: bool,
    /// Whether the path goes through a reference after the point where it is truncated.
    leaves_through_reference: bool,
}

struct Use {
    path: Path,
    access: Access,
}

/// A closure without `move`.
struct Borrower<'a> {
    closure: &'a Closure,
    uses: Range<usize>,
    /// [`Collector::repeats`] at the closure.
    repeats: Vec<usize>,
    span: Span,
}

/// Lists a function's uses of places, in the order they run.
struct Collector<'a> {
    solver: &'a Solver<'a>,
    types: &'a [(Ty, Span)],
    locals: &'a [Local],
    uses: Vec<Use>,
    borrowers: Vec<Borrower<'a>>,
    /// The first use in each loop or closure around the current expression, outermost first.
    repeats: Vec<usize>,
    /// For each variable, how many loops and closures are around its declaration.
    depths: Vec<usize>,
    /// The first refusal inside a `move` closure.
    error: Option<Error>,
}

/// Fills in [`Closure::copied`] throughout a function.
pub fn analyse(solver: &Solver, types: &[(Ty, Span)], locals: &[Local], function: &Function) -> Result<()> {
    let mut collector = Collector::new(solver, types, locals);
    collector.function(function);
    collector.finish()
}

impl Path {
    fn then(mut self, step: Projection) -> Self {
        if self.is_truncated {
            self.leaves_through_reference |= step == Projection::Deref;
        } else {
            self.steps.push(step);
        }
        self
    }

    fn truncated(self) -> Self {
        Self { is_truncated: true, ..self }
    }

    fn starts_with(&self, other: &Self) -> bool {
        self.local == other.local && self.steps.starts_with(&other.steps)
    }

    /// Whether it lies in the variable's own storage.
    fn is_direct(&self) -> bool {
        !self.leaves_through_reference && !self.steps.contains(&Projection::Deref)
    }
}

impl<'a> Collector<'a> {
    fn new(solver: &'a Solver, types: &'a [(Ty, Span)], locals: &'a [Local]) -> Self {
        let (uses, borrowers, repeats, depths) = (Vec::new(), Vec::new(), Vec::new(), vec![0; locals.len()]);
        Self { solver, types, locals, uses, borrowers, repeats, depths, error: None }
    }

    fn finish(&mut self) -> Result<()> {
        for borrower in &self.borrowers {
            let copied = self.copied_places(borrower)?;
            borrower.closure.copied.get_or_init(|| copied);
        }
        self.error.take().map_or(Ok(()), Err)
    }

    fn copied_places(&self, borrower: &Borrower) -> Result<Vec<CopiedPlace>> {
        let is_captured = |used: &&Use| borrower.closure.captures.contains(&used.path.local);
        let uses: Vec<_> = self.uses[borrower.uses.clone()].iter().filter(is_captured).collect();
        // Rust captures the outermost of the places that are used.
        let mut roots: Vec<&Path> = Vec::new();
        for used in &uses {
            if !roots.iter().any(|root| used.path.starts_with(root)) {
                roots.retain(|root| !root.starts_with(&used.path));
                roots.push(&used.path);
            }
        }
        let mut copied = Vec::new();
        for root in roots {
            let mut copy = |len: usize, mutable| {
                let place = CopiedPlace { local: root.local, steps: root.steps[..len].to_vec(), mutable };
                if !copied.contains(&place) {
                    copied.push(place);
                }
            };
            let derefs = root.steps.iter().enumerate().filter(|(_, step)| **step == Projection::Deref);
            derefs.for_each(|(len, _)| copy(len, false));
            let (mut moves, mut mutable) = (Moves::No, false);
            for used in uses.iter().filter(|used| used.path.starts_with(root)) {
                match used.access {
                    Access::Consume(this) => moves = moves.max(this),
                    Access::Mutate | Access::Assign => mutable |= used.path.is_direct(),
                    Access::Read => {}
                }
            }
            // What the closure does not change is the same copied as borrowed.
            let is_owned = match moves {
                _ if root.steps.contains(&Projection::Deref) => false,
                Moves::Maybe if mutable => self.may_own(borrower, root)?,
                _ => moves != Moves::No,
            };
            if is_owned {
                copy(root.steps.len(), mutable);
            }
        }
        copied.sort_by_key(|place| place.steps.len());
        Ok(copied)
    }

    /// Whether to copy a place that the closure changes, and that Rust either moves or borrows, as its type is `Copy`.
    /// rustc has checked the borrows, so the later uses tell: a place that was moved is assigned before it is read.
    fn may_own(&self, borrower: &Borrower, root: &Path) -> Result<bool> {
        let repeat = borrower.repeats.get(self.depths[root.local]).copied();
        let later = self.uses.iter().enumerate().skip(repeat.unwrap_or(borrower.uses.end));
        let mut is_used_again = repeat.is_some();
        for (_, used) in later.filter(|(position, _)| !borrower.uses.contains(position)) {
            if used.path.starts_with(root) || root.starts_with(&used.path) {
                if used.access == Access::Assign && used.path.is_direct() {
                    refuse!(
                        borrower.span,
                        "this closure changes `{}` and passes it by value, and it is assigned again outside, so device \
                         code cannot tell whether the closure owns it: write `move`, or capture a `&mut` to it",
                        self.locals[root.local].name
                    );
                }
                is_used_again = true;
            }
        }
        Ok(!is_used_again)
    }

    fn moves(&self, ty: &Ty) -> Moves {
        let (solver, program) = (self.solver, self.solver.program);
        if solver.is_parameter(ty) {
            return if solver.assumed(program.known("Copy"), ty).next().is_some() { Moves::No } else { Moves::Maybe };
        }
        let ty = solver.shallow(ty);
        let of_parts = || ty.parts().iter().map(|part| self.moves(part)).max().unwrap_or(Moves::No);
        match &ty {
            Ty::Ref(_, true) => Moves::Yes,
            Ty::Tuple(_) | Ty::Array(_) => of_parts(),
            Ty::Adt(id, _) if program.library_name(*id) == Some("PhantomData") => Moves::No,
            Ty::Adt(id, _) if program.item(*id).derives("Copy") => of_parts(),
            Ty::Adt(..) | Ty::Function(_) | Ty::Abstract(..) => Moves::Maybe,
            _ => Moves::No,
        }
    }

    fn record(&mut self, path: Option<Path>, access: Access) {
        self.uses.extend(path.map(|path| Use { path, access }));
    }

    fn borrow(&mut self, path: Option<Path>, mutable: bool) {
        self.record(path, if mutable { Access::Mutate } else { Access::Read });
    }

    /// Records that the value in a place is copied or moved.
    fn consume(&mut self, path: Option<Path>, ty: TypeId) {
        let (Some(path), ty) = (path, &self.types[ty].0) else { return };
        let Some(&mutable) = self.solver.leading_references(ty).first() else {
            let access = if path.is_direct() { Access::Consume(self.moves(ty)) } else { Access::Read };
            return self.record(Some(path), access);
        };
        // The tree does not show where rustc reborrows a reference. A copy of it serves either way.
        let access = if mutable && path.is_direct() { Access::Consume(Moves::Maybe) } else { Access::Read };
        self.record(Some(path.then(Projection::Deref)), access);
    }

    /// Visits what an expression computes on the way to its place, and gives the place unless it is a temporary.
    fn place(&mut self, expr: &'a Expr) -> Option<Path> {
        match &expr.kind {
            &Kind::Local(local) => {
                Some(Path { local, steps: Vec::new(), is_truncated: false, leaves_through_reference: false })
            }
            Kind::Field(base, index) => Some(self.place(base)?.then(Projection::Field(*index))),
            Kind::Deref(reference) => Some(self.place(reference)?.then(Projection::Deref)),
            Kind::Index(base, index) => {
                let base = self.place(base);
                self.value(index);
                base.map(Path::truncated)
            }
            _ => {
                self.value(expr);
                None
            }
        }
    }

    fn access(&mut self, expr: &'a Expr, access: Access) {
        let path = self.place(expr);
        self.record(path, access);
    }

    fn values(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.value(expr));
    }

    fn value(&mut self, expr: &'a Expr) {
        match &expr.kind {
            Kind::Integer(_)
            | Kind::Float(_)
            | Kind::Text(_)
            | Kind::IntegerLimit(..)
            | Kind::Const(_)
            | Kind::Function(_)
            | Kind::Constructor(_) => {}
            Kind::Local(_) | Kind::Field(..) | Kind::Index(..) | Kind::Deref(_) => {
                let path = self.place(expr);
                self.consume(path, expr.ty);
            }
            Kind::Closure(closure) => self.closure(closure, expr.span),
            Kind::Call(_, parts) | Kind::List(parts) => self.values(parts),
            Kind::CallValue(function, arguments) => {
                // The call may be by any of the three `Fn` traits.
                let path = self.place(function);
                self.borrow(path.clone(), path.as_ref().is_some_and(|path| self.locals[path.local].mutable));
                self.consume(path, function.ty);
                self.values(arguments);
            }
            Kind::Construct { fields, base, .. } => {
                self.values(fields.iter().map(|(_, field)| field));
                base.iter().for_each(|base| self.remaining_fields(base, fields));
            }
            Kind::Borrow(place, mutable) => self.access(place, if *mutable { Access::Mutate } else { Access::Read }),
            Kind::Repeat(inner)
            | Kind::Unsize(inner)
            | Kind::Cast(inner)
            | Kind::Negate(inner)
            | Kind::Not(inner)
            | Kind::Labelled(_, inner) => self.value(inner),
            Kind::Binary(operator, left, right) if operator.compares() => {
                self.access(left, Access::Read);
                self.access(right, Access::Read);
            }
            Kind::Binary(_, left, right) | Kind::And(left, right) | Kind::Or(left, right) => {
                self.values([&**left, right]);
            }
            Kind::Assign(place, value) | Kind::Update(_, place, value) => {
                self.value(value);
                self.access(place, if matches!(expr.kind, Kind::Assign(..)) { Access::Assign } else { Access::Mutate });
            }
            Kind::If(conditions, accept, reject) => {
                self.conditions(conditions);
                self.value(accept);
                self.values(reject.as_deref());
            }
            Kind::Match(subject, arms) => {
                let subject = self.place(subject);
                for arm in arms {
                    self.pattern(&arm.pattern, subject.clone());
                    self.conditions(&arm.guard);
                    self.value(&arm.value);
                }
            }
            Kind::Block(statements, tail) => {
                statements.iter().for_each(|statement| self.statement(statement));
                self.values(tail.as_deref());
            }
            Kind::Loop(_, body) => self.repeated(|this| this.value(body)),
            Kind::For { iterator, iteration, .. } => {
                self.value(iterator);
                self.repeated(|this| {
                    this.pattern(&iteration.pattern, None);
                    this.value(&iteration.body);
                });
            }
            Kind::Leave(_, value) => self.values(value.as_deref()),
            Kind::Assert(condition, format) => {
                self.values(condition.as_deref());
                format.arguments.iter().for_each(|argument| self.access(argument, Access::Read));
            }
            Kind::Print(format) => format.arguments.iter().for_each(|argument| self.access(argument, Access::Read)),
        }
    }

    /// `..base` uses only the fields that are not `written`.
    fn remaining_fields(&mut self, base: &'a Expr, written: &[(usize, Expr)]) {
        let (Some(path), ty) = (self.place(base), &self.types[base.ty].0) else { return };
        let Ty::Adt(id, _) = self.solver.shallow(ty) else { return };
        let access = if path.is_direct() { Access::Consume(self.moves(ty).min(Moves::Maybe)) } else { Access::Read };
        for index in 0..self.solver.program.item(id).variants()[0].fields.len() {
            if written.iter().all(|(field, _)| *field != index) {
                self.record(Some(path.clone().then(Projection::Field(index))), access);
            }
        }
    }

    fn statement(&mut self, statement: &'a Statement) {
        match statement {
            Statement::Run(expr) => self.value(expr),
            Statement::Let { pattern, value, otherwise, .. } => {
                let subject = value.as_ref().and_then(|value| self.place(value));
                self.pattern(pattern, subject);
                self.values(otherwise);
            }
        }
    }

    fn conditions(&mut self, conditions: &'a [Condition]) {
        for condition in conditions {
            match condition {
                Condition::Test(test) => self.value(test),
                Condition::Let(pattern, value) => {
                    let subject = self.place(value);
                    self.pattern(pattern, subject);
                }
            }
        }
    }

    fn pattern(&mut self, pattern: &Pattern, subject: Option<Path>) {
        let inside = match &pattern.kind {
            PatternKind::Any | PatternKind::Or(_) => subject,
            PatternKind::Bind { local, by_reference, .. } => {
                self.depths[*local] = self.repeats.len();
                match by_reference {
                    Some(mutable) => self.borrow(subject.clone(), *mutable),
                    None => self.consume(subject.clone(), pattern.ty),
                }
                subject
            }
            PatternKind::Equal(_) | PatternKind::Range { .. } => return self.record(subject, Access::Read),
            PatternKind::Deref(_) => subject.map(|path| path.then(Projection::Deref)),
            PatternKind::Elements { .. } => {
                if matches!(self.solver.shallow(&self.types[pattern.ty].0), Ty::Slice(_)) {
                    self.record(subject.clone(), Access::Read);
                }
                subject.map(Path::truncated)
            }
            PatternKind::Fields { fields, .. } => {
                let subject = self.fields_of(subject, pattern.ty);
                for (index, field) in fields {
                    self.pattern(field, subject.clone().map(|path| path.then(Projection::Field(*index))));
                }
                return;
            }
        };
        pattern.children().into_iter().for_each(|child| self.pattern(child, inside.clone()));
    }

    /// The place that holds the fields of a tuple, a struct or a variant.
    fn fields_of(&mut self, subject: Option<Path>, ty: TypeId) -> Option<Path> {
        let Ty::Adt(id, _) = self.solver.shallow(&self.types[ty].0) else { return subject };
        match self.solver.program.item(id).as_adt().filter(|adt| adt.is_enum).map(|adt| adt.variants.len()) {
            None => subject,
            // The variants follow the tag.
            Some(1) => subject.map(|path| path.then(Projection::Field(1))),
            Some(_) => {
                self.record(subject.clone(), Access::Read);
                subject.map(Path::truncated)
            }
        }
    }

    fn repeated(&mut self, visit: impl FnOnce(&mut Self)) {
        self.repeats.push(self.uses.len());
        visit(self);
        self.repeats.pop();
    }

    fn function(&mut self, function: &'a Function) {
        function.parameters.iter().for_each(|parameter| self.pattern(parameter, None));
        self.value(&function.value);
    }

    fn closure(&mut self, closure: &'a Closure, span: Span) {
        if !closure.moves {
            let first = self.uses.len();
            self.repeated(|this| this.function(&closure.function));
            let (uses, repeats) = (first..self.uses.len(), self.repeats.clone());
            return self.borrowers.push(Borrower { closure, uses, repeats, span });
        }
        // A `move` closure works on copies, which last from one call to the next.
        let mut inside = Self::new(self.solver, self.types, self.locals);
        inside.repeated(|inside| inside.function(&closure.function));
        self.error = self.error.take().or(inside.finish().err());
        // From outside, it consumes each place up to its first reference.
        for Use { path: Path { local, steps, .. }, .. } in inside.uses {
            if !closure.captures.contains(&local) {
                continue;
            }
            let steps = steps.into_iter().take_while(|step| *step != Projection::Deref).collect();
            let path = Path { local, steps, is_truncated: false, leaves_through_reference: false };
            let moves = self.moves(&self.types[self.locals[local].ty].0).min(Moves::Maybe);
            self.record(Some(path), Access::Consume(moves));
        }
    }
}
