//! Matrices on the host, and the seeded ways in which they are laid out on a device.

use crate::setups::{assert_same, seed};
use fastrand::Rng;
use kernel_core::prelude::*;
use kernel_core::{CpuOptions, wgpu};
use kernel_std::Matrix;
use kernel_std::plans::{Method, PRODUCTS, Plan};

/// Runs `test` on each device, with the same random numbers.
pub fn on_each(devices: Vec<Device>, test: impl Fn(&Device, &mut Rng)) {
    for device in devices {
        println!("on {}, subgroups {:?}", device.info(), device.info().subgroup_sizes);
        test(&device, &mut Rng::with_seed(seed()));
        device.sync().unwrap();
    }
}

/// An executor with WebGPU's default limits and no features, which also reports overflow.
pub fn least_device() -> Device {
    let options = CpuOptions::default().limits(wgpu::Limits::default()).features(wgpu::Features::empty());
    Device::cpu_with(options.overflow_checks(true)).unwrap()
}

/// How many seeded cases to run: `usual`, times `KERNEL_TEST_EFFORT` if that is set.
pub fn cases(usual: usize) -> usize {
    usual
        * std::env::var("KERNEL_TEST_EFFORT").map_or(1, |times| times.parse().expect("KERNEL_TEST_EFFORT is a number"))
}

/// A batch of matrices.
#[derive(Clone)]
pub struct Host<T> {
    /// Batches, rows and columns.
    pub size: [usize; 3],
    pub values: Vec<T>,
}

impl<T: Copy> Host<T> {
    pub fn from_fn(size: [usize; 3], element: impl FnMut([usize; 3]) -> T) -> Self {
        Self { size, values: positions(size).map(element).collect() }
    }

    /// A single matrix stands for every one of a batch.
    pub fn at(&self, [batch, row, column]: [usize; 3]) -> T {
        self.values[(batch % self.size[0] * self.size[1] + row) * self.size[2] + column]
    }
}

fn positions([batches, rows, columns]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..batches * rows * columns).map(move |n| [n / columns / rows, n / columns % rows, n % columns])
}

/// How matrices lie in a buffer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placing {
    pub offset: usize,
    /// After each row, and after each matrix.
    pub gap: usize,
    /// Whether strides are then rounded up to multiples of 8.
    pub aligned: bool,
    pub transposed: bool,
}

impl Placing {
    pub const DENSE: Self = Self { offset: 0, gap: 0, aligned: false, transposed: false };
    pub const ALIGNED: Self = Self { offset: 8, gap: 1, aligned: true, transposed: false };
    pub const ASKEW: Self = Self { offset: 1, gap: 3, aligned: false, transposed: false };

    pub fn random(random: &mut Rng) -> Self {
        let askew = Self { offset: random.usize(..8), gap: random.usize(..4), ..Self::ASKEW };
        [Self::DENSE, Self::ALIGNED, askew][random.usize(..3)]
    }

    pub fn transposed(self, transposed: bool) -> Self {
        Self { transposed, ..self }
    }

    /// The stored rows and columns, and the two strides.
    fn measure(self, [_, rows, columns]: [usize; 3]) -> [usize; 4] {
        let (rows, columns) = if self.transposed { (columns, rows) } else { (rows, columns) };
        let padded = |len: usize| (len + self.gap).next_multiple_of(if self.aligned { 8 } else { 1 });
        [rows, columns, padded(columns), padded(rows * padded(columns))]
    }

    /// Every byte outside the matrices is 0xff, which makes a float NaN.
    fn spread<T: Pod>(self, host: &Host<T>) -> Vec<T> {
        let [_, _, stride, batch_stride] = self.measure(host.size);
        let mut all = vec![T::zeroed(); self.offset + host.size[0] * batch_stride + self.gap];
        bytemuck::cast_slice_mut::<T, u8>(&mut all).fill(0xff);
        for ([batch, row, column], &value) in positions(host.size).zip(&host.values) {
            let (row, column) = if self.transposed { (column, row) } else { (row, column) };
            all[self.offset + batch * batch_stride + row * stride + column] = value;
        }
        all
    }

    pub fn upload<T: Pod>(self, device: &Device, host: &Host<T>) -> Placed<T> {
        Placed { buffer: device.upload(&self.spread(host)).unwrap(), placing: self, size: host.size }
    }

    /// An output whose elements are as unreadable as what is around them.
    pub fn blank<T: Pod>(self, device: &Device, size: [usize; 3]) -> Placed<T> {
        let blank = bytemuck::pod_read_unaligned(&vec![0xff; size_of::<T>()]);
        self.upload(device, &Host::from_fn(size, |_| blank))
    }

    fn describe<S>(self, data: S, size: [usize; 3]) -> Matrix<S> {
        let [rows, columns, stride, batch_stride] = self.measure(size);
        let matrix = Matrix::new(data, rows, columns).stride(stride).batch(size[0]).batch_stride(batch_stride);
        if self.transposed { matrix.transposed() } else { matrix }
    }
}

pub struct Placed<T> {
    pub buffer: Buffer<T>,
    placing: Placing,
    size: [usize; 3],
}

impl<T: Pod> Placed<T> {
    pub fn matrix(&self) -> Matrix<View<'_, T>> {
        self.placing.describe(self.buffer.slice(self.placing.offset..), self.size)
    }

    pub fn matrix_mut(&mut self) -> Matrix<ViewMut<'_, T>> {
        self.placing.describe(self.buffer.slice_mut(self.placing.offset..), self.size)
    }

    /// The one row of a dense or askew placing.
    pub fn row(&self) -> View<'_, T> {
        self.buffer.slice(self.placing.offset..self.placing.offset + self.size[2])
    }

    pub fn row_mut(&mut self) -> ViewMut<'_, T> {
        self.buffer.slice_mut(self.placing.offset..self.placing.offset + self.size[2])
    }

    pub fn layout(&self) -> kernel_std::reference::gemm::Layout {
        let [rows, columns, stride, _] = self.placing.measure(self.size);
        kernel_std::reference::gemm::Layout { rows, columns, stride, offset: self.placing.offset }
    }

    /// The matrices. It panics if anything around them has changed.
    #[track_caller]
    pub fn read(&self) -> Host<T> {
        let ([_, _, stride, batch_stride], all) = (self.placing.measure(self.size), self.buffer.to_vec().unwrap());
        let found = Host::from_fn(self.size, |[batch, row, column]| {
            let (row, column) = if self.placing.transposed { (column, row) } else { (row, column) };
            all[self.placing.offset + batch * batch_stride + row * stride + column]
        });
        assert_same::<u8>(bytemuck::cast_slice(&all), bytemuck::cast_slice(&self.placing.spread(&found)));
        found
    }

    /// Compares the whole buffer, so that nothing outside the matrices may have changed. `key` is what must be equal.
    #[track_caller]
    pub fn assert_holds<K: PartialEq + std::fmt::Debug>(&self, expected: &Host<T>, key: impl Fn(T) -> K) {
        let keys = |values: Vec<T>| values.into_iter().map(&key).collect::<Vec<_>>();
        assert_same(&keys(self.buffer.to_vec().unwrap()), &keys(self.placing.spread(expected)));
    }
}

/// What the tests need of floats.
pub trait Real: kernel_std::Float {
    fn of(value: f32) -> Self;
    fn value(self) -> f32;

    /// Equal for equal values, and for the NaN around a matrix.
    fn key(self) -> Option<f32> {
        Some(self.value()).filter(|value| !value.is_nan())
    }

    /// Small whole numbers, so that sums are exact in any order.
    fn random(size: [usize; 3], random: &mut Rng) -> Host<Self> {
        Host::from_fn(size, |_| Self::of(random.i32(-4..=4) as f32))
    }
}

impl Real for f32 {
    fn of(value: f32) -> Self {
        value
    }

    fn value(self) -> f32 {
        self
    }
}

impl Real for f16 {
    fn of(value: f32) -> Self {
        f16::from_f32(value)
    }

    fn value(self) -> f32 {
        self.to_f32()
    }
}

impl Real for bf16 {
    fn of(value: f32) -> Self {
        bf16::from_f32(value)
    }

    fn value(self) -> f32 {
        self.to_f32()
    }
}

/// One element of `a · b`.
pub fn dot<T: Real>(a: &Host<T>, b: &Host<T>, [batch, row, column]: [usize; 3]) -> f64 {
    (0..a.size[2]).map(|k| f64::from(a.at([batch, row, k]).value()) * f64::from(b.at([batch, k, column]).value())).sum()
}

/// Fails unless each value is within `tolerance` of its reference, or of that times the reference if that is over 1.
#[track_caller]
pub fn assert_near(found: impl IntoIterator<Item = f32>, expected: &[f64], tolerance: f64) {
    let found = Vec::from_iter(found);
    assert_eq!(found.len(), expected.len());
    for (at, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let is_near = (f64::from(found) - expected).abs() <= tolerance * expected.abs().max(1.0);
        assert!(is_near, "element {at} is {found}, but should be {expected}");
    }
}

/// Makes `device` multiply with this tiling, or with its own choice, and split K this many ways.
pub fn force_product(device: &Device, method: Option<Method>, k_splits: usize) {
    PRODUCTS.force(device, Some(Plan { method: method.unwrap_or(Method::Skinny), k_splits }));
}
