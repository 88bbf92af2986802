// Kernel `convolution` in HLSL, with the entry point `convolution`.
// A workgroup is [64, 1, 1] invocations and has shared arrays of [272, 16] bytes.
// Binding 0, `filter`: read-only storage of 16-byte elements, padded to a multiple of 4 bytes
// Binding 1, `input`: read-only storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 2, `output`: read-write storage of 4-byte elements, padded to a multiple of 4 bytes
// Binding 3, `parameters`: a uniform buffer of 32 bytes
//     at 0, u32: the number of elements in `input`
//     at 4, u32: the number of elements in `output`
//     at 8, u32: 0
//     at 12, u32: 0
//     at 16, u32: 0
//     at 20, u32: 0
// Binding 4, `reports`: read-write storage of 65680 zero bytes; after a panic the u32 at 16 is not zero

struct Parameters {
    uint input_len;
    uint output_len;
    uint first_workgroup_x;
    uint report_slot;
    uint first_workgroup_y;
    uint first_workgroup_z;
};

ByteAddressBuffer filter : register(t0);
ByteAddressBuffer input : register(t1);
RWByteAddressBuffer output : register(u2);
groupshared uint tile[67];
groupshared uint taps[4];
cbuffer parameters : register(b3) { Parameters parameters; }
RWByteAddressBuffer reports : register(u4);

uint ZeroValueuint() {
    return (uint)0;
}

[numthreads(64, 1, 1)]
void convolution(uint local_index : SV_GroupIndex, uint3 workgroup_id : SV_GroupID)
{
    uint zeroed = 0u;
    uint last_check = 0u;
    uint last_check_argument = 0u;
    bool healthy = true;
    uint last_check_argument_1 = 0u;

    uint input_len = parameters.input_len;
    uint output_len = parameters.output_len;
    uint first_workgroup_x = parameters.first_workgroup_x;
    uint _e32 = (workgroup_id.x + first_workgroup_x);
    uint report_slot = parameters.report_slot;
    uint first_workgroup_y = parameters.first_workgroup_y;
    uint first_workgroup_z = parameters.first_workgroup_z;
    while(true) {
        uint _e9 = zeroed;
        if ((64u <= _e9)) {
            break;
        }
        tile[(_e9 + local_index)] = ZeroValueuint();
        zeroed = (_e9 + 64u);
    }
    if ((local_index < 3u)) {
        tile[(64u + local_index)] = ZeroValueuint();
    }
    if ((local_index < 4u)) {
        taps[local_index] = ZeroValueuint();
    }
    GroupMemoryBarrierWithGroupSync();
    uint _e33 = (_e32 * 64u);
    uint _e40 = (local_index + _e33);
    if ((_e40 < input_len)) {
        uint _e43 = asuint(input.Load(_e40*4));
        tile[local_index] = _e43;
    }
    if ((1u < (((66u - local_index) >> 6u) + 1u))) {
        uint _e47 = (_e33 + (local_index + 64u));
        if ((_e47 < input_len)) {
            uint _e50 = asuint(input.Load(_e47*4));
            tile[(local_index + 64u)] = _e50;
        }
    }
    if ((local_index < 4u)) {
        uint _e55 = asuint(filter.Load(local_index*4));
        taps[local_index] = _e55;
    }
    GroupMemoryBarrierWithGroupSync();
    if (((_e40 + 4u) <= input_len)) {
        uint _e60 = tile[local_index];
        uint _e62 = taps[0];
        uint _e66 = tile[(local_index + 1u)];
        uint _e68 = taps[1];
        uint _e74 = tile[(local_index + 2u)];
        uint _e76 = taps[2];
        uint _e81 = tile[(local_index + 3u)];
        uint _e83 = taps[3];
        bool _e86 = (_e40 < output_len);
        last_check = 1u;
        last_check_argument = _e40;
        healthy = _e86;
        bool _e91 = healthy;
        if ((_e86 & _e91)) {
            output.Store(_e40*4, asuint(((((_e60 * _e62) + (_e66 * _e68)) + (_e74 * _e76)) + (_e81 * _e83))));
        }
    }
    bool _e94 = healthy;
    if (!(_e94)) {
        uint _e103; reports.InterlockedExchange(((report_slot * 32u) + 4u)*4, 1u, _e103);
        if ((_e103 == 0u)) {
            uint _e106 = last_check_argument;
            uint _e107 = last_check_argument_1;
            uint _e108 = last_check;
            uint _e111 = (((report_slot * 32u) + 4u) + 2u);
            { uint dummy = 0; reports.InterlockedExchange(_e111*4, _e108, dummy); }
            { uint dummy_1 = 0; reports.InterlockedExchange((_e111 + 4u)*4, local_index, dummy_1); }
            { uint dummy_2 = 0; reports.InterlockedExchange((_e111 + 1u)*4, _e32, dummy_2); }
            { uint dummy_3 = 0; reports.InterlockedExchange((_e111 + 2u)*4, (workgroup_id.y + first_workgroup_y), dummy_3); }
            { uint dummy_4 = 0; reports.InterlockedExchange((_e111 + 3u)*4, (workgroup_id.z + first_workgroup_z), dummy_4); }
            { uint dummy_5 = 0; reports.InterlockedExchange((_e111 + 5u)*4, _e106, dummy_5); }
            { uint dummy_6 = 0; reports.InterlockedExchange((_e111 + 6u)*4, _e107, dummy_6); }
            { uint dummy_7 = 0; reports.InterlockedExchange((_e111 + 7u)*4, output_len, dummy_7); }
        }
    }
    return;
}
