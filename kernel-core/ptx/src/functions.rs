//! Functions and their calls, in the form of CUDA's own: the arguments and the results are each one array of bytes.
//!
//! A function cannot reach the kernel's parameters or its memories by name. So it gains a parameter for each that it uses.

use crate::Argument;
use crate::code::{Code, Value, bits_name, instruction};
use crate::emitter::{Emitter, symbol};
use kernel_ir::{FunctionId, MemoryId, Operand, Scalar, ValueId};
use std::fmt::Write;
use std::mem;

/// A parameter that the IR's function does not list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Capture {
    Argument(Argument),
    /// The address of a shared or a private memory.
    Address(MemoryId),
    FoldedWorkgroup,
}

/// The parameters of the function that is being written.
#[derive(Default)]
pub(crate) struct Parameters {
    layout: Layout,
    captures: Vec<(Capture, Value)>,
}

/// A function that has been written.
#[derive(Clone)]
pub(crate) struct Signature {
    name: String,
    captures: Vec<Capture>,
}

/// Places scalars one after another in an array of bytes. A `Bool` takes a word.
#[derive(Default)]
struct Layout {
    bytes: u32,
}

impl Layout {
    fn place(&mut self, ty: Scalar) -> u32 {
        let size = ty.bits().max(32) / 8;
        self.bytes = self.bytes.next_multiple_of(size) + size;
        self.bytes - size
    }

    fn of(types: impl Iterator<Item = Scalar>) -> Self {
        let mut layout = Self::default();
        types.for_each(|ty| _ = layout.place(ty));
        layout
    }

    /// Declares the array, which is never empty.
    fn declaration(&self, name: &str) -> String {
        format!(".param .align 8 .b8 {name}[{}]", self.bytes.max(1).next_multiple_of(8))
    }

    fn load(&mut self, code: &mut Code, array: &str, ty: Scalar) -> Value {
        let loaded = code.register(if ty == Scalar::Bool { Scalar::U32 } else { ty });
        instruction!(code, "ld.param.{} {loaded}, [{array}+{}]", bits_name(loaded.ty()), self.place(ty));
        if ty == Scalar::Bool { code.of_words(&[loaded], ty) } else { loaded }
    }

    /// `register` is from [`storable`].
    fn store(&mut self, code: &mut Code, array: &str, register: Value) {
        instruction!(code, "st.param.{} [{array}+{}], {register}", bits_name(register.ty()), self.place(register.ty()));
    }
}

fn storable(code: &mut Code, value: Value) -> Value {
    if value.ty() == Scalar::Bool { code.words(value)[0] } else { code.in_register(value) }
}

impl Emitter<'_> {
    pub fn call(&mut self, id: FunctionId, arguments: &[Operand], memories: &[MemoryId], results: &[ValueId]) {
        if self.signatures[id.index()].is_none() {
            self.signatures[id.index()] = Some(self.write_function(id));
        }
        let Signature { name, captures } = self.signatures[id.index()].clone().expect("it was written above");
        let mut values: Vec<_> = arguments.iter().map(|&argument| self.operand(argument)).collect();
        let own_memories = &self.kernel.functions[id.index()].memories;
        values.extend(captures.into_iter().map(|capture| match capture {
            Capture::Argument(argument) => self.argument(argument),
            Capture::Address(memory) => {
                let position = own_memories.iter().position(|&own| own == memory);
                self.address_of_memory(position.map_or(memory, |position| memories[position]))
            }
            Capture::FoldedWorkgroup => self.folded_workgroup().expect("the callee found one"),
        }));
        let values: Vec<_> = values.into_iter().map(|value| storable(&mut self.code, value)).collect();
        let types: Vec<_> = results.iter().map(|&result| self.kernel.scalar_of(result.into())).collect();

        self.code.line("{");
        instruction!(self.code, "{}", Layout::of(values.iter().map(|value| value.ty())).declaration("passed"));
        instruction!(self.code, "{}", Layout::of(types.iter().copied()).declaration("returned"));
        let (mut passed, mut returned) = (Layout::default(), Layout::default());
        values.into_iter().for_each(|value| passed.store(&mut self.code, "passed", value));
        instruction!(self.code, "call (returned), {name}, (passed)");
        for (&result, ty) in results.iter().zip(types) {
            let value = returned.load(&mut self.code, "returned", ty);
            self.define(result, value);
        }
        self.code.line("}");
    }

    fn write_function(&mut self, id: FunctionId) -> Signature {
        let (kernel, function) = (self.kernel, &self.kernel.functions[id.index()]);
        let (code, frames) = (mem::take(&mut self.code), mem::take(&mut self.frames));
        let (origins, outer) = (mem::take(&mut self.origins), self.parameters.replace(Parameters::default()));
        for &parameter in &function.parameters {
            let value = self.add_parameter(kernel.scalar_of(parameter.into()));
            self.define(parameter, value);
        }
        for &variable in &function.variables {
            self.variables[variable.index()] = self.zeros(kernel.variables[variable.index()].ty);
        }
        self.block(&function.body);
        let mut results = Layout::default();
        for &result in &function.results {
            let value = self.operand(result);
            let value = storable(&mut self.code, value);
            results.store(&mut self.code, "results", value);
        }

        (self.frames, self.origins) = (frames, origins);
        let Parameters { layout, captures } = mem::replace(&mut self.parameters, outer).expect("it was set above");
        let name = symbol(&format!("function{}", id.0), &kernel.callees[function.callee.index()].name);
        _ = writeln!(
            self.functions,
            ".func ({}) {name}({})\n{{\n{}\tret;\n}}\n",
            results.declaration("results"),
            layout.declaration("parameters"),
            mem::replace(&mut self.code, code).finish(),
        );
        Signature { name, captures: captures.into_iter().map(|(capture, _)| capture).collect() }
    }

    /// The text of all the functions that have been written.
    ///
    /// A table takes their addresses, which holds the assembler to the calling convention. Otherwise it allocates
    /// registers across calls, and may then recompute one call's result from registers that a later call has changed.
    pub fn take_functions(&mut self) -> String {
        let names: Vec<_> = self.signatures.iter().flatten().map(|signature| signature.name.as_str()).collect();
        if !names.is_empty() {
            _ = writeln!(
                self.functions,
                ".visible .global .u64 functions[{}] = {{{}}};\n",
                names.len(),
                names.join(", ")
            );
        }
        mem::take(&mut self.functions)
    }

    /// The parameter for something of the kernel's, if a function is being written.
    pub fn captured(&mut self, capture: Capture, ty: Scalar) -> Option<Value> {
        if let Some(&(_, value)) = self.parameters.as_ref()?.captures.iter().find(|(known, _)| *known == capture) {
            return Some(value);
        }
        let value = self.add_parameter(ty);
        self.parameters.as_mut()?.captures.push((capture, value));
        Some(value)
    }

    fn add_parameter(&mut self, ty: Scalar) -> Value {
        let layout = &mut self.parameters.as_mut().expect("a function is being written").layout;
        self.code.in_prologue(|code| layout.load(code, "parameters", ty))
    }
}
