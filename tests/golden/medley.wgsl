// Kernel `medley` in WGSL, with the entry point `medley`.
// A workgroup is [32, 1, 1] invocations and has shared arrays of [16] bytes.
// Binding 0, `bytes`: read-write storage of 1-byte elements, padded to a multiple of 4 bytes
// Binding 1, `sums`: read-write storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 2, `counts`: read-write storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 3, `halves`: read-write storage of 2-byte elements, padded to a multiple of 4 bytes
// Binding 4, `parameters`: a uniform buffer of 32 bytes
//     at 0, f32: `scale`
//     at 4, u32: the number of elements in `bytes`
//     at 8, u32: the number of elements in `sums`
//     at 12, u32: the number of elements in `counts`
//     at 16, u32: the number of elements in `halves`
//     at 20, u32: 0
// Binding 5, `reports`: read-write storage of 65680 zero bytes; after a panic the u32 at 16 is not zero

struct Parameters {
    scale: f32,
    bytes_len: u32,
    sums_len: u32,
    counts_len: u32,
    halves_len: u32,
    report_slot: u32,
}

@group(0) @binding(0)
var<storage, read_write> bytes: array<atomic<u32>>;
@group(0) @binding(1)
var<storage, read_write> sums: array<atomic<u32>>;
@group(0) @binding(2)
var<storage, read_write> counts: array<atomic<i32>>;
@group(0) @binding(3)
var<storage, read_write> halves: array<atomic<u32>>;
@group(0) @binding(4)
var<uniform> parameters: Parameters;
@group(0) @binding(5)
var<storage, read_write> reports: array<atomic<u32>>;
var<workgroup> broadcast: array<u32, 2>;

@compute @workgroup_size(32, 1, 1)
fn medley(@builtin(workgroup_id) workgroup_id: vec3<u32>, @builtin(local_invocation_index) local_index: u32) {
    var last_check: u32 = 0u;
    var last_check_argument: u32 = 0u;
    var healthy: bool = true;
    var x: f32;
    var turns: u32 = 0u;
    var bits: u32 = 2139095040u;
    var old: f32 = 0f;
    var seen: u32 = 0u;
    var old_1: i32 = 0i;
    var seen_1: i32 = 0i;
    var last_check_argument_1: u32 = 0u;

    let scale = parameters.scale;
    let bytes_len = parameters.bytes_len;
    let sums_len = parameters.sums_len;
    let counts_len = parameters.counts_len;
    let halves_len = parameters.halves_len;
    let report_slot = parameters.report_slot;
    let _e98 = bits;
    let _e20 = ((workgroup_id.x * 32u) + local_index);
    let _e21 = (_e20 < halves_len);
    last_check = 1u;
    last_check_argument = _e20;
    healthy = _e21;
    let _e31 = atomicLoad((&halves[select(0u, (_e20 >> 1u), _e21)]));
    let partial = (select(0u, (_e31 >> ((((_e20 * 2u) & 3u) * 8u) & 31u)), _e21) & 65535u);
    let _e45 = (partial & 32767u);
    x = (scale * bitcast<f32>((select(((_e45 << 13u) + select(939524096u, 1879048192u, (31744u <= _e45))), bitcast<u32>((f32(_e45) * 0.000000059604645f)), (_e45 < 1024u)) | ((partial & 32768u) << 16u))));
    turns = 0u;
    loop {
        let _e70 = turns;
        if ((_e70 & 1023u) == 1023u) {
            let _e76 = healthy;
            let _e77 = last_check;
            last_check = select(_e77, 2u, _e76);
            healthy = (_e76 & (_e70 < 67108864u));
            let _e87 = atomicLoad((&reports[((report_slot * 32u) + 4u)]));
            if (0u < _e87) {
                healthy = false;
            }
        }
        let _e90 = healthy;
        if !(_e90) {
            break;
        }
        turns = (_e70 + 1u);
        let _e93 = x;
        if ((1f < _e93) & (_e93 < bitcast<f32>(_e98))) {
        } else {
            break;
        }
        x = sqrt((_e93 / 3f));
    }
    let _e105 = x;
    if (local_index == 0u) {
        broadcast[0] = bitcast<u32>(_e105);
        broadcast[1] = _e20;
    }
    storageBarrier();
    workgroupBarrier();
    let _e111 = workgroupUniformLoad((&broadcast));
    let _e115 = (_e20 < bytes_len);
    let _e116 = healthy;
    let _e117 = last_check;
    last_check = select(_e117, 3u, _e116);
    let _e119 = last_check_argument;
    last_check_argument = select(_e119, _e20, _e116);
    healthy = (_e116 & _e115);
    let _e125 = atomicLoad((&bytes[select(0u, (_e20 >> 2u), _e115)]));
    let partial_1 = bitcast<i32>((select(0u, (_e125 >> (((_e20 & 3u) * 8u) & 31u)), _e115) << 24u));
    let _e134 = (partial_1 >> 24u);
    let _e151 = (min(max(select(select(i32(_e105), 2147483647i, (2147483600f <= _e105)), 0i, (2139095040u < (bitcast<u32>(_e105) & 2147483647u))), -128i), 127i) | 1i);
    let partial_2 = !((_e151 == 0i));
    let _e154 = healthy;
    let _e155 = last_check;
    last_check = select(_e155, 4u, _e154);
    healthy = (_e154 & partial_2);
    let partial_3 = !((_e151 == -1i));
    let _e164 = healthy;
    let _e165 = last_check;
    last_check = select(_e165, 5u, _e164);
    healthy = (_e164 & (!((_e134 == -128i)) | partial_3));
    let partial_4 = ((_e134 / _e151) * _e151);
    let _e181 = healthy;
    if (_e115 & _e181) {
        let partial_5 = (bitcast<u32>(((((((_e134 - partial_4) << 24u) >> 24u) << ((countLeadingZeros(_e111[1]) & 7u) & 31u)) << 24u) >> 24u)) & 255u);
        let _e189 = ((_e20 & 3u) * 8u);
        let _e191 = (partial_5 << (_e189 & 31u));
        atomicAnd((&bytes[(_e20 >> 2u)]), (~((255u << (_e189 & 31u))) | _e191));
        atomicOr((&bytes[(_e20 >> 2u)]), _e191);
    }
    let _e196 = (0u < sums_len);
    let _e197 = healthy;
    let _e198 = last_check;
    last_check = select(_e198, 6u, _e197);
    healthy = (_e197 & _e196);
    let _e202 = healthy;
    old = 0f;
    if (_e196 & _e202) {
        let _e208 = atomicLoad((&sums[0]));
        seen = _e208;
        loop {
            let _e209 = seen;
            let _e213 = atomicCompareExchangeWeak((&sums[0]), _e209, bitcast<u32>((bitcast<f32>(_e209) + bitcast<f32>(_e111[0]))));
            if _e213.exchanged {
                break;
            }
            seen = _e213.old_value;
        }
        let _e216 = seen;
        old = bitcast<f32>(_e216);
    }
    let _e219 = (local_index & 1u);
    let _e220 = (_e219 < counts_len);
    let _e221 = healthy;
    let _e222 = last_check;
    last_check = select(_e222, 7u, _e221);
    let _e224 = last_check_argument;
    last_check_argument = select(_e224, _e219, _e221);
    healthy = (_e221 & _e220);
    let _e230 = healthy;
    old_1 = 0i;
    if (_e220 & _e230) {
        loop {
            let _e235 = atomicCompareExchangeWeak((&counts[_e219]), 0i, (0i - bitcast<i32>(countOneBits(_e20))));
            seen_1 = _e235.old_value;
            if (_e235.exchanged | !((_e235.old_value == 0i))) {
                break;
            }
        }
        let _e241 = seen_1;
        old_1 = _e241;
    }
    let _e243 = bitcast<u32>(_e105);
    let _e244 = (_e243 & 2147483647u);
    let _e247 = (_e244 >> 13u);
    let partial_6 = select(select(min((((_e244 + 3355447295u) + (_e247 & 1u)) >> 13u), 31744u), ((_e247 & 1023u) | 32256u), (2139095040u < _e244)), u32(round((abs(_e105) * 16777216f))), (_e244 < 947912704u));
    let _e269 = healthy;
    if (_e21 & _e269) {
        let _e276 = (((_e20 * 2u) & 3u) * 8u);
        let _e278 = ((((partial_6 | ((_e243 >> 16u) & 32768u)) & 65535u) & 65535u) << (_e276 & 31u));
        let partial_7 = (~((65535u << (_e276 & 31u))) | _e278);
        atomicAnd((&halves[(_e20 >> 1u)]), partial_7);
        atomicOr((&halves[(_e20 >> 1u)]), _e278);
    }
    let _e283 = healthy;
    if !(_e283) {
        let _e288 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
        if (_e288 == 0u) {
            let _e291 = last_check_argument;
            let _e292 = last_check_argument_1;
            let _e293 = last_check;
            let _e296 = (((report_slot * 32u) + 4u) + 2u);
            atomicStore((&reports[_e296]), _e293);
            atomicStore((&reports[(_e296 + 4u)]), local_index);
            atomicStore((&reports[(_e296 + 1u)]), workgroup_id.x);
            atomicStore((&reports[(_e296 + 2u)]), workgroup_id.y);
            atomicStore((&reports[(_e296 + 3u)]), workgroup_id.z);
            atomicStore((&reports[(_e296 + 5u)]), _e291);
            atomicStore((&reports[(_e296 + 6u)]), _e292);
            atomicStore((&reports[(_e296 + 7u)]), halves_len);
            atomicStore((&reports[(_e296 + 8u)]), bytes_len);
            atomicStore((&reports[(_e296 + 9u)]), sums_len);
            atomicStore((&reports[(_e296 + 10u)]), counts_len);
        }
    }
    return;
}
