//! Lowers the intrinsics that only a GPU has: ids, shared memory, barriers, atomics, subgroups, matrices and textures.

use super::layout::{Layout, Shape};
use super::value::{Place, Pointer, Value};
use super::{Flow, Lowering};
use crate::error::{Error, refuse};
use crate::types::Ty;
use kernel_ir::{
    Address, AtomicOp, BinaryOp, Builtin, Expression, Op, Operand, Scalar, Space, SubgroupOp, TextureOp, Type,
};
use std::rc::Rc;

/// No device gives a workgroup more shared memory than this, which is what a Hopper card has on CUDA.
const MAX_SHARED_BYTES: u32 = 227 << 10;

fn builtin(name: &str, axis: u8) -> Option<Builtin> {
    Some(match name {
        "debug_assertions" => Builtin::DebugAssertions,
        "builtin_has_subgroups" => Builtin::HasSubgroups,
        "builtin_is_glam_backend" => Builtin::IsGlamBackend(kernel_ir::GlamBackend::ALL[usize::from(axis)]),
        "builtin_local_index" => Builtin::LocalIndex,
        "builtin_local_id" => Builtin::LocalId(axis),
        "builtin_workgroup_id" => Builtin::WorkgroupId(axis),
        "builtin_workgroup_count" => Builtin::WorkgroupCount(axis),
        "builtin_workgroup_size" => Builtin::WorkgroupSize(axis),
        "builtin_subgroup_size" => Builtin::SubgroupSize,
        "builtin_subgroup_lane" => Builtin::SubgroupLane,
        "builtin_subgroup_id" => Builtin::SubgroupId,
        "builtin_subgroup_count" => Builtin::SubgroupCount,
        _ => return None,
    })
}

fn atomic_op(name: &str, expected: Operand) -> Option<AtomicOp> {
    Some(match name {
        "atomic_load" => AtomicOp::Load,
        "atomic_store" => AtomicOp::Store,
        "atomic_swap" => AtomicOp::Swap,
        "atomic_add" => AtomicOp::Add,
        "atomic_subtract" => AtomicOp::Subtract,
        "atomic_and" => AtomicOp::And,
        "atomic_or" => AtomicOp::Or,
        "atomic_xor" => AtomicOp::Xor,
        "atomic_min" => AtomicOp::Min,
        "atomic_max" => AtomicOp::Max,
        "atomic_compare_exchange" => AtomicOp::CompareExchange(expected),
        _ => return None,
    })
}

fn subgroup_op(name: &str, lane: Operand) -> Option<SubgroupOp> {
    Some(match name {
        "lanes_add" => SubgroupOp::Reduce(BinaryOp::Add),
        "lanes_multiply" => SubgroupOp::Reduce(BinaryOp::Multiply),
        "lanes_min" => SubgroupOp::Reduce(BinaryOp::Min),
        "lanes_max" => SubgroupOp::Reduce(BinaryOp::Max),
        "lanes_and" => SubgroupOp::Reduce(BinaryOp::And),
        "lanes_or" => SubgroupOp::Reduce(BinaryOp::Or),
        "lanes_xor" => SubgroupOp::Reduce(BinaryOp::Xor),
        "lanes_inclusive_add" => SubgroupOp::InclusiveScan(BinaryOp::Add),
        "lanes_exclusive_add" => SubgroupOp::ExclusiveScan(BinaryOp::Add),
        "lanes_inclusive_multiply" => SubgroupOp::InclusiveScan(BinaryOp::Multiply),
        "lanes_exclusive_multiply" => SubgroupOp::ExclusiveScan(BinaryOp::Multiply),
        "lanes_first" => SubgroupOp::First,
        "lanes_shuffle" => SubgroupOp::Shuffle(lane),
        "lanes_shuffle_up" => SubgroupOp::ShuffleUp(lane),
        "lanes_shuffle_down" => SubgroupOp::ShuffleDown(lane),
        "lanes_shuffle_xor" => SubgroupOp::ShuffleXor(lane),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub fn gpu_intrinsic(&mut self, name: &str, tys: &[Ty], arguments: &[Value]) -> Flow<Value> {
        let operand = |i: usize| arguments.get(i).unwrap_or(&Value::Absent).operand(Scalar::U32);
        let axis = operand(0).constant().map_or(0, |axis| axis.bits as u8);
        if let Some(builtin) = builtin(name, axis) {
            let value = self.define(builtin.ty(), Expression::Builtin(builtin));
            return Ok(if builtin.ty() == Scalar::U32 { self.extend(value) } else { value }.into());
        }
        let lane = if name.starts_with("lanes_") { self.low_word(operand(1)) } else { operand(1) };
        if let Some(op) = subgroup_op(name, lane) {
            return self.across_subgroup(op, &arguments[0], &tys[0]);
        }
        match name {
            "builtin_global_id" => {
                // A launch sees to it that this does not wrap.
                let [workgroup, size, local] = [Builtin::WorkgroupId, Builtin::WorkgroupSize, Builtin::LocalId]
                    .map(|builtin| self.define(Scalar::U32, Expression::Builtin(builtin(axis))));
                let start = self.binary(BinaryOp::Multiply, workgroup, size);
                let id = self.binary(BinaryOp::Add, start, local);
                Ok(self.extend(id).into())
            }
            _ if name.starts_with("atomic_") => self.atomic(name, self.scalar_in(&tys[0])?, arguments),
            _ if name.starts_with("matrix_") => self.matrix(name, tys, arguments),
            _ if name.starts_with("tile_") => self.tile_intrinsic(name, tys, arguments),
            "texture_load" | "texture_load_3d" => {
                Ok(self.texture(TextureOp::Load, self.scalar_in(&tys[0])?, arguments))
            }
            "texture_sample" | "texture_sample_3d" => Ok(self.texture(TextureOp::Sample, Scalar::F32, arguments)),
            "texture_store" | "texture_store_3d" => {
                Ok(self.texture(TextureOp::Store, self.scalar_in(&tys[0])?, arguments))
            }
            "shared" => self.shared(&tys[0]),
            "barrier" => {
                self.emit(Op::Barrier);
                Ok(Value::Absent)
            }
            "workgroup_broadcast" => {
                let (layout, mut values) = (self.plain_layout(&tys[0], "be broadcast")?, Vec::new());
                self.limit_copy(&layout)?;
                arguments[0].flatten(&layout, &mut values);
                let results: Vec<_> =
                    values.iter().map(|&value| self.kernel.add_value(self.scalar_of(value))).collect();
                self.emit(Op::Broadcast { results: results.clone(), values });
                Ok(Value::assemble(&layout, &mut results.into_iter().map(Operand::from)))
            }
            "lanes_ballot" => {
                Ok(Value::Fields(Rc::new(self.ballot(arguments[0].operand(Scalar::Bool)).map(Value::Scalar))))
            }
            "require_relaxed" if operand(0) == 0u32.into() => Ok(Value::Absent),
            "require_relaxed" => refuse!(
                self.position.span,
                "a GPU's atomics have only the `Relaxed` ordering, so they order no other memory: write `Relaxed`, and order accesses with `barrier()` or a later launch"
            ),
            _ => Err(Error::internal(self.position.span, format!("no intrinsic is named `{name}`")).into()),
        }
    }

    fn texture(&mut self, op: TextureOp, channel: Scalar, arguments: &[Value]) -> Value {
        let coordinate = if op == TextureOp::Sample { Scalar::F32 } else { Scalar::U32 };
        let (last, channels) = if op == TextureOp::Store { (channel, 0) } else { (coordinate, 4) };
        let position = std::iter::repeat_n(coordinate, op.dimensions(arguments.len()));
        let types = std::iter::once(Scalar::U32).chain(position).chain([last; 4]);
        let operands = arguments
            .iter()
            .zip(types)
            .map(|(argument, ty)| {
                // The library has clamped each `usize` to the texture.
                if ty == Scalar::U32 { self.low_word(argument.operand(ty)) } else { argument.operand(ty) }
            })
            .collect();
        let results: Vec<_> = (0..channels).map(|_| self.kernel.add_value(channel)).collect();
        self.emit(Op::Texture { results: results.clone(), op, operands });
        Value::Fields(results.into_iter().map(|result| Operand::from(result).into()).collect())
    }

    fn plain_layout(&self, ty: &Ty, purpose: &str) -> Flow<Rc<Layout>> {
        let layout = self.layout(ty)?;
        if !layout.is_plain {
            refuse!(
                self.position.span,
                "`{}` cannot {purpose}: use numbers, or arrays and structs of them, with no references",
                ty.describe(self.program)
            );
        }
        Ok(layout)
    }

    fn shared(&mut self, ty: &Ty) -> Flow<Value> {
        let (layout, span) = (self.plain_layout(ty, "be in shared memory")?, self.position.span);
        if !self.loops.is_empty() {
            refuse!(
                span,
                "`shared()` is in a loop, where every iteration would get the same memory and not a zeroed one: call it before the loop, and pass the reference in"
            );
        }
        if layout.bytes > MAX_SHARED_BYTES {
            refuse!(
                span,
                "this takes {} bytes of shared memory, and no GPU has more than {MAX_SHARED_BYTES}: use a smaller tile. Every device has 16384",
                layout.bytes
            );
        }
        let space = Space::Shared { bytes: layout.bytes.max(4), racy: false };
        Ok(Pointer::from(Place::Memory(self.add_memory("", space, &layout, layout.element_bytes()))).into())
    }

    /// Runs `access` on the address of a place in shared or buffer memory, and gives its result.
    fn with_address(
        &mut self,
        place: &Place,
        result: Type,
        what: &str,
        access: &mut dyn FnMut(&mut Self, Address) -> Option<Operand>,
    ) -> Flow<Value> {
        match place {
            Place::Memory(address)
                if !matches!(self.kernel.memories[address.memory.index()].space, Space::Private { .. }) =>
            {
                Ok(access(self, *address).map_or(Value::Absent, Value::Scalar))
            }
            Place::Choice(selector, places) => {
                let variable = self.kernel.add_variable("", result);
                self.dispatch(*selector, places, |this, place| {
                    if let Value::Scalar(value) = this.with_address(place, result, what, access)? {
                        this.emit(Op::Set(variable, value));
                    }
                    Ok(())
                })?;
                Ok(self.get(variable).into())
            }
            Place::Fixed(Value::Absent) => Ok(Value::Absent),
            _ => refuse!(
                self.position.span,
                "{what} must be in a buffer or in `shared()` memory, not in one invocation's own variable"
            ),
        }
    }

    fn atomic(&mut self, name: &str, ty: Scalar, arguments: &[Value]) -> Flow<Value> {
        let value = arguments[1..].last().unwrap_or(&Value::Absent).operand(ty);
        let op = atomic_op(name, arguments.get(1).map_or(value, |expected| expected.operand(ty)));
        let op = op.ok_or_else(|| Error::internal(self.position.span, format!("no intrinsic is named `{name}`")))?;
        let old = self.with_address(&arguments[0].pointer().place, ty.into(), "an atomic", &mut |this, address| {
            let result = this.kernel.add_value(ty);
            this.emit(Op::Atomic { result, op, address, value });
            Some(result.into())
        })?;
        Ok(if op == AtomicOp::Store { Value::Absent } else { old })
    }

    fn across_subgroup(&mut self, op: SubgroupOp, value: &Value, ty: &Ty) -> Flow<Value> {
        let (layout, mut scalars) = (self.plain_layout(ty, "pass between invocations")?, Vec::new());
        self.limit_copy(&layout)?;
        value.flatten(&layout, &mut scalars);
        let results = scalars.into_iter().map(|scalar| self.subgroup_scalar(op, scalar)).collect::<Flow<Vec<_>>>()?;
        Ok(Value::assemble(&layout, &mut results.into_iter()))
    }

    fn matrix(&mut self, name: &str, tys: &[Ty], arguments: &[Value]) -> Flow<Value> {
        let layout = self.layout(&tys[if name == "matrix_mul_add" { 2 } else { 0 }])?;
        let Shape::Matrix(matrix) = layout.shape else {
            return Err(Error::internal(self.position.span, "expected a matrix").into());
        };
        let (ty, what) = (Type::Matrix(matrix), "the elements of a cooperative matrix");
        let span = self.position.span;
        let is_row_major = |flag: &Value| {
            flag.constant()
                .map(|flag| flag.bits != 0)
                .ok_or_else(|| Error::new(span, "a matrix's order must be a constant"))
        };
        match (name, arguments) {
            ("matrix_zero", []) => self.zeroed(&layout),
            ("matrix_mul_add", &[Value::Scalar(a), Value::Scalar(b), Value::Scalar(c)]) => {
                Ok(self.define(ty, Expression::MatrixMulAdd(a, b, c)).into())
            }
            ("matrix_load", [slice, stride, order]) => {
                let (stride, row_major) = (self.low_word(stride.operand(Scalar::U64)), is_row_major(order)?);
                self.with_address(&slice.pointer().place, ty, what, &mut |this, address| {
                    let result = this.kernel.add_value(ty);
                    this.emit(Op::MatrixLoad { result, address, stride, row_major });
                    Some(result.into())
                })
            }
            ("matrix_store", &[Value::Scalar(value), ref slice, ref stride, ref order]) => {
                let (stride, row_major) = (self.low_word(stride.operand(Scalar::U64)), is_row_major(order)?);
                let mut targets = Vec::new();
                self.with_address(&slice.pointer().place, Scalar::U32.into(), what, &mut |this, address| {
                    targets.push(address);
                    this.emit(Op::MatrixStore { value, address, stride, row_major });
                    None
                })?;
                targets.iter().try_for_each(|address| self.require_writable(address))?;
                Ok(Value::Absent)
            }
            // An operand is the result of a panic.
            _ => Ok(Value::Absent),
        }
    }
}
