// The scene, tree, random numbers and paths of speed/tracer, as a CUDA programmer would write them, for compare.py.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>
#define HD __host__ __device__ inline
using u32 = uint32_t;
using u64 = uint64_t;

struct V {
    float x, y, z;
};

HD V operator+(V a, V b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }

HD V operator-(V a, V b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }

HD V operator*(V a, V b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }

HD V operator*(V a, float s) { return {a.x * s, a.y * s, a.z * s}; }

HD V splat(float s) { return {s, s, s}; }

HD float dot(V a, V b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

HD V cross(V a, V b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }

HD V unit(V a) { return a * (1.f / sqrtf(dot(a, a))); }

HD V vmin(V a, V b) { return {fminf(a.x, b.x), fminf(a.y, b.y), fminf(a.z, b.z)}; }

HD V vmax(V a, V b) { return {fmaxf(a.x, b.x), fmaxf(a.y, b.y), fmaxf(a.z, b.z)}; }

HD V reflect(V d, V n) { return d - n * (2.f * dot(d, n)); }

struct Q {
    V v;
    float w;
};

HD Q axis_angle(V a, float t) { return {a * sinf(t * .5f), cosf(t * .5f)}; }

HD Q operator*(Q a, Q b) { return {b.v * a.w + a.v * b.w + cross(a.v, b.v), a.w * b.w - dot(a.v, b.v)}; }

HD V operator*(Q q, V p) {
    V t = cross(q.v, p) * 2.f;
    return p + t * q.w + cross(q.v, t);
}

struct Pcg {
    u64 state, inc;

    HD Pcg(u64 seed, u64 stream) : state(0), inc(stream << 1 | 1) {
        next();
        state += seed;
        next();
    }

    HD u32 next() {
        u64 o = state;
        state = o * 6364136223846793005ull + inc;
        u32 x = ((o >> 18) ^ o) >> 27, r = o >> 59;
        return x >> r | x << (-r & 31);
    }

    HD float f() { return (next() >> 8) / 16777216.f; }
};

#define TAU 6.283185307f
#define LEAF 0x80000000u

HD V unit_vector(Pcg &g) {
    float z = 1.f - 2.f * g.f(), r = sqrtf(fmaxf(1.f - z * z, 0.f)), a = TAU * g.f();
    return {r * cosf(a), r * sinf(a), z};
}

HD V hemisphere(V n, Pcg &g) {
    float sign = copysignf(1.f, n.z), a = -1.f / (sign + n.z), b = n.x * n.y * a, u = g.f(), angle = TAU * g.f();
    V t{1.f + sign * n.x * n.x * a, sign * b, -sign * n.x}, s{b, sign + n.y * n.y * a, -n.y};
    return (t * cosf(angle) + s * sinf(angle)) * sqrtf(u) + n * sqrtf(1.f - u);
}

struct Box {
    V lo, hi;
};

HD Box join(Box a, Box b) { return {vmin(a.lo, b.lo), vmax(a.hi, b.hi)}; }

struct alignas(16) Node {
    Box box[2];
    u32 child[2], pad[2];
};

struct alignas(16) Prim {
    V a;
    u32 kind;
    V b;
    u32 material;
    V c;
    u32 pad;
};

struct Material {
    V colour;
    u32 kind;
    float value;
};

struct Scene {
    const Node *nodes;
    const Prim *prims;
    const Material *materials;
};

struct Camera {
    V position;
    Q rotation;
    u32 w, h;
};

HD bool hit_box(Box b, V o, V inv, float t_max, float &t) {
    V p = (b.lo - o) * inv, q = (b.hi - o) * inv, l = vmin(p, q), h = vmax(p, q);
    t = fmaxf(fmaxf(fmaxf(l.x, l.y), l.z), 0.f);
    return t <= fminf(fminf(fminf(h.x, h.y), h.z), t_max);
}

HD bool hit_prim(Prim p, V o, V d, float t_max, float &t) {
    V s = o - p.a;
    if (p.kind == 0) {
        float b = dot(s, d), disc = b * b - dot(s, s) + p.b.x * p.b.x;
        if (disc < 0.f) return false;
        float root = sqrtf(disc);
        t = -b - root > 1e-3f ? -b - root : -b + root;
    } else {
        V e1 = p.b - p.a, e2 = p.c - p.a, h = cross(d, e2), q = cross(s, e1);
        float inv = 1.f / dot(e1, h), u = dot(s, h) * inv, v = dot(d, q) * inv;
        if (!(u >= 0.f && v >= 0.f && u + v <= 1.f)) return false;
        t = dot(e2, q) * inv;
    }
    return t >= 1e-3f && t < t_max;
}

HD int closest(Scene s, V o, V d, bool any, float &t_max) {
    V inv{1.f / d.x, 1.f / d.y, 1.f / d.z};
    u32 stack[64], at = 0;
    int top = 0, best = -1;
    t_max = 1e30f;
    for (;;) {
        if (at & LEAF) {
            float t;
            if (hit_prim(s.prims[at & ~LEAF], o, d, t_max, t)) {
                t_max = t;
                best = at & ~LEAF;
                if (any) break;
            }
        } else {
            Node n = s.nodes[at];
            float a, b;
            bool l = hit_box(n.box[0], o, inv, t_max, a), r = hit_box(n.box[1], o, inv, t_max, b);
            if (l && r) {
                at = a <= b ? n.child[0] : n.child[1];
                stack[top++] = a <= b ? n.child[1] : n.child[0];
                continue;
            }
            if (l) {
                at = n.child[0];
                continue;
            }
            if (r) {
                at = n.child[1];
                continue;
            }
        }
        if (top == 0) break;
        at = stack[--top];
    }
    return best;
}

HD V radiance(Scene s, V o, V d, Pcg &g) {
    const V sun{.48f, .8f, .36f};
    V sum = splat(0), weight = splat(1);
    for (int bounce = 0; bounce < 8; bounce++) {
        float t;
        int i = closest(s, o, d, false, t);
        if (i < 0) {
            float k = fmaxf(d.y, 0.f);
            return sum + weight * (splat(.5f) * (1.f - k) + V{.2f, .3f, .6f} * k);
        }
        Prim p = s.prims[i];
        o = o + d * t;
        V n = unit(p.kind == 0 ? o - p.a : cross(p.b - p.a, p.c - p.a));
        bool front = dot(n, d) < 0.f;
        if (!front) n = n * -1.f;
        Material m = s.materials[p.material];
        if (m.kind == 0) {
            if (dot(n, sun) > 0.f && closest(s, o, sun, true, t) < 0) sum = sum + weight * m.colour * dot(n, sun) * .6f;
            d = hemisphere(n, g);
        } else if (m.kind == 1) {
            d = unit(reflect(d, n) + unit_vector(g) * m.value);
            if (!(dot(d, n) > 0.f)) break;
        } else if (m.kind == 2) {
            float eta = front ? 1.f / m.value : m.value, c = dot(d, n), k = 1.f - eta * eta * (1.f - c * c),
                  r0 = (1.f - eta) / (1.f + eta), e = 1.f + c;
            r0 *= r0;
            d = k < 0.f || g.f() < r0 + (1.f - r0) * e * e * e * e * e ? reflect(d, n)
                                                                       : d * eta - n * (eta * c + sqrtf(k));
        } else
            return sum + weight * m.colour;
        weight = weight * m.colour;
    }
    return sum;
}

HD V pixel(Scene s, Camera c, u32 x, u32 y, u32 frame, u32 samples) {
    Pcg g(frame, y * c.w + x);
    V sum = splat(0);
    float w = c.w, h = c.h;
    for (u32 i = 0; i < samples; i++) {
        float u = (x + g.f() - w / 2) / h, v = (h / 2 - y - g.f()) / h;
        sum = sum + radiance(s, c.position, unit(c.rotation * V{u, v, -1.f}), g);
    }
    return sum * (1.f / samples);
}

__global__ void render(Scene s, Camera c, u32 frame, u32 samples, V *image) {
    u32 x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    if (x < c.w && y < c.h) image[y * c.w + x] = pixel(s, c, x, y, frame, samples);
}

void ok(cudaError_t e) {
    if (e) {
        fprintf(stderr, "%s\n", cudaGetErrorString(e));
        exit(1);
    }
}

template <class T> T *upload(std::vector<T> &v) {
    T *p;
    ok(cudaMalloc(&p, v.size() * sizeof(T)));
    ok(cudaMemcpy(p, v.data(), v.size() * sizeof(T), cudaMemcpyHostToDevice));
    return p;
}

Box bounds(Prim p) {
    return p.kind == 0 ? Box{p.a - p.b, p.a + p.b} : Box{vmin(p.a, vmin(p.b, p.c)), vmax(p.a, vmax(p.b, p.c))};
}

std::vector<Prim> sorted;
std::vector<u64> codes;
std::vector<Node> nodes;

Box build(int at, int first, int last) {
    auto delta = [&](int j) {
        return codes[first] == codes[j] ? 64 + __builtin_clz(first ^ j) : __builtin_clzll(codes[first] ^ codes[j]);
    };
    int split = first;
    while (delta(split + 1) > delta(last)) split++;
    Node n{};
    n.child[0] = split | (split == first ? LEAF : 0);
    n.child[1] = (split + 1) | (split + 1 == last ? LEAF : 0);
    n.box[0] = split == first ? bounds(sorted[first]) : build(split, first, split);
    n.box[1] = split + 1 == last ? bounds(sorted[last]) : build(split + 1, split + 1, last);
    nodes[at] = n;
    return join(n.box[0], n.box[1]);
}

int main() {
    const u32 side = 512, w = 1920, h = 1080;
    auto ground = [&](u32 i, u32 j) {
        float x = (float)i / side * 40.f - 20.f, z = (float)j / side * 40.f - 20.f;
        return V{x, .5f * sinf(x) * cosf(z), z};
    };
    std::vector<Prim> prims;
    for (u32 j = 0; j < side; j++)
        for (u32 i = 0; i < side; i++) {
            prims.push_back({ground(i, j), 1, ground(i, j + 1), 0, ground(i + 1, j), 0});
            prims.push_back({ground(i + 1, j), 1, ground(i, j + 1), 0, ground(i + 1, j + 1), 0});
        }
    Pcg g(7, 7);
    for (u32 k = 0; k < 2000; k++) {
        float x = g.f() * 36.f - 18.f, y = .8f + g.f() * 2.f, z = g.f() * 36.f - 18.f;
        V c{x, y, z};
        Q q = axis_angle(unit_vector(g), k);
        prims.push_back(k % 3 == 0 ? Prim{c + q * V{1, 0, 0} * .6f, 1, c + q * V{0, 1, 0} * .6f, 1 + k % 4,
                                          c + q * V{0, 0, 1} * .6f, 0}
                                   : Prim{c, 0, splat(.3f), 1 + k % 4, splat(0), 0});
    }
    std::vector<Material> materials{{splat(.6f), 0, 0},
                                    {{.8f, .2f, .2f}, 0, 0},
                                    {{.9f, .8f, .5f}, 1, .1f},
                                    {splat(1), 2, 1.5f},
                                    {{1, 2, 1.5f}, 3, 0}};
    Box world = bounds(prims[0]);
    for (Prim p : prims) world = join(world, bounds(p));
    std::vector<std::pair<u64, u32>> keyed;
    for (Prim p : prims) {
        Box b = bounds(p);
        V c = (b.lo + b.hi) * .5f - world.lo, e = world.hi - world.lo;
        u64 code = 0;
        int axis = 2;
        for (float f : {c.x / e.x, c.y / e.y, c.z / e.z}) {
            u64 v = fminf(fmaxf(f * 2097152.f, 0.f), 2097151.f);
            for (int bit = 0; bit < 21; bit++) code |= (v >> bit & 1) << (3 * bit + axis);
            axis--;
        }
        keyed.push_back({code, (u32)keyed.size()});
    }
    std::sort(keyed.begin(), keyed.end());
    for (auto &k : keyed) {
        codes.push_back(k.first);
        sorted.push_back(prims[k.second]);
    }
    nodes.resize(sorted.size() - 1);
    build(0, 0, sorted.size() - 1);
    Camera camera{{5, 8, 18}, axis_angle({0, 1, 0}, .3f) * axis_angle({1, 0, 0}, -.45f), w, h};
    std::vector<V> image(w * h);
    Scene scene{upload(nodes), upload(sorted), upload(materials)};
    V *out = upload(image);
    auto frame = [&] {
        ok(cudaDeviceSynchronize());
        auto start = std::chrono::steady_clock::now();
        render<<<dim3((w + 7) / 8, (h + 7) / 8), dim3(8, 8)>>>(scene, camera, 0, 4, out);
        ok(cudaGetLastError());
        ok(cudaDeviceSynchronize());
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    };
    frame();
    std::vector<double> warm;
    for (int i = 0; i < 11; i++) warm.push_back(frame());
    std::sort(warm.begin(), warm.end());
    printf("CUDA path tracer\t%f\n", warm[5]);
    ok(cudaMemcpy(image.data(), out, image.size() * sizeof(V), cudaMemcpyDeviceToHost));
    double sum = 0;
    for (V p : image) sum += (double)p.x + p.y + p.z;
    fprintf(stderr, "The mean of the CUDA tracer's picture is %.5f\n", sum / image.size() / 3);
}
