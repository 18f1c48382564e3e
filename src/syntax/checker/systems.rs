//! Systems, flattened into rows of machines.

use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::{Checked, Checker};
use crate::syntax::cursor::Name;
use crate::syntax::item::Item;

/// For each machine and system, the names of its machines in order.
pub(super) type Chains<'f> = FxHashMap<&'f str, Vec<&'f str>>;

impl<'f> Checker<'f> {
    /// A system with a mistake has no machines.
    pub fn chains(&mut self, items: &'f [Item]) -> Chains<'f> {
        let (mut chains, mut systems) = (Chains::default(), FxHashMap::default());
        for item in items {
            match item {
                Item::Machine(name, _) => drop(chains.insert(&name.text, vec![&name.text])),
                Item::System(name, parts) => drop(systems.insert(&*name.text, &**parts)),
                _ => {}
            }
        }
        let known: FxHashSet<&str> = chains.keys().chain(systems.keys()).copied().collect();
        for item in items {
            if let Item::System(name, parts) = item {
                let chain = self.chain_of(parts, &systems, &known).unwrap_or_default();
                chains.insert(&name.text, chain);
            }
        }
        chains
    }

    fn chain_of(
        &mut self,
        parts: &'f [Name],
        systems: &FxHashMap<&str, &'f [Name]>,
        known: &FxHashSet<&str>,
    ) -> Checked<Vec<&'f str>> {
        let (mut chain, mut seen) = (Vec::new(), FxHashSet::default());
        for part in parts {
            if !known.contains(&*part.text) {
                return self.unknown("machine or system", part, known.iter().copied());
            }
            let mut pending = vec![&*part.text];
            while let Some(name) = pending.pop() {
                if !seen.insert(name) {
                    let message = format!("`{name}` may appear only once in a system");
                    return self.fail(part.span, message);
                }
                match systems.get(name) {
                    Some(inner) => pending.extend(inner.iter().rev().map(|part| &*part.text)),
                    None => chain.push(name),
                }
            }
        }
        Ok(chain)
    }
}
