// `Option`, `Result`, and the methods of `bool` that make them. A launch encodes the variants in this order.

#[rust(core::option::Option, bare)]
#[derive(Copy, PartialEq, PartialOrd, Ord, Debug)]
enum Option<T> {
    None,
    Some(T),
}

impl<T: Clone> Clone for Option<T> {
    fn clone(&self) -> Option<T> { structural_clone(self) }
    fn clone_from(&mut self, source: &Option<T>) {
        match (self.as_mut(), source) {
            (Some(to), Some(from)) => <T as Clone>::clone_from(to, from),
            _ => *self = structural_clone(source),
        }
    }
}
impl<T> Default for Option<T> {
    fn default() -> Option<T> { None }
}
impl<T> From<T> for Option<T> {
    fn from(value: T) -> Option<T> { Some(value) }
}

impl<T> Option<T> {
    fn is_some(&self) -> bool { matches!(self, Some(_)) }
    fn is_none(&self) -> bool { matches!(self, None) }
    fn is_some_and<F: FnOnce(T) -> bool>(self, f: F) -> bool { match self { Some(x) => f(x), None => false } }
    fn is_none_or<F: FnOnce(T) -> bool>(self, f: F) -> bool { match self { Some(x) => f(x), None => true } }
    fn as_ref(&self) -> Option<&T> { match self { Some(x) => Some(x), None => None } }
    fn as_mut(&mut self) -> Option<&mut T> { match self { Some(x) => Some(x), None => None } }
    fn unwrap(self) -> T {
        match self { Some(x) => x, None => panic!("called `Option::unwrap()` on a `None` value") }
    }
    fn expect(self, message: &str) -> T { match self { Some(x) => x, None => panic!("{}", message) } }
    fn unwrap_or(self, default: T) -> T { match self { Some(x) => x, None => default } }
    fn unwrap_or_else<F: FnOnce() -> T>(self, f: F) -> T { match self { Some(x) => x, None => f() } }
    fn unwrap_or_default(self) -> T { match self { Some(x) => x, None => <T as Default>::default() } }
    fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Option<U> { match self { Some(x) => Some(f(x)), None => None } }
    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, f: F) -> U { match self { Some(x) => f(x), None => default } }
    fn map_or_else<U, D: FnOnce() -> U, F: FnOnce(T) -> U>(self, default: D, f: F) -> U {
        match self { Some(x) => f(x), None => default() }
    }
    fn inspect<F: FnOnce(&T)>(self, f: F) -> Option<T> {
        if let Some(x) = &self {
            f(x);
        }
        self
    }
    fn ok_or<E>(self, error: E) -> Result<T, E> { match self { Some(x) => Ok(x), None => Err(error) } }
    fn ok_or_else<E, F: FnOnce() -> E>(self, f: F) -> Result<T, E> { match self { Some(x) => Ok(x), None => Err(f()) } }
    fn and<U>(self, other: Option<U>) -> Option<U> { match self { Some(_) => other, None => None } }
    fn and_then<U, F: FnOnce(T) -> Option<U>>(self, f: F) -> Option<U> { match self { Some(x) => f(x), None => None } }
    fn filter<P: FnOnce(&T) -> bool>(self, keep: P) -> Option<T> {
        match self { Some(x) => if keep(&x) { Some(x) } else { None }, None => None }
    }
    fn or(self, other: Option<T>) -> Option<T> { if self.is_some() { self } else { other } }
    fn or_else<F: FnOnce() -> Option<T>>(self, f: F) -> Option<T> { if self.is_some() { self } else { f() } }
    fn xor(self, other: Option<T>) -> Option<T> {
        if other.is_none() { self } else if self.is_none() { other } else { None }
    }
    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        match (self, other) { (Some(a), Some(b)) => Some((a, b)), _ => None }
    }
    fn iter(&self) -> OptionIter<&T> { OptionIter(self.as_ref()) }
    fn iter_mut(&mut self) -> OptionIter<&mut T> { OptionIter(self.as_mut()) }
    fn take(&mut self) -> Option<T> { replace(self, None) }
    fn replace(&mut self, value: T) -> Option<T> { replace(self, Some(value)) }
    fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }
    fn get_or_insert(&mut self, value: T) -> &mut T { self.get_or_insert_with(|| value) }
    fn get_or_insert_with<F: FnOnce() -> T>(&mut self, f: F) -> &mut T {
        if self.is_none() {
            *self = Some(f());
        }
        self.as_mut().unwrap()
    }
}
impl<T> Option<&T> {
    fn copied(self) -> Option<T> { match self { Some(x) => Some(read(x)), None => None } }
    fn cloned(self) -> Option<T> { match self { Some(x) => Some(<T as Clone>::clone(x)), None => None } }
}
impl<T> Option<&mut T> {
    fn copied(self) -> Option<T> { match self { Some(x) => Some(read(x)), None => None } }
}
impl<A, B> Option<(A, B)> {
    fn unzip(self) -> (Option<A>, Option<B>) { match self { Some((a, b)) => (Some(a), Some(b)), None => (None, None) } }
}
impl<T, E> Option<Result<T, E>> {
    fn transpose(self) -> Result<Option<T>, E> { match self { Some(result) => result.map(Some), None => Ok(None) } }
}
impl<T> Option<Option<T>> {
    fn flatten(self) -> Option<T> { match self { Some(inner) => inner, None => None } }
}

#[rust(core::result::Result, bare)]
#[derive(Copy, PartialEq, PartialOrd, Ord, Debug)]
enum Result<T, E> {
    Ok(T),
    Err(E),
}

impl<T: Clone, E: Clone> Clone for Result<T, E> {
    fn clone(&self) -> Result<T, E> { structural_clone(self) }
    fn clone_from(&mut self, source: &Result<T, E>) {
        match (self.as_mut(), source) {
            (Ok(to), Ok(from)) => <T as Clone>::clone_from(to, from),
            (Err(to), Err(from)) => <E as Clone>::clone_from(to, from),
            _ => *self = structural_clone(source),
        }
    }
}

impl<T, E> Result<T, E> {
    fn is_ok(&self) -> bool { matches!(self, Ok(_)) }
    fn is_err(&self) -> bool { matches!(self, Err(_)) }
    fn is_ok_and<F: FnOnce(T) -> bool>(self, f: F) -> bool { match self { Ok(x) => f(x), Err(_) => false } }
    fn is_err_and<F: FnOnce(E) -> bool>(self, f: F) -> bool { match self { Ok(_) => false, Err(e) => f(e) } }
    fn ok(self) -> Option<T> { match self { Ok(x) => Some(x), Err(_) => None } }
    fn err(self) -> Option<E> { match self { Ok(_) => None, Err(e) => Some(e) } }
    fn as_ref(&self) -> Result<&T, &E> { match self { Ok(x) => Ok(x), Err(e) => Err(e) } }
    fn as_mut(&mut self) -> Result<&mut T, &mut E> { match self { Ok(x) => Ok(x), Err(e) => Err(e) } }
    fn unwrap(self) -> T {
        match self { Ok(x) => x, Err(_) => panic!("called `Result::unwrap()` on an `Err` value") }
    }
    fn unwrap_err(self) -> E {
        match self { Ok(_) => panic!("called `Result::unwrap_err()` on an `Ok` value"), Err(e) => e }
    }
    fn expect(self, message: &str) -> T { match self { Ok(x) => x, Err(_) => panic!("{}", message) } }
    fn unwrap_or(self, default: T) -> T { match self { Ok(x) => x, Err(_) => default } }
    fn unwrap_or_else<F: FnOnce(E) -> T>(self, f: F) -> T { match self { Ok(x) => x, Err(e) => f(e) } }
    fn unwrap_or_default(self) -> T { match self { Ok(x) => x, Err(_) => <T as Default>::default() } }
    fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Result<U, E> { match self { Ok(x) => Ok(f(x)), Err(e) => Err(e) } }
    fn map_err<G, F: FnOnce(E) -> G>(self, f: F) -> Result<T, G> { match self { Ok(x) => Ok(x), Err(e) => Err(f(e)) } }
    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, f: F) -> U { match self { Ok(x) => f(x), Err(_) => default } }
    fn map_or_else<U, D: FnOnce(E) -> U, F: FnOnce(T) -> U>(self, default: D, f: F) -> U {
        match self { Ok(x) => f(x), Err(e) => default(e) }
    }
    fn and<U>(self, other: Result<U, E>) -> Result<U, E> { match self { Ok(_) => other, Err(e) => Err(e) } }
    fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self, f: F) -> Result<U, E> {
        match self { Ok(x) => f(x), Err(e) => Err(e) }
    }
    fn or<G>(self, other: Result<T, G>) -> Result<T, G> { match self { Ok(x) => Ok(x), Err(_) => other } }
    fn or_else<G, F: FnOnce(E) -> Result<T, G>>(self, f: F) -> Result<T, G> {
        match self { Ok(x) => Ok(x), Err(e) => f(e) }
    }
}

impl bool {
    fn then_some<T>(self, value: T) -> Option<T> { if self { Some(value) } else { None } }
    fn then<T, F: FnOnce() -> T>(self, f: F) -> Option<T> { if self { Some(f()) } else { None } }
}

#[rust(core::option::IntoIter)]
#[rust(core::option::IntoIter)]
#[derive(Clone)]
struct OptionIter<T>(Option<T>);

impl<T> IntoIterator for Option<T> {
    type Item = T;
    type IntoIter = OptionIter<T>;
    fn into_iter(self) -> OptionIter<T> { OptionIter(self) }
}
impl<T> IntoIterator for &Option<T> {
    type Item = &T;
    type IntoIter = OptionIter<&T>;
    fn into_iter(self) -> OptionIter<&T> { self.iter() }
}
impl<T> IntoIterator for &mut Option<T> {
    type Item = &mut T;
    type IntoIter = OptionIter<&mut T>;
    fn into_iter(self) -> OptionIter<&mut T> { self.iter_mut() }
}
impl<T, E> IntoIterator for Result<T, E> {
    type Item = T;
    type IntoIter = OptionIter<T>;
    fn into_iter(self) -> OptionIter<T> { OptionIter(self.ok()) }
}
impl<T> Iterator for OptionIter<T> {
    type Item = T;
    const __IS: u32 = SEARCHES | PLAIN | TRUSTED_LEN | FUSED | ONE_SHOT;
    fn __left(&self) -> usize { self.0.is_some() as usize }
    fn next(&mut self) -> Option<T> { self.0.take() }
}
impl<T> DoubleEndedIterator for OptionIter<T> {
    fn next_back(&mut self) -> Option<T> { self.0.take() }
}

#[rust(core::iter::once)]
fn once<T>(item: T) -> OptionIter<T> { OptionIter(Some(item)) }

#[rust(core::iter::empty)]
fn empty<T>() -> OptionIter<T> { OptionIter(None) }

// The contents of the items up to the first `None`, which it notes.
struct Present<I, T> { inner: I, is_whole: &mut bool, item: PhantomData<T> }

impl<I: Iterator, T> Iterator for Present<I, T> {
    type Item = T;
    fn __search<S: FnMut(T) -> bool>(&mut self, stop: S) -> bool {
        let contents = |item: Option<T>| {
            *self.is_whole &= item.is_some();
            item
        };
        search_while(&mut self.inner, contents, stop)
    }
    fn next(&mut self) -> Option<T> { next_by_search(self) }
    fn fold<B, F: FnMut(B, T) -> B>(self, initial: B, f: F) -> B { fold_by_search(self, initial, f) }
}

impl<T: Sum<U>, U> Sum<Option<U>> for Option<T> {
    fn sum<I: Iterator<Item = Option<U>>>(items: I) -> Option<T> {
        let mut is_whole = true;
        let present: Present<I, U> = Present { inner: items, is_whole: &mut is_whole, item: PhantomData };
        let total = <T as Sum<U>>::sum(present);
        is_whole.then_some(total)
    }
}

// The results with which a closure can stop `try_fold`.
trait Try {
    type Value;
    fn __succeed(value: Self::Value) -> Self;
    fn __value(self) -> Option<Self::Value>;
}
impl<T> Try for Option<T> {
    type Value = T;
    fn __succeed(value: T) -> Option<T> { Some(value) }
    fn __value(self) -> Option<T> { self }
}
impl<T, E> Try for Result<T, E> {
    type Value = T;
    fn __succeed(value: T) -> Result<T, E> { Ok(value) }
    fn __value(self) -> Option<T> { self.ok() }
}
