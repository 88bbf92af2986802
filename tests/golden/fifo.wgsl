// Kernel `run_commands` in WGSL, with the entry point `run_commands`.
// A workgroup is [64, 1, 1] invocations and has shared arrays of [1024, 16, 16, 16, 16] bytes.
// Binding 0, `commands`: read-only storage of 16-byte elements, padded to a multiple of 4 bytes
// Binding 1, `outcomes`: read-write storage of 16-byte elements, padded to a multiple of 16 bytes
// Binding 2, `parameters`: a uniform buffer of 16 bytes
//     at 0, u32: the number of elements in `commands`
//     at 4, u32: the number of elements in `outcomes`
//     at 8, u32: 0
// Binding 3, `reports`: read-write storage of 65680 zero bytes; after a panic the u32 at 16 is not zero

struct Parameters {
    commands_len: u32,
    outcomes_len: u32,
    report_slot: u32,
}

@group(0) @binding(0)
var<storage> commands: array<u32>;
@group(0) @binding(1)
var<storage, read_write> outcomes: array<vec4<u32>>;
var<workgroup> ring: array<u32, 256>;
var<workgroup> head: array<atomic<u32>, 1>;
var<workgroup> tail: array<atomic<u32>, 1>;
var<workgroup> len: array<atomic<u32>, 1>;
@group(0) @binding(2)
var<uniform> parameters: Parameters;
@group(0) @binding(3)
var<storage, read_write> reports: array<atomic<u32>>;
var<workgroup> broadcast: array<u32, 1>;

@compute @workgroup_size(64, 1, 1)
fn run_commands(@builtin(local_invocation_index) local_index: u32, @builtin(workgroup_id) workgroup_id: vec3<u32>) {
    var healthy: bool = true;
    var turn: u32 = 0u;
    var last_check_argument: u32 = 0u;
    var last_check_argument_1: u32 = 0u;
    var last_check: u32 = 0u;
    var local: u32;
    var local_1: u32;

    let commands_len = parameters.commands_len;
    let outcomes_len = parameters.outcomes_len;
    let report_slot = parameters.report_slot;
    turn = 0u;
    loop {
        let _e15 = turn;
        if (commands_len <= _e15) {
            break;
        }
        if ((_e15 & 1023u) == 1023u) {
            let _e20 = healthy;
            if !(_e20) {
                let _e31 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
                if (_e31 == 0u) {
                    let _e35 = last_check_argument;
                    let _e36 = last_check_argument_1;
                    let _e38 = last_check;
                    let _e42 = (((report_slot * 32u) + 4u) + 2u);
                    atomicStore((&reports[_e42]), _e38);
                    atomicStore((&reports[(_e42 + 4u)]), local_index);
                    atomicStore((&reports[(_e42 + 1u)]), workgroup_id.x);
                    atomicStore((&reports[(_e42 + 2u)]), workgroup_id.y);
                    atomicStore((&reports[(_e42 + 3u)]), workgroup_id.z);
                    atomicStore((&reports[(_e42 + 5u)]), _e35);
                    atomicStore((&reports[(_e42 + 6u)]), _e36);
                    atomicStore((&reports[(_e42 + 7u)]), outcomes_len);
                }
            }
            if (local_index == 0u) {
                let _e72 = atomicLoad((&reports[((report_slot * 32u) + 4u)]));
                broadcast[0] = _e72;
            }
            let _e74 = workgroupUniformLoad((&broadcast));
            if (0u < _e74[0]) {
                healthy = false;
                break;
            }
        }
        let _e78 = (_e15 * 4u);
        let _e81 = commands[(_e78 + 1u)];
        if (_e81 == local_index) {
            let _e84 = atomicLoad((&len[0]));
            let _e86 = commands[_e78];
            if (_e86 == 1u) {
                if (_e84 == 256u) {
                    local = 1u;
                    local_1 = 4294967295u;
                } else {
                    let _e95 = commands[(_e78 + 2u)];
                    let _e97 = atomicAdd((&tail[0]), 1u);
                    ring[(_e97 & 255u)] = _e95;
                    let _e102 = atomicAdd((&len[0]), 1u);
                    local = 0u;
                    local_1 = 4294967295u;
                }
            } else {
                if (_e86 == 2u) {
                    if (_e84 == 0u) {
                        local = 2u;
                        local_1 = 4294967295u;
                    } else {
                        let _e106 = atomicSub((&len[0]), 1u);
                        let _e108 = atomicAdd((&head[0]), 1u);
                        let _e111 = ring[(_e108 & 255u)];
                        local = 0u;
                        local_1 = _e111;
                    }
                } else {
                    local = 0u;
                    local_1 = select(4294967295u, select(0u, 1u, (_e84 == 0u)), (_e86 == 4u));
                }
            }
            let _e116 = local;
            let _e117 = local_1;
            let _e119 = atomicLoad((&len[0]));
            let _e122 = (_e15 < outcomes_len);
            let _e123 = healthy;
            let _e124 = last_check;
            last_check = select(_e124, 1u, _e123);
            let _e126 = last_check_argument;
            last_check_argument = select(_e126, _e15, _e123);
            healthy = (_e123 & _e122);
            let _e129 = healthy;
            if (_e122 & _e129) {
                outcomes[(_e78 >> 2u)] = vec4<u32>(_e116, _e117, _e119, select(0u, 1u, (_e119 == 0u)));
            }
        }
        storageBarrier();
        workgroupBarrier();
        turn = (_e15 + 1u);
    }
    let _e135 = healthy;
    if !(_e135) {
        let _e140 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
        if (_e140 == 0u) {
            let _e142 = last_check_argument;
            let _e143 = last_check_argument_1;
            let _e144 = last_check;
            let _e147 = (((report_slot * 32u) + 4u) + 2u);
            atomicStore((&reports[_e147]), _e144);
            atomicStore((&reports[(_e147 + 4u)]), local_index);
            atomicStore((&reports[(_e147 + 1u)]), workgroup_id.x);
            atomicStore((&reports[(_e147 + 2u)]), workgroup_id.y);
            atomicStore((&reports[(_e147 + 3u)]), workgroup_id.z);
            atomicStore((&reports[(_e147 + 5u)]), _e142);
            atomicStore((&reports[(_e147 + 6u)]), _e143);
            atomicStore((&reports[(_e147 + 7u)]), outcomes_len);
        }
    }
    return;
}
