//! Reads and writes the cells of a [`Region`](crate::region::Region), plainly or through relaxed atomics.

use crate::vector::{RelaxedVectors, Vector, prefetch};
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// An unsigned integer that a region holds in little-endian order.
///
/// # Safety
/// Every pattern of its bits is a value, and its size is a power of two.
pub(crate) unsafe trait Unit: Copy + Default + PartialEq + Into<u64> {
    fn truncate(bits: u64) -> Self;
    /// Converts between the host's order and little-endian order, either way.
    fn little_endian(self) -> Self;

    /// # Safety
    /// As for the `from_ptr` of the atomic type of this size. So too for the next two.
    unsafe fn load(at: *mut Self) -> Self;
    unsafe fn store(at: *mut Self, value: Self);
    unsafe fn update(at: *mut Self, change: impl Fn(Self) -> Self) -> Self;
}

macro_rules! units {
    ($($type:ty: $atomic:ty),*) => {$(
        // SAFETY: it is a primitive integer.
        unsafe impl Unit for $type {
            #[inline(always)]
            fn truncate(bits: u64) -> Self {
                bits as $type
            }

            #[inline(always)]
            fn little_endian(self) -> Self {
                self.to_le()
            }

            #[inline(always)]
            unsafe fn load(at: *mut Self) -> Self {
                // SAFETY: the caller's promises are the same.
                unsafe { <$atomic>::from_ptr(at) }.load(Relaxed)
            }

            #[inline(always)]
            unsafe fn store(at: *mut Self, value: Self) {
                // SAFETY: the caller's promises are the same.
                unsafe { <$atomic>::from_ptr(at) }.store(value, Relaxed);
            }

            #[inline(always)]
            unsafe fn update(at: *mut Self, change: impl Fn(Self) -> Self) -> Self {
                // SAFETY: the caller's promises are the same.
                let atomic = unsafe { <$atomic>::from_ptr(at) };
                // Writing back the same value would only take the cache line from other cores.
                let changed = |old| Some(change(old)).filter(|&new| new != old);
                atomic.try_update(Relaxed, Relaxed, changed).unwrap_or_else(|old| old)
            }
        }
    )*};
}

units!(u8: AtomicU8, u16: AtomicU16, u32: AtomicU32, u64: AtomicU64);

pub(crate) enum AnyPort<'a, T> {
    Plain(Port<'a, T, false>),
    Atomic(Port<'a, T, true>),
}

/// A region whose kind of access is in its type, so that a loop over it has no branch for that.
#[derive(Clone, Copy)]
pub(crate) struct Port<'a, T, const ATOMIC: bool> {
    start: *mut u8,
    len: usize,
    writes: bool,
    /// The bytes in each atomic. A wider cell is accessed in pieces.
    width: usize,
    vectors: Option<RelaxedVectors>,
    borrow: PhantomData<&'a [Cell<T>]>,
}

impl<T: Unit, const ATOMIC: bool> Port<'_, T, ATOMIC> {
    /// # Safety
    /// The bytes must be readable for the port's lifetime, and writable too if it `writes`. If it is `ATOMIC`, `start`
    /// must be aligned to `width`, a power of two no larger than `T`, and all threads must access them through such
    /// atomics. If not, no other thread may write them, nor read them if it `writes`.
    #[inline(always)]
    pub unsafe fn new(start: *mut u8, len: usize, writes: bool, width: usize) -> Self {
        let vectors = if ATOMIC && cfg!(target_endian = "little") { RelaxedVectors::detect() } else { None };
        Self { start, len, writes, width, vectors, borrow: PhantomData }
    }

    #[inline(always)]
    fn is_in_pieces(self) -> bool {
        ATOMIC && self.width < size_of::<T>()
    }

    /// The address of `N` cells from the byte `at` on, if they are inside the region.
    #[inline(always)]
    fn locate<const N: usize>(self, at: u64) -> Option<*mut T> {
        // The IR's addresses are aligned already. Rounding keeps this sound even if one is not.
        let at = if ATOMIC { at & (self.width as u64).wrapping_neg() } else { at };
        let starts = self.len.saturating_sub(size_of::<[T; N]>() - 1);
        (at < starts as u64).then(|| self.start.wrapping_add(at as usize).cast())
    }

    /// Starts to bring a byte into the cache. It may be outside the region.
    #[inline(always)]
    pub fn prefetch(self, at: u64) {
        prefetch(self.start.wrapping_add(at as usize));
    }

    /// Reads `N` cells from the byte `at` on, unless any is outside the region.
    #[inline(always)]
    pub fn get<const N: usize>(self, at: u64) -> Option<[T; N]> {
        let (first, mut cells) = (self.locate::<N>(at)?, [T::default(); N]);
        if let Some(vectors) = self.vectors.filter(|_| size_of::<[T; N]>().is_multiple_of(16)) {
            for number in 0..size_of::<[T; N]>() / 16 {
                let (from, to) = (first.cast::<Vector>(), cells.as_mut_ptr().cast::<Vector>());
                // SAFETY: the vector is inside both the region and `cells`, in which any bits are a value.
                unsafe { to.wrapping_add(number).write_unaligned(vectors.load(from.wrapping_add(number))) };
            }
            return Some(cells);
        }
        for (position, cell) in cells.iter_mut().enumerate() {
            let from = first.wrapping_add(position);
            // SAFETY: it is inside the region, aligned to its atomics if it has those, and accessed as `new` asks.
            *cell = unsafe {
                match ATOMIC {
                    true if self.is_in_pieces() => load_pieces(from, self.width),
                    true => T::load(from).little_endian(),
                    false => from.read_unaligned().little_endian(),
                }
            };
        }
        Some(cells)
    }

    /// Writes `N` cells from the byte `at` on, unless any is outside the region.
    #[inline(always)]
    pub fn set<const N: usize>(self, at: u64, cells: [T; N]) -> Option<()> {
        let first = self.locate::<N>(at).filter(|_| self.writes)?;
        if let Some(vectors) = self.vectors.filter(|_| size_of::<[T; N]>().is_multiple_of(16)) {
            for number in 0..size_of::<[T; N]>() / 16 {
                let (from, to) = (cells.as_ptr().cast::<Vector>(), first.cast::<Vector>());
                // SAFETY: the vector is inside both `cells` and the region, which is writable.
                unsafe { vectors.store(to.wrapping_add(number), from.wrapping_add(number).read_unaligned()) };
            }
            return Some(());
        }
        for (position, &cell) in cells.iter().enumerate() {
            let to = first.wrapping_add(position);
            // SAFETY: it is inside a writable region, aligned to its atomics if it has those, and accessed as `new`
            // asks.
            unsafe {
                match ATOMIC {
                    true if self.is_in_pieces() => store_pieces(to, self.width, cell),
                    true => T::store(to, cell.little_endian()),
                    false => to.write_unaligned(cell.little_endian()),
                }
            }
        }
        Some(())
    }

    /// Changes one cell in one step, and gives what it held, unless it is outside the region.
    #[inline(always)]
    pub fn update(self, at: u64, change: impl Fn(T) -> T) -> Option<T> {
        if !ATOMIC {
            let [old] = self.get(at)?;
            return self.set(at, [change(old)]).map(|()| old);
        }
        assert!(self.writes && !self.is_in_pieces(), "an atomic cell has the width of its region's atomics");
        let cell = self.locate::<1>(at)?;
        // SAFETY: the cell is inside a writable region and aligned, and all accesses to it are atomics of its size.
        Some(unsafe { T::update(cell, |old| change(old.little_endian()).little_endian()) }.little_endian())
    }
}

/// # Safety
/// Each piece of `width` bytes, which is 1, 2 or 4, must be fit for [`Unit::load`].
#[inline(never)]
unsafe fn load_pieces<T: Unit>(at: *mut T, width: usize) -> T {
    unsafe fn of<P: Unit, T: Unit>(at: *mut T) -> T {
        // SAFETY: the caller's promise covers each piece.
        let piece = |number| unsafe { P::load(at.cast::<P>().add(number)) }.little_endian().into();
        let pieces = (0..size_of::<T>() / size_of::<P>()).map(|number| piece(number) << (8 * size_of::<P>() * number));
        T::truncate(pieces.fold(0, |bits, piece| bits | piece))
    }
    // SAFETY: the caller's promise is the same.
    unsafe {
        match width {
            1 => of::<u8, T>(at),
            2 => of::<u16, T>(at),
            _ => of::<u32, T>(at),
        }
    }
}

/// # Safety
/// As for [`load_pieces`].
#[inline(never)]
unsafe fn store_pieces<T: Unit>(at: *mut T, width: usize, cell: T) {
    unsafe fn of<P: Unit, T: Unit>(at: *mut T, cell: T) {
        for number in 0..size_of::<T>() / size_of::<P>() {
            let piece = P::truncate(cell.into() >> (8 * size_of::<P>() * number)).little_endian();
            // SAFETY: the caller's promise covers each piece.
            unsafe { P::store(at.cast::<P>().add(number), piece) };
        }
    }
    // SAFETY: the caller's promise is the same.
    unsafe {
        match width {
            1 => of::<u8, T>(at, cell),
            2 => of::<u16, T>(at, cell),
            _ => of::<u32, T>(at, cell),
        }
    }
}
