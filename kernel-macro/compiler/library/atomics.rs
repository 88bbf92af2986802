// Atomics. A GPU has the relaxed ordering alone.

#[rust(core::sync::atomic::Ordering, bare)]
#[derive(Clone, Copy, PartialEq, Debug)]
enum MemoryOrder {
    Relaxed,
    Release,
    Acquire,
    AcqRel,
    SeqCst,
}
#[rust(core::sync::atomic::Ordering::Relaxed, bare)]
const ORDER_RELAXED: MemoryOrder = MemoryOrder::Relaxed;
#[rust(core::sync::atomic::Ordering::Release, bare)]
const ORDER_RELEASE: MemoryOrder = MemoryOrder::Release;
#[rust(core::sync::atomic::Ordering::Acquire, bare)]
const ORDER_ACQUIRE: MemoryOrder = MemoryOrder::Acquire;
#[rust(core::sync::atomic::Ordering::AcqRel, bare)]
const ORDER_ACQ_REL: MemoryOrder = MemoryOrder::AcqRel;
#[rust(core::sync::atomic::Ordering::SeqCst, bare)]
const ORDER_SEQ_CST: MemoryOrder = MemoryOrder::SeqCst;

trait AtomicCell {
    type Value;
    fn load(&self, order: MemoryOrder) -> Self::Value {
        require_relaxed(order as u32);
        atomic_load(&self.0)
    }
    fn store(&self, value: Self::Value, order: MemoryOrder) {
        require_relaxed(order as u32);
        atomic_store(&self.0, value);
    }
    fn swap(&self, value: Self::Value, order: MemoryOrder) -> Self::Value {
        require_relaxed(order as u32);
        atomic_swap(&self.0, value)
    }
    fn fetch_add(&self, value: Self::Value, order: MemoryOrder) -> Self::Value {
        require_relaxed(order as u32);
        atomic_add(&self.0, value)
    }
}

trait AtomicInteger: AtomicCell {
    fn fetch_sub(&self, value: Self::Value, order: MemoryOrder) -> Self::Value {
        require_relaxed(order as u32);
        atomic_subtract(&self.0, value)
    }
    fn fetch_and(&self, value: Self::Value, order: MemoryOrder) -> Self::Value {
        require_relaxed(order as u32);
        atomic_and(&self.0, value)
    }
    fn fetch_or(&self, value: Self::Value, order: MemoryOrder) -> Self::Value {
        require_relaxed(order as u32);
        atomic_or(&self.0, value)
    }
    fn fetch_xor(&self, value: Self::Value, order: MemoryOrder) -> Self::Value {
        require_relaxed(order as u32);
        atomic_xor(&self.0, value)
    }
    fn fetch_min(&self, value: Self::Value, order: MemoryOrder) -> Self::Value {
        require_relaxed(order as u32);
        atomic_min(&self.0, value)
    }
    fn fetch_max(&self, value: Self::Value, order: MemoryOrder) -> Self::Value {
        require_relaxed(order as u32);
        atomic_max(&self.0, value)
    }
    fn compare_exchange(
        &self,
        expected: Self::Value,
        value: Self::Value,
        success: MemoryOrder,
        failure: MemoryOrder,
    ) -> Result<Self::Value, Self::Value> {
        require_relaxed(success as u32);
        require_relaxed(failure as u32);
        let old = atomic_compare_exchange(&self.0, expected, value);
        if old == expected { Ok(old) } else { Err(old) }
    }
    fn compare_exchange_weak(
        &self,
        expected: Self::Value,
        value: Self::Value,
        success: MemoryOrder,
        failure: MemoryOrder,
    ) -> Result<Self::Value, Self::Value> {
        self.compare_exchange(expected, value, success, failure)
    }
    fn try_update<F: FnMut(Self::Value) -> Option<Self::Value>>(
        &self,
        set: MemoryOrder,
        fetch: MemoryOrder,
        mut f: F,
    ) -> Result<Self::Value, Self::Value> {
        let mut seen = self.load(fetch);
        while let Some(next) = f(seen) {
            match self.compare_exchange(seen, next, set, fetch) {
                Ok(old) => return Ok(old),
                Err(old) => seen = old,
            }
        }
        Err(seen)
    }
    fn fetch_update<F: FnMut(Self::Value) -> Option<Self::Value>>(
        &self,
        set: MemoryOrder,
        fetch: MemoryOrder,
        f: F,
    ) -> Result<Self::Value, Self::Value> {
        self.try_update(set, fetch, f)
    }
    fn update<F>(&self, set: MemoryOrder, fetch: MemoryOrder, mut f: F) -> Self::Value
    where F: FnMut(Self::Value) -> Self::Value {
        match self.try_update(set, fetch, |old: Self::Value| Some(f(old))) { Ok(old) => old, Err(old) => old }
    }
}

#[rust(core::sync::atomic::AtomicU32, bare)]
struct AtomicU32(u32);
impl AtomicCell for AtomicU32 {
    type Value = u32;
}
impl AtomicInteger for AtomicU32 {}

#[rust(core::sync::atomic::AtomicI32, bare)]
struct AtomicI32(i32);
impl AtomicCell for AtomicI32 {
    type Value = i32;
}
impl AtomicInteger for AtomicI32 {}

#[rust(core::sync::atomic::AtomicU64, bare)]
struct AtomicU64(u64);
impl AtomicCell for AtomicU64 {
    type Value = u64;
}
impl AtomicInteger for AtomicU64 {}

#[rust(core::sync::atomic::AtomicI64, bare)]
struct AtomicI64(i64);
impl AtomicCell for AtomicI64 {
    type Value = i64;
}
impl AtomicInteger for AtomicI64 {}

#[rust(crate::AtomicF32, bare)]
struct AtomicF32(f32);
impl AtomicCell for AtomicF32 {
    type Value = f32;
}
impl AtomicFloat for AtomicF32 {
    type Bits = u32;
}

#[rust(crate::AtomicF64, bare)]
struct AtomicF64(f64);
impl AtomicCell for AtomicF64 {
    type Value = f64;
}
impl AtomicFloat for AtomicF64 {
    type Bits = u64;
}

trait AtomicFloat: AtomicCell {
    type Bits;

    fn fetch_sub(&self, value: Self::Value, order: MemoryOrder) -> Self::Value { self.fetch_add(-value, order) }
    fn fetch_min(&self, value: Self::Value, order: MemoryOrder) -> Self::Value {
        self.__update(order, |old: Self::Value| old.min(value))
    }
    fn fetch_max(&self, value: Self::Value, order: MemoryOrder) -> Self::Value {
        self.__update(order, |old: Self::Value| old.max(value))
    }

    // It compares bits, since a NaN never equals itself. Most calls change nothing, and so only load.
    fn __update<F: FnMut(Self::Value) -> Self::Value>(&self, order: MemoryOrder, mut f: F) -> Self::Value {
        require_relaxed(order as u32);
        let cell = relabel::<&Self::Value, &Self::Bits>(&self.0);
        let mut seen = atomic_load(cell);
        loop {
            let next = f(bitcast::<Self::Bits, Self::Value>(seen)).to_bits();
            let old = if next == seen { seen } else { atomic_compare_exchange(cell, seen, next) };
            if old == seen {
                return bitcast::<Self::Bits, Self::Value>(old);
            }
            seen = old;
        }
    }
}
