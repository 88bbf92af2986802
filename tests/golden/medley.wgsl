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
    let _e20 = ((workgroup_id.x * 32u) + local_index);
    let _e21 = (_e20 < halves_len);
    last_check = 1u;
    last_check_argument = _e20;
    healthy = _e21;
    let _e31 = atomicLoad((&halves[select(0u, (_e20 >> 1u), _e21)]));
    let partial = (select(0u, (_e31 >> ((((_e20 * 2u) & 3u) * 8u) & 31u)), _e21) & 65535u);
    let _e45 = (partial & 32767u);
    let _e75 = (bitcast<u32>((bitcast<f32>((bitcast<u32>(f32(_e45)) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) * bitcast<f32>((864026624u + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))))) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
    let partial_1 = bitcast<f32>(_e75);
    let partial_2 = select(((_e45 << 13u) + select(939524096u, 1879048192u, (31744u <= _e45))), _e75, (_e45 < 1024u));
    let _e84 = (partial_2 | ((partial & 32768u) << 16u));
    x = (bitcast<f32>((bitcast<u32>(scale) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))) * bitcast<f32>((_e84 + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))));
    turns = 0u;
    loop {
        let _e100 = turns;
        if ((_e100 & 1023u) == 1023u) {
            let _e106 = healthy;
            let _e107 = last_check;
            last_check = select(_e107, 2u, _e106);
            healthy = (_e106 & (_e100 < 67108864u));
            let _e117 = atomicLoad((&reports[((report_slot * 32u) + 4u)]));
            if (0u < _e117) {
                healthy = false;
            }
        }
        let _e120 = healthy;
        if !(_e120) {
            break;
        }
        turns = (_e100 + 1u);
        let _e123 = x;
        let _e128 = (1065353216u + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e134 = (bitcast<u32>(_e123) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let partial_3 = ((bitcast<f32>(_e128) < bitcast<f32>(_e134)) & !(((2139095040u < (_e128 & 2147483647u)) | (2139095040u < (_e134 & 2147483647u)))));
        let _e150 = (bitcast<u32>(_e123) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e155 = (2139095040u + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let partial_4 = ((bitcast<f32>(_e150) < bitcast<f32>(_e155)) & !(((2139095040u < (_e150 & 2147483647u)) | (2139095040u < (_e155 & 2147483647u)))));
        if (partial_3 & partial_4) {
        } else {
            break;
        }
        let _e170 = (bitcast<u32>(_e123) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e176 = (1077936128u + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e178 = (_e170 & 2147483647u);
        let _e181 = (max(countLeadingZeros(_e178), 8u) - 8u);
        let partial_5 = (_e181 & 31u);
        let _e183 = (_e178 << partial_5);
        let partial_6 = ((_e183 >> 23u) - _e181);
        let _e188 = (_e183 & 8388607u);
        let _e190 = (_e176 & 2147483647u);
        let _e193 = (max(countLeadingZeros(_e190), 8u) - 8u);
        let partial_7 = (_e193 & 31u);
        let _e195 = (_e190 << partial_7);
        let partial_8 = ((_e195 >> 23u) - _e193);
        let _e198 = (_e195 & 8388607u);
        let partial_9 = bitcast<f32>((_e188 | 1275068416u));
        let partial_10 = bitcast<f32>((_e198 | 1065353216u));
        let _e206 = (1f / partial_10);
        let _e208 = i32((partial_9 * _e206));
        let partial_11 = bitcast<i32>((_e188 | 8388608u));
        let partial_12 = bitcast<i32>((_e198 | 8388608u));
        let _e217 = ((partial_11 << 25u) - (_e208 * partial_12));
        let partial_13 = i32(round((f32(_e217) * (_e206 * 0.00000011920929f))));
        let _e226 = (_e217 - (partial_13 * partial_12));
        let partial_14 = bitcast<u32>(((_e208 + partial_13) + (_e226 >> 31u)));
        let partial_15 = ((partial_14 << 1u) | min(bitcast<u32>(_e226), 1u));
        let _e237 = bitcast<i32>((partial_15 >> 26u));
        let _e240 = (((bitcast<i32>(partial_6) - bitcast<i32>(partial_8)) + 125i) + _e237);
        let _e242 = max(_e240, 0i);
        let partial_16 = min((((_e242 - _e240) + _e237) + 2i), 29i);
        let _e249 = bitcast<u32>(partial_16);
        let partial_17 = ((bitcast<u32>(_e242) << 23u) + ((partial_15 + ((((1u << (_e249 & 31u)) - 1u) >> 1u) + ((partial_15 >> (_e249 & 31u)) & 1u))) >> (_e249 & 31u)));
        let _e269 = ((_e178 == 0u) | (2139095040u <= _e190));
        let _e270 = ((2139095040u <= _e178) | (_e190 == 0u));
        let partial_18 = ((2139095040u < max(_e178, _e190)) | (_e269 & _e270));
        let partial_19 = select(select(min(partial_17, 2139095040u), 0u, _e269), 2139095040u, _e270);
        let _e282 = (select(partial_19, 2143289344u, partial_18) | ((_e170 ^ _e176) & 2147483648u));
        let _e287 = (_e282 + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let partial_20 = bitcast<f32>(_e287);
        let partial_21 = (_e287 & 2147483647u);
        let _e292 = (max(countLeadingZeros(partial_21), 8u) - 8u);
        let _e294 = (partial_21 << (_e292 & 31u));
        let _e297 = (_e294 & 8388607u);
        let partial_22 = (bitcast<i32>(((_e294 >> 23u) - _e292)) - 127i);
        let _e303 = bitcast<u32>((partial_22 & 1i));
        let _e307 = bitcast<f32>((_e297 | ((_e303 << 23u) + 1065353216u)));
        let partial_23 = inverseSqrt(_e307);
        let partial_24 = (_e307 * partial_23);
        let _e312 = i32((partial_24 * 8388608f));
        let partial_25 = (bitcast<i32>((_e297 | 8388608u)) << ((_e303 + 23u) & 31u));
        let partial_26 = (_e312 + i32(floor((f32((partial_25 - (_e312 * _e312))) * (partial_23 * 0.000000059604645f)))));
        let partial_27 = (2139095040u < _e287);
        let partial_28 = (_e287 == 2139095040u);
        let partial_29 = select(select(bitcast<u32>(((((partial_22 >> 1u) + 126i) << 23u) + (partial_26 + select(0i, 1i, (partial_26 < (partial_25 - (partial_26 * partial_26))))))), 2143289344u, partial_27), _e287, ((partial_21 == 0u) | partial_28));
        x = bitcast<f32>(partial_29);
    }
    let _e345 = x;
    if (local_index == 0u) {
        broadcast[0] = bitcast<u32>(_e345);
        broadcast[1] = _e20;
    }
    storageBarrier();
    workgroupBarrier();
    let _e351 = workgroupUniformLoad((&broadcast));
    let _e355 = (_e20 < bytes_len);
    let _e356 = healthy;
    let _e357 = last_check;
    last_check = select(_e357, 3u, _e356);
    let _e359 = last_check_argument;
    last_check_argument = select(_e359, _e20, _e356);
    healthy = (_e356 & _e355);
    let _e365 = atomicLoad((&bytes[select(0u, (_e20 >> 2u), _e355)]));
    let partial_30 = bitcast<i32>((select(0u, (_e365 >> (((_e20 & 3u) * 8u) & 31u)), _e355) << 24u));
    let _e374 = (partial_30 >> 24u);
    let _e379 = (bitcast<u32>(_e345) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
    let _e380 = bitcast<f32>(_e379);
    let partial_31 = max(select(select(i32(_e380), 2147483647i, (2147483600f <= _e380)), 0i, (2139095040u < (_e379 & 2147483647u))), -128i);
    let _e392 = (min(partial_31, 127i) | 1i);
    let _e395 = healthy;
    let _e396 = last_check;
    last_check = select(_e396, 4u, _e395);
    healthy = (_e395 & !((_e392 == 0i)));
    let _e405 = healthy;
    let _e406 = last_check;
    last_check = select(_e406, 5u, _e405);
    healthy = (_e405 & (!((_e374 == -128i)) | !((_e392 == -1i))));
    let partial_32 = (((((_e374 - ((_e374 / _e392) * _e392)) << 24u) >> 24u) << ((countLeadingZeros(_e351[1]) & 7u) & 31u)) << 24u);
    let _e422 = healthy;
    if (_e355 & _e422) {
        let _e430 = ((_e20 & 3u) * 8u);
        let _e432 = ((bitcast<u32>((partial_32 >> 24u)) & 255u) << (_e430 & 31u));
        atomicAnd((&bytes[(_e20 >> 2u)]), (~((255u << (_e430 & 31u))) | _e432));
        atomicOr((&bytes[(_e20 >> 2u)]), _e432);
    }
    let _e437 = (0u < sums_len);
    let _e438 = healthy;
    let _e439 = last_check;
    last_check = select(_e439, 6u, _e438);
    healthy = (_e438 & _e437);
    let _e448 = healthy;
    old = 0f;
    if (_e437 & _e448) {
        let _e454 = atomicLoad((&sums[0]));
        seen = _e454;
        loop {
            let _e455 = seen;
            let _e459 = atomicCompareExchangeWeak((&sums[0]), _e455, bitcast<u32>((bitcast<f32>(_e455) + bitcast<f32>((_e351[0] + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))))));
            if _e459.exchanged {
                break;
            }
            seen = _e459.old_value;
        }
        let _e462 = seen;
        old = bitcast<f32>(_e462);
    }
    let _e465 = (local_index & 1u);
    let _e466 = (_e465 < counts_len);
    let _e467 = healthy;
    let _e468 = last_check;
    last_check = select(_e468, 7u, _e467);
    let _e470 = last_check_argument;
    last_check_argument = select(_e470, _e465, _e467);
    healthy = (_e467 & _e466);
    let _e476 = healthy;
    old_1 = 0i;
    if (_e466 & _e476) {
        loop {
            let _e481 = atomicCompareExchangeWeak((&counts[_e465]), 0i, (0i - bitcast<i32>(countOneBits(_e20))));
            seen_1 = _e481.old_value;
            if (_e481.exchanged | !((_e481.old_value == 0i))) {
                break;
            }
        }
        let _e487 = seen_1;
        old_1 = _e487;
    }
    let _e493 = (bitcast<u32>(_e345) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
    let _e495 = (_e493 & 2147483647u);
    let _e498 = (_e495 >> 13u);
    let partial_33 = (((_e495 + 3355447295u) + (_e498 & 1u)) >> 13u);
    let partial_34 = bitcast<f32>((bitcast<u32>(abs(bitcast<f32>((bitcast<u32>(_e345) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))))) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u)));
    let partial_35 = bitcast<f32>((bitcast<u32>((partial_34 * bitcast<f32>((1266679808u + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u))))) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u)));
    let partial_36 = select(min(partial_33, 31744u), ((_e498 & 1023u) | 32256u), (2139095040u < _e495));
    let partial_37 = ((select(partial_36, u32(bitcast<f32>((bitcast<u32>(round(partial_35)) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u)))), (_e495 < 947912704u)) | ((_e493 >> 16u) & 32768u)) & 65535u);
    let _e549 = healthy;
    if (_e21 & _e549) {
        let _e556 = (((_e20 * 2u) & 3u) * 8u);
        let _e558 = ((partial_37 & 65535u) << (_e556 & 31u));
        let partial_38 = (~((65535u << (_e556 & 31u))) | _e558);
        atomicAnd((&halves[(_e20 >> 1u)]), partial_38);
        atomicOr((&halves[(_e20 >> 1u)]), _e558);
    }
    let _e563 = healthy;
    if !(_e563) {
        let _e568 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
        if (_e568 == 0u) {
            let _e571 = last_check_argument;
            let _e572 = last_check_argument_1;
            let _e573 = last_check;
            let _e576 = (((report_slot * 32u) + 4u) + 2u);
            atomicStore((&reports[_e576]), _e573);
            atomicStore((&reports[(_e576 + 4u)]), local_index);
            atomicStore((&reports[(_e576 + 1u)]), workgroup_id.x);
            atomicStore((&reports[(_e576 + 2u)]), workgroup_id.y);
            atomicStore((&reports[(_e576 + 3u)]), workgroup_id.z);
            atomicStore((&reports[(_e576 + 5u)]), _e571);
            atomicStore((&reports[(_e576 + 6u)]), _e572);
            atomicStore((&reports[(_e576 + 7u)]), halves_len);
            atomicStore((&reports[(_e576 + 8u)]), bytes_len);
            atomicStore((&reports[(_e576 + 9u)]), sums_len);
            atomicStore((&reports[(_e576 + 10u)]), counts_len);
        }
    }
    return;
}
