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
    sums[(_e45 + 1u)] = (_e47 + _e50);
    workgroupBarrier();
    let _e55 = ((local_index >> 1u) << 2u);
    let _e58 = sums[(_e55 + 1u)];
    let _e60 = (_e55 + (local_index & 1u));
    let _e63 = sums[(_e60 + 2u)];
    sums[(_e60 + 2u)] = (_e58 + _e63);
    workgroupBarrier();
    let _e69 = ((local_index >> 2u) << 3u);
    let _e72 = sums[(_e69 + 3u)];
    let _e74 = (_e69 + (local_index & 3u));
    let _e78 = sums[(_e74 + 4u)];
    sums[(_e74 + 4u)] = (_e72 + _e78);
    workgroupBarrier();
    let _e83 = ((local_index >> 3u) << 4u);
    let _e87 = sums[(_e83 + 7u)];
    let _e89 = (_e83 + (local_index & 7u));
    let _e93 = sums[(_e89 + 8u)];
    sums[(_e89 + 8u)] = (_e87 + _e93);
    workgroupBarrier();
    let _e99 = ((local_index >> 4u) << 5u);
    let _e103 = sums[(_e99 + 15u)];
    let _e105 = (_e99 + (local_index & 15u));
    let _e109 = sums[(_e105 + 16u)];
    sums[(_e105 + 16u)] = (_e103 + _e109);
    workgroupBarrier();
    let _e115 = ((local_index >> 5u) << 6u);
    let _e119 = sums[(_e115 + 31u)];
    let _e121 = (_e115 + (local_index & 31u));
    let _e125 = sums[(_e121 + 32u)];
    sums[(_e121 + 32u)] = (_e119 + _e125);
    workgroupBarrier();
    let _e130 = ((local_index >> 6u) << 7u);
    let _e134 = sums[(_e130 + 63u)];
    let _e136 = (_e130 + (local_index & 63u));
    let _e140 = sums[(_e136 + 64u)];
    sums[(_e136 + 64u)] = (_e134 + _e140);
    workgroupBarrier();
    let _e145 = ((local_index >> 7u) << 8u);
    let _e149 = sums[(_e145 + 127u)];
    let _e151 = (_e145 + (local_index & 127u));
    let _e155 = sums[(_e151 + 128u)];
    sums[(_e151 + 128u)] = (_e149 + _e155);
    workgroupBarrier();
    let _e161 = ((local_index >> 8u) << 9u);
    let _e165 = sums[(_e161 + 255u)];
    let _e167 = (_e161 + (local_index & 255u));
    let _e171 = sums[(_e167 + 256u)];
    sums[(_e167 + 256u)] = (_e165 + _e171);
    workgroupBarrier();
    let _e176 = sums[511];
    let _e180 = sums[(local_index + 512u)];
    sums[(local_index + 512u)] = (_e176 + _e180);
    workgroupBarrier();
    let _e184 = (_e12 <= output_len);
    let _e185 = healthy;
    let _e186 = last_check;
    last_check = select(_e186, 3u, _e185);
    let _e188 = last_check_argument;
    last_check_argument = select(_e188, _e12, _e185);
    healthy = (_e185 & _e184);
    let _e191 = (output_len - _e12);
    let _e193 = sums[_e14];
    let _e194 = (_e14 < _e191);
    let _e195 = healthy;
    let _e196 = last_check;
    last_check = select(_e196, 4u, _e195);
    let _e198 = last_check_argument;
    last_check_argument = select(_e198, _e14, _e195);
    let _e201 = last_check_argument_1;
    last_check_argument_1 = select(_e201, _e191, _e195);
    healthy = (_e195 & _e194);
    let _e205 = healthy;
    if ((_e184 & _e194) & _e205) {
        output[_e17] = _e193;
    }
    let _e210 = sums[(_e14 + 1u)];
    let _e211 = (_e16 < _e191);
    let _e212 = healthy;
    let _e213 = last_check;
    last_check = select(_e213, 5u, _e212);
    let _e215 = last_check_argument;
    last_check_argument = select(_e215, _e16, _e212);
    let _e217 = last_check_argument_1;
    last_check_argument_1 = select(_e217, _e191, _e212);
    healthy = (_e212 & _e211);
    let _e221 = healthy;
    if ((_e184 & _e211) & _e221) {
        output[(_e17 + 1u)] = _e210;
    }
    let _e225 = healthy;
    if !(_e225) {
        let _e233 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
        if (_e233 == 0u) {
            let _e235 = last_check_argument;
            let _e236 = last_check_argument_1;
            let _e237 = last_check;
            let _e240 = (((report_slot * 32u) + 4u) + 2u);
            atomicStore((&reports[_e240]), _e237);
            atomicStore((&reports[(_e240 + 4u)]), local_index);
            atomicStore((&reports[(_e240 + 1u)]), workgroup_id.x);
            atomicStore((&reports[(_e240 + 2u)]), workgroup_id.y);
            atomicStore((&reports[(_e240 + 3u)]), workgroup_id.z);
            atomicStore((&reports[(_e240 + 5u)]), _e235);
            atomicStore((&reports[(_e240 + 6u)]), _e236);
            atomicStore((&reports[(_e240 + 7u)]), input_len);
            atomicStore((&reports[(_e240 + 8u)]), output_len);
        }
    }
    return;
}
