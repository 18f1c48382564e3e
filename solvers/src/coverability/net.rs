//! Petri nets and their markings.

/// The index of a place.
pub type Place = u32;

/// Stands for any number of tokens. Firing a transition leaves it as it is.
pub(super) const OMEGA: u64 = u64::MAX;

/// A number of tokens for each place. Only marked places are stored, in ascending order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Marking(Vec<(Place, u64)>);

/// Adds up the tokens of places that occur more than once.
impl FromIterator<(Place, u64)> for Marking {
    fn from_iter<I: IntoIterator<Item = (Place, u64)>>(tokens: I) -> Self {
        let mut tokens: Vec<_> = tokens.into_iter().filter(|entry| entry.1 > 0).collect();
        tokens.sort_unstable();
        tokens.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 = kept.1.saturating_add(next.1);
            }
            same
        });
        Self(tokens)
    }
}

impl Marking {
    /// The marked places with their tokens.
    pub fn tokens(&self) -> &[(Place, u64)] {
        &self.0
    }

    /// The tokens in one place.
    pub fn get(&self, place: Place) -> u64 {
        self.0.binary_search_by_key(&place, |entry| entry.0).map_or(0, |at| self.0[at].1)
    }

    /// Whether no place has fewer tokens than in `other`.
    pub fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|&(place, tokens)| self.get(place) >= tokens)
    }

    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        self.0.iter().map(|entry| entry.0)
    }

    pub(super) fn avoids(&self, places: &[bool]) -> bool {
        self.places().all(|place| !places[place as usize])
    }

    pub(super) fn without(&self, dropped: &[bool]) -> Self {
        Self(self.0.iter().copied().filter(|entry| !dropped[entry.0 as usize]).collect())
    }

    pub(super) fn with_omega(&self, places: &[Place]) -> Self {
        self.0.iter().copied().chain(places.iter().map(|&place| (place, OMEGA))).collect()
    }

    /// Takes as much of `taken` as there is, then adds `given`.
    fn exchange(&self, taken: &Self, given: &Self) -> Self {
        let mut result = Vec::with_capacity(self.0.len() + given.0.len());
        let mut given = given.0.iter().copied().peekable();
        for &(place, tokens) in &self.0 {
            result.extend(std::iter::from_fn(|| given.next_if(|entry| entry.0 < place)));
            let added = given.next_if(|entry| entry.0 == place).map_or(0, |entry| entry.1);
            let left = match tokens {
                OMEGA => OMEGA,
                _ => tokens.saturating_sub(taken.get(place)).saturating_add(added),
            };
            if left > 0 {
                result.push((place, left));
            }
        }
        result.extend(given);
        Self(result)
    }
}

/// A transition takes `pre` and then gives `post`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transition {
    /// The tokens that it needs and takes.
    pub pre: Marking,
    /// The tokens that it gives.
    pub post: Marking,
}

impl Transition {
    /// The marking after this transition, if it is enabled.
    pub fn fire(&self, marking: &Marking) -> Option<Marking> {
        marking.covers(&self.pre).then(|| marking.exchange(&self.pre, &self.post))
    }

    /// The least marking from which this transition leads to one that covers `need`.
    pub(super) fn before(&self, need: &Marking) -> Marking {
        need.exchange(&self.post, &self.pre)
    }

    /// Whether [`Self::before`] asks for less than `need` in some place.
    pub(super) fn helps(&self, need: &Marking) -> bool {
        self.post.0.iter().any(|&(place, given)| given.min(need.get(place)) > self.pre.get(place))
    }

    /// The places whose tokens change, each with its change.
    pub(super) fn effect(&self) -> impl Iterator<Item = (Place, i64)> {
        let emptied = self.pre.places().filter(|&place| self.post.get(place) == 0);
        let change = |place| (place, self.post.get(place) as i64 - self.pre.get(place) as i64);
        self.post.places().chain(emptied).map(change).filter(|entry| entry.1 != 0)
    }
}

/// A Petri net with a set of initial markings. Arc weights and initial counts must be below 2^32.
#[derive(Clone, Debug, Default)]
pub struct Net {
    /// How many places there are.
    pub places: usize,
    /// The transitions; witnesses refer to them by index.
    pub transitions: Vec<Transition>,
    /// The least initial marking.
    pub initial: Marking,
    /// The places that may start with any number of further tokens.
    pub unbounded: Vec<Place>,
}

impl Net {
    /// For each place, the transitions for which `places` lists it.
    pub(super) fn index_by<'n, I: Iterator<Item = Place>>(
        &'n self,
        places: impl Fn(&'n Transition) -> I,
    ) -> Vec<Vec<usize>> {
        let mut index = vec![Vec::new(); self.places];
        for (number, transition) in self.transitions.iter().enumerate() {
            places(transition).for_each(|place| index[place as usize].push(number));
        }
        index
    }

    /// The places as one flag for each place of the net.
    pub(super) fn flags(&self, places: impl IntoIterator<Item = Place>) -> Vec<bool> {
        let mut flags = vec![false; self.places];
        places.into_iter().for_each(|place| flags[place as usize] = true);
        flags
    }
}

/// The transitions that an index from [`Net::index_by`] lists for any of the places, sorted.
pub(super) fn listed(index: &[Vec<usize>], places: impl Iterator<Item = Place>) -> Vec<usize> {
    let mut all: Vec<usize> = places.flat_map(|place| &index[place as usize]).copied().collect();
    all.sort_unstable();
    all.dedup();
    all
}
