//! Runs naga's back ends, with their checks off as on our own devices, and mends what other tools refuse.

use kernel_ir::abi::Feature;
use kernel_naga::naga::back::{glsl, hlsl, msl, spv, wgsl};
use kernel_naga::naga::valid::{Capabilities, ModuleInfo};
use kernel_naga::naga::{self, ResourceBinding, ShaderStage, TypeInner};
use kernel_naga::{Dialect, Shader};

/// A shader, and the name that its entry point ended up with.
pub(super) struct Code {
    pub bytes: Vec<u8>,
    pub entry_point: String,
}

pub(super) fn write(shader: &Shader, dialect: Dialect, features: &[Feature]) -> Result<Code, String> {
    // Some back ends panic on what they lack, so validation must refuse it first.
    let info = shader.validate(match dialect {
        Dialect::Wgsl => Capabilities::all(),
        Dialect::Msl => msl::supported_capabilities(),
        Dialect::Glsl => glsl::supported_capabilities(),
        Dialect::Hlsl => hlsl::supported_capabilities(),
        Dialect::SpirV => spv::supported_capabilities(),
    })?;
    let written = match dialect {
        Dialect::Wgsl => write_wgsl(shader, &info, features),
        Dialect::Msl => write_msl(shader, &info),
        Dialect::Glsl => write_glsl(shader, &info),
        Dialect::Hlsl => write_hlsl(shader, &info, features),
        Dialect::SpirV => write_spirv(shader, &info),
    };
    written.map_err(|error| error.to_string())
}

type Written = Result<Code, Box<dyn std::error::Error>>;

fn bindings(shader: &Shader) -> impl Iterator<Item = (ResourceBinding, &naga::GlobalVariable)> {
    shader.module.global_variables.iter().filter_map(|(_, global)| Some((global.binding?, global)))
}

fn write_wgsl(shader: &Shader, info: &ModuleInfo, features: &[Feature]) -> Written {
    let mut text = wgsl::write_string(&shader.module, info, wgsl::WriterFlags::empty())?;
    if features.contains(&Feature::Subgroups) {
        // An operation is among the invocations that reach it, which need not be all.
        text.insert_str(0, "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n\n");
    }
    // This back end does not say how it renamed the entry point.
    let signature = text.split_once("@compute").and_then(|(_, rest)| rest.split_once("fn ")?.1.split_once('('));
    let entry_point = signature.ok_or("naga wrote no entry point")?.0.to_owned();
    Ok(Code { bytes: text.into_bytes(), entry_point })
}

fn write_msl(shader: &Shader, info: &ModuleInfo) -> Written {
    let count = u8::try_from(shader.interface.bindings.len()).ok().filter(|&count| count < 31);
    let count = count.ok_or("Metal binds at most 31 buffers, and one is kept for their sizes")?;
    let target = |(binding, global): (ResourceBinding, &naga::GlobalVariable)| {
        let slot = Some(binding.binding as u8);
        let mutable = matches!(global.space, naga::AddressSpace::Storage { access } if access.contains(naga::StorageAccess::STORE));
        let target = match shader.module.types[global.ty].inner {
            TypeInner::Image { class, .. } => msl::BindTarget {
                texture: slot,
                mutable: matches!(class, naga::ImageClass::Storage { .. }),
                ..Default::default()
            },
            TypeInner::Sampler { .. } => {
                msl::BindTarget { sampler: slot.map(msl::BindSamplerTarget::Resource), ..Default::default() }
            }
            _ => msl::BindTarget { buffer: slot, mutable, ..Default::default() },
        };
        (binding, target)
    };
    let resources = msl::EntryPointResources {
        resources: bindings(shader).map(target).collect(),
        immediates_buffer: None,
        sizes_buffer: Some(count),
    };
    let options = msl::Options {
        lang_version: (2, 3),
        per_entry_point_map: [(shader.interface.entry_point.clone(), resources)].into(),
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        ..Default::default()
    };
    let (text, mut written) = msl::write_string(&shader.module, info, &options, &Default::default())?;
    Ok(Code { bytes: text.into_bytes(), entry_point: written.entry_point_names.swap_remove(0)? })
}

fn write_glsl(shader: &Shader, info: &ModuleInfo) -> Written {
    let slot = |(binding, _): (ResourceBinding, _)| u8::try_from(binding.binding).map(|slot| (binding, slot));
    let options = glsl::Options {
        version: glsl::Version::Desktop(450),
        writer_flags: glsl::WriterFlags::empty(),
        binding_map: bindings(shader).map(slot).collect::<Result<_, _>>().map_err(|_| "it has too many bindings")?,
        zero_initialize_workgroup_memory: false,
    };
    let entry_point = shader.interface.entry_point.clone();
    let pipeline = glsl::PipelineOptions { shader_stage: ShaderStage::Compute, entry_point, multiview: None };
    let mut text = String::new();
    glsl::Writer::new(&mut text, &shader.module, info, &options, &pipeline, Default::default())?.write()?;
    Ok(Code { bytes: text.into_bytes(), entry_point: "main".to_owned() })
}

fn write_hlsl(shader: &Shader, info: &ModuleInfo, features: &[Feature]) -> Written {
    let wide_atomics = features.contains(&Feature::Int64Atomics);
    // With no map, each binding's register has its number.
    let options = hlsl::Options {
        shader_model: if wide_atomics { hlsl::ShaderModel::V6_6 } else { hlsl::ShaderModel::V6_0 },
        zero_initialize_workgroup_memory: false,
        restrict_indexing: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let (mut text, pipeline) = (String::new(), hlsl::PipelineOptions::default());
    let mut written = hlsl::Writer::new(&mut text, &options, &pipeline).write(&shader.module, info, None)?;
    Ok(Code { bytes: with_plain_samplers(&text).into_bytes(), entry_point: written.entry_point_names.swap_remove(0)? })
}

/// naga reaches samplers through a heap and a table of indices, as only wgpu binds them. Each gets a register instead.
fn with_plain_samplers(hlsl: &str) -> String {
    let rewrite = |line: &str| {
        let sampler = line.strip_prefix("static const SamplerState ").and_then(|rest| rest.split_once(" = "));
        if let Some((name, source)) = sampler {
            let register = source.rsplit('[').next()?.trim_end_matches([']', ';']);
            return Some(format!("SamplerState {name} : register(s{register});\n"));
        }
        let is_heap = [" nagaSamplerHeap[", " nagaComparisonSamplerHeap[", " nagaGroup0SamplerIndexArray "];
        (!is_heap.iter().any(|name| line.contains(name))).then(|| format!("{line}\n"))
    };
    hlsl.lines().filter_map(rewrite).collect()
}

fn write_spirv(shader: &Shader, info: &ModuleInfo) -> Written {
    let words = kernel_naga::spirv::write(shader, info, Default::default())?;
    Ok(Code { bytes: bytemuck::cast_slice(&words).to_vec(), entry_point: shader.interface.entry_point.clone() })
}
