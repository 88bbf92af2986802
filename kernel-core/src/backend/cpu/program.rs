//! Specialising a kernel for the executor, within the limits of the device that it pretends to be.

use super::options::{CpuOptions, Edit};
use crate::backend::dump::Dump;
use crate::error::{Error, Result};
use crate::info::DeviceInfo;
use crate::launch::Launch;
use kernel_cpu::Program;
use kernel_ir::abi::{Feature, LaunchLayout, MatrixShape, Target};
use kernel_ir::legalize::shared_bytes;
use kernel_ir::{Expression, Kernel, Op, Operand, Specialization, Type};

pub(super) fn compile(launch: &Launch<'_>, options: &CpuOptions, info: &DeviceInfo) -> Result<Program> {
    let overflow_checks = options.overflow_checks;
    let mut settings = Specialization { for_executor: true, overflow_checks, ..launch.specialization() };
    settings.tiles.has_tensor_maps = true;
    let mut kernel = info.specialize(launch.kernel(), settings)?;
    if let Some(Edit(edit)) = &options.edit {
        edit(&mut kernel);
    }
    let shared_limit = info.limits.max_compute_workgroup_storage_size;
    info.check_shared(launch.name(), shared_bytes(&kernel, shared_limit))?;
    info.check_matrix_shapes(launch.name(), &matrix_products(&kernel))?;
    if let Some(dump) = Dump::new(launch.name()) {
        dump.write("ir", kernel.to_string());
        if options.legalizes {
            dump.write_recipe("executor.recipe", launch, best_layout(launch, &kernel)?);
        }
    }
    let subgroup_size = info.subgroup_sizes.map(|(size, _)| size as u32);
    if !options.legalizes {
        return Ok(if info.is_checking {
            Program::new(kernel, subgroup_size)
        } else {
            Program::unchecked(kernel, subgroup_size)
        });
    }
    let target = Target {
        features: Feature::ALL.into_iter().filter(|&feature| info.has(feature)).collect(),
        shared_bytes: shared_limit,
        has_calls: true,
        iteration_limit: options.run_options(launch).iteration_limit.try_into().unwrap_or(u32::MAX),
        ..Target::plain(LaunchLayout::plain(&kernel))
    };
    Program::legalized(kernel, subgroup_size, &target).map_err(|why| Error::unsupported(launch.name(), why))
}

/// The layout that a GPU would give the launch, were all its views aligned.
fn best_layout(launch: &Launch<'_>, kernel: &Kernel) -> Result<LaunchLayout> {
    let (textures, resident_workgroups) = (launch.texture_targets()?, launch.resident_workgroups);
    let mut layout = LaunchLayout { textures, resident_workgroups, ..LaunchLayout::plain(kernel) };
    layout.views.iter_mut().for_each(|view| view.aligned = true);
    layout.buffers.iter_mut().for_each(|buffer| buffer.whole_vectors = true);
    Ok(layout)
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
