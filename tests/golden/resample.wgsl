// Kernel `resample` in WGSL, with the entry point `resample`.
// A workgroup is [1, 1, 1] invocations and has shared arrays of [] bytes.
// Binding 0, `from`: Texture { sample_type: Float { filterable: true }, view_dimension: D2, multisampled: false }
// Binding 1, `from_sampler`: Sampler(Filtering)
// Binding 2, `to`: StorageTexture { access: WriteOnly, format: Rgba8Unorm, view_dimension: D2 }
// Binding 3, `parameters`: a uniform buffer of 32 bytes
//     at 0, u32: 0
//     at 4, u32: 1
//     at 8, u32: `to.width`
//     at 12, u32: `to.height`
//     at 16, u32: 0
// Binding 4, `reports`: read-write storage of 65680 zero bytes; after a panic the u32 at 16 is not zero

struct Parameters {
    from_number: u32,
    to_number: u32,
    to_width: u32,
    to_height: u32,
    report_slot: u32,
}

@group(0) @binding(3)
var<uniform> parameters: Parameters;
@group(0) @binding(0)
var from_: texture_2d<f32>;
@group(0) @binding(1)
var from_sampler: sampler;
@group(0) @binding(2)
var to: texture_storage_2d<rgba8unorm,write>;
@group(0) @binding(4)
var<storage, read_write> reports: array<atomic<u32>>;

@compute @workgroup_size(1, 1, 1)
fn resample(@builtin(local_invocation_index) local_index: u32, @builtin(workgroup_id) workgroup_id: vec3<u32>) {
    var last_check: u32 = 0u;
    var healthy: bool = true;
    var last_check_argument: u32 = 0u;
    var last_check_argument_1: u32 = 0u;

    let from_number = parameters.from_number;
    let to_number = parameters.to_number;
    let to_width = parameters.to_width;
    let to_height = parameters.to_height;
    let report_slot = parameters.report_slot;
    let _e12 = textureLoad(from_, vec2<u32>(0u, 0u), 0u);
    let _e20 = textureSampleLevel(from_, from_sampler, vec2<f32>(0.5f, 0.5f), _e12.x);
    if ((0u < to_width) & (0u < to_height)) {
    } else {
        last_check = 1u;
        healthy = false;
    }
    let _e36 = healthy;
    if _e36 {
        textureStore(to, vec2<u32>(0u, 0u), vec4<f32>(_e20.x, _e20.y, _e20.z, _e20.w));
    }
    let _e37 = healthy;
    if !(_e37) {
        let _e47 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
        if (_e47 == 0u) {
            let _e51 = last_check_argument;
            let _e52 = last_check_argument_1;
            let _e53 = last_check;
            let _e57 = (((report_slot * 32u) + 4u) + 2u);
            atomicStore((&reports[_e57]), _e53);
            atomicStore((&reports[(_e57 + 4u)]), local_index);
            atomicStore((&reports[(_e57 + 1u)]), workgroup_id.x);
            atomicStore((&reports[(_e57 + 2u)]), workgroup_id.y);
            atomicStore((&reports[(_e57 + 3u)]), workgroup_id.z);
            atomicStore((&reports[(_e57 + 5u)]), _e51);
            atomicStore((&reports[(_e57 + 6u)]), _e52);
            atomicStore((&reports[(_e57 + 7u)]), to_width);
            atomicStore((&reports[(_e57 + 8u)]), to_height);
        }
    }
    return;
}
