//! What has been chosen for a device.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError, RwLock};

/// One candidate, known by its `Debug` text.
pub(super) struct Choice {
    pub text: String,
    /// Where it was last found in a list. Looking there first saves printing every candidate in every call.
    position: AtomicUsize,
}

impl Choice {
    pub fn position_among(&self, candidates: &[impl Debug]) -> Option<usize> {
        let is_at = |&position: &usize| candidates.get(position).is_some_and(|it| format!("{it:?}") == self.text);
        let found = std::iter::once(self.position.load(Relaxed)).chain(0..candidates.len()).find(is_at);
        found.inspect(|&position| self.position.store(position, Relaxed))
    }
}

/// The choice for each tunable's name and class of shape.
#[derive(Default)]
pub(super) struct Choices(BTreeMap<String, BTreeMap<Vec<usize>, Arc<Choice>>>);

impl Choices {
    pub fn get(&self, name: &str, class: &[usize]) -> Option<Arc<Choice>> {
        self.0.get(name)?.get(class).cloned()
    }

    pub fn set(&mut self, name: &str, class: &[usize], text: &str) {
        let choice = Choice { text: text.to_owned(), position: AtomicUsize::new(0) };
        self.0.entry(name.to_owned()).or_default().insert(class.to_vec(), Arc::new(choice));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[usize], &str)> {
        self.0
            .iter()
            .flat_map(|(name, classes)| classes.iter().map(move |(class, it)| (&name[..], &class[..], &it.text[..])))
    }
}

/// What a device holds as its [`extension`](kernel_core::Device::extension).
#[derive(Default)]
pub(super) struct Settings {
    choices: RwLock<Choices>,
    forced: RwLock<BTreeMap<&'static str, Box<dyn Any + Send + Sync>>>,
}

impl Settings {
    pub fn choice(&self, name: &str, class: &[usize]) -> Option<Arc<Choice>> {
        self.inspect(|choices| choices.get(name, class))
    }

    pub fn inspect<T>(&self, look: impl FnOnce(&Choices) -> T) -> T {
        look(&self.choices.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn edit(&self, change: impl FnOnce(&mut Choices)) {
        change(&mut self.choices.write().unwrap_or_else(PoisonError::into_inner));
    }

    pub fn forced<C: Any + Clone>(&self, name: &str) -> Option<C> {
        self.forced.read().unwrap_or_else(PoisonError::into_inner).get(name)?.downcast_ref().cloned()
    }

    pub fn force<C: Any + Send + Sync>(&self, name: &'static str, candidate: Option<C>) {
        let mut forced = self.forced.write().unwrap_or_else(PoisonError::into_inner);
        match candidate {
            Some(candidate) => forced.insert(name, Box::new(candidate)),
            None => forced.remove(name),
        };
    }
}
