//! Lowers blocks, branches, loops and jumps.

use super::layout::Layout;
use super::slots::OpenLoop;
use super::value::{Callable, Place, Pointer, Value};
use super::{Flow, Frame, Lowering, Stop};
use crate::error::{Error, refuse};
use crate::typed::{Arm, CalleeId, Condition, ExitId, Expr, Iteration, Kind, Pattern, PatternKind, Statement};
use crate::types::Ty;
use kernel_ir::{Block, Label, Op, Operand, Scalar, Space, ValueId};
use std::cell::Cell;
use std::rc::Rc;

/// A point where several paths of control meet, each bringing a value.
pub struct Exit {
    label: Label,
    result: Place,
    layout: Rc<Layout>,
    is_reached: Cell<bool>,
}

/// How often a loop's body is lowered before it is refused for pointing a reference at ever new places.
const MAX_LOOP_ATTEMPTS: usize = 6;

impl Lowering<'_> {
    fn new_exit(&mut self, ty: &Ty) -> Flow<Rc<Exit>> {
        let layout = self.layout(ty)?;
        Ok(Rc::new(Exit {
            label: self.kernel.add_label(),
            result: self.allocate(&layout, "")?,
            layout,
            is_reached: Cell::new(false),
        }))
    }

    fn arrive(&mut self, exit: &Exit, value: &Value) -> Flow<()> {
        exit.is_reached.set(true);
        self.store(&exit.result, value, &exit.layout)
    }

    fn jump<T>(&mut self, exit: &Exit, value: &Value) -> Flow<T> {
        self.arrive(exit, value)?;
        self.emit(Op::Break(exit.label));
        Err(Stop::Diverged)
    }

    fn result_of(&mut self, exit: &Exit) -> Flow<Value> {
        if exit.is_reached.get() { self.load(&exit.result, &exit.layout) } else { Err(Stop::Diverged) }
    }

    fn scope(&mut self, exit: &Exit, body: impl FnOnce(&mut Self) -> Flow<Value>) -> Flow<Value> {
        let (body, _) = self.nested_block(|this| body(this).and_then(|value| this.arrive(exit, &value)))?;
        self.emit(Op::Scope { label: exit.label, body, callee: None });
        self.result_of(exit)
    }

    /// Lowers something that a [`Kind::Leave`] may leave.
    pub fn leavable(
        &mut self,
        frame: &Frame,
        id: ExitId,
        ty: &Ty,
        body: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let exit = self.new_exit(ty)?;
        frame.exits.borrow_mut()[id] = Some(exit.clone());
        self.scope(&exit, body)
    }

    pub fn leave(&mut self, frame: &Rc<Frame>, id: ExitId, value: Option<&Expr>) -> Flow<Value> {
        let value = value.map_or(Ok(Value::Absent), |value| self.value(frame, value))?;
        let exit = frame.exits.borrow()[id]
            .clone()
            .ok_or_else(|| Error::internal(self.position.span, "a jump has no target"))?;
        self.jump(&exit, &value)
    }

    pub fn block_value(&mut self, frame: &Rc<Frame>, statements: &[Statement], tail: Option<&Expr>) -> Flow<Value> {
        let mut errors = Vec::new();
        for statement in statements {
            let outcome = match statement {
                Statement::Run(expr) => self.value(frame, expr).map(drop),
                Statement::Let { pattern, value: Some(value), otherwise, racy } => {
                    self.declare(frame, pattern, value, otherwise.as_ref(), *racy)
                }
                Statement::Let { pattern, value: None, .. } => self.reserve(frame, pattern),
            };
            match outcome {
                Ok(()) => {}
                // An expression statement declares nothing, so lowering can go on and find more mistakes.
                Err(Stop::Failed(found))
                    if matches!(statement, Statement::Run(_)) && !frame.body.in_library && !self.is_over_budget() =>
                {
                    errors.extend(found)
                }
                Err(Stop::Failed(found)) => return Err(Stop::Failed([errors, found].concat())),
                Err(Stop::Diverged) => {
                    return Err(if errors.is_empty() { Stop::Diverged } else { Stop::Failed(errors) });
                }
            }
        }
        if !errors.is_empty() {
            return Err(Stop::Failed(errors));
        }
        tail.map_or(Ok(Value::Absent), |tail| self.value(frame, tail))
    }

    fn declare(
        &mut self,
        frame: &Rc<Frame>,
        pattern: &Pattern,
        value: &Expr,
        otherwise: Option<&Expr>,
        racy: bool,
    ) -> Flow<()> {
        if let (PatternKind::Bind { local, by_reference: None, inner: None }, Kind::Repeat(_)) =
            (&pattern.kind, &value.kind)
        {
            self.reserve(frame, pattern)?;
            let place = frame.locals.borrow()[*local].clone().expect("reserved above");
            return self.initialize(frame, &place, value);
        }
        let memories = self.kernel.memories.len();
        let subject = self.subject(frame, value, [pattern])?;
        self.at(frame, value.span, |this| {
            if let Some(otherwise) = otherwise {
                let matched = this.test(frame, pattern, &subject)?;
                this.branch(matched, |_| Ok(()), |this| this.value(frame, otherwise).map(drop))?;
            }
            this.bind(frame, pattern, &subject)
        })?;
        self.name_shared_memories(frame, pattern, memories, racy)
    }

    /// Names the shared memories that a `let` has made, from `first` on, after its variables.
    fn name_shared_memories(&mut self, frame: &Frame, pattern: &Pattern, first: usize, is_racy: bool) -> Flow<()> {
        let mut locals = Vec::new();
        pattern.locals(&mut locals);
        let made = self.kernel.memories[first..]
            .iter_mut()
            .zip(first..)
            .filter(|(memory, _)| matches!(memory.space, Space::Shared { .. }) && memory.name.is_empty());
        let mut count = 0;
        for (memory, id) in made {
            let points_to_it = |local: &&usize| match &frame.locals.borrow()[**local] {
                Some(Place::Fixed(Value::Reference(pointer))) => {
                    matches!(pointer.place, Place::Memory(address) if address.memory.index() == id)
                }
                _ => false,
            };
            let Some(local) = locals.iter().find(points_to_it).or(locals.get(count)).or(locals.last()) else { break };
            memory.name.clone_from(&frame.body.locals[*local].name);
            if let Space::Shared { racy, .. } = &mut memory.space {
                *racy = is_racy;
            }
            count += 1;
        }
        if is_racy && count == 0 {
            refuse!(
                locals.first().map_or(self.position.span, |&local| frame.body.locals[local].span),
                "`#[racy]` belongs on the `let` that calls `shared()`"
            );
        }
        Ok(())
    }

    /// The place that patterns are matched against.
    fn subject<'a>(
        &mut self,
        frame: &Rc<Frame>,
        value: &Expr,
        patterns: impl IntoIterator<Item = &'a Pattern>,
    ) -> Flow<Pointer> {
        let borrows_mutably = |kind: &PatternKind| matches!(kind, PatternKind::Bind { by_reference: Some(true), .. });
        let mutable = !matches!(frame.ty(value), Ty::Ref(..))
            && patterns.into_iter().any(|pattern| pattern.contains(&borrows_mutably));
        self.place(frame, value, mutable)
    }

    /// Runs `accept` if every condition holds, with their variables bound.
    fn if_all(
        &mut self,
        frame: &Rc<Frame>,
        conditions: &[Condition],
        accept: &mut dyn FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let Some((first, rest)) = conditions.split_first() else { return accept(self) };
        let (holds, binding) = self.condition(frame, first)?;
        self.when(holds, |this| {
            binding.iter().try_for_each(|(pattern, subject)| this.bind(frame, pattern, subject))?;
            this.if_all(frame, rest, accept)
        })
    }

    fn condition<'a>(
        &mut self,
        frame: &Rc<Frame>,
        condition: &'a Condition,
    ) -> Flow<(Operand, Option<(&'a Pattern, Pointer)>)> {
        match condition {
            Condition::Test(test) => Ok((self.operand(frame, test, Scalar::Bool)?, None)),
            Condition::Let(pattern, value) => {
                let subject = self.subject(frame, value, [pattern])?;
                Ok((self.test(frame, pattern, &subject)?, Some((pattern, subject))))
            }
        }
    }

    pub fn either(
        &mut self,
        holds: Operand,
        ty: &Ty,
        accept: impl FnOnce(&mut Self) -> Flow<Value>,
        reject: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if let Some(known) = holds.constant() {
            return if known.bits == 0 { reject(self) } else { accept(self) };
        }
        let exit = self.new_exit(ty)?;
        self.branch(
            holds,
            |this| accept(this).and_then(|value| this.arrive(&exit, &value)),
            |this| reject(this).and_then(|value| this.arrive(&exit, &value)),
        )?;
        self.result_of(&exit)
    }

    pub fn conditional(
        &mut self,
        frame: &Rc<Frame>,
        conditions: &[Condition],
        accept: &Expr,
        reject: Option<&Expr>,
        ty: &Ty,
    ) -> Flow<Value> {
        let reject = |this: &mut Self| reject.map_or(Ok(Value::Absent), |reject| this.value(frame, reject));
        let [condition] = conditions else {
            let exit = self.new_exit(ty)?;
            return self.scope(&exit, |this| {
                this.if_all(frame, conditions, &mut |this| {
                    this.value(frame, accept).and_then(|value| this.jump(&exit, &value))
                })?;
                reject(this)
            });
        };
        let (holds, binding) = self.condition(frame, condition)?;
        let accept = |this: &mut Self| {
            binding.iter().try_for_each(|(pattern, subject)| this.bind(frame, pattern, subject))?;
            this.value(frame, accept)
        };
        self.either(holds, ty, accept, reject)
    }

    pub fn choice(&mut self, frame: &Rc<Frame>, subject: &Expr, arms: &[Arm], ty: &Ty) -> Flow<Value> {
        let subject = self.subject(frame, subject, arms.iter().map(|arm| &arm.pattern))?;
        let take = |this: &mut Self, arm: &Arm| {
            this.bind(frame, &arm.pattern, &subject).and_then(|()| this.value(frame, &arm.value))
        };
        // rustc has checked that the arms cover everything, so the last needs no test.
        let Some((last, earlier)) = arms.split_last() else { return Ok(Value::Absent) };
        match earlier {
            [] if last.guard.is_empty() => return take(self, last),
            [first] if first.guard.is_empty() && last.guard.is_empty() => {
                let holds = self.test(frame, &first.pattern, &subject)?;
                return self.either(holds, ty, |this| take(this, first), |this| take(this, last));
            }
            _ => {}
        }
        // The arms follow one another rather than nest, because some drivers miscompile deep nesting.
        let exit = self.new_exit(ty)?;
        self.scope(&exit, |this| {
            for arm in if last.guard.is_empty() { earlier } else { arms } {
                // A guard that fails is tried again with the bindings of the next case of an `|`.
                let cases = if arm.guard.is_empty() { vec![arm.pattern.clone()] } else { this.cases(&arm.pattern)? };
                for pattern in &cases {
                    let holds = this.test(frame, pattern, &subject)?;
                    this.when(holds, |this| {
                        this.bind(frame, pattern, &subject)?;
                        this.if_all(frame, &arm.guard, &mut |this| {
                            this.value(frame, &arm.value).and_then(|value| this.jump(&exit, &value))
                        })
                    })?;
                }
            }
            if last.guard.is_empty() { take(this, last) } else { Ok(Value::Absent) }
        })
    }

    /// Lowers a loop's body, again if it gave a reference a target that an earlier part of it should have known.
    fn loop_body(&mut self, mut body: impl FnMut(&mut Self) -> Flow<()>) -> Flow<Block> {
        for _ in 0..MAX_LOOP_ATTEMPTS {
            self.loops.push(OpenLoop { started_at: self.emitted, depth: self.depth(), is_stale: false });
            let outcome = self.nested_block(&mut body);
            let is_stale = self.loops.pop().is_some_and(|open| open.is_stale);
            let (block, _) = outcome?;
            if !is_stale {
                return Ok(block);
            }
        }
        refuse!(
            self.position.span,
            "a reference in this loop points to something new on every iteration, which a GPU cannot follow: keep an index or a copy"
        )
    }

    pub fn open_loop(&mut self, frame: &Rc<Frame>, id: ExitId, body: &Expr, ty: &Ty) -> Flow<Value> {
        let exit = self.new_exit(ty)?;
        frame.exits.borrow_mut()[id] = Some(exit.clone());
        let body = self.loop_body(|this| this.value(frame, body).map(drop))?;
        self.emit(Op::Loop { label: exit.label, body });
        self.result_of(&exit)
    }

    /// `count` is a `usize`, and each iteration gets its number as a `U32`.
    pub fn counted_loop(
        &mut self,
        count: Operand,
        mut iteration: impl FnMut(&mut Self, Operand) -> Flow<()>,
    ) -> Flow<()> {
        let (label, mut index) = (self.kernel.add_label(), ValueId(0));
        let body = self.loop_body(|this| {
            // The index is made inside, so that it counts among the values that cannot leave the body.
            index = this.kernel.add_value(Scalar::U32);
            iteration(this, index.into())
        })?;
        self.emit_counted_loop(label, index, count, body);
        Ok(())
    }

    pub fn for_loop(
        &mut self,
        frame: &Rc<Frame>,
        id: ExitId,
        drive: CalleeId,
        iterator: &Expr,
        iteration: &Rc<Iteration>,
    ) -> Flow<Value> {
        let arguments = vec![
            self.value(frame, iterator)?,
            Value::Callable(Rc::new(Callable::Iteration(frame.clone(), iteration.clone()))),
        ];
        self.leavable(frame, id, &Ty::unit(), |this| this.call(&frame.body.callees[drive], arguments))
    }
}
