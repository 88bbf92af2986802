//! The state of one translation, and the translation of statements that have no blocks.

use crate::builder::{Builder, Expr, Nest, Value};
use crate::control::Frame;
use crate::functions::{Capture, Signature};
use crate::inputs::{Inputs, identifier};
use crate::matrices::MatrixPlace;
use crate::packing::Origin;
use crate::storage::Backing;
use crate::{Binding, Dialect, Interface, Resource, Shader};
use kernel_ir::abi::{Feature, FieldSource, Target, TargetError};
use kernel_ir::legalize::Legal;
use kernel_ir::{AtomicOp, Expression, Kernel, MatrixType, Op, Operand, ParameterId, Scalar, Statement, Type};
use kernel_ir::{UnaryOp, ValueId, VariableId};
use rustc_hash::FxHashMap;

/// How naga's function holds one of the kernel's values.
#[derive(Clone, Copy, Debug)]
enum Definition {
    Pending,
    Scalar(Value),
    Matrix(Expr),
    /// The value is in this variable, because the block that computed it has ended.
    Spilled(Expr),
}

pub(crate) struct Emitter<'a> {
    pub legal: &'a Legal,
    pub kernel: &'a Kernel,
    pub target: &'a Target,
    pub b: Builder,
    pub interface: Interface,
    /// The parameter block, once it has a field.
    pub parameter_block: Option<naga::Handle<naga::GlobalVariable>>,
    /// The arrays that hold each memory.
    pub backings: Vec<Backing>,
    /// The contents of the mailbox, from a broadcast's first load until its closing barrier.
    pub mail: Option<Expr>,
    pub texture_globals: Vec<(Resource, naga::Handle<naga::GlobalVariable>)>,
    /// The parameter that each value is, if the launch has textures for one to name.
    pub parameters: FxHashMap<ValueId, ParameterId>,
    /// How to call each function that has been written.
    pub signatures: Vec<Option<Signature>>,
    pub own: Body,
    definitions: Vec<Definition>,
    variables: Vec<Option<Expr>>,
}

/// The state that belongs to the function being written.
#[derive(Default)]
pub(crate) struct Body {
    pub inputs: Inputs,
    pub frames: Vec<Frame>,
    pub origins: FxHashMap<Value, Origin>,
    /// The parameters that it has gained, unless it is the entry point.
    pub captures: Option<Vec<Capture>>,
    /// Its own pointers to the arrays that the entry point has these pointers to.
    pub arrays: FxHashMap<Expr, Expr>,
}

impl Body {
    pub fn of_function() -> Self {
        Self { captures: Some(Vec::new()), ..Self::default() }
    }
}

impl Nest for Emitter<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.b
    }
}

pub(crate) fn translate(legal: &Legal, target: &Target, dialect: Dialect) -> Result<Shader, TargetError> {
    let (kernel, mut workgroup_size) = (&legal.kernel, legal.workgroup_size);
    if legal.features.contains(&Feature::Subgroups) {
        // naga gives subgroup ids only to a workgroup of one axis.
        workgroup_size = [workgroup_size.iter().product(), 1, 1];
    }
    let (entry_point, reports) = (identifier(&kernel.name), legal.reports.clone());
    let mut emitter = Emitter {
        legal,
        kernel,
        target,
        b: Builder::new(dialect),
        interface: Interface { entry_point, workgroup_size, reports, ..Interface::default() },
        parameter_block: None,
        backings: vec![Backing::default(); kernel.memories.len()],
        mail: None,
        texture_globals: Vec::new(),
        parameters: FxHashMap::default(),
        signatures: vec![None; kernel.functions.len()],
        own: Body { inputs: Inputs::new(kernel), ..Body::default() },
        definitions: vec![Definition::Pending; kernel.values.len()],
        variables: vec![None; kernel.variables.len()],
    };
    // The emulations are long, and the same in every kernel.
    emitter.b.emulates_64_bits &= !target.validation_only;
    emitter.start_parameters();
    if legal.features.contains(&Feature::CooperativeMatrices) {
        emitter.waive_uniformity();
    }
    let report_buffer = emitter.declare_memories()?;
    emitter.check_fxc_registers()?;
    emitter.body(&kernel.body);
    emitter.finish_parameters();
    if let Some(global) = report_buffer {
        emitter.bind(global, Resource::Reports);
    }
    let Emitter { b, interface, .. } = emitter;
    Ok(Shader {
        module: b.finish(interface.entry_point.clone(), interface.workgroup_size),
        interface,
        fast_math: legal.kernel.fast_math,
        keeps_loops: legal.kernel.keeps_loops,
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
                if let Expression::Parameter(parameter) = expression
                    && !self.target.layout.textures.is_empty()
                {
                    self.parameters.insert(result, parameter);
                }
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
            Op::Load { results, address, cell } if Some(address.memory) == self.legal.mailbox => {
                let value = self.load_from_mailbox(address, *cell);
                self.define(results[0], value);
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
            Op::Call { function, arguments, memories, results } => self.call(*function, arguments, memories, results),
            Op::Barrier => self.barrier(statement.id),
            Op::Subgroup { results, op, value } => {
                let value = self.operand(*value);
                let values = self.subgroup(*op, value);
                self.define_all(results, values);
            }
            &Op::MatrixLoad { result, ref address, stride, row_major } => {
                let matrix = self.matrix_load(self.matrix_type(result), &MatrixPlace { address, stride, row_major });
                self.define_expr(result, matrix);
            }
            &Op::MatrixStore { value, ref address, stride, row_major } => {
                self.matrix_store(value, &MatrixPlace { address, stride, row_major });
            }
            Op::Texture { results, op, operands } => {
                let channel = match (results.first(), operands[operands.len() - 1]) {
                    (Some(&id), _) | (None, Operand::Value(id)) => self.scalar_of(id),
                    (None, Operand::Constant(constant)) => constant.ty,
                };
                let values = self.texture(*op, channel, operands);
                self.define_all(results, values);
            }
            Op::Check { .. }
            | Op::Print { .. }
            | Op::Assume(_)
            | Op::Overflow { .. }
            | Op::Broadcast { .. }
            | Op::Tile { .. } => {
                unreachable!("legal IR has no {:?}", statement.op)
            }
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
        for &id in op.results() {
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
