// Kernel `transpose<f32>` in WGSL, with the entry point `transpose_f32_`.
// A workgroup is [32, 8, 1] invocations and has shared arrays of [16880] bytes.
// Binding 0, `source`: read-only storage of 16-byte elements, padded to a multiple of 16 bytes
// Binding 1, `result`: read-write storage of 16-byte elements, padded to a multiple of 16 bytes
// Binding 2, `parameters`: a uniform buffer of 32 bytes
//     at 0, u32: `shape.m`
//     at 4, u32: `shape.n`
//     at 8, u32: `shape.pad_n`
//     at 12, u32: the number of elements in `source`
//     at 16, u32: the number of elements in `result`
//     at 20, u32: 0
// Binding 3, `reports`: read-write storage of 65680 zero bytes; after a panic the u32 at 16 is not zero

struct Parameters {
    shape_m: u32,
    shape_n: u32,
    shape_pad_n: u32,
    source_len: u32,
    result_len: u32,
    report_slot: u32,
}

@group(0) @binding(0)
var<storage> source: array<vec4<f32>>;
@group(0) @binding(1)
var<storage, read_write> result: array<vec4<f32>>;
var<workgroup> tile: array<vec4<f32>, 1055>;
@group(0) @binding(2)
var<uniform> parameters: Parameters;
@group(0) @binding(3)
var<storage, read_write> reports: array<atomic<u32>>;

@compute @workgroup_size(32, 8, 1)
fn transpose_f32_(@builtin(workgroup_id) workgroup_id: vec3<u32>, @builtin(local_invocation_index) local_index: u32) {
    var last_check: u32 = 0u;
    var last_check_argument: u32 = 0u;
    var healthy: bool = true;
    var last_check_argument_1: u32 = 0u;

    let shape_m = parameters.shape_m;
    let shape_n = parameters.shape_n;
    let shape_pad_n = parameters.shape_pad_n;
    let source_len = parameters.source_len;
    let result_len = parameters.result_len;
    let report_slot = parameters.report_slot;
    let _e18 = (workgroup_id.y * 32u);
    let _e19 = (workgroup_id.x * 32u);
    let _e29 = ((shape_n >> 2u) + select(0u, 1u, !(((shape_n & 3u) == 0u))));
    let _e32 = (local_index >> 5u);
    let _e34 = (local_index & 31u);
    let _e35 = (_e18 + _e32);
    let _e38 = ((_e19 + _e34) < _e29);
    if ((_e35 < shape_m) & _e38) {
        let _e43 = (_e34 + (_e19 + (_e35 * (shape_pad_n >> 2u))));
        let _e44 = (_e43 < source_len);
        last_check = 1u;
        last_check_argument = _e43;
        healthy = _e44;
        let _e54 = source[select(0u, ((_e43 * 4u) >> 2u), _e44)];
        tile[(((_e32 * 132u) + (_e34 * 4u)) >> 2u)] = vec4<f32>(select(0f, _e54.x, _e44), select(0f, _e54.y, _e44), select(0f, _e54.z, _e44), select(0f, _e54.w, _e44));
    }
    let _e72 = (_e32 + 8u);
    let _e73 = (_e18 + _e72);
    if (_e38 & (_e73 < shape_m)) {
        let _e79 = (_e34 + (_e19 + (_e73 * (shape_pad_n >> 2u))));
        let _e80 = (_e79 < source_len);
        let _e81 = healthy;
        let _e82 = last_check;
        last_check = select(_e82, 2u, _e81);
        let _e84 = last_check_argument;
        last_check_argument = select(_e84, _e79, _e81);
        healthy = (_e81 & _e80);
        let partial = select(0u, ((_e79 * 4u) >> 2u), _e80);
        let _e91 = source[partial];
        tile[((((_e34 * 4u) + (_e32 * 132u)) >> 2u) + 264u)] = vec4<f32>(select(0f, _e91.x, _e80), select(0f, _e91.y, _e80), select(0f, _e91.z, _e80), select(0f, _e91.w, _e80));
    }
    let _e109 = (_e32 + 16u);
    let _e110 = (_e18 + _e109);
    if (_e38 & (_e110 < shape_m)) {
        let _e116 = (_e34 + (_e19 + (_e110 * (shape_pad_n >> 2u))));
        let _e117 = (_e116 < source_len);
        let _e118 = healthy;
        let _e119 = last_check;
        last_check = select(_e119, 3u, _e118);
        let _e121 = last_check_argument;
        last_check_argument = select(_e121, _e116, _e118);
        healthy = (_e118 & _e117);
        let partial_1 = select(0u, ((_e116 * 4u) >> 2u), _e117);
        let _e128 = source[partial_1];
        tile[((((_e34 * 4u) + (_e32 * 132u)) >> 2u) + 528u)] = vec4<f32>(select(0f, _e128.x, _e117), select(0f, _e128.y, _e117), select(0f, _e128.z, _e117), select(0f, _e128.w, _e117));
    }
    let _e146 = (_e32 + 24u);
    let _e147 = (_e18 + _e146);
    if (_e38 & (_e147 < shape_m)) {
        let _e153 = (_e34 + (_e19 + (_e147 * (shape_pad_n >> 2u))));
        let _e154 = (_e153 < source_len);
        let _e155 = healthy;
        let _e156 = last_check;
        last_check = select(_e156, 4u, _e155);
        let _e158 = last_check_argument;
        last_check_argument = select(_e158, _e153, _e155);
        healthy = (_e155 & _e154);
        let partial_2 = select(0u, ((_e153 * 4u) >> 2u), _e154);
        let _e165 = source[partial_2];
        tile[((((_e34 * 4u) + (_e32 * 132u)) >> 2u) + 792u)] = vec4<f32>(select(0f, _e165.x, _e154), select(0f, _e165.y, _e154), select(0f, _e165.z, _e154), select(0f, _e165.w, _e154));
    }
    workgroupBarrier();
    let _e183 = ((_e18 + _e34) < shape_m);
    let _e184 = (_e19 + _e32);
    if (_e183 & (_e184 < _e29)) {
        let _e192 = tile[(((_e34 * 132u) + (_e32 * 4u)) >> 2u)];
        let _e225 = (_e34 + (_e18 + (shape_m * _e184)));
        let _e226 = (_e225 < result_len);
        let _e227 = healthy;
        let _e228 = last_check;
        last_check = select(_e228, 5u, _e227);
        let _e230 = last_check_argument;
        last_check_argument = select(_e230, _e225, _e227);
        healthy = (_e227 & _e226);
        let _e234 = healthy;
        if (_e226 & _e234) {
            result[((_e225 * 4u) >> 2u)] = vec4<f32>(select(select(_e192.x, 0f, (_e192.x < 0f)), _e192.x, (2139095040u < (bitcast<u32>(_e192.x) & 2147483647u))), select(select(_e192.y, 0f, (_e192.y < 0f)), _e192.y, (2139095040u < (bitcast<u32>(_e192.y) & 2147483647u))), select(select(_e192.z, 0f, (_e192.z < 0f)), _e192.z, (2139095040u < (bitcast<u32>(_e192.z) & 2147483647u))), select(select(_e192.w, 0f, (_e192.w < 0f)), _e192.w, (2139095040u < (bitcast<u32>(_e192.w) & 2147483647u))));
        }
    }
    let _e239 = (_e19 + _e72);
    if (_e183 & (_e239 < _e29)) {
        let _e248 = tile[((((_e34 * 132u) + (_e32 * 4u)) >> 2u) + 8u)];
        let _e279 = (_e34 + (_e18 + (shape_m * _e239)));
        let _e280 = (_e279 < result_len);
        let _e281 = healthy;
        let _e282 = last_check;
        last_check = select(_e282, 6u, _e281);
        let _e285 = last_check_argument;
        last_check_argument = select(_e285, _e279, _e281);
        healthy = (_e281 & _e280);
        let _e289 = healthy;
        if (_e280 & _e289) {
            result[((_e279 * 4u) >> 2u)] = vec4<f32>(select(select(_e248.x, 0f, (_e248.x < 0f)), _e248.x, (2139095040u < (bitcast<u32>(_e248.x) & 2147483647u))), select(select(_e248.y, 0f, (_e248.y < 0f)), _e248.y, (2139095040u < (bitcast<u32>(_e248.y) & 2147483647u))), select(select(_e248.z, 0f, (_e248.z < 0f)), _e248.z, (2139095040u < (bitcast<u32>(_e248.z) & 2147483647u))), select(select(_e248.w, 0f, (_e248.w < 0f)), _e248.w, (2139095040u < (bitcast<u32>(_e248.w) & 2147483647u))));
        }
    }
    let _e294 = (_e19 + _e109);
    if (_e183 & (_e294 < _e29)) {
        let _e303 = tile[((((_e34 * 132u) + (_e32 * 4u)) >> 2u) + 16u)];
        let _e334 = (_e34 + (_e18 + (shape_m * _e294)));
        let _e335 = (_e334 < result_len);
        let _e336 = healthy;
        let _e337 = last_check;
        last_check = select(_e337, 7u, _e336);
        let _e340 = last_check_argument;
        last_check_argument = select(_e340, _e334, _e336);
        healthy = (_e336 & _e335);
        let _e344 = healthy;
        if (_e335 & _e344) {
            result[((_e334 * 4u) >> 2u)] = vec4<f32>(select(select(_e303.x, 0f, (_e303.x < 0f)), _e303.x, (2139095040u < (bitcast<u32>(_e303.x) & 2147483647u))), select(select(_e303.y, 0f, (_e303.y < 0f)), _e303.y, (2139095040u < (bitcast<u32>(_e303.y) & 2147483647u))), select(select(_e303.z, 0f, (_e303.z < 0f)), _e303.z, (2139095040u < (bitcast<u32>(_e303.z) & 2147483647u))), select(select(_e303.w, 0f, (_e303.w < 0f)), _e303.w, (2139095040u < (bitcast<u32>(_e303.w) & 2147483647u))));
        }
    }
    let _e349 = (_e19 + _e146);
    if (_e183 & (_e349 < _e29)) {
        let _e358 = tile[((((_e34 * 132u) + (_e32 * 4u)) >> 2u) + 24u)];
        let _e389 = (_e34 + (_e18 + (shape_m * _e349)));
        let _e390 = (_e389 < result_len);
        let _e391 = healthy;
        let _e392 = last_check;
        last_check = select(_e392, 8u, _e391);
        let _e394 = last_check_argument;
        last_check_argument = select(_e394, _e389, _e391);
        healthy = (_e391 & _e390);
        let _e398 = healthy;
        if (_e390 & _e398) {
            result[((_e389 * 4u) >> 2u)] = vec4<f32>(select(select(_e358.x, 0f, (_e358.x < 0f)), _e358.x, (2139095040u < (bitcast<u32>(_e358.x) & 2147483647u))), select(select(_e358.y, 0f, (_e358.y < 0f)), _e358.y, (2139095040u < (bitcast<u32>(_e358.y) & 2147483647u))), select(select(_e358.z, 0f, (_e358.z < 0f)), _e358.z, (2139095040u < (bitcast<u32>(_e358.z) & 2147483647u))), select(select(_e358.w, 0f, (_e358.w < 0f)), _e358.w, (2139095040u < (bitcast<u32>(_e358.w) & 2147483647u))));
        }
    }
    let _e403 = healthy;
    if !(_e403) {
        let _e411 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
        if (_e411 == 0u) {
            let _e414 = last_check_argument;
            let _e415 = last_check_argument_1;
            let _e416 = last_check;
            let _e419 = (((report_slot * 32u) + 4u) + 2u);
            atomicStore((&reports[_e419]), _e416);
            atomicStore((&reports[(_e419 + 4u)]), local_index);
            atomicStore((&reports[(_e419 + 1u)]), workgroup_id.x);
            atomicStore((&reports[(_e419 + 2u)]), workgroup_id.y);
            atomicStore((&reports[(_e419 + 3u)]), workgroup_id.z);
            atomicStore((&reports[(_e419 + 5u)]), _e414);
            atomicStore((&reports[(_e419 + 6u)]), _e415);
            atomicStore((&reports[(_e419 + 7u)]), source_len);
            atomicStore((&reports[(_e419 + 8u)]), result_len);
        }
    }
    return;
}
