// Times a copy, CUB's device-wide algorithms on 2^26 elements, and some 64-bit arithmetic, for compare.py. Timing is as
// in speed/harness.rs.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_merge.cuh>
#include <cub/device/device_partition.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>
#include <random>
#include <string>
#include <vector>

constexpr int LEN = 1 << 26;
constexpr int SAMPLES = 15;

void require(cudaError_t status) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
        std::exit(1);
    }
}

template <class T> T *upload(const std::vector<T> &values) {
    T *memory;
    require(cudaMalloc(&memory, values.size() * sizeof(T)));
    require(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return memory;
}

// `call` takes scratch memory and its size, and only sets the size if the memory is null, as CUB's functions do.
template <class Call> void report(const char *name, Call call) {
    size_t bytes = 0;
    void *scratch = nullptr;
    require(call(scratch, bytes));
    require(cudaMalloc(&scratch, std::max<size_t>(bytes, 1)));
    cudaEvent_t start, end;
    require(cudaEventCreate(&start));
    require(cudaEventCreate(&end));
    auto sample = [&](int calls) {
        require(cudaEventRecord(start));
        for (int i = 0; i < calls; i++) require(call(scratch, bytes));
        require(cudaEventRecord(end));
        require(cudaEventSynchronize(end));
        float milliseconds;
        require(cudaEventElapsedTime(&milliseconds, start, end));
        return milliseconds / calls;
    };
    sample(1);
    const int calls = std::clamp(int(2.0f / sample(1)), 1, 20);
    for (int i = 0; i < SAMPLES / 2; i++) sample(calls);
    std::vector<float> times(SAMPLES);
    for (float &time : times) time = sample(calls);
    std::sort(times.begin(), times.end());
    std::printf("%s\t%f\n", name, times[SAMPLES / 2]);
    require(cudaFree(scratch));
}

// The median time of one call and the wait for it, by the host's clock.
template <class Call> void report_on_host(const char *name, Call call) {
    std::vector<double> times(1000);
    for (double &time : times) {
        const auto start = std::chrono::steady_clock::now();
        require(call());
        require(cudaDeviceSynchronize());
        time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    }
    std::sort(times.begin(), times.end());
    std::printf("%s\t%f\n", name, times[times.size() / 2]);
}

struct IsOdd {
    __device__ bool operator()(uint32_t value) const { return value % 2 == 1; }
};

enum class Operation { Remainder, RemainderByConstant, Root };

// The same as `repeat` in speed/wide.rs.
template <Operation operation> __global__ void repeat(const uint32_t *seeds, uint64_t *output) {
    const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    const uint32_t seed = seeds[at];
    const uint64_t divisor = uint64_t(seed) << 8 | 1;
    uint64_t x = divisor;
    double root = 0;
    for (int step = 0; step < 64; step++) {
        x = (x * 0x9E3779B97F4A7C15 + 1) % (operation == Operation::Remainder ? divisor : 1000000007);
        root = sqrt(root + seed);
    }
    output[at] = operation == Operation::Root ? __double_as_longlong(root) : x;
}

template <Operation operation> void report_repeated(const char *name, const uint32_t *seeds, void *output) {
    report(name, [&](void *, size_t &) {
        repeat<operation><<<LEN / 64 / 256, 256>>>(seeds, static_cast<uint64_t *>(output));
        return cudaGetLastError();
    });
}

#define REPORT(name, function, ...) \
    report(name, [&](void *scratch, size_t &bytes) { return function(scratch, bytes, __VA_ARGS__); })

// As in speed/ordering.rs, one random word in `mean` starts a run or a segment.
void report_runs(const std::vector<uint32_t> &random, uint32_t mean, const uint32_t *values, uint32_t *const outputs[3]) {
    std::vector<uint32_t> runs(LEN);
    for (int i = 1; i < LEN; i++) runs[i] = runs[i - 1] + (random[i] % mean == 0);
    uint32_t *keys = upload(runs);
    const std::string suffix = ", runs of " + std::to_string(mean);
    REPORT(("CUB unique" + suffix).c_str(), cub::DeviceSelect::Unique, keys, outputs[0], outputs[2], LEN);
    REPORT(("CUB reduce by key" + suffix).c_str(), cub::DeviceReduce::ReduceByKey, keys, outputs[0], values, outputs[1],
           outputs[2], cuda::std::plus<>{}, LEN);
    require(cudaFree(keys));
}

void report_segments(const std::vector<uint32_t> &random, uint32_t mean, const uint32_t *keys, uint32_t *output) {
    std::vector<int> starts{0};
    for (int i = 1; i < LEN; i++)
        if (random[i] % mean == 0) starts.push_back(i);
    starts.push_back(LEN);
    int *offsets = upload(starts);
    const std::string name = "CUB segmented sort, segments of " + std::to_string(mean);
    REPORT(name.c_str(), cub::DeviceSegmentedSort::SortKeys, keys, output, LEN, starts.size() - 1, offsets, offsets + 1);
    require(cudaFree(offsets));
}

void report_wide(const uint32_t *words, uint32_t *word_output) {
    std::vector<uint64_t> random(LEN);
    std::generate(random.begin(), random.end(), std::mt19937_64(1));
    const uint64_t *keys = upload(random), *values = upload(random);
    uint64_t *output = upload(random), *more_output = upload(random);
    const double *doubles = upload(std::vector<double>(LEN, 0.25));
    REPORT("CUB scan f64", cub::DeviceScan::InclusiveSum, doubles, reinterpret_cast<double *>(output), LEN);
    REPORT("CUB sort u64 keys", cub::DeviceRadixSort::SortKeys, keys, output, LEN);
    REPORT("CUB sort u64 keys, u32 values", cub::DeviceRadixSort::SortPairs, keys, output, words, word_output, LEN);
    REPORT("CUB sort u64 keys, u64 values", cub::DeviceRadixSort::SortPairs, keys, output, values, more_output, LEN);
}

int main() {
    std::vector<uint32_t> random(LEN), low_bytes(LEN);
    std::generate(random.begin(), random.end(), std::mt19937(1));
    std::transform(random.begin(), random.end(), low_bytes.begin(), [](uint32_t word) { return word % 256; });
    const uint32_t *words = upload(random), *values = upload(random), *small = upload(low_bytes);
    const uint32_t *equal = upload(std::vector<uint32_t>(LEN, 7));
    const float *floats = upload(std::vector<float>(low_bytes.begin(), low_bytes.end()));
    uint32_t *output = upload(random), *more_output = upload(random);
    float *float_output = reinterpret_cast<float *>(output);

    auto copy = [&] { return cudaMemcpyAsync(output, words, LEN * sizeof(uint32_t), cudaMemcpyDeviceToDevice); };
    report("CUDA copy", [&](void *, size_t &) { return copy(); });
    report_on_host("CUDA copy and wait", copy);
    REPORT("CUB scan u32", cub::DeviceScan::InclusiveSum, words, output, LEN);
    REPORT("CUB scan f32", cub::DeviceScan::InclusiveSum, floats, float_output, LEN);
    REPORT("CUB reduce u32", cub::DeviceReduce::Sum, words, output, LEN);
    REPORT("CUB reduce f32", cub::DeviceReduce::Sum, floats, float_output, LEN);
    REPORT("CUB select", cub::DeviceSelect::If, words, output, more_output, LEN, IsOdd{});
    REPORT("CUB histogram random", cub::DeviceHistogram::HistogramEven, words, output, 257, 0ll, 1ll << 32, LEN);
    REPORT("CUB histogram below 256", cub::DeviceHistogram::HistogramEven, small, output, 257, 0u, 256u, LEN);
    REPORT("CUB histogram equal", cub::DeviceHistogram::HistogramEven, equal, output, 257, 0ll, 1ll << 32, LEN);
    REPORT("CUB sort keys", cub::DeviceRadixSort::SortKeys, words, output, LEN);
    REPORT("CUB sort pairs", cub::DeviceRadixSort::SortPairs, words, output, values, more_output, LEN);
    REPORT("CUB scan in place", cub::DeviceScan::InclusiveSum, output, output, LEN);
    REPORT("CUB partition", cub::DevicePartition::If, words, output, more_output, LEN, IsOdd{});
    report_wide(words, output);
    uint32_t *const outputs[] = {output, more_output, upload(std::vector<uint32_t>(1))};
    for (uint32_t mean : {4, 1000}) report_runs(random, mean, values, outputs);
    std::generate(low_bytes.begin(), low_bytes.end(), std::mt19937(2));
    for (uint32_t mean : {16, 1000, 100000}) report_segments(low_bytes, mean, words, output);

    // Two sorted halves.
    size_t bytes = 0;
    void *scratch = nullptr;
    require(cub::DeviceRadixSort::SortKeys(scratch, bytes, words, more_output, LEN / 2));
    require(cudaMalloc(&scratch, bytes));
    for (int start : {0, LEN / 2})
        require(cub::DeviceRadixSort::SortKeys(scratch, bytes, words + start, more_output + start, LEN / 2));
    REPORT("CUB merge", cub::DeviceMerge::MergeKeys, more_output, LEN / 2, more_output + LEN / 2, LEN / 2, output);

    report_repeated<Operation::Remainder>("CUDA u64 remainder", words, output);
    report_repeated<Operation::RemainderByConstant>("CUDA u64 remainder by a constant", words, output);
    report_repeated<Operation::Root>("CUDA f64 root", words, output);
}
