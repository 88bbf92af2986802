//! Generic functions that must be read from their bounds alone, or no kernel could use them.

use kernel_core::prelude::*;

#[device]
mod cases {
    use core::iter::Sum;
    use core::ops::{Add, Deref, DerefMut, IndexMut, Mul, Neg, Shl};

    fn sum_by_reference<T>(a: &T, b: &T) -> T
    where
        for<'a> &'a T: Add<&'a T, Output = T>,
    {
        a + b
    }

    fn widened_and_squared<T: Copy>(value: T) -> u32
    where
        u32: From<T> + Mul<T, Output = u32>,
    {
        let widened = <u32 as From<T>>::from(value);
        widened * value
    }

    fn total<C: ?Sized>(values: &C) -> u32
    where
        for<'a> &'a C: IntoIterator<Item = &'a u32>,
    {
        let mut total = 0;
        for value in values {
            total += value;
        }
        total + values.into_iter().map(|value| value.pow(2)).sum::<u32>()
    }

    pub fn bounds_on_other_types_than_parameters(x: u32) -> u32 {
        sum_by_reference(&x, &1) * 1000 + widened_and_squared(x) * 100 + total(&[x, 1])
    }

    #[allow(clippy::clone_on_copy)]
    fn largest<T: Ord + Copy>(values: &[T]) -> T {
        let (first, rest) = values.split_first().unwrap();
        rest.iter().fold(first.clone(), |best, value| if value.gt(&best) && value.ne(&best) { *value } else { best })
    }

    trait Doubles
    where
        Self: Copy + Add<Output = Self>,
    {
        fn doubled(self) -> Self {
            self + self
        }
    }

    impl Doubles for u32 {}

    fn tripled<T: Doubles>(value: T) -> T {
        value.doubled() + value
    }

    pub fn supertraits_are_implied(x: u32) -> u32 {
        largest(&[1, x, 2]) * 10 + tripled(x)
    }

    fn twice<T>(step: impl Fn(T) -> T) -> impl Fn(T) -> T {
        move |value| step(step(value))
    }

    fn pairs<T: Copy>(values: &[T]) -> impl Iterator<Item = (T, T)> {
        values.windows(2).map(|pair| (pair[0], pair[1]))
    }

    fn products<T: Copy + Mul<Output = T> + Sum>(values: &[T], step: impl Fn(T) -> T) -> T {
        let step = twice(step);
        pairs(values).map(|(a, b)| step(a) * b).sum()
    }

    pub fn results_that_hide_their_types(x: u32) -> u32 {
        products(&[x, 2, 1], |value| value + 1)
    }

    fn nested<I>(rows: I) -> u32
    where
        I: IntoIterator<IntoIter: DoubleEndedIterator + ExactSizeIterator + Clone>,
        I::Item: IntoIterator<Item: Into<u32>>,
    {
        let rows = rows.into_iter();
        let count = u32::try_from(rows.len()).unwrap_or(0);
        rows.rev().flatten().zip(1..).fold(count, |sum, (cell, weight)| sum + cell.into() * weight)
    }

    fn filled<T: Default + Copy, const N: usize>(value: T) -> [T; N] {
        let mut row = [T::default(); N];
        row.iter_mut().skip(1).for_each(|cell| *cell = value);
        row
    }

    pub fn iterators_of_iterators(x: u32) -> u32 {
        nested([filled::<u32, 2>(x), [1, 1]])
    }

    fn first_of(values: &[u32]) -> u32 {
        values[0]
    }

    fn bump<P: DerefMut<Target = [u32; 2]>, Q: Deref<Target = [u32]>>(mut cells: P, steps: &Q) -> u32 {
        cells[0] += first_of(steps);
        (*cells)[1] = steps[1];
        cells.iter().sum()
    }

    struct Cells([i32; 2]);

    impl core::ops::Index<bool> for Cells {
        type Output = i32;

        fn index(&self, is_second: bool) -> &i32 {
            &self.0[usize::from(is_second)]
        }
    }

    impl IndexMut<bool> for Cells {
        fn index_mut(&mut self, is_second: bool) -> &mut i32 {
            &mut self.0[usize::from(is_second)]
        }
    }

    fn flip<C, T>(cells: &mut C, bytes: impl AsRef<[u8]>) -> T
    where
        C: IndexMut<bool, Output = T>,
        T: Copy + Neg<Output = T> + Shl<u8, Output = T>,
    {
        cells[true] = -cells[false] << bytes.as_ref()[0];
        cells[true]
    }

    pub fn pointers_and_containers(x: u32) -> u32 {
        let steps: &[u32] = &[x, 7];
        bump(&mut [1, 1], &steps) * 100 + flip(&mut Cells([-5, 0]), [1u8]).unsigned_abs()
    }
}

agree_on! {
    bounds_on_other_types_than_parameters => 4914,
    supertraits_are_implied => 39,
    results_that_hide_their_types => 14,
    iterators_of_iterators => 17,
    pointers_and_containers => 1110,
}

#[device]
mod sealed {
    pub trait Supported {}

    pub struct Lanes<const N: usize>(pub u32);

    impl Supported for Lanes<4> {}

    impl<const N: usize> Lanes<N>
    where
        Lanes<N>: Supported,
    {
        fn once(&self) -> u32 {
            self.0
        }

        pub fn twice(&self) -> u32 {
            self.once() * 2
        }
    }
}

#[test]
fn a_bound_on_a_type_with_a_const_parameter() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = sealed::Lanes::<4>(x).twice();
    }
    crate::assert_writes(&[6], |output| run(3, output));
}
