//! Exported shaders match their golden files, and launch from their description alone.

use kernel_core::export::{BindingKind, Export, Language, ParameterValue};
use kernel_core::prelude::*;
use kernel_core::wgpu::{self, util::DeviceExt};
use kernel_core::{Error, Launch};
use kernel_workspace::wgpu_gpus;
use std::path::Path;

/// The shading languages, which PTX is not.
const LANGUAGES: [Language; 5] = [Language::Wgsl, Language::Msl, Language::Glsl, Language::Hlsl, Language::SpirV];

#[kernel(workgroup_size = [4, 2])]
fn weigh(#[specialize] bias: u32, weights: [u32; 2], pixels: &[u8], totals: &mut [[u32; 4]]) {
    let tile = shared::<[u32; 8]>();
    let (local, group) = (local_index(), workgroup_id().x);
    tile[local] = pixels[group * 8 + local] as u32;
    barrier();
    if local == 0 {
        let mut running_total = bias;
        for i in 0..weights[1] as usize {
            running_total += tile[i % 8] * weights[0];
        }
        println!("group {group} has {running_total}");
        totals[group] = [running_total, workgroup_count().x as u32, pixels.len() as u32, tile[7]];
    }
}

/// A little of all that back ends write in their own ways.
#[kernel(workgroup_size = 32)]
fn medley(scale: f32, bytes: &mut [i8], sums: &[AtomicF32], counts: &[AtomicI32], halves: &mut [f16]) {
    let i = global_id().x;
    let mut x = halves[i].to_f32() * scale;
    while x > 1.0 && x < f32::INFINITY {
        x = (x / 3.0).sqrt();
    }
    let first = workgroup_broadcast((x, i));
    bytes[i] = (bytes[i] % (x as i8 | 1)) << first.1.leading_zeros();
    sums[0].fetch_add(first.0, Relaxed);
    let _ = counts[i % 2].compare_exchange(0, -(i.count_ones() as i32), Relaxed, Relaxed);
    halves[i] = f16::from_f32(x);
}

#[kernel(workgroup_size = [8, 8])]
fn by_subgroups(values: &mut [u32]) {
    let value = values[local_index()];
    values[local_index()] = subgroup::add(value) + subgroup::shuffle(value, 1) + subgroup::lane() as u32;
}

#[kernel(workgroup_size = 1)]
fn doubles(value: &mut f64) {
    *value *= 3.0;
}

#[kernel(workgroup_size = 1)]
fn long_integers(step: i64, value: &mut u64) {
    *value = (*value as i64 / (step | 1)) as u64 + (*value as u32 as u64);
}

#[kernel(workgroup_size = 1)]
fn resample(from: Texture2d<f32>, to: StorageTexture2d<f32>) {
    to.store([0, 0], from.sample([0.5; 2], from.load([0, 0], 0)[0]));
}

/// A launch that is only exported needs buffers of the right type, and no more.
fn none<T: Pod>() -> Buffer<T> {
    Device::cpu().zeros(0).unwrap()
}

fn weigh_in(language: Language) -> Export {
    weigh(100, [0; 2], &none(), &mut none()).export(language).unwrap()
}

/// Saves the shader where `.ci/exports` gives it to other compilers.
fn save(name: &str, export: &Export) {
    let extension = match export.language {
        Language::SpirV => "spv".to_owned(),
        Language::Glsl => "comp".to_owned(),
        other => other.to_string().to_lowercase(),
    };
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("exports");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(format!("{name}.{extension}")), export.bytes()).unwrap();
}

fn compare_with_golden(name: &str, export: &Export) {
    let file = format!("{name}.{}", export.language.to_string().to_lowercase());
    insta::with_settings!({ snapshot_path => "../golden", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(file, export.text().unwrap());
    });
}

/// Exports to every language, and keeps those in `golden`.
fn check_everywhere(name: &str, launch: Launch<'_>, golden: &[Language]) {
    for language in LANGUAGES.into_iter().chain([Language::Ptx]) {
        let export = launch.export(language).unwrap();
        save(name, &export);
        if golden.contains(&language) {
            compare_with_golden(name, &export);
        }
    }
}

#[test]
fn kernels_export_to_every_language() {
    check_everywhere("weigh", weigh(100, [0; 2], &none(), &mut none()), &[]);
    check_everywhere("medley", medley(0.0, &mut none(), &mut none(), &mut none(), &mut none()), &[Language::Wgsl]);
    check_everywhere("by_subgroups", by_subgroups(&mut none()), &[Language::Wgsl]);
}

#[test]
fn textures_and_samplers_are_bindings() {
    let image = Device::cpu().image(wgpu::TextureFormat::Rgba8Unorm, [1, 1], 1).unwrap();
    check_everywhere("resample", resample(&image, &image), &[Language::Wgsl, Language::Hlsl]);
    let export = resample(&image, &image).export(Language::Msl).unwrap();
    let names: Vec<_> = export.bindings.iter().map(|binding| binding.name.as_str()).collect();
    assert_eq!(names, ["from", "from_sampler", "to", "parameters", "reports"]);
}

#[test]
fn the_users_names_are_kept() {
    for language in LANGUAGES {
        let export = weigh_in(language);
        let code = String::from_utf8_lossy(export.bytes());
        let code: String = code.lines().filter(|line| !line.starts_with("//")).collect();
        for name in ["tile", "running_total", "weights_1", "pixels_len"] {
            assert!(code.contains(name), "{language} lacks `{name}`");
        }
        assert_eq!(export.shared_bytes, [32]);
        assert!(export.bindings[0].name == "pixels" && code.contains(&export.entry_point));
    }
}

#[test]
fn what_a_language_lacks_is_an_error() {
    let mut value = Device::cpu().zeros(1).unwrap();
    for language in LANGUAGES {
        match doubles(&mut value).export(language) {
            Ok(export) => {
                assert_eq!((language, export.features), (Language::SpirV, wgpu::Features::SHADER_F64));
                save("doubles", &export);
            }
            Err(error) => {
                assert!(matches!(error, Error::Export { .. }) && language != Language::SpirV, "{error}");
                assert!(["`doubles`", "`f64`"].iter().all(|word| error.to_string().contains(word)), "{error}");
            }
        }
    }
}

#[test]
fn long_integers_are_in_three_languages() {
    let mut value = Device::cpu().zeros(1).unwrap();
    let able = LANGUAGES.map(|language| long_integers(1, &mut value).export(language).is_ok());
    assert_eq!(able, [false, true, false, true, true]);
}

#[test]
fn ptx_takes_addresses_among_its_parameters() {
    #[kernel(workgroup_size = [4, 2])]
    fn größe(maß: f32, values: &mut [f64]) {
        let tile = shared::<[f64; 7000]>();
        tile[local_index() * 999] = maß as f64;
        barrier();
        values[local_index()] = tile[values.len()];
    }
    let export = größe(0.0, &mut none()).export(Language::Ptx).unwrap();
    save("names", &export);
    assert_eq!((export.declared_workgroup_size, &export.shared_bytes[..]), ([8, 1, 1], &[56_000][..]));
    let text = export.text().unwrap();
    assert!(text.is_ascii() && text.contains(&format!(".entry {}(", export.entry_point)), "{text}");

    let binding = |name: &str| export.bindings.iter().find(|binding| binding.name == name).unwrap().number;
    let wanted = [
        (ParameterValue::Argument("maß".into()), "b32"),
        (ParameterValue::Length("values".into()), "b32"),
        (ParameterValue::Binding(binding("values")), "b64"),
        (ParameterValue::Binding(binding("reports")), "b64"),
    ];
    for (value, width) in wanted {
        let offset = export.parameters.iter().find(|parameter| parameter.value == value).unwrap().offset;
        let loads = |line: &str| line.contains(&format!("ld.param.{width}")) && line.ends_with(&format!("+{offset}];"));
        assert!(text.lines().any(loads), "{value:?} is not at {offset} in {text}");
    }
}

/// Launches `weigh` as another engine would. Gives its totals and its reports.
fn launch_raw(device: &wgpu::Device, queue: &wgpu::Queue, export: &Export, workgroups: u32) -> [Vec<u8>; 2] {
    let pixels: Vec<u8> = (1..=17).collect();
    let mut parameters = vec![];
    for parameter in &export.parameters {
        let word: u32 = match &parameter.value {
            ParameterValue::Argument(path) => {
                [("weights[0]", 2), ("weights[1]", 3)].iter().find(|known| known.0 == path).unwrap().1
            }
            ParameterValue::Length(name) if name == "pixels" => pixels.len() as u32,
            ParameterValue::Length(_) => 3,
            ParameterValue::Constant(number) => *number,
            other => panic!("unexpected {other:?}"),
        };
        parameters.resize(parameter.offset as usize, 0);
        parameters.extend(word.to_le_bytes());
    }
    let buffer = |binding: &kernel_core::export::Binding| {
        let (mut contents, multiple) = match binding.kind {
            BindingKind::Buffer { writable: false, size_multiple, .. } => (pixels.clone(), size_multiple),
            BindingKind::Buffer { element_bytes, size_multiple, .. } => {
                (vec![0; 3 * element_bytes as usize], size_multiple)
            }
            BindingKind::Parameters { bytes, .. } => (parameters.clone(), bytes),
            BindingKind::Reports { bytes, .. } => (vec![0], bytes),
            other => panic!("unexpected {other:?}"),
        };
        contents.resize(contents.len().next_multiple_of(multiple as usize), 0);
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_SRC;
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents: &contents, usage })
    };
    let buffers: Vec<_> = export.bindings.iter().map(|binding| (binding, buffer(binding))).collect();

    let source = wgpu::ShaderSource::Wgsl(export.text().unwrap().into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: Some(&export.entry_point),
        compilation_options: Default::default(),
        cache: None,
    });
    let entries = buffers.iter().map(|(binding, buffer)| wgpu::BindGroupEntry {
        binding: binding.number,
        resource: buffer.as_entire_binding(),
    });
    let (layout, entries) = (&pipeline.get_bind_group_layout(0), &entries.collect::<Vec<_>>());
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }), &[]);
    pass.dispatch_workgroups(workgroups, 1, 1);
    drop(pass);
    queue.submit([encoder.finish()]);
    ["totals", "reports"].map(|name| {
        let (_, buffer) = buffers.iter().find(|(binding, _)| binding.name == name).unwrap();
        crate::emitted::download(device, queue, buffer)
    })
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn plain_wgpu_launches_it_from_the_description() {
    let export = weigh_in(Language::Wgsl);
    for device in wgpu_gpus() {
        let (device, queue) = device.as_wgpu().unwrap();
        let [totals, reports] = launch_raw(device, queue, &export, 2);
        assert_eq!(bytemuck::pod_collect_to_vec::<_, [u32; 4]>(&totals), [[112, 2, 17, 8], [160, 2, 17, 16], [0; 4]]);
        export.check(&reports).unwrap();
        assert_eq!(export.printed(&reports).unwrap(), "group 0 has 112\ngroup 1 has 160\n");
        assert!(export.check(&reports[..16]).is_err());

        let [_, reports] = launch_raw(device, queue, &export, 3);
        let fault = export.check(&reports).unwrap_err().fault().unwrap().clone();
        assert_eq!((fault.file(), fault.workgroup()), (file!(), [2, 0, 0]));
        let Some(BindingKind::Reports { panic_offset, .. }) = export.bindings.last().map(|last| last.kind) else {
            panic!()
        };
        assert_ne!(reports[panic_offset as usize..][..4], [0; 4]);
    }
}

#[cfg(feature = "algorithms")]
#[test]
fn the_reference_kernels_match_their_golden_files() {
    use kernel_std::reference::{convolution, fifo, gemm, scan, transpose};
    let text = [Language::Wgsl, Language::Msl, Language::Glsl, Language::Hlsl];
    check_everywhere("convolution", convolution::convolution(&none(), &none(), &mut none()), &text);
    let wgsl = &text[..1];
    check_everywhere("scan", scan::prefix_sum(&none(), &mut none()), wgsl);
    check_everywhere("fifo", fifo::run_commands(&none(), &mut none()), wgsl);
    let (relu, shape) = (kernel_std::Activation::Relu, transpose::TransposeShape { m: 0, n: 0, pad_m: 0, pad_n: 0 });
    check_everywhere("transpose", transpose::transpose::<f32>(32, 8, 1, relu, shape, &none(), &mut none()), wgsl);
    let (layout, factor) = (gemm::Layout { rows: 0, columns: 0, stride: 0, offset: 0 }, none());
    let mut product = none();
    let launch = gemm::multiply_plain::<f32, 1>(8, 8, 1.0, 256, &factor, layout, &factor, layout, &mut product, layout);
    check_everywhere("gemm", launch, wgsl);
}
