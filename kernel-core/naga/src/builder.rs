//! Builds a naga function one expression and one statement at a time, keeping naga's rules about what is emitted where.

use crate::Dialect;
use kernel_ir::{Constant, MatrixRole, MatrixType, Scalar, Type};
use naga::{Expression, Handle, Literal, Span, Statement, TypeInner};
use rustc_hash::FxHashMap;
use std::mem;

/// A naga expression: a pointer, a vector or a matrix, where a [`Value`] would be a scalar.
pub(crate) type Expr = Handle<Expression>;

/// Text back ends inline an expression that is used once, and parsers limit nesting, so a deeper one is named.
const MAX_INLINE_DEPTH: u8 = 8;

/// A scalar. Constants stay out of the module until they are used, so that no operation has only constant operands:
/// WGSL evaluates those when it compiles, and refuses any that overflows, even in dead code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Known(Constant),
    Held(Expr, Scalar),
}

impl Value {
    pub fn zero(ty: Scalar) -> Self {
        Self::Known(Constant::new(ty, 0))
    }

    pub fn ty(self) -> Scalar {
        match self {
            Self::Known(Constant { ty, .. }) | Self::Held(_, ty) => ty,
        }
    }

    pub fn bits(self) -> Option<u64> {
        match self {
            Self::Known(constant) => Some(constant.bits),
            Self::Held(..) => None,
        }
    }
}

impl<T: Into<Constant>> From<T> for Value {
    fn from(constant: T) -> Self {
        Self::Known(constant.into())
    }
}

/// A scalar variable of the function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Local {
    pub pointer: Expr,
    ty: Scalar,
}

pub(crate) struct Builder {
    pub module: naga::Module,
    pub function: naga::Function,
    pub dialect: Dialect,
    /// Whether the 64-bit operations that Vulkan drivers miscompile are built from simpler ones.
    pub emulates_64_bits: bool,
    /// How many blocks enclose the one being written.
    pub depth: u32,
    /// What each scalar bitcast was made from, so that casting back costs nothing.
    pub bitcasts: FxHashMap<Expr, Value>,
    block: naga::Block,
    /// What runs before the body, or `None` while it is the block being written.
    prologue: Option<naga::Block>,
    /// The first expression that no `Emit` covers yet.
    unemitted: usize,
    /// How deeply each expression nests when written as text.
    inline_depths: Vec<u8>,
    literals: FxHashMap<Constant, Expr>,
    scalar_types: [Option<Handle<naga::Type>>; 7],
}

impl Builder {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            module: naga::Module::default(),
            function: naga::Function::default(),
            dialect,
            emulates_64_bits: dialect == Dialect::SpirV,
            depth: 0,
            bitcasts: FxHashMap::default(),
            block: naga::Block::new(),
            prologue: Some(naga::Block::new()),
            unemitted: 0,
            inline_depths: Vec::new(),
            literals: FxHashMap::with_capacity_and_hasher(48, rustc_hash::FxBuildHasher),
            scalar_types: [None; 7],
        }
    }

    /// Sets the function aside, and starts another. [`finish_function`](Self::finish_function) takes what this returns.
    pub fn start_function(&mut self) -> Self {
        let module = mem::take(&mut self.module);
        let Self { dialect, emulates_64_bits, scalar_types, .. } = *self;
        mem::replace(self, Self { module, emulates_64_bits, scalar_types, ..Self::new(dialect) })
    }

    /// Ends a function, which returns a value of a type or nothing, and goes on with the one that was set aside.
    pub fn finish_function(
        &mut self,
        name: String,
        result: Option<(Handle<naga::Type>, Expr)>,
        outer: Self,
    ) -> naga::Function {
        self.push(Statement::Return { value: result.map(|(_, value)| value) });
        let Self { module, function, prologue, block, .. } = mem::replace(self, outer);
        self.module = module;
        let mut body = prologue.unwrap_or_default();
        body.extend_block(block);
        let result = result.map(|(ty, _)| naga::FunctionResult { ty, binding: None });
        naga::Function { name: Some(name), result, body, ..function }
    }

    pub fn finish(mut self, name: String, workgroup_size: [u32; 3]) -> naga::Module {
        let function = self.finish_function(name.clone(), None, Self::new(self.dialect));
        self.module.entry_points.push(naga::EntryPoint {
            name,
            stage: naga::ShaderStage::Compute,
            early_depth_test: None,
            workgroup_size,
            workgroup_size_overrides: None,
            function,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        self.module
    }

    // Types

    pub fn ty(&mut self, inner: TypeInner) -> Handle<naga::Type> {
        self.module.types.insert(naga::Type { name: None, inner }, Span::UNDEFINED)
    }

    pub fn scalar_type(&mut self, scalar: Scalar) -> Handle<naga::Type> {
        if let Some(ty) = self.scalar_types[scalar as usize] {
            return ty;
        }
        let ty = self.ty(TypeInner::Scalar(naga_scalar(scalar)));
        *self.scalar_types[scalar as usize].insert(ty)
    }

    pub fn vector_type(&mut self, scalar: naga::Scalar, lanes: usize) -> Handle<naga::Type> {
        let size = [naga::VectorSize::Bi, naga::VectorSize::Tri, naga::VectorSize::Quad][lanes - 2];
        self.ty(TypeInner::Vector { size, scalar })
    }

    /// An array of at least one element, or of a length that its binding gives.
    pub fn array_type(&mut self, base: Handle<naga::Type>, stride: u32, len: Option<u32>) -> Handle<naga::Type> {
        let size = len.map_or(naga::ArraySize::Dynamic, |len| {
            naga::ArraySize::Constant(len.try_into().unwrap_or(std::num::NonZeroU32::MIN))
        });
        self.ty(TypeInner::Array { base, size, stride })
    }

    /// A struct of consecutive 32-bit members.
    pub fn words_type(&mut self, name: &str, members: Vec<(String, Scalar)>) -> Handle<naga::Type> {
        let span = 4 * members.len() as u32;
        let member = |(offset, (name, scalar))| naga::StructMember {
            name: Some(name),
            ty: self.scalar_type(scalar),
            binding: None,
            offset,
        };
        let inner = TypeInner::Struct { members: (0..span).step_by(4).zip(members).map(member).collect(), span };
        self.module.types.insert(naga::Type { name: Some(name.to_owned()), inner }, Span::UNDEFINED)
    }

    pub fn value_type(&mut self, ty: Type) -> Handle<naga::Type> {
        match ty {
            Type::Scalar(scalar) => self.scalar_type(scalar),
            Type::Matrix(matrix) => {
                let (columns, rows, role) = naga_matrix(matrix);
                let scalar = if matrix.half { naga::Scalar::F16 } else { naga::Scalar::F32 };
                self.ty(TypeInner::CooperativeMatrix { columns, rows, scalar, role })
            }
        }
    }

    // Expressions

    /// Evaluates an expression here.
    pub fn emit(&mut self, expression: Expression) -> Expr {
        self.function.expressions.append(expression, Span::UNDEFINED)
    }

    /// Adds an expression that naga forbids emitting: a literal, a variable, an argument or a statement's result.
    pub fn declare(&mut self, expression: Expression) -> Expr {
        self.flush();
        self.unemitted += 1;
        self.emit(expression)
    }

    /// Evaluates a scalar expression of these operands here.
    pub fn compute(&mut self, ty: Scalar, operands: &[Expr], expression: Expression) -> Value {
        let result = self.emit(expression);
        if self.dialect != Dialect::SpirV {
            self.inline_depths.resize(result.index() + 1, 0);
            let depth = operands.iter().map(|operand| self.inline_depths[operand.index()]).max().unwrap_or(0) + 1;
            if depth > MAX_INLINE_DEPTH {
                self.function.named_expressions.insert(result, "partial".to_owned());
            } else {
                self.inline_depths[result.index()] = depth;
            }
        }
        Value::Held(result, ty)
    }

    pub fn expr(&mut self, value: impl Into<Value>) -> Expr {
        let constant = match value.into() {
            Value::Held(expr, _) => return expr,
            Value::Known(constant) => constant,
        };
        if let Some(&expr) = self.literals.get(&constant) {
            return expr;
        }
        let bits = constant.bits;
        let literal = match constant.ty {
            Scalar::Bool => Literal::Bool(bits != 0),
            Scalar::U32 => Literal::U32(bits as u32),
            Scalar::I32 => Literal::I32(bits as i32),
            Scalar::U64 => Literal::U64(bits),
            Scalar::I64 => Literal::I64(bits as i64),
            // The shortest digits of `f32::MAX` are a little more than it, and Chromium refuses them.
            Scalar::F32 if self.dialect == Dialect::Wgsl && f32::from_bits(bits as u32).abs() == f32::MAX => {
                return self.unusual_float(constant);
            }
            Scalar::F32 if bits == 0 || f32::from_bits(bits as u32).is_normal() => {
                let value = f32::from_bits(bits as u32);
                if self.dialect == Dialect::Hlsl {
                    return self.hlsl_float(value);
                }
                Literal::F32(value)
            }
            Scalar::F64 if bits == 0 || f64::from_bits(bits).is_normal() => Literal::F64(f64::from_bits(bits)),
            Scalar::F32 | Scalar::F64 => return self.unusual_float(constant),
        };
        let expr = self.declare(Expression::Literal(literal));
        self.literals.insert(constant, expr);
        expr
    }

    /// naga has no literal for NaN or infinity, and text need not keep a subnormal or the sign of zero.
    fn unusual_float(&mut self, constant: Constant) -> Expr {
        let expr = self.in_prologue(|b| {
            let low = b.opaque(constant.bits as u32);
            let float = if constant.ty == Scalar::F32 {
                b.bitcast(low, Scalar::F32)
            } else {
                b.join_words([low, Value::from((constant.bits >> 32) as u32)], Scalar::F64)
            };
            b.expr(float)
        });
        self.literals.insert(constant, expr);
        expr
    }

    /// A constant that WGSL does not take for one.
    pub fn opaque(&mut self, bits: u32) -> Value {
        let local = self.local_with("bits", bits.into());
        self.get(local)
    }

    /// An element, a lane or a member, of a value or through a pointer.
    pub fn index(&mut self, base: Expr, index: impl Into<Value>) -> Expr {
        match index.into() {
            Value::Known(index) => self.emit(Expression::AccessIndex { base, index: index.bits as u32 }),
            Value::Held(index, _) => self.emit(Expression::Access { base, index }),
        }
    }

    pub fn lane(&mut self, vector: Expr, lane: u32, ty: Scalar) -> Value {
        Value::Held(self.index(vector, lane), ty)
    }

    pub fn vector(&mut self, lanes: &[Value]) -> Expr {
        let ty = self.vector_type(naga_scalar(lanes[0].ty()), lanes.len());
        let components = lanes.iter().map(|&lane| self.expr(lane)).collect();
        self.emit(Expression::Compose { ty, components })
    }

    pub fn load(&mut self, pointer: Expr) -> Expr {
        self.emit(Expression::Load { pointer })
    }

    // Variables

    pub fn global(
        &mut self,
        name: &str,
        space: naga::AddressSpace,
        ty: Handle<naga::Type>,
    ) -> (Handle<naga::GlobalVariable>, Expr) {
        let variable = naga::GlobalVariable {
            name: Some(name.to_owned()),
            space,
            binding: None,
            ty,
            init: None,
            memory_decorations: naga::MemoryDecorations::empty(),
        };
        let handle = self.module.global_variables.append(variable, Span::UNDEFINED);
        (handle, self.declare(Expression::GlobalVariable(handle)))
    }

    /// A new parameter of the function.
    pub fn add_argument(&mut self, name: &str, ty: Handle<naga::Type>, binding: Option<naga::Binding>) -> Expr {
        self.function.arguments.push(naga::FunctionArgument { name: Some(name.to_owned()), ty, binding });
        self.declare(Expression::FunctionArgument(self.function.arguments.len() as u32 - 1))
    }

    /// A pointer to a new variable, which has its first value, or zero, when the function starts.
    pub fn variable(&mut self, name: &str, ty: Handle<naga::Type>, init: Option<Expr>) -> Expr {
        let name = (!name.is_empty()).then(|| name.to_owned());
        let handle = self.function.local_variables.append(naga::LocalVariable { name, ty, init }, Span::UNDEFINED);
        self.declare(Expression::LocalVariable(handle))
    }

    pub fn local(&mut self, name: &str, ty: Scalar) -> Local {
        self.local_with(name, Constant::new(ty, 0))
    }

    pub fn local_with(&mut self, name: &str, first: Constant) -> Local {
        let (ty, init) = (self.scalar_type(first.ty), self.expr(first));
        Local { pointer: self.variable(name, ty, Some(init)), ty: first.ty }
    }

    pub fn get(&mut self, local: Local) -> Value {
        Value::Held(self.load(local.pointer), local.ty)
    }

    pub fn set(&mut self, local: Local, value: impl Into<Value>) {
        self.store(local.pointer, value);
    }

    pub fn store(&mut self, pointer: Expr, value: impl Into<Value>) {
        let value = self.expr(value);
        self.push(Statement::Store { pointer, value });
    }

    // Statements

    pub fn push(&mut self, statement: Statement) {
        self.flush();
        self.block.push(statement, Span::UNDEFINED);
    }

    /// Takes back the last statement of the block being written, if `is_unwanted` says so.
    pub fn pop_if(&mut self, is_unwanted: impl FnOnce(&Statement) -> bool) {
        if self.block.last().is_some_and(is_unwanted) {
            self.block.cull(self.block.len() - 1..);
        }
    }

    fn flush(&mut self) {
        let expressions = &self.function.expressions;
        if self.unemitted < expressions.len() {
            self.block.push(Statement::Emit(expressions.range_from(self.unemitted)), Span::UNDEFINED);
            self.unemitted = expressions.len();
        }
    }

    /// Starts a nested block. [`close`](Self::close) takes what this returns, and gives the new block.
    pub fn open(&mut self) -> naga::Block {
        self.flush();
        self.depth += 1;
        mem::take(&mut self.block)
    }

    pub fn close(&mut self, outer: naga::Block) -> naga::Block {
        self.flush();
        self.depth -= 1;
        mem::replace(&mut self.block, outer)
    }

    pub fn break_if(&mut self, condition: Value) {
        self.when(condition, |b| b.push(Statement::Break));
    }
}

/// Nested blocks, for the builder and for whatever holds one.
pub(crate) trait Nest: Sized {
    fn builder(&mut self) -> &mut Builder;

    fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (naga::Block, T) {
        let outer = self.builder().open();
        let result = write(self);
        (self.builder().close(outer), result)
    }

    fn when(&mut self, condition: Value, accept: impl FnOnce(&mut Self)) {
        self.branch(condition, accept, |_| {});
    }

    fn branch(&mut self, condition: Value, accept: impl FnOnce(&mut Self), reject: impl FnOnce(&mut Self)) {
        match condition {
            Value::Known(known) if known.bits != 0 => accept(self),
            Value::Known(_) => reject(self),
            Value::Held(condition, _) => {
                let ((accept, ()), (reject, ())) = (self.nested(accept), self.nested(reject));
                self.builder().push(Statement::If { condition, accept, reject });
            }
        }
    }

    fn repeat<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let (body, result) = self.nested(body);
        self.builder().push(Statement::Loop { body, continuing: naga::Block::new(), break_if: None });
        result
    }

    /// Writes at the start of the function, so that what it computes is visible everywhere.
    fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let b = self.builder();
        let Some(prologue) = b.prologue.take() else { return write(self) };
        b.flush();
        let body = mem::replace(&mut b.block, prologue);
        let result = write(self);
        let b = self.builder();
        b.flush();
        b.prologue = Some(mem::replace(&mut b.block, body));
        result
    }
}

impl Nest for Builder {
    fn builder(&mut self) -> &mut Builder {
        self
    }
}

pub(crate) fn naga_scalar(scalar: Scalar) -> naga::Scalar {
    match scalar {
        Scalar::Bool => naga::Scalar::BOOL,
        Scalar::U32 => naga::Scalar::U32,
        Scalar::I32 => naga::Scalar::I32,
        Scalar::F32 => naga::Scalar::F32,
        Scalar::U64 => naga::Scalar::U64,
        Scalar::I64 => naga::Scalar::I64,
        Scalar::F64 => naga::Scalar::F64,
    }
}

/// The columns, the rows and the role.
pub(crate) fn naga_matrix(matrix: MatrixType) -> (naga::CooperativeSize, naga::CooperativeSize, naga::CooperativeRole) {
    let size = |size| if size == 8 { naga::CooperativeSize::Eight } else { naga::CooperativeSize::Sixteen };
    let role = match matrix.role {
        MatrixRole::A => naga::CooperativeRole::A,
        MatrixRole::B => naga::CooperativeRole::B,
        MatrixRole::C => naga::CooperativeRole::C,
    };
    (size(matrix.columns), size(matrix.rows), role)
}
