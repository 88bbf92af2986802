// What the compiler lowers itself, in `src/lower/intrinsics.rs`. `kernel_ir` gives each operation's exact meaning.

// Control

// A counted loop: `body(0)` to `body(count - 1)`. It unrolls when `count` is a small constant, and panics rather than
// run 2^32 iterations.
fn counted_loop<F: FnMut(usize)>(count: usize, body: F);
// A fact for range analysis. It must hold even after a panic, because a GPU runs on.
fn assume(fact: bool);
// Evaluates both sides, so it makes no branch.
fn select<T>(condition: bool, accept: T, reject: T) -> T;
// Refuses the kernel, at the user's call, if this is reached outside a branch on a constant.
fn compile_error<T>(message: &str) -> T;
// Whether calling `probe`, which this does not do, could change or print anything. The result is a constant.
fn has_effects<F: FnMut() -> bool>(probe: F) -> bool;
// Makes the executor report an overflow here if asked to look for them.
fn report_overflow(overflowed: bool);
fn debug_assertions() -> bool;
// A constant: whether the kernel has `#[kernel(fast_math)]`.
fn fast_math() -> bool;

// Types

// A copy, whether or not `T` is `Copy`.
fn read<T>(place: &T) -> T;
// The same value, as a type that the compiler holds in the same way: a `u32` as a `char`, a `u128` as its two halves,
// a reference as a mutable one,
// or one to an atomic float as one to its bits.
fn relabel<T, U>(value: T) -> U;
fn zeroed<T>() -> T;
fn size_of_type<T>() -> usize;
fn align_of_type<T>() -> usize;
// Between scalars of one size.
fn bitcast<T, U>(value: T) -> U;
// The same bytes as another type. Both must be made of numbers, with no padding.
fn reinterpret<T, U>(value: T) -> U;
fn is_copy<T>() -> bool;
fn is_zero_sized<T>() -> bool;
// Whether cloning a `T` is certain to run none of the user's code.
fn clones_by_copy<T>() -> bool;
// Whether two values are certain to be indistinguishable.
fn have_same_bits<T>(left: &T, right: &T) -> bool;

// What `#[derive]` writes for each method, or what `core` has for a tuple

fn structural_clone<T>(value: &T) -> T;
fn structural_default<T>() -> T;
fn structural_eq<T>(left: &T, right: &T) -> bool;
fn structural_ne<T>(left: &T, right: &T) -> bool;
fn structural_lt<T>(left: &T, right: &T) -> bool;
fn structural_le<T>(left: &T, right: &T) -> bool;
fn structural_gt<T>(left: &T, right: &T) -> bool;
fn structural_ge<T>(left: &T, right: &T) -> bool;
// Each gives -1, 0 or 1, and 2 where `partial_cmp` gives `None`.
fn structural_partial_cmp<T>(left: &T, right: &T) -> i32;
fn structural_cmp<T>(left: &T, right: &T) -> i32;

// Slices

fn slice_len<T>(slice: &[T]) -> usize;
// Unchecked: the caller has made sure, in a way that holds after a panic too.
fn slice_element<T>(slice: &[T], index: usize) -> &mut T;
fn slice_part<T>(slice: &[T], start: usize, len: usize) -> &mut [T];
// Panics unless `start <= end <= len`.
fn slice_range<T>(slice: &[T], start: usize, end: usize) -> &mut [T];
// For `get_unchecked`: only the executor checks.
fn slice_element_trusted<T>(slice: &[T], index: usize) -> &mut T;
fn slice_range_trusted<T>(slice: &[T], start: usize, end: usize) -> &mut [T];
// The same memory as `len` elements of another type, such as `[T; 4]`. Unchecked.
fn slice_cast<T, U>(slice: &[T], len: usize) -> &mut [U];
// `[element(0), .., element(N - 1)]`, with each call inlined apart.
fn array_from_fn<T, const N: usize, F: FnMut(usize) -> T>(element: F) -> [T; N];

// Arithmetic

fn raw_min<T>(a: T, b: T) -> T;
fn raw_max<T>(a: T, b: T) -> T;
// With no check: a zero divisor gives `a`, and 0 for the remainder.
fn raw_divide<T>(a: T, b: T) -> T;
fn raw_remainder<T>(a: T, b: T) -> T;
fn raw_mul_add<T>(a: T, b: T, c: T) -> T;
// A float to an integer. Unspecified for NaN and out of range.
fn raw_convert<T, U>(float: T) -> U;
fn raw_half_to_float(bits: u32) -> f32;
fn raw_float_to_half(x: f32) -> u32;
fn raw_widen_f16(bits: u32) -> f32;
fn raw_narrow_to_f16(x: f32) -> u32;
fn raw_narrow_to_bf16(x: f32) -> u32;
fn raw_count_ones(x: u32) -> u32;
fn raw_leading_zeros(x: u32) -> u32;
fn raw_trailing_zeros(x: u32) -> u32;
fn raw_reverse_bits(x: u32) -> u32;
fn raw_dot_u8(a: u32, b: u32) -> u32;
fn raw_dot_i8(a: i32, b: i32) -> i32;
fn raw_abs<T>(x: T) -> T;
fn raw_floor<T>(x: T) -> T;
fn raw_ceil<T>(x: T) -> T;
fn raw_trunc<T>(x: T) -> T;
fn raw_round_ties_even<T>(x: T) -> T;
fn raw_sqrt<T>(x: T) -> T;
// The rest are the device's own approximations.
fn raw_fast_divide(a: f32, b: f32) -> f32;
fn raw_fast_sqrt(x: f32) -> f32;
fn raw_inverse_sqrt(x: f32) -> f32;
fn raw_exp(x: f32) -> f32;
fn raw_exp2(x: f32) -> f32;
fn raw_ln(x: f32) -> f32;
fn raw_log2(x: f32) -> f32;
fn raw_sin(x: f32) -> f32;
fn raw_cos(x: f32) -> f32;
fn raw_tan(x: f32) -> f32;
fn raw_pow(base: f32, exponent: f32) -> f32;

// The launch. `axis` is a constant.

fn builtin_global_id(axis: u32) -> usize;
fn builtin_local_index() -> usize;
fn builtin_local_id(axis: u32) -> usize;
fn builtin_workgroup_id(axis: u32) -> usize;
fn builtin_workgroup_count(axis: u32) -> usize;
fn builtin_workgroup_size(axis: u32) -> usize;
fn builtin_subgroup_size() -> usize;
fn builtin_subgroup_lane() -> usize;
fn builtin_subgroup_id() -> usize;
fn builtin_subgroup_count() -> usize;
fn builtin_has_subgroups() -> bool;

// The workgroup

#[rust(crate::shared, bare)]
fn shared<T>() -> &mut T;
#[rust(crate::barrier, bare)]
fn barrier();
// A barrier that gives every invocation the value of invocation 0. `T` is any plain data.
#[rust(crate::workgroup_broadcast, bare)]
fn workgroup_broadcast<T>(value: T) -> T;

// Atomics, on the only field of a struct whose name starts with `Atomic`. Each gives the old value.

// Refuses the kernel unless `variant` is the constant 0, which is `Relaxed`.
fn require_relaxed(variant: u32);
fn atomic_load<T>(cell: &T) -> T;
fn atomic_store<T>(cell: &T, value: T);
fn atomic_swap<T>(cell: &T, value: T) -> T;
fn atomic_add<T>(cell: &T, value: T) -> T;
fn atomic_subtract<T>(cell: &T, value: T) -> T;
fn atomic_and<T>(cell: &T, value: T) -> T;
fn atomic_or<T>(cell: &T, value: T) -> T;
fn atomic_xor<T>(cell: &T, value: T) -> T;
fn atomic_min<T>(cell: &T, value: T) -> T;
fn atomic_max<T>(cell: &T, value: T) -> T;
fn atomic_compare_exchange<T>(cell: &T, expected: T, value: T) -> T;

// Subgroups. Reductions and scans take a number of 32 or 64 bits (`and` and `or` a `bool` too); the rest take any plain data.

fn lanes_add<T>(value: T) -> T;
fn lanes_multiply<T>(value: T) -> T;
fn lanes_min<T>(value: T) -> T;
fn lanes_max<T>(value: T) -> T;
fn lanes_and<T>(value: T) -> T;
fn lanes_or<T>(value: T) -> T;
fn lanes_xor<T>(value: T) -> T;
fn lanes_inclusive_add<T>(value: T) -> T;
fn lanes_exclusive_add<T>(value: T) -> T;
fn lanes_inclusive_multiply<T>(value: T) -> T;
fn lanes_exclusive_multiply<T>(value: T) -> T;
fn lanes_ballot(vote: bool) -> [u32; 4];
fn lanes_first<T>(value: T) -> T;
fn lanes_shuffle<T>(value: T, lane: usize) -> T;
fn lanes_shuffle_up<T>(value: T, distance: usize) -> T;
fn lanes_shuffle_down<T>(value: T, distance: usize) -> T;
fn lanes_shuffle_xor<T>(value: T, mask: usize) -> T;

// Cooperative matrices

// `T` is `f16` or `f32`. `ROLE` is 0, 1 or 2, for A, B or C in `A · B + C`.
struct RawMatrix<T, const ROLE: usize, const ROWS: usize, const COLUMNS: usize>;
fn matrix_zero<M>() -> M;
// Unchecked: `slice` holds the whole tile, or came from a `slice_range` that failed. `row_major` is a constant.
fn matrix_load<M, T>(slice: &[T], stride: usize, row_major: bool) -> M;
fn matrix_store<M, T>(matrix: M, slice: &[T], stride: usize, row_major: bool);
fn matrix_mul_add<A, B, C>(a: A, b: B, c: C) -> C;

// Tiles, in `src/lower/tiles.rs`. Most pass the tiles, pointers and scalars in their arguments, in order, to the `TileOp`
// of their name.

// No columns stand for one value in each row.
struct RawTile<T, const ROWS: usize, const COLUMNS: usize>;
// A tile whose slots must all be written, once, before it is used.
fn tile_new<T, const ROWS: usize, const COLUMNS: usize>() -> RawTile<T, ROWS, COLUMNS>;
fn tile_slot<T, const ROWS: usize, const COLUMNS: usize>(tile: RawTile<T, ROWS, COLUMNS>, slot: usize) -> &mut T;
fn tile_fill<M, T>(tile: M, value: T);
fn tile_exchange<M>(to: M, from: M, bit: u32);
fn tile_load<M, T, W>(tile: M, cells: &[T], window: W);
fn tile_store<M, T, W>(cells: &[T], tile: M, window: W);
fn tile_product<M, A, B>(sums: &mut M, left: A, right: B);
// A pointer to the memory of a new panel, and to one of its stages.
fn tile_panel<T, const ROWS: usize, const COLUMNS: usize>() -> &T;
fn tile_stage<T>(panel: &T, stage: u32) -> &T;
fn tile_begin<P>(panels: P, steps: u32) -> (u32, u32);
fn tile_copy_window<T, W>(panel: &T, cells: &[T], window: W);
fn tile_copy_run<T>(panel: &T, run: &[T], turn: u32, is_inside: bool);
fn tile_commit<P>(panels: P);
fn tile_acquire<P>(panels: P);
fn tile_await<P>(panels: P);
fn tile_release<P>(panels: P);
fn tile_end<P>(panels: P);
// A constant.
fn tile_is_in_loop() -> bool;

// Textures. Each passes its arguments, in order, to an `Op::Texture`.

fn texture_load<T>(number: u32, x: usize, y: usize, level: usize) -> [T; 4];
fn texture_sample(number: u32, u: f32, v: f32, level: f32) -> [f32; 4];
fn texture_store<T>(number: u32, x: usize, y: usize, red: T, green: T, blue: T, alpha: T);
fn texture_load_3d<T>(number: u32, x: usize, y: usize, z: usize, level: usize) -> [T; 4];
fn texture_sample_3d(number: u32, u: f32, v: f32, w: f32, level: f32) -> [f32; 4];
fn texture_store_3d<T>(number: u32, x: usize, y: usize, z: usize, red: T, green: T, blue: T, alpha: T);
