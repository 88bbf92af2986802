//! A map of bounded size that forgets what has not been used lately.

use rustc_hash::FxHashMap;
use std::hash::Hash;

/// Two generations stand in for a list by last use, so that a hit costs one lookup and writes nothing.
pub(crate) struct Cache<K, V> {
    young: FxHashMap<Box<K>, V>,
    old: FxHashMap<Box<K>, V>,
    generation: usize,
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    /// Holds at most `capacity` entries, and always the latest half of that.
    pub fn new(capacity: usize) -> Self {
        Self { young: FxHashMap::default(), old: FxHashMap::default(), generation: capacity / 2 }
    }

    pub fn get(&mut self, key: &K) -> Option<V> {
        if let Some(value) = self.young.get(key) {
            return Some(value.clone());
        }
        let (key, value) = self.old.remove_entry(key)?;
        self.insert(*key, value.clone());
        Some(value)
    }

    pub fn insert(&mut self, key: K, value: V) {
        if self.young.len() >= self.generation {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        self.young.insert(Box::new(key), value);
    }

    pub fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.young.retain(|_, value| keep(value));
        self.old.retain(|_, value| keep(value));
    }
}

#[cfg(test)]
mod tests {
    use super::Cache;

    #[test]
    fn it_stays_bounded_and_keeps_what_is_in_use() {
        let mut cache = Cache::new(8);
        cache.insert(0, 0);
        for key in 1..1000 {
            cache.insert(key, key);
            assert_eq!(cache.get(&0), Some(0));
            assert!(cache.young.len() + cache.old.len() <= 8);
        }
        assert_eq!((cache.get(&999), cache.get(&1)), (Some(999), None));
    }
}
