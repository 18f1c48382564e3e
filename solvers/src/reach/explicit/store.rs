//! The set of visited states, packed into as few words as their ranges allow.

use crate::reach::concrete::Slot;

const FIRST_TABLE: usize = 1 << 10;

/// Where a variable is in a packed state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Field {
    pub word: usize,
    pub shift: u32,
    pub mask: u64,
    pub low: i64,
}

impl Field {
    /// How far the value is above `low`.
    #[inline]
    pub fn offset(self, packed: &[u64]) -> u64 {
        packed[self.word] >> self.shift & self.mask
    }

    #[inline]
    pub fn set_offset(self, packed: &mut [u64], offset: u64) {
        packed[self.word] = packed[self.word] & !(self.mask << self.shift) | offset << self.shift;
    }

    #[inline]
    pub fn get(self, packed: &[u64]) -> i64 {
        (self.offset(packed) as i64).wrapping_add(self.low)
    }

    /// Says whether the value fits. One that does not leaves `packed` meaningless.
    #[inline]
    pub fn set(self, packed: &mut [u64], value: i64) -> bool {
        let offset = value.wrapping_sub(self.low) as u64;
        self.set_offset(packed, offset);
        offset <= self.mask
    }

    /// Both as one, if the other begins where this one ends.
    pub fn joined(self, next: Self) -> Option<Self> {
        let bits = self.mask.count_ones();
        (self.word == next.word && self.shift + bits == next.shift)
            .then(|| Self { mask: self.mask | next.mask << bits, ..self })
    }
}

pub(super) struct Store {
    pub fields: Vec<Field>,
    /// Words per state.
    pub width: usize,
    words: Vec<u64>,
    /// Open addressing. An entry is 0, or a state's number plus one, with bits of its hash in those
    /// that no number needs.
    table: Vec<u32>,
    /// The state from which each was first reached.
    pub parents: Vec<u32>,
}

#[inline]
pub(super) fn mixed(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

#[inline]
fn hash(packed: &[u64]) -> u64 {
    mixed(packed.iter().copied().fold(0, mixed), 0)
}

impl Store {
    pub fn new(slots: &[Slot]) -> Self {
        let (mut word, mut shift) = (0, 0);
        let field = |slot: &Slot| {
            let bits = (u64::BITS - slot.high.abs_diff(slot.low).leading_zeros()).max(1);
            if shift + bits > u64::BITS {
                (word, shift) = (word + 1, 0);
            }
            shift += bits;
            Field { word, shift: shift - bits, mask: u64::MAX >> (u64::BITS - bits), low: slot.low }
        };
        let fields = slots.iter().map(field).collect();
        Self {
            fields,
            width: word + 1,
            words: Vec::new(),
            table: vec![0; FIRST_TABLE],
            parents: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn bytes(&self) -> usize {
        8 * self.words.len() + 4 * self.len() + 4 * self.table.len()
    }

    #[inline]
    pub fn get(&self, id: usize) -> &[u64] {
        &self.words[id * self.width..][..self.width]
    }

    pub fn unpack(&self, id: usize, state: &mut [i64]) {
        let packed = self.get(id);
        state.iter_mut().zip(&self.fields).for_each(|(value, field)| *value = field.get(packed));
    }

    /// The state's number, or else the free place for it.
    #[inline]
    fn probe(&self, packed: &[u64], hash: u64) -> Result<u32, usize> {
        let (mask, mut at) = (self.table.len() - 1, hash as usize);
        loop {
            at &= mask;
            let entry = self.table[at];
            let id = (entry & mask as u32).wrapping_sub(1);
            if entry == 0 {
                return Err(at);
            } else if (entry ^ (hash >> 32) as u32) & !(mask as u32) == 0
                && same(self.get(id as usize), packed)
            {
                return Ok(id);
            }
            at += 1;
        }
    }

    fn enter(&mut self, at: usize, hash: u64, id: usize) {
        self.table[at] = (hash >> 32) as u32 & !(self.table.len() as u32 - 1) | (id as u32 + 1);
    }

    pub fn find(&self, packed: &[u64]) -> Option<u32> {
        self.probe(packed, hash(packed)).ok()
    }

    /// The hashes of some states. Their places are read once, so that the processor waits for the
    /// memory of all of them together.
    fn fetch(&self, states: &[u64]) -> Vec<u64> {
        let hashes: Vec<u64> = states.chunks_exact(self.width).map(hash).collect();
        let mask = self.table.len() - 1;
        std::hint::black_box(
            hashes.iter().fold(0, |sum, hash| sum ^ self.table[*hash as usize & mask]),
        );
        hashes
    }

    /// [`Store::find`] for states that lie one after the other.
    pub fn find_all(&self, states: &[u64]) -> impl Iterator<Item = Option<u32>> {
        let (hashes, mask) = (self.fetch(states), self.table.len() - 1);
        // The same goes for the states that stand in those places.
        let first_word = |hash: &u64| {
            let id = (self.table[*hash as usize & mask] as usize & mask).saturating_sub(1);
            self.words.get(id * self.width).copied().unwrap_or(0)
        };
        std::hint::black_box(hashes.iter().map(first_word).fold(0, |sum, word| sum ^ word));
        states
            .chunks_exact(self.width)
            .zip(hashes)
            .map(|(packed, hash)| self.probe(packed, hash).ok())
    }

    pub fn insert_all(&mut self, states: &[u64], parents: &[u32]) {
        while 3 * (self.len() + parents.len()) >= 2 * self.table.len() {
            self.grow();
        }
        for ((packed, hash), parent) in
            states.chunks_exact(self.width).zip(self.fetch(states)).zip(parents)
        {
            if let Err(at) = self.probe(packed, hash) {
                self.enter(at, hash, self.len());
                self.words.extend_from_slice(packed);
                self.parents.push(*parent);
            }
        }
    }

    fn grow(&mut self) {
        const AT_ONCE: usize = 512;
        let mask = 2 * std::mem::take(&mut self.table).len() - 1;
        self.table = vec![0; mask + 1];
        for first in (0..self.len()).step_by(AT_ONCE) {
            let states =
                &self.words[first * self.width..(first + AT_ONCE).min(self.len()) * self.width];
            for (id, hash) in (first..).zip(self.fetch(states)) {
                let mut places = (hash as usize & mask..).map(|at| at & mask);
                let free = places.find(|at| self.table[*at] == 0).unwrap_or_default();
                self.enter(free, hash, id);
            }
        }
    }
}

/// Faster than `==` on slices of a word or two, which calls `memcmp`.
#[inline]
pub(super) fn same(a: &[u64], b: &[u64]) -> bool {
    a.iter().zip(b).all(|(a, b)| a == b)
}
