// Kernel `resample` in HLSL, with the entry point `resample`.
// A workgroup is [1, 1, 1] invocations and has shared arrays of [] bytes.
// Binding 0, `from`: Texture { sample_type: Float { filterable: true }, view_dimension: D2, multisampled: false }
// Binding 1, `from_sampler`: Sampler(Filtering)
// Binding 2, `to`: StorageTexture { access: WriteOnly, format: Rgba8Unorm, view_dimension: D2 }
// Binding 3, `parameters`: a uniform buffer of 32 bytes
//     at 0, u32: 0
//     at 4, u32: 1
//     at 8, u32: `to.width`
//     at 12, u32: `to.height`
//     at 16, u32: 0
//     at 20, u32: 0
//     at 24, u32: 0
//     at 28, u32: 0
// Binding 4, `reports`: read-write storage of 65680 zero bytes; after a panic the u32 at 16 is not zero

struct Parameters {
    uint from_number;
    uint to_number;
    uint to_width;
    uint to_height;
    uint report_slot;
    uint first_workgroup_x;
    uint first_workgroup_y;
    uint first_workgroup_z;
};

cbuffer parameters : register(b3) { Parameters parameters; }
Texture2D<float4> from : register(t0);
SamplerState from_sampler : register(s1);
RWTexture2D<unorm float4> to : register(u2);
RWByteAddressBuffer reports : register(u4);

[numthreads(1, 1, 1)]
void resample(uint local_index : SV_GroupIndex, uint3 workgroup_id : SV_GroupID)
{
    uint last_check = 0u;
    bool healthy = true;
    uint last_check_argument = 0u;
    uint last_check_argument_1 = 0u;

    uint from_number = parameters.from_number;
    uint to_number = parameters.to_number;
    uint to_width = parameters.to_width;
    uint to_height = parameters.to_height;
    uint report_slot = parameters.report_slot;
    uint first_workgroup_x = parameters.first_workgroup_x;
    uint first_workgroup_y = parameters.first_workgroup_y;
    uint first_workgroup_z = parameters.first_workgroup_z;
    float4 _e12 = from.Load(int3(uint2(0u, 0u), int(0u)));
    float4 _e20 = from.SampleLevel(from_sampler, float2(0.5, 0.5), _e12.x);
    if (((0u < to_width) & (0u < to_height))) {
    } else {
        last_check = 1u;
        healthy = false;
    }
    bool _e36 = healthy;
    if (_e36) {
        to[uint2(0u, 0u)] = float4(_e20.x, _e20.y, _e20.z, _e20.w);
    }
    bool _e37 = healthy;
    if (!(_e37)) {
        uint _e47; reports.InterlockedExchange(((report_slot * 32u) + 4u)*4, 1u, _e47);
        if ((_e47 == 0u)) {
            uint _e51 = last_check_argument;
            uint _e52 = last_check_argument_1;
            uint _e53 = last_check;
            uint _e57 = (((report_slot * 32u) + 4u) + 2u);
            { uint dummy = 0; reports.InterlockedExchange(_e57*4, _e53, dummy); }
            { uint dummy_1 = 0; reports.InterlockedExchange((_e57 + 4u)*4, local_index, dummy_1); }
            { uint dummy_2 = 0; reports.InterlockedExchange((_e57 + 1u)*4, (workgroup_id.x + first_workgroup_x), dummy_2); }
            { uint dummy_3 = 0; reports.InterlockedExchange((_e57 + 2u)*4, (workgroup_id.y + first_workgroup_y), dummy_3); }
            { uint dummy_4 = 0; reports.InterlockedExchange((_e57 + 3u)*4, (workgroup_id.z + first_workgroup_z), dummy_4); }
            { uint dummy_5 = 0; reports.InterlockedExchange((_e57 + 5u)*4, _e51, dummy_5); }
            { uint dummy_6 = 0; reports.InterlockedExchange((_e57 + 6u)*4, _e52, dummy_6); }
            { uint dummy_7 = 0; reports.InterlockedExchange((_e57 + 7u)*4, to_width, dummy_7); }
            { uint dummy_8 = 0; reports.InterlockedExchange((_e57 + 8u)*4, to_height, dummy_8); }
        }
    }
    return;
}
