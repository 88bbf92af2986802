// Kernel `by_subgroups` in WGSL, with the entry point `by_subgroups`.
// A workgroup is [8, 8, 1] invocations, declared as [64, 1, 1], and has shared arrays of [] bytes.
// It needs what wgpu calls SUBGROUP.
// Binding 0, `values`: read-write storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 1, `parameters`: a uniform buffer of 16 bytes
//     at 0, u32: the number of elements in `values`
//     at 4, u32: 0
// Binding 2, `reports`: read-write storage of 65680 zero bytes; after a panic the u32 at 16 is not zero

enable subgroups;
diagnostic(off, subgroup_uniformity);

struct Parameters {
    values_len: u32,
    report_slot: u32,
}

@group(0) @binding(0)
var<storage, read_write> values: array<u32>;
@group(0) @binding(1)
var<uniform> parameters: Parameters;
@group(0) @binding(2)
var<storage, read_write> reports: array<atomic<u32>>;

@compute @workgroup_size(64, 1, 1)
fn by_subgroups(@builtin(local_invocation_index) local_index: u32, @builtin(subgroup_invocation_id) subgroup_lane: u32, @builtin(workgroup_id) workgroup_id: vec3<u32>) {
    var last_check: u32 = 0u;
    var last_check_argument: u32 = 0u;
    var healthy: bool = true;
    var last_check_argument_1: u32 = 0u;

    let values_len = parameters.values_len;
    let report_slot = parameters.report_slot;
    let _e5 = (local_index < values_len);
    last_check = 1u;
    last_check_argument = local_index;
    healthy = _e5;
    let _e14 = values[select(0u, local_index, _e5)];
    let _e15 = select(0u, _e14, _e5);
    let _e16 = subgroupAdd(_e15);
    let _e17 = subgroupShuffle(_e15, 1u);
    let _e21 = healthy;
    if (_e5 & _e21) {
        values[local_index] = ((_e16 + _e17) + subgroup_lane);
    }
    let _e24 = healthy;
    if !(_e24) {
        let _e34 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
        if (_e34 == 0u) {
            let _e37 = last_check_argument;
            let _e38 = last_check_argument_1;
            let _e39 = last_check;
            let _e43 = (((report_slot * 32u) + 4u) + 2u);
            atomicStore((&reports[_e43]), _e39);
            atomicStore((&reports[(_e43 + 4u)]), local_index);
            atomicStore((&reports[(_e43 + 1u)]), workgroup_id.x);
            atomicStore((&reports[(_e43 + 2u)]), workgroup_id.y);
            atomicStore((&reports[(_e43 + 3u)]), workgroup_id.z);
            atomicStore((&reports[(_e43 + 5u)]), _e37);
            atomicStore((&reports[(_e43 + 6u)]), _e38);
            atomicStore((&reports[(_e43 + 7u)]), values_len);
        }
    }
    return;
}
