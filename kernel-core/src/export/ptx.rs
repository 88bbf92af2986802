//! Exporting PTX, which is what the CUDA device runs.

use super::{Binding, BindingKind, Export, Language, Parameter, ParameterType, ParameterValue};
use crate::Launch;
use kernel_ir::abi::{FieldSource, Target, TargetError};
use kernel_ir::legalize::{Legal, VECTOR_BYTES};
use kernel_ir::{Scalar, Space};
use kernel_ptx::{Architecture, Argument, MATRIX_SHAPES, Module};

pub(super) fn export(
    launch: &Launch<'_>,
    legal: &Legal,
    target: &Target,
    architecture: Architecture,
) -> Result<Export, TargetError> {
    let Module { text, interface } = kernel_ptx::emit(legal, target, architecture)?;
    if let Some(shape) = interface.matrix_shapes.iter().find(|shape| !MATRIX_SHAPES.contains(shape)) {
        return Err(TargetError::Unsupported(format!("CUDA has no cooperative matrix product {shape:?}")));
    }
    let (kernel, images) = (launch.kernel(), &launch.arguments.images);
    let (mut bindings, mut parameters, mut end) = (Vec::new(), Vec::new(), 0u32);
    for &argument in &interface.arguments {
        let offset = end.next_multiple_of(argument.bytes() as u32);
        end = offset + argument.bytes() as u32;
        let mut bind = |name: &str, kind| {
            let number = bindings.len() as u32;
            bindings.push(Binding { number, name: name.to_owned(), kind });
            Parameter { offset, ty: ParameterType::U64, value: ParameterValue::Binding(number) }
        };
        let constant = |number| Parameter { offset, ty: ParameterType::U32, value: ParameterValue::Constant(number) };
        parameters.push(match argument {
            Argument::Word(source) => {
                let ty = match source {
                    FieldSource::Scalar { parameter, .. } => kernel.parameters[parameter].ty,
                    _ => Scalar::U32,
                };
                Parameter::new(offset, source, ty, kernel, target)
            }
            Argument::View(view) => {
                let memory = &kernel.memories[view];
                let (writable, element_bytes) =
                    (matches!(memory.space, Space::Buffer { writable: true, .. }), memory.element_bytes);
                bind(&memory.name, BindingKind::Buffer { writable, element_bytes, size_multiple: VECTOR_BYTES })
            }
            Argument::Reports => bind("reports", BindingKind::reports(target)),
            Argument::Texture(image) => {
                bind(images[image].name(kernel), BindingKind::Texture(images[image].texture_binding()))
            }
            Argument::FirstLevel(_) => constant(0),
            Argument::Channels(image) => constant(images[image].view.description.format.components().into()),
            Argument::TensorMap(_) => unreachable!("an exported kernel does without the copy engine"),
            Argument::Grid => unreachable!("an exported kernel is launched with its whole grid"),
        });
    }
    let kind = BindingKind::Parameters { bytes: interface.parameter_bytes() as u32 };
    bindings.push(Binding { number: bindings.len() as u32, name: "parameters".to_owned(), kind });
    Ok(Export {
        language: Language::Ptx,
        entry_point: interface.entry_point,
        workgroup_size: legal.workgroup_size,
        declared_workgroup_size: [interface.invocations, 1, 1],
        shared_bytes: Vec::from_iter(Some(interface.dynamic_shared_bytes).filter(|&bytes| bytes > 0)),
        features: super::flags(legal),
        matrix_shapes: interface.matrix_shapes,
        bindings,
        parameters,
        code: text.into_bytes(),
        kernel,
        report_buffer: target.reports,
        reports: interface.reports,
    })
}
