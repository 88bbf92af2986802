//! A table that costs only as much as is put in it, so that checking a few accesses to a large view is cheap.

/// The entries that are allocated together.
const BRANCH: usize = 512;

type Branch<T> = Box<[Option<T>; BRANCH]>;

#[derive(Debug)]
pub(crate) struct Sparse<T>(Vec<Option<Branch<T>>>);

impl<T> Default for Sparse<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Sparse<T> {
    pub fn get(&self, position: usize) -> Option<&T> {
        self.0.get(position / BRANCH)?.as_ref()?[position % BRANCH].as_ref()
    }

    #[inline(always)]
    pub fn get_or_insert_with(&mut self, position: usize, make: impl FnOnce() -> T) -> &mut T {
        if !matches!(self.0.get(position / BRANCH), Some(Some(_))) {
            self.add_branch(position / BRANCH);
        }
        let branch = self.0[position / BRANCH].as_mut().expect("it was just added");
        branch[position % BRANCH].get_or_insert_with(make)
    }

    #[cold]
    fn add_branch(&mut self, branch: usize) {
        self.0.resize_with(self.0.len().max(branch + 1), || None);
        self.0[branch] = Some(Box::new([const { None }; BRANCH]));
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        let branches = self.0.iter().enumerate().filter_map(|(number, branch)| Some((number, branch.as_ref()?)));
        branches.flat_map(|(number, branch)| {
            (number * BRANCH..).zip(branch.iter()).filter_map(|(at, it)| Some((at, it.as_ref()?)))
        })
    }
}
