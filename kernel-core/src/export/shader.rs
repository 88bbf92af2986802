//! Exporting the languages that naga writes.

use super::{Binding, BindingKind, Export, Language, Parameter, write};
use crate::Launch;
use kernel_ir::abi::{Field, Target, TargetError};
use kernel_ir::legalize::Legal;
use kernel_naga::{Dialect, Resource, Shader, naga};

pub(super) fn export(
    launch: &Launch<'_>,
    legal: &Legal,
    target: &Target,
    language: Language,
    dialect: Dialect,
) -> Result<Export, TargetError> {
    let shader = kernel_naga::emit(legal, target, dialect)?;
    let code = write::write(&shader, dialect, &target.features).map_err(TargetError::Unsupported)?;
    let Shader { module, interface, .. } = shader;
    let (kernel, images) = (launch.kernel(), &launch.arguments.images);
    let binding = |(number, binding): (u32, &kernel_naga::Binding)| {
        let kind = match binding.resource {
            Resource::Buffer { buffer, writable, min_bytes } => {
                let element_bytes = kernel.memories[buffer].element_bytes;
                BindingKind::Buffer { writable, element_bytes, size_multiple: min_bytes }
            }
            Resource::Texture(image) => BindingKind::Texture(images[image].texture_binding()),
            Resource::Sampler(image) => BindingKind::Sampler(images[image].sampler_binding()),
            Resource::Parameters => BindingKind::Parameters { bytes: interface.parameters.bytes() },
            Resource::Reports => BindingKind::reports(target),
        };
        Binding { number, name: binding.name.clone(), kind }
    };
    let parameter = |(offset, field): (_, &Field)| Parameter::new(offset, field.source, field.ty, kernel, target);
    let shared = module.global_variables.iter().filter(|(_, global)| global.space == naga::AddressSpace::WorkGroup);
    let shared = shared.map(|(_, global)| module.types[global.ty].inner.size(module.to_ctx()).next_multiple_of(16));
    Ok(Export {
        language,
        entry_point: code.entry_point,
        workgroup_size: legal.workgroup_size,
        declared_workgroup_size: interface.workgroup_size,
        shared_bytes: shared.collect(),
        features: super::flags(legal),
        bindings: (0..).zip(&interface.bindings).map(binding).collect(),
        parameters: (0..).step_by(4).zip(&interface.parameters.fields).map(parameter).collect(),
        matrix_shapes: interface.matrix_shapes,
        code: code.bytes,
        kernel,
        report_buffer: target.reports,
        reports: interface.reports,
    })
}
