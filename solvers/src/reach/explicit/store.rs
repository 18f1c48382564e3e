//! The set of visited states, packed into as few words as their ranges allow.

use hashbrown::HashTable;

use crate::reach::concrete::Slot;

#[derive(Clone, Copy)]
struct Field {
    word: usize,
    shift: u32,
    mask: u64,
    low: i64,
}

pub(super) struct Store {
    fields: Vec<Field>,
    /// Words per state.
    pub width: usize,
    words: Vec<u64>,
    table: HashTable<u32>,
    /// The state from which each was first reached.
    pub parents: Vec<u32>,
}

fn hash(packed: &[u64]) -> u64 {
    packed.iter().fold(0, |hash: u64, word| {
        let product = u128::from(hash ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    })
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
            table: HashTable::new(),
            parents: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn bytes(&self) -> usize {
        8 * self.words.len() + 4 * self.len() + 5 * self.table.capacity()
    }

    #[inline]
    pub fn get(&self, id: usize) -> &[u64] {
        &self.words[id * self.width..][..self.width]
    }

    /// Says whether the value fits. One that does not leaves `packed` meaningless.
    #[inline]
    pub fn set(&self, packed: &mut [u64], variable: usize, value: i64) -> bool {
        let Field { word, shift, mask, low } = self.fields[variable];
        let offset = value.wrapping_sub(low) as u64;
        packed[word] = packed[word] & !(mask << shift) | offset << shift;
        offset <= mask
    }

    pub fn unpack(&self, id: usize, state: &mut [i64]) {
        let packed = self.get(id);
        for (value, field) in state.iter_mut().zip(&self.fields) {
            *value =
                ((packed[field.word] >> field.shift & field.mask) as i64).wrapping_add(field.low);
        }
    }

    #[inline]
    pub fn contains(&self, packed: &[u64]) -> bool {
        self.table.find(hash(packed), |id| same(self.get(*id as usize), packed)).is_some()
    }

    pub fn insert(&mut self, packed: &[u64], parent: u32) {
        let stored = |id: &u32| &self.words[*id as usize * self.width..][..self.width];
        let entry =
            self.table.entry(hash(packed), |id| same(stored(id), packed), |id| hash(stored(id)));
        if let hashbrown::hash_table::Entry::Vacant(vacant) = entry {
            vacant.insert(self.parents.len() as u32);
            self.words.extend_from_slice(packed);
            self.parents.push(parent);
        }
    }
}

/// Faster than `==` on slices of a word or two, which calls `memcmp`.
#[inline]
pub(super) fn same(a: &[u64], b: &[u64]) -> bool {
    a.iter().zip(b).all(|(a, b)| a == b)
}
