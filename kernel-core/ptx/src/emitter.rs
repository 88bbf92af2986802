//! The state of one translation, and the statements that hold no others.

use crate::code::{Code, Value, instruction};
use crate::control::Frame;
use crate::divergence::Divergence;
use crate::functions::{Parameters, Signature};
use crate::load_merging::Vectors;
use crate::memories::Backing;
use crate::{Architecture, Argument, Interface, Module};
use kernel_ir::abi::{Target, TargetError};
use kernel_ir::legalize::Legal;
use kernel_ir::liveness::{self, Assignments};
use kernel_ir::{Expression, Kernel, MemoryId, Op, Operand, Scalar, Statement, StatementId, Type, ValueId};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The most that a launch can pass by value, on every driver.
const MAX_PARAMETER_BYTES: usize = 4096;

pub(crate) struct Emitter<'a> {
    pub legal: &'a Legal,
    pub kernel: &'a Kernel,
    pub target: &'a Target,
    pub architecture: Architecture,
    pub code: Code,
    pub interface: Interface,
    /// Where each memory is.
    pub backings: Vec<Backing>,
    /// For each panel that the copy engine fills, the address of its first stage's barrier.
    pub barriers: FxHashMap<MemoryId, Value>,
    /// The register that each argument has been loaded to.
    pub arguments: FxHashMap<Argument, Value>,
    /// Under a folded grid, the number of the workgroup that this block is running.
    pub folded_workgroup: Option<Value>,
    pub divergence: Divergence,
    /// The branches, scopes and loops around the statement being written.
    pub frames: Vec<Frame>,
    /// The mask of the subgroup's lanes that reach the statement being written. It is kept up only where it is needed.
    pub lanes: Value,
    /// One more than the label that this lane is breaking to by way of the joins in between, or zero.
    pub leaving: Value,
    /// For a narrow cell that was loaded as part of a word, that word and the cell's bytes in it.
    pub origins: FxHashMap<Value, (Value, Range<u32>)>,
    /// The merged loads of the run of statements that is being written.
    pub vectors: Vectors,
    /// For each value, the expression that defines it.
    pub definitions: Vec<Option<Expression>>,
    /// The first thing that PTX cannot express.
    pub refusal: Option<String>,
    /// What each region that is still to be written does to variables.
    pub assignments: FxHashMap<StatementId, Assignments>,
    /// The registers that hold each variable at this point: one for a scalar, and several for a matrix.
    pub variables: Vec<Vec<Value>>,
    /// The parameters of the function that is being written, unless that is the kernel.
    pub parameters: Option<Parameters>,
    /// How to call each function that has been written.
    pub signatures: Vec<Option<Signature>>,
    /// The text of those functions.
    pub functions: String,
    /// The registers of each value.
    values: Vec<Vec<Value>>,
}

pub(crate) fn translate(legal: &Legal, target: &Target, architecture: Architecture) -> Result<Module, TargetError> {
    let kernel = &legal.kernel;
    let interface = Interface {
        entry_point: symbol("kernel", &kernel.name),
        invocations: legal.workgroup_size.iter().product(),
        reports: legal.reports.clone(),
        // Waiting for the kernel before promises nothing about the texture cache.
        may_overlap: architecture >= Architecture::Sm90 && target.layout.textures.is_empty(),
        ..Interface::default()
    };
    let mut code = Code::default();
    if interface.may_overlap {
        code.in_prologue(|code| instruction!(code, "griddepcontrol.wait"));
    }
    let mut emitter = Emitter {
        legal,
        kernel,
        target,
        architecture,
        leaving: code.copy(0u32.into()),
        code,
        interface,
        backings: Vec::new(),
        barriers: FxHashMap::default(),
        arguments: FxHashMap::default(),
        folded_workgroup: None,
        divergence: Divergence::of(legal, target),
        frames: Vec::new(),
        lanes: u32::MAX.into(),
        origins: FxHashMap::default(),
        vectors: Vectors::default(),
        definitions: crate::peepholes::definitions(kernel),
        refusal: None,
        values: vec![Vec::new(); kernel.values.len()],
        assignments: liveness::assignments(kernel),
        variables: Vec::new(),
        parameters: None,
        signatures: vec![None; kernel.functions.len()],
        functions: String::new(),
    };
    let declarations = emitter.declare_memories();
    emitter.lanes = emitter.all_lanes();
    emitter.for_each_workgroup(|this| {
        this.variables = kernel.variables.iter().map(|variable| this.zeros(variable.ty)).collect();
        this.block(&kernel.body);
    });

    let functions = emitter.take_functions();
    let Emitter { code, interface, refusal, .. } = emitter;
    let (bytes, name, threads) = (interface.parameter_bytes(), &interface.entry_point, interface.invocations);
    if bytes > MAX_PARAMETER_BYTES {
        let excess = format!("its parameters take {bytes} bytes, and CUDA allows {MAX_PARAMETER_BYTES}: pass a buffer");
        return Err(TargetError::Unsupported(excess));
    }
    if let Some(reason) = refusal {
        return Err(TargetError::Unsupported(reason));
    }
    let blocks = target.layout.resident_workgroups.map(|wanted| wanted.min(architecture.max_resident_blocks(threads)));
    let occupancy = blocks.map_or(String::new(), |blocks| format!(".minnctapersm {blocks}\n"));
    let alignment = if interface.tensor_maps.is_empty() { 8 } else { 64 };
    let text = format!(
        ".version 8.0\n.target {}\n.address_size 64\n\n{}{functions}\
         .visible .entry {name}(.param .align {alignment} .b8 arguments[{bytes}])\n.reqntid {threads}, 1, 1\n{occupancy}{{\n{}{}\tret;\n}}\n",
        architecture.name(),
        declarations.of_module,
        declarations.of_function,
        code.finish(),
    );
    Ok(Module { text, interface })
}

/// A name as profilers will show it. The prefix keeps it apart from PTX's own words and from ours.
pub(crate) fn symbol(prefix: &str, name: &str) -> String {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.fold(prefix.to_owned(), |name, word| name + "_" + word)
}

impl Emitter<'_> {
    pub fn statement(&mut self, statement: &Statement) {
        let defined = match &statement.op {
            &Op::Let(result, expression) => {
                self.values[result.index()] = self.expression(self.kernel.values[result.index()], expression);
                return;
            }
            &Op::Get(result, variable) => {
                self.values[result.index()] = self.variables[variable.index()].clone();
                return;
            }
            &Op::Set(variable, value) => {
                let values = self.registers(value);
                self.variables[variable.index()] = values.into_iter().map(|it| self.code.in_register(it)).collect();
                return;
            }
            &Op::MatrixLoad { result, ref address, stride, row_major } => {
                self.values[result.index()] = self.matrix_load(result, address, stride, row_major);
                return;
            }
            &Op::MatrixStore { value, ref address, stride, row_major } => {
                return self.matrix_store(value, address, stride, row_major);
            }
            Op::Tile { op, addresses, operands, .. } => return self.tile(*op, addresses, operands),
            Op::Load { results, address, .. } if let Some(sums) = self.sum_registers(address, results.len()) => {
                sums.into_iter().map(|sum| self.code.copy(sum)).collect()
            }
            Op::Store { address, values, .. } if let Some(sums) = self.sum_registers(address, values.len()) => {
                for (sum, &value) in sums.into_iter().zip(values) {
                    let value = self.operand(value);
                    self.code.assign(sum, value);
                }
                return;
            }
            Op::Load { results, address, cell } => {
                self.merged_load(&statement.op).unwrap_or_else(|| self.load(address, *cell, results.len()))
            }
            Op::Store { address, cell, values } => return self.store(address, *cell, values),
            &Op::Atomic { result, op, ref address, value } => {
                vec![self.atomic(self.kernel.scalar_of(result.into()), op, address, value)]
            }
            Op::Call { function, arguments, memories, results } => {
                return self.call(*function, arguments, memories, results);
            }
            Op::Barrier => return instruction!(self.code, "bar.sync 0"),
            &Op::Subgroup { op, value, .. } => self.subgroup(op, value),
            Op::Texture { results, op, operands } => {
                let operands: Vec<_> = operands.iter().map(|&operand| self.operand(operand)).collect();
                match results.first() {
                    Some(&red) => self.read_texel(*op, self.kernel.scalar_of(red.into()), &operands),
                    None => return self.store_texel(&operands),
                }
            }
            Op::If { .. } | Op::Scope { .. } | Op::Loop { .. } | Op::For { .. } | Op::Break(_) => {
                unreachable!("control flow is written by `block`")
            }
            Op::Broadcast { .. } | Op::Check { .. } | Op::Assume(_) | Op::Overflow { .. } | Op::Print { .. } => {
                unreachable!("legal IR has no {:?}", statement.op)
            }
        };
        statement.op.results().iter().zip(defined).for_each(|(&result, value)| self.define(result, value));
    }

    fn expression(&mut self, ty: Type, expression: Expression) -> Vec<Value> {
        if let Some(value) = self.peephole(expression) {
            return vec![value];
        }
        vec![match expression {
            Expression::Unary(op, x) => {
                let x = self.operand(x);
                self.unary(op, x)
            }
            Expression::Binary(op, a, b) => {
                let [a, b] = [a, b].map(|operand| self.operand(operand));
                self.binary(op, a, b)
            }
            Expression::Select(condition, accept, reject) => {
                let [condition, accept, reject] = [condition, accept, reject].map(|operand| self.operand(operand));
                self.code.select(condition, accept, reject)
            }
            Expression::MulAdd(a, b, c) => {
                let operands = [a, b, c].map(|operand| self.operand(operand));
                self.code.typed("fma.rn", &operands)
            }
            Expression::Builtin(builtin) => self.builtin(builtin),
            Expression::Parameter(parameter) => self.parameter(parameter),
            Expression::Length(memory) => self.length(memory),
            Expression::MatrixZero => return self.zeros(ty),
            Expression::MatrixMulAdd(a, b, c) => return self.matrix_mul_add(a, b, c),
        }]
    }

    /// A scalar operand. A `Bool` is always in a register, since few instructions take a constant predicate.
    pub fn operand(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Constant(constant) if constant.ty == Scalar::Bool => self.code.copy(constant.into()),
            Operand::Constant(constant) => constant.into(),
            Operand::Value(value) => self.values[value.index()][0],
        }
    }

    /// The registers of a scalar or a matrix.
    pub fn registers(&mut self, operand: Operand) -> Vec<Value> {
        match operand {
            Operand::Constant(constant) => vec![constant.into()],
            Operand::Value(value) => self.values[value.index()].clone(),
        }
    }

    pub fn define(&mut self, id: ValueId, value: Value) {
        self.values[id.index()] = vec![value];
    }

    /// New registers that hold the zero of a type.
    pub fn zeros(&mut self, ty: Type) -> Vec<Value> {
        let (scalar, count) = match ty {
            Type::Scalar(scalar) => (scalar, 1),
            Type::Matrix(matrix) => crate::matrices::fragment(matrix),
        };
        (0..count).map(|_| self.code.copy(Value::zero(scalar))).collect()
    }

    pub fn refuse(&mut self, reason: impl Into<String>) {
        self.refusal.get_or_insert_with(|| reason.into());
    }
}
