//! Builds kernels in the naive form that the compiler gives them.

use crate::BinaryOp::{Add, Less, LessEqual, Subtract};
use crate::*;

pub const WORD: MemoryType = MemoryType { ty: Scalar::U32, bytes: 4 };

#[derive(Default)]
pub struct Builder {
    pub kernel: Kernel,
}

impl Builder {
    pub fn new(workgroup_size: u32) -> Self {
        let mut builder = Self::default();
        builder.kernel.locations.push(SourceLocation::default());
        builder.kernel.workgroup_size[0] = Extent::Fixed(workgroup_size);
        builder
    }

    pub fn emit(&mut self, op: Op) {
        let statement = self.kernel.add_statement(LocationId(0), op);
        self.kernel.body.push(statement);
    }

    pub fn scalar(&self, operand: Operand) -> Scalar {
        match operand {
            Operand::Constant(constant) => constant.ty,
            Operand::Value(value) => match self.kernel.values[value.index()] {
                Type::Scalar(scalar) => scalar,
                Type::Matrix(_) => panic!("a matrix is no scalar"),
            },
        }
    }

    pub fn compute(&mut self, ty: Scalar, expression: Expression) -> Operand {
        let value = self.kernel.add_value(ty);
        self.emit(Op::Let(value, expression));
        value.into()
    }

    pub fn unary(&mut self, op: UnaryOp, a: Operand) -> Operand {
        self.compute(op.result(self.scalar(a)), Expression::Unary(op, a))
    }

    pub fn op(&mut self, op: BinaryOp, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
        let a = a.into();
        self.compute(op.result(self.scalar(a)), Expression::Binary(op, a, b.into()))
    }

    pub fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Operand {
        self.compute(self.scalar(a), Expression::Select(condition, a, b))
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Operand {
        let flag = matches!(builtin, Builtin::HasSubgroups | Builtin::DebugAssertions);
        self.compute(if flag { Scalar::Bool } else { Scalar::U32 }, Expression::Builtin(builtin))
    }

    pub fn parameter(&mut self, ty: Scalar, specialize: bool) -> Operand {
        let id = ParameterId(self.kernel.parameters.len() as u32);
        self.kernel.parameters.push(Parameter { name: format!("p{}", id.0), ty, specialize });
        self.compute(ty, Expression::Parameter(id))
    }

    pub fn memory(&mut self, space: Space, unit: u32) -> MemoryId {
        self.kernel.add_memory(Memory {
            name: String::new(),
            location: LocationId(0),
            space,
            unit,
            element_bytes: 4,
            shape: Vec::new(),
        })
    }

    /// A buffer of words, and its length.
    pub fn buffer(&mut self) -> (MemoryId, Operand) {
        self.view(true)
    }

    pub fn view(&mut self, writable: bool) -> (MemoryId, Operand) {
        let memory = self.memory(Space::Buffer { writable, single: false }, 4);
        (memory, self.compute(Scalar::U32, Expression::Length(memory)))
    }

    pub fn variable(&mut self, start: impl Into<Operand>) -> VariableId {
        let start = start.into();
        let variable = self.kernel.add_variable("", self.scalar(start));
        self.set(variable, start);
        variable
    }

    pub fn get(&mut self, variable: VariableId) -> Operand {
        let value = self.kernel.add_value(self.kernel.variables[variable.index()].ty);
        self.emit(Op::Get(value, variable));
        value.into()
    }

    pub fn set(&mut self, variable: VariableId, value: impl Into<Operand>) {
        self.emit(Op::Set(variable, value.into()));
    }

    pub fn message(&mut self) -> MessageId {
        self.kernel.messages.push(Message::default());
        MessageId(self.kernel.messages.len() as u32 - 1)
    }

    pub fn print(&mut self, arguments: &[Operand]) {
        let message = self.message();
        self.emit(Op::Print { message, arguments: arguments.to_vec() });
    }

    pub fn check(&mut self, kind: CheckKind, condition: Operand, arguments: &[Operand]) {
        let message = self.message();
        self.emit(Op::Check { condition, kind, message, arguments: arguments.to_vec() });
    }

    /// The checked address of `memory[index]`.
    pub fn index(&mut self, memory: MemoryId, index: impl Into<Operand>, len: impl Into<Operand>) -> Address {
        let (index, len) = (index.into(), len.into());
        let guard = self.op(Less, index, len);
        self.check(CheckKind::Bounds, guard, &[index, len]);
        Address { memory, index, offset: 0, guard }
    }

    pub fn load(&mut self, address: Address, cell: MemoryType) -> Operand {
        let result = self.kernel.add_value(cell.ty);
        self.emit(Op::Load { results: vec![result], address, cell });
        result.into()
    }

    /// `memory[index] = 1`.
    pub fn touch(&mut self, memory: MemoryId, index: impl Into<Operand>, len: impl Into<Operand>) {
        let address = self.index(memory, index, len);
        self.emit(Op::Store { address, cell: WORD, values: vec![1u32.into()] });
    }

    pub fn block(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        let start = self.kernel.body.len();
        build(self);
        self.kernel.body.split_off(start)
    }

    pub fn either(&mut self, condition: Operand, accept: impl FnOnce(&mut Self), reject: impl FnOnce(&mut Self)) {
        let (accept, reject) = (self.block(accept), self.block(reject));
        self.emit(Op::If { condition, accept, reject });
    }

    pub fn when(&mut self, condition: Operand, accept: impl FnOnce(&mut Self)) {
        self.either(condition, accept, |_| {});
    }

    pub fn scope(&mut self, build: impl FnOnce(&mut Self, Label)) {
        let label = self.kernel.add_label();
        let body = self.block(|this| build(this, label));
        self.emit(Op::Scope { label, body });
    }

    /// `while condition { build }`.
    pub fn repeat(&mut self, condition: impl FnOnce(&mut Self) -> Operand, build: impl FnOnce(&mut Self)) {
        let label = self.kernel.add_label();
        let body = self.block(|this| {
            let condition = condition(this);
            this.either(condition, build, |this| this.emit(Op::Break(label)));
        });
        self.emit(Op::Loop { label, body });
    }

    pub fn count(&mut self, count: impl Into<Operand>, build: impl FnOnce(&mut Self, Operand)) {
        let (label, index) = (self.kernel.add_label(), self.kernel.add_value(Scalar::U32));
        let body = self.block(|this| build(this, index.into()));
        self.emit(Op::For { label, index, count: count.into(), body });
    }

    pub fn saturating_sub(&mut self, a: Operand, b: Operand) -> Operand {
        let (positive, difference) = (self.op(Less, b, a), self.op(Subtract, a, b));
        self.select(positive, difference, Constant::new(self.scalar(a), 0).into())
    }

    /// The item of `start..end` in turn `index`, with what the compiler says of it.
    pub fn item(&mut self, start: Operand, end: Operand, index: Operand) -> Operand {
        let item = self.op(Add, start, index);
        for fact in [self.op(Less, item, end), self.op(LessEqual, start, item)] {
            self.emit(Op::Assume(fact));
        }
        item
    }

    pub fn simplified(mut self) -> Kernel {
        simplify(&mut self.kernel);
        self.kernel
    }

    pub fn specialized(self, settings: &Specialization) -> Kernel {
        specialize(&self.simplified(), settings).unwrap()
    }
}

/// How many of a kernel's actions match a pattern.
macro_rules! count {
    ($kernel:expr, $pattern:pat $(if $guard:expr)?) => {{
        let mut count = 0;
        $crate::walk(&$kernel.body, &mut |statement| {
            count += usize::from(matches!(&statement.op, $pattern $(if $guard)?));
        });
        count
    }};
}

pub(super) use count;
