//! Functions and their calls.
//!
//! A naga expression belongs to one function. So a function declares anew each global that it uses, and takes as further
//! parameters what only the entry point has: the invocation's ids and its local arrays.

use crate::builder::Value;
use crate::emitter::{Body, Emitter};
use crate::inputs::identifier;
use crate::storage::Storage;
use kernel_ir::{Builtin, Function, FunctionId, MemoryId, Operand, Scalar, ValueId};
use naga::{AddressSpace, Expression, Handle, Span, Statement, TypeInner};
use std::mem;

/// A parameter that the IR's function does not list.
#[derive(Clone, Copy)]
pub(crate) enum Capture {
    Builtin(Builtin),
    /// The local array that holds a memory's cells of this many bytes.
    Array(MemoryId, u32),
}

/// A function that has been written.
#[derive(Clone)]
pub(crate) struct Signature {
    handle: Handle<naga::Function>,
    captures: Vec<Capture>,
}

impl<'a> Emitter<'a> {
    pub fn call(&mut self, id: FunctionId, arguments: &[Operand], memories: &[MemoryId], results: &[ValueId]) {
        let function = &self.kernel.functions[id.index()];
        if self.signatures[id.index()].is_none() {
            self.signatures[id.index()] = Some(self.write_function(function));
        }
        let Signature { handle, captures } = self.signatures[id.index()].clone().expect("it was written above");
        let mut arguments: Vec<_> = self.operands(arguments).into_iter().map(|value| self.b.expr(value)).collect();
        for capture in captures {
            arguments.push(match capture {
                Capture::Builtin(builtin) => {
                    let value = self.builtin(builtin);
                    self.b.expr(value)
                }
                Capture::Array(memory, cell_bytes) => {
                    let position = function.memories.iter().position(|&own| own == memory);
                    self.storage(position.map_or(memory, |position| memories[position]), cell_bytes).pointer
                }
            });
        }
        let result = (!results.is_empty()).then(|| self.b.declare(Expression::CallResult(handle)));
        self.b.push(Statement::Call { function: handle, arguments, result });
        let Some(whole) = result else { return };
        for (position, &result) in (0..).zip(results) {
            let ty = self.kernel.scalar_of(result.into());
            let value = if results.len() == 1 { Value::Held(whole, ty) } else { self.b.lane(whole, position, ty) };
            self.define(result, value);
        }
    }

    fn write_function(&mut self, function: &'a Function) -> Signature {
        let caller = (self.b.start_function(), mem::replace(&mut self.own, Body::of_function()));
        for &parameter in &function.parameters {
            let value = self.scalar_parameter("argument", self.kernel.scalar_of(parameter.into()));
            self.define(parameter, value);
        }
        self.body(&function.body);

        let (name, results) = (identifier(&self.kernel.callees[function.callee.index()].name), &function.results);
        let results = self.operands(results);
        let mut components: Vec<_> = results.iter().map(|&result| self.b.expr(result)).collect();
        let result = match results[..] {
            [] => None,
            [only] => Some((self.b.scalar_type(only.ty()), components.remove(0))),
            _ => {
                let ty = self.results_type(&name, &results);
                Some((ty, self.b.emit(Expression::Compose { ty, components })))
            }
        };
        let written = self.b.finish_function(name, result, caller.0);
        let captures = mem::replace(&mut self.own, caller.1).captures.expect("a function has captures");
        Signature { handle: self.b.module.functions.append(written, Span::UNDEFINED), captures }
    }

    fn results_type(&mut self, function: &str, results: &[Value]) -> Handle<naga::Type> {
        let (mut members, mut end, mut alignment) = (Vec::new(), 0u32, 4);
        for (position, result) in results.iter().enumerate() {
            let bytes = (result.ty().bits() / 8).max(4);
            let (ty, offset) = (self.b.scalar_type(result.ty()), end.next_multiple_of(bytes));
            members.push(naga::StructMember { name: Some(format!("result{position}")), ty, binding: None, offset });
            (end, alignment) = (offset + bytes, alignment.max(bytes));
        }
        let inner = TypeInner::Struct { members, span: end.next_multiple_of(alignment) };
        self.b.module.types.insert(naga::Type { name: Some(format!("{function}_results")), inner }, Span::UNDEFINED)
    }

    /// An id, if this is a function and so must be passed it.
    pub fn capture_builtin(&mut self, builtin: Builtin) -> Option<Value> {
        self.own.captures.as_mut()?.push(Capture::Builtin(builtin));
        Some(self.scalar_parameter("id", builtin.ty()))
    }

    /// The array that holds a memory's cells of this many bytes, as the function being written reaches it.
    pub fn storage(&mut self, memory: MemoryId, cell_bytes: u32) -> Storage {
        let storage = self.backings[memory.index()].for_cell(cell_bytes);
        if self.own.captures.is_none() {
            return storage;
        }
        let pointer = self.own.arrays.get(&storage.pointer).copied().unwrap_or_else(|| match storage.global {
            Some(global) => self.b.declare(Expression::GlobalVariable(global)),
            None => {
                let base = self.array_of(storage.element, storage.len);
                let ty = self.b.ty(TypeInner::Pointer { base, space: AddressSpace::Function });
                self.own.captures.iter_mut().for_each(|captures| captures.push(Capture::Array(memory, cell_bytes)));
                self.b.add_argument("array", ty, None)
            }
        });
        self.own.arrays.insert(storage.pointer, pointer);
        Storage { pointer: if storage.is_wrapped { self.b.index(pointer, 1u32) } else { pointer }, ..storage }
    }

    fn scalar_parameter(&mut self, name: &str, scalar: Scalar) -> Value {
        let ty = self.b.scalar_type(scalar);
        Value::Held(self.b.add_argument(name, ty, None), scalar)
    }
}
