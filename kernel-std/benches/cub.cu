// Times a copy, CUB's device-wide algorithms on 2^26 elements, and some 64-bit arithmetic, for compare.py. Timing is as
// in speed/harness.rs.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <random>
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
    report_repeated<Operation::Remainder>("CUDA u64 remainder", words, output);
    report_repeated<Operation::RemainderByConstant>("CUDA u64 remainder by a constant", words, output);
    report_repeated<Operation::Root>("CUDA f64 root", words, output);
}
