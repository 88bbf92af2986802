// Kernel `convolution` in WGSL, with the entry point `convolution`.
// A workgroup is [64, 1, 1] invocations and has shared arrays of [272, 16] bytes.
// Binding 0, `filter`: read-only storage of 16-byte elements, padded to a multiple of 4 bytes
// Binding 1, `input`: read-only storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 2, `output`: read-write storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 3, `parameters`: a uniform buffer of 16 bytes
//     at 0, u32: the number of elements in `input`
//     at 4, u32: the number of elements in `output`
//     at 8, u32: 0
// Binding 4, `reports`: read-write storage of 65680 zero bytes; after a panic the u32 at 16 is not zero

struct Parameters {
    input_len: u32,
    output_len: u32,
    report_slot: u32,
}

@group(0) @binding(0)
var<storage> filter_: array<u32>;
@group(0) @binding(1)
var<storage> input: array<u32>;
@group(0) @binding(2)
var<storage, read_write> output: array<u32>;
var<workgroup> tile: array<u32, 67>;
var<workgroup> taps: array<u32, 4>;
@group(0) @binding(3)
var<uniform> parameters: Parameters;
@group(0) @binding(4)
var<storage, read_write> reports: array<atomic<u32>>;

@compute @workgroup_size(64, 1, 1)
fn convolution(@builtin(local_invocation_index) local_index: u32, @builtin(workgroup_id) workgroup_id: vec3<u32>) {
    var last_check: u32 = 0u;
    var last_check_argument: u32 = 0u;
    var healthy: bool = true;
    var last_check_argument_1: u32 = 0u;

    let input_len = parameters.input_len;
    let output_len = parameters.output_len;
    let report_slot = parameters.report_slot;
    let _e14 = (workgroup_id.x * 64u);
    let _e21 = (local_index + _e14);
    if (_e21 < input_len) {
        let _e24 = input[_e21];
        tile[local_index] = _e24;
    }
    if (1u < (((66u - local_index) >> 6u) + 1u)) {
        let _e28 = (_e14 + (local_index + 64u));
        if (_e28 < input_len) {
            let _e31 = input[_e28];
            tile[(local_index + 64u)] = _e31;
        }
    }
    if (local_index < 4u) {
        let _e37 = filter_[local_index];
        taps[local_index] = _e37;
    }
    workgroupBarrier();
    if ((_e21 + 4u) <= input_len) {
        let _e42 = tile[local_index];
        let _e44 = taps[0];
        let _e48 = tile[(local_index + 1u)];
        let _e50 = taps[1];
        let _e56 = tile[(local_index + 2u)];
        let _e58 = taps[2];
        let _e64 = tile[(local_index + 3u)];
        let _e66 = taps[3];
        let _e69 = (_e21 < output_len);
        last_check = 1u;
        last_check_argument = _e21;
        healthy = _e69;
        let _e75 = healthy;
        if (_e69 & _e75) {
            output[_e21] = ((((_e42 * _e44) + (_e48 * _e50)) + (_e56 * _e58)) + (_e64 * _e66));
        }
    }
    let _e78 = healthy;
    if !(_e78) {
        let _e87 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
        if (_e87 == 0u) {
            let _e90 = last_check_argument;
            let _e91 = last_check_argument_1;
            let _e92 = last_check;
            let _e95 = (((report_slot * 32u) + 4u) + 2u);
            atomicStore((&reports[_e95]), _e92);
            atomicStore((&reports[(_e95 + 4u)]), local_index);
            atomicStore((&reports[(_e95 + 1u)]), workgroup_id.x);
            atomicStore((&reports[(_e95 + 2u)]), workgroup_id.y);
            atomicStore((&reports[(_e95 + 3u)]), workgroup_id.z);
            atomicStore((&reports[(_e95 + 5u)]), _e90);
            atomicStore((&reports[(_e95 + 6u)]), _e91);
            atomicStore((&reports[(_e95 + 7u)]), output_len);
        }
    }
    return;
}
