//! Lets the benchmark and the tests try other settings than the tuned ones. It is no part of the stable interface.

use std::cell::RefCell;

thread_local! {
    static SETTINGS: RefCell<Vec<(String, usize)>> = const { RefCell::new(Vec::new()) };
}

/// Overrides some settings on this thread until the next call, as in `rows=8,lanes=32`.
pub fn set(settings: &str) {
    let pairs = settings.split(',').filter_map(|setting| setting.split_once('='));
    SETTINGS.set(pairs.map(|(name, value)| (name.to_owned(), value.parse().expect("a setting is a number"))).collect());
}

pub(crate) fn knob(name: &str, tuned: usize) -> usize {
    SETTINGS.with_borrow(|settings| settings.iter().find(|(known, _)| known == name).map_or(tuned, |&(_, value)| value))
}
