//! Specialising a kernel for the executor, within the limits of the device that it pretends to be.

use super::options::{CpuOptions, Edit};
use crate::backend::dump::Dump;
use crate::error::Result;
use crate::info::DeviceInfo;
use crate::launch::Launch;
use kernel_cpu::Program;
use kernel_ir::abi::MatrixShape;
use kernel_ir::{Expression, Kernel, Op, Operand, Space, Specialization, Type};

pub(super) fn compile(launch: &Launch<'_>, options: &CpuOptions, info: &DeviceInfo) -> Result<Program> {
    let overflow_checks = options.overflow_checks;
    let settings = Specialization { for_executor: true, overflow_checks, ..launch.specialization() };
    let mut kernel = info.specialize(launch.kernel(), settings)?;
    if let Some(Edit(edit)) = &options.edit {
        edit(&mut kernel);
    }
    let shared = kernel.memories.iter().map(|memory| match memory.space {
        Space::Shared { bytes, .. } => u64::from(bytes).next_multiple_of(16),
        _ => 0,
    });
    info.check_shared(launch.name(), shared.sum())?;
    info.check_matrix_shapes(launch.name(), &matrix_products(&kernel))?;
    if let Some(dump) = Dump::new(launch.name()) {
        dump.write("ir", kernel.to_string());
    }
    Ok(Program::new(kernel, info.subgroup_sizes.map(|(size, _)| size as u32)))
}

fn matrix_products(kernel: &Kernel) -> Vec<MatrixShape> {
    let mut shapes = Vec::new();
    kernel_ir::walk(&kernel.body, &mut |statement| {
        if let Op::Let(sum, Expression::MatrixMulAdd(Operand::Value(left), ..)) = statement.op
            && let (Type::Matrix(left), Type::Matrix(sum)) = (kernel.values[left.index()], kernel.values[sum.index()])
        {
            let [m, n, k] = [sum.rows, sum.columns, left.columns].map(u32::from);
            shapes.push(MatrixShape::new([m, n, k], left.half, sum.half));
        }
    });
    shapes
}
