//! The state of one translation, and the statements that hold no others.

use crate::builder::{Builder, Expr, Nest, Value};
use crate::collectives::Tile;
use crate::control::Frame;
use crate::inputs::{Inputs, identifier};
use crate::packing::Origin;
use crate::panics::{Panics, is_reported};
use crate::steering::{Steering, steering};
use crate::storage::{Backing, Storage};
use crate::survey::Survey;
use crate::{Binding, Dialect, Interface, Resource, Shader};
use kernel_ir::abi::report::Cause;
use kernel_ir::abi::{Feature, FieldSource, GridMode, Target, TargetError, required_features};
use kernel_ir::legalize::Legal;
use kernel_ir::{
    AtomicOp, Expression, Kernel, MatrixType, Op, Operand, Ranges, Scalar, Statement, Type, UnaryOp, ValueId,
    VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Where one of the kernel's values is.
#[derive(Clone, Copy, Debug)]
enum Definition {
    Pending,
    Scalar(Value),
    Matrix(Expr),
    /// In this variable, because the block that computed it has ended.
    Spilled(Expr),
}

pub(crate) struct Emitter<'a> {
    pub kernel: &'a Kernel,
    pub target: &'a Target,
    pub survey: Survey<'a>,
    pub steering: Steering,
    /// The branches whose condition or count goes through a broadcast.
    pub vouched: FxHashSet<kernel_ir::StatementId>,
    /// The kernel's own, which the module may flatten.
    pub workgroup_size: [u32; 3],
    pub b: Builder,
    pub interface: Interface,
    pub inputs: Inputs,
    pub panics: Panics,
    /// By memory.
    pub backings: Vec<Backing>,
    /// The workgroup memory that broadcasts pass through.
    pub mailbox: Option<Storage>,
    pub texture_globals: Vec<(Resource, Expr)>,
    pub frames: Vec<Frame>,
    pub origins: FxHashMap<Value, Origin>,
    definitions: Vec<Definition>,
    variables: Vec<Option<Expr>>,
}

impl Nest for Emitter<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.b
    }
}

pub(crate) fn translate(legal: &Legal, target: &Target, dialect: Dialect) -> Result<Shader, TargetError> {
    let (kernel, workgroup_size) = (&legal.kernel, legal.workgroup_size);
    let (features, invocations) = (required_features(kernel), workgroup_size.iter().product::<u32>());
    let ranges = (!target.validation_only).then(|| Ranges::of(kernel));
    let survey = Survey::new(kernel, target, ranges);
    let mut emitter = Emitter {
        kernel,
        target,
        steering: if survey.converges && invocations > 1 { steering(kernel) } else { Steering::default() },
        vouched: FxHashSet::default(),
        survey,
        workgroup_size,
        b: Builder::new(dialect),
        interface: Interface {
            entry_point: identifier(&kernel.name),
            // naga gives subgroup ids only to a workgroup of one axis.
            workgroup_size: if features.contains(&Feature::Subgroups) { [invocations, 1, 1] } else { workgroup_size },
            ..Interface::default()
        },
        inputs: Inputs::default(),
        panics: Panics::default(),
        backings: vec![Backing::default(); kernel.memories.len()],
        mailbox: None,
        texture_globals: Vec::new(),
        frames: Vec::new(),
        origins: FxHashMap::default(),
        definitions: vec![Definition::Pending; kernel.values.len()],
        variables: vec![None; kernel.variables.len()],
    };
    if target.layout.grid == GridMode::Folded {
        emitter.leave_if_beyond_grid();
    }
    if features.contains(&Feature::CooperativeMatrices) {
        emitter.waive_uniformity();
    }
    emitter.declare_memories()?;
    if target.verifies_uniformity {
        emitter.vouch_for_branches();
    }
    if !target.zeroes_shared {
        emitter.zero_shared();
    }
    emitter.body(&kernel.body);
    emitter.report_panic();
    emitter.finish_parameters();
    emitter.bind_reports();
    emitter.interface.reports.messages.clone_from(&kernel.messages);
    let Emitter { b, interface, .. } = emitter;
    Ok(Shader {
        module: b.finish(interface.entry_point.clone(), interface.workgroup_size),
        interface,
        fast_math: legal.kernel.fast_math,
    })
}

impl Emitter<'_> {
    /// Gives a global the next binding.
    pub fn bind(&mut self, global: naga::Handle<naga::GlobalVariable>, resource: Resource) {
        let variable = &mut self.b.module.global_variables[global];
        variable.binding = Some(naga::ResourceBinding { group: 0, binding: self.interface.bindings.len() as u32 });
        self.interface.bindings.push(Binding { name: variable.name.clone().unwrap_or_default(), resource });
    }

    pub fn statement(&mut self, statement: &Statement) {
        let location = statement.location;
        match &statement.op {
            &Op::Let(result, Expression::MatrixZero) => {
                let zero = self.matrix_zero(self.kernel.values[result.index()]);
                self.define_expr(result, zero);
            }
            &Op::Let(result, Expression::MatrixMulAdd(a, b, c)) => {
                let sum = self.matrix_mul_add(a, b, c);
                self.define_expr(result, sum);
            }
            &Op::Let(result, expression) => {
                let value = self.expression(expression);
                self.define(result, value);
            }
            &Op::Get(result, variable) => {
                let pointer = self.variable(variable);
                let loaded = self.b.load(pointer);
                self.define_expr(result, loaded);
            }
            &Op::Set(variable, value) => {
                let (pointer, value) = (self.variable(variable), self.any_operand(value));
                self.b.push(naga::Statement::Store { pointer, value });
            }
            Op::Load { results, address, cell } => {
                let values = self.load(address, *cell, results.len());
                self.define_all(results, values);
            }
            Op::Store { address, cell, values } => {
                let values = self.operands(values);
                self.store(address, *cell, &values);
            }
            &Op::Atomic { result, op, ref address, value } => {
                let ty = self.scalar_of(result);
                let value = if op == AtomicOp::Load { Value::zero(ty) } else { self.operand(value) };
                let old = self.atomic(ty, op, address, value);
                self.define(result, old);
            }
            Op::Barrier => self.barrier(self.survey.orders_buffers(statement)),
            Op::Broadcast { results, values } => {
                let values = self.operands(values);
                let values = self.broadcast(self.survey.orders_buffers(statement), &values);
                self.define_all(results, values);
            }
            Op::Subgroup { results, op, value } => {
                let value = self.operand(*value);
                let values = self.subgroup(*op, value);
                self.define_all(results, values);
            }
            &Op::MatrixLoad { result, ref address, stride, row_major } => {
                let matrix = self.matrix_load(result, &Tile { location, address, stride, row_major });
                self.define_expr(result, matrix);
            }
            &Op::MatrixStore { value, ref address, stride, row_major } => {
                self.matrix_store(value, &Tile { location, address, stride, row_major });
            }
            &Op::Check { condition, kind, message, ref arguments } if is_reported(condition, kind) => {
                let condition = self.operand(condition);
                self.check(location, condition, Cause::Check(kind, message), arguments);
            }
            Op::Texture { results, op, operands } => {
                let channel = match (results.first(), operands[operands.len() - 1]) {
                    (Some(&id), _) | (None, Operand::Value(id)) => self.scalar_of(id),
                    (None, Operand::Constant(constant)) => constant.ty,
                };
                let values = self.texture(*op, channel, operands);
                self.define_all(results, values);
            }
            Op::Print { message, arguments } => self.print(location, *message, arguments),
            Op::Check { .. } | Op::Assume(_) | Op::Overflow { .. } => {}
            Op::If { .. } | Op::Scope { .. } | Op::Loop { .. } | Op::For { .. } | Op::Break(_) => {
                unreachable!("control flow is written by `sequence`")
            }
        }
    }

    pub fn expression(&mut self, expression: Expression) -> Value {
        match expression {
            Expression::Unary(op, x) => {
                let x = self.operand(x);
                if op == UnaryOp::HalfToFloat { self.half_to_float(x) } else { self.unary(op, x) }
            }
            Expression::Binary(op, a, b) => {
                let (a, b) = (self.operand(a), self.operand(b));
                self.binary(op, a, b)
            }
            Expression::Select(condition, accept, reject) => {
                let (condition, accept, reject) = (self.operand(condition), self.operand(accept), self.operand(reject));
                self.choose(condition, accept, reject)
            }
            Expression::MulAdd(a, b, c) => {
                let (a, b, c) = (self.operand(a), self.operand(b), self.operand(c));
                self.b.mul_add(a, b, c)
            }
            Expression::Builtin(builtin) => self.builtin(builtin),
            Expression::Parameter(parameter) => self.parameter(parameter),
            Expression::Length(memory) => self.field(FieldSource::Length { view: memory.index() }),
            Expression::MatrixZero | Expression::MatrixMulAdd(..) => unreachable!("a matrix is no scalar"),
        }
    }

    pub fn operand(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Constant(constant) => Value::Known(constant),
            Operand::Value(id) => match self.definitions[id.index()] {
                Definition::Scalar(value) => value,
                _ => Value::Held(self.any_operand(operand), self.scalar_of(id)),
            },
        }
    }

    pub fn operands(&mut self, operands: &[Operand]) -> Vec<Value> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    pub fn matrix(&mut self, operand: Operand) -> (Expr, MatrixType) {
        let Operand::Value(id) = operand else { unreachable!("no constant is a matrix") };
        (self.any_operand(operand), self.matrix_type(id))
    }

    fn any_operand(&mut self, operand: Operand) -> Expr {
        match operand {
            Operand::Constant(constant) => self.b.expr(constant),
            Operand::Value(id) => match self.definitions[id.index()] {
                Definition::Scalar(value) => self.b.expr(value),
                Definition::Matrix(matrix) => matrix,
                Definition::Spilled(pointer) => self.b.load(pointer),
                Definition::Pending => unreachable!("{id:?} is used before it is defined"),
            },
        }
    }

    pub fn define(&mut self, id: ValueId, value: Value) {
        self.definitions[id.index()] = Definition::Scalar(value);
    }

    fn define_all(&mut self, ids: &[ValueId], values: Vec<Value>) {
        ids.iter().zip(values).for_each(|(&id, value)| self.define(id, value));
    }

    fn define_expr(&mut self, id: ValueId, expr: Expr) {
        self.definitions[id.index()] = match self.kernel.values[id.index()] {
            Type::Scalar(ty) => Definition::Scalar(Value::Held(expr, ty)),
            Type::Matrix(_) => Definition::Matrix(expr),
        };
    }

    /// Moves what a statement has just defined to variables, so that it outlives the block being written.
    pub fn spill_results(&mut self, op: &Op) {
        let results = match op {
            Op::Let(result, _) | Op::Get(result, _) | Op::Atomic { result, .. } | Op::MatrixLoad { result, .. } => {
                std::slice::from_ref(result)
            }
            Op::Load { results, .. }
            | Op::Broadcast { results, .. }
            | Op::Subgroup { results, .. }
            | Op::Texture { results, .. } => results,
            _ => &[],
        };
        for &id in results {
            let (ty, value) = (self.b.value_type(self.kernel.values[id.index()]), self.any_operand(id.into()));
            let pointer = self.b.variable("kept", ty, None);
            self.b.push(naga::Statement::Store { pointer, value });
            self.definitions[id.index()] = Definition::Spilled(pointer);
        }
    }

    fn variable(&mut self, id: VariableId) -> Expr {
        *self.variables[id.index()].get_or_insert_with(|| {
            let variable = &self.kernel.variables[id.index()];
            let ty = self.b.value_type(variable.ty);
            self.b.variable(&variable.name, ty, None)
        })
    }

    fn scalar_of(&self, id: ValueId) -> Scalar {
        match self.kernel.values[id.index()] {
            Type::Scalar(scalar) => scalar,
            Type::Matrix(_) => unreachable!("a matrix is no scalar"),
        }
    }

    pub fn matrix_type(&self, id: ValueId) -> MatrixType {
        match self.kernel.values[id.index()] {
            Type::Matrix(matrix) => matrix,
            Type::Scalar(_) => unreachable!("a scalar is no matrix"),
        }
    }
}
