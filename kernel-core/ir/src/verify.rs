//! The verifier: checks the IR's own rules of ids, visibility, labels and types.
//!
//! A broken rule is a bug in the compiler or in a pass, and never in the user's kernel.

use crate::tile::TileOp;
use crate::{Address, AtomicOp, BinaryOp, Expression, Kernel, Label, MatrixRole, MatrixType, MemoryId, MemoryType};
use crate::{Op, Operand, Scalar, Space, Statement, SubgroupOp, TextureOp, Type, UnaryOp};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// A rule of the IR that a kernel breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{rule}, in {place}")]
pub struct VerifyError {
    /// What is wrong.
    pub rule: &'static str,
    /// The statement or the memory that it is wrong with.
    pub place: String,
}

/// Checks that a kernel keeps the rules of the IR.
pub fn verify(kernel: &Kernel) -> Result<(), VerifyError> {
    let mut past_buffers = false;
    for memory in &kernel.memories {
        let is_buffer = matches!(memory.space, Space::Buffer { .. });
        require(!(is_buffer && past_buffers), "a buffer follows another kind of memory")
            .and(require(matches!(memory.unit, 1 | 2 | 4), "the unit is not 1, 2 or 4"))
            .map_err(|rule| VerifyError { rule, place: format!("memory `{}`", memory.name) })?;
        past_buffers |= !is_buffer;
    }
    let mut verifier = Verifier {
        kernel,
        values: vec![Visibility::Undefined; kernel.values.len()],
        statements: vec![false; kernel.statements as usize],
        labels: vec![false; kernel.labels as usize],
        open: Vec::new(),
        functions: 0,
    };
    for function in &kernel.functions {
        function.parameters.iter().for_each(|parameter| verifier.values[parameter.index()] = Visibility::Visible);
        verifier.block(&function.body)?;
        function.parameters.iter().for_each(|parameter| verifier.values[parameter.index()] = Visibility::OutOfScope);
        verifier.functions += 1;
    }
    verifier.block(&kernel.body)
}

static VERIFIES_PASSES: LazyLock<AtomicBool> =
    LazyLock::new(|| AtomicBool::new(cfg!(test) || std::env::var_os("KERNEL_VERIFY").is_some_and(|on| on == "1")));

/// Turns [`verify_after`] on for this process, as `KERNEL_VERIFY=1` does. Tests call it.
pub fn verify_every_pass() {
    VERIFIES_PASSES.store(true, Ordering::Relaxed);
}

/// In tests, panics if the named pass has left a kernel that breaks a rule. Otherwise it does nothing.
#[track_caller]
pub fn verify_after(pass: &str, kernel: &Kernel) {
    if VERIFIES_PASSES.load(Ordering::Relaxed)
        && let Err(error) = verify(kernel)
    {
        panic!("invalid IR after {pass}: {error}\n{kernel}");
    }
}

/// `Err` names the rule that is broken.
type Rule<T = ()> = Result<T, &'static str>;

fn require(holds: bool, rule: &'static str) -> Rule {
    if holds { Ok(()) } else { Err(rule) }
}

/// Marks an id as taken, and returns whether it was in range and free.
fn claim(taken: &mut [bool], id: usize) -> bool {
    taken.get_mut(id).is_some_and(|taken| !std::mem::replace(taken, true))
}

#[derive(Clone, Copy, PartialEq)]
enum Visibility {
    Undefined,
    Visible,
    OutOfScope,
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    values: Vec<Visibility>,
    /// Whether each statement id has been seen.
    statements: Vec<bool>,
    /// Whether each label has been seen.
    labels: Vec<bool>,
    /// The labels of the enclosing scopes and loops.
    open: Vec<Label>,
    /// How many functions may be called here.
    functions: usize,
}

impl Verifier<'_> {
    fn block(&mut self, block: &[Statement]) -> Result<(), VerifyError> {
        for (position, statement) in block.iter().enumerate() {
            let depth = self.open.len();
            self.enter(statement, position + 1 == block.len()).map_err(|rule| {
                let mut op = statement.op.clone();
                op.visit_blocks_mut(Vec::clear);
                VerifyError { rule, place: format!("statement {}: {op:?}", statement.id.0) }
            })?;
            let mut nested = Ok(());
            statement.op.visit_blocks(|inner| {
                if nested.is_ok() {
                    nested = self.block(inner);
                }
            });
            nested?;
            self.open.truncate(depth);
            if let Op::For { index, .. } = statement.op {
                self.values[index.index()] = Visibility::OutOfScope;
            }
        }
        for statement in block {
            statement.op.results().iter().for_each(|result| self.values[result.index()] = Visibility::OutOfScope);
        }
        Ok(())
    }

    /// Checks a statement without its blocks, and brings what it defines into scope.
    fn enter(&mut self, Statement { id, location, op }: &Statement, is_last: bool) -> Rule {
        require(claim(&mut self.statements, id.index()), "the statement's id is not its own")?;
        require(location.index() < self.kernel.locations.len(), "the location does not exist")?;
        let mut visible = true;
        op.visit_operands(|operand| {
            if let Operand::Value(value) = operand {
                visible &= matches!(self.values.get(value.index()), Some(Visibility::Visible));
            }
        });
        require(visible, "an operand is not visible")?;
        for result in op.results() {
            let value = self.values.get_mut(result.index()).ok_or("a result has no type")?;
            require(
                std::mem::replace(value, Visibility::Visible) == Visibility::Undefined,
                "a value is defined twice",
            )?;
        }
        if let Op::Scope { label, .. } | Op::Loop { label, .. } | Op::For { label, .. } = *op {
            require(claim(&mut self.labels, label.index()), "the label is not unique")?;
            self.open.push(label);
        } else if let Op::Break(label) = op {
            require(self.open.contains(label), "the label does not enclose the break")?;
            require(is_last, "a statement follows the break")?;
        }
        for (position, address) in op.addresses().iter().enumerate() {
            self.address(address, position == 0 && op.effects().writes_memory())?;
        }
        self.types(op)
    }

    fn space(&self, memory: MemoryId) -> Rule<Space> {
        Ok(self.kernel.memories.get(memory.index()).ok_or("the memory does not exist")?.space)
    }

    fn address(&self, address: &Address, writes: bool) -> Rule {
        let read_only = matches!(self.space(address.memory)?, Space::Buffer { writable: false, .. });
        require(!(writes && read_only), "the buffer is read-only")?;
        self.is(address.index, Scalar::U32)?;
        self.is(address.guard, Scalar::Bool)
    }

    fn is(&self, operand: impl Into<Operand>, ty: impl Into<Type>) -> Rule {
        require(self.kernel.type_of(operand.into()) == ty.into(), "an operand or a result has the wrong type")
    }

    fn all_are<T: Copy + Into<Operand>>(&self, operands: &[T], ty: Scalar) -> Rule {
        operands.iter().try_for_each(|&operand| self.is(operand, ty))
    }

    fn scalar(&self, operand: impl Into<Operand>) -> Rule<Scalar> {
        match self.kernel.type_of(operand.into()) {
            Type::Scalar(scalar) => Ok(scalar),
            Type::Matrix(_) => Err("a matrix stands where a scalar must"),
        }
    }

    fn matrix(&self, operand: impl Into<Operand>) -> Rule<MatrixType> {
        match self.kernel.type_of(operand.into()) {
            Type::Matrix(matrix) => Ok(matrix),
            Type::Scalar(_) => Err("a scalar stands where a matrix must"),
        }
    }

    fn cells<T: Copy + Into<Operand>>(&self, address: Address, cell: MemoryType, operands: &[T]) -> Rule {
        let (bytes, unit) = (u32::from(cell.bytes), self.kernel.memories[address.memory.index()].unit);
        let fills = bytes == cell.ty.bits().div_ceil(8);
        let is_narrow = matches!(cell.ty, Scalar::U32 | Scalar::I32) && matches!(bytes, 1 | 2);
        require((fills || is_narrow) && unit <= bytes, "the memory type has an impossible size")?;
        require(!operands.is_empty(), "the access is empty")?;
        self.all_are(operands, cell.ty)
    }

    fn types(&self, op: &Op) -> Rule {
        let variable = |id: usize| self.kernel.variables.get(id).map(|it| it.ty).ok_or("the variable does not exist");
        let report = |message: usize, arguments: &[Operand]| {
            require(message < self.kernel.messages.len(), "the message does not exist")?;
            arguments.iter().try_for_each(|&argument| self.scalar(argument).map(drop))
        };
        match *op {
            Op::Let(result, expression) => self.expression(result.into(), expression),
            Op::Get(result, id) => self.is(result, variable(id.index())?),
            Op::Set(id, value) => self.is(value, variable(id.index())?),
            Op::Load { ref results, address, cell } => self.cells(address, cell, results),
            Op::Store { ref values, address, cell } => self.cells(address, cell, values),
            Op::Atomic { result, op, value, .. } => {
                let ty = self.scalar(result)?;
                let on_floats = matches!(op, AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap | AtomicOp::Add);
                require(ty.is_integer() || (ty.is_float() && on_floats), NO_SUCH_OPERATION)?;
                if let AtomicOp::CompareExchange(expected) = op {
                    self.is(expected, ty)?;
                }
                self.is(value, ty)
            }
            Op::Broadcast { ref results, ref values } => {
                require(results.len() == values.len(), WRONG_COUNT)?;
                results.iter().zip(values).try_for_each(|(&result, &value)| self.is(result, self.scalar(value)?))
            }
            Op::Subgroup { ref results, op, value } => {
                let (count, ty) = self.subgroup(op, self.scalar(value)?)?;
                require(results.len() == count, WRONG_COUNT)?;
                self.all_are(results, ty)
            }
            Op::MatrixLoad { result, stride, .. } => self.matrix(result).and(self.is(stride, Scalar::U32)),
            Op::MatrixStore { value, stride, .. } => self.matrix(value).and(self.is(stride, Scalar::U32)),
            Op::Texture { ref results, op, ref operands } => {
                let dimensions = op.dimensions(operands.len());
                let (count, coordinates, ty) = match op {
                    TextureOp::Load => (4, 1..2 + dimensions, Scalar::U32),
                    TextureOp::Sample => (4, 1..2 + dimensions, Scalar::F32),
                    TextureOp::Store => (0, 1..1 + dimensions, Scalar::U32),
                };
                require(results.len() == count && matches!(dimensions, 2 | 3), WRONG_COUNT)?;
                self.is(operands[0], Scalar::U32).and(self.all_are(&operands[coordinates], ty))
            }
            Op::Tile { op, ref addresses, ref operands, ref results } => {
                require(results.len() == if op == TileOp::Begin { 2 } else { 0 }, WRONG_COUNT)?;
                self.tile(op, addresses, operands)
            }
            Op::If { condition, .. } | Op::Assume(condition) => self.is(condition, Scalar::Bool),
            Op::For { index, count, .. } => self.all_are(&[index.into(), count], Scalar::U32),
            Op::Check { condition, message, ref arguments, .. } => {
                self.is(condition, Scalar::Bool).and(report(message.index(), arguments))
            }
            Op::Print { message, ref arguments } => report(message.index(), arguments),
            Op::Overflow { left, right, .. } => {
                require(self.scalar(left)?.is_integer() && self.scalar(right)?.is_integer(), NO_SUCH_OPERATION)
            }
            Op::Scope { callee, .. } => {
                require(callee.is_none_or(|it| it.index() < self.kernel.callees.len()), "the callee does not exist")
            }
            Op::Call { function, ref arguments, ref memories, ref results } => {
                let earlier = &self.kernel.functions[..self.functions];
                let function = earlier.get(function.index()).ok_or("the function does not come before its call")?;
                let counts = [function.parameters.len(), function.memories.len(), function.results.len()];
                require(counts == [arguments.len(), memories.len(), results.len()], WRONG_COUNT)?;
                for (&own, &passed) in function.memories.iter().zip(memories) {
                    require(self.space(own)? == self.space(passed)?, "the memory is not like the function's own")?;
                }
                let mut pairs = function.parameters.iter().zip(arguments).chain(results.iter().zip(&function.results));
                pairs.try_for_each(|(&value, &operand)| self.is(value, self.scalar(operand)?))
            }
            Op::Barrier | Op::Loop { .. } | Op::Break(_) => Ok(()),
        }
    }

    fn tile(&self, op: TileOp, addresses: &[Address], operands: &[Operand]) -> Rule {
        use Scalar::{Bool, U32};
        const WINDOW: &[Scalar] = &[U32, U32, U32, U32, U32, Bool];
        let shape = |at: usize| {
            let memory = addresses.get(at).map(|address| &self.kernel.memories[address.memory.index()]);
            memory.and_then(|memory| memory.tile).ok_or("a memory is no tile or panel")
        };
        let (count, types): (usize, &[Scalar]) = match op {
            TileOp::Fill => (1, &[shape(0)?.element.cell().ty]),
            TileOp::Assign | TileOp::Exchange(_) => {
                require(shape(0)? == shape(1)?, "the tiles differ").map(|()| (2, &[][..]))?
            }
            TileOp::Store => shape(1).map(|_| (2, WINDOW))?,
            TileOp::Load | TileOp::CopyWindow | TileOp::BulkCopy => shape(0).map(|_| (2, WINDOW))?,
            TileOp::Product => shape(0).and(shape(1)).and(shape(2)).map(|_| (3, &[Bool, Bool][..]))?,
            TileOp::Begin => shape(0).map(|_| (addresses.len(), &[U32][..]))?,
            TileOp::CopyRun => shape(0).map(|_| (2, &[U32, Bool][..]))?,
            TileOp::Commit | TileOp::Acquire | TileOp::Await | TileOp::Release | TileOp::End => {
                shape(0).map(|_| (addresses.len(), &[][..]))?
            }
            TileOp::AsyncCopy => shape(0).map(|_| (2, &[U32][..]))?,
            TileOp::WaitBulk => shape(0).map(|_| (1, &[U32][..]))?,
            TileOp::CommitCopies | TileOp::WaitCopies(_) | TileOp::Fence | TileOp::WaitProducts(_) => (0, &[]),
            TileOp::Mma(_) if operands.is_empty() => shape(0).and(shape(1)).and(shape(2)).map(|_| (3, &[][..]))?,
            TileOp::Mma(_) => return shape(0).and(shape(1)).and(self.all_are(operands, U32)),
        };
        require((addresses.len(), operands.len()) == (count, types.len()), WRONG_COUNT)?;
        operands.iter().zip(types).try_for_each(|(&operand, &ty)| self.is(operand, ty))
    }

    /// The number and the type of the results of a subgroup operation on a value of type `ty`.
    fn subgroup(&self, op: SubgroupOp, ty: Scalar) -> Rule<(usize, Scalar)> {
        let exists = match op {
            SubgroupOp::Ballot => return require(ty == Scalar::Bool, NO_SUCH_OPERATION).map(|()| (4, Scalar::U32)),
            SubgroupOp::Reduce(BinaryOp::And | BinaryOp::Or) if ty == Scalar::Bool => true,
            SubgroupOp::Reduce(op) | SubgroupOp::InclusiveScan(op) | SubgroupOp::ExclusiveScan(op) => {
                ty.bits() == 32 && op.takes(ty)
            }
            SubgroupOp::First => ty.bits() == 32,
            SubgroupOp::Shuffle(lane)
            | SubgroupOp::ShuffleUp(lane)
            | SubgroupOp::ShuffleDown(lane)
            | SubgroupOp::ShuffleXor(lane) => self.is(lane, Scalar::U32).map(|()| ty.bits() == 32)?,
        };
        require(exists, NO_SUCH_OPERATION).map(|()| (1, ty))
    }

    fn expression(&self, result: Operand, expression: Expression) -> Rule {
        match expression {
            Expression::Unary(op, a) => {
                let ty = self.scalar(a)?;
                require(op.takes(ty), NO_SUCH_OPERATION)?;
                self.is(result, op.result(ty))
            }
            Expression::Binary(op, a, b) => {
                let ty = self.scalar(a)?;
                require(op.takes(ty), NO_SUCH_OPERATION)?;
                self.is(b, if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) { Scalar::U32 } else { ty })?;
                self.is(result, op.result(ty))
            }
            Expression::Select(condition, a, b) => {
                self.is(condition, Scalar::Bool).and(self.all_are(&[a, b], self.scalar(result)?))
            }
            Expression::MulAdd(a, b, c) => {
                let ty = self.scalar(result)?;
                require(ty.is_float(), NO_SUCH_OPERATION).and(self.all_are(&[a, b, c], ty))
            }
            Expression::Builtin(builtin) => self.is(result, builtin.ty()),
            Expression::Parameter(id) => {
                self.is(result, self.kernel.parameters.get(id.index()).ok_or("the parameter does not exist")?.ty)
            }
            Expression::Length(memory) => {
                require(matches!(self.space(memory)?, Space::Buffer { .. }), "only a buffer has a length")?;
                self.is(result, Scalar::U32)
            }
            Expression::MatrixZero => self.matrix(result).map(drop),
            Expression::MatrixMulAdd(a, b, c) => {
                let (a, b, c) = (self.matrix(a)?, self.matrix(b)?, self.matrix(c)?);
                let roles = (a.role, b.role, c.role) == (MatrixRole::A, MatrixRole::B, MatrixRole::C);
                let shapes = (a.rows, a.columns, b.columns) == (c.rows, b.rows, c.columns);
                require(roles && shapes, "the matrices do not fit together")?;
                self.is(result, Type::Matrix(c))
            }
        }
    }
}

const NO_SUCH_OPERATION: &str = "the operation does not exist on this type";
const WRONG_COUNT: &str = "the number of operands or results is wrong";

impl UnaryOp {
    /// Whether the operation exists on an operand of this type.
    pub fn takes(self, ty: Scalar) -> bool {
        match self {
            Self::Negate | Self::Opaque => ty != Scalar::Bool,
            Self::Not => !ty.is_float(),
            Self::Convert(to) => to != Scalar::Bool,
            Self::Bitcast(to) => to.bits() == ty.bits(),
            Self::FastConvert(to) => ty.is_float() && to.is_integer(),
            Self::HalfToFloat
            | Self::WidenF16
            | Self::CountOnes
            | Self::LeadingZeros
            | Self::TrailingZeros
            | Self::ReverseBits => ty == Scalar::U32,
            Self::Abs | Self::Floor | Self::Ceil | Self::Trunc | Self::RoundTiesEven | Self::Sqrt | Self::IsNan => {
                ty.is_float()
            }
            Self::FloatToHalf
            | Self::NarrowToF16
            | Self::NarrowToBf16
            | Self::FastSqrt
            | Self::InverseSqrt
            | Self::Exp
            | Self::Exp2
            | Self::Ln
            | Self::Log2
            | Self::Sin
            | Self::Cos
            | Self::Tan => ty == Scalar::F32,
        }
    }
}

impl BinaryOp {
    /// Whether the operation exists on a left operand of this type.
    pub fn takes(self, ty: Scalar) -> bool {
        match self {
            Self::Equal => true,
            Self::Add
            | Self::Subtract
            | Self::Multiply
            | Self::Divide
            | Self::Less
            | Self::LessEqual
            | Self::Min
            | Self::Max => ty != Scalar::Bool,
            Self::Remainder | Self::ShiftLeft | Self::ShiftRight => ty.is_integer(),
            Self::And | Self::Or | Self::Xor => !ty.is_float(),
            Self::FastDivide | Self::Pow => ty == Scalar::F32,
            Self::DotU8 => ty == Scalar::U32,
            Self::DotI8 => ty == Scalar::I32,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::*;

    fn broken_rule(build: impl FnOnce(&mut Builder)) -> &'static str {
        let mut b = Builder::new("broken", [1; 3]);
        build(&mut b);
        verify(&b.finish()).expect_err("the kernel breaks a rule").rule
    }

    #[test]
    fn each_kind_of_mistake_is_named() {
        let out_of_scope = |b: &mut Builder| {
            let mut index = 0u32.into();
            b.for_loop(2u32, |_, own, _| index = own);
            b.print(&[index]);
        };
        assert_eq!(broken_rule(out_of_scope), "an operand is not visible");
        let copied = |b: &mut Builder| {
            b.barrier();
            b.keep(b.kernel.body[0].clone());
        };
        assert_eq!(broken_rule(copied), "the statement's id is not its own");
        let redefined = |b: &mut Builder| {
            b.builtin(Builtin::LocalIndex);
            b.push(b.kernel.body[0].op.clone());
        };
        assert_eq!(broken_rule(redefined), "a value is defined twice");
        let stray_break = |b: &mut Builder| {
            b.scope(|_, _| {});
            b.push(Op::Break(Label(0)));
        };
        assert_eq!(broken_rule(stray_break), "the label does not enclose the break");
        let read_only = |b: &mut Builder| {
            let input = b.buffer("input", false, 4);
            b.atomic(AtomicOp::Add, Address::new(input, 0u32), 1u32);
        };
        assert_eq!(broken_rule(read_only), "the buffer is read-only");
        assert_eq!(
            broken_rule(|b| _ = b.binary(BinaryOp::Add, 1u32, 1i32)),
            "an operand or a result has the wrong type"
        );
        assert_eq!(broken_rule(|b| _ = b.binary(BinaryOp::Xor, 1f32, 1f32)), super::NO_SUCH_OPERATION);
    }
}
