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
        let _e203 = (bitcast<u32>(_e192.x) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e213 = (bitcast<u32>(_e192.x) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e217 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_3 = ((bitcast<f32>(_e213) < bitcast<f32>(_e217)) & !(((2139095040u < (_e213 & 2147483647u)) | (2139095040u < (_e217 & 2147483647u)))));
        let _e233 = (bitcast<u32>(_e192.y) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e241 = (bitcast<u32>(_e192.y) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e245 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_4 = ((bitcast<f32>(_e241) < bitcast<f32>(_e245)) & !(((2139095040u < (_e241 & 2147483647u)) | (2139095040u < (_e245 & 2147483647u)))));
        let _e261 = (bitcast<u32>(_e192.z) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e269 = (bitcast<u32>(_e192.z) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e273 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_5 = ((bitcast<f32>(_e269) < bitcast<f32>(_e273)) & !(((2139095040u < (_e269 & 2147483647u)) | (2139095040u < (_e273 & 2147483647u)))));
        let _e289 = (bitcast<u32>(_e192.w) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e297 = (bitcast<u32>(_e192.w) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e301 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_6 = ((bitcast<f32>(_e297) < bitcast<f32>(_e301)) & !(((2139095040u < (_e297 & 2147483647u)) | (2139095040u < (_e301 & 2147483647u)))));
        let _e315 = (_e34 + (_e18 + (shape_m * _e184)));
        let _e316 = (_e315 < result_len);
        let _e317 = healthy;
        let _e318 = last_check;
        last_check = select(_e318, 5u, _e317);
        let _e320 = last_check_argument;
        last_check_argument = select(_e320, _e315, _e317);
        healthy = (_e317 & _e316);
        let _e324 = healthy;
        if (_e316 & _e324) {
            result[((_e315 * 4u) >> 2u)] = vec4<f32>(select(select(_e192.x, 0f, partial_3), _e192.x, (2139095040u < (_e203 & 2147483647u))), select(select(_e192.y, 0f, partial_4), _e192.y, (2139095040u < (_e233 & 2147483647u))), select(select(_e192.z, 0f, partial_5), _e192.z, (2139095040u < (_e261 & 2147483647u))), select(select(_e192.w, 0f, partial_6), _e192.w, (2139095040u < (_e289 & 2147483647u))));
        }
    }
    let _e329 = (_e19 + _e72);
    if (_e183 & (_e329 < _e29)) {
        let _e338 = tile[((((_e34 * 132u) + (_e32 * 4u)) >> 2u) + 8u)];
        let _e347 = (bitcast<u32>(_e338.x) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e355 = (bitcast<u32>(_e338.x) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e359 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_7 = ((bitcast<f32>(_e355) < bitcast<f32>(_e359)) & !(((2139095040u < (_e355 & 2147483647u)) | (2139095040u < (_e359 & 2147483647u)))));
        let _e375 = (bitcast<u32>(_e338.y) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e383 = (bitcast<u32>(_e338.y) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e387 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_8 = ((bitcast<f32>(_e383) < bitcast<f32>(_e387)) & !(((2139095040u < (_e383 & 2147483647u)) | (2139095040u < (_e387 & 2147483647u)))));
        let _e403 = (bitcast<u32>(_e338.z) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e411 = (bitcast<u32>(_e338.z) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e415 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_9 = ((bitcast<f32>(_e411) < bitcast<f32>(_e415)) & !(((2139095040u < (_e411 & 2147483647u)) | (2139095040u < (_e415 & 2147483647u)))));
        let _e431 = (bitcast<u32>(_e338.w) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e439 = (bitcast<u32>(_e338.w) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e443 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_10 = ((bitcast<f32>(_e439) < bitcast<f32>(_e443)) & !(((2139095040u < (_e439 & 2147483647u)) | (2139095040u < (_e443 & 2147483647u)))));
        let _e457 = (_e34 + (_e18 + (shape_m * _e329)));
        let _e458 = (_e457 < result_len);
        let _e459 = healthy;
        let _e460 = last_check;
        last_check = select(_e460, 6u, _e459);
        let _e463 = last_check_argument;
        last_check_argument = select(_e463, _e457, _e459);
        healthy = (_e459 & _e458);
        let _e467 = healthy;
        if (_e458 & _e467) {
            result[((_e457 * 4u) >> 2u)] = vec4<f32>(select(select(_e338.x, 0f, partial_7), _e338.x, (2139095040u < (_e347 & 2147483647u))), select(select(_e338.y, 0f, partial_8), _e338.y, (2139095040u < (_e375 & 2147483647u))), select(select(_e338.z, 0f, partial_9), _e338.z, (2139095040u < (_e403 & 2147483647u))), select(select(_e338.w, 0f, partial_10), _e338.w, (2139095040u < (_e431 & 2147483647u))));
        }
    }
    let _e472 = (_e19 + _e109);
    if (_e183 & (_e472 < _e29)) {
        let _e481 = tile[((((_e34 * 132u) + (_e32 * 4u)) >> 2u) + 16u)];
        let _e490 = (bitcast<u32>(_e481.x) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e498 = (bitcast<u32>(_e481.x) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e502 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_11 = ((bitcast<f32>(_e498) < bitcast<f32>(_e502)) & !(((2139095040u < (_e498 & 2147483647u)) | (2139095040u < (_e502 & 2147483647u)))));
        let _e518 = (bitcast<u32>(_e481.y) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e526 = (bitcast<u32>(_e481.y) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e530 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_12 = ((bitcast<f32>(_e526) < bitcast<f32>(_e530)) & !(((2139095040u < (_e526 & 2147483647u)) | (2139095040u < (_e530 & 2147483647u)))));
        let _e546 = (bitcast<u32>(_e481.z) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e554 = (bitcast<u32>(_e481.z) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e558 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_13 = ((bitcast<f32>(_e554) < bitcast<f32>(_e558)) & !(((2139095040u < (_e554 & 2147483647u)) | (2139095040u < (_e558 & 2147483647u)))));
        let _e574 = (bitcast<u32>(_e481.w) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e582 = (bitcast<u32>(_e481.w) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e586 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_14 = ((bitcast<f32>(_e582) < bitcast<f32>(_e586)) & !(((2139095040u < (_e582 & 2147483647u)) | (2139095040u < (_e586 & 2147483647u)))));
        let _e600 = (_e34 + (_e18 + (shape_m * _e472)));
        let _e601 = (_e600 < result_len);
        let _e602 = healthy;
        let _e603 = last_check;
        last_check = select(_e603, 7u, _e602);
        let _e606 = last_check_argument;
        last_check_argument = select(_e606, _e600, _e602);
        healthy = (_e602 & _e601);
        let _e610 = healthy;
        if (_e601 & _e610) {
            result[((_e600 * 4u) >> 2u)] = vec4<f32>(select(select(_e481.x, 0f, partial_11), _e481.x, (2139095040u < (_e490 & 2147483647u))), select(select(_e481.y, 0f, partial_12), _e481.y, (2139095040u < (_e518 & 2147483647u))), select(select(_e481.z, 0f, partial_13), _e481.z, (2139095040u < (_e546 & 2147483647u))), select(select(_e481.w, 0f, partial_14), _e481.w, (2139095040u < (_e574 & 2147483647u))));
        }
    }
    let _e615 = (_e19 + _e146);
    if (_e183 & (_e615 < _e29)) {
        let _e624 = tile[((((_e34 * 132u) + (_e32 * 4u)) >> 2u) + 24u)];
        let _e633 = (bitcast<u32>(_e624.x) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e641 = (bitcast<u32>(_e624.x) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e645 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_15 = ((bitcast<f32>(_e641) < bitcast<f32>(_e645)) & !(((2139095040u < (_e641 & 2147483647u)) | (2139095040u < (_e645 & 2147483647u)))));
        let _e661 = (bitcast<u32>(_e624.y) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e669 = (bitcast<u32>(_e624.y) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e673 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_16 = ((bitcast<f32>(_e669) < bitcast<f32>(_e673)) & !(((2139095040u < (_e669 & 2147483647u)) | (2139095040u < (_e673 & 2147483647u)))));
        let _e689 = (bitcast<u32>(_e624.z) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e697 = (bitcast<u32>(_e624.z) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e701 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_17 = ((bitcast<f32>(_e697) < bitcast<f32>(_e701)) & !(((2139095040u < (_e697 & 2147483647u)) | (2139095040u < (_e701 & 2147483647u)))));
        let _e717 = (bitcast<u32>(_e624.w) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e725 = (bitcast<u32>(_e624.w) + (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u));
        let _e729 = (((workgroup_id.x & workgroup_id.y) & workgroup_id.z) >> 15u);
        let partial_18 = ((bitcast<f32>(_e725) < bitcast<f32>(_e729)) & !(((2139095040u < (_e725 & 2147483647u)) | (2139095040u < (_e729 & 2147483647u)))));
        let _e743 = (_e34 + (_e18 + (shape_m * _e615)));
        let _e744 = (_e743 < result_len);
        let _e745 = healthy;
        let _e746 = last_check;
        last_check = select(_e746, 8u, _e745);
        let _e748 = last_check_argument;
        last_check_argument = select(_e748, _e743, _e745);
        healthy = (_e745 & _e744);
        let _e752 = healthy;
        if (_e744 & _e752) {
            result[((_e743 * 4u) >> 2u)] = vec4<f32>(select(select(_e624.x, 0f, partial_15), _e624.x, (2139095040u < (_e633 & 2147483647u))), select(select(_e624.y, 0f, partial_16), _e624.y, (2139095040u < (_e661 & 2147483647u))), select(select(_e624.z, 0f, partial_17), _e624.z, (2139095040u < (_e689 & 2147483647u))), select(select(_e624.w, 0f, partial_18), _e624.w, (2139095040u < (_e717 & 2147483647u))));
        }
    }
    let _e757 = healthy;
    if !(_e757) {
        let _e765 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
        if (_e765 == 0u) {
            let _e768 = last_check_argument;
            let _e769 = last_check_argument_1;
            let _e770 = last_check;
            let _e773 = (((report_slot * 32u) + 4u) + 2u);
            atomicStore((&reports[_e773]), _e770);
            atomicStore((&reports[(_e773 + 4u)]), local_index);
            atomicStore((&reports[(_e773 + 1u)]), workgroup_id.x);
            atomicStore((&reports[(_e773 + 2u)]), workgroup_id.y);
            atomicStore((&reports[(_e773 + 3u)]), workgroup_id.z);
            atomicStore((&reports[(_e773 + 5u)]), _e768);
            atomicStore((&reports[(_e773 + 6u)]), _e769);
            atomicStore((&reports[(_e773 + 7u)]), source_len);
            atomicStore((&reports[(_e773 + 8u)]), result_len);
        }
    }
    return;
}
