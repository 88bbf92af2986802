// Kernel `multiply_plain<f32, 1>` in WGSL, with the entry point `multiply_plain_f32_1_`.
// A workgroup is [8, 8, 1] invocations and has shared arrays of [] bytes.
// Binding 0, `a`: read-only storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 1, `b`: read-only storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 2, `c`: read-write storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 3, `parameters`: a uniform buffer of 64 bytes
//     at 0, u32: the number of elements in `a`
//     at 4, u32: `a_layout.rows`
//     at 8, u32: `a_layout.columns`
//     at 12, u32: `a_layout.stride`
//     at 16, u32: `a_layout.offset`
//     at 20, u32: the number of elements in `b`
//     at 24, u32: `b_layout.rows`
//     at 28, u32: `b_layout.columns`
//     at 32, u32: `b_layout.stride`
//     at 36, u32: `b_layout.offset`
//     at 40, u32: the number of elements in `c`
//     at 44, u32: `c_layout.rows`
//     at 48, u32: `c_layout.columns`
//     at 52, u32: `c_layout.stride`
//     at 56, u32: `c_layout.offset`
//     at 60, u32: 0
// Binding 4, `reports`: read-write storage of 65680 zero bytes; after a panic the u32 at 16 is not zero

struct Parameters {
    a_len: u32,
    a_layout_rows: u32,
    a_layout_columns: u32,
    a_layout_stride: u32,
    a_layout_offset: u32,
    b_len: u32,
    b_layout_rows: u32,
    b_layout_columns: u32,
    b_layout_stride: u32,
    b_layout_offset: u32,
    c_len: u32,
    c_layout_rows: u32,
    c_layout_columns: u32,
    c_layout_stride: u32,
    c_layout_offset: u32,
    report_slot: u32,
}

@group(0) @binding(0)
var<storage> a: array<f32>;
@group(0) @binding(1)
var<storage> b: array<f32>;
@group(0) @binding(2)
var<storage, read_write> c: array<f32>;
@group(0) @binding(3)
var<uniform> parameters: Parameters;
@group(0) @binding(4)
var<storage, read_write> reports: array<atomic<u32>>;

@compute @workgroup_size(8, 8, 1)
fn multiply_plain_f32_1_(@builtin(workgroup_id) workgroup_id: vec3<u32>, @builtin(local_invocation_id) local_id: vec3<u32>, @builtin(local_invocation_index) local_index: u32) {
    var healthy: bool = true;
    var turn: u32 = 0u;
    var last_check: u32 = 0u;
    var last_check_argument: u32 = 0u;
    var local: f32;
    var local_1: f32;
    var local_2: f32;
    var local_3: f32;
    var local_4: f32;
    var sums_0_: f32;
    var sums_1_: f32;
    var sums_2_: f32;
    var sums_3_: f32;
    var last_check_argument_1: u32 = 0u;

    let a_len = parameters.a_len;
    let a_layout_rows = parameters.a_layout_rows;
    let a_layout_columns = parameters.a_layout_columns;
    let a_layout_stride = parameters.a_layout_stride;
    let a_layout_offset = parameters.a_layout_offset;
    let b_len = parameters.b_len;
    let b_layout_rows = parameters.b_layout_rows;
    let b_layout_columns = parameters.b_layout_columns;
    let b_layout_stride = parameters.b_layout_stride;
    let b_layout_offset = parameters.b_layout_offset;
    let c_len = parameters.c_len;
    let c_layout_rows = parameters.c_layout_rows;
    let c_layout_columns = parameters.c_layout_columns;
    let c_layout_stride = parameters.c_layout_stride;
    let c_layout_offset = parameters.c_layout_offset;
    let report_slot = parameters.report_slot;
    let _e44 = ((workgroup_id.y * 8u) + local_id.y);
    let _e46 = (((workgroup_id.x * 8u) + local_id.x) * 4u);
    turn = 0u;
    loop {
        let _e51 = turn;
        if (256u <= _e51) {
            break;
        }
        let _e54 = (_e51 < b_layout_rows);
        if (_e54 & (_e46 < b_layout_columns)) {
            let _e59 = (_e46 + (b_layout_offset + (b_layout_stride * _e51)));
            let _e60 = (_e59 < b_len);
            let _e61 = healthy;
            let _e63 = last_check;
            last_check = select(_e63, 1u, _e61);
            let _e67 = last_check_argument;
            last_check_argument = select(_e67, _e59, _e61);
            healthy = (_e61 & _e60);
            let _e72 = b[select(0u, _e59, _e60)];
            local = select(0f, _e72, _e60);
        } else {
            local = 0f;
        }
        let _e76 = local;
        let _e77 = (_e46 + 1u);
        if (_e54 & (_e77 < b_layout_columns)) {
            let _e82 = (_e77 + (b_layout_offset + (b_layout_stride * _e51)));
            let _e83 = (_e82 < b_len);
            let _e84 = healthy;
            let _e85 = last_check;
            last_check = select(_e85, 2u, _e84);
            let _e88 = last_check_argument;
            last_check_argument = select(_e88, _e82, _e84);
            healthy = (_e84 & _e83);
            let _e93 = b[select(0u, _e82, _e83)];
            local_1 = select(0f, _e93, _e83);
        } else {
            local_1 = 0f;
        }
        let _e96 = local_1;
        let _e97 = (_e46 + 2u);
        if (_e54 & (_e97 < b_layout_columns)) {
            let _e102 = (_e97 + (b_layout_offset + (b_layout_stride * _e51)));
            let _e103 = (_e102 < b_len);
            let _e104 = healthy;
            let _e105 = last_check;
            last_check = select(_e105, 3u, _e104);
            let _e108 = last_check_argument;
            last_check_argument = select(_e108, _e102, _e104);
            healthy = (_e104 & _e103);
            let _e113 = b[select(0u, _e102, _e103)];
            local_2 = select(0f, _e113, _e103);
        } else {
            local_2 = 0f;
        }
        let _e116 = local_2;
        let _e117 = (_e46 + 3u);
        if (_e54 & (_e117 < b_layout_columns)) {
            let _e122 = (_e117 + (b_layout_offset + (b_layout_stride * _e51)));
            let _e123 = (_e122 < b_len);
            let _e124 = healthy;
            let _e125 = last_check;
            last_check = select(_e125, 4u, _e124);
            let _e127 = last_check_argument;
            last_check_argument = select(_e127, _e122, _e124);
            healthy = (_e124 & _e123);
            let _e132 = b[select(0u, _e122, _e123)];
            local_3 = select(0f, _e132, _e123);
        } else {
            local_3 = 0f;
        }
        let _e135 = local_3;
        if ((_e44 < a_layout_rows) & (_e51 < a_layout_columns)) {
            let _e141 = (_e51 + (a_layout_offset + (a_layout_stride * _e44)));
            let _e142 = (_e141 < a_len);
            let _e143 = healthy;
            let _e144 = last_check;
            last_check = select(_e144, 5u, _e143);
            let _e147 = last_check_argument;
            last_check_argument = select(_e147, _e141, _e143);
            healthy = (_e143 & _e142);
            let _e152 = a[select(0u, _e141, _e142)];
            local_4 = select(0f, _e152, _e142);
        } else {
            local_4 = 0f;
        }
        let _e155 = local_4;
        let _e157 = sums_0_;
        sums_0_ = fma(_e155, _e76, _e157);
        let _e160 = sums_1_;
        sums_1_ = fma(_e155, _e96, _e160);
        let _e163 = sums_2_;
        sums_2_ = fma(_e155, _e116, _e163);
        let _e166 = sums_3_;
        sums_3_ = fma(_e155, _e135, _e166);
        turn = (_e51 + 1u);
    }
    let _e169 = sums_0_;
    let _e170 = (_e44 < c_layout_rows);
    if (_e170 & (_e46 < c_layout_columns)) {
        let _e175 = (_e46 + (c_layout_offset + (c_layout_stride * _e44)));
        let _e176 = (_e175 < c_len);
        let _e177 = healthy;
        let _e178 = last_check;
        last_check = select(_e178, 6u, _e177);
        let _e181 = last_check_argument;
        last_check_argument = select(_e181, _e175, _e177);
        healthy = (_e177 & _e176);
        let _e184 = healthy;
        if (_e176 & _e184) {
            c[_e175] = _e169;
        }
    }
    let _e187 = (_e46 + 1u);
    let _e188 = sums_1_;
    if (_e170 & (_e187 < c_layout_columns)) {
        let _e193 = (_e187 + (c_layout_offset + (c_layout_stride * _e44)));
        let _e194 = (_e193 < c_len);
        let _e195 = healthy;
        let _e196 = last_check;
        last_check = select(_e196, 7u, _e195);
        let _e199 = last_check_argument;
        last_check_argument = select(_e199, _e193, _e195);
        healthy = (_e195 & _e194);
        let _e202 = healthy;
        if (_e194 & _e202) {
            c[_e193] = _e188;
        }
    }
    let _e205 = (_e46 + 2u);
    let _e206 = sums_2_;
    if (_e170 & (_e205 < c_layout_columns)) {
        let _e211 = (_e205 + (c_layout_offset + (c_layout_stride * _e44)));
        let _e212 = (_e211 < c_len);
        let _e213 = healthy;
        let _e214 = last_check;
        last_check = select(_e214, 8u, _e213);
        let _e216 = last_check_argument;
        last_check_argument = select(_e216, _e211, _e213);
        healthy = (_e213 & _e212);
        let _e219 = healthy;
        if (_e212 & _e219) {
            c[_e211] = _e206;
        }
    }
    let _e222 = (_e46 + 3u);
    let _e223 = sums_3_;
    if (_e170 & (_e222 < c_layout_columns)) {
        let _e228 = (_e222 + (c_layout_offset + (c_layout_stride * _e44)));
        let _e229 = (_e228 < c_len);
        let _e230 = healthy;
        let _e231 = last_check;
        last_check = select(_e231, 9u, _e230);
        let _e234 = last_check_argument;
        last_check_argument = select(_e234, _e228, _e230);
        healthy = (_e230 & _e229);
        let _e237 = healthy;
        if (_e229 & _e237) {
            c[_e228] = _e223;
        }
    }
    let _e240 = healthy;
    if !(_e240) {
        let _e249 = atomicExchange((&reports[((report_slot * 32u) + 4u)]), 1u);
        if (_e249 == 0u) {
            let _e252 = last_check_argument;
            let _e253 = last_check_argument_1;
            let _e254 = last_check;
            let _e257 = (((report_slot * 32u) + 4u) + 2u);
            atomicStore((&reports[_e257]), _e254);
            atomicStore((&reports[(_e257 + 4u)]), local_index);
            atomicStore((&reports[(_e257 + 1u)]), workgroup_id.x);
            atomicStore((&reports[(_e257 + 2u)]), workgroup_id.y);
            atomicStore((&reports[(_e257 + 3u)]), workgroup_id.z);
            atomicStore((&reports[(_e257 + 5u)]), _e252);
            atomicStore((&reports[(_e257 + 6u)]), _e253);
            atomicStore((&reports[(_e257 + 7u)]), b_len);
            atomicStore((&reports[(_e257 + 8u)]), a_len);
            atomicStore((&reports[(_e257 + 9u)]), c_len);
        }
    }
    return;
}
