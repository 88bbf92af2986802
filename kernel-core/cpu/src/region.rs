//! The bytes of one memory, as one thread may access them.
//!
//! A kernel may race, and the host must stay free of undefined behaviour. So while several threads run a launch, every
//! access to bytes that any of them may write is a relaxed atomic, and all those accesses have one width. That is all
//! that Rust asks. A race then gives wrong numbers, as on a GPU.

use crate::Bytes;
use crate::port::{AnyPort, Port, Unit};
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sharing {
    /// Nobody writes these bytes.
    ReadOnly,
    /// No other thread accesses them.
    Exclusive,
    /// Every access is made of atomics of this many bytes, to which the region's start is aligned.
    Atomic(u8),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Region<'a> {
    start: *mut u8,
    len: usize,
    sharing: Sharing,
    borrow: PhantomData<&'a [Cell<u8>]>,
}

impl<'a> Region<'a> {
    pub fn of_buffer(bytes: &'a mut Bytes<'_>) -> Self {
        match bytes {
            Bytes::Write(bytes) => Self::of_cells(Cell::from_mut(&mut **bytes).as_slice_of_cells()),
            Bytes::Read(bytes) => Self {
                start: bytes.as_ptr().cast_mut(),
                len: bytes.len(),
                sharing: Sharing::ReadOnly,
                borrow: PhantomData,
            },
        }
    }

    #[inline(always)]
    pub fn of_cells<T: Unit>(cells: &'a [Cell<T>]) -> Self {
        let start = cells.as_ptr().cast_mut().cast();
        Self { start, len: size_of_val(cells), sharing: Sharing::Exclusive, borrow: PhantomData }
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn part(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len, "a view lies within its buffer");
        let is_aligned = !matches!(self.sharing, Sharing::Atomic(width) if !range.start.is_multiple_of(width.into()));
        assert!(is_aligned, "a part of a shared region starts at a whole atomic");
        Self { start: self.start.wrapping_add(range.start), len: range.len(), ..self }
    }

    /// The same bytes, for use by several threads: through atomics of `width` bytes, or with no width, only to be read.
    /// It gives `None` if they are not aligned for that.
    ///
    /// # Safety
    /// While any thread uses the result, every region in use that overlaps it must come from a call with the same
    /// width.
    pub unsafe fn shared(self, width: Option<u8>) -> Option<SharedRegion<'a>> {
        let sharing = match width {
            Some(width @ (1 | 2 | 4 | 8)) if self.sharing == Sharing::Exclusive => {
                (self.len == 0 || self.start.addr().is_multiple_of(width.into())).then_some(Sharing::Atomic(width))?
            }
            Some(_) => return None,
            None => Sharing::ReadOnly,
        };
        Some(SharedRegion(Self { sharing, ..self }))
    }

    /// A way to access cells of type `T` at full speed.
    #[inline(always)]
    pub fn port<T: Unit>(self, writes: bool) -> AnyPort<'a, T> {
        let Self { start, len, .. } = self;
        match self.sharing {
            Sharing::ReadOnly if writes => panic!("a launch gave a read-only buffer for a view that the kernel writes"),
            Sharing::Atomic(width) => {
                assert!(usize::from(width) <= size_of::<T>(), "no cell is narrower than the atomics of its region");
                // SAFETY: that is what it means for a region to be atomic.
                AnyPort::Atomic(unsafe { Port::new(start, len, writes, width.into()) })
            }
            // SAFETY: either nobody writes the region, this port included, or no other thread accesses it.
            _ => AnyPort::Plain(unsafe { Port::new(start, len, writes, 1) }),
        }
    }

    /// The address of a byte, which may be outside the region.
    #[inline(always)]
    pub fn address_of(self, at: u64) -> *mut u8 {
        self.start.wrapping_add(at as usize)
    }

    #[inline(always)]
    fn locate(self, at: u64, bytes: u64) -> Option<*mut u8> {
        (at.checked_add(bytes)? <= self.len as u64).then(|| self.address_of(at))
    }

    /// The address of some bytes, if they are inside the region and no other thread may write them.
    #[inline(always)]
    pub fn for_plain_reads(self, at: u64, bytes: u64) -> Option<*const u8> {
        self.locate(at, bytes).filter(|_| !matches!(self.sharing, Sharing::Atomic(_))).map(<*mut u8>::cast_const)
    }

    /// The address of some bytes inside the region, if each word of them may be loaded as relaxed vectors do it, and
    /// with `writes` stored too.
    #[inline(always)]
    pub fn for_relaxed_words(self, at: u64, bytes: u64, writes: bool) -> Option<*mut u8> {
        let is_allowed = match self.sharing {
            Sharing::ReadOnly => !writes,
            Sharing::Exclusive => true,
            Sharing::Atomic(width) => width <= 4 && at.is_multiple_of(4),
        };
        self.locate(at, bytes).filter(|_| is_allowed)
    }

    /// Copies out the bytes from `at` on, which must be inside the region.
    pub fn read(self, at: usize, to: &mut [u8]) {
        fn by_units<T: Unit>(region: Region<'_>, at: usize, to: &mut [u8]) {
            for (to, at) in to.chunks_mut(size_of::<T>()).zip((at..).step_by(size_of::<T>())) {
                to.copy_from_slice(&region.get::<T>(at).into().to_le_bytes()[..size_of::<T>()]);
            }
        }
        match self.sharing {
            Sharing::Atomic(1) => by_units::<u8>(self, at, to),
            Sharing::Atomic(2) => by_units::<u16>(self, at, to),
            Sharing::Atomic(4) => by_units::<u32>(self, at, to),
            Sharing::Atomic(_) => by_units::<u64>(self, at, to),
            // SAFETY: the part is inside the region, and no other thread writes it.
            _ => unsafe { self.part(at..at + to.len()).start.copy_to(to.as_mut_ptr(), to.len()) },
        }
    }

    /// Overwrites the bytes from `at` on, which must be inside the region.
    pub fn write(self, at: usize, from: &[u8]) {
        fn by_units<T: Unit>(region: Region<'_>, at: usize, from: &[u8]) {
            for (from, at) in from.chunks(size_of::<T>()).zip((at..).step_by(size_of::<T>())) {
                let mut bytes = [0; 8];
                bytes[..size_of::<T>()].copy_from_slice(from);
                let cell = [T::truncate(u64::from_le_bytes(bytes))];
                let written = match region.port(true) {
                    AnyPort::Plain(port) => port.set(at as u64, cell),
                    AnyPort::Atomic(port) => port.set(at as u64, cell),
                };
                written.expect("its bounds were checked");
            }
        }
        match self.sharing {
            Sharing::Atomic(2) => by_units::<u16>(self, at, from),
            Sharing::Atomic(4) => by_units::<u32>(self, at, from),
            Sharing::Atomic(8) => by_units::<u64>(self, at, from),
            // SAFETY: the part is inside a region that is writable, and that no other thread accesses.
            Sharing::Exclusive => unsafe { self.part(at..at + from.len()).start.copy_from(from.as_ptr(), from.len()) },
            _ => by_units::<u8>(self, at, from),
        }
    }

    /// Reads one cell.
    #[inline(always)]
    pub fn get<T: Unit>(self, at: usize) -> T {
        let cell = match self.port(false) {
            AnyPort::Plain(port) => port.get::<1>(at as u64),
            AnyPort::Atomic(port) => port.get::<1>(at as u64),
        };
        cell.expect("its bounds were checked")[0]
    }

    /// Changes one cell in one step, and gives what it held.
    #[inline(always)]
    pub fn update<T: Unit>(self, at: usize, change: impl Fn(T) -> T) -> T {
        let old = match self.port::<T>(true) {
            AnyPort::Plain(port) => port.update(at as u64, change),
            AnyPort::Atomic(port) => port.update(at as u64, change),
        };
        old.expect("its bounds were checked")
    }
}

/// A region that is read-only or atomic, and so may be handed to other threads.
#[derive(Clone, Copy)]
pub(crate) struct SharedRegion<'a>(Region<'a>);

// SAFETY: all accesses to its bytes are reads, or else all are atomics of one width, as its maker promised.
unsafe impl Sync for SharedRegion<'_> {}

impl<'a> SharedRegion<'a> {
    pub fn region(self) -> Region<'a> {
        self.0
    }
}
