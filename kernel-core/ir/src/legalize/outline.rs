//! Function outlining: turns marked scopes into calls, with one function for all the scopes of one shape.
//!
//! It comes last, so every other pass has seen each call inlined, with its own constants and its own checks. Calls that
//! were simplified in different ways get different functions.

mod boundary;
mod inline;
mod shape;

use super::{Alignments, Uses};
use crate::liveness::{self, Assignments};
use crate::{BinaryOp, Block, Builder, Constant, Function, FunctionId, Kernel, Op, Operand, Scalar, Statement};
use crate::{StatementId, ValueId, VariableId};
use rustc_hash::FxHashMap;
use shape::{Instance, Shape};

/// SPIR-V and WGSL allow 255 parameters, and an emitter adds one for each id that the function reads.
const MAX_PARAMETERS: usize = 224;

pub(super) fn outline_calls(kernel: &mut Kernel, alignments: &mut Alignments, uses: &[Uses]) {
    boundary::seal_calls(kernel, alignments);
    let assignments = liveness::assignments(kernel);
    // The innermost scopes go first, so that a function comes after those that it calls.
    loop {
        let mut groups = Groups { kernel, alignments, uses, assignments: &assignments, by_shape: Default::default() };
        if !groups.add_innermost(&kernel.body) {
            return;
        }
        let mut groups: Vec<_> = groups.by_shape.into_values().collect();
        groups.sort_unstable_by_key(|group| group.scope.id);
        let mut calls = FxHashMap::default();
        kernel.rebuild(|b, body| {
            groups.into_iter().for_each(|group| group.outline(b, alignments, &mut calls));
            b.keep_all(body);
        });
        kernel.rewrite(|b, mut statement| match (calls.remove(&statement.id), &mut statement.op) {
            (Some(Some((function, instance))), _) => call(b, function, instance),
            (Some(None), Op::Scope { callee, .. }) => {
                *callee = None;
                b.keep(statement);
            }
            _ => b.keep(statement),
        });
    }
}

/// Marked scopes of one shape.
struct Group {
    /// A copy of the first.
    scope: Statement,
    instances: Vec<Instance>,
}

struct Groups<'a> {
    kernel: &'a Kernel,
    alignments: &'a Alignments,
    uses: &'a [Uses],
    assignments: &'a FxHashMap<StatementId, Assignments>,
    by_shape: FxHashMap<Shape, Group>,
}

impl Groups<'_> {
    /// Adds the marked scopes that hold no other, and returns whether there are any.
    fn add_innermost(&mut self, block: &[Statement]) -> bool {
        let mut any = false;
        for statement in block {
            let holds_one = statement.op.blocks().fold(false, |found, inner| self.add_innermost(inner) | found);
            let is_marked = matches!(statement.op, Op::Scope { callee: Some(_), .. });
            if is_marked && !holds_one {
                let assignments = &self.assignments[&statement.id];
                let (shape, instance) =
                    shape::describe(self.kernel, self.alignments, self.uses, statement, assignments);
                let new = || Group { scope: statement.clone(), instances: Vec::new() };
                self.by_shape.entry(shape).or_insert_with(new).instances.push(instance);
            }
            any |= is_marked || holds_one;
        }
        any
    }
}

/// For each scope, the function that takes its place and what to pass it, or `None` if it stays inlined.
type Calls = FxHashMap<StatementId, Option<(FunctionId, Instance)>>;

impl Group {
    fn outline(mut self, b: &mut Builder, alignments: &mut Alignments, calls: &mut Calls) {
        let Op::Scope { callee: Some(callee), .. } = self.scope.op else { unreachable!("it is a marked scope") };
        let varying = self.pass_varying_constants();
        let first = &self.instances[0];
        let fits = (first.inputs.len() + first.arguments.len() + first.memories.len()).max(first.outputs.len())
            <= MAX_PARAMETERS;
        let is_wanted = self.instances.len() > 1 || b.kernel.callees[callee.index()].is_never_inlined;
        let id = (fits && is_wanted).then(|| {
            let function = Extraction::new(b, alignments, first, varying).function(b, self.scope, first);
            b.kernel.functions.push(function);
            FunctionId(b.kernel.functions.len() as u32 - 1)
        });
        calls.extend(self.instances.into_iter().map(|instance| (instance.scope, id.map(|id| (id, instance)))));
    }

    /// Adds an argument for the constants that differ among the instances. For each constant in order, it gives the
    /// position of its argument and what to add to that, or `None` if it is the same in all.
    ///
    /// Words that keep their distance share an argument, as the numbers of a function's checks do.
    fn pass_varying_constants(&mut self) -> Vec<Option<(usize, u32)>> {
        let mut known = FxHashMap::<Vec<Constant>, (usize, u32)>::default();
        let count = self.instances[0].constants.len();
        let pass = |position: usize| {
            let column: Vec<_> = self.instances.iter().map(|instance| instance.constants[position]).collect();
            if column.iter().all(|&constant| constant == column[0]) {
                return None;
            }
            let start = if column[0].ty == Scalar::U32 { column[0].bits as u32 } else { 0 };
            let distance = |it: &Constant| Constant::new(it.ty, it.bits.wrapping_sub(start.into()));
            let &mut (argument, first) = known.entry(column.iter().map(distance).collect()).or_insert_with(|| {
                self.instances.iter_mut().zip(&column).for_each(|(it, &constant)| it.arguments.push(constant.into()));
                (self.instances[0].arguments.len() - 1, start)
            });
            Some((argument, start.wrapping_sub(first)))
        };
        (0..count).map(pass).collect()
    }
}

/// Makes a function of the first instance's scope.
struct Extraction {
    /// One for each of the instance's arguments.
    parameters: Vec<ValueId>,
    /// The parameter that stands for each value from outside.
    values: FxHashMap<ValueId, ValueId>,
    variables: FxHashMap<VariableId, VariableId>,
    constants: std::vec::IntoIter<Option<(usize, u32)>>,
}

impl Extraction {
    fn new(b: &mut Builder, alignments: &mut Alignments, first: &Instance, varying: Vec<Option<(usize, u32)>>) -> Self {
        let (mut parameters, mut values) = (Vec::new(), FxHashMap::default());
        for &argument in &first.arguments {
            let parameter = b.kernel.add_value(b.kernel.type_of(argument));
            if let Operand::Value(value) = argument {
                values.insert(value, parameter);
                alignments.add_copy(parameter, value);
            }
            parameters.push(parameter);
        }
        let copy = |&variable: &VariableId| {
            b.kernel.variables.push(b.kernel.variables[variable.index()].clone());
            (variable, VariableId(b.kernel.variables.len() as u32 - 1))
        };
        let variables = first.variables.iter().map(copy).collect();
        Self { parameters, values, variables, constants: varying.into_iter() }
    }

    fn function(mut self, b: &mut Builder, scope: Statement, first: &Instance) -> Function {
        let Op::Scope { label, body, callee: Some(callee) } = scope.op else { unreachable!("it is a marked scope") };
        let (mut parameters, mut results) = (Vec::new(), Vec::new());
        b.location = scope.location;
        let body = b.block(|b| {
            for variable in &first.inputs {
                let parameter = b.kernel.add_value(b.kernel.variables[variable.index()].ty);
                b.set(self.variables[variable], parameter);
                parameters.push(parameter);
            }
            let body = self.block(b, body);
            b.push(Op::Scope { label, body, callee: None });
            results.extend(first.outputs.iter().map(|variable| b.get(self.variables[variable])));
        });
        parameters.extend(&self.parameters);
        let variables = first.variables.iter().map(|variable| self.variables[variable]).collect();
        Function { callee, parameters, memories: first.memories.clone(), variables, body, results }
    }

    fn block(&mut self, b: &mut Builder, block: Block) -> Block {
        b.rewrite_block(block, |b, mut statement| {
            shape::visit_operands(&mut statement.op, |operand, may_vary| match *operand {
                Operand::Value(value) => *operand = self.values.get(&value).copied().unwrap_or(value).into(),
                Operand::Constant(_) if may_vary => match self.constants.next().expect("the instance lists each") {
                    Some((argument, 0)) => *operand = self.parameters[argument].into(),
                    Some((argument, more)) => *operand = b.binary(BinaryOp::Add, self.parameters[argument], more),
                    None => {}
                },
                Operand::Constant(_) => {}
            });
            if let Op::Get(_, variable) | Op::Set(variable, _) = &mut statement.op {
                *variable = self.variables[variable];
            }
            statement.op.visit_blocks_mut(|inner| *inner = self.block(b, std::mem::take(inner)));
            b.keep(statement);
        })
    }
}

fn call(b: &mut Builder, function: FunctionId, Instance { inputs, outputs, arguments, memories, .. }: Instance) {
    let arguments = inputs.iter().map(|&variable| b.get(variable)).chain(arguments).collect();
    let results: Vec<_> = outputs.iter().map(|it| b.kernel.add_value(b.kernel.variables[it.index()].ty)).collect();
    b.push(Op::Call { function, arguments, memories, results: results.clone() });
    outputs.into_iter().zip(results).for_each(|(variable, result)| b.set(variable, result));
}
