// Kernel `prefix_sum` in WGSL, with the entry point `prefix_sum`.
// A workgroup is [512, 1, 1] invocations and has shared arrays of [4096] bytes.
// Binding 0, `input`: read-only storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 1, `output`: read-write storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 2, `parameters`: a uniform buffer of 16 bytes
//     at 0, u32: the number of elements in `input`
//     at 4, u32: the number of elements in `output`
//     at 8, u32: 0
// Binding 3, `reports`: read-write storage of 65680 zero bytes; after a panic the u32 at 16 is not zero

struct Parameters {
    input_len: u32,
    output_len: u32,
    report_slot: u32,
}

@group(0) @binding(0)
var<storage> input: array<f32>;
@group(0) @binding(1)
var<storage, read_write> output: array<f32>;
var<workgroup> sums: array<f32, 1024>;
@group(0) @binding(2)
var<uniform> parameters: Parameters;
@group(0) @binding(3)
var<storage, read_write> reports: array<atomic<u32>>;

@compute @workgroup_size(512, 1, 1)
fn prefix_sum(@builtin(local_invocation_index) local_index: u32, @builtin(workgroup_id) workgroup_id: vec3<u32>) {
    var last_check: u32 = 0u;
    var last_check_argument: u32 = 0u;
    var healthy: bool = true;
    var last_check_argument_1: u32 = 0u;

    let input_len = parameters.input_len;
    let output_len = parameters.output_len;
    let report_slot = parameters.report_slot;
    let _e12 = (workgroup_id.x * 1024u);
    let _e14 = (local_index * 2u);
    let _e16 = (_e14 + 1u);
    let _e17 = (_e12 + _e14);
    let _e18 = (_e17 < input_len);
    last_check = 1u;
    last_check_argument = _e17;
    healthy = _e18;
    let _e26 = input[select(0u, _e17, _e18)];
    sums[_e14] = select(0f, _e26, _e18);
    let _e30 = (_e12 + _e16);
    let _e31 = (_e30 < input_len);
    let _e32 = healthy;
    let _e33 = last_check;
    last_check = select(_e33, 2u, _e32);
    let _e35 = last_check_argument;
    last_check_argument = select(_e35, _e30, _e32);
    healthy = (_e32 & _e31);
    let _e41 = input[select(0u, (_e17 + 1u), _e31)];
    sums[(_e14 + 1u)] = select(0f, _e41, _e31);
    workgroupBarrier();
    let _e45 = (local_index << 1u);
    let _e47 = sums[_e45];
    let _e50 = sums[(_e45 + 1u)];
    sums[(_e45 + 1u)] = (bitcast<f32>((bitcast<u32>(_e47) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) + bitcast<f32>((bitcast<u32>(_e50) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))));
    workgroupBarrier();
    let _e70 = ((local_index >> 1u) << 2u);
    let _e73 = sums[(_e70 + 1u)];
    let _e75 = (_e70 + (local_index & 1u));
    let _e78 = sums[(_e75 + 2u)];
    sums[(_e75 + 2u)] = (bitcast<f32>((bitcast<u32>(_e73) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) + bitcast<f32>((bitcast<u32>(_e78) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))));
    workgroupBarrier();
    let _e96 = ((local_index >> 2u) << 3u);
    let _e99 = sums[(_e96 + 3u)];
    let _e101 = (_e96 + (local_index & 3u));
    let _e105 = sums[(_e101 + 4u)];
    sums[(_e101 + 4u)] = (bitcast<f32>((bitcast<u32>(_e99) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) + bitcast<f32>((bitcast<u32>(_e105) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))));
    workgroupBarrier();
    let _e122 = ((local_index >> 3u) << 4u);
    let _e126 = sums[(_e122 + 7u)];
    let _e128 = (_e122 + (local_index & 7u));
    let _e132 = sums[(_e128 + 8u)];
    sums[(_e128 + 8u)] = (bitcast<f32>((bitcast<u32>(_e126) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) + bitcast<f32>((bitcast<u32>(_e132) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))));
    workgroupBarrier();
    let _e150 = ((local_index >> 4u) << 5u);
    let _e153 = sums[(_e150 + 15u)];
    let _e155 = (_e150 + (local_index & 15u));
    let _e159 = sums[(_e155 + 16u)];
    sums[(_e155 + 16u)] = (bitcast<f32>((bitcast<u32>(_e153) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) + bitcast<f32>((bitcast<u32>(_e159) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))));
    workgroupBarrier();
    let _e177 = ((local_index >> 5u) << 6u);
    let _e181 = sums[(_e177 + 31u)];
    let _e183 = (_e177 + (local_index & 31u));
    let _e187 = sums[(_e183 + 32u)];
    sums[(_e183 + 32u)] = (bitcast<f32>((bitcast<u32>(_e181) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) + bitcast<f32>((bitcast<u32>(_e187) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))));
    workgroupBarrier();
    let _e204 = ((local_index >> 6u) << 7u);
    let _e208 = sums[(_e204 + 63u)];
    let _e210 = (_e204 + (local_index & 63u));
    let _e214 = sums[(_e210 + 64u)];
    sums[(_e210 + 64u)] = (bitcast<f32>((bitcast<u32>(_e208) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) + bitcast<f32>((bitcast<u32>(_e214) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))));
    workgroupBarrier();
    let _e231 = ((local_index >> 7u) << 8u);
    let _e235 = sums[(_e231 + 127u)];
    let _e237 = (_e231 + (local_index & 127u));
    let _e241 = sums[(_e237 + 128u)];
    sums[(_e237 + 128u)] = (bitcast<f32>((bitcast<u32>(_e235) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) + bitcast<f32>((bitcast<u32>(_e241) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))));
    workgroupBarrier();
    let _e259 = ((local_index >> 8u) << 9u);
    let _e263 = sums[(_e259 + 255u)];
    let _e265 = (_e259 + (local_index & 255u));
    let _e269 = sums[(_e265 + 256u)];
    sums[(_e265 + 256u)] = (bitcast<f32>((bitcast<u32>(_e263) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) + bitcast<f32>((bitcast<u32>(_e269) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))));
    workgroupBarrier();
    let _e286 = sums[511];
    let _e290 = sums[(local_index + 512u)];
    sums[(local_index + 512u)] = (bitcast<f32>((bitcast<u32>(_e286) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) + bitcast<f32>((bitcast<u32>(_e290) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))));
    workgroupBarrier();
    let _e306 = (_e12 <= output_len);
    let _e307 = healthy;
    let _e308 = last_check;
    last_check = select(_e308, 3u, _e307);
    let _e310 = last_check_argument;
    last_check_argument = select(_e310, _e12, _e307);
    healthy = (_e307 & _e306);
    let _e313 = (output_len - _e12);
    let _e315 = sums[_e14];
    let _e316 = (_e14 < _e313);
    let _e317 = healthy;
    let _e318 = last_check;
    last_check = select(_e318, 4u, _e317);
    let _e320 = last_check_argument;
    last_check_argument = select(_e320, _e14, _e317);
    let _e323 = last_check_argument_1;
    last_check_argument_1 = select(_e323, _e313, _e317);
    healthy = (_e317 & _e316);
    let _e327 = healthy;
    if ((_e306 & _e316) & _e327) {
        output[_e17] = _e315;
    }
    let _e332 = sums[(_e14 + 1u)];
    let _e333 = (_e16 < _e313);
    let _e334 = healthy;
    let _e335 = last_check;
    last_check = select(_e335, 5u, _e334);
    let _e337 = last_check_argument;
    last_check_argument = select(_e337, _e16, _e334);
    let _e339 = last_check_argument_1;
    last_check_argument_1 = select(_e339, _e313, _e334);
    healthy = (_e334 & _e333);
    let _e343 = healthy;
    if ((_e306 & _e333) & _e343) {
        output[(_e17 + 1u)] = _e332;
    }
    let _e347 = healthy;
    if !(_e347) {
        let _e355 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
        if (_e355 == 0u) {
            let _e357 = last_check_argument;
            let _e358 = last_check_argument_1;
            let _e359 = last_check;
            let _e362 = (((report_slot * 32u) + 4u) + 2u);
            atomicStore((&reports[_e362]), _e359);
            atomicStore((&reports[(_e362 + 4u)]), local_index);
            atomicStore((&reports[(_e362 + 1u)]), workgroup_id.x);
            atomicStore((&reports[(_e362 + 2u)]), workgroup_id.y);
            atomicStore((&reports[(_e362 + 3u)]), workgroup_id.z);
            atomicStore((&reports[(_e362 + 5u)]), _e357);
            atomicStore((&reports[(_e362 + 6u)]), _e358);
            atomicStore((&reports[(_e362 + 7u)]), input_len);
            atomicStore((&reports[(_e362 + 8u)]), output_len);
        }
    }
    return;
}
