//! What an invocation reads of its launch: ids and parameters. Each is computed once, when the function starts.

use crate::Resource;
use crate::builder::{Expr, Nest, Value};
use crate::emitter::Emitter;
use kernel_ir::abi::{Field, FieldSource, GridMode};
use kernel_ir::{BinaryOp, Builtin, ParameterId, Scalar};
use naga::{AddressSpace, BuiltIn};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Inputs {
    block: Option<(naga::Handle<naga::GlobalVariable>, Expr)>,
    fields: FxHashMap<FieldSource, Value>,
    builtins: FxHashMap<Builtin, Value>,
    arguments: Vec<(BuiltIn, Expr)>,
}

impl Emitter<'_> {
    pub fn local_index(&mut self) -> Value {
        self.builtin(Builtin::LocalIndex)
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        if let Some(&value) = self.inputs.builtins.get(&builtin) {
            return value;
        }
        let value = self.in_prologue(|this| this.compute_builtin(builtin));
        self.inputs.builtins.insert(builtin, value);
        value
    }

    fn compute_builtin(&mut self, builtin: Builtin) -> Value {
        let (size, grid) = (self.workgroup_size, self.target.layout.grid);
        match builtin {
            Builtin::LocalIndex => self.scalar_argument(BuiltIn::LocalInvocationIndex, "local_index"),
            Builtin::LocalId(axis) if size[usize::from(axis)] == 1 => 0u32.into(),
            Builtin::LocalId(axis) if self.interface.workgroup_size[1..] == [1, 1] => {
                let (index, sizes) = (self.local_index(), size.map(Value::from));
                let is_last = size[usize::from(axis) + 1..].iter().all(|&later| later == 1);
                self.coordinate(index, sizes, axis, is_last)
            }
            Builtin::LocalId(axis) => self.axis(BuiltIn::LocalInvocationId, "local_id", axis),
            Builtin::WorkgroupId(axis) if grid == GridMode::Folded => {
                let (number, counts) =
                    (self.folded_number(), [0, 1, 2].map(|axis| self.field(FieldSource::Workgroups(axis))));
                self.coordinate(number, counts, axis, axis == 2)
            }
            Builtin::WorkgroupId(axis) => {
                let id = self.axis(BuiltIn::WorkGroupId, "workgroup_id", axis);
                let first = if grid == GridMode::Split {
                    self.field(FieldSource::FirstWorkgroup(axis.into()))
                } else {
                    0u32.into()
                };
                self.b.add(id, first)
            }
            Builtin::WorkgroupCount(axis) if grid == GridMode::Whole => {
                self.axis(BuiltIn::NumWorkGroups, "workgroup_count", axis)
            }
            Builtin::WorkgroupCount(axis) => self.field(FieldSource::Workgroups(axis.into())),
            Builtin::WorkgroupSize(axis) => size[usize::from(axis)].into(),
            Builtin::SubgroupSize => self.scalar_argument(BuiltIn::SubgroupSize, "subgroup_size"),
            Builtin::SubgroupLane => self.scalar_argument(BuiltIn::SubgroupInvocationId, "subgroup_lane"),
            Builtin::SubgroupId => self.scalar_argument(BuiltIn::SubgroupId, "subgroup_id"),
            Builtin::SubgroupCount => self.scalar_argument(BuiltIn::NumSubgroups, "subgroup_count"),
            // Only a kernel that is being validated still has these. A variable keeps both sides of a branch on them.
            Builtin::HasSubgroups | Builtin::DebugAssertions | Builtin::IsGlamBackend(_) => {
                let setting = self.b.local_with("setting", true.into());
                self.b.get(setting)
            }
        }
    }

    /// One coordinate of a flat index into a box.
    fn coordinate(&mut self, mut index: Value, sizes: [Value; 3], axis: u8, is_last: bool) -> Value {
        for &size in &sizes[..axis.into()] {
            index = self.b.binary(BinaryOp::Divide, index, size);
        }
        if is_last { index } else { self.b.binary(BinaryOp::Remainder, index, sizes[usize::from(axis)]) }
    }

    /// The workgroup's flat position in the dispatch.
    fn folded_number(&mut self) -> Value {
        let mut number = self.axis(BuiltIn::WorkGroupId, "workgroup_id", 2);
        for axis in [1, 0] {
            let count = self.axis(BuiltIn::NumWorkGroups, "workgroup_count", axis);
            let id = self.axis(BuiltIn::WorkGroupId, "workgroup_id", axis);
            number = self.b.multiply(number, count);
            number = self.b.add(number, id);
        }
        number
    }

    /// Ends the workgroups that a folded dispatch has beyond its grid. It must come before any other parameter is read.
    pub fn leave_if_beyond_grid(&mut self) {
        let [x, y, z] = [0, 1, 2].map(|axis| self.field(FieldSource::Workgroups(axis)));
        let area = self.b.multiply(x, y);
        let (total, number) = (self.b.multiply(area, z), self.folded_number());
        let beyond = self.b.binary(BinaryOp::LessEqual, total, number);
        self.b.when(beyond, |b| b.push(naga::Statement::Return { value: None }));
    }

    fn axis(&mut self, builtin: BuiltIn, name: &str, axis: u8) -> Value {
        let ty = self.b.vector_type(naga::Scalar::U32, 3);
        let vector = self.argument(builtin, name, ty);
        self.b.lane(vector, axis.into(), Scalar::U32)
    }

    fn scalar_argument(&mut self, builtin: BuiltIn, name: &str) -> Value {
        let ty = self.b.scalar_type(Scalar::U32);
        Value::Held(self.argument(builtin, name, ty), Scalar::U32)
    }

    fn argument(&mut self, builtin: BuiltIn, name: &str, ty: naga::Handle<naga::Type>) -> Expr {
        if let Some(&(_, expr)) = self.inputs.arguments.iter().find(|(known, _)| *known == builtin) {
            return expr;
        }
        let expr = self.b.declare(naga::Expression::FunctionArgument(self.inputs.arguments.len() as u32));
        let binding = Some(naga::Binding::BuiltIn(builtin));
        self.b.function.arguments.push(naga::FunctionArgument { name: Some(name.to_owned()), ty, binding });
        self.inputs.arguments.push((builtin, expr));
        expr
    }

    pub fn parameter(&mut self, parameter: ParameterId) -> Value {
        let (parameter, ty) = (parameter.index(), self.kernel.parameters[parameter.index()].ty);
        let halves = [false, true].into_iter().take(ty.bits().div_ceil(32) as usize);
        let words: Vec<_> = halves.map(|high| self.field(FieldSource::Scalar { parameter, high })).collect();
        self.b.of_words(&words, ty)
    }

    /// A word of the parameter block, which gains it on first use.
    pub fn field(&mut self, source: FieldSource) -> Value {
        if let Some(&value) = self.inputs.fields.get(&source) {
            return value;
        }
        let (field, position) = (self.describe(source), self.interface.parameters.fields.len() as u32);
        let value = self.in_prologue(|this| {
            let (_, block) = *this.inputs.block.get_or_insert_with(|| {
                // `finish_parameters` settles the type and the space.
                let ty = this.b.scalar_type(Scalar::U32);
                this.b.global("parameters", AddressSpace::Uniform, ty)
            });
            let pointer = this.b.index(block, position);
            let loaded = this.b.load(pointer);
            this.b.function.named_expressions.insert(loaded, field.name.clone());
            Value::Held(loaded, field.ty)
        });
        self.interface.parameters.fields.push(field);
        self.inputs.fields.insert(source, value);
        value
    }

    fn describe(&self, source: FieldSource) -> Field {
        let mut ty = Scalar::U32;
        let name = match source {
            FieldSource::Scalar { parameter, high } => {
                let parameter = &self.kernel.parameters[parameter];
                match parameter.ty.bits() {
                    64 => format!("{}_{}", parameter.name, if high { "high" } else { "low" }),
                    bits => {
                        ty = if bits == 32 { parameter.ty } else { Scalar::U32 };
                        parameter.name.clone()
                    }
                }
            }
            FieldSource::Offset { view, .. } => format!("{}_offset", self.kernel.memories[view].name),
            FieldSource::Length { view } => format!("{}_len", self.kernel.memories[view].name),
            FieldSource::FirstWorkgroup(axis) => format!("first_workgroup_{}", ["x", "y", "z"][axis]),
            FieldSource::Workgroups(axis) => format!("workgroups_{}", ["x", "y", "z"][axis]),
            FieldSource::Slot => "report_slot".to_owned(),
        };
        Field { name: identifier(&name), ty, source }
    }

    pub fn finish_parameters(&mut self) {
        let Some((global, _)) = self.inputs.block else { return };
        let block = &mut self.interface.parameters;
        block.immediate = 4 * block.fields.len() as u32 <= self.target.immediate_bytes;
        let ty =
            self.b.words_type("Parameters", block.fields.iter().map(|field| (field.name.clone(), field.ty)).collect());
        self.b.module.global_variables[global].ty = ty;
        if block.immediate {
            self.b.module.global_variables[global].space = AddressSpace::Immediate;
        } else {
            self.bind(global, Resource::Parameters);
        }
    }
}

/// The words of a path such as `shape.rows` or `scan<u32, 64>`, joined by underscores.
pub(crate) fn identifier(path: &str) -> String {
    let words: Vec<_> = path.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "unnamed".to_owned() } else { words.join("_") }
}
