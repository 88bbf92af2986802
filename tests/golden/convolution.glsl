// Kernel `convolution` in GLSL, with the entry point `main`.
// A workgroup is [64, 1, 1] invocations and has shared arrays of [272, 16] bytes.
// Binding 0, `filter`: read-only storage of 16-byte elements, padded to a multiple of 4 bytes
// Binding 1, `input`: read-only storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 2, `output`: read-write storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 3, `parameters`: a uniform buffer of 16 bytes
//     at 0, u32: the number of elements in `input`
//     at 4, u32: the number of elements in `output`
//     at 8, u32: 0
// Binding 4, `reports`: read-write storage of 65680 zero bytes; after a panic the u32 at 16 is not zero

#version 450 core
#extension GL_ARB_compute_shader : require
#extension GL_ARB_shader_storage_buffer_object : require
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;

struct Parameters {
    uint input_len;
    uint output_len;
    uint report_slot;
};
layout(std430, binding = 0) readonly buffer type_1_block_0Compute { uint _group_0_binding_0_cs[]; };

layout(std430, binding = 1) readonly buffer type_1_block_1Compute { uint _group_0_binding_1_cs[]; };

layout(std430, binding = 2) buffer type_1_block_2Compute { uint _group_0_binding_2_cs[]; };

shared uint tile[67];

shared uint taps[4];

layout(std140, binding = 3) uniform Parameters_block_3Compute { Parameters _group_0_binding_3_cs; };

layout(std430, binding = 4) buffer type_7_block_4Compute { uint _group_0_binding_4_cs[]; };


void main() {
    uint local_index = gl_LocalInvocationIndex;
    uvec3 workgroup_id = gl_WorkGroupID;
    uint zeroed = 0u;
    uint last_check = 0u;
    uint last_check_argument = 0u;
    bool healthy = true;
    uint last_check_argument_1 = 0u;
    uint input_len = _group_0_binding_3_cs.input_len;
    uint output_len = _group_0_binding_3_cs.output_len;
    uint report_slot = _group_0_binding_3_cs.report_slot;
    while(true) {
        uint _e9 = zeroed;
        if ((64u <= _e9)) {
            break;
        }
        tile[(_e9 + local_index)] = 0u;
        zeroed = (_e9 + 64u);
    }
    if ((local_index < 3u)) {
        tile[(64u + local_index)] = 0u;
    }
    if ((local_index < 4u)) {
        taps[local_index] = 0u;
    }
    memoryBarrierShared();
    barrier();
    uint _e30 = (workgroup_id.x * 64u);
    uint _e37 = (local_index + _e30);
    if ((_e37 < input_len)) {
        uint _e40 = _group_0_binding_1_cs[_e37];
        tile[local_index] = _e40;
    }
    if ((1u < (((66u - local_index) >> 6u) + 1u))) {
        uint _e44 = (_e30 + (local_index + 64u));
        if ((_e44 < input_len)) {
            uint _e47 = _group_0_binding_1_cs[_e44];
            tile[(local_index + 64u)] = _e47;
        }
    }
    if ((local_index < 4u)) {
        uint _e52 = _group_0_binding_0_cs[local_index];
        taps[local_index] = _e52;
    }
    memoryBarrierShared();
    barrier();
    if (((_e37 + 4u) <= input_len)) {
        uint _e57 = tile[local_index];
        uint _e59 = taps[0];
        uint _e63 = tile[(local_index + 1u)];
        uint _e65 = taps[1];
        uint _e71 = tile[(local_index + 2u)];
        uint _e73 = taps[2];
        uint _e78 = tile[(local_index + 3u)];
        uint _e80 = taps[3];
        bool _e83 = (_e37 < output_len);
        last_check = 1u;
        last_check_argument = _e37;
        healthy = _e83;
        bool _e88 = healthy;
        if ((_e83 && _e88)) {
            _group_0_binding_2_cs[_e37] = ((((_e57 * _e59) + (_e63 * _e65)) + (_e71 * _e73)) + (_e78 * _e80));
        }
    }
    bool _e91 = healthy;
    if (!(_e91)) {
        uint _e100 = atomicExchange(_group_0_binding_4_cs[((report_slot * 32u) + 4u)], 1u);
        if ((_e100 == 0u)) {
            uint _e103 = last_check_argument;
            uint _e104 = last_check_argument_1;
            uint _e105 = last_check;
            uint _e108 = (((report_slot * 32u) + 4u) + 2u);
            atomicExchange(_group_0_binding_4_cs[_e108], _e105);
            atomicExchange(_group_0_binding_4_cs[(_e108 + 4u)], local_index);
            atomicExchange(_group_0_binding_4_cs[(_e108 + 1u)], workgroup_id.x);
            atomicExchange(_group_0_binding_4_cs[(_e108 + 2u)], workgroup_id.y);
            atomicExchange(_group_0_binding_4_cs[(_e108 + 3u)], workgroup_id.z);
            atomicExchange(_group_0_binding_4_cs[(_e108 + 5u)], _e103);
            atomicExchange(_group_0_binding_4_cs[(_e108 + 6u)], _e104);
            atomicExchange(_group_0_binding_4_cs[(_e108 + 7u)], output_len);
        }
    }
    return;
}

