//! Writes IR: a new kernel, or the statements that a pass puts in the place of others.
//!
//! ```
//! use kernel_ir::{BinaryOp, Builder, Builtin, Expression, MemoryType, Op, Address, verify};
//!
//! let mut b = Builder::new("double", [64, 1, 1]);
//! let out = b.buffer("out", true, 4);
//! let lane = b.builtin(Builtin::LocalIndex);
//! let twice = b.binary(BinaryOp::Multiply, lane, 2u32);
//! b.store(Address::new(out, lane), MemoryType::U32, twice);
//! let mut kernel = b.finish();
//!
//! // A pass that turns each doubling into a sum.
//! kernel.rewrite(|b, statement| match statement.op {
//!     Op::Let(result, Expression::Binary(BinaryOp::Multiply, x, factor)) if factor == 2u32.into() => {
//!         let sum = b.binary(BinaryOp::Add, x, x);
//!         b.replace(result, sum);
//!     }
//!     _ => b.keep(statement),
//! });
//! verify(&kernel).unwrap();
//! ```

use crate::{Address, AtomicOp, BinaryOp, Block, Builtin, CheckKind, Expression, Extent, Kernel, Label, LocationId};
use crate::{MatrixType, Memory, MemoryId, MemoryType, Message, MessageId, Op, Operand, Parameter, ParameterId};
use crate::{Scalar, SourceLocation, Space, Statement, SubgroupOp, Type, UnaryOp, ValueId, VariableId, walk_mut};

/// Appends statements to a kernel. It writes what it is told: only `not`, `and` and `or` fold constants.
#[derive(Debug)]
pub struct Builder {
    /// The kernel. Its body is the block that is being written.
    pub kernel: Kernel,
    /// The source location that new statements get.
    pub location: LocationId,
    /// For each value, what [`replace`](Self::replace) has put in its place.
    replacements: Vec<Option<Operand>>,
}

impl Kernel {
    /// Gives `pass` each statement in source order, after those nested in it, to [`keep`](Builder::keep) or to write
    /// others in its place.
    pub fn rewrite(&mut self, mut pass: impl FnMut(&mut Builder, Statement)) {
        fn rewrite(b: &mut Builder, block: Block, pass: &mut impl FnMut(&mut Builder, Statement)) -> Block {
            b.rewrite_block(block, |b, mut statement| {
                statement.op.visit_blocks_mut(|inner| *inner = rewrite(b, std::mem::take(inner), pass));
                pass(b, statement);
            })
        }
        self.rebuild(|b, body| b.kernel.body = rewrite(b, body, &mut pass));
    }

    /// Takes the body out, and lets `pass` write a new one. This is for a pass that adds a prologue, or that enters
    /// nested blocks itself with [`Builder::rewrite_block`].
    pub fn rebuild<T>(&mut self, pass: impl FnOnce(&mut Builder, Block) -> T) -> T {
        let body = std::mem::take(&mut self.body);
        let mut builder = Builder::from(std::mem::take(self));
        let result = pass(&mut builder, body);
        *self = builder.finish();
        result
    }
}

impl From<Kernel> for Builder {
    /// Goes on at the end of the kernel's body.
    fn from(kernel: Kernel) -> Self {
        Self { kernel, location: LocationId(0), replacements: Vec::new() }
    }
}

/// Starting, finishing and rewriting.
impl Builder {
    /// Starts an empty kernel.
    pub fn new(name: &str, workgroup_size: [u32; 3]) -> Self {
        Self::from(Kernel {
            name: name.to_owned(),
            workgroup_size: workgroup_size.map(Extent::Fixed),
            locations: vec![SourceLocation::default()],
            ..Kernel::default()
        })
    }

    /// The kernel, with every replacement made.
    pub fn finish(mut self) -> Kernel {
        if !self.replacements.is_empty() {
            walk_mut(&mut self.kernel.body, &mut |statement| substitute(&self.replacements, &mut statement.op));
        }
        self.kernel
    }

    /// Appends a new statement.
    pub fn push(&mut self, op: Op) {
        let statement = self.kernel.add_statement(self.location, op);
        self.kernel.body.push(statement);
    }

    /// Appends a statement that exists already, with its id and its location.
    pub fn keep(&mut self, statement: Statement) {
        self.kernel.body.push(statement);
    }

    /// Appends statements that exist already.
    pub fn keep_all(&mut self, block: Block) {
        self.kernel.body.extend(block);
    }

    /// Makes every use of `value`, whose definition the pass drops, a use of `operand`.
    pub fn replace(&mut self, value: ValueId, operand: impl Into<Operand>) {
        if self.replacements.len() <= value.index() {
            self.replacements.resize(value.index() + 1, None);
        }
        let operand = operand.into();
        self.replacements[value.index()] = (operand != value.into()).then_some(operand);
    }

    /// Returns the statements that `build` writes, and does not append them.
    pub fn block(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.kernel.body);
        build(self);
        std::mem::replace(&mut self.kernel.body, outer)
    }

    /// Returns what `pass` writes for each statement of a block, without entering nested blocks. The statement's
    /// operands have been replaced, and new statements get its location.
    pub fn rewrite_block(&mut self, block: Block, mut pass: impl FnMut(&mut Self, Statement)) -> Block {
        let location = self.location;
        let rewritten = self.block(|b| {
            b.kernel.body.reserve(block.len());
            for mut statement in block {
                if !b.replacements.is_empty() {
                    substitute(&b.replacements, &mut statement.op);
                }
                b.location = statement.location;
                pass(b, statement);
            }
        });
        self.location = location;
        rewritten
    }
}

fn substitute(replacements: &[Option<Operand>], op: &mut Op) {
    op.visit_operands_mut(|operand| {
        while let Operand::Value(value) = *operand
            && let Some(&Some(replacement)) = replacements.get(value.index())
        {
            *operand = replacement;
        }
    });
}

/// Values and variables.
impl Builder {
    /// The type of an operand that is no matrix.
    pub fn scalar(&self, operand: impl Into<Operand>) -> Scalar {
        self.kernel.scalar_of(operand.into())
    }

    /// Appends the operation that `define` makes for a new value.
    pub fn define(&mut self, ty: impl Into<Type>, define: impl FnOnce(ValueId) -> Op) -> Operand {
        let value = self.kernel.add_value(ty);
        self.push(define(value));
        value.into()
    }

    /// The value of an expression.
    pub fn compute(&mut self, ty: impl Into<Type>, expression: Expression) -> Operand {
        self.define(ty, |value| Op::Let(value, expression))
    }

    /// `op(a)`.
    pub fn unary(&mut self, op: UnaryOp, a: impl Into<Operand>) -> Operand {
        let a = a.into();
        self.compute(op.result(self.scalar(a)), Expression::Unary(op, a))
    }

    /// `op(a, b)`.
    pub fn binary(&mut self, op: BinaryOp, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
        let a = a.into();
        self.compute(op.result(self.scalar(a)), Expression::Binary(op, a, b.into()))
    }

    /// `a` if the condition is true, else `b`.
    pub fn select(&mut self, condition: Operand, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
        let a = a.into();
        self.compute(self.scalar(a), Expression::Select(condition, a, b.into()))
    }

    /// `a * b + c` on floats.
    pub fn mul_add(&mut self, a: impl Into<Operand>, b: impl Into<Operand>, c: impl Into<Operand>) -> Operand {
        let a = a.into();
        self.compute(self.scalar(a), Expression::MulAdd(a, b.into(), c.into()))
    }

    /// `a as to`, or `a` itself if it has that type.
    pub fn convert(&mut self, a: Operand, to: Scalar) -> Operand {
        if self.scalar(a) == to { a } else { self.unary(UnaryOp::Convert(to), a) }
    }

    /// The bits of `a` as another type of its width, or `a` itself if it has that type.
    pub fn bitcast(&mut self, a: Operand, to: Scalar) -> Operand {
        if self.scalar(a) == to { a } else { self.unary(UnaryOp::Bitcast(to), a) }
    }

    /// `!a`, folded if it is a constant.
    pub fn not(&mut self, a: Operand) -> Operand {
        a.constant().map_or_else(|| self.unary(UnaryOp::Not, a), |known| UnaryOp::Not.apply(known).into())
    }

    /// `a & b` on conditions, folded if either is a constant.
    pub fn and(&mut self, a: Operand, b: Operand) -> Operand {
        self.connect(BinaryOp::And, true.into(), a, b)
    }

    /// `a | b` on conditions, folded if either is a constant.
    pub fn or(&mut self, a: Operand, b: Operand) -> Operand {
        self.connect(BinaryOp::Or, false.into(), a, b)
    }

    fn connect(&mut self, op: BinaryOp, neutral: Operand, a: Operand, b: Operand) -> Operand {
        match (a, b) {
            (known, other) | (other, known) if known == neutral => other,
            (known @ Operand::Constant(_), _) | (_, known @ Operand::Constant(_)) => known,
            _ => self.binary(op, a, b),
        }
    }

    /// The value of a built-in.
    pub fn builtin(&mut self, builtin: Builtin) -> Operand {
        self.compute(builtin.ty(), Expression::Builtin(builtin))
    }

    /// Adds a parameter, and reads it.
    pub fn parameter(&mut self, name: &str, ty: Scalar, specialize: bool) -> Operand {
        let id = ParameterId(self.kernel.parameters.len() as u32);
        self.kernel.parameters.push(Parameter { name: name.to_owned(), ty, specialize });
        self.compute(ty, Expression::Parameter(id))
    }

    /// Adds a variable, and sets it here.
    pub fn variable(&mut self, name: &str, start: impl Into<Operand>) -> VariableId {
        let start = start.into();
        let variable = self.kernel.add_variable(name, self.kernel.type_of(start));
        self.set(variable, start);
        variable
    }

    /// Reads a variable.
    pub fn get(&mut self, variable: VariableId) -> Operand {
        self.define(self.kernel.variables[variable.index()].ty, |value| Op::Get(value, variable))
    }

    /// Writes a variable.
    pub fn set(&mut self, variable: VariableId, value: impl Into<Operand>) {
        self.push(Op::Set(variable, value.into()));
    }
}

/// Memory, and operations that invocations run together.
impl Builder {
    /// Adds a memory whose addresses count in elements of `unit` bytes.
    pub fn memory(&mut self, name: &str, space: Space, unit: u32) -> MemoryId {
        let (name, location) = (name.to_owned(), self.location);
        self.kernel.add_memory(Memory {
            name,
            location,
            space,
            unit,
            element_bytes: unit,
            shape: Vec::new(),
            tile: None,
        })
    }

    /// Adds a view of a buffer. Buffers come before all other memories.
    pub fn buffer(&mut self, name: &str, writable: bool, unit: u32) -> MemoryId {
        self.memory(name, Space::Buffer { writable, single: false }, unit)
    }

    /// The number of elements in a buffer's view.
    pub fn length(&mut self, buffer: MemoryId) -> Operand {
        self.compute(Scalar::U32, Expression::Length(buffer))
    }

    /// Reads one scalar.
    pub fn load(&mut self, address: Address, cell: MemoryType) -> Operand {
        self.define(cell.ty, |result| Op::Load { results: vec![result], address, cell })
    }

    /// Writes one scalar.
    pub fn store(&mut self, address: Address, cell: MemoryType, value: impl Into<Operand>) {
        self.push(Op::Store { address, cell, values: vec![value.into()] });
    }

    /// An atomic operation on a scalar of `value`'s type. Returns the old one.
    pub fn atomic(&mut self, op: AtomicOp, address: Address, value: impl Into<Operand>) -> Operand {
        let value = value.into();
        self.define(self.scalar(value), |result| Op::Atomic { result, op, address, value })
    }

    /// A workgroup barrier.
    pub fn barrier(&mut self) {
        self.push(Op::Barrier);
    }

    /// A barrier that gives every invocation the value of invocation 0.
    pub fn broadcast(&mut self, value: Operand) -> Operand {
        self.define(self.scalar(value), |result| Op::Broadcast { results: vec![result], values: vec![value] })
    }

    /// A subgroup operation other than a ballot.
    pub fn subgroup(&mut self, op: SubgroupOp, value: Operand) -> Operand {
        self.define(self.scalar(value), |result| Op::Subgroup { results: vec![result], op, value })
    }

    /// One bit for each lane of the subgroup: whether it is here with a true condition.
    pub fn ballot(&mut self, condition: Operand) -> [Operand; 4] {
        let results = [(); 4].map(|()| self.kernel.add_value(Scalar::U32));
        self.push(Op::Subgroup { results: results.to_vec(), op: SubgroupOp::Ballot, value: condition });
        results.map(Operand::from)
    }

    /// Reads a cooperative matrix.
    pub fn matrix_load(&mut self, ty: MatrixType, address: Address, stride: Operand, row_major: bool) -> Operand {
        self.define(Type::Matrix(ty), |result| Op::MatrixLoad { result, address, stride, row_major })
    }

    /// `a · b + c` on cooperative matrices.
    pub fn matrix_mul_add(&mut self, a: Operand, b: Operand, c: Operand) -> Operand {
        self.compute(self.kernel.type_of(c), Expression::MatrixMulAdd(a, b, c))
    }
}

/// Control flow and reports.
impl Builder {
    /// `if condition { accept }`.
    pub fn if_then(&mut self, condition: Operand, accept: impl FnOnce(&mut Self)) {
        self.if_else(condition, accept, |_| {});
    }

    /// `if condition { accept } else { reject }`.
    pub fn if_else(&mut self, condition: Operand, accept: impl FnOnce(&mut Self), reject: impl FnOnce(&mut Self)) {
        let (accept, reject) = (self.block(accept), self.block(reject));
        self.push(Op::If { condition, accept, reject });
    }

    /// An [`if_else`](Self::if_else) whose arms each give a value. Unlike a select, it runs only one of them.
    pub fn if_value(
        &mut self,
        ty: impl Into<Type>,
        condition: Operand,
        accept: impl FnOnce(&mut Self) -> Operand,
        reject: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        fn setting(result: VariableId, arm: impl FnOnce(&mut Builder) -> Operand) -> impl FnOnce(&mut Builder) {
            move |b| {
                let value = arm(b);
                b.set(result, value);
            }
        }
        let result = self.kernel.add_variable("", ty);
        self.if_else(condition, setting(result, accept), setting(result, reject));
        self.get(result)
    }

    /// A block that a break can leave early.
    pub fn scope(&mut self, body: impl FnOnce(&mut Self, Label)) {
        let label = self.kernel.add_label();
        let body = self.block(|b| body(b, label));
        self.push(Op::Scope { label, body, callee: None });
    }

    /// A loop that runs until a break leaves it.
    pub fn repeat(&mut self, body: impl FnOnce(&mut Self, Label)) {
        let label = self.kernel.add_label();
        let body = self.block(|b| body(b, label));
        self.push(Op::Loop { label, body });
    }

    /// `while condition { body }`, in the form that the compiler gives it.
    pub fn while_loop(&mut self, condition: impl FnOnce(&mut Self) -> Operand, body: impl FnOnce(&mut Self)) {
        self.repeat(|b, label| {
            let condition = condition(b);
            b.if_else(condition, body, |b| b.push(Op::Break(label)));
        });
    }

    /// `for index in 0..count { body }`.
    pub fn for_loop(&mut self, count: impl Into<Operand>, body: impl FnOnce(&mut Self, Operand, Label)) {
        let (label, index) = (self.kernel.add_label(), self.kernel.add_value(Scalar::U32));
        let body = self.block(|b| body(b, index.into(), label));
        self.push(Op::For { label, index, count: count.into(), body });
    }

    /// Leaves a scope or a loop if the condition is true.
    pub fn break_if(&mut self, condition: Operand, label: Label) {
        self.if_then(condition, |b| b.push(Op::Break(label)));
    }

    /// Adds a message for a check or a print.
    pub fn message(&mut self, message: Message) -> MessageId {
        self.kernel.messages.push(message);
        MessageId(self.kernel.messages.len() as u32 - 1)
    }

    /// Panics, with a new and empty message, unless the condition is true.
    pub fn check(&mut self, kind: CheckKind, condition: Operand, arguments: &[Operand]) {
        let message = self.message(Message::default());
        self.push(Op::Check { condition, kind, message, arguments: arguments.to_vec() });
    }

    /// Prints, with a new and empty message.
    pub fn print(&mut self, arguments: &[Operand]) {
        let message = self.message(Message::default());
        self.push(Op::Print { message, arguments: arguments.to_vec() });
    }

    /// Checks an index against a length, and returns the guarded address of `memory[index]`.
    pub fn checked_address(&mut self, memory: MemoryId, index: impl Into<Operand>, len: impl Into<Operand>) -> Address {
        let (index, len) = (index.into(), len.into());
        let guard = self.binary(BinaryOp::Less, index, len);
        self.check(CheckKind::Bounds, guard, &[index, len]);
        Address { memory, index, offset: 0, guard }
    }
}
