//! Typed indices, so that a state cannot be taken for an input.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub(crate) trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares 32-bit index types. The limit on file sizes keeps every count far below that.
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) struct $name(u32);

        impl $crate::ids::Id for $name {
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}
pub(crate) use ids;

/// A vector that is indexed by one kind of id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct IdVec<I, T>(Vec<T>, PhantomData<fn(I)>);

impl<I: Id, T> IdVec<I, T> {
    pub fn push(&mut self, item: T) -> I {
        self.0.push(item);
        I::new(self.0.len() - 1)
    }

    pub fn reserve(&mut self, more: usize) {
        self.0.reserve(more);
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + use<I, T> {
        (0..self.0.len()).map(I::new)
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + ExactSizeIterator {
        self.ids().zip(&self.0)
    }

    pub fn find(&self, wanted: impl Fn(&T) -> bool) -> Option<I> {
        self.0.iter().position(wanted).map(I::new)
    }
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I, T> Deref for IdVec<I, T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> DerefMut for IdVec<I, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

impl<I, T> FromIterator<T> for IdVec<I, T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        Self(items.into_iter().collect(), PhantomData)
    }
}

/// Gives each distinct item an id, in the order of first sight.
pub(crate) struct Interner<I, T>(IndexSet<T, FxBuildHasher>, PhantomData<fn(I)>);

impl<I: Id, T: Hash + Eq> Interner<I, T> {
    pub fn id(&mut self, item: T) -> I {
        I::new(self.0.insert_full(item).0)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

impl<I, T> Default for Interner<I, T> {
    fn default() -> Self {
        Self(IndexSet::default(), PhantomData)
    }
}

impl<I: Id, T> Index<I> for Interner<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}
