//! What an invocation reads of its launch: ids and parameters. Each is computed once, when the function starts.

use crate::Resource;
use crate::builder::{Expr, Nest, Value};
use crate::emitter::Emitter;
use kernel_ir::abi::{Field, FieldSource, GridMode};
use kernel_ir::{BinaryOp, Builtin, Kernel, ParameterId, Scalar};
use naga::{AddressSpace, BuiltIn};
use rustc_hash::{FxBuildHasher, FxHashMap};

#[derive(Default)]
pub(crate) struct Inputs {
    block: Option<Expr>,
    fields: FxHashMap<FieldSource, Value>,
    builtins: FxHashMap<Builtin, Value>,
    arguments: Vec<(BuiltIn, Expr)>,
}

impl Inputs {
    pub fn new(kernel: &Kernel) -> Self {
        // Growing a map is slow in an unoptimised macro.
        let fields = (kernel.parameters.len() + 2 * kernel.memories.len()).min(64);
        Self {
            block: None,
            fields: FxHashMap::with_capacity_and_hasher(fields, FxBuildHasher),
            builtins: FxHashMap::with_capacity_and_hasher(8, FxBuildHasher),
            arguments: Vec::new(),
        }
    }
}

impl Emitter<'_> {
    pub fn local_index(&mut self) -> Value {
        self.builtin(Builtin::LocalIndex)
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        if let Some(&value) = self.own.inputs.builtins.get(&builtin) {
            return value;
        }
        let value =
            self.capture_builtin(builtin).unwrap_or_else(|| self.in_prologue(|this| this.compute_builtin(builtin)));
        self.own.inputs.builtins.insert(builtin, value);
        value
    }

    fn compute_builtin(&mut self, builtin: Builtin) -> Value {
        let size = self.legal.workgroup_size;
        match builtin {
            Builtin::LocalIndex => self.scalar_argument(BuiltIn::LocalInvocationIndex, "local_index"),
            Builtin::LocalId(axis) if size[usize::from(axis)] == 1 => 0u32.into(),
            Builtin::LocalId(axis) if self.interface.workgroup_size[1..] == [1, 1] => {
                let (index, sizes) = (self.local_index(), size.map(Value::from));
                let is_last = size[usize::from(axis) + 1..].iter().all(|&later| later == 1);
                self.coordinate(index, sizes, axis, is_last)
            }
            Builtin::LocalId(axis) => self.axis(BuiltIn::LocalInvocationId, "local_id", axis),
            Builtin::WorkgroupId(axis) => self.axis(BuiltIn::WorkGroupId, "workgroup_id", axis),
            Builtin::WorkgroupCount(axis) => self.axis(BuiltIn::NumWorkGroups, "workgroup_count", axis),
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
        if let Some(&(_, expr)) = self.own.inputs.arguments.iter().find(|(known, _)| *known == builtin) {
            return expr;
        }
        let expr = self.b.add_argument(name, ty, Some(naga::Binding::BuiltIn(builtin)));
        self.own.inputs.arguments.push((builtin, expr));
        expr
    }

    pub fn parameter(&mut self, parameter: ParameterId) -> Value {
        if let Some(source) = self.legal.source_of(parameter) {
            return self.field(source);
        }
        let (parameter, ty) = (parameter.index(), self.kernel.parameters[parameter.index()].ty);
        let low = self.field(FieldSource::Scalar { parameter, high: false });
        if ty.bits() < 64 {
            return self.b.of_words(&[low], ty);
        }
        let high = self.field(FieldSource::Scalar { parameter, high: true });
        self.b.of_words(&[low, high], ty)
    }

    /// A word of the parameter block, which gains it on first use.
    pub fn field(&mut self, source: FieldSource) -> Value {
        if let Some(&value) = self.own.inputs.fields.get(&source) {
            return value;
        }
        let (field, fields) = (self.describe(source), &mut self.interface.parameters.fields);
        // Only a function can have added the field already.
        let known = if self.signatures.is_empty() { None } else { fields.iter().position(|it| it.source == source) };
        let position = known.unwrap_or(fields.len()) as u32;
        let value = self.in_prologue(|this| {
            let block = this.parameter_block();
            let pointer = this.b.index(block, position);
            let loaded = this.b.load(pointer);
            this.b.function.named_expressions.insert(loaded, field.name.clone());
            Value::Held(loaded, field.ty)
        });
        self.interface.parameters.fields.extend(known.is_none().then_some(field));
        self.own.inputs.fields.insert(source, value);
        value
    }

    fn parameter_block(&mut self) -> Expr {
        *self.own.inputs.block.get_or_insert_with(|| match self.parameter_block {
            Some(global) => self.b.declare(naga::Expression::GlobalVariable(global)),
            None => {
                // `finish_parameters` settles the type and the space.
                let ty = self.b.scalar_type(Scalar::U32);
                let (global, block) = self.b.global("parameters", AddressSpace::Uniform, ty);
                self.parameter_block = Some(global);
                block
            }
        })
    }

    fn describe(&self, source: FieldSource) -> Field {
        let ty = match source {
            FieldSource::Scalar { parameter, .. } => self.kernel.parameters[parameter].ty,
            _ => Scalar::U32,
        };
        let ty = if ty.bits() == 32 { ty } else { Scalar::U32 };
        Field { name: identifier(&source.name(self.kernel)), ty, source }
    }

    /// Puts the size of a folded grid first in the parameter block, where another shader writes it.
    pub fn start_parameters(&mut self) {
        if self.target.layout.grid == GridMode::Folded {
            (0..3).for_each(|axis| _ = self.field(FieldSource::Workgroups(axis)));
        }
    }

    pub fn finish_parameters(&mut self) {
        let Some(global) = self.parameter_block else { return };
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
    let (mut name, mut ends_word) = (String::with_capacity(path.len()), false);
    for character in path.chars() {
        if !character.is_alphanumeric() {
            ends_word = !name.is_empty();
            continue;
        }
        if ends_word {
            name.push('_');
        }
        name.push(character);
        ends_word = false;
    }
    if name.is_empty() { "unnamed".to_owned() } else { name }
}
