//! Inlines functions and closures, and evaluates constants.

use super::value::{Callable, Place, Value};
use super::{Flow, Frame, Layout, Lowering, Stop};
use crate::error::{Error, ErrorKind, Result, refuse};
use crate::infer;
use crate::items::Program;
use crate::typed::{Body, Callee, Expr, Function};
use crate::types::Ty;
use proc_macro2::Span;
use std::rc::Rc;

/// The most statements, or inlined calls, in a kernel. Past that a driver would take minutes, if the macro finished at all.
const MAX_KERNEL_SIZE: usize = 200_000;

/// The typed body of a callee. A mistake in the library's part is shown at the user's call.
fn body_of(program: &Program, callee: &Callee, span: Span) -> Result<Rc<Body>, Vec<Error>> {
    infer::body(program, callee).map_err(|errors| {
        if !program.in_library(callee.item) {
            return errors;
        }
        let (name, mut message) = (program.name(callee.item), errors[0].message.clone());
        // The library's own helpers have names that would mean nothing to the user.
        if !name.starts_with("__") {
            message += &format!(" (needed by `{name}`)");
        }
        vec![Error {
            span,
            message,
            kind: if errors[0].kind == ErrorKind::Refused { ErrorKind::Refused } else { ErrorKind::Invalid },
        }]
    })
}

/// The value of a constant that is plain data, but for references to other constants.
pub fn constant_value(program: &Program, callee: &Callee, span: Span) -> Result<Value> {
    if let Some(known) = program.recall(callee).or_else(|| program.constants.borrow().get(callee).cloned()) {
        return Ok(known);
    }
    let body =
        body_of(program, &infer::implementation(program, callee, span)?, span).map_err(|errors| errors[0].clone())?;
    let value = program.nested(span, || super::evaluate(program, &body, span))?;
    if !program.remember(callee, &value) {
        program.constants.borrow_mut().insert(callee.clone(), value.clone());
    }
    Ok(value)
}

impl Lowering<'_> {
    pub fn is_over_budget(&self) -> bool {
        self.emitted.max(self.calls) > MAX_KERNEL_SIZE
    }

    fn count_call(&mut self) -> Flow<()> {
        self.calls += 1;
        if self.is_over_budget() {
            refuse!(
                self.position.span,
                "with every call inlined this kernel passes {MAX_KERNEL_SIZE} operations: turn repeated calls into a loop, or split it"
            );
        }
        Ok(())
    }

    pub fn constant(&mut self, callee: &Callee, ty: &Ty) -> Flow<Value> {
        let layout = Layout::of(self.program, ty, self.position.span)?;
        if layout.is_plain {
            return Ok(constant_value(self.program, callee, self.position.span)?);
        }
        // A struct may hold a table beside a reference, and no invocation should have to fill that.
        if layout.needs_storage
            && !self.program.in_library(callee.item)
            && let Ok(value) = constant_value(self.program, callee, self.position.span)
        {
            return Ok(value);
        }
        self.call(callee, Vec::new())
    }

    pub fn call(&mut self, callee: &Callee, arguments: Vec<Value>) -> Flow<Value> {
        self.count_call()?;
        let (program, span) = (self.program, self.position.span);
        let callee = infer::implementation(program, callee, span)?;
        let item = program.item(callee.item);
        let in_library = program.in_library(callee.item);
        if in_library
            && item.parent.is_none()
            && item.as_function().is_some_and(|function| function.packed_body.is_none())
        {
            return self.intrinsic(&item.name, &callee.arguments, &arguments);
        }
        if self.active.contains(&callee) {
            refuse!(span, "`{}` calls itself, and a GPU has no call stack: write it as a loop", item.name);
        }
        let body = body_of(program, &callee, span).map_err(Stop::Failed)?;
        let frame = Frame::new(body.clone(), (!in_library).then(|| self.location()));
        self.active.push(callee);
        let start = self.start_of_call();
        let result = program.nested(span, || self.inline(&frame, &body.function, arguments));
        if let Some(callee) = self.active.pop()
            && result.is_ok()
        {
            self.mark_call(callee, start);
        }
        result
    }

    /// Calls one of the library's free functions.
    pub fn call_library(&mut self, name: &str, types: &[&Ty], arguments: Vec<Value>) -> Flow<Value> {
        let types = types.iter().map(|&ty| ty.clone()).collect();
        self.call(&Callee { item: self.program.known(name), arguments: types }, arguments)
    }

    /// Calls a method of one of the library's traits, whose arguments start with `types`.
    pub fn call_trait(&mut self, trait_name: &str, method: &str, types: &[&Ty], arguments: Vec<Value>) -> Flow<Value> {
        let count = infer::own_argument_count(&self.program.item(self.program.known(trait_name)));
        let types = types.iter().cycle().take(count).map(|&ty| ty.clone()).collect();
        self.call(&Callee { item: self.program.known_member(trait_name, method), arguments: types }, arguments)
    }

    pub fn inline(&mut self, frame: &Rc<Frame>, function: &Function, arguments: Vec<Value>) -> Flow<Value> {
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            self.bind_argument(frame, parameter, argument)?;
        }
        match function.exit {
            Some(exit) => self
                .leavable(frame, exit, &frame.body.types[function.result], |this| this.value(frame, &function.value)),
            None => self.value(frame, &function.value),
        }
    }

    fn bind_argument(&mut self, frame: &Rc<Frame>, parameter: &crate::typed::Pattern, argument: Value) -> Flow<()> {
        let borrows_mutably =
            |kind: &_| matches!(kind, crate::typed::PatternKind::Bind { by_reference: Some(true), .. });
        let place = match argument {
            Value::Reference(_) => Place::Fixed(argument),
            _ if parameter.contains(&borrows_mutably) => {
                self.spill(&argument, &*self.layout_in(frame, parameter.ty)?, "")?
            }
            _ => Place::Fixed(argument),
        };
        self.bind(frame, parameter, &place.into())
    }

    pub fn call_expression(&mut self, frame: &Rc<Frame>, function: &Expr, arguments: &[Expr]) -> Flow<Value> {
        let function = self.place(frame, function, false)?.place;
        let arguments = self.values(frame, arguments)?;
        self.call_place(&function, arguments)
    }

    /// Calls the closure or function in a place, through any references.
    pub fn call_place(&mut self, function: &Place, arguments: Vec<Value>) -> Flow<Value> {
        match function {
            Place::Fixed(value) => self.call_value(value, arguments),
            Place::Static(slot) => self.call_value(&slot.value(), arguments),
            _ => refuse!(
                self.position.span,
                "a GPU cannot choose between functions or closures as it runs: branch around the calls, or use an enum"
            ),
        }
    }

    pub fn call_value(&mut self, function: &Value, arguments: Vec<Value>) -> Flow<Value> {
        let callable = match function {
            Value::Callable(callable) => callable,
            Value::Reference(pointer) => return self.call_place(&pointer.place, arguments),
            _ => return Ok(Value::Absent),
        };
        self.count_call()?;
        // One function may well be active twice with a closure between, as `__drive` is in nested loops.
        let active = std::mem::take(&mut self.active);
        let result = self.program.nested(self.position.span, || match &**callable {
            Callable::Function(callee) => self.call(callee, arguments),
            Callable::Constructor(ty, variant) => Ok(self.variant_value(ty, *variant, arguments.into())),
            Callable::Closure { body, closure, caller, captures } => {
                let frame = Frame::new(body.clone(), *caller);
                self.bind_captures(&frame, closure, captures)?;
                self.inline(&frame, &closure.function, arguments)
            }
            Callable::Iteration(frame, iteration) => {
                arguments.into_iter().try_for_each(|item| self.bind_argument(frame, &iteration.pattern, item))?;
                self.value(frame, &iteration.body)
            }
        });
        self.active = active;
        result
    }
}
